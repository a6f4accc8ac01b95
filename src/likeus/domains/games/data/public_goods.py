"""Public goods games, with their punishments and rewards."""

import polars as pl

from likeus.domains.games.data._public_goods_waves import learning, validation
from likeus.domains.games.data._shared import csv, seen, stacked
from likeus.files.datasets import DataSet

_TURN = ["person", "round"]


def _rows(turns: pl.DataFrame, sanctions: pl.DataFrame | None) -> pl.DataFrame:
    """Each contribution, then its sanctions, with the round's outcomes on the last of them.

    `turns` has a row for each person and round, with `contribution` and every column that the
    round's rows share. `sanctions` has `person`, `round`, `item`, `choice` and `seen_target*`.
    """
    turns = turns.with_columns(task=pl.lit("public-goods")).with_row_index("turn")
    rows = turns.rename({"contribution": "choice"})
    if sanctions is not None:
        later = sanctions.sort("item", "seen_target").join(turns, on=_TURN, maintain_order="left")
        later = later.rename({"contribution": "seen_own_contribution"})
        later = later.with_columns(seen_others_mean_contribution="outcome_others_mean")
        rows = stacked([rows, later]).sort("turn", maintain_order=True)
    last = pl.col("turn").is_last_distinct()
    return rows.with_columns(pl.when(last).then(pl.col("^outcome_.*$")).name.keep()).drop("turn")


STAKES, MULTIPLIER, GROUP_SIZE, PUNISHMENT = 20, 1.6, 4, 3


def punishment_cities(data_set: DataSet, part: str | None) -> pl.DataFrame:
    """Public goods with punishment, played by students in 16 cities."""
    rows = csv(data_set, "derived/decisions.csv").rename({"period": "round"})
    rows = rows.cast({"punishment": pl.Int64}).sort("person", "round", "target")
    turns = rows.group_by("city", "group", "person", "round", "contribution", maintain_order=True)
    others, spent = pl.col("target_contribution").mean(), pl.col("punishment").sum()
    played = turns.agg(others=others, spent=spent).join(
        _received(rows), on=["person", "round"], how="left", maintain_order="left"
    )
    own = pl.col("contribution")
    share = MULTIPLIER * (own + (GROUP_SIZE - 1) * pl.col("others")) / GROUP_SIZE
    lost = PUNISHMENT * pl.col("received")
    played = played.select(
        "person",
        "round",
        "contribution",
        "city",
        *seen(stakes=STAKES, multiplier=MULTIPLIER, group_size=GROUP_SIZE),
        *seen(rounds=10, announced=True),
        *seen(punishment=PUNISHMENT, punishment_step=1, punishment_limit=10),
        condition=pl.lit("punishment"),
        group=pl.col("group").cast(pl.String),
        outcome_others_mean=pl.col("others").round(6),
        outcome_punishment_received=lost,
        outcome_payoff=(STAKES - own + share - pl.col("spent") - lost).round(6),
    )
    sanctions = rows.select(
        "person",
        "round",
        item=pl.lit("punish"),
        choice="punishment",
        seen_target=pl.col("target") + 1,
        seen_target_contribution="target_contribution",
    )
    return _rows(played, sanctions)


def _received(rows: pl.DataFrame) -> pl.DataFrame:
    """Points spent on each person. Targets are the other members, in order of their numbers."""
    place, target = pl.col("person").rank("dense").over("group") - 1, pl.col("target")
    rows = rows.with_columns(place=place.cast(pl.Int64), aim=target + (target >= place))
    totals = rows.group_by("group", "round", place="aim").agg(received=pl.col("punishment").sum())
    people = rows.select("group", "place", "person").unique()
    return totals.join(people, on=["group", "place"]).select("person", "round", "received")


MOST_UNITS = 10
"""The design sets no limit on a sanction. The few that are larger than this are cut down to it."""
_VALIDATION = "benchmark/data/raw_data/validation_wave"


def public_goods_360(data_set: DataSet, part: str | None) -> pl.DataFrame:
    """Public goods games under hundreds of designs, with and without punishments and rewards."""
    designs = csv(data_set, "derived/games.csv")
    designs = designs.rename(lambda name: name.removeprefix("CONFIG_"))
    waves = (
        learning(data_set.path("alsobay2025publicGoodsGame/prompts.jsonl.zip"), designs),
        validation(*(data_set.path(f"{_VALIDATION}/{n}.csv") for n in ("player-rounds", "rounds"))),
    )
    turns, pairs = (stacked(tables) for tables in zip(*waves, strict=True))
    others = pairs.group_by(_TURN).agg(pl.col("target_contribution").mean(), others=pl.len())
    turns = turns.join(others, on=_TURN, how="left").join(designs, on="gameId")
    turns = turns.sort("wave", "gameId", *_TURN)
    played = turns.select(
        *_TURN,
        *_design(),
        "contribution",
        "wave",
        condition="name",
        group="gameId",
        outcome_others_mean=pl.col("target_contribution").round(6),
        outcome_payoff="payoff",
        outcome_punishment_received=pl.when("punishmentExists").then("penalties"),
        outcome_reward_received=pl.when("rewardExists").then("rewards"),
        design=pl.col("name").str.replace("_[CT]$", ""),
        players=pl.col("others").fill_null(0).cast(pl.Int64) + 1,
    )
    return _rows(played, _sanctions(turns, pairs) if part else None)


def _design() -> list[pl.Expr]:
    columns = seen(
        stakes=pl.col("endowment"),
        multiplier=pl.col("multiplier"),
        group_size=pl.col("playerCount"),
        rounds=pl.col("numRounds"),
        announced=pl.col("showNRounds"),
        all_or_nothing=pl.col("allOrNothing"),
        chat=pl.col("chat"),
        opt_out=pl.col("defaultContribProp") == 1,
        others_summaries=pl.col("showOtherSummaries"),
    )
    for kind in ("punishment", "reward"):
        exists, cost = pl.when(f"{kind}Exists"), pl.col(f"{kind}Cost")
        columns += seen(
            **{
                kind: exists.then((pl.col(f"{kind}Magnitude") / cost).round(6)).otherwise(0.0),
                f"{kind}_step": exists.then(cost),
                f"{kind}_limit": exists.then(MOST_UNITS * cost),
                f"{kind}_named": exists.then(f"show{kind.capitalize()}Id"),
            }
        )
    return columns


def _sanctions(turns: pl.DataFrame, pairs: pl.DataFrame) -> pl.DataFrame:
    terms = turns.select(*_TURN, "^(punishment|reward)(Exists|Cost)$")
    number = pl.col("target").rank("dense").over("person").cast(pl.Int64)
    pairs = pairs.with_columns(seen_target=number).join(terms, on=_TURN)
    tables = []
    for item, kind in (("punish", "punishment"), ("reward", "reward")):
        units, cost = pl.col(item).fill_null(0).round().cast(pl.Int64), pl.col(f"{kind}Cost")
        tables.append(
            pairs.filter(f"{kind}Exists").select(
                *_TURN,
                "seen_target",
                item=pl.lit(item),
                choice=cost * units.clip(0, MOST_UNITS),
                seen_target_contribution="target_contribution",
                spent=cost * units,
            )
        )
    return stacked(tables)
