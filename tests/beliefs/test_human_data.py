import polars as pl
import pytest

import likeus
from benchmarks.beliefs import human, splits

pytestmark = pytest.mark.usefixtures("real_data")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "votes", "asked", "population", "neighbours"),
    [
        ("brexit-consensus", 5_303, 243, 0.162, 0.126),
        ("scoop-hivemind.affordable-housing", 14_995, 666, 0.133, 0.110),
        ("american-assembly.bowling-green", 225_524, 7_779, 0.159, 0.115),
    ],
)
def test_polis_gives_the_published_baselines(name, votes, asked, population, neighbours):
    assert likeus.data(f"polis:{name}").height == votes
    split = splits.votes(name)
    assert split.targets.height == asked
    guesses = splits.population_agreement(split), splits.neighbour_agreement(split)
    found = [human.brier(split, guess).mean() for guess in guesses]
    assert found == pytest.approx([population, neighbours], abs=6e-4)


def test_belief_correction_shows_no_verdict_before_it_was_given():
    rows = likeus.data("belief-correction")
    assert rows.height == 612 * 32 * 3
    told = rows.filter(pl.col("seen_verdict").is_not_null())
    assert (told["person"].n_unique(), told["episode"].min()) == (410, 2)
    control = rows.filter(condition="1").pivot("episode", index=["person", "item"], values="choice")
    assert (control["3"] - control["1"]).abs().mean() == pytest.approx(1.46, abs=0.005)


@pytest.mark.slow
def test_the_benchmark_runs_and_marks_what_is_synthetic():
    parts = ["polis", "new-statements", "sentences", "graph-twin", "interviewer"]
    sections = likeus.bench("beliefs", part=parts, quick=True).sections
    assert [s.title.startswith("Synthetic") for s in sections] == [False] * 3 + [True] * 7
    assert all(section.figures[0].value is not None for section in sections)
