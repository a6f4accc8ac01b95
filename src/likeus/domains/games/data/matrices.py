"""Matrix games, mostly known by their rates of choice."""

import hashlib
import json
from collections.abc import Iterator
from itertools import permutations
from string import ascii_uppercase
from typing import Any

import numpy as np
import polars as pl

from likeus.core.arrays import Floats
from likeus.domains.games.data._shared import counted, csv, seen, stacked
from likeus.files.datasets import DataSet

CELLS = tuple(
    f"seen_{player}_{cell}" for player in ("row", "column") for cell in ("aa", "ab", "ba", "bb")
)


def matrix_columns(row: Floats, column: Floats, role: str) -> dict[str, object]:
    """What a role sees of a game. Both tables are indexed [row move][column move]."""
    about: dict[str, object] = {"task": "matrix", "role": role}
    if row.shape == (2, 2):
        return about | dict(zip(CELLS, np.ravel([row, column]).tolist(), strict=True))
    return about | {
        "seen_row": json.dumps(row.tolist()),
        "seen_column": json.dumps(column.tolist()),
        "options": json.dumps(list(ascii_uppercase[: row.shape[role == "column"]])),
    }


def matrix_key(row: Floats, column: Floats) -> str:
    """Equal for games whose payoffs rank alike, in any order of the moves and the players.

    Ranks are used because studies that borrow a game rescale its payoffs and then round them.
    """
    ranks = np.stack([_ranks(row), _ranks(column)], axis=2)
    least = min(
        sorted(table[:, list(order)].tolist())
        for table in (ranks, ranks.transpose(1, 0, 2)[:, :, ::-1])
        for order in permutations(range(table.shape[1]))
    )
    return "m" + hashlib.sha256(json.dumps(least).encode()).hexdigest()[:10]


def _ranks(payoffs: Floats) -> Floats:
    return np.searchsorted(np.unique(payoffs), payoffs).astype(np.float64)


def zhu_2x2(data_set: DataSet, part: str | None) -> pl.DataFrame:
    """One-shot play of 1,208 generated 2x2 games, each from both seats."""
    moves = csv(data_set, "derived/decisions.csv")
    # Upstream writes each matrix from the chooser's side, and showed everybody the row's view.
    problems = csv(data_set, "dataset_game/games2p2k_main.csv").select(
        "unique_id",
        "game_id",
        task=pl.lit("matrix"),
        role=pl.lit("row"),
        condition=pl.col("unique_id").cast(pl.String),
        cells=pl.col("row_form_matrix").str.extract_all(r"\d+").cast(pl.List(pl.Float64)),
    )
    rows = _zhu_people(problems, moves) if part else _zhu_rates(problems, moves)
    return rows.drop("unique_id", "cells", "up")


def _zhu_rates(problems: pl.DataFrame, moves: pl.DataFrame) -> pl.DataFrame:
    counts = moves.group_by("unique_id").agg(pl.col("up").sum(), people=pl.len())
    shown = problems.join(counts, on="unique_id", maintain_order="left").with_columns(
        *(pl.col("cells").list.get(place).alias(name) for place, name in enumerate(CELLS)),
        person="game_id",
    )
    return counted(shown, {"A": pl.col("up"), "B": pl.col("people") - pl.col("up")})


def _zhu_people(problems: pl.DataFrame, moves: pl.DataFrame) -> pl.DataFrame:
    """Matrices and moves are as each person saw them, with rows and columns shuffled."""
    swap = 2 * pl.col("rows_swapped") + pl.col("cols_swapped")
    first = pl.col("up") != pl.col("rows_swapped")
    rows = moves.join(problems, on="unique_id", maintain_order="left").with_columns(
        *(pl.col("cells").list.get(swap ^ place).alias(name) for place, name in enumerate(CELLS)),
        choice=pl.when(first).then(pl.lit("A")).otherwise(pl.lit("B")),
    )
    return rows.rename({"trial": "episode"})


_Row = dict[str, Any]
_CLAIMS: _Row = {"task": "travellers-dilemma", "seen_low": 180, "seen_high": 300}
_EFFORTS: _Row = {
    "task": "minimum-effort",
    "seen_low": 110,
    "seen_high": 170,
    "seen_base": 0.0,
    "seen_benefit": 1.0,
    "seen_group_size": 2,
}
_NUMBER_GAMES = {
    # Upstream stores a bonus of 2, where Goeree and Holt (2001) used 5.
    "travellers_dilemma_low": _CLAIMS | {"seen_bonus": 5.0},
    "travellers_dilemma_high": _CLAIMS | {"seen_bonus": 180.0},
    "minimum_effort_treasure": _EFFORTS | {"seen_cost": 0.1},
    "minimum_effort_contradiction": _EFFORTS | {"seen_cost": 0.9},
}
_MISCOPIED = "kreps_treasure"
"""It is stored with the payoffs of kreps_basic, but 84% chose a move that nobody chose there."""


