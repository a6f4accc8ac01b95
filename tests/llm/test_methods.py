"""The three ways to get a distribution, against scripted servers whose truth is known."""

import json
import random
import re

import numpy as np
import polars as pl
import pytest

import likeus
from benchmarks.scripted_server import completion
from likeus.core.errors import InputError, LikeusWarning
from likeus.proxies.llm.manifest import methods_paragraph, read_manifest

ONE_GIVER = pl.DataFrame({"person": ["a"], "task": ["dictator"], "choice": [None]})
ONE_PRISONER = ONE_GIVER.with_columns(task=pl.lit("prisoners-dilemma"))


def predicted(server, table=ONE_GIVER, **options):
    row = likeus.predict(table, "openai:m", base_url=server.url, **options).row(0, named=True)
    return dict(zip(row["options"], row["probs"], strict=True)), row


def letter_of(option, request):
    return re.search(rf"^(\w)\. {option}$", request.prompt, re.MULTILINE)[1]


def model_of(replies, split, continues=True):
    """A script that writes whole replies, with the given chances, one token at a time."""
    paths = {(*split(text), ""): chance for text, chance in replies.items()}

    def script(request):
        last = request.body["messages"][-1]
        start = last["content"] if continues and last["role"] == "assistant" else ""
        draw, written, tokens = random.Random(request.body["seed"]), start, []
        while True:
            following = {}
            for path, chance in paths.items():
                for place, token in enumerate(path):
                    if "".join(path[:place]) == written:
                        following[token] = following.get(token, 0) + chance
            following = {t: chance / sum(following.values()) for t, chance in following.items()}
            (token,) = draw.choices(list(following), list(following.values()))
            tokens.append((token, following))
            if not token:
                return completion(request, written.removeprefix(start), tokens=tokens)
            written += token

    return script


def test_identical_situations_share_one_call_and_a_rerun_makes_none(serve):
    server = serve({"50": 0.5, " 50": 0.1, "20": 0.2, "Well": 0.2})
    rows = likeus.simulate("dictator", "openai:m", people=2000, base_url=server.url)
    assert len(server.requests) == 1
    assert (rows["choice"] == 50).mean() == pytest.approx(0.75, abs=0.03)
    assert rows["llm_valid_share"][0] == pytest.approx(0.8)
    assert rows["llm_method"].unique().to_list() == ["logprobs"]
    assert likeus.simulate("dictator", "openai:m", people=2000, base_url=server.url).equals(rows)
    assert len(server.requests) == 1


@pytest.mark.slow
def test_without_logprobs_each_person_is_a_draw_of_their_own(serve):
    server = serve(lambda request: str(request.body["seed"] % 101))
    rows = likeus.simulate("dictator", "openai:m", people=40, base_url=server.url, out="a.csv")
    assert len(server.requests) == 1 + 40
    assert len({request.body["seed"] for request in server.requests}) == 41
    assert rows["choice"].n_unique() > 25
    assert read_manifest("a.csv")[0]["overall"]["methods"] == {"sample": 40}
    more = likeus.simulate("dictator", "openai:m", people=45, base_url=server.url)
    assert len(server.requests) == 1 + 45
    assert more.head(40).equals(rows)
    with pytest.raises(InputError, match="gives no log-probabilities"):
        predicted(server, method="logprobs")


def test_sampling_asks_for_the_whole_distribution(serve):
    server = serve("40")
    predicted(server, method="sample", samples=3)
    assert len(server.requests) == 3
    for request in server.requests:
        sent = request.body
        assert (sent["temperature"], sent["top_p"], sent["top_k"], sent["min_p"]) == (1, 1, -1, 0)
        assert "n" not in sent


def test_options_of_several_tokens_are_walked_to_their_end(serve):
    truth = {"1": 0.1, "10": 0.3, "100": 0.2, "15": 0.05, "50.": 0.15, "500": 0.1, "5 or 6": 0.1}
    chances, row = predicted(serve(model_of(truth, list)))
    for amount, chance in {1: 0.1, 10: 0.3, 100: 0.2, 15: 0.05, 50: 0.15, 5: 0}.items():
        assert chances[amount] == pytest.approx(chance / 0.8, abs=1e-4)
    assert row["llm_valid_share"] == pytest.approx(0.8)


