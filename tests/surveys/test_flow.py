"""A questionnaire's flow, as a study file gives it."""

from collections import Counter

import numpy as np
import pytest

import likeus
from likeus.core.options import Options
from likeus.core.questionnaire import Questionnaire
from likeus.core.questionnaire.expressions import Expression
from likeus.core.seeding import keyed
from likeus.files.study import read_study

ASK = {"name": "q", "text": "Well?"}


def survey(flow, *items):
    return Questionnaire.parse({"title": "t", "items": [*items, ASK], "flow": flow}, "t")


def factor(name, *levels):
    return {"name": name, "pick": 1, "steps": [{"set": {name: level}} for level in levels]}


def conditions(task, people):
    numbers = np.arange(people)
    return task.turn(task.enrol(keyed(1, numbers), numbers, 1))["condition"].to_list()


def test_crossed_arms_are_even_and_the_first_person_has_the_first():
    found = conditions(survey([factor("a", "lo", "hi"), factor("b", "lo", "hi"), "q"]), 40)
    assert Counter(found) == {"lo, lo": 10, "lo, hi": 10, "hi, lo": 10, "hi, hi": 10}
    assert found[0] == "lo, lo"
    assert found[4:8] != found[8:12] or found[8:12] != found[12:16]


def test_nested_arms_share_their_parents_people():
    treated = {"name": "", "steps": [factor("dose", "x", "y", "z")]}
    found = conditions(survey([{"pick": 1, "steps": [{"name": "control"}, treated]}, "q"]), 60)
    assert Counter(found) == {"control": 30, "x": 10, "y": 10, "z": 10}


def test_too_many_crossed_arms_leave_the_last_out_of_the_condition():
    task = survey([*(factor(f"f{n}", "a", "b") for n in range(8)), "q"])
    assert len(set(conditions(task, 256))) == 64
    assert task.caveats()[0].endswith("f6, f7")


def test_a_loop_takes_some_of_its_passes_and_counts_them():
    counted = {"compute": {"n": "{n} + 1"}}
    loop = {"loop": [{"brand": b} for b in "xyz"], "pick": 2, "steps": [counted, "like"]}
    task = survey([loop], {"name": "like", "text": "{n}: {brand}"})
    rows = likeus.simulate(task, "uniform", people=30)
    assert rows.height == 60
    for place, row in enumerate(rows.iter_rows(named=True)):
        assert task.question(row) == f"{place % 2 + 1}: {'xyz'[int(row['item'][0]) - 1]}"
    assert rows["item"].n_unique() == 3


@pytest.mark.parametrize(
    ("source", "values", "expected"),
    [
        ("{a} == '2' and not {b} > 3", ["2.0", "3"], True),
        ("{a} < 5 or {a} >= 5", [""], False),
        ("contains(lower({a}), 'use')", ["I USE it"], True),
        ("matches({a}, '^\\\\d{{2}$')", ["42"], True),
        ("round({a} / 2) + {b}", ["5", ""], 3),
        ("1 / {a}", ["0"], ""),
    ],
)
def test_expressions(source, values, expected):
    assert Expression(source)(values) == expected


@pytest.mark.parametrize(
    ("flow", "message"),
    [
        (["qq"], "Did you mean 'q'"),
        (["q", {"show_if": "{p} == 1", "end": True}], "refers to 'p'"),
        (["q", {"show_if": "q == 1", "end": True}], "write {q}"),
        (["q", {"show_if": "{q}.real", "end": True}], "Cannot read"),
        (["q", {"skip_to": "q"}], "does not come later"),
        ([{"step": ["q"]}], "Did you mean 'steps'"),
    ],
)
def test_mistakes_in_a_flow_are_named(flow, message):
    with pytest.raises(likeus.InputError, match=message):
        survey(flow)


def test_options_that_stay_in_place():
    assert Options.of(["tea", "other", "juice", "None of the above"]).movable == [0, 1, 2]
    item = {"name": "d", "text": "?", "kind": "categorical"}
    pinned = item | {"options": [{"text": "water", "fixed": True}, "tea", "juice"]}
    assert survey([], pinned).item("d").scale().movable == [1, 2]
    assert survey([], pinned | {"shuffle": False}).item("d").scale().movable == []


def test_a_study_may_be_a_dict():
    study = read_study({"people": 3, "tasks": ({"name": "t", "items": (ASK,)},)})
    assert (study.people, study.rulebook.task("t").item_names()) == (3, ["q"])
