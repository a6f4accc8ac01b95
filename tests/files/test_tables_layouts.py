import pandas as pd
import polars as pl
import pytest

from likeus.core.errors import InputError, LikeusWarning
from likeus.files.tables import read_table

WIDE = """Participant ID,arm,age,q1,q2,bid_1,bid_2,bid_10,won_1,won_2
a,treated,30,4,5,10,20,30,1,0
b,control,40,2,,11,21,31,0,1
"""
PER_APP = """\ufeffparticipant.code,participant.label,participant._is_bot,participant.visited,\
player.id_in_group,player.role,player.payoff,player.contribution,group.id_in_subsession,\
group.kept,subsession.round_number,session.code,session.is_demo
aa,secret,0,1,1,,5,10.0,1,60,1,s1,0
bb,secret,0,1,2,,5,0,1,60,1,s1,0
aa,secret,0,1,1,,5,12,1,70,2,s1,0
bb,secret,0,1,2,,0,,1,70,2,s1,0
cc,,1,1,1,,5,3,1,10,1,s2,0
dd,,0,1,1,,5,3,1,10,1,s3,1
ee,,0,0,1,,0,,2,,1,s1,0
"""
ALL_APPS = """participant.code,participant._is_bot,session.code,session.config.arm,\
pg.1.player.id_in_group,pg.1.player.give,pg.1.group.id_in_subsession,pg.1.group.total,\
pg.10.player.id_in_group,pg.10.player.give,pg.10.group.id_in_subsession,pg.10.group.total,\
pg.2.player.id_in_group,pg.2.player.give,pg.2.group.id_in_subsession,pg.2.group.total,\
survey.1.player.age
aa,0,s1,high,1,1,1,5,1,3,1,3,1,2,1,7,30
bb,0,s1,high,2,4,1,5,2,,1,3,2,5,1,7,40
"""
QUALTRICS = """StartDate,Status,IPAddress,Finished,ResponseId,Q1,Q2,Q3,Q3,Q4_DO,Condition
Start Date,Response Type,IP Address,Finished,Response ID,"How much
do you give?",Tick all,Age,Town,Order,Condition
"{""ImportId"":""startDate""}",,,,,"{""ImportId"":""QID1""}",,,,,
2024-01-01,IP Address,192.0.2.1,True,R_a,50,"1,3",30,x,1|2,low
2024-01-01,Survey Preview,,True,R_b,1,1,1,x,1|2,low
2024-01-01,IP Address,192.0.2.2,False,R_c,2,1,1,x,1|2,high
2024-01-01,IP Address,192.0.2.3,True,R_d,-99,2,40,y,2|1,high
"""


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, **names):
        (tmp_path / "t.csv").write_text(content, encoding="utf-8")
        return read_table(tmp_path / "t.csv", names)

    return write_and_read


@pytest.mark.parametrize("choice", ["q1,q2", "q*", ["q1", "q2"]])
def test_a_wide_sheet_becomes_one_row_an_answer(read, choice):
    table = read(WIDE, choice=choice, condition="arm", trait="age")
    assert table.rows.select("person", "item", "choice", "condition", "trait_age").rows() == [
        ("a", "q1", "4", "treated", 30),
        ("a", "q2", "5", "treated", 30),
        ("b", "q1", "2", "control", 40),
        ("b", "q2", None, "control", 40),
    ]
    assert list(table.origin.row_numbers) == [2, 2, 3, 3]


def test_rounds_are_read_from_column_names(read):
    rows = read(WIDE, choice="bid_{round}", outcome="won_{round}").rows.filter(person="a")
    expected = [(1, "10", 1), (2, "20", 0), (10, "30", None)]
    assert rows.select("round", "choice", "outcome_won").rows() == expected


def test_a_bad_row_of_a_wide_sheet_is_named_once(read):
    with pytest.raises(InputError, match="row 3: 'person' is empty"):
        read("person,x,y\na,1,2\n,3,4\n", choice="x,y")


def test_a_wide_sheet_needs_no_identifier(read):
    assert read("x,y\n1,2\n3,4\n", choice="x,y").rows["person"].to_list() == ["1", "1", "2", "2"]
    assert read("x,y\n1,2\n3,4\n", choice="x", person="row").rows["person"].to_list() == ["1", "2"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({}, "Candidates: .*'q1'.*--choice"),
        ({"choice": "q1,q2", "seen": "q1"}, "an answer to be predicted"),
        ({"choice": "bid_{round}", "seen": "bid_{round}"}, "holds answers"),
        ({"choice": "z*"}, "no column like"),
        ({"choice": "bid_{turn}"}, "in braces"),
        ({"choice": "q1,q2", "item": "arm"}, "leave out --item"),
    ],
)
def test_mistakes_with_a_wide_sheet(read, names, message):
    with pytest.raises(InputError, match=message):
        read(WIDE, **names)