def wright_matrix_games(data_set: DataSet, part: str | None) -> pl.DataFrame:
    """One-shot matrix games from nine laboratory studies."""
    games = map(json.loads, data_set.path("derived/games.jsonl").read_bytes().splitlines())
    rows = [
        row | {"condition": game["game"], "study": game["study"]}
        for game in games
        if not game["suspect"] and game["game"] != _MISCOPIED
        for row in (_number_rows if game["game"] in _NUMBER_GAMES else _matrix_rows)(game)
        if row["weight"]
    ]
    return pl.DataFrame(rows, infer_schema_length=None).with_columns(person="matrix_key")


def _number_rows(game: _Row) -> Iterator[_Row]:
    rules = _NUMBER_GAMES[game["game"]]
    for number, count in enumerate(game["row_counts"], start=int(rules["seen_low"])):
        yield rules | {"choice": str(number), "weight": float(count), "matrix_key": rules["task"]}


def _matrix_rows(game: _Row) -> Iterator[_Row]:
    row, column = (np.array(game[name], np.float64) for name in ("row_payoffs", "col_payoffs"))
    if game["game"] == "sw3":
        # The game is symmetric, and one of the row's payoffs is mistyped.
        row = column.T
    key = matrix_key(row, column)
    for role, counts in (("row", game["row_counts"]), ("column", game["col_counts"])):
        shown = matrix_columns(row, column, role)
        for choice, count in zip(ascii_uppercase, counts, strict=False):
            yield shown | {"choice": choice, "weight": float(count), "matrix_key": key}


NOMINAL_PEOPLE = 40
_ALSO_IN_WRIGHT = (
    "10 12 18 19 22 32 40 57 59 62 69 70 75 82 83 86 89 99 100 102 105 108 114 125 128 132 134 "
    "144 148 159 160 163 174 175 180 188 190 200 202 204 208 221 222 223 227 235 242 247 248"
)
"""The games, counted from 1, that wright-matrix-games also has."""


def three_by_three(data_set: DataSet, part: str | None) -> pl.DataFrame:
    """The row player's first moves in 250 games of three moves each."""
    payoffs = csv(data_set, "hb_train_feature.csv").to_numpy().reshape(-1, 2, 3, 3)
    shares = csv(data_set, "hb_train_truth.csv")
    games = pl.DataFrame(
        matrix_columns(row, column, "row")
        | {"condition": str(number), "matrix_key": matrix_key(row, column)}
        for number, (row, column) in enumerate(payoffs, start=1)
    ).with_columns(person="matrix_key", repeat=pl.col("condition").is_in(_ALSO_IN_WRIGHT.split()))
    moves = {"A": "f1", "B": "f2", "C": "f3"}
    return counted(games, {move: NOMINAL_PEOPLE * shares[name] for move, name in moves.items()})


LONG_RUN = 200
_LONG_RUN_CELLS = [f"{cell}_{player}" for player in "RC" for cell in ("UL", "UR", "DL", "DR")]


def selten_chmura(data_set: DataSet, part: str | None) -> pl.DataFrame:
    """Long-run play of twelve 2x2 games, each with one mixed equilibrium."""
    shares = pl.read_excel(data_set.path("data/Selten2008.xlsx"), sheet_name="Data")
    groups = shares.select(
        *(
            pl.col(upstream).alias(name)
            for upstream, name in zip(_LONG_RUN_CELLS, CELLS, strict=True)
        ),
        *seen(rounds=LONG_RUN, matching="stranger"),
        person="Session",
        task=pl.lit("matrix"),
        condition=pl.col("Game").cast(pl.String),
        # The shares are means over all rounds, which the middle one stands for.
        round=pl.lit(LONG_RUN // 2, pl.Int64),
        group=pl.col("Session").cast(pl.String),
        game_id=(pl.col("Game") - 1) % 6 + 1,
    )
    return stacked(
        counted(
            groups.with_columns(role=pl.lit(role)),
            {"A": shares["N"] * shares[first], "B": shares["N"] * (1 - shares[first])},
        )
        for role, first in (("row", "U"), ("column", "L"))
    )
