"""How a round may end, given what one player knows and the moves that they suppose."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from likeus.core.arrays import Bools, Floats, Ints
from likeus.core.options import Options, label_of
from likeus.domains.games.rules import showing
from likeus.domains.games.rules.form import NOBODY, Form, Stage
from likeus.domains.games.rules.stages import Chance, Labels

MOST_PROFILES = 500
MOST_CELLS = 1_000_000


@dataclass(frozen=True)
class OwnMove:
    stage: Stage
    slot: int
    seen: tuple[tuple[str, Any], ...]
    choice: str | None


@dataclass(frozen=True)
class Supposition:
    """One value for some slots of a stage that are alike."""

    stage: Stage
    slots: tuple[int, ...]
    labels: tuple[str, ...]
    counted: str | None = None
    """With several movers and two options, the labels say how many choose this one."""

    @property
    def key(self) -> str:
        return f"{self.stage.index}-{self.slots[0]}"


@dataclass(frozen=True)
class Possible:
    """Rounds, as rows of slots."""

    rounds: Floats
    weights: Floats
    odds_known: bool = True
    complete: bool = True

    def where(self, kept: Bools | Ints) -> "Possible":
        return Possible(self.rounds[kept], self.weights[kept], self.odds_known, self.complete)


class WhatIf:
    """It starts from the player's own rows and never from the true state, so nothing can leak."""

    def __init__(self, form: Form, player: int, moves: Sequence[OwnMove]) -> None:
        self.form, self.player, self.moves, self.now = form, player, moves, moves[-1]
        self.pasts = self._pasts()

    def suppose(self, supposed: Mapping[str, str]) -> tuple[list[Supposition], Possible | None]:
        """What there is to suppose, and the endings once all of that has a value."""
        asked, possible = list[Supposition](), self.pasts
        for unseen, options in self._unseen_moves():
            asked.append(unseen)
            if (label := supposed.get(unseen.key)) in unseen.labels:
                made = possible.rounds[:, unseen.stage.first + unseen.slots[0]]
                possible = possible.where(made == options.values[options.index(label)])
        for stage in self.form.stages[self.now.stage.index :]:
            if not len(possible.rounds):
                break
            if isinstance(stage.rule, Chance):
                possible = self._draw(possible, stage, np.arange(len(stage.players)))
                continue
            possible, slots = self._known_moves(possible, stage)
            for alike in self._alike(stage, slots):
                if (one := self._supposition(possible, stage, alike)) is None:
                    continue
                asked.append(one)
                if (label := self.value_of(one, supposed)) is not None:
                    possible = self._move(possible, stage, alike, partial(_chosen, one, label))
            if any(self.value_of(one, supposed) is None for one in asked):
                return asked, None
        return asked, possible if len(possible.rounds) else None

    def is_now(self, one: Supposition) -> bool:
        return one.stage is self.now.stage and one.slots == (self.now.slot,)

    def value_of(self, one: Supposition, supposed: Mapping[str, str]) -> str | None:
        """Other moves that are aimed at someone do nothing until they are given a value."""
        if (label := supposed.get(one.key)) in one.labels:
            return label
        return one.labels[0] if one.stage.aimed and not label and not self.is_now(one) else None

    def _pasts(self) -> Possible:
        """Every start of the round that fits what the player did and saw."""
        form, possible = self.form, Possible(self.form.blank(1), np.ones(1))
        for stage in form.stages[: self.now.stage.index + 1]:
            own = [move for move in self.moves if move.stage is stage]
            for move in own:
                if len(possible.rounds):
                    possible = possible.where(self._fits(possible.rounds, move))
            if stage is self.now.stage or not len(possible.rounds):
                break
            if isinstance(stage.rule, Chance):
                possible = self._past_draws(possible, stage)
                continue
            if not own:
                due = form.due(possible.rounds, stage)[:, stage.players == self.player]
                possible = possible.where(np.flatnonzero(~due.any(axis=1)))
            possible, slots = self._known_moves(possible, stage)
            for alike in self._alike(stage, slots[stage.players[slots] != self.player]):
                possible = self._move(possible, stage, alike, partial(_profiles, len(alike)))
        # How likely each past is rests on the others' strategies.
        count = len(possible.rounds)
        return Possible(possible.rounds, np.ones(count), count == 1, possible.complete)

    def _past_draws(self, possible: Possible, stage: Stage) -> Possible:
        slots = np.arange(len(stage.players))
        for slot in np.flatnonzero(np.isin(stage.players, (NOBODY, self.player))):
            if (place := stage.outcomes.index(self._shown(stage.name))) >= 0:
                possible.rounds[:, stage.first + slot] = stage.outcomes.values[place]
                slots = slots[slots != slot]
        return self._draw(possible, stage, slots) if len(slots) else possible

    def _shown(self, name: str) -> Any:
        """A value that the player was shown under a stage's name."""
        plain = (move for move in self.moves if not callable(move.stage.move.sees))
        return next((value for move in plain for key, value in move.seen if key == name), None)

    def _fits(self, rounds: Floats, move: OwnMove) -> Bools:
        stage, told = move.stage, dict(move.seen)
        fits = self.form.due(rounds, stage)[:, move.slot].copy()
        if not fits.any() or not (stage.index or callable(stage.move.sees)):
            return fits
        same = np.ones(fits.sum(), dtype=np.bool_)
        for name, shown in showing.seen(self.form, rounds[fits], stage, np.r_[move.slot]).items():
            if (value := told.get(name, np.nan)) == value and isinstance(shown, Labels):
                value = shown.options.index(value)
            same &= np.isclose(showing.numbers_of(shown)[:, 0], float(value), equal_nan=True)
        fits[fits] = same
        return fits

    def _known_moves(self, possible: Possible, stage: Stage) -> tuple[Possible, Ints]:
        """Fill in a stage as far as it is known or has no bearing. Gives the slots left."""
        known = {m.slot: m.choice for m in self.moves[:-1] if m.stage is stage}
        if not stage.aimed and stage.index < self.now.stage.index:
            for move in (move for move in self.moves if not callable(move.stage.move.sees)):
                target = stage.players == move.stage.targets[move.slot]
                if (value := dict(move.seen).get(f"target_{stage.name}")) is not None:
                    known |= dict.fromkeys(np.flatnonzero(target).tolist(), label_of(value))
        for slot, label in known.items():
            possible = self._move(possible, stage, np.r_[slot], partial(_place, label))
        left = np.setdiff1d(np.arange(len(stage.players)), list(known))
        if stage.aimed:
            apart = (stage.players[left] != self.player) & (stage.targets[left] != self.player)
            possible = possible.where(np.arange(len(possible.rounds)))
            possible.rounds[:, stage.first + left[apart]], left = 0, left[~apart]
        return possible, left

    def _alike(self, stage: Stage, slots: Ints) -> list[Ints]:
        """The move to be made, the player's other moves, and then the others' by role."""
        groups: dict[tuple[bool, bool, int], list[int]] = {}
        for number, point in enumerate(self.form.points):
            for slot in np.intersect1d(point.slots, slots).tolist() * (point.stage is stage):
                now = stage is self.now.stage and slot == self.now.slot
                key = (not now, stage.players[slot] != self.player, number)
                groups.setdefault(key, []).append(slot)
        return [np.array(groups[key]) for key in sorted(groups)]

    def _offered(
        self, rounds: Floats, stage: Stage, slots: Ints
    ) -> tuple[list[Options], Ints, Bools]:
        point = next(p for p in self.form.points if p.stage is stage and slots[0] in p.slots)
        due = self.form.due(rounds, stage)
        sets, which = showing.offered(self.form, rounds, point, due[:, point.slots])
        return sets, which[:, point.slots.searchsorted(slots)], due[:, slots]

    def _supposition(self, possible: Possible, stage: Stage, slots: Ints) -> Supposition | None:
        if not len(possible.rounds):
            return None
        sets, which, due = self._offered(possible.rounds, stage, slots)
        offered = (label for code in np.unique(which[due]) for label in sets[code].labels)
        if not (labels := tuple(dict.fromkeys(offered))):
            return None
        if len(slots) > 1 and len(labels) == 2 and due.all() and not stage.aimed:
            counts = tuple(map(str, range(len(slots) + 1)))
            return Supposition(stage, tuple(slots.tolist()), counts, labels[1])
        return Supposition(stage, tuple(slots.tolist()), labels)

    def _unseen_moves(self) -> Iterator[tuple[Supposition, Options]]:
        """Earlier moves by one other player that the player cannot tell."""
        for stage in self.form.moving:
            if stage.index >= self.now.stage.index or not len(self.pasts.rounds):
                return
            others = np.flatnonzero(stage.players != self.player)
            for slots in (alike for alike in self._alike(stage, others) if len(alike) == 1):
                made = np.unique(self.pasts.rounds[:, stage.first + slots[0]])
                sets, _, due = self._offered(self.pasts.rounds, stage, slots)
                if len(made) > 1 and due.all() and len(sets) == 1:
                    labels = np.array(sets[0].labels)[np.isin(sets[0].values, made)].tolist()
                    yield Supposition(stage, (int(slots[0]),), tuple(labels)), sets[0]

    def _move(
        self, possible: Possible, stage: Stage, slots: Ints, places: Callable[[Options], Ints]
    ) -> Possible:
        """`places` gives rows of places among the options. A round ends where one is -1."""
        if not len(possible.rounds):
            return possible
        sets, which, due = self._offered(possible.rounds, stage, slots)
        profiles = [places(options) for options in sets]
        count = max(map(len, profiles), default=1)
        grown, origin, profile = self._grown(possible, count)
        kept = np.ones(len(origin), dtype=np.bool_)
        for code, options in enumerate(sets):
            here = due[origin] & (which[origin] == code)
            chosen = profiles[code][profile % len(profiles[code])]
            kept &= ~(here & (chosen < 0)).any(axis=1)
            cells = grown.rounds[:, stage.first + slots]
            grown.rounds[:, stage.first + slots] = np.where(here, options.values[chosen], cells)
        whole = count == 1 or all(_all_listed(len(slots), options) for options in sets)
        known, complete = grown.odds_known and bool(kept.all()), grown.complete and whole
        made = Possible(grown.rounds[kept], grown.weights[kept], known, complete)
        return made.where(showing.distinct(made.rounds)[0]) if count > 1 else made

    def _draw(self, possible: Possible, stage: Stage, slots: Ints) -> Possible:
        assert isinstance(stage.rule, Chance)
        profiles, odds = (
            _profiles(len(slots), stage.outcomes),
            self.form.odds(possible.rounds, stage),
        )
        grown, origin, profile = self._grown(possible, len(profiles))
        grown.rounds[:, stage.first + slots] = stage.outcomes.values[profiles[profile]]
        chances = odds[origin[:, None] % len(odds), profiles[profile]]
        known = grown.odds_known and stage.rule.known
        complete = grown.complete and _all_listed(len(slots), stage.outcomes)
        drawn = Possible(grown.rounds, grown.weights * chances.prod(axis=1), known, complete)
        # To leave out what cannot be drawn would give away odds that players are not told.
        return drawn.where(np.flatnonzero((chances > 0).all(axis=1) | (not stage.rule.known)))

    def _grown(self, possible: Possible, count: int) -> tuple[Possible, Ints, Ints]:
        """Each round `count` times, or an even spread of those if they are too many."""
        total, most = len(possible.rounds) * count, MOST_CELLS // self.form.width
        origin, profile = np.divmod(np.linspace(0, total - 1, min(total, most)).round(), count)
        grown = possible.where(origin := origin.astype(np.int64))
        complete = grown.complete and total <= most
        grown = Possible(grown.rounds, grown.weights, grown.odds_known, complete)
        return grown, origin, profile.astype(np.int64)


def _all_listed(players: int, options: Options) -> bool:
    return players == 1 or bool(len(options) ** players <= MOST_PROFILES)


def _profiles(players: int, options: Options) -> Ints:
    """All that players may choose, or else each total in its most and least even split."""
    if _all_listed(players, options):
        return np.array(list(product(range(len(options)), repeat=players)))
    top, order = len(options) - 1, np.arange(players)
    totals = np.arange(players * top + 1)[:, None]
    return np.vstack([(totals + order) // players, (totals - top * order).clip(0, top)])


def _place(label: str | None, options: Options) -> Ints:
    return np.array([[options.index(label)]])


def _chosen(one: Supposition, label: str, options: Options) -> Ints:
    if one.counted is None:
        return _place(label, options)
    return (np.arange(len(one.slots)) < int(label)).astype(np.int64)[None]
