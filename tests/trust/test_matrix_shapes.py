import numpy as np
import polars as pl
import pytest

import likeus

pytestmark = pytest.mark.slow


def square(size, unit=1):
    return {"row": (unit * np.eye(size)).tolist(), "column": (unit * np.tri(size)).tolist()}


@pytest.mark.parametrize(
    ("game", "validated"),
    [(square(3), True), (square(2, 100), True), (square(5), False), (square(3, -1), False)],
)
def test_a_matrix_is_judged_by_its_shape_and_its_losses(game, validated):
    played = (likeus.simulate("matrix", "uniform", people=4, set=square(n)) for n in (2, 4))
    pilot = pl.concat(played, how="diagonal_relaxed").drop("task_validated")
    pilot = pilot.with_columns(source=pl.lit("human"), person=pl.int_range(pl.len()))
    rows = likeus.simulate(
        "matrix", likeus.fit(pilot, "population", prior="none"), people=2, set=game
    )
    assert rows["task_validated"].to_list() == [validated] * 2
