"""How what people saw followed from what they did, as far as a table shows it."""

import numpy as np
import polars as pl

from likeus.core import columns

ECHO_SHARE = 0.99
REACTIVE_Z = 5.0


def echoes(rows: pl.DataFrame, seen: list[str], outcomes: list[str]) -> dict[str, str]:
    """The `seen_*` columns that repeat the last row's choice or outcome, each with its source.

    `rows` run person by person in order of time, and have `who`.
    """
    found = {}
    for name in seen:
        for source in ("choice", *outcomes):
            pairs = rows.select(
                now=_spelled(name), before=_spelled(source).shift().over("who")
            ).drop_nulls()
            enough = pairs.height >= 20 and pairs["now"].n_unique() > 1
            if enough and (pairs["now"] == pairs["before"]).sum() >= ECHO_SHARE * pairs.height:
                found[name] = source
                break
    return found


def reactive(rows: pl.DataFrame, seen: list[str]) -> list[str]:
    """The `seen_*` columns that go with the person's earlier answers, by rules that are unknown.

    Among people at the same step of a design, a value assigned at random does not. One that stays
    the same for a person was set before any answer. `rows` also needs `position`.
    """
    step = ["role", "condition", "item", *columns.TIME]
    own = pl.col("position") - pl.col("position").mean().over(step)
    rows = rows.with_columns(own=own.fill_null(0)).with_columns(
        last=pl.col("own").shift().over("who"),
        so_far=(pl.col("own").cum_sum() / (pl.int_range(pl.len()) + 1).sqrt()).shift().over("who"),
    )
    found = []
    for name in seen:
        value = pl.col(name).rank().cast(pl.Float64)
        changing = rows.filter(pl.col(name).drop_nulls().n_unique().over("who") > 1)
        changing = changing.with_columns(gap=value / pl.len()).with_columns(
            pl.col("gap") - pl.col("gap").mean().over(step)
        )
        products = (pl.col("gap") * pl.col(earlier) for earlier in ("last", "so_far"))
        sums = changing.group_by("who").agg(
            product.sum().alias(str(i)) for i, product in enumerate(products)
        )
        by_person = sums.drop("who").to_numpy()
        error = np.sqrt((by_person**2).sum(axis=0)) + 1e-6
        if (np.abs(by_person.sum(axis=0)) > REACTIVE_Z * error).any():
            found.append(name)
    return found


def _spelled(name: str) -> pl.Expr:
    text = pl.col(name).cast(pl.String)
    return pl.coalesce(text.cast(pl.Float64, strict=False).cast(pl.String), text)
