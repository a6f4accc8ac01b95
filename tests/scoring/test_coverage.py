"""Each item is a study of its own, so one scorecard holds hundreds of trials."""

import numpy as np
import polars as pl
import pytest

from likeus.engine.evaluate.scoring import evaluate
from likeus.stats import clusters

pytestmark = pytest.mark.slow

STUDIES = 250
HUMAN = np.array([0.3, 0.02, 0.08, 0.1, 0.1, 0.3, 0.04, 0.02, 0.01, 0.01, 0.02])


def counted(shares, people, random, studies=STUDIES):
    counts = random.multinomial(people, shares, studies)
    item, choice = np.nonzero(counts)
    rows = pl.DataFrame({"item": item, "choice": choice, "weight": counts[item, choice]})
    return rows.with_columns(person=0, task=pl.lit("dictator"), seen_stakes=10)


def covered(records, truth):
    return ((records["low"] - 1e-9 <= truth) & (records["high"] >= float(truth))).mean()


@pytest.mark.parametrize("people", [20, 200, 2000])
@pytest.mark.parametrize("mix", [0, 0.1, 1])
def test_distances_are_covered_without_waste(people, mix):
    random = np.random.default_rng(people)
    proxy = (1 - mix) * HUMAN + mix / len(HUMAN)
    card = evaluate(counted(HUMAN, people, random), against={"p": counted(proxy, people, random)})
    gap = HUMAN - proxy
    truths = {
        "wasserstein": np.abs(gap.cumsum()).sum() / 10,
        "total_variation": np.abs(gap).sum() / 2,
    }
    for metric, truth in truths.items():
        records = card.scores.filter(metric=metric)
        assert covered(records, truth) >= 0.925
        assert (records["high"] - records["low"]).mean() < 6 * records["floor"].mean()
        pooled = card.pooled.filter(metric=metric).row(0, named=True)
        error = records["value"].std() / np.sqrt(STUDIES)
        assert pooled["high"] - pooled["value"] > 1.5 * error
        # One interval in twenty may miss, but not by a further standard error.
        assert pooled["low"] - error <= truth <= pooled["high"] + error


def test_a_thousand_people_pass_as_people():
    random = np.random.default_rng(0)
    card = evaluate(counted(HUMAN, 4000, random), against={"p": counted(HUMAN, 1000, random)})
    assert (card.verdicts["verdict"] == "like people").mean() >= 0.9


def test_buckets_cover_as_the_full_bootstrap_does(monkeypatch):
    random, people, studies = np.random.default_rng(0), 1500, 200
    rate = random.beta(2, 2, (people, studies, 1))
    choices = (random.random((people, studies, 2)) < rate).astype(int)
    person, item, _ = np.indices(choices.shape).reshape(3, -1)
    humans = pl.DataFrame({"person": person, "item": item, "choice": choices.ravel()})
    even = humans.filter(person=0).with_columns(choice=pl.int_range(pl.len()) % 2, weight=1e9)
    full = evaluate(humans, against={"even": even}).scores.filter(metric="mean_gap")
    monkeypatch.setattr(clusters, "MOST_CLUSTERS", 1000)
    monkeypatch.setattr(clusters, "BUCKETS", 150)
    hashed = evaluate(humans, against={"even": even}).scores.filter(metric="mean_gap")
    widths = [(records["high"] - records["low"]).mean() for records in (full, hashed)]
    assert 0 < abs(widths[1] / widths[0] - 1) < 0.05
    assert 0.92 <= covered(full, 0) <= 0.98
    assert 0.92 <= covered(hashed, 0) <= 0.98
