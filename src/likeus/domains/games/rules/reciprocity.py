"""Games in which one player takes a chance on the other's good will."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from likeus.core.arrays import Bools, Floats, Ints
from likeus.core.errors import InputError
from likeus.core.options import Options
from likeus.core.task import Row
from likeus.domains.games.rules.game import Game
from likeus.domains.games.rules.stages import Labels, Move, Play, Stages, Told

TAKE_OR_PASS = Options(("take", "pass"))
EFFORTS = Options.span(0.1, 1, 0.1)
EFFORT_COSTS = (0, 1, 2, 4, 6, 8, 10, 12, 15, 18)


class Trust(Game):
    """What the investor sends is multiplied, and the trustee decides how much to return."""

    name = "trust"
    news: ClassVar[dict[str, str]] = Game.news | {"seen_sent": "The investor had sent {}."}
    stakes: int = Field(100, ge=1, le=10_000)
    multiplier: float = Field(3, gt=0)
    trustee_stakes: int = Field(0, ge=0)
    amount: int | None = Field(None, ge=1)
    """If set, the investor sends this or nothing."""

    @property
    def roles(self) -> Sequence[str]:
        return ("investor", "trustee")

    @property
    def stages(self) -> Stages:
        sums = Options.of([0, self.amount]) if self.amount else Options.span(0, self.stakes)
        return [Move("sent", sums, by="investor"), Move("returned", self._returns, by="trustee")]

    def payoffs(self, play: Play) -> Floats:
        sent, returned = play["sent"], play["returned"]
        trustee = self.trustee_stakes + self.multiplier * sent - returned
        return np.column_stack([self.stakes - sent + returned, trustee])

    def disclose(self, play: Play) -> Told:
        returned = play["returned"]
        return {"other_choice": np.column_stack([returned, np.full(len(returned), np.nan)])}

    def rules(self, role: str | None) -> str:
        sums = f"{self.amount} or none" if self.amount else "any number"
        own = f"The trustee starts with {self.trustee_stakes} points. " * bool(self.trustee_stakes)
        return (
            f"{own}The investor has {self.stakes} points and may send {sums} of them to the "
            f"trustee. What is sent is multiplied by {self.multiplier:g} on the way. The trustee "
            f"then returns any part of what arrived, and keeps the rest. You are the {role}."
        )

    def ask(self, row: Row) -> str:
        if row["role"] == "investor":
            return "How many points do you send?"
        sent = float(row["seen_sent"])
        return (
            f"The investor sent {sent:g} points, so you have {self.multiplier * sent:g}. "
            "How many points do you return?"
        )

    def result_text(self, row: Row) -> str:
        choice = float(row["choice"])
        if row["role"] == "investor":
            grown, back = self.multiplier * choice, row["outcome_other_choice"]
            return f"You sent {choice:g}, it became {grown:g}, and {back} came back."
        sent, grown = row["seen_sent"], self.multiplier * row["seen_sent"]
        return f"The investor sent {sent:g}, it became {grown:g}, and you returned {choice:g}."

    def _returns(self, sent: float) -> Options:
        if not isinstance(sent, int | float) or not 0 <= sent <= self.stakes:
            raise InputError(f"a trustee needs the column seen_sent, from 0 to {self.stakes}.")
        return Options.span(0, self.multiplier * sent)


class GiftExchange(Game):
    """A wage is paid first, and effort is left to good will (Fehr et al. 1998)."""

    name = "gift-exchange"
    news: ClassVar[dict[str, str]] = Game.news | {
        "seen_wage": "The wage was {}.",
        "outcome_wage": "The wage was {}.",
        "outcome_effort": "The worker's effort was {}.",
    }
    value: int = Field(120, ge=1, le=10_000)
    """What full effort is worth to the firm, and the highest wage."""
    fixed_cost: int = Field(20, ge=0)
    """What it costs to work at all, and the lowest wage."""
    effort_cost: float = Field(1, ge=0)
    """Multiplies the classic table of costs."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.fixed_cost >= self.value:
            raise ValueError("'fixed_cost' must be below 'value'")
        return self

    @property
    def roles(self) -> Sequence[str]:
        return ("firm", "worker")

    @property
    def stages(self) -> Stages:
        wages = Options.span(self.fixed_cost, self.value)
        ask = "The firm pays you a wage of {wage}. What effort do you choose?"
        return [
            Move("wage", wages, by="firm", ask="What wage do you pay?"),
            Move("effort", lambda wage: EFFORTS, by="worker", ask=ask),
        ]

    def payoffs(self, play: Play) -> Floats:
        wage, effort = play["wage"], play["effort"]
        cost = self.fixed_cost + self.effort_cost * np.interp(effort, EFFORTS.values, EFFORT_COSTS)
        return np.column_stack([(self.value - wage) * effort, wage - cost]).round(10)

    def rules(self, role: str | None) -> str:
        costs = zip(EFFORTS.labels, EFFORT_COSTS, strict=True)
        table = ", ".join(f"{effort} costs {self.effort_cost * cost:g}" for effort, cost in costs)
        return (
            f"A firm pays a wage of {self.fixed_cost} to {self.value} points. A worker sees it and "
            f"chooses an effort from 0.1 to 1. The firm earns ({self.value} - wage) times the "
            f"effort. The worker earns the wage, minus {self.fixed_cost}, minus the cost of the "
            f"effort: {table}. You are the {role}."
        )


