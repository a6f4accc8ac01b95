"""What people were asked in each cell, in the task's own words, for the axes of plots."""

import re
from dataclasses import dataclass, field

import polars as pl

from likeus.core.columns import CELL
from likeus.core.questionnaire import Questionnaire
from likeus.core.rulebook import Rulebook
from likeus.core.task import Row, Task, UnknownTask

_QUESTION = re.compile(r"(?:^|(?<=[.?!] ))((?:(?![.?!] ).)*\?)", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Questions:
    rulebook: Rulebook = field(default_factory=Rulebook)
    firsts: pl.DataFrame = field(default_factory=pl.DataFrame)
    """The first row of each cell, with its task's parameters."""
    column: str | None = None
    """The user's own name for the column of answers."""

    @classmethod
    def of(cls, rows: pl.DataFrame, rulebook: Rulebook, choice: object = None) -> "Questions":
        """`choice` is what the user gave for that flag. A list or a pattern names no one answer."""
        column = choice if isinstance(choice, str) and not {*choice} & {*",{*"} else None
        tasks = map(rulebook.task, rows["task"].unique())
        kept = {*CELL, *(name for task in tasks for name in task.parameter_columns())}
        rows = rows.select(name for name in rows.columns if name in kept)
        firsts = rows.lazy().group_by(pl.col(n) for n in CELL if n in rows.columns).first()
        return cls(rulebook, firsts.collect(engine="streaming"), column)

    def asked(self, cell: Row) -> str | None:
        """The part of the question that is the same for everyone in the cell, if there is one."""
        task = self.rulebook.task(cell["task"], cell["condition"])
        if isinstance(task, UnknownTask):
            return self.column
        own = [pl.col(name).eq_missing(cell[name]) for name in CELL if name in self.firsts]
        row = {name: cell[name] for name in CELL}
        row |= next(self.firsts.filter(*own, True).iter_rows(named=True), {})
        try:
            task = task.variant(row)
            if isinstance(task, Questionnaire):
                return task.question(row)
            # Whatever changes with what a person sees is no part of it.
            seen = [n for n in {*task.played_columns(), *task.cue_columns()} if n not in row]
            both = [task.question(row | dict.fromkeys(seen, value)) for value in (1, 2)]
        except Exception:  # A user's own task may need more of a row than this.
            return self.column
        first, second = (_QUESTION.findall(text)[-1:] for text in both)
        telling = first and first == second and first[0] != Task.question(task, row)
        return first[0] if telling else self.column
