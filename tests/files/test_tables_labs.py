"""The formats that labs keep: z-Tree, jsPsych, R, Stata, SPSS and old or merged workbooks."""

import csv
import json

import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter
import xlwt

from likeus.core.errors import InputError, LikeusWarning
from likeus.core.rulebook import Rulebook
from likeus.files.study import build_study
from likeus.files.tables import read_table, write_table

ZTREE = """1 globals Period NumPeriods Endowment
1 globals 1 1 5
1 subjects Period Subject Group Quiz
1 subjects 1 1 1 7
1 subjects 1 2 1 7
2 globals Period NumPeriods Endowment
2 globals 0 2 20
2 subjects Period Subject Group Gave Name
2 subjects 0 1 1 19 "Zoë"
2 subjects 0 2 1 19 "Al"
2 globals Period NumPeriods Endowment
2 globals 1 2 20
2 subjects Period Subject Group Gave Name
2 subjects 1 1 1 10 "Zoë"
2 subjects 1 2 1 - "Al"
2 contracts Period Seller Price
2 contracts 1 2 33
2 contracts 1 2 34
3 globals Period NumPeriods Endowment
3 globals 1 1 10
3 subjects Period Subject Gave Group
3 subjects 1 1 8 1
3 subjects 1 2 0 1
3 session Subject FinalProfit
3 session 1 12.5"""


def ztree(path, session="260105_1000"):
    lines = ("\t".join([session, *line.split(), "\r\n"]) for line in ZTREE.split("\n"))
    path.write_bytes("".join(lines).encode("cp1252"))
    return path


def rows(path, *columns, rulebook=None, **names):
    return read_table(path, names, rulebook=rulebook).rows.select(columns).rows()


def study(**options):
    items = [
        {"name": name, "kind": "categorical", "text": "?", "options": own}
        for name, own in options.items()
    ]
    return build_study({"tasks": [{"name": "t", "items": items}]}, "").rulebook


def test_ztree_gives_the_treatments_that_have_the_column(tmp_path):
    table = read_table(ztree(tmp_path / "z.xls"), {"choice": "Gave", "seen": "Endowment"})
    assert table.rows.select("person", "episode", "round", "choice", "seen_Endowment").rows() == [
        ("1", 2, 1, "10", 20),
        ("2", 2, 1, None, 20),
        ("1", 3, 1, "8", 10),
        ("2", 3, 1, "0", 10),
    ]
    assert table.rows["group"].to_list() == ["2/1", "2/1", "3/1", "3/1"]
    assert list(table.origin.row_numbers) == [14, 15, 22, 23]
    assert "Name" not in table.given.columns


def test_ztree_has_other_tables_and_sessions(tmp_path):
    path = ztree(tmp_path / "a.xls")
    assert rows(path, "choice", sheet="contracts", person="Seller", choice="Price") == [
        ("33",),
        ("34",),
    ]
    with pytest.raises(InputError, match="Candidates: 'Quiz', 'Gave'"):
        read_table(path)
    ztree(tmp_path / "b.xls", "260106_0900")
    (tmp_path / "b.pay").write_text("payments")
    names = {"person": "Subject", "choice": "Gave", "condition": "treatment"}
    found = read_table(tmp_path, names).rows
    assert [found[name].n_unique() for name in ("person", "group", "condition")] == [4, 4, 2]


def trials(key, age, **more):
    found = [
        {"trial_type": "instructions", "view_history": [{"page_index": 0}], **more},
        {"trial_type": "html-keyboard-response", "stimulus": "+", "response": None},
        {"trial_type": "html-keyboard-response", "stimulus": "cat", "response": key},
        {"trial_type": "survey-likert", "response": {"Q0": 3, "Q1": ""}},
        {"trial_type": "survey-text", "response": {"age": age}},
    ]
    return [trial | {"trial_index": n, "ip": "10.0.0.1"} for n, trial in enumerate(found)]


def jspsych_csv(path, found):
    names = list(dict.fromkeys(key for trial in found for key in trial))
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, names, quoting=csv.QUOTE_ALL)
        writer.writeheader()
        writer.writerows(
            {k: v if isinstance(v, str) else json.dumps(v) for k, v in t.items()} for t in found
        )


