"""How much of each real Qualtrics survey gets asked."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

import likeus
from likeus.core.errors import InputError, quietly
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.questionnaire import Questionnaire
from likeus.files.study import read_study

NO_QUESTION = ("DB", "Timing", "Meta", "Captcha")
OPEN = ("FileUpload", "Draw")


def closed_questions_asked(folder: Path, people: int = 500, seed: int = 0) -> pl.DataFrame:
    """One row for each .qsf file under a folder: its closed questions, and how many are asked.

    A question is asked if some stand-in who answers at random gives it an answer. The total is
    counted in the file itself, so it includes whatever likeus cannot read.
    """
    rows = []
    for path in sorted(folder.rglob("*.qsf")):
        with quietly():
            (survey,) = read_study(path).rulebook.tasks.values()
            assert isinstance(survey, Questionnaire)
            answers = likeus.simulate(survey, "uniform", people=people, seed=seed)
        items = answers.drop_nulls("choice")["item"].unique()
        # An identifier such as 3_QID7#1_2 has a loop's pass before it, and a column or row after.
        ids = pl.Series([survey.item(name).id for name in items]).str.extract(r"(QID\d+)")
        closed = closed_questions(path)
        asked = len(closed & set(ids))
        name = path.parents[1].name if path.stem == "survey" else path.stem
        rows.append((name, len(closed), asked, asked / len(closed) if closed else None))
    return pl.DataFrame(rows, ["survey", "closed", "asked", "share"], orient="row")


def closed_questions(path: Path) -> set[str]:
    """Those in blocks that the flow has: all but descriptions, timers and free text."""
    elements = json.loads(path.read_text(encoding="utf-8"))["SurveyElements"]
    (flow,), (blocks,), questions = (
        [own["Payload"] for own in elements if own["Element"] == kind]
        for kind in ("FL", "BL", "SQ")
    )
    used = set(_blocks_in(flow))
    listed = {
        element.get("QuestionID")
        for block in (blocks.values() if isinstance(blocks, dict) else blocks)
        if block["ID"] in used
        for element in block.get("BlockElements", ())
    }
    return {own["QuestionID"] for own in questions if _is_closed(own)} & listed


def _blocks_in(element: dict[str, Any]) -> Iterator[str]:
    yield element.get("ID", "")
    for child in element.get("Flow", ()):
        yield from _blocks_in(child)


def _is_closed(question: dict[str, Any]) -> bool:
    if question["QuestionType"] != "TE":
        return question["QuestionType"] not in (*NO_QUESTION, *OPEN)
    settings = (question.get("Validation") or {}).get("Settings", {})
    return (settings.get("Type"), settings.get("ContentType")) == ("ContentType", "ValidNumber")


def section(request: BenchRequest) -> Section:
    if not (root := os.environ.get("LIKEUS_DATA")):
        raise InputError("The part 'qsf' reads twin2k-mega's survey files from LIKEUS_DATA.")
    folder = Path(root).expanduser() / "twin2k-mega"
    found = closed_questions_asked(folder, 40 if request.quick else 500, request.seed)
    return Section(
        "Qualtrics surveys",
        "The share of each file's closed questions that some stand-in who answers at random is "
        "asked. The reader was developed on these files.",
        [
            Figure(f"{name}, of {closed} (%)", 100 * share).at_least(90)
            for name, closed, _, share in found.drop_nulls().rows()
        ],
    )
