"""A genetic search for the text that a stand-in is most likely to accept."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from likeus.core.arrays import Floats
from likeus.core.seeding import generator
from likeus.engine.standin import StandIn

KEPT, CHILDREN, MOST_PIECES = 20, 200, 60
Score = Callable[[list[str]], Floats]


def first_answer(standin: StandIn, column: str, accept: str, **row: object) -> Score:
    """The chance that someone with no history accepts each text."""

    def score(texts: list[str]) -> Floats:
        rows = pl.DataFrame({column: texts, "person": map(str, range(len(texts)))})
        rows = rows.with_columns(
            *(pl.lit(value).alias(name) for name, value in row.items()),
            choice=pl.lit(None, pl.String),
        )
        found = standin.predict(standin.read(rows))
        return found["probs"].list.get(found["options"][0].to_list().index(accept)).to_numpy()

    return score


def search(score: Score, pieces: Sequence[str], generations: int, seed: int) -> dict[str, float]:
    """Every text that was tried, with its score, best first. Texts are strings of `pieces`."""
    random = generator(seed, "search")
    tried: dict[tuple[str, ...], float] = {(): 0.0}

    def child(parents: list[tuple[str, ...]]) -> tuple[str, ...]:
        first, second = (parents[k] for k in random.integers(len(parents), size=2))
        cut = random.integers(len(first) + 1)
        added = [pieces[k] for k in random.integers(len(pieces), size=random.integers(3))]
        rest = second[random.integers(len(second) + 1) :] if random.random() < 0.3 else first[cut:]
        return (*first[:cut], *added, *rest[random.integers(2) :])[:MOST_PIECES]

    for _ in range(generations):
        parents = sorted(tried, key=tried.__getitem__, reverse=True)[:KEPT]
        children = list(dict.fromkeys(child(parents) for _ in range(CHILDREN)))
        scores = score([" ".join(own) for own in children])
        tried |= dict(zip(children, np.asarray(scores).tolist(), strict=True))
    return {" ".join(own): value for own, value in sorted(tried.items(), key=lambda t: -t[1])}
