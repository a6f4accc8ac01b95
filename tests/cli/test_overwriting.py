from types import SimpleNamespace

import polars as pl
import pytest

import likeus
from likeus.api._outputs import write_answers
from likeus.files.tables import write_table

ANSWERS = pl.DataFrame({"person": [1, 2], "task": "dictator", "choice": [10, 50]})
TABLES = {
    "plain.csv": ANSWERS,
    "own-names.xlsx": ANSWERS.rename({"person": "Subject", "choice": "Gave"}),
    "recruited.parquet": ANSWERS.with_columns(source=pl.lit("prolific")),
    "mixed.jsonl": ANSWERS.with_columns(
        source=pl.Series(["uniform", "human"]), task_validated=False
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", TABLES)
def test_peoples_answers_are_replaced_only_on_request(cli, tmp_path, name):
    write_table(TABLES[name], path := tmp_path / name)
    before = path.read_bytes()
    for command in (
        lambda: likeus.simulate("dictator", "uniform", people=30_000, out=path, stream=True),
        lambda: likeus.predict(ANSWERS, "uniform", out=path),
        lambda: likeus.plan(effect=0.5, json=path),
    ):
        with pytest.raises(likeus.InputError, match="people's answers"):
            command()
    assert path.read_bytes() == before
    again = ("simulate", "dictator", "--proxy", "uniform", "--people", 3, "--out", path)
    assert [cli(*again, *flag)[0] for flag in ([], ["--overwrite"], [])] == [2, 0, 0]
    assert path.read_bytes() != before


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl", "xlsx"])
def test_answers_replace_an_earlier_copy_of_themselves_and_nothing_else(tmp_path, suffix):
    path, later = (
        tmp_path / f"t.{suffix}",
        ANSWERS.with_columns(outcome_payoff=1.5, note=pl.lit("=1+1")),
    )
    for rows in (ANSWERS.head(1), ANSWERS, later, later):
        write_answers(rows, path, overwrite=False)
    for rows in (ANSWERS, later.head(1), later.with_columns(choice=10)):
        with pytest.raises(likeus.InputError, match="--overwrite"):
            write_answers(rows, path, overwrite=False)


def test_predictions_are_replaced_by_predictions_alone(tmp_path):
    for rows in (1, 2):
        likeus.predict(ANSWERS.head(rows), "uniform", out=(path := tmp_path / "p.csv"))
    assert pl.read_csv(path).height == 2
    with pytest.raises(likeus.InputError, match="--overwrite"):
        likeus.simulate("dictator", "uniform", out=path)


@pytest.mark.slow
def test_a_data_set_replaces_peoples_answers_only_on_request(cli, tmp_path, monkeypatch):
    published = SimpleNamespace(
        read=lambda part: ANSWERS.with_columns(choice=0), credit="", parts=()
    )
    for module in ("api", "cli.commands"):
        monkeypatch.setattr(f"likeus.{module}.data.find_data_set", lambda name: (published, None))
    write_table(ANSWERS, path := tmp_path / "mine.csv")
    assert cli("data", "gifts", "--out", path)[0] == 2
    assert pl.read_csv(path).equals(ANSWERS)
    assert cli("data", "gifts", "--out", path, "--overwrite")[0] == 0
    assert pl.read_csv(path)["choice"].to_list() == [0, 0]
