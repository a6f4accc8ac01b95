"""Small Qualtrics files, in the shapes that Qualtrics writes."""

import csv
import json


def listed(texts):
    """Choices by their identifiers, which count from 1 unless a dict gives them."""
    own = texts if isinstance(texts, dict) else dict(enumerate(texts, 1))
    return {
        str(n): text if isinstance(text, dict) else {"Display": text} for n, text in own.items()
    }


def question(number, tag, text, kind="MC/SAVR", choices=(), answers=(), check=None, **more):
    keys = dict(zip(("QuestionType", "Selector", "SubSelector"), kind.split("/"), strict=False))
    keys |= {"QuestionID": f"QID{number}", "DataExportTag": tag, "QuestionText": text}
    for name, given in (("Choice", choices), ("Answer", answers)):
        keys |= {f"{name}s": listed(given), f"{name}Order": [*listed(given)]} if given else {}
    return keys | {"Validation": {"Settings": {"ForceResponse": "ON", **(check or {})}}} | more


def block(name, *elements, **options):
    listed = [
        {"Type": "Question", "QuestionID": f"QID{e}"} if isinstance(e, int) else e for e in elements
    ]
    described = {"Type": "Standard", "ID": f"BL_{name}", "Description": name}
    return described | {"BlockElements": listed, "Options": options}


def skipping(number, choice, to):
    locator = f"q://QID{number}/SelectableChoice/{choice}"
    skip = {"Locator": locator, "Condition": "Selected", "SkipToDestination": to}
    return {"Type": "Question", "QuestionID": f"QID{number}", "SkipLogic": [skip]}


def logic(*tests, joined="And"):
    """Each test is its left side, its operator and any right side."""
    group = {
        str(place): {
            "LogicType": "Question" if left.startswith("q://") else "EmbeddedField",
            **dict(zip(("LeftOperand", "Operator", "RightOperand"), (left, *rest), strict=False)),
            "Conjuction": joined,
        }
        for place, (left, *rest) in enumerate(tests)
    }
    return {"0": group | {"Type": "If"}, "Type": "BooleanExpression"}


def data(**values):
    fields = [{"Type": "Custom", "Field": name, "Value": value} for name, value in values.items()]
    return {"Type": "EmbeddedData", "EmbeddedData": fields}


def randomiser(*flow, subset=1):
    return {"Type": "BlockRandomizer", "SubSet": subset, "EvenPresentation": True, "Flow": [*flow]}


def branch(test, *flow):
    return {"Type": "Branch", "BranchLogic": logic(test), "Flow": [*flow]}


def group(*flow):
    return {"Type": "Group", "Description": "Untitled Group", "Flow": [*flow]}


END = {"Type": "EndSurvey"}


def write_qsf(path, questions, blocks=None, flow=None):
    """In the flow, a block is its name. Elements are numbered FL_2, FL_3 and so on, in order."""
    numbers = iter(range(2, 1000))

    def numbered(element):
        if isinstance(element, str):
            element = {"Type": "Standard", "ID": f"BL_{element}"}
        element = element | {"FlowID": f"FL_{next(numbers)}"}
        return element | ({"Flow": [*map(numbered, element["Flow"])]} if "Flow" in element else {})

    blocks = blocks or [block("All", *(int(q["QuestionID"][3:]) for q in questions))]
    root = {"Type": "Root", "Flow": [*map(numbered, flow or [b["Description"] for b in blocks])]}
    payloads = [("BL", blocks), ("FL", root), *(("SQ", own) for own in questions)]
    elements = [{"Element": kind, "Payload": payload} for kind, payload in payloads]
    path.write_text(json.dumps({"SurveyEntry": {}, "SurveyElements": elements}))
    return path


def write_export(path, columns, *people):
    """`columns` gives each name its ImportId, or that and its choiceId."""
    ids = [own if isinstance(own, tuple) else (own,) for own in ("startDate", *columns.values())]
    keys = (json.dumps(dict(zip(("ImportId", "choiceId"), own, strict=False))) for own in ids)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(
            [
                ["ResponseId", "StartDate", *columns],
                ["Response ID", "Start Date", *columns],
                ['{"ImportId":"_recordId"}', *keys],
                *([f"R_{n}", "2026-01-05 10:00:00", *own] for n, own in enumerate(people, 1)),
            ]
        )
    return path
