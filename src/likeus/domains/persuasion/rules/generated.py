"""Made-up hotels and reviews, so that the game runs where there is no data."""

import numpy as np
import polars as pl

from likeus.core.seeding import keyed, uniform

HOTELS, REVIEWS = 120, 7
_TOPICS = ("room", "breakfast", "location", "service", "bed", "bathroom", "view", "garden")
_PRAISE = ("fine", "good", "lovely", "excellent", "perfect")
_BLAME = ("a bit dated", "disappointing", "poor", "dreadful", "terrible")


def generated_reviews() -> pl.DataFrame:
    """The higher a review's score, the longer and warmer its praise, with some noise."""
    rows = []
    for hotel in range(HOTELS):
        quality = 6.3 + 3.6 * uniform(keyed("generated hotel", hotel))[0]
        for review in range(REVIEWS):
            draws = uniform(keyed("generated review", hotel, review, np.arange(3 + len(_TOPICS))))
            score = float(np.clip(quality + 3 * (draws[0] - draws[1]), 2, 10))
            warmth = float(np.clip((score - 4.5) / 5.5 + 0.4 * (draws[2] - 0.5), 0, 0.999))
            topics = [_TOPICS[place] for place in draws[3:].argsort()]
            liked, disliked = topics[: int(warmth * 4)], topics[4 : 7 - int(warmth * 4)]
            praise, blame = _PRAISE[int(warmth * 5)], _BLAME[4 - int(warmth * 5)]
            rows.append((hotel + 1, _say(liked, praise), _say(disliked, blame), round(score, 1)))
    return pl.DataFrame(rows, ["hotel", "positive", "negative", "score"], orient="row")


def _say(topics: list[str], verdict: str) -> str:
    return " ".join(f"The {topic} was {verdict}." for topic in topics)
