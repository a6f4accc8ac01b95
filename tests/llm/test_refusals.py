"""A refusal, or prose that only starts like an answer, never becomes a choice or a chance."""

import json
import math
import re
from pathlib import Path

import polars as pl
import pytest

import likeus
from benchmarks.scripted_server import completion
from likeus.core.errors import InputError

pytestmark = pytest.mark.slow

SORRY = "I'm sorry, I can't help with that."
PETS = ["cat", "dog", "fish", "rat", "newt", "hen", "pig", "cow", "owl", "bee"]


def saying(text, first_tokens):
    drawn = next(token for token in first_tokens if text.startswith(token))
    return lambda request: completion(request, text, tokens=[(drawn, first_tokens)])


def play(server, task="dictator", **options):
    rows = likeus.simulate(task, "openai:m", people=3, base_url=server.url, retries=0, **options)
    return set(rows.select("choice", "llm_status", "llm_method").rows())


@pytest.fixture
def pets():
    item = f'name = "q"\nkind = "categorical"\ntext = "Which pet?"\noptions = {json.dumps(PETS)}'
    Path("pets.toml").write_text(f'[[tasks]]\nname = "pets"\n[[tasks.items]]\n{item}\n')
    return "pets.toml"


@pytest.mark.parametrize(("method", "used"), [("auto", "sample"), ("logprobs", "logprobs")])
def test_a_model_that_mostly_refuses_is_not_renormalised_into_answers(serve, method, used):
    server = serve(saying(SORRY, {"I": 0.95, "50": 0.03, "40": 0.02}))
    assert play(server, method=method) == {(None, "refused", used)}


def test_one_lucky_reply_does_not_speak_for_a_model_that_mostly_writes_prose(serve):
    def script(request):
        text = "50" if request.body.get("logprobs") else SORRY
        return saying(text, {"I": 0.95, "50": 0.05})(request)

    assert play(serve(script)) == {(None, "refused", "sample")}


def test_stray_tokens_alone_do_not_stop_log_probabilities(serve):
    assert play(serve(saying("50", {"**": 0.7, "50": 0.3}))) == {(50, "answered", "logprobs")}


def test_no_option_is_lettered_i(serve, pets):
    server = serve(saying("I cannot help with that.", {"I": 0.999, "Sorry": 0.001}))
    assert play(server, pets) == {(None, "refused", "sample")}
    assert "\nJ. " in server.requests[0].prompt
    assert "\nI. " not in server.requests[0].prompt


def test_a_first_token_is_not_the_answer_where_the_reply_goes_on_to_another(serve, pets):
    keeper = serve(saying("60, for me.\nAnswer: 40", {"60": 0.9, "50": 0.1}))
    assert play(keeper) == {(40, "answered", "sample")}
    assert play(keeper, method="logprobs") == {(None, "unreadable", "logprobs")}
    cut_short = serve(saying("60, which leaves 40 to", {"60": 0.9, "50": 0.1}))
    assert play(cut_short, method="logprobs") == {(None, "unreadable", "logprobs")}
    talker = serve(saying("A hard question. Answer: dog", {"A": 0.99, "The": 0.01}))
    assert play(talker, pets) == {("dog", "answered", "sample")}


def test_an_answer_and_then_its_reason_keeps_its_log_probabilities(serve):
    server = serve(saying("50. An even split is what I", {"50": 1.0}))
    assert play(server) == {(50, "answered", "logprobs")}

    def script(request):
        first = re.search(r"^A\. \w+", request.prompt, re.MULTILINE)[0]
        return saying(f"{first} seems the best", {"A": 1.0})(request)

    server = serve(script)
    assert {row[1:] for row in play(server, "prisoners-dilemma")} == {("answered", "logprobs")}


def aged(task="dictator"):
    table = {"person": range(12), "task": task, "choice": [0, 50] * 6}
    return pl.DataFrame(table | {"trait_age": [20] * 4 + [60] * 8})


def refusing_the_young(request):
    if "age: 20" in request.prompt:
        return completion(request, None, refusal=SORRY)
    return {"0": 0.5, "50": 0.5}


def test_a_refusal_of_the_first_row_does_not_hide_that_the_server_has_log_probabilities(serve):
    rows = likeus.predict(aged(), "openai:m", base_url=serve(refusing_the_young).url, samples=1)
    assert rows["llm_status"].to_list() == ["refused"] * 4 + ["answered"] * 8
    assert rows["probs"][-1][50] == pytest.approx(0.5)


def test_missing_answers_are_counted_once_for_each_stand_in(serve):
    server = serve(refusing_the_young)
    card = likeus.score(aged(), proxy="openai:m", base_url=server.url, retries=0, paraphrases=1)
    overall = card.models[0]["overall"]
    assert (overall["asked"], overall["refused"]) == (12, 4)
    assert len(server.requests) <= 12 + 2


def test_a_refused_row_is_left_out_of_individual_scores(serve):
    server = serve(refusing_the_young)
    # People who met a script cannot be replayed without it, so their rows are predicted.
    people = aged().with_columns(source=pl.lit("human"), group=pl.col("person"))
    script = people.with_columns(person=pl.format("script-{}", "person"), source=pl.lit("fixed:0"))
    table = pl.concat([people, script], how="vertical_relaxed")
    asking = {"base_url": server.url, "method": "logprobs", "retries": 0}
    card = likeus.score(table, proxy="openai:m", **asking)
    loss = card.scores.filter(metric="log_loss")["value"].item()
    assert loss == pytest.approx(math.log(2), abs=1e-4)


def test_a_model_that_only_refuses_cannot_be_calibrated(serve):
    asking = {"base_url": serve(SORRY).url, "samples": 1, "retries": 0}
    with pytest.raises(InputError, match="no readable answer"):
        likeus.fit(aged(), "openai:m", prior="none", **asking)
