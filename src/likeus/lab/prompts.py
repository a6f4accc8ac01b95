"""What a page shows of one moment of choice, made from the task's wording alone."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from likeus.core.options import Options, label_of, number_in
from likeus.core.page import LabPage
from likeus.core.task import Row
from likeus.lab.refusal import Refusal

MOST_BUTTONS = 11
LONGEST_TEXT = 2000
_log = logging.getLogger("likeus.lab")


def prompt_for(page: LabPage, row: Row, options: Options) -> dict[str, Any]:
    worded = page.prompt(row)
    prompt = worded | asking(worded["question"], options)
    if hasattr(page.task, "board"):
        prompt["board"] = page.task.board(row)
    return prompt


def payoffs_for(
    page: LabPage, whose: str, rows: Sequence[Row], seat: int, supposed: Mapping[str, str]
) -> dict[str, Any] | None:
    if whose == "none":
        return None
    try:
        return page.payoffs(rows, seat, supposed, of_others=whose == "all")
    except Exception as error:
        # A game's own code fails on a round that is only supposed. The real one can go on.
        _log.warning("warning: '%s' cannot show its payoffs. %r", page.task.label, error)
        return None


def asking(question: str, options: Options | None) -> dict[str, Any]:
    if options is None:
        return {"question": question, "control": "text", "longest": LONGEST_TEXT}
    prompt = {"question": question, "control": "buttons", "labels": options.labels}
    if not options.numeric:
        return prompt
    anchors = {label: words for words, label in options.aliases}
    # A scale's words stand under its points, so the question need not repeat them.
    spelled_out = ", ".join(f"{label} = {words}" for label, words in anchors.items())
    fits = len(options) <= MOST_BUTTONS
    slides = not fits and bool((np.diff(options.values) > 0).all())
    return prompt | {
        "question": question.removesuffix(f" ({spelled_out})"),
        "control": "number" if slides else "scale" if fits else "buttons",
        "anchors": anchors,
    }


def in_own_words(prompt: Mapping[str, Any], choice: str) -> tuple[str, dict[str, Any] | None]:
    """A questionnaire's free text is a note beside its one option."""
    if prompt.get("control") != "essay":
        return choice, None
    text = checked_choice({key: prompt[key] for key in ("longest", "optional")}, choice)
    return (prompt["labels"][0], {"outcome_text": text}) if text else ("", None)


def checked_choice(prompt: Mapping[str, Any], choice: str) -> str:
    if prompt.get("optional") and not choice.strip():
        return ""
    if "labels" not in prompt:
        if not 0 < len(choice.strip()) <= prompt["longest"]:
            raise Refusal(422, f"Please write between 1 and {prompt['longest']:,} characters.")
        return choice.strip()
    if prompt.get("control") == "amount":
        low, high = map(float, prompt["labels"])
        if (number := number_in(choice.strip())) is None or not low <= number <= high:
            raise Refusal(422, f"Please enter a number from {low:,.15g} to {high:,.15g}.")
        return label_of(number)
    for spelling in (choice, label_of(choice)):
        if spelling in prompt["labels"]:
            return spelling
    raise Refusal(422, "That is not one of the options.")
