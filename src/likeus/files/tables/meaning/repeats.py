"""One identifier on rows that are not one person's answers: copies, or other people."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from likeus.core.arrays import Bools
from likeus.core.errors import InputError, Origin, first_few
from likeus.core.words import counted
from likeus.files.tables.checks import MOMENT, all_differ, varying
from likeus.files.tables.names import ROW, Flags, columns_named, quoted, session_columns

_FEW_PEOPLE = 5
_SORTED_ROWS = 100_000
_COPY_BY_CHANCE = 1e-4
_ALIKE_BY_CHANCE = 0.005
_COUNTED = r"^\D{0,12}(\d{1,4})$"


def check_copies(rows: pl.DataFrame, origin: Origin, flags: Flags) -> None:
    """Rows that were pasted twice. Where a round is stated, `check_duplicates` has seen to it."""
    answered = rows["choice"].is_not_null()
    timed = rows["round"].count() == rows.height and not rows["weight"].count()
    if timed or ROW in flags.get("within", ()):
        return
    moments = rows.select(varying(rows, MOMENT) or "person")
    if all_differ(moments):
        return
    # Where each person's rows are together, only a sorted table holds copies: its start shows them.
    if rows.height > _SORTED_ROWS and all_differ(_stretches(rows, "person")):
        rows, moments, answered = (
            rows[:_SORTED_ROWS],
            moments[:_SORTED_ROWS],
            answered[:_SORTED_ROWS],
        )
    places = answered.arg_true()
    rows, moments = rows.filter(answered), moments.filter(answered)
    # A running number goes on counting through a copy.
    told = [c for c in rows if not (c.dtype.is_integer() and c.name != "person" and _runs(c))]
    whole = pl.DataFrame([c for c in told if c.dtype != pl.Object and c.name != "probs"])
    table = pl.DataFrame(
        {"row": whole.hash_rows(), "moment": moments.hash_rows(), "answer": rows["choice"]}
    ).with_columns(person=rows["person"])
    copied = _all_copies(table) if rows["weight"].count() == 0 else _copied_counts(table)
    copied = copied if copied.any() else _copied_block(table)
    if copied.any():
        raise origin.error(
            places.filter(copied),
            f"{counted(copied.sum(), 'duplicate')} of earlier rows, as in a table that was pasted "
            "twice. Delete them. If these people did answer again, name the column that says when "
            f"with --round or --episode, or pass --within {ROW}.",
        )


def _stretches(rows: pl.DataFrame, *names: str) -> pl.DataFrame:
    """The person of each run of rows that agree in these columns."""
    starts = (pl.col(name).ne_missing(pl.col(name).shift()) for name in names)
    return rows.select(pl.col("person").filter(pl.any_horizontal(starts)))


def _runs(column: pl.Series) -> bool:
    return not column.has_nulls() and (column.diff() == 1).all()


def _copied_counts(table: pl.DataFrame) -> Bools:
    again = ~table["row"].is_first_distinct().to_numpy()
    return np.asarray(again & (again.sum() >= min(_FEW_PEOPLE, len(again) / 2)))


def _all_copies(table: pl.DataFrame) -> Bools:
    """In any order: whoever answered again gave the very same row, or every row comes in pairs."""
    again, times = ~table["row"].is_first_distinct(), table["row"].unique_counts()
    copiers, people = table["person"].filter(again).n_unique(), table["person"].n_unique()
    never_otherwise = table["moment"].n_unique() == len(times) and (times <= 2).all()
    varied = copiers >= _FEW_PEOPLE and table["answer"].n_unique() > 1
    paired = len(times) >= 4 * _FEW_PEOPLE and (times % 2 == 0).all() and (times == 2).any()
    copies = paired or (never_otherwise and (varied or 2 * copiers < people))
    return np.asarray(again & bool(copies))


def _copied_block(table: pl.DataFrame) -> Bools:
    """A run of rows that repeats an earlier one for longer than people's consistency explains."""
    place, rows = pl.col("index"), table["row"].to_numpy()
    table = table.with_row_index().with_columns(
        back=place - place.min().over("row"),
        stretch=pl.col("person").to_physical().rle_id(),
        same=pl.col("row") == pl.col("row").shift().over("moment"),
    )
    apart = table.filter(pl.col("stretch") > pl.col("stretch").min().over("row"))
    for back in apart["back"].value_counts().sort("count", "back", descending=True)["back"][:3]:
        edges = np.flatnonzero(np.diff(rows[back:] == rows[:-back], prepend=False, append=False))
        start, stop = edges.reshape(-1, 2)[np.diff(edges)[::2].argmax()] + back
        block = np.zeros(len(rows), dtype=np.bool_)
        block[start:stop] = True
        elsewhere = table["same"].filter(~block).drop_nulls()
        shares = table["answer"].filter(block).unique_counts().to_numpy() / (stop - start)
        chance = max((elsewhere.sum() + 1) / (len(elsewhere) + 2), shares @ shares)
        if len(rows) * chance ** (stop - start) < _COPY_BY_CHANCE:
            return block
    return np.zeros(len(rows), dtype=np.bool_)


