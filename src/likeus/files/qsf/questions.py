"""Each type of Qualtrics question, as items that are named like the columns of its export."""

import math
import re
from dataclasses import dataclass
from typing import Any

from likeus.core.errors import InputError
from likeus.core.options import MAX_OPTIONS, label_of
from likeus.core.questionnaire import Item
from likeus.core.questionnaire.expressions import Expression
from likeus.files.qsf.content import (
    DAMAGE,
    Json,
    at,
    entries,
    has_script,
    identifiers,
    is_on,
    number,
    plain_text,
    table,
)
from likeus.files.qsf.references import Key, Translated, Translator, count, ordered

MOST_STEPS = 1000
UNSEEN = ("Timing", "Meta", "Captcha")
_SEVERAL = ("MAVR", "MAHR", "MACOL", "MSB")
_ANYWHERE = "{~Randomized~}"


def arrangement(names: list[str], kind: str, given: Json) -> tuple[list[str], set[str], int | None]:
    """What is shown, in order; those of them that move; and how many of those are taken."""
    advanced = at(given, "Advanced")
    if kind in ("All", "RandomizeAll", "RandomWithXPerPage"):
        return names, set(names), None
    if kind.lower() in ("subset", "randomwithonlyx"):
        return (
            names,
            set(names),
            count(given.get("TotalRandSubset") or advanced.get("TotalRandSubset")),
        )
    if kind != "Advanced" or not advanced:
        return names, set(), None
    always, some, hidden = (
        [name for name in identifiers(advanced.get(key)) if name in names]
        for key in ("RandomizeAll", "RandomSubSet", "Undisplayed")
    )
    waiting, order = [*always, *some], []
    for name in identifiers(advanced.get("FixedOrder")):
        if name == _ANYWHERE and waiting:
            order.append(waiting.pop(0))
            last = len(order)
        elif name in names:
            order.append(name)
    if waiting and _ANYWHERE in identifiers(advanced.get("FixedOrder")):
        order[last:last] = waiting
    order = [name for name in dict.fromkeys([*order, *names]) if name not in hidden]
    taken = count(advanced.get("TotalRandSubset")) if some else None
    # With a subset, those that are always shown keep their places, so that none can be passed over.
    return order, set(some if taken else [*always, *some]), taken


