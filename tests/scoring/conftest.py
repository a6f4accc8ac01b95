import polars as pl
import pytest


@pytest.fixture
def answers():
    """A table with one person for each choice."""

    def table(choices, task="dictator", **columns):
        rows = pl.DataFrame({"person": range(len(choices)), "choice": choices})
        return rows.with_columns(
            (pl.lit(value) if isinstance(value, str | int) else pl.Series(value)).alias(name)
            for name, value in {"task": task, **columns}.items()
        )

    return table


@pytest.fixture
def record():
    """The only record of a table that has these values."""

    def find(table, metric=None, **values):
        found = table.filter(**values | ({"metric": metric} if metric else {}))
        assert found.height == 1, found
        return found.row(0, named=True)

    return find
