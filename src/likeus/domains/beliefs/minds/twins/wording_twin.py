"""Answers to statements that nobody has answered yet, from their wording and a person's votes."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.special import expit, logit

from likeus.core.arrays import Floats, Ints, groups_of, spans
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError
from likeus.core.options import Options
from likeus.core.proxy import NeedsData, Proxy, ProxyRequest
from likeus.core.situations import Situations
from likeus.text import encoders

FORMAT = 1
STATEMENT = "seen_statement"
RIDGE = 1.5
PRIOR_SCALE = 1.0
FACTORS = 3
FOCUS = 8.0
"""How sharply earlier answers are weighted by their likeness to the statement that is asked."""
MAX_FITTED = 12_000
BATCH = 2_000


@dataclass(frozen=True)
class _Statements:
    """What training people made of each statement: its mean, then its loadings on factors."""

    texts: list[str]
    profiles: Floats
    slopes: Floats
    """From a sentence vector to a profile, less `usual`."""
    usual: Floats
    centre: Floats

    def from_wording(self, vectors: Floats) -> Floats:
        return np.asarray((vectors - self.centre) @ self.slopes + self.usual)


class WordingTwin(Proxy):
    """It treats every statement as new. For one that people have answered, `auto` knows more."""

    kind = "wording-twin"

    def __init__(self, encoder: str | None = None, by_likeness: bool = True) -> None:
        self.encoder, self.by_likeness = encoders.encoder(encoder), by_likeness
        self.statements_: _Statements | None = None
        self.labels_: tuple[str, ...] = ()
        self.weights_ = np.empty(0)

    def fit(self, decisions: Decisions) -> None:
        decisions, options = on_one_scale(decisions, self.kind)
        self.labels_ = options.labels
        self.statements_, left_out = self._learn(decisions, options.positions[decisions.answers])
        guessed = dict(zip(self.statements_.texts, left_out, strict=True))
        features, answers = [], []
        for positions, situations in decisions.situations():
            kept = np.arange(0, len(positions), -(-len(decisions) // MAX_FITTED))
            asked = situations.take(kept)
            own = np.array([guessed[statement] for statement in asked.rows[STATEMENT].cast(str)])
            features.append(self._features(asked, own))
            answers.append(decisions.answers[positions[kept]])
        chosen = np.concatenate(answers)
        # Answers to one statement share its error, so the prior grows with their number.
        prior = PRIOR_SCALE * len(chosen) / len(guessed)
        self.weights_ = _ordinal_fit(np.vstack(features), chosen, len(options), prior)

    def predict(self, situations: Situations) -> Floats:
        check_askable(self.kind, self.statements_ is not None, self.labels_, situations)
        assert self.statements_ is not None
        vectors = self.encoder.encode(texts_in(situations.rows))
        features = self._features(situations, self.statements_.from_wording(vectors))
        return _ordinal(features, self.weights_, len(self.labels_))

    def _learn(self, decisions: Decisions, positions: Floats) -> tuple[_Statements, Floats]:
        """Also gives the profile that each statement's wording suggests when it is left out."""
        texts, column = np.unique(texts_in(decisions.rows), return_inverse=True)
        counts = np.bincount(column)
        means = (np.bincount(column, positions) + 2 * positions.mean()) / (counts + 2)
        gaps = np.zeros((decisions.who.max() + 1, len(texts)))
        gaps[decisions.who, column] = positions - means[column]
        factors = np.linalg.svd(gaps / np.sqrt(counts + 10), full_matrices=False)[2][:FACTORS]
        loadings = np.zeros((len(texts), FACTORS))
        loadings[:, : len(factors)] = factors.T * np.sqrt(len(texts))
        profiles = np.column_stack([means, loadings])
        vectors = self.encoder.encode(texts.tolist())
        usual, centre = profiles.mean(axis=0), vectors.mean(axis=0)
        vectors = vectors - centre
        # Statements with few answers are noisy, so they pull less.
        inverse = np.linalg.inv(vectors @ vectors.T + np.diag(RIDGE * (1 + 20 / counts) / 2))
        duals = inverse @ (profiles - usual)
        statements = _Statements(texts.tolist(), profiles, vectors.T @ duals, usual, centre)
        return statements, profiles - duals / np.diag(inverse)[:, None]

    def _features(self, situations: Situations, asked: Floats) -> Floats:
        """`asked` has the profile of each situation's statement."""
        assert self.statements_ is not None
        known, past = self.statements_, situations.past
        texts, column = np.unique(texts_in(past.history.rows), return_inverse=True)
        vectors = self.encoder.encode(texts.tolist())
        measured = dict(zip(known.texts, known.profiles, strict=True))
        profiles = known.from_wording(vectors)
        for place, statement in enumerate(texts.tolist()):
            profiles[place] = measured.get(statement, profiles[place])
        usable = (texts != "")[column] & ~np.isnan(past.history.positions)
        answers = np.nan_to_num(past.history.positions)
        gaps = answers - profiles[column, 0]
        wanted, wanted_of_row = np.unique(texts_in(situations.rows), return_inverse=True)
        likeness = self.encoder.encode(wanted.tolist()) @ vectors.T
        features = np.zeros((len(situations), 6))
        features[:, 0] = logit(np.clip(asked[:, 0], 0.03, 0.97))
        for _, rows in groups_of(np.arange(len(situations)) // BATCH):
            earlier = spans(past.start[rows], past.stop[rows])
            row = np.repeat(np.arange(len(rows)), past.lengths[rows])[usable[earlier]]
            earlier = earlier[usable[earlier]]
            near = np.exp(FOCUS * (likeness[wanted_of_row[rows][row], column[earlier]] - 0.5))
            alike = (asked[rows][row, 1:] * profiles[column[earlier], 1:]).sum(axis=1)
            even, lean = np.ones(len(row)), answers[earlier] - known.usual[0]
            pairs = [(gaps[earlier], even), (lean, even), (gaps[earlier] * alike, even)]
            pairs += [(gaps[earlier], near), (lean, near)] * self.by_likeness
            for place, (values, weights) in enumerate(pairs, 1):
                total = np.bincount(row, weights, len(rows)) + 3
                features[rows, place] = 4 * np.bincount(row, values * weights, len(rows)) / total
        return features

    def state(self) -> dict[str, Any]:
        if self.statements_ is None:
            raise InputError(f"{self.kind} must be fitted before it is saved.")
        learned = {part.name: getattr(self.statements_, part.name) for part in fields(_Statements)}
        settings = {"encoder": self.encoder.name, "by_likeness": self.by_likeness}
        scale = {"labels": list(self.labels_), "weights": self.weights_}
        return {"format": FORMAT, **settings, **scale, **learned}

    @classmethod
    def restore(cls, state: dict[str, Any], request: ProxyRequest) -> Self:
        if state["format"] != FORMAT:
            raise InputError("its twin was saved by a newer likeus.")
        twin = cls(str(state["encoder"]), bool(state["by_likeness"]))
        texts, size = list(map(str, state["texts"])), twin.encoder.size
        twin.labels_ = tuple(map(str, state["labels"]))
        shapes = {"profiles": (len(texts), FACTORS + 1), "slopes": (size, FACTORS + 1)}
        shapes |= {"usual": (FACTORS + 1, 1), "centre": (size, 1)}
        shapes |= {"weights": (5 + len(twin.labels_), 1)}
        arrays = {n: np.array(state[n], np.float64).reshape(shape) for n, shape in shapes.items()}
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("its numbers are out of range")
        profiles, slopes, usual, centre, weights = arrays.values()
        twin.statements_ = _Statements(texts, profiles, slopes, usual.ravel(), centre.ravel())
        twin.weights_ = weights.ravel()
        return twin


def on_one_scale(decisions: Decisions, kind: str) -> tuple[Decisions, Options]:
    """The answers to worded statements, and their scale."""
    if STATEMENT in decisions.rows.columns:
        decisions = decisions.filter(pl.col(STATEMENT).is_not_null())
    scales = {decisions.option_sets[code] for code in np.unique(decisions.option_set)}
    if STATEMENT not in decisions.rows.columns or len(scales) != 1:
        raise NeedsData(f"{kind} needs each statement in '{STATEMENT}', on one scale.")
    (options,) = scales
    if len(options) < 2 or (len(options) > 2 and not options.ordered):
        raise NeedsData(f"{kind} needs two options or an ordered scale, not {options}.")
    return decisions, options


def texts_in(rows: pl.DataFrame, column: str = STATEMENT) -> list[str]:
    if column not in rows.columns:
        return [""] * rows.height
    return rows[column].cast(pl.String).fill_null("").to_list()


def _ordinal(features: Floats, weights: Floats, options: int) -> Floats:
    """Ordered logit. The weights end in the first cut and the logs of the gaps to the others."""
    slopes, first, gaps = np.split(weights, [features.shape[1], features.shape[1] + 1])
    cuts = first + np.concatenate([[0], np.cumsum(np.exp(gaps))])
    below = expit(cuts - (features @ slopes)[:, None])
    return np.asarray(np.diff(below, prepend=0, append=1) * 0.999 + 0.001 / options)


def _ordinal_fit(features: Floats, answers: Ints, options: int, prior: float) -> Floats:
    from scipy.optimize import minimize

    def loss(weights: Floats) -> float:
        chances = _ordinal(features, weights, options)[np.arange(len(answers)), answers]
        slopes = weights[: features.shape[1]]
        return float(
            0.5 * (prior * slopes @ slopes + weights @ weights) - np.log(chances).sum()
        ) / len(answers)

    return np.asarray(
        minimize(loss, np.zeros(features.shape[1] + options - 1), method="L-BFGS-B").x
    )


def check_askable(kind: str, fitted: bool, labels: tuple[str, ...], situations: Situations) -> None:
    """A twin of statements answers only on the scale that it was fitted on."""
    if not fitted or STATEMENT not in situations.rows.columns:
        raise NeedsData(f"{kind} must be fitted, on and for rows with '{STATEMENT}'.")
    if situations.options.labels != labels:
        raise NeedsData(
            f"{kind} was fitted on the options {', '.join(labels)}, not {situations.options}."
        )
