"""Fit a population of game minds by gradient descent.

People are a few dozen types, each a normal cloud of minds. A move of a built-in game may shift
every mind, which is shipped. So may a pool of participants, which keeps one odd sample from
bending the rest. The general-purpose `matrix` has no shift, like a user's own game.
"""

from collections import defaultdict
from dataclasses import dataclass, fields, replace

import numpy as np
import torch
from games.studies import Batch, Study
from scipy.special import ndtri

from likeus.domains.games.minds.blocks import CueBlock, shifted_by
from likeus.domains.games.minds.choice import PARAMETERS, CueWeights, chances
from likeus.domains.games.minds.model import GameMinds
from likeus.minds.fitter import SIZE
from likeus.minds.mixture import MOST_SCORE, Mixture

MEANS, SPREADS = (torch.tensor([getattr(p, a) for p in PARAMETERS]) for a in ("mean", "spread"))
LOG, LOGIT = (torch.tensor([p.link == link for p in PARAMETERS]) for link in ("log", "logit"))
MOST_UNORDERED = 5
BY_HAND = ("present_bias", "impatience", "valuation", "wariness")
"""No data here shows these in the usual pool, so they stay as their mechanisms set them."""
UNTAUGHT = torch.tensor([p.name in BY_HAND for p in PARAMETERS])


@dataclass(frozen=True)
class Recipe:
    steps: int = 750
    types: int = 32
    draws: int = 2
    """Minds of each type in one step."""
    rate: float = 0.05
    turns: int = 3
    """Each study takes part in one step out of so many."""
    shape: float = 2
    """The weight of Wasserstein distance, since likelihood does not know near from far."""
    centre_penalty: float = 0.002
    type_penalty: float = 0.006
    move_penalty: float = 0.03
    polish: int = 300
    """Further steps in which only the shifts move, and more freely."""
    pool_penalty: float = 0.006
    seed: int = 0


@dataclass(frozen=True)
class _Part:
    block: CueBlock
    cells: torch.Tensor
    sequences: torch.Tensor


def fit(data: list[tuple[Study, list[Batch]]], recipe: Recipe, *left_out: str) -> Mixture:
    torch.set_num_threads(1)
    torch.manual_seed(recipe.seed)
    lots = [(study, [_parts(batch, left_out) for batch in batches]) for study, batches in data]
    lots = [(study, batches) for study, batches in lots if any(parts for parts, _ in batches)]
    people = _People(recipe, lots)
    _descend(people, lots, people.groups(), recipe.steps)
    if not left_out:
        # What carries over to a new game is settled, so known games can have a closer fit.
        people.recipe = replace(recipe, move_penalty=0.002, rate=2 * recipe.rate)
        _descend(people, lots, people.groups()[2:], recipe.polish)
        people.recipe = replace(recipe, pool_penalty=0.0003, rate=3 * recipe.rate, turns=1)
        apart = [lot for lot in lots if lot[0].pool]
        _descend(people, apart, people.groups()[3:], recipe.polish)
    return people.mixture()


