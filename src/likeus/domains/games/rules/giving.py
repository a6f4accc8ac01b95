"""Games in which one player alone decides what two people get."""

from typing import Literal

import numpy as np
from pydantic import Field

from likeus.core.arrays import Floats
from likeus.core.options import Options
from likeus.core.task import Row
from likeus.domains.games.rules.game import Alone
from likeus.domains.games.rules.stages import Move, Play, Stages


class Dictator(Alone):
    """One player divides a sum, and may be allowed to take from the other instead (List 2007)."""

    name = "dictator"
    bystanders = 1
    stakes: int = Field(100, ge=1, le=10_000)
    take: int = Field(0, ge=0, le=10_000)
    """The most that may be taken. A negative answer takes."""
    endowment: int = Field(0, ge=0)
    """What both have beforehand. It is at least `take`."""

    @property
    def stages(self) -> Stages:
        ask = "How many points do you give to the other person?"
        ask += " A negative number takes points from them." * bool(self.take)
        return [Move("gift", Options.span(-self.take, self.stakes), ask=ask)]

    def payoffs(self, play: Play) -> Floats:
        gift = play["gift"]
        shares = np.column_stack([self.stakes - gift, gift])
        return np.asarray(max(self.endowment, self.take) + shares)

    def rules(self, role: str | None) -> str:
        rules = (
            f"You have {self.stakes} points to divide between yourself and another person, whom "
            "you will not meet. They have no say, and you keep whatever you do not give."
        )
        if start := max(self.endowment, self.take):
            rules += f" Besides these, each of you starts with {start} points."
        if self.take:
            rules += f" Instead of giving, you may take up to {self.take} of theirs."
        return rules

    def result_text(self, row: Row) -> str:
        if (gift := int(row["choice"])) < 0:
            return f"You took {-gift} from the other person."
        return f"You gave {gift} to the other person, and kept {self.stakes - gift}."


class Allocation(Alone):
    """A choice between two ways to pay oneself and a partner, who may have just been kind."""

    name = "allocation"
    bystanders = 1
    self_x: float = 100
    other_x: float = 20
    self_y: float = 80
    other_y: float = 80
    partner_was: Literal["neutral", "kind", "unkind"] = "neutral"

    @property
    def stages(self) -> Stages:
        return [Move("choice", Options(("X", "Y")))]

    def payoffs(self, play: Play) -> Floats:
        x, y = [self.self_x, self.other_x], [self.self_y, self.other_y]
        return np.where(play["choice"][:, None] == 0, x, y)

    @property
    def favour(self) -> float:
        return {"neutral": 0, "kind": 1, "unkind": -1}[self.partner_was]

    def rules(self, role: str | None) -> str:
        return "You choose between two ways of paying yourself and another person."

    def ask(self, row: Row) -> str:
        before = {
            "neutral": "",
            "kind": "The other person has just passed up an option that was worse for you. ",
            "unkind": "The other person has just passed up an option that was better for you. ",
        }[self.partner_was]
        return (
            f"{before}X pays you {self.self_x:g} points and them {self.other_x:g}. "
            f"Y pays you {self.self_y:g} and them {self.other_y:g}. Which do you choose?"
        )
