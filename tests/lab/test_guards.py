"""Repeats, restarts, bad input, limits and deletion."""

import sqlite3
from contextlib import closing

import httpx
import polars as pl
import pytest

from likeus.core.findings import BenchRequest
from likeus.lab import bench, guard, store

DICTATOR = '[[tasks]]\nname = "dictator"\nrounds = 2\n'
PROLIFIC = "?PROLIFIC_PID=5f00aa&STUDY_ID=s1&SESSION_ID=x9"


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
        patch.setattr(store, "_flush", fail)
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


def test_deletion_leaves_no_trace_and_the_partner_plays_on(serve):
    lab = serve('[[tasks]]\nname = "prisoners-dilemma"\nrounds = 2')
    gone, stays = lab.join("?id=forget-me").proceed(), lab.join().proceed()
    gone.answer("defect")

    def on_disk():
        return b"".join(f.read_bytes() for f in lab.study.parent.glob("*.sqlite*"))

    lab.stop()
    assert b"forget-me" in on_disk()
    assert b"127.0.0.1" not in on_disk()
    lab.start()
    lab.researcher.delete("/people/1").raise_for_status()
    assert b"forget-me" not in on_disk()
    stays.finish()
    assert lab.rows().filter(source="human")["person"].to_list() == ["2", "2"]
    assert lab.researcher.delete("/people/1").status_code == 404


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


def test_the_command_exports_while_the_server_runs(serve, cli, tmp_path):
    lab = serve(DICTATOR)
    lab.join().finish()
    assert cli("serve", lab.study, "--export", tmp_path / "out.csv")[0] == 0
    assert pl.read_csv(tmp_path / "out.csv")["choice"].to_list() == [100, 100]
    assert "Another server is using" in cli("serve", lab.study, "--port", 0)[2]
    assert "--port" in cli("serve", lab.study, "--port", lab.port)[2]


def test_a_database_is_not_mixed_with_another_study_or_format(serve, cli):
    lab = serve(DICTATOR)
    lab.join()
    lab.stop()
    lab.study.write_text(DICTATOR.replace("2", "3"))
    assert "other tasks or conditions" in cli("serve", lab.study, "--port", 0)[2]
    with closing(sqlite3.connect(lab.database)) as database:
        database.execute("PRAGMA user_version = 2")
    assert "has format 2" in cli("serve", lab.study, "--port", 0)[2]
    lab.database.write_text("my notes, which are no database")
    assert cli("serve", lab.study, "--port", 0)[0] == 2
    assert lab.database.read_text() == "my notes, which are no database"


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("[lab]\nwait_second = 3", "Did you mean 'wait_seconds'"),
        ("[lab]\nreturn_url = 'mailto:x'", "return_url"),
        ("players = ['uniform']", "no seat for a person"),
    ],
)
def test_a_bad_study_is_refused_before_anyone_comes(cli, tmp_path, ending, message):
    (tmp_path / "study.toml").write_text(DICTATOR + ending)
    status, _, said = cli("serve", tmp_path / "study.toml", "--port", 0)
    assert (status, message in said) == (2, True)
    assert not (tmp_path / "study.sqlite").exists()


def test_a_killed_server_has_lost_no_acknowledged_answer():
    (section,) = bench.run(BenchRequest(quick=True)).sections
    figures = {figure.name: figure.value for figure in section.figures}
    assert figures["Answers acknowledged before the kill"] > 0
    assert figures["Acknowledged answers lost"] == figures["Answers stored twice"] == 0
    assert figures["Participants who finished"] == bench.QUICK.people
