import polars as pl
import pytest

import likeus
from benchmarks.beliefs import arguments, follow_ups, human, splits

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
def test_remesh_and_the_arguments_match_their_published_counts():
    rows = likeus.data("remesh-polarized")
    # Of 18,146 votes, two are repeats and two are on a text that is not given.
    assert rows.height == 18_142
    shares = rows.group_by("task", maintain_order=True).agg(pl.col("choice").cast(int).mean())
    assert shares["choice"].to_list() == pytest.approx([0.703, 0.688, 0.783], abs=6e-4)
    change = arguments.basic_income().select(pl.col("after") - pl.col("before")).to_series()
    found = len(change), (change == 0).mean(), change.abs().mean()
    assert found == pytest.approx((1_001, 0.476, 7.3), rel=0.01)


@pytest.mark.slow
@pytest.mark.usefixtures("text_models")
def test_labels_hold_only_for_the_follow_ups_that_were_judged(monkeypatch):
    def shares():
        (section,) = likeus.bench("beliefs", part="follow-ups", quick=True).sections
        return [figure.value for figure in section.figures]

    assert None not in shares()
    monkeypatch.setattr(follow_ups.script, "ON_A_QUOTE", ("Really?",))
    assert shares() == [None, None]


@pytest.mark.slow
@pytest.mark.usefixtures("text_models")
def test_the_benchmark_runs_and_marks_what_is_synthetic():
    parts = [
        "polis",
        "new-statements",
        "sides",
        "votes",
        "change",
        "sentences",
        "graph-twin",
        "interviewer",
    ]
    sections = likeus.bench("beliefs", part=parts, quick=True).sections
    assert [s.title.startswith("Synthetic") for s in sections] == [False] * 6 + [True] * 7
    assert all(section.figures[0].value is not None for section in sections)
