"""Gives each old mind a new one that answers the probes as it did.

One small network maps old scores to new ones. It is fitted together with the shifts of the probed
moves, on a few minds at a time. Then the minds' weights close what gap is left at first moves.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

import autograd.numpy as anp
import numpy as np
from autograd import grad
from autograd.extend import defvjp, primitive
from autograd.misc.optimizers import adam
from autograd.tracer import getval
from scipy.optimize import minimize

from likeus.core.arrays import Bools, Floats, Ints, groups_of
from likeus.core.seeding import generator
from likeus.domains.games.minds.blocks import CueBlock, blocks, shifted_by
from likeus.domains.games.minds.choice import Array, CueWeights, chances, for_all
from likeus.domains.games.minds.cues import Singles
from likeus.domains.games.minds.experience import RecordedExperience
from likeus.domains.games.minds.upgrade.release import ReleaseProbes
from likeus.minds.mixture import MOST_SCORE, Mixture

STEPS, BATCHES_IN_A_STEP = 500, 32
STAGES = ((0.02, 0.4, 32), (0.5, 1.0, 32), (0.25, 0.55, 32), (0.15, 0.25, 32), (0.08, 0.07, 128))
"""Each one's share of the steps, its step size, and the minds in a step."""
HIDDEN = 48
RATE, RATES = 0.008, {"base": 0.04, "kept": 0.04, "shifts": 0.04, "direct": 0.012, "out": 0.012}
USUAL, USUAL_FIRST_SHARE = 6.0, 0.1
"""A usual probe counts for so many others, and a first move for at least this much of its game."""
TOGETHER = 2.0
"""What the distance between whole populations counts for, beside that between single minds."""
SMOOTH = 0.02
"""Gaps smaller than this count by their square."""
MOST_POSTERIOR_RATIO = 4.0
WEIGHT_STEPS, DIVERGENCE = 150, 0.004
"""The second is the cost of a nat between the new weights and the old."""
_XP = SimpleNamespace(
    # A softmax's largest value only keeps it in range, so it needs no gradient.
    **vars(anp) | {"amax": lambda values, **axes: np.amax(getval(values), **axes)}
)


@dataclass(frozen=True, eq=False)
class _ProbeBatch:
    """Probes that share a move, options and bins. Arrays are by probe, bin and old mind."""

    block: CueBlock
    context: Ints
    binning: Singles
    old: Singles
    ratio: Singles
    """How much likelier each mind is after the probe's past than before it."""
    worth: Singles
    first: Bools
    """The probes that have no past."""

    def slope(self, new: Singles, some: Ints) -> Singles:
        """Of each mind's cross-entropy, and of the Wasserstein distance between the populations."""
        old, ratio = self.old[:, :, some], self.ratio[:, :, some]
        of_context = (np.arange(len(new))[:, None] == self.context).astype(new.dtype)
        new = self.binning @ new[self.context]
        shares = ratio / ratio.sum(axis=2, keepdims=True)
        gap = ((new - old) * shares).sum(axis=2, keepdims=True).cumsum(axis=1)
        apart = np.tanh(gap / SMOOTH)[:, ::-1].cumsum(axis=1)[:, ::-1] / (gap.shape[1] - 1)
        alone = -(old + 1e-3) / (new + 1e-3) / np.float32(np.log2(gap.shape[1]))
        slopes = self.binning.T @ (self.worth * shares * (TOGETHER * apart + alone))
        return np.tensordot(of_context, slopes, 1)


@primitive
def _weighed(minds: slice, cues: Singles, rows: Ints | None, weights: Array) -> Array:
    """`for_all` on some minds, as one operation, since autograd spends long on each."""
    return for_all(cues, rows, weights[minds])


def _weighed_vjp(_: Array, minds: slice, cues: Singles, rows: Ints | None, weights: Array) -> Any:
    def back(gradient: Array) -> Array:
        whole, own = np.zeros_like(weights), cues if rows is None else cues[rows]
        whole[minds] = gradient.reshape(-1, gradient.shape[2]).T @ own.reshape(-1, own.shape[2])
        return whole

    return back


defvjp(_weighed, _weighed_vjp, argnums=[3])


