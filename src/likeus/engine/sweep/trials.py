"""Trying one design with stand-ins, and planning it from their answers."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError
from likeus.core.proxy import checked_predict
from likeus.engine.pilot.marks import marked
from likeus.engine.play.simulation import BATCH_PEOPLE, Simulation
from likeus.engine.standin import StandIn
from likeus.engine.sweep.designs import conditions_of
from likeus.engine.workers import spread
from likeus.files.study import Block
from likeus.scoring.effects.summary import summaries_in
from likeus.scoring.planning.analyses import Analysis
from likeus.scoring.planning.costs import Payouts
from likeus.scoring.planning.flags import bounds_reached
from likeus.scoring.planning.goal import Goal
from likeus.scoring.planning.plans import MEASURED, Record, plan_all, sized
from likeus.scoring.trust import marks_in
from likeus.stats.clusters import connected
from likeus.stats.power.samples import UnitSample
from likeus.stats.power.simulation import EvidencePower

FIRST_PEOPLE, MOST_PEOPLE, FEWEST_UNITS = 1_000, 50_000, 3_000
"""In each condition."""
EVERYONE = 10**7
"""More than any trial plays, so that no batch is cut short."""
PRECISION = 0.0125
"""The standard error, as a share of the effect, beyond which more stand-ins are simulated."""
USUAL_OPTIONS = 21
"""An answer with more options takes longer to simulate, and counts as so many more answers."""
LEAST_CHANCE = 1e-6
"""No one answer can count for more against a theory than this."""


@dataclass(frozen=True)
class Trial:
    """The same stand-ins play each condition, which takes most of the noise out of an effect.

    They are then counted as different people, and studies draw from each arm independently.
    """

    simulation: Simulation
    """Its `people` are not used."""
    people: int | None
    """In each condition. Without it, as many as `PRECISION` needs and `most_answers` allows."""
    most_answers: int

    def plan(self, goal: Goal) -> list[Record]:
        rows = self._play(0, first := self._rounded(self.people or FIRST_PEOPLE))
        standin = self.simulation.proxy
        said = marked(
            rows,
            {standin.name: standin},
            self.simulation.study.rulebook,
            self.simulation.personas is not None,
        )[0]
        analysis = self._analysis(rows, goal, said)
        options = np.array([*map(len, analysis.answers.option_sets)])
        work = np.maximum(options[analysis.answers.option_set] / USUAL_OPTIONS, 1).sum()
        played, most = first, min(int(first * self.most_answers / work), MOST_PEOPLE)
        while self.people is None:
            wanted = self._rounded(min(math.ceil(played * _shortfall(analysis)), most))
            # Every batch has a cost of its own, so a small one is not worth playing.
            if wanted < played + max(first, played / 3):
                break
            rows = pl.concat([rows, self._play(played, wanted)], how="diagonal_relaxed")
            played, analysis = wanted, self._analysis(rows, goal, said)
        return plan_all(analysis, marks_in(said))

    def evidence(
        self, rival: StandIn, goal: Goal
    ) -> tuple[Analysis, list[UnitSample], list[float]]:
        """For each arm: its units' log likelihood ratios against `rival`, and the people in one."""
        rows = self._play(0, self._rounded(self.people or FIRST_PEOPLE))
        analysis = self._analysis(rows, goal, rows)
        answers, units = analysis.answers, analysis.units
        ratios = _log_chances(self.simulation.proxy, answers) - _log_chances(rival, answers)
        arms = rows.filter(pl.col("choice").is_not_null())["arm"].to_numpy()
        samples, sizes = [], []
        for arm in np.unique(arms):
            own = np.unique(units[arms == arm])
            values = np.bincount(units, ratios)[own, None].astype(np.float64)
            samples.append(UnitSample(values, np.ones_like(values), np.ones(1), np.ones(len(own))))
            sizes.append(len(np.unique(answers.who[arms == arm])) / len(own))
        return analysis, samples, sizes

    @cached_property
    def _arms(self) -> list[Simulation]:
        """One for each set of conditions that a person may meet, in whatever order."""
        study = self.simulation.study
        alike: dict[frozenset[str | None], list[tuple[Block, ...]]] = {}
        for arm in study.arms:
            alike.setdefault(frozenset(block.condition for block in arm), []).append(arm)
        return [
            replace(self.simulation, study=replace(study, arms=tuple(arms)), people=EVERYONE)
            for arms in alike.values()
        ]

    @cached_property
    def _step(self) -> int:
        """So many people fill whole pools in every arm."""
        return math.lcm(*(len(next(own.batches(1))) * len(own.study.arms) for own in self._arms))

    def _rounded(self, people: int) -> int:
        return -(-people // self._step) * self._step

    def _play(self, start: int, stop: int) -> pl.DataFrame:
        size = self._rounded(BATCH_PEOPLE // 2)
        jobs = [
            (
                place,
                range(first // len(own.study.arms), min(first + size, stop) // len(own.study.arms)),
            )
            for first in range(start, stop, size)
            for place, own in enumerate(self._arms)
        ]
        return pl.concat(spread(self._batch, jobs), how="diagonal_relaxed")

    def _batch(self, job: tuple[int, range]) -> pl.DataFrame:
        place, layers = job
        rows = self._arms[place].play(layers).filter(source=self.simulation.proxy.name)
        return rows.with_columns(person=f"{place}-" + pl.col("person"), arm=place)

    def _analysis(self, rows: pl.DataFrame, goal: Goal, said: pl.DataFrame) -> Analysis:
        simulation, rows = self.simulation, rows.filter(pl.col("choice").is_not_null())
        if rows.is_empty():
            raise InputError(f"{simulation.proxy.name} gave no answers to plan from.")
        answers = Decisions.of(
            rows, (simulation.proxy.rulebook | simulation.study.rulebook).learn(rows)
        )
        met = rows["condition"].unique(maintain_order=True).drop_nulls()
        order = [
            *dict.fromkeys([*filter(None, [goal.baseline]), *conditions_of(simulation.study), *met])
        ]
        return Analysis(answers, _pools(answers), order, goal, summaries_in(said), study=True)


def told_apart(trials: Sequence[Trial], goal: Goal) -> Iterator[Record]:
    """The size at which people's answers would tell which of two proxies is right."""
    first, second = (trial.simulation.proxy for trial in trials)
    found = [trials[0].evidence(second, goal), trials[1].evidence(first, goal)]
    sizes = tuple(found[0][2])
    evidence = min(
        float(np.mean([sample.level / size for sample, size in zip(samples, own, strict=True)]))
        for _, samples, own in found
    )
    design = EvidencePower(
        test="likelihood ratio",
        effect=evidence,
        sds=(1, 1),
        group_sizes=sizes,
        alpha=goal.level,
        dropout=goal.dropout,
        evidence=[samples for _, samples, _ in found],
        seed=goal.seed,
    )
    paid = [Payouts.of(analysis.answers, goal) for analysis, *_ in found]
    dearer = max(paid, key=lambda payouts: payouts.points or 0)
    size = design.size(goal.power)
    flags = [
        f"{flag} ({proxy.name})"
        for proxy, (analysis, *_) in zip((first, second), found, strict=True)
        for own in bounds_reached(analysis.answers).values()
        for flag in own
    ]
    yield sized(design, size, goal, dearer, len(sizes)) | {
        "source": f"{first.name} or {second.name}",
        "scenario": MEASURED,
        "evidence": max(evidence, 0),
        "flags": flags + ["the proxies agree"] * (size is None),
    }


def _shortfall(analysis: Analysis) -> float:
    """How many times as many stand-ins the first question that the conditions change would need."""
    goal, need, question = analysis.goal, 1.0, None
    for named, contrast in replace(
        analysis, goal=replace(goal, test=goal.test if isinstance(goal.test, str) else "t")
    ).contrasts():
        own = named["task"], named["role"], named["item"]
        if question not in (None, own):
            break
        units = analysis.units.max() + 1
        need = max(need, FEWEST_UNITS * min(contrast.arms, len(contrast.signs)) / units)
        if (effect := contrast.simulated) and effect.error > 0 and goal.effect is None:
            question = own
            need = max(need, (effect.error / PRECISION / max(abs(effect.value), 1e-9)) ** 2)
    return need


def _pools(answers: Decisions) -> Ints:
    """People who may meet count as one unit, whether or not they did."""
    rows = answers.rows.with_columns(
        pl.col("group").str.split_exact("-", 1).struct[0].alias("group")
    )
    return connected(rows, answers.who)[answers.who]


def _log_chances(standin: StandIn, answers: Decisions) -> Floats:
    chances = np.zeros(len(answers))
    for positions, situations in answers.situations():
        given = answers.answers[positions]
        chances[positions] = checked_predict(standin.proxy, situations)[
            np.arange(len(given)), given
        ]
    return np.log(np.maximum(chances, LEAST_CHANCE))
