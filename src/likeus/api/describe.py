from dataclasses import dataclass
from typing import Any

import polars as pl

from likeus.api._inputs import Inputs
from likeus.api._outputs import protect_answers
from likeus.core import columns
from likeus.core.decisions import Decisions
from likeus.core.display import ResultTable
from likeus.core.errors import InputError, warn
from likeus.core.registry import registry
from likeus.core.traits import Evidence
from likeus.engine.standin import ProxyLike, stand_in
from likeus.files.atomic import PathLike, protect_inputs
from likeus.files.study import StudyLike
from likeus.files.tables import TableLike, check_format, write_table
from likeus.minds.portrait import field_portraits
from likeus.minds.shares import sample_figures
from likeus.proxies.population.proxy import population_in


class TraitTable(ResultTable):
    view = "likeus.report.description:view"


def describe(
    table: TableLike,
    proxy: ProxyLike = "population",
    *,
    out: PathLike | None = None,
    study: StudyLike | None = None,
    summary: bool = False,
    parameters: bool = False,
    **options: Any,
) -> TraitTable:
    """Give people's types and traits, as far as their tasks could show them.

    Returns a row for each `person` and `trait`: its `value`, a 95% interval from `low` to `high`,
    `words`, and the likeliest `type` with its `probability`. These describe a model of the
    person, and are no psychological assessment.

    Args:
        table: A table of answers, or a data set's name.
        proxy: The population, or a fitted proxy that holds one.
        out: The table to write. Without it, the command prints CSV.
        study: A study file that describes the table's tasks.
        summary: Give the sample's shares of types and its means, in place of each person's rows.
        parameters: Give the parameters of the proxy's minds, in place of the field's traits.
        **options: Column names, such as `person="id"`.
    """
    told = Description.of(table, proxy, out, study, summary, parameters, **options)
    return TraitTable(told.rows)


@dataclass(frozen=True)
class Description:
    rows: pl.DataFrame
    people: Decisions
    found: list[Evidence]

    @classmethod
    def of(
        cls,
        table: TableLike,
        proxy: ProxyLike,
        out: PathLike | None,
        study: StudyLike | None,
        summary: bool,
        parameters: bool,
        **options: Any,
    ) -> "Description":
        protect_inputs([table, proxy, study], [out])
        protect_answers(out, own=("trait", "low", "high"), remedy="")
        check_format(out)
        inputs = Inputs.of(options, study)
        standin = stand_in(proxy, inputs.request())
        population = population_in(standin.proxy)
        given = inputs.table(table, fitted=standin.rulebook)
        people = standin.read(given.rows, inputs.rulebook, given.origin).filter(
            (pl.col("source") == columns.HUMAN)
            & pl.col("choice").is_not_null()
            & pl.col("weight").is_null()
        )
        if not len(people):
            raise InputError(f"{given.origin.name} has no answers by individual people.")
        measured = {} if parameters else _fields(people)
        if summary and not measured:
            raise InputError(
                "--summary gives the types and traits that a field reports, and "
                + ("--parameters gives none." if parameters else "these tasks have none.")
                + " If the table is of a built-in game, name that with --task." * (not parameters)
            )
        fields = dict.fromkeys(measured.values())
        found = [evidence for field in fields for evidence in registry().traits[field](people)]
        rows = (sample_figures if summary else field_portraits)(found, people)
        if not summary and len(rest := people.filter(~pl.col("task").is_in([*measured]))):
            rows = pl.concat([rows, population.describe(rest)], how="diagonal_relaxed")
        if rows.is_empty():
            hint = " --parameters tries those of the proxy's minds." * bool(measured)
            warn(f"The choices in {given.origin.name} could show none of the traits.{hint}")
        if out is not None:
            write_table(rows, out)
        return cls(rows, people, found)

    def summary(self) -> pl.DataFrame:
        return sample_figures(self.found, self.people)


def _fields(people: Decisions) -> dict[str, str]:
    """The tasks whose field has traits of its own, each with the name of those."""
    names = people.rows["task"].unique(maintain_order=True)
    minds = {name: people.rulebook.task(name).minds for name in names}
    return {name: own.name for name, own in minds.items() if own and own.name in registry().traits}
