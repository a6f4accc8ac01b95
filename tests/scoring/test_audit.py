"""A scripted server tests the plumbing. It says nothing about any model."""

import json

import pytest

from benchmarks.scripted_server import ScriptedServer

pytestmark = pytest.mark.slow


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("LIKEUS_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with ScriptedServer("[50]") as running:
        yield running


def test_an_audit_records_how_the_model_was_asked(answers, cli, server, tmp_path):
    humans, out = tmp_path / "humans.csv", tmp_path / "scores.json"
    answers([0, 20, 40] * 4).write_csv(humans)
    command = ["score", humans, "--proxy", "openai:toy", "--base-url", server.url]
    command += ["--method", "sample", "--json", out]
    assert cli(*command, "--dry-run")[0] == 0
    assert (server.requests, out.exists()) == ([], False)
    status, shown, _ = cli(*command)
    assert (status, len(server.requests), "Language models" in shown) == (0, 12, True)
    content = json.loads(out.read_text())
    assert content["scores"][0]["value"] == pytest.approx(0.3)
    assert content["models"][0]["overall"]["asked"] == 12
    assert (tmp_path / "scores.json.manifest.json").is_file()
