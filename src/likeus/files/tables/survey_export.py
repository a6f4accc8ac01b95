"""An export with one row a person, read by the questionnaire that they answered."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from likeus.core.arrays import Bools, Floats, Ints
from likeus.core.errors import InputError, first_few, warn
from likeus.core.options import label_of
from likeus.core.questionnaire import Questionnaire
from likeus.core.questionnaire.expressions import references, split
from likeus.core.questionnaire.items import Subitem, plain
from likeus.core.questionnaire.program import Ask, Assign, Branch, Draw, Jump, Show
from likeus.core.questionnaire.task import READ
from likeus.core.questionnaire.walk import Navigator, Texts, blank_state
from likeus.core.seeding import keyed
from likeus.core.task import OFFERED
from likeus.files.tables.sheet import SPACES, Sheet

ImportIds = Mapping[str, tuple[str, str | None]]
"""For each column, its ImportId and any choiceId."""
_UNANSWERED = ["", "-99"]
_BY_ORDER, _BY_FIELD = 1e8, 1e4
"""What the recorded order of display and embedded data count for, beside one answered column."""


def _key(text: str) -> str:
    """What is left of a name or a label after an export has dropped its spaces and marks."""
    return re.sub(r"\s+", "", label_of(text)).casefold()


@dataclass(eq=False)
class SurveyExport:
    sheet: Sheet
    survey: Questionnaire
    import_ids: ImportIds

    def answers(self) -> pl.DataFrame:
        """A row for each closed answer, in the order of asking. `seat` is its row of the sheet.

        Each person is walked through the survey again, which tells what they saw.
        """
        given = {name: own for name, own in self._given.items() if (own != "").any()}
        if not given:
            raise InputError(
                f"{self.sheet.name} has no answers to the questions of '{self.survey.label}', "
                f"such as {first_few(self.survey.item_names())}."
            )
        long = pl.concat(
            pl.DataFrame(
                {"seat": (seats := np.flatnonzero(own != "")), "choice": [*own[seats]]}
            ).with_columns(item=pl.lit(name))
            for name, own in given.items()
        )
        turns, doubted = self._replayed(given)
        keys = ["seat", "item"]
        turns = turns.unique(keys, keep="first", maintain_order=True).with_row_index("order")
        rows = long.join(turns, keys, "left").sort("seat", "order", nulls_last=True)
        arms = [name for name in rows.columns if name.startswith(("condition", "arm_"))]
        # An answer that the walk did not come to takes the arms of the one before.
        missed = pl.col("order").is_null()
        rows = rows.with_columns(
            pl.when(missed).then(pl.col(n).forward_fill().over("seat")).otherwise(n).alias(n)
            for n in arms
        )
        for draw, unknown in doubted:
            warn(
                f"{self.sheet.name} does not show which arm of {draw.name} {unknown.sum():,} of "
                f"{len(unknown):,} people had, so they have no condition. Export it with the "
                "viewing order of randomised surveys, or name its column with --condition."
            )
            known = ~pl.col("seat").is_in(np.flatnonzero(unknown).tolist())
            blanked = {f"arm_{draw.name}", *["condition"] * (draw in self.survey.factors)}
            # What they are taken to have read would be a guess too.
            untold = [
                n for n in rows.columns if n in blanked or n.startswith((READ, "seen_field_"))
            ]
            rows = rows.with_columns(pl.when(known).then(name) for name in untold)
        return rows.drop("order", OFFERED, strict=False)

    def _cells(self, column: str) -> Texts:
        text = self.sheet.cells[column].cast(pl.String).str.strip_chars(SPACES).fill_null("")
        return np.array(text.replace(_UNANSWERED, "").to_list(), dtype=object)

    @cached_property
    def _columns(self) -> dict[str, str]:
        """The column of each part, and of each item whose options share one."""
        by_id = {own: column for column, own in self.import_ids.items()}
        program = self.survey.program
        found: dict[str, str] = {}
        lists = [item for item in program.items.values() if item.kind == "multiple"]
        for part in (*program.parts, *(Subitem(item.name, item, None) for item in lists)):
            own, row = part.item.id, part.row.id if part.row else None
            joined = f"{own}_{row}" if row else str(own)
            for wanted in ((str(own), row), (joined, None), (f"{joined}_TEXT", None)):
                if wanted in by_id:
                    found.setdefault(part.name, by_id[wanted])
        taken = set(found.values())
        free = {_key(name): name for name in self.sheet.cells.columns if name not in taken}
        for name in (*program.places, *(item.name for item in lists)):
            if name not in found and _key(name) in free:
                found[name] = free[_key(name)]
        return found

    @cached_property
    def _raw(self) -> dict[str, Texts]:
        return {name: self._cells(column) for name, column in self._columns.items()}

    @cached_property
    def _spellings(self) -> dict[str, tuple[dict[str, str], dict[str, str]]]:
        """For each item with options, their labels by code and by text."""
        found = {}
        for item in self.survey.program.items.values():
            if item.kind not in ("categorical", "multiple"):
                continue
            names = [part.name for part in item.parts]
            labels = item.scale().labels if item.kind == "categorical" else names
            codes = [
                label_of(place if choice.code is None else choice.code)
                for place, choice in enumerate(item.choices, 1)
            ]
            times, pairs = Counter(codes), [*zip(item.choices, labels, codes, strict=True)]
            by_code = {code: label if times[code] == 1 else "" for _, label, code in pairs}
            by_text = {_key(plain(str(choice.text))): label for choice, label, _ in pairs}
            by_text |= {_key(c.exported): label for c, label, _ in pairs if c.exported}
            coded = any(choice.code is not None for choice in item.choices)
            found[item.name] = by_code if coded or item.kind == "multiple" else by_text, by_text
        return found

    @cached_property
    def _in_words(self) -> bool:
        """Nothing in the header says whether choices were exported as text or as codes."""
        lead = 0
        for part in self.survey.program.parts:
            if part.item.kind == "categorical" and part.name in self._raw:
                by_code, by_text = self._spellings[part.item.name]
                for cell, times in Counter(self._raw[part.name]).items():
                    lead += times * ((_key(cell) in by_text) - (_key(cell) in by_code))
        return lead > 0

    @cached_property
    def _given(self) -> dict[str, Texts]:
        """Each closed part's labels. What fits no option stays as it is, to be refused later."""
        found: dict[str, Texts] = {}
        for item in self.survey.program.items.values():
            if item.kind == "multiple":
                found |= self._ticked(item.name, item.parts)
            for part in item.parts if item.kind not in ("multiple", "text") else ():
                if (raw := self._raw.get(part.name)) is None:
                    continue
                labels = {cell: self._label(part, cell) for cell in set(raw) - {""}}
                if "" in labels.values():
                    warn(
                        f"{self.sheet.name}: '{part.name}' is left out, since its options share "
                        "codes. Export the choices as text to read it."
                    )
                    continue
                found[part.name] = np.array([labels.get(cell, "") for cell in raw], dtype=object)
        return found

    def _label(self, part: Subitem, cell: str) -> str:
        scale = part.item.scale()
        if part.item.kind == "categorical":
            by_code, by_text = self._spellings[part.item.name]
            return (by_code | by_text if self._in_words else by_text | by_code).get(
                _key(cell), cell
            )
        if part.item.kind == "numeric" and (nearest := scale.nearest(label_of(cell))) >= 0:
            # A slider's finest steps are not all options.
            inside = part.item.low <= float(cell) <= part.item.high
            return scale.labels[nearest] if inside else cell
        return (
            scale.labels[place] if not scale.binned and (place := scale.index(cell)) >= 0 else cell
        )

    def _ticked(self, name: str, parts: tuple[Subitem, ...]) -> dict[str, Texts]:
        """A box is unticked only for those who answered the question."""
        own = {part.name: self._raw[part.name] for part in parts if part.name in self._raw}
        ticked = {part: (raw != "") & (raw != "0") for part, raw in own.items()}
        if not own and name in self._raw:
            own = {name: self._raw[name]}
            chosen = {cell: self._listed(name, cell) for cell in set(own[name])}
            ticked = {p.name: np.array([p.name in chosen[c] for c in own[name]]) for p in parts}
        answered = np.any([raw != "" for raw in own.values()], axis=0)
        return {
            part: np.where(answered, np.where(boxes, "1", "0"), "").astype(object)
            for part, boxes in ticked.items()
        }

    def _listed(self, name: str, cell: str) -> set[str]:
        by_code, by_text = self._spellings[name]
        codes = [_key(code) for code in cell.split(",") if code]
        if not self._in_words and all(code in by_code for code in codes):
            return {by_code[code] for code in codes}
        found, rest = set(), f",{_key(cell)},"
        # The longest first, since a choice's text may hold commas and another choice's text.
        for text in sorted(by_text, key=len, reverse=True):
            if f",{text}," in rest:
                found.add(by_text[text])
                rest = rest.replace(f",{text},", ",", 1)
        if rest.strip(","):
            raise InputError(
                f"{self.sheet.name}: '{cell:.60}' in '{name}' is not among its options."
            )
        return found

    @cached_property
    def _fields(self) -> dict[str, Texts]:
        """The export's embedded data."""
        taken = set(self._columns.values())
        named = {name: name for name in self.sheet.cells.columns if name not in taken}
        named |= {own: column for column, (own, _) in self.import_ids.items()}
        wanted = {*self.survey.program.fields}
        for item in self.survey.program.items.values():
            texts = [item.text, *(part.template for part in item.parts)]
            wanted |= {split(name)[0] for text in texts for name in references(text)}
        wanted |= {split(name)[0] for name in self.survey.program.tested}
        return {name: self._cells(named[name]) for name in wanted if name in named}

    def _replayed(self, given: dict[str, Texts]) -> tuple[pl.DataFrame, list[tuple[Draw, Bools]]]:
        program, count = self.survey.program, self.sheet.cells.height
        state = blank_state(program, keyed("export", np.arange(count)), self.survey.fields)
        chosen = np.full((count, len(program.parts)), -1, dtype=np.int16)
        for name, labels in given.items():
            scale = self.survey.item(name).scale()
            chosen[:, program.places[name]] = scale.find(
                pl.Series(labels.tolist()).replace("", None)
            )
        for part in program.parts:
            if part.item.kind in ("text", "number") and part.name in self._raw:
                state["written"][:, program.places[part.name]] = self._raw[part.name]
        state["real"][:] = True
        orders = {draw.number: self._order(draw) for draw in program.draws}
        # Where the flow states a field's value, a later one in the export would be the wrong one.
        stated = {a.name for a in program.code if isinstance(a, Assign) and not _is_drawn(a)}
        recorded = {name: own for name, own in self._fields.items() if name not in stated}
        walk = Navigator(program, state, (), orders, recorded)
        walk.begin()
        turns, draws = [], [draw for draw in program.draws if draw.is_condition]
        exposed = np.zeros((count, len(draws)), dtype=np.bool_)
        while len(seats := walk.active):
            turns.append(self.survey.rows_of(walk))
            answers = chosen[seats, walk.asked(seats)].astype(np.int64)
            reached = state["tried"][seats][:, [draw.number for draw in draws]] > 0
            exposed[seats] |= reached & (answers >= 0)[:, None]
            walk.answer(seats, answers)
        # Who left before a randomiser keeps a random arm, as stand-ins do. It changed no answer.
        unknown = (
            (draw, exposed[:, place] & (orders[draw.number][:, 0] < 0))
            for place, draw in enumerate(draws)
        )
        nobody = pl.DataFrame(schema={"seat": pl.Int64, "item": pl.String})
        return pl.concat([nobody, *turns], how="diagonal"), [own for own in unknown if own[1].any()]

    def _order(self, draw: Draw) -> Ints:
        """Each person's order of a draw's branches; -1 where a condition cannot be told."""
        signs = [self._signs(branch) for branch in draw.branches]
        votes = np.column_stack([filled for filled, _ in signs]) + self._displayed(draw)
        free = np.flatnonzero([not branch.fixed for branch in draw.branches])
        order = np.tile(np.arange(len(signs)), (len(votes), 1))
        if not draw.is_condition:
            votes = np.where(votes >= _BY_ORDER / 2, votes // _BY_FIELD, votes > 0)
            order[:, free] = free[np.argsort(-votes[:, free], axis=1, kind="stable")]
            return order
        # Of branches that fit the answers equally, one may have left none of its own unanswered.
        whole = np.column_stack([~blank for _, blank in signs]) & self._went_on(draw)[:, None]
        votes = (votes + whole / 2)[:, free]
        order[:, free] = free[np.argsort(-votes, axis=1, kind="stable")]
        names = np.array([draw.branches[place].name for place in free])
        best = votes == votes.max(axis=1, keepdims=True)
        order[(best & (names != names[votes.argmax(axis=1), None])).any(axis=1)] = -1
        return order

    def _went_on(self, draw: Draw) -> Bools:
        filled, _ = self._answered(range(draw.branches[0].start, len(self.survey.program.code)))
        return filled > 0

    def _signs(self, branch: Branch) -> tuple[Floats, Bools]:
        """How much speaks for a branch, and whether any of its closed questions is blank."""
        code, places = self.survey.program.code, [*range(branch.start, branch.stop)]
        assigned = [
            (now.name, plain(now.value))
            for now in code[branch.start : branch.stop]
            if isinstance(now, Assign) and isinstance(now.value, str) and not references(now.value)
        ]
        values = dict(assigned) if len(dict(assigned)) == len(set(assigned)) else {}
        for place in range(branch.stop, len(code)) if values else ():
            if isinstance(now := code[place], Jump) and now.unless and now.unless.references:
                named = [split(name)[0] for name in now.unless.references]
                if values.keys() >= set(named) and now.unless([values[name] for name in named]):
                    places += range(place, now.to)
        filled, blank = self._answered(places)
        for name, value in set(assigned):
            if name in self._fields and value:
                filled += _BY_FIELD * (self._field_keys[name] == _key(value))
        return filled, blank

    @cached_property
    def _field_keys(self) -> dict[str, Texts]:
        return {n: np.array([*map(_key, own)], dtype=object) for n, own in self._fields.items()}

    def _answered(self, places: range | list[int]) -> tuple[Floats, Bools]:
        program = self.survey.program
        filled, blank = np.zeros(self.sheet.cells.height), np.zeros(self.sheet.cells.height, bool)
        inside = [program.code[place] for place in places]
        for part in {program.parts[now.part] for now in inside if isinstance(now, Ask)}:
            if (own := self._given.get(part.name, self._raw.get(part.name))) is not None:
                filled += own != ""
                blank |= (own == "") & (part.item.kind != "text")
        for timer in {now.id for now in inside if isinstance(now, Show)} & self._timers.keys():
            filled += self._timers[timer]
            blank |= ~self._timers[timer]
        return filled, blank

    @cached_property
    def _timers(self) -> dict[str | None, Bools]:
        return {
            own.removesuffix("_PAGE_SUBMIT"): self._cells(column) != ""
            for column, (own, _) in self.import_ids.items()
            if own.endswith("_PAGE_SUBMIT")
        }

    def _displayed(self, draw: Draw) -> Floats:
        """The order of display is a column for each branch, or one that lists them with |."""
        found = np.zeros((self.sheet.cells.height, len(draw.branches)))
        own = {_key(name): name for name in self.sheet.cells.columns if "_DO" in name}
        listed = own.get(_key(f"{draw.id}_DO"))
        lists = [_key(cell).split("|") for cell in self._cells(listed)] if listed else []
        for place, branch in enumerate(draw.branches if draw.id else ()):
            name, shown = _key(str(branch.id)), np.zeros(len(found))
            if column := own.get(_key(f"{draw.id}_DO_") + name):
                numbers = pl.Series(self._cells(column).tolist()).cast(pl.Float64, strict=False)
                shown = numbers.fill_null(0).to_numpy()
            elif lists:
                shown = np.array([row.index(name) + 1 if name in row else 0 for row in lists])
            found[:, place] = np.where(shown > 0, _BY_ORDER - _BY_FIELD * shown, 0)
        return found


def _is_drawn(assign: Assign) -> bool:
    value = assign.value
    named = references(value) if isinstance(value, str) else value.references
    return value == "" or any(name.endswith((":random", " value:field")) for name in named)
