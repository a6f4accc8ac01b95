"""People who played the "crowd" preset with five computer partners."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from likeus.core.arrays import Ints
from likeus.core.errors import InputError
from likeus.domains.staghunt.rules.scenes import as_columns
from likeus.domains.staghunt.rules.task import GridStagHunt
from likeus.domains.staghunt.rules.world import (
    COLOURS,
    DOWN,
    LEFT,
    MOVES,
    RIGHT,
    SHIFTS,
    STAY,
    UP,
    Cells,
)
from likeus.files.datasets import DataSet
from likeus.files.downloads import ReducedFile

CROWD = GridStagHunt(preset="crowd")
SCRIPTED_PARTNERS = ("follow_stag", "closest", "random")
_FILE = "python_code/data/data-of-baselines-v2-sarl-ddqn-5-stag.json"
_KEY_CODES = {38: UP, 40: DOWN, 37: LEFT, 39: RIGHT, 32: STAY}
_MOVERS = ("humanAction", "computerAction", "stagAction")


@dataclass(frozen=True)
class Log:
    """Every logged round, game by game."""

    rounds: pl.DataFrame
    """`person`, `condition` and `round`."""
    cells: Cells
    """Before the move: the person, the partner, the stag and the bushes."""
    moves: Ints
    """Those of the person, the partner and the stag."""
    reached: Ints
    """The cells on which those moves end."""


def moves_only(upstream: bytes) -> bytes:
    """Leave out the workers' identifiers, ages and comments."""
    whole = json.loads(upstream)
    games = whole["humanModel"]
    kept = ("computerAction", "humanAction", "stagAction", "stateCoords")
    reduced = {
        "all-games": {game: {"behavior": whole["all-games"][game]["behavior"]} for game in games},
        "humanModel": {
            game: [record and {key: record[key] for key in kept} for record in records]
            for game, records in games.items()
        },
    }
    return json.dumps(reduced, separators=(",", ":")).encode()


def read_log(data_set: DataSet) -> Log:
    path = data_set.path(_FILE)
    try:
        return _log(json.loads(path.read_bytes()))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a log of the grid Stag Hunt: {error!r}.") from None


def _log(content: dict[str, Any]) -> Log:
    played = [
        (game, number, record)
        for game, records in content["humanModel"].items()
        for number, record in enumerate(records)
        if record
    ]
    rounds = pl.DataFrame(
        [(game, content["all-games"][game]["behavior"], number) for game, number, _ in played],
        schema=["person", "condition", "round"],
        orient="row",
    )
    places = np.array([record["stateCoords"] for *_, record in played]).reshape(-1, 6, 2)
    places = places[:, [1, 0, 2, 3, 4, 5]]
    moves = np.array([[_KEY_CODES[record[mover]] for mover in _MOVERS] for *_, record in played])
    # Five records put the person one step off the field. They are read as on its edge.
    cells, reached = (
        where.clip(0, CROWD.size - 1) @ [CROWD.size, 1]
        for where in (places, places[:, :3] + np.array(SHIFTS)[moves])
    )
    return Log(rounds, np.ascontiguousarray(cells, dtype=np.int16), moves, reached)


def _read(data_set: DataSet, part: str | None) -> pl.DataFrame:
    """Points are the preset's. Whether people were told that a stag pays 4 or 5 is not settled."""
    log = read_log(data_set)
    person, partner, stag = log.reached.T
    stags = ((person == stag) & (partner == stag)).astype(np.int64)
    hares = (log.cells[:, 3:] == person[:, None]).any(axis=1).astype(np.int64)
    names = pl.Series(MOVES)
    return log.rounds.hstack(as_columns(CROWD.rules, CROWD.ground, log.cells)).with_columns(
        task=pl.lit(CROWD.name),
        role=pl.lit(COLOURS[0]),
        choice=names.gather(log.moves[:, 0]),
        seen_preset=pl.lit(CROWD.preset),
        outcome_stag=stags,
        outcome_hare=hares,
        outcome_payoff=stags * CROWD.stag_reward + hares * CROWD.hare_reward,
        outcome_other_move=names.gather(log.moves[:, 1]),
    )


STAG_HUNT_GRID = DataSet(
    name="stag-hunt-grid",
    citation="Ido Shapira (2022). Gym-Stag-Hunt: games of crowd workers with computer partners.",
    terms="The repository is under the MIT License, and states no separate terms for the data.",
    repository="ido1Shapira/Gym-Stag-Hunt",
    commit="d7590602fe34fa0e6e21a39f84a2c7aca29a9f26",
    files=[
        ReducedFile(
            _FILE,
            "3d49b9b5d56bec99b3faea4cfc14fe011c3f85c19a19e93b272d2d84738465dd",
            reduce=moves_only,
            local_sha256="261658c7a40e863e4e387c60816fc32b3fe4fa8a3a74b64bdd86816ebf4726b3",
        )
    ],
    reader=_read,
)
