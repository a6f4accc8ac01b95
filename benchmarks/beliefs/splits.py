"""The published splits of the two human data sets, and the baseline that goes with one."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from likeus.core.arrays import Floats
from likeus.core.decisions import held_out
from likeus.domains.beliefs.data.correction import CORRECTION
from likeus.domains.beliefs.data.polis import AGREE, PASS, POLIS, REJECTED

FEWEST_VOTES = 10
MONTH = 3


@dataclass(frozen=True)
class Split:
    """Training people's rows, and test people's: those that are shown and those to predict."""

    training: pl.DataFrame
    context: pl.DataFrame
    targets: pl.DataFrame

    @classmethod
    def of(cls, rows: pl.DataFrame, is_target: pl.Expr) -> "Split":
        tested = held_out(rows["person"])
        test = rows.filter(tested)
        return cls(rows.filter(~tested), test.filter(~is_target), test.filter(is_target))

    def swapped(self) -> pl.DataFrame:
        """The context, with each person given that of the next test person."""
        people = self.context["person"].unique(maintain_order=True).to_list()
        receiver = dict(zip(people[1:] + people[:1], people, strict=True))
        return self.context.with_columns(pl.col("person").replace_strict(receiver))


EVERY_FOURTH = pl.col("item").cast(pl.Int64) % 4 == 0


def votes(conversation: str, *, with_text: bool = False, people: int | None = None) -> Split:
    """Agree and disagree votes of people who gave ten or more. Every fourth statement is asked."""
    rows = POLIS.read(conversation).filter(pl.col("choice") != PASS)
    if "moderated" in rows.columns:
        rows = rows.filter(pl.col("moderated").ne_missing(REJECTED))
    rows = rows.filter(pl.len().over("person") >= FEWEST_VOTES)
    rows = rows.select("person", "task", "item", "choice", *["seen_statement"] * with_text)
    return Split.of(_first(rows, people), EVERY_FOURTH)


def ratings(group: str = "corrected", people: int | None = None) -> Split:
    """Claim, visit and verdict only. All of the last visit is asked."""
    rows = CORRECTION.read(group)
    kept = ("person", "task", "item", "episode", "seen_verdict", "choice")
    rows = rows.select(name for name in kept if name in rows.columns)
    return Split.of(_first(rows, people), pl.col("episode") == MONTH)


def _first(rows: pl.DataFrame, people: int | None) -> pl.DataFrame:
    if people is None:
        return rows
    return rows.filter(pl.col("person").is_first_distinct().cum_sum() <= people)


def population_agreement(split: Split) -> Floats:
    """For each target, the smoothed share of training people who agreed."""
    return _agreement(split.training, split.targets["item"])


def neighbour_agreement(split: Split) -> Floats:
    """For each target, the vote of training people who voted like this person elsewhere."""
    every = pl.concat([split.training, split.context, split.targets])
    items = every["item"].unique().sort()
    mean = 2 * _agreement(split.training, items) - 1
    trained, tested = (
        rows["person"].unique().sort()
        for rows in (split.training, pl.concat([split.context, split.targets]))
    )

    def centred(rows: pl.DataFrame, people: pl.Series) -> Floats:
        matrix = np.full((len(people), len(items)), np.nan)
        cells = _places(people, rows["person"]), _places(items, rows["item"])
        matrix[cells] = rows["choice"].to_numpy()
        return np.asarray(matrix - mean)

    others = centred(split.training, trained)
    voted, others = ~np.isnan(others), np.nan_to_num(others)
    own = np.nan_to_num(centred(split.context, tested))
    shown = others * ~items.to_frame().select(EVERY_FOURTH).to_series().to_numpy()
    lengths = np.outer(np.linalg.norm(own, axis=1), np.linalg.norm(shown, axis=1))
    weights = np.maximum(own @ shown.T / np.maximum(lengths, 1e-12), 0) ** 2
    expected = mean + weights @ others / (weights @ voted + 0.1)
    asked = _places(tested, split.targets["person"]), _places(items, split.targets["item"])
    return np.asarray(np.clip((expected[asked] + 1) / 2, 0.02, 0.98))


def _agreement(training: pl.DataFrame, items: pl.Series) -> Floats:
    shares = training.group_by("item").agg(
        share=((pl.col("choice") == AGREE).sum() + 1) / (pl.len() + 2)
    )
    return np.asarray(items.replace_strict(shares["item"], shares["share"], default=0.5))


def _places(known: pl.Series, values: pl.Series) -> np.typing.NDArray[np.uint32]:
    return known.search_sorted(values).to_numpy()
