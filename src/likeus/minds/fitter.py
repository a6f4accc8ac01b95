"""Maximum likelihood for a population: the minds and their weights together.

Each generation keeps the minds that explain people, adds varied copies of them, and reweights
them all by EM. No gradient is needed, so any model that gives a likelihood can be fitted.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Floats, Ints
from likeus.core.decisions import Decisions
from likeus.core.progress import track
from likeus.core.seeding import generator, keyed
from likeus.engine.workers import serial_sums
from likeus.minds.mixture import MOST_SCORE, Mixture
from likeus.stats.mixture import fit_weights

SIZE = 2048
PRIOR_PEOPLE = 8.0
"""How many people the starting population counts for."""
NEW_TASK_PEOPLE, UNFITTED_MINDS = 1.5, 512
"""On a task that it never saw it counts for fewer, and is joined by minds from before any data."""
UNFITTED_PEOPLE = {1: 1.5, 2: 2.0}
"""What those count for, at their assumed spread and at twice that."""
FEWEST_PEOPLE, FEWEST_ROWS = 60, 2_000
"""With less than both the minds stay as they are, and only their weights move."""
MOST_GENERATIONS = 32
MUTATION = (0.6, 0.2)
"""A copy's distance from its parent in the first and last generations, in standard deviations."""
HOMING = 0.2
EM_STEPS = 30
FINAL_EM_STEPS = 100
PILOT_EM_STEPS = 8
ROWS_PER_GENERATION = 20_000
MOST_ROWS = 60_000


@dataclass(frozen=True)
class _Histories:
    """One representative for each distinct history."""

    who: Ints
    counts: Floats
    rows: Ints

    @classmethod
    def of(cls, decisions: Decisions) -> "_Histories":
        history = decisions.past.history
        who, starts, rows = np.unique(history.who, return_index=True, return_counts=True)
        lived = (
            history.rows.select(columns.known_after(history.rows.columns)).hash_rows().to_numpy()
        )
        step = np.arange(len(history)) - np.repeat(starts, rows)
        signature = np.add.reduceat(keyed(lived, history.option_set, step), starts)
        weights = np.zeros(int(decisions.who.max()) + 1)
        weights[decisions.who] = decisions.weights
        alike = (
            pl.DataFrame({"key": signature, "who": who, "counts": weights[who], "rows": rows})
            .group_by("key", maintain_order=True)
            .agg(pl.col("who", "rows").first(), pl.col("counts").sum())
            .filter(pl.col("counts") > 0)
        )
        return cls(*(alike[name].to_numpy() for name in ("who", "counts", "rows")))

    def sample(self, most_rows: int, random: np.random.Generator) -> "_Histories":
        """About `most_rows` rows of people, reweighted so as to stand for them all."""
        if self.rows.sum() <= most_rows:
            return self
        # Common histories are always kept; long ones are kept more often than their cost suggests.
        worth = self.counts / np.sqrt(self.rows)
        chance = np.ones(len(worth))
        for _ in range(20):
            worth = worth * most_rows / (chance @ self.rows)
            chance = np.minimum(worth, 1)
        kept = random.random(len(chance)) < chance
        return _Histories(self.who[kept], (self.counts / chance)[kept], self.rows[kept])


# The search would blow a last digit up into another set of minds.
@serial_sums()
def fit_mixture(start: Mixture, decisions: Decisions, seed: int, effort: float = 1) -> Mixture:
    """Fit to decisions that the model can read. `effort` scales the generations and the rows."""
    history, given = decisions.past.history, start
    people = _Histories.of(decisions)
    random = generator(seed, "population")
    tasks = start.tasks | set(decisions.rows["task"].unique())
    mixture, anchored = (
        _opened_up(start) if start.tasks and tasks > start.tasks else _anchored(start)
    )
    start = mixture
    generations = round(_generations(people) * effort)
    for mutation in track(np.geomspace(*MUTATION, generations), "Fitting minds"):
        some = people.sample(round(ROWS_PER_GENERATION * effort), random)
        likelihood = replace(mixture, effects=given.effects).likelihood(history, some.who)
        weights = fit_weights(
            likelihood, some.counts, mixture.weights, _steps(EM_STEPS, people), anchored
        )
        fitted = replace(mixture, weights=weights)
        mixture, anchored = _breed(fitted, start, mutation, people.counts.sum(), random)
    some = people.sample(round(MOST_ROWS * effort), random)
    likelihood = replace(mixture, effects=given.effects).likelihood(history, some.who)
    steps = _steps(FINAL_EM_STEPS, people)
    weights = fit_weights(likelihood, some.counts, mixture.weights, steps, anchored)
    return replace(given, scores=mixture.scores, weights=weights, tasks=tasks)


