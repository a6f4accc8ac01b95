"""Qualtrics' piped text and logic, in a questionnaire's own terms."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from urllib.parse import unquote

from likeus.core.questionnaire.expressions import Expression, escaped, references
from likeus.files.qsf.content import (
    Json,
    entries,
    has_media,
    identifiers,
    is_on,
    number,
    plain_text,
    table,
)

LOOP_NUMBER, LOOP_COUNT = "loop number", "loop count"
NOTHING = "{nothing:field}"
"""A field that is never set, for what a stand-in cannot have."""
_PIPE = re.compile(r"(\$e\{(?:[^{}]|\{[^{}]*\})*\}|\$\{[^{}]*\})")
_IN_SUM = re.compile(r"\$\{([^{}]*)\}|(\w+://[^\s()+*,^]+)")
_QUESTION = re.compile(r"q://(?:(\w+?)_)?(QID[^/]*)/([^?]*)(?:\?.*)?")
_SIGNS = {
    **{"EqualTo": "==", "NotEqualTo": "!=", "GreaterThan": ">", "LessThan": "<"},
    **{"GreaterThanOrEqual": ">=", "LessThanOrEqual": "<="},
}
_OPPOSITES = {
    **{"NotSelected": "Selected", "NotDisplayed": "Displayed", "NotEmpty": "Empty"},
    **{"DoesNotContain": "Contains", "DoesNotMatchRegex": "MatchesRegex"},
}
Key = tuple[str, ...]
"""A question's identifier, and those of any row and column."""


@dataclass(frozen=True)
class Translated:
    """What a key became."""

    name: str
    kind: str
    labels: dict[str, str] = field(default_factory=dict)
    """The table's label for each choice, by its identifier."""


@dataclass
class Found:
    """What one reading of a file has met."""

    targets: dict[Key, Translated] = field(default_factory=dict)
    passes: dict[str, list[str]] = field(default_factory=dict)
    """For each question in a loop, the names of the passes."""
    watched: set[str] = field(default_factory=set)
    """The descriptions of which some logic asks whether they were shown."""
    factors: int = 0
    caveats: dict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    """For each thing that cannot be run, where it is."""
    compared: dict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    """The values that logic looks for in each field."""
    names: set[str] = field(default_factory=set)
    clashed: bool = False
    """The reading before gave a question the name of a loop's copy of another."""

    def copies(self) -> set[str]:
        """The names that questions have in the passes of loops."""
        return {
            f"{prefix}_{target.name}".casefold()
            for key, target in self.targets.items()
            for prefix in self.passes.get(key[0], ())
        }

    def claim(self, wanted: str) -> str:
        """A name that nothing else has. Qualtrics lets them repeat."""
        wanted = " ".join(re.sub(r"[{}]", "", wanted).split())
        name, copy = wanted, 1
        while name.casefold() in self.names:
            name = f"{wanted} ({(copy := copy + 1)})"
        self.names.add(name.casefold())
        return name


