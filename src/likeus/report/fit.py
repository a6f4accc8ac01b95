"""A fitted proxy: what it was fitted on, what it found, and how its stand-ins answer."""

import polars as pl

from likeus.core.columns import CELL
from likeus.core.errors import InputError, quietly
from likeus.core.words import counted
from likeus.engine.play.simulation import Simulation
from likeus.engine.standin import StandIn, own_study
from likeus.files.study import Block, Study
from likeus.report import summary
from likeus.report.drawing import Spec
from likeus.report.figures import Key
from likeus.report.scorecard_charts import simulated_charts
from likeus.report.tables import Grid, where
from likeus.report.view import ResultView, by_name

PEOPLE = 300
MOST_TASKS = MOST_CONDITIONS = 8


def view(fit: StandIn) -> ResultView:
    cells = fit.pilot.summaries if fit.pilot else {}
    frame = pl.DataFrame(
        [(*cell, round(own.people), own.margin) for cell, own in cells.items() if own.people],
        dict.fromkeys(CELL, pl.String) | {"people": pl.Int64, "margin": pl.Float64},
        orient="row",
    )
    rows = [[where(r), f"{r['people']:,}", f"±{100 * r['margin']:.1f}"] for r in frame.to_dicts()]
    about = "The margin is half the 95% interval of people's mean, in percent of the range."
    grid = Grid("Fitted on", about, ("fitted on", "people", "margin"), rows)
    title = fit.name + (", fitted" if fit.fitted else "")
    title += f" on {summary.some([*fit.pilot.tasks], 4)}" if fit.pilot else ""
    return ResultView(
        title, frame, [grid], fit.proxy.summary() if fit.fitted else (), lambda: _charts(fit)
    )


def _charts(fit: StandIn) -> dict[str, Spec]:
    """A fit keeps none of people's answers, so these are of its stand-ins alone."""
    if fit.proxy.calls_model:
        raise InputError("A plot would ask the language model. Plot `likeus.score`'s result.")
    found: dict[str, Spec] = {}
    for name in [*(fit.pilot.tasks if fit.pilot else ())][:MOST_TASKS]:
        with quietly():
            own = own_study(name, fit, {}) if name in fit.rulebook.tasks else None
            study = own or _as_in_the_pilot(fit, name)
            rows = Simulation(study, fit, PEOPLE * min(len(study.arms), MOST_CONDITIONS)).run()
        note = f"Answers of {counted(rows['person'].n_unique(), 'simulated person')} in all."
        if own is None and study.arms[0][0].condition is None:
            values = study.arms[0][0].task.recorded_parameters()
            told = (f"{key.removeprefix('seen_')} = {value}" for key, value in values.items())
            note += f" The game has {', '.join(told) or 'its default parameters'}."
        found |= by_name(simulated_charts(rows, study.rulebook, Key([fit.name]), note))
    return found


def _as_in_the_pilot(fit: StandIn, name: str) -> Study:
    """Its study's conditions, or else the task with each parameter that the pilot held fixed."""
    stated = [(Block(t, c),) for (label, c), t in fit.rulebook.conditions.items() if label == name]
    if stated:
        return Study(tuple(stated[:MOST_CONDITIONS]), fit.rulebook)
    task = fit.rulebook.task(name)
    reaches = next((extent.reaches for extent in fit.extents if extent.task == name), {})
    spans = {key: reach.span for key, reach in reaches.items() if key in type(task).model_fields}
    task = task.with_parameters({k: s[0] for k, s in spans.items() if s and s[0] == s[1]})
    return Study(((Block(task),),), fit.rulebook)
