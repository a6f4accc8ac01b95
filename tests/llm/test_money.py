"""The cache, the budgets, resuming, and where a key may go."""

import json
import pickle
import signal
import subprocess
import sys
import threading
import time

import polars as pl
import pytest

import likeus
from benchmarks.scripted_server import Response, completion
from likeus.core.errors import InputError, RunStopped
from likeus.core.proxy import ProxyRequest
from likeus.engine.standin import stand_in
from likeus.files import archive
from likeus.proxies.llm.backends.calls import Reply
from likeus.proxies.llm.manifest import read_manifest
from likeus.proxies.llm.model import LanguageModel
from likeus.proxies.llm.spending.store import ReplyStore

KEY = "sk-invented-0123456789"
PILOT = pl.DataFrame({"person": range(12), "task": ["dictator"] * 12, "choice": [0, 50, 40] * 4})


def by_seed(request):
    return str(request.body["seed"] % 101)


def play(server, people=10, proxy="openai:m", **options):
    options = {"method": "sample", "base_url": server.url} | options
    return likeus.simulate("dictator", proxy, people=people, **options)


def command(server, out, *more):
    flags = ["--proxy", "openai:m", "--method", "sample", "--base-url", server.url, "--out", out]
    return subprocess.Popen(
        [sys.executable, "-m", "likeus", "simulate", "dictator", "--people", "40", *flags, *more],
        stderr=subprocess.DEVNULL,
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"proxy": "openai:other"},
        {"temperature": 0.7},
        {"max_tokens": 9},
        {"modifier": "selfish"},
        {"extra_body": '{"provider": "x"}'},
        {"reasoning": True},
        {"set": {"stakes": 200}},
    ],
)
def test_whatever_changes_an_answer_changes_the_key(serve, change):
    server = serve(by_seed)
    play(server, 2)
    play(server, 2, concurrency=1, timeout=5, max_calls=0)
    play(server, 2, **change)
    assert len(server.requests) == 4


def test_another_server_is_another_key(serve):
    assert [play(serve(said), 1)["choice"][0] for said in ("10", "20")] == [10, 20]


def test_concurrency_is_bounded_and_used(serve):
    lock, flying, most = threading.Lock(), [0], [0]
    three = threading.Barrier(3, timeout=30)

    def script(request):
        with lock:
            flying[0] += 1
            most[0] = max(most[0], flying[0])
        if 1 <= request.number <= 3:
            three.wait()
        time.sleep(0.005)
        with lock:
            flying[0] -= 1
        return "40"

    play(serve(script), 30, concurrency=3)
    assert most == [3]


@pytest.mark.slow
def test_max_calls_is_hard_counts_failures_and_can_be_resumed(serve):
    server = serve(lambda r: Response(500, "Oops") if r.number == 2 else by_seed(r))
    with pytest.raises(RunStopped, match="--max-calls 7 is spent"):
        play(server, 20, max_calls=7)
    assert len(server.requests) == 7
    assert play(server, 20, max_calls=14)["choice"].count() == 20
    assert len(server.requests) == 21


def test_max_cost_is_hard_even_if_every_reply_is_as_dear_as_can_be(serve):
    def dear(request):
        reply = completion(request, "40")
        tokens = len(request.prompt.encode()), request.body["max_tokens"]
        reply.body["usage"] = {"prompt_tokens": tokens[0], "completion_tokens": tokens[1]}
        costs.append((tokens[0] * 100 + tokens[1] * 400) / 1e6)
        return reply

    costs = []
    with pytest.raises(RunStopped, match=r"--max-cost \$1,"):
        play(serve(dear), 100, max_cost=1, price="100,400", concurrency=16)
    assert 1 - 2 * costs[0] < sum(costs) <= 1


def test_a_cost_limit_needs_a_price(serve):
    with pytest.raises(InputError, match="--max-cost needs the price"):
        play(serve("40"), max_cost=1)
    price = LanguageModel("openai:gpt-6-luna", {"base_url": serve("40").url}).price
    assert 0 < price.input < price.output < 10


def test_copies_of_a_proxy_and_models_of_one_run_share_a_budget(serve):
    server = serve("Hello")
    options = {"base_url": server.url, "max_calls": 5, "run": "one"}
    proxy = stand_in("openai:m", ProxyRequest(options=options)).proxy
    proxy.model.write(["a", "b"])
    pickle.loads(pickle.dumps(proxy)).model.write(["c", "d"])
    with pytest.raises(RunStopped):
        LanguageModel("openai:other", options).write(["e", "f"])
    assert len(server.requests) == 5


def test_free_text(serve):
    def script(request):
        cut = "long" in request.prompt
        return completion(request, f"Re {request.number}", finish="length" if cut else "stop")

    model = LanguageModel("openai:m", {"base_url": serve(script).url, "concurrency": 1})
    chat = [{"role": "user", "content": "hi"}]
    assert model.write(["hi", chat, "hi", "long"], draws=[0, 0, 1, 0]) == [
        "Re 0",
        "Re 0",
        "Re 1",
        None,
    ]


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_after_a_kill_only_the_calls_in_flight_are_paid_again(serve, stop):
    stuck, release = threading.Semaphore(0), threading.Event()

    def script(request):
        if request.number >= 15 and not release.is_set():
            stuck.release()
            release.wait(120)
        return by_seed(request)

    server = serve(script)
    with command(server, "o.csv", "--concurrency", "4") as process:
        try:
            assert all(stuck.acquire(timeout=120) for _ in range(4))
            process.send_signal(stop)
            assert process.wait(60) != 0
        finally:
            process.kill()
            release.set()
    resumed = play(server, 40)
    assert len(server.requests) == 40 + 4
    assert resumed.equals(play(server, 40, cache="fresh.sqlite"))


