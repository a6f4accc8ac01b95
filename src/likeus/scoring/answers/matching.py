"""Which of a proxy's answers are compared with which of people's."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from likeus.core.arrays import Ints
from likeus.core.columns import CELL
from likeus.core.options import Options
from likeus.scoring.answers.axes import Axis, span_of
from likeus.scoring.answers.sample import Sample
from likeus.scoring.answers.scales import check_scales

NEARLY_ALL = 0.95
"""Rounds or options that only one side has are left alone below this: games vary in length."""
_QUESTION = ["task", "role", "item"]


@dataclass(frozen=True, eq=False)
class Matching:
    """`human` and `proxy` link kinds of answer to a `cell` and a `place` on that cell's axis."""

    cells: pl.DataFrame
    """`columns.CELL`, `home` (people's own cell), `note`, `conditioned` and `missing`."""
    axes: list[Axis]
    human: pl.DataFrame
    proxy: pl.DataFrame
    remarks: tuple[str, ...] = ()
    """Warnings that the proxy's answers may be on another scale."""

    @cached_property
    def starts(self) -> Ints:
        """Where each cell begins when the axes are laid end to end, and where the last ends."""
        return np.cumsum([0, *map(len, self.axes)])


def match(humans: Sample, proxy: Sample) -> Matching | None:
    """None if the two have no answered cell in common."""
    ours, theirs = (s.kinds.with_row_index("kind").filter(pl.col("n") > 0) for s in (humans, proxy))
    cells = _cells(ours, theirs.filter(pl.col("label").is_not_null()))
    if cells.is_empty():
        return None
    scales = list(dict.fromkeys([*humans.scales, *proxy.scales]))
    ours = _linked(ours, cells, "human_condition", humans, scales)
    theirs = _linked(theirs, cells, "proxy_condition", proxy, scales)
    asked = theirs.group_by("cell").agg(
        pl.col("conditioned").any(), missing=pl.col("n").filter(pl.col("label").is_null()).sum()
    )
    theirs = theirs.filter(pl.col("label").is_not_null())
    remarks = tuple(check_scales(ours, theirs, scales, proxy))
    notes = [cells.select("cell", "note").drop_nulls()]
    for column, what in (("round", "rounds"), ("scale", "ranges of options")):
        ours, theirs, found = _overlap(ours, theirs, column, what, scales)
        notes.append(found)
    ours, theirs = _with_a_choice(ours, scales), _with_a_choice(theirs, scales)
    axes, axis_of_cell = _axes(ours, theirs, scales, proxy)
    noted = pl.concat(notes).group_by("cell").agg(pl.col("note").str.join(" "))
    cells = cells.drop("note").join(noted, "cell", "left").join(asked, "cell").sort("cell")
    return Matching(
        cells.select(*CELL, "home", "note", "conditioned", "missing"),
        [axes[axis] for axis in axis_of_cell],
        _placed(ours, axes, axis_of_cell, scales, humans),
        _placed(theirs, axes, axis_of_cell, scales, proxy),
        remarks,
    )


def _cells(ours: pl.DataFrame, theirs: pl.DataFrame) -> pl.DataFrame:
    """A side that has no conditions is compared with each of the other side's."""

    def listed(kinds: pl.DataFrame, side: str) -> pl.DataFrame:
        plain = pl.col("condition").is_null().all().over(_QUESTION)
        distinct = kinds.select(CELL).unique(maintain_order=True).with_row_index(f"{side}_order")
        named = distinct.with_columns(plain.alias(f"{side}_plain"))
        return named.rename({"condition": f"{side}_condition"})

    people, others = listed(ours, "human"), listed(theirs, "proxy")
    alike = [pl.col(f"{side}_condition").alias("condition") for side in ("human", "proxy")]
    same = people.with_columns(alike[0]).join(others.with_columns(alike[1]), CELL, nulls_equal=True)
    ours_plain = people.filter("human_plain").join(
        others.filter(~pl.col("proxy_plain")), _QUESTION, nulls_equal=True
    )
    theirs_plain = people.filter(~pl.col("human_plain")).join(
        others.filter("proxy_plain"), _QUESTION, nulls_equal=True
    )
    note = "The {} rows have no conditions, so all of them are compared with this one."
    parts = [
        same.with_columns(note=pl.lit(None, pl.String)),
        ours_plain.drop_nulls("proxy_condition").with_columns(
            alike[1], note=pl.lit(note.format("human"))
        ),
        theirs_plain.with_columns(alike[0], note=pl.lit(note.format("proxy's"))),
    ]
    cells = pl.concat(parts, how="diagonal").sort("human_order", "proxy_order")
    return cells.rename({"human_order": "home"}).with_row_index("cell")


def _linked(
    kinds: pl.DataFrame, cells: pl.DataFrame, condition: str, sample: Sample, scales: list[Options]
) -> pl.DataFrame:
    code = {options: place for place, options in enumerate(scales)}
    shared = pl.Series([code[options] for options in sample.scales]).gather(kinds["scale"])
    wanted = cells.select("cell", *_QUESTION, condition=condition)
    return (
        kinds.with_columns(scale=shared).join(wanted, CELL, nulls_equal=True).sort("cell", "kind")
    )


