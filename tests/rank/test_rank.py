import json
import re

import numpy as np
import polars as pl
import pytest

import likeus
from benchmarks.persuasion.search import first_answer, search
from benchmarks.scripted_server import ScriptedServer
from likeus.api.rank import best
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, LikeusWarning
from likeus.core.proxy import Proxy, ProxyRequest
from likeus.domains.games.rules.matrix import PrisonersDilemma
from likeus.domains.persuasion.minds.simulator import Crowd, Simulator
from likeus.domains.persuasion.rules.task import Persuasion
from likeus.engine.rank.free_play import Arena
from likeus.engine.rank.messages import calibration_slope
from likeus.engine.rank.ranking import AgentLog, Estimate, next_error, ranking
from likeus.engine.rank.similarity import novelty
from likeus.engine.standin import stand_in
from likeus.proxies.llm.manifest import read_manifest
from likeus.proxies.population.proxy import Population
from likeus.stats.resampling import jackknife
from likeus.text.known import KnownTexts

RATES = {"a free trial": 0.8, "a small discount": 0.5, "a late fee": 0.2}
TEXTS = {
    f"{opening}, this month we have {offer} for you": rate
    for opening in ("Hello", "Good morning", "Dear customer")
    for offer, rate in RATES.items()
}
FLAGS = ("--person", "user", "--choice", "reply", "--seen", "message")


def row_of(table, agent):
    return table.filter(pl.col("agent") == agent).row(0, named=True)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(1)
    sent = random.integers(len(TEXTS), size=900)
    accepted = random.random(900) < np.array([*TEXTS.values()])[sent]
    pl.DataFrame(
        {
            "user": np.arange(900) // 3,
            "message": np.array([*TEXTS])[sent],
            "reply": np.where(accepted, "yes", "no"),
        }
    ).write_csv("log.csv")
    pl.DataFrame({"message": [t for t in TEXTS if "free" in t]}).write_csv("kind.csv")
    pl.DataFrame({"text": ["Ahoy! Pirates sail tonight"]}).write_csv("odd.csv")
    (tmp_path / "bots.py").write_text(
        "def fee(moment):\n    return 'Hello, this month we have a late fee for you'\n"
        "def code(view):\n    return 'zxq' if view.good else 'vbn'\n"
        "def babble(view):\n    return code(view) if view.round % 3 else 1\n"
        "def mirror(now, earlier):\n"
        "    return earlier[-1]['outcome_other_choice'] if now['round'] > 1 else 'cooperate'\n"
    )
    return tmp_path


@pytest.mark.slow
def test_new_messages_are_ranked_and_their_true_rates_covered(cli, folder):
    agents = ("--agent", "kind.csv", "--agent", "bots.py:fee", "--agent", "odd.csv")
    status, out, error = cli("rank", "log.csv", *FLAGS, *agents, "--json", "ranks.json")
    assert status == 0, error
    saved = json.loads((folder / "ranks.json").read_text())
    found = {record["agent"]: record for record in saved["agents"]}
    assert (saved["baseline"], saved["best"]) == ("current", {"acceptance": "kind"})
    logged = (pl.read_csv("log.csv")["reply"] == "yes").mean()
    assert found["current"]["acceptance"] == pytest.approx(logged)
    for name, truth in {"kind": 0.8, "bots.py:fee": 0.2}.items():
        record = found[name]
        assert record["acceptance_low"] < truth < record["acceptance_high"]
        assert record["acceptance_high"] - record["acceptance_low"] < 0.35
        assert not record["far"]
    assert found["kind"]["acceptance_difference_low"] > 0
    assert found["bots.py:fee"]["acceptance_difference_high"] < 0
    assert found["odd"]["acceptance_high"] - found["odd"]["acceptance_low"] > 0.6
    assert "Messages unlike any in the log: odd." in error
    assert [name for name, record in found.items() if record["unlike_data"]] == ["odd"]
    assert "Fitting: 5 of 5" in error
    assert "Fitting" not in str(saved["notes"])
    assert "Highest acceptance: kind." in out


