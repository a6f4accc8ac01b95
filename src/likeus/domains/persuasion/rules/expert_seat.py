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
        known["round"] = state["round"] + 1
        seen = {f"seen_{name}": values.astype(np.float64) for name, values in known.items()}
        names, by_hotel = self._of_reviews
        return seen | dict(zip(names, by_hotel[hotel].T, strict=True))

    def told(self, state: State, pools: Ints) -> dict[str, Sequence[Any]]:
        views = ExpertView.of(state, pools, self.hotels, self.good)
        return {"text": [*map(worded, views)], "reviews": [view.reviews for view in views]}

    def acts(self, state: State, answers: Ints | Sequence[int | str]) -> None:
        hotel, listed = _hotel(state), list(answers)
        actions = np.array([0 if isinstance(answer, str) else answer for answer in listed])
        ranked = self.hotels.picks[hotel, np.minimum(actions, len(ACTIONS) - 1)]
        by_rank = (self.hotels.listed[hotel] == ranked[:, None]).argmax(axis=1)
        places = np.where(actions < len(ACTIONS), by_rank, actions - len(ACTIONS)).tolist()
        sent = [own if isinstance(own, str) else at for own, at in zip(listed, places, strict=True)]
        send(state, np.arange(len(sent)), sent, self.hotels)

    @cached_property
    def _of_reviews(self) -> tuple[list[str], Floats]:
        scores, tones = self.hotels.scores, tone_of(read_cues(self.hotels.seen))
        ranked = zip(ACTIONS, self.hotels.picks.T, strict=True)
        known = {f"seen_{action}_score": scores[review] for action, review in ranked}
        for k, review in enumerate(self.hotels.listed.T, 1):
            known[f"seen_score_{k}"] = scores[review] * (review >= 0)
            known[f"seen_tone_{k}"] = tones[review] * (review >= 0)
        return list(known), np.column_stack(list(known.values()))


def _hotel(state: State) -> Ints:
    return np.asarray(state["hotels"][np.arange(len(state["key"])), state["round"]])
