"""The hotels that a game draws from: the study's, a user's own, or a generated set."""

import csv
import os
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, distinct_rows, groups_of, numbers_in
from likeus.core.errors import InputError, warn
from likeus.core.registry import registry
from likeus.domains.persuasion.rules import wording
from likeus.domains.persuasion.rules.generated import generated_reviews
from likeus.files.atomic import at_home
from likeus.files.cache import cache_folder
from likeus.files.tables import read_frame

TEXTS = ("positive", "negative", "text")
STUDY_FOLDER = "data/game_reviews"
STUDY_FILES = tuple(f"{number}.csv" for number in range(1, 1069))


@dataclass(frozen=True, eq=False)
class Hotels:
    """`reviews` has `hotel`, `score` and some of `TEXTS`. Hotels are numbered as they appear."""

    reviews: pl.DataFrame
    origin: str

    def __len__(self) -> int:
        return len(self.members)

    @cached_property
    def members(self) -> list[Ints]:
        """Each hotel's reviews, in the table's order."""
        return [places for _, places in groups_of(distinct_rows(self.reviews, ["hotel"])[1])]

    @cached_property
    def scores(self) -> Floats:
        return self.reviews["score"].to_numpy()

    @cached_property
    def means(self) -> Floats:
        return np.array([self.scores[places].mean() for places in self.members])

    @cached_property
    def picks(self) -> Ints:
        """Each hotel's best, middle and worst review. Ties go to the earliest."""
        picks = []
        for places, mean in zip(self.members, self.means, strict=True):
            scores = self.scores[places]
            picks.append(places[[scores.argmax(), np.abs(scores - mean).argmin(), scores.argmin()]])
        return np.array(picks)

    @cached_property
    def seen(self) -> pl.DataFrame:
        """Each review as a person sees it, which is without its score."""
        return self.reviews.select(
            pl.col(name).cast(pl.String).str.strip_chars().replace("", None).alias(f"seen_{name}")
            for name in TEXTS
            if name in self.reviews.columns
        )

    @cached_property
    def texts(self) -> list[tuple[str | None, ...]]:
        """The same, with an entry for each of `TEXTS`."""
        rows = self.seen.iter_rows(named=True)
        return [tuple(row.get(f"seen_{name}") for name in TEXTS) for row in rows]

    @cached_property
    def listed(self) -> Ints:
        """`members` as one array, in which -1 fills the places that a hotel lacks."""
        listed = np.full((len(self), max(map(len, self.members))), -1)
        for hotel, places in enumerate(self.members):
            listed[hotel, : len(places)] = places
        return listed

    @cached_property
    def worded(self) -> list[str]:
        return [wording.review(row) for row in self.seen.iter_rows(named=True)]

    @cached_property
    def offers(self) -> list[tuple[tuple[str, ...], tuple[float, ...]]]:
        """Each hotel's reviews in words, and their scores."""
        return [
            (tuple(self.worded[k] for k in places), tuple(self.scores[places].tolist()))
            for places in self.members
        ]


def load_hotels(source: str | None) -> Hotels:
    """None means the study's hotels if they are on this machine, and otherwise generated ones."""
    study = registry().data["persuasion"]
    if source is None and not study_is_here():
        warn(
            "The study's reviews are not on this machine, so these reviews are generated. "
            "Run `likeus data persuasion` once to use the real ones."
        )
        source = "generated"
    if source == "generated":
        return _generated()
    if source is None or source == "study":
        return study_hotels(study.path(STUDY_FOLDER))
    path = at_home(source)
    if not path.is_file():
        raise InputError(f"There is no file {path}. 'reviews' is study, generated or a table.")
    return _own_hotels(path, path.stat().st_mtime_ns)


def study_is_here() -> bool:
    root = Path(os.environ.get("LIKEUS_DATA") or cache_folder() / "data").expanduser()
    return (root / "persuasion" / STUDY_FOLDER / STUDY_FILES[-1]).is_file()


@cache
def study_hotels(folder: Path) -> Hotels:
    reviews = []
    for hotel, name in enumerate(STUDY_FILES, 1):
        with (folder / name).open(encoding="utf-8", newline="") as file:
            reviews += [
                (hotel, int(review), positive, negative, float(score))
                for review, _, positive, negative, score in csv.reader(file)
            ]
    names = ["hotel", "review", "positive", "negative", "score"]
    return Hotels(pl.DataFrame(reviews, names, orient="row"), "study")


@cache
def _generated() -> Hotels:
    return Hotels(generated_reviews(), "generated")


@lru_cache(maxsize=8)
def _own_hotels(path: Path, _changed: int) -> Hotels:
    table, origin = read_frame(path, ["hotel", "score", *TEXTS])
    texts = [name for name in TEXTS if name in table.columns]
    if not texts or not {"hotel", "score"} <= set(table.columns) or table.is_empty():
        raise InputError(
            f"{path} needs a row for each review, with the columns 'hotel', 'score', and 'text' "
            f"or 'positive' and 'negative'. It has: {', '.join(table.columns)}."
        )
    scores = numbers_in(table, "score")
    if not np.isfinite(scores).all():
        raise origin.error(np.flatnonzero(~np.isfinite(scores)), "the score is not a number.")
    if table["hotel"].has_nulls():
        raise origin.error(table["hotel"].is_null().arg_true(), "the hotel is empty.")
    return Hotels(table.select("hotel", *texts).with_columns(score=scores), path.name)
