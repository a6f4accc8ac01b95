import json
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from likeus.core import columns
from likeus.core.errors import InputError, LikeusWarning
from likeus.files.tables import read_frame, read_table
from likeus.files.tables.formats import delimited

CLEAN = """person,task,condition,round,choice,seen_price,trait_town
007,dictator,low,1,50,1.5,Zürich
7,dictator,high,1,0,1234.25,Köln
José,dictator,low,1,25,-2,"Paris, TX"
"""
SEMICOLONS = """person;task;condition;round;choice;seen_price;trait_town
007;dictator;low;1;50,0;1,5;Zürich
7;dictator;high;1;0;1.234,25;Köln
José;dictator;low;1;25;-2;Paris, TX
"""
HEADER, BODY = CLEAN.split("\n", 1)
EXPECTED = pl.DataFrame(
    {
        "person": ["007", "7", "José"],
        "task": ["dictator"] * 3,
        "condition": ["low", "high", "low"],
        "round": [1, 1, 1],
        "choice": ["50", "0", "25"],
        "seen_price": [1.5, 1234.25, -2.0],
        "trait_town": ["Zürich", "Köln", "Paris, TX"],
    }
)


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="t.csv", **names):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, names)

    return write_and_read


def assert_clean(table):
    assert_frame_equal(table.rows.select(EXPECTED.columns), EXPECTED)


@pytest.mark.slow
@pytest.mark.parametrize("large", [False, True], ids=["small", "large"])
@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        SEMICOLONS,
        "sep=;\n" + SEMICOLONS,
        SEMICOLONS.replace(";", "\t"),
        SEMICOLONS.encode("cp1252"),
        CLEAN.encode("mac_roman"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n") + " , ,,,,,\n",
        CLEAN.replace("\n", ",\n"),
        'Pilot, spring\n\n"Run by\nthe lab",,,,,,\n' + CLEAN,
        HEADER.upper().replace("_", " ") + "\n" + BODY,
        CLEAN.replace(",", " , ").replace("Paris ,  TX", "Paris, TX").replace('"\n', '" \n'),
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace(",50,", ",$50,").replace(",25,", ",25.0,"),
        CLEAN.replace("1234.25", '"1,234.25"').replace("-2", "\u22122"),
        CLEAN.replace("7,dictator,high", "7,Dictator,high").replace("low,1,25", "LOW,1.0,25"),
        CLEAN.replace("Köln", "Köln\0"),
        CLEAN + "Total,,,3,75,1233.75,\n",
        CLEAN + HEADER + "\n",
    ],
    ids=lambda content: "",
)
def test_a_file_saved_another_way_reads_as_the_clean_one(
    read, content, large, monkeypatch, tmp_path
):
    if large:
        monkeypatch.setattr(delimited, "LARGE_BYTES", len(content) - 20)
    assert_clean(read(content))
    scored = EXPECTED.drop("trait_town")
    rows = read_table(tmp_path / "t.csv", answers_only=True).rows
    assert_frame_equal(rows.select(scored.columns).cast(scored.schema), scored)


@pytest.mark.parametrize("encoding", ["cp1251", "cp932"])
def test_other_scripts_are_decoded(read, encoding):
    words = {
        "cp1251": "Полностью поддерживаю это утверждение",
        "cp932": "わたしはこの意見に賛成です",
    }
    with pytest.warns(LikeusWarning, match="not UTF-8"):
        table = read(f"person,choice\n1,{words[encoding]}\n".encode(encoding))
    assert table.rows["choice"].to_list() == [words[encoding]]


def test_given_keeps_the_users_names_with_sensible_types(read):
    table = read("id,gift,zip,age,paid\n007,$5,02134,30,TRUE\n7,6,10001,,false\n", **OWN)
    assert table.given.rows() == [("007", 5, "02134", 30, True), ("7", 6, "10001", None, False)]
    assert table.given.columns == ["id", "gift", "zip", "age", "paid"]


OWN = {"person": "id", "choice": "gift"}


def test_only_flagged_columns_become_visible(read):
    table = read("ID,Gift,Age,secret\n1,5,30,9\n", **OWN, trait="age", task="mine")
    assert table.rows["trait_age"].to_list() == [30]
    assert table.rows["task"].to_list() == ["mine"]
    assert not [name for name in table.rows.columns if name.startswith(("seen_", "outcome_"))]