@pytest.mark.parametrize("form", ["csv", "json", "jatos", "lines", "wrapped", "folder"])
def test_jspsych(tmp_path, form):
    runs = [trials("f", "31", subject="a"), trials(None, "45", subject="b")]
    path = tmp_path / {"csv": "d.csv", "jatos": "d.txt", "lines": "d.jsonl"}.get(form, "d.json")
    if form == "csv":
        jspsych_csv(path, runs[0] + runs[1])
    elif form == "folder":
        jspsych_csv((path := tmp_path) / "1.csv", runs[0])
        (path / "2.json").write_text(json.dumps(runs[1], indent=1))
    else:
        values = {
            "json": [runs[0] + runs[1]],
            "jatos": runs,
            "lines": runs[0] + runs[1],
            "wrapped": [{"trials": run} for run in runs],
        }
        path.write_text("\n".join(map(json.dumps, values[form])))
    table = read_table(path, {"trait": "age"})
    assert table.rows.select("person", "item", "choice", "trait_age").rows() == [
        ("a", "html-keyboard-response", "f", 31),
        ("a", "Q0", "3", 31),
        ("a", "Q1", None, 31),
        ("b", "html-keyboard-response", None, 45),
        ("b", "Q0", "3", 45),
        ("b", "Q1", None, 45),
    ]
    assert "ip" not in table.given.columns


def test_jspsych_people_are_runs_unless_a_column_names_them(tmp_path):
    jspsych_csv(path := tmp_path / "d.csv", trials("f", "1") + trials("j", "2"))
    assert rows(path, "person", "choice", where="stimulus=cat") == [("1", "f"), ("2", "j")]
    assert rows(path, "item", "choice", choice="age") == [("age", "1"), ("age", "2")]
    path.write_text(path.read_text() + '"trial_index","trial_type"\n"0","x"\n')
    with pytest.raises(InputError, match="row 12: a file with other columns"):
        read_table(path)


def test_json_cells_become_items_and_pages_stay_apart(tmp_path):
    pages = ['{"Q0": 3, "Q1": 1}', '{"Q0": 2}', "null"]
    pl.DataFrame({"person": [*"aab"], "choice": pages, "page": [*"xyx"]}).write_csv(
        path := tmp_path / "t.csv"
    )
    with pytest.warns(LikeusWarning, match="several pages"):
        found = rows(path, "item", "choice")
    assert found == [("Q0 (1)", "3"), ("Q1", "1"), ("Q0 (2)", "2"), (None, None)]
    assert rows(path, "item", item="page")[:3] == [("x.Q0",), ("x.Q1",), ("y.Q0",)]
    assert rows(path, "choice", where="item=Q1") == [("1",)]
    assert read_table(path, answers_only=True).rows["item"][1] == "Q1"
    with pytest.raises(InputError, match="row 2: 'choice' is JSON that is cut short"):
        read_table(pl.DataFrame({"person": [1, 2], "choice": [pages[0], pages[0][:-3]]}))
    nested = pl.DataFrame({"person": [1], "choice": [{"Q0": 3, "Q1": 1}]})
    assert rows(nested, "item", "choice") == [("Q0", "3"), ("Q1", "1")]


@pytest.mark.parametrize("name", ["t.txt", "t.csv"])
@pytest.mark.parametrize("separator", [" ", "\t", ",", ";"])
@pytest.mark.parametrize("row_names", [True, False])
def test_write_table_of_r(tmp_path, name, separator, row_names):
    said = r'"Paris, \"TX\""' if row_names or separator == " " else '"Paris, ""TX"""'
    body = [['"1"', '"a b"', "10", said], ['"3"', '"c"', "NA", "NA"], ['"4"', '"d"', "2", '"x"']]
    lines = [['"id"', '"gave.1"', '"home.town"'], *(row[not row_names :] for row in body)]
    (path := tmp_path / name).write_text("".join(separator.join(row) + "\n" for row in lines))
    names = {"person": "id", "choice": "gave.1", "trait": "home.town"}
    assert rows(path, "person", "choice", "trait_home.town", **names) == [
        ("a b", "10", 'Paris, "TX"'),
        ("c", None, None),
        ("d", "2", "x"),
    ]


def test_row_names_may_be_the_people_but_decimal_commas_are_none(tmp_path):
    (path := tmp_path / "t.txt").write_text("gave age \nann 10 31 \nbob 5 45 \n")
    assert rows(path, "person", "choice", person="row", choice="gave") == [
        ("ann", "10"),
        ("bob", "5"),
    ]
    path.write_text("person,choice\n1,2,5\n2,3,5\n")
    with pytest.raises(InputError, match="row 2: it has 3 cells"):
        read_table(path)


def test_a_part_of_a_dotted_name_finds_nothing():
    table = pl.DataFrame({"person": [1], "Q1.1": [5], "partner.age": [30]})
    with pytest.raises(InputError, match="no column 'age'"):
        read_table(table, {"choice": "Q1.1", "trait": "age"})


