"""Games of offers and replies."""

from collections.abc import Sequence
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from likeus.core.arrays import Bools, Floats
from likeus.core.options import Options
from likeus.core.task import Row
from likeus.domains.games.rules.game import Game
from likeus.domains.games.rules.stages import Labels, Move, Play, Stages, Told

VERDICTS = Options(("accept", "reject"), aliases=(("accepted", "accept"), ("rejected", "reject")))


class Ultimatum(Game):
    """An offer stands only if the responder takes it, by a threshold or on seeing it."""

    name = "ultimatum"
    cues = ("seen_offer",)
    news: ClassVar[dict[str, str]] = Game.news | {"outcome_other_choice": "The offer was {}."}
    stakes: int = Field(100, ge=1, le=10_000)
    response: Literal["threshold", "answer"] = "threshold"

    @property
    def roles(self) -> Sequence[str]:
        return ("proposer", "responder")

    @property
    def stages(self) -> Stages:
        amounts = Options.span(0, self.stakes)
        if self.response == "threshold":
            return [Move("amount", amounts)]
        return [
            Move("offer", amounts, by="proposer"),
            Move("verdict", lambda offer: VERDICTS, by="responder"),
        ]

    def payoffs(self, play: Play) -> Floats:
        offer, accepted = self._deal(play)
        return np.asarray(np.column_stack([self.stakes - offer, offer]) * accepted[:, None])

    def disclose(self, play: Play) -> Told:
        offer, accepted = self._deal(play)
        return {
            "result": Labels(np.where(accepted, 0.0, 1.0), Options(("accepted", "rejected"))),
            "other_choice": np.column_stack([np.full(len(offer), np.nan), offer]),
        }

    def variant(self, row: Row) -> Self:
        answered = row.get("seen_offer") is not None
        return super().variant({**row, "seen_response": "answer"} if answered else row)

    def rules(self, role: str | None) -> str:
        how = (
            "The responder sees the offer and accepts or rejects it."
            if self.response == "answer"
            else "Without seeing it, the responder names the smallest offer that they accept."
        )
        return (
            f"Two people share {self.stakes} points. The proposer offers some of them to the "
            f"responder. {how} If the offer is accepted, the responder gets it and the proposer "
            f"keeps the rest. If not, both get nothing. You are the {role}."
        )

    def ask(self, row: Row) -> str:
        if row["role"] == "proposer":
            return "How many points do you offer to the responder?"
        if self.response == "answer":
            return f"You are offered {float(row['seen_offer']):g} points. Do you accept or reject?"
        return "What is the smallest offer that you accept?"

    def result_text(self, row: Row) -> str:
        verdict = row["outcome_result"]
        if row["role"] == "proposer":
            return f"You offered {row['choice']} of {self.stakes}, and it was {verdict}."
        offered = f"You were offered {row['outcome_other_choice']} of {self.stakes}"
        if self.response == "answer":
            return f"{offered}, and {verdict} it."
        return f"{offered} and had asked for at least {row['choice']}, so it was {verdict}."

    def _deal(self, play: Play) -> tuple[Floats, Bools]:
        if self.response == "answer":
            return play["offer"], play["verdict"] == 0
        offer, threshold = play["amount"].T
        return offer, offer >= threshold


class AlternatingOffers(Game):
    """Each refusal shrinks the pie and passes the right to offer (Ochs and Roth 1989)."""

    name = "alternating-offers"
    stakes: int = Field(100, ge=1, le=10_000)
    offers: int = Field(2, ge=1, le=20)
    discount: float = Field(0.5, gt=0, le=1)
    """The share of the pie that is left after a refusal. Pies are rounded to whole points."""

    @property
    def roles(self) -> Sequence[str]:
        return ("first", "second")

    @property
    def stages(self) -> Stages:
        return [move for turn in range(1, self.offers + 1) for move in self._exchange(turn)]

    def payoffs(self, play: Play) -> Floats:
        paid = np.zeros((len(play["offer-1"]), 2))
        for turn, pie in enumerate(self._pies(), 1):
            deal, offer = play[f"reply-{turn}"] == 0, play[f"offer-{turn}"]
            paid[deal, (turn - 1) % 2], paid[deal, turn % 2] = pie - offer[deal], offer[deal]
        return paid

    def disclose(self, play: Play) -> Told:
        turns = range(1, self.offers + 1)
        refusals = np.nansum([play[f"reply-{turn}"] for turn in turns], axis=0)
        ends = (*(f"offer {turn} was accepted" for turn in turns), "no agreement")
        return {"result": Labels(refusals, Options(ends))}

    def rules(self, role: str | None) -> str:
        first, *later = map(str, self._pies())
        refusal = "If it is rejected, both get nothing."
        if later:
            refusal = (
                "If it is rejected, the one who rejected it makes the next offer, from a pie of "
                f"{', then '.join(later)} points. If all {self.offers} offers are rejected, both "
                "get nothing."
            )
        return (
            f"Two people bargain over a pie of {first} points. The first player offers some of "
            "them to the second. If an offer is accepted, whoever made it keeps the rest of the "
            f"pie. {refusal} You are the {role} player."
        )

    def _exchange(self, turn: int) -> tuple[Move, Move]:
        pie, offer, reply = self._pies()[turn - 1], f"offer-{turn}", f"reply-{turn}"

        def refused(play: Play) -> Bools:
            return np.asarray(play[f"reply-{turn - 1}"] == 1)

        return Move(
            offer,
            Options.span(0, pie),
            by=self.roles[(turn - 1) % 2],
            when=refused if turn > 1 else None,
            sees=[],
            ask=f"The pie is {pie} points. How many do you offer to the other player?",
            recap=f"You offered {{choice}} of {pie} points.",
            item=offer,
        ), Move(
            reply,
            lambda offer: VERDICTS,
            by=self.roles[turn % 2],
            when=refused if turn > 1 else None,
            sees=lambda play: {"offer": play[offer]},
            ask=f"You are offered {{offer}} of {pie} points. Do you accept or reject?",
            recap=f"You were offered {{offer}} of {pie} points, and chose to {{choice}}.",
            item=reply,
        )

    def _pies(self) -> list[int]:
        return [int(self.stakes * self.discount**turn + 0.5) for turn in range(self.offers)]
