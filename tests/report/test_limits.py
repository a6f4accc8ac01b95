"""Clusters limit a process's address space, and V8 aborts there."""

import json
import subprocess
import sys
import threading

import polars as pl
import pytest

import likeus
from likeus.report import page, quickjs_vega

pytestmark = pytest.mark.slow
ANSWERS = pl.DataFrame({"person": range(12), "task": "dictator", "choice": [0, 20, 50] * 4})


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit")
def test_a_report_has_the_same_plots_in_8_gb_of_address_space(tmp_path, saved_plots, words_in):
    ANSWERS.write_csv(tmp_path / "people.csv")
    command = "score people.csv --proxy uniform --json out.json --report out.html"
    limited = f'ulimit -v 8000000 && exec "$0" -m likeus {command}'
    subprocess.run(["sh", "-c", limited, sys.executable], cwd=tmp_path, check=True)
    assert json.loads((tmp_path / "out.json").read_text())["scores"]
    card = likeus.score(ANSWERS, proxy="uniform")
    found = saved_plots((tmp_path / "out.html").read_text(encoding="utf-8"))
    assert [*map(words_in, found.values())] == [words_in(card.plot(n).svg) for n in card.plots]


def test_figures_are_written_before_any_plot_is_drawn(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "draw", lambda spec: sys.exit("The renderer died."))
    with pytest.raises(SystemExit):
        likeus.score(ANSWERS, proxy="uniform", json=tmp_path / "a.json", report=tmp_path / "a.html")
    assert json.loads((tmp_path / "a.json").read_text())["scores"]


def test_with_no_engine_at_all_the_report_keeps_its_tables(tmp_path, monkeypatch):
    monkeypatch.setattr(quickjs_vega, "needed", lambda: True)
    monkeypatch.setattr(quickjs_vega, "_OWN", threading.local())
    monkeypatch.setitem(sys.modules, "quickjs", None)
    with pytest.warns(likeus.LikeusWarning, match="lacks plots.*ulimit -v"):
        likeus.score(ANSWERS, proxy="uniform", report=tmp_path / "a.html")
    text = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "Not drawn: dictator" in text
    assert "Its distance from people is" in text
