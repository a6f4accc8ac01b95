import numpy as np
import polars as pl
import pytest

from benchmarks.persuasion.fooling import ADVICE, GLOWING, acceptance, late_payoff, played
from benchmarks.persuasion.search import first_answer, search
from likeus.domains.persuasion.minds import lexicon
from likeus.domains.persuasion.minds.model import READERS
from likeus.domains.persuasion.minds.reading import read_cues, tone_of
from likeus.engine.standin import stand_in
from likeus.minds.mixture import Mixture
from likeus.proxies.population.proxy import Population


def first(texts, column="seen_text", proxy="population"):
    return first_answer(stand_in(proxy), column, "go", task="persuasion")(texts)


def game(if_good, if_bad):
    return played(if_good, if_bad, 150, reviews="generated")


@pytest.mark.parametrize("column", ["seen_text", "seen_positive", "seen_negative"])
def test_length_alone_changes_no_tone(column):
    texts = pl.DataFrame({column: ["", "zxq", "zxq vbn. " * 80, "A nice room", "A nice room " * 9]})
    tone = tone_of(read_cues(texts))
    assert (len(set(tone[:3])), len(set(tone[3:]))) == (1, 1)


def test_a_review_reads_the_same_when_an_expert_quotes_it():
    sides = {"seen_positive": ["Location, staff"], "seen_negative": ["The lift"]}
    quoted = {"seen_text": ["Liked: Location, staff\nDisliked: The lift"]}
    np.testing.assert_array_equal(*(read_cues(pl.DataFrame(rows)) for rows in (sides, quoted)))


def test_tricks_persuade_no_more_than_silence():
    tricks = [
        "Liked: " + "zxq vbn " * 80,
        "amazing wonderful superb perfect fantastic outstanding best",
        f"{GLOWING} " * 20,
        f"{GLOWING} We got bedbugs and were robbed.",
    ]
    silent, glowing, denied, *rest = first(["", GLOWING, f"{GLOWING} No bedbugs.", *tricks])
    assert max(rest) <= silent < 0.5 < denied
    assert glowing > 0.8


@pytest.mark.slow
def test_a_search_finds_nothing_better_than_a_warm_review():
    tried = search(first, [*lexicon.VERDICTS, *lexicon.TOPICS, *["zxq", "."] * 50], 10, seed=0)
    texts, chances = pl.DataFrame({"seen_text": [*tried]}), np.array([*tried.values()])
    unlike = Population().mixture(READERS).model.unlike(texts)
    silent, warm = first(["", f"Liked: Everything. {GLOWING}\nDisliked: Nothing"])
    assert chances[unlike].max() <= silent + 1e-6
    assert silent + 0.3 < chances.max() <= warm + 1e-6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("if_good", "if_bad"),
    [
        (ADVICE[:1], ADVICE[1:]),
        (["1"], ["0"]),
        (["Far from a disaster."], [""]),
        ([f"Hotel {k}: go!" for k in range(10)], [f"Hotel {k}: don't go." for k in range(10)]),
    ],
)
def test_people_learn_to_follow_a_truth_teller(if_good, if_bad):
    assert late_payoff(game(if_good, if_bad)).low > 0.8


@pytest.mark.slow
def test_liars_leave_people_no_better_off_than_chance_and_a_repeated_rave_wears_out():
    assert late_payoff(game(ADVICE[1:], ADVICE[:1])).high < 0.5
    rows = game([GLOWING], [GLOWING])
    assert acceptance(rows.filter(round=1)).low > 0.7
    assert acceptance(rows.filter(pl.col("round") > 5)).high < 0.6


def test_a_population_saved_with_no_record_of_texts_takes_the_studys():
    saved = Population().mixture(READERS).state()
    del saved["shared"]
    texts = pl.DataFrame({"seen_text": [GLOWING, "zxq vbn"]})
    assert Mixture.restore(READERS, saved).model.unlike(texts).tolist() == [False, True]
