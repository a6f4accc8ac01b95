"""Have release d9cd1d7 write the small files in tests/learned/release, with its own predictions.

PYTHONPATH=RELEASE/src python scripts/release_table_fixtures.py
"""

from pathlib import Path

import numpy as np
import polars as pl

import likeus
from likeus.proxies.learned import boosting

OUT = Path(__file__).parents[1] / "tests/learned/release"
TREES = np.array(["ash", "Elm", "oak", "yew", "Fir"])


def survey(people: int, seed: int, source: str = "human") -> pl.DataFrame:
    """Five types of people on two visits, with each kind of column and of answer."""
    random = np.random.default_rng(seed)
    person, step = np.divmod(np.arange(people * 12), 12)
    kind, item, count = random.integers(5, size=people)[person], step % 6, len(person)
    price, free = random.uniform(1, 9, count).round(1), random.random(count) < 0.5
    liked = kind * (item + 1)
    tree = np.where(random.random(count) < 0.9, liked, random.integers(5, size=count))
    rating = (5 + kind * free - price / 2 + random.normal(0, 1, count)).round().clip(1, 7)
    offer = np.where(free, "Free delivery with", "A late fee on")
    return pl.DataFrame(
        {
            "person": [f"{seed}-{n}" for n in person],
            "source": source,
            "task": "shop",
            "condition": np.array(["Control", "ad"])[person % 2],
            "item": [f"Q{n}" for n in item],
            "episode": 1 + step // 6,
            "seen_price": price,
            "seen_size": random.integers(3, size=count),
            "seen_shelf": random.choice(["Top", "low", "2"], count),
            "seen_text": [f"{o} orders over ${p:.0f}" for o, p in zip(offer, price, strict=True)],
            "trait_age": 30 + 10 * kind + person % 7,
            "trait_home": np.array(["City", "farm"])[(kind + (person % 5 == 0)) % 2],
            "outcome_points": random.integers(10, size=count),
            "choice": np.where(item < 4, TREES[tree % 5], rating.astype(int).astype(str)),
        }
    )


def main() -> None:
    boosting.MOST_ROUNDS = 10  # A few trees keep the files small.
    pilot = survey(40, 0)
    tallied = pilot.head(6).with_columns(person=pl.lit("all"), weight=40.0)
    camps = survey(150, 4).filter(pl.col("item") < "Q4").select(pl.exclude("^seen_.*$"))
    fits = {
        "types": likeus.fit(camps, "population", prior="none"),
        "population": likeus.fit(pilot, "population", prior="none"),
        "learned": likeus.fit(survey(5, 1), "learned", simulated=survey(40, 2, "model")),
        "auto": likeus.fit(pl.concat([pilot, tallied], how="diagonal"), prior="none"),
    }
    asked = pl.concat([survey(3, 3), pilot.head(1)])
    new_item = pl.when(pl.int_range(pl.len()) == 11).then(pl.lit("new")).otherwise("item")
    asked = asked.with_columns(item=new_item)
    OUT.mkdir(exist_ok=True)
    probabilities = {}
    for name, fitted in fits.items():
        fitted.save(OUT / f"{name}.likeus")
        probabilities[name] = likeus.predict(asked, OUT / f"{name}.likeus")["probs"]
    asked.with_columns(**probabilities).write_parquet(OUT / "predicted.parquet")


if __name__ == "__main__":
    main()
