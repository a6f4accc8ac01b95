"""Many participants at once on loopback, and a kill -9 in the middle."""

import asyncio
import json
import os
import random
import re
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from likeus.core.errors import RunStopped, import_extra
from likeus.core.findings import BenchRequest, Figure, Findings, Section, run_parts
from likeus.lab import export
from likeus.lab.plan import Plan
from likeus.lab.store import Store

HOST = "127.0.0.1"
TARGET_MS = 100
LONGEST_SECONDS = 300
STUDY = """
[[tasks]]
name = "prisoners-dilemma"
rounds = {rounds}

[[conditions]]
name = "paired"

[[conditions]]
name = "with the population"
players = ["proxy", "population"]

[lab]
consent = "A load test."
answer_seconds = 600
"""


@dataclass(frozen=True)
class Size:
    people: int
    rounds: int
    thinking: tuple[float, float]
    """The least and most seconds before each click."""


FULL, QUICK = Size(200, 20, (0.5, 2.5)), Size(8, 4, (0, 0.2))


@dataclass
class _Trial:
    size: Size
    port: int = 0
    acknowledged: dict[tuple[str, int], str] = field(default_factory=dict)
    """Each choice, by the participant's identifier and the round."""
    acknowledgement_ms: list[float] = field(default_factory=list)
    next_question_ms: list[float] = field(default_factory=list)
    before_the_kill: int = 0
    lost_at_the_kill: set[tuple[str, int]] = field(default_factory=set)
    finished: int = 0


class _Connection:
    """One kept connection. A general client would cost more CPU than the server does."""

    def __init__(self, trial: _Trial) -> None:
        self._trial, self.cookie = trial, ""
        self._stream: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self.interrupted = False

    async def ask(self, path: str, body: object = None) -> Any:
        """Like the page, it repeats a request until the server is back."""
        while True:
            try:
                return await self._exchange(path, body)
            except (OSError, asyncio.IncompleteReadError):
                self.close()
                self.interrupted = True
                await asyncio.sleep(1)

    def close(self) -> None:
        if self._stream is not None:
            self._stream[1].close()
        self._stream = None

    async def _exchange(self, path: str, body: object) -> Any:
        self._stream = self._stream or await asyncio.open_connection(HOST, self._trial.port)
        reader, writer = self._stream
        method, sent = ("GET", "") if body is None else ("POST", json.dumps(body))
        writer.write(
            f"{method} {path} HTTP/1.1\r\nHost: {HOST}\r\nCookie: {self.cookie}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(sent)}\r\n\r\n{sent}".encode()
        )
        status, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        headers = dict(line.split(": ", 1) for line in lines)
        content = await reader.readexactly(int(headers["content-length"]))
        if status.split()[1] != "200":
            raise RunStopped(f"The lab answered {path} with {status}: {content.decode()}")
        self.cookie = headers.get("set-cookie", self.cookie).partition(";")[0]
        return json.loads(content) if "json" in headers["content-type"] else None


async def _participant(trial: _Trial, name: str, chance: random.Random) -> None:
    """Like the page, it keeps a request for news open on a second connection."""
    browser, watcher, played, clicked = _Connection(trial), _Connection(trial), 0, None
    news, answered = None, None
    try:
        await asyncio.sleep(chance.uniform(*trial.size.thinking))
        await browser.ask("/")
        await browser.ask(f"/api/join?id={name}", {"consent": True})
        watcher.cookie = browser.cookie
        news = asyncio.create_task(watcher.ask("/api/state"))
        while (view := await news)["phase"] != "done":
            news = asyncio.create_task(watcher.ask(f"/api/state?after={view['version']}"))
            move: Any = view.get("move")
            asked = move is not None and move["choice"] is None and move["id"] != answered
            if not asked and view["phase"] not in ("instructions", "result"):
                continue
            # Only a game with another person has a time limit, and there one waits for them.
            if asked and move["until"] is None and clicked and not watcher.interrupted:
                trial.next_question_ms.append(1000 * (time.perf_counter() - clicked))
            await asyncio.sleep(chance.uniform(*trial.size.thinking))
            if not asked:
                await browser.ask("/api/continue", {"stage": view["stage"]})
                continue
            choice, answered = chance.choice(move["labels"]), move["id"]
            browser.interrupted = watcher.interrupted = False
            clicked, played = time.perf_counter(), played + 1
            await browser.ask("/api/answer", {"move": move["id"], "choice": choice})
            trial.acknowledged[name, played] = choice
            if not browser.interrupted:
                trial.acknowledgement_ms.append(1000 * (time.perf_counter() - clicked))
        trial.finished += 1
    finally:
        if news is not None:
            news.cancel()
        browser.close()
        watcher.close()


