"""An export is read by its survey, and a language model answers one."""

import csv
import shutil
from pathlib import Path

import polars as pl
import pytest

import likeus
from benchmarks.scripted_server import ScriptedServer
from benchmarks.surveys.qsf import closed_questions_asked
from likeus.api._inputs import Inputs
from likeus.files.tables import read_table
from tests.surveys.qsf_files import (
    block,
    branch,
    data,
    question,
    randomiser,
    write_export,
    write_qsf,
)

EXAMPLE = Path(__file__).parents[2] / "examples" / "cups.qsf"
STORIES = [question(1, "gain", "You win.", "DB/TB"), question(2, "loss", "You lose.", "DB/TB")]
RATING = question(3, "Q3", "Fair?", choices=["Yes", "No"])
BLOCKS = [block("Gain frame", 1), block("Loss frame", 2, 4), block("End", 3)]
TIMER = question(4, "t", "Timing", "Timing/PageTimer")
BY_BLOCK = [randomiser("Gain frame", "Loss frame"), "End"]
BY_FIELD = [
    randomiser(data(arm="Gain frame"), data(arm="Loss frame")),
    *(branch(("arm", "EqualTo", name), name) for name in ("Gain frame", "Loss frame")),
    "End",
]


def read(export, study, **flags):
    return Inputs.of(flags, study).table(export).rows


@pytest.mark.parametrize(
    ("flow", "columns", "loss", "gain"),
    [
        (BY_FIELD, {"arm": "arm"}, ["Loss frame"], ["Gain frame"]),
        (BY_BLOCK, {"FL_2_DO": "FL_2_DO"}, ["Lossframe"], ["Gainframe"]),
        (BY_BLOCK, {"FL_2_DO_Gainframe": "a", "FL_2_DO_Lossframe": "b"}, ["", 1], [1, ""]),
        (BY_BLOCK, {"t_Page Submit": "QID4_PAGE_SUBMIT"}, [3.2], [""]),
        (BY_FIELD, {"t_Page Submit": "QID4_PAGE_SUBMIT"}, [3.2], [""]),
    ],
)
def test_the_arm_and_its_stimulus_are_recovered(tmp_path, flow, columns, loss, gain):
    survey = write_qsf(tmp_path / "s.qsf", [*STORIES, RATING, TIMER], BLOCKS, flow)
    export = write_export(tmp_path / "r.csv", {"Q3": "QID3", **columns}, [1, *loss], [2, *gain])
    assert read(export, survey).select("person", "choice", "condition", "seen_text").rows() == [
        ("R_1", "1", "Loss frame", "You lose."),
        ("R_2", "2", "Gain frame", "You win."),
    ]


def test_an_arm_that_left_no_trace_is_not_guessed(tmp_path):
    survey = write_qsf(tmp_path / "s.qsf", [*STORIES, RATING, TIMER], BLOCKS, BY_BLOCK)
    export = write_export(tmp_path / "r.csv", {"Q3": "QID3"}, [1], [2])
    with pytest.warns(likeus.LikeusWarning, match="which arm of FL_2 2 of 2 people"):
        rows = read(export, survey)
    assert rows["condition"].to_list() == [None, None]
    assert "seen_text" not in rows or not rows["seen_text"].count()


@pytest.mark.parametrize(
    ("boxes", "cells"),
    [
        ({"m": "QID2"}, [3, 1, "1,3"]),
        ({"m": "QID2"}, ["Lots", 0, "tea, iced,milk"]),
        ({f"m_{n}": ("QID2", n) for n in "123"}, [3, 1, 1, "", 1]),
        ({f"m_{n}": ("QID2", n) for n in "123"}, ["Lots", 0, "tea, iced", "-99", "milk"]),
    ],
)
def test_codes_and_text_read_alike(tmp_path, boxes, cells):
    questions = [
        question(1, "a", "?", choices=["None", "<b>Lots</b>"], RecodeValues={"1": 0, "2": 3}),
        question(3, "n", "?", choices=["0", "1", "2"]),
        question(2, "m", "?", "MC/MAVR", ["tea, iced", "tea", "milk"]),
    ]
    export = write_export(tmp_path / "r.csv", {"renamed": "QID1", "n": "QID3", **boxes}, cells)
    rows = read(export, write_qsf(tmp_path / "s.qsf", questions))
    found = dict(rows.select("item", "choice").rows())
    assert found == {"a": "3", "n": "1", "m_1": "1", "m_2": "0", "m_3": "1"}


@pytest.mark.slow
def test_an_export_scores_against_a_simulation_with_or_without_the_file(tmp_path):
    (tmp_path / "away").mkdir()
    survey = write_qsf(tmp_path / "away/s.qsf", [*STORIES, RATING, TIMER], BLOCKS, BY_FIELD)
    people = [[1, "Gain frame"]] * 10 + [[1, "Loss frame"]] * 3 + [[2, "Loss frame"]] * 7
    export = write_export(tmp_path / "r.csv", {"Q3": "QID3", "arm": "arm"}, *people)
    simulated = likeus.simulate(survey, "uniform", people=40)
    assert simulated["condition"].value_counts()["count"].to_list() == [20, 20]
    simulated = simulated.with_columns(choice=1)
    for study in (survey, None):
        scores = likeus.score(export, against=simulated, study=study).scores
        found = dict(scores.filter(metric="total_variation").select("condition", "value").rows())
        assert found == pytest.approx({"Gain frame": 0, "Loss frame": 0.7})
    worded = write_export(tmp_path / "w.csv", {"Q3": "QID3", "arm": "arm"}, ["No", "Gain frame"])
    with pytest.raises(likeus.InputError, match="--study"):
        likeus.score(worded, against=simulated)
    shutil.copy(survey, tmp_path)
    assert likeus.score(worded, against=simulated).scores.filter(metric="total_variation").height