def test_otree_per_app_keeps_real_answers_and_says_what_it_left_out(read):
    with pytest.warns(LikeusWarning) as caught:
        table = read(PER_APP, choice="contribution", task="public-goods")
    assert table.rows.select("person", "round", "group", "choice").rows() == [
        ("aa", 1, "s1-1-1", "10"),
        ("bb", 1, "s1-1-1", "0"),
        ("aa", 2, "s1-2-1", "12"),
    ]
    said = " ".join(str(warning.message) for warning in caught)
    for part in ("row 6: left out: bots", "row 7: left out: a demo", "row 8", "row 5", "times out"):
        assert part in said
    assert "secret" not in table.given.write_csv() + table.rows.write_csv()


def test_an_otree_group_field_counts_once(read):
    assert read(PER_APP, choice="group.kept").rows["person"].to_list() == ["aa", "aa"]
    second = read(PER_APP, choice="kept", where="id_in_group=2")
    assert second.rows.select("person", "choice").rows() == [("bb", "60"), ("bb", "70")]


def test_otree_demo_rows_can_be_asked_for(read):
    table = read(PER_APP, choice="contribution", where="is_demo=1")
    assert table.rows["person"].to_list() == ["dd"]


def test_a_role_can_be_named_for_every_row(read):
    rows = read(PER_APP, choice="contribution", task="ultimatum", role="proposer").rows
    assert set(rows["role"]) == {"proposer"}


@pytest.mark.parametrize("choice", ["give", "player.give", "pg.player.give"])
def test_otree_all_apps(read, choice):
    names = {"condition": "session.config.arm", "outcome": "group.total", "trait": "age"}
    rows = read(ALL_APPS, choice=choice, **names).rows
    assert rows.select("person", "round", "choice", "outcome_total", "trait_age").rows() == [
        ("aa", 1, "1", 5, 30),
        ("aa", 2, "2", 7, 30),
        ("aa", 10, "3", 3, 30),
        ("bb", 1, "4", 5, 40),
        ("bb", 2, "5", 7, 40),
    ]
    assert set(rows["condition"]) == {"high"}


