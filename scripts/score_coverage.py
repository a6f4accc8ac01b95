"""How often the scorecard's intervals cover a known truth. Prints a Markdown table."""

import itertools
import sys

import numpy as np
import polars as pl

from likeus.engine.evaluate import evaluate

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


def main(studies: int) -> None:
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
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