def _anchored(start: Mixture) -> tuple[Mixture, Floats]:
    return start, PRIOR_PEOPLE * start.weights


def _opened_up(start: Mixture) -> tuple[Mixture, Floats]:
    """Fitting drops minds that its tasks had no use for, and a new task may need them."""
    unfitted = Mixture.before_data(start.model, UNFITTED_MINDS)
    kept = np.sort(np.argsort(-start.weights, kind="stable")[:SIZE])
    added = [count * unfitted.weights for count in UNFITTED_PEOPLE.values()]
    people = np.concatenate([NEW_TASK_PEOPLE * start.weights[kept], *added])
    wide = [(spread * unfitted.scores).clip(-MOST_SCORE, MOST_SCORE) for spread in UNFITTED_PEOPLE]
    scores = np.concatenate([start.scores[kept], *wide])
    return Mixture(start.model, scores, people / people.sum()), people


def _generations(people: _Histories) -> float:
    count = people.counts.sum()
    if count < FEWEST_PEOPLE and people.counts @ people.rows < FEWEST_ROWS:
        return 0
    return float(np.clip(3 * np.log2(count / PRIOR_PEOPLE), 4, MOST_GENERATIONS))


def _steps(limit: int, people: _Histories) -> int:
    """Long or rare histories pin people to a few minds, which many steps would learn by heart."""
    usual = np.quantile(people.rows, 0.5, weights=people.counts, method="inverted_cdf")
    shared = max(float(people.counts.mean()), PILOT_EM_STEPS / float(usual))
    return max(2, round(min(limit / float(usual), shared)))


def _breed(
    fitted: Mixture, start: Mixture, mutation: float, people: float, random: np.random.Generator
) -> tuple[Mixture, Floats]:
    """The next generation, and the imagined people who hold part of it at the start."""
    size = len(start.weights)
    share = PRIOR_PEOPLE / (PRIOR_PEOPLE + people)
    anchors = start.scores[_resample(start, max(size // 32, round(size * share)), random)]
    kept, copies = np.unique(_resample(fitted, size // 2, random), return_counts=True)
    parents = fitted.scores[_resample(fitted, size - len(kept) - len(anchors), random)]
    # Wherever the data have no say, this step drifts back to the start's mean and spread.
    origin = start.weights @ start.scores
    spread = np.sqrt(start.weights @ (start.scores - origin) ** 2)
    centre = (1 - HOMING) * (fitted.weights @ fitted.scores) + HOMING * origin
    children = centre + np.sqrt(1 - mutation**2) * (parents - centre)
    children += mutation * spread * random.standard_normal(parents.shape)
    scores = np.concatenate([anchors, fitted.scores[kept], children.clip(-MOST_SCORE, MOST_SCORE)])
    weights = np.concatenate(
        [
            np.full(len(anchors), share / len(anchors)),
            (1 - share) / 2 * copies / copies.sum(),
            np.full(len(children), (1 - share) / 2 / len(children)),
        ]
    )
    anchored = np.where(np.arange(size) < len(anchors), PRIOR_PEOPLE / len(anchors), 0.0)
    return Mixture(fitted.model, scores, weights), anchored


def _resample(mixture: Mixture, count: int, random: np.random.Generator) -> Ints:
    return mixture.at_quantiles((np.arange(count) + random.random()) / count)
