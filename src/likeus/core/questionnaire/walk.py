"""A batch of people on their way through a questionnaire."""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from likeus.core.arrays import Bools, Ints, Keys, groups_of
from likeus.core.options import label_of
from likeus.core.questionnaire.expressions import Expression, filled, references, split
from likeus.core.questionnaire.items import Item, Subitem
from likeus.core.questionnaire.program import Ask, Assign, Draw, Jump, Open, Program, Show
from likeus.core.seeding import keyed, uniform
from likeus.core.task import State

Texts = NDArray[np.object_]
DUE, ASKED = 1, 2
ANY_NUMBER = "any number"
TEXTS = ("fields", "written", "unread", "page", "offered")
"""The state's arrays of text."""


def blank_state(program: Program, keys: Keys, fields: Mapping[str, object]) -> State:
    count, parts, draws = len(keys), len(program.parts), len(program.draws)
    typed = any(part.item.kind in ("text", "number") for part in program.parts)
    state: State = {
        "key": keys,
        "next": np.zeros(count, dtype=np.int64),
        "answers": np.full((count, parts), -1, dtype=np.int16),
        "shown": np.zeros((count, parts), dtype=np.int8),
        "written": np.full((count, parts * typed), "", dtype=object),
        "fields": np.full((count, len(program.fields)), "", dtype=object),
        # For each draw: the branches looked at, those taken, and the one that is the condition.
        "tried": np.zeros((count, draws), dtype=np.int16),
        "taken": np.zeros((count, draws), dtype=np.int16),
        "arm": np.full((count, draws), -1, dtype=np.int16),
        # A person's number among those with the same arms so far, and a hash of those arms.
        "rank": (keyed(keys, "rank") >> np.uint64(2)).astype(np.int64),
        "cell": np.zeros(count, dtype=np.uint64),
        "seed": np.zeros(count, dtype=np.uint64),
        "real": np.zeros(count, dtype=np.bool_),
        **{name: np.full(count, "", dtype=object) for name in ("unread", "page", "offered")},
    }
    for name, value in fields.items():
        state["fields"][:, program.fields[name]] = label_of(value)
    return state


