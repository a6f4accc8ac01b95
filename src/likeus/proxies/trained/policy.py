"""An agent that was trained by reinforcement learning on any task, as a proxy."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, Keys, distinct_rows, groups_of, numbers_in
from likeus.core.errors import InputError
from likeus.core.history import History
from likeus.core.proxy import Proxy, ProxyRequest
from likeus.core.seeding import pick, uniform
from likeus.core.situations import Situations
from likeus.core.task import State
from likeus.engine.rl.seats import Host, Numbers
from likeus.proxies.trained.network import Network, softmax


@dataclass(frozen=True, eq=False)
class RolePolicy:
    """A network from the observation of `gym_env` to a score for each of its actions."""

    actions: tuple[str, ...]
    features: tuple[tuple[str, str | None], ...]
    network: Network

    def observations(self, situations: Situations) -> Numbers:
        """What is seen now, the last answer and the latest outcomes, all in this task."""
        past, task = situations.past, situations.task.label
        seen = self._encode(situations.rows)
        lasting = past.history.derived((self, task), partial(self._lasting, past.history, task))
        for values, latest in lasting:
            row = latest[past.stop]
            seen[row >= past.start] += values[row[row >= past.start]]
        return seen

    def chances(self, situations: Situations) -> Floats:
        places = {action: place for place, action in enumerate(self.actions)}
        offered = np.array([places.get(label, -1) for label in situations.options.labels])
        if (offered < 0).all():
            raise InputError(f"This agent was not trained on the options {situations.options}.")
        scores = self.network(self.observations(situations))[:, offered]
        return softmax(np.where(offered >= 0, scores, -np.inf))

    def _encode(self, rows: pl.DataFrame) -> Numbers:
        found = np.zeros((rows.height, len(self.features)), dtype=np.float32)
        for place, (name, category) in enumerate(self.features):
            if category is None:
                found[:, place] = numbers_in(rows, name, 0)
            elif name in rows.columns:
                found[:, place] = rows[name].cast(pl.String).eq_missing(category).to_numpy()
        return np.nan_to_num(found)

    def _lasting(self, history: History, task: str) -> list[tuple[Numbers, Ints]]:
        """For answers and for outcomes: each row's numbers, and the last row with any before it."""
        rows, found = history.rows, []
        own = (rows["task"] == task).to_numpy()
        for names in (["choice"], [name for name, _ in self.features if name[:8] == "outcome_"]):
            part = rows.select(name for name in dict.fromkeys(names) if name in rows.columns)
            if part.width:
                told = own & part.select(pl.any_horizontal(pl.all().is_not_null()))[:, 0].to_numpy()
                latest = np.maximum.accumulate(np.where(told, np.arange(len(own)), -1))
                found.append((self._encode(part), np.append(-1, latest)))
        return found


class TrainedAgent(Proxy):
    """It draws its answers as it did in training, among those on offer."""

    kind = "agent"
    scripted = True

    def __init__(self, task: str, roles: dict[str | None, RolePolicy]) -> None:
        self.task, self.roles = task, roles

    @classmethod
    def create(cls, request: ProxyRequest) -> Self:
        raise InputError("Train an agent with likeus.rl.train, and name the file that it writes.")

    def predict(self, situations: Situations) -> Floats:
        chances = np.empty((len(situations), len(situations.options)))
        roles, role_of_row = distinct_rows(situations.rows, ["role"])
        for code, members in groups_of(role_of_row):
            policy = self._policy(situations.task.label, roles["role"][code])
            chances[members] = policy.chances(situations.take(members))
        return chances

    def hosted(self, task: str, host: Host, state: State, keys: Keys) -> Ints:
        """Each pool's action, in the place of a task's own agent. What is not shown counts as 0."""
        policy, sees = self._policy(task, host.name), host.sees(state)
        seen = [sees.get(name, np.zeros(len(keys))) for name, _ in policy.features]
        scores = policy.network(np.column_stack(seen).astype(np.float32))
        offered = np.arange(len(policy.actions)) < host.offered(state)[:, None]
        return pick(softmax(np.where(offered, scores, -np.inf)), uniform(keys))

    def _policy(self, task: str, role: str | None) -> RolePolicy:
        if task != self.task:
            raise InputError(f"This agent was trained on '{self.task}', and cannot play '{task}'.")
        if role not in self.roles:
            raise InputError(
                f"This agent was trained as {' and '.join(map(str, self.roles))}, and cannot play "
                f"{role or 'the people'}. Choose its seat with `role` in likeus.rl.train."
            )
        return self.roles[role]

    def state(self) -> dict[str, Any]:
        roles = [
            {"role": role, "actions": own.actions, "features": own.features, **own.network.state()}
            for role, own in self.roles.items()
        ]
        return {"task": self.task, "roles": roles}

    @classmethod
    def restore(cls, state: dict[str, Any], request: ProxyRequest) -> Self:
        roles = {}
        for saved in state["roles"]:
            actions, network = tuple(map(str, saved["actions"])), Network.restore(saved)
            features = tuple((str(name), category) for name, category in saved["features"])
            if (network.sizes[0], network.sizes[-1]) != (len(features), len(actions)):
                raise ValueError("its network does not match its observations and actions")
            roles[saved["role"]] = RolePolicy(actions, features, network)
        return cls(str(state["task"]), roles)