def check_numbering(
    rows: pl.DataFrame, named: dict[str, str], table: str, flags: Flags, by_arm: bool
) -> None:
    """People who are numbered from 1 in each session or arm look like people who came back."""
    taken = {*named, *named.values(), *columns_named(flags)}
    free = [name for name in rows.columns if name not in taken]
    parts = {name: name for name in session_columns(free, flags)}
    if by_arm and "condition" in named and "within" not in flags:
        parts["condition"] = named["condition"]
    for part, name in parts.items():
        if not varying(rows, [part]) or all_differ(_stretches(rows, "person", part)):
            continue
        moment = varying(rows, (n for n in MOMENT if n != "condition")) or ["person"]
        if all_differ(rows.select(moment)):
            continue
        own = rows.filter(pl.col("choice").is_not_null(), pl.col("weight").is_null())
        own = own.filter(pl.col(part).is_not_null())
        own = own.filter(pl.col(part).n_unique().over(moment) > 1)
        if own.height and _may_be_others(own, part):
            person, some = named.get("person", "person"), own["person"].unique(maintain_order=True)
            raise InputError(
                f"{table}: the same '{person}' ({first_few(some)}) answers under more than one "
                f"'{name}'. If the numbers start again for other people, pass --person "
                f"{quoted(f'{name},{person}')}. If the same people took part in each, pass "
                f"--within {quoted(name)}."
            )


def _may_be_others(rows: pl.DataFrame, part: str) -> bool:
    """`rows` are those whose person and question come under several values of `part`."""
    people = rows["person"].unique().cast(pl.String)
    numbers = people.str.extract(_COUNTED).cast(pl.Int64, strict=False)
    if numbers.has_nulls() or np.ptp(numbers.to_numpy()) > 2 * len(people):
        return False
    traits = [name for name in rows.columns if name.startswith("trait_")]
    if _conflict(rows, part, traits):
        return True
    if part == "condition":
        # Each person's conditions are listed together only by someone who knows that they are one.
        beside = (pl.col("person") == pl.col("person").shift()) & (
            pl.col(part).ne(pl.col(part).shift())
        )
        if 2 * rows.filter(beside)["person"].n_unique() > len(people) or len(people) < _FEW_PEOPLE:
            return False
    constant = [
        n for n in traits if _differing(rows, n) == 0 and rows[n].drop_nulls().n_unique() > 1
    ]
    return not (constant and len(people) > _FEW_PEOPLE) and not _answer_alike(rows, part)


def _differing(rows: pl.DataFrame, trait: str) -> float:
    """The share of people who have more than one value."""
    values = rows.group_by("source", "person").agg(n=pl.col(trait).drop_nulls().n_unique())["n"]
    return float(np.mean(values.to_numpy() > 1))


def _conflict(rows: pl.DataFrame, part: str, traits: Sequence[str]) -> bool:
    """Whether every trait that tells people apart also differs under one identifier."""
    telling = [
        name
        for name in traits
        if rows.select(pl.col(name).drop_nulls().n_unique().over(part).max()).item() > 1
    ]
    return bool(telling) and all(_differing(rows, name) > 0.25 for name in telling)


def _answer_alike(rows: pl.DataFrame, part: str) -> bool:
    """An F test of whether an identifier's answers are alike across `part`, as one person's are."""
    from scipy.special import fdtrc

    text = pl.col("choice").cast(pl.String)
    rank = pl.struct(text.cast(pl.Float64, strict=False).alias("n"), text).rank()
    cell = list(dict.fromkeys([part, *(name for name in MOMENT if name != "person")]))
    means = (
        rows.select(*cell, "person", level=(rank / (pl.len() + 1) - 0.5).over(cell))
        .group_by("source", "person", part)
        .agg(pl.col("level").mean())
        .with_columns(own=pl.col("level").mean().over("source", "person"))
    )
    level, own = means["level"].to_numpy(), means["own"].to_numpy()
    between = means.select("source", "person").n_unique() - 1
    within = means.height - between - means[part].n_unique()
    if min(between, within) < 1:
        return False
    ratio = (own @ own / between) / max(np.sum((level - own) ** 2) / within, 1e-12)
    return bool(fdtrc(between, within, ratio) < _ALIKE_BY_CHANCE)