def test_a_column_put_to_another_use_loses_its_usual_meaning(read):
    content = "person,seen_bid,weight,group\n1,5,70,a\n"
    rows = read(content, choice="seen_bid", trait="weight", condition="group").rows
    assert rows.select("trait_weight", "weight", "condition", "group").row(0) == (
        70,
        None,
        "a",
        None,
    )
    assert "seen_bid" not in rows.columns


@pytest.mark.parametrize(
    ("content", "names", "message"),
    [
        ("", {}, "is empty"),
        ("person,choice\n", {}, "has no rows"),
        ("person,age,answer\n1,2,3\n", {}, "Candidates: 'answer', 'age'.*--choice answer"),
        ("subject,choice\n1,2\n", {}, "--person subject"),
        ("person,choice\n1,2\n", {"seen": "chioce"}, "no column 'chioce'. Did you mean"),
        ("person,choice\n1,2\n", {"seen": "choice"}, "the answer to be predicted"),
        ("person,choice,choice\n1,2,3\n", {}, "several columns for 'choice'"),
        ("Title\n\nperson,choice\n1,2\n\n,3\n", {}, "row 6: 'person' is empty"),
        ("person,choice\n1,2\n2,3,5\n", {}, "row 3: it has 3 cells"),
        ('person,choice\n1,"2\n2,3\n', {}, "row 2: a double quote is not closed"),
        ("person,round,choice\n1,1.5,2\n", {}, "row 2: 'round' is '1.5'"),
        ("person,round,choice\n1,1,2\n1,two,2\n", {}, "row 3: 'round' is 'two'"),
        ("person,weight,choice\n1,-1,2\n", {}, "row 2: 'weight'"),
        ("person,seen_x,choice\n1,1,2\n2,inf,2\n", {}, "row 3: 'seen_x' is infinite"),
        ('person,choice\n1,"1,234"\n2,5\n', {}, "row 2: .*thousands or decimals"),
        ("person;choice\n1;1.234\n2;5\n", {}, "row 2: .*thousands or decimals"),
        ("person,choice,options\n1,a,a|b\n", {}, "row 2: 'options' must be a JSON list"),
        (f"person,choice,options\n1,a,{'[' * 5000}\n", {}, "must be a JSON list"),
        (f'person,choice,options\n1,1,"{list(range(10_002))}"\n', {}, "the limit is 10,001"),
        ('person,options,probs\n1,"[1,2]",[1]\n', {}, "row 2: .*differ in length"),
        ('person,options,probs\n1,"[1,2]","[1,x]"\n', {}, "row 2: 'probs' must be"),
        ("person,choice" + ",x" * 20_000, {}, "the limit is 20,000"),
        ('person,choice\n1,"a\nb"\n2,"x" or "y"\n', {}, "row 3: .*followed by more text"),
        ("person,choice\n1," + "x" * 1_000_001 + "\n2,3,,4", {}, "row 3: it has 4 cells"),
        (b"PK\x03\x04....", {}, "is not text. Check its extension"),
        ("person,choice\nä,ö\nü,".encode() + b"\xc3", {}, "line 3: this is not readable"),
    ],
    ids=lambda value: "",
)
def test_a_bad_file_gets_its_cause(read, content, names, message):
    with pytest.raises(InputError, match=message):
        read(content, **names)


def test_the_rest_of_the_file_settles_a_doubtful_number(read):
    assert read("person;choice;x\n1;1.234;2,5\n").rows["choice"].to_list() == ["1234"]
    assert read("person;choice;x\n1;1.234;2.5\n").rows["choice"].to_list() == ["1.234"]
    assert read("person,choice\n1,1.234\n").rows["choice"].to_list() == ["1.234"]


@pytest.mark.parametrize(
    ("cells", "choices"),
    [
        (["5", "NA", "n/a", "#DIV/0!"], ["5", None, None, None]),
        (["None", "Some", "N/A"], ["None", "Some", "N/A"]),
        (["$5", "€5"], ["$5", "€5"]),
        (["50%", "0.5"], ["50%", "0.5"]),
        (["50%", "20 %"], ["50", "20"]),
        (['"1,2,3"', '"1,3"', "2"], ["1,2,3", "1,3", "2"]),
        (["$50", "accept", "50.0"], ["50", "accept", "50"]),
        (["5 points", "(2)", "1e2"], ["5", "-2", "100"]),
        (['5" tall', 'a "big" one', '6" wide'], ['5" tall', 'a "big" one', '6" wide']),
        (["≥5", "±3 µ°", "★★☆"], ["≥5", "±3 µ°", "★★☆"]),
        (["TRUE", "false"], ["true", "false"]),
    ],
)
def test_answers_as_people_type_them(read, cells, choices):
    content = "person,choice\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells))
    assert read(content).rows["choice"].to_list() == choices