@pytest.mark.slow
def test_two_processes_share_a_cache_and_agree(serve, tmp_path):
    both = threading.Barrier(2, timeout=120)

    def script(request):
        if request.number < 2:
            both.wait()
        return str(request.number)

    server = serve(script)
    with command(server, "theirs.csv") as process:
        play(server, 40, out="ours.csv")
    assert process.returncode == 0
    assert (tmp_path / "ours.csv").read_text() == (tmp_path / "theirs.csv").read_text()


def test_a_file_that_is_no_cache_is_left_alone(serve, tmp_path):
    (tmp_path / "notes.txt").write_text("My notes. " * 100)
    with pytest.raises(InputError, match="Cannot use the cache"):
        play(serve("40"), cache="notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "My notes. " * 100


def test_the_first_reply_stored_stands(tmp_path):
    one, other = ReplyStore(tmp_path / "c"), ReplyStore(tmp_path / "c")
    one.keep(b"key", Reply("first"))
    assert other.keep(b"key", Reply("second")).text == "first"


@pytest.mark.slow
def test_a_dry_run_sends_and_writes_nothing_and_foretells_the_run(serve, cli, tmp_path):
    server = serve("40")
    options = {"modifier": "selfish,trusting", "price": "1,2"}
    plan = play(server, 10, dry_run=True, out="o.csv", **options)
    assert not server.requests
    assert not (tmp_path / "o.csv").exists()
    assert plan["cost"].sum() == pytest.approx((plan["input_tokens"].sum() + 2 * 50) / 1e6)
    play(server, 6, **options)
    assert play(server, 10, dry_run=True, **options)["calls"].sum() == 4
    play(server, 10, **options)
    sent = pl.Series([request.prompt for request in server.requests]).value_counts()
    assert dict(sent.rows()) == {
        f"{r[0]}\n{r[1]}": r[2] for r in plan["system", "user", "calls"].rows()
    }

    flags = ["--proxy", "openai:m", "--base-url", server.url, "--dry-run", "--people", 7]
    status, shown, _ = cli("simulate", "dictator", *flags, "--price", "1,2")
    assert (status, len(server.requests)) == (0, 10)
    assert "How many points do you give" in shown
    assert "By log-probabilities: 1 call" in shown
    assert "By sampling: 7 calls" in shown


def test_the_key_is_sent_and_never_kept(serve, monkeypatch, tmp_path):
    monkeypatch.setenv("MY_KEY", KEY)
    server = serve(lambda request: f"I saw {request.headers['authorization']}")
    play(server, 2, out="o.csv", api_key_env="MY_KEY")
    proxy = stand_in("openai:m", ProxyRequest(options={"base_url": server.url}))
    proxy.save("m.likeus")
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert "127.0.0.1" not in json.dumps(archive.unpack(tmp_path / "m.likeus", "m"))
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(files) >= 4
    assert not any(KEY.encode() in path.read_bytes() for path in files)


def test_a_redirect_is_not_followed(serve, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    elsewhere = serve("40")
    server = serve(Response(307, "Moved", {"Location": f"{elsewhere.url}/messages"}))
    with pytest.raises(InputError, match="answered 307"):
        play(server, proxy="anthropic:m")
    assert not elsewhere.requests


def test_a_saved_file_cannot_name_an_address_or_a_key(serve, monkeypatch, tmp_path):
    monkeypatch.setenv("OTHER_SECRET", KEY)
    mine, theirs = serve({"40": 1.0}), serve({"10": 1.0})
    stand_in("openai:m", ProxyRequest(options={"base_url": mine.url})).save("m.likeus")
    with pytest.raises(InputError, match="Give it with --base-url"):
        stand_in("m.likeus")
    content = archive.unpack(tmp_path / "m.likeus", "m")
    planted = {"base_url": theirs.url, "api_key_env": "OTHER_SECRET", "cache": "planted"}
    content["proxy"]["state"] |= planted
    content["proxy"]["state"]["options"] |= planted
    archive.save("m.likeus", content)
    rows = likeus.predict(PILOT, "m.likeus", base_url=mine.url, cache="new.sqlite")
    assert rows["probs"][0][40] == pytest.approx(1)
    assert not theirs.requests
    assert not any(KEY in str(request.headers) for request in mine.requests)


@pytest.mark.slow
def test_a_model_inside_a_fitted_proxy_is_saved_and_has_a_manifest(serve):
    options = {"base_url": serve({"1": 0.5, "2": 0.3, "3": 0.2}).url}
    # In a game, a pilot this small would leave the model out.
    study = {"tasks": [{"name": "plan", "items": [{"name": "q", "text": "Good?", "points": 3}]}]}
    pilot = pl.DataFrame({"person": range(12), "task": "plan", "item": "q", "choice": [1, 2] * 6})
    fitted = likeus.fit(pilot, "openai:m", study=study, out="m.likeus", **options)
    again = likeus.predict(pilot.head(1), "m.likeus", out="p.csv", **options)
    assert again.equals(likeus.predict(pilot.head(1), fitted))
    assert read_manifest("p.csv")[0]["model"] == "openai:m"
