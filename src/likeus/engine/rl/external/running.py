"""One episode of a PettingZoo environment, with its two interfaces made alike."""

from collections import Counter
from collections.abc import Collection, Hashable, Mapping
from typing import Any

from pettingzoo import ParallelEnv

Agent = Hashable


class Running:
    """`outside` are the agents whom the caller plays, and whose ends the caller must get to see."""

    def __init__(self, env: Any, outside: Collection[Agent] = ()) -> None:
        self.env, self.outside = env, outside
        self.due: dict[Agent, tuple[Any, Mapping[str, Any]]] = {}
        """The observation and info of each agent who must move."""
        self.moves: Counter[Agent] = Counter()
        self.ended: set[Agent] = set()
        self.given: Mapping[Agent, Any] = {}
        """The caller's next actions. They reach the environment as they are, legal or not."""
        self.rewards: dict[Agent, float] = {}
        """Since the caller last cleared them."""
        self._owed: dict[Agent, float] = {}

    @staticmethod
    def of(env: Any, outside: Collection[Agent] = ()) -> "Running":
        return (RunningParallel if isinstance(env, ParallelEnv) else RunningAec)(env, outside)

    def reset(self, seed: int | None, options: dict[str, Any] | None = None) -> None:
        raise NotImplementedError

    def step(self, actions: Mapping[Agent, Any]) -> dict[Agent, float]:
        """Gives what came of each agent's last move, once it must move again or has ended."""
        self.moves.update(self.due.keys())
        chosen = {agent: own for agent, own in actions.items() if agent not in self.outside}
        given, self.given = self.given, {}
        for agent, reward in self._step({**chosen, **given}).items():
            for total in (self.rewards, self._owed):
                total[agent] = total.get(agent, 0) + reward
        ready = self.ended | (self.due.keys() & self.moves.keys())
        return {agent: float(self._owed.pop(agent)) for agent in ready & self._owed.keys()}

    def _step(self, actions: Mapping[Agent, Any]) -> Mapping[Agent, float]:
        raise NotImplementedError


class RunningParallel(Running):
    def reset(self, seed: int | None, options: dict[str, Any] | None = None) -> None:
        self.told: list[dict[Agent, Any]] = [{}, {}, {}, {}]
        """Observations, terminations, truncations and infos, since the caller last cleared them."""
        observations, infos = self.env.reset(seed=seed, options=options)
        self._note(observations, {}, {}, infos)

    def _step(self, actions: Mapping[Agent, Any]) -> Mapping[Agent, float]:
        observations, rewards, terminations, truncations, infos = self.env.step(actions)
        self.ended |= {a for flags in (terminations, truncations) for a in flags if flags[a]}
        self._note(observations, terminations, truncations, infos)
        return dict(rewards)

    def _note(self, *news: Mapping[Agent, Any]) -> None:
        for kept, new in zip(self.told, news, strict=True):
            kept.update(new)
        alive = (agent for agent in self.env.agents if agent not in self.ended)
        self.due = {agent: (news[0][agent], news[3].get(agent, {})) for agent in alive}


class RunningAec(Running):
    def reset(self, seed: int | None, options: dict[str, Any] | None = None) -> None:
        self.env.reset(seed=seed, options=options)
        self._select()

    def retire(self, action: Any) -> None:
        """The caller's last step, for an agent who has ended."""
        self.env.step(action)
        self._select()

    def _step(self, actions: Mapping[Agent, Any]) -> Mapping[Agent, float]:
        self.env.step(actions[self.env.agent_selection])
        rewards = dict(self.env.rewards)
        self._select()
        return rewards

    def _select(self) -> None:
        env, self.due = self.env, {}
        while env.agents:
            self.ended |= {a for a in env.agents if env.terminations[a] or env.truncations[a]}
            if (agent := env.agent_selection) not in self.ended:
                self.due = {agent: (env.observe(agent), env.infos.get(agent, {}))}
            if self.due or agent in self.outside:
                return
            env.step(None)
