import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp
from threadpoolctl import threadpool_limits

import likeus
from likeus.core.decisions import Decisions
from likeus.core.registry import registry
from likeus.engine.play.simulation import Simulation
from likeus.engine.standin import StandIn
from likeus.files.study import Study
from likeus.minds.mixture import Mixture
from likeus.proxies.population.proxy import Population
from likeus.stats.mixture import fit_weights

MODEL = registry().minds["games"]
NAMES = [parameter.name for parameter in MODEL.parameters]


def game(name, **parameters):
    return registry().tasks[name](**parameters)


def population_of(mixture):
    population = Population(shipped=False)
    population.mixtures["games"] = mixture
    return population


def people_from(mixture, tasks, people):
    rows = Simulation(Study.of(*tasks), StandIn("human", population_of(mixture)), people).run()
    return Decisions.of(rows)


def test_weights_reach_the_maximum_that_scipy_finds():
    likelihood = np.random.default_rng(0).random((200, 2)) ** [1, 1.3]
    counts = np.arange(200) % 3 + 1.0
    best = minimize_scalar(lambda w: -counts @ np.log(likelihood @ [w, 1 - w]), bounds=(0, 1)).x
    found = fit_weights(np.log(likelihood), counts, np.array([0.5, 0.5]), steps=300)
    assert found[0] == pytest.approx(best, abs=1e-3)


@pytest.mark.slow
def test_the_fit_is_the_same_on_any_number_of_threads():
    start = Mixture.before_data(MODEL, 1021)
    decisions = people_from(start, [game("dictator"), game("bomb-risk")], 3000)
    found = []
    for threads in (1, 3):
        population = population_of(start)
        population.effort = 0.2
        with threadpool_limits(threads, "blas"):
            population.fit(decisions)
        found.append(population.mixtures["games"].weights)
    np.testing.assert_array_equal(*found)


TRUTH = {"caution": 1.2, "roundness": -1.2, "habit": 1.0, "altruism": 1.0}


def unlike(start, people):
    """A mixture that differs from `start` by `TRUTH`, and people drawn from it."""
    scores = start.scores.copy()
    for name, shift in TRUTH.items():
        scores[:, NAMES.index(name)] = shift + 0.5 * scores[:, NAMES.index(name)]
    tasks = [
        game("bomb-risk", boxes=20, rounds=2),
        game("ultimatum", stakes=20),
        game("dictator", stakes=20, rounds=3),
    ]
    truth = Mixture(MODEL, scores, start.weights)
    return truth, people_from(truth, tasks, people)


@pytest.mark.slow
def test_fitting_recovers_known_parameters():
    # Six answers cannot tell caution from satiation, or habit from routine, so only these vary.
    prior = Mixture.before_data(MODEL, 384)
    start = Mixture(MODEL, prior.scores * np.isin(NAMES, list(TRUTH)), prior.weights)
    population = population_of(start)
    population.fit(unlike(start, 800)[1])
    fitted = population.mixtures["games"]
    means = dict(zip(NAMES, fitted.weights @ fitted.scores, strict=True))
    assert {name: means[name] for name in TRUTH} == pytest.approx(TRUTH, abs=0.4)


@pytest.mark.slow
def test_a_fit_of_every_parameter_predicts_new_people():
    start = Mixture.before_data(MODEL, 2048)
    truth, decisions = unlike(Mixture.before_data(MODEL, 2000), 1600)
    population = population_of(start)
    population.fit(decisions.filter(decisions.who < 800))
    history, new = decisions.past.history, np.arange(800, 1600)
    before, after, best = (
        logsumexp(mixture.likelihood(history, new), b=mixture.weights, axis=1).mean()
        for mixture in (start, population.mixtures["games"], truth)
    )
    assert after - before > 0.4 * (best - before) > 0