@dataclass
class QuestionReader:
    payload: Json
    translator: Translator
    key: str
    tag: str

    def items(self) -> list[Json]:
        """The items, and any for the text beside a choice. None for a type that cannot be run."""
        kind, question = str(self.payload.get("QuestionType")), self.payload
        if has_script(question):
            self.translator.caveat("JavaScript is not run")
        self.text = "" if kind in UNSEEN else self.translator.text(question.get("QuestionText"))
        if question.get("Graphics") or question.get("Files"):
            self.translator.caveat("images, sound and video are not shown")
            self.text = f"{self.text}\n\n[image]".strip()
        self.settings = at(question, "Validation", "Settings")
        self.extras: list[Json] = []
        readers = {
            **dict.fromkeys(("DB", *UNSEEN), self._description),
            **{"MC": self._choice, "SS": self._choice, "Matrix": self._matrix, "SBS": self._beside},
            **{"TE": self._entry, "Slider": self._slider, "RO": self._rank, "CS": self._sum},
        }
        try:
            found = readers[kind]() if kind in readers else []
        except DAMAGE as error:
            cause = str(error).rstrip(".") if isinstance(error, InputError) else "it is damaged"
            self.translator.caveat(f"this cannot be asked ({cause})")
            self._forget()
            return []
        if not found:
            name = "/".join(filter(None, (kind, question.get("Selector"))))
            self.translator.caveat(f"questions of type {name} are not asked")
            self._forget()
        return [*found, *self.extras] if found else []

    def _forget(self) -> None:
        targets = self.translator.found.targets
        self.translator.found.targets = {k: t for k, t in targets.items() if k[0] != self.key}

    def _item(self, kind: str, key: Key = (), text: str = "", **keys: Any) -> Json:
        """Names it and its rows, and records what they became."""
        found, rows = self.translator.found, keys.get("rows", [])
        rows = keys["options"] if kind in ("multiple", "rank", "sum") else rows
        wanted = "_".join((self.tag, *key))
        if kind == "description" and any(wanted == self._tag(q) for q in self._asked()):
            wanted = f"{wanted} text"
        name = found.claim(wanted)
        for row in rows:
            row["name"] = found.claim(row.get("name") or f"{wanted}_{row['id']}")
        item: Json = {"name": name, "id": "_".join((self.key, *key)), "kind": kind}
        item |= {"text": "\n\n".join(filter(None, (self.text, text)))}
        item |= {"optional": True} if self.settings.get("ForceResponse") != "ON" else {}
        item |= {setting: value for setting, value in keys.items() if value not in (None, [])}
        scale = Item.parse(item, kind).scale()
        own = [option["id"] for option in keys.get("options", [])] if kind == "categorical" else []
        labels = dict(zip(own, scale.labels, strict=False))
        labels = labels or ({label: label for label in scale.labels} if len(scale) == 11 else {})
        found.targets.setdefault((self.key,), Translated(name, kind))
        found.targets[self.key, *key] = Translated(name, kind, labels)
        for row in rows:
            found.targets[self.key, *key, row["id"]] = Translated(row["name"], kind, labels)
        return item

    def _asked(self) -> list[Json]:
        questions = self.translator.questions.values()
        return [q for q in questions if q.get("QuestionType") not in ("DB", *UNSEEN)]

    @staticmethod
    def _tag(question: Json) -> str:
        return str(question.get("DataExportTag")).strip()

    def _listed(self, kind: str, coded: bool) -> list[Json]:
        """The choices or the answers, with any that are carried forward."""
        question, translator = self.payload, self.translator
        listed: dict[str, tuple[Json, str | None]] = {}
        if locator := at(question, f"Dynamic{kind}s").get("Locator"):
            if (carried := translator.among(str(locator))) is None:
                translator.caveat("choices from outside the survey are left out")
            listed = {f"x{name}": entry for name, entry in (carried or {}).items()}
        listed |= {name: (table(own), None) for name, own in ordered(question, kind).items()}
        found, texts = [], set()
        for place, (name, (given, carried_if)) in enumerate(listed.items(), 1):
            text = " ".join(translator.text(given.get("Display")).split())
            if given.get("Image") or given.get("GraphicID"):
                translator.caveat("images, sound and video are not shown")
            text = text or (str(place) if coded or len(listed) > 1 else "")
            text = f"{text} ({place})" if label_of(text) in texts else text
            texts.add(label_of(text))
            choice: Json = {"text": text, "id": name}
            if logic := both(carried_if, translator.logic(given.get("DisplayLogic"))):
                choice["show_if"] = logic
            if coded:
                code = at(question, "RecodeValues").get(name)
                choice["code"] = name.lstrip("x") if code in (None, "") else str(code)
                exported = at(question, "VariableNaming").get(name) or given.get("Display")
                choice["exported"] = plain_text(str(exported or ""))
            choice |= {"exclusive": True} if is_on(given.get("ExclusiveAnswer")) else {}
            found.append(choice)
        return found

    def _arranged(self, choices: list[Json], key: str) -> Json:
        given = at(self.payload, "Randomization")
        if given.get("Type") == "ScaleReversal":
            self.translator.caveat("a scale that is flipped at random keeps its order")
        named = {choice["id"]: choice for choice in choices}
        order, moving, pick = arrangement([*named], str(given.get("Type")), given)
        listed = [named[n] | ({"fixed": True} if moving and n not in moving else {}) for n in order]
        return {key: listed, "shuffle": bool(moving), "pick": pick}

    def _rows(self, by_place: bool = False) -> list[Json]:
        rows, own = self._listed("Choice", coded=False), at(self.payload, "ChoiceDataExportTags")
        for place, row in enumerate(rows, 1):
            usual = f"{self.tag}_{place if by_place and 'x' not in row['id'] else row['id']}"
            row["name"] = str(own.get(row["id"]) or usual)
            if default := at(self.payload, "DefaultChoices", row["id"], "TEXT").get("Text"):
                row["text"] += f" (already filled in: {self.translator.text(default)})"
        return rows

    def _texts_beside(self, choices: list[Json]) -> None:
        """The box for text in a choice such as "Other"."""
        for choice in choices:
            if is_on(at(self.payload, "Choices", choice["id"]).get("TextEntry")):
                logic = self.translator.selected((self.key, choice["id"]))
                asked = f'Please say more about "{choice["text"]}".'
                item = self._item("text", (choice["id"], "TEXT"), asked, show_if=logic)
                self.extras.append(item | {"optional": True})

    def _description(self) -> list[Json]:
        return [self._item("description")]

    def _ends(self) -> list[str]:
        given = entries(self.payload.get("ColumnLabels") or self.payload.get("Labels"))
        labels = [" ".join(self.translator.text(label.get("Display")).split()) for label in given]
        return labels if any(labels) else []

    def _scale_words(self) -> str:
        ends = [words for words in self._ends() if words]
        return f"The scale runs: {' ... '.join(ends)}." if len(ends) > 1 else ""

    def _choice(self) -> list[Json]:
        if self.payload.get("Selector") == "NPS":
            return [self._item("numeric", high=10, labels=self._ends())]
        choices = self._listed("Choice", coded=True)
        keys = self._arranged(choices, "options")
        if not keys["options"]:
            return []
        if self.payload.get("Selector") in _SEVERAL:
            for choice in keys["options"]:
                choice["name"] = f"{self.tag}_{choice['id' if 'x' in choice['id'] else 'code']}"
            item = self._item("multiple", **keys, **self._limits(len(keys["options"])))
        else:
            self._only_valid(keys["options"])
            item = self._item("categorical", text=self._scale_words(), **keys)
        self._texts_beside(keys["options"])
        return [item]

    def _own_rule(self) -> object:
        custom = self.settings.get("Type") == "CustomValidation"
        return at(self.settings, "CustomValidation", "Logic") if custom else None

    def _only_valid(self, choices: list[Json]) -> None:
        """Nobody gets past a question of comprehension with a wrong answer."""
        target = self.translator.known.targets.get((self.key,))
        if not (source := self.translator.logic(self._own_rule())) or target is None:
            return
        rule = Expression(source)
        own = rule.references == [f"{target.name}:code"]
        valid = [own and bool(rule([target.labels[choice["id"]]])) for choice in choices]
        if not any(valid):
            self.translator.caveat("custom validation is not applied")
            return
        for choice, allowed in zip(choices, valid, strict=True):
            choice |= {} if allowed else {"show_if": "False"}

    def _limits(self, size: int) -> Json:
        least, most = int(self.settings.get("ForceResponse") == "ON"), size
        kind = str(self.settings.get("Type"))
        if kind in ("ChoiceRange", "MinChoices", "ExactChoices"):
            least = count(self.settings.get("MinChoices")) or least
        if kind in ("ChoiceRange", "MaxChoices", "ExactChoices"):
            most = count(self.settings.get("MaxChoices")) or most
        if source := self.translator.logic(self._own_rule()):
            rule = Expression(source)
            counted = len(rule.references) == 1 and rule.references[0].endswith(":count")
            if valid := [n for n in range(least, size + 1) if counted and rule([str(n)])]:
                least, most = max(valid[0], least), max(valid[-1], 1)
            else:
                self.translator.caveat("custom validation is not applied")
        return {"least": min(least, most, size), "most": most}

    def _matrix(self) -> list[Json]:
        selector, rows = self.payload.get("Selector"), self._rows(by_place=True)
        answers = self._listed("Answer", coded=True)
        if not (rows and answers) or selector == "MaxDiff":
            return []
        if selector == "Bipolar":
            for row in rows:
                left, *right = re.split(r":(?![^{]*\})", row["text"], maxsplit=1)
                ends = f"{answers[0]['text']} = {left.strip()}, {answers[-1]['text']} = "
                row["text"] = ends + right[0].strip() if right else left
        several = self.payload.get("SubSelector") == "MultipleAnswer"
        if selector in ("Likert", "Bipolar") and not several:
            keys: Json = self._arranged(rows, "rows") | {"options": answers}
            return [self._item("categorical", text=self._scale_words(), **keys)]
        return [self._matrix_row(row, answers, several) for row in rows]

    def _matrix_row(self, row: Json, answers: list[Json], several: bool) -> Json:
        cells = [answer | {"name": f"{row['name']}_{answer['id']}"} for answer in answers]
        keys: Json = {"key": (row["id"],), "text": row["text"], "show_if": row.get("show_if")}
        match self.payload.get("Selector"):
            case "Profile":
                own = self.payload | {"Answers": at(self.payload, "Answers", row["id"])}
                reader = QuestionReader(own, self.translator, self.key, self.tag)
                options = reader._listed("Answer", coded=True)
                return self._item("multiple" if several else "categorical", options=options, **keys)
            case "TE":
                kind, bounds = self._typed()
                return self._item(kind, rows=cells, **keys, **bounds)
            case "CS":
                total = count(self.settings.get("ChoiceTotal"))
                if total and total < MAX_OPTIONS:
                    return self._item("sum", options=cells, total=total, **keys)
                return self._item("number", rows=cells, **keys)
        return self._item("multiple" if several else "rank", options=cells, **keys)

    def _beside(self) -> list[Json]:
        found = []
        for name, column in at(self.payload, "AdditionalQuestions").items():
            shared = {
                key: self.payload.get(key) for key in ("Choices", "ChoiceOrder", "Validation")
            }
            own = table(column) | shared | {"QuestionType": "Matrix"}
            own |= {"DynamicChoices": self.payload.get("DynamicChoices")}
            heading = table(column).get("QuestionText") or ""
            own["QuestionText"] = f"{self.payload.get('QuestionText') or ''}<p>{heading}</p>"
            reader = QuestionReader(
                own, self.translator, f"{self.key}#{name}", f"{self.tag}#{name}"
            )
            found += reader.items()
        return found

    def _typed(self) -> tuple[str, Json]:
        """A box for text, or for a number."""
        if (self.settings.get("Type"), self.settings.get("ContentType")) != _NUMBER:
            return "text", {}
        limits = at(self.settings, "ValidNumber")
        low, high = number(limits.get("Min")), number(limits.get("Max"))
        low = (0 if high is None or high > 0 else 100 * high - 100) if low is None else low
        if high is None or high <= low:
            return "number", {"low": low, "step": 0.1 if count(limits.get("NumDecimals")) else 1}
        unstated = 1 if high - low >= 5 else 0.01
        decimals = number(limits.get("NumDecimals"))
        step = unstated if decimals is None else 10.0**-decimals
        if high - low > MOST_STEPS:
            return "number", {"low": low, "high": high}
        return "numeric", {"low": low, "high": high, "step": _coarse(step, high - low)}

    def _entry(self) -> list[Json]:
        kind, bounds = self._typed()
        if self.payload.get("Selector") != "FORM":
            default = at(self.payload, "DefaultChoices", "TEXT").get("Text")
            filled = f"(already filled in: {self.translator.text(default)})" if default else ""
            return [self._item(kind, text=filled, **bounds)]
        keys = self._arranged(self._rows(), "rows")
        checks = {c.get("TextEntryValidation") for c in entries(self.payload.get("Choices"))}
        kind = "number" if checks == {"ValidNumber"} and kind == "text" else kind
        return [self._item(kind, **keys, **bounds)] if keys["rows"] else []

    def _slider(self) -> list[Json]:
        given = at(self.payload, "Configuration")
        low, high = number(given.get("CSSliderMin")) or 0, number(given.get("CSSliderMax"))
        high, step = 100 if high is None else high, 10.0 ** -(number(given.get("NumDecimals")) or 0)
        if self.payload.get("Selector") == "STAR":
            low, high = 0, count(given.get("StarCount")) or 5
            step = {"half": 0.5, "continuous": 0.1}.get(str(given.get("StarType")).lower(), 1)
        elif is_on(given.get("SnapToGrid")):
            step = abs(high - low) / (count(given.get("GridLines")) or 10)
        labels = self._ends()[:: 1 if low < high else -1]
        keys: Json = self._arranged(self._rows(), "rows") | {
            "low": min(low, high),
            "high": max(low, high),
        }
        if low == high or not keys["rows"]:
            return []
        return [self._item("numeric", step=_coarse(step, abs(high - low)), labels=labels, **keys)]

    def _rank(self) -> list[Json]:
        keys = self._arranged(self._rows(), "options")
        return [self._item("rank", **keys)] if keys["options"] else []

    def _sum(self) -> list[Json]:
        total = count(self.settings.get("ChoiceTotal"))
        if total and total < MAX_OPTIONS and self.settings.get("Type") == "ChoicesTotal":
            keys = self._arranged(self._rows(), "options")
            return [self._item("sum", total=total, **keys)] if keys["options"] else []
        if self.payload.get("Selector") in ("HSLIDER", "HBAR"):
            return self._slider()
        keys = self._arranged(self._rows(), "rows")
        return [self._item("number", **keys)] if keys["rows"] else []


_NUMBER = ("ContentType", "ValidNumber")


def _coarse(step: float, width: float) -> float:
    return step if width / step <= MOST_STEPS else 10.0 ** math.ceil(math.log10(width / MOST_STEPS))


def both(*sources: str | None) -> str | None:
    return " and ".join(f"({source})" for source in sources if source) or None
