"""Rehearse a pilot: serve a study on this machine, and send SIMULATED participants through it.

    python simulated_pilot.py STUDY.toml DATABASE.sqlite

The lab cannot tell them from people, and records their answers as `human`. They follow the
made-up rule in `contribution`, so nothing that is fitted to them says anything about people.
"""

import json
import random
import re
import subprocess
import sys
import urllib.request
from pathlib import Path

PEOPLE = 48
FIRST_ROUND_MEAN = {"low": 7, "high": 11}


def contribution(condition: str, number: int, round_: int) -> int:
    """Each gives about their own usual amount, and a little less in each round."""
    usual = random.Random(f"{condition} {number}").gauss(FIRST_ROUND_MEAN[condition], 5)
    noise = random.Random(f"{condition} {number} {round_}").gauss(0, 2)
    return min(20, max(0, round(usual - round_ + noise)))


class Browser:
    """Makes the requests that a page makes, and keeps its cookie."""

    def __init__(self, lab: str, first_page: str) -> None:
        self.lab = lab
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )
        self._opener.open(lab + first_page, timeout=60).close()

    def ask(self, path: str, **body: object) -> dict:
        sent = json.dumps(body).encode() if body else None
        request = urllib.request.Request(
            self.lab + path, sent, {"Content-Type": "application/json"}
        )
        with self._opener.open(request, timeout=60) as reply:
            return json.load(reply)

    def next_page(self) -> dict:
        """Waits until there is something to do."""
        view = self.ask("/api/state")
        while view["phase"] in ("waiting", "playing") and not _asks(view):
            view = self.ask(f"/api/state?after={view['version']}")
        return view


def _asks(view: dict) -> bool:
    return bool(view.get("move")) and view["move"]["choice"] is None


def take_part(lab: str, researcher_page: str) -> None:
    browsers = {}
    for number in range(PEOPLE):
        name = f"simulated-{number + 1}"
        browsers[name] = Browser(lab, f"/?id={name}")
        browsers[name].ask(f"/api/join?id={name}", consent=True)
    assigned = Browser(lab, researcher_page).ask("/researcher/overview")["people"]
    for condition in FIRST_ROUND_MEAN:
        playing = [browsers[p["identifier"]] for p in assigned if p["condition"] == condition]
        round_ = 0
        # All are on the same page at once: instructions, each round, the result and the code.
        while (views := [browser.next_page() for browser in playing])[0]["phase"] != "done":
            for number, (browser, view) in enumerate(zip(playing, views, strict=True)):
                if _asks(view):
                    choice = contribution(condition, number, round_)
                    browser.ask("/api/answer", move=view["move"]["id"], choice=choice)
                else:
                    browser.ask("/api/continue", stage=view["stage"])
            round_ += _asks(views[0])


def main(study: str, database: str) -> None:
    if Path(database).exists():
        sys.exit(f"{database} exists. Simulated participants must have a new database.")
    serve = [sys.executable, "-m", "likeus", "serve", study, "--port", "0", "--database", database]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            printed = server.stdout.readline() + server.stdout.readline()
            if (link := re.search(r"(http://\S+)(/researcher\S+)", printed)) is None:
                sys.exit("The lab did not start.")
            take_part(*link.groups())
        finally:
            server.terminate()
    print(f"{PEOPLE} SIMULATED participants finished. {database} holds no real answers.")


if __name__ == "__main__":
    main(*sys.argv[1:])
