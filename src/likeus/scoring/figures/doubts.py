"""What stands in the way of a verdict in each cell: fitted people, blanks and too few groups."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Bools, Floats
from likeus.scoring.answers.sample import Sample
from likeus.scoring.figures.bootstrap import Bootstrapped, Side
from likeus.scoring.figures.distributions import DISTANCES
from likeus.scoring.verdicts import FEWEST_GROUPS


def by_distance(
    sides: tuple[Side, Side],
    means: Sequence[Bootstrapped],
    fitted: Bools | None,
    blanks: pl.DataFrame,
) -> dict[str, Floats]:
    """Cells by `verdicts.DOUBTS`. `fitted` marks human rows, and `blanks` is from `unanswered`."""
    human, proxy = sides
    seen = np.zeros(human.of.sample.kinds.height)
    if fitted is not None:
        seen[human.of.sample.kind[fitted]] = 1
    asked = asked_of(proxy.of.sample)
    ours, theirs = _missing(human, blanks, columns.CELL), _missing(proxy, asked, columns.CELL)
    # A proxy that refuses most of a task may have answered only where that was easy.
    mostly = np.maximum.reduce([ours, theirs, _missing(proxy, asked, ["task"])]) > 0.5
    flags = [_most(human, seen), mostly, _has_few_groups(human) | _has_few_groups(proxy)]
    # At worst every missing answer lies at the end that is further from the rest.
    reach = [np.maximum(mean.value, 1 - mean.value) for mean in means]
    hidden = ours * reach[0] + theirs * reach[1], ours + theirs
    return {
        name: np.column_stack([*flags, most]) for name, most in zip(DISTANCES, hidden, strict=True)
    }


def asked_of(answers: Sample) -> pl.DataFrame:
    """By cell, how many answers a proxy was `asked` and left `missing`."""
    blank = pl.col("n").filter(pl.col("label").is_null())
    closed = [code for code, options in enumerate(answers.scales) if not options.written]
    cells = answers.kinds.filter(pl.col("scale").is_in(closed)).group_by(
        columns.CELL, maintain_order=True
    )
    return cells.agg(asked=pl.col("n").sum(), missing=blank.sum())


def unanswered(rows: pl.DataFrame) -> pl.DataFrame:
    """By cell, how many answers people were `asked` and left `missing`; no rows if none is.

    A sheet with a column for each condition or role is blank where a person had another one.
    """
    human, blank = pl.col("source") == columns.HUMAN, pl.col("choice").is_null()
    if not rows.select((human & blank).any()).item():
        rows = rows.clear()
    took_part = (~blank).any()
    elsewhere = took_part.over("person", "task") & ~took_part.over("person", *columns.CELL[:3])
    asked = rows.select("source", "person", *columns.CELL, "choice", "weight").filter(human)
    weight = pl.col("weight").fill_null(1.0)
    return (
        asked.filter(~elsewhere)
        .group_by(pl.col(columns.CELL).cast(pl.String), maintain_order=True)
        .agg(asked=weight.sum(), missing=weight.filter(blank).sum())
    )


def _has_few_groups(side: Side) -> Bools:
    dependent = (side.people > 0) & (side.groups < side.answers - 1e-6)
    return dependent & (side.groups < FEWEST_GROUPS)


def _missing(side: Side, counts: pl.DataFrame, key: Sequence[str]) -> Floats:
    shares = counts.group_by(key).agg(share=pl.col("missing").sum() / pl.col("asked").sum())
    kinds = side.of.sample.kinds.select(key)
    found = kinds.join(shares, key, "left", nulls_equal=True, maintain_order="left")
    return _most(side, found["share"].fill_nan(0).fill_null(0).to_numpy())


def _most(side: Side, by_kind: Floats) -> Floats:
    """The largest value among each cell's kinds of answer."""
    most = np.zeros(side.cells)
    np.maximum.at(most, side["cell"], by_kind[side["kind"]])
    return most
