"""Which plots a scorecard has, and the words that let each stand alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from likeus.core import columns
from likeus.core.columns import CELL
from likeus.core.questionnaire import Questionnaire
from likeus.core.rulebook import Rulebook
from likeus.core.words import counted
from likeus.report import charts, summary, tables
from likeus.report.charts import Units
from likeus.report.drawing import Chart
from likeus.report.figures import GUESS, PEOPLE, Key, dots, narrowed, titled
from likeus.report.tables import Record, number, where
from likeus.scoring.answers.matching import match
from likeus.scoring.answers.sample import Rows, Sample, learned_rules
from likeus.scoring.figures.distributions import histograms
from likeus.scoring.questions import Questions
from likeus.scoring.scorecard import Scorecard
from likeus.scoring.verdicts import FITTED

MOST_TASKS = 30
MOST_HISTOGRAMS = 8
MOST_CURVES = 30
MOST_ROWS = 12
MOST_PANELS = 6
MOST_MARKS = 90
"""Down one plot, where a label takes the room of three."""
FURTHEST_SHOWN = 3
_INTERVALS = "Lines are 95% intervals."
_CONDITIONED = "Some stand-ins were given real histories, which can flatter them."


@dataclass(frozen=True)
class CardCharts:
    card: Scorecard
    key: Key

    @cached_property
    def tasks(self) -> list[str]:
        return self.card.scores["task"].unique(maintain_order=True).head(MOST_TASKS).to_list()

    def every(self) -> Iterator[Chart]:
        yield from self.overview()
        for task in self.tasks:
            yield from self.of_task(task)
        yield from self.individuals()

    def overview(self) -> Iterator[Chart]:
        rows = summary.verdicts(self.card)
        rows = _labelled(rows, [tables.where_judged(row) for row in rows.to_dicts()])
        yield from self._distances(rows, "distances", "Distance of each stand-in from real people")

    def _distances(self, rows: pl.DataFrame, name: str, title: str) -> Iterator[Chart]:
        # A flattered distance would be drawn as a pass.
        rows = rows.filter(pl.col("withheld").ne_missing(FITTED))
        note = "A stand-in is like people where its whole 95% interval is within the margin."
        if (rows["metric"] == "total_variation").any():
            note += " TV is total variation, for options that have no order."
        for suffix, labels in _parts(
            rows["label"], max(4, MOST_MARKS // (rows["proxy"].n_unique() + 3))
        ):
            part = rows.filter(pl.col("label").is_in(labels))
            top = rows.select(pl.max_horizontal("value", "high", "baseline", "margin").max()).item()
            spec = charts.distances(part, self.key, top)
            yield Chart(name + suffix, titled(spec, title + suffix, note, _caveat(part)))

    def of_task(self, task: str) -> Iterator[Chart]:
        card = self.card
        rounds, effects, means = (_own(t, task) for t in (card.rounds, card.effects, card.means))
        for part in _by_question(_first_cells(rounds, MOST_CURVES), split=True)[:MOST_HISTOGRAMS]:
            yield from self._paths(part)
        if means.height:
            yield from self._answers(task, means)
        for place, (caption, spec) in enumerate(card.pictures.get(task, list)(), 1):
            yield Chart(f"{task} picture {place}", narrowed(spec, task, caption))
        for part in _by_question(_clearest(effects)):
            yield self._effects(part, effects.select(CELL).n_unique())

    def _answers(self, task: str, means: pl.DataFrame) -> Iterator[Chart]:
        shapes, verdicts = _own(self.card.histograms, task), _own(self.card.verdicts, task)
        cells = means.select(CELL).unique(maintain_order=True)
        if shapes.height <= 2 * means.height and cells.height <= MOST_ROWS:
            yield from map(self._rates, _by_question(means))
            return
        if cells.height > MOST_HISTOGRAMS:
            note = (
                f"Each point is one of {cells.height:,} questions or conditions. On the dashed "
                "line, stand-ins agree with people."
            )
            spec = titled(charts.scatter(means, self.key), f"{task}: mean answers", note)
            yield Chart(f"{task} means", spec)
            # By the lower limit, so that the smallest samples do not lead by chance.
            clear = verdicts.sort(
                pl.col("low") - pl.col("margin"), descending=True, nulls_last=True
            )
            worst = _first_cells(clear, MOST_ROWS)
            worst = worst.sort(pl.int_range(pl.len()).min().over(CELL), self._place)
            named = _labelled(worst, [self._row(row, judged=True) for row in worst.to_dicts()])
            count = worst.select(CELL).n_unique()
            title = f"{task}: the {count} of {cells.height:,} that are furthest from people"
            yield from self._distances(named, f"{task} furthest", title)
            cells = worst.select(CELL).unique(maintain_order=True).head(FURTHEST_SHOWN)
        for cell, top in _on_shared_scales(
            cells.join(shapes, CELL, nulls_equal=True, maintain_order="left_right")
        ):
            judged = verdicts.join(cell.head(1), CELL, "semi", nulls_equal=True)
            yield self._distribution(cell, top, judged.to_dicts())

    @property
    def _place(self) -> pl.Expr:
        return pl.col("proxy").cast(pl.Enum(self.card.proxies))

    def _distribution(self, cell: pl.DataFrame, top: float, verdicts: Sequence[Record]) -> Chart:
        captions = {record["proxy"]: _standing(record) for record in verdicts}
        first = verdicts[0]
        captions[PEOPLE] = [counted(first["people"], "person"), counted(first["answers"], "answer")]
        captions[GUESS] = ["baseline", f"distance {number(first['baseline'])}"]
        notes = ["Distances from people are in percent of the range."]
        if not cell["numeric"].all():
            notes = [f"{counted(first['people'], 'real person')}."]
            notes += [f"{r['proxy']}: {', '.join(_standing(r))}." for r in verdicts]
        if first["condition"] in self._references(first["task"]):
            notes.insert(0, "This is the reference condition.")
        return _distribution(cell, top, self.key, self.card.questions, captions, notes)

    def _references(self, task: str) -> set[str]:
        return {*_own(self.card.effects, task).get_column("versus", default=[])} - {None}

    def _paths(self, table: pl.DataFrame) -> Iterator[Chart]:
        place, versus = _shared(table) | {"condition": None}, self._references(table["task"][0])
        labels = [
            (row["condition"] or "") + " (reference)" * (row["condition"] in versus)
            for row in table.select("condition").to_dicts()
        ]
        rows = charts.path_rows(_labelled(table, labels))
        notes = ["Bands are 95% intervals."]
        if rows.select("label", "round").n_unique() < table.select(*CELL, "round").n_unique():
            notes.append("Late rounds with very few players are left out.")
        first = sorted(dict.fromkeys(labels), key=lambda label: not label.endswith("(reference)"))
        for suffix, shown in _parts(first, MOST_PANELS):
            spec = charts.paths(rows, shown, self.key, self._units(table))
            title = f"{tables.described(place)}: play over rounds{suffix}"
            spec = titled(spec, title, " ".join(notes), self._kinds(table))
            yield Chart(f"{where(place)} by round{suffix}", spec)

    def _rates(self, table: pl.DataFrame) -> Chart:
        place, units = _shared(table), self._units(table)
        labels = [self._row(row, place) for row in table.to_dicts()]
        rows = units.applied(charts.beside_people(_labelled(table, labels), "mean", ["label"]))
        spec = dots(rows, self.key, units.title, percent=units.span is None)
        spec = titled(spec, tables.described(place), _INTERVALS, self._kinds(table))
        return Chart(f"{where(place)} rates", spec)

    def _effects(self, table: pl.DataFrame, total: int) -> Chart:
        place, units = _shared(table), self._units(table)
        versus = table["versus"].fill_null("no condition")
        one = versus.n_unique() == 1
        if place["item"] is not None or table["item"].count() == 0:
            place["condition"] = None
        labels = [
            self._row(row, place, "" if one else f" minus {base}")
            for row, base in zip(table.to_dicts(), versus, strict=True)
        ]
        rows = charts.beside_people(_labelled(table, labels), "effect", ["label"])
        axis = f"Difference in the {units.title[0].lower()}{units.title[1:]}"
        spec = dots(units.applied(rows, True), self.key, axis, percent=units.span is None)
        note = f"Each condition minus the reference condition{f', {versus[0]}' * one}. {_INTERVALS}"
        note += f" Of {total:,} effects, people's clearest are shown." * (total > MOST_ROWS)
        spec = titled(spec, f"{tables.described(place)}: effects", note, self._kinds(table))
        return Chart(f"{where(place)} effects", spec)

    def individuals(self) -> Iterator[Chart]:
        history, calibration = (
            table.filter(pl.col("proxy") != "uniform") if table.height else table
            for table in (self.card.history, self.card.calibration)
        )
        if history.is_empty() and calibration.is_empty():
            return
        predicted = self.card.scores.filter(metric="log_loss")["task"].unique(maintain_order=True)
        tasks = summary.some(predicted.to_list(), 3)
        if history.height:
            note = (
                "A twin is personal if it gains as it learns more of a person, and loses that gain "
                f"when it is given someone else's history. {_INTERVALS}"
            )
            spec = titled(charts.history(history, self.key), f"{tasks}: gain from history", note)
            yield Chart("gain by history", spec)
        if calibration.height:
            note = f"Below the dashed line, a stand-in is surer than it should be. {_INTERVALS}"
            spec = titled(charts.calibration(calibration, self.key), f"{tasks}: calibration", note)
            yield Chart("calibration", spec)

    def _row(
        self, row: Record, shared: Record | None = None, more: str = "", judged: bool = False
    ) -> str:
        """What sets a row apart within a plot, with the wording of its item."""
        own = [name for name in CELL[1:] if row[name] is not None and not (shared or {}).get(name)]
        label = " / ".join(row[name] for name in own) + more
        label += " (TV)" * (judged and row["metric"] == "total_variation")
        questions = self.card.questions
        surveyed = "item" in own and isinstance(questions.rulebook.task(row["task"]), Questionnaire)
        return f"{label}: {questions.asked(row)}" if surveyed else label

    def _units(self, table: pl.DataFrame) -> Units:
        """The answers' own, if all the cells have the same."""
        cells = table.select(CELL).unique()
        asked = {self.card.questions.asked(cell) for cell in cells.to_dicts()}
        words = f" to “{next(iter(asked))}”" if len(asked) == 1 and None not in asked else ""
        if table["measure"].n_unique() > 1:
            return Units("Mean answer as a share of the range, or share choosing one option")
        if (measure := table["measure"][0]).startswith("share choosing"):
            return Units(f"Share answering “{measure.removeprefix('share choosing ')}”{words}")
        shapes = self.card.histograms.join(cells, CELL, "semi", nulls_equal=True)
        ends = shapes.filter(pl.col("position").is_in([0.0, 1.0])).select("position", "option")
        numbers = ends.unique().sort("position")["option"].cast(pl.Float64, strict=False)
        if shapes["numeric"].all() and numbers.count() == len(numbers) == 2:
            return Units(f"Mean answer{words}", (numbers[0], numbers[1]))
        return Units(f"Mean answer{words}, as a share of the range")

    def _kinds(self, table: pl.DataFrame) -> str:
        simulated = table.filter("simulated")["proxy"].unique(maintain_order=True).to_list()
        named = f"Simulated: {summary.some(simulated, 4)}. " if simulated else ""
        return named + _caveat(table)


