"""`likeus score` with language models, and the benchmark's parts."""

import json
import re

import polars as pl
import pytest

import likeus
from benchmarks.llm.replies import replies
from benchmarks.llm.speed import EDSL_PYTHON
from benchmarks.scripted_server import completion
from likeus.core.findings import BenchRequest
from likeus.proxies.llm.manifest import read_manifest

pytestmark = pytest.mark.slow

STUDY = """
[[tasks]]
name = "plan"
[[tasks.items]]
name = "pick"
kind = "categorical"
text = "Which plan?"
options = ["sure", "gamble"]
[[conditions]]
name = "gain"
stimulus = "Lives are saved."
[[conditions]]
name = "loss"
stimulus = "Lives are lost."
"""


def script(request):
    """Model A follows the framing. B takes what is listed first, and refuses the young a loss."""
    lost = "lost" in request.prompt
    if request.body["model"] == "A":
        return {"gamble": 0.75, "sure": 0.25} if lost else {"gamble": 0.25, "sure": 0.75}
    return "I refuse." if lost and "age: 20" in request.prompt else "A"


def test_two_models_are_audited_on_a_user_s_own_experiment(serve, cli, tmp_path):
    (tmp_path / "lab.toml").write_text(STUDY)
    gain, loss = ["sure"] * 3 + ["gamble"], ["gamble"] * 3 + ["sure"]
    table = {"id": range(48), "arm": ["gain"] * 24 + ["loss"] * 24, "said": gain * 6 + loss * 6}
    pl.DataFrame(table | {"age": [20, 45, 70] * 16}).write_csv("lab.csv")
    server = serve(script)
    flags = ["--person", "id", "--choice", "said", "--condition", "arm", "--trait", "age"]
    flags += ["--task", "plan", "--study", "lab.toml", "--base-url", server.url, "--people", 30]
    flags += ["--proxy", "openai:A", "--proxy", "openai:B", "--samples", 6, "--retries", 0]

    status, shown, _ = cli("score", "lab.csv", *flags, "--dry-run", "--json", "s.json")
    assert (status, server.requests, (tmp_path / "s.json").exists()) == (0, [], False)
    assert "Which plan?" in shown

    status, _, told = cli("score", "lab.csv", *flags, "--json", "s.json", "--report", "s.html")
    assert status == 0
    ages = {re.search(r"age: (\d+)", request.prompt)[1] for request in server.requests}
    assert ages == {"20", "45", "70"}
    faithful, biased = json.loads((tmp_path / "s.json").read_text())["models"]
    assert faithful["overall"]["order_bias"] == pytest.approx(0, abs=1e-6)
    assert faithful["overall"]["paraphrase_change"] == pytest.approx(0, abs=1e-6)
    assert biased["overall"]["order_bias"] == 1
    assert [cell["refused"] > 0 for cell in biased["cells"]] == [False, True]
    assert "answers were missing" in told
    assert "served as B-scripted" in (tmp_path / "s.html").read_text()


def test_no_recorded_reply_is_read_wrongly(real_data):
    wrong, unread, *_, paper = replies(BenchRequest(quick=True)).figures
    assert (wrong.value, wrong.met) == (0, True)
    assert unread.value < unread.beside["strict rule"]
    assert paper.beside["strict rule"] == 5


def test_a_model_that_gives_no_answer_is_never_scored_as_an_even_guess(serve):
    humans = pl.DataFrame({"person": range(20), "task": "dictator", "choice": [0, 50] * 10})
    server = serve(lambda request: completion(request, "No.", tokens=[("No", {"No": 1.0})]))
    with pytest.raises(likeus.InputError, match="gave no answers"):
        likeus.score(humans, proxy="openai:m", base_url=server.url, samples=1, retries=0)


def test_a_benchmark_of_models_has_a_manifest_and_tells_of_refusals(serve, cli, real_data):
    server = serve(lambda request: "I refuse." if "box" in request.prompt else "10")
    flags = ["--proxy", "openai:m", "--base-url", server.url, "--retries", 0, "--json", "b.json"]
    status, _, told = cli("bench", "games", "--quick", *flags)
    assert status == 0
    assert "answers were missing (10 refused)" in told
    assert f"{len(server.requests)} calls" in told
    assert read_manifest("b.json")[0]["overall"]["refused"] == 10


def test_speed_needs_no_edsl_and_its_server_is_not_reported_as_a_model(cli, monkeypatch, tmp_path):
    monkeypatch.delenv(EDSL_PYTHON, raising=False)
    status, shown, told = cli("bench", "llm", "--part", "speed", "--quick", "--json", "b.json")
    assert (status, "scripted" in told, list(tmp_path.glob("*manifest*"))) == (0, False, [])
    assert shown.count("not measured  at least") == 2
