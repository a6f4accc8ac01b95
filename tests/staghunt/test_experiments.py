import numpy as np
import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score, f1_score

import likeus
from benchmarks.scripted_server import ScriptedServer
from benchmarks.staghunt.fidelity import simultaneous_limits
from likeus.core.findings import BenchRequest
from likeus.domains.staghunt.evaluation import imitation, walks
from likeus.domains.staghunt.evaluation.choices import persona_mix
from likeus.domains.staghunt.paths import Paths, walk
from likeus.domains.staghunt.rules.question import StagOrHare
from likeus.domains.staghunt.rules.task import GridStagHunt
from likeus.domains.staghunt.rules.world import HARE, STAG
from likeus.engine.standin import stand_in


def figures(part, **arguments):
    findings = likeus.bench("staghunt", part=part, quick=True, **arguments)
    return {figure.name: figure for section in findings.sections for figure in section.figures}


def table(path, stags):
    people, items = np.indices(stags.shape).reshape(2, -1)
    choices = np.where(stags.ravel(), "Stag", "hare")
    pl.DataFrame({"person": people, "item": items + 1, "choice": choices}).write_csv(path)
    return str(path)


def test_participants_are_scored_against_the_judges_majority(tmp_path):
    random = np.random.default_rng(0)
    judged, said = random.random((3, 15)) < 0.5, random.random((8, 15)) < 0.4
    tables = {
        "judges": table(tmp_path / "j.csv", judged),
        "participants": table(tmp_path / "p.csv", said),
    }
    found = figures("choices", set=tables)
    truth = np.tile(judged.sum(axis=0) >= 2, 8)
    assert found["participants: F1"].value == pytest.approx(f1_score(truth, said.ravel()))
    kappa = found["participants: kappa"]
    assert kappa.value == pytest.approx(cohen_kappa_score(truth, said.ravel()))
    assert kappa.low < 0 < kappa.high


def test_an_answer_to_an_unknown_layout_is_refused(tmp_path):
    with pytest.raises(likeus.InputError, match="row 17: item must be a layout from 1 to 15"):
        figures("choices", set={"judges": table(tmp_path / "j.csv", np.ones((1, 16)))})


@pytest.mark.slow
def test_a_model_that_follows_option_order_is_caught():
    with ScriptedServer({"A": 0.9, "B": 0.1}) as server:
        found = figures("choices", proxy=["openai:first", "planner"], base_url=server.url)
    assert found["openai:first: kappa"].value == pytest.approx(0, abs=1e-9)
    assert found["openai:first: shift from being listed first"].value > 0.3
    assert found["planner: kappa"].value == 1


@pytest.mark.slow
def test_a_model_is_told_its_persona():
    def reply(request):
        return "stag" if "enjoy risk" in request.prompt else "hare"

    with ScriptedServer(reply) as server:
        found = figures(
            "personas", proxy="openai:m", base_url=server.url, method="sample", samples=1
        )
    assert found["openai:m: risk-seeking minus risk-averse"].value > 0.8


def test_a_known_mix_of_personas_is_recovered():
    rates, shares = np.random.default_rng(1).random((3, 15)), np.array([0.2, 0.5, 0.3])
    assert persona_mix(rates, 100 * shares @ rates, np.full(15, 100)) == pytest.approx(
        shares, abs=1e-3
    )


def test_path_measures_worked_by_hand():
    ground = GridStagHunt().ground
    caught = np.array([[0, HARE, 0, STAG], [0, 0, 0, STAG], [0, 0, 0, 0]])
    paths = Paths.to_first_catch(
        np.array([[0, 1, 2, 3, 4], [0, 5, 6, 7, 2], [0, 5, 10, 5, 0]]), caught
    )
    assert (paths.lengths.tolist(), paths.targets.tolist()) == ([2, 4, 4], [HARE, STAG, 0])
    assert paths.efficiency(ground).tolist() == [1, 0.5, 0]
    assert paths.distance_to(paths.take([0, 0, 0]), ground).tolist() == [0, 1, 2]


def test_a_walk_ends_at_the_first_catch():
    task = GridStagHunt(partner="nearer_prey")
    starts = np.array([task.cells_of("b1 e1 c1 a5 e5"), task.cells_of("a4 e4 c1 a5 e5")])
    walked = walk(stand_in("planner"), task, starts, 3, seed=0)
    assert walked.cells.tolist() == [[1, 2, 2, 2], [15, 20, 20, 20]]
    assert (walked.lengths.tolist(), walked.targets.tolist()) == ([2, 1], [STAG, HARE])


def test_simultaneous_limits_are_wider_than_single_ones_by_about_sidaks_rule():
    samples = list(np.random.default_rng(2).standard_normal((3, 200, 2)))
    lows, highs = simultaneous_limits(samples, 0, 3000)
    errors = np.array([sample.std(axis=0) for sample in samples]) / np.sqrt(200)
    assert ((highs - lows)[:, :2] / 2 / errors).mean() == pytest.approx(2.86, abs=0.15)


@pytest.mark.slow
def test_the_benchmark_runs_on_the_real_games(real_data):
    found = figures(["next-move", "left-out", "imitation", "speed", "paths"])
    loss = found["Log loss: population"]
    assert loss.value < 0.72
    assert loss.beside["a random legal move"] == pytest.approx(1.20, abs=0.01)
    assert found["follow_stag: mean stags"].beside["people"] == pytest.approx(5.41, abs=0.01)
    drawn = found["Moves among the teacher's best, as drawn"]
    assert drawn.value > drawn.beside["a random legal move"] + 0.3
    distance = found["population: path distance"]
    assert distance.value < distance.beside["random walk"]


@pytest.mark.slow
def test_paths_can_be_cut_short_and_need_no_data_beside_the_planner():
    (section,) = walks.paths(
        BenchRequest(quick=True, options={"moves": "1", "reference": "planner"})
    )
    lengths = {figure.value for figure in section.figures if figure.name.endswith("length")}
    assert lengths == {1}


def test_a_report_draws_one_game_of_each_source_under_the_partners_that_all_met():
    def games(source, partners):
        played = (
            likeus.simulate(
                "stag-hunt-grid",
                "uniform",
                people=2,
                set={"preset": "crowd", "rounds": 4, "partner": partner},
            ).with_columns(source=pl.lit(source), condition=pl.lit(partner))
            for partner in partners
        )
        return pl.concat(played)

    shared = ["closest", "follow_stag"]
    rows = pl.concat([games("a", ["random", *shared]), games("b", shared)])
    moved = rows.filter((pl.col("condition") != "random") | (pl.col("round") == 1))
    heat, paths = (pl.DataFrame(s["data"]["values"]) for _, s in GridStagHunt().pictures(moved))
    assert heat.filter(who="a")["share"].equals(heat.filter(who="b")["share"])
    assert paths.filter(who="b")["step"].drop_nulls().to_list() == [0, 1, 2, 3]


@pytest.mark.slow
def test_a_copy_made_from_walks_is_tested_once_on_every_move_of_every_layout():
    teacher = stand_in("planner")
    trial = imitation._from_walks(teacher, BenchRequest())
    walked = walk(teacher, walks.SCRIPTED, StagOrHare().cells, walks.MOST_MOVES, 0)
    assert np.bincount(trial.layouts).tolist() == walked.lengths.tolist()
    wanted, copied, by_chance, _ = trial.chances
    assert abs(copied - wanted).mean() < abs(by_chance - wanted).mean()
