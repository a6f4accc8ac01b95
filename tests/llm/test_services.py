"""What particular services do, in their own words, played by a scripted server."""

import random

import pytest

import likeus
from benchmarks.scripted_server import Response, completion
from likeus.core.errors import InputError, LikeusWarning, RunStopped
from likeus.proxies.llm.backends.servers import OpenAiServer
from likeus.proxies.llm.manifest import read_manifest
from likeus.proxies.llm.model import LanguageModel

pytestmark = pytest.mark.slow

KEY = "sk-invented-0123456789"
STORY = "A long story. " * 200


def play(server, people=3, proxy="openai:m", task="dictator", **options):
    options = {"base_url": server.url, "out": "o.csv"} | options
    return likeus.simulate(task, proxy, people=people, **options)


def usage():
    return read_manifest("o.csv")[0]["usage"]


def error(status, message, **fields):
    return Response(status, {"error": {"message": message, **fields}})


def using(**tokens):
    def script(request):
        reply = completion(request, "40")
        reply.body["usage"] = tokens
        return reply

    return script


def test_thinking_that_only_the_total_counts_is_within_the_budget(serve):
    server = serve(using(prompt_tokens=100, completion_tokens=2, total_tokens=2100))
    with pytest.raises(RunStopped, match="--max-cost"):
        play(server, 100, method="sample", price="1,10", max_cost=0.2, concurrency=16)
    assert 0.15 < len(server.requests) * (100 * 1 + 2000 * 10) / 1e6 <= 0.2


def thinking(share, tokens):
    """Claude, with the text of its thinking omitted. It gives 10 after thinking, and else 50."""

    def script(request):
        if random.Random(request.number).random() >= share:
            return "50"
        fits = request.body["max_tokens"] > tokens
        reply = completion(request, "10" if fits else None, finish="stop" if fits else "length")
        reply.body["content"].insert(0, {"type": "thinking", "thinking": "", "signature": "x"})
        return reply

    return script


def test_answers_that_follow_thinking_keep_their_share(serve):
    server = serve(thinking(0.5, 900))
    with pytest.warns(LikeusWarning, match="thinks before it answers"):
        rows = play(server, 300, "anthropic:m", concurrency=1)
    assert rows["choice"].null_count() == 0
    assert (rows["choice"] == 10).mean() == pytest.approx(0.5, abs=0.06)
    assert len(server.requests) < 300 + 20
    assert play(server, 300, "anthropic:m", max_calls=0).equals(rows)


