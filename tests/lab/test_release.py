"""A record that version 0.1.0 wrote, with games in progress, goes on."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import likeus

pytestmark = pytest.mark.slow

RELEASE = Path(__file__).with_name("release")


def test_games_in_progress_go_on(serve, tmp_path):
    shutil.copy(RELEASE / "wages.py", tmp_path)
    with closing(sqlite3.connect(tmp_path / "study0.sqlite")) as record:
        record.executescript((RELEASE / "record.sql").read_text())
    study, file = shutil.copy(RELEASE / "study.toml", tmp_path), tmp_path / "study0.sqlite"
    before = file.read_bytes()
    exported = likeus.serve(study, database=file, export=tmp_path / "answers.csv")
    assert file.read_bytes() == before
    lab = serve((RELEASE / "study.toml").read_text())
    assert lab.rows().equals(exported)
    last = lab.join(headers={"Cookie": f"likeus_{lab.lab.name}={'7' * 43}"})
    assert last.view()["recaps"][0].startswith("Round 1. You chose")
    # The trustee was sent 30, the centipede is at its fourth node, the wage is 7, and row chose B.
    endings = [("25", {95, 35}), ("take", {80, 320}), ("2", {68, 13}), ("A", {1 + 3, 5 + 7})]
    for pair, (choice, points) in enumerate(endings):
        cookies = (f"likeus_{lab.lab.name}={str(2 * pair + i) * 43}" for i in range(2))
        people = [lab.join(headers={"Cookie": cookie}) for cookie in cookies]
        (due,) = (p for p in people if (p.view()["move"] or {}).get("choice", "") is None)
        due.answer(choice)
        assert {p.view(lambda view: view["phase"] == "result")["points"] for p in people} == points
    assert lab.rows()["person"].n_unique() == 8
