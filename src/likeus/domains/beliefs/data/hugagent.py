"""A user's own copy of HugAgent: read for evaluation, audited for leaks, and never fitted on."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from likeus.core.errors import InputError
from likeus.domains.beliefs.rules import questions
from likeus.domains.beliefs.rules.questions import DIRECTION, LOWERS, RAISES, STANCE, WEIGHT
from likeus.domains.beliefs.rules.transcript import Turn, one_line, written

TERMS = (
    "HugAgent (Li, Mo, Tang and others 2026, arXiv 2510.15144). Its items are under CC BY-NC 4.0 "
    "and are for research that evaluates individual reasoning. They may not be trained on, used "
    "commercially, used to build systems that persuade, profile or target people, or used to "
    "identify anyone. A reported score must name its data version."
)
_FILES = ("belief_state_inference*", "belief_dynamics_update*")
_AS_JSON = ("demographics", "context_qas", "answer_options", "source_qa", "scale")
_STARTING_STANCE = re.compile(r"\d+\.1")
_NEGATIVE = re.compile(r"negative|lower|decreas|reduc", re.IGNORECASE)
_FEWEST_WORDS = 4
"""A shorter answer, such as "Yes", turns up in other turns by chance."""


def read_items(path: Path) -> pl.DataFrame:
    """One row for each item, each with a person of its own, since items reveal one another.

    `leaks` says whether the turn behind an item's label is in its context, and `without_leak` is
    the interview less that turn. Labels are in `gold`, which no proxy is shown.
    """
    rows = []
    for where, item in _items(path):
        try:
            parsed = {k: json.loads(item[k]) for k in _AS_JSON if isinstance(item.get(k), str)}
            rows.append(_row({**item, **parsed}))
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(f"{where} is not one of HugAgent's items: {cause}.") from None
    if not rows:
        raise InputError(f"{path} holds no items, such as belief_state_inference_zoning.jsonl.")
    table = pl.DataFrame(rows, infer_schema_length=None)
    if (twice := table.filter(pl.col("item").is_duplicated())).height:
        raise InputError(f"{path} holds the item {twice['item'][0]} twice.")
    return table


def _items(path: Path) -> Iterator[tuple[str, Any]]:
    found = sorted(file for name in _FILES for file in path.glob(name)) if path.is_dir() else [path]
    for file in found:
        try:
            if file.suffix == ".parquet":
                records = pl.read_parquet(file).iter_rows(named=True)
                yield from ((f"{file}, row {n}", item) for n, item in enumerate(records, 1))
                continue
            lines = file.read_text(encoding="utf-8-sig").split("\n")
        except (OSError, UnicodeDecodeError, pl.exceptions.PolarsError) as error:
            raise InputError(f"Cannot read {file}: {error}.") from None
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    yield f"{file}, line {number}", json.loads(line)
            except ValueError:
                raise InputError(f"{file}, line {number}: this is not JSON.") from None


def _row(item: Mapping[str, Any]) -> dict[str, Any]:
    turns = item["context_qas"]
    kept = [turn for turn in turns if not _gives_away(turn, item.get("source_qa"))]
    is_state = item["task_type"] == "belief_attribution"
    return {
        "person": item["item_id"],
        "participant": item["participant_id"],
        "task": questions.TASK,
        "item": item["item_id"],
        "choice": None,
        "seen_topic": item["topic"],
        "trait_interview": _transcript(turns),
        "without_leak": _transcript(kept),
        "leaks": len(kept) < len(turns),
        **{f"trait_{name}": str(value) for name, value in item["demographics"].items()},
        **dict.fromkeys(("letter_that_raises", "seen_reason", "seen_evidence"), ""),
        **(_state_item(item) if is_state else _update_item(item)),
    }


def _state_item(item: Mapping[str, Any]) -> dict[str, Any]:
    texts = item["answer_options"]
    swapped = _NEGATIVE.search(texts["A"]) and not _NEGATIVE.search(texts["B"])
    meaning = {"A": LOWERS, "B": RAISES} if swapped else {"A": RAISES, "B": LOWERS}
    legend = "; ".join(f'"{meaning[letter]}" means: {texts[letter]}' for letter in meaning)
    return {
        "seen_asks": DIRECTION,
        "seen_question": f"{item['task_question']} ({legend})",
        "options": [LOWERS, RAISES],
        "gold": [meaning[letter] for letter in item["answer"].split("/")],
        "letter_that_raises": "B" if swapped else "A",
        "is_start": False,
    }


def _update_item(item: Mapping[str, Any]) -> dict[str, Any]:
    low, high = map(int, item["scale"])
    if not 0 < high - low <= 100:
        raise ValueError(f"its scale runs from {low} to {high}")
    is_opinion = item["question_type"] == "opinion"
    is_start = is_opinion and bool(_STARTING_STANCE.fullmatch(item["question_id"]))
    return {
        "seen_asks": STANCE if is_opinion else WEIGHT,
        "seen_question": item["task_question"],
        "seen_reason": item.get("reason_text") or "",
        "seen_evidence": item["task_question"] if is_opinion and not is_start else "",
        "options": [str(point) for point in range(low, high + 1)],
        "gold": [str(int(item["user_answer"]))],
        "is_start": is_start,
    }


def _gives_away(turn: Mapping[str, Any], source: Mapping[str, Any] | None) -> bool:
    if not source:
        return False
    hidden, shown = (one_line(str(qa["answer"])).lower() for qa in (source, turn))
    same_turn = str(source["question_number"]).lstrip("Qq") == str(turn["question_number"])
    return same_turn or (len(hidden.split()) >= _FEWEST_WORDS and hidden in shown)


def _transcript(turns: list[Mapping[str, Any]]) -> str:
    return written(Turn(str(turn["question"]), str(turn["answer"])) for turn in turns)


def responses(predicted: pl.DataFrame) -> str:
    """JSON Lines for the benchmark's own scorer, from rows with a `guess`."""
    other = pl.col("letter_that_raises").replace({"A": "B", "B": "A"})
    letter = pl.when(pl.col("guess") == RAISES).then("letter_that_raises").otherwise(other)
    response = pl.when(pl.col("seen_asks") == DIRECTION).then(letter).otherwise("guess")
    answered = predicted.filter(pl.col("guess").is_not_null())
    return answered.select(item_id="item", response=response).write_ndjson()
