"""Ranking agents by free play against a proxy that was fitted to the log.

A task offers its own agents with two methods, and may add more:

- `agents() -> {name: description}` and `facing(agent) -> Task`;
- `accepts`, the option that counts as acceptance;
- `equipped(options) -> Task`, whose agents get the command's options, such as a model's server;
- `conduct(rows) -> DataFrame`: numbers for each row, whose means tell agents' behaviour apart;
- `tally(proxy, agents, people, seed, known)`: a faster way to get the totals of `Arena.play`,
  for any of the agents that it can do, or None.

In a task of several seats, any proxy can be the agent instead.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from likeus.core.arrays import Bools, Floats, distinct_rows
from likeus.core.errors import InputError, warn
from likeus.core.proxy import Proxy, ProxyRequest
from likeus.core.rulebook import Rulebook
from likeus.core.situations import Situations
from likeus.core.task import Row, Task
from likeus.engine.play.simulation import Simulation
from likeus.engine.rank.progress import stages
from likeus.engine.rank.ranking import (
    MEASURES,
    AgentLog,
    Estimate,
    Fit,
    corrected,
    measures_of,
    next_error,
)
from likeus.engine.rank.similarity import texts_in
from likeus.engine.standin import StandIn, stand_in
from likeus.engine.workers import spread
from likeus.files.study import Block, Study, load_attribute
from likeus.stats.resampling import NORMAL, jackknife
from likeus.stats.splitting import assign_folds
from likeus.text.known import KnownTexts

GROUPS = 20
MOST_LEFT_OUT = 8
FEWEST_LEFT_OUT = 3
FEWEST_TO_CORRECT = 5
LEAST_REACH = 0.1
UNINFORMATIVE = 0.5
"""A rate's interval that reaches so far to each side can be all of 0 to 1."""
_SEAT = "the agent"


def can_play(task: Task) -> bool:
    return hasattr(task, "facing") or len(task.seats) > 1


