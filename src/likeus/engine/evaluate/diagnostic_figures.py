"""The four diagnostics as figures and plots."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from likeus.core.findings import Figure, Section
from likeus.core.progress import track
from likeus.core.rulebook import Rulebook
from likeus.engine.evaluate.diagnostics import TwinCases
from likeus.engine.evaluate.forecast import forecast
from likeus.engine.standin import StandIn
from likeus.stats.resampling import mean_interval, paired_interval

_OWN = "own context"


@dataclass(frozen=True)
class Diagnosis:
    twin: StandIn
    population: StandIn
    """The share of the twin's training people who gave each answer. It is shown no context."""
    rulebook: Rulebook
    seed: int = 0

    def sections(self, cases: TwinCases) -> list[Section]:
        whole, bare = self._scores(cases), cases.shortened(0)
        nothing = self._scores(bare)
        parts = (self._length, self._topic, self._demographics, self._swap)
        return [part(cases, whole, nothing) for part in track(parts, "Diagnosing")]

    def _length(self, cases: TwinCases, whole: pl.DataFrame, nothing: pl.DataFrame) -> Section:
        shorter = {f"{s:.0%} of it": self._scores(cases.shortened(s)) for s in (0.5, 0.25)}
        return self._section(
            "Length of context",
            "The twin sees the latest part of the person's earlier answers, and the first part of "
            "their interview.",
            {"all of it": whole, **shorter, "none of it": nothing},
        )

    def _topic(self, cases: TwinCases, whole: pl.DataFrame, nothing: pl.DataFrame) -> Section:
        title = "Context from another topic"
        if (split := cases.by_topic()) is None:
            return _unmeasured(title, "nobody has context on two topics (seen_topic, task or item)")
        own, other = map(self._scores, split)
        method = "The twin sees the same person, on the topic that is asked or only on others."
        return self._section(title, method, {"own topic": own, "other topics": other})

    def _demographics(
        self, cases: TwinCases, whole: pl.DataFrame, nothing: pl.DataFrame
    ) -> Section:
        title = "Demographics against the person's own words and answers"
        if not cases.demographics:
            return _unmeasured(title, "the table has no trait_* column other than an interview")
        own = self._scores(cases.without_demographics())
        arms = {"both": whole, "own words and answers only": own, "demographics only": nothing}
        return self._section(title, f"Demographics are {', '.join(cases.demographics)}.", arms)

    def _swap(self, cases: TwinCases, whole: pl.DataFrame, nothing: pl.DataFrame) -> Section:
        title = "Another person's context"
        if (swapped := cases.swapped()) is None:
            return _unmeasured(title, "no two held-out people share a topic and a condition")
        other = self._scores(swapped)
        own = whole.filter(pl.col("place").is_in(other["place"].implode()))
        method = (
            "The twin sees the context and traits of the next held-out person. A twin that uses "
            "its context then does worse than the population's answer."
        )
        return self._section(title, method, {_OWN: own, "swapped context": other})

    def _scores(self, cases: TwinCases) -> pl.DataFrame:
        rows = forecast(self.twin, cases.context, cases.targets, self.rulebook)
        usual = forecast(self.population, cases.context.clear(), cases.targets, self.rulebook)
        return rows.with_columns(population=usual["log_loss"]).sort("place")

    def _section(self, title: str, method: str, arms: Mapping[str, pl.DataFrame]) -> Section:
        (best, first), *others = arms.items()
        usual, people = first["population"].to_numpy(), first["real_person"]
        figures, points = [], []
        for name, rows in arms.items():
            loss = mean_interval(rows["log_loss"].to_numpy(), people, seed=self.seed)
            gap = paired_interval(rows["log_loss"].to_numpy(), usual, people, seed=self.seed)
            beside = {"log loss": loss.value, "population": float(usual.mean())}
            beside["accuracy"] = float(rows["accuracy"].to_numpy().mean())
            label = f"{name}: log loss minus the population's"
            figures.append(Figure.of(label, gap, beside))
            points.append({"context": name, "value": gap.value, "low": gap.low, "high": gap.high})
        for name, rows in others:
            loss_here, loss_first = (scored["log_loss"].to_numpy() for scored in (rows, first))
            gap = paired_interval(loss_here, loss_first, people, seed=self.seed)
            figures.append(Figure.of(f"{name}: log loss minus '{best}'", gap))
        return Section(title, method, figures, [gap_chart(points)])


def _unmeasured(title: str, cause: str) -> Section:
    return Section(title, f"Not measured: {cause}.")


def gap_chart(points: list[dict[str, Any]], score: str = "Log loss") -> dict[str, Any]:
    """Each `context` with its `value`, `low` and `high`, against a line for the population."""
    row = {"y": {"field": "context", "type": "nominal", "sort": None, "title": None}}
    title = f"{score} minus the population's (left of the line is better)"
    interval = {"x": {"field": "low", "type": "quantitative"}, "x2": {"field": "high"}}
    value = {"x": {"field": "value", "type": "quantitative", "title": title}}
    return {
        "data": {"values": points},
        "width": 420,
        "height": {"step": 26},
        "layer": [
            {
                "mark": {"type": "point", "filled": True, "size": 70, "opacity": 1},
                "encoding": row | value,
            },
            {"mark": {"type": "rule", "color": "#4c78a8"}, "encoding": row | interval},
            {"mark": {"type": "rule", "color": "#888"}, "encoding": {"x": {"datum": 0}}},
        ],
    }