def test_stated_options_keep_their_spelling(read):
    rows = read('person,choice,options\n1,$5,"[""$5"", ""NA""]"\n2,NA,"[\'$5\', \'NA\']"\n').rows
    assert rows["choice"].to_list() == ["$5", "NA"]
    assert rows["options"].to_list() == [["$5", "NA"]] * 2


def test_text_among_numbers_is_reported(read):
    with pytest.warns(LikeusWarning, match="row 4: 'seen_x' has text such as 'fifty'"):
        read("person,choice,seen_x\n1,1,1\n2,1,2\n3,1,fifty\n")


def test_duplicates_are_reported_with_their_rows(read):
    with pytest.raises(InputError, match=r"rows 2, 5: duplicate.*person 'a'.*2 other rows"):
        read("person,round,choice\na,1,1\nb,1,1\nb,1,3\na,1,2\na,2,2\n")


@pytest.mark.parametrize("column", ["role", "source", "condition", "item", "episode", "task"])
def test_rows_that_differ_in_a_key_are_not_duplicates(read, column):
    assert read(f"person,round,{column},choice\na,1,1,1\na,1,2,1\n").rows.height == 2


def test_repeats_without_a_round_and_counts_are_not_duplicates(read):
    assert read("person,choice\na,1\na,1\n").rows.height == 2
    assert read("person,round,weight,choice\na,1,3,1\na,1,4,2\n").rows.height == 2


def test_where_keeps_rows_and_their_numbers(read):
    content = "person,choice,check\n1,1,pass\n2,2,FAIL\n3,3,late\n"
    assert list(read(content, where="check!=fail").origin.row_numbers) == [2, 4]
    assert read(content, where=["check=fail|late"]).rows["person"].to_list() == ["2", "3"]
    with pytest.raises(InputError, match="'check' holds 'pass', 'fail', 'late'"):
        read(content, where="check=ok")


def test_a_companion_may_have_the_usual_names():
    simulated = pl.DataFrame({"person": [1], "task": ["trust"], "choice": [2]})
    names = OWN | {"task": "dictator", "trait": "age"}
    assert read_table(simulated, names, companion=True).rows["task"].to_list() == ["trust"]
    with pytest.raises(InputError, match="no column 'gift'"):
        read_table(simulated, names)


def test_json_lines(read):
    lines = [json.dumps(row) for row in EXPECTED.to_dicts()]
    assert_clean(read("\ufeff" + "\r\n\r\n".join(lines), "t.jsonl"))
    mixed = '{"person": 1, "choice": NaN}\n{"person": "b", "choice": 2.0}'
    assert read(mixed, "t.jsonl").rows.select("person", "choice").rows() == [
        ("1", None),
        ("b", "2"),
    ]
    with pytest.raises(InputError, match="row 3: each line must be one JSON object"):
        read(f"{lines[0]}\n\n{lines[1][:-3]}", "t.jsonl")
    with pytest.raises(InputError, match="nested over the limit"):
        read('{"a":' + "[" * 100_000 + "]" * 100_000 + "}", "t.jsonl")


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return path


def test_the_table_is_found_in_a_workbook(tmp_path):
    rows = [[], ["Pilot"], [], EXPECTED.columns, *EXPECTED.rows()]
    table = read_table(workbook(tmp_path / "t.xlsx", notes=[["Read me", "first"]], data=rows))
    assert_clean(table)
    assert list(table.origin.row_numbers) == [5, 6, 7]


def test_a_workbook_keeps_every_digit_and_asks_between_sheets(tmp_path):
    rows = [["person", "choice", "seen_x"], [12010050501, 1, 1.234567890123e-7], [2, "no", 2]]
    path = workbook(tmp_path / "t.xlsx", may=rows, june=rows[:2])
    with pytest.raises(InputError, match=r"'may', 'june'.*--sheet"):
        read_table(path)
    found = read_table(path, {"sheet": "May"}).rows.select("person", "choice", "seen_x")
    assert found.rows() == [("12010050501", "1", 1.234567890123e-7), ("2", "no", 2)]


