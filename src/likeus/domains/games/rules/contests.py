"""Contests, in which everyone pays their bid and one wins the prize."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from pydantic import Field

from likeus.core.arrays import Floats
from likeus.core.options import Options
from likeus.domains.games.rules.game import Game
from likeus.domains.games.rules.showing import others_chose
from likeus.domains.games.rules.stages import Chance, Labels, Move, Play, Stages, Told


class Contest(Game):
    winning: ClassVar[str]
    stakes: int = Field(100, ge=1, le=10_000)
    prize: float = Field(100, gt=0)
    group_size: int = Field(2, ge=2, le=100)
    revision: float = Field(0, ge=0, le=1)
    """If set, player A sees the other bids and bids again. It is the chance that this counts."""

    def claims(self, bids: Floats) -> Floats:
        """Each player's chance of the prize is in proportion to this."""
        raise NotImplementedError

    @property
    def roles(self) -> Sequence[str | None]:
        return ("A", *"B" * (self.group_size - 1)) if self.revision else super().roles

    @property
    def stages(self) -> Stages:
        bids = Options.span(0, self.stakes)
        stages: list[Move | Chance] = [Move("bid", bids, ask="How many points do you bid?")]
        if self.revision:
            ask, recap = "What is your revised bid?", "You revised your bid to {choice}."
            stages.append(Move("revise", bids, by="A", ask=ask, recap=recap))
            stages.append(Chance("revised", [0, 1], [1 - self.revision, self.revision]))
        return [*stages, Chance("winner", range(self.group_size), self._chances)]

    def payoffs(self, play: Play) -> Floats:
        return np.asarray(self.stakes - self._bids(play) + self.prize * self._won(play))

    def disclose(self, play: Play) -> Told:
        result = Labels(self._won(play), Options(("lost", "won")))
        return {**others_chose(self._bids(play)), "result": result}

    def rules(self, role: str | None) -> str:
        rules = (
            f"Each of {self.group_size} players has {self.stakes} points and bids any number of "
            f"them for a prize of {self.prize:g}. Everyone pays their bid, win or lose. "
            f"{self.winning}"
        )
        if self.revision:
            rules += (
                " Player A then sees what was bid and enters a revised bid, which replaces their "
                f"first with a chance of {100 * self.revision:g}%. You are player {role}."
            )
        return rules

    def _bids(self, play: Play) -> Floats:
        bids = play["bid"]
        if self.revision:
            bids[:, 0] = np.where(play["revised"] == 1, play["revise"], bids[:, 0])
        return bids

    def _chances(self, play: Play) -> Floats:
        claims = self.claims(self._bids(play))
        claims = np.where(claims.any(axis=1, keepdims=True), claims, 1.0)
        return np.asarray(claims / claims.sum(axis=1, keepdims=True))

    def _won(self, play: Play) -> Floats:
        return np.asarray(play["winner"][:, None] == np.arange(self.group_size), dtype=np.float64)


class LotteryContest(Contest):
    """A bid buys a share of the chance to win (Tullock 1980)."""

    name = "lottery-contest"
    winning = "Your chance of the prize is your bid divided by the sum of all bids."

    def claims(self, bids: Floats) -> Floats:
        return bids


class AllPayAuction(Contest):
    """The highest bid wins, and the losers pay too."""

    name = "all-pay-auction"
    winning = "The highest bid wins the prize, and a tie is settled by lot."

    def claims(self, bids: Floats) -> Floats:
        return np.asarray(bids == bids.max(axis=1, keepdims=True), dtype=np.float64)
