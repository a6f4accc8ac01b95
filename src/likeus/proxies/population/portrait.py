"""What a twin has learned of a person, in numbers and in words."""

import numpy as np
import polars as pl

from likeus.core.arrays import Floats
from likeus.core.decisions import Decisions
from likeus.proxies.population.mixture import Mixture
from likeus.proxies.population.weights import posterior

PEOPLE_AT_ONCE = 2_000
SURE, LIKELY = 0.95, 0.8


def portraits(mixture: Mixture, decisions: Decisions) -> pl.DataFrame:
    """For each person and parameter: the posterior median, its 95% interval, and words for it."""
    history = decisions.past.history
    everyone = np.unique(history.who)
    names = decisions.rows["person"].gather(np.unique(decisions.who, return_index=True)[1])
    parts = []
    for people in np.array_split(everyone, -(-len(everyone) // PEOPLE_AT_ONCE)):
        shares = posterior(
            mixture.model.likelihood(history, people)(mixture.minds), mixture.weights
        )
        for values, parameter in zip(mixture.minds.T, mixture.model.parameters, strict=True):
            order = np.argsort(values)
            running = np.cumsum(shares[:, order], axis=1)
            low, median, high = (
                values[order][np.minimum((running < q).sum(axis=1), len(order) - 1)]
                for q in (0.025, 0.5, 0.975)
            )
            # The chance that this person is above another one drawn from the population.
            weights = mixture.weights[order]
            above = shares[:, order] @ (np.cumsum(weights) - weights / 2)
            part = {"who": people, "person": names.gather(people), "trait": parameter.name}
            part |= {"value": median, "low": low, "high": high}
            parts.append(pl.DataFrame(part | {"words": _words(above, *parameter.words)}))
    return pl.concat(parts).sort("who", maintain_order=True).drop("who")


def _words(above: Floats, low: str, high: str) -> pl.Series:
    said = np.select(
        [above > SURE, above > LIKELY, above < 1 - SURE, above < 1 - LIKELY],
        [high, f"probably {high}", low, f"probably {low}"],
        "no different from others, so far",
    )
    return pl.Series(said)


def outline(mixture: Mixture) -> list[str]:
    """The spread of each parameter among people."""
    lines = [f"Minds for {mixture.model.name}: median (middle 80% of people)"]
    for values, parameter in zip(mixture.minds.T, mixture.model.parameters, strict=True):
        low, median, high = np.quantile(
            values, [0.1, 0.5, 0.9], weights=mixture.weights, method="inverted_cdf"
        )
        lines.append(f"  {parameter.name:<16}{median:7.2f}  ({low:.2f} to {high:.2f})")
    return lines
