import numpy as np
import polars as pl
import pytest

from likeus.core.decisions import Decisions
from likeus.core.errors import InputError
from likeus.scoring.splits import clusters, folds

ROWS = pl.DataFrame(
    [
        {"person": p, "group": p // 2, "task": t, "condition": c, "round": r, "choice": r % 2}
        for p in range(12)
        for t in "ab"
        for c in "xyz"
        for r in ((1, 2) if c == "x" else (3,) if c == "y" else (4,))
    ]
)
DECISIONS = Decisions.of(ROWS)


@pytest.mark.parametrize(
    ("by", "apart"),
    [
        ("person", ["person", "group"]),
        ("condition", ["condition"]),
        ("task", ["task"]),
        ("both", ["person", "group", "condition"]),
    ],
)
def test_every_row_is_tested_once_and_apart_from_training(by, apart):
    split = folds(DECISIONS, by)
    assert sorted(np.concatenate([fold.test for fold in split])) == list(range(ROWS.height))
    for fold in split:
        for column in apart:
            assert not set(ROWS[fold.train][column]) & set(ROWS[fold.test][column])


def test_time_trains_on_earlier_answers_only():
    for fold in folds(DECISIONS, "time", 3):
        # Within a person, the rows are in order of time.
        assert (fold.train % 8).max() < (fold.test % 8).min()


def test_a_chain_of_groups_is_one_cluster():
    rows = pl.DataFrame({"person": list("abbcd"), "group": ["1", "1", "2", "2", None], "choice": 1})
    assert clusters(Decisions.of(rows)).tolist() == [0, 0, 0, 0, 1]


def test_one_condition_cannot_be_held_out():
    with pytest.raises(InputError, match="only one condition"):
        folds(Decisions.of(ROWS.drop("condition")), "condition")
