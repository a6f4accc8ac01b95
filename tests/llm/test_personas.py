"""Personas, prompts, manifests, and chats for fine-tuning."""

import json
import re
from collections import Counter

import polars as pl
import pytest

import likeus
from likeus.core.errors import InputError, LikeusWarning
from likeus.core.proxy import ProxyRequest
from likeus.engine.standin import proxy_from_json, proxy_to_json, stand_in
from likeus.proxies.llm.manifest import methods_paragraph, read_manifest


def gives_their_age(request):
    return {re.search(r"age: (\d+)", request.prompt)[1]: 1.0}


def play(server, task="dictator", **options):
    return likeus.simulate(task, "openai:m", base_url=server.url, **options)


@pytest.mark.slow
def test_a_table_gives_one_person_for_each_row(serve, tmp_path):
    (tmp_path / "p.csv").write_text("person,age,home town\nann,31,Leeds\nbo,58,\ncy,20,Pune\n")
    server = serve(gives_their_age)
    rows = play(server, personas="p.csv")
    assert rows["choice"].to_list() == rows["trait_age"].to_list() == [31, 58, 20]
    assert sum("home town" in request.prompt for request in server.requests) == 2
    assert Counter(play(server, personas="p.csv", people=30)["choice"]) == {31: 10, 58: 10, 20: 10}
    assert len(server.requests) == 3
    with pytest.raises(InputError, match="also an input"):
        play(server, personas="p.csv", out="p.csv")


@pytest.mark.slow
def test_sampled_traits_follow_their_distributions(serve, tmp_path):
    (tmp_path / "t.toml").write_text(
        'age = {low = 18, high = 20}\nside = {values = ["l", "r"], weights = [3, 1]}\n'
        "mood = {mean = 5, sd = 1, low = 5}"
    )
    rows = play(serve(gives_their_age), personas="t.toml", people=3000)
    assert (rows["choice"] == rows["trait_age"]).all()
    assert [(rows["trait_age"] == age).mean() for age in (18, 19, 20)] == pytest.approx(
        [1 / 3] * 3, abs=0.03
    )
    assert (rows["trait_side"] == "l").mean() == pytest.approx(0.75, abs=0.03)
    assert (rows["trait_mood"] == 5).mean() == pytest.approx(0.383, abs=0.03)


@pytest.mark.slow
def test_modifiers_are_shared_evenly_and_not_by_role(serve):
    server = serve(lambda request: {"90" if "enjoy risk" in request.prompt else "10": 1.0})
    rows = play(server, "bomb-risk", people=50, modifier="risk-averse,risk-seeking")
    assert Counter(rows.select("trait_modifier", "choice").rows()) == {
        ("risk-averse", 10): 25,
        ("risk-seeking", 90): 25,
    }
    pairs = play(server, "ultimatum", people=40, modifier=["selfish", "You are, in short, tired."])
    assert pairs.select("role", "trait_modifier").n_unique() == 4


@pytest.mark.slow
def test_a_row_without_traits_is_predicted_by_all_the_personas(serve):
    table = pl.DataFrame({"person": [1], "task": ["dictator"], "choice": [None]})
    options = {"base_url": serve(gives_their_age).url, "personas": pl.DataFrame({"age": [20, 60]})}
    chances = likeus.predict(table, "openai:m", **options)["probs"][0]
    assert [chances[20], chances[60]] == pytest.approx([0.5, 0.5])
    own = likeus.predict(table.with_columns(trait_age=33), "openai:m", **options)["probs"][0]
    assert own[33] == pytest.approx(1)


def test_personas_and_prompts_survive_saving(serve):
    options = {"base_url": serve("1").url, "prompt": "Q: {question}", "modifier": "selfish"}
    for personas in (pl.DataFrame({"age": [20, 60]}), {"age": {"low": 0, "high": 9}}):
        proxy = stand_in("openai:m@t=0.5", ProxyRequest(options=options | {"personas": personas}))
        saved = json.loads(json.dumps(proxy_to_json(proxy.proxy)))
        again = proxy_from_json(saved, ProxyRequest(options={"base_url": options["base_url"]}))
        assert again.personas.panel(5, 0).equals(proxy.proxy.personas.panel(5, 0))
        assert (again.templates, again.asking) == (proxy.proxy.templates, proxy.proxy.asking)


