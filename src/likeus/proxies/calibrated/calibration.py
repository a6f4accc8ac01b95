"""How people's answers follow from a language model's guesses, on any question."""

from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from likeus.core.arrays import Floats, Ints
from likeus.core.options import Options, stays_last
from likeus.core.settings import Settings
from likeus.proxies.calibrated.order import ranks_of

SHIPPED = Path(__file__).with_name("calibration.json")
NEAR = 0.15
"""The SD of an answer that is near the guess, as a share of the scale."""
CLOSING = 0.25
"""How often "Other" or "Don't know" is assumed to be chosen, beside any other option."""


class Calibration(Settings):
    """The defaults are for `--prior none`, and were fitted on nothing."""

    weights: tuple[float, float, float] = (1 / 3, 1 / 3, 1 / 3)
    """The shares of people who answer anywhere, on the guess's side of the scale, and near it."""
    guess_slope: float = 0.25
    """In SDs: how far a person is from the mean, for each SD that their guess is from its mean."""
    transfer: float = 0.5
    """How much of what predicts a twin's answer also predicts the person's."""
    person_correlation: float = Field(0.0, ge=0, lt=1)
    """Between one person's departures from their guesses, on questions that share a scale."""
    errors: tuple[float, ...] = ()
    """In studies that were left out: the figures that `columns.TRUST` names."""
    as_guessed: bool = False
    """For a question that is not calibrated."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if min(self.weights) <= 0 or abs(sum(self.weights) - 1) > 1e-6:
            raise ValueError("its weights are out of range")
        return self

    def spread(self, guesses: Floats, options: Options) -> Floats:
        """People's distribution for each row's distribution of guesses.

        It is linear, so it may as well be applied to each guess as to their histogram.
        """
        if self.as_guessed:
            return (1 - 1e-6) * guesses + 1e-6 / len(options)
        used = np.flatnonzero(np.nan_to_num(guesses).any(axis=0))
        moves = np.einsum("p,pgk->gk", self.weights, components(options, used))
        spread = np.einsum("rg,gk->rk", guesses[:, used], moves)
        return np.where(np.isnan(guesses), np.nan, spread)


AS_GUESSED = Calibration(guess_slope=0.95, transfer=0, as_guessed=True)


@cache
def shipped() -> Calibration:
    return Calibration.model_validate_json(SHIPPED.read_bytes())


def components(options: Options, guesses: Ints) -> Floats:
    """For each of the three ways to answer, and each of `guesses`, the chance of each option.

    Options count by their rank, since the steps of a list of amounts are seldom equal.
    """
    from scipy.special import ndtr

    ranks, same = ranks_of(options), guesses[:, None] == np.arange(len(options))
    usual = np.ones(len(options))
    usual[stays_last(options.words or options.labels)] = CLOSING
    anywhere = np.tile(usual / usual.sum(), (len(guesses), 1))
    if ranks is None:
        # As between two options, where `near` crosses the middle of the scale this often.
        slip = 2 * ndtr(-0.25 / NEAR)
        return np.array([anywhere, same, (1 - slip) * same + slip * anywhere])
    count, graded = ranks.max() + 1, ranks >= 0
    sides = np.sign(2 * ranks - (count - 1))
    side = (sides[guesses, None] == sides) * graded
    # What falls beyond an end of the scale goes to that end, which models avoid and people do not.
    edges = np.r_[-np.inf, np.arange(1, count), np.inf]
    near = np.diff(ndtr((edges - ranks[guesses, None] - 0.5) / count / NEAR), axis=1)[:, ranks]
    side, near = (np.where(graded[guesses, None], own, same) for own in (side, near * graded))
    return np.array([anywhere, side / side.sum(axis=1, keepdims=True), near])