def test_ten_and_a_hundred_are_told_apart_when_ten_is_one_token(serve):
    script = model_of({"10": 0.1, "100": 0.2, "50": 0.7}, lambda text: re.findall("..?", text))
    chances, _ = predicted(serve(script))
    assert [chances[10], chances[100], chances[50]] == pytest.approx([0.1, 0.2, 0.7], abs=1e-4)


@pytest.mark.slow
def test_a_server_that_cannot_be_walked_is_sampled(serve):
    server = serve(model_of({"10": 0.3, "15": 0.2, "50": 0.3, "55": 0.2}, list, continues=False))
    chances, row = predicted(server, samples=200)
    assert row["llm_method"] == "sample"
    assert chances[10] == pytest.approx(0.3, abs=0.1)
    assert chances[1] < 0.001


def test_options_beyond_the_list_are_below_its_last_entry_and_not_impossible(serve):
    truth = {str(n): 0.045 if n % 5 == 0 and n else 0.1 / 81 for n in range(101)}

    def capped(request):
        request.body["top_logprobs"] = min(request.body.get("top_logprobs", 0), 20)
        return truth

    with pytest.warns(LikeusWarning, match="spread evenly"):
        chances, _ = predicted(serve(capped))
    assert list(chances.values()) == pytest.approx(list(truth.values()), abs=1e-6)


def test_a_longer_list_is_asked_for_where_the_server_has_one(serve):
    weights = np.random.default_rng(0).dirichlet(np.ones(101))
    server = serve({str(n): weight for n, weight in enumerate(weights)})
    chances, _ = predicted(server)
    assert list(chances.values()) == pytest.approx(weights, abs=1e-6)


def test_the_list_is_widened_where_it_shows_one_digit_among_words(serve):
    words = {f"{letter}x": 0.035 for letter in "abcdefghijklmnopqrstuvw"}
    truth = {"10": 0.04, "100": 0.04, "20": 0.03, "50": 0.03, "55": 0.003, "70": 0.03}
    chances, _ = predicted(serve(model_of(words | truth, list)), method="logprobs")
    assert chances[50] == pytest.approx(0.03 / sum(truth.values()), abs=0.01)


def test_minus_9999_is_not_a_probability(serve):
    chances, _ = predicted(serve({"50": 0.9, "40": 0.09, "30": 0.0}))
    assert chances[30] == pytest.approx(chances[31])
    assert 0 < chances[30] < 0.09


@pytest.mark.slow
def test_rotation_cancels_a_liking_for_the_first_option_and_reports_it(serve):
    def biased(request):
        cooperate = letter_of("cooperate", request)
        share = 0.8 if cooperate == "A" else 0.4
        return {cooperate: share, letter_of("defect", request): 1 - share}

    server = serve(biased)
    with pytest.warns(LikeusWarning, match="40.0 percentage points more often"):
        chances, _ = predicted(server, ONE_PRISONER, out="p.csv")
    assert chances["cooperate"] == pytest.approx(0.6)
    assert len(server.requests) == 2
    assert read_manifest("p.csv")[0]["overall"]["order_bias"] == pytest.approx(0.4)
    chances, _ = predicted(server, ONE_PRISONER, method="sample", samples=300, out="p.csv")
    figures = read_manifest("p.csv")[0]["overall"]
    assert chances["cooperate"] == pytest.approx(0.6, abs=0.08)
    assert figures["order_bias"] == pytest.approx(0.4, abs=0.15)
    assert 0.02 < figures["order_bias_by_chance"] < 0.07


def test_scales_keep_their_order(serve, tmp_path):
    study = tmp_path / "s.toml"
    study.write_text('[[tasks]]\nname="q"\n[[tasks.items]]\nname="i"\ntext="Agree?"\npoints=5')
    server = serve("3")
    likeus.simulate(study, "openai:m", people=10, method="sample", base_url=server.url)
    assert all("1, 2, 3, 4, 5" in request.prompt for request in server.requests)


