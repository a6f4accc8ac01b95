"""A learned design as a task that can be played."""

import hashlib
from collections.abc import Iterator
from typing import Self

import numpy as np
import polars as pl
from pydantic import InstanceOf, field_serializer

from likeus.core import columns
from likeus.core.arrays import Floats, Ints, Keys, distinct_rows, groups_of
from likeus.core.decisions import Decisions
from likeus.core.errors import Origin
from likeus.core.options import Options
from likeus.core.rulebook import Rulebook
from likeus.core.scales import Scales
from likeus.core.seeding import keyed, text_key, uniform
from likeus.core.task import Row, State, UnknownTask
from likeus.engine.design.paths import OUTCOME_KEYS, DesignPaths
from likeus.files import archive


class Design(UnknownTask):
    """Each person goes alone down one of the paths that real people took."""

    name = "learned design"
    unrecorded = ("title", "plan", "scales")  # type: ignore[assignment]

    plan: InstanceOf[DesignPaths]
    scales: InstanceOf[Scales]

    @field_serializer("plan", "scales")
    def _digest(self, value: DesignPaths | Scales) -> str:
        """What stands for them where a task is dumped, to tell one run from another."""
        if isinstance(value, Scales):
            return str(text_key(str(value.to_json())))
        content = archive.pack(value.state() | {"starts": value.starts})
        return hashlib.sha256(content).hexdigest()

    def __hash__(self) -> int:
        return hash(self.plan)

    @classmethod
    def learn(cls, decisions: Decisions, private: bool = True) -> Self:
        """From the rows of one task. With `private`, fit to be handed to a stranger."""
        plan = DesignPaths.learn(decisions, private)
        title, scales = decisions.rows["task"][0], decisions.rulebook.scales
        if title not in scales.tasks and "options" not in decisions.rows.columns:
            # A study stated the options, and the design takes the place of its task.
            asked = decisions.rows.select("task", "role", "item").iter_rows()
            sets = (decisions.option_sets[code] for code in decisions.option_set)
            scales |= Scales(dict(zip(asked, sets, strict=True)))
        return cls(title=title, plan=plan, scales=scales)

    def caveats(self) -> Iterator[str]:
        """Where play departs from the real task, in sentences for the user."""
        if self._told and self.plan.lengths.max() > 1:
            yield (
                f"The rules behind {', '.join(self._told)} in '{self.title}' are unknown. Each is "
                "drawn from what followed the same answer in the table, so no partner reacts to "
                "earlier play. For dynamics that you can rely on, write the rules as a Task."
            )
        if self.plan.reactive:
            yield (
                f"In '{self.title}', {', '.join(self.plan.reactive)} went with people's earlier "
                "answers, by rules that are unknown. Simulated people see real people's values, "
                "which do not follow from their own answers."
            )

    def replay(self, rows: pl.DataFrame) -> "Design | None":  # type: ignore[override]
        """The design of these very rows, unless rules that are unknown shaped them."""
        decisions = Decisions.of(rows, Rulebook(scales=self.scales))
        design = Design.learn(decisions, private=False)
        return None if any(design.caveats()) or any(self.caveats()) else design

    def options(self, row: Row) -> Options | None:  # type: ignore[override]
        if row.get("options") is not None:
            return None
        return self.scales.options(self.title, row.get("role"), row.get("item"))

    def start(self, keys: Keys) -> State:
        path = _draw(self.plan.shares, keyed(keys, "path"))
        return {
            "key": keys,
            "at": self.plan.starts[path],
            "end": self.plan.starts[path] + self.plan.lengths[path],
            "answer": np.full(len(keys), -1, dtype=np.int64),
            "outcome": np.full(len(keys), -1, dtype=np.int64),
        }

    def turn(self, state: State) -> pl.DataFrame:
        seats = np.flatnonzero(state["at"] < state["end"])
        rows = self.plan.steps[state["at"][seats]].with_columns(seat=seats)
        for name, source in self.plan.echoes.items() if len(seats) else ():
            if source == "choice":
                last = self._labels(state["at"][seats] - 1, state["answer"][seats])
            else:
                last = self._outcomes(state["outcome"][seats])[source]
            echo = pl.when(pl.col(name).is_not_null()).then(_cast(last, rows.schema[name]))
            rows = rows.with_columns(echo.alias(name))
        return rows

    def step(self, state: State, turn: pl.DataFrame, answers: Ints) -> pl.DataFrame | None:
        seats = turn["seat"].to_numpy()
        state["answer"][seats] = answers
        state["at"][seats] += 1
        if not self._told:
            return None
        keys = keyed(state["key"][seats], "outcome", state["at"][seats])
        drawn = np.full(len(seats), -1)
        pool = self.plan.outcomes
        done = turn.with_columns(answer=answers)
        for shared in (OUTCOME_KEYS, ("role", "item", "answer"), ("role", "answer")):
            kind = distinct_rows(pl.concat([pool.select(shared), done.select(shared)]), shared)[1]
            like = dict(groups_of(kind[: pool.height]))
            for code, members in groups_of(np.where(drawn < 0, kind[pool.height :], -1)):
                if code in like:
                    counts = pool["count"].to_numpy()[like[code]]
                    drawn[members] = like[code][_draw(counts, keys[members])]
        state["outcome"][seats] = drawn
        return self._outcomes(drawn).with_columns(seat=seats)

    @property
    def _told(self) -> list[str]:
        return [name for name in self.plan.outcomes.columns if name.startswith("outcome_")]

    def _outcomes(self, drawn: Ints) -> pl.DataFrame:
        index = pl.Series(drawn).scatter(np.flatnonzero(drawn < 0), None)
        return self.plan.outcomes.select(pl.col(self._told).gather(index))

    def _labels(self, steps: Ints, answers: Ints) -> pl.Series:
        rows = columns.complete(self.plan.steps[steps].with_columns(task=pl.lit(self.title)))
        sets, which = Rulebook.of([self]).options(rows, Origin("In play"))
        labels = pl.Series(dtype=pl.String).extend_constant(None, len(steps))
        for code, members in groups_of(which):
            labels.scatter(members, sets[code].at(answers[members]))
        return labels


def _draw(weights: Floats, keys: Keys) -> Ints:
    total = np.cumsum(weights)
    drawn: Ints = np.searchsorted(total, uniform(keys) * total[-1], "right")
    return drawn.clip(max=len(total) - 1)


def _cast(values: pl.Series, kind: pl.DataType) -> pl.Series:
    if kind == pl.Boolean and values.dtype == pl.String:
        return values == "true"
    return values.cast(kind, strict=False)