@pytest.mark.slow
def test_a_bot_with_a_handful_of_templates_teaches_what_their_words_do(cli, folder):
    pl.read_csv("log.csv").filter(pl.col("message").str.starts_with("Hello")).write_csv("few.csv")
    for name, offer in {"free": "a free trial", "fee": "a late fee"}.items():
        message = f"Hi, this month we have {offer} for you"
        pl.DataFrame({"message": [message]}).write_csv(f"{name}.csv")
    agents = ("--agent", "fee.csv", "--agent", "free.csv")
    status, out, error = cli("rank", "few.csv", *FLAGS, *agents, "--json", "ranks.json")
    assert status == 0, error
    free, current, fee = json.loads((folder / "ranks.json").read_text())["agents"]
    assert [record["agent"] for record in (free, current, fee)] == ["free", "current", "fee"]
    assert free["acceptance"] - fee["acceptance"] > 0.1
    assert free["acceptance_low"] < current["acceptance_high"]
    assert "Highest acceptance: free. Its interval overlaps" in out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((*FLAGS, "--agent", "nobody"), "no agent 'nobody'"),
        ((*FLAGS, "--baseline", "curent"), "Did you mean 'current'"),
        ((*FLAGS, "--accept", "maybe"), "nobody could answer"),
        ((*FLAGS, "--agent", "kind.csv", "--json", "kind.csv"), "also an input"),
        ((*FLAGS, "--agent", "kind.csv", "--agent", "kind.csv"), "Two agents"),
        ((*FLAGS[:4], "--agent", "kind.csv"), "--seen"),
    ],
)
def test_bad_input_is_refused(cli, folder, arguments, cause):
    status, _, error = cli("rank", "log.csv", *arguments)
    assert status == 2
    assert cause in error


class Mirror(Proxy):
    """Cooperates first, and then repeats the partner's last move."""

    def predict(self, situations):
        last = situations.past.latest(situations.past.history.rows)
        defected = last.get_column("outcome_other_choice", default=last["choice"]) == "defect"
        return np.eye(2)[defected.fill_null(False).cast(pl.Int64).to_numpy()]


@pytest.mark.slow
def test_partners_in_the_prisoners_dilemma_earn_what_the_rules_say(folder):
    log = likeus.simulate("prisoners-dilemma", Mirror(), people=12, set={"rounds": 4})
    with pytest.warns(LikeusWarning) as caught:
        table = likeus.rank(
            log.drop("source"),
            ["fixed:defect", "bots.py:mirror", "grim"],
            baseline="grim",
            proxy=f"{__file__}:Mirror",
            people=10,
        )
    assert any("left-out people only" in str(warning.message) for warning in caught)
    figures = ("acceptance", "person_payoff", "agent_payoff", "far")
    assert [row_of(table, "fixed:defect")[name] for name in figures] == [1 / 4, 3 / 4, 2, True]
    assert [row_of(table, "bots.py:mirror")[name] for name in figures] == [1, 3, 3, False]
    assert row_of(table, "fixed:defect")["agent_payoff_difference"] == -1
    with pytest.raises(InputError, match="--agent"):
        likeus.rank(log.drop("source"))


def test_chance_in_the_agents_payoff_shows_person_by_person():
    arena, task = Arena("cooperate", 40, 0, ProxyRequest()), PrisonersDilemma()
    totals = arena.play(task, stand_in("uniform"), ["fixed:defect"])
    # A defector gets 5 from whoever cooperates, and 1 from the others.
    assert set(totals.select("acceptance", "agent_payoff").rows()) == {(1, 5), (0, 1)}


@pytest.mark.slow
def test_a_model_that_misses_left_out_conditions_widely_says_so():
    played = likeus.simulate("prisoners-dilemma", "uniform", people=24).drop("source")
    arm = (pl.col("person").cast(pl.Int64) - 1) // 6
    choice = pl.when(arm < 2).then(pl.lit("cooperate")).otherwise(pl.lit("defect"))
    log = played.with_columns(condition=arm.cast(pl.String), choice=choice)
    with pytest.warns(LikeusWarning) as caught:
        table = likeus.rank(log, ["grim"], proxy="uniform", people=400)
    assert any(re.search("On 4 left-out .* by (4[7-9]|5[0-3]) ", str(w.message)) for w in caught)
    assert table.select("acceptance_low", "acceptance_high").row(0) == (0, 1)


