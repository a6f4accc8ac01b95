"""What a simulation says of how far to trust it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import polars as pl

from likeus.core.decisions import Decisions
from likeus.core.errors import note, warn
from likeus.core.rulebook import Rulebook
from likeus.engine.provenance import stamped
from likeus.engine.standin import StandIn
from likeus.engine.trust import marked
from likeus.scoring.trust import statements, worst

MOST_EFFECTS = 8
MOST_PEOPLE = 20_000
"""Beyond so many, chance adds nothing to the stand-in's own error in an effect."""


@dataclass(eq=False)
class Witness:
    """Marks each batch of rows, and at the end tells the user what it saw."""

    standins: Mapping[str, StandIn]
    rulebook: Rulebook
    _marks: dict[str, list[pl.DataFrame]] = field(default_factory=lambda: defaultdict(list))
    _first: pl.DataFrame = field(default_factory=pl.DataFrame)

    def mark(self, rows: pl.DataFrame) -> pl.DataFrame:
        dressed, marks = marked(rows, self.standins, self.rulebook)
        for source, own in marks.items():
            self._marks[source].append(own)
        if self._first.is_empty():
            self._first = rows
        return stamped(dressed, *self.standins.values())

    def tell(self) -> None:
        for source, parts in self._marks.items():
            if self.standins[source].proxy.scripted:
                continue
            marks = worst(pl.concat(parts))
            for task, validated, sentence in statements(marks, source):
                for line in (sentence, *self._effects(source, marks.filter(task=task))):
                    note(line) if validated else warn(line)

    def _effects(self, source: str, marks: pl.DataFrame) -> Iterator[str]:
        if marks["condition"].drop_nulls().n_unique() < 2 or not marks["effect_error"].count():
            return
        # SciPy is slow to import, and most simulations have no use for it.
        from likeus.scoring.estimate_inputs import measures
        from likeus.scoring.power_table import effects_in
        from likeus.scoring.trust_effects import widened

        rows = self._first.filter(
            pl.col("choice").is_not_null(), source=source, task=marks["task"][0]
        )
        number = pl.col("person").cast(pl.Int64, strict=False).fill_null(0)
        rows = rows.filter(number < number.min() + MOST_PEOPLE)
        if rows.is_empty():
            return
        answers = Decisions.of(rows, self.standins[source].rulebook | self.rulebook)
        effects = widened(effects_in(measures(answers), source), answers, marks)
        effects = effects.filter("includes_error")
        for row in effects.head(MOST_EFFECTS).iter_rows(named=True):
            what = (
                row["task"],
                row["role"],
                row["item"],
                row["option"] and f"share {row['option']}",
            )
            yield (
                f"{', '.join(filter(None, what))}: {row['condition']} minus {row['baseline']} is "
                f"{row['effect']:.3g} for {source}. With its error in games that it had not seen, "
                f"the 95% interval for people is {row['low']:.3g} to {row['high']:.3g}."
            )
        if effects.height > MOST_EFFECTS:
            yield f"`likeus plan` gives the other {effects.height - MOST_EFFECTS:,} effects."
