import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import likeus
from likeus.core.decisions import Decisions
from likeus.core.registry import registry
from likeus.core.rulebook import Rulebook
from likeus.core.seeding import keyed
from likeus.engine.play.match import Match
from likeus.engine.play.room import Room, Seating
from likeus.engine.play.simulation import Simulation
from likeus.engine.standin import StandIn, stand_in
from likeus.files.study import build_study

DILEMMA = registry().tasks["prisoners-dilemma"](rounds=3)
MIXED = {
    "tasks": [
        {"name": "public-goods", "rounds": 2, "group_size": 3},
        {"name": "trust", "matching": "stranger", "rounds": 2, "groups": 2},
        {"name": "prisoners-dilemma", "continuation": 0.5, "players": ["proxy", "grim"]},
    ],
    "conditions": [{"name": "low", "stakes": 4}, {"name": "high", "stakes": 8}],
}


def simulation(people, seed=0, proxy=None, **changes):
    study = build_study(MIXED | changes, "study")
    return Simulation(
        study, proxy or stand_in("population"), people, seed, {"grim": stand_in("grim")}
    )


@pytest.mark.slow
@pytest.mark.parametrize("assignment", ["between", "within"])
def test_the_same_seed_gives_the_same_rows_whatever_the_batch_size(assignment):
    whole = simulation(27, assignment=assignment).run()
    batched = simulation(27, assignment=assignment).run(batch_people=1)
    assert_frame_equal(whole, batched, check_column_order=False)
    assert not whole["choice"].equals(simulation(27, 1, assignment=assignment).run()["choice"])


@pytest.mark.slow
def test_exactly_the_people_asked_for_are_shared_evenly():
    rows = simulation(25).run().filter(source="population")
    assert sorted(rows["person"].unique().cast(int)) == list(range(1, 26))
    by_condition = rows.group_by("condition").agg(pl.col("person").n_unique())
    assert sorted(by_condition["person"]) == [12, 13]


def test_a_proxy_sees_in_play_just_what_it_sees_in_the_finished_table():
    class Witness(likeus.Proxy):
        def __init__(self):
            self.seen = []

        def predict(self, situations):
            for row in range(len(situations)):
                now = situations.rows.row(row, named=True)
                past = situations.past.of(row).to_dicts()
                self.seen.append(repr([_filled(known) for known in (now, *past)]))
            return np.full((len(situations), len(situations.options)), 1 / len(situations.options))

    playing, reading = Witness(), Witness()
    rows = simulation(24, proxy=StandIn("witness", playing)).run().filter(source="witness")
    StandIn("witness", reading).predict(Decisions.of(rows))
    assert sorted(playing.seen) == sorted(reading.seen)


def _filled(row):
    return sorted((name, value) for name, value in row.items() if value is not None)


def test_answers_stay_hidden_until_all_have_arrived():
    match = Match(DILEMMA, keyed(0))
    before = match.turn.clone()
    match.answer(np.array([1]), np.array([1]))
    assert_frame_equal(match.turn, before)
    with pytest.raises(RuntimeError):
        match.advance()
    with pytest.raises(likeus.InputError, match="already answered"):
        match.answer(np.array([1]), np.array([0]))
    with pytest.raises(likeus.InputError, match="not among the options"):
        match.answer(np.array([0]), np.array([2]))
    match.answer(np.array([0]), np.array([0]))
    assert match.advance().outcomes["outcome_payoff"].to_list() == [0, 5]
    assert match.turn["round"].to_list() == [2, 2]


def test_a_seat_changes_hands_with_its_history():
    proxies = [stand_in(name).proxy for name in ("fixed:defect", "grim")]
    room, match = Room(proxies, keyed(np.arange(2)), Rulebook()), Match(DILEMMA, keyed(0))
    seating = Seating(np.arange(2), np.array([0, -1]))
    room.act(match, seating)
    match.answer(match.waiting, np.array([0]))
    room.advance(match, seating)
    seating.proxy[1] = 1
    room.play(match, seating)
    who, rows = room.journal.rows()
    assert rows.filter(who == 1)["choice"].to_list() == ["cooperate", "defect", "defect"]


def test_a_proxy_that_gives_no_distribution_is_caught():
    class Broken(likeus.Proxy):
        def predict(self, situations):
            return np.ones((len(situations), len(situations.options)))

    with pytest.raises(ValueError, match="do not sum to 1"):
        likeus.simulate("dictator", Broken())
