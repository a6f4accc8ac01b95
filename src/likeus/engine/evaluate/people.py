"""Who in a table counts when a proxy is scored: no script, and nobody that it was fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Bools
from likeus.core.errors import InputError
from likeus.core.registry import registry
from likeus.core.respondents import Respondents
from likeus.core.roster import Roster, overlap
from likeus.core.rulebook import Rulebook
from likeus.engine.pilot.provenance import respondents
from likeus.scoring.answers.sample import Rows, distinct_answers

IS_HUMAN = pl.col("source") == columns.HUMAN
FILLS_A_SEAT = ~IS_HUMAN & pl.col("person").cast(pl.String).str.contains(r"^proxy-\d+-\d+$")
"""As the lab names a proxy that sat beside people."""
FEWEST_LEFT = 20
"""Fitted people are left out of a condition if so many others remain, or half of it."""
MOST_ROWS, PROBED_ROWS = 300_000, 10_000
"""A longer table is searched only if the first or last rows of a condition give cause."""


@dataclass(frozen=True, eq=False)
class Eligible:
    """Marks on the human rows."""

    among: Bools
    fitted: Bools
    """Those of `among` that were fitted on, and could not be left out."""
    left_out: int = 0
    """How many people."""


@dataclass(frozen=True, eq=False)
class Eligibility:
    humans: Rows
    rulebook: Rulebook

    @cached_property
    def _respondents(self) -> Respondents:
        return respondents(self.humans, self.rulebook)

    @cached_property
    def _probe(self) -> Respondents:
        place, size = pl.int_range(pl.len()), pl.len().cast(pl.Int64)
        ends = ((place < PROBED_ROWS) | (place >= size - PROBED_ROWS)).over("task", "condition")
        return respondents(self.humans.filter(ends), self.rulebook)

    def new_to(self, rosters: Sequence[Roster], among: Bools | None = None) -> Eligible:
        """Of the rows that `among` marks, or of all."""
        among = np.ones(self.humans.rows.height, dtype=np.bool_) if among is None else among
        nobody = Eligible(among, np.zeros_like(among))
        if not rosters or (len(among) > MOST_ROWS and not overlap(rosters, self._probe).share):
            return nobody
        people = self._respondents
        present = np.ones(len(people), dtype=np.bool_)
        if not among.all():
            present = np.isin(np.arange(len(people)), people.of_row[among])
        if not (found := overlap(rosters, people, present)).share:
            return nobody
        left, size = (np.bincount(people.condition, present & c) for c in (~found.suspected, True))
        out = found.singled_out & (left >= np.minimum(FEWEST_LEFT, size / 2))[people.condition]
        among = among & ~out[people.of_row]
        count = people.firsts["person"].filter(out).n_unique()
        return Eligible(among, among & found.suspected[people.of_row], count)


def same_answers(first: pl.DataFrame, second: pl.DataFrame) -> bool:
    return first.height == second.height and all(
        first[name].cast(pl.String).equals(second[name].cast(pl.String))
        for name in ("person", "choice", "weight")
    )


def scripted(rows: pl.DataFrame) -> pl.Expr:
    """Rows of fixed strategies that only filled a seat beside others."""
    sources, proxies = rows["source"].unique().to_list(), registry().proxies
    named = [s for s in sources if len(sources) > 1 and s.partition(":")[0] in proxies]
    scripts = [s for s in named if proxies[s.partition(":")[0]].scripted]
    return ~IS_HUMAN & (
        pl.col("source").is_in(scripts)
        | pl.col("person").cast(pl.String).str.starts_with("script-")
    )


def accompanied(given: Rows, humans: Rows) -> frozenset[tuple[str, str | None]]:
    """The conditions in which people met scripted players, whom only a study can seat again."""
    if given.rows.height == humans.rows.height:
        return frozenset()
    key = ["task", "condition", "group"]
    scripts = given.rows.filter(scripted(given.rows)).select(key).drop_nulls("group")
    if scripts.is_empty():
        return frozenset()
    met = scripts.join(humans.rows.select(key), key, "semi", nulls_equal=True)
    return frozenset(met.select("task", "condition").unique().rows())


def without_predictions(humans: Rows, rules: Rulebook) -> Rows:
    """A predictor's options are not the task's if people answered outside them."""
    humans = Rows(humans.rows.drop("probs"), humans.origin)
    try:
        distinct_answers(humans, rules)
    except InputError:
        return replace(humans, rows=humans.rows.drop("options", strict=False))
    return humans
