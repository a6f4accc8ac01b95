"""What a simulation says of how far to trust it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import polars as pl

from likeus.core.columns import BEYOND_PILOT, PILOT_SUMMARY
from likeus.core.errors import first_few, note, warn
from likeus.core.rulebook import Rulebook
from likeus.core.words import counted, plural
from likeus.engine.pilot.marks import marked
from likeus.engine.pilot.provenance import stamped
from likeus.engine.standin import StandIn
from likeus.scoring.trust import statements, worst

MOST_EFFECTS = 8
MOST_PEOPLE = 20_000
"""Beyond so many, chance adds nothing to the stand-in's own error in an effect."""


def warn_of_guesses(name: str, remarks: Counter[str]) -> None:
    """`remarks` counts the rows that say each thing."""
    if remarks:
        commonest = first_few((text for text, _ in remarks.most_common()), 1)
        warn(
            f"{counted(remarks.total(), 'row')} {plural(remarks.total(), 'goes')} beyond the "
            f"answers that {name} was fitted on ({commonest}). The column {BEYOND_PILOT} says how."
        )


@dataclass(eq=False)
class TrustMarker:
    """Marks each batch of rows, and at the end tells the user how far to trust them."""

    standins: Mapping[str, StandIn]
    rulebook: Rulebook
    personas: bool = False
    _remarks: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    _marks: dict[str, list[pl.DataFrame]] = field(default_factory=lambda: defaultdict(list))
    _first: pl.DataFrame = field(default_factory=pl.DataFrame)

    def mark(self, rows: pl.DataFrame) -> pl.DataFrame:
        with_marks, marks = marked(rows, self.standins, self.rulebook, self.personas)
        for source, own in marks.items():
            self._marks[source].append(own)
        counts = (
            with_marks.select("source", BEYOND_PILOT)
            .drop_nulls()
            .group_by(pl.all(), maintain_order=True)
            .len()
        )
        for source, text, count in counts.iter_rows():
            self._remarks[source][text] += count
        if self._first.is_empty():
            self._first = with_marks
        return stamped(with_marks, *self.standins.values())

    def tell(self) -> None:
        for source, parts in self._marks.items():
            if self.standins[source].proxy.scripted:
                continue
            marks = worst(pl.concat(parts))
            for task, validated, sentence in statements(marks, source):
                for line in (sentence, *self._effects(source, marks.filter(task=task))):
                    note(line) if validated else warn(line)
            warn_of_guesses(source, self._remarks[source])

    def _effects(self, source: str, marks: pl.DataFrame) -> Iterator[str]:
        known = marks["effect_error"].count() or self._first[PILOT_SUMMARY].count()
        if marks["condition"].drop_nulls().n_unique() < 2 or not known:
            return
        # SciPy is slow to import, and most simulations have no use for it.
        from likeus.scoring.effects.simulated import simulated_effects

        rows = self._first.filter(
            pl.col("choice").is_not_null(), source=source, task=marks["task"][0]
        )
        number = pl.col("person").cast(pl.Int64, strict=False).fill_null(0)
        rows = rows.filter(number < number.min() + MOST_PEOPLE)
        if rows.is_empty():
            return
        effects = simulated_effects(rows, self.standins[source].rulebook | self.rulebook)
        effects = effects.filter("includes_error")
        for row in effects.head(MOST_EFFECTS).iter_rows(named=True):
            what = (
                row["task"],
                row["role"],
                row["item"],
                row["option"] and f"share {row['option']}",
            )
            basis = (
                "By its pilot" if row["pilot_people"] else "With its error where it was not fitted"
            )
            yield (
                f"{', '.join(filter(None, what))}: {row['condition']} minus {row['baseline']} is "
                f"{row['effect']:.3g} for {source}. {basis}, "
                f"the 95% interval for people is {row['low']:.3g} to {row['high']:.3g}."
            )
        if effects.height > MOST_EFFECTS:
            yield f"`likeus plan` gives the other {effects.height - MOST_EFFECTS:,} effects."
