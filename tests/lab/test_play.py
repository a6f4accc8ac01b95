"""Studies played through the server, and the tables that come out."""

import json
from itertools import count
from pathlib import Path

import polars as pl
import pytest

import likeus
from benchmarks.scripted_server import ScriptedServer
from likeus.lab.scheduler import Scheduler
from likeus.lab.scorecard import LiveScorecard

DILEMMA = """
[[tasks]]
name = "prisoners-dilemma"
rounds = 4
"""
ULTIMATUM = '[[tasks]]\nname = "ultimatum"\n'
EXTRAS = {"reaction_ms", "elapsed_ms", "answered_at", "taken_over", "partners"}
BRITTLE = """
from likeus import Options
from likeus.games import Game

class Brittle(Game):
    name = "brittle"
    group_size: int = 1

    def options(self, row):
        return Options.span(0, 2)

    def payoffs(self, choices):
        # Not in the large rehearsal, which would name the fault before play.
        if (choices == 1).any() and len(choices) < 100:
            raise ZeroDivisionError("nothing to share")
        return 2.5 * choices

    def rules(self, role):
        return "Pick a number."
"""


def pair(lab):
    return lab.join().proceed(), lab.join().proceed()


@pytest.mark.slow
def test_the_export_is_the_table_that_simulate_yields(serve):
    lab = serve("dilemma.toml")
    for _ in range(2):
        lab.join().finish()
    rows, simulated = lab.rows(), likeus.simulate(lab.study, "uniform", people=2)
    assert set(rows.columns) == {*simulated.columns, *EXTRAS, "partner_taken_over"}
    cell = ["task", "condition", "round", "seen_rounds"]
    assert rows.select(cell).sort(cell).equals(simulated.select(cell).sort(cell))
    human = rows.filter(source="human", task="prisoners-dilemma", person="1")
    assert human["outcome_other_choice"].to_list() == ["cooperate"] + ["defect"] * 9
    assert human.select("reaction_ms", "partners").unique().rows() == [(1234, "program")]


def test_two_people_meet_and_neither_learns_a_pending_move(serve):
    lab = serve(ULTIMATUM)
    people = pair(lab)
    proposer, responder = sorted(people, key=lambda p: "smallest" in p.move()["question"])
    before = responder.view()
    proposer.answer(37)
    assert responder.view() | {"now": 0} == before | {"now": 0}
    responder.answer(29)
    told = proposer.view(lambda view: view["phase"] == "result")
    assert told["points"] == 63
    assert "29" not in json.dumps(told["recaps"])
    rows = lab.rows().sort("role").select("source", "partners", "choice", "outcome_payoff")
    assert rows.rows() == [("human", "human", 37, 63), ("human", "human", 29, 37)]


@pytest.mark.slow
def test_nothing_that_is_sent_depends_on_a_hotels_score(serve, tmp_path):
    def sent(scores):
        """All that a person is sent before they choose, and then all after it."""
        reviews = tmp_path / f"{scores[0]}.csv"
        pl.DataFrame({"hotel": 1, "score": scores, "text": "Quiet rooms."}).write_csv(reviews)
        lab = serve(f'[[tasks]]\nname = "persuasion"\nrounds = 1\nreviews = "{reviews}"')
        person = lab.join().proceed()
        assert "Quiet rooms." in person.move()["question"]
        before = person.view() | {"now": 0}
        person.answer("go")
        return before, person.view(lambda view: view["phase"] == "result") | {"now": 0}

    good, better, bad = sent([8.1, 8.7]), sent([9.9, 9.4]), sent([2.3, 7.5])
    assert good == better
    assert good[0] == bad[0]
    assert "hotel was bad" in bad[1]["recaps"][0]


def test_giving_up_a_game_is_the_row_that_a_mind_leaves(serve):
    lab = serve('[[tasks]]\nname = "persuasion"\nreviews = "generated"\ngames = 2')
    person = lab.join().proceed()
    person.answer("stay")
    move = person.move()
    (give_up,) = move["exits"]
    statuses = [person.send(move, choice).status_code for choice in (give_up, give_up, "stay")]
    assert statuses == [200, 200, 409]
    person.finish(lambda move: give_up)
    rows = lab.rows()
    assert rows.select("episode", "round", "choice", "outcome_quit").rows() == [
        (1, 1, "stay", 0),
        (1, 2, "stay", 1),
        (2, 1, "stay", 1),
    ]
    assert rows.select("outcome_good", "outcome_payoff").rows()[1:] == [(None, 0)] * 2


