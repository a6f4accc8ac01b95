"""Repeats, restarts, bad input, limits and deletion."""

import json
import sqlite3
import time
from contextlib import closing
from urllib.parse import parse_qs, urlsplit

import httpx
import polars as pl
import pytest

from benchmarks import lab as bench
from benchmarks.scripted_server import ScriptedServer
from likeus.core.findings import BenchRequest
from likeus.lab import guard, store
from likeus.lab.settings import LabSettings

DICTATOR = '[[tasks]]\nname = "dictator"\nrounds = 2\n'
PROLIFIC = "?PROLIFIC_PID=5f00aa&STUDY_ID=s1&SESSION_ID=x9"


@pytest.mark.slow
def test_repeats_and_a_restart_lose_nothing_and_add_nothing(serve):
    lab = serve(DICTATOR)
    person = lab.join()
    person.http.post("/api/join", json={"consent": True})
    stage = person.view()["stage"]
    for _ in range(2):
        person.http.post("/api/continue", json={"stage": stage})
    first = person.move()
    assert [person.send(first, choice).status_code for choice in (30, 30, 40)] == [200, 200, 409]
    second = person.move()
    lab.stop()
    lab.start()
    assert person.move() == second
    assert person.send(first, 30).status_code == 200
    person.finish()
    assert lab.rows().select("person", "choice").rows() == [("1", 30), ("1", 100)]


def test_an_answer_is_acknowledged_only_once_the_disk_has_it(serve, monkeypatch):
    def fail(handle):
        raise OSError("the disk is gone")

    person = serve(DICTATOR).join().proceed()
    move = person.move()
    with monkeypatch.context() as patch:
        patch.setattr(store.database, "_flush", fail)
        assert person.send(move, 30).status_code == 503
    assert person.send(move, 30).status_code == 200


def test_an_answer_must_be_an_option_and_ones_own(serve):
    lab = serve(DICTATOR)
    one, other = lab.join().proceed(), lab.join().proceed()
    move = one.move()
    for choice in (101, -1, 2.5, "", "nan", "half", None, [3]):
        assert one.send(move, choice).status_code == 422
    assert other.send(move, 5).status_code == 409
    other.http.cookies.clear()
    assert other.send(move, 5).status_code == 401
    assert lab.rows().is_empty()


def test_prolific_gets_its_code_and_an_identifier_opens_no_session(serve):
    lab = serve(f'{DICTATOR}[lab]\ncompletion_code = "C0DE"')
    person = lab.join(PROLIFIC)
    elsewhere = lab.join(PROLIFIC)
    assert (elsewhere.joined.status_code, elsewhere.view()["phase"]) == (409, "consent")
    assert person.finish()["link"] == "https://app.prolific.com/submissions/complete?cc=C0DE"
    assert not any("C0DE" in str(view) for view in person.seen[:-1])
    listed = lab.rows("people").select("identifier", "prolific_study", "prolific_session", "code")
    assert listed.rows() == [("5f00aa", "s1", "x9", "C0DE")]
    assert "5f00aa" not in lab.researcher.get("/export/decisions.csv").text
    assert lab.join("?PROLIFIC_PID=%3D1%2B1").joined.status_code == 422


def test_the_researchers_pages_need_the_token(serve):
    lab = serve(DICTATOR)
    person = lab.join()
    for page in ("", "/overview", "/scorecard", "/scorecard.html", "/export/people.csv"):
        assert person.http.get(f"/researcher{page}?token=wrong").status_code == 403
    assert person.http.get("/researcher/interviews/1").status_code == 403
    assert person.http.delete("/researcher/people/1").status_code == 403
    assert person.http.get(lab.researcher_link, follow_redirects=True).status_code == 200


def test_requests_are_limited(serve, monkeypatch):
    monkeypatch.setattr(guard, "OWN_RATE", (0.001, 10))
    lab = serve(DICTATOR)
    person, other = lab.join(), lab.join()
    assert person.send({"id": 1}, "x" * guard.MAX_BODY_BYTES).status_code == 413
    assert person.http.post("/api/leave", data={"a": 1}).status_code == 415
    statuses = [person.http.get("/api/state").status_code for _ in range(10)]
    assert statuses == [200] * 8 + [429] * 2
    assert other.http.get("/api/state").status_code == httpx.codes.OK


