import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kstest

from likeus import InputError, Options
from likeus.core.decisions import Decisions, held_out
from likeus.core.seeding import keyed, pick, uniform


def earlier_choices(**columns):
    decisions = Decisions.of(pl.DataFrame(columns))
    return ["".join(decisions.past.of(row)["choice"]) for row in range(len(decisions))]


def test_history_runs_by_episode_then_round_then_file_order():
    found = earlier_choices(
        person="p", episode=[2, 1, 1, 1], round=[1, 10, 2, 2], choice=["d", "c", "a", "b"]
    )
    assert found == ["abc", "ab", "", "a"]


def test_tasks_follow_each_persons_own_first_appearance():
    found = earlier_choices(person=list("ppqqp"), task=list("xyyxx"), choice=list("abcde"))
    assert found == ["", "ae", "", "c", "a"]


def test_history_belongs_to_a_source_and_skips_blank_and_weighted_rows():
    found = earlier_choices(
        person="p",
        source=["human", "model", "human", "human", "human"],
        choice=["a", "b", None, "c", "d"],
        weight=[None, None, None, 5, None],
    )
    assert found == ["", "", "a", "", "a"]


def test_a_proxy_is_shown_only_what_the_person_knew():
    table = pl.DataFrame(
        {"person": "p", "choice": [1, 2], "seen_a": 1, "outcome_b": 2, "trait_c": 3, "secret": 4}
    )
    ((_, situations),) = Decisions.of(table).situations()
    known = {"task", "role", "condition", "item", "episode", "round", "seen_a", "trait_c"}
    assert set(situations.rows.columns) == known
    assert set(situations.past.of(1).columns) == known | {"choice", "outcome_b"}


def test_an_answer_outside_the_options_is_reported_with_its_rows():
    table = pl.DataFrame({"person": range(3), "task": "dictator", "choice": [50, 101, -1]})
    with pytest.raises(InputError, match=r"rows 2, 3: the answer '101' is not among"):
        Decisions.of(table)
    assert Decisions.of(table.head(2).with_columns(seen_stakes=200)).answers.tolist() == [50, 101]


def test_spellings_of_one_answer():
    amounts = Options.span(0, 100)
    assert [amounts.index(answer) for answer in (50, "50.0", " 50", "5e1")] == [50] * 4
    assert amounts.index("50.5") == -1
    assert Options.of(["$5", "$10"]).index(10) == 1
    assert Options.of(["5 apples", "5 pears"]).index(5) == -1


def test_who_is_held_out():
    assert held_out(pl.Series(["10", "11", "0"])).tolist() == [True, False, True]
    assert held_out(pl.Series(list("gabcdefa"))).tolist() == [0, 1, 0, 0, 0, 0, 1, 1]


def test_keyed_draws_are_uniform_and_unrelated():
    first, second = (uniform(keyed(1, np.arange(20_000), step)) for step in (0, 1))
    assert kstest(first, "uniform").pvalue > 0.01
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.025
    assert abs(np.corrcoef(first[1:], first[:-1])[0, 1]) < 0.025


@pytest.mark.slow
@given(st.lists(st.integers(0, 5), min_size=1, max_size=8).filter(any))
def test_picks_follow_the_probabilities_exactly(counts):
    draws = (np.arange(sum(counts)) + 0.5) / sum(counts)
    chosen = pick(np.tile(np.divide(counts, sum(counts)), (len(draws), 1)), draws)
    assert np.bincount(chosen, minlength=len(counts)).tolist() == counts
