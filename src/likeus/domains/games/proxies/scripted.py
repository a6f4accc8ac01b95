"""Fixed strategies for the repeated games. The first option is the cooperative one."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints
from likeus.core.errors import InputError
from likeus.core.proxy import Proxy
from likeus.core.situations import Situations

_MEETING = ("task", "condition", "episode")


@dataclass(frozen=True)
class _PartnerMoves:
    """For each situation, the partner's moves so far in this episode."""

    latest: Ints
    """The last one; -1 if there is none."""
    ever_second: Ints


def _partner_moves(situations: Situations) -> _PartnerMoves:
    if len(situations.options) != 2:
        raise InputError(f"This strategy needs a game of two moves, not '{situations.task.label}'.")
    history = situations.past.history
    told = history.rows.get_column("outcome_other_choice", default=None)
    moves = np.full(len(history), -1) if told is None else situations.options.find(told)
    rows = history.rows.select(_MEETING).with_columns(who=history.who, move=moves)
    running = rows.with_columns(worst=pl.col("move").cum_max().over("who", *_MEETING))
    last = situations.past.latest(running)
    same = np.all([last[c].eq_missing(situations.rows[c]).to_numpy() for c in _MEETING], axis=0)
    latest, worst = (np.where(same, last[c].fill_null(-1), -1) for c in ("move", "worst"))
    return _PartnerMoves(latest, (worst == 1).astype(np.int64))


class TitForTat(Proxy):
    """Cooperates first, then repeats the partner's last move (Axelrod 1984)."""

    kind = "tit-for-tat"
    scripted = True

    def predict(self, situations: Situations) -> Floats:
        return np.eye(2)[np.maximum(_partner_moves(situations).latest, 0)]


class Grim(Proxy):
    """Cooperates until the partner defects once, and never again in that episode."""

    kind = "grim"
    scripted = True

    def predict(self, situations: Situations) -> Floats:
        return np.eye(2)[_partner_moves(situations).ever_second]
