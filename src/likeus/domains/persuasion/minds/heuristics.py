"""The paper's simulated players, each as a corner of the family of minds."""

from typing import Any, Self

import numpy as np

from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, nearest
from likeus.core.proxy import ProxyRequest
from likeus.domains.persuasion.minds.model import READERS
from likeus.minds.mixture import Mixture
from likeus.proxies.population.proxy import Population

SIZE = 256
_NEVER, _ALWAYS = -30.0, 30.0
_SINGLE_MINDED = dict.fromkeys(
    ("guessing", "practice", "wariness", "scepticism", "boredom", "momentum"), _NEVER
) | dict.fromkeys(("clicks_lost", "clicks_setback", "quits_lost", "quits_setback"), _NEVER)
_CORNERS = {
    "text": {},
    "trusting": {"wariness": _ALWAYS},
    "random": {"guessing": _ALWAYS},
    "improving": {"guessing": _ALWAYS, "practice": np.log(0.05)},
}
"""Parameters that are fixed, before their link. Thresholds and memories still vary by person."""


class Heuristic(Population):
    """People who follow one heuristic. They never click through or quit, and fit nothing."""

    kind = "heuristic"

    def __init__(self, name: str = "text") -> None:
        super().__init__(shipped=False)
        if name not in _CORNERS:
            raise InputError(f"There is no heuristic '{name}'. {nearest(name, _CORNERS)}")
        self.name = name
        fixed = _SINGLE_MINDED | {"adaptation": 0.0, "lesson": 0.0} | _CORNERS[name]
        start = Mixture.before_data(READERS, SIZE)
        for place, parameter in enumerate(READERS.parameters):
            if parameter.name in fixed:
                start.scores[:, place] = (fixed[parameter.name] - parameter.mean) / parameter.spread
        self.mixtures = {READERS.name: start}

    @classmethod
    def create(cls, request: ProxyRequest) -> Self:
        return cls(request.argument or "")

    def fit(self, decisions: Decisions) -> None:
        pass

    @property
    def learns(self) -> bool:
        return False

    def state(self) -> dict[str, Any]:
        return {"name": self.name}

    @classmethod
    def restore(cls, state: dict[str, Any], request: ProxyRequest) -> Self:
        return cls(str(state["name"]))
