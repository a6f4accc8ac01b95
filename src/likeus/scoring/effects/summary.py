"""What a pilot found in one cell. Simulated rows carry it, so that a plan is no surer than it."""

from typing import NamedTuple

import polars as pl
from pydantic import Field, ValidationError

from likeus.core.columns import CELL, PILOT_SUMMARY
from likeus.core.settings import Settings

Cell = tuple[str | None, ...]
"""The values of `columns.CELL`."""
MEAN = "mean"
"""Stands in the place of an option where answers are numbers."""


class EffectEstimate(NamedTuple):
    value: float
    low: float
    high: float
    error: float
    freedom: float

    def reversed(self) -> "EffectEstimate":
        return EffectEstimate(-self.value, -self.high, -self.low, self.error, self.freedom)

    def plus(self, other: "EffectEstimate") -> "EffectEstimate":
        """Errors add in full, which holds however the two are correlated."""
        sums = (mine + theirs for mine, theirs in zip(self[:4], other[:4], strict=True))
        return EffectEstimate._make([*sums, min(self.freedom, other.freedom)])


class Summary(Settings):
    people: float = Field(0, ge=0)
    """0 where the pilot did not have this cell with these parameters."""
    units: float = Field(0, ge=0)
    """Independent people or groups."""
    margin: float = Field(1, ge=0)
    """Half the 95% interval of the cell's mean, as a share of the range."""
    error: dict[str, float] = Field(default_factory=dict)
    """The standard error of the mean, or of each option's share."""
    minus: dict[str, dict[str, EffectEstimate]] = Field(default_factory=dict)
    """The effect against each of some other conditions, on the mean or on each option's share."""
    subset: bool = False
    """The stand-ins were given traits, or met just one of the cell's several variants."""

    def text(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


def summaries_in(rows: pl.DataFrame) -> dict[Cell, Summary]:
    """What one source's rows say. A cell whose rows disagree keeps only the widest margin."""
    if PILOT_SUMMARY not in rows.columns or not rows[PILOT_SUMMARY].count():
        return {}
    found: dict[Cell, Summary] = {}
    for *keys, text in rows.select(*CELL, PILOT_SUMMARY).cast(pl.String).unique().iter_rows():
        try:
            own = Summary.model_validate_json(text or "{}")
        except ValidationError:
            own = Summary()
        if (earlier := found.get(tuple(keys), own)) != own:
            own = Summary(margin=max(own.margin, earlier.margin))
        found[tuple(keys)] = own
    return found


def effect_between(
    names: tuple[str, str], treated: Summary, baseline: Summary, option: str
) -> EffectEstimate | None:
    """The pilot's effect of the first condition against the second; None if it has none."""
    if not (treated.people and baseline.people):
        return None
    mine, theirs = (
        {name: own[option] for name, own in side.minus.items() if option in own}
        for side in (treated, baseline)
    )
    if names[1] in mine:
        return mine[names[1]]
    if names[0] in theirs:
        return theirs[names[0]].reversed()
    return next((mine[n].plus(theirs[n].reversed()) for n in mine if n in theirs), None)