@pytest.mark.slow
def test_experts_that_nobody_met_are_ranked_close_to_the_truth(monkeypatch):
    monkeypatch.delenv("LIKEUS_DATA", raising=False)
    task = Persuasion(expert=[3, 23, 17, 5], games=3, target=9)
    log = Simulator(task).rows(Crowd.of(Population(), 40, 7)).drop("source")
    table = likeus.rank(log, people=60)
    assert table.height == 1179
    assert set(table.filter(pl.col("basis") == "observed")["agent"]) == {"3", "23", "17", "5"}
    truth = Simulator(task.facing("43")).rows(Crowd.of(Population(), 2000, 8))
    found = row_of(table, "43")
    assert found["person_payoff_low"] < truth["outcome_payoff"].mean() < found["person_payoff_high"]
    assert found["person_payoff_high"] - found["person_payoff_low"] < 0.25
    liar = "If the hotel is good: the worst review. Otherwise: the best review."
    lying = table.filter(pl.col("description") == liar).row(0, named=True)
    assert lying["far"]
    assert found["distance"] < lying["distance"] / 2
    assert not row_of(table, "132")["far"]


@pytest.mark.slow
def test_an_expert_that_is_a_model_uses_the_commands_server_and_is_recorded(
    cli, folder, monkeypatch
):
    for name in ("LIKEUS_DATA", "OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    task = Persuasion(reviews="generated", rounds=2)
    likeus.simulate(task, "uniform", people=6).drop("source").write_csv("hotels.csv")
    with ScriptedServer("1") as server:
        flags = ("--agent", "openai:m", "--base-url", server.url, "--proxy", "base-rate")
        status, _, error = cli("rank", "hotels.csv", *flags, "--people", 2, "--json", "r.json")
        assert status == 0, error
        assert len(server.requests) >= 2
        assert len(read_manifest("r.json")) == 1
        status, _, error = cli("rank", "hotels.csv", *flags, "--seed", 1, "--max-calls", 1)
    assert status != 0
    assert "max-calls" in error


@pytest.mark.slow
def test_teammates_are_ranked_from_a_log_with_one_scripted_partner(cli, folder):
    crowd = {"preset": "crowd", "rounds": 8, "partner": "follow_stag"}
    log = likeus.simulate("stag-hunt-grid", "hunter:follow_stag", people=9, set=crowd)
    log.drop("source").with_columns(condition=pl.lit("follow_stag")).write_csv("hunts.csv")
    agents = ("--agent", "hunter:follow_stag", "--agent", "hunter:closest")
    flags = ("--proxy", "hunter:follow_stag", "--baseline", "follow_stag", "--people", 60)
    status, out, error = cli("rank", "hunts.csv", *agents, *flags, "--json", "r.json")
    assert status == 0, error
    found = {r["agent"]: r for r in json.loads((folder / "r.json").read_text())["agents"]}
    same, other = found["hunter:follow_stag"], found["hunter:closest"]
    assert same["person_payoff"] > 2 * other["person_payoff"]
    assert (same["far"], other["far"]) == (False, True)
    assert "Highest agent payoff, where it is known" in out


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["r500", "bots.py:babble"])
def test_the_fast_tally_equals_play_by_the_engine(folder, agent):
    task, people = Persuasion(reviews="generated", games=2), stand_in("population")
    arena = Arena("go", 8, 3, ProxyRequest(), KnownTexts.learn(task.hotels.worded))
    plain = arena.totals(task, people, agent)
    fast = arena.play(task, people, [agent]).select(plain.columns)
    np.testing.assert_allclose(fast.to_numpy(), plain.to_numpy(), atol=1e-9)
    assert (plain["unlike"].sum() > 0) == (agent != "r500")