def test_previews_spam_and_synthetic_responses_are_not_people(tmp_path):
    statuses = [0, 1, 4, 16, 17, 32, 40, 48, 256, "Synthetic", "EX Spam"]
    export = write_export(
        tmp_path / "r.csv",
        {"Status": "status", "Q": "QID1"},
        *zip(statuses, range(11), strict=True),
    )
    assert read_table(export).rows["choice"].to_list() == ["0", "2", "3", "5", "7"]


def test_a_dotted_name_stays_whole_and_has_its_question(tmp_path):
    (export := tmp_path / "r.csv").write_text(
        "StartDate,ResponseId,Q1.1,Q2.3\nStart Date,Response ID,Given,Age\n2026-01-05,R_1,10,34\n"
    )
    rows = read_table(export, {"choice": "Q1.1", "trait": "Q2.3"}).rows
    assert rows["trait_Q2.3 Age"].to_list() == [34]


@pytest.mark.slow
def test_a_model_reads_the_stimulus_and_writes_where_others_leave_a_blank(tmp_path):
    questions = [
        STORIES[0],
        question(2, "why", "Why?", "TE/ML"),
        question(
            3, "sure", 'Is "${q://QID2/ChoiceTextEntryValue}" so?', choices={7: "Oh", 5: "Ah"}
        ),
    ]
    survey = write_qsf(tmp_path / "s.qsf", questions)
    with ScriptedServer(lambda got: "Answer: B" if "so?" in got.prompt else "Luck.") as server:
        rows = likeus.simulate(survey, "openai:m", people=1, base_url=server.url, method="sample")
    assert rows.select("choice", "outcome_text").rows() == [("(free text)", "Luck."), ("5", None)]
    prompt = server.requests[-1].prompt
    assert 'You win.\n\nWhy? You wrote: Luck.\n\nIs "Luck." so?' in prompt
    assert "A. Oh\nB. Ah" in prompt
    blank = likeus.simulate(survey, "uniform", people=1)
    assert blank.select(pl.col("choice").is_null(), "seen_text").rows() == [
        (True, "You win."),
        (False, "You win."),
    ]


@pytest.mark.slow
def test_a_fit_on_a_survey_is_saved_and_plays_it(tmp_path):
    pilot = likeus.simulate(EXAMPLE, "uniform", people=40).drop("source", "task_validated")
    likeus.fit(pilot, "base-rate", study=EXAMPLE, out=tmp_path / "a.likeus")
    rows = likeus.simulate("cups", tmp_path / "a.likeus", people=20)
    spent = rows.filter(pl.col("item").str.starts_with("spend")).group_by("person")
    assert set(spent.agg(pl.col("choice").sum())["choice"]) == {100}


@pytest.mark.slow
def test_a_fitted_proxy_types_the_numbers_that_people_typed(tmp_path):
    study = {"tasks": [{"name": "t", "items": [{"name": "pay", "kind": "number", "text": "?"}]}]}
    pilot = pl.DataFrame({"person": range(40), "item": "pay", "choice": [15, 2500] * 20})
    likeus.fit(pilot, "base-rate", study=study, out=tmp_path / "a.likeus")
    assert set(likeus.simulate(study, tmp_path / "a.likeus", people=200)["choice"]) == {15, 2500}


def test_a_dict_is_simulated():
    rows = likeus.simulate({"people": 2, "tasks": [{"name": "dictator"}]}, "fixed:30")
    assert rows["choice"].to_list() == [30, 30]


@pytest.mark.slow
def test_a_real_survey_is_asked_and_its_arms_are_recovered(real_data):
    folder = real_data / "twin2k-mega/.dat/context_effects/raw_data"
    assert closed_questions_asked(folder, people=12).row(0) == ("context_effects", 10, 10, 1.0)
    with (folder / "response.csv").open(encoding="utf-8-sig", newline="") as file:
        people = [*csv.DictReader(file)][2:]
    shown = [[n for n, cell in own.items() if n.startswith("FL_213_DO") and cell] for own in people]
    found = read(folder / "response.csv", folder / "survey.qsf").unique(
        "person", maintain_order=True
    )
    pairs = set(zip(found["condition"], (name for (name,) in shown), strict=True))
    assert len(pairs) == found["condition"].n_unique() == 6


@pytest.mark.slow
def test_a_fit_to_an_export_with_arms_and_two_questions_keeps_the_effect(tmp_path):
    questions = [*STORIES, RATING, TIMER, question(5, "Q5", "Sure?", choices="abc")]
    survey = write_qsf(tmp_path / "s.qsf", questions, [*BLOCKS[:2], block("End", 3, 5)], BY_FIELD)
    people = [[1 + n % 2, 1 + n % 3, ("Gain frame", "Loss frame")[n % 2]] for n in range(30)]
    export = write_export(tmp_path / "r.csv", {"Q3": "QID3", "Q5": "QID5", "arm": "arm"}, *people)
    rows = likeus.simulate(survey, likeus.fit(export, study=survey), people=100).filter(item="Q3")
    means = dict(rows.group_by("condition").agg(pl.mean("choice")).rows())
    assert means["Loss frame"] - means["Gain frame"] > 0.6


def test_a_survey_that_asks_nobody_is_refused(tmp_path):
    path = write_qsf(tmp_path / "s.qsf", [RATING], None, [{"Type": "EndSurvey"}, "All"])
    with pytest.raises(likeus.InputError, match="Nobody was asked"):
        likeus.simulate(path, "uniform", people=2)
