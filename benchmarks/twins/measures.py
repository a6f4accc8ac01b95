"""What the parts of the twins benchmark share: fitting from scratch, and scoring rows."""

import numpy as np
import polars as pl

from benchmarks import common
from likeus.core.arrays import Bools, Floats, Ints
from likeus.core.decisions import Decisions
from likeus.core.errors import quietly
from likeus.core.findings import BenchRequest, Figure
from likeus.core.seeding import keyed
from likeus.engine.standin import StandIn
from likeus.files.tables import read_table
from likeus.proxies.stack.auto import Auto
from likeus.scoring.metrics import scores_of
from likeus.stats.clusters import codes_of
from likeus.stats.resampling import mean_interval

QUICK_ROWS = 500


def load(name: str) -> pl.DataFrame:
    with quietly():
        return read_table(name).rows.filter(pl.col("source") == "human")


def some_people(rows: pl.DataFrame, most_rows: int, *key: int | str) -> pl.DataFrame:
    """Whole people, drawn at random until they have about so many rows."""
    person = codes_of(rows["person"])
    sizes = np.bincount(person)
    order = keyed(*key, np.arange(len(sizes))).argsort()
    count = max(5, int(np.searchsorted(np.cumsum(sizes[order]), most_rows, side="right")))
    return rows.filter(np.isin(person, order[:count]))


def fitted(rows: pl.DataFrame, request: BenchRequest, proxy: str = "auto") -> StandIn:
    """What `likeus fit --prior none` gives; in a quick run, for only a few of the people."""
    if request.quick:
        rows = some_people(rows, QUICK_ROWS, request.seed)
    return common.fitted(proxy, rows, request)


def predictions(standin: StandIn, decisions: Decisions) -> dict[str, list[tuple[Ints, Floats]]]:
    """The batches of predictions from a proxy and, if it is `auto`, from each of its parts."""
    found: dict[str, list[tuple[Ints, Floats]]] = {}
    proxy = standin.proxy
    with quietly():
        for positions, situations in decisions.situations():
            if isinstance(proxy, Auto):
                parts = proxy.predict_parts(situations)
                given = {standin.name: proxy.combine(situations, parts), **parts}
                del given["uniform"]
            else:
                given = {standin.name: proxy.predict(situations)}
            for name, probabilities in given.items():
                found.setdefault(name, []).append((positions, probabilities))
    return found


def log_losses(standin: StandIn, rows: pl.DataFrame, blank: Bools | None = None) -> pl.DataFrame:
    """Each row's log loss under the proxy and its parts. Blank answers are hidden from them."""
    truth = shown = standin.read(rows)
    if blank is not None:
        hidden = pl.when(pl.Series(~blank)).then("choice")
        shown = standin.read(rows.with_columns(choice=hidden))
    losses = {}
    for name, batches in predictions(standin, shown).items():
        losses[name] = np.empty(rows.height)
        for positions, probabilities in batches:
            losses[name][positions] = scores_of(probabilities, truth.answers[positions])[:, 0]
    return pl.DataFrame(losses)


def first_mean(name: str, values: pl.DataFrame, clusters: pl.Series) -> Figure:
    """The mean of the first column, beside the means of the others."""
    found = mean_interval(values.to_series().to_numpy(), clusters)
    others = {column: float(values[column].to_numpy().mean()) for column in values.columns[1:]}
    return Figure.of(name, found, others)


def repeating(training: pl.DataFrame, tested: pl.DataFrame) -> Floats:
    """The log loss of knowing only the person's last move."""
    known = [
        rows.select("choice", last=pl.col("choice").shift().over("person").fill_null(""))
        for rows in (training, tested)
    ]
    rates = known[0].group_by("last", "choice").len()
    rates = rates.with_columns(rate=pl.col("len") / pl.col("len").sum().over("last"))
    scored = known[1].join(rates, on=["last", "choice"], how="left", maintain_order="left")
    return np.asarray(-np.log(scored["rate"].fill_null(1e-6).to_numpy()))
