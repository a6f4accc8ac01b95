import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import likeus
from likeus.cli.flags import PYTHON_ONLY
from likeus.cli.main import build_app
from likeus.cli.signatures import summary
from likeus.core.registry import registry
from likeus.files.tables import ColumnNames

COMMANDS = [name for name in build_app() if not name.startswith("-")]


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [["--help"], ["simulate", "--help"]])
def test_help_imports_nothing_heavy(arguments):
    code = f"import sys; from likeus.cli.main import main; main({arguments}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "simulate" in loaded
    assert not {"numpy", "polars", "pydantic", "scipy", "numba"} & set(loaded.split())


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_and_a_public_function(command, cli):
    status, out, _ = cli(command, "--help")
    assert status == 0
    assert f"likeus {command}" in out
    function = getattr(likeus, command)
    assert inspect.isfunction(function)
    assert summary(f"api.{command}", command) == function.__doc__.splitlines()[0]
    # The flags are read from the source, so they are compared with the function itself.
    own = inspect.signature(function).parameters
    flags = inspect.signature(build_app([command])[command].default_command).parameters
    assert {(command, name) for name in own.keys() - flags.keys() - {"options"}} <= PYTHON_ONLY
    for name in own.keys() & flags.keys():
        assert flags[name].default in (own[name].default, None, inspect.Parameter.empty)
    shared = ColumnNames.__annotations__.keys() | registry().proxy_options
    assert flags.keys() - own.keys() - {"top"} <= shared


def test_flags_reach_the_function_with_their_types(cli, monkeypatch):
    calls = []

    def rank(logs, *, people=300, **options):
        calls.append({"logs": logs, "people": people} | options)
        raise likeus.InputError("enough")

    monkeypatch.setattr("likeus.api.rank.rank", rank)
    flags = "--agent a --agent b --set n=2 --set s=x --top 3 --json o.json --max-cost 1 --seen p,q"
    assert cli("rank", "log.csv", *flags.split(), "--reasoning")[0] == 2
    assert calls == [
        {"logs": "log.csv", "people": 300, "agent": ["a", "b"], "set": {"n": 2, "s": "x"}}
        | {"json": Path("o.json"), "max_cost": 1.0, "seen": "p,q", "reasoning": True}
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["simulate", "dictator", "--people", "many"], "people"),
        (["simulate", "dictator", "--people", "0"], "at least 1"),
        (["simulate", "dictator", "--set", "stakes"], "KEY=VALUE"),
        (["simulate", "dictator", "--out", "rows.doc"], "rows.doc"),
        (["predict", "absent.csv", "--proxy", "uniform"], "absent.csv"),
        (["bench", "games", "--part", "held-in"], "Did you mean 'held-out'?"),
        (["simulat"], "simulat"),
        (["fit", "pilot.csv"], "--out is needed"),
        (["simulate", "dictator", "trust"], "'trust' is one argument too many"),
        (["bench", "speed", "--json", f"{__file__}/speed.json"], "is a file, not a folder"),
    ],
)
def test_bad_input_is_one_message_and_status_2(cli, arguments, message):
    status, out, err = cli(*arguments)
    assert (status, out) == (2, "")
    assert message in err
    assert "Traceback" not in err


@pytest.mark.slow
def test_simulate_fit_predict_through_files(cli, tmp_path):
    simulated, pilot, fitted, out = (tmp_path / n for n in ("s.csv", "p.csv", "f.likeus", "o.csv"))
    assert (
        cli("simulate", "dictator", "--people", 20, "--set", "stakes=4", "--out", simulated)[0] == 0
    )
    assert "no human answers" in cli("fit", simulated, "--out", fitted)[2]
    pl.read_csv(simulated).drop("source").reverse().write_csv(pilot)
    assert cli("fit", pilot, "--proxy", "population", "--out", fitted)[0] == 0
    assert cli("predict", pilot, "--proxy", fitted, "--out", pilot)[0] == 2
    assert cli("predict", pilot, "--proxy", fitted, "--out", out)[0] == 0
    predicted = pl.read_csv(out)
    given = pl.read_csv(pilot).drop("fitted_on")
    assert predicted.drop("options", "probs", "fitted_on").equals(given)
    assert json.loads(predicted["options"][0]) == [0, 1, 2, 3, 4]
    assert sum(json.loads(predicted["probs"][0])) == pytest.approx(1)


