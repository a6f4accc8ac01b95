"""Plans as tables, plots and a page. Users' text goes into a plot as data only."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from likeus.core.words import counted
from likeus.engine.sweep.designs import label
from likeus.report.drawing import Spec
from likeus.report.figures import WIDTH, titled
from likeus.report.page import Page
from likeus.report.tables import Grid, Record
from likeus.report.view import ResultView
from likeus.scoring.planning.goal import COSTS
from likeus.scoring.planning.wording import comparison, question

MOST_PLOTS, MOST_LINES, MOST_QUESTIONS = 24, 12, 40
_FROM_PILOT = "The 95% interval is the pilot's own, and the SD is at least the pilot's."
_INCLUDED = "The 95% interval includes the stand-in's error, or else spans every possible effect."
_CHANCE_ONLY = "The interval shows only chance in the simulation, and not the stand-in's error."


@dataclass(frozen=True)
class PlannedQuestion:
    """One source's plans for one question. Each list is the scenarios of one comparison."""

    plans: Sequence[Sequence[Record]]

    @classmethod
    def all_in(cls, plans: pl.DataFrame) -> Iterator["PlannedQuestion"]:
        for part in plans.partition_by("source", "task", "role", "item", "option"):
            found: dict[tuple[str, str], list[Record]] = {}
            for row in part.iter_rows(named=True):
                found.setdefault((label(row.get("design")), comparison(row)), []).append(row)
            yield cls([*found.values()])

    @property
    def first(self) -> Record:
        return self.plans[0][0]

    @property
    def swept(self) -> bool:
        return bool(self.first.get("design"))

    @property
    def title(self) -> str:
        row = self.first
        told = row["evidence"] is not None
        return str(row["source"] if told else question(row) or "Two conditions")

    @property
    def about(self) -> str:
        row, tests = self.first, dict.fromkeys(own[0]["test"] for own in self.plans)
        how = [
            f"{' or '.join(tests)} test",
            f"{row['power'] * 100:g}% power",
            f"alpha {row['alpha']:g}",
        ]
        how[-1] += f" over {row['comparisons']:,} comparisons" * (row["comparisons"] > 1)
        how += [f"{row['dropout']:.0%} drop-out"] * bool(row["dropout"])
        how += [f"margin {row['margin'] or 0:g}"] * bool(row["margin"])
        if row["pilot_people"]:
            how.append(f"from {row['source']} and its pilot")
        elif row["validated"] is False:
            how.append(f"unvalidated, from {row['source']}" if row["source"] else "unvalidated")
        return ", ".join(how + [f"ranked by {row['ranked_by']}"] * self.swept)

    @property
    def notes(self) -> list[str]:
        """How far to trust the stand-ins, in the first comparison."""
        row = self.first
        widened = (
            _FROM_PILOT
            if row["pilot_people"]
            else _INCLUDED
            if row["includes_error"]
            else _CHANCE_ONLY
        )
        return [row["trust"], *[widened] * (row["low"] is not None)] if row["trust"] else []

    def name(self, row: Record) -> str:
        several = sum(own[0].get("design") == row.get("design") for own in self.plans) > 1
        design = label(row.get("design"))
        return ": ".join(filter(None, (design, comparison(row) * (several or not design))))

    def grid(self, rows: Sequence[Record] | None = None) -> Grid:
        """Of a sweep, each design's first scenario. Otherwise, or with `rows`, all scenarios."""
        ranking = self.swept and rows is None
        rows = rows or [row for own in self.plans for row in own[: 1 if ranking else None]]
        cells = [_cells(row, ranking) for row in rows]
        for row, own in zip(rows, cells, strict=True):
            own["flags"] = "; ".join(row["flags"] or ()) * any(
                row is plan[0] for plan in self.plans
            )
        header = [name for name in cells[0] if any(own[name] for own in cells)]
        lines = [
            [self.name(row), *(own[n] for n in header)]
            for row, own in zip(rows, cells, strict=True)
        ]
        start = 0 if any(line[0] for line in lines) else 1
        header = ["design" if self.swept else "comparison", *header]
        return Grid(self.title, self.about, header[start:], [line[start:] for line in lines])

    def charts(self) -> dict[str, Spec]:
        """The designs side by side, and then each comparison's scenarios."""
        sized = [own for own in self.plans if own[0]["curve"]]
        charts = {}
        if self.swept and len(sized) > 1:
            lines = [(self.name(own[0]), own[0]) for own in sized[:MOST_LINES]]
            chart = _chart(lines, self.first["ranked_by"])
            charts["designs"] = titled(chart, f"{self.title}: the designs' power", self.about)
        for own in sized:
            lines = [(row["scenario"], row) for row in own if row["curve"]]
            row = own[0]
            what = "; ".join(filter(None, (label(row.get("design")), comparison(row))))
            how = f"{row['test']} test, alpha {row['alpha'] / row['comparisons']:.3g}"
            charts[self.name(row) or "power"] = titled(_chart(lines, None), self.title, what, how)
        return charts


