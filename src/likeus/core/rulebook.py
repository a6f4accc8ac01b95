"""Which task a name means, and which options a row has."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from likeus.core.arrays import Ints, distinct_rows, groups_of, rows_at
from likeus.core.errors import InputError, Origin, warn
from likeus.core.guesses import with_guesses_as_answers
from likeus.core.options import Options
from likeus.core.registry import registry
from likeus.core.scales import Scales
from likeus.core.spellings import Spellings, distinct_labels
from likeus.core.task import OFFERED, Row, Task, UnknownTask


@dataclass(frozen=True)
class Rulebook:
    """The built-in tasks, overlaid with a study's own and with scales learned from data."""

    tasks: Mapping[str, Task] = field(default_factory=dict)
    conditions: Mapping[tuple[str, str], Task] = field(default_factory=dict)
    """The variant of a task that each of a study's conditions plays."""
    scales: Scales = field(default_factory=Scales)

    @classmethod
    def of(cls, tasks: Iterable[Task]) -> "Rulebook":
        return cls({task.label: task for task in tasks})

    def __or__(self, other: "Rulebook") -> "Rulebook":
        return Rulebook(
            {**self.tasks, **other.tasks},
            {**self.conditions, **other.conditions},
            self.scales | other.scales,
        )

    def task(self, name: str, condition: str | None = None) -> Task:
        if condition is not None and (name, condition) in self.conditions:
            return self.conditions[name, condition]
        if name in self.tasks:
            return self.tasks[name]
        if name in registry().tasks:
            built_in: Task = registry().tasks[name]()
            return built_in
        return UnknownTask(title=name)

    def variant(self, row: Row) -> Task:
        """The task, with all its parameters, that a row belongs to."""
        return self.task(row["task"], row.get("condition")).variant(row)

    def learn(self, rows: pl.DataFrame) -> "Rulebook":
        """Add scales for the unknown tasks in `rows`, keeping any that are already fixed."""
        tasks = [self.task(name) for name in rows["task"].unique() if name not in self.scales.tasks]
        unknown = [task.label for task in tasks if isinstance(task, UnknownTask)]
        learned = Scales.learn(with_guesses_as_answers(rows.filter(pl.col("task").is_in(unknown))))
        for task in tasks:
            for item in task.open_items():
                own = (pl.col("task") == task.label) & (pl.col("item") == item).fill_null(True)
                found = Scales.learn(rows.filter(own)).by_question.items()
                learned |= Scales({asked: replace(scale, typed=True) for asked, scale in found})
        spellings = Spellings.learn(rows) | self.scales.spellings
        return replace(self, scales=replace(self.scales | learned, spellings=spellings))

    def respelled(self, rows: pl.DataFrame, beside: Spellings | None = None) -> pl.DataFrame:
        """A table with its names spelled as they are here, or else in a table `beside` it."""
        known = (beside or Spellings()) | self.scales.all_spellings
        built_in, own = (
            Spellings.of({"task": n}) for n in (registry().tasks.summaries, self.tasks)
        )
        known = built_in | known | own
        rows = Spellings({"task": known.labels["task"]}).applied(rows)
        for name in distinct_labels(rows["task"]):
            known |= self._spellings_in(name)
        return known.applied(rows)

    def _spellings_in(self, name: str) -> Spellings:
        conditions = {c: task for (label, c), task in self.conditions.items() if label == name}
        found: dict[str, list[str | None]] = {"condition": [*conditions], "role": [], "item": []}
        for task in (self.task(name), *conditions.values()):
            if isinstance(task, UnknownTask):
                continue
            found["role"] += task.seats
            found["item"] += task.item_names()
            if hasattr(task, "form"):
                found["item"] += [point.item for point in task.form.points]
            found |= {column: [] for column in (*task.parameter_columns(), *task.cue_columns())}
        return Spellings.of(found)

    def options(self, rows: pl.DataFrame, origin: Origin) -> tuple[list[Options], Ints]:
        """The distinct sets of options in a table, and which one each row has."""
        found: dict[Options, int] = {}
        which = np.zeros(rows.height, dtype=np.int64)
        names, task_of_row = distinct_rows(rows, ["task"])
        present = set(rows.columns)
        for code, positions in groups_of(task_of_row):
            task = self.task(names["task"][code])
            keys = ["task", "role", "item", "options", OFFERED, *task.parameter_columns()]
            variants = [kin for (name, _), kin in self.conditions.items() if name == task.label]
            keys += [cue for variant in (task, *variants) for cue in variant.cue_columns()]
            keys += ["condition"] if self.conditions else []
            part = rows[[key for key in dict.fromkeys(keys) if key in present]]
            kinds, kind_of_row = distinct_rows(rows_at(part, positions), part.columns)
            codes = []
            for kind, row in enumerate(kinds.iter_rows(named=True)):
                try:
                    codes.append(found.setdefault(self._options_of(row), len(found)))
                except (InputError, KeyError) as error:
                    raise origin.error(positions[kind_of_row == kind], error.args[0]) from None
            which[positions] = np.array(codes)[kind_of_row]
        return list(found), which

    def _options_of(self, row: Row) -> Options:
        task = self.variant(row)
        if row.get("options") is not None:
            stated = Options.of(row["options"])
            try:
                derived = task.options(row)
            except (InputError, KeyError):
                return stated
            if derived and stated.numeric and derived.numeric:
                _check_reach(task, stated, derived)
            # The task's own object also knows the order and the other spellings.
            return derived if derived and derived.labels == stated.labels else stated
        options, asked = task.options(row), (row["task"], row.get("role"), row.get("item"))
        if options is None and (unlearned := task.open_items().get(row.get("item") or "")):
            options = self.scales.by_question.get(asked, unlearned)
        options = options or self.scales.options(*asked)
        if options is None:
            raise InputError(
                f"the options of task '{row['task']}' are not known. Fit a proxy on answers to it, "
                "add an 'options' column, or describe it in a study file and pass --study."
            )
        return options


def _check_reach(task: Task, stated: Options, derived: Options) -> None:
    """A game for 10 points whose table gives only its options would be played as one for 100."""
    if (top := derived.values.max()) != stated.values.max() and task.minds is not None:
        hint = [f"seen_{name}" for name, value in task if isinstance(value, int) and value == top]
        warn(
            f"The options of '{task.label}' end at {stated.values.max():g}, but by its parameters "
            f"they end at {top:g}, and stand-ins reason from the parameters. If yours differ, add "
            f"{f'the column {hint[0]}' if hint else 'them as seen_* columns'}, or pass --study."
        )
