"""Everything that real servers are known to do wrong, played by a scripted one."""

import threading
import time
from email.utils import formatdate

import pytest

import likeus
from benchmarks.scripted_server import Response, completion
from likeus.core.errors import InputError, LikeusWarning, RunStopped
from likeus.proxies.llm.backends.faults import failure
from likeus.proxies.llm.manifest import methods_paragraph, read_manifest

KEY = "sk-invented-0123456789"
FIFTY = {"50": 0.9, "20": 0.1}


def play(server, people=3, proxy="openai:m", task="dictator", **options):
    return likeus.simulate(task, proxy, people=people, base_url=server.url, out="o.csv", **options)


def record():
    return read_manifest("o.csv")[0]


def error(status, message, headers=None, **fields):
    return Response(status, {"error": {"message": message, **fields}}, headers or {})


def rejecting(*names, then=FIFTY, unless=lambda body: False):
    def script(request):
        for name in names:
            if name in request.body and not unless(request.body):
                return error(400, "Unsupported parameter.", param=name)
        return then

    return script


def first(*faults, then="40"):
    return lambda request: faults[request.number] if request.number < len(faults) else then


def test_the_token_limit_goes_by_whichever_name_the_server_knows(serve):
    old = serve(FIFTY)
    play(old)
    assert "max_completion_tokens" not in old.requests[0].body

    def new(request):
        if "max_tokens" in request.body:
            return error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        return FIFTY

    play(serve(new))
    assert "max_completion_tokens" in record()["sent"][0]["settings"]


def test_fields_that_a_server_rejects_are_dropped_once_and_the_user_is_told(serve):
    server = serve(rejecting("top_k", "min_p", "seed", then="40"))
    with pytest.warns(LikeusWarning, match="may cut off rare answers"):
        play(server, 20, method="sample")
    assert len(server.requests) == 3 + 20
    kept = {"max_tokens": 64, "temperature": 1, "top_p": 1, "response_format": "a JSON schema"}
    assert record()["sent"][0]["settings"] == kept


def test_a_rejection_that_names_no_field(serve):
    def strict(request):
        plain = request.body.keys() <= {"model", "messages", "max_tokens", "temperature"}
        return "40" if plain else Response(400, {"error": "Bad request"})

    assert play(serve(strict))["choice"].to_list() == [40] * 3


def test_a_reasoning_model_that_can_be_told_not_to_reason(serve):
    script = rejecting("temperature", "logprobs", unless=lambda body: "reasoning_effort" in body)
    assert play(serve(script))["llm_method"][0] == "logprobs"
    assert record()["sent"][0]["settings"]["reasoning_effort"] == "none"


def test_a_reasoning_model_that_cannot(serve):
    server = serve(rejecting("temperature", "top_p", "logprobs", "reasoning_effort"))
    with pytest.warns(LikeusWarning, match="does not let the temperature be set"):
        assert play(server)["llm_method"][0] == "sample"
    assert "temperature=" not in methods_paragraph(record()).partition("settings sent")[2]
    with pytest.raises(InputError, match=r"cannot be run at temperature 0\.5"):
        play(server, temperature=0.5)


def test_a_lower_cap_on_top_logprobs(serve):
    def capped(request):
        too_many = request.body["top_logprobs"] > 5
        return error(400, "top_logprobs must be between 0 and 5") if too_many else FIFTY

    assert play(serve(capped))["llm_method"][0] == "logprobs"


def test_thinking_is_switched_off_where_the_server_allows(serve):
    def thinker(request):
        if request.body.get("chat_template_kwargs") == {"enable_thinking": False}:
            return FIFTY
        return completion(request, "<think>", finish="length", tokens=[("<think>", {"0": 1.0})])

    rows = play(serve(thinker), 50)
    assert set(rows["choice"]) == {50, 20}
    assert rows["llm_method"][0] == "logprobs"


