"""What a player sees, as numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from likeus.core.arrays import Bools, Floats, Ints
from likeus.core.options import Options, number_in
from likeus.core.seeding import text_key
from likeus.domains.games.rules import showing
from likeus.domains.games.rules.form import DecisionPoint, Form
from likeus.domains.games.rules.random_play import random_play
from likeus.domains.games.rules.showing import Shown
from likeus.domains.games.rules.stages import Labels

TEXT = 2.0**44
"""Text is a hash above this, so any two texts are far apart."""


@dataclass(frozen=True)
class InfoSet:
    """An information set: a moment of choice, as far as its player can tell it from others."""

    point: DecisionPoint
    view: tuple[float | None, ...]
    options: Options

    @classmethod
    def of(cls, point: DecisionPoint, view: list[float], options: Options) -> "InfoSet":
        return cls(point, tuple(None if np.isnan(value) else value for value in view), options)


def number_for(value: Any) -> float:
    if value is None:
        return np.nan
    if not isinstance(value, str):
        return float(value)
    number = number_in(value.strip())
    return TEXT + text_key(value.strip().casefold()) % 2**40 if number is None else number


def numbers_for(shown: Shown) -> Floats:
    if not isinstance(shown, Labels):
        return shown
    codes = np.array([*map(number_for, shown.options.labels), np.nan])
    return codes[np.where(np.isnan(shown.places), -1, shown.places).astype(np.int64)]


def spreads(values: Floats) -> Floats:
    """The unit of distance in each column."""
    known = np.where(np.isnan(values) | (values >= TEXT), 0, values)
    spread = known.std(axis=0)
    return np.where(spread > 0, spread, 1.0)


def distances(
    these: Floats, those: Floats, units: Floats, informative: Bools | None = None
) -> Floats:
    """From each of `these` to each of `those`.

    An empty value in `these` is unknown and does not count, except in the `informative` columns,
    where it says that something did not happen.
    """
    total = np.zeros((len(these), those.shape[-2]))
    for column, unit in enumerate(units):
        gaps = np.abs(these[:, column, None] - those[..., column]) / unit
        total += np.where(gaps < 10, gaps, 10) * ~np.isnan(these[:, column, None])
        if informative is not None and informative[column]:
            total += 10 * (np.isnan(these[:, column, None]) & ~np.isnan(those[..., column]))
    return total


def seen_names(form: Form, point: DecisionPoint) -> list[str]:
    """The columns of a view."""
    return random_play(form).shown(point)[point.stage.aimed :] if point.stage.index else []


def views_in(form: Form, rounds: Floats, point: DecisionPoint, slots: Ints) -> Floats:
    """By round, slot and column of the view."""
    views = np.empty((len(rounds), len(slots), len(names := seen_names(form, point))))
    shown = showing.seen(form, rounds, point.stage, slots) if names else {}
    for column, name in enumerate(names):
        views[:, :, column] = numbers_for(shown[name]) if name in shown else np.nan
    return views


def options_in(form: Form, one_round: Floats, point: DecisionPoint) -> Options:
    due = np.arange(len(point.slots))[None] == 0
    return showing.offered(form, one_round, point, due)[0][0]
