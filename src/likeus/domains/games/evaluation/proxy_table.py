"""A table of proxies by games: each one's distance from held-out people in seven roles."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.proxy import ProxyRequest
from likeus.engine.evaluate.scoring import Method, evaluate
from likeus.engine.standin import ProxyLike
from likeus.files.tables import read_table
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
IS_HUMAN = pl.col("source") == "human"


def proxy_table(request: BenchRequest) -> Section:
    unseen = moblab(request, "moblab-joint:held-out")
    asked: Sequence[ProxyLike] = [*dict.fromkeys([*request.proxies, "uniform"])]
    settings = ProxyRequest(seed=request.seed, options=request.options)
    people = 10 if request.quick else 100
    card = evaluate(
        unseen, asked, method=Method(seed=request.seed, people=people, request=settings)
    )
    figures = []
    for proxy in card.proxies:
        mean = record_of(card, proxy, "wasserstein")
        by_role = {role: record_of(card, proxy, "wasserstein", role).get("value") for role in ROLES}
        beside = {role: 100 * value for role, value in by_role.items() if value is not None}
        # A mean over fewer roles could not stand beside the others.
        whole = mean if len(beside) == len(ROLES) else {}
        figures.append(Figure(proxy, *percents(whole), beside=beside))
    method = " ".join(["The mean distance from held-out people, and each role's.", *card.methods])
    return Section("Proxies by games", " ".join([method, *card.warnings]), figures)


def moblab(request: BenchRequest, name: str = "moblab-joint") -> pl.DataFrame:
    rows = read_table(name).rows
    return rows.filter(~IS_HUMAN | (pl.int_range(pl.len()) % 20 == 0)) if request.quick else rows


def in_role(role: str) -> pl.Expr:
    task, seat = ROLES[role]
    return (pl.col("task") == task) & pl.col("role").eq_missing(seat)


def record_of(card: Scorecard, proxy: str, metric: str, role: str | None = None) -> dict[str, Any]:
    """One role's record, or the mean over roles; empty if the proxy has none."""
    table = (
        card.scores.filter(in_role(role)) if role else card.pooled.filter(pl.col("task").is_null())
    )
    return next(iter(table.filter(proxy=proxy, metric=metric).to_dicts()), {})


def percents(record: Mapping[str, Any]) -> tuple[float | None, float | None, float | None]:
    value, low, high = (
        None if record.get(k) is None else 100 * record[k] for k in ("value", "low", "high")
    )
    return value, low, high
