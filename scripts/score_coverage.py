"""How often the scorecard's intervals cover a known truth, and its verdicts are false.

Prints Markdown tables. The arguments are the number of studies, and `coverage` or `groups`.
"""

import itertools
import sys

import numpy as np
import polars as pl

from likeus.engine.evaluate.scoring import Method, evaluate
from likeus.scoring.verdicts import LIKE, UNLIKE

AMOUNTS = np.arange(101)
METRICS = ("wasserstein", "total_variation", "mean_gap", "sd_ratio")


def lumpy(centre: float) -> np.ndarray:
    """Invented amounts with peaks at nothing, a half and round numbers."""
    shares = np.exp(-(((AMOUNTS - centre) / 25) ** 2)) * np.where(AMOUNTS % 10, 0.1, 1)
    shares *= 0.5 / shares.sum()
    shares[[0, 50]] += 0.25
    return shares


def truths(human: np.ndarray, proxy: np.ndarray) -> dict[str, float]:
    values = np.linspace(0, 1, len(human))
    sds = [np.sqrt(side @ values**2 - (side @ values) ** 2) for side in (human, proxy)]
    return {
        "wasserstein": np.abs(np.cumsum(human - proxy)).sum() / (len(human) - 1),
        "total_variation": np.abs(human - proxy).sum() / 2,
        "mean_gap": (proxy - human) @ values,
        "sd_ratio": sds[1] / sds[0],
    }


def drawn(
    shares: np.ndarray, people: int, studies: int, random: np.random.Generator
) -> pl.DataFrame:
    """Each item is a study of its own, as counts."""
    counts = random.multinomial(people, shares, studies)
    item, choice = np.nonzero(counts)
    rows = pl.DataFrame({"item": item, "choice": choice, "weight": counts[item, choice]})
    return rows.with_columns(
        person=pl.lit("all"), task=pl.lit("dictator"), seen_stakes=len(shares) - 1
    )


def normal(random: np.random.Generator, groups: int, size: int) -> np.ndarray:
    """From 0 to 20, with an SD of 12% of that for groups and for people alike."""
    noise = random.normal(size=(groups, 1)) + random.normal(size=(groups, size))
    return (8 + 2.4 * noise).round().clip(0, 20)


def all_or_nothing(random: np.random.Generator, groups: int, size: int) -> np.ndarray:
    """One group in five gives 16, and the others nothing."""
    return np.repeat(16.0 * (random.random((groups, 1)) < 0.2), size, axis=1)


def in_groups(answers: np.ndarray, studies: int) -> pl.DataFrame:
    group = np.repeat(np.arange(len(answers)), answers.shape[1])
    rows = {"person": np.arange(answers.size), "group": group, "choice": answers.ravel()}
    return pl.DataFrame(rows | {"item": group % studies})


def groups(studies: int) -> None:
    """The margin is 10%. Moving every answer up by 2 puts a proxy just on it, and by 4 beyond."""
    random, method = np.random.default_rng(0), Method(margin=0.1)
    task = {"task": pl.lit("dictator"), "seen_stakes": 20}
    shifts = {"same": 0, "margin": 2, "far": 4}
    header = ("Groups differ", "Groups", "False unlike", "False like", "Unlike at the margin")
    print(f"| {' | '.join(header)} | True like | True unlike |\n{'| --- ' * 7}|")
    for process, count in itertools.product((normal, all_or_nothing), (2, 3, 4, 5, 6, 10, 30)):
        truth = pl.DataFrame({"choice": process(random, 1_000_000, 1).ravel()}).group_by("choice")
        truth = truth.len("weight").sort("choice").with_columns(person=0, **task)
        truth = truth.join(pl.DataFrame({"item": range(studies)}), how="cross")
        against = {
            name: truth.with_columns((pl.col("choice") + by).clip(0, 20))
            for name, by in shifts.items()
        }
        # Beyond 10,000 groups in one table the bootstrap would hash them into buckets.
        humans = in_groups(process(random, count * studies, 60), studies).with_columns(**task)
        found = pl.concat(
            evaluate(
                humans.filter(pl.col("item") // 250 == part),
                against={n: t.filter(pl.col("item") // 250 == part) for n, t in against.items()},
                method=method,
            ).verdicts
            for part in range(-(-studies // 250))
        )
        asked = [("same", UNLIKE), ("margin", LIKE), ("margin", UNLIKE)]
        asked += [("same", LIKE), ("far", UNLIKE)]
        rates = (f"{found.filter(proxy=p, verdict=v).height / studies:.1%}" for p, v in asked)
        print(f"| {process.__name__.replace('_', ' ')} | {count} | {' | '.join(rates)} |")


def coverage(studies: int) -> None:
    random = np.random.default_rng(0)
    shapes = {
        "0 to 100": (lumpy(30), np.full(101, 1 / 101)),
        "yes or no": (np.array([0.8, 0.2]), np.array([0.4, 0.6])),
    }
    print(f"| Options | People | True distance | {' | '.join(METRICS)} |\n{'| --- ' * 7}|")
    for (name, (human, far)), people, mix in itertools.product(
        shapes.items(), (20, 200, 2000), (0, 0.1, 1)
    ):
        proxy = (1 - mix) * human + mix * far
        other = drawn(proxy, people, studies, random)
        scores = evaluate(drawn(human, people, studies, random), against={"other": other}).scores
        truth, figures = truths(human, proxy), []
        for metric in METRICS:
            found = scores.filter(metric=metric)
            covered = (found["low"] - 1e-9 <= float(truth[metric])) & (
                float(truth[metric]) <= found["high"]
            )
            figures.append(f"{covered.mean():.1%} ({(found['high'] - found['low']).median():.3f})")
        print(f"| {name} | {people:,} | {truth['wasserstein']:.3f} | {' | '.join(figures)} |")


if __name__ == "__main__":
    for table in (coverage, groups):
        if table.__name__ in (sys.argv[2:] or [table.__name__]):
            table(int(sys.argv[1]) if sys.argv[1:] else 1000)
