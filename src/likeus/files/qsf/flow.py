"""A Qualtrics survey's flow and blocks, as the steps of a questionnaire."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from likeus.core.errors import InputError
from likeus.core.questionnaire.expressions import escaped, references, split
from likeus.files.qsf.content import DAMAGE, Json, at, entries, is_on, number, table
from likeus.files.qsf.questions import UNSEEN, QuestionReader, arrangement, both
from likeus.files.qsf.references import LOOP_COUNT, LOOP_NUMBER, Found, Translator, count
from likeus.files.text import read_text

SUFFIX = ".qsf"
LONGEST_NAME = 40
MOST_DRAWN_ARMS = 12
MOST_PASSES = 1000
_BLOCKS = ("Block", "Standard", "Default")
_RANDOMISERS = ("BlockRandomizer", "Randomizer")
_DRAWN = re.compile(r"\s*\$\{rand://int/(-?\d+):(-?\d+)\}\s*")


@dataclass(frozen=True)
class QualtricsSurvey:
    keys: Json
    """Those of a `Questionnaire`."""
    caveats: dict[str, list[str]]
    """For each thing that cannot be run, the questions or elements of the flow that have it."""


def read_qsf(path: Path) -> QualtricsSurvey:
    try:
        content = table(json.loads(read_text(path), strict=False))
    except (ValueError, RecursionError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{path} is not a Qualtrics survey file: {error}.") from None
    elements: dict[str, list[object]] = {}
    for element in entries(content.get("SurveyElements")):
        kind, payload = str(element.get("Element")), element.get("Payload")
        if kind == "SQ" and isinstance(payload, dict):
            payload["QuestionID"] = payload.get("QuestionID") or element.get("PrimaryAttribute")
        elements.setdefault(kind, []).append(payload)
    if not {"FL", "BL", "SQ"} <= elements.keys():
        raise InputError(
            f"{path} has no flow, blocks or questions. In Qualtrics, choose Tools, Import/Export, "
            "Export survey."
        )
    questions = {str(own.get("QuestionID")): own for own in entries(elements["SQ"])}
    blocks = {str(own.get("ID")): own for part in elements["BL"] for own in entries(part)}
    found = Found()
    try:
        for reading in range(3):
            # A question that has the name of a loop's copy is renamed, and logic must learn that.
            copies = found.copies()
            if reading == 2 and not found.clashed:
                break
            own = Found(clashed=bool(copies & found.names), names=copies)
            reader = _FlowReader(blocks, Translator(questions, found, own))
            flow = reader.steps(table(elements["FL"][0]))
            flow, found = [*reader.outside_arms(flow), *flow], reader.translator.found
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except DAMAGE as error:
        place = reader.translator.where
        raise InputError(f"{path} is damaged at {place}: {error!r:.100}.") from None
    reader.note_unset(flow)
    keys = {"title": path.stem, "items": reader.items, "flow": flow}
    return QualtricsSurvey(keys, {what: [*where] for what, where in found.caveats.items()})


class _FlowReader:
    def __init__(self, blocks: dict[str, Json], translator: Translator) -> None:
        self.blocks, self.translator = blocks, translator
        self.items: list[Json] = []
        self._read: dict[str, Json] = {}
        """Each block's step. The flow may come to a block in several places."""

    def steps(self, parent: Json) -> list[Json]:
        return [self._step(element) for element in entries(parent.get("Flow"))]

    def _step(self, element: Json) -> Json:
        kind, translator = str(element.get("Type")), self.translator
        translator.where = name = str(element.get("FlowID") or kind)
        if kind in _BLOCKS:
            return self._block(str(element.get("ID")))
        if kind in _RANDOMISERS:
            return self._randomiser(element)
        if kind == "EmbeddedData":
            return {"id": name, "steps": [*self._assignments(element)]}
        if kind == "EndSurvey":
            return {"id": name, "end": True}
        if kind not in ("Branch", "Group"):
            translator.caveat(f"the flow's element {kind} is passed over")
        step: Json = {"id": name}
        if kind == "Branch":
            step["show_if"] = translator.logic(element.get("BranchLogic")) or "False"
        computed, translator.computed = translator.computed, {}
        return _after(computed, step | {"steps": self.steps(element)})

    def _computing(self, step: Json) -> Json:
        computed, self.translator.computed = self.translator.computed, {}
        return _after(computed, step)

    def outside_arms(self, flow: list[Json]) -> Iterator[Json]:
        """A field that nothing sets, and whose values lead different ways, is a condition."""
        assigned = {name for step in _all_steps(flow) for name in _set_by(step)}
        for name, values in self.translator.found.compared.items():
            if name not in assigned and len(values) > 1 and not re.search("^Q_|[{}\n]", name):
                self.translator.where = name
                self.translator.caveat(_OUTSIDE)
                self.translator.found.factors += 1
                arms = [{"name": self._told({name: v}), "set": {name: escaped(v)}} for v in values]
                yield {"name": name, "show_if": f"{{{name}:field}} == ''", "pick": 1, "steps": arms}

    def _assignments(self, element: Json) -> Iterator[Json]:
        for entry in entries(element.get("EmbeddedData")):
            name, value = str(entry.get("Field") or "").strip(), entry.get("Value")
            if not name or value is None or entry.get("Type") == "Recipient":
                continue
            drawn = _DRAWN.fullmatch(str(value))
            if drawn and 0 < int(drawn[2]) - int(drawn[1]) < MOST_DRAWN_ARMS:
                values = range(int(drawn[1]), int(drawn[2]) + 1)
                arms = [{"name": self._told({name: str(n)}), "set": {name: n}} for n in values]
                self.translator.found.factors += 1
                yield {"name": name, "pick": 1, "even": False, "steps": arms}
                continue
            step = {"set": {name: self.translator.text(value)}}
            yield self._computing({"steps": [step]}) if self.translator.computed else step

    def _randomiser(self, element: Json) -> Json:
        if number(element.get("SubSet")) == 0:
            self.translator.caveat("a randomiser that presents no elements is passed over")
            return {}
        children, steps = entries(element.get("Flow")), self.steps(element)
        name, pick = str(element.get("FlowID")), count(element.get("SubSet")) or len(steps)
        step: Json = {"id": name, "name": name, "shuffle": True, "steps": steps}
        assigned = [_assigned(own) for own in steps]
        only_data = all(child.get("Type") == "EmbeddedData" for child in children)
        if pick > 1 and only_data and set.intersection(*map(set, assigned or [{}])):
            # Each overwrites the one before, so the last is the arm and the order says no more.
            pick, step["id"] = 1, None
        if pick >= len(steps):
            return step
        step |= {"pick": pick, "even": is_on(element.get("EvenPresentation"))}
        if pick == 1:
            self.translator.found.factors += 1
            varying = [f for f in assigned[0] if len({own.get(f) for own in assigned}) > 1]
            step["name"] = varying[0] if len(varying) == 1 else name
            names = self._arm_names(children, steps, assigned)
            step["steps"] = [own | {"name": n} for own, n in zip(steps, names, strict=True)]
        return step

    def _arm_names(
        self, children: list[Json], steps: list[Json], assigned: list[dict[str, str]]
    ) -> list[str]:
        """By the embedded data that an arm sets, or else by its group or its blocks."""
        blocks = [[self._read[key]["name"] for key in _blocks_in(child)] for child in children]
        names, contents = [], []
        for child, step, own, inside in zip(children, steps, assigned, blocks, strict=True):
            values = {
                name: value
                for name, value in own.items()
                if any(other.get(name) != value for other in assigned)
                if 0 < len(value) <= LONGEST_NAME and not references(value)
            }
            group = str(child.get("Description") or "") if child.get("Type") == "Group" else ""
            group = "" if re.fullmatch(r"(Untitled )?Group\s*\d*", group) else group.strip()
            distinct = [b for b in dict.fromkeys(inside) if any(b not in other for other in blocks)]
            nested = '"pick": 1,' in json.dumps(step)
            fallback = "" if nested else " + ".join(distinct[:3]) or str(child.get("FlowID"))
            names.append(self._told(dict([*values.items()][:2])) or group or fallback)
            contents.append((own, sorted(inside)))
        return [
            f"{name} ({child.get('FlowID')})"
            if name
            and any(n == name and c != content for n, c in zip(names, contents, strict=True))
            else name
            for name, content, child in zip(names, contents, children, strict=True)
        ]

    def _told(self, values: dict[str, str]) -> str:
        alone = self.translator.known.factors == 1
        return ", ".join(value if alone else f"{name}={value}" for name, value in values.items())

    def _block(self, key: str) -> Json:
        if key not in self._read:
            block = self.blocks.get(key, {})
            if not block:
                self.translator.caveat("a block that is not in the file is passed over")
            described = " ".join(str(block.get("Description") or key).split())
            taken = [own["name"] for own in self._read.values() if own["id"] == described]
            name = f"{described} ({len(taken) + 1})" if taken else described
            self._read[key] = {"name": name, "id": described} | self._read_block(block, key)
        return self._read[key]

    def _read_block(self, block: Json, key: str) -> Json:
        options, translator = at(block, "Options"), self.translator
        listed = entries(block.get("BlockElements"))
        named = [str(element["QuestionID"]) for element in listed if element.get("QuestionID")]
        asked = [name for name in named if name in translator.questions]
        for translator.where in (name for name in named if name not in asked):
            translator.caveat("a question that is not in the file is passed over")
        translator.where = described = str(block.get("Description") or key)
        loop = self._loop(options)
        translator.looping = frozenset(asked if loop else ())
        translator.found.passes |= {q: [own["name"] for own in loop["loop"]] for q in asked if loop}
        kind = str(options.get("RandomizeQuestions"))
        order, moving, pick = arrangement(asked, kind, at(options, "Randomization"))
        steps: list[Json] = []
        if moving:
            skips = {str(e.get("QuestionID")): e.get("SkipLogic") for e in listed}
            each = [
                self._question(q, skips[q], [], key) | {"fixed": q not in moving} for q in order
            ]
            translator.found.factors += pick == 1 and len(moving) > 1 and not loop
            drawn = {"id": described, "name": described, "shuffle": True, "pick": pick}
            steps = [drawn | {"even": is_on(at(options, "Randomization").get("EvenPresentation"))}]
            steps[0]["steps"] = each
        for element in () if moving else listed:
            if (name := str(element.get("QuestionID"))) in order:
                later = order[order.index(name) + 1 :]
                own = self._question(name, element.get("SkipLogic"), later, key)
                steps.append(own | {"name": name})
            elif element.get("Type") == "Page Break":
                steps.append({"page": True})
        steps.append({"name": f"end of {key}"})
        translator.looping = frozenset()
        if not loop:
            return {"page": True, "steps": steps}
        counting = {"compute": {LOOP_NUMBER: f"{{{LOOP_NUMBER}:field}} + 1"}}
        first = {LOOP_NUMBER: 0, LOOP_COUNT: min(loop["pick"] or MOST_PASSES, len(loop["loop"]))}
        return {"set": first, "steps": [loop | {"steps": [counting, *steps]}]}

    def _loop(self, options: Json) -> Json:
        given, translator = at(options, "LoopingOptions"), self.translator
        if options.get("Looping") not in ("Static", "Question"):
            return {}
        static = {name: table(own) for name, own in at(given, "Static").items()}
        locator = str(given.get("Locator"))
        passes: dict[str, tuple[Json, str | None]] = {n: (own, None) for n, own in static.items()}
        if options["Looping"] == "Question" and "MergeOnNumericResponse" in locator:
            most = count(locator.partition("v=")[2]) or len(static)
            source = str(given.get("QID"))
            typed = translator.value(f"q://{source}/ChoiceTextEntryValue")
            # A count that the author filled in is a way to fix the number of passes.
            free = (source,) in translator.known.targets and typed is not None
            free &= not at(translator.questions.get(source), "DefaultChoices")
            passes = {
                str(n): ({"1": n} | static.get(str(n), {}), f"{typed} >= {n}" if free else None)
                for n in range(1, min(most, MOST_PASSES) + 1)
            }
        elif options["Looping"] == "Question":
            passes = {
                name: (static.get(name, {}) | {"1": choice.get("Display")}, logic)
                for name, (choice, logic) in (translator.among(locator) or {}).items()
            }
        if not passes:
            translator.caveat("a loop with no list in the file is run once")
            return {}
        fields = dict.fromkeys(name for own, _ in passes.values() for name in own)
        loop = [
            {f"loop {field}": translator.text(own.get(field)) for field in fields}
            | {"name": name, **({"show_if": logic} if logic else {})}
            for name, (own, logic) in passes.items()
        ]
        kind = str(given.get("Randomization")).lower()
        pick = count(given.get("TotalRandSubset")) if kind == "subset" else None
        return {"loop": loop, "shuffle": kind in ("all", "subset"), "pick": pick}

    def _question(self, key: str, skips: object, later: list[str], block: str) -> Json:
        translator, payload = self.translator, self.translator.questions[key]
        translator.where = tag = str(payload.get("DataExportTag") or key).strip() or key
        items = QuestionReader(payload, translator, key, tag).items()
        self.items += items
        steps: list[Any] = [item["name"] for item in items]
        if key in translator.known.watched:
            steps.append({"set": {f"{key} shown": 1}})
        for skip in entries(skips):
            target = str(skip.get("SkipToDestination"))
            test = {"LogicType": "Question", "LeftOperand": skip.get("Locator")}
            test["LeftOperand"] = test["LeftOperand"] or skip.get("ChoiceLocator")
            test |= {"Operator": skip.get("Condition"), "RightOperand": skip.get("Value")}
            unseen = payload.get("QuestionType") in UNSEEN
            logic = "False" if unseen else translator.test(test)
            if target == "ENDOFSURVEY":
                steps.append({"show_if": logic, "end": True})
            elif target == "ENDOFBLOCK" or target in later:
                to = target if target in later else f"end of {block}"
                steps.append({"show_if": logic, "skip_to": to})
            if unseen or target not in ("ENDOFSURVEY", "ENDOFBLOCK", *later):
                translator.caveat("skip logic that cannot be followed is passed over")
        shown = (translator.logic(payload.get(f"{p}DisplayLogic")) for p in ("", "InPage"))
        return self._computing({"name": tag, "id": tag, "show_if": both(*shown), "steps": steps})

    def note_unset(self, flow: list[Json]) -> None:
        """Fields that are piped but never set come from a link, a contact list or a script."""
        known = {name for step in _all_steps(flow) for name in _set_by(step)} | {"nothing"}
        valued = {
            name
            for step in _all_steps(flow)
            for name, value in step.get("set", {}).items()
            if any(split(own)[0] not in known for own in references(str(value)))
        }
        for item in self.items:
            choices = (*item.get("options", ()), *item.get("rows", ()))
            named = map(split, references(" ".join(own["text"] for own in (item, *choices))))
            if any(aspect == "field" and (n not in known or n in valued) for n, aspect in named):
                self.translator.where = item["name"]
                self.translator.caveat(_UNSET)
        for step in _all_steps(flow):
            named = map(split, references(step.get("show_if") or ""))
            if any(a == "field" and n not in known and not n.endswith(" shown") for n, a in named):
                self.translator.where = str(step.get("id"))
                self.translator.caveat(_UNSET)


