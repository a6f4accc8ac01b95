from collections import Counter

import numpy as np
import polars as pl
import pytest

import likeus
from benchmarks.persuasion.machinery import replayed_reviews
from benchmarks.scripted_server import ScriptedServer
from likeus.core.errors import InputError, LikeusWarning, RunStopped
from likeus.core.seeding import keyed
from likeus.domains.persuasion.data.decisions import PERSUASION
from likeus.domains.persuasion.rules.experts import space
from likeus.domains.persuasion.rules.task import Persuasion
from likeus.engine.play.match import Match
from likeus.files import archive


def always_right(row):
    return row["seen_text"].startswith("good")


def shown(rows):
    return [row["seen_text"].split()[2] for row in rows]


def test_the_space_has_the_published_shape():
    rules = space().rules
    assert len({rule.actions for rule in rules}) == len({r.description for r in rules}) == 1179

    def conditions_used(actions):
        return sum(any(actions[c] != actions[c ^ bit] for c in range(16)) for bit in (1, 2, 4, 8))

    assert Counter(conditions_used(r.actions) for r in rules) == {0: 3, 1: 24, 2: 288, 3: 864}


@pytest.mark.slow
def test_the_experts_reproduce_every_review_that_was_shown(real_data):
    rows = PERSUASION.read()
    assert rows.height == 15_625
    assert (replayed_reviews(rows) == rows["review"].to_numpy()).all()
    by_another = replayed_reviews(rows.with_columns(condition=pl.lit("0")))
    assert (by_another == rows["review"].to_numpy()).mean() < 0.7


def test_the_table_has_the_published_counts_and_shows_no_score(real_data):
    rows = PERSUASION.read()
    assert (rows["choice"] == "go").mean() == pytest.approx(0.540, abs=5e-4)
    assert (rows["seen_spare"] < 0).sum() == 5555
    assert rows["outcome_quit"].sum() == 969 + 7
    seen = {name.removeprefix("seen_") for name in rows.columns if name.startswith("seen_")}
    assert seen == {"positive", "negative", "points", "expert_points", "target", "spare"}


def test_a_perfect_player_wins_at_the_target_and_moves_on(play):
    rows = play(always_right, expert=[132, 23], games=5)
    assert [(r["condition"], r["episode"]) for r in rows] == [("132", 1)] * 10 + [("23", 2)] * 9
    assert len({row["seen_text"].split()[1] for row in rows[:10]}) == 10
    assert [row["seen_points"] for row in rows[10:]] == list(range(9))


def test_a_losing_player_replays_and_the_expert_is_paid_for_visits(play):
    rows = play(lambda row: not always_right(row), expert=17, games=2)
    assert [row["seen_spare"] for row in rows] == list(range(1, -9, -1)) * 2
    assert all(row["outcome_agent_payoff"] == (row["choice"] == "go") for row in rows)
    assert not any(row["outcome_payoff"] for row in rows)


def test_an_expert_follows_the_last_choice_and_forgets_it_between_games(play):
    rows = play(lambda row: row["round"] != 2, expert=17, games=2, rounds=4, target=4)
    assert shown(rows) == ["middle", "best", "middle", "best"] * 2


def test_quitting_is_a_stay_that_earns_nothing_and_ends_the_game(play):
    rows = play(lambda row: "quit" if row["round"] == 2 else 1, games=3)
    assert [row["round"] for row in rows] == [1, 2] * 3
    told = ("choice", "outcome_quit", "outcome_payoff", "outcome_good")
    assert {tuple(row[name] for name in told) for row in rows[1::2]} == {("stay", 1, 0, None)}


def test_a_missing_answer_pays_nobody(play):
    rows = play(lambda row: -1)
    assert {(row["outcome_payoff"], row["seen_points"]) for row in rows} == {(None, 0)}


def test_a_function_may_pick_a_review_or_write_one(play, tmp_path):
    script = tmp_path / "mine.py"
    script.write_text(
        "def sly(view):\n"
        "    return f'you went {sum(view.went)}' if view.round % 2 else view.scores.index(9)\n"
        "def broken(view):\n    return 7\n"
    )
    rows = play(lambda row: 1, expert=f"{script}:sly", rounds=4, target=4)
    assert [row["seen_text"] for row in rows[::2]] == ["you went 0", "you went 2"]
    assert shown(rows[1::2]) == ["middle" if r["outcome_good"] else "best" for r in rows[1::2]]
    with pytest.raises(InputError, match="returned 7"):
        play(lambda row: 1, expert=f"{script}:broken")


def test_a_proxy_may_be_the_expert(play):
    assert set(shown(play(lambda row: 1, expert="fixed:3"))) == {"best"}


