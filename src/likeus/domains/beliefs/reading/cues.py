"""Word lists and example remarks, and classifiers that extend them to other wording."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from likeus.core.arrays import Floats
from likeus.files.toml import read_toml
from likeus.proxies.text import Encoder

_TOKEN = re.compile(r"\w+(?:['-]\w+)*|[,;:.!?()]")
_ENDINGS = ("s", "es", "d", "ed", "ing")
_RESPELLED = {"ing": "e", "ied": "y", "ies": "y"}


def tokens_of(text: str) -> list[str]:
    return _TOKEN.findall(text.lower().replace("\u2019", "'"))


def forms_of(word: str) -> set[str]:
    """A word, and whatever it might be an inflection of."""
    stems = {word[: -len(end)] for end in _ENDINGS if word.endswith(end) and len(word) > 4}
    undoubled = {stem[:-1] for stem in stems if stem[-1] == stem[-2]}
    restored = {word[:-3] + was for end, was in _RESPELLED.items() if word.endswith(end)}
    return {word, *stems, *undoubled, *restored}


@dataclass(frozen=True, eq=False)
class Cues:
    words: Mapping[str, frozenset[str]]
    remarks: Mapping[str, Sequence[str]]
    rules: Mapping[str, Sequence[str]]

    def kinds(self, word: str) -> frozenset[str]:
        forms = forms_of(word)
        found = {kind for kind, listed in self.words.items() if forms & listed}
        return frozenset({"negation"} if word.endswith("n't") else found)

    def without(self, words: Iterable[str]) -> "Cues":
        """With some words struck from every list that carries meaning."""
        gone = {form for word in words for form in forms_of(word)}
        kept = ("filler", "negation")
        lists = {k: listed if k in kept else listed - gone for k, listed in self.words.items()}
        return replace(self, words=lists)


@cache
def english() -> Cues:
    content = read_toml(Path(__file__).with_name("cues.toml"))
    words = {kind: frozenset(listed.split()) for kind, listed in content["words"].items()}
    return Cues(words, content["remarks"], content["rules"])


class Classifier:
    """Ridge regression from a text's vector to its class."""

    def __init__(self, examples: Mapping[str, Iterable[str]], encoder: Encoder) -> None:
        self.classes, self._encoder = tuple(examples), encoder
        pairs = [(text, c) for c, texts in enumerate(examples.values()) for text in sorted(texts)]
        vectors = encoder.encode([text for text, _ in pairs])
        wanted = np.eye(len(self.classes))[[c for _, c in pairs]]
        self._centre, self._usual = vectors.mean(axis=0), wanted.mean(axis=0)
        vectors = vectors - self._centre
        gram = vectors @ vectors.T + 0.3 * np.eye(len(pairs))
        self._weights = vectors.T @ np.linalg.solve(gram, wanted - self._usual)

    def scores(self, text: str) -> Floats:
        """About 1 for the text's class and 0 for the others."""
        vector = self._encoder.encode([text])[0] - self._centre
        return np.asarray(vector @ self._weights + self._usual)


def softmax(scores: Floats) -> Floats:
    chances = np.exp(scores - scores.max())
    return np.asarray(chances / chances.sum())