def _batches(
    probes: ReleaseProbes, old: Singles, posteriors: Singles, weights: Floats
) -> Iterator[_ProbeBatch]:
    fitted = np.flatnonzero(~probes.held_out & (probes.bins > 1))
    experience = RecordedExperience.of(probes.decisions.past.history)
    contexts, context_of = experience.contexts_at(fitted)
    lengths = np.bincount(probes.decisions.who)[probes.decisions.who]
    worth = np.where(probes.usual, USUAL, 1) / np.sqrt(lengths)
    worth[probes.usual & (lengths == 1)] = max(USUAL, USUAL_FIRST_SHARE * worth.sum())
    worth /= worth[fitted].sum()
    ratio = np.minimum(posteriors / weights, MOST_POSTERIOR_RATIO).astype(np.float32) + 1e-3
    for block in blocks(experience, contexts, 10**9):
        inside = np.flatnonzero(np.isin(context_of, block.members))
        order = np.argsort(block.members)
        for bins, alike in groups_of(probes.bins[fitted[inside]]):
            rows = fitted[inside[alike]]
            yield _ProbeBatch(
                block,
                order[block.members[order].searchsorted(context_of[inside[alike]])],
                probes.binning(rows[0]),
                old[probes.starts[rows, None] + np.arange(bins)],
                ratio[rows, None],
                worth[rows, None, None].astype(np.float32),
                probes.decisions.past.lengths[rows] == 0,
            )


