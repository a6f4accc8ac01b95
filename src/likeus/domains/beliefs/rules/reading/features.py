"""Sentences and their words as numbers: from spelling, and from a model if there is one."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from likeus.text.entailment import WIDTH, EntailmentModel, Vectors
from likeus.text.features import hashed

THING, OTHER = "X", "Y"
"""They replace reasons, so that a remark is judged by its words and not by what it is about."""
WORD = re.compile(r"\w+(?:['-]\w+)*|[,;:.!?()\u2013\u2014]")
_BUCKETS = 4096
_NEAR = 4
_HYPOTHESIS = "I am happy about that."
_LAYERS_FOR_WORDS, _LAYERS_FOR_REMARKS = 2, 4


def tidied(text: str) -> str:
    """Written as the examples are."""
    text = text.strip(" ,;:-\u2013\u2014")
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?", "!")) else ".")


class RemarkFeatures:
    def __init__(self, network: EntailmentModel | None) -> None:
        self._network = network

    def of_remarks(self, remarks: Sequence[str]) -> Vectors:
        """A row for each."""
        spelled = np.array([hashed(_terms(remark), _BUCKETS) for remark in remarks])
        if self._network is None:
            return spelled
        pairs = [self._network.tokenizer.encode(remark, _HYPOTHESIS) for remark in remarks]
        states, rows = (
            self._network.hidden_states([pair.ids for pair in pairs], _LAYERS_FOR_REMARKS),
            [],
        )
        for pair, vectors in zip(pairs, states, strict=True):
            said = np.array([part == 0 for part in pair.sequence_ids])
            thing = [token.lstrip("\u0120") == THING for token in pair.tokens]
            parts = (vectors[chosen] for chosen in (said, ~said, thing))
            rows.append(np.concatenate([part.sum(axis=0) / max(len(part), 1) for part in parts]))
        return np.hstack([spelled, rows])

    def of_words(self, sentences: Sequence[str]) -> list[Vectors]:
        """For each sentence, a row for each match of `WORD`."""
        spelled = [_in_context(WORD.findall(sentence.lower())) for sentence in sentences]
        if self._network is None:
            return spelled
        texts = [self._network.tokenizer.encode(sentence) for sentence in sentences]
        states = self._network.hidden_states([text.ids for text in texts], _LAYERS_FOR_WORDS)
        found = []
        for sentence, text, vectors, own in zip(sentences, texts, states, spelled, strict=True):
            tokens = [text.char_to_token(word.start()) or 0 for word in WORD.finditer(sentence)]
            found.append(np.hstack([own, vectors[tokens].reshape(-1, WIDTH)]))
        return found


def _terms(remark: str) -> Iterable[str]:
    written = WORD.findall(remark)
    words = [word.lower() for word in written]
    yield from words
    yield from (f"{one} {two}" for one, two in zip(["^", *words], words, strict=False))
    denied = False
    for word in words:
        yield from [f"not {word}"] * denied
        denied = (denied or word in ("not", "no", "never") or "n't" in word) and word[0].isalnum()
    if THING in written:
        place = written.index(THING)
        yield from (f"{word} <" for word in words[max(place - _NEAR, 0) : place])
        yield from (f"> {word}" for word in words[place + 1 : place + 1 + _NEAR])


def _in_context(words: list[str]) -> Vectors:
    around = zip(["^", *words], words, [*words[1:], "$"], strict=False)
    rows = [hashed([word, f"{last} <", f"> {then}"], _BUCKETS) for last, word, then in around]
    return np.array(rows, dtype=np.float32).reshape(-1, _BUCKETS)
