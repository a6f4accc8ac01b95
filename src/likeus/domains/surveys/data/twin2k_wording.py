"""The wording of Twin-2K-500's questions, from the Markdown pages that describe them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from likeus.files.downloads import Folder

_BLOCKS = """
Absolute_vs__relative___calculator Absolute_vs__relative___jacket Allais_Form_1 Allais_Form_2
Anchoring___African_countries_high Anchoring___African_countries_low Anchoring___redwood_high
Anchoring___redwood_low Base_rate_30_engineers Base_rate_70_engineers Disease___gain Disease_loss
False_consensus Less_is_More_Gamble_A Less_is_More_Gamble_B Less_is_More_Gamble_C
Linda__no_conjunction Linda_conjunction Myside_Ford Myside_German
Non_experimental_heuristics_and_biases Outcome_bias___failure Outcome_bias___success
Probability_matching_vs__maximizing___Problem_1 Probability_matching_vs__maximizing___Problem_2
Product_Preferences___Pricing Proportion_dominance_1A Proportion_dominance_1B
Proportion_dominance_1C Proportion_dominance_2A Proportion_dominance_2B Proportion_dominance_2C
Sunk_cost___no Sunk_cost___yes WTA_WTP_Thaler___WTP_noncertainty
WTA_WTP_Thaler_problem___WTA_certainty WTA_WTP_Thaler_problem___WTP_certainty
"""
PAGES = Folder(
    "docs/intro/blocks/wave_4",
    "68275794d845e5f3eb0b50c8ebb3f971125338c2dba0949c3026d5199191970a",
    [f"{block}_wave_4.md" for block in _BLOCKS.split()],
)
_COLUMNS = {
    "287": "False Cons. self ",
    "154": "Form A ",
    "288": "nonseparabilty bene ",
    "289": "nonseparability ris ",
    "291": "Omission bias",
    "196": "Denominator neglect",
}
"""Other questions' columns are named after their numbers."""
_QUESTION = re.compile(r"Question QID(\d+)\n.*?\*\*Question Text:\*\*(.*?)\n:::", re.DOTALL)


@dataclass(frozen=True)
class WordedQuestion:
    text: str
    labels: tuple[str, ...]
    """Answers are their places from 1. Empty where the answer is a number."""


def questions(folder: Path) -> dict[str, WordedQuestion]:
    """By column. Purchases and the estimates of others' views are not worded in the pages."""
    pages = (path.read_text(encoding="utf-8") for path in sorted(folder.iterdir()))
    found = (match.groups() for page in pages for match in _QUESTION.finditer(page))
    return dict(pair for number, body in found for pair in _columns(number, body))


def _columns(number: str, body: str) -> Iterator[tuple[str, WordedQuestion]]:
    name = _COLUMNS.get(number, f"Q{number}")
    text = re.split(r"\*\*Options:|\*\*Range:|\| Questions", body)[0].strip()
    table = [line.strip("| ").split(" | ") for line in body.splitlines() if line.startswith("|")]
    if table:
        for place, (row, *_) in enumerate(table[2:], 1):
            yield f"{name}_{place}", WordedQuestion(f"{text}\n{row}", tuple(table[0][1:]))
    elif "**Range:" in body:
        yield f"{name}_1", WordedQuestion(text, ())
    else:
        yield name, WordedQuestion(text, tuple(re.findall(r"^\* (.*\S)", body, re.MULTILINE)))
