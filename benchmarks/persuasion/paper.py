"""The paper's own simulated players, at its default settings, as a baseline for free play.

Unlike minds, they perceive a review's true score, and improve towards an oracle.
"""

import numpy as np

from likeus.core.arrays import Ints
from likeus.core.seeding import generator
from likeus.domains.persuasion.data.decisions import engineered_features
from likeus.domains.persuasion.rules.experts import situation_code, space
from likeus.domains.persuasion.rules.task import Persuasion

ROUNDS, TARGET, IMPROVEMENT = 10, 9, 0.01


def win_rate(rules: Ints, seed: int) -> float:
    """The share of rounds won by one player against each rule, who replays it until a win."""
    task, random = Persuasion(reviews="study"), generator(seed, "paper")
    hotels, count = task.hotels, len(rules)
    guesses = hotels.reviews.join(engineered_features(), "review", maintain_order="left")
    model_guess = guesses["seen_model_guess"].to_numpy()
    threshold = random.normal(8, 0.5, count)
    memory = random.negative_binomial(2, 0.5, count) + random.integers(2, size=count)
    shares = random.random((count, 3))
    shares /= shares.sum(axis=1, keepdims=True)
    playing, wins, games = np.ones(count, dtype=np.bool_), 0, 0
    while playing.any():
        points, expert_points, truthful = np.zeros(count), np.zeros(count), np.full(count, np.inf)
        was_good, went = np.ones(count, dtype=np.bool_), np.zeros(count, dtype=np.bool_)
        for _ in range(ROUNDS):
            hotel = random.integers(len(hotels), size=count)
            good = task.good[hotel]
            code = situation_code(good, was_good, went, points > expert_points)
            review = hotels.picks[hotel, space().actions[rules, code]]
            score = hotels.scores[review]
            answers = (
                random.random(count) < 0.5,
                (truthful >= memory) & (score + random.normal(0, 0.3, count) >= threshold),
                random.random(count) < model_guess[review],
                good,
            )
            heuristic = (shares.cumsum(axis=1) <= random.random((count, 1))).sum(axis=1)
            went, was_good = np.choose(heuristic, answers), good
            points, expert_points = points + (went == good), expert_points + went
            truthful = np.where(np.where(good, score >= 8, score <= 8), truthful + 1, 0)
            shares *= 1 - random.uniform(-IMPROVEMENT / 10, IMPROVEMENT, shares.shape)
        wins, games = wins + points[playing].sum(), games + int(playing.sum())
        playing &= points < TARGET
    return float(wins / (games * ROUNDS))