_UNSET = "embedded data that a link or a script would set is blank, unless `fields` gives it"

_OUTSIDE = "a condition that a link or a script would set is drawn evenly, unless `fields` gives it"


def _after(computed: dict[str, str], step: Json) -> Json:
    """A step's own `show_if` is tested before it computes anything."""
    if not computed.keys() & {split(name)[0] for name in references(step.get("show_if") or "")}:
        return step | {"compute": computed} if computed else step
    return {"name": step.get("name"), "id": step.get("id"), "compute": computed, "steps": [step]}


def _all_steps(steps: list[Any]) -> Iterator[Json]:
    for step in steps:
        if isinstance(step, dict):
            yield step
            yield from _all_steps(step.get("steps", []))


def _set_by(step: Json) -> list[str]:
    return [*step.get("set", ()), *step.get("compute", ()), *(step.get("loop") or [()])[0]]


def _assigned(step: Json) -> dict[str, str]:
    """The embedded data that everyone who takes a step is given."""
    found = {name: str(value) for name, value in step.get("set", {}).items()}
    for child in () if step.get("pick") or step.get("loop") else step.get("steps", ()):
        if isinstance(child, dict) and not child.get("show_if"):
            found |= _assigned(child)
    return {name: value for name, value in found.items() if name not in (LOOP_NUMBER, LOOP_COUNT)}


def _blocks_in(element: Json) -> Iterator[str]:
    if element.get("Type") in _BLOCKS:
        yield str(element.get("ID"))
    for child in entries(element.get("Flow")):
        yield from _blocks_in(child)