def _overlap(
    ours: pl.DataFrame, theirs: pl.DataFrame, column: str, what: str, scales: list[Options]
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Keep the rounds, or the sets of options, that both sides have. Also gives notes by cell."""
    key, comparable = ["cell", column], pl.col(column).is_not_null()
    if column == "scale":
        comparable = ~pl.col(column).is_in([n for n, o in enumerate(scales) if o.learned])
    tallies = [side.group_by(key).agg(pl.col("n").sum()) for side in (ours, theirs)]
    both = pl.col("n").is_not_null() & pl.col("n_right").is_not_null()
    inside = [
        (pl.col(n).filter(both).sum() / pl.col(n).sum()).over("cell") for n in ("n", "n_right")
    ]
    found = (
        tallies[0]
        .join(tallies[1], key, "full", coalesce=True, nulls_equal=True)
        .filter(comparable.all().over("cell"))
        .with_columns(both=both, human=inside[0], proxy=inside[1])
    )
    most, least = pl.max_horizontal("human", "proxy"), pl.min_horizontal("human", "proxy")
    # Options that vary freely on both sides are compared as shares of each row's range instead.
    cut = found.filter(least < NEARLY_ALL, most > (0 if column == "round" else NEARLY_ALL))
    apart = found.filter(most == 0, pl.lit(column == "round"))
    notes = pl.concat(
        [
            cut.select("cell", note=pl.lit(f"Only the {what} that both sides have are compared.")),
            apart.group_by("cell").agg(note=_rounds_apart()),
        ]
    ).unique()
    dropped = cut.filter(~pl.col("both")).select(key)
    return ours.join(dropped, key, "anti"), theirs.join(dropped, key, "anti"), notes


def _rounds_apart() -> pl.Expr:
    def told(count: str) -> pl.Expr:
        rounds = pl.nth(1).filter(pl.col(count).is_not_null())
        low, high = rounds.min(), rounds.max()
        one, many = pl.format("round {}", low), pl.format("rounds {} to {}", low, high)
        return pl.when(low == high).then(one).otherwise(many)

    sentence = (
        "People's answers are from {} and the proxy's from {}; they are compared as they are."
    )
    return pl.format(sentence, told("n"), told("n_right"))


def _with_a_choice(links: pl.DataFrame, scales: list[Options]) -> pl.DataFrame:
    """Without rows that had one option, such as a trustee who was sent nothing."""
    forced = pl.col("scale").is_in(
        [n for n, o in enumerate(scales) if len(o) == 1 and not o.learned]
    )
    return links.filter(~forced | forced.all().over("cell"))


def _axes(
    ours: pl.DataFrame, theirs: pl.DataFrame, scales: list[Options], proxy: Sample
) -> tuple[list[Axis], Ints]:
    """The distinct axes, and which one each cell has."""
    used = pl.col("scale").unique().sort()
    counted = ours.with_columns(total=pl.col("n").sum().over(*_QUESTION, "label"))
    commonest = counted.group_by(_QUESTION).agg(
        common=pl.col("label").sort_by("total", "label").last()
    )
    people = (
        ours.group_by("cell", *_QUESTION)
        .agg(human=used)
        .join(commonest, _QUESTION, nulls_equal=True)
        .select("cell", "human", "common")
    )
    others = theirs.group_by("cell").agg(
        proxy=used, given=pl.col("label").unique().sort(), cued=pl.col("cued").all()
    )
    known: dict[object, int] = {}
    axes: list[Axis] = []
    which = []
    for cell, human, common, own, given, cued in people.join(others, "cell").sort("cell").rows():
        sets = [scales[code] for code in human]
        key = (*human, None, *own, *given, cued, None if sets[0].ordered else common)
        if key not in known:
            known[key] = len(axes)
            axes.append(Axis.of(sets, [scales[code] for code in own], given, common))
            if axes[-1].shares and not cued and len({span_of(o) for o in sets}) == 1:
                rows = theirs.filter(pl.col("cell") == cell, ~pl.col("scale").is_in(human))
                cause = f"the options ({scales[rows['scale'][0]]}) are on another scale than"
                raise proxy.error(rows["kind"].to_numpy(), f"{cause} people's ({sets[0]}).")
        which.append(known[key])
    return axes, np.array(which)


def _placed(
    links: pl.DataFrame, axes: list[Axis], axis_of_cell: Ints, scales: list[Options], sample: Sample
) -> pl.DataFrame:
    key = ["axis", "scale", "label"]
    links = links.with_columns(axis=axis_of_cell[links["cell"].to_numpy()])
    distinct = links.select(key).unique().sort(key)
    places = [axes[axis].place(label, scales[scale]) for axis, scale, label in distinct.rows()]
    values = [
        axes[axis].values[place] for axis, place in zip(distinct["axis"], places, strict=True)
    ]
    links = links.join(distinct.with_columns(place=pl.Series(places), value=pl.Series(values)), key)
    if (words := links.filter(pl.col("place") < 0)).height:
        cause = f"the answer '{words['label'][0]}' is text, and people's answers are numbers."
        raise sample.error(words["kind"].to_numpy(), cause)
    return links.select("kind", "cell", "round", "place", "value", "factor").sort("cell", "kind")
