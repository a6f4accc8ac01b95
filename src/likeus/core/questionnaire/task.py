"""A survey experiment: items and a flow, with no code."""

import json
import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, field_validator, model_validator

from likeus.core.arrays import Ints, Keys, groups_of
from likeus.core.errors import nearest
from likeus.core.options import Options, label_of
from likeus.core.questionnaire.expressions import filled, references, split
from likeus.core.questionnaire.facts import asks_for_a_fact
from likeus.core.questionnaire.items import FlowStep, Item, Subitem, parsed_steps
from likeus.core.questionnaire.program import Draw, Jump, Program
from likeus.core.questionnaire.walk import ANY_NUMBER, TEXTS, Navigator, Texts, blank_state
from likeus.core.seeding import keyed, uniform
from likeus.core.task import OFFERED, Row, State, Task

READ = "seen_text"
"""The descriptions that a person read since their last answer."""
ARM = "arm_"
FEWEST_LEFT = 0.15
"""Screening is followed while at least this share of random stand-ins would get through."""
MOST_CONDITIONS = 64
_TRIALS = 1000


class Questionnaire(Task):
    """Items asked along a flow, after a stimulus that a condition may replace."""

    name = "questionnaire"
    unrecorded = ("title", "introduction", "items", "flow", "fields", "screening", "facts")

    title: str
    introduction: str = ""
    stimulus: str = ""
    items: tuple[Item, ...] = Field(min_length=1)
    flow: tuple[str | FlowStep, ...] = ()
    """Without one, the items are asked in order."""
    fields: dict[str, str | float] = Field(default_factory=dict)
    """Embedded data as it is at the start."""
    screening: Literal["auto", "all", "none"] = "auto"
    """Which of the checks that end the survey apply to stand-ins."""
    facts: tuple[str, ...] | None = None
    """Items that calibration leaves as answered. By default, those that screen or ask for facts."""

    @field_validator("flow", mode="before")
    @classmethod
    def _tables(cls, entries: Any) -> Any:
        return parsed_steps(entries)

    @field_validator("facts", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        return [n.strip() for n in given.split(",") if n] if isinstance(given, str) else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        names: set[str] = set()
        for item in self.items:
            if item.name in names:
                raise ValueError(f"Two items are named '{item.name}'")
            names.add(item.name)
        if stray := sorted(set(self.facts or ()) - names - self.program.places.keys()):
            raise ValueError(f"'facts' names '{stray[0]}'. {nearest(stray[0], names)}")
        self.program.check_references(in_order=not self.flow)
        if not self.program.parts:
            raise ValueError("It asks no question")
        return self

    def __hash__(self) -> int:
        return hash((self.title, self.stimulus))

    @property
    def label(self) -> str:
        return self.title

    @cached_property
    def program(self) -> Program:
        return Program(self.items, self.flow, self.fields)

    def part(self, name: str | None) -> Subitem:
        """What a row's `item` names."""
        parts, places = self.program.parts, self.program.places
        if name is None and len(parts) == 1:
            return parts[0]
        if name not in places:
            hint = nearest(name or "", places)
            raise KeyError(f"'{self.title}' has no item '{name or ''}'. {hint}")
        return parts[places[name]]

    def item(self, name: str | None) -> Item:
        return self.part(name).item

    def item_names(self) -> list[str]:
        return list(self.program.places)

    def open_items(self) -> dict[str, Options]:
        return {p.name: p.item.scale() for p in self.program.parts if p.item.kind == "number"}

    def variant(self, row: Row) -> Self:
        same = row.get("seen_stimulus") in (None, self.stimulus)
        return self if same else super().variant(row)

    def particulars(self, row: Row) -> dict[str, Any]:
        name = row.get("item")
        known = [self.part(name)] if name in self.program.places else []
        asked = self.program.parts if name is None else known
        scales = (part.item.scale() for part in asked)
        wording = " ".join(
            f"{part.name}: {part.template} {scale.words or scale.labels}"
            for part, scale in zip(asked, scales, strict=True)
        )
        return {"introduction": self.introduction, "stimulus": self.stimulus, "item": wording}

    @cached_property
    def screens(self) -> list[int]:
        """The places of the logic that ends the survey on account of an answer."""
        return [
            place
            for place, now in enumerate(self.program.code)
            if isinstance(now, Jump) and now.screens and self.program.follows_answers(now.unless)
        ]

    def is_calibrated(self, item: str | None) -> bool:
        return item not in self.uncalibrated

    @cached_property
    def uncalibrated(self) -> frozenset[str | None]:
        """Facts, and numbers with no upper limit, whose scale is not known."""
        tests = (self.program.code[place] for place in self.screens)
        read = (r for j in tests if isinstance(j, Jump) and j.unless for r in j.unless.references)
        named = {split(name)[0] for name in read} if self.facts is None else set(self.facts)
        return frozenset(
            part.name
            for part in self.program.parts
            if named & {part.name, part.item.name}
            or (self.facts is None and asks_for_a_fact(part.template))
            or (part.item.kind == "number" and "high" not in part.item.model_fields_set)
        )

    @cached_property
    def waived(self) -> list[int]:
        """The screens that would send away nearly all who guess, or who cannot write."""
        if self.screening != "auto" or not self.screens:
            return self.screens if self.screening == "none" else []
        keys = keyed("screening", np.arange(_TRIALS))
        walk = Navigator(self.program, blank_state(self.program, keys, self.fields), self.screens)
        walk.state["written"][:] = "?"
        walk.advance()
        while len(seats := np.flatnonzero(walk.state["next"] <= self.screens[-1])):
            asked = walk.asked(seats)
            sizes = np.array([len(self.program.parts[place].item.scale()) for place in asked])
            walk.answer(seats, (uniform(keyed(keys[seats], asked)) * sizes).astype(np.int64))
        waived, left = [], np.ones(_TRIALS, dtype=np.bool_)
        for place, screened in sorted(walk.screened.items()):
            if (left & ~screened).mean() < FEWEST_LEFT:
                waived.append(place)
            else:
                left &= ~screened
        return waived

    def caveats(self) -> list[str]:
        """Where stand-ins do not go through it as its author wrote it."""
        found = []
        if self.screening == "auto" and self.waived:
            tests = (self.program.code[place] for place in self.waived)
            named = (
                r for j in tests if isinstance(j, Jump) and j.unless for r in j.unless.references
            )
            found.append(
                "stand-ins go on after a failed check that few would pass by chance, unless "
                f"`screening` is 'all': {', '.join(dict.fromkeys(split(r)[0] for r in named))}"
            )
        if rest := [d.name for d in self.program.draws if d.is_condition and d not in self.factors]:
            found.append(
                f"there would be over {MOST_CONDITIONS} conditions, so some randomisers are only "
                f"in the {ARM}* columns: {', '.join(dict.fromkeys(rest))}"
            )
        return found

    def walk(self, state: State) -> Navigator:
        return Navigator(self.program, state, self.waived)

    def start(self, keys: Keys) -> State:
        self.walk(state := blank_state(self.program, keys, self.fields)).begin()
        return state

    def enrol(self, keys: Keys, numbers: Ints, seed: int, real: bool = False) -> State:
        state = blank_state(self.program, keys, self.fields)
        state["rank"][:], state["seed"][:], state["real"][:] = numbers, keyed(seed), real
        self.walk(state).begin()
        return state

    def upgraded(self, state: State) -> State:
        """A saved state, which has text at a fixed width, or only `next` and `answers`."""
        state = blank_state(self.program, keyed(state["next"]), self.fields) | state
        return state | {name: state[name].astype(object) for name in TEXTS}

    def turn(self, state: State) -> pl.DataFrame:
        return self.rows_of(self.walk(state))

    def rows_of(self, walk: Navigator) -> pl.DataFrame:
        if not len(seats := walk.active):
            return pl.DataFrame()
        asked = walk.asked(seats)
        texts = {READ: walk.state["unread"][seats], OFFERED: walk.state["offered"][seats]}
        for place, members in groups_of(asked):
            for reference in references(self.program.parts[place].template):
                if column := self._column(reference):
                    own = texts.setdefault(column, np.full(len(seats), "", dtype=object))
                    own[members] = walk.values(reference, seats[members])
        texts |= self._arms(walk.state["arm"][seats])
        filled_in = (
            pl.Series(name, own.tolist(), dtype=pl.String).scatter(np.flatnonzero(blank), None)
            for name, own in texts.items()
            if not (blank := own == "").all()
        )
        return pl.DataFrame([pl.Series("seat", seats), self._names.gather(asked), *filled_in])

    @cached_property
    def _names(self) -> pl.Series:
        return pl.Series("item", self.item_names())

    def _column(self, reference: str) -> str | None:
        if self.program.is_field(reference):
            return f"seen_field_{split(reference)[0]}"
        return f"seen_answer_{reference}" if self.program.is_answer(reference) else None

    @cached_property
    def factors(self) -> list[Draw]:
        """The draws that make up the condition: as many as leave people enough in each."""
        draws = [draw for draw in self.program.draws if draw.is_condition]
        if math.prod(len(draw.branches) for draw in draws) > MOST_CONDITIONS:
            state = blank_state(self.program, keyed("arms", np.arange(_TRIALS)), self.fields)
            Navigator(self.program, state).advance(asking=False)
            kinds = np.unique(state["arm"], axis=0).tolist()
            # Those that only some answers lead to go first, and then the last ones.
            late = [draw for draw in draws if state["arm"][:, draw.number].max() < 0]
            while draws[1:]:
                planned = len({_condition(draws, row) for row in kinds})
                if planned * (1 + sum(len(draw.branches) for draw in late)) <= MOST_CONDITIONS:
                    break
                draws.remove(late.pop() if late else draws[-1])
        return draws

    def _arms(self, arms: Ints) -> dict[str, Texts]:
        """The condition, and each draw's arm."""
        if not self.factors:
            return {}
        draws = [draw for draw in self.program.draws if draw.is_condition]
        _, firsts, kind = np.unique(
            arms[:, [draw.number for draw in draws]], axis=0, return_index=True, return_inverse=True
        )
        found: dict[str, Texts] = {}
        for place, row in enumerate(arms[firsts].tolist()):
            names = {"condition": _condition(self.factors, row)}
            for draw in (draw for draw in draws if row[draw.number] >= 0):
                name = draw.branches[row[draw.number]].name
                names[ARM + draw.name] = name.removeprefix(f"{draw.name}=")
            for column, name in names.items():
                found.setdefault(column, np.full(len(firsts), "", dtype=object))[place] = name
        return {column: own[kind.ravel()] for column, own in found.items()}

    def played_columns(self) -> set[str]:
        named = (r for part in self.program.parts for r in references(part.template))
        return {READ, *filter(None, map(self._column, named)), *["condition"] * bool(self.factors)}

    def hear(self, state: State, seats: Ints, notes: pl.DataFrame) -> None:
        if "outcome_text" in notes and state["written"].size:
            written = notes["outcome_text"].cast(pl.String).fill_null("").to_list()
            state["written"][seats, self.walk(state).asked(seats)] = written

    def step(self, state: State, turn: pl.DataFrame, answers: Ints) -> None:
        walk, seats, answers = self.walk(state), turn["seat"].to_numpy(), answers.copy()
        offered, asked = state["offered"][seats], walk.asked(seats)
        for place in np.flatnonzero((offered != "") & (answers >= 0)).tolist():
            whole = self.program.parts[asked[place]].item.scale()
            answers[place] = whole.index(_narrowed(whole, offered[place]).labels[answers[place]])
        walk.answer(seats, answers)

    def options(self, row: Row) -> Options | None:
        item = self.item(row.get("item"))
        if offered := row.get(OFFERED):
            return _narrowed(item.scale(), offered)
        return None if item.kind == "number" else item.scale()

    def instructions(self, role: str | None) -> str:
        return "\n\n".join(text for text in (self.introduction, self.stimulus) if text)

    def question(self, row: Row) -> str:
        part = self.part(row.get("item"))

        def seen(reference: str) -> str:
            if (column := self._column(reference)) is None:
                return f"{{{reference}}}"
            if (value := row.get(column)) is None:
                return "(no answer)" * column.startswith("seen_answer_")
            return label_of(value) if isinstance(value, float) else str(value)

        text = filled(part.template, seen)
        anchors = ", ".join(f"{point} = {words}" for point, words in part.item.anchors.items())
        text = f"{text} ({anchors})" if anchors else text
        return text if row.get(READ) is None else f"{row[READ]}\n\n{text}"

    def recap(self, row: Row) -> str:
        scale, answer = self.item(row.get("item")).scale(), row["choice"]
        if scale.written:
            return f"{self.question(row)} You wrote: {row.get('outcome_text') or '(nothing)'}"
        if scale.words and (place := scale.index(answer)) >= 0:
            answer = scale.words[place]
        return f"{self.question(row)} You answered {answer}."

    def unworded(self, row: Row) -> dict[str, Any]:
        """What a user's table says that people saw, and the wording does not show."""
        own = (READ, "seen_answer_", "seen_field_", *self.parameter_columns())
        return {
            name.removeprefix("seen_"): value
            for name, value in sorted(row.items())
            if name.startswith("seen_") and value is not None
            if name not in own and not name.startswith(own[1:3])
        }


def _condition(draws: list[Draw], arms: list[int]) -> str:
    """The same arms make the same condition, in whichever order a person met them."""
    choices = [{branch.name for branch in draw.branches} for draw in draws]
    taken = [
        (choices.index(own), draw.number, draw.branches[arms[draw.number]].name)
        for draw, own in zip(draws, choices, strict=True)
        if arms[draw.number] >= 0
    ]
    return ", ".join(name for _, _, name in sorted(taken) if name)


def abridged(recaps: Sequence[str]) -> tuple[str, ...]:
    """Without the paragraphs that each repeats from the one before, as a matrix's rows do."""
    found: list[str] = []
    before: list[str] = []
    for recap in recaps:
        *lead, last = recap.split("\n\n")
        found.append(last if lead and before[-len(lead) :] == lead else recap)
        before = lead
    return tuple(found)


@lru_cache(maxsize=4096)
def _narrowed(whole: Options, offered: str) -> Options:
    if offered == ANY_NUMBER:
        return whole
    if offered.startswith("["):
        return whole.only(json.loads(offered))
    return Options.span(*map(int, offered.split(" to ")))