@dataclass(frozen=True)
class Arena:
    """Plays simulated people against agents."""

    accepts: str | None
    people: int
    seed: int
    request: ProxyRequest
    known: KnownTexts | None = None
    """The log's messages, in a task whose agents send them."""

    def play(self, task: Task, people: StandIn, agents: Sequence[str]) -> pl.DataFrame:
        """For each `agent` and simulated person: `rounds`; sums of measures, conduct, `unlike`."""
        tally = getattr(task, "tally", lambda *_: None)
        fast = tally(people.proxy, agents, self.people, self.seed, self.known)
        parts: list[pl.DataFrame] = [] if fast is None else [fast]
        done = set(parts[0]["agent"].unique()) if parts else set()
        rest = [name for name in agents if name not in done]
        played = stages(spread(partial(self.totals, task, people), rest), "Playing", len(rest))
        for agent, totals in zip(rest, played, strict=True):
            parts.append(totals.with_columns(agent=pl.lit(agent)))
        return pl.concat(parts, how="diagonal_relaxed")

    def totals(self, task: Task, people: StandIn, agent: str | None) -> pl.DataFrame:
        """One agent's totals, by the engine. Without an agent, the task is played as it stands."""
        block, partners = Block(task), {}
        if agent is not None and hasattr(task, "facing"):
            block = Block(task.facing(agent).equipped(self.request.options))
        elif agent is not None:
            group = len(getattr(task, "roles", task.seats))
            block = Block(task, None, (*[None] * (group - 1), _SEAT) * (len(task.seats) // group))
            partners = {_SEAT: StandIn(_SEAT, self._player(agent))}
        study = Study(((block,),), Rulebook.of([block.task]))
        rows = Simulation(study, people, self.people, self.seed, partners).run()
        rows = rows.filter(pl.col("choice").is_not_null())
        theirs = rows.filter(pl.col("source") == _SEAT) if partners else rows
        rows = rows.filter(pl.col("source") != _SEAT)
        figures = measures_of(rows, self.accepts).fill_nan(None)
        partner = measures_of(theirs, self.accepts).fill_nan(None).mean()
        if partners:
            # Group by group, so that chance in the agent's payoff counts as it does in people's.
            paid = measures_of(theirs, None).fill_nan(None).with_columns(theirs["group"])
            paid = paid.group_by("group").agg(agent_payoff=pl.mean("person_payoff"))
            paid = rows.select("group").join(paid, "group", "left", maintain_order="left")
            figures = figures.with_columns(paid["agent_payoff"])
        if hasattr(task, "conduct"):
            figures = figures.hstack(task.conduct(rows))
        else:
            figures = figures.with_columns(
                people_accept="acceptance", partners_accept=partner["acceptance"][0]
            )
        figures = figures.with_columns(
            unlike=self.known.unlike(texts_in(rows)) if self.known else False
        )
        sums = pl.exclude("person").cast(pl.Float64).mean() * pl.len()
        by_person = figures.with_columns(rows["person"]).group_by("person", maintain_order=True)
        return by_person.agg(sums, rounds=pl.len()).drop("person")

    def _player(self, agent: str) -> Proxy:
        found = load_attribute(agent) if ".py:" in agent else None
        if callable(found) and not isinstance(found, type):
            return _Function(agent, found)
        return stand_in(agent, self.request).proxy


class _Function(Proxy):
    """An agent written as `function(now, earlier) -> answer`, from rows as dictionaries."""

    scripted = True

    def __init__(self, name: str, function: Callable[[Row, list[dict[str, Any]]], object]) -> None:
        self.name, self.function = name, function

    def predict(self, situations: Situations) -> Floats:
        options, past = situations.options, situations.past
        earlier = past.history.rows.to_dicts()
        chosen = []
        for now, start, stop in zip(situations.rows.to_dicts(), past.start, past.stop, strict=True):
            answer = self.function(now, earlier[start:stop])
            if (place := options.index(answer)) < 0:
                raise InputError(f"{self.name} returned {answer!r:.60}. The options: {options}.")
            chosen.append(place)
        return np.asarray(np.arange(len(options)) == np.array(chosen)[:, None], dtype=np.float64)


@dataclass(frozen=True, eq=False)
class PlayedRanking:
    log: AgentLog
    fit: Fit
    arena: Arena
    settings: Mapping[str, Any]
    """Parameters that the user set for the task in which new agents are met."""

    @cached_property
    def task(self) -> Task:
        """The log's commonest variant of the task."""
        return self._open_to_agents(np.ones(len(self.log.decisions), dtype=np.bool_))

    @cached_property
    def relevant(self) -> Bools:
        """The rows on which the model is tested.

        A log with no agents may hold the very game in which they are met. Its other games would
        then test how well the model carries over to new payoffs, which is not being asked.
        """
        everything = np.ones(len(self.log.decisions), dtype=np.bool_)
        rows = self.log.decisions.rows
        if self.settings or self.offered or any(map(self._is_player, self.largest_first)):
            return everything
        kinds = distinct_rows(rows, self.task.parameter_columns())[1]
        own: Bools = kinds == np.bincount(kinds).argmax()
        return own if len(np.unique(self.log.groups[own])) >= FEWEST_LEFT_OUT else everything

    @cached_property
    def offered(self) -> Mapping[str, str]:
        return self.task.agents() if hasattr(self.task, "agents") else {}

    @cached_property
    def largest_first(self) -> list[str]:
        """The log's conditions."""
        rows = self.log.decisions.rows.drop_nulls("condition")
        sizes = rows.group_by("condition").len().sort(-pl.col("len").cast(pl.Int64), "condition")
        return sizes["condition"].to_list()

    def estimates(self, agents: Sequence[str]) -> list[Estimate]:
        tried = [name for name in agents if name in self.largest_first and not self.settings]
        found = [self.log.observed(n, self.log.under(n), self.offered.get(n)) for n in tried]
        new = [name for name in agents if name not in tried]
        if not new:
            return found
        task = self.task.with_parameters(self.settings, "--set")
        arena = self.arena
        if self.offered:
            arena = replace(arena, known=KnownTexts.learn(texts_in(self.log.decisions.rows)))
        (people,) = stages(map(self.fit, [self.log.decisions]), "Fitting", 1)
        totals = arena.play(task, people, new)
        conduct = totals.drop("agent", "rounds", "unlike", *MEASURES).columns
        means = _means(totals)
        tests = self._tests(agents, conduct)
        distances = _distances(means.select(conduct).to_numpy(), tests.conduct)
        raw = means.select(MEASURES).to_numpy()
        values, model = self._with_error(raw, tests)
        model *= np.maximum(np.nan_to_num(distances), 1)[:, None]
        if model[:, 0].min() > UNINFORMATIVE and len(tests.real):
            miss = np.abs(tests.simulated - tests.real)[:, 0].mean()
            warn(
                f"On {len(tests.real)} left-out parts of the log the model missed acceptance by "
                f"{100 * miss:.0f} points on average, so this log cannot say how people would "
                "answer agents as new as these. More --people will not help; a log of more agents "
                "would."
            )
        own = np.hypot(model, means.select(f"{name}_noise" for name in MEASURES).to_numpy())
        # The log says nothing of messages unlike its own, so they could do anything.
        unlike = means["unlike"].to_numpy()
        own = np.hypot(own, np.outer(unlike, _for_both_sides(_spans(self.log.measures))))
        shared = _for_both_sides(jackknife(self.log.means_without_each_group(self.relevant)))
        far = pl.Series(distances, nan_to_null=True)
        for k, name in enumerate(means["agent"]):
            said = self.offered.get(name), far[k], None, raw[k], unlike[k]
            found.append(Estimate(name, "simulated", values[k], own[k], shared, *said))
        return found

    def _with_error(self, raw: Floats, tests: "_Tests") -> tuple[Floats, Floats]:
        """Simulated figures and the model's error in them, corrected where the tests allow."""
        plain = next_error(_for_both_sides(tests.simulated - tests.real))
        values, errors = raw.copy(), np.tile(plain, (len(raw), 1))
        if tests.agents < FEWEST_TO_CORRECT or tests.agents < len(tests.real) or self.settings:
            return values, errors
        for k, (simulated, real) in enumerate(zip(tests.simulated.T, tests.real.T, strict=True)):
            if not (np.ptp(simulated) > 0 and np.isfinite(real).all()):
                continue
            moved, reach = corrected(simulated, simulated, real)
            if reach.max() < plain[k] and (moved - moved.mean()) @ simulated > 0:
                values[:, k], errors[:, k] = corrected(raw[:, k], simulated, real)
                logged = self.log.measures[:, k]
                values[:, k] = values[:, k].clip(np.nanmin(logged), np.nanmax(logged))
        return values, errors

    def _tests(self, agents: Sequence[str], conduct: list[str]) -> "_Tests":
        cases = [(name, self.log.under(name) & self.relevant) for name in self.largest_first]
        cases = [(n, rows) for n, rows in cases if rows.any() and self._replayable(n, rows, agents)]
        trials: list[tuple[str | None, Bools, Bools]] = [
            (name, rows, ~rows) for name, rows in cases[:MOST_LEFT_OUT]
        ]
        if len(trials) < FEWEST_LEFT_OUT:
            warn(
                f"The log has fewer than {FEWEST_LEFT_OUT} agents or conditions of this game that "
                "can be played again, so the model was tested on left-out people only. On a new "
                "agent its error may be larger than the intervals say."
            )
            name, rows = cases[0] if cases else (None, self.relevant)
            fold = assign_folds(self.log.groups, FEWEST_LEFT_OUT, self.arena.seed, "left out")
            parts = (fold == k for k in range(FEWEST_LEFT_OUT))
            trials = [(name, rows & part, ~part) for part in parts if (rows & part).any()]
        played, real, left_out = [], [], set()
        outcomes = spread(lambda trial: self._left_out(*trial, agents), trials)
        for (_, rows, _), outcome in zip(
            trials, stages(outcomes, "Testing on left-out data", len(trials)), strict=True
        ):
            if outcome is not None:
                agent, means = outcome
                played.append(means.select(*MEASURES, *conduct).to_numpy()[0])
                real.append(self.log.mean(rows))
                left_out |= {agent} - {None}
        if not played:
            warn("No part of the log can be played again, so new agents get no interval.")
        simulated, conducts = np.hsplit(
            np.reshape(played, (-1, len(MEASURES) + len(conduct))), [len(MEASURES)]
        )
        return _Tests(simulated, np.reshape(real, simulated.shape), conducts, len(left_out))

    def _left_out(
        self, name: str | None, rows: Bools, training: Bools, agents: Sequence[str]
    ) -> tuple[str | None, pl.DataFrame] | None:
        """The agent of these rows, and how people fitted on `training` fare with it."""
        if (replayable := self._replayable(name, rows, agents)) is None:
            return None
        task, agent = replayable
        people = self.fit(self.log.decisions.filter(training))
        if agent is not None:
            return agent, _means(self.arena.play(task, people, [agent]))
        return None, _means(self.arena.totals(task, people, None).with_columns(agent=pl.lit("")))

    def _replayable(
        self, name: str | None, rows: Bools, agents: Sequence[str]
    ) -> tuple[Task, str | None] | None:
        """How to play a condition of the log again: its task, and its agent if it had one."""
        if name in self.offered:
            return self.task.variant(self._variant(rows)[1].row(0, named=True)), name
        if name and name in agents and not self.offered and self._is_player(name):
            return self._open_to_agents(rows), name
        task = self._replayed(rows)
        return None if task is None else (task, None)

    def _is_player(self, name: str) -> bool:
        try:
            stand_in(name, replace(self.arena.request, shipped=False))
        except InputError:
            return False
        return True

    def _open_to_agents(self, rows: Bools) -> Task:
        """A replay may give the agent's seat to a script, and then a new agent could not sit."""
        task = self._replayed(rows)
        return task if task is not None and can_play(task) else self._variant(rows)[0]

    def _replayed(self, rows: Bools) -> Task | None:
        task, its_rows = self._variant(rows)
        return task.replay(its_rows)

    def _variant(self, rows: Bools) -> tuple[Task, pl.DataFrame]:
        """The commonest variant among some rows, and the rows that belong to it."""
        decisions = self.log.decisions
        table = decisions.rows.filter(rows)
        names = decisions.rulebook.task(table["task"][0]).parameter_columns()
        kinds = distinct_rows(table, names)[1]
        table = table.filter(kinds == np.bincount(kinds).argmax())
        return decisions.rulebook.variant(table.row(0, named=True)), table


@dataclass(frozen=True, eq=False)
class _Tests:
    """Parts of the log, each played again by a model that was fitted without it."""

    simulated: Floats
    real: Floats
    conduct: Floats
    agents: int
    """How many different agents they are."""


def _for_both_sides(errors: Floats) -> Floats:
    """Where the log has no payoffs for the agent, those of the person stand in for their error."""
    agents = np.where(np.isnan(errors[:, 2]), errors[:, 1], errors[:, 2])
    return np.column_stack([errors[:, :2], agents])


def _spans(measures: Floats) -> Floats:
    """One row, of how far apart each measure's values lie."""
    return np.array([np.fmax.reduce(measures) - np.fmin.reduce(measures)])


def _means(totals: pl.DataFrame) -> pl.DataFrame:
    """Each agent's means by round, and the 95% noise that comes from simulating so few people."""
    rounds = pl.col("rounds")

    def mean(name: str) -> pl.Expr:
        return (pl.col(name).mean() / rounds.mean()).fill_null(np.nan)

    def noise(name: str) -> pl.Expr:
        gaps = pl.col(name) - mean(name) * rounds
        return (NORMAL * gaps.pow(2).sum().sqrt() / rounds.sum()).alias(f"{name}_noise")

    figures = [name for name in totals.columns if name not in ("agent", "rounds")]
    return totals.group_by("agent", maintain_order=True).agg(
        *map(mean, figures), *map(noise, MEASURES)
    )


def _distances(new: Floats, known: Floats) -> Floats:
    """To the nearest known agent, in units of the longest such step among the known ones."""
    if not len(known) or np.isnan(known).all():
        return np.full(len(new), np.nan)
    new, known = np.nan_to_num(new), np.nan_to_num(known)
    among = np.linalg.norm(known[:, None] - known, axis=2)
    steps = np.sort(among, axis=1)[:, min(1, len(known) - 1)]
    nearest = np.linalg.norm(new[:, None] - known, axis=2).min(axis=1)
    return np.asarray(nearest / max(steps.max(), LEAST_REACH))
