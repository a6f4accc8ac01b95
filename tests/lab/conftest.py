import asyncio
import io
import os
import shutil
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import polars as pl
import pytest

from likeus.cli.main import main
from likeus.lab.lab import Lab
from likeus.lab.plan import Plan
from likeus.lab.scorecard import LiveScorecard
from likeus.lab.server import Server, listening
from likeus.lab.store import Store

TOKEN = "a-token-for-the-tests"
PATIENCE = 180
EXAMPLES = Path(__file__).parents[2] / "examples"
OFF_THE_NETWORK = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


class Person:
    """A participant without a browser. `seen` is every view that they were sent."""

    def __init__(self, url, query="", headers=None):
        self.http = httpx.Client(
            base_url=url, headers=headers, timeout=PATIENCE, trust_env=False, verify=False
        )
        self.http.get(f"/{query}")
        self.joined = self.http.post(f"/api/join{query}", json={"consent": True})
        self.seen = []

    def view(self, until=lambda view: True):
        give_up, after = time.monotonic() + PATIENCE, ""
        while time.monotonic() < give_up:
            self.seen.append(view := self.http.get("/api/state", params={"after": after}).json())
            if until(view):
                return view
            after = view["version"]
        pytest.fail(f"The page stayed at {view}")

    def proceed(self, answers=None):
        body = {"stage": self.view()["stage"], "answers": answers or {}}
        self.http.post("/api/continue", json=body).raise_for_status()
        return self

    def move(self):
        return self.view(_asks)["move"]

    def send(self, move, choice):
        body = {"move": move["id"], "choice": choice, "reaction_ms": 1234}
        return self.http.post("/api/answer", json=body)

    def answer(self, choice):
        self.send(self.move(), choice).raise_for_status()

    def finish(self, choose=lambda move: move["labels"][-1]):
        while True:
            view = self.view(lambda v: _asks(v) or v["phase"] not in ("playing", "waiting"))
            if view["phase"] == "done":
                return view
            self.answer(choose(view["move"])) if _asks(view) else self.proceed()


def _asks(view):
    return bool(view.get("move")) and view["move"]["choice"] is None


class Served:
    """A lab on a free loopback port, in a thread."""

    def __init__(self, study, options):
        self._llm, self._options = options.pop("llm", None), options
        self.study, self.database, self.port = study, study.with_suffix(".sqlite"), 0
        self.start()
        self.url = f"http://127.0.0.1:{self.port}"
        self.researcher_link = f"{self.url}/researcher?token={TOKEN}"
        self.researcher = httpx.Client(
            base_url=f"{self.url}/researcher",
            headers={"Authorization": f"Bearer {TOKEN}", "Connection": "close"},
            timeout=PATIENCE,
            trust_env=False,
            verify=False,
        )

    def start(self):
        self._open = ExitStack()
        plan = Plan.read(self.study, llm=self._llm, options=self._options)
        listener = self._open.enter_context(listening("127.0.0.1", self.port))
        store = self._open.enter_context(Store.serving(self.database, plan.fingerprint))
        self.port = listener.getsockname()[1]
        self.lab = Lab(plan, store)
        self._server = Server(self.lab, TOKEN)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def stop(self):
        while not self._server.started and self._thread.is_alive():
            time.sleep(0.01)
        self._server.should_exit = True
        self._thread.join()
        self._open.close()

    def join(self, query="", headers=None):
        return Person(self.url, query, headers)

    def problems(self):
        """Those that the researcher is shown, once there is one."""
        give_up = time.monotonic() + PATIENCE
        while not (found := self.researcher.get("/overview").json()["problems"]):
            assert time.monotonic() < give_up
            time.sleep(0.02)
        return found

    def on_disk(self):
        """Read by another process: closing a file here would drop this one's locks on it."""
        files = [file for file in self.study.parent.iterdir() if ".sqlite" in file.name]
        return subprocess.run(["cat", *files], capture_output=True, check=True).stdout

    def rows(self, table="decisions"):
        return pl.read_parquet(io.BytesIO(self.researcher.get(f"/export/{table}.parquet").content))


@pytest.fixture
def serve(tmp_path):
    """Serve a study, given as its text or as the name of an example."""
    labs = []

    def start(study, **options):
        path = tmp_path / f"study{len(labs)}.toml"
        path.write_text((EXAMPLES / study).read_text() if study.endswith(".toml") else study)
        labs.append(Served(path, options))
        return labs[-1]

    yield start
    for lab in labs:
        lab.stop()


@pytest.fixture
def score_here(monkeypatch):
    """Have the live scorecard score one proxy in this process, which has its imports already."""

    def patch(chosen):
        async def command(self, arguments, proxy, apart=LiveScorecard._command):
            if proxy != chosen:
                return await apart(self, arguments, proxy)
            words = ["score", *arguments, "--proxy", proxy, "--people", "20"]
            return "It failed." if await asyncio.to_thread(main, words) else None

        monkeypatch.setattr(LiveScorecard, "_command", command)

    return patch


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        reason = "There is no chromium on the PATH"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=OFF_THE_NETWORK)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Open an address in a browser of its own. No script may fail or reach another host."""
    faults = []

    @contextmanager
    def window(url, settings):
        with browser.new_context(**settings) as context:
            context.set_default_timeout(1000 * PATIENCE)
            own = (url.partition("/researcher")[0].partition("/?")[0], "data:")
            context.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
            page = context.new_page()
            page.on("pageerror", lambda error: faults.append(error))
            page.goto(url)
            yield page

    with ExitStack() as windows:
        yield lambda url, **settings: windows.enter_context(window(url, settings))
    assert faults == []
