"""What a mechanism may ask of a moment of choice. Payoffs are in units of its stakes."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from likeus.core.arrays import Floats
from likeus.domains.games.minds.beliefs import BELIEFS, REPLYING, kindness
from likeus.domains.games.minds.lookahead import RANDOM, Lookahead
from likeus.domains.games.minds.prospects import Prospects, spaced
from likeus.domains.games.minds.views import InfoSet
from likeus.domains.games.rules.stages import Chance

MOST_RIVALS = 8


class Moment:
    """Arrays have a value for each option."""

    def __init__(self, look: Lookahead, infoset: InfoSet) -> None:
        self._look, self._infoset = look, infoset
        self.game, self.options, self.move = look.game, infoset.options, infoset.point.stage.move
        wide = look.prospects(infoset, look.any_play, look.any_play)
        prospects = [look.prospects(infoset, belief, belief) for belief in BELIEFS]
        self.stakes = wide.stakes
        scaled = {seen: seen.in_units_of(self.stakes) for seen in dict.fromkeys([wide, *prospects])}
        self.possible = scaled[wide]
        """All that may happen."""
        self.prospects = [scaled[seen] for seen in prospects]
        """What happens under each of `BELIEFS`."""
        self.seen = [value for value in infoset.view if value is not None]
        self.private = look.infosets.private_value(infoset)
        self.kindness = kindness(look, infoset)
        self.alone = float(not wide.others.size)
        self.aimed = float(infoset.point.stage.aimed)
        self.decisive = float(look.infosets.decisive(infoset) and not self.alone and not self.aimed)
        """Others are paid, and the player alone decides how."""
        self.strategic = float(not look.infosets.decisive(infoset) and not self.alone)
        self.others = look.form.players + self.game.bystanders - 1
        later = look.form.stages[infoset.point.stage.index + 1 :]
        self.exposed = float(any(stage.aimed for stage in later))
        rules = (stage.rule for stage in look.form.stages)
        self.ambiguous = float(any(isinstance(r, Chance) and not r.known for r in rules))

    def expect(self, value: Callable[[Prospects], Floats]) -> Floats:
        """On average over the beliefs."""
        each = {seen: seen.mean(value(seen)) for seen in dict.fromkeys(self.prospects)}
        return np.asarray(sum(each[seen] for seen in self.prospects) / len(self.prospects))

    @cached_property
    def own(self) -> Floats:
        return self.expect(lambda seen: seen.own)

    @cached_property
    def other(self) -> Floats:
        return self.expect(lambda seen: seen.other)

    @cached_property
    def ahead(self) -> Floats:
        return self.expect(lambda seen: seen.ahead)

    @cached_property
    def behind(self) -> Floats:
        return self.expect(lambda seen: seen.behind)

    @cached_property
    def usual(self) -> Floats:
        """Own payoff, if anything may happen."""
        return self.possible.mean(self.possible.own)

    @cached_property
    def best(self) -> Floats:
        return self.possible.highest(self.possible.own)

    @cached_property
    def worst(self) -> Floats:
        return self.possible.lowest(self.possible.own)

    @cached_property
    def mutual(self) -> Floats:
        """The most that both sides can get."""
        return self.possible.highest(self.possible.lesser)

    @cached_property
    def joint(self) -> Floats:
        """The highest payoff for each head."""
        seen = self.possible
        return seen.highest((seen.own + self.others * seen.other) / (1 + self.others))

    @cached_property
    def symmetric(self) -> float:
        """1 where the others are in the player's own position."""
        own, other = (np.sort(paid) for paid in (self.possible.own, self.possible.other))
        alike = len(self._infoset.point.slots) > 1 or np.allclose(own, other, rtol=0, atol=1e-9)
        return self.strategic * alike

    @cached_property
    def dilemma(self) -> float:
        """From 0 to 1: one option pays most whatever equals do, and gives up mutual gain."""
        seen = self.prospects[0]
        tempting = int(seen.mean(seen.own)[seen.grid].argmax())
        loss = self.mutual.max() - self.mutual[seen.grid[tempting]]
        if not self.symmetric or loss < 1e-9:
            return 0.0
        own = self.by_case(self._look.cases(self._infoset, RANDOM)[0].own)
        dominant = (own[tempting] >= own.max(axis=0) - 1e-9).mean()
        return float(np.clip(5 * dominant - 4, 0, 1) * np.tanh(12 * loss))

    @cached_property
    def calculating(self) -> float:
        """From 0 to 1. A dilemma among equals is felt as a moral choice more than as a puzzle."""
        return 1 - self.dilemma

    @cached_property
    def contest(self) -> float:
        """From 0 to 1: how little all could gain together over what each can make sure of."""
        gain = max(self.mutual.max() - self.worst.max(), 0)
        return self.strategic * float(1 - np.tanh(8 * gain))

    @cached_property
    def cases(self) -> Prospects:
        """Every option that was tried, in the same cases. `by_case` lays its values out."""
        return self._look.cases(self._infoset, REPLYING)[0].in_units_of(self.stakes)

    @cached_property
    def dominated(self) -> Floats:
        """Among many options, only some are tried as rivals, with the best on average."""
        own = self.by_case(self.cases.own)
        some = spaced(len(own), min(len(own), MOST_RIVALS))
        gaps = own[None, [*some, own.mean(axis=1).argmax()]] - own[:, None]
        beaten = (gaps.min(axis=2) > -1e-9) & (gaps.max(axis=2) > 1e-9)
        return self.cases.between(beaten.any(axis=1).astype(np.float64))

    def by_case(self, values: Floats) -> Floats:
        return values.reshape(len(self.cases.grid), -1)

    @cached_property
    def standing_out(self) -> float:
        """Among many options, one must stand out more to be picked as often."""
        return float(np.log(max(len(self.options), 2)))
