import numpy as np
import polars as pl
import pytest

import likeus
from likeus.core.decisions import Decisions
from likeus.domains.staghunt.minds.model import GRID_MINDS
from likeus.domains.staghunt.rules.question import StagOrHare
from likeus.domains.staghunt.rules.task import GridStagHunt
from likeus.minds.mixture import Mixture
from likeus.proxies.population.proxy import Population

NAMES = [parameter.name for parameter in GRID_MINDS.parameters]


def mind(**values):
    return np.array([[(dict.fromkeys(NAMES, 0.0) | values)[name] for name in NAMES]])


def chances(decisions, minds):
    """The probability of each row's own answer, under one mind or a mixture's twin."""
    found = np.empty(len(decisions))
    for rows, situations in decisions.situations():
        if isinstance(minds, Mixture):
            predicted = minds.predict(situations)
        else:
            predicted = GRID_MINDS.act(situations, minds, np.zeros_like(rows))
        found[rows] = predicted[np.arange(len(rows)), decisions.answers[rows]]
    return found


@pytest.fixture(scope="module")
def games():
    """Each person plays two variants with different numbers of prey."""
    crowd = {"preset": "crowd", "rounds": 12, "partner": "follow_stag"}
    first = likeus.simulate("stag-hunt-grid", people=6, set=crowd)
    second = likeus.simulate("stag-hunt-grid", people=6, set={"sight": 2, "rounds": 6})
    parts = [first.with_columns(episode=1), second.with_columns(episode=2)]
    return pl.concat(parts, how="diagonal_relaxed").with_columns(source=pl.lit("human"))


def test_two_moves_worked_by_hand(game):
    match, play = game(hares=1, layout="a1 e5 e1 a5")
    rows = [match.turn.head(1)]
    play("right", "stay")
    rows = pl.concat([*rows, match.turn.head(1)]).with_columns(person=1, choice=pl.lit("right"))
    e, commitment = np.exp(2), 3
    # The goals appeal equally. "Right" serves the stag. From b1, two other moves serve the hare.
    first = np.array([e, 1]) / (e + 2)
    keep = (1 + commitment) / (2 + commitment)
    aim = np.array([[keep, 1 - keep], [1 - keep, keep]]) @ (first / first.sum())
    expected = [first.mean(), aim @ [e / (e + 3), 1 / (2 * e + 2)]]
    planner = mind(focus=2, stag_commitment=commitment, hare_commitment=commitment)
    assert chances(Decisions.of(rows), planner) == pytest.approx(expected, rel=1e-4)


@pytest.mark.slow
def test_the_likelihood_is_that_of_each_minds_own_moves(games):
    decisions, mixture = Decisions.of(games), Mixture.before_data(GRID_MINDS, 261)
    likelihood = mixture.likelihood(decisions.past.history, np.arange(6))
    for one in (0, 260):
        stepwise = np.bincount(decisions.who, np.log(chances(decisions, mixture.minds[[one]])))
        assert likelihood[:, one] == pytest.approx(stepwise, abs=2e-3)


def test_the_twin_follows_bayes_rule(games):
    decisions, scores = Decisions.of(games), Mixture.before_data(GRID_MINDS, 300).scores
    weights = np.arange(1, 301) / np.arange(1, 301).sum()
    mixture = Mixture(GRID_MINDS, scores, weights)
    likelihood = mixture.likelihood(decisions.past.history, np.arange(6))
    stepwise = np.bincount(decisions.who, np.log(chances(decisions, mixture)))
    assert stepwise == pytest.approx(np.log(np.exp(likelihood.astype(float)) @ weights), abs=2e-3)


@pytest.mark.slow
@pytest.mark.parametrize("proxy", ["population", "planner"])
def test_a_prediction_reads_neither_its_own_answer_nor_later_rows(games, proxy):
    whole = likeus.predict(games, proxy).filter(episode=1, round=7)
    cut = games.filter(pl.col("episode") == 1, pl.col("round") <= 7).with_columns(
        pl.when(pl.col("round") < 7).then(pl.col("choice", "^outcome_.*$"))
    )
    blind = likeus.predict(cut, proxy).filter(round=7)
    assert np.concatenate(blind["probs"].to_list()) == pytest.approx(
        np.concatenate(whole["probs"].to_list())
    )


def test_a_trusting_mind_follows_a_partner_who_heads_for_the_stag(game):
    def toward_the_stag(start, move):
        match, play = game(size=7, hares=1, layout=f"d4 {start} g4 a4")
        rows = []
        for own in ("up", "down", "right"):
            rows.append(match.turn.head(1).with_columns(choice=pl.lit(own)))
            play(own, move)
        decisions = Decisions.of(pl.concat(rows).with_columns(person=1))
        return chances(decisions, mind(focus=6, trust=1))[-1]

    assert toward_the_stag("b7", "right") > 0.55 > 0.2 > toward_the_stag("f7", "left")


def test_a_mind_gives_up_on_a_stag_beside_which_it_has_waited_in_vain(game):
    match, play = game(hares=1, layout="b1 e5 c1 a1")
    rows = []
    for own in ["stay"] * 10 + ["right"]:
        rows.append(match.turn.head(1).with_columns(choice=pl.lit(own)))
        play(own, "stay")
    decisions = Decisions.of(pl.concat(rows).with_columns(person=1))
    # Only "right" serves the stag, whose log odds start at 1 and fall by 3 for a full wait.
    odds = np.exp(1 - 3 * (1 - 0.9**10))
    chance = chances(decisions, mind(focus=20, frustration=1))[-1]
    assert chance == pytest.approx(odds / (1 + odds), rel=1e-3)


@pytest.mark.slow
def test_a_richer_stag_draws_more_hunters():
    def rate(reward):
        rows = likeus.simulate("stag-or-hare", people=40, set={"stag_reward": reward})
        return (rows["choice"] == "stag").mean()

    assert rate(50) > rate(5) + 0.15


@pytest.mark.slow
def test_the_three_attitudes_make_up_the_population():
    rows = pl.DataFrame({"person": range(15), "item": range(1, 16), "choice": None})

    def rates(**trait):
        predicted = likeus.predict(rows.with_columns(**trait), "population", task=StagOrHare.name)
        return predicted["probs"].list.first().to_numpy()

    averse, neutral, seeking = (
        rates(trait_modifier=pl.lit(f"risk-{word}")) for word in ("averse", "neutral", "seeking")
    )
    assert ((averse < neutral) & (neutral < seeking)).all()
    assert (averse + neutral + seeking) / 3 == pytest.approx(rates())


@pytest.mark.slow
def test_fitting_recovers_who_hunts_the_stag():
    start = Mixture.before_data(GRID_MINDS, 2048)
    keen = Population(shipped=False)
    chosen = start.scores[:, NAMES.index("risk")] > 1
    keen.mixtures[GRID_MINDS.name] = Mixture(GRID_MINDS, start.scores, chosen / chosen.sum())
    task = GridStagHunt(preset="crowd", partner="random", rounds=15)
    rows = likeus.simulate(task, keen, people=50).drop("source")
    fitted = likeus.fit(rows, "population", prior="none").proxy.mixture(GRID_MINDS)
    assert fitted.weights @ fitted.scores[:, NAMES.index("risk")] > 0.5
