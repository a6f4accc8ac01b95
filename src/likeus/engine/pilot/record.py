"""One record of a pilot, saved with the proxy that was fitted on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from likeus.core.columns import CELL
from likeus.core.decisions import Decisions
from likeus.core.extent import saved_hash, variants_in
from likeus.core.task import Row, Task
from likeus.engine.pilot.coverage import Coverage
from likeus.engine.pilot.lengths import with_lengths
from likeus.engine.pilot.traits import Traits
from likeus.scoring.effects.summary import Cell, Summary


@dataclass(frozen=True, eq=False)
class Pilot:
    tasks: Mapping[str, Coverage]
    traits: Traits
    summaries: Mapping[Cell, Summary]
    variants: Mapping[Cell, frozenset[int]]
    """The parameters that people met in each summarised cell, as hashes."""

    @classmethod
    def learn(cls, decisions: Decisions) -> "Pilot":
        """From the rows that people answered."""
        # SciPy is slow to import, and opening a saved proxy has no use for it.
        from likeus.scoring.effects.contrasts import summarise

        decisions = decisions.filter(decisions.weights > 0)
        tasks = {
            name: Coverage.learn(decisions.filter(pl.col("task") == name))
            for name in decisions.rows["task"].unique(maintain_order=True)
        }
        summaries = summarise(decisions)
        cells = pl.DataFrame([*summaries], dict.fromkeys(CELL, pl.String), orient="row")
        rows = with_lengths(decisions).join(cells, CELL, "semi", nulls_equal=True)
        variants: dict[Cell, set[int]] = {}
        for task, row, _ in variants_in(rows, decisions.rulebook):
            variants.setdefault(_cell(row), set()).add(_variant(task, row))
        frozen = {cell: frozenset(variants[cell]) for cell in summaries}
        return cls(tasks, Traits.learn(decisions), summaries, frozen)

    def conditions(self, task: str) -> list[str]:
        """In the table's order."""
        return [*filter(None, self.tasks[task].labels["condition"])] if task in self.tasks else []

    def inheriting(self, prior: "Pilot", task: str, conditions: Sequence[str]) -> "Pilot":
        """With conditions whose effects come from a prior, and how unsure its pilot was of them."""
        own = self.tasks[task]
        known = tuple(dict.fromkeys([*own.labels["condition"], *conditions]))
        if known == own.labels["condition"]:
            return self
        own = own.model_copy(update={"labels": own.labels | {"condition": known}})
        added = {
            cell: Summary(margin=summary.margin)
            for cell, summary in prior.summaries.items()
            if cell[0] == task and cell[2] in conditions and cell not in self.summaries
        }
        return replace(
            self,
            tasks={**self.tasks, task: own},
            summaries={**self.summaries, **added},
            variants={**self.variants, **dict.fromkeys(added, frozenset())},
        )

    def summary(self, task: Task, row: Row, personas: bool) -> Summary:
        """What it found in a row's cell. Of any other variant, only how unsure it was."""
        cell = _cell(row)
        if _variant(task, row) in self.variants.get(cell, ()):
            subset = personas or len(self.variants[cell]) > 1
            return self.summaries[cell].model_copy(update={"subset": subset})
        if cell[0] not in self.tasks:
            return Summary(margin=0)
        asked = (
            own for key, own in self.summaries.items() if key[:2] + key[3:] == cell[:2] + cell[3:]
        )
        near = [*asked] or [own for key, own in self.summaries.items() if key[0] == cell[0]]
        return Summary(margin=max((own.margin for own in near), default=1))

    def state(self) -> dict[str, Any]:
        return {
            "tasks": {name: own.model_dump(mode="json") for name, own in self.tasks.items()},
            "traits": self.traits.state(),
            "cells": [
                [cell, own.model_dump(mode="json"), sorted(self.variants[cell])]
                for cell, own in self.summaries.items()
            ],
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Pilot":
        where = "the record of its pilot"
        return cls(
            {name: Coverage.parse(own, where) for name, own in state["tasks"].items()},
            Traits.restore(state["traits"]),
            {tuple(cell): Summary.parse(own, where) for cell, own, _ in state["cells"]},
            {tuple(cell): frozenset(hashes) for cell, _, hashes in state["cells"]},
        )


def _cell(row: Row) -> Cell:
    return tuple(row.get(name) for name in CELL)


def _variant(task: Task, row: Row) -> int:
    numbers = {
        name: float(value) if isinstance(value, int | float) else value
        for name, value in task.particulars(row).items()
    }
    return saved_hash(sorted(numbers.items()))