@pytest.mark.slow
def test_the_twin_is_bayes_rule_over_single_minds():
    mixture = Mixture.before_data(MODEL, 12)
    tasks = [
        game("trust"),
        game("prisoners-dilemma", rounds=3, episodes=2),
        game("public-goods", rounds=2),
    ]
    decisions = people_from(mixture, tasks, 6)
    by_mind = np.empty((len(decisions), 12))
    twin = np.empty(len(decisions))
    for positions, situations in decisions.situations():
        given = np.arange(len(positions)), decisions.answers[positions]
        twin[positions] = mixture.predict(situations)[given]
        for mind in range(12):
            own = MODEL.act(situations, mixture.minds, np.full(len(positions), mind))
            by_mind[positions, mind] = own[given]
    likelihood = mixture.likelihood(decisions.past.history, np.arange(6))
    for person in range(6):
        belief, rows = mixture.weights.copy(), np.flatnonzero(decisions.who == person)
        for row in rows:
            assert twin[row] == pytest.approx(belief @ by_mind[row] / belief.sum(), rel=1e-5)
            belief *= by_mind[row]
        assert likelihood[person] == pytest.approx(np.log(by_mind[rows]).sum(axis=0), rel=1e-4)


def test_a_person_keeps_one_mind_through_games():
    scores = np.zeros((2, len(NAMES)))
    scores[:, NAMES.index("precision")], scores[:, NAMES.index("lapse")] = 3, -5
    scores[:, NAMES.index("altruism")] = [-5, 5]
    scores[:, NAMES.index("envy")] = -5
    tasks = [game("dictator"), game("bomb-risk"), game("allocation")]
    rows = people_from(Mixture(MODEL, scores, np.array([0.7, 0.3])), tasks, 600).rows
    gives = rows.filter(task="dictator")["choice"].cast(int) > 50
    assert gives.mean() == pytest.approx(0.3, abs=0.06)
    assert (gives == (rows.filter(task="allocation")["choice"] == "Y")).mean() > 0.99


@pytest.mark.slow
def test_a_small_pilot_moves_the_shipped_population_part_of_the_way(tmp_path):
    pilot = pl.DataFrame({"person": range(10), "task": "dictator", "choice": [50] * 10})
    asked = pl.DataFrame({"person": ["new"], "task": "dictator", "choice": [None]})
    likeus.fit(pilot, "population", out=tmp_path / "pilot.likeus")
    before = likeus.predict(asked, "population")["probs"][0][50]
    after = likeus.predict(asked, tmp_path / "pilot.likeus")["probs"][0][50]
    assert before + 0.15 < after < 0.9


@pytest.mark.slow
def test_prior_none_owes_nothing_to_the_shipped_fit():
    pilot = pl.DataFrame({"person": range(5), "task": "dictator", "choice": [0, 10, 20, 50, 50]})
    fitted = likeus.fit(pilot, "population", prior="none").proxy
    assert np.array_equal(fitted.mixtures["games"].scores, Mixture.before_data(MODEL, 2048).scores)
    assert fitted.has_seen == ()


def test_the_twin_says_what_it_has_learned():
    rows = pl.DataFrame(
        {
            "person": ["fair"] * 4 + ["selfish"] * 4 + ["unknown"],
            "task": ["dictator"] * 8 + ["lottery"],
            "seen_stakes": [14, 26, 38, 62] * 2 + [None],
            "episode": [1, 2, 3, 4] * 2 + [1],
            "choice": ["7", "13", "19", "31", "0", "0", "0", "0", "A"],
        }
    )
    # These minds differ in guilt alone, so nothing else can explain the answers.
    scores = np.zeros((41, len(NAMES)))
    scores[:, NAMES.index("guilt")] = np.linspace(-2, 2, 41)
    population = population_of(Mixture(MODEL, scores, np.full(41, 1 / 41)))
    told = likeus.describe(rows, population, parameters=True)
    assert set(told["trait"]) == {"guilt"}
    guilt = told.filter(trait="guilt").rows_by_key("person", named=True, unique=True)
    assert guilt["fair"]["value"] > guilt["selfish"]["value"]
    assert "uneasy about being ahead" in guilt["fair"]["words"]
    assert "unknown" not in guilt


def test_describing_an_unknown_task_says_to_fit_first():
    rows = pl.DataFrame({"person": [1, 2], "task": "chess", "choice": ["e4", "d4"]})
    with pytest.raises(ValueError, match="Fit it first"):
        likeus.describe(rows)


def test_a_late_round_asked_alone_agrees_with_one_reached_in_play():
    played = likeus.simulate("public-goods", people=4000, set={"rounds": 3}).filter(round=3)
    alone = played.head(1).select("person", "task", "round", "seen_rounds", choice=None)
    asked = likeus.predict(alone, "population")["probs"][0].to_numpy() @ np.arange(21)
    assert asked == pytest.approx(played["choice"].mean(), abs=0.6)