def _descend(people: "_People", lots: list[tuple[Study, list]], groups: list, steps: int) -> None:
    recipe, moving = people.recipe, [tensor for group in groups for tensor in group["params"]]
    optimiser = torch.optim.Adam(groups, betas=(0.9, 0.98))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 20, 1.02 - step / max(steps, 1))
    )
    for step in range(steps):
        turn, phase = divmod(step, recipe.turns)
        scores = people.sample(torch.randn(recipe.draws // 2, recipe.types, len(PARAMETERS)))
        loss = people.penalty() / recipe.turns
        for study, batches in lots[phase :: recipe.turns]:
            loss = loss + people.loss(study, *batches[turn % len(batches)], scores)
        optimiser.zero_grad()
        loss.backward(inputs=moving)
        torch.nn.utils.clip_grad_norm_(moving, 1.0)
        optimiser.step()
        schedule.step()


def _parts(batch: Batch, left_out: tuple[str, ...]) -> tuple[list[_Part], torch.Tensor]:
    parts = []
    for answers in batch.answers:
        kept = np.array([tags.isdisjoint(left_out) for tags in answers.tags])
        if kept.any():
            arrays = {f.name: getattr(answers.block, f.name) for f in fields(CueBlock)}
            tensors = {k: torch.tensor(v) for k, v in arrays.items() if isinstance(v, np.ndarray)}
            rows = (torch.tensor(values[kept]) for values in (answers.cells, answers.sequences))
            parts.append(_Part(replace(answers.block, **tensors), *rows))
    return parts, torch.tensor(batch.weights, dtype=torch.float32)


class _People:
    def __init__(self, recipe: Recipe, lots: list[tuple[Study, list]]) -> None:
        self.recipe, count = recipe, len(PARAMETERS)
        parts = [(study, part) for study, batches in lots for ps, _ in batches for part in ps]
        self.centre = torch.zeros(count, requires_grad=True)
        self.types = (0.6 * torch.randn(recipe.types, count)).requires_grad_()
        self.spread = torch.full((count,), -0.7, requires_grad=True)
        moves = sorted({part.block.move for _, part in parts})
        names = dict.fromkeys(
            n for move in moves for n in shifted_by(move) if move[:7] != "matrix/"
        )
        self.moves = {name: i for i, name in enumerate(names)}
        self.pools = {p: i for i, p in enumerate(sorted({s.pool for s, _ in lots if s.pool}))}
        self.move_shifts = torch.zeros(len(self.moves), count, requires_grad=True)
        self.pool_shifts = torch.zeros(len(self.pools), count, requires_grad=True)

    def groups(self) -> list[dict]:
        rate = self.recipe.rate
        return [
            {"params": [self.types], "lr": 1.5 * rate},
            {"params": [self.centre, self.spread], "lr": 0.6 * rate},
            {"params": [self.move_shifts], "lr": 0.3 * rate},
            {"params": [self.pool_shifts], "lr": 0.3 * rate},
        ]

    def sample(self, noise: torch.Tensor) -> torch.Tensor:
        noise = torch.cat([noise, -noise])
        scores = self.centre + self.types - self.types.mean(0) + self.spread.exp() * noise
        return torch.where(UNTAUGHT, noise, scores).reshape(-1, len(PARAMETERS))

    def penalty(self) -> torch.Tensor:
        r = self.recipe
        # Together the types and their clouds are drawn to the spread that was assumed beforehand.
        variance = self.types.var(0) + (2 * self.spread).exp()
        return (
            r.centre_penalty * self.centre.square().sum()
            + r.type_penalty * (variance - (2 * self.spread) * 0.25).sum() / 2
            + r.move_penalty * self.move_shifts.square().sum()
            + r.pool_penalty * self.pool_shifts.square().sum()
        )

    def loss(
        self, study: Study, parts: list[_Part], counts: torch.Tensor, scores: torch.Tensor
    ) -> torch.Tensor:
        if study.pool:
            scores = scores + self.pool_shifts[self.pools[study.pool]]
        evidence, by_move = torch.zeros(len(counts), len(scores)), defaultdict(list)
        gap = torch.zeros(())
        for part in parts:
            by_move[part.block.move].append(part)
        for move, alike in by_move.items():
            shifts = [self.moves[name] for name in shifted_by(move) if name in self.moves]
            weights = _weights(scores + self.move_shifts[shifts].sum(0) * ~UNTAUGHT)
            for part in alike:
                each = chances(torch, part.block, weights).flatten(0, 1)
                if study.window == 1 and part.block.utility.shape[1] > MOST_UNORDERED:
                    gap = gap + _wasserstein(each.mean(1), part, counts)
                evidence = evidence.index_add(0, part.sequences, (each[part.cells] + 1e-9).log())
        # An answer out of many options has more to lose, and would drown one out of two.
        options = np.mean([np.log2(part.block.utility.shape[1]) for part in parts] or [1])
        total = counts @ (evidence.logsumexp(1) - np.log(len(scores)))
        return study.weight * (self.recipe.shape * gap - total / float(np.sqrt(options)))

    def mixture(self) -> Mixture:
        half, random = SIZE // self.recipe.types // 2, np.random.default_rng(self.recipe.seed)
        strata = np.tile((np.arange(half) + 0.5) / half, (len(PARAMETERS), self.recipe.types, 1))
        noise = torch.tensor(ndtri(random.permuted(strata, axis=2)).T, dtype=torch.float32)
        scores = self.sample(noise).detach().clamp(-MOST_SCORE, MOST_SCORE).double().numpy()
        moves, pools = self.move_shifts.detach().double(), self.pool_shifts.detach().double()
        model = GameMinds(
            {move: moves[i].numpy() for move, i in self.moves.items()},
            {pool: pools[i].numpy() for pool, i in self.pools.items()},
        )
        return Mixture(model, scores.round(3), np.full(len(scores), 1 / len(scores)))


def _wasserstein(chances: torch.Tensor, part: _Part, counts: torch.Tensor) -> torch.Tensor:
    options = part.block.utility.shape[1]
    seen = torch.zeros(len(chances)).index_add(0, part.cells, counts[part.sequences])
    seen, chances = seen.reshape(-1, options), chances.reshape(-1, options)
    return (chances * seen.sum(1, keepdim=True) - seen).cumsum(1).abs().sum() / (options - 1)


def _weights(scores: torch.Tensor) -> CueWeights:
    raw = MEANS + SPREADS * scores
    values = torch.where(LOG, raw.clamp(max=12).exp(), torch.where(LOGIT, raw.sigmoid(), raw))
    return CueWeights.of(torch, values)