@pytest.mark.slow
def test_an_expert_that_leads_with_gibberish_is_marked_and_is_no_winner(cli, folder, monkeypatch):
    monkeypatch.delenv("LIKEUS_DATA", raising=False)
    log = Simulator(Persuasion(reviews="generated", expert=23)).rows(Crowd.of(Population(), 20, 7))
    log.drop("source").write_csv("hotels.csv")
    flags = ("--agent", "bots.py:code", "--people", 40, "--json", "r.json")
    status, out, error = cli("rank", "hotels.csv", *flags)
    assert status == 0, error
    saved = json.loads((folder / "r.json").read_text())
    assert {r["agent"]: r["unlike_data"] for r in saved["agents"]} == {"23": 0, "bots.py:code": 1}
    assert saved["best"]["person_payoff"] is None
    assert "No winner in person payoff: bots.py:code leads" in out


@pytest.mark.slow
def test_the_text_that_a_search_finds_in_a_users_own_log_does_not_win(folder):
    names = {"person": "user", "choice": "reply", "seen": "message"}
    score = first_answer(likeus.fit("log.csv", "learned", **names), "seen_message", "yes")
    tried = search(score, sorted({word for text in TEXTS for word in text.split()}), 8, seed=0)
    found = next(iter(tried))
    assert tried[found] > np.mean(score([*TEXTS])) + 0.15
    texts = {"found": found, "padded": "a free trial " * 40, "silent": ""}
    agents = pl.DataFrame({"condition": [*texts], "message": [*texts.values()]})
    with pytest.warns(LikeusWarning):
        table = likeus.rank("log.csv", [agents, "kind.csv"], **names)
    padded = row_of(table, "padded")
    assert padded["unlike_data"]
    assert padded["acceptance"] <= row_of(table, "silent")["acceptance"] + 0.005
    assert row_of(table, "found")["far"]
    assert best(table.filter(pl.col("agent") != "kind")) == {"acceptance": None}
    assert best(table.filter(pl.col("agent") != "found")) == {"acceptance": "kind"}


@pytest.mark.slow
def test_partners_are_tested_on_the_game_that_they_play_and_not_on_other_payoffs():
    def arm(name, people, **values):
        rows = likeus.simulate("prisoners-dilemma", "uniform", people=people, set=values)
        return rows.drop("source").with_columns(
            pl.col("person", "group").cast(pl.String) + name, condition=pl.lit(name)
        )

    others = [arm(str(t), 4, temptation=t).with_columns(choice=pl.lit("defect")) for t in (6, 7)]
    log = pl.concat([arm("usual", 300), *others], how="diagonal_relaxed")
    with pytest.warns(LikeusWarning):
        table = likeus.rank(log, ["uniform"], proxy="uniform", people=400)
    assert 0.2 < table["acceptance_low"][0] < 0.5 < table["acceptance_high"][0] < 0.8


def test_effects_that_a_model_halves_are_scaled_back():
    random = np.random.default_rng(0)
    real = random.uniform(-0.3, 0.3, 20_000)
    accepted = random.random(len(real)) < 0.5 + real
    slope, slope_error = calibration_slope(
        accepted - (0.5 + real / 2), real / 2, np.ones(len(real))
    )
    assert abs(slope - 2) < slope_error < 0.1
    assert calibration_slope(accepted - 0.5, real * 0, np.ones(len(real)))[0] == 1


def test_intervals_end_at_the_payoffs_that_the_log_has():
    rows = pl.DataFrame({"person": [1, 2], "choice": ["yes", "no"], "outcome_payoff": [0, 5]})
    log = AgentLog.of(Decisions.of(rows), "yes", 2, 0)
    vague = Estimate("a", "simulated", np.array([0.5, 1, 7]), np.full(3, 9.0), np.zeros((2, 3)))
    found = ranking([vague], None, log).row(0, named=True)
    assert (found["acceptance_low"], found["acceptance_high"]) == (0, 1)
    assert (found["person_payoff_low"], found["person_payoff_high"]) == (0, 5)
    assert (found["agent_payoff_low"], found["agent_payoff_high"]) == (-2, 16)