class Response(Game):
    """The first player settles, or leaves the choice to the second (Charness and Rabin 2002)."""

    name = "response"
    news: ClassVar[dict[str, str]] = (
        Game.news
        | dict.fromkeys(["seen_entry", "outcome_entry"], "The first player chose {}.")
        | {"outcome_side": "The second player chose {}."}
    )
    out_first: float = 750
    out_second: float = 0
    left_first: float = 400
    left_second: float = 400
    right_first: float = 750
    right_second: float = 375

    @property
    def roles(self) -> Sequence[str]:
        return ("first", "second")

    @property
    def stages(self) -> Stages:
        return [
            Move("entry", Options(("out", "enter")), by="first", ask="Do you stay out or enter?"),
            Move(
                "side",
                Options(("left", "right")),
                by="second",
                when=lambda play: play["entry"] == 1,
                ask="The first player chose to {entry}. Do you choose left or right?",
            ),
        ]

    def payoffs(self, play: Play) -> Floats:
        ending = np.where(play["entry"] == 0, 0, 1 + play["side"]).astype(np.int64)
        return np.asarray(self._endings()[ending])

    def rules(self, role: str | None) -> str:
        out, left, right = (
            f"the first player gets {first:g} points and the second {second:g}"
            for first, second in self._endings()
        )
        return (
            f"The first player stays out or enters. After out, {out}. After enter, the second "
            f"player chooses: with left, {left}; with right, {right}. You are the {role} player."
        )

    def _endings(self) -> Floats:
        firsts = [self.out_first, self.left_first, self.right_first]
        return np.column_stack([firsts, [self.out_second, self.left_second, self.right_second]])


class Centipede(Game):
    """Two players take turns to end the game with the larger pile, or let both piles grow."""

    name = "centipede"
    cues = integer_columns = ("seen_node",)
    nodes: int = Field(4, ge=2, le=50)
    large: float = Field(40, gt=0)
    small: float = Field(10, ge=0)
    multiplier: float = Field(2, gt=0, le=100)
    increment: float = Field(0, ge=0)
    small_increment: float = Field(0, ge=0)
    """What a pass adds to the large pile and to the small one, after multiplying them."""

    @property
    def roles(self) -> Sequence[str]:
        return ("first", "second")

    @property
    def stages(self) -> Stages:
        return [self._turn(node) for node in range(1, self.nodes + 1)]

    def payoffs(self, play: Play) -> Floats:
        passes = self._passes(play).astype(np.int64)
        piles = self._piles()[passes]
        return np.where(passes[:, None] % 2 == 0, piles, piles[:, ::-1])

    def disclose(self, play: Play) -> Told:
        ends = [*(f"taken at turn {n + 1}" for n in range(self.nodes)), "nobody took"]
        return {"result": Labels(self._passes(play), Options(tuple(ends)))}

    def options(self, row: Row) -> Options:
        node = row.get("seen_node")
        if not isinstance(node, int | float) or not 1 <= node <= self.nodes:
            raise InputError(f"the centipede needs the column seen_node, from 1 to {self.nodes}.")
        return super().options(row)

    def rules(self, role: str | None) -> str:
        growth = [f"multiplies both piles by {self.multiplier:g}"] * (self.multiplier != 1)
        growth += [f"adds {self.increment:g} to the large pile"] * bool(self.increment)
        growth += [f"adds {self.small_increment:g} to the small pile"] * bool(self.small_increment)
        return (
            f"Two players alternate for up to {self.nodes} turns. There are two piles, which start "
            f"at {self.large:g} and {self.small:g} points. On your turn you may take the large "
            "pile, leaving the small one to the other player and ending the round, or pass, which "
            f"{' and then '.join(growth) or 'leaves them as they are'}. A pass on the last turn "
            f"ends the round and gives the large pile to the other player. You move {role}."
        )

    def _turn(self, node: int) -> Move:
        large, small = self._piles()[node - 1]

        def passed(play: Play) -> Bools:
            return np.asarray(play[f"node-{node - 1}"] == 1)

        return Move(
            f"node-{node}",
            TAKE_OR_PASS,
            by=self.roles[(node - 1) % 2],
            when=passed if node > 1 else None,
            sees=lambda play: {"node": node},
            ask=f"It is turn {{node}}, and the piles hold {large:g} and {small:g} points. "
            "Do you take or pass?",
            recap=f"On turn {node} you chose to {{choice}}.",
            item=f"node-{node}",
        )

    def _slots_of(self, choices: Floats, turns_done: Ints) -> Floats:
        """Each player had their latest node's number: positive for a take, negative for a pass."""
        nodes = np.arange(1, self.nodes + 1)
        latest = np.nan_to_num(np.abs(choices)).max(axis=1, keepdims=True)
        # After a missing answer the player's entry is empty, and the other's pass is the latest.
        taken = (choices[:, :, None] == nodes).any(axis=1)
        return np.where(nodes <= latest, 1.0 - taken, np.nan)

    def _passes(self, play: Play) -> Floats:
        return np.asarray(np.nansum([play[node] for node in play], axis=0))

    def _piles(self) -> Floats:
        """The large and the small pile, after each number of passes."""
        piles = [np.array([self.large, self.small], dtype=np.float64)]
        for _ in range(self.nodes):
            piles.append(piles[-1] * self.multiplier + [self.increment, self.small_increment])
        return np.array(piles)
