"""Who is like people and who is not, in words, for the terminal and the page alike."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from likeus.core.columns import CELL
from likeus.core.words import counted
from likeus.report import tables
from likeus.report.tables import Grid, Record, interval, number, where
from likeus.scoring.scorecard import UNORDERED, Scorecard
from likeus.scoring.verdicts import FITTED, LIKE, UNLIKE, UNSURE

MOST_CELLS_APART = 6
MOST_NAMED = 3
FEW_PEOPLE = 100
_TV = " TV is total variation, for options that have no order."
_SHORT = {LIKE: "like", UNLIKE: "unlike", UNSURE: "unsure"}


@dataclass(frozen=True)
class ProxyStanding:
    """One proxy over some cells."""

    proxy: str
    simulated: bool
    headline: str
    tone: str
    """The first word of the verdict that most cells have, or nothing if they disagree."""
    detail: str


def standings(card: Scorecard) -> list[tuple[str, list[ProxyStanding]]]:
    """Proxies under headings, closest first, and last those that were fitted on these people.

    The cells that every proxy answered stand apart from the rest, since only they rank fairly.
    """
    if card.overall.is_empty():
        return []
    verdicts = card.verdicts
    everyone = pl.len().over(CELL) == verdicts["proxy"].n_unique()
    verdicts = verdicts.with_columns(shared=everyone)
    unordered = pl.col("metric") != "wasserstein"
    groups = card.overall.sort(
        ~pl.col("shared"), unordered, "flattered", "value", maintain_order=True
    )
    found = []
    for group in groups.partition_by("shared", maintain_order=True):
        cells = verdicts.filter(shared=group["shared"][0])
        names = group["proxy"].unique(maintain_order=True).to_list()
        part = f"Only {names[0]} was" if len(names) == 1 else "Only some were"
        heading = f"{'All were' if group['shared'][0] else part} compared on"
        heading += f" {some(cells['task'].unique(maintain_order=True).to_list(), 6)}."
        told = [_standing(group.filter(proxy=n).to_dicts(), cells.filter(proxy=n)) for n in names]
        found.append(("" if verdicts["shared"].all() else heading, told))
    return found


def in_words(card: Scorecard) -> tuple[str, ...]:
    """What the terminal says below its tables."""
    lines = tables.notes(card.scores) + tables.trust(card.trust)
    for heading, group in standings(card):
        lines += [heading] * bool(heading)
        lines += [f"{one.proxy}: {one.headline}. {one.detail}" for one in group]
    return tuple(lines)


def _standing(means: Sequence[Record], cells: pl.DataFrame) -> ProxyStanding:
    """`means` has one record for each metric that decides some of the cells."""
    together = any(mean["verdict"] == UNLIKE for mean in means)
    count = {verdict: (cells["verdict"] == verdict).sum() for verdict in (LIKE, UNLIKE, UNSURE)}
    shown = [verdict for verdict in (LIKE, UNLIKE) if count[verdict]] or [UNSURE]
    headline = shown[0].capitalize()
    if cells["withheld"].count() == cells.height:
        headline = f"No verdict: {_reasons(cells)}"
    elif cells.height > 1:
        every = "both" if cells.height == 2 else f"all {cells.height:,}"
        part = f"{count[shown[0]]:,} of {cells.height:,}"
        headline += f" in {every if count[shown[0]] == cells.height else part} comparisons"
        headline += f", and unlike in {count[UNLIKE]:,}" * (len(shown) > 1)
    if together and not count[UNLIKE]:
        headline += f", but {UNLIKE} when they are taken together"
    clear = len(shown) == 1 and count[shown[0]] > cells.height / 2
    clear &= not (count[LIKE] and (together or any(mean["withheld"] for mean in means)))
    detail = " ".join(_details(means, cells))
    mean = means[0]
    return ProxyStanding(
        mean["proxy"], mean["simulated"], headline, Grid.tone(shown[0]) * clear, detail
    )


def _details(means: Sequence[Record], cells: pl.DataFrame) -> Iterator[str]:
    several = cells.height > 1
    for mean in means:
        ordered = mean["metric"] == "wasserstein"
        kind = "mean " * (mean["cells"] > 1) + ("distance" if ordered else "total variation")
        opening = "Its"
        if len(means) > 1:
            count = counted(mean["cells"], "comparison")
            opening = f"In the {count} whose options have {'an' if ordered else 'no'} order, its"
        floor = f" and {number(mean['floor'])} for other real people" * (mean["floor"] is not None)
        yield (
            f"{opening} {kind} from people is {interval(mean)}, beside "
            f"{number(mean['baseline'])} for a uniform guess{floor}."
        )
    if 0 < (withheld := cells["withheld"].count()) < cells.height:
        yield f"No verdict in {withheld:,}: {_reasons(cells)}."
    unsure = cells.filter(pl.col("withheld").is_null(), verdict=UNSURE)
    if 0 < unsure.height < cells.height:
        named = some([where(cell) for cell in unsure.head(MOST_NAMED + 1).to_dicts()], MOST_NAMED)
        places = named if unsure.height <= MOST_NAMED else f"{unsure.height:,}"
        yield f"{UNSURE.capitalize()} in {places}."
    elif (
        unsure.height and (sizes := unsure["people"].round().cast(pl.Int64).sort())[-1] < FEW_PEOPLE
    ):
        span = f"{sizes[0]} to " * (sizes[0] < sizes[-1])
        people = counted(sizes[-1], "real person")
        yield f"{'Each' if several else 'It'} rests on only {span}{people}."
    if worse := cells.filter(pl.col("low") > pl.col("baseline")).height:
        yield f"A uniform guess is clearly closer{f' in {worse:,}' * several}."
    if any(mean["withheld"] == FITTED for mean in means):
        yield "It learned from these same people, so new people would be further from it."
    if fed := cells["conditioned"].sum():
        opening = "It" if fed == cells.height else f"In {fed:,}, it"
        yield f"{opening} was given real histories (conditioned), which can flatter it."


def _reasons(cells: pl.DataFrame) -> str:
    return some(cells["withheld"].drop_nulls().unique(maintain_order=True).to_list(), MOST_NAMED)


def some(names: Sequence[str], limit: int) -> str:
    if len(names) > limit:
        names = [*names[:limit], f"{len(names) - limit:,} more"]
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def verdicts(card: Scorecard) -> pl.DataFrame:
    """Few enough verdicts to read at a glance: a task with many cells is pooled."""
    pooled = card.pooled.drop_nulls("verdict")
    pooled = pooled.with_columns(pl.col("metric").replace(UNORDERED, "total_variation"))
    judged = replace(card, scores=card.verdicts, pooled=pooled)
    rows = tables.overview(judged, MOST_CELLS_APART, "metric")
    return rows.head(tables.MOST_ROWS * len(card.proxies))


def matrix(card: Scorecard) -> Grid:
    """A row for each cell, and a column for each proxy."""

    def told(record: Record) -> str:
        return f"{', '.join([tables.verdict(record), *tables.marks(record)])}\n{interval(record)}"

    rows = [
        [tables.where_judged(first), *cells, number(first["baseline"]), number(first["margin"])]
        for first, cells in _by_cell(card, told)
    ]
    about = "Distance from people in percent of the range, with 95% intervals. Smaller is closer."
    about += _TV * any(row[0].endswith("TV)") for row in rows)
    return Grid("Verdicts", about, ("", *card.proxies, "uniform guess", "margin"), rows)


def brief_matrix(card: Scorecard) -> Grid:
    """The same, narrow enough for a terminal."""
    found = _by_cell(card, lambda record: f"{_SHORT[record['verdict']]} {number(record['value'])}")
    uses = Counter(first["task"] for first, _ in found)
    rows = []
    for first, cells in found:
        label = first["task"] if first["task"] and uses[first["task"]] == 1 else where(first)
        label += " (TV)" * (first["metric"] == "total_variation")
        rows.append([label, *cells, number(first["baseline"])])
    about = (
        "Like or unlike real people, or unsure for lack of data, and the distance from them in "
        "percent of the range. The last column is a uniform guess."
    )
    about += _TV * any(row[0].endswith("TV)") for row in rows)
    return Grid("Who is like us?", about, ("", *card.proxies, "guess"), rows)


def _by_cell(card: Scorecard, told: Callable[[Record], str]) -> list[tuple[Record, list[str]]]:
    rows: list[tuple[Record, list[str]]] = []
    for cell in verdicts(card).partition_by(*CELL, "pooled", "metric", maintain_order=True):
        found = {record["proxy"]: told(record) for record in cell.to_dicts()}
        rows.append((cell.row(0, named=True), [found.get(name, "") for name in card.proxies]))
    return rows