@pytest.fixture(params=["t.sav", "t.dta"])
def survey(request, tmp_path):
    path, stata = tmp_path / request.param, request.param.endswith("dta")
    table = pd.DataFrame(
        {
            "id": [1, 2, 3],
            "arm": [1, 2, 2],
            "move": [1, 2, 1],
            "agree": [1, 3, 8],
            "coded": [1, 2, 3],
            "gave": [10.0, "a" if stata else 999, 0.1],
            "ip": ["10.0.0.1"] * 3,
        }
    )
    labels = {
        "id": {1: "Ann"},
        "arm": {1: "control", 2: "treated"},
        "move": {1: "Defect", 2: "Cooperate"},
        "agree": {1: "Disagree", 2: "Neither", 3: "Agree", 8: "Don't know"},
        "coded": {1: "0", 2: "10", 3: "50"},
    }
    if stata:
        pyreadstat.write_dta(
            table, path, variable_value_labels=labels, missing_user_values={"gave": ["a"]}
        )
    else:
        gaps = {"gave": [{"lo": 900, "hi": 999}]}
        pyreadstat.write_sav(table, path, variable_value_labels=labels, missing_ranges=gaps)
    return path


@pytest.mark.parametrize(
    ("names", "choices"),
    [
        ({"choice": "gave"}, ["10", None, "0.1"]),
        ({"choice": "move"}, ["Defect", "Cooperate", "Defect"]),
        ({"choice": "move", "value_labels": "codes"}, ["1", "2", "1"]),
        ({"choice": "move", "recode": "1=d,cooperate=c"}, ["d", "c", "d"]),
        ({"choice": "agree"}, ["1", "3", None]),
        ({"choice": "agree", "value_labels": "words"}, ["Disagree", "Agree", "Don't know"]),
        ({"choice": "coded", "task": "dictator"}, ["0", "10", "50"]),
        ({"choice": "gave", "where": "arm=1"}, ["10"]),
        ({"choice": "gave", "where": "arm!=treated"}, ["10"]),
        ({"choice": "move,agree", "where": "id=2"}, ["Cooperate", "3"]),
    ],
)
def test_value_labels_and_declared_missing_values(survey, names, choices):
    table = read_table(survey, {"person": "id", "condition": "arm", **names})
    assert table.rows["choice"].to_list() == choices
    assert table.rows.select("person", "condition").row(0) in (("1", "control"), ("2", "treated"))
    assert "ip" not in table.given.columns


def test_a_study_settles_whether_answers_are_codes(survey):
    names = {"person": "id", "choice": "agree"}
    worded = study(agree=["Agree", "Neither", "Disagree", "Don't know"])
    assert rows(survey, "choice", rulebook=worded, **names)[1:] == [("Agree",), ("Don't know",)]
    coded = study(agree=[1, 2, 3, 8])
    assert rows(survey, "choice", rulebook=coded, **names)[1:] == [("3",), ("8",)]


def test_stata_files_are_written_for_stata_and_come_back_whole(tmp_path):
    table = pl.DataFrame(
        {
            "person": [2**60, 2],
            "choice": [1, None],
            "trait_Q2.3": [0.1, None],
            "trait_" + "é" * 30: ["Zürich" * 500, None],
            "in": [True, None],
            "options": [[1, 2], [1, 2]],
            "probs": [[0.25, 0.75], None],
        }
    )
    write_table(table, path := tmp_path / "t.dta")
    other = pd.read_stata(path, convert_categoricals=False)
    assert other.iloc[0].tolist() == [
        *(str(2**60), 1, 0.1, "Zürich" * 500, 1, "[1,2]", "[0.25,0.75]")
    ]
    assert other.columns[2] == "trait_Q2_3"
    back = read_table(path).rows.select(table.columns[1:])
    assert back.row(0) == ("1", 0.1, "Zürich" * 500, True, ["1", "2"], [0.25, 0.75])
    assert back.row(1) == (None, None, None, None, ["1", "2"], None)


@pytest.mark.parametrize("name", ["t.dta", "t.sav", "t.xls", "t.json"])
@pytest.mark.parametrize("content", [b"", b"\xd0\xcf\x11\xe0" + b"\0" * 600, b"[{]"])
def test_a_damaged_file_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        read_table(tmp_path / name)