def simulated_charts(
    rows: pl.DataFrame, rulebook: Rulebook, key: Key, note: str
) -> Iterator[Chart]:
    """The answers of stand-ins who have no people beside them."""
    rows = columns.complete(rows).filter(~pl.col("person").str.starts_with("script-"))
    found = []
    for part in rows.partition_by("source", maintain_order=True):
        sample = Sample.of(Rows(part), learned_rules(part, rulebook))
        if (matching := match(sample, sample)) is not None:
            shapes, nobody = histograms(matching, sample, sample), pl.lit(None, pl.Float64)
            found.append(shapes.with_columns(proxy=pl.lit(part["source"][0]), people=nobody))
    shapes = _first_cells(pl.concat([pl.DataFrame(), *found], how="diagonal"), MOST_CURVES)
    questions = Questions.of(rows, rulebook)
    for cell, top in _on_shared_scales(shapes) if found else ():
        yield _distribution(cell, top, key, questions, {}, [note])


def _on_shared_scales(shapes: pl.DataFrame) -> Iterator[tuple[pl.DataFrame, float]]:
    """Each cell, with a top for its scale that all the conditions of its question share."""
    for question in shapes.partition_by("task", "role", "item", maintain_order=True):
        cells = question.partition_by("condition", maintain_order=True)
        top = max(map(charts.ceiling, cells))
        yield from ((cell, top) for cell in cells)