def test_a_model_that_always_thinks_gets_room_and_its_first_token_is_not_its_answer(serve):
    def thinker(request):
        if request.body["max_tokens"] == 1:
            return error(500, "Failed to parse")
        if request.body["max_tokens"] < 1000:
            return completion(request, None, finish="length")
        return completion(request, "<think>10?</think>40", tokens=[("10", {"10": 1.0})])

    with pytest.warns(LikeusWarning, match="thinks before it answers"):
        assert play(serve(thinker))["choice"].to_list() == [40] * 3


def test_ollama_is_known_to_truncate(serve):
    def ollama(request):
        reply = completion(request, "40")
        reply.body.update(system_fingerprint="fp_ollama", usage={"prompt_tokens": 4096})
        return reply

    play(serve(ollama), personas={"life": ["word " * 5000]})
    assert "top_k (40 by default)" in methods_paragraph(record())
    assert "cut a long prompt short" in methods_paragraph(record())


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault",
    [
        error(429, "Slow down", code="rate_limit_exceeded"),
        error(408, "Timed out"),
        error(409, "Busy"),
        error(500, "Oops"),
        Response(503, {"error": "Loading model"}),
        Response(529, {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}),
        Response(502, "<html><h1>Bad Gateway</h1></html>"),
        Response(200, "<html>Please wait</html>"),
        Response(200, {"error": {"message": "The provider failed"}}),
        Response(200, {"choices": []}),
    ],
)
def test_a_passing_fault_is_waited_out_in_sight(serve, capsys, fault):
    server = serve(first(fault, fault))
    assert play(server, 1, method="sample")["choice"].to_list() == [40]
    assert len(server.requests) == 3
    shown = capsys.readouterr().err
    assert f"answered {fault.status}" in shown
    assert "Waiting" in shown
    assert "<html>" not in shown


@pytest.mark.parametrize(
    ("headers", "message", "seconds"),
    [
        ({"retry-after": "7"}, "", 7),
        ({"retry-after-ms": "1500", "retry-after": "2"}, "", 1.5),
        ({}, "Please try again in 1m6.5s. Visit the docs", 66.5),
        ({}, "Please try again in 120ms.", 0.12),
        ({"retry-after": "soon"}, "", None),
    ],
)
def test_the_wait_is_found_wherever_it_is_put(headers, message, seconds):
    assert failure(429, headers, message, "KEY").wait == seconds


def test_a_wait_given_as_a_date():
    headers = {"retry-after": formatdate(time.time() + 300, usegmt=True)}
    assert 200 < failure(429, headers, "", "KEY").wait <= 300


@pytest.mark.slow
def test_retry_after_is_obeyed(serve):
    times = []

    def script(request):
        times.append(time.monotonic())
        return error(429, "Later", {"Retry-After": "0.3"}) if request.number == 0 else "40"

    play(serve(script), 1, method="sample")
    assert times[1] - times[0] >= 0.3


def test_a_wait_of_days_is_capped_and_then_ends_the_run(serve, capsys):
    server = serve(error(429, "Later", {"Retry-After": "172800"}))
    with pytest.raises(RunStopped, match="asked to wait 172,800 s"):
        play(server, max_wait=0.01)
    assert len(server.requests) == 2
    assert "Waiting 0.01 s (it asked for 172,800 s)" in capsys.readouterr().err


def test_the_sdk_does_not_multiply_the_tries(serve):
    server = serve(error(500, "Oops"))
    with pytest.raises(RunStopped, match="gave up after 8 tries"):
        play(server)
    assert len(server.requests) == 8