@pytest.mark.parametrize("name", ["t.xlsx", "t.xls"])
def test_a_merged_cell_holds_its_value_throughout(tmp_path, name):
    # Top, bottom, left, right and value. The first two rows are a title and half of the header.
    cells = [
        *((0, 0, 1, 4, "Pilot"), (1, 2, 1, 1, "Who"), (1, 2, 2, 2, "Arm"), (1, 1, 3, 4, "Gave")),
        *((2, 2, 3, 3, "q1"), (2, 2, 4, 4, "q2"), (3, 4, 2, 2, "low"), (3, 3, 1, 1, "a")),
        *((4, 4, 1, 1, "b"), (5, 5, 1, 1, "c"), (3, 3, 3, 4, 5), (4, 5, 3, 3, 0.123456789012)),
    ]
    book = xlwt.Workbook() if name == "t.xls" else xlsxwriter.Workbook(tmp_path / name)
    sheet = book.add_sheet("s") if name == "t.xls" else book.add_worksheet()
    for top, bottom, left, right, value in cells:
        if (top, left) == (bottom, right):
            sheet.write(top, left, value)
        elif name == "t.xls":
            sheet.write_merge(top, bottom, left, right, value)
        else:
            sheet.merge_range(top, left, bottom, right, value)
    book.save(tmp_path / name) if name == "t.xls" else book.close()
    names = {"person": "Who", "condition": "Arm", "choice": "q1,q2"}
    assert rows(tmp_path / name, "person", "condition", "choice", **names) == [
        *(("a", "low", "5"), ("a", "low", "5"), ("b", "low", "0.123456789012")),
        *(("b", "low", None), ("c", None, "0.123456789012"), ("c", None, None)),
    ]


@pytest.mark.parametrize("answers_only", [False, True])
@pytest.mark.parametrize("mark", ["NA", "null", "None", "-"])
def test_an_option_that_the_study_lists_is_never_missing(tmp_path, mark, answers_only):
    lines = f"person,item,choice\n1,a,{mark}\n2,a,1\n1,b,{mark}\n2,b,2\n"
    (path := tmp_path / "t.csv").write_text(lines)

    def choices(rulebook):
        return read_table(path, rulebook=rulebook, answers_only=answers_only).rows["choice"]

    assert choices(study(a=[1, 2, mark], b=[1, 2])).to_list() == [mark, "1", None, "2"]
    assert choices(Rulebook()).to_list() == [None, "1", None, "2"]


def test_qualtrics_keeps_a_listed_code_and_a_listed_trait(tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "ResponseId,Finished,q,home\nR_1,1,-99,NA\nR_2,1,1,EU\n"
    )
    rulebook = study(q=[1, 2, -99], home=["NA", "EU"])
    found = rows(path, "choice", "trait_home", rulebook=rulebook, choice="q", trait="home")
    assert found == [("-99", "NA"), ("1", "EU")]


def labelled_answers(tmp_path, labels, **names):
    table = pd.DataFrame({"person": range(len(labels)), "q": [*labels], "age": [*labels]})
    both = {"q": labels, "age": labels}
    pyreadstat.write_sav(
        table,
        path := tmp_path / "t.sav",
        variable_value_labels=both,
        variable_measure={"q": "ordinal"},
    )
    return read_table(path, {"choice": "q", **names}).rows


def test_codes_that_only_number_their_labels_are_not_taken_for_amounts(tmp_path):
    for task in ("dictator", "own"):
        found = labelled_answers(tmp_path, {1: "$0", 2: "$10", 3: "$50"}, task=task)
        assert found["choice"].to_list() == ["0", "10", "50"]
    shares = {1: "Nothing", 2: "Half", 3: "All"}
    with pytest.raises(InputError, match="'Nothing' for 1"):
        labelled_answers(tmp_path, shares, task="dictator")
    found = labelled_answers(tmp_path, shares, task="dictator", recode="nothing=0,half=50,all=100")
    assert found["choice"].to_list() == ["0", "50", "100"]
    found = labelled_answers(tmp_path, {0: "Nothing", 50: "Half", 100: "All"}, task="dictator")
    assert found["choice"].to_list() == ["0", "50", "100"]


def test_which_labels_are_points_of_a_scale(tmp_path):
    norms = {1: "Inappropriate", 2: "Not appealing", 3: "Refuse it", 4: "Not applicable"}
    found = labelled_answers(tmp_path, norms, trait="age")
    assert found["choice"].to_list() == ["1", "2", "3", None]
    german = {1: "ja", 2: "teils", 3: "nein", 8: "weiß nicht"}
    with pytest.raises(InputError, match="--recode=8="):
        labelled_answers(tmp_path, german)
    assert labelled_answers(tmp_path, german, recode="8=")["choice"].to_list() == [*"123", None]
    ages = {1: "18-24", 2: "25-34", 3: "35+"}
    assert labelled_answers(tmp_path, ages, trait="age")["trait_age"].to_list() == [*ages.values()]


def test_the_space_bar_is_an_answer_where_it_could_be_withheld(tmp_path):
    screens = [("html", "Welcome", " "), ("image", "go", " "), ("image", "stop", None)]
    run = [*screens, ("image", "stop", " ")]
    found = [
        {"trial_type": f"{kind}-keyboard-response", "trial_index": i, "stimulus": s, "response": r}
        for i, (kind, s, r) in enumerate(run)
    ]
    (path := tmp_path / "d.json").write_text(json.dumps(found))
    assert rows(path, "choice") == [(None,), ("space",), (None,), ("space",)]
