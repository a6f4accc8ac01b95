import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import likeus
from benchmarks import persuasion as bench
from benchmarks.persuasion import paper
from benchmarks.persuasion.plain import plain_totals
from likeus.core.decisions import Decisions, held_out
from likeus.core.findings import BenchRequest
from likeus.domains.persuasion.data.decisions import PERSUASION
from likeus.domains.persuasion.minds.heuristics import Heuristic
from likeus.domains.persuasion.minds.model import READERS
from likeus.domains.persuasion.minds.reading import read_cues, tone_of
from likeus.domains.persuasion.minds.simulator import Crowd, Simulator
from likeus.domains.persuasion.rules.task import Persuasion
from likeus.engine.standin import StandIn
from likeus.minds.mixture import Mixture
from likeus.proxies.population.proxy import Population

TASK = Persuasion(reviews="generated", expert=["43", "any"], games=3)


def played(population, people=300, **parameters):
    return Simulator(TASK.with_parameters(parameters)).rows(Crowd.of(population, people, 0))


@pytest.fixture(scope="module")
def rows():
    return played(Population(), people=6).drop("source")


def test_tone_orders_new_texts():
    sided = pl.DataFrame(
        {
            "seen_positive": ["A wonderful, spotless place.", "Good location.", "Nothing"],
            "seen_negative": [
                "Nothing at all!",
                "A small room.",
                "Filthy, and the staff were rude.",
            ],
        }
    )
    plain = pl.DataFrame({"seen_text": ["Superb food.", "It was ok.", "Not clean, and awful."]})
    for texts in (sided, plain):
        tone = tone_of(read_cues(texts))
        assert tone[0] > tone[1] > tone[2]
        assert tone[0] > 0 > tone[2]


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        ("it was very clean", "it was not clean"),
        ("it was not dirty", "it was very dirty"),
        ("a bit noisy room", "a very noisy room"),
        ("the room was small", "the room was filthy"),
        ("the tea was nice", "tea would be nice"),
        ("they had no piano", "they had no towels"),
    ],
)
def test_tone_heeds_denials_degrees_and_wishes(better, worse):
    first, second = tone_of(read_cues(pl.DataFrame({"seen_negative": [better, worse]})))
    assert first > second


@pytest.mark.slow
@pytest.mark.parametrize(
    ("clicks", "next_goes"), [("go stay", True), ("stay", False), ("go", True)]
)
def test_a_pattern_of_fast_clicks_is_expected_to_go_on(clicks, next_goes):
    choices = (clicks.split() * 20)[:20]
    table = pl.DataFrame({"choice": [*choices, None], "round": range(1, 22)}).with_columns(
        person=1, task=pl.lit("persuasion"), seen_spare=-3, outcome_seconds=0.2, outcome_good=1
    )
    ((_, situations),) = Decisions.of(table).situations()
    odds = TASK.features(situations)["goes"][-1]
    twin = Population().predict(situations)[-1, 1]
    assert (odds > 1 and twin > 0.7) if next_goes else (odds < -1 and twin < 0.3)


@pytest.mark.slow
def test_the_compiled_simulator_gives_the_engines_rows():
    plain = likeus.simulate(TASK, "population", people=25, seed=4)
    compiled = Simulator(TASK).rows(Crowd.of(Population(), 25, 4))
    assert compiled["outcome_quit"].sum() > 0
    assert compiled["outcome_hurried"].sum() > 0
    assert_frame_equal(compiled, plain.select(compiled.columns), check_dtypes=False)


def test_totals_match_a_python_loop_on_any_number_of_threads():
    crowd, rules = Crowd.of(Population(), 5, 1), np.arange(0, 1179, 97)
    one, three = (Simulator(TASK, threads).totals(crowd, rules) for threads in (1, 3))
    np.testing.assert_array_equal(one, three)
    np.testing.assert_array_equal(one[:, :, :3], plain_totals(Simulator(TASK), crowd, rules))


