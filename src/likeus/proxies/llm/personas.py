"""Who the model is asked to be: rows of a table, sampled traits, and modifiers."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from likeus.core.arguments import listed
from likeus.core.arrays import Floats, Ints, Keys
from likeus.core.errors import InputError, nearest
from likeus.core.seeding import keyed, pick, uniform
from likeus.core.settings import Settings
from likeus.files.tables import read_frame
from likeus.files.toml import read_toml

MODIFIERS = {
    "risk-averse": "You dislike risk, and take a smaller sure gain over a gamble.",
    "risk-neutral": "You go by what pays best on average, whatever the risk.",
    "risk-seeking": "You enjoy risk, and take a gamble for a large gain over a safe choice.",
    "selfish": "You care about your own earnings and little about other people's.",
    "altruistic": "You care about other people's earnings as much as your own.",
    "fair-minded": "You dislike unequal outcomes, whoever they favour.",
    "competitive": "You want to come out ahead of the others.",
    "trusting": "You expect other people to treat you well.",
    "suspicious": "You expect other people to take advantage of you.",
    "impulsive": "You decide quickly, on your first feeling.",
    "deliberate": "You weigh the consequences before you decide.",
    "neutral": "",
}
MODIFIER = "trait_modifier"


class TraitDistribution(Settings):
    """`values` with optional `weights`; `mean` and `sd`; or a range from `low` to `high`."""

    values: tuple[str | int | float, ...] = ()
    weights: tuple[float, ...] = ()
    mean: float | None = None
    sd: float | None = Field(None, gt=0)
    low: float | None = None
    high: float | None = None
    decimals: int = Field(0, ge=0, le=6)

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = {name for name, value in self if value not in (None, ()) and name != "decimals"}
        shapes = ({"values"}, {"values", "weights"}, {"low", "high"})
        if given not in shapes and given - {"low", "high"} != {"mean", "sd"}:
            raise ValueError("Give 'values' (and 'weights'), 'mean' and 'sd', or 'low' and 'high'")
        weights = self.weights
        if weights and (len(weights) != len(self.values) or min(weights) < 0 or not sum(weights)):
            raise ValueError("'weights' needs one number for each value, none below 0")
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise ValueError("'low' must be below 'high'")
        return self

    def draw(self, draws: Floats) -> pl.Series:
        if self.values:
            weights = np.array(self.weights or [1.0] * len(self.values))
            return pl.Series(self.values, strict=False).gather(pick(weights, draws))
        low = -np.inf if self.low is None else self.low
        high = np.inf if self.high is None else self.high
        if self.mean is not None and self.sd is not None:
            from scipy.stats import truncnorm

            ends = ((end - self.mean) / self.sd for end in (low, high))
            numbers = truncnorm.ppf(draws.clip(1e-12), *ends, self.mean, self.sd)
        else:
            # Half a step more at each end, so that rounding leaves the ends as likely as the rest.
            half = 0.5 * 10.0**-self.decimals
            numbers = low - half + draws * (high - low + 2 * half)
        rounded = pl.Series(np.clip(np.round(numbers, self.decimals), low, high))
        return rounded if self.decimals else rounded.cast(pl.Int64)


@dataclass(frozen=True, eq=False)
class Personas:
    table: pl.DataFrame | None = None
    """`trait_*` columns, one row for each person."""
    sampled: Mapping[str, TraitDistribution] = field(default_factory=dict)
    modifiers: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.columns.count(MODIFIER) > 1:
            raise InputError(
                "The personas have a 'modifier' of their own, so leave out --modifier."
            )

    @classmethod
    def of(cls, source: Any = None, modifiers: str | Sequence[str] | None = None) -> "Personas":
        """`source` is a table, a TOML file of traits, or a dict in that file's shape."""
        names = tuple(name for given in listed(modifiers) for name in _modifiers_in(given))
        if source is None:
            return cls(modifiers=names)
        where = "The personas"
        if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".toml":
            where, source = str(source), read_toml(Path(source))
        if isinstance(source, Mapping):
            return cls(None, _traits(source, where), names)
        rows, origin = read_frame(source, ["person"])
        if {"person", "choice"} <= set(rows.columns) and rows.select("^trait_.*$").width:
            # A table of answers, such as a data set: each person once, and only their traits.
            rows = rows.unique("person", keep="first", maintain_order=True).select("^trait_.*$")
        rows = rows.drop("person", strict=False)
        if rows.is_empty() or not rows.width:
            raise InputError(f"{origin.name} needs a row for each persona, and a column of traits.")
        names_now = [_column(name) for name in rows.columns]
        if len(set(names_now)) < rows.width:
            raise InputError(f"{origin.name} has a column both with and without 'trait_'.")
        return cls(rows.rename(dict(zip(rows.columns, names_now, strict=True))), {}, names)

    @property
    def columns(self) -> list[str]:
        own = [] if self.table is None else self.table.columns
        return [*own, *self.sampled, *[MODIFIER] * bool(self.modifiers)]

    @property
    def count(self) -> int | None:
        """How many different personas there are; None if they are sampled."""
        rows = 1 if self.table is None else self.table.height
        return None if self.sampled else rows * max(1, len(self.modifiers))

    def draw(self, people: Ints, keys: Keys, seed: int) -> pl.DataFrame | None:
        """The first person gets the first row. Once the rows run out they are reused, shuffled."""
        parts = [
            trait.draw(uniform(keyed(keys, name))).alias(name).to_frame()
            for name, trait in self.sampled.items()
        ]
        if self.table is not None:
            size = self.table.height
            parts.append(
                self.table[np.where(people < size, people, _shuffled_places(people, size, seed))]
            )
        if self.modifiers:
            places = _shuffled_places(people, len(self.modifiers), seed + 1)
            parts.append(pl.Series(MODIFIER, self.modifiers).gather(places).to_frame())
        return pl.DataFrame([column for part in parts for column in part]) if parts else None

    def panel(self, size: int, seed: int) -> pl.DataFrame:
        """Every persona if there are at most `size`, and otherwise a sample of that many."""
        if self.sampled:
            people = np.arange(size)
            drawn = self.draw(people, keyed(seed, "panel", people), seed)
            assert drawn is not None
            return drawn
        modifiers = pl.DataFrame({MODIFIER: self.modifiers}, schema={MODIFIER: pl.String})
        everyone = modifiers if self.table is None else self.table
        if self.table is not None and self.modifiers:
            everyone = self.table.join(modifiers, how="cross", maintain_order="left_right")
        return everyone[np.sort(keyed(seed, "panel", np.arange(everyone.height)).argsort()[:size])]

    def to_json(self) -> dict[str, Any]:
        table = None if self.table is None else self.table.select(_as_text(self.table))
        return {
            "table": None if table is None else table.to_dict(as_series=False),
            "sampled": {n: t.model_dump(exclude_defaults=True) for n, t in self.sampled.items()},
            "modifiers": list(self.modifiers),
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Personas":
        table = saved["table"] and {_column(name): cells for name, cells in saved["table"].items()}
        return cls(
            pl.DataFrame(table, strict=False) if table else None,
            _traits(saved["sampled"], "The personas") if saved["sampled"] else {},
            tuple(map(str, saved["modifiers"])),
        )


def _as_text(table: pl.DataFrame) -> list[pl.Expr]:
    """Dates and the like as text, which JSON can hold."""
    return [
        pl.col(name) if kind in (pl.Int64, pl.Float64, pl.Boolean) else pl.col(name).cast(pl.String)
        for name, kind in table.schema.items()
    ]


def _shuffled_places(people: Ints, size: int, seed: int) -> Ints:
    """Each run of `size` people gets each place once, shuffled so as not to follow the seats."""
    runs, run_of_person = np.unique(people // size, return_inverse=True)
    shuffled = keyed(seed, "persona", runs[:, None], np.arange(size)).argsort(axis=1)
    return shuffled[run_of_person, people % size]


def _column(name: str) -> str:
    return name if name.startswith("trait_") else f"trait_{name}"


def _modifiers_in(given: str) -> list[str]:
    """Names separated by commas, or else one sentence of the user's own."""
    names = [name.strip() for name in given.split(",")]
    if any(" " in name for name in names):
        return [given]
    for name in names:
        if name not in MODIFIERS:
            hint = nearest(name, MODIFIERS)
            raise InputError(f"There is no modifier '{name}'. {hint} Or give a whole sentence.")
    return names


def _traits(entries: Mapping[str, Any], where: str) -> dict[str, TraitDistribution]:
    if not entries:
        raise InputError(f"{where} lists no traits.")
    traits = {}
    for name, entry in entries.items():
        if not isinstance(entry, Mapping):
            entry = {"values": listed(entry)}
        traits[_column(name)] = TraitDistribution.parse(entry, f"{where}, trait '{name}'")
    return traits
