"""How conditions, traits and seen values shift minds or, where there are none, answers."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from likeus.core.arrays import Bools, Floats, Ints, distinct_rows
from likeus.core.options import Options
from likeus.core.situations import Situations
from likeus.minds.effects.covariates import Covariate, design

MOST_SHIFT = 8.0
SLIDE = 0.12
"""Minds move by two standard deviations at most. Each further one is this share of the scale."""
MOST_MEASURES = 5
STEP = 1 / 32
"""Shifts are rounded to this, in standard deviations of minds, so that rows can share them."""
_STRAY = 1e-3


@dataclass(frozen=True, eq=False)
class Shift:
    """What a row's condition, traits and seen values do to every mind."""

    scores: Floats
    """Added to its standard scores."""
    slide: float = 0
    """A share of the scale, added to its answer. People do go where no motive would take them."""

    def slid(self, chances: NDArray[Any]) -> NDArray[Any]:
        """Chances whose second axis is the options, in ascending order."""
        if not self.slide:
            return chances
        count = chances.shape[1]
        stride = 5 if count > 40 else 1  # Round answers stay round.
        whole, part = divmod(self.slide * (count - 1) / stride, 1)
        moves = np.full((count, count), _STRAY / count, dtype=chances.dtype)
        for strides, share in ((whole, 1 - part), (whole + 1, part)):
            ends = (np.arange(count) + int(strides) * stride).clip(0, count - 1)
            moves[ends, np.arange(count)] += (1 - _STRAY) * share
        return np.asarray(np.moveaxis(np.tensordot(moves, chances, (1, 1)), 0, 1), order="C")


@dataclass(frozen=True, eq=False)
class Effect:
    """The shift in one move of one task."""

    move: dict[str, str | None]
    """The values of the columns that pick out its rows."""
    covariates: tuple[Covariate, ...]
    slopes: Floats = field(default_factory=lambda: np.zeros(0))
    """By column of the design and measure."""
    directions: Floats = field(default_factory=lambda: np.zeros(0))
    """For each measure of the answers, the change that raises it: in minds' standard scores, or
    in the log odds that each measure carries."""
    slides: bool = False
    """Whether its options are a scale, in ascending order."""

    @property
    def columns(self) -> set[str]:
        """All that `distances` reads."""
        return {*self.move, *(covariate.column for covariate in self.covariates)}

    def distances(self, rows: pl.DataFrame) -> Floats:
        """How far each row is shifted in each direction."""
        moved = design(self.covariates, rows) @ self.slopes * among(rows, self.move)[:, None]
        return np.asarray(moved.clip(-MOST_SHIFT, MOST_SHIFT))

    def state(self) -> dict[str, Any]:
        covariates = [c.model_dump(mode="json", exclude_defaults=True) for c in self.covariates]
        return vars(self) | {"covariates": covariates}

    @classmethod
    def restore(cls, state: dict[str, Any], width: int = MOST_MEASURES) -> Self:
        covariates = tuple(Covariate.parse(saved, "a covariate") for saved in state["covariates"])
        slopes = np.reshape(state["slopes"], (1 + sum(c.width for c in covariates), -1))
        directions = np.reshape(state["directions"], (slopes.shape[1], width))
        if not (np.isfinite(slopes).all() and np.isfinite(directions).all()):
            raise ValueError("an effect is out of range")
        return cls(dict(state["move"]), covariates, slopes, directions, state["slides"] is True)


def shifts_of(effects: tuple[Effect, ...], rows: pl.DataFrame) -> tuple[list[Shift], Ints]:
    return shifts_at(effects, steps_of(effects, rows))


def steps_of(effects: tuple[Effect, ...], rows: pl.DataFrame) -> Floats:
    """By row, each effect's distances in whole steps."""
    return np.hstack([np.round(effect.distances(rows) / STEP) for effect in effects]) + 0.0


def shifts_at(effects: tuple[Effect, ...], steps: Floats) -> tuple[list[Shift], Ints]:
    distinct, which = steps[:1], np.zeros(len(steps), dtype=np.int64)
    if (steps != distinct).any():
        frame, which = distinct_rows(frame := pl.DataFrame(steps, orient="row"), frame.columns)
        distinct = frame.to_numpy()
    distances = STEP * distinct
    near = distances.clip(-1, 1)
    near += np.tanh(distances - near)
    scores = near @ np.vstack([effect.directions for effect in effects])
    first = [effect.slides * (np.arange(MOST_MEASURES) == 0) for effect in effects]
    slides = SLIDE * (distances - near) @ np.concatenate(first)
    return [Shift(*each) for each in zip(scores, slides.tolist(), strict=True)], which


def tilted(effects: tuple[Effect, ...], situations: Situations, chances: Floats) -> Floats:
    if not effects:
        return chances
    shifts = sum(effect.distances(situations.rows) @ effect.directions for effect in effects)
    odds = shifts @ measures_of(situations.options).T
    raised = chances * np.exp((odds - odds.max(axis=1, keepdims=True)).clip(-30))
    return np.asarray(raised / raised.sum(axis=1, keepdims=True))


def measures_of(options: Options) -> Floats:
    """By option and measure: its place on the scale, or which of the unordered options it is."""
    if options.ordered:
        return np.pad(options.positions[:, None], ((0, 0), (0, MOST_MEASURES - 1)))
    return np.eye(len(options), MOST_MEASURES, k=-1)


def among(rows: pl.DataFrame, move: dict[str, str | None]) -> Bools:
    matches = (pl.col(name).eq_missing(value) for name, value in move.items())
    return rows.select(pl.all_horizontal(matches)).to_series().to_numpy()