def _distribution(
    cell: pl.DataFrame,
    top: float,
    key: Key,
    questions: Questions,
    captions: dict[str, list[str]],
    notes: Sequence[str],
) -> Chart:
    place = cell.row(0, named=True)
    asked = questions.asked(place)
    if not cell["numeric"].all():
        spec, notes = charts.option_shares(cell, key, top), [asked or "", *notes]
    else:
        shares = " (as a share of the most possible)" * place["option"].endswith("%")
        spec = charts.histograms(cell, key, (asked or "Answer") + shares, top, captions)
    return Chart(where(place), titled(spec, tables.described(place), *notes))


def _standing(record: Record) -> list[str]:
    kind = "simulated" if record["simulated"] else "real"
    kind += ", conditioned" * record["conditioned"]
    name = "TV" if record["metric"] == "total_variation" else "distance"
    return [f"{kind}, {name} {number(record['value'])}", tables.verdict(record)]


def _caveat(table: pl.DataFrame) -> str:
    return _CONDITIONED * bool(table["conditioned"].any())


def _own(table: pl.DataFrame, task: str) -> pl.DataFrame:
    return table.filter(task=task) if table.height else table


def _labelled(rows: pl.DataFrame, labels: Sequence[str]) -> pl.DataFrame:
    return rows.with_columns(label=pl.Series(labels, dtype=pl.String))