@dataclass
class Translator:
    """Logic may refer to later questions, so a file is read twice: `known` is the first reading."""

    questions: dict[str, Json]
    known: Found
    found: Found = field(default_factory=Found)
    where: str = ""
    looping: frozenset[str] = frozenset()
    """The questions of the loop that is being read."""
    computed: dict[str, str] = field(default_factory=dict)
    """Fields that must be worked out before the text that was just read is shown."""

    def caveat(self, what: str) -> None:
        self.found.caveats[what][self.where] = None

    def text(self, html: object) -> str:
        html = "" if html is None or html is False else str(html)
        if has_media(html):
            self.caveat("images, sound and video are not shown")
        pieces = _PIPE.split(plain_text(html))
        pieces[::2], pieces[1::2] = map(escaped, pieces[::2]), map(self._pipe, pieces[1::2])
        return "".join(pieces)

    def _pipe(self, pipe: str) -> str:
        if pipe.startswith(("$e", "${rand:", "${gr:")):
            inner = pipe[3:-1] if pipe.startswith("$e") else pipe
            source = _IN_SUM.sub(lambda m: self._term(m[1] or m[2]), inner).replace("^", "**")
            if self._valid(source):
                self.computed[name := self.found.claim(f"{self.where} value")] = source
                return f"{{{name}:field}}"
        elif (found := self._fixed_text(pipe[2:-1]) or self.value(pipe[2:-1])) is not None:
            return found
        self.caveat("piped text from outside the survey is blank")
        return ""

    def _term(self, locator: str) -> str:
        if drawn := re.fullmatch(r"rand://(\w+)/(-?[\d.]+):(-?[\d.]+)", locator):
            low, high = float(drawn[2]), float(drawn[3])
            draw = f"{{{self.found.claim('draw')}:random}}"
            if drawn[1] == "int":
                return f"({low} + floor({draw} * {high - low + 1}))"
            return f"round({low} + {draw} * {high - low}, 2)"
        return self.value(locator) or "?"

    @staticmethod
    def _valid(source: str) -> bool:
        try:
            Expression(source)
        except ValueError:
            return False
        return True

    def _fixed_text(self, locator: str) -> str | None:
        if not (parsed := _QUESTION.fullmatch(locator)):
            return None
        question, (what, *rest) = self.questions.get(parsed[2], {}), parsed[3].split("/")
        html = question.get("QuestionText") if what == "QuestionText" else None
        if what in ("ChoiceDescription", "AnswerDescription") and rest:
            listed = table(question.get(what.replace("Description", "s")))
            html = table(listed.get(rest[0])).get("Display")
        return None if html is None else escaped(_PIPE.sub("", plain_text(str(html))))

    def value(self, locator: str, loop: str | None = None) -> str | None:
        """The reference for something that is piped or compared."""
        if named := re.fullmatch(r"(e|lm)://Field/([^{}]+)", locator):
            return f"{{{'loop ' * (named[1] == 'lm')}{unquote(named[2]).strip()}:field}}"
        if scored := re.fullmatch(r"gr://(\w+)/Score", locator):
            return self._score(scored[1])
        if locator in ("lm://CurrentLoopNumber", "lm://TotalLoops"):
            return f"{{{LOOP_NUMBER if 'Current' in locator else LOOP_COUNT}:field}}"
        if not (parsed := _QUESTION.fullmatch(unquote(locator))):
            return None
        key, loop, (what, *rest) = parsed[2], parsed[1] or loop, parsed[3].split("/")
        if what == "ChoiceGroup":
            what, rest = rest[0] if rest else "", rest[1:]
        if what == "ChoiceTextEntryValue" and (key, *rest, "TEXT") in self.known.targets:
            rest.append("TEXT")
        aspect = ":count" if what.endswith("Count") else ":code" if "Recode" in what else ""
        aspect = ":unselected" if what == "UnselectedChoices" else aspect
        plain = what.startswith("Selected") and "ForAnswer" not in what
        if not (plain or aspect or what.endswith(("EntryValue", "Rank"))):
            return None
        return self._reference((key, *rest), aspect, loop)

    def _score(self, category: str) -> str:
        terms = ["0"]
        for key, question in self.questions.items():
            for graded in entries(question.get("GradingData")):
                chosen = (
                    str(graded[part]) for part in ("ChoiceID", "AnswerID") if graded.get(part)
                )
                test = self.selected((key, *chosen))
                if test and (points := number(table(graded.get("Grades")).get(category))):
                    terms.append(f"{points} * ({test})")
        return f"({' + '.join(terms)})"

    def _reference(self, key: Key, aspect: str, loop: str | None) -> str | None:
        target, passes = self.known.targets.get(key), self.known.passes.get(key[0], [])
        if target is None:
            # Nobody is asked it, so in Qualtrics too it has no answer.
            return NOTHING if (key[0],) not in self.known.targets else None
        if loop in passes:
            return f"{{{loop}_{target.name}{aspect}}}"
        return None if passes and key[0] not in self.looping else f"{{{target.name}{aspect}}}"

    def logic(self, given: object) -> str | None:
        """None where there is no logic."""
        source = ""
        for group in entries(given):
            tests = ""
            for test in entries(group):
                either = str(test.get("Conjuction", test.get("Conjunction"))).lower() == "or"
                tests += (" or " if either else " and ") * bool(tests) + self.test(test)
            if tests:
                either = str(group.get("Type")).lower() in ("elseif", "orif", "or")
                source += (" or " if either else " and ") * bool(source) + f"({tests})"
        return source or None

    def test(self, test: Json) -> str:
        operator, left = str(test.get("Operator")), str(test.get("LeftOperand"))
        if test.get("LogicType") == "BooleanValue":
            return str(is_on(test.get("Value")))
        if test.get("LogicType") == "EmbeddedField":
            if operator == "EqualTo" and "$" not in (right := str(test.get("RightOperand") or "")):
                self.found.compared[left][right] = None
            left = f"e://Field/{left}"
        loops: list[str | None] = [None]
        scope, parsed = str(test.get("LoopAndMergeLoops")), _QUESTION.fullmatch(left)
        passes = self.known.passes.get(parsed[2], []) if parsed else []
        if (
            parsed
            and passes
            and (scope in ("any", "all", *passes) or parsed[2] not in self.looping)
        ):
            loops = [scope] if scope in passes else [*passes]
        each = [self._test(_OPPOSITES.get(operator, operator), left, test, loop) for loop in loops]
        if None in each or not self._valid(str(each[0])):
            kind = str(test.get("LogicType", "unknown"))
            self.caveat(f"logic on {kind} cannot be tested, and is taken as not met")
            return f"{NOTHING} {'==' if 'Not' in operator else '!='} ''"
        negation = "not " * (operator in _OPPOSITES)
        joiner = " and " if scope == "all" else " or "
        return f"({joiner.join(f'{negation}({one})' for one in each)})"

    def _test(self, operator: str, left: str, test: Json, loop: str | None) -> str | None:
        if operator in ("Selected", "Displayed"):
            if not (parsed := _QUESTION.fullmatch(unquote(left))):
                return None
            key = (parsed[2], *parsed[3].split("/")[1:])
            if "SelectableAnswer" in parsed[3] and len(key) == 2:
                rows = [k for k in self.known.targets if k[0] == key[0] and len(k) == 2]
                return " or ".join(self.selected((*row, key[1]), loop) or "False" for row in rows)
            return self.selected(key, loop) if operator == "Selected" else self.shown(key, loop)
        if (value := self.value(left, loop)) is None:
            return None
        if operator == "Empty":
            # A count is known even for a stand-in that cannot write, which leaves the text blank.
            return f"{value} == ''" if ":" in value else f"{value[:-1]}:code}} == ''"
        text = self.text(test["RightOperand"]) if "${" in str(test.get("RightOperand")) else ""
        given = str(test.get("RightOperand") or ("0" if test.get("RightOperand") == 0 else ""))
        right = text if [text[1:-1]] == references(text) else escaped(repr(given))
        if is_on(test.get("IgnoreCase")):
            value, right = f"lower({value})", f"lower({right})"
        function = {"Contains": "contains", "MatchesRegex": "matches"}.get(operator)
        if function:
            return f"{function}({value}, {right})"
        return f"{value} {_SIGNS[operator]} {right}" if operator in _SIGNS else None

    def selected(self, key: Key, loop: str | None = None) -> str | None:
        targets = self.known.targets
        if key in targets and targets[key].kind == "multiple":
            return (own := self._reference(key, ":code", loop)) and f"{own} == 1"
        if key[0] in self.questions and key[:1] not in targets:
            return f"{NOTHING} != ''"
        if key[:-1] not in targets or key[-1] not in targets[key[:-1]].labels:
            return "False"
        label = escaped(repr(targets[key[:-1]].labels[key[-1]]))
        return (own := self._reference(key[:-1], ":code", loop)) and f"{own} == {label}"

    def shown(self, key: Key, loop: str | None = None) -> str | None:
        key = key if key in self.known.targets else key[:1]
        if key in self.known.targets and self.known.targets[key].kind == "description":
            self.found.watched.add(key[0])
        elif key not in self.known.targets:
            self.found.watched.add(key[0])
            return "False"
        else:
            return (own := self._reference(key, ":shown", loop)) and f"{own} == 1"
        return f"{{{key[0]} shown:field}} == 1"

    def among(self, locator: str, *later: str) -> dict[str, tuple[Json, str | None]] | None:
        """The choices of an earlier question, each with the logic that carries it forward."""
        parsed = _QUESTION.fullmatch(locator)
        if not parsed or parsed[2] not in self.questions or parsed[2] in later:
            return None
        key, (_, group, *rest) = parsed[2], (parsed[3] + "/").split("/")
        question, found = self.questions[key], {}
        carried = table(question.get("DynamicChoices")).get("Locator")
        earlier = self.among(str(carried), key, *later)
        choices = {f"x{name}": choice for name, (choice, _) in (earlier or {}).items()}
        for name, choice in (choices | ordered(question, "Choice")).items():
            logic = None
            if "elected" in group:
                logic = self.selected((key, name, *filter(None, rest)))
            elif "Entered" in group:
                logic = f"{self._reference((key, name), ':code', None)} != ''"
            elif "Displayed" in group:
                logic = self.shown((key, name))
            negated = logic and group.startswith(("Un", "Not"))
            found[name] = table(choice), f"not ({logic})" if negated else logic
        return found


def ordered(question: Json, kind: str) -> Json:
    """A question's choices or answers, as its author arranged them."""
    listed = table(question.get(f"{kind}s"))
    names = [name for name in identifiers(question.get(f"{kind}Order")) if name in listed]
    return {name: listed[name] for name in names or listed}


def count(value: object) -> int | None:
    found = number(value)
    return int(found) if found is not None and found >= 1 else None