def test_a_table_that_names_no_task_takes_the_studys(tmp_path):
    study, pilot = tmp_path / "study.toml", pl.DataFrame({"person": [1, 2], "choice": [0, 3]})
    study.write_text('[[tasks]]\nname = "dictator"\nstakes = 4\n')
    assert likeus.predict(pilot, "uniform", study=study)["probs"].to_list() == [[0.2] * 5] * 2
    scores = likeus.score(pilot, against=pilot.with_columns(choice=4), study=study).scores
    assert scores.filter(metric="wasserstein").select("task", "value").rows() == [
        ("dictator", pytest.approx(2.5 / 4))
    ]
    fitted = likeus.fit(pilot, "uniform", study=study)
    assert likeus.predict(pilot, fitted)["options"].list.len().to_list() == [5, 5]
    with pytest.raises(likeus.InputError, match="The study describes dictator"):
        likeus.score(pilot, against=pilot.with_columns(choice=4), study=study, task="bomb-risk")
    study.write_text('[[tasks]]\nname = "dictator"\n[[tasks]]\nname = "bomb-risk"\n')
    with pytest.raises(likeus.InputError, match="--task: dictator, bomb-risk"):
        likeus.predict(pilot, "uniform", study=study)


def test_a_path_from_home_names_one_file_for_reading_and_writing(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    likeus.simulate("dictator", "uniform", people=2, out="~/rows.csv")
    with pytest.raises(likeus.InputError, match="also an input"):
        likeus.predict("~/rows.csv", "uniform", out=tmp_path / "rows.csv")


def test_a_game_without_human_data_is_marked(cli):
    _, out, err = cli("simulate", "cournot", "--people", 2)
    assert "Not validated" in err
    assert out.splitlines()[1].endswith("false")
    assert re.search(r"cournot: .*\n.*\n.*\n  Human data: not validated", cli("list", "tasks")[1])


@pytest.mark.slow
def test_the_demo_needs_no_data_and_its_page_needs_no_network(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("LIKEUS_DATA", str(tmp_path / "nothing"))
    status, out, _ = cli("demo", "--out", tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert status == 0
    assert "gpt-4o: Unlike people in all 7 comparisons." in out
    assert re.search(r"population: Like people in (all|\d of) 7 comparisons", out)
    assert "Only population was compared on prisoners-dilemma" in out
    assert out.index("Mean of the families") < out.index("Known games") < out.index("gpt-4o")
    new = page[page.index("<h2>Games left out of the fit") : page.index("<h2>Known games")]
    for shown in (
        "hierarchy",
        "uniform guess",
        "cournot",
        "first-price-auction",
        "second-price-auction",
    ):
        assert shown in new
    (warning,) = re.findall('class="warning">(.*?)</ul>', page)
    assert re.fullmatch("<li>No verdict on gpt-3.5 in trust / trustee: [^<]*</li>", warning)
    assert "gpt-3.5 left answers missing" in page
    assert "only late matches" in page
    for shown in ("dictator", "gpt-4", "population", "uniform", "not validated", "<svg", "1,000"):
        assert shown in page
    assert not re.search(r"""(src|href)=["']?(https?:)?//""", re.sub(r"<a [^>]*>", "", page))


@pytest.mark.slow
def test_bench_games_gives_the_published_figures_and_meets_its_held_out_target(real_data, tmp_path):
    likeus.bench("games", part=["recorded", "held-out"], json=tmp_path / "games.json")
    figures = json.loads((tmp_path / "games.json").read_text())["figures"]
    published = [25.6, 11.3, 34.0, 28.2, 20.0, 25.5, 16.6]
    assert [round(figure["value"], 1) for figure in figures[:7]] == published
    assert [figure["name"] for figure in figures if figure["met"] is False] == []


@pytest.mark.slow
def test_bench_games_tabulates_several_proxies(real_data):
    findings = likeus.bench("games", proxy=["base-rate", "fixed:0%"], quick=True)
    table = {figure.name: figure for figure in findings.sections[0].figures}
    assert table["base-rate"].value < table["uniform"].value < table["fixed:0%"].value
    assert len(table["base-rate"].beside) == 7


@pytest.mark.slow
def test_proxies_that_cover_different_tasks_share_one_scorecard(cli, tmp_path):
    one = likeus.simulate("dictator", "base-rate", people=50, out=tmp_path / "one.csv")
    both = pl.concat([one, one.with_columns(task=pl.lit("bomb-risk"))])
    table = pl.concat(both.with_columns(source=pl.lit(source)) for source in ("human", "model"))
    table.write_csv(tmp_path / "table.csv")
    status, out, _ = cli("score", tmp_path / "table.csv", "--against", tmp_path / "one.csv")
    assert status == 0
    assert "model" in out
    assert "base-rate" in out