def test_likelihood_and_twin_agree_with_the_minds_own_chances(rows):
    rows = (
        rows.filter(pl.col("person") == "1")
        .head(2)
        .with_columns(outcome_quit=0, choice=pl.lit("go"))
        .drop("outcome_hurried")
    )
    decisions = Decisions.of(rows)
    ((_, situations),) = decisions.situations()
    mixture = Mixture(READERS, Population().mixture(READERS).scores[:3], np.ones(3) / 3)
    minds = mixture.minds
    goes = np.array([READERS.act(situations, minds, np.full(2, j))[:, 1] for j in range(3)])
    scores = mixture.likelihood(decisions.past.history, np.array([0]))
    np.testing.assert_allclose(scores[0], np.log(goes).sum(axis=1), rtol=1e-4)
    weights = 0.99 * goes[:, 0] / goes[:, 0].sum() + 0.01 / 3
    twin = mixture.predict(situations)[:, 1]
    np.testing.assert_allclose(twin, [goes[:, 0].mean(), weights @ goes[:, 1]], rtol=1e-6)


def test_features_see_neither_the_rows_own_answer_nor_anyone_elses(rows):
    def features(table):
        ((_, situations),) = Decisions.of(table).situations()
        return TASK.features(situations).to_numpy()

    rows = rows.with_columns(outcome_seconds=pl.int_range(pl.len()) % 3 / 2)
    places = np.flatnonzero((rows["person"] == "2").to_numpy())[:12]
    last = pl.int_range(pl.len()) == len(places) - 1
    alone = rows[places].with_columns(pl.when(~last).then(pl.col("choice", "^outcome_.*$")))
    np.testing.assert_allclose(features(alone), features(rows)[places], rtol=1e-9)
    np.testing.assert_allclose(features(rows[places[:1]]), features(rows)[places[:1]], rtol=1e-9)


def test_minds_click_through_and_quit_lost_games():
    rows = played(Population(), expert="3", games=10)
    lost, live = (
        rows.filter(keep) for keep in (pl.col("seen_spare") < 0, pl.col("seen_spare") >= 0)
    )
    assert lost["outcome_quit"].mean() > 5 * live["outcome_quit"].mean()
    stayed_on = lost.filter(pl.col("outcome_quit") == 0)
    assert stayed_on["outcome_payoff"].mean() < live["outcome_payoff"].mean() - 0.05


def test_each_heuristic_behaves_as_named():
    text, random, improving = (
        played(Heuristic(name), expert="5", target=10, games=6)
        for name in ("text", "random", "improving")
    )
    assert random["outcome_payoff"].mean() == pytest.approx(0.5, abs=0.02)
    assert text["outcome_payoff"].mean() > 0.6
    believing, wary = (
        played(Heuristic(name), expert="0", target=10)["outcome_agent_payoff"].mean()
        for name in ("text", "trusting")
    )
    assert wary < believing - 0.05
    by_game = improving.group_by("episode").agg(pl.col("outcome_payoff").mean()).sort("episode")
    assert by_game["outcome_payoff"][-1] > by_game["outcome_payoff"][0] + 0.05


@pytest.mark.slow
def test_fitting_recovers_people_who_never_quit():
    table = played(Heuristic("text"), people=30, games=10).drop("source")
    fitted = likeus.fit(table, "population", prior="none").proxy
    before = played(Population(shipped=False))["outcome_quit"].mean()
    assert played(fitted)["outcome_quit"].mean() < 0.6 * before


def test_rehearsal_covers_the_space_and_is_marked_as_simulated():
    table = TASK.rehearse(None, 5000, seed=0)
    assert 5000 <= table.height < 5500
    assert table["condition"].n_unique() > 80
    assert "human" not in table["source"]


def test_the_shipped_population_has_met_training_people_only(real_data):
    rows = PERSUASION.read()
    shipped, aside = StandIn.load(READERS.shipped), held_out(rows["person"])
    assert shipped.share_seen(Decisions.of(rows.filter(~aside))) > 0.9
    assert shipped.share_seen(Decisions.of(rows.filter(aside))) == 0


def test_the_papers_players_win_as_often_as_its_simulator(real_data):
    assert paper.win_rate(np.arange(1179), seed=0) == pytest.approx(0.67, abs=0.02)


@pytest.mark.slow
def test_the_benchmark_runs_on_the_papers_split(real_data, tmp_path):
    games = pl.read_csv(real_data / "persuasion/data/games_clean_Y.csv")
    games.filter(pl.col("gameId") == 0).write_csv(tmp_path / "larger.csv")
    request = BenchRequest(
        parts=["next-answer", "left-out"], quick=True, options={"larger": tmp_path / "larger.csv"}
    )
    answers, left_out = bench.run(request).sections
    accuracy = answers.figures[0]
    assert accuracy.low < accuracy.value < accuracy.high
    assert accuracy.value > accuracy.beside["base rate"] + 0.1
    assert all(figure.low < figure.high for figure in left_out.figures[2:8])