@pytest.mark.parametrize("limit", ["guard.NEWCOMER_RATE", "participant.JOIN_RATE"])
def test_a_noisy_newcomer_keeps_nobody_else_out(serve, monkeypatch, limit):
    def join(address):
        return lab.join(headers={"X-Forwarded-For": address}).joined.status_code

    monkeypatch.setattr(f"likeus.lab.{limit}", (0.001, 2))
    monkeypatch.setattr(guard, "_KEY", b"fixed")
    lab = serve(DICTATOR)
    # Neither another address in one's own network nor a made-up first entry is a fresh start.
    noisy = [join(f"192.0.2.{n}, 2001:db8::{n}") for n in range(3)]
    assert (noisy[0], noisy[-1]) == (200, 429)
    assert join("192.0.2.1") == join("2001:db8:1::1") == 200
    assert b"192.0.2" not in lab.on_disk()


def test_no_more_people_get_a_code_than_there_are_places(serve):
    lab = serve(f"{DICTATOR}[lab]\nplaces = 2\nidle_seconds = 0.05")
    away, back = lab.join().proceed(), lab.join().proceed()
    missed, _ = away.move(), back.move()
    time.sleep(0.05)
    lab.join().finish()
    assert away.send(missed, 30).status_code == 409
    assert away.proceed().view()["phase"] == "displaced"
    back.finish()
    assert lab.join().joined.status_code == 409
    assert lab.rows("people")["status"].to_list() == ["lost place", "finished", "finished"]


@pytest.mark.slow
def test_waiting_for_a_partner_or_timing_out_frees_no_place(serve):
    game = '[[tasks]]\nname = "ultimatum"\n[lab]\n'
    lab = serve(f"{game}places = 1\nidle_seconds = 0.01")
    lab.join().proceed()
    time.sleep(0.01)
    assert lab.join().joined.status_code == 409
    lab = serve(f"{game}places = 2\nanswer_seconds = 0.01")
    lab.join().proceed(), lab.join().proceed()
    while "timed out" not in lab.rows("people")["status"]:
        time.sleep(0.1)
    assert lab.join().joined.status_code == 409


@pytest.mark.slow
def test_deletion_leaves_no_trace_and_the_partner_plays_on(serve):
    lab = serve('[[tasks]]\nname = "prisoners-dilemma"\nrounds = 2')
    gone, stays = lab.join("?id=forget-me").proceed(), lab.join().proceed()
    gone.answer("defect")
    assert b"forget-me" in lab.on_disk()
    assert b"127.0.0.1" not in lab.on_disk()
    lab.researcher.delete("/people/1").raise_for_status()
    assert b"forget-me" not in lab.on_disk()
    stays.finish()
    assert lab.rows().filter(source="human")["person"].to_list() == ["2", "2"]
    assert lab.researcher.delete("/people/1").status_code == 404


@pytest.mark.slow
def test_words_that_a_model_read_are_erased_once_a_reader_lets_go(serve, tmp_path):
    claim = {"source": "beekeeping", "target": "support", "sign": -1, "quote": "my beekeeping"}
    with ScriptedServer(json.dumps({"claims": [claim]})) as model:
        options = {"base_url": model.url, "cache": tmp_path / "llm.sqlite"}
        lab = serve("lab/interview.toml", llm="openai:scripted", **options)
        person = lab.join().proceed()
        person.answer("It would end my beekeeping.")
        person.move()
    assert lab.researcher.get("/interviews/1").json()["edges"][0]["quote"] == "my beekeeping"
    with store.Store.reading(lab.database, lab.lab.plan.fingerprint):
        lab.researcher.delete("/people/1").raise_for_status()
        assert b"beekeeping" in lab.on_disk()
        assert "erasing" in lab.researcher.get("/overview").json()["problems"][0]
    assert lab.researcher.get("/overview").json()["problems"] == []
    assert b"beekeeping" not in lab.on_disk()


