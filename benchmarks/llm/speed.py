"""Calls per CPU second, beside EDSL on its own test model."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from likeus.core.errors import InputError
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.proxy import ProxyRequest
from likeus.domains.games.rules.giving import Dictator
from likeus.engine.play.simulation import Simulation
from likeus.engine.standin import stand_in
from likeus.files.study import Study
from likeus.proxies.llm.proxy import LlmProxy
from likeus.proxies.llm.run import apart

EDSL_PYTHON = "LIKEUS_EDSL_PYTHON"
CHECKOUT = Path(__file__).parents[2]
CALLS, QUICK_CALLS, WARM_UP = 1000, 30, 5
TARGETS = {"to a loopback server": 3, "from the cache": 100}
_SERVER = """
import sys
from benchmarks.scripted_server import ScriptedServer
with ScriptedServer("40") as server:
    print(server.url, flush=True)
    sys.stdin.read()
"""
_EDSL = """
import json, sys, time

def stay_offline(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError("This benchmark uses no network.")

sys.addaudithook(stay_offline)
import edsl

def run(count, cache):
    started = time.process_time()
    question = edsl.QuestionNumerical(
        question_name="give", question_text=sys.argv[1], min_value=0, max_value=100
    )
    people = edsl.AgentList([edsl.Agent(traits={"number": i}) for i in range(count)])
    model = edsl.Model("test", canned_response="40", rpm=10**7, tpm=10**10)
    results = question.by(people).by(model).run(
        cache=cache, verbose=False, disable_remote_cache=True, disable_remote_inference=True,
        offload_execution=False, use_api_proxy=False,
    )
    seconds = time.process_time() - started
    assert results.select("answer.give").to_list() == [40] * count and len(cache) == count
    return count / seconds

run(int(sys.argv[2]), edsl.Cache())
cache = edsl.Cache()
rates = [run(int(sys.argv[3]), cache) for _ in range(2)]
print(json.dumps({"version": edsl.__version__, "rates": rates}))
"""


def speed(request: BenchRequest) -> Section:
    count = QUICK_CALLS if request.quick else CALLS
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, _server() as url:
        _rate(WARM_UP, url, Path(folder, "warm.sqlite"), cached=False)
        ours = [_rate(count, url, Path(folder, "llm.sqlite"), cached) for cached in (False, True)]
        version, theirs = _edsl(count, folder)
    figures = []
    for (way, target), own, other in zip(TARGETS.items(), ours, theirs, strict=True):
        beside = {} if other is None else {f"EDSL {version}": other}
        times = None if other is None else own / other
        met = None if times is None else times >= target
        figures += [
            Figure(f"Calls per CPU second {way}", own, beside=beside),
            Figure(f"Times EDSL, {way}", times, target=f"at least {target}", met=met),
        ]
    method = (
        f"{count:,} stand-ins, each with a persona of their own, play the dictator game: once "
        "against a scripted server, and again from the cache. CPU time is that of the whole run, "
        "from prompts to the table, after a warm-up and without the server's own process. "
    )
    if version is None:
        method += f"EDSL was not measured: set {EDSL_PYTHON} to a Python that has it."
    else:
        method += "EDSL asks the same of its test model, with no HTTP and its cache in memory."
    return Section("Speed of the language model engine", method, figures)


@apart()
def _rate(count: int, url: str, cache: Path, cached: bool) -> float:
    started = time.process_time()
    options = {"base_url": url, "cache": cache, "method": "sample"}
    personas = {"personas": pl.DataFrame({"number": range(count)})}
    standin = stand_in("openai:scripted", ProxyRequest(options=options | personas))
    assert isinstance(standin.proxy, LlmProxy)
    usage = standin.proxy.log.usage
    before = usage.calls
    rows = Simulation(Study.of(Dictator()), standin, count).run()
    seconds = time.process_time() - started
    if usage.calls - before != (0 if cached else count) or set(rows["choice"]) != {"40"}:
        raise RuntimeError("The run did not make the calls that it is timed for.")
    return count / seconds


@contextmanager
def _server() -> Iterator[str]:
    command, pipe = [sys.executable, "-c", _SERVER], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=CHECKOUT) as process:
        assert process.stdout is not None
        yield process.stdout.readline().strip()


def _edsl(count: int, folder: str) -> tuple[str | None, list[float | None]]:
    python = os.environ.get(EDSL_PYTHON)
    if not python:
        return None, [None, None]
    game = Dictator()
    question = f"{game.instructions(None)} {game.question({})}"
    # It gets no keys, and a home of its own for the files that it writes.
    environment = {"HOME": folder, "EDSL_FETCH_TOKEN_PRICES": "False"}
    command = [str(Path(python).absolute()), "-c", _EDSL, question, str(WARM_UP), str(count)]
    try:
        done = subprocess.run(command, capture_output=True, text=True, env=environment, cwd=folder)
    except OSError as error:
        raise InputError(f"Cannot run {EDSL_PYTHON} ({python}): {error.strerror}.") from None
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise InputError(f"EDSL did not run under {EDSL_PYTHON} ({python}): {cause}")
    found = json.loads(done.stdout.splitlines()[-1])
    return found["version"], found["rates"]
