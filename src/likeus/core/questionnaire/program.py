"""A flow laid out as a list of instructions, so that a person's place in it is one number."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from likeus.core.errors import nearest
from likeus.core.options import label_of, stays_last
from likeus.core.questionnaire.expressions import Expression, references, renamed, split
from likeus.core.questionnaire.items import FlowStep, Item, Subitem


@dataclass
class Ask:
    part: int


@dataclass
class Open:
    """The start of an item that has several parts."""

    item: Item


@dataclass
class Show:
    """A description; or with no text, a new page."""

    text: str | None
    id: str | None = None


@dataclass
class Assign:
    name: str
    value: str | Expression


@dataclass
class Jump:
    """Go to `to`, unless the logic holds."""

    to: int = 0
    unless: Expression | None = None
    leaves: bool = False
    """What the logic guards is a skip or an end."""
    screens: bool = False
    """It guards the end of the survey, with no closed question before that."""


@dataclass
class Branch:
    """One of the things that a `Draw` takes."""

    name: str
    id: str | None
    fixed: bool
    show_if: Expression | None
    start: int
    stop: int


@dataclass(eq=False)
class Draw:
    """Goes to its branches in random order, each of which comes back to it."""

    name: str
    id: str | None
    count: int
    even: bool
    is_condition: bool
    number: int
    branches: list[Branch] = field(default_factory=list)


Instruction = Ask | Open | Show | Assign | Jump | Draw
END = 2**30
_Rename = Callable[[str], str]


class Program:
    """Raises ValueError where the flow names something that does not exist."""

    def __init__(
        self, items: Sequence[Item], flow: Sequence[str | FlowStep], fields: Mapping[str, object]
    ) -> None:
        self.code: list[Instruction] = []
        self.parts: list[Subitem] = []
        self.places: dict[str, int] = {}
        """Each part's place in `parts`, by its name."""
        self.items: dict[str, Item] = {}
        """With a copy for each pass of a loop."""
        self.fields = {name: place for place, name in enumerate(fields)}
        self.draws: list[Draw] = []
        self._written = {item.name: item for item in items}
        self._skips: list[tuple[str, Jump]] = []
        self._expressions: dict[str, Expression] = {}
        for step in flow or [item.name for item in items]:
            self._step(step, "", str)
        if self._skips:
            raise ValueError(f"'skip_to' names '{self._skips[0][0]}', which does not come later")

    def logic(self, source: str) -> Expression:
        if source not in self._expressions:
            self._expressions[source] = Expression(source)
        return self._expressions[source]

    def is_field(self, reference: str) -> bool:
        name, aspect = split(reference)
        return aspect == "field" or (name in self.fields and not self.is_answer(name))

    def is_answer(self, reference: str) -> bool:
        name, aspect = split(reference)
        return aspect != "field" and (name in self.places or name in self.items)

    def check_references(self, in_order: bool) -> None:
        """With no flow to reorder them, items can refer only to earlier ones."""
        known = set(self.fields) if in_order else {*self.fields, *self.places, *self.items}
        for item in self.items.values():
            choices = [*item.choices, *(part.row for part in item.parts if part.row)]
            texts = [item.text, *(str(choice.text) for choice in choices)]
            named = [r for text in texts for r in references(text) if re.fullmatch(r"\w[\w-]*", r)]
            for source in filter(None, (item.show_if, *(choice.show_if for choice in choices))):
                named += self.logic(source).references
            self._check_known(named, known, f"Item '{item.name}' shows the answer to")
            known |= {item.name, *(part.name for part in item.parts)}
        self._check_known(self.tested, known, "The flow refers to")

    @property
    def tested(self) -> list[str]:
        """All that logic refers to."""
        return [name for logic in self._expressions.values() for name in logic.references]

    def _check_known(self, named: list[str], known: set[str], where: str) -> None:
        for name, aspect in map(split, named):
            if name not in known and aspect not in ("field", "random"):
                hint = nearest(name, known)
                raise ValueError(f"{where} '{name}', which is not an earlier item. {hint}")

    @cached_property
    def assigned_by(self) -> int:
        """The place after which no condition is drawn."""
        last = max((draw.number for draw in self.draws if draw.is_condition), default=-1)
        return max((draw.branches[-1].stop for draw in self.draws[: last + 1]), default=0)

    def follows_answers(self, logic: Expression | None) -> bool:
        return logic is not None and self._follows(logic.references, self._answered_fields)

    def needs_outside_data(self, logic: Expression) -> bool:
        """It tests no answer, and a field that nothing in the survey sets."""
        named = map(split, logic.references)
        unset = any(aspect == "field" and name not in self.fields for name, aspect in named)
        return unset and not self.follows_answers(logic)

    def _follows(self, named: list[str], fields: set[str]) -> bool:
        return any(self.is_answer(r) or split(r)[0] in fields for r in named)

    @cached_property
    def _answered_fields(self) -> set[str]:
        """Those whose value depends on what a person answers."""
        found: set[str] = set()
        until = 0
        for place, now in enumerate(self.code):
            if isinstance(now, Jump) and now.unless and self._follows(now.unless.references, found):
                until = max(until, now.to)
            elif isinstance(now, Draw):
                guards = (branch.show_if.references for branch in now.branches if branch.show_if)
                if any(self._follows(named, found) for named in guards):
                    until = max(until, now.branches[-1].stop)
            elif isinstance(now, Assign):
                value = now.value
                named = references(value) if isinstance(value, str) else value.references
                if place < until or self._follows(named, found):
                    found.add(now.name)
        return found

    def _step(self, step: str | FlowStep, prefix: str, new: _Rename, guarded: bool = False) -> None:
        if isinstance(step, str):
            self._item(self._copy(step, prefix, new), step, guarded)
            return
        self._arrive(step.name)
        start, guard = len(self.code), None if guarded else self._guard(step.show_if, new)
        if step.page:
            self.code.append(Show(None))
        for name, value in step.set.items():
            self._assign(name, renamed(value, new) if isinstance(value, str) else label_of(value))
        for name, source in step.compute.items():
            self._assign(name, self.logic(renamed(source, new)))
        if step.loop:
            self._loop(step)
        elif step.shuffle or step.pick:
            is_condition = step.pick == 1 and not prefix
            self._draw(step, [(child, prefix, new) for child in step.steps], is_condition)
        else:
            for child in step.steps:
                self._step(child, prefix, new)
        if step.skip_to or step.end:
            self.code.append(jump := Jump(END))
            self._skips += [(step.skip_to, jump)] if step.skip_to else []
        if guard:
            self._close(guard, start)

    def _guard(self, source: str | None, new: _Rename = str) -> Jump | None:
        if source is None:
            return None
        self.code.append(guard := Jump(unless=self.logic(renamed(source, new))))
        return guard

    def _close(self, guard: Jump, start: int) -> None:
        guard.to, body = len(self.code), self.code[start + 1 :]
        if body and isinstance(last := body[-1], Jump) and last.to == END:
            inner = any(isinstance(now, Jump) and now.unless and now.to == guard.to for now in body)
            asked = (self.parts[now.part].item for now in body if isinstance(now, Ask))
            guard.leaves = not inner and all(item.kind == "text" for item in asked)
            guard.screens = guard.leaves and not any(jump is last for _, jump in self._skips)

    def _arrive(self, name: str | None) -> None:
        for target, jump in self._skips:
            jump.to = len(self.code) if target == name else jump.to
        self._skips = [skip for skip in self._skips if skip[0] != name]

    def _assign(self, name: str, value: str | Expression) -> None:
        self.fields.setdefault(name, len(self.fields))
        self.code.append(Assign(name, value))

    def _copy(self, name: str, prefix: str, new: _Rename) -> Item:
        if name not in self._written:
            hint = nearest(name, self._written)
            raise ValueError(f"The flow names '{name}', which is not an item. {hint}")
        if prefix + name not in self.items:
            item = self._written[name].looped(prefix, new) if prefix else self._written[name]
            self.items[item.name] = item
            for part in item.parts:
                if part.name in self.places:
                    raise ValueError(f"Two items are named '{part.name}'")
                self.places[part.name] = len(self.parts)
                self.parts.append(part)
        return self.items[prefix + name]

    def _item(self, item: Item, name: str, guarded: bool) -> None:
        self._arrive(name)
        start, guard = len(self.code), None if guarded else self._guard(item.show_if)
        if item.kind == "description":
            self.code.append(Show(item.text, item.id))
        elif item.parts[0].row is None:
            self.code.append(Ask(self.places[item.name]))
        else:
            self._rows(item)
        if guard:
            self._close(guard, start)

    def _rows(self, item: Item) -> None:
        self.code.append(Open(item))
        if not (item.shuffle or item.pick):
            self.code += [Ask(self.places[part.name]) for part in item.parts]
            return
        home, draw = self._new_draw(FlowStep(name=item.name, id=item.name, pick=item.pick), False)
        rows = [part.row for part in item.parts if part.row]
        last = stays_last([str(row.text) for row in rows]) if item.id is None else ()
        for place, (part, row) in enumerate(zip(item.parts, rows, strict=True)):
            logic, at = self.logic(row.show_if) if row.show_if else None, len(self.code)
            fixed = row.fixed or place in last
            self.code += [Ask(self.places[part.name]), Jump(home)]
            draw.branches.append(Branch(part.name, str(place + 1), fixed, logic, at, at + 2))

    def _new_draw(self, step: FlowStep, is_condition: bool) -> tuple[int, Draw]:
        name = step.name or f"{sum(draw.is_condition for draw in self.draws) + 1}"
        draw = Draw(name, step.id, step.pick or END, step.even, is_condition, len(self.draws))
        self.draws.append(draw)
        self.code.append(draw)
        return len(self.code) - 1, draw

    def _draw(
        self,
        step: FlowStep,
        children: list[tuple[str | FlowStep, str, _Rename]],
        is_condition: bool,
    ) -> None:
        if not children:
            return
        free = sum(isinstance(child, str) or not child.fixed for child, _, _ in children)
        home, draw = self._new_draw(step, is_condition and free > 1)
        for place, (child, prefix, new) in enumerate(children, 1):
            start = len(self.code)
            self._step(child, prefix, new, guarded=True)
            self.code.append(Jump(home))
            if isinstance(child, str):
                source = self.items[prefix + child].show_if
                child = FlowStep(name=child, id=child)
            else:
                source = child.show_if and renamed(child.show_if, new)
            values = ", ".join(map(label_of, child.set.values()))
            first = next((name for name in child.steps if isinstance(name, str)), f"arm {place}")
            name = values or first if child.name is None else child.name
            logic = self.logic(source) if source else None
            draw.branches.append(Branch(name, child.id, child.fixed, logic, start, len(self.code)))

    def _loop(self, step: FlowStep) -> None:
        inside = [self._written[name] for name in _named(step) if name in self._written]
        own = {name for item in inside for name in (item.name, *(p.name for p in item.parts))}
        passes: list[tuple[str | FlowStep, str, _Rename]] = []
        for place, given in enumerate(step.loop, 1):
            values = dict(given)
            name, show_if = label_of(values.pop("name", place)), values.pop("show_if", None)

            def new(reference: str, prefix: str = f"{name}_") -> str:
                target, aspect = split(reference)
                return prefix + reference if target in own and aspect != "field" else reference

            one = FlowStep(
                set=values, steps=step.steps, page=True, show_if=show_if and str(show_if)
            )
            passes.append((one, f"{name}_", new))
        if step.shuffle or step.pick:
            self._draw(step, passes, False)
            return
        for one_pass in passes:
            self._step(*one_pass)


def _named(step: FlowStep) -> Iterator[str]:
    for child in step.steps:
        yield from [child] if isinstance(child, str) else _named(child)