def test_otree_one_round_or_several_apps(read):
    assert read(ALL_APPS, choice="pg.2.player.give").rows["choice"].to_list() == ["2", "5"]
    rows = read(ALL_APPS, choice="give,age").rows.filter(person="aa")
    assert rows.select("task", "choice").rows() == [
        *(("pg-app", choice) for choice in "123"),
        ("survey-app", "30"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PER_APP, "Candidates: 'player.contribution', 'group.kept'. .*--choice"),
        (ALL_APPS, "Candidates: 'pg.player.give', 'pg.group.total', 'survey.player.age'"),
        (QUALTRICS, r"Candidates: 'Q1: How much do you give\?', 'Q2: Tick all'.*--choice Q1"),
    ],
    ids=["per-app", "all-apps", "qualtrics"],
)
def test_an_export_lists_its_candidates(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def coded(export):
    codes = {"IP Address,1": "0,1", "Survey Preview": "1", "True": "1", "False": "0"}
    for label, code in codes.items():
        export = export.replace(label, code)
    return export


@pytest.mark.slow
@pytest.mark.parametrize(
    "export",
    [
        QUALTRICS,
        coded(QUALTRICS),
        QUALTRICS.replace('""', "'"),
        "".join(line for line in QUALTRICS.splitlines(True) if "ImportId" not in line),
        QUALTRICS.replace("StartDate,Status,IPAddress,Finished,ResponseId", "V1,V2,V3,V4,V5")
        .replace("Response ID", "ResponseID")
        .replace("Response Type", "Status"),
    ],
    ids=["labels", "codes", "single-quotes", "two-headers", "legacy"],
)
def test_qualtrics(read, export):
    with pytest.warns(LikeusWarning, match="left out"):
        table = read(export, choice="Q1,Q2", trait="Q3 (1)")
    assert table.rows.select("person", "condition", "item", "choice", "trait_Q3 (1)").rows() == [
        ("R_a", "low", "Q1", "50", 30),
        ("R_a", "low", "Q2", "1,3", 30),
        ("R_d", "high", "Q1", None, 40),
        ("R_d", "high", "Q2", "2", 40),
    ]
    assert "192.0.2" not in table.given.write_csv()


def test_qualtrics_names_can_repeat_and_unfinished_rows_can_be_kept(read):
    with pytest.raises(InputError, match=r"'Q3 \(1\)', 'Q3 \(2\)'"):
        read(QUALTRICS, choice="Q3")
    rows = read(QUALTRICS, choice="Q1", where="Finished=true|false").rows
    assert rows["person"].to_list() == ["R_a", "R_c", "R_d"]


def test_an_export_that_went_through_pandas(tmp_path):
    for export, choice, expected in (
        (QUALTRICS, "Q1", ["50", None]),
        (PER_APP, "contribution", ["10", "0", "12"]),
    ):
        (tmp_path / "t.csv").write_text(export, encoding="utf-8")
        rows = read_table(pd.read_csv(tmp_path / "t.csv"), {"choice": choice}).rows
        assert rows["choice"].to_list() == expected


def test_the_command_predicts_a_wide_sheet(cli, tmp_path):
    (tmp_path / "t.csv").write_text(WIDE)
    flags = ("--choice", "bid_{round}", "--task", "dictator", "--where", "arm=treated")
    out = tmp_path / "p.csv"
    assert cli("predict", tmp_path / "t.csv", "--proxy", "uniform", "--out", out, *flags)[0] == 0
    assert pl.read_csv(out).select("person", "choice").rows() == [("a", 10), ("a", 20), ("a", 30)]


ARMS = """StartDate,Progress,Finished,UserLanguage,Q3,Q4,Q5_1,Q5_2,Q5_DO,pid
Startdatum,Fortschritt,Beendet,Sprache,Wie viel?,Wie viel?,Fair,Nett,Reihenfolge,pid
2024-01-01,100,True,DE,10,,1,2,1|2,a
2024-01-01,100,True,DE,,20,3,4,2|1,b
2024-01-01,100,True,DE,30,,5,1,2|1,a
"""


def test_arms_in_columns_of_their_own_are_one_question(read):
    rows = read(ARMS, choice="Q3|Q4").rows
    assert rows.select("condition", "choice").rows() == [("Q3", "10"), ("Q4", "20"), ("Q3", "30")]
    with pytest.warns(LikeusWarning, match=r'pass --choice "Q3\|Q4"'):
        read(ARMS, choice="Q3,Q4")
    with pytest.raises(InputError, match="rows 3, 5: more than one of 'Q3', 'Q5_1'"):
        read(ARMS, choice="Q3|Q5_1")


def test_a_pattern_passes_over_the_columns_that_qualtrics_adds(read):
    assert read(ARMS, choice="Q5_*").rows["item"].to_list() == ["Q5_1", "Q5_2"] * 3


@pytest.mark.parametrize(
    ("content", "names", "message"),
    [
        (ARMS, {"choice": "Q5_1", "person": "pid"}, "rows 3, 5: the same 'pid'"),
        ("id,q1,q2\na,1,2\na,1,2\n", {"choice": "q*", "person": "id"}, "rows 2, 3: the same 'id'"),
        ("session,id,q1,q2\n1,1,1,2\n2,1,3,4\n", {"choice": "q*", "person": "id"}, "session,id"),
    ],
)
def test_one_person_on_several_rows_of_a_wide_sheet(read, content, names, message):
    with pytest.raises(InputError, match=message):
        read(content, **names)
    assert read(content, **names, within="row").rows["person"].is_duplicated().any()


def test_one_of_several_tasks_is_not_given_to_them_all(read):
    with pytest.raises(InputError, match="--where task=trust"):
        read("person,task,choice\n1,trust,5\n1,dictator,5\n", task="trust")


def test_each_question_has_its_own_unit_and_statistics_are_no_people(read):
    sheet = (
        "name,form,give,share,again\nAnn,v1,$5,10%,-\nMax,v2,-,20%,no\nMean,,5,15%,\nSD,,0,7%,\n"
    )
    rows = read(sheet, choice="give,share,again", person="name").rows
    assert rows["choice"].to_list() == ["5", "10", "-", None, "20", "no"]
    assert read(sheet, choice="sh*").rows["choice"].to_list()[:2] == ["10", "20"]


def test_codes_and_names_become_the_tasks_own(read):
    export = (
        "participant.code,player.role,player.coop,player.partner,player.shown\n"
        "a,Left,1,0,1\nb,Right,0,1.0,1\nc,Left,9,1,0\n"
    )
    rules = ["1=cooperate,0=defect", "9=", "role:left=row,right=column"]
    names = {"choice": "coop", "outcome": "other_choice=partner", "seen": "shown", "recode": rules}
    rows = read(export, **names).rows
    assert rows.select("role", "choice", "outcome_other_choice", "seen_shown").rows() == [
        ("row", "cooperate", "defect", 1),
        ("column", "defect", "cooperate", 1),
        ("row", None, "cooperate", 0),
    ]


def test_recoding_a_table_of_predictions_is_refused(read):
    export = 'person,choice,options,probs\na,1,"[0,1]","[0.1,0.9]"\nb,0,"[0,1]","[0.8,0.2]"\n'
    with pytest.raises(InputError, match="not the 'options' that its predictions are for"):
        read(export, recode="1=0,0=1")


def test_an_otree_app_without_groups_has_independent_people(read):
    export = "participant.code,player.risk,group.id_in_subsession,session.code\n"
    export += "".join(f"p{n},{n},1,s\n" for n in range(1, 6))
    with pytest.warns(LikeusWarning, match="--group session.code"):
        assert read(export).rows["group"].count() == 0
    assert read(export, group="session.code").rows["group"].to_list() == ["s"] * 5
