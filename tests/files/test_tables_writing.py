import csv
import json
import zipfile

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from likeus.core.errors import InputError
from likeus.files.tables import FORMATS, csv_text, read_table, write_table

RISKY = ["=1+1", "+SUM(A1)", "-2+3", "@me", "'=quoted", "{=A1}", "http://example.org", "-"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_table_comes_back_as_it_was_written(tmp_path, suffix):
    count = len(RISKY)
    rows = pl.DataFrame(
        {
            "person": [f"00{n}" for n in range(count)],
            "choice": [-1] * count,
            "outcome_text": RISKY,
            "seen_x": [1 / 3] * count,
            "seen_shown": [True] * count,
            "options": [["-1", 'a,"5"', "é"]] * count,
            "probs": [[1 / 3, 2 / 3, 1e-20]] * count,
        }
    )
    write_table(rows, tmp_path / f"t{suffix}")
    assert read_table(tmp_path / f"t{suffix}").given.equals(rows)


def test_csv_has_no_cell_that_a_spreadsheet_would_run():
    rows = pl.DataFrame({"=x": [*RISKY[:4], "-5", "plain"]})
    cells = [row[0] for row in csv.reader(csv_text(rows).splitlines())]
    assert cells == ["'=x", "'=1+1", "'+SUM(A1)", "'-2+3", "'@me", "-5", "plain"]


def test_xlsx_has_no_formulas_or_links(tmp_path):
    write_table(pl.DataFrame({"text": RISKY}), tmp_path / "t.xlsx")
    sheet = zipfile.ZipFile(tmp_path / "t.xlsx").read("xl/worksheets/sheet1.xml").decode()
    assert "=1+1" in sheet
    assert "<f" not in sheet
    assert "hyperlink" not in sheet


def test_lists_are_json_with_numbers_as_numbers():
    rows = pl.DataFrame(
        {"options": [["0", "2.5", "007", "no"], None], "probs": [[0.5, 1e-9], None]}
    )
    _, first, second = csv.reader(csv_text(rows).splitlines())
    assert list(map(json.loads, first)) == [[0, 2.5, "007", "no"], [0.5, 1e-9]]
    assert second == ["", ""]


@pytest.mark.slow
@given(st.lists(st.text("=+-@'\",;\n aé1", min_size=1).map(str.strip).filter(bool), min_size=1))
def test_any_free_text_survives_csv(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("text") / "t.csv"
    write_table(pl.DataFrame({"person": "a", "choice": 1, "outcome_text": texts}), path)
    assert read_table(path).rows["outcome_text"].to_list() == texts


def test_what_xlsx_cannot_hold_is_refused_and_the_old_file_stays(tmp_path):
    (tmp_path / "t.xlsx").write_text("before")
    with pytest.raises(InputError, match="32,767"):
        write_table(pl.DataFrame({"text": ["x" * 40_000]}), tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="1,048,575 rows"):
        write_table(pl.select(n=pl.int_range(1_048_576)), tmp_path / "t.xlsx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["before"]