def test_a_late_cut_redraws_what_follows_it_and_nothing_before(serve):
    def script(request):
        cut = request.number == 40
        return completion(
            request, str(request.body["max_tokens"] // 8), finish="length" if cut else "stop"
        )

    server = serve(script)
    rows = play(server, 60, method="sample", concurrency=1)
    assert (rows["choice"].to_list(), len(server.requests)) == ([8] * 40 + [64] * 20, 61)


def test_under_a_fixed_limit_a_cut_draw_is_missing_and_is_not_replaced(serve):
    server = serve(thinking(0.5, 900))
    with pytest.warns(LikeusWarning, match="cut off"):
        rows = play(server, 40, "anthropic:m", max_tokens=64)
    thought = sum(random.Random(number).random() < 0.5 for number in range(40))
    assert ((rows["llm_status"] == "cut off").sum(), len(server.requests)) == (thought, 40)


def test_more_room_stops_at_the_server_s_context(serve):
    def script(request):
        if request.body["max_tokens"] > 1500:
            return error(
                400, "'max_tokens' is too large: this model's maximum context length is 2048"
            )
        return (
            "40" if request.body["max_tokens"] > 600 else completion(request, None, finish="length")
        )

    assert play(serve(script), method="sample")["choice"].to_list() == [40] * 3


def test_a_model_that_never_stops_writing_gets_more_room_only_once(serve):
    server = serve(lambda request: completion(request, "40 and 40 and", finish="length"))
    assert set(play(server, method="sample", concurrency=1)["llm_status"]) == {"cut off"}
    assert [request.body["max_tokens"] for request in server.requests] == [64, 512, 512, 512]


def test_free_text_gets_room_to_think(serve):
    model = LanguageModel("anthropic:m", {"base_url": serve(thinking(1, 900)).url})
    assert model.write(["Why?"]) == ["10"]


def test_a_403_for_log_probabilities_leads_to_sampling(serve):
    refusal = error(403, "You are not allowed to request logprobs from this model")
    rows = play(serve(lambda request: refusal if "logprobs" in request.body else "40"))
    assert rows.select("choice", "llm_method").rows() == [(40, "sample")] * 3


@pytest.mark.parametrize("status", [403, 200])
def test_a_flagged_prompt_is_a_refusal(serve, status):
    flagged = {"reasons": ["violence"], "flagged_input": "..."}
    fault = error(status, "Your chosen model requires moderation", code=403, metadata=flagged)
    server = serve(lambda request: fault if "selfish" in request.prompt else "40")
    rows = play(server, 2, personas={"kind": ["selfish"]}, retries=0)
    assert set(rows["llm_status"]) == {"refused"}


def test_another_403_gives_its_own_cause(serve):
    server = serve(error(403, "Country, region, or territory not supported"))
    with pytest.raises(InputError, match="territory not supported") as caught:
        play(server)
    assert ("key" in str(caught.value), len(server.requests)) == (False, 1)


def test_a_400_about_the_output_limit_is_a_reply_cut_off(serve):
    fault = error(
        400,
        "Could not finish the message because max_tokens or model output limit was reached. "
        "Please try again with higher max_tokens.",
    )
    server = serve(lambda request: fault if request.body["max_tokens"] < 1000 else "40")
    assert play(server)["choice"].to_list() == [40] * 3


def test_a_probe_below_the_server_s_least_limit_is_lengthened(serve):
    fault = error(
        400, "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16."
    )
    server = serve(lambda request: fault if request.body["max_tokens"] < 16 else "40")
    assert play(server)["choice"].to_list() == [40] * 3


@pytest.mark.parametrize("in_choice", [False, True])
def test_an_error_inside_a_200_means_what_its_code_means(serve, in_choice):
    def inside(code, message, **more):
        fault = {"error": {"code": code, "message": message, **more}}
        choice = {"message": {"content": "4"}, "finish_reason": "error", **fault}
        return Response(200, {"choices": [choice]} if in_choice else fault)

    for fault, kind, cause in [
        (inside(402, "Add more"), RunStopped, "quota is used up"),
        (inside(401, "Expired"), InputError, "key was not accepted"),
    ]:
        server = serve(fault)
        with pytest.raises(kind, match=cause):
            play(server)
        assert len(server.requests) == 1
    limited = serve(lambda request: inside(429, "Slow down") if request.number < 4 else "40")
    assert play(limited, 1)["choice"].to_list() == [40]
    unknown = inside(400, "Provider returned error", metadata={"raw": "Unknown field: seed"})
    picky = serve(lambda request: unknown if "seed" in request.body else "40")
    play(picky, 1, method="sample")
    assert (len(picky.requests), "top_k" in picky.requests[1].body) == (2, True)


@pytest.mark.parametrize(
    "fault",
    [
        error(400, "You have reached your specified API usage limits. You will regain access."),
        error(400, "You have reached your specified workspace API usage limits."),
        error(429, "Stopped", details={"error_code": "enforced_spend_limit_reached"}),
    ],
)
def test_anthropic_s_spend_limit_stops_the_run_under_its_own_name(serve, fault):
    server = serve(fault)
    with pytest.raises(RunStopped, match="spend limit"):
        play(server, proxy="anthropic:m", temperature=0.5)
    assert len(server.requests) == 1


def test_an_unexplained_rejection_is_not_blamed_on_the_temperature(serve):
    with pytest.raises(InputError, match="This organization is on hold") as caught:
        play(serve(error(400, "This organization is on hold")), 1, "anthropic:m", temperature=0.5)
    assert "temperature" not in str(caught.value)


@pytest.mark.parametrize("end", ["", "/", "/chat/completions"])
def test_azure_s_address_keeps_its_query(serve, monkeypatch, end):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server, path = serve({"40": 1.0}), "/openai/deployments/mine"
    play(server, base_url=f"{server.url.removesuffix('/v1')}{path}{end}?api-version=2024-10-21")
    assert server.requests[0].path == f"{path}/chat/completions?api-version=2024-10-21"
    assert server.requests[0].headers["api-key"] == KEY


@pytest.mark.parametrize(
    "message", ["System role not supported", "Conversation roles must alternate user/assistant"]
)
def test_a_model_without_a_system_role_gets_the_text_from_the_user(serve, message):
    def script(request):
        has_system = request.body["messages"][0]["role"] == "system"
        return error(400, message) if has_system else {"40": 1.0}

    server = serve(script)
    with pytest.warns(LikeusWarning, match="no system role"):
        assert play(server)["llm_method"][0] == "logprobs"
    first, second = (request.body for request in server.requests)
    whole = "\n\n".join(turn["content"] for turn in first["messages"])
    assert second == first | {"messages": [{"role": "user", "content": whole}]}


def survey(tmp_path):
    items = "".join(f'[[tasks.items]]\nname="q{i}"\ntext="Question {i}?"\n' for i in range(3))
    (tmp_path / "s.toml").write_text(f'[[tasks]]\nname="s"\nstimulus="{STORY}"\n{items}')
    (tmp_path / "p.csv").write_text("age\n20\n60\n")
    return {"task": "s.toml", "personas": "p.csv", "people": 2, "concurrency": 1}


def marked(request, mark):
    """Each start of the user's message that the server is asked to cache."""
    blocks = request.body["messages"][-1]["content"]
    ends = [i + 1 for i, block in enumerate(blocks) if mark in block]
    return ["".join(block["text"] for block in blocks[:end]) for end in ends]


def test_what_prompts_share_comes_first_and_is_marked_for_the_cache(serve, tmp_path):
    server = serve("4")
    play(server, proxy="anthropic:m", **survey(tmp_path))
    starts = [marked(request, "cache_control") for request in server.requests]
    assert [[text.strip() for text in some] for some in starts[:2]] == [[STORY.strip()]] * 2
    assert all(some[0] == starts[0][0] and some[1].endswith("</you>\n\n") for some in starts[2:])
    assert starts[2][1] == starts[4][1] != starts[3][1]
    assert "cache_control" not in server.requests[0].body


def test_openai_alone_gets_its_breakpoints_and_may_turn_them_down(serve, tmp_path, monkeypatch):
    other = serve("4")
    play(other, method="sample", **survey(tmp_path))
    assert "cache" not in str([request.body for request in other.requests])
    old = error(400, "prompt_cache_breakpoint is not supported on this model")
    server = serve(lambda request: old if "prompt_cache" in str(request.body) else "4")
    monkeypatch.setattr(OpenAiServer, "default_url", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert play(server, method="sample", **survey(tmp_path))["choice"].count() == 6
    assert marked(server.requests[0], "prompt_cache_breakpoint")[0].startswith("A long story")
    assert len(server.requests) == 1 + 6


def test_cached_tokens_have_their_own_price(serve):
    details = {"cached_tokens": 800}
    openai = using(prompt_tokens=1000, completion_tokens=10, prompt_tokens_details=details)
    play(serve(openai), 1, method="sample", price="2,10,0.5")
    assert usage()["cost"] == pytest.approx((200 * 2 + 800 * 0.5 + 10 * 10) / 1e6)
    cache = {"cache_read_input_tokens": 800, "cache_creation_input_tokens": 100}
    anthropic = using(input_tokens=100, output_tokens=10, **cache)
    play(serve(anthropic), 1, "anthropic:claude-haiku-4-5", max_cost=1)
    assert (usage()["input_tokens"], usage()["cached_tokens"]) == (1000, 800)
    assert usage()["cost"] == pytest.approx((100 * 1 + 800 * 0.1 + 100 * 1.25 + 10 * 5) / 1e6)
