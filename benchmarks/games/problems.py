"""Problem by problem, how far a proxy's distribution of answers is from people's."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from benchmarks.common import total_variation, wasserstein
from likeus.core.arrays import Floats, distinct_rows, groups_of
from likeus.core.decisions import Decisions
from likeus.core.options import Options
from likeus.core.proxy import Proxy
from likeus.core.seeding import generator
from likeus.domains.games.rules.game import Game
from likeus.engine.play.simulation import Simulation
from likeus.engine.standin import StandIn
from likeus.files.study import Study

FEWEST_ANSWERS = 15


@dataclass(frozen=True)
class Problem:
    game: Game
    row: dict[str, Any]
    """One of its rows."""
    options: Options
    counts: Floats
    predicted: Floats

    @property
    def observed(self) -> Floats:
        return np.asarray(self.counts / self.counts.sum())

    @property
    def on_a_scale(self) -> bool:
        return self.options.ordered

    def distance(self, shares: Floats | None = None) -> float:
        """Wasserstein as a share of the range on a scale, and else total variation."""
        shares = self.predicted if shares is None else shares
        if self.on_a_scale:
            return wasserstein(shares, self.observed, self.options.positions)
        return total_variation(shares, self.observed)

    @property
    def uniform(self) -> float:
        return self.distance(np.full(len(self.options), 1 / len(self.options)))

    def noise(self) -> float:
        """The distance at which samples of this size lie from the shares that they come from."""
        size = round(self.counts.sum())
        samples = generator("noise").multinomial(size, self.observed, size=50) / size
        return float(np.mean([self.distance(sample) for sample in samples]))

    def mean(self, shares: Floats) -> float:
        """The mean answer as a share of the range, or else the share of the first option."""
        return float(shares @ self.options.positions if self.on_a_scale else shares[0])


def predicted(rows: pl.DataFrame, proxy: Proxy) -> list[Problem]:
    """Each distinct moment of one-shot play, for a person of whom nothing is known."""
    decisions = Decisions.of(rows)
    names = ["task", "role", "item", *(name for name in rows.columns if name.startswith("seen_"))]
    counted = list(_counted(decisions, names))
    firsts = decisions.rows[[first for first, _ in counted]]
    strangers = Decisions.of(firsts.with_columns(person=pl.int_range(pl.len()).cast(pl.String)))
    problems = {}
    for positions, situations in strangers.situations():
        for at, shares in zip(positions.tolist(), proxy.predict(situations), strict=True):
            row = firsts.row(at, named=True)
            game = decisions.rulebook.variant(row)
            assert isinstance(game, Game)
            problems[at] = Problem(game, row, situations.options, counted[at][1], shares)
    return [problems[at] for at in sorted(problems)]


def played(rows: pl.DataFrame, proxy: Proxy, people: int, seed: int = 0) -> list[Problem]:
    """Each move of each design over all its rounds, against stand-ins who play it freely."""
    decisions, problems = Decisions.of(rows), []
    tasks = map(decisions.rulebook.task, rows["task"].unique())
    parameters = {name for task in tasks for name in task.parameter_columns()}
    for _, members in groups_of(distinct_rows(rows, ["task", *sorted(parameters)])[1]):
        design = decisions.take(members)
        game = decisions.rulebook.variant(design.rows.row(0, named=True))
        assert isinstance(game, Game)
        replayed = game.replay(design.rows) or game
        simulated = Simulation(Study.of(replayed), StandIn("proxy", proxy), people, seed).run()
        for first, counts in _counted(design, ["role", "item"]):
            row, options = (
                design.rows.row(first, named=True),
                design.option_sets[design.option_set[first]],
            )
            same = [pl.col(name).eq_missing(row[name]) for name in ("role", "item")]
            drawn = np.bincount(
                options.find(simulated.filter(same)["choice"]), minlength=len(options)
            )
            problems.append(Problem(game, row, options, counts, drawn / drawn.sum()))
    return problems


def _counted(decisions: Decisions, names: list[str]) -> Iterator[tuple[int, Floats]]:
    for _, members in groups_of(distinct_rows(decisions.rows, names)[1]):
        size = len(decisions.option_sets[decisions.option_set[members[0]]])
        counts = np.bincount(decisions.answers[members], decisions.weights[members], size)
        if counts.sum() >= FEWEST_ANSWERS:
            yield int(members[0]), np.asarray(counts, dtype=np.float64)
