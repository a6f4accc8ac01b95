"""The likelihood, the twin and the shifts, as they are made from any model's steps."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import likeus
from likeus.core.decisions import Decisions
from likeus.core.registry import registry
from likeus.minds.effects.effect import MOST_MEASURES, Effect
from likeus.minds.mixture import Mixture

TASKS = {
    "games": ("trust", {"stakes": 5, "rounds": 4}),
    "persuasion": ("persuasion", {"reviews": "generated"}),
    "staghunt": ("stag-hunt-grid", {"preset": "crowd", "rounds": 7, "partner": "random"}),
}
PEOPLE = np.arange(4)


@pytest.fixture(scope="module")
def tables():
    return {
        model: likeus.simulate(task, people=4, set=parameters).drop("source")
        for model, (task, parameters) in TASKS.items()
    }


def answers(mixture, rows):
    """Each person's log-likelihoods, and the twin's chance of each answer in the mixture's task."""
    decisions = Decisions.of(rows)
    twin = np.full(len(decisions), np.nan)
    for places, situations in decisions.situations():
        if situations.task.minds is mixture.model:
            chances = mixture.predict(situations)
            twin[places] = chances[np.arange(len(places)), decisions.answers[places]]
    return mixture.likelihood(decisions.past.history, PEOPLE), twin[~np.isnan(twin)]


@pytest.mark.slow
@pytest.mark.parametrize("name", TASKS)
def test_neither_the_rows_read_at_once_nor_other_models_rows_matter(name, tables, monkeypatch):
    mixture = Mixture.before_data(registry().minds[name], 10)
    alone = answers(mixture, tables[name])
    parts = (table.cast({"choice": pl.String}) for table in tables.values())
    monkeypatch.setattr(type(mixture.model), "cells_at_once", 3 * 10)
    for found, expected in zip(
        answers(mixture, pl.concat(parts, how="diagonal_relaxed")), alone, strict=True
    ):
        np.testing.assert_allclose(found, expected, rtol=1e-4)


def shift_of(task, added):
    slopes, directions = np.zeros((1, MOST_MEASURES)), np.zeros((MOST_MEASURES, len(added)))
    slopes[0, 0], directions[0] = 1, added
    return (Effect({"task": task}, (), slopes, directions),)


def test_a_shift_of_every_row_is_a_shift_of_the_minds(tables):
    start = Mixture.before_data(registry().minds["games"], 10)
    added = np.linspace(-0.5, 0.5, start.scores.shape[1])
    shifted = answers(replace(start, effects=shift_of("trust", added)), tables["games"])
    moved = answers(replace(start, scores=start.scores + added), tables["games"])
    assert np.abs(moved[1] - answers(start, tables["games"])[1]).max() > 0.01
    for found, expected in zip(shifted, moved, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_a_file_cannot_shift_minds_that_take_no_shift():
    start = Mixture.before_data(registry().minds["staghunt"], 10)
    effects = shift_of("stag-hunt-grid", np.ones(start.scores.shape[1]))
    with pytest.raises(ValueError, match="cannot be shifted"):
        Mixture.restore(start.model, replace(start, effects=effects).state())
