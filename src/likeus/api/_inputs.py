"""The arguments that most commands share."""

import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import polars as pl

from likeus.core.columns import UNNAMED_TASK
from likeus.core.errors import InputError, nearest, quietly, warn
from likeus.core.proxy import ProxyRequest
from likeus.core.registry import registry
from likeus.core.rulebook import Rulebook
from likeus.core.scales import Scales
from likeus.core.spellings import Spellings
from likeus.core.task import Task
from likeus.engine.standin import SUFFIX, ProxyLike, StandIn, stand_in
from likeus.files.study import StudyLike, build_study, in_a_file, read_study
from likeus.files.tables import ColumnNames, LoadedTable, TableLike, check_meaning, read_table


@dataclass(frozen=True)
class Inputs:
    """A command's extra keywords, sorted into column names, the study and options for proxies."""

    names: ColumnNames
    rulebook: Rulebook
    proxy_options: Mapping[str, Any]
    _main: list[pl.DataFrame] = field(default_factory=list, repr=False)
    """The rows of the main table, once it is read."""

    @classmethod
    def of(cls, options: Mapping[str, Any], study: StudyLike | None = None) -> "Inputs":
        for_tables, for_proxies = ColumnNames.__annotations__.keys(), registry().proxy_options
        if unknown := sorted(options.keys() - for_tables - for_proxies):
            hint = nearest(unknown[0], for_tables | for_proxies)
            raise InputError(f"There is no argument '{unknown[0]}'. {hint}")
        given = {name: value for name, value in options.items() if value is not None}
        names = {name: value for name, value in given.items() if name in for_tables}
        rulebook = read_study(study).rulebook if study is not None else Rulebook()
        if isinstance(task := names.get("task"), str) and in_a_file(task):
            own = build_study({"tasks": [{"name": task}]}, "").rulebook
            rulebook, (names["task"],) = own | rulebook, own.tasks
        passed_on = {name: value for name, value in given.items() if name in for_proxies}
        # Every proxy and worker of one command shares this, and so shares one budget.
        return cls(cast(ColumnNames, names), rulebook, passed_on | {"run": uuid.uuid4().hex})

    def table(
        self,
        source: TableLike,
        answers_only: bool = False,
        fitted: Rulebook | None = None,
        sure_of_groups: bool = False,
    ) -> LoadedTable:
        """`fitted` is a proxy's own rulebook, which holds any study that it was fitted with.

        A column that may be arms or groups is read as groups, which only widens intervals. A
        sample size would be wrong, and so `sure_of_groups` stops there.
        """
        table = self._read(source, answers_only, fitted or Rulebook(), companion=False)
        if self.rulebook.tasks and not table.rows["task"].is_in([*self.rulebook.tasks]).any():
            raise InputError(
                f"The study describes {', '.join(self.rulebook.tasks)}, and {table.origin.name} "
                f"has answers to {table.rows['task'][0]}. Pass --task NAME, or leave out --study."
            )
        if table.group_doubt and sure_of_groups:
            raise InputError(table.group_doubt)
        if table.group_doubt:
            warn(f"{table.group_doubt} It was taken as groups.")
        self._main[:] = [table.rows]
        return table

    def fitted(self, proxies: Iterable[object]) -> Rulebook:
        """The spellings and scales of those that are fitted, to be given to `table`."""
        scales = Scales()
        for proxy in proxies:
            saved = isinstance(proxy, str | Path) and str(proxy).lower().endswith(SUFFIX)
            if saved or isinstance(proxy, StandIn):
                scales = stand_in(cast(ProxyLike, proxy), self.request()).rulebook.scales | scales
        return Rulebook(scales=scales)

    def companion(self, source: TableLike, answers_only: bool = False) -> LoadedTable:
        """A table that is compared with the main one, and so takes its spellings."""
        return self._read(source, answers_only, Rulebook(), companion=True)

    def _read(
        self, source: TableLike, answers_only: bool, fitted: Rulebook, companion: bool
    ) -> LoadedTable:
        rules = fitted | self.rulebook
        table = read_table(
            source, self.names, companion=companion, answers_only=answers_only, rulebook=rules
        )
        for marks, refusal in () if companion else registry().evaluation_only.items():
            if marks <= set(table.given.columns):
                raise InputError(f"{table.origin.name}: {refusal}")
        saved = {} if fitted.scales.by_question else fitted.tasks
        table = _named(table, [*(self.rulebook.tasks or saved)])
        beside = Spellings.of_answers(self._main[0]) if companion and self._main else None
        table = replace(table, rows=rules.respelled(table.rows, beside))
        try:
            return check_meaning(table, rules, companion)
        except InputError:
            if not answers_only:
                raise
        # A column that was left unread may settle the doubt.
        with quietly():
            return self._read(source, False, fitted, companion)

    def request(self, prior: ProxyLike | None = None, seed: int = 0) -> ProxyRequest:
        """`prior` is None for the shipped start, "none" for no start, or a fitted proxy."""
        request = ProxyRequest(shipped=prior is None, seed=seed, options=self.proxy_options)
        if prior is None or prior == "none":
            return request
        if isinstance(prior, str) and prior.isalpha() and prior not in registry().proxies:
            raise InputError(f"The prior is 'none' or a fitted .likeus file, not '{prior}'.")
        start = stand_in(prior, ProxyRequest(options=self.proxy_options))
        rosters = (*start.rosters, *start.proxy.has_seen)
        return replace(request, prior=start.proxy, prior_rosters=rosters)


def refuse_parameters(tasks: Iterable[Task], options: Mapping[str, Any]) -> None:
    """A task's parameter among the keywords belongs in `set`."""
    parameters = {name for task in tasks for name in type(task).model_fields}
    if name := min((options.keys() & parameters) - registry().proxy_options, default=""):
        raise InputError(
            f"'{name}' is the task's parameter: pass set={{'{name}': {options[name]!r}}}."
        )


def _named(table: LoadedTable, tasks: list[str]) -> LoadedTable:
    """A table that names no task is about the study's."""
    if not tasks or UNNAMED_TASK in tasks or not table.rows["task"].is_in([UNNAMED_TASK]).all():
        return table
    if len(tasks) > 1:
        raise InputError(
            f"{table.origin.name} has no 'task' column, and the study has several tasks. "
            f"Say which it is with --task: {', '.join(tasks)}."
        )
    return replace(table, rows=table.rows.with_columns(task=pl.lit(tasks[0])))