def _cells(row: Record, ranking: bool) -> dict[str, str]:
    def text(name: str, style: str, absent: str = "") -> str:
        return absent if row[name] is None else format(row[name], style)

    interval = "" if row["low"] is None else f" ({row['low']:.3g} to {row['high']:.3g})"
    sizes = dict.fromkeys(f"{size:.3g}" for size in row["group_sizes"])
    return {
        "rank": text("rank", "d") * ranking,
        "scenario": row["scenario"] * (not ranking or row["scenario"] != "as measured"),
        "effect": text("effect", ".3g") + interval,
        "SD": " and ".join(f"{sd:.3g}" for sd in row["sds"] or ()) or text("sd", ".3g"),
        "evidence a person": text("evidence", ".3g"),
        "groups of": " and ".join(sizes) * (row["group_size"] > 1),
        "per condition": text("people_per_condition", ",", "none"),
        "in all": text("study_people" if "design" in row else "people", ",", "none"),
        "answers": text("answers", ",") * (row["ranked_by"] == "answers"),
        "cost": text("cost", ",.0f" if (row["cost"] or 0) >= 100 else ".2f"),
        "power": text("power_reached", ".0%"),
        "chance of success": text("chance_of_success", ".0%"),
    }


def _chart(lines: Sequence[tuple[str, Record]], by: str | None) -> Spec:
    """Against people per condition, or against what ranks the designs."""
    points = [
        {"line": name, "x": point["people_per_condition"] * scale, "power": point["power"]}
        | {"named": point["people_per_condition"] == row["people_per_condition"]}
        for name, row in lines
        if (scale := row[COSTS[by]] / row["people_per_condition"] if by else 1) > 0
        for point in row["curve"]
    ]
    low, high = (end((point["x"] for point in points), default=1) for end in (min, max))
    steps = (1, 2, 5) if high < 30 * low else (1, 3) if high < 300 * low else (1,)
    ticks = [step * 10**n for n in range(15) for step in steps if low <= step * 10**n <= high]
    axis = {
        "people": "People in all",
        "answers": "Answers",
        "money": "Cost",
        None: "People per condition",
    }
    key = {"title": None, "direction": "vertical", "orient": "bottom", "labelLimit": WIDTH - 65}
    scheme = "tableau10" if len(lines) <= 10 else "tableau20"
    encoding: dict[str, Any] = {
        "x": {"field": "x", "type": "quantitative", "title": f"{axis[by]} (log scale)"}
        | {"scale": {"type": "log", "nice": False}, "axis": {"values": ticks, "format": ",.0f"}},
        "y": {"field": "power", "type": "quantitative", "title": "Power"}
        | {"scale": {"domain": [0, 1]}, "axis": {"format": ".0%", "tickCount": 5}},
        "color": {"field": "line", "type": "nominal", "legend": key}
        | {"scale": {"domain": [name for name, _ in lines], "scheme": scheme}},
    }
    aim = {"y": {"datum": lines[0][1]["power"], "type": "quantitative"}}
    dot = {"type": "point", "filled": True, "size": 45, "opacity": 1}
    return {
        "width": WIDTH - 52,
        "height": 180,
        "layer": [
            {
                "data": {"values": [{}]},
                "mark": {"type": "rule", "strokeDash": [4, 3], "color": "#777"},
                "encoding": aim,
            },
            {"data": {"values": points}, "mark": "line", "encoding": encoding},
            {
                "data": {"values": [p for p in points if p["named"]]},
                "mark": dot,
                "encoding": encoding,
            },
        ],
    }


def preregistration(plans: pl.DataFrame) -> str | None:
    """For the first question. Its cheapest design is named at what its hardest comparison needs."""
    for own in PlannedQuestion.all_in(plans):
        rows = [
            p[0]
            for p in own.plans
            if p[0].get("design") == own.first.get("design") and p[0]["people"]
        ]
        if rows:
            return str(max(rows, key=lambda row: row["people_per_condition"])["preregistration"])
    return None


def view(plans: pl.DataFrame) -> ResultView:
    asked = [*PlannedQuestion.all_in(plans)]

    def charts() -> dict[str, Spec]:
        lead = [f"{own.title}: " * (len(asked) > 1) for own in asked]
        return {
            a + name: spec
            for a, own in zip(lead, asked, strict=True)
            for name, spec in own.charts().items()
        }

    title = f"{counted(plans.height, 'plan')}. {asked[0].title}: {asked[0].about}"
    lines = [*asked[0].notes, *filter(None, [preregistration(plans)])]
    return ResultView(title, plans, [own.grid() for own in asked], lines, charts)


def render_plans(plans: pl.DataFrame, warnings: Sequence[str], notes: Sequence[str]) -> str:
    page, sections, asked = Page(), [], [*PlannedQuestion.all_in(plans)]
    for own in asked[:MOST_QUESTIONS]:
        charts = [*own.charts().items()]
        drawn = charts[: max(MOST_PLOTS + 1 - page.plots, 0)]
        every = [row for rows in own.plans for row in rows]
        sections.append(
            {
                "grid": own.grid(),
                "scenarios": own.grid(every) if own.swept and len(every) > len(own.plans) else None,
                "flags": any(rows[0]["flags"] for rows in own.plans),
                "notes": own.notes,
                "plots": [page.plot(spec, name) for name, spec in drawn],
                "undrawn": len(charts) - len(drawn),
            }
        )
    return page.render(
        "plan.html",
        title="Designs and their sizes" if "design" in plans.columns else "Sample sizes",
        sections=sections,
        left_out=len(asked) - len(sections),
        paragraph=preregistration(plans),
        warnings=warnings,
        notes=notes,
    )