def test_deleting_someone_who_answered_and_left_does_not_strand_their_partner(serve):
    lab = serve('proxy = "grim"\n[[tasks]]\nname = "prisoners-dilemma"\nrounds = 1')
    gone, stays = lab.join().proceed(), lab.join().proceed()
    gone.answer("defect")
    gone.http.post("/api/leave", json={}).raise_for_status()
    lab.researcher.delete("/people/1").raise_for_status()
    stays.answer("defect")

    def held_up():
        return lab.researcher.get("/overview").json()["problems"]

    stays.view(lambda view: view["phase"] == "result" or held_up())
    assert held_up() == []
    assert lab.rows().select("source", "choice", "taken_over").rows() == [
        ("human", "defect", False),
        ("grim", "cooperate", True),
    ]


@pytest.mark.slow
def test_the_command_exports_while_the_server_runs(serve, cli, tmp_path):
    lab = serve(DICTATOR)
    lab.join().finish()
    assert cli("serve", lab.study, "--export", tmp_path / "out.csv")[0] == 0
    assert pl.read_csv(tmp_path / "out.csv")["choice"].to_list() == [100, 100]
    lab.join().finish()
    assert cli("serve", lab.study, "--export", tmp_path / "out.csv")[0] == 0
    assert pl.read_csv(tmp_path / "out.csv").height == 4
    (mine := tmp_path / "mine.csv").write_text("person,choice\n1,30\n")
    again = ("serve", lab.study, "--export", mine)
    assert [cli(*again, *flag)[0] for flag in ([], ["--overwrite"])] == [2, 0]
    assert "Another server is using" in cli("serve", lab.study, "--port", 0)[2]
    assert "--port" in cli("serve", lab.study, "--port", lab.port)[2]


def test_a_database_is_not_mixed_with_another_study_or_format(serve, cli):
    lab = serve(DICTATOR)
    lab.join()
    lab.stop()
    lab.study.write_text(DICTATOR.replace("2", "3"))
    assert "other tasks or conditions" in cli("serve", lab.study, "--port", 0)[2]
    with closing(sqlite3.connect(lab.database)) as database:
        database.execute("PRAGMA user_version = 99")
    assert "has format 99" in cli("serve", lab.study, "--port", 0)[2]
    lab.database.write_text("my notes, which are no database")
    assert cli("serve", lab.study, "--port", 0)[0] == 2
    assert lab.database.read_text() == "my notes, which are no database"


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("[lab]\nwait_second = 3", "Did you mean 'wait_seconds'"),
        ("[lab]\nreturn_url = 'mailto:x'", "return_url"),
        ("[[lab.checks]]\nquestion = 'Q'\nanswer = 3\noptions = [1, 2]", "not among its options"),
        ("[[lab.checks]]\nquestion = 'Q'\nanswer = 3\ntask = 'dictater'", "mean 'dictator'"),
        ("[[lab.checks]]\nquestion = 'Q'\nanswer = 3\nrole = 'giver'", "role 'giver'"),
        ("players = ['uniform']", "no seat for a person"),
    ],
)
def test_a_bad_study_is_refused_before_anyone_comes(cli, tmp_path, ending, message):
    (tmp_path / "study.toml").write_text(DICTATOR + ending)
    status, _, said = cli("serve", tmp_path / "study.toml", "--port", 0)
    assert (status, message in said) == (2, True)
    assert not (tmp_path / "study.sqlite").exists()


def test_nobody_is_kept_waiting_for_a_batch(cli, tmp_path):
    (tmp_path / "study.toml").write_text(DICTATOR)
    status, _, said = cli("serve", tmp_path / "study.toml", "--port", 0, "--batch")
    assert (status, "--batch" in said) == (2, True)


@pytest.mark.slow
def test_a_killed_server_has_lost_no_acknowledged_answer():
    (section,) = bench.run(BenchRequest(quick=True)).sections
    figures = {figure.name: figure.value for figure in section.figures}
    assert figures["Answers acknowledged before the kill"] > 0
    assert figures["Acknowledged answers lost"] == figures["Answers stored twice"] == 0
    assert figures["Participants who finished"] == bench.QUICK.people


def test_an_identifier_survives_the_return_link():
    settings = LabSettings(return_url="https://panel.example/done?id={id}&code={code}")
    link = settings.return_link("C7", "a+b&c#1", from_prolific=False)
    assert parse_qs(urlsplit(link).query) == {"id": ["a+b&c#1"], "code": ["C7"]}
