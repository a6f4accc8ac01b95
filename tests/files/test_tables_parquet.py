import json
import uuid
from datetime import timedelta
from decimal import Decimal

import polars as pl
import pytest

import likeus
from likeus.core.errors import InputError, LikeusWarning
from likeus.files.tables import read_table

ROWS = pl.DataFrame({"person": [7, 7, 12], "round": [1, 2, 1], "choice": [5, None, 3]})
EXPECTED = [("7", 1, "5"), ("7", 2, None), ("12", 1, "3")]


def answers(path):
    whole, streamed = (read_table(path, answers_only=only).rows for only in (False, True))
    assert whole.select(ROWS.columns).rows() == streamed.select(ROWS.columns).rows()
    return whole.select(ROWS.columns).rows()


def write(rows, path, **settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows.write_parquet(path, **settings)
    return path


@pytest.mark.slow
@pytest.mark.parametrize(
    "stored",
    [
        pl.all().cast(pl.UInt64),
        pl.all().cast(pl.Float32).fill_null(float("nan")),
        pl.all().cast(pl.Decimal(10, 2)),
        pl.all().cast(pl.String).cast(pl.Categorical),
        pl.all().cast(pl.String).cast(pl.Binary),
        pl.all().ext.to(pl.Extension("arrow.r.vctrs", pl.Int64, "labelled")),
        pl.duration(seconds="choice").alias("choice"),
    ],
    ids=["unsigned", "float", "decimal", "factor", "bytes", "labelled", "duration"],
)
def test_any_type_gives_the_same_answers_and_its_predictions_match(stored, tmp_path):
    path = write(ROWS.with_columns(stored), tmp_path / "t.pq")
    assert answers(path) == EXPECTED
    for out in (tmp_path / "p.csv", tmp_path / "p.jsonl"):
        likeus.predict(path, "uniform", out=out, task="dictator")
        assert answers(out) == EXPECTED


def test_long_identifiers_keep_every_digit(tmp_path):
    ids = [uuid.UUID(int=2**127 + n) for n in range(3)]
    long = [Decimal(10**20 + n) for n in range(3)]
    for stored, meant in (([each.bytes for each in ids], ids), (long, long)):
        path = write(ROWS.with_columns(person=pl.Series(stored)), tmp_path / "t.parquet")
        assert [row[0] for row in answers(path)] == list(map(str, meant))
    with pytest.warns(LikeusWarning, match="people may be merged"):
        read_table(ROWS.with_columns(pl.col("person") * 1e17))


def test_a_duration_is_in_seconds():
    rows = read_table(ROWS.with_columns(outcome_time=timedelta(milliseconds=1500))).rows
    assert rows["outcome_time"].to_list() == [1.5] * 3


def test_an_index_that_pandas_only_noted_is_a_column(tmp_path):
    index = {"kind": "range", "name": "person", "start": 10, "stop": 16, "step": 2}
    note = {"pandas": json.dumps({"index_columns": [index]})}
    path = write(ROWS.drop("person"), tmp_path / "t.parquet", metadata=note)
    assert [row[0] for row in answers(path)] == ["10", "12", "14"]
    with pytest.raises(InputError, match="no 'person' column"):
        read_table(write(ROWS.drop("person").head(2), path, metadata=note))


def test_a_folder_of_parts_is_one_table(tmp_path):
    write(pl.DataFrame({"round": [1], "choice": [5]}), tmp_path / "person=007/part-2.parquet")
    write(pl.DataFrame({"choice": [2.0], "round": [2]}), tmp_path / "person=007/part-10.parquet")
    write(
        ROWS.select("choice").head(1),
        tmp_path / "person=a%2Fb/round=__HIVE_DEFAULT_PARTITION__/0.pq",
    )
    (tmp_path / "_SUCCESS").touch()
    assert answers(tmp_path) == [("007", 1, "5"), ("007", 2, "2"), ("a/b", None, "5")]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("notes.csv", "'notes.csv' is neither"),
        ("low/0.parquet", "'low' is neither"),
        ("_temporary/0", "has not finished"),
        ("_delta_log/0.json", "deleted rows"),
        ("1.parquet", r"1\.parquet is not a readable .* cut short"),
    ],
)
def test_a_folder_that_is_not_one_whole_table_is_refused(other, message, tmp_path):
    content = write(ROWS, tmp_path / "0.parquet").read_bytes()
    (tmp_path / other).parent.mkdir(exist_ok=True)
    (tmp_path / other).write_bytes(content[:-10])
    with pytest.raises(InputError, match=message):
        read_table(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [pl.Date, pl.Datetime("ms"), pl.Datetime("us", "UTC")], ids=str)
@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_infinite_dates_become_the_ends_of_the_calendar(kind, name, tmp_path):
    endless = 2**31 - 1 if kind == pl.Date else 2**63 - 1
    days = pl.Series([endless, -endless, 0]).cast(kind)
    rows = ROWS.with_columns(task=pl.lit("dictator"), until=days, seen_until=days)
    likeus.predict(write(rows, tmp_path / "in.parquet"), "uniform", out=tmp_path / name)
    written = read_table(tmp_path / name).rows["until"].str.head(10)
    assert written.to_list() == ["9999-12-31", "0001-01-01", "1970-01-01"]
