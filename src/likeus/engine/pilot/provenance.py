"""What a stand-in's table says of the people whom it was fitted on.

The column `fitted_on` names each roster. Some rows also hold a piece of its noisy copy, picked at
random, so that a table stays small and a part of it still has most of the pieces.
"""

import base64
import re
import struct
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from likeus.core.arrays import Bools, Keys
from likeus.core.columns import FITTED_ON, TRUST
from likeus.core.errors import warn
from likeus.core.respondents import Respondents
from likeus.core.roster import MOST_BYTES, Roster, overlap
from likeus.core.rulebook import Rulebook
from likeus.core.seeding import keyed, text_key, uniform
from likeus.engine.standin import StandIn, stand_in

if TYPE_CHECKING:
    from likeus.scoring.answers.sample import Rows

SHIPPED = "shipped"
"""Stands for the rosters of the shipped populations, which every installation has."""
EARLY_ROWS = 1_000
"""About so many rows hold a piece. Of later ones ever fewer do, down to `LEAST_SHARE`."""
LEAST_SHARE = 0.01
MOST_ROSTERS = 50
_PIECE = 20
_LAYOUT = struct.Struct(f"<HIII8s{_PIECE}s")
"""The sizes of the three parts, the piece's number, the first two digests, and the piece."""
_NAME = re.compile(r"\b(r[0-9a-f]{4})(?:\.([\w-]{56}))?(?![\w-])", re.ASCII)


def stamped(rows: pl.DataFrame, *standins: StandIn) -> pl.DataFrame:
    """With `fitted_on`. Rows go by their `source`, or else are all of the one stand-in."""
    if "person" in rows:
        # By person, so that the rows do not depend on how a run was cut into batches.
        person = pl.col("person").cast(pl.Int64, strict=False).fill_null(EARLY_ROWS)
        run = pl.col("person").rle_id()
        places = rows.select(person, turn=pl.int_range(pl.len()).over(run))
        number, turn = (column.to_numpy() for column in places)
    else:
        number, turn = np.arange(1, rows.height + 1), np.zeros(rows.height, dtype=np.int64)
    keys = keyed(FITTED_ON, number, turn)
    lateness = np.maximum(number * (turn + 1), 1)
    pieced = uniform(keys) < np.maximum(EARLY_ROWS / lateness, LEAST_SHARE)
    stamp = pl.lit(None, pl.String)
    for standin in standins:
        if (cells := _cells(standin, keyed(keys, "piece"), pieced)) is not None:
            own = pl.col("source") == standin.name if "source" in rows else pl.lit(True)
            stamp = pl.when(own).then(cells).otherwise(stamp)
    column = rows.with_columns(stamp.alias(FITTED_ON))[FITTED_ON]
    place = next((n for n, name in enumerate(rows.columns) if name in TRUST), rows.width)
    return rows.clone().insert_column(place, column) if column.count() else rows


def _cells(standin: StandIn, keys: Keys, pieced: Bools) -> pl.Expr | None:
    if not standin.fitted and getattr(standin.proxy, "shipped", False) is True:
        return pl.lit(SHIPPED)  # Without loading every shipped population to find that out.
    every = {_identity(roster): roster for roster in rosters_of(standin)}
    if not every:
        return None
    shipped = every.keys() & set(map(_identity, _shipped()))
    own = [_pieces(roster) for identity, roster in every.items() if identity not in shipped]
    plain = " ".join([SHIPPED] * bool(shipped) + [name for name, _ in own])
    if not own:
        return pl.lit(plain)
    cells = pl.Series(
        [plain.replace(name, f"{name}.{piece}") for name, pieces in own for piece in pieces]
        + [plain]
    )
    picked = (keys % np.uint64(len(cells) - 1)).astype(np.int64)
    return pl.lit(cells.gather(np.where(pieced, picked, len(cells) - 1)))


def rosters_of(standin: StandIn) -> tuple[Roster, ...]:
    every = (*standin.rosters, *standin.proxy.has_seen)
    return tuple({_identity(roster): roster for roster in every}.values())


def _identity(roster: Roster) -> bytes:
    return roster.parts[2].tobytes()


@cache
def _shipped() -> tuple[Roster, ...]:
    return stand_in("population").proxy.has_seen


@lru_cache(maxsize=MOST_ROSTERS)
def _pieces(roster: Roster) -> tuple[str, list[str]]:
    parts = roster.noisy()
    whole, first = np.concatenate(parts).tobytes(), parts[0].tobytes()
    packed = (
        _LAYOUT.pack(*map(len, parts), start // _PIECE, first, whole[start : start + _PIECE])
        for start in range(0, len(whole), _PIECE)
    )
    name = f"r{text_key(whole.hex()) % 2**16:04x}"
    return name, [base64.urlsafe_b64encode(piece).decode() for piece in packed]


def rosters_in(rows: pl.DataFrame, table: str) -> dict[str, Sequence[Roster]]:
    """What `stamped` wrote, as far as these rows still have it, under each name in the column."""
    cells = (
        rows[FITTED_ON].unique().drop_nulls().cast(pl.String) if FITTED_ON in rows else pl.Series()
    )
    found: dict[str, Sequence[Roster]] = {}
    pieces: dict[str, set[str]] = defaultdict(set)
    for cell in cells:
        if SHIPPED in cell.split():
            found[SHIPPED] = _shipped()
        for name, piece in _NAME.findall(cell):
            pieces[name] |= {piece} - {""}
    for name in sorted(pieces)[:MOST_ROSTERS]:
        with suppress(ValueError):
            found[name] = [_assembled(sorted(pieces[name]))]
    if pieces.keys() - found.keys():
        warn(
            f"{table} has too little of its '{FITTED_ON}' column left to tell whether its proxy "
            "was fitted on these people. Give the table as it was written."
        )
    return found


def _assembled(pieces: Iterable[str]) -> Roster:
    fields = [_LAYOUT.unpack(base64.urlsafe_b64decode(piece)) for piece in pieces]
    if not fields or (size := sum(fields[0][:3])) > MOST_BYTES:
        raise ValueError("no roster")
    whole, known = np.zeros(size, dtype=np.uint8), np.zeros(size, dtype=np.bool_)
    for *sizes, number, first, piece in fields:
        if tuple(sizes) == fields[0][:3]:
            for start, content in ((0, first[: sizes[0]]), (number * _PIECE, piece)):
                content = np.frombuffer(content, np.uint8)[: max(size - start, 0)]
                whole[start:][: len(content)], known[start:][: len(content)] = content, True
    return Roster.joined(np.split(whole, np.cumsum(fields[0][:2])), known)


def respondents(humans: "Rows", rulebook: Rulebook) -> Respondents:
    """With their answers spelled as fitting spelled them."""
    from likeus.scoring.answers.sample import distinct_answers  # It needs SciPy, a slow import.

    distinct, _, kind = distinct_answers(humans, rulebook)
    return Respondents(humans.rows.with_columns(distinct.rows["choice"].gather(kind)))


def predicted_by_own_fit(rows: pl.DataFrame, people: Respondents, table: str) -> Bools:
    """The people whose own rows come from a proxy that was fitted on them.

    Each roster is held only against the rows that name it, so cross-fitted predictions pass.
    """
    fitted, place = np.zeros(len(people), dtype=np.bool_), people.find(rows)
    for name, rosters in rosters_in(rows, table).items():
        named = rows[FITTED_ON].cast(pl.String).str.contains(name, literal=True).fill_null(False)
        among = np.isin(np.arange(len(people)), place[named.to_numpy()])
        fitted |= overlap(rosters, people, among).suspected
    return fitted
