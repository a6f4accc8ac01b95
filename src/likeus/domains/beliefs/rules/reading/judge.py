"""Logistic models of what a remark says. `scripts/fit_reader.py` fits them."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy.special import expit, softmax

from likeus.core.arrays import Floats
from likeus.domains.beliefs.rules.graph import RULES
from likeus.domains.beliefs.rules.reading.clauses import WORD
from likeus.files import archive
from likeus.text.encoders import MEANING
from likeus.text.entailment import EntailmentModel, Vectors
from likeus.text.features import hashed

WEIGHTS = Path(__file__).with_name("weights.zip")
CLASSES = {
    "attitude": ("bad", "neither", "good", "silent", "foreseen"),
    "direction": ("less", "same", "more"),
    "strength": ("weak", "plain", "strong"),
    "link": ("no", "yes"),
    "rule": RULES,
}
THING, OTHER = "X", "Y"
"""They replace reasons, so that a remark is judged by its words and not by what it is about."""
_BUCKETS, _NEAR, _LAYERS = 4096, 4, 4
_HYPOTHESIS = "I am happy about that."


class Judge:
    def __init__(self, encoder: str) -> None:
        self._network = EntailmentModel() if encoder == MEANING else None
        self._parts = archive.unpack(WEIGHTS, "The reader's weights")[encoder]
        self.remark = lru_cache(20_000)(self._remark)
        self.entailed = lru_cache(20_000)(self._entailed)
        self.side = lru_cache(20_000)(self._side)

    def _remark(self, masked: str) -> dict[str, Floats]:
        """The chances of each of `CLASSES`."""
        row = remark_features(masked, self._network)
        return {name: softmax(self._scores(row, name)) for name in CLASSES}

    def _entailed(self, news: str, reason: str) -> tuple[float, float]:
        """The log odds that news tells of more of a reason, not less; and the chance of either."""
        if self._network is None:
            return 0.0, 0.0
        logits = self._network.logits(news, [f"There is {by} {reason}." for by in ("more", "less")])
        more, less = logits[:, 1] - logits[:, 0]
        return float(more - less), float(softmax(logits, axis=1)[:, 1].max())

    def _side(self, argument: str, policy: str) -> float:
        """The chance that it speaks for the policy. Spelling alone cannot tell."""
        if self._network is None:
            return 0.5
        row = side_features(argument, policy, self._network)
        return float(expit(self._scores(row, "side")[0]))

    def _scores(self, row: Vectors, name: str) -> Floats:
        part = self._parts[name]
        return np.asarray(row @ part["slopes"].astype(np.float32) + part["biases"])


def side_features(argument: str, policy: str, network: EntailmentModel) -> Vectors:
    """How far the argument contradicts and entails that the policy is good, and that it is bad."""
    policy = policy or "the proposal"
    claims = [f"{policy[0].upper()}{policy[1:]} is {verdict}." for verdict in ("good", "bad")]
    logits = network.logits(argument, claims)
    return np.ravel(logits[:, :2] - logits[:, 2:])


def remark_features(remark: str, network: EntailmentModel | None) -> Vectors:
    """Its words, and the model's mean vectors for it, for a verdict on it, and for `THING`."""
    remark = remark.strip(" ,;:-\u2013\u2014")
    remark = remark[:1].upper() + remark[1:] + ("" if remark.endswith((".", "?", "!")) else ".")
    spelled = hashed(_terms(remark), _BUCKETS)
    if network is None:
        return spelled
    pair = network.tokenizer.encode(remark, _HYPOTHESIS)
    (vectors,) = network.hidden_states([pair.ids], _LAYERS)
    said = np.array([part == 0 for part in pair.sequence_ids])
    thing = [token.lstrip("\u0120") == THING for token in pair.tokens]
    parts = (vectors[chosen] for chosen in (said, ~said, thing))
    return np.concatenate([spelled, *(part.sum(axis=0) / max(len(part), 1) for part in parts)])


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