@pytest.mark.slow
@pytest.mark.parametrize("last", ["rating", "explanation"])
def test_an_interviews_last_answer_is_exported_before_it_is_heard(serve, monkeypatch, last):
    lab = serve("lab/interview.toml")
    person = lab.join().proceed()
    while "labels" not in person.move():
        person.answer("")
    if last == "explanation":
        person.answer(7)
    move = person.move()
    monkeypatch.setattr(Scheduler, "_dispatch_games", lambda self: None)
    person.send(move, 7 if last == "rating" else "Rents.").raise_for_status()
    expected = [(7, 1234, None if last == "rating" else "Rents.")]
    for _ in range(2):
        rows = lab.rows().with_columns(why=pl.coalesce(pl.col("^outcome_text$"), None))
        assert rows.select("choice", "reaction_ms", "why").rows() == expected
        person.http.post("/api/leave", json={}).raise_for_status()


@pytest.mark.slow
def test_a_proxy_takes_the_seat_of_someone_who_leaves_and_knows_the_history(serve):
    lab = serve(f'proxy = "grim"\n{DILEMMA}')
    stays, leaves = pair(lab)
    stays.answer("defect")
    leaves.answer("cooperate")
    leaves.move()
    lab.stop()
    lab.start()
    leaves.http.post("/api/leave", json={})
    stays.finish(lambda move: "cooperate")
    rows = lab.rows()
    own = rows.filter(person="1")
    assert own["outcome_other_choice"].to_list() == ["cooperate", "defect", "defect", "defect"]
    assert own["partners"].to_list() == ["human", "program", "program", "program"]
    assert own["partner_taken_over"].to_list() == [False, True, True, True]
    assert rows.filter("taken_over").select("source", "round").rows() == [
        ("grim", 2),
        ("grim", 3),
        ("grim", 4),
    ]
    assert rows.filter(person="2")["round"].to_list() == [1]
    assert lab.rows("people")["status"].to_list() == ["finished", "left"]


@pytest.mark.slow
def test_someone_who_keeps_others_waiting_is_replaced(serve):
    lab = serve(f"{DILEMMA}[lab]\nanswer_seconds = 600")
    prompt, slow = pair(lab)
    missed = slow.move()
    prompt.answer("defect")
    lab.stop()
    lab.study.write_text(f"{DILEMMA}[lab]\nanswer_seconds = 0.1")
    lab.start()
    slow.view(lambda view: view["phase"] == "replaced")
    assert slow.send(missed, "defect").status_code == 409
    prompt.finish()
    assert lab.rows().filter("taken_over")["source"].to_list() == ["population"] * 4
    assert lab.rows("people")["status"].to_list() == ["finished", "timed out"]


@pytest.mark.slow
def test_nobody_waits_for_ever(serve):
    lab = serve(f"{ULTIMATUM}[lab]\nwait_seconds = 0.3")
    lab.join().finish()
    assert lab.rows().select("source", "taken_over").rows() == [
        ("human", False),
        ("population", False),
    ]


@pytest.mark.slow
def test_conditions_and_roles_are_balanced(serve):
    conditions = "".join(f'[[conditions]]\nname = "{name}"\n' for name in "abc")
    lab = serve(f"{ULTIMATUM}{conditions}[lab]\npartners = 'proxy'\nplaces = 12")
    people = [lab.join() for _ in range(12)]
    assert lab.join().joined.json() == {"error": "This study is full."}
    for person in people:
        person.proceed().answer(10)
    assert (
        lab.rows().filter(source="human").group_by("condition", "role").len()["len"].to_list()
        == [2] * 6
    )
    people[0].http.post("/api/leave", json={})
    lab.join().joined.raise_for_status()
    listed = lab.rows("people")["condition"]
    assert listed[-1] == listed[0]


