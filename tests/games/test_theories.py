import json

import numpy as np
import polars as pl
import pytest
from scipy.optimize import fsolve
from scipy.special import softmax
from scipy.stats import poisson

import likeus

ROW = np.array([[7, 0, 3], [5, 4, 1], [2, 10, 6]])
COLUMN = np.array([[7, 8, 0], [1, 4, 6], [3, 2, 5]])
PENNIES = np.array([[4, 0], [0, 1]]), np.array([[0, 1], [1, 0]])


def table(row, column):
    seen = {"seen_row": json.dumps(row.tolist()), "seen_column": json.dumps(column.tolist())}
    return [{"task": "matrix", "role": role} | seen for role in ("row", "column")]


def predicted(proxy, row, column):
    rows = pl.DataFrame(table(row, column)).with_columns(person="role", choice=None)
    return np.array(likeus.predict(rows, proxy)["probs"].to_list())


def replies(row, column, precision, play):
    """Each side's logit reply to the other's play."""
    stakes = np.ptp([row, column])
    return softmax(precision * np.array([row @ play[1], play[0] @ column]) / stakes, axis=1)


def hierarchy(row, column, precision, depth, spike):
    shares = poisson.pmf(range(5), depth)
    shares = (1 - spike) * shares / shares.sum() + spike * np.eye(5)[0]
    levels = [np.full((2, len(row)), 1 / len(row))]
    for level in range(1, 5):
        below = np.average(levels, axis=0, weights=shares[:level])
        levels.append(replies(row, column, precision, below))
    return np.average(levels, axis=0, weights=shares)


@pytest.mark.parametrize("values", [(10, 1.5, 0), (4, 0.5, 0.3), (50, 3, 0.1)])
def test_the_hierarchy_is_the_textbooks(values):
    found = predicted("hierarchy:{},{},{}".format(*values), ROW, COLUMN)
    np.testing.assert_allclose(found, hierarchy(ROW, COLUMN, *values), atol=1e-9)


@pytest.mark.slow
def test_fitting_recovers_the_hierarchy():
    truth, rows = (18, 1.1, 0.25), []
    for game in np.random.default_rng(0).integers(20, size=(8, 2, 3, 3)):
        for about, shares in zip(table(*game), hierarchy(*game, *truth), strict=True):
            answers = zip("ABC", 1000 * shares, strict=True)
            rows += [about | {"choice": move, "weight": people} for move, people in answers]
    fitted = likeus.fit(pl.DataFrame(rows).with_row_index("person"), "hierarchy").proxy
    assert fitted.values == pytest.approx(truth, rel=0.15)


@pytest.mark.parametrize(("game", "precision"), [((ROW, COLUMN), 3), (PENNIES, 3), (PENNIES, 20)])
def test_the_logit_equilibrium_is_the_one_that_scipy_finds(game, precision):
    def excess(play):
        return replies(*game, precision, play.reshape(2, -1)).ravel() - play

    solved = fsolve(excess, np.full(2 * len(game[0]), 1 / len(game[0])))
    assert np.abs(excess(solved)).max() < 1e-8
    found = predicted(f"equilibrium:{precision}", *game)
    np.testing.assert_allclose(found.ravel(), solved, atol=1e-3)


@pytest.mark.slow
def test_the_logit_equilibrium_nears_nashs():
    # Each side leaves the other indifferent: row plays A half of the time, and column a fifth.
    gaps = [
        np.abs(predicted(f"equilibrium:{precision}", *PENNIES)[:, 0] - [0.5, 0.2]).max()
        for precision in (10, 40, 150)
    ]
    assert gaps[0] > gaps[1] > gaps[2]
    assert gaps[2] < 0.025


@pytest.mark.parametrize("name", ["hierarchy:1", "hierarchy:1,2,3", "equilibrium:sharp"])
def test_values_out_of_range_are_refused(name):
    with pytest.raises(ValueError, match=r"takes precision \(0 to 200\)"):
        predicted(name, *PENNIES)