def test_the_jackknife_of_a_mean_is_the_textbook_interval():
    values = np.array([1.0, 2.0, 4.0, 8.0, 5.0])
    reach = np.linalg.norm(jackknife(((values.sum() - values) / 4)[:, None]))
    assert reach == pytest.approx(2.7764 * values.std(ddof=1) / np.sqrt(5), rel=1e-4)


def test_a_further_error_falls_within_the_reach_of_a_few_95_times_in_100():
    errors = np.random.default_rng(0).normal(size=(6, 4000))
    assert (np.abs(errors[5]) < next_error(errors[:5])).mean() == pytest.approx(0.95, abs=0.012)


def test_novelty_runs_from_a_known_text_to_one_with_no_known_word():
    known = pl.Series(["red apple", "green pear", ""])
    same, mixed, new = (novelty(pl.Series([t]), known) for t in ("red apple", "red pear", "kiwi"))
    assert same == 0 < mixed < new == 1


def observed(rows, agent="current"):
    table = pl.DataFrame(rows).with_columns(seen_message=pl.lit("a b c d"))
    return row_of(likeus.rank(table, accept="yes"), agent)


def test_people_who_met_count_as_one_draw():
    person = np.arange(400)
    found = observed(
        {"person": person, "group": person // 10, "choice": np.where(person < 180, "yes", "no")}
    )
    # 18 of 40 groups: Wilson gives 0.307 to 0.602.
    assert found["acceptance_low"] == pytest.approx(0.307, abs=0.005)
    assert found["acceptance_high"] == pytest.approx(0.602, abs=0.005)


def test_answers_that_all_agree_still_leave_doubt():
    rows = {"person": range(24), "condition": ["a", "b"] * 12, "choice": ["yes", "no"] * 12}
    assert observed(rows, "a")["acceptance_low"] == pytest.approx(12 / (12 + 1.96**2), abs=1e-3)
    gaps = [observed(rows, name)["acceptance_difference_high"] for name in "ab"]
    lows = [observed(rows, name)["acceptance_difference_low"] for name in "ab"]
    assert max(high - low for high, low in zip(gaps, lows, strict=True) if high is not None) > 0.2


def test_counts_are_resampled_as_counts():
    found = observed({"person": ["x", "y"], "choice": ["yes", "no"], "weight": [900, 100]})
    assert found["acceptance_low"] == pytest.approx(0.880, abs=0.001)
    assert found["acceptance_high"] == pytest.approx(0.917, abs=0.001)


@pytest.mark.slow
def test_a_discount_that_the_log_never_offered_is_read_from_the_message():
    random = np.random.default_rng(0)
    discount = random.choice([5, 15, 25, 35, 45], 900)
    log = pl.DataFrame(
        {
            "person": np.arange(900) // 3,
            "seen_message": [f"Get {number}% off your next order" for number in discount],
            "choice": np.where(random.random(900) < discount / 50, "yes", "no"),
        }
    )
    new = [pl.DataFrame({"message": [f"Get {n}% off your next order"]}) for n in (10, 40)]
    table = likeus.rank(log, new)
    assert row_of(table, "agent 1")["acceptance"] == pytest.approx(0.2, abs=0.12)
    assert row_of(table, "agent 2")["acceptance"] == pytest.approx(0.8, abs=0.12)


def test_a_difference_from_three_people_is_as_wide_as_welchs():
    from scipy.stats import ttest_ind

    usual, few = np.tile([4, 5, 6], 20), np.array([3, 5, 8])
    yes = np.concatenate([usual, few])[:, None] > np.arange(10)
    rows = {
        "person": np.repeat(np.arange(63), 10),
        "condition": np.repeat(["current", "new"], [600, 30]),
        "choice": np.where(yes.ravel(), "yes", "no"),
    }
    found, welch = observed(rows, "new"), ttest_ind(few / 10, usual / 10, equal_var=False)
    interval = [found[f"acceptance_difference_{end}"] for end in ("low", "high")]
    assert interval == pytest.approx(welch.confidence_interval(), abs=0.03)
