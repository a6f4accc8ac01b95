"""Have release d9cd1d7 write the small files in tests/stack/release, with its own predictions.

PYTHONPATH=/tmp/release/src python scripts/release_stack_fixtures.py
"""

from pathlib import Path

import numpy as np
import polars as pl

import likeus
from likeus.engine.standin import StandIn

OUT = Path(__file__).parents[1] / "tests/stack/release"


def ratings(seed: int, people: int, noise: float, conditions: str, items: int) -> pl.DataFrame:
    """Two tasks, with fewer people in the second. Each person has a level of their own."""
    random = np.random.default_rng(seed)
    rows = [
        (f"{seed}-{person}", task, condition, f"q{item}", 1 + item % 5 + ord(condition) % 2 + level)
        for person, level in enumerate(random.normal(0, 1, people))
        for condition in conditions[person % len(conditions)]
        for task in ("taste", "price")[: 1 + (person % 3 > 0)]
        for item in range(items)
    ]
    table = pl.DataFrame(rows, ["person", "task", "condition", "item", "choice"], orient="row")
    choice = (table["choice"] + random.normal(0, noise, len(table))).round().clip(0, 7)
    return table.with_columns(choice.cast(pl.Int64))


def keep(name: str, fitted: StandIn, table: pl.DataFrame) -> None:
    fitted.save(OUT / f"{name}.likeus")
    likeus.predict(table, OUT / f"{name}.likeus").drop("options").write_parquet(
        OUT / f"{name}.parquet"
    )


def main() -> None:
    pilot = ratings(0, 10, 1, "ab", 10)
    keep("auto", likeus.fit(pilot, prior="none"), ratings(1, 3, 1, "abc", 11))
    # The model has an item and a condition that the pilot lacks, and lacks one of its items.
    model = ratings(2, 24, 0.1, "abc", 11).filter(pl.col("item") != "q3")
    model = model.with_columns(source=pl.lit("model"))
    asked = ratings(1, 5, 1, "abcde", 12)
    asked = asked.with_columns(pl.col("condition").replace("e", None))
    keep("corrected", likeus.fit(pilot, model, prior="none"), asked)
    prior = likeus.fit(ratings(3, 12, 1, "ab", 10), "population", prior="none")
    keep("corrected-prior", likeus.fit(pilot, model, prior=prior), asked)
    # Only reweighted do these personas give what people give, at any stake.
    gifts = pl.DataFrame({"person": range(6), "task": "dictator", "choice": [0, 1, 2, 30, 50, 70]})
    gifts = pl.concat(gifts.with_columns(item=pl.lit(item)) for item in "abcd")
    pilot = gifts.with_columns(choice=pl.Series(np.random.default_rng(0).choice([0, 50], 24)))
    personas = gifts.with_columns(source=pl.lit("model"))
    asked = gifts.head(2).with_columns(seen_endowment=pl.Series([100, 10]))
    keep("corrected-personas", likeus.fit(pilot, personas, prior="none"), asked)


if __name__ == "__main__":
    main()
