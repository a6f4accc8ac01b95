"""What the reinforcement learning environments share: keys, seats, and what a task may supply."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from likeus.core.arrays import Floats, Ints, Keys
from likeus.core.errors import InputError, nearest
from likeus.core.options import Options
from likeus.core.proxy import Proxy
from likeus.core.registry import registry
from likeus.core.seeding import keyed
from likeus.core.task import State, Task
from likeus.engine.standin import StandIn

if TYPE_CHECKING:
    from gymnasium.vector import AutoresetMode, VectorEnv

Numbers = NDArray[np.float32]
Frame = NDArray[np.uint8]
Labels = Mapping[int | None, str]
"""The learners' answers, by seat. The seat None is the task's own agent."""
Observer = Callable[[State], Numbers]
"""What each seat of one pool gets to see. It is called once for each turn."""
FRAMES_PER_SECOND = 4
AGENT = "agent"
"""The role of a player whom the task keeps inside its own rules, such as an adviser."""


class CompiledGame(Protocol):
    """One pool that goes exactly as it would in a `Room`, with no table in between."""

    state: State

    def restart(self, key: Keys) -> None: ...

    def offered(self) -> dict[int, Options]:
        """The options of each seat that must move."""

    def question(self, seat: int) -> str: ...

    def advance(self, labels: Labels) -> Sequence[float]:
        """Play a turn, and give each seat's payoff."""


class Kit(Protocol):
    """What a domain may register for a task, in place of play through tables."""

    actions: tuple[str, ...]
    observation_names: list[str]

    def observer(self) -> Observer: ...

    def frame(self, state: State, before: State | None = None) -> Frame:
        """A picture of the first pool. With the state `before`, it can show what just happened."""

    def game(self, holders: Sequence[Proxy | None]) -> CompiledGame | None:
        """None if some proxy has no compiled form."""

    def vector_env(
        self,
        holders: Sequence[Proxy | None],
        games: int,
        autoreset: "AutoresetMode",
        render_mode: str | None,
    ) -> "VectorEnv[Any, Any, Any]": ...

    def distil(self, teacher: StandIn, games: int, seed: int) -> Proxy: ...

    def train(
        self, holders: Sequence[Proxy | None], steps: int, seed: int, team: bool
    ) -> Proxy: ...


class Written(str):
    """An answer in an agent's own words, where others are labels."""


class Host(Protocol):
    """The seat of a task's own agent. It moves before the people do, in every turn."""

    @property
    def name(self) -> str: ...

    @property
    def actions(self) -> tuple[str, ...]: ...

    def offered(self, state: State) -> Ints:
        """For each pool, how many of the actions are on offer, from the first."""

    def sees(self, state: State) -> dict[str, Floats]:
        """Named numbers, each with an entry for every pool."""

    def told(self, state: State, pools: Ints) -> dict[str, Sequence[Any]]:
        """What the agent knows in words in each of some pools: `text`, and anything more."""

    def acts(self, state: State, answers: Ints | Sequence[int | str]) -> None:
        """For each pool, the place of an action, or the agent's own words."""


@runtime_checkable
class Hosting(Protocol):
    """A task whose people face an agent that has no seat. A learner can take its place."""

    def hosting(self) -> Task:
        """The variant in which the learner is the only agent."""

    def facing(self, agent: str) -> Task: ...

    @property
    def has_own_agent(self) -> bool:
        """Whether the user has said who the agent is."""

    @property
    def host(self) -> Host: ...


def kit_of(task: Task) -> Kit | None:
    """The kit that is registered for a task, or for one that it extends."""
    kits, names = registry().kits, (getattr(kind, "name", "") for kind in type(task).__mro__)
    return next((kits[name](task) for name in names if name in kits), None)


def episode_keys(seeds: Keys, episodes: Ints) -> Keys:
    return keyed(seeds, "episode", episodes)


def episode_key(seed: int, episode: int = 0) -> Keys:
    return keyed(seed, "episode", episode)


def person_keys(episode: Keys, seats: int | Ints) -> Keys:
    """Each episode has its own key, and so new people."""
    return keyed(episode, "person", seats)


def seat_names(task: Task) -> list[str]:
    """A seat is named after its role, with a number from 0 where several share it."""
    roles = [role or "player" for role in task.seats]
    return [
        role if roles.count(role) == 1 else f"{role}_{roles[:seat].count(role)}"
        for seat, role in enumerate(roles)
    ]


def seat_for(task: Task, role: str | None) -> int | None:
    """The learner's seat: the first by default, and None for the task's own agent."""
    hosted = [task.host.name, AGENT] if isinstance(task, Hosting) else []
    if role is None or role in hosted:
        return None if hosted else 0
    for names in (seat_names(task), list(task.seats)):
        if role in names:
            return names.index(role)
    hint = nearest(role, [*hosted, *seat_names(task)])
    raise InputError(f"'{task.label}' has no role '{role}'. {hint}")
