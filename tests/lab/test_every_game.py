"""Every game is played to its end in the lab."""

import json

import polars as pl
import pytest

from likeus.core.decisions import Decisions


def study(name, parameters):
    settings = "".join(f"{key} = {json.dumps(value)}\n" for key, value in parameters.items())
    return f'proxy = "uniform"\n[[tasks]]\nname = {json.dumps(name)}\n{settings}'


@pytest.mark.slow
def test_a_person_plays_and_is_paid(serve, any_game):
    lab = serve(study(*any_game) + '[lab]\npartners = "proxy"')
    people = [lab.join(), lab.join()]
    for person in people:
        assert person.finish()["code"]
        assert "None" not in json.dumps(person.seen)
    rows = lab.rows()
    Decisions.of(rows, lab.lab.plan.study.rulebook)
    assert rows["choice"].null_count() == 0
    assert lab.rows("people")["points"].null_count() == 0


def test_a_round_without_a_move_leaves_the_last_outcome_alone(serve):
    lab = serve(study("response", {"rounds": 2}))
    people = [lab.join().proceed(), lab.join().proceed()]
    first, second = sorted(people, key=lambda p: "are the second" in p.view()["instructions"])
    first.answer("enter")
    second.answer("left")
    first.answer("out")
    assert second.view(lambda view: view["phase"] == "result")["points"] == 400
    assert lab.rows().filter(pl.col("role") == "second")["outcome_payoff"].to_list() == [400]