def _shared(table: pl.DataFrame) -> dict[str, str | None]:
    """The part of a cell's name that all these rows have in common."""
    return {name: table[name][0] if table[name].n_unique() == 1 else None for name in CELL}


def _by_question(table: pl.DataFrame, split: bool = False) -> list[pl.DataFrame]:
    """Roles answer in different units, and so do items, unless there are too many to part."""
    if table.is_empty():
        return []
    items = split or table["item"].n_unique() <= 3
    return table.partition_by("role", *["item"] * items, maintain_order=True)


def _parts(labels: Sequence[str] | pl.Series, size: int) -> Iterator[tuple[str, list[str]]]:
    """Few enough for one page each, with what to add to their titles."""
    names = [*dict.fromkeys(labels)]
    count = -(-len(names) // size)
    for part in range(count):
        size = -(-len(names) // count)
        yield f" ({part + 1} of {count})" * (count > 1), names[part * size : (part + 1) * size]


def _first_cells(table: pl.DataFrame, count: int) -> pl.DataFrame:
    if table.is_empty():
        return table
    first = table.select(CELL).unique(maintain_order=True).head(count)
    return first.join(table, CELL, nulls_equal=True, maintain_order="left_right")


def _clearest(effects: pl.DataFrame) -> pl.DataFrame:
    if effects.is_empty() or effects.select(CELL).n_unique() <= MOST_ROWS:
        return effects
    return _first_cells(tables.by_clarity(effects), MOST_ROWS)
