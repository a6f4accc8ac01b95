import numpy as np
import polars as pl
import pytest

import likeus
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError
from likeus.engine.evaluate.predicting import history_lengths
from likeus.engine.evaluate.scoring import evaluate
from likeus.files.tables import lists, read_table, write_table
from likeus.files.tables.formats import delimited

pytestmark = pytest.mark.slow

RANDOM = np.random.default_rng(0)
CHOICES, CHANCES = RANDOM.integers(0, 3, 120), RANDOM.dirichlet(np.ones(3), 120)
HUMANS = pl.DataFrame(
    {
        "person": np.arange(120) // 4,
        "task": "rating",
        "round": np.arange(120) % 4,
        "choice": CHOICES,
    }
)
PREDICTED = HUMANS.with_columns(options=[0, 1, 2], probs=pl.Series(CHANCES).arr.to_list())


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(lists, "BATCH_NUMBERS", 70)
    monkeypatch.setattr(delimited, "LARGE_BYTES", 500)


@pytest.mark.parametrize("name", ["p.csv", "p.parquet"])
def test_a_streamed_table_gives_the_figures_of_a_whole_one(name, tmp_path, record):
    kept = RANDOM.permutation(120)[:100]
    predicted = PREDICTED[kept].drop("choice")
    write_table(predicted, tmp_path / name)
    assert not any(
        k.is_nested() for k in read_table(tmp_path / name, answers_only=True).rows.dtypes
    )
    card = likeus.score(HUMANS, against=tmp_path / name)
    loss = -np.log(CHANCES[kept, CHOICES[kept]]).mean()
    assert record(card.scores, "log_loss")["value"] == pytest.approx(loss)
    whole = evaluate(read_table(HUMANS).rows, against={"p": read_table(predicted).rows})
    assert card.to_dict() | {"summary": []} == whole.to_dict()


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("[0.5,x,0]", "a JSON list"), ("[0.5,0.5]", "differ in length"), ("[1,1,1]", "sum to 1")],
)
def test_a_fault_in_a_late_batch_is_named_by_its_row(cell, cause, tmp_path):
    probs = pl.Series(["[0.5,0.5,0]"] * 120).scatter(100, cell)
    HUMANS.with_columns(options=pl.lit("[0,1,2]"), probs=probs).write_csv(tmp_path / "p.csv")
    with pytest.raises(InputError, match=f"row 102: .*{cause}"):
        likeus.score(tmp_path / "p.csv", where="round!=1")


def test_a_missing_prediction_does_not_shift_the_later_ones(record):
    humans = pl.DataFrame({"person": "a", "choice": [0, 1, 0]})
    predicted = humans.with_columns(options=[0, 1], probs=pl.Series([None, [0.1, 0.9], [0.8, 0.2]]))
    for card in (likeus.score(humans, against=predicted), likeus.score(predicted)):
        assert record(card.scores, "log_loss")["value"] == pytest.approx(-np.log(0.72) / 2)


def test_history_is_as_long_as_a_proxy_finds_it():
    rows = pl.DataFrame(
        {name: RANDOM.integers(0, 4, 300) for name in ("person", "task", "episode", "round")}
    )
    rows = rows.with_columns(pl.col("round").replace(0, None), choice=1)
    decisions = Decisions.of(rows.with_columns(weight=pl.when(pl.int_range(300) % 7 == 0).then(2)))
    assert history_lengths(decisions.rows).tolist() == decisions.past.lengths.tolist()


def test_a_split_by_time_needs_rounds_to_match_predictions(record):
    card = likeus.score(HUMANS, against={"p": PREDICTED}, proxy="uniform", holdout="time")
    later = np.flatnonzero(HUMANS["round"] > 0)
    loss = -np.log(CHANCES[later, CHOICES[later]]).mean()
    assert record(card.scores, "log_loss", proxy="p")["value"] == pytest.approx(loss)
    with pytest.raises(InputError, match="no round by which to match"):
        likeus.score(PREDICTED.drop("round"), proxy="uniform", holdout="time")
