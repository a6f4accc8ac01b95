"""`likeus bench games`: how close stand-ins come to people, in new games and in known ones."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from benchmarks.games import new_games as games_new
from benchmarks.games.effects import classic_effects
from benchmarks.twins import next_move
from likeus.core.arrays import Ints
from likeus.core.decisions import Decisions
from likeus.core.findings import BenchRequest, Figure, Findings, Section, run_parts
from likeus.core.progress import track
from likeus.core.proxy import ProxyRequest
from likeus.core.seeding import generator
from likeus.engine.evaluate.scoring import Method, evaluate
from likeus.engine.measuring import figure, share_interval
from likeus.engine.standin import ProxyLike
from likeus.files.tables import read_table
from likeus.proxies.population.proxy import Population
from likeus.scoring.bootstrap import LIKE, UNLIKE
from likeus.scoring.intervals import wasserstein
from likeus.scoring.scorecard import Scorecard

ROLES = {
    "dictator": ("dictator", None),
    "proposer": ("ultimatum", "proposer"),
    "responder": ("ultimatum", "responder"),
    "investor": ("trust", "investor"),
    "trustee": ("trust", "trustee"),
    "public goods": ("public-goods", None),
    "bomb": ("bomb-risk", None),
}
PUBLISHED_GPT_4O = dict(zip(ROLES, (25.6, 11.3, 34.0, 28.2, 20.0, 25.5, 16.6), strict=True))
_IS_HUMAN = pl.col("source") == "human"


def run(request: BenchRequest) -> Findings:
    parts: dict[str, Callable[[BenchRequest], Section | Sequence[Section]]] = {
        "new-games": games_new.new_games,
        "left-out": games_new.matrix_studies,
        "2x2": games_new.two_by_two,
        "public-goods": games_new.public_goods,
        "effects": classic_effects,
        "held-out": _held_out,
        "next-move": next_move,
        "recorded": _recorded,
        "verdicts": _verdicts,
        "time": _time,
    }
    if request.proxies:
        parts = {"proxies": _proxies} | (parts if request.parts else {})
    note = "Distances are in percent: total variation, or on a scale Wasserstein over its range."
    return Findings("Economic games", run_parts(parts, request), [note])


def _recorded(request: BenchRequest) -> Section:
    card = evaluate(_moblab(request), method=Method(seed=request.seed))
    figures = []
    for role, published in PUBLISHED_GPT_4O.items():
        record = _record(card, "gpt-4o", "wasserstein", role)
        met = abs(100 * record["value"] - published) < 0.051
        figures.append(_distance(role, record, f"{published}, as published", met))
    return Section(
        "GPT-4o against all people",
        "100 recorded answers in each role (Xie, Mei, Yuan and Jackson 2025).",
        [*figures, _distance("mean", _record(card, "gpt-4o", "wasserstein"))],
    )


def _held_out(request: BenchRequest) -> Section:
    unseen = _moblab(request, "moblab-joint:held-out")
    card = evaluate(unseen, ["population"], method=Method(seed=request.seed))
    mean = _record(card, "population", "wasserstein")
    beside = {
        "GPT-4o": 100 * _record(card, "gpt-4o", "wasserstein")["value"],
        "100 people": _sample_distance(_moblab(request), 100, request.seed),
    }
    figures = [_distance("mean", mean, beside=beside).at_most(2.0)]
    figures += [_distance(r, _record(card, "population", "wasserstein", r)) for r in ROLES]
    for role in ROLES:
        ratio = _record(card, "population", "sd_ratio", role)
        limits = ratio["value"], ratio["low"], ratio["high"]
        beside = {"GPT-4o": _record(card, "gpt-4o", "sd_ratio", role)["value"]}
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
            passed[role] += _record(card, "drawn", "wasserstein", role)["verdict"] == LIKE
    figures = [
        figure(
            f"1,000 people pass, {role}",
            share_interval(count, draws),
            target="at least 0.9",
            met=count >= 0.9 * draws,
        )
        for role, count in passed.items()
    ]
    card = evaluate(rows, method=Method(seed=request.seed))
    failed = sum(_record(card, "gpt-4o", "wasserstein", r)["verdict"] == UNLIKE for r in ROLES)
    figures.append(Figure("Roles in which GPT-4o fails", failed, target="7", met=failed == 7))
    method = f"1,000 people are drawn {draws} times and scored against the rest, as a stand-in is."
    return Section("Verdicts", method, figures)


def _time(request: BenchRequest) -> Section:
    decisions = Decisions.of(_moblab(request).filter(_IS_HUMAN))
    began, cpu = time.perf_counter(), time.process_time()
    Population(False, request.seed, 0.1 if request.quick else 1).fit(decisions)
    seconds, beside = time.perf_counter() - began, {"CPU seconds": time.process_time() - cpu}
    timed = Figure("Seconds to fit", seconds, beside=beside).at_most(60)
    return Section(
        "Time", f"The population, with no prior, on {len(decisions):,} answers.", [timed]
    )


def _proxies(request: BenchRequest) -> Section:
    unseen = _moblab(request, "moblab-joint:held-out")
    asked: Sequence[ProxyLike] = [*dict.fromkeys([*request.proxies, "uniform"])]
    settings = ProxyRequest(seed=request.seed, options=request.options)
    people = 10 if request.quick else 100
    card = evaluate(
        unseen, asked, method=Method(seed=request.seed, people=people, request=settings)
    )
    figures = []
    for proxy in card.proxies:
        mean = _record(card, proxy, "wasserstein")
        by_role = {role: _record(card, proxy, "wasserstein", role).get("value") for role in ROLES}
        beside = {role: 100 * value for role, value in by_role.items() if value is not None}
        # A mean over fewer roles could not stand beside the others.
        whole = mean if len(beside) == len(ROLES) else {}
        figures.append(Figure(proxy, *_percents(whole), beside=beside))
    method = " ".join(["The mean distance from held-out people, and each role's.", *card.methods])
    return Section("Proxies by games", " ".join([method, *card.warnings]), figures)


def _moblab(request: BenchRequest, name: str = "moblab-joint") -> pl.DataFrame:
    rows = read_table(name).rows
    return rows.filter(~_IS_HUMAN | (pl.int_range(pl.len()) % 20 == 0)) if request.quick else rows


def _in_role(role: str) -> pl.Expr:
    task, seat = ROLES[role]
    return (pl.col("task") == task) & pl.col("role").eq_missing(seat)


def _record(card: Scorecard, proxy: str, metric: str, role: str | None = None) -> dict[str, Any]:
    """One role's record, or the mean over roles; empty if the proxy has none."""
    table = (
        card.scores.filter(_in_role(role)) if role else card.pooled.filter(pl.col("task").is_null())
    )
    return next(iter(table.filter(proxy=proxy, metric=metric).to_dicts()), {})


def _percents(record: Mapping[str, Any]) -> tuple[float | None, float | None, float | None]:
    value, low, high = (
        None if record.get(k) is None else 100 * record[k] for k in ("value", "low", "high")
    )
    return value, low, high


def _distance(
    name: str,
    record: Mapping[str, Any],
    target: str | None = None,
    met: bool | None = None,
    beside: Mapping[str, float] | None = None,
) -> Figure:
    usual = {"uniform guess": 100 * record["baseline"], "noise floor": 100 * record["floor"]}
    return Figure(name, *_percents(record), target, met, {**usual, **(beside or {})})


def _counts(rows: pl.DataFrame, role: str) -> Ints:
    decisions = Decisions.of(rows.filter(_IS_HUMAN, _in_role(role)))
    return np.bincount(decisions.answers, minlength=len(decisions.option_sets[0]))


def _weighted(rows: pl.DataFrame, counts: Mapping[str, Ints]) -> pl.DataFrame:
    """Counts of each amount as weighted rows, in the situation of the role's real rows."""
    return pl.concat(
        rows.filter(_IS_HUMAN, _in_role(role))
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