def test_the_change_between_paraphrases_is_reported(serve):
    server = serve(lambda request: {"80" if "volunteer" in request.prompt else "50": 1.0})
    chances, _ = predicted(server, paraphrases=2, out="p.csv")
    (record,) = read_manifest("p.csv")
    assert chances[80] == pytest.approx(0.5, abs=1e-4)
    assert record["overall"]["paraphrase_change"] == pytest.approx(0.3, abs=1e-4)
    assert "0.300 apart" in methods_paragraph(record)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('{"0": 20, "50": 70, "100": 10}', 0.7),
        ('Sure:\n```json\n{"0": 0.25, "50": 0.75}\n```', 0.75),
        ('{"0": "40%", "50": "60%"}', 0.6),
        ('{"0": 20, "50": 20}', None),
        ('{"0-20": 50, "50": 50}', None),
        ('{"0": -50, "50": 150}', None),
        ("50", None),
    ],
)
def test_a_stated_distribution(serve, reply, expected):
    rows = likeus.predict(ONE_GIVER, "openai:m", method="stated", base_url=serve(reply).url)
    if expected is None:
        assert (rows["probs"][0], rows["llm_status"][0]) == (None, "unreadable")
    else:
        assert rows["probs"][0][50] == pytest.approx(expected)


def test_reasoning_is_asked_for_and_kept(serve):
    said = "Half is 50, but I need money.\nAnswer: 20"
    server = serve(lambda request: completion(request, said, reasoning_content="Hmm."))
    rows = likeus.simulate("dictator", "openai:m", people=2, reasoning=True, base_url=server.url)
    assert rows.select("choice", "llm_reply", "llm_reasoning").rows() == [(20, said, "Hmm.")] * 2
    assert len(server.requests) == 2
    assert "Think it over" in server.requests[0].prompt


@pytest.mark.slow
def test_a_sweep_of_temperatures(serve, cli, tmp_path):
    server = serve({"50": 0.8, "20": 0.2})
    flags = ["--proxy", "openai:m", "--base-url", server.url, "--temperature", "0.5,1"]
    assert cli("simulate", "dictator", *flags, "--people", 3000, "--out", "t.csv")[0] == 0
    shares = pl.read_csv("t.csv").group_by("source").agg((pl.col("choice") == 50).mean())
    expected = {"openai:m@t=0.5": 0.64 / 0.68, "openai:m@t=1": 0.8}
    assert dict(shares.rows()) == pytest.approx(expected, abs=0.02)
    assert cli("simulate", "dictator", *flags, "--people", 2, "--method", "sample")[0] == 0
    assert [request.body["temperature"] for request in server.requests[1:]] == [0.5, 0.5, 1, 1]
    assert len(json.loads((tmp_path / "t.csv.manifest.json").read_text())["models"]) == 2


@pytest.mark.slow
def test_a_repeated_game_shows_each_person_their_own_past(serve):
    def tit_for_tat(request):
        last = re.findall(r"The other player chose (\w+)", request.prompt)
        return (
            letter_of(last[-1], request)
            if last
            else letter_of(["cooperate", "defect"][request.number % 2], request)
        )

    rows = likeus.simulate(
        "prisoners-dilemma",
        "anthropic:m",
        people=12,
        set={"rounds": 3},
        base_url=serve(tit_for_tat).url,
    )
    copied = rows.with_columns(before=pl.col("outcome_other_choice").shift().over("person"))
    later = copied.filter(pl.col("round") > 1)
    assert later.height == 24
    assert later["choice"].n_unique() == 2
    assert (later["choice"] == later["before"]).all()


def test_a_prediction_never_sees_its_own_answer_or_another_column(serve):
    table = pl.DataFrame(
        {"person": ["p-9", "p-9"], "round": [1, 2], "choice": [37, 73], "secret": ["x-ray"] * 2}
    )
    server = serve({"50": 1.0})
    likeus.predict(table, "openai:m", task="dictator", base_url=server.url)
    first, second = (request.prompt for request in server.requests)
    assert "37" not in first
    assert "You chose 37" in second
    assert not re.search("73|x-ray|p-9", first + second)


def test_a_task_with_no_wording_is_an_error(serve):
    table = pl.DataFrame({"person": [1, 2], "task": ["mine"] * 2, "choice": ["x", "y"]})
    with pytest.raises(InputError, match="has no wording"):
        predicted(serve("x"), table)
