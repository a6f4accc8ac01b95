"""Answers to statements, from their wording and from what the person wrote in an interview."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import expit

from likeus.core.arrays import Floats, Keys
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError
from likeus.core.proxy import NeedsData, Proxy, ProxyRequest
from likeus.core.situations import Situations
from likeus.domains.beliefs.minds.twins.wording_twin import (
    STATEMENT,
    check_askable,
    on_one_scale,
    texts_in,
)
from likeus.domains.beliefs.rules.transcript import one_line, turns_of
from likeus.text import encoders
from likeus.text.features import stem_keys, term_keys

FORMAT = 1
COMPONENTS = 10
BUCKETS = 4_096
MAX_FITTED = 20_000
PRIOR_SD = {
    "question": 0.6,
    "statement": 0.6,
    "meaning": 0.7,
    "stems": 0.25,
    "style": 0.3,
    "likeness": 1.0,
    "own meaning": 0.3,
    "products": 0.7,
}
"""Of each kind of weight, in log odds."""


@dataclass(frozen=True)
class _Basis:
    """What turns rows into features. Texts are held as hashes, since people wrote them."""

    questions: Keys
    centres: Floats
    """The mean vector of what was written under each question, and last of all that was."""
    statements: Keys
    axes: Floats
    """The principal components of what was written."""


class OwnWordsTwin(Proxy):
    """A logistic regression with normal priors. It reads none of the person's other answers."""

    kind = "own-words-twin"

    def __init__(self, encoder: str | None = None) -> None:
        self.encoder = encoders.encoder(encoder)
        self.basis_: _Basis | None = None
        self.labels_: tuple[str, ...] = ()
        self.weights_ = np.empty(0)

    def fit(self, decisions: Decisions) -> None:
        from sklearn.linear_model import LogisticRegression

        decisions, options = on_one_scale(decisions, self.kind)
        self.labels_, cuts = options.labels, len(options) - 1
        kept = np.random.default_rng(0).permutation(len(decisions))[: MAX_FITTED // cuts]
        rows, answers = decisions.rows[np.sort(kept)], decisions.answers[np.sort(kept)]
        if len(np.unique(answers)) < 2:
            raise NeedsData(f"{self.kind} needs answers that differ.")
        self.basis_ = self._learn(rows)
        # Proportional odds: each answer is above or below each cut, which has its own intercept.
        features = sparse.vstack([self._features(rows)] * cuts)
        intercepts = sparse.kron(3 * sparse.eye(cuts), np.ones((rows.height, 1)))
        above = np.concatenate([answers > cut for cut in range(cuts)])
        model = LogisticRegression(C=1 / cuts, fit_intercept=False, max_iter=500)
        self.weights_ = model.fit(sparse.hstack([features, intercepts]).tocsr(), above).coef_[0]

    def predict(self, situations: Situations) -> Floats:
        check_askable(self.kind, self.basis_ is not None, self.labels_, situations)
        if not len(situations):
            return np.empty((0, len(self.labels_)))
        slopes, cuts = np.split(self.weights_, [1 - len(self.labels_)])
        below = expit(np.sort(-3 * cuts) - (self._features(situations.rows) @ slopes)[:, None])
        return np.asarray(np.diff(below, prepend=0, append=1) * 0.999 + 0.001 / len(self.labels_))

    def _learn(self, rows: pl.DataFrame) -> _Basis:
        statements = texts_in(rows, STATEMENT)
        turns = {turn for text in {*texts_in(rows, "trait_interview")} for turn in turns_of(text)}
        asked, said = zip(
            *sorted({*zip(_questions(rows), statements, strict=True), *turns}), strict=True
        )
        vectors = self.encoder.encode(said)
        questions, place = np.unique(term_keys(asked), return_inverse=True)
        mean = vectors.mean(axis=0)
        # A question with few answers is centred mostly on the mean of all.
        sums = sparse.csr_array((np.ones(len(place)), (place, np.arange(len(place))))) @ vectors
        centres = (sums + 5 * mean) / (np.bincount(place)[:, None] + 5)
        centred = _unit(vectors - centres[place])
        axes = np.linalg.eigh(centred.T @ centred)[1][:, -COMPONENTS:]
        return _Basis(questions, np.vstack([centres, mean]), np.unique(term_keys(statements)), axes)

    def _features(self, rows: pl.DataFrame) -> Any:
        assert self.basis_ is not None
        basis, statements, asked = self.basis_, texts_in(rows, STATEMENT), _questions(rows)
        question = _places(basis.questions, asked)
        vectors = self.encoder.encode(statements)
        meaning, length = _unit(vectors - basis.centres[question]), _length(statements)
        own, same, own_length = self._own_words(texts_in(rows, "trait_interview"), asked)
        typical = 5 * (vectors * basis.centres[question]).sum(axis=1) - 2
        products = (meaning @ basis.axes)[:, :, None] * (own @ basis.axes)[:, None, :]
        parts = {
            "question": _one_hot(question, len(basis.questions)),
            "statement": _one_hot(_places(basis.statements, statements), len(basis.statements)),
            "meaning": meaning,
            "stems": _stems(statements),
            "style": np.column_stack([length, length**2, typical, own_length, own_length * length]),
            "likeness": np.column_stack([(meaning * words).sum(axis=1) for words in (own, same)]),
            "own meaning": own,
            "products": products.reshape(rows.height, -1),
        }
        return sparse.hstack([sparse.csr_array(parts[n] * sd) for n, sd in PRIOR_SD.items()], "csr")

    def _own_words(self, interviews: list[str], asked: list[str]) -> tuple[Floats, Floats, Floats]:
        """For each row: all that its person wrote, their words on its question, and how much."""
        assert self.basis_ is not None
        own, same = np.zeros((2, len(asked), self.encoder.size))
        length = np.zeros(len(asked))
        groups = pl.DataFrame({"text": interviews}).with_row_index().group_by("text").agg("index")
        for interview, places in groups.iter_rows():
            if turns := turns_of(interview):
                questions, answers = zip(*turns, strict=True)
                centres = self.basis_.centres[_places(self.basis_.questions, questions)]
                vectors = _unit(self.encoder.encode(answers) - centres)
                own[places], length[places] = vectors.sum(axis=0), _length(answers).mean()
                for place in places:
                    same[place] = vectors[[one == asked[place] for one in questions]].sum(axis=0)
        return _unit(own), _unit(same), length

    def state(self) -> dict[str, Any]:
        if self.basis_ is None:
            raise InputError(f"{self.kind} must be fitted before it is saved.")
        fitted = {"labels": list(self.labels_), "weights": self.weights_, **vars(self.basis_)}
        return {"format": FORMAT, "encoder": self.encoder.name, **fitted}

    @classmethod
    def restore(cls, state: dict[str, Any], request: ProxyRequest) -> Self:
        if state["format"] != FORMAT:
            raise InputError("its twin was saved by a newer likeus.")
        twin = cls(str(state["encoder"]))
        questions, statements = (np.array(state[n], np.uint64) for n in ("questions", "statements"))
        centres, axes, weights = (np.array(state[n], float) for n in ("centres", "axes", "weights"))
        size, twin.labels_ = twin.encoder.size, tuple(map(str, state["labels"]))
        centres, axes = centres.reshape(len(questions) + 1, size), axes.reshape(size, COMPONENTS)
        twin.basis_ = _Basis(questions, centres, statements, axes)
        width = twin._features(pl.DataFrame({STATEMENT: [""]})).shape[1] + len(twin.labels_) - 1
        if not all(np.isfinite(array).all() for array in (centres, axes, weights)):
            raise ValueError("its numbers are out of range")
        twin.weights_ = weights.reshape(width)
        return twin


def _questions(rows: pl.DataFrame) -> list[str]:
    texts = texts_in(rows, "seen_question")
    tidy = {text: one_line(text) for text in {*texts}}
    return [tidy[text] for text in texts]


def _places(known: Keys, texts: Any) -> Any:
    """Where each text stands among sorted hashes, or one past the end."""
    keys = term_keys(texts)
    return np.where(np.isin(keys, known), np.searchsorted(known, keys), len(known))


def _one_hot(places: Any, count: int) -> Any:
    return sparse.eye_array(count + 1, count, format="csr")[places]


def _stems(texts: list[str]) -> Any:
    buckets = [(stem_keys(text)[0] % BUCKETS).astype(np.int64) for text in texts]
    counts = np.array([*map(len, buckets)])
    cells = np.repeat(np.arange(len(texts)), counts), np.concatenate(buckets)
    return sparse.csr_array((counts[cells[0]] ** -0.5, cells), shape=(len(texts), BUCKETS))


def _length(texts: Any) -> Floats:
    return np.asarray(np.log((np.array([*map(len, texts)]) + 1) / 100))


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9))
