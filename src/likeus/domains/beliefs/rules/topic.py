"""A topic: a policy, the reasons that people may have, and evidence to put to them."""

from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from likeus.core.errors import InputError, nearest
from likeus.core.settings import Settings
from likeus.domains.beliefs.rules.graph import SUPPORT
from likeus.files.toml import read_toml

FOLDER = Path(__file__).with_name("topics")
BUILT_IN = ("healthcare", "surveillance", "zoning")
Name = Annotated[str, StringConstraints(pattern=r"^\w[\w-]*$")]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Reason(Settings):
    name: Name
    text: Annotated[Text, StringConstraints(pattern=r"^[^|\n]+$")]
    """It completes "an increase in ...", as "traffic" does."""
    synonyms: tuple[Annotated[Text, StringConstraints(pattern=r"^[^|;]+$")], ...] = ()
    """Other words that people use for it."""
    # Only synthetic people use the rest. No twin and no interviewer reads it.
    leaning: float = Field(0, ge=-1, le=1)
    affects: dict[str, Literal[-1, 1]] = Field(default_factory=dict)


class EvidenceItem(Settings):
    name: Name
    text: Text
    moves: dict[str, Literal[-1, 1]] = Field(default_factory=dict)
    """The reasons of which it promises more (1) or less (-1). No twin reads them."""


class Topic(Settings):
    format: Literal[1] = 1
    name: Name
    policy: Text
    """It completes "How much do you support ...?"."""
    reasons: tuple[Reason, ...] = Field(min_length=1, max_length=40)
    evidence: tuple[EvidenceItem, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = [reason.name for reason in self.reasons]
        for what, listed in (
            ("reasons are named", names),
            ("reasons have the text", self.texts),
            ("pieces of evidence are named", [piece.name for piece in self.evidence]),
        ):
            if repeated := [name for name in listed if listed.count(name) > 1]:
                raise ValueError(f"Two {what} '{repeated[0]}'")
        if SUPPORT in self.texts:
            raise ValueError(f"'{SUPPORT}' stands for the stance, so it cannot be a reason")
        links = [reason.affects for reason in self.reasons] + [e.moves for e in self.evidence]
        if unknown := [name for link in links for name in link if name not in names]:
            raise ValueError(f"There is no reason '{unknown[0]}'. {nearest(unknown[0], names)}")
        return self

    @property
    def texts(self) -> tuple[str, ...]:
        return tuple(reason.text for reason in self.reasons)


def read_topic(name: str | Path) -> Topic:
    """A built-in topic, or a TOML file."""
    if name in BUILT_IN:
        return _built_in(str(name))
    if not str(name).lower().endswith(".toml"):
        raise InputError(
            f"There is no topic '{name}'. {nearest(str(name), BUILT_IN)} "
            "A topic of your own is a .toml file."
        )
    return Topic.parse(read_toml(Path(name)), str(name))


@cache
def _built_in(name: str) -> Topic:
    return read_topic(FOLDER / f"{name}.toml")
