"""Lottery contests and all-pay auctions in which one of two bidders may revise."""

import polars as pl

from likeus.domains.games.data._shared import csv, seen, stacked
from likeus.files.datasets import DataSet

STAKES = 100
_TASKS = {"lottery": "lottery-contest", "all_pay": "all-pay-auction"}
_PAIR = ("matching_group", "period", "revision_used", "bid", "other_bid")


def read(data_set: DataSet, part: str | None) -> pl.DataFrame:
    bids = csv(data_set, "derived/decisions.csv")
    # A revision is blank where the bidder kept the first bid, as the payoffs show.
    bids = bids.with_columns(pl.col("revised_bid").fill_null(pl.col("bid")))
    own, other, revises = _whole("bid"), _whole("other_bid"), pl.col("type") == "A"
    # Many revisions outbid the other by a cent, which rounding must not turn into a tie.
    outbids = (pl.col("revised_bid") > pl.col("other_bid")) & (_whole("revised_bid") == other)
    bids = bids.with_columns(revised=(_whole("revised_bid") + outbids).clip(0, STAKES))
    bids = bids.join(_faced(bids.filter(revises)), on=_PAIR, how="left", maintain_order="left")
    about = [
        *seen(stakes=STAKES, prize=100, revision=pl.col("alpha"), rounds=40, matching="stranger"),
        pl.col("person"),
        pl.col("contest").replace_strict(_TASKS).alias("task"),
        pl.col("type").alias("role"),
        pl.format("{}-{}", "contest", "alpha").alias("condition"),
        pl.col("period").alias("round"),
        pl.col("matching_group").cast(pl.String).alias("group"),
    ]
    outcomes = {
        "outcome_other_choice": pl.when(revises).then(other).otherwise("faced"),
        "outcome_revision_used": pl.col("revision_used") == 1,
        "outcome_payoff": pl.col("payoff"),
    }
    if_last = {name: pl.when(~revises).then(told) for name, told in outcomes.items()}
    opening = bids.select(*about, choice=own, exact_bid="bid", **if_last)
    revised = bids.filter(revises).select(
        *about,
        *seen(own_bid=own, other_bid=other),
        item=pl.lit("revise"),
        choice="revised",
        exact_bid="revised_bid",
        **outcomes,
    )
    return stacked([opening, revised]).sort("person", "round", maintain_order=True)


def _whole(bid: str) -> pl.Expr:
    return pl.col(bid).round(mode="half_away_from_zero").cast(pl.Int64)


def _faced(revisers: pl.DataFrame) -> pl.DataFrame:
    """The bid that counted against each B. Pairs are known only by their bids, so a few clash."""
    final = pl.when(pl.col("revision_used") == 1).then("revised").otherwise(_whole("bid"))
    pairs = revisers.group_by(_PAIR).agg(faced=pl.when(final.n_unique() == 1).then(final.first()))
    return pairs.rename({"bid": "other_bid", "other_bid": "bid"})
