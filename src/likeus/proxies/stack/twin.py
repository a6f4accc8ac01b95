"""The population inside `auto`, sized so that fitting it several times stays quick."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from likeus.core.decisions import Decisions
from likeus.core.minds import MindModel
from likeus.core.proxy import ProxyRequest
from likeus.minds.mixture import Mixture
from likeus.proxies.population.proxy import Population

MINDS_BY_ROWS = ((5_000, 256), (600, 512))
"""Above so many rows, only so many minds. The booster makes up for what they lack."""
MOST_ROWS_FOR_MINDS = 10_000
"""From fewer, a booster's free play drifts, and loses effects that shifted minds keep."""
EFFORT = 0.25
EFFORT_IN_FOLDS = 0.15
PEOPLE_FOR_HALVES = 150


def twin_from(request: ProxyRequest) -> Population:
    """A population that starts from the request's prior, if that holds one."""
    if not isinstance(getattr(request.prior, "population", request.prior), Population):
        request = replace(request, prior=None, prior_rosters=())
    return Population.create(request)


@dataclass(frozen=True)
class TwinSize:
    models: frozenset[MindModel]
    minds: int | None
    halves: bool
    plays: bool

    @classmethod
    def of(cls, decisions: Decisions) -> Self:
        models = {decisions.rulebook.task(name).minds for name in decisions.rows["task"].unique()}
        minds = next((size for rows, size in MINDS_BY_ROWS if len(decisions) > rows), None)
        halves = None not in models and bool(minds) and decisions.who.max() >= PEOPLE_FOR_HALVES
        return cls(
            frozenset(filter(None, models)),
            minds,
            bool(halves),
            len(decisions) <= MOST_ROWS_FOR_MINDS,
        )

    def twin(self, request: ProxyRequest, whole: Population | None = None) -> Population:
        """The twin for all the people or, given that one as `whole`, a copy for a fold."""
        twin = twin_from(request)
        twin.effort, twin.sized_like = EFFORT_IN_FOLDS if whole else EFFORT, whole
        twin.only_predicts = whole is not None or not self.plays
        for model in self.models:
            start = twin.mixture(model)
            if self.minds and not model.quick and len(start.weights) > self.minds:
                drawn = start.at_quantiles((np.arange(self.minds) + 0.5) / self.minds)
                even = np.full(self.minds, 1 / self.minds)
                twin.mixtures[model.name] = Mixture(
                    start.model, start.scores[drawn], even, effects=start.effects
                )
        return twin