def test_a_game_of_ones_own_needs_no_page(serve):
    game = (Path(__file__).parents[2] / "examples/volunteer.py").as_posix()
    lab = serve(f'[[tasks]]\nname = "{game}:Volunteer"\ngroup_size = 3')
    people = [lab.join().proceed() for _ in range(3)]
    for person, choice in zip(people, ["wait", "volunteer", "wait"], strict=True):
        person.answer(choice)
    ends = [person.view(lambda view: view["phase"] == "result") for person in people]
    assert [view["points"] for view in ends] == [10, 6, 10]


@pytest.mark.slow
def test_games_that_move_on_together_stay_apart(serve):
    lab = serve('[[tasks]]\nname = "trust"')
    people = [lab.join().proceed() for _ in range(8)]
    investors = [p for p in people if "You are the investor" in p.view()["instructions"]]
    for sent, investor in enumerate(investors, 1):
        investor.answer(10 * sent)
    for trustee in (p for p in people if p not in investors):
        trustee.answer(trustee.move()["labels"][-1])
    for person in people:
        person.finish()
    paid = lab.rows().filter(role="investor").select("choice", "outcome_payoff").sort("choice")
    assert paid.rows() == [(10, 120), (20, 140), (30, 160), (40, 180)]
    assert lab.rows().group_by("group").agg(pl.len())["len"].to_list() == [2] * 4


@pytest.mark.slow
def test_a_language_model_can_be_the_partner(serve, tmp_path):
    (tmp_path / "personas.csv").write_text("age\n30\n")
    with ScriptedServer("defect") as model:
        options = {"base_url": model.url, "method": "sample", "personas": tmp_path / "personas.csv"}
        lab = serve(f'{DILEMMA}players = ["proxy", "openai:scripted"]', **options)
        lab.join().finish(lambda move: "cooperate")
    rows = lab.rows().filter(source="openai:scripted")
    assert rows.select("choice", "outcome_other_choice").rows() == [("defect", "cooperate")] * 4
    assert rows["trait_age"].null_count() == 0


def test_an_expert_that_is_a_model_stops_at_the_budget(serve, tmp_path):
    study = '[[tasks]]\nname = "persuasion"\nreviews = "generated"\nexpert = "openai:scripted"'
    with ScriptedServer("1") as model:
        lab = serve(study, base_url=model.url, cache=tmp_path / "cache", max_calls=2)
        lab.join().proceed().answer("stay")
        (problem,) = lab.problems()
    assert "budget" in problem
    assert len(model.requests) == 2


def test_a_game_that_breaks_is_reported_and_holds_up_no_other(serve, tmp_path):
    (tmp_path / "brittle.py").write_text(BRITTLE)
    lab = serve('[[tasks]]\nname = "brittle.py:Brittle"')
    unlucky, lucky = lab.join().proceed(), lab.join().proceed()
    unlucky.answer(1)
    lucky.finish()
    problems = lab.researcher.get("/overview").json()["problems"]
    assert problems == ["game 1: ZeroDivisionError: nothing to share"]
    assert lab.rows().select("choice", "outcome_payoff").rows() == [(1, None), (2, 5)]


def test_the_export_and_the_scorecard_begin_with_the_studys_first_condition(serve, monkeypatch):
    names = ["none", "low", "high"]
    arms = "".join(f'[[conditions]]\nname = "{name}"\n' for name in names)
    lab = serve(f'proxy = "uniform"\n[[tasks]]\nname = "dictator"\n{arms}')
    ties = count(0, -1)  # Each newcomer draws the last of the emptiest arms.
    monkeypatch.setattr("likeus.lab.lab.secrets.randbits", lambda _: next(ties))
    for _ in names:
        lab.join().finish()
    rows = lab.rows()
    assert rows["person"].to_list() == ["3", "2", "1"]
    assert rows["condition"].to_list() == names
    assert LiveScorecard(lab.lab)._baseline(rows.reverse()) == ["--baseline=none"]
    assert LiveScorecard(lab.lab)._baseline(rows.tail(2).reverse()) == ["--baseline=low"]