def test_an_outsize_workbook_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.xlsx", "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", '<dimension ref="A1:XFD1048576"/>')
    with pytest.raises(InputError, match="reaches XFD1048576"):
        read_table(tmp_path / "t.xlsx")


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_a_damaged_file_is_refused(read, name):
    with pytest.raises(InputError, match="not a readable"):
        read(CLEAN, name)


def test_a_pandas_frame():
    frame = pd.DataFrame(
        {
            "person": [1.0, 2.0],
            "choice": [5, "six"],
            "round": pd.array([1, None], dtype="Int64"),
            "condition": pd.Categorical(["a", None]),
            "seen_x": np.array([0.1, np.nan], dtype=np.float32),
            "options": [[5, "six"], np.array([5, 6])],
            "day": pd.to_datetime(["2024-01-02", None]),
        }
    ).set_index("person")
    rows = read_table(frame).rows.select(
        "person", "choice", "round", "condition", "seen_x", "options"
    )
    assert rows.rows() == [
        ("1", "5", 1, "a", 0.1, ["5", "six"]),
        ("2", "six", None, None, None, ["5", "6"]),
    ]


def test_any_table_can_be_read_as_a_frame(tmp_path):
    (tmp_path / "t.csv").write_text("Reviews\nhotel;score\nA;8,5\n")
    frame, origin = read_frame(tmp_path / "t.csv")
    assert frame.rows() == [("A", 8.5)]
    assert list(origin.row_numbers) == [3]


def test_a_mistyped_data_set_gets_the_nearest_name():
    with pytest.raises(InputError, match="Did you mean 'moblab-joint'"):
        read_table("moblab_joint")


def test_a_frame_gets_the_usual_names_and_one_spelling(tmp_path):
    (tmp_path / "t.csv").write_text("Hotel,Score,Seen Text\nAstra,1,a\nASTRA,2,A\nAstra,3,a\n")
    frame = read_frame(tmp_path / "t.csv", ["hotel", "score"])[0]
    expected = {"hotel": ["Astra"] * 3, "score": [1, 2, 3], "seen_text": ["a", "A", "a"]}
    assert frame.to_dict(as_series=False) == expected


@pytest.fixture
def streamed(tmp_path, monkeypatch):
    """Read a large file with some last lines, as `score` does."""
    monkeypatch.setattr(delimited, "LARGE_BYTES", 100)
    lines = "".join(f"x,p{n // 2},{n % 2 + 1},low,{n % 7},x\n" for n in range(1200))

    def write_and_read(ending, **names):
        (tmp_path / "t.csv").write_text(f"note,id,round,arm,say,outcome_note\n{lines}{ending}")
        names |= {"person": "id", "choice": "say", "condition": "arm"}
        return read_table(tmp_path / "t.csv", names, answers_only=True).rows

    return write_and_read


def test_streaming_keeps_only_codes_for_the_columns_that_are_scored(streamed):
    rows = streamed(
        "x,007,1, LOW,$5,x\n,,,,,\nx,7,1,low,n/a,x\nx,9,oops,old,1,x\n", where="arm!=old"
    )
    assert set(rows.columns) == set(columns.SCHEMA)
    assert pl.String not in rows.dtypes
    last = rows.tail(2).select("person", "condition", "choice").rows()
    assert last == [("007", "low", "5"), ("7", "low", None)]
    assert streamed("Total,,,,3594,\n").height == 1200


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("x,a,1,low,1,x,more\n", "row 1202: it has 7 cells"),
        ("x,p0,1,low,1,x\n", "rows 2, 1202: duplicate"),
        ("x,a,two,low,1,x\nx,b,two,low,1,x\n", "rows 1202, 1203: 'round' is 'two'"),
        ("x, ,1,low,1,x\n", "row 1202: 'id' is empty"),
        ('x,a,1,low,"1,234",x\n', "row 1202: in 'say', the mark"),
    ],
)
def test_streaming_gives_up_no_check(streamed, ending, message):
    with pytest.raises(InputError, match=message):
        streamed(ending)
