"""`likeus bench games`: how close stand-ins come to people, in new games and in known ones."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from benchmarks.common import wasserstein
from benchmarks.games import new_games
from benchmarks.games.effects import classic_effects
from benchmarks.twins import next_move
from likeus.core.arrays import Ints
from likeus.core.decisions import Decisions
from likeus.core.findings import BenchRequest, Figure, Findings, Parts, Section, run_parts
from likeus.core.progress import track
from likeus.core.seeding import generator
from likeus.domains.games import evaluation
from likeus.domains.games.evaluation.proxy_table import (
    IS_HUMAN,
    ROLES,
    in_role,
    moblab,
    percents,
    record_of,
)
from likeus.engine.evaluate.scoring import Method, evaluate
from likeus.files.tables import read_table
from likeus.proxies.population.proxy import Population
from likeus.scoring.verdicts import LIKE, UNLIKE
from likeus.stats.resampling import share_interval

PUBLISHED_GPT_4O = dict(zip(ROLES, (25.6, 11.3, 34.0, 28.2, 20.0, 25.5, 16.6), strict=True))


def run(request: BenchRequest) -> Findings:
    parts: Parts = {
        "new-games": new_games.new_games,
        "left-out": new_games.matrix_studies,
        "2x2": new_games.two_by_two,
        "public-goods": new_games.public_goods,
        "effects": classic_effects,
        "held-out": _held_out,
        "next-move": next_move,
        "recorded": _recorded,
        "verdicts": _verdicts,
        "time": _time,
    }
    if request.parts:
        parts = evaluation.PARTS | parts
    return Findings(evaluation.TITLE, run_parts(parts, request), evaluation.NOTES)


def _recorded(request: BenchRequest) -> Section:
    card = evaluate(moblab(request), method=Method(seed=request.seed))
    figures = []
    for role, published in PUBLISHED_GPT_4O.items():
        record = record_of(card, "gpt-4o", "wasserstein", role)
        met = abs(100 * record["value"] - published) < 0.051
        figures.append(_distance(role, record, f"{published}, as published", met))
    return Section(
        "GPT-4o against all people",
        "100 recorded answers in each role (Xie, Mei, Yuan and Jackson 2025).",
        [*figures, _distance("mean", record_of(card, "gpt-4o", "wasserstein"))],
    )


def _held_out(request: BenchRequest) -> Section:
    unseen = moblab(request, "moblab-joint:held-out")
    card = evaluate(unseen, ["population"], method=Method(seed=request.seed))
    mean = record_of(card, "population", "wasserstein")
    beside = {
        "GPT-4o": 100 * record_of(card, "gpt-4o", "wasserstein")["value"],
        "100 people": _sample_distance(moblab(request), 100, request.seed),
    }
    figures = [_distance("mean", mean, beside=beside).at_most(2.0)]
    figures += [_distance(r, record_of(card, "population", "wasserstein", r)) for r in ROLES]
    for role in ROLES:
        ratio = record_of(card, "population", "sd_ratio", role)
        limits = ratio["value"], ratio["low"], ratio["high"]
        beside = {"GPT-4o": record_of(card, "gpt-4o", "sd_ratio", role)["value"]}
        met = 0.9 <= ratio["value"] <= 1.1
        figures.append(Figure(f"SD ratio, {role}", *limits, "0.9 to 1.1", met, beside))
    method = "The shipped population, against the fifth of people whom its fit never saw."
    return Section("The population, on held-out people", method, figures)


def _verdicts(request: BenchRequest) -> Section:
    rows = read_table("moblab-joint").rows
    counts = {role: _counts(rows, role) for role in ROLES}
    large = {role: people for role, people in counts.items() if people.sum() > 5_000}
    draws = 3 if request.quick else 200
    random = generator(request.seed, "verdicts")
    passed = dict.fromkeys(large, 0)
    for draw in track(range(draws), "Drawing people"):
        drawn = {role: random.multivariate_hypergeometric(c, 1_000) for role, c in large.items()}
        rest = _weighted(rows, {role: large[role] - drawn[role] for role in large})
        card = evaluate(rest, against={"drawn": _weighted(rows, drawn)}, method=Method(seed=draw))
        for role in large:
            passed[role] += record_of(card, "drawn", "wasserstein", role)["verdict"] == LIKE
    figures = [
        Figure.of(
            f"1,000 people pass, {role}",
            share_interval(count, draws),
            target="at least 0.9",
            met=count >= 0.9 * draws,
        )
        for role, count in passed.items()
    ]
    card = evaluate(rows, method=Method(seed=request.seed))
    failed = sum(record_of(card, "gpt-4o", "wasserstein", r)["verdict"] == UNLIKE for r in ROLES)
    figures.append(Figure("Roles in which GPT-4o fails", failed, target="7", met=failed == 7))
    method = f"1,000 people are drawn {draws} times and scored against the rest, as a stand-in is."
    return Section("Verdicts", method, figures)


def _time(request: BenchRequest) -> Section:
    decisions = Decisions.of(moblab(request).filter(IS_HUMAN))
    began, cpu = time.perf_counter(), time.process_time()
    Population(False, request.seed, 0.1 if request.quick else 1).fit(decisions)
    seconds, beside = time.perf_counter() - began, {"CPU seconds": time.process_time() - cpu}
    timed = Figure("Seconds to fit", seconds, beside=beside).at_most(60)
    return Section(
        "Time", f"The population, with no prior, on {len(decisions):,} answers.", [timed]
    )


def _distance(
    name: str,
    record: Mapping[str, Any],
    target: str | None = None,
    met: bool | None = None,
    beside: Mapping[str, float] | None = None,
) -> Figure:
    usual = {"uniform guess": 100 * record["baseline"], "noise floor": 100 * record["floor"]}
    return Figure(name, *percents(record), target, met, {**usual, **(beside or {})})


def _counts(rows: pl.DataFrame, role: str) -> Ints:
    decisions = Decisions.of(rows.filter(IS_HUMAN, in_role(role)))
    return np.bincount(decisions.answers, minlength=len(decisions.option_sets[0]))


def _weighted(rows: pl.DataFrame, counts: Mapping[str, Ints]) -> pl.DataFrame:
    """Counts of each amount as weighted rows, in the situation of the role's real rows."""
    return pl.concat(
        rows.filter(IS_HUMAN, in_role(role))
        .head(1)
        .drop("choice", "weight")
        .join(pl.DataFrame({"choice": map(str, range(len(c))), "weight": 1.0 * c}), how="cross")
        for role, c in counts.items()
    ).with_columns(person=pl.int_range(pl.len()).cast(pl.String))


def _sample_distance(rows: pl.DataFrame, size: int, seed: int) -> float:
    """How far a sample of this many people is from all people, on average over the roles."""
    random = generator(seed, "sample")
    distances = [
        wasserstein(sample, counts / counts.sum())
        for counts in (_counts(rows, role) for role in ROLES)
        for sample in random.multinomial(size, counts / counts.sum(), size=500)
    ]
    return 100 * float(np.mean(distances))
