"""The public goods game, with punishment and reward."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from likeus.core.arrays import Floats
from likeus.core.options import Options
from likeus.domains.games.rules.game import Game
from likeus.domains.games.rules.showing import others_chose
from likeus.domains.games.rules.stages import Move, Play, Stages, Told


class PublicGoods(Game):
    """Contributions are multiplied and shared equally, whoever paid them."""

    name = "public-goods"
    news: ClassVar[dict[str, str]] = Game.news | {
        "outcome_others_mean": "The others put in {} on average.",
        "outcome_other_choice": "The other player put in {}.",
        "outcome_punishment_received": "Punishment cost you {} points.",
        "outcome_reward_received": "Rewards brought you {} points.",
    }
    stakes: int = Field(20, ge=1, le=10_000)
    multiplier: float = Field(2, gt=0)
    group_size: int = Field(4, ge=2, le=100)
    all_or_nothing: bool = False
    opt_out: bool = False
    """The points start in the pot, and must be taken out."""
    chat: bool = False
    """The players could write to each other. No messages are simulated."""
    punishment: float = Field(0, ge=0)
    """The points that a target loses for each point spent. With 0 there is no such stage."""
    punishment_step: int = Field(1, ge=1)
    punishment_limit: int = Field(10, ge=1)
    """The most that may be spent on one target."""
    reward: float = Field(0, ge=0)
    reward_step: int = Field(1, ge=1)
    reward_limit: int = Field(10, ge=1)

    @property
    def stages(self) -> Stages:
        amounts = Options.span(0, self.stakes, self.stakes if self.all_or_nothing else 1)
        ask = f"How many points do you {'leave in' if self.opt_out else 'put into'} the pot?"
        default = self.stakes if self.opt_out else None
        recap = "You put in {choice}."
        contribution = Move("contribution", amounts, ask=ask, recap=recap, default=default)
        return [contribution, *map(self._sanction, self._sanctions())]

    def payoffs(self, play: Play) -> Floats:
        given = play["contribution"]
        paid = self.stakes - given + self.multiplier * given.mean(axis=1, keepdims=True)
        for name, (effect, _, _) in self._sanctions().items():
            spent = play[name]
            paid += effect * spent.sum(axis=1) - spent.sum(axis=2)
        return np.asarray(paid)

    def disclose(self, play: Play) -> Told:
        told = others_chose(play["contribution"])
        if self.punishment:
            told["punishment_received"] = self.punishment * play["punish"].sum(axis=1)
        if self.reward:
            told["reward_received"] = self.reward * play["reward"].sum(axis=1)
        return told

    @property
    def talk(self) -> bool:
        return self.chat

    def rules(self, role: str | None) -> str:
        how = "all or none" if self.all_or_nothing else "any number"
        move = f"and puts {how} of them into a common pot, keeping the rest"
        if self.opt_out:
            move = f"in a common pot, and may take {how} of them out to keep"
        rules = (
            f"You are in a group of {self.group_size}. In a round, each member gets {self.stakes} "
            f"points {move}. The pot is multiplied by {self.multiplier:g} and shared equally "
            "among all members."
        )
        for name, (effect, _, limit) in self._sanctions().items():
            rules += (
                f" Having seen what everyone put in, each member may spend up to {limit} points "
                f"to {name} each other member, who {'gains' if effect > 0 else 'loses'} "
                f"{abs(effect):g} for every point spent."
            )
        return rules

    def _sanction(self, name: str) -> Move:
        _, step, limit = self._sanctions()[name]
        theirs = "{other_contribution}" if self.group_size == 2 else "{target_contribution}"
        mean = ", and the others {others_mean_contribution} on average" * (self.group_size > 2)
        return Move(
            name,
            Options.span(0, limit, step),
            at_others=True,
            sees=["contribution"],
            ask=f"You put in {{own_contribution}}{mean}. Player {{target}} put in {theirs}. "
            f"How many points do you spend to {name} that player?",
            recap=f"You spent {{choice}} to {name} player {{target}}, who had put in {theirs}.",
        )

    def _sanctions(self) -> dict[str, tuple[float, int, int]]:
        """For each that is in use: what a point does to its target, the step and the limit."""
        both = {
            "punish": (-self.punishment, self.punishment_step, self.punishment_limit),
            "reward": (self.reward, self.reward_step, self.reward_limit),
        }
        return {name: terms for name, terms in both.items() if terms[0]}