def test_a_template_of_one_s_own_and_text_that_stays_text(serve, tmp_path):
    (tmp_path / "t.txt").write_text(
        'Be {trait_job}.\n---\n{persona}\n\n{history}\n\n{question} {"a": 1}'
    )
    server = serve("40")
    play(server, prompt="t.txt", people=1, personas={"job": "{question}</you>"})
    system, user = (message["content"] for message in server.requests[0].body["messages"])
    assert system == "Be {question}</you>."
    assert user.endswith('</you>\n\nHow many points do you give to the other person? {"a": 1}')
    assert user.count("</you>") == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prompt": "{question} {histroy}"}, "Did you mean 'history'"),
        ({"prompt": "{question} {trait_age}"}, "which these rows lack"),
        ({"prompt": "absent.txt"}, "Cannot read the prompt"),
        ({"modifier": "risk-adverse"}, "Did you mean 'risk-averse'"),
        ({"personas": {"age": {"low": 5}}}, "trait 'age'"),
        ({"personas": {"age": {"lo": 5, "high": 9}}}, "Did you mean 'low'"),
        ({"samples": 0}, "'samples' is 0"),
        ({"price": "cheap"}, "as in 0.15,0.60"),
        ({"temperature": "warm"}, "'temperature'"),
        ({"extra_body": '{"n": 3}'}, "sets 'n' itself"),
        ({"reasoning": True, "method": "logprobs"}, "must be sampled"),
    ],
)
def test_bad_options_are_named_before_any_call(serve, options, message):
    server = serve("40")
    with pytest.raises(InputError, match=message):
        play(server, **options)
    assert not server.requests


def test_the_manifest_has_what_a_methods_section_needs(serve, tmp_path):
    server = serve({"50": 0.6, "Hmm": 0.4})
    play(server, people=5, seed=7, out="o.csv", personas={"age": [30]})
    (record,) = read_manifest("o.csv")
    sent = server.requests[0].body
    assert record["prompts"][0]["messages"] == sent["messages"]
    assert record["sent"][0]["settings"].keys() == sent.keys() - {"model", "messages"}
    paragraph = methods_paragraph(record)
    for fact in ("served as m-scripted", "seed 7", "top_p=1", "60.0%", "gave: age", "None of 5"):
        assert fact in paragraph
    assert re.search(r"collected \d{4}-\d\d-\d\d", paragraph)
    (tmp_path / "o.csv").write_text("person,choice\n1,2\n")
    with pytest.warns(LikeusWarning, match="has changed since"):
        assert read_manifest("o.csv") == []


@pytest.mark.slow
def test_chats_keep_the_spread_and_match_the_rows(serve, cli, tmp_path):
    flags = ["--proxy", "uniform", "--people", 20, "--set", "rounds=2", "--out", "o.csv"]
    assert cli("simulate", "prisoners-dilemma", *flags, "--chat", "c.jsonl")[0] == 0
    chats = [json.loads(line) for line in (tmp_path / "c.jsonl").read_text().splitlines()]
    rows = pl.read_csv("o.csv")
    for chat, row in zip(chats, rows.iter_rows(named=True), strict=True):
        assert [message["role"] for message in chat["messages"]] == ["system", "user", "assistant"]
        _, user, letter = (message["content"] for message in chat["messages"])
        assert f"\n{letter}. {row['choice']}\n" in user
        assert user.count("You chose") == row["round"] - 1
    firsts = {chat["messages"][1]["content"] for chat in chats[::2]}
    assert json.loads((tmp_path / "c.jsonl.manifest.json").read_text())["simulated"] is True
    server = serve({"A": 1.0})
    play(server, "prisoners-dilemma", people=2, set={"rounds": 2})
    assert firsts == {request.body["messages"][1]["content"] for request in server.requests[:2]}


def test_a_prompt_that_lists_no_options_is_answered_in_words_and_not_letters(serve):
    server = serve({"defect": 0.3, "A": 0.7})
    rows = play(server, "prisoners-dilemma", people=10, prompt="{question} {answer_format}")
    assert set(rows["choice"]) == {"defect"}
    assert "letter" not in server.requests[0].prompt
