"""Made-up, model-labelled sentences, from which `scripts/fit_reader.py` teaches the reader."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from likeus.core.seeding import generator

FILLS = 6
"""How many sentences are made from each frame."""
_SLOT = re.compile(r"\{([csvCSV])\}")


class Example(NamedTuple):
    frame: str
    text: str
    """The thing that the labels are about is {x}, and any other is {y}."""
    labels: dict[str, str]


def examples() -> list[Example]:
    return [*_remarks(), *_whole_remarks(), *_pairs(), *_rules()]


def _remarks() -> Iterator[Example]:
    for attitude, by_strength in _content("remarks").items():
        for strength, frames in by_strength.items():
            labels = {"attitude": attitude}
            labels |= {"strength": strength} if attitude in ("good", "bad") else {}
            for frame in _listed(frames):
                rng = generator(0, frame)
                count = FILLS * (4 if attitude == "foreseen" else 1) if "{" in frame else 2
                for number in range(count):
                    text, direction = _filled(frame, "csv", rng, attitude)
                    for slot in "gb":
                        if f"{{{slot}}}" in text:
                            text = text.replace(f"{{{slot}}}", rng.choice(_nouns(slot)))
                    found = {"direction": direction} if _SLOT.search(frame) else {}
                    yield Example(frame, _spoken(text, rng) if number else text, labels | found)


def _whole_remarks() -> Iterator[Example]:
    for kind, frames in _content("phrases")["whole"].items():
        labels = dict(zip(("attitude", "direction"), kind.split("-"), strict=True))
        for frame in _listed(frames):
            rng = generator(0, frame)
            yield from (Example(frame, _spoken(frame, rng), labels) for _ in range(4))


def _pairs() -> Iterator[Example]:
    for kind, frames in _content("phrases")["links"].items():
        link = {"link": "yes" if kind == "frames" or "-" in kind else "no"}
        for frame in _listed(frames):
            rng = generator(0, frame)
            for _ in range(3 * FILLS if _SLOT.search(frame) else 2):
                text, first = _filled(frame, "csv", rng)
                text, second = _filled(text, "CSV", rng)
                first, second = kind.split("-") if "-" in kind else (first, second)
                text = _spoken(text, rng)
                if kind == "none":
                    yield Example(frame, text, link)
                    continue
                yield Example(frame, text, link | {"direction": first})
                swapped = text.format(x="{y}", y="{x}")
                yield Example(frame, swapped, {"direction": first if kind == "shared" else second})
    # Two opinions in one sentence are no link.
    felt = [one.text for one in _remarks() if "strength" in one.labels and "{x}" in one.text]
    rng = generator(0, "opinions")
    for _ in range(120):
        one, other = map(str, rng.choice(felt, 2))
        joint = rng.choice([", and ", ", but ", "; "])
        text = f"{one.rstrip('.')}{joint}{_lowered(other).replace('{x}', '{y}')}"
        yield Example(one, text, {"link": "no"})


def _rules() -> Iterator[Example]:
    for rule, frames in _content("phrases")["rules"].items():
        for frame in _listed(frames):
            for text in (frame, _spoken(frame, generator(0, frame))):
                yield Example(frame, text, {"rule": rule})


def _filled(
    frame: str, slots: str, rng: np.random.Generator, attitude: str = ""
) -> tuple[str, str]:
    """The frame with a change in its slot, and the direction of that change."""
    slot = next((found for found in _SLOT.findall(frame) if found in slots), None)
    if slot is None:
        return frame, "more"
    phrases = _content("phrases")
    direction = str(rng.choice(["more", "less"]))
    if attitude == "foreseen" and slot in phrases["same"] and rng.random() < 0.12:
        direction = "same"
    unfit = _listed(phrases["loaded"].get(attitude, ""))
    listed = _listed(phrases[direction][slot.lower()])
    phrase = str(rng.choice([one for one in listed if all(w not in one for w in unfit)]))
    if slot.lower() == "c" and rng.random() < 0.3:
        phrase, direction = str(rng.choice(["{x}", "{x}", "{x}", "the {x}"])), "more"
    phrase = phrase.replace("{x}", "{y}") if slot.isupper() else phrase
    return frame.replace(f"{{{slot}}}", phrase), direction


def _spoken(text: str, rng: np.random.Generator) -> str:
    """Now and then with the words that people put before and after a remark."""
    if rng.random() < 0.25:
        text = f"{rng.choice(_nouns('openers'))} {_lowered(text)}"
    if rng.random() < 0.2 and text.endswith("."):
        text = f"{text[:-1]}{rng.choice(_nouns('closers'))}."
    return text


def _lowered(text: str) -> str:
    return text if re.match(r"I\b", text) else text[0].lower() + text[1:]


def _nouns(kind: str) -> list[str]:
    return _listed(_content("phrases")["nouns"][kind])


def _listed(block: str) -> list[str]:
    return [entry for entry in re.split(r"[|\n]", block) if entry]


@cache
def _content(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))
