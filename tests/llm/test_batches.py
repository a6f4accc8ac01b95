"""The makers' batch interfaces, through their SDKs, against a scripted server."""

import json
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing

import pytest

import likeus
from benchmarks.scripted_server import Response, completion
from likeus.core.errors import InputError, RunStopped
from likeus.proxies.llm import model
from likeus.proxies.llm.backends.batches import BatchInterface
from likeus.proxies.llm.manifest import read_manifest
from likeus.proxies.llm.spending import batching

pytestmark = pytest.mark.slow
both_makers = pytest.mark.parametrize("proxy", ["openai:m", "anthropic:m"])
AGES = {"age": {"low": 0, "high": 10**6}}


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(batching, "FIRST_POLL", 0.001)
    monkeypatch.setattr(batching, "SECONDS_TO_APPEAR", 0.05)


def by_prompt(request):
    """It depends on the person, so a reply given to the wrong one would show."""
    reply = completion(request, str(zlib.crc32(request.prompt.encode()) % 21))
    names = ("input_tokens", "output_tokens", "prompt_tokens", "completion_tokens")
    reply.body["usage"] = dict(zip(names, (300, 60, 300, 60), strict=True))
    return reply


def play(server, proxy="openai:m", task="dictator", people=10, **options):
    usual = {"method": "sample", "batch": True, "personas": AGES, "out": "o.csv"}
    return likeus.simulate(task, proxy, people=people, base_url=server.url, **usual | options)


def sizes(server):
    return [batch["request_counts"]["succeeded"] for batch in server.batches.made]


@both_makers
def test_a_game_of_several_rounds_gives_the_same_rows_at_half_the_price(serve, proxy):
    server = serve(by_prompt)
    game = {"task": "public-goods", "people": 8, "set": {"rounds": 3}, "price": "1,5"}
    plans = [play(server, proxy, dry_run=True, batch=way, **game) for way in (False, True)]
    assert plans[1]["cost"].sum() == pytest.approx(plans[0]["cost"].sum() / 2)
    rows = play(server, proxy, **game)
    assert (sizes(server), len(server.requests)) == ([7, 8, 8], 24)
    usage = read_manifest("o.csv")[0]["usage"]
    assert (usage["calls"], usage["cost"]) == (24, pytest.approx((1 + 23 / 2) * 600 / 1e6))
    assert rows.equals(play(server, proxy, batch=False, max_calls=0, **game))
    assert rows.equals(play(server, proxy, batch=False, cache="other.sqlite", **game))


def test_log_probabilities_come_in_batches_too(serve):
    server = serve({"40": 0.5, "50": 0.5})
    assert set(play(server, method="auto")["llm_method"]) == {"logprobs"}
    assert sizes(server) == [9]


class Killed(BaseException):
    """Nothing handles it, so the cache is left as a kill would leave it."""


@both_makers
@pytest.mark.parametrize("done", [False, True])
@pytest.mark.parametrize("step", ["upload", "create", "state", "results"])
def test_nothing_is_paid_twice_wherever_a_run_ends(serve, monkeypatch, proxy, step, done):
    server = serve(by_prompt)
    # A batch of the same size from another cache is not mistaken for the lost one.
    play(server, proxy, cache="other.sqlite", seed=1)
    (kind,) = (k for k in BatchInterface.__subclasses__() if k.__name__.lower()[0] == proxy[0])
    real = getattr(kind, step)

    def dying(*arguments):
        if done:
            real(*arguments)
        raise Killed

    with monkeypatch.context() as patch:
        patch.setattr(kind, step, dying)
        with pytest.raises(Killed):
            play(server, proxy)
    rows = play(server, proxy)
    assert len(server.requests) == 10 + 10
    assert rows.equals(play(server, proxy, batch=False, cache="fresh.sqlite"))


def test_a_command_that_is_killed_while_its_batch_is_made_resumes_without_the_flag(serve):
    server = serve(by_prompt)
    flags = ["--proxy", "anthropic:m", "--base-url", server.url, "--people", "10", "--batch"]
    with subprocess.Popen([sys.executable, "-m", "likeus", "simulate", "dictator", *flags]) as run:
        server.batches.hook = lambda step, done: run.kill() if done else None
        assert run.wait(120) != 0
    server.batches.hook = lambda step, done: None
    rows = play(server, "anthropic:m", personas=None, batch=False, max_calls=0)
    assert (rows["choice"].count(), len(server.requests)) == (10, 10)