class Distillation:
    """`add` each game's probes, and then `run`. Everything begins as it is in `start`."""

    def __init__(self, start: Mixture, scores: Floats, weights: Floats) -> None:
        self._model, self._random = start.model, generator("upgrade")
        self._shifts: dict[str, Floats] = start.model.state()["shifts"]
        self._old = Mixture(start.model, scores, weights)
        centred = scores - weights @ scores
        self._inputs = (centred / np.sqrt(weights @ centred**2 + 0.1)).astype(np.float32)
        self._centre = (start.weights @ start.scores).astype(np.float32)
        drawn = start.scores[start.at_quantiles(self._random.random(len(scores)))]
        self._deviations = (drawn - self._centre).astype(np.float32)
        self._batches: list[_ProbeBatch] = []

    def add(self, probes: ReleaseProbes, old: Singles, posteriors: Singles) -> None:
        self._batches += _batches(probes, old, posteriors, np.maximum(self._old.weights, 1e-12))

    def run(self) -> Mixture:
        moves = list(dict.fromkeys(batch.block.move for batch in self._batches))
        origin = self._first_guess(moves)
        moved = {name: 0 * part for name, part in origin.items()}

        def placed(moved: dict[str, Array]) -> dict[str, Array]:
            """Adam has one step size, so each part moves in units of its own."""
            now = {name: origin[name] + RATES.get(name, RATE) * moved[name] for name in origin}
            return {name: part.astype(np.float32) for name, part in now.items()}

        def loss(moved: dict[str, Array], _step: int, size: int) -> Array:
            some = self._old.at_quantiles((np.arange(size) + self._random.random()) / size)
            return self._loss(placed(moved), moves, some)

        for share, pace, size in STAGES:
            slope, steps = grad(partial(loss, size=size)), math.ceil(share * STEPS)
            moved = adam(slope, moved, num_iters=steps, step_size=pace, b1=0.85, b2=0.98)
        now = placed(moved)
        whole = dict(zip(moves, now["shifts"].astype(float), strict=True))
        shifts = self._shifts | {
            move: shift - self._shift(move) + self._shifts.get(move, 0)
            for move, shift in whole.items()
        }
        scores = self._scores(now, slice(None)).astype(float)
        model = self._model.restore({"shifts": shifts})
        return Mixture(model, scores, self._reweighted(scores, whole))

    def _shift(self, move: str) -> Floats:
        """All that the starting population adds at a move."""
        none = np.zeros(len(self._centre))
        return np.asarray(sum(self._shifts.get(name, none) for name in shifted_by(move)))

    def _reweighted(self, scores: Floats, shifts: dict[str, Floats]) -> Floats:
        """The weights that bring first moves closest, without going far from the old ones."""
        old = self._old.weights
        gaps, worths = [], []
        for batch in (batch for batch in self._batches if batch.first.any()):
            minds = self._model.values(scores + shifts[batch.block.move]).astype(np.float32)
            new = chances(np, batch.block, CueWeights.of(np, minds))[batch.context[batch.first]]
            target = (batch.old[batch.first] @ old).astype(np.float32)[:, :, None]
            gap = (batch.binning @ new - target).cumsum(axis=1)[:, :-1]
            gaps.append(gap.reshape(-1, len(old)))
            worths.append(batch.worth[batch.first].repeat(gap.shape[1]) / gap.shape[1])
        each, worth = np.concatenate(gaps), np.concatenate(worths)

        def cost(roots: Floats) -> tuple[float, Floats]:
            """A smooth distance, as a function of the weights' square roots."""
            weights = roots**2 / (roots @ roots)
            apart = (each @ weights.astype(np.float32)).astype(float) / SMOOTH
            tilt = DIVERGENCE * np.log((weights + 1e-12) / (old + 1e-12))
            slope = (worth * np.tanh(apart)).astype(np.float32) @ each + tilt
            value = SMOOTH * worth @ np.logaddexp(apart, -apart) + weights @ tilt
            return value, 2 * roots * (slope - weights @ slope) / (roots @ roots)

        limit = {"maxiter": WEIGHT_STEPS}
        roots = minimize(cost, np.sqrt(old), jac=True, method="L-BFGS-B", options=limit).x
        return np.asarray(roots**2 / (roots @ roots))

    def _some_batches(self) -> list[tuple[_ProbeBatch, float]]:
        """Each with the chance that it had, which is greater if it counts for much or is small."""
        cost = np.array([batch.block.history_utility[..., 0].size + 200 for batch in self._batches])
        worth = np.array([batch.worth.sum() for batch in self._batches]) / np.sqrt(cost)
        chance = np.ones(len(worth))
        for _ in range(10 * (len(worth) > BATCHES_IN_A_STEP)):
            worth = worth * BATCHES_IN_A_STEP / np.minimum(worth, 1).sum()
            chance = np.minimum(worth, 1)
        drawn = np.flatnonzero(self._random.random(len(chance)) < chance)
        return [(self._batches[i], float(chance[i])) for i in drawn]

    def _first_guess(self, moves: list[str]) -> dict[str, Any]:
        old, new, normal = self._inputs.shape[1], len(self._centre), self._random.standard_normal
        parts = {
            "base": self._centre,
            # Where no probe has a say, minds go on differing as the shipped ones do.
            "kept": np.ones(new),
            "direct": np.zeros((old, new)),
            "in": normal((old, HIDDEN)) / np.sqrt(old),
            "bias": normal(HIDDEN) / 2,
            "out": np.zeros((HIDDEN, new)),
            "shifts": np.array([self._shift(move) for move in moves]),
        }
        return {name: part.astype(np.float32) for name, part in parts.items()}

    def _scores(self, now: dict[str, Array], some: Ints | slice) -> Array:
        given = self._inputs[some]
        own = given @ now["direct"] + anp.tanh(given @ now["in"] + now["bias"]) @ now["out"]
        scores = now["base"] + now["kept"] * self._deviations[some] + own
        return anp.clip(scores, -MOST_SCORE, MOST_SCORE)

    def _loss(self, now: dict[str, Array], moves: list[str], some: Ints) -> Array:
        """The loss's tangent, which has the same gradient."""
        scores = (self._scores(now, some) + now["shifts"][:, None]).reshape(-1, len(self._centre))
        # The model's links are plain NumPy, so their tangents stand in for them.
        at = getval(scores)
        values, nudged = self._model.values(at), self._model.values(at + 0.01)
        whole = CueWeights.of(anp, values + (nudged - values) / 0.01 * (scores - at))
        total = 0
        for batch, chance in self._some_batches():
            first = moves.index(batch.block.move) * len(some)
            dot = partial(_weighed, slice(first, first + len(some)))
            new = chances(_XP, batch.block, whole, dot)
            total += anp.sum(new * (batch.slope(getval(new), some) / chance))
        return total
