"""Every item here is invented."""

import json

import polars as pl
import pytest

import likeus
from benchmarks.scripted_server import ScriptedServer
from likeus.domains.beliefs.data import hugagent
from likeus.domains.beliefs.evaluation import metrics

SHOPS = {
    "question_number": "2",
    "question": "And then?",
    "answer": "I really hate more shops here.",
}


def item(number, **fields):
    return {
        "item_id": f"invented-{number}",
        "participant_id": "P99",
        "demographics": {"age": "41"},
        "context_qas": [{"question_number": "1", "question": "Hello?", "answer": "Hello."}, SHOPS],
        "topic": "zoning",
        "task_question": "For this person, do shops raise or lower support?",
    } | fields


def rating(number, question_id, answer, kind="opinion", scale=(1, 10)):
    asked = {"question_id": question_id, "question_type": kind, "scale": scale}
    return item(number, task_type="belief_update", user_answer=answer, **asked)


@pytest.fixture
def folder(tmp_path):
    state = {"task_type": "belief_attribution", "answer_options": {"A": "raises", "B": "lowers"}}
    other = {"question_number": "Q9", "question": "?", "answer": "Hello."}
    files = {
        "belief_state_inference": [
            item(1, **state, answer="B", source_qa=SHOPS | {"question_number": "Q7"}),
            item(2, **state, answer="A/B", source_qa=other),
        ],
        "belief_dynamics_update": [
            rating(3, "1.1", 4),
            rating(4, "1.2", 7),
            rating(5, "1.3", 4),
            rating(6, "1.4", 2),
            rating(7, "1.4r_G", 0, "reason_evaluation", (1, 5)),
        ],
    }
    for name, items in files.items():
        (tmp_path / f"{name}_zoning.jsonl").write_text("\n".join(map(json.dumps, items)))
    return tmp_path


def test_the_combined_score_has_its_check_values():
    majority = (0.63638795, 0.56074922, 1.725926, 0.15337464)
    assert metrics.utility(*majority) == pytest.approx(0.479718, abs=1e-6)
    assert metrics.combined(*majority) == pytest.approx(0.7636, abs=2e-4)
    assert metrics.combined(0.7, 0.6, 1.5, 0.5) == pytest.approx(36.326, abs=1e-3)


def test_metrics_by_hand(folder):
    # In the order of the files: the five ratings, then the two signs.
    guesses = pl.Series(["6", "9", "7", "7", None, "raises", "lowers"])
    found = metrics.Metrics.of(hugagent.read_items(folder).with_columns(guess=guesses))
    assert found.state == 1 / 2
    assert found.update == 2 / 5
    assert found.error == pytest.approx((1 + 1 + 1.5 + 2.5 + 6) / 5)
    assert found.detection == pytest.approx(2 / 3)
    assert found.direction == 1 / 2
    assert found.directional == pytest.approx(0.3 * 2 / 3 + 0.7 / 2)


@pytest.mark.slow
@pytest.mark.usefixtures("text_models")
def test_items_are_audited_scored_both_ways_and_exported(folder):
    out = folder / "answers.jsonl"
    findings = likeus.bench("beliefs", part="hugagent", set={"items": folder, "answers": out})
    audit, released, cleaned = findings.sections
    assert [figure.value for figure in audit.figures] == [1, 1]
    assert (released.figures[0].value, cleaned.figures[0].value) == (1, 0.5)
    assert "CC BY-NC" in findings.notes[0]
    answers = dict(pl.read_ndjson(out).rows())
    assert (len(answers), answers["invented-1"]) == (7, "B")
    assert 1 <= int(answers["invented-4"]) <= 10


@pytest.mark.slow
def test_a_refusal_counts_as_wrong_and_no_label_reaches_the_model(folder):
    out = folder / "answers.jsonl"
    with ScriptedServer("I cannot help with that.") as server:
        settings = {"base_url": server.url, "samples": 1, "retries": 0, "method": "sample"}
        findings = likeus.bench(
            "beliefs",
            part="hugagent",
            proxy="transcript-twin:openai:shy",
            set={"items": folder, "answers": out},
            **settings,
        )
    assert [figure.value for figure in findings.sections[1].figures[:3]] == [0, 0, 6]
    assert out.read_text() == ""
    assert not any("gold" in r.prompt or "leak" in r.prompt for r in server.requests)


def test_nothing_is_fitted_on_the_items(cli, folder):
    items = folder / "belief_state_inference_zoning.jsonl"
    names = ("--person", "participant_id", "--choice", "answer")
    for command in (
        ("fit", items, *names, "--out", folder / "x.likeus"),
        ("bench", "beliefs", "--part", "hugagent", "--set", f"items={items}", "--proxy", "auto"),
    ):
        status, _, error = cli(*command)
        assert (status, "terms" in error) == (2, True)
    assert not (folder / "x.likeus").exists()


def test_a_broken_item_is_named(folder):
    (folder / "belief_state_inference_x.jsonl").write_text('\n{"item_id": 1}')
    with pytest.raises(likeus.InputError, match=r"x\.jsonl, line 2.*lacks"):
        hugagent.read_items(folder)
