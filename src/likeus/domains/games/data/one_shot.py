"""Games that are played once, or without feedback."""

import json

import polars as pl

from likeus.domains.games.data._shared import counted, csv, dilemma_move, seen, stacked
from likeus.files.datasets import DataSet

CENTIPEDE_NODES = 9
"""Upstream counts ten, but the tenth leaves no choice: it is what follows a last pass."""
SMALL_PILE = 50


def centipede(data_set: DataSet, part: str | None) -> pl.DataFrame:
    """A centipede game whose large pile grows by a fixed sum, played by students and teachers."""
    plays = csv(data_set, "derived/games.csv").filter(pl.col("population") != "school")
    node, stop = pl.col("node"), pl.col("stop_node")
    moves = plays.with_row_index("play", 1).with_columns(node=pl.int_ranges(1, stop + 1))
    last = node >= stop - 1
    return moves.explode("node").select(
        *seen(
            nodes=CENTIPEDE_NODES,
            large=100,
            small=SMALL_PILE,
            multiplier=1,
            increment=70,
            small_increment=0,
        ),
        "population",
        "session",
        person=2 * pl.col("play") - node % 2,
        task=pl.lit("centipede"),
        role=pl.when(node % 2 == 1).then(pl.lit("first")).otherwise(pl.lit("second")),
        item=pl.format("node-{}", node),
        episode="repetition",
        group=pl.col("play").cast(pl.String),
        choice=pl.when(node == stop).then(pl.lit("take")).otherwise(pl.lit("pass")),
        seen_node=node,
        outcome_payoff=pl.when(node == stop).then("stopper_payoff").when(last).then(SMALL_PILE),
        outcome_result=pl.when(last).then(pl.format("taken at turn {}", stop)),
    )


NOMINAL_PEOPLE = 30
_RESPONSE_PAYOFFS = {
    f"{end}_{player}": f"seen_{end}_{role}"
    for end in ("out", "left", "right")
    for player, role in (("a", "first"), ("b", "second"))
}


def charness_rabin(data_set: DataSet, part: str | None) -> pl.DataFrame:
    """Twenty games in which one player may stay out, or let the other choose both payoffs."""
    shares = csv(data_set, "derived/games.csv")
    games = shares.select(
        *(pl.col(upstream).alias(name) for upstream, name in _RESPONSE_PAYOFFS.items()),
        # Games with the same payoffs share a person, so that a split keeps them together.
        person=pl.col("game").first().over(list(_RESPONSE_PAYOFFS)),
        task=pl.lit("response"),
        condition="game",
    )
    return stacked(
        counted(
            games.with_columns(role=pl.lit(role)),
            {one: NOMINAL_PEOPLE * share, other: NOMINAL_PEOPLE * (1 - share)},
        )
        for role, one, other, share in (
            ("first", "out", "enter", shares["p_out"]),
            ("second", "left", "right", shares["p_left"]),
        )
    )


_PLANETS = ("mercury", "venus", "earth", "mars", "saturn")
_SENT = 2


def five_games(data_set: DataSet, part: str | None) -> pl.DataFrame:
    """Seven one-shot decisions in five games, all made by the same people."""
    people = csv(data_set, "derived/decisions.csv")
    trust = seen(stakes=5, trustee_stakes=5, amount=_SENT)
    dilemma = seen(reward=5, sucker=1, temptation=8, punishment=3)
    hunt = seen(stag=8, stag_alone=1, hare=4, hare_alone=5)
    planets = [pl.lit(json.dumps(_PLANETS)).alias("options")]
    decisions = (
        ("ultimatum", "proposer", pl.col("offer"), seen(stakes=10)),
        ("ultimatum", "responder", pl.col("min_accept"), seen(stakes=10)),
        ("trust", "investor", pl.col("trust").replace_strict({"Yes": _SENT, "No": 0}), trust),
        ("trust", "trustee", pl.col("returned"), trust + seen(sent=_SENT)),
        ("prisoners-dilemma", None, dilemma_move(pl.col("dilemma") == "A"), dilemma),
        ("stag-hunt", None, pl.col("stag_hunt").replace_strict({"X": "stag", "Y": "hare"}), hunt),
        ("name-a-planet", None, pl.col("planet"), planets),
    )
    rows = stacked(
        people.select(
            "person",
            *shown,
            task=pl.lit(task),
            role=pl.lit(role, pl.String),
            choice=choice.cast(pl.String),
        )
        for task, role, choice, shown in decisions
    )
    return rows.sort("person", maintain_order=True)


def guessing_games(data_set: DataSet, part: str | None) -> pl.DataFrame:
    """Sixteen two-person guessing games, played without feedback."""
    return csv(data_set, "derived/guesses.csv").select(
        pl.col("^(other_)?(low|high|target)$").name.prefix("seen_"),
        person="person",
        task=pl.lit("guessing"),
        role=pl.lit("first"),
        condition=pl.col("game").cast(pl.String),
        choice="guess",
        game_id=(pl.col("game") + 1) // 2,
    )


def money_request(data_set: DataSet, part: str | None) -> pl.DataFrame:
    """Three versions of the 11-20 money request game."""
    percent = pl.col("percent")
    shares = csv(data_set, "derived/shares.csv").filter(percent > 0)
    return shares.select(
        person="version",
        task=pl.lit("11-20-request"),
        condition="version",
        choice="request",
        # The percents are rounded, so they need not sum to 100.
        weight=(pl.col("n") * percent / percent.sum().over("version")).round(9),
        seen_version="version",
    )
