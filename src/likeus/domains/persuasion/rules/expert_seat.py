"""The expert's seat, for a learner to take."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from likeus.core.arrays import Bools, Floats, Ints
from likeus.core.task import State
from likeus.domains.persuasion.minds.reading import read_cues, tone_of
from likeus.domains.persuasion.rules.experts import ACTIONS, CONDITIONS, conditions
from likeus.domains.persuasion.rules.hotels import Hotels
from likeus.domains.persuasion.rules.own_experts import ExpertView, send, worded


@dataclass(frozen=True, eq=False)
class ExpertSeat:
    """An `engine.rl.seats.Host`. It picks a review by its rank or by its place, or writes one."""

    hotels: Hotels
    good: Bools
    name = "expert"

    @cached_property
    def actions(self) -> tuple[str, ...]:
        return (*ACTIONS, *(f"review {k + 1}" for k in range(self.hotels.listed.shape[1])))

    def offered(self, state: State) -> Ints:
        return np.asarray(len(ACTIONS) + (self.hotels.listed[_hotel(state)] >= 0).sum(axis=1))

    def sees(self, state: State) -> dict[str, Floats]:
        """The standing, and each review's score and tone. Those that a hotel lacks are 0."""
        pools, hotel = np.arange(len(state["key"])), _hotel(state)
        known: dict[str, Any] = dict(
            zip(CONDITIONS, conditions(state, pools, self.good), strict=True)
        )
        known |= {name: state[name] for name in ("points", "expert_points")}
        ranked = self.hotels.scores[self.hotels.picks[hotel]]
        known |= {f"{action}_score": ranked[:, k] for k, action in enumerate(ACTIONS)}
        for k, review in enumerate(self.hotels.listed[hotel].T, 1):
            known[f"score_{k}"] = self.hotels.scores[review] * (review >= 0)
            known[f"tone_{k}"] = self._tones[review] * (review >= 0)
        known["round"] = state["round"] + 1
        return {f"seen_{name}": values.astype(np.float64) for name, values in known.items()}

    def told(self, state: State, pool: int) -> dict[str, Any]:
        (view,) = ExpertView.of(state, np.array([pool]), self.hotels, self.good)
        return {"text": worded(view), "reviews": view.reviews}

    def acts(self, state: State, answers: Sequence[int | str]) -> None:
        sent: list[int | str] = []
        for hotel, answer in zip(_hotel(state), answers, strict=True):
            if isinstance(answer, str):
                sent.append(answer)
            elif answer < len(ACTIONS):
                sent.append(
                    self.hotels.listed[hotel].tolist().index(self.hotels.picks[hotel, answer])
                )
            else:
                sent.append(answer - len(ACTIONS))
        send(state, np.arange(len(sent)), sent, self.hotels)

    @cached_property
    def _tones(self) -> Floats:
        return tone_of(read_cues(self.hotels.seen))


def _hotel(state: State) -> Ints:
    return np.asarray(state["hotels"][np.arange(len(state["key"])), state["round"]])