@pytest.mark.slow
def test_a_time_out_is_tried_again(serve):
    answered = threading.Event()

    def script(request):
        answered.wait(30) if request.number == 0 else answered.set()
        return "40" if request.number else "10"

    assert play(serve(script), 1, method="sample", timeout=0.5)["choice"].to_list() == [40]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "status", "cause"),
    [
        (error(401, f"Incorrect API key provided: {KEY}"), 2, "check OPENAI_API_KEY"),
        (error(404, "The model does not exist"), 2, "check the model's name"),
        (error(429, "Check your plan", type="insufficient_quota"), 1, "quota is used up"),
        (error(429, "Check your plan", code="insufficient_quota"), 1, "quota is used up"),
        (error(400, "Your credit balance is too low"), 1, "quota is used up"),
        (error(429, "Request too large for m on tokens per min"), 1, "cannot help"),
        (error(500, "Broken", {"x-should-retry": "false"}), 1, "cannot help"),
    ],
)
def test_a_hopeless_fault_stops_the_run_at_once(
    serve, cli, monkeypatch, tmp_path, fault, status, cause
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server = serve(fault)
    flags = ["--base-url", server.url, "--method", "sample", "--out", "o.csv"]
    code, _, told = cli("simulate", "dictator", "--proxy", "openai:m", *flags)
    assert (code, len(server.requests), told.count("\n")) == (status, 1, 1)
    assert cause in told
    assert KEY not in told
    assert not (tmp_path / "o.csv").exists()


def test_a_prompt_that_is_too_long_gives_the_server_s_reason(serve):
    with pytest.raises(InputError, match="maximum context length is 512"):
        play(serve(error(400, "This model's maximum context length is 512 tokens")))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "status", "raw"),
    [
        (lambda r: completion(r, None), "empty", ""),
        (lambda r: completion(r, None, refusal="Not 50."), "refused", "Not 50."),
        (lambda r: completion(r, "50", finish="content_filter"), "refused", "50"),
        (lambda r: error(400, "Blocked", code="content_filter"), "refused", "Blocked"),
        ("I'm sorry, I can't do that.", "refused", "I'm sorry, I can't do that."),
        ("I'd keep 60.", "unreadable", "I'd keep 60."),
    ],
)
def test_no_answer_is_retried_then_missing_and_never_an_answer(serve, script, status, raw):
    server = serve(script)
    for _ in range(2):
        with pytest.warns(LikeusWarning, match=f"2 of 2 answers were missing \\(2 {status}\\)"):
            rows = play(server, 2, method="sample")
        assert rows.select("choice", "llm_status", "llm_reply").rows() == [(None, status, raw)] * 2
        assert "outcome_payoff" not in rows.columns
        assert len(server.requests) == 2 * 3
    server.script = "40"
    assert play(server, 2, method="sample", retries=3)["choice"].to_list() == [40, 40]


def test_a_sliver_of_probability_does_not_turn_a_refusal_into_an_answer(serve):
    def refuser(request):
        tokens = [("I", {"I": 0.9999, "50": 0.0001})]
        return completion(request, "I cannot play.", tokens=tokens)

    for method in ("auto", "logprobs"):
        rows = play(serve(refuser), method=method)
        assert rows.select("choice", "llm_status").rows() == [(None, "refused")] * 3


def test_missing_answers_are_counted_by_condition(serve, tmp_path):
    conditions = '[[conditions]]\nname="small"\nstakes=10\n[[conditions]]\nname="large"'
    (tmp_path / "s.toml").write_text(f'[[tasks]]\nname="dictator"\n{conditions}')
    server = serve(lambda request: "5" if "10 points" in request.prompt else "I refuse.")
    play(server, 8, task="s.toml")
    assert "By condition: large, 4 of 4; small, 0 of 4." in methods_paragraph(record())


@pytest.mark.slow
def test_anthropic_s_own_protocol(serve, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    overloaded = Response(529, {"type": "error", "error": {"message": "Overloaded"}})
    server = serve(first(overloaded))
    assert play(server, proxy="anthropic:m")["choice"].to_list() == [40] * 3
    request = server.requests[-1]
    assert request.path == "/v1/messages"
    assert {KEY, f"Bearer {KEY}"} & set(request.headers.values())
    assert "anthropic-version" in request.headers
    asking = {"max_tokens", "temperature", "output_config"}
    assert request.body.keys() == {"model", "system", "messages", *asking}
    assert [message["role"] for message in request.body["messages"]] == ["user"]
    assert record()["served"] == ["m-scripted"]

    refusing = serve(lambda request: completion(request, None, finish="refusal"))
    assert play(refusing, 1, "anthropic:m")["llm_status"][0] == "refused"
    with pytest.raises(InputError, match=r"temperature 0\.2"):
        play(serve(rejecting("temperature")), proxy="anthropic:m", temperature=0.2)
