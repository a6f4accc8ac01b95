"""The paper's first two experiments: stag or hare on fixed layouts, and steering it by persona.

Settings: `judges` and `participants` are tables of people's answers (person, item, choice), and
`layouts` is a table with the column `layout`.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, distinct_rows
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.rulebook import Rulebook
from likeus.domains.staghunt.evaluation.common import proxies
from likeus.domains.staghunt.minds.model import PERSONA
from likeus.domains.staghunt.proxies.planner import stag_margin
from likeus.domains.staghunt.rules.question import StagOrHare
from likeus.domains.staghunt.rules.scenes import as_columns
from likeus.engine.play.simulation import Simulation
from likeus.engine.standin import StandIn, stand_in
from likeus.files.study import Study
from likeus.files.tables import read_frame, read_table
from likeus.proxies.llm.manifest import faults_in, records_of
from likeus.proxies.llm.run import recording
from likeus.stats.mixture import fit_weights
from likeus.stats.resampling import Interval, mean_interval, paired_interval, percentiles, resample

PERSONAS = ("neutral", "risk-averse", "risk-seeking")
RESAMPLES = 2000
MIX_RESAMPLES = 400
SIMULATED_PEOPLE = 30


def agreement(request: BenchRequest) -> Section:
    task = _task(request)
    judges, participants = (_answers(request, name, task) for name in ("judges", "participants"))
    reference = stag_margin(task.rules, task.ground, task.cells) > 0
    truth, source = reference.astype(np.float64), "the planner"
    if judges is not None:
        shares = _shares(judges)
        truth, source = np.where(shares == 0.5, np.nan, np.round(shares)), "the judges' majority"
    if np.isnan(truth).all():
        raise InputError("The judges have no majority on any layout.")
    with recording() as run:
        answers = {p.name: stag_rates(p, task)[None] for p in proxies(request, "population")}
    answers |= {} if participants is None else {"participants": participants}
    answers |= {} if judges is None else {"planner": reference[None].astype(np.float64)}
    figures = [
        f for name, said in answers.items() for f in _agreement(name, said, truth, request.seed)
    ]
    records = records_of(run)
    for record in records:
        for key, name in (
            ("order_bias", "shift from being listed first"),
            ("valid_share", "share of probability on the options"),
        ):
            figures.append(Figure(f"{record['proxy']}: {name}", record["overall"][key]))
    method = (
        f"Stag or hare on {len(truth)} layouts, against {source}. A proxy is scored by its "
        "probabilities, as if many people were drawn from it, with the stag as the positive class. "
        "Intervals resample layouts, and people where there are any."
    )
    method = " ".join([method, *faults_in(records)])
    rates = {source: truth} | {name: _shares(said) for name, said in answers.items()}
    charts = [_rates_chart(rates, "Chance of choosing the stag"), _confusion_chart(answers, truth)]
    return Section("Stag or hare", method, figures, charts)


def steering(request: BenchRequest) -> Section:
    task = _task(request)
    sample, whose = _answers(request, "participants", task), "the participants"
    if sample is None:
        played = Simulation(Study.of(task), stand_in("population"), SIMULATED_PEOPLE, request.seed)
        sample = _by_person(Decisions.of(played.run(), Rulebook.of([task])), task)
        whose = f"{SIMULATED_PEOPLE} simulated people, since no participants were given"
    figures, charts = [], []
    for standin in proxies(request, "population"):
        rates = np.array([stag_rates(standin, task, persona) for persona in PERSONAS])
        named = dict(zip(PERSONAS, rates, strict=True))
        found = [
            Figure.of(f"stag rate, {p}", mean_interval(r, seed=request.seed))
            for p, r in named.items()
        ]
        gap = paired_interval(rates[2], rates[1], seed=request.seed)
        found += [
            Figure.of("risk-seeking minus risk-averse", gap),
            *_mix(rates, sample, request.seed),
        ]
        figures += [replace(f, name=f"{standin.name}: {f.name}") for f in found]
        shown = named | {"sample": _shares(sample)}
        charts.append(_rates_chart(shown, f"Personas of {standin.name}"))
    method = (
        "The same layouts under three personas. A language model is told its attitude to risk. For "
        "the population, a persona is the third of its minds with the least or the most appetite "
        "for the stag, so it is steered by construction. Intervals of rates resample layouts. The "
        f"mix is the most likely for the answers of {whose}, and its intervals resample them."
    )
    return Section("Steering by persona", method, figures, charts)


def stag_rates(standin: StandIn, task: StagOrHare, persona: str = "neutral") -> Floats:
    """The chance of "stag" on each layout, asked with no history."""
    items = pl.Series(np.arange(len(task.layouts)) + 1).cast(pl.String)
    rows = as_columns(task.rules, task.ground, task.cells).with_columns(
        person=items, item=items, task=pl.lit(task.name), choice=pl.lit(None, pl.String)
    )
    if persona != "neutral":
        rows = rows.with_columns(pl.lit(persona).alias(PERSONA))
    return standin.predict(standin.read(rows, Rulebook.of([task])))["probs"].list.first().to_numpy()


def confusion(stags: Floats, answers: Floats, truth: Floats) -> Floats:
    """From counts by layout: stag for stag, hare for stag, stag for hare and hare for hare."""
    hares = answers - stags
    pairs = ((stags, truth), (hares, truth), (stags, 1 - truth), (hares, 1 - truth))
    return np.array([np.nansum(said * wanted, axis=-1) for said, wanted in pairs])


def f1_and_kappa(counts: Floats) -> tuple[Floats, Floats]:
    """NaN where a figure is not defined, as when everything is a hare."""
    hit, miss, false, rejection = counts
    by_chance = (hit + false) * (false + rejection) + (hit + miss) * (miss + rejection)
    with np.errstate(invalid="ignore"):
        return 2 * hit / (2 * hit + miss + false), 2 * (hit * rejection - miss * false) / by_chance


def persona_mix(rates: Floats, stags: Floats, answers: Floats) -> Floats:
    """The most likely shares of personas (rows of `rates`) for counts by layout."""
    chances = np.hstack([rates, 1 - rates]).clip(1e-9)
    counts = np.concatenate([stags, answers - stags])
    return fit_weights(np.log(chances.T), counts)


def _agreement(name: str, said: Floats, truth: Floats, seed: int) -> list[Figure]:
    stags, answers = _resampled_people(said, seed, RESAMPLES)
    layouts = _multiplicities(len(truth), RESAMPLES, seed, "layouts")
    scores = f1_and_kappa(confusion(stags * layouts, answers * layouts, truth))
    trivial = f1_and_kappa(confusion(np.ones_like(truth), np.ones_like(truth), truth))
    figures = [
        Figure.of(f"{name}: {metric}", _percentiles(drawn), {"always the stag": float(base)})
        for metric, drawn, base in zip(("F1", "kappa"), scores, trivial, strict=True)
    ]
    likeliest = (np.sign(_shares(said) - 0.5) + 1) / 2
    kappas = f1_and_kappa(confusion(likeliest * layouts, 1.0 * layouts, truth))[1]
    spread = float(np.nanmax(_shares(said)) - np.nanmin(_shares(said)))
    return [
        *figures,
        Figure.of(f"{name}: kappa of the likelier answer", _percentiles(kappas)),
        Figure(f"{name}: shift from layout to layout, at most", spread),
    ]


def _mix(rates: Floats, sample: Floats, seed: int) -> list[Figure]:
    drawn = zip(*_resampled_people(sample, seed, MIX_RESAMPLES), strict=True)
    shares = np.array([persona_mix(rates, stags, answers) for stags, answers in drawn])
    mixed, neutral = (
        float(np.nanmean(abs(r - _shares(sample)))) for r in (shares[0] @ rates, rates[0])
    )
    return [
        *(Figure.of(f"mix, {name}", _percentiles(shares[:, k])) for k, name in enumerate(PERSONAS)),
        Figure("mean gap of the mix from the sample's rates", mixed, beside={"neutral": neutral}),
    ]


def _multiplicities(count: int, draws: int, *key: int | str) -> Floats:
    """How often each thing is in each resample. The first row is the sample itself."""
    drawn = [np.bincount(at, minlength=count) for at in resample(count, draws, *key)]
    return np.vstack([np.ones(count), drawn])


def _resampled_people(said: Floats, seed: int, draws: int) -> tuple[Floats, Floats]:
    people = _multiplicities(len(said), draws, seed, "people")
    return people @ np.nan_to_num(said), people @ ~np.isnan(said)


def _percentiles(drawn: Floats) -> Interval:
    return Interval(np.nan) if np.isnan(drawn[0]) else percentiles(drawn[0], drawn[1:])


def _shares(said: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(said, axis=0) / (~np.isnan(said)).sum(axis=0))


def _task(request: BenchRequest) -> StagOrHare:
    if (source := request.options.get("layouts")) is None:
        return StagOrHare()
    rows, origin = read_frame(source)
    if "layout" not in rows.columns:
        raise InputError(
            f"{origin.name} needs the column 'layout', with cells such as a1 e1 c3 a5 e5."
        )
    return StagOrHare.parse({"layouts": rows["layout"].to_list()}, origin.name)


def _answers(request: BenchRequest, name: str, task: StagOrHare) -> Floats | None:
    if (source := request.options.get(name)) is None:
        return None
    table = read_table(source, {"task": task.name})
    decisions = Decisions.of(table.rows, Rulebook.of([task]), table.origin)
    known = table.rows["item"].is_in([str(i + 1) for i in range(len(task.layouts))])
    if len(unknown := np.flatnonzero(~known.fill_null(False).to_numpy())):
        raise table.origin.error(unknown, f"item must be a layout from 1 to {len(task.layouts)}.")
    if not decisions.answered.any() or table.rows["weight"].is_not_null().any():
        raise InputError(f"{table.origin.name} needs one row for each answer of each person.")
    return _by_person(decisions, task)


def _by_person(decisions: Decisions, task: StagOrHare) -> Floats:
    """By person and layout: 1 for the stag, 0 for a hare, the mean of repeats, or NaN."""
    rows = decisions.rows.filter(decisions.answered)
    people, person = distinct_rows(rows, ["source", "person"])
    cell = person, rows["item"].cast(pl.Int64).to_numpy() - 1
    stags, answers = np.zeros((2, people.height, len(task.layouts)))
    np.add.at(stags, cell, (rows["choice"] == "stag").to_numpy())
    np.add.at(answers, cell, 1)
    return np.where(answers > 0, stags / np.maximum(answers, 1), np.nan)


def _rates_chart(rates: dict[str, Floats], title: str) -> dict[str, Any]:
    values = [
        {"who": name, "layout": layout + 1, "rate": float(rate)}
        for name, each in rates.items()
        for layout, rate in enumerate(each)
        if not np.isnan(rate)
    ]
    encoding = {
        "x": {"field": "layout", "type": "ordinal", "title": "Layout", "axis": {"labelAngle": 0}},
        "y": {
            "field": "rate",
            "type": "quantitative",
            "title": "Stag rate",
            "scale": {"domain": [0, 1]},
        },
        "color": {"field": "who", "type": "nominal", "title": None, "sort": list(rates)},
    }
    mark = {"type": "line", "point": True}
    size = {"width": 420, "height": 200}
    return {"title": title, "data": {"values": values}, "mark": mark, "encoding": encoding, **size}


def _confusion_chart(answers: dict[str, Floats], truth: Floats) -> dict[str, Any]:
    cells = [(wanted, chose) for wanted in ("stag", "hare") for chose in ("stag", "hare")]
    values = [
        {"who": name, "Reference": wanted, "Chosen": chose, "layouts": float(count)}
        for name, said in answers.items()
        for (wanted, chose), count in zip(
            cells, confusion(_shares(said), np.ones(1), truth), strict=True
        )
    ]
    count = {"field": "layouts", "type": "quantitative"}
    shade = count | {
        "legend": None,
        "scale": {"range": ["#ffffff", "#8fb8e8"], "zero": True, "interpolate": "rgb"},
    }
    place = {"type": "nominal", "sort": ["stag", "hare"], "axis": {"labelAngle": 0}}
    panel = {
        **{"width": 130, "height": 100},
        "encoding": {"x": place | {"field": "Chosen"}, "y": place | {"field": "Reference"}},
        "layer": [
            {"mark": "rect", "encoding": {"color": shade}},
            {"mark": "text", "encoding": {"text": count | {"format": ".1f"}}},
        ],
    }
    return {
        "title": "Confusion matrices, in expected numbers of layouts",
        "data": {"values": values},
        "facet": {"field": "who", "type": "nominal", "title": None, "sort": list(answers)},
        "spec": panel,
    }
