from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from likeus.core.arrays import Floats, Keys
from likeus.core.extent import Background
from likeus.core.findings import Demo
from likeus.core.proxy import Players, Proxy
from likeus.core.registry import registry
from likeus.core.rulebook import Rulebook
from likeus.core.situations import Situations
from likeus.core.task import Task
from likeus.engine.evaluate.scoring import Method, evaluate
from likeus.engine.pilot.marks import marked
from likeus.engine.play.simulation import Simulation
from likeus.engine.standin import StandIn, stand_in
from likeus.files.atomic import PathLike, protect_inputs, write_text
from likeus.files.study import Study
from likeus.report.scorecard import Opening, render_scorecard
from likeus.scoring.questions import Questions
from likeus.scoring.scorecard import Scorecard

PEOPLE = 1_000
REPORT = "report.html"
_INTRO = (
    "Can anything stand in for real people in an experiment? Yours is probably new, so this page "
    "starts with games that likeus's simulated people (population) were not fitted on."
)
_KNOWN = (
    f"Here {PEOPLE:,} simulated people played each game. They were fitted on other real players of "
    "these games, except where a game is marked as not validated, and never saw those whom they "
    "are compared with. Beside them are answers that other researchers recorded from GPT-4o, GPT-4 "
    "and GPT-3.5, under a plain prompt and with no fitting."
)


def demo(out: PathLike = "likeus-demo") -> Scorecard:
    """Play the games with 1,000 stand-ins, and report who is like real people.

    It needs no key and no network: the real answers are counts that ship with likeus.

    Args:
        out: The folder for report.html.
    """
    protect_inputs([], [Path(out, REPORT)])
    shows = demos()
    population = StandIn("population", _Sampled(stand_in("population").proxy))
    recorded = pl.concat([show.answers for show in shows], how="diagonal_relaxed")
    card = _led_by(population.name, evaluate(recorded, [population], method=Method(people=PEOPLE)))
    card = replace(card, questions=Questions.of(recorded, Rulebook()))
    others = Study.of(*(task for show in shows for task in show.unvalidated))
    played = Simulation(others, population, PEOPLE).run()
    played, _ = marked(played, {population.name: population}, others.rulebook)
    notes = (note for show in shows for note in show.notes)
    page = render_scorecard(
        replace(card, gaps=(*notes, *card.gaps)),
        "Who is like us?",
        opening=Opening(_INTRO, [section for show in shows for section in show.left_out]),
        intro=[_KNOWN],
        citations=[citation for show in shows for citation in show.citations],
        unvalidated=played.filter(~pl.col("task_validated").all().over("task")),
        rulebook=others.rulebook,
        advice=False,
    )
    write_text(Path(out, REPORT), page)
    return card


def demos() -> list[Demo]:
    return [registry().demos[name]() for name in registry().demos.summaries]


def _led_by(proxy: str, card: Scorecard) -> Scorecard:
    """With one proxy's rows first in every table, so that plots put it next to people."""
    tables: dict[str, Any] = {
        name: table.sort(pl.col("proxy") != proxy, maintain_order=True)
        for name, table in vars(card).items()
        if isinstance(table, pl.DataFrame) and "proxy" in table
    }
    return replace(card, **tables)


class _Sampled(Proxy):
    """Has people play, as in a pilot, where the scorecard would take exact probabilities."""

    def __init__(self, proxy: Proxy) -> None:
        self._proxy = proxy

    @property
    def exact(self) -> bool:
        return False

    def predict(self, situations: Situations) -> Floats:
        return self._proxy.predict(situations)

    def background(self, task: Task) -> Background:
        return self._proxy.background(task)

    def players(self, keys: Keys) -> Players:
        return self._proxy.players(keys)
