import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import likeus


class Invented:
    """Tables whose true probabilities are known, and ways to score a stand-in on them."""

    @staticmethod
    def offers(people, rounds=12, seed=0, source="human"):
        """People accept high offers, each with a threshold of their own."""
        random = np.random.default_rng(seed)
        offer = random.uniform(0, 10, (people, rounds)).round(1)
        chance = expit(offer - random.normal(5, 2, (people, 1))).ravel()
        return pl.DataFrame(
            {
                "person": [f"subject-{seed}-{p}" for p in np.repeat(range(people), rounds)],
                "source": source,
                "task": "offers",
                "round": np.tile(np.arange(1, rounds + 1), people),
                "seen_offer": offer.ravel(),
                "choice": np.where(random.random(len(chance)) < chance, "yes", "no"),
                "truth": chance,
            }
        )

    @staticmethod
    def chances(standin, rows, shown=None):
        predicted = likeus.predict(rows if shown is None else shown, standin)
        listed = zip(predicted["options"], predicted["probs"], rows["choice"], strict=True)
        return np.array([probs[list(options).index(choice)] for options, probs, choice in listed])

    def loss(self, standin, rows, shown=None):
        return -np.log(self.chances(standin, rows, shown)).mean()


@pytest.fixture(scope="session")
def invented():
    return Invented()