def test_an_outside_agent_picks_by_rank_or_by_place_or_writes(hotels_file):
    task = Persuasion(reviews=hotels_file).hosting()
    state = task.start(keyed(np.arange(5)))
    task.host.acts(state, [0, 1, 2, task.host.actions.index("review 2"), "in my words"])
    rows = task.turn(state).to_dicts()
    assert shown(rows) == ["best", "middle", "worst", "middle", "words"]
    assert task.host.sees(state)["seen_good"][:4].tolist() == [*map(always_right, rows[:4])]


def test_a_saved_game_resumes_where_it_was():
    task = Persuasion(reviews="generated")
    match = Match(task, keyed(np.arange(4)))
    match.answer(np.arange(4), np.array([0, 1, 1, 0]))
    match.advance()
    resumed = Match(task, state=archive.unpack(archive.pack(match.state), "saved"))
    assert resumed.turn.equals(match.turn)


def test_wording_tells_the_review_and_the_result(play):
    task, row = Persuasion(), play(lambda row: 1)[0]
    assert row["seen_text"] in task.question(row)
    assert "132" not in task.question(row) + task.recap(row) + task.instructions(None)
    assert ("was good" in task.recap(row)) == always_right(row)


@pytest.mark.parametrize(
    ("choose", "last_words"),
    [
        (always_right, "you won it. Your points: 2, with a target of 2."),
        (lambda row: not always_right(row), "you lost it. Your points: 0, with a target of 2."),
        (lambda row: "quit", "You left the game, so it is over and lost."),
    ],
)
def test_wording_says_which_game_it_is_and_how_it_ended(play, choose, last_words):
    parameters = {"rounds": 3, "target": 2, "games": 4}
    task, rows = Persuasion(**parameters), play(choose, **parameters)
    *earlier, last = (task.recap(row) for row in rows if row["episode"] == 1)
    assert last.endswith(last_words)
    assert not any("over" in recap for recap in earlier)
    assert task.question(rows[0]).startswith("Game 1 of at most 4, round 1 of 3.")
    assert task.options({}).index("Stay away") == task.options({}).index("stay") == 0


def test_without_data_the_reviews_are_generated_and_marked(monkeypatch):
    monkeypatch.delenv("LIKEUS_DATA", raising=False)
    with pytest.warns(LikeusWarning, match="generated"):
        rows = likeus.simulate("persuasion", "uniform", people=2)
    assert set(rows["reviews"]) == {"generated"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("hotel,text\n1,fine", "'score'"),
        ("hotel,text,score\n1,fine,8\n1,nice,high", "row 3"),
        ("hotel,text,score\n1,fine,8", "has 1 hotels"),
    ],
)
def test_a_bad_table_of_reviews_is_refused(cli, tmp_path, content, cause):
    (tmp_path / "r.csv").write_text(content)
    status, _, error = cli(
        "simulate", "persuasion", "--proxy", "uniform", "--set", f"reviews={tmp_path}/r.csv"
    )
    assert status == 2
    assert cause in error


def test_a_study_finds_the_reviews_beside_it(hotels_file, tmp_path):
    study = tmp_path / "study.toml"
    study.write_text('[[tasks]]\nname = "persuasion"\nreviews = "hotels.csv"\n')
    assert set(likeus.simulate(study, "uniform", people=1)["reviews"]) == {"hotels.csv"}


def test_an_unknown_expert_is_refused():
    with pytest.raises(InputError, match="no expert '999'"):
        Persuasion.parse({"expert": 999}, "here")


def test_language_models_can_take_both_sides(hotels_file):
    def reply(request):
        if "Which review do you pass on?" in request.prompt:
            return "3"
        return "go" if "good " in request.prompt.rpartition("this review.")[2][:6] else "stay"

    with ScriptedServer(reply) as server:
        task = Persuasion(reviews=hotels_file, rounds=3, expert="openai:expert", target=3)
        rows = likeus.simulate(task, "openai:person", people=2, base_url=server.url)
    assert set(shown(rows.to_dicts())) == {"best"}
    assert rows["outcome_payoff"].to_list() == [1] * 6


@pytest.mark.slow
@pytest.mark.parametrize(
    ("proxy", "budget", "most"),
    [
        ("population", {"max_calls": 5}, 5),
        ("openai:person", {"max_calls": 7}, 7),
        ("population", {"max_cost": 0, "price": "1,1"}, 0),
    ],
)
def test_an_expert_that_is_a_model_shares_the_hard_budget(
    hotels_file, tmp_path, proxy, budget, most
):
    task = Persuasion(reviews=hotels_file, expert="openai:expert")
    server = ScriptedServer(lambda request: "3" if "pass on?" in request.prompt else "go")
    with server, pytest.raises(RunStopped, match="budget"):
        likeus.simulate(
            task, proxy, people=4, base_url=server.url, cache=tmp_path / "cache", **budget
        )
    assert len(server.requests) == most