async def _start(study: Path, trial: _Trial) -> asyncio.subprocess.Process:
    server = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "likeus", "serve", study, "--port", str(trial.port)),
        stdout=asyncio.subprocess.PIPE,
    )
    assert server.stdout is not None
    if (found := re.search(rb":(\d+)/", await server.stdout.readline())) is None:
        await server.wait()
        raise RunStopped("The lab did not start.")
    trial.port = int(found[1])
    return server


async def _crowd(study: Path, trial: _Trial, seed: int) -> None:
    server, size = await _start(study, trial), trial.size
    people = asyncio.gather(
        *(_participant(trial, f"p{n}", random.Random(f"{seed} {n}")) for n in range(size.people))
    )
    try:
        async with asyncio.timeout(LONGEST_SECONDS):
            while len(trial.acknowledged) < size.people * size.rounds / 2 and not people.done():
                await asyncio.sleep(0.01)
            server.kill()
            await server.wait()
            trial.before_the_kill = len(trial.acknowledged)
            # Checked before the restart, while nobody can have given an answer again.
            trial.lost_at_the_kill = _lost(trial, _stored(study))
            server = await _start(study, trial)
            await people
    except TimeoutError:
        raise RunStopped(f"The participants had not finished in {LONGEST_SECONDS} s.") from None
    finally:
        people.cancel()
        if server.returncode is None:
            server.kill()
            await server.wait()


def _stored(study: Path) -> list[tuple[str, int, str]]:
    plan = Plan.read(study)
    with Store.reading(study.with_suffix(".sqlite"), plan.fingerprint) as store:
        names = {str(p["person"]): p["identifier"] for p in export.people(plan, store)}
        rows = export.decisions(plan, store).filter(source="human")
    return [(names[p], r, c) for p, r, c in rows.select("person", "round", "choice").iter_rows()]


def _lost(trial: _Trial, stored: list[tuple[str, int, str]]) -> set[tuple[str, int]]:
    kept = set(stored)
    return {key for key, choice in trial.acknowledged.items() if (*key, choice) not in kept}


def load(request: BenchRequest) -> Section:
    import_extra("fastapi", "lab")
    trial = _Trial(size := QUICK if request.quick else FULL)
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder, "load.toml")
        study.write_text(STUDY.format(rounds=size.rounds))
        asyncio.run(_crowd(study, trial, request.seed))
        stored = _stored(study)
    lost = len(trial.lost_at_the_kill | _lost(trial, stored))
    twice = len(stored) - len({(name, played) for name, played, _ in stored})
    times = np.array(trial.acknowledgement_ms)
    share = float(np.mean(times <= TARGET_MS))
    figures = [
        Figure(f"Share acknowledged within {TARGET_MS} ms", share).at_least(0.95),
        _spread("Acknowledgement", trial.acknowledgement_ms),
        _spread("Next question beside a proxy", trial.next_question_ms),
        Figure("Answers timed", len(times), beside={"acknowledged": len(trial.acknowledged)}),
        Figure("Answers acknowledged before the kill", trial.before_the_kill),
        Figure("Acknowledged answers lost", lost, target="0", met=lost == 0),
        Figure("Answers stored twice", twice, target="0", met=twice == 0),
        Figure("Participants who finished", trial.finished),
    ]
    if hasattr(os, "getloadavg"):
        figures.append(
            Figure("Load average", os.getloadavg()[0], beside={"cores": os.cpu_count() or 1})
        )
    method = (
        f"{size.people} scripted participants play {size.rounds} rounds of the prisoner's dilemma "
        f"at once, half in pairs and half with the population, and think for {size.thinking[0]} to "
        f"{size.thinking[1]} s before each answer. Halfway, the server is killed and restarted. "
        "Answers sent while it is down are checked but not timed."
    )
    return Section("Load and a crash", method, figures)


def _spread(name: str, times: list[float]) -> Figure:
    median, high, most = np.percentile(times or [np.nan], [50, 95, 100]).tolist()
    return Figure(f"{name}, 95th percentile (ms)", high, beside={"median": median, "longest": most})


def run(request: BenchRequest) -> Findings:
    return Findings("The lab under load", run_parts({"load": load}, request))