@dataclass(eq=False)
class Navigator:
    """Changes `state` in place. Between calls, everyone is at a question or past the end."""

    program: Program
    state: State
    waived: Collection[int] = ()
    """The places of screening logic that is not followed."""
    orders: Mapping[int, Ints] = field(default_factory=dict)
    """For draws that took place already: each person's order, or a row of -1."""
    recorded: Mapping[str, Texts] = field(default_factory=dict)
    """Values of fields that stand, whatever the flow assigns."""
    screened: dict[int, Bools] = field(default_factory=dict)
    """For waived logic, whom it would have sent away."""

    def begin(self) -> None:
        """Assign the conditions that no answer can change, so that the first row has them too."""
        if any(draw.is_condition for draw in self.program.draws):
            shared = ("arm", "rank", "cell")
            ahead = {n: a if n in shared else a.copy() for n, a in self.state.items()}
            Navigator(self.program, ahead, (), self.orders, self.recorded).advance(asking=False)
        self.advance()

    @property
    def active(self) -> Ints:
        return np.flatnonzero(self.state["next"] < len(self.program.code))

    def asked(self, seats: Ints) -> Ints:
        """The part that each seat is at."""
        found = np.empty(len(seats), dtype=np.int64)
        for place, members in groups_of(self.state["next"][seats]):
            now = self.program.code[place]
            assert isinstance(now, Ask)
            found[members] = now.part
        return found

    def answer(self, seats: Ints, answers: Ints) -> None:
        """`answers` are indices into each item's whole scale."""
        self.state["answers"][seats, self.asked(seats)] = answers
        # A row with no answer is in nobody's history, so the next one carries its descriptions.
        self.state["unread"][seats[answers >= 0]] = ""
        self.state["next"][seats] += 1
        self.advance(seats)

    def advance(self, seats: Ints | None = None, asking: bool = True) -> None:
        """Not `asking`, it passes over the questions, and all logic that follows answers."""
        at, end = self.state["next"], len(self.program.code) if asking else self.program.assigned_by
        seats = self.active if seats is None else seats
        place = -1
        while len(seats := seats[at[seats] < end]):
            # One sweep after another, so that people who took different ways meet again.
            places = at[seats]
            place = int(ahead.min() if len(ahead := places[places > place]) else places.min())
            here = places == place
            at[own := seats[here]] += 1
            waiting = self._run(place, own, asking)
            if waiting is not None:
                at[own[waiting]] = place
                here[here] = waiting
                seats = seats[~here]

    def _run(self, place: int, seats: Ints, asking: bool) -> Bools | None:
        """Who now waits at a question, if this is one."""
        match now := self.program.code[place]:
            case Ask() if asking:
                return self._ask(now.part, seats)
            case Open() if asking:
                for part in now.item.parts:
                    assert part.row is not None
                    own = self.program.places[part.name]
                    self.state["answers"][seats, own] = -1
                    self.state["shown"][seats, own] = DUE * self._allows(part.row.show_if, seats)
            case Show() if asking:
                self._show(now.text, seats)
            case Assign():
                self.state["fields"][seats, self.program.fields[now.name]] = self._value(now, seats)
            case Jump():
                self.state["next"][seats[~self._enters(place, now, seats, asking)]] = now.to
            case Draw():
                self._draw(now, seats, asking)
        return None

    def _value(self, now: Assign, seats: Ints) -> Texts:
        value = now.value
        if isinstance(value, str):
            return self.piped(value, seats)
        return self._each(value.references, seats, lambda given: label_of(value(given)))

    def _show(self, text: str | None, seats: Ints) -> None:
        if text is None:
            self.state["page"][seats] = ""
            return
        shown = self.piped(text, seats)
        for name in ("unread", "page") if text else ():
            before = self.state[name][seats]
            self.state[name][seats] = np.where(before == "", shown, before + "\n\n" + shown)

    def _enters(self, place: int, jump: Jump, seats: Ints, asking: bool) -> Bools:
        if jump.unless is None or (not asking and self.program.follows_answers(jump.unless)):
            return np.zeros(len(seats), dtype=np.bool_)
        enters = self.holds(jump.unless, seats, unwritten=not jump.leaves)
        if jump.screens and self.program.needs_outside_data(jump.unless):
            # A check of the link, the device or the place would send everyone away.
            known = [self.values(name, seats) != "" for name in jump.unless.references]
            enters &= np.all(known, axis=0)
        if place in self.waived:
            nobody = np.zeros(len(self.state["next"]), dtype=np.bool_)
            self.screened.setdefault(place, nobody)[seats] = enters
            return np.asarray(enters & self.state["real"][seats])
        return enters

    def _draw(self, draw: Draw, seats: Ints, asking: bool) -> None:
        at, tried, taken = (self.state[name] for name in ("next", "tried", "taken"))
        at[seats], own = draw.branches[-1].stop, draw.number
        if not asking and any(self.program.follows_answers(b.show_if) for b in draw.branches):
            return
        fixed = np.array([branch.fixed for branch in draw.branches])
        if not fixed.any():
            seats = seats[taken[seats, own] < draw.count]
        order = self._order(draw, seats, fixed)
        while (left := tried[seats, own] < len(fixed)).any():
            seats, order = seats[left], order[left]
            chosen = order[np.arange(len(seats)), tried[seats, own]]
            tried[seats, own] += 1
            enters = fixed[chosen] | (taken[seats, own] < draw.count)
            for number, members in groups_of(chosen):
                branch = draw.branches[number]
                # As in Qualtrics, a branch that its logic hides does not count as taken.
                if branch.show_if is not None:
                    enters[members] &= self.holds(branch.show_if, seats[members])
                going = seats[members[enters[members]]]
                at[going] = branch.start
                if not branch.fixed:
                    taken[going, own] += 1
                    self.state["arm"][going, own] = number
            seats, order = seats[~enters], order[~enters]

    def _order(self, draw: Draw, seats: Ints, fixed: Bools) -> Ints:
        free, own = np.flatnonzero(~fixed), draw.number
        scores = uniform(keyed(self.state["key"][seats, None], "draw", own, free))
        if draw.is_condition:
            arm = self.state["arm"][:, own]
            if draw.even and len(new := seats[arm[seats] < 0]):
                first = free[self._balanced(own, len(free), new)]
                scores[arm[seats] < 0] -= free == first[:, None]
            scores -= free == arm[seats, None]
        order = np.tile(np.arange(len(fixed)), (len(seats), 1))
        order[:, free] = free[scores.argsort(axis=1)]
        if own in self.orders:
            known = self.orders[own][seats]
            order = np.where(known[:, :1] < 0, order, known)
        return order

    def _balanced(self, draw: int, count: int, seats: Ints) -> Ints:
        """Permuted blocks, within each combination of earlier arms."""
        (block, place), cell = (
            np.divmod(self.state["rank"][seats], count),
            self.state["cell"][seats],
        )
        arms = np.arange(count)
        keys = keyed(keyed(self.state["seed"][seats], draw, cell, block)[:, None], arms)
        order = keys.argsort(axis=1)
        order[(block == 0) & (cell == 0)] = arms  # So that a table begins in the study's order.
        chosen: Ints = order[np.arange(len(seats)), place]
        self.state["rank"][seats] = block
        self.state["cell"][seats] = np.where((cell == 0) & (chosen == 0), 0, keyed(cell, chosen))
        return chosen

    def _ask(self, place: int, seats: Ints) -> Bools:
        part, shown = self.program.parts[place], self.state["shown"]
        offered = self._offered(part, seats)
        asked: Bools = offered != "[]"
        if part.row is not None:
            asked &= shown[seats, place] == DUE
        self.state["offered"][seats] = offered
        shown[seats[asked], place] = ASKED
        return asked

    def _offered(self, part: Subitem, seats: Ints) -> Texts:
        """What is left to choose from: a JSON list, a range, or blank for the whole scale."""
        item = part.item
        if item.kind == "categorical":
            return _listed(item, self._visible(item, seats))
        if item.kind not in ("multiple", "rank", "sum"):
            return np.full(len(seats), ANY_NUMBER * (item.kind == "number"), dtype=object)
        own = seats[:, None], np.array([self.program.places[other.name] for other in item.parts])
        answers, shown = self.state["answers"][own], self.state["shown"][own]
        due = (shown == DUE).sum(axis=1)
        if item.kind == "rank":
            ranks = np.arange(len(item.parts))
            unused = ~(answers[:, :, None] == ranks).any(axis=1)
            return _listed(item, unused & (ranks < (shown > 0).sum(axis=1)[:, None]))
        used = answers.clip(min=0).sum(axis=1)
        if item.kind == "sum":
            left = zip((item.total - used).tolist(), (due == 1).tolist(), strict=True)
            return np.array([f"{rest * last} to {rest}" for rest, last in left], dtype=object)
        assert part.row is not None
        alone = ((answers > 0) & [choice.exclusive for choice in item.choices]).any(axis=1)
        may = ~alone & (used < (1 if part.row.exclusive else item.most or len(item.parts)))
        return _listed(item, np.column_stack([~may | (due > item.least - used), may]))

    def _visible(self, item: Item, seats: Ints) -> Bools:
        visible = np.ones((len(seats), len(item.choices)), dtype=np.bool_)
        for place, choice in enumerate(item.choices):
            if choice.show_if:
                visible[:, place] = self._allows(choice.show_if, seats)
        if item.pick and not item.rows:
            fixed = np.array([choice.fixed for choice in item.choices])
            keys = keyed(self.state["key"][seats, None], item.name, np.arange(len(fixed)))
            places = (uniform(keys) + (fixed | ~visible)).argsort(axis=1).argsort(axis=1)
            visible &= fixed | (places < item.pick)
        return visible

    def _allows(self, source: str | None, seats: Ints) -> Bools:
        if source is None:
            return np.ones(len(seats), dtype=np.bool_)
        return self.holds(self.program.logic(source), seats)

    def holds(self, logic: Expression, seats: Ints, unwritten: bool = True) -> Bools:
        """`unwritten` stands where the logic tests the words of a stand-in that cannot write."""
        found = self._each(logic.references, seats, logic).astype(np.bool_)
        for reference in logic.references:
            place = self.program.places.get(reference)
            if place is not None and self.program.parts[place].item.kind == "text":
                asked = (self.state["shown"][seats, place] == ASKED) & ~self.state["real"][seats]
                found[asked & (self.state["written"][seats, place] == "")] = unwritten
        return found

    def piped(self, text: str, seats: Ints) -> Texts:
        known = (self.program.is_answer, self.program.is_field)
        named = [name for name in references(text) if any(has(name) for has in known)]

        def fill(values: tuple[str, ...]) -> str:
            given = dict(zip(named, values, strict=True))
            return filled(text, lambda name: given.get(name, f"{{{name}}}"))

        return self._each(named, seats, fill)

    def _each(self, named: list[str], seats: Ints, of: Callable[[tuple[str, ...]], Any]) -> Texts:
        """Worked out once for each combination of values."""
        if not named:
            return np.full(len(seats), of(()), dtype=object)
        rows = list(zip(*(self.values(name, seats) for name in named), strict=True))
        found = {row: of(row) for row in set(rows)}
        return np.array([found[row] for row in rows], dtype=object)

    def values(self, reference: str, seats: Ints) -> Texts:
        program, (name, aspect) = self.program, split(reference)
        if aspect == "random":
            keys = keyed(self.state["key"][seats], name, self.state["next"][seats])
            return uniform(keys).astype(str).astype(object)
        if program.is_answer(reference):
            if name in program.places:
                return self._answered(program.places[name], aspect, seats)
            return self._together(program.items[name], aspect, seats)
        own = np.full(len(seats), "", dtype=object)
        own = self.state["fields"][seats, program.fields[name]] if name in program.fields else own
        given = self.recorded[name][seats] if name in self.recorded else own
        return np.where(given == "", own, given)

    def _answered(self, place: int, aspect: str, seats: Ints) -> Texts:
        item, answers = self.program.parts[place].item, self.state["answers"][seats, place]
        if aspect in ("shown", "count"):
            met = answers >= 0 if aspect == "count" else self.state["shown"][seats, place] > 0
            return np.asarray(met.astype(int).astype(str).astype(object), dtype=object)
        scale = item.scale()
        words = scale.labels if aspect == "code" else scale.words or scale.labels
        found: Texts = np.array([*words, ""], dtype=object)[answers]
        if item.kind in ("text", "number"):
            written = self.state["written"][seats, place]
            found = np.where((written != "") | (item.kind == "text"), written, found)
        for number, members in groups_of(answers + 1) if item.piped and not aspect else ():
            if number and item.kind == "categorical":
                found[members] = self.piped(str(item.choices[number - 1].text), seats[members])
        return found

    def _together(self, item: Item, aspect: str, seats: Ints) -> Texts:
        """All the parts of an item: the options that were selected, or else each answer."""
        places = np.array([self.program.places[part.name] for part in item.parts], dtype=np.int64)
        answers = self.state["answers"][seats[:, None], places]
        given = answers == int(aspect != "unselected") if item.kind == "multiple" else answers >= 0
        if aspect in ("shown", "count") or not len(places):
            shown = self.state["shown"][seats[:, None], places].any(axis=1)
            numbers = given.sum(axis=1) if aspect == "count" else shown.astype(int)
            return np.asarray(numbers.astype(str), dtype=object)
        if item.kind == "multiple":
            texts = [self.piped(str(choice.text), seats) for choice in item.choices]
        else:
            texts = [self._answered(place, aspect, seats) for place in places]
        rows = np.where(given, np.column_stack(texts), "")
        return np.array([", ".join(filter(None, row)) for row in rows], dtype=object)


def _listed(item: Item, allowed: Bools) -> Texts:
    if allowed.all():
        return np.full(len(allowed), "", dtype=object)
    labels = np.array(item.scale().labels, dtype=object)
    kinds, kind = np.unique(allowed, axis=0, return_inverse=True)
    lists = ["" if row.all() else json.dumps([*labels[row]], ensure_ascii=False) for row in kinds]
    return np.array(lists, dtype=object)[kind.ravel()]
