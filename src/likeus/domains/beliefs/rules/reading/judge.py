"""Logistic models of what one remark says. `scripts/fit_reader.py` fits them."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy.special import softmax

from likeus.core.arrays import Floats
from likeus.domains.beliefs.rules.graph import RULES
from likeus.domains.beliefs.rules.reading.features import RemarkFeatures, tidied
from likeus.files import archive
from likeus.text.encoders import MEANING
from likeus.text.entailment import EntailmentModel, Vectors

WEIGHTS = Path(__file__).with_name("weights.zip")
CLASSES = {
    "attitude": ("bad", "neither", "good", "silent", "foreseen"),
    "direction": ("less", "same", "more"),
    "strength": ("weak", "plain", "strong"),
    "link": ("no", "yes"),
    "rule": RULES,
}


class Judge:
    def __init__(self, encoder: str) -> None:
        self._network = EntailmentModel() if encoder == MEANING else None
        self._features = RemarkFeatures(self._network)
        self._parts = archive.unpack(WEIGHTS, "The reader's weights")[encoder]
        self.remark = lru_cache(20_000)(self._remark)
        self.entailed = lru_cache(20_000)(self._entailed)
        self.things = lru_cache(20_000)(self._things)

    def _entailed(self, news: str, reason: str) -> tuple[float, float]:
        """The log odds that news tells of more of a reason, not less; and the chance of either."""
        if self._network is None:
            return 0.0, 0.0
        logits = self._network.logits(news, [f"There is {by} {reason}." for by in ("more", "less")])
        more, less = logits[:, 1] - logits[:, 0]
        return float(more - less), float(softmax(logits, axis=1)[:, 1].max())

    def _remark(self, masked: str) -> dict[str, Floats]:
        """The chances of each of `CLASSES`."""
        (row,) = self._features.of_remarks([tidied(masked)])
        return {name: softmax(self._scores(row, name)) for name in CLASSES}

    def _things(self, sentence: str) -> Floats:
        """For each word, the log odds that it is part of what the sentence is about."""
        (rows,) = self._features.of_words([sentence])
        return np.asarray(self._scores(rows, "thing") @ [-1, 1])

    def _scores(self, rows: Vectors, name: str) -> Floats:
        part = self._parts[name]
        return np.asarray(rows @ part["slopes"].astype(np.float32) + part["biases"])
