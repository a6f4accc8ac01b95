"""How an answer is asked for: structured output, the fixed line, letters and order."""

import json
import re
import warnings
from pathlib import Path

import polars as pl
import pytest

import likeus
from benchmarks.scripted_server import Response
from likeus.core.errors import LikeusWarning
from likeus.core.options import Options
from likeus.proxies.llm.layout import layouts
from likeus.proxies.llm.manifest import read_manifest

PROSE = "I swim 2 times a week, so often."
OFTEN = 'kind = "likert"\nlabels = ["Never", "Rarely", "Sometimes", "Often", "Very often"]'


def study(item):
    Path("s.toml").write_text(f'[[tasks]]\nname="s"\n[[tasks.items]]\nname="q"\ntext="Q?"\n{item}')
    return "s.toml"


def play(server, task="dictator", proxy="openai:m", people=3, **options):
    return likeus.simulate(task, proxy, people=people, base_url=server.url, out="o.csv", **options)


def schema_of(request):
    openai = request.body.get("response_format", {}).get("json_schema")
    return (openai or request.body.get("output_config", {}).get("format", {})).get("schema")


@pytest.mark.slow
@pytest.mark.parametrize("proxy", ["openai:m", "anthropic:m"])
def test_a_server_with_structured_output_is_held_to_the_options(serve, proxy):
    server = serve(lambda request: '{"answer": 4}' if schema_of(request) else PROSE)
    assert play(server, study(OFTEN), proxy)["choice"].to_list() == [4] * 3
    answer = {"anyOf": [{"type": "integer", "enum": [1, 2, 3, 4, 5]}, {"type": "null"}]}
    assert schema_of(server.requests[-1]) == {
        "type": "object",
        "properties": {"answer": answer},
        "required": ["answer"],
        "additionalProperties": False,
    }
    play(server, "s.toml", proxy, reasoning=True)
    assert list(schema_of(server.requests[-1])["properties"]) == ["explanation", "answer"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "complaint", [None, "Bad request", "This model does not support structured outputs."]
)
def test_a_server_without_it_is_asked_for_a_last_line(serve, complaint):
    def script(request):
        if complaint and schema_of(request):
            return Response(400, {"error": complaint})
        return f"{PROSE}\nAnswer: 4" if '"Answer: <number>"' in request.prompt else PROSE

    server = serve(script)
    assert play(server, study(OFTEN), people=12)["choice"].to_list() == [4] * 12
    assert len(server.requests) == 1 + bool(complaint) + 12
    assert {"seed", "top_k"} <= server.requests[-1].body.keys()


def test_a_model_may_decline_within_the_schema(serve):
    rows = play(serve('{"answer": null}'), method="sample", retries=0)
    assert rows.select("choice", "llm_status").rows() == [(None, "refused")] * 3


@pytest.mark.parametrize(
    ("labels", "lettered"),
    [
        (("Plan A", "Plan B"), False),
        (("(b) the hills", "(a) the sea"), False),
        (("A little", "Lots"), False),
        (("take a walk", "stay in"), True),
        (("vitamin C", "iron"), True),
    ],
)
def test_no_letter_clashes_with_a_label(labels, lettered):
    assert [layout.lettered for layout in layouts(Options(labels))] == [lettered] * 2


def test_lettered_labels_are_answered_in_their_own_words(serve):
    server = serve('{"answer": "Plan B"}')
    item = 'kind = "categorical"\noptions = ["Plan A", "Plan B"]'
    assert set(play(server, study(item), people=8, method="sample")["choice"]) == {"Plan B"}
    assert not any(re.search(r"^[AB]\. ", r.prompt, re.M) for r in server.requests)


@pytest.mark.parametrize(
    "last",
    [
        ["None of the above"],
        ["Other (please specify)", "Don't know"],
        ["Other", "Prefer not to say"],
    ],
)
def test_a_catch_all_at_the_end_stays_there(last):
    labels = ("tea", "coffee", "other people's juice", *last)
    orders = [[labels[i] for i in layout.order] for layout in layouts(Options(labels))]
    assert [order[0] for order in orders] == list(labels[:3])
    assert all(order[3:] == last and sorted(order) == sorted(labels) for order in orders)


def test_an_option_that_the_study_fixes_keeps_its_place():
    options = Options(("tea", "water", "coffee", "juice"), fixed=(1,))
    assert [layout.order for layout in layouts(options)] == [
        (0, 1, 2, 3),
        (2, 1, 3, 0),
        (3, 1, 0, 2),
    ]


@pytest.mark.slow
def test_equal_draws_are_put_down_to_the_temperature(serve):
    with pytest.warns(LikeusWarning, match="all 40 draws.*may be ignoring the temperature"):
        play(serve("37"), people=40)
    by_age = serve(lambda request: re.search(r"age: (\d+)", request.prompt)[1])
    table = pl.DataFrame({"person": [1, 2], "task": "dictator", "trait_age": [20, 60]})
    with pytest.warns(LikeusWarning, match="may be ignoring the temperature"):
        likeus.predict(table.with_columns(choice=None), "anthropic:m", base_url=by_age.url)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        play(serve("37"), people=20, temperature=0)
        play(serve("37"), people=5)
        play(serve(lambda request: json.dumps({"answer": request.number // 19})), people=20)
    assert not [warning for warning in said if "temperature" in str(warning.message)]
    assert read_manifest("o.csv")[0]["overall"]["identical_draws"] == 0