@both_makers
@pytest.mark.parametrize("done", [False, True])
def test_after_a_server_error_a_batch_is_sent_again_only_if_it_was_not_made(serve, proxy, done):
    server, faults = serve(by_prompt), {"create": 1, "poll": 2, "download": 1}

    def hook(step, after):
        if after == done and faults.get(step):
            faults[step] -= 1
            return Response(502, "Bad gateway")
        return None

    server.batches.hook = hook
    assert play(server, proxy, max_calls=10)["choice"].count() == 10
    assert (sizes(server), any(faults.values())) == ([9], False)


@both_makers
def test_batches_keep_to_the_budget(serve, proxy):
    server = serve(by_prompt)
    with pytest.raises(RunStopped, match="--max-cost"):
        play(server, proxy, people=100, price="100,500", max_cost=1)
    spent = sum(0.03 if request.batched else 0.06 for request in server.requests)
    assert 0.9 < spent <= 1
    before = len(server.requests)
    with pytest.raises(RunStopped, match="--max-calls 7 is spent"):
        play(server, proxy, people=100, max_calls=7)
    assert len(server.requests) == before + 7


def test_thinking_beyond_the_limit_is_met_in_a_small_batch(serve):
    def script(request):
        reply = completion(request, "40")
        total = 102 + 2000 * request.batched
        reply.body["usage"] = {"prompt_tokens": 100, "completion_tokens": 2, "total_tokens": total}
        return reply

    server = serve(script)
    with pytest.raises(RunStopped, match="--max-cost"):
        play(server, people=200, price="1,10", max_cost=0.2)
    assert 0.15 < sum(0.01006 for request in server.requests if request.batched) <= 0.2


@both_makers
def test_only_the_requests_that_failed_are_sent_again(serve, proxy):
    busy = Response(500, {"type": "error", "error": {"type": "api_error", "message": "Oops"}})
    server = serve(lambda request: busy if request.number in (3, 4) else by_prompt(request))
    assert play(server, proxy)["choice"].count() == 10
    assert sizes(server) == [9, 2]
    server.script = lambda request: busy if request.batched else "40"
    with pytest.raises(RunStopped, match=r"3 batches with no reply.*Oops"):
        play(server, proxy, seed=1)


@both_makers
def test_a_request_that_is_rejected_stops_the_run_and_the_others_are_kept(serve, proxy):
    long = Response(400, {"error": {"type": "invalid_request_error", "message": "Too long"}})
    server = serve(lambda request: long if request.number >= 9 else "40")
    with pytest.raises(InputError, match="Too long"):
        play(server, proxy)
    server.script, before = "40", len(server.requests)
    play(server, proxy)
    assert (sizes(server), len(server.requests)) == ([9], before + 1)


def test_a_batch_beyond_the_queue_is_halved_and_a_cancelled_one_ends_the_run(serve):
    server = serve(by_prompt)
    full = {"status": "failed", "errors": {"data": [{"code": "token_limit_exceeded"}]}}
    server.batches.hook = lambda step, _: (
        Response(200, full) if step == "poll" and sizes(server)[-1] > 5 else None
    )
    assert play(server)["choice"].count() == 10
    assert sizes(server) == [9, 4, 4, 1]
    cancelled = Response(200, {"status": "cancelled"})
    server.batches.hook = lambda step, _: cancelled if step == "poll" else None
    with pytest.raises(RunStopped, match="cancelled"):
        play(server, seed=1)


def test_a_small_batch_goes_first_to_show_whether_replies_need_more_room(serve, monkeypatch):
    monkeypatch.setattr(model, "TRIAL_CALLS", 4)

    def script(request):
        cut = request.number % 4 == 3 and request.body["max_tokens"] <= 64
        return completion(request, "40", finish="length" if cut else "stop")

    server = serve(script)
    assert play(server, people=30)["choice"].count() == 30
    assert sizes(server) == [4, 4, 26]


def test_a_server_without_batches_is_named_and_nothing_is_left_open(serve):
    server = serve("40")
    server.batches.hook = lambda step, _: Response(404, "Not found") if step == "create" else None
    with pytest.raises(InputError, match="leave out --batch"):
        play(server)
    server.batches.hook = lambda *_: Response(401, "Not to be asked")
    assert play(server, batch=False)["choice"].count() == 10


def test_a_cache_from_before_batches_is_used_and_keeps_its_form(serve):
    server = serve({"40": 1.0})
    options = {"method": "auto", "personas": None, "cache": "c.sqlite"}
    rows = play(server, **options)
    with closing(sqlite3.connect("c.sqlite")) as db:
        db.execute("DROP TABLE batches")
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
        assert len(json.loads(db.execute("SELECT reply FROM replies").fetchone()[0])) == 11
    assert play(server, max_calls=0, **options).equals(rows)
    play(server, **options | {"personas": AGES})
    assert sizes(server) == [9]
