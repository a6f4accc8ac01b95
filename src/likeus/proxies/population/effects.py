"""How conditions, traits and seen values shift minds."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from likeus.core.arrays import Bools, Floats, Ints
from likeus.proxies.population.covariates import Covariate, design

MOST_SHIFT = 4.0
STEP = 1 / 32
"""Shifts are rounded to this, in standard deviations of minds, so that rows can share them."""


@dataclass(frozen=True, eq=False)
class Effect:
    """The shift of every mind in one move of one task."""

    move: dict[str, str | None]
    """The values of the columns that pick out its rows."""
    covariates: tuple[Covariate, ...]
    slopes: Floats
    """By column of the design and direction."""
    directions: Floats
    """By direction and parameter: the ways in which minds that answer higher differ from others."""

    def distances(self, rows: pl.DataFrame) -> Floats:
        """How far each row's minds move in each direction."""
        moved = design(self.covariates, rows) @ self.slopes * among(rows, self.move)[:, None]
        return np.asarray(moved.clip(-MOST_SHIFT, MOST_SHIFT))

    def state(self) -> dict[str, Any]:
        covariates = [c.model_dump(mode="json", exclude_defaults=True) for c in self.covariates]
        return vars(self) | {"covariates": covariates}

    @classmethod
    def restore(cls, state: dict[str, Any], parameters: int) -> Self:
        covariates = tuple(Covariate.parse(saved, "a covariate") for saved in state["covariates"])
        slopes = np.reshape(state["slopes"], (1 + sum(c.width for c in covariates), -1))
        directions = np.reshape(state["directions"], (slopes.shape[1], parameters))
        if not (np.isfinite(slopes).all() and np.isfinite(directions).all()):
            raise ValueError("an effect is out of range")
        return cls(dict(state["move"]), covariates, slopes, directions)


def shifts_of(effects: tuple[Effect, ...], rows: pl.DataFrame) -> tuple[Floats, Ints]:
    """The distinct shifts of minds' standard scores, and which one each row has."""
    steps = np.hstack([np.round(effect.distances(rows) / STEP) for effect in effects])
    distinct, which = np.unique(steps.astype(np.int16), axis=0, return_inverse=True)
    return STEP * distinct @ np.vstack([effect.directions for effect in effects]), which.ravel()


def among(rows: pl.DataFrame, move: dict[str, str | None]) -> Bools:
    matches = (pl.col(name).eq_missing(value) for name, value in move.items())
    return rows.select(pl.all_horizontal(matches)).to_series().to_numpy()
