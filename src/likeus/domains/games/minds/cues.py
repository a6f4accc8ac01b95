"""Every term's cue at one information set, worked out once for all minds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from likeus.core.arrays import Floats
from likeus.domains.games.minds.beliefs import REPLYING
from likeus.domains.games.minds.lookahead import Lookahead
from likeus.domains.games.minds.mechanisms import TERMS
from likeus.domains.games.minds.moment import Moment
from likeus.domains.games.minds.prospects import Prospects
from likeus.domains.games.minds.recall import MomentSummary
from likeus.domains.games.minds.terms import (
    Bias,
    HistoryBias,
    HistoryUtility,
    InitialBias,
    InitialUtility,
    OutcomeUtility,
    Precision,
)
from likeus.domains.games.minds.views import InfoSet, numbers_for, spreads
from likeus.domains.games.rules import showing

Singles = NDArray[np.float32]
OUTCOME_UTILITIES = [term for term in TERMS if isinstance(term, OutcomeUtility)]
INITIAL_UTILITIES = [term for term in TERMS if isinstance(term, InitialUtility)]
INITIAL_BIASES = [term for term in TERMS if isinstance(term, InitialBias)]
BIASES = [term for term in TERMS if isinstance(term, Bias)]
PRECISIONS = [term for term in TERMS if isinstance(term, Precision)]
HISTORY_UTILITIES = [term for term in TERMS if isinstance(term, HistoryUtility)]
HISTORY_BIASES = [term for term in TERMS if isinstance(term, HistoryBias)]


@dataclass(frozen=True, eq=False)
class InfoSetCues:
    """By option and term."""

    utility: Singles
    """Own payoff and each outcome utility under each belief, and then the initial utilities."""
    initial_bias: Singles
    bias: Singles
    precision: Singles
    summary: MomentSummary
    stakes: float


@dataclass(frozen=True, eq=False)
class HindsightCases:
    """How a round may go, by option that was tried and by case, for hindsight."""

    prospects: Prospects
    utilities: Singles
    """With a last axis for own payoff and each outcome utility."""
    unlike: Floats
    peers: Floats
    """By case: the mean place of those who make the same move, if it is on a scale."""
    told: dict[str, Floats]

    @cached_property
    def units(self) -> Floats:
        """Of distance, for each thing that is told."""
        return spreads(np.stack(list(self.told.values()), axis=2).reshape(-1, len(self.told)))


def cues_at(look: Lookahead, infoset: InfoSet) -> InfoSetCues:
    return look.cached(("cues", infoset), lambda: _cues(Moment(look, infoset)))


def cases_at(look: Lookahead, infoset: InfoSet) -> HindsightCases:
    return look.cached(("cases", infoset), lambda: _cases(look, infoset))


def centred(columns: Any, axis: int = 0) -> Singles:
    """Only differences between options count, and small numbers keep their digits."""
    values = np.stack(columns, axis=-1, dtype=np.float64)
    return np.asarray(values - values.mean(axis=axis, keepdims=True), dtype=np.float32)


def _utilities(seen: Prospects) -> list[Floats]:
    return [seen.own, *(term.cue(seen) for term in OUTCOME_UTILITIES)]


def _cues(moment: Moment) -> InfoSetCues:
    means = {
        seen: list(map(seen.mean, _utilities(seen))) for seen in dict.fromkeys(moment.prospects)
    }
    utility = [mean for seen in moment.prospects for mean in means[seen]]
    shrewd = sum(means[seen][0] for seen in moment.prospects[2:4]) / 2
    mutual, other = moment.mutual - moment.mutual.mean(), moment.other - moment.other.mean()
    accord = float(mutual @ other / (np.linalg.norm(mutual) * np.linalg.norm(other) + 1e-9))
    social = 1 - moment.alone - moment.aimed
    summary = MomentSummary(
        moment.options,
        social * other,
        social * mutual,
        np.asarray(shrewd),
        moment.standing_out,
        max(accord, 0),
        moment.exposed,
        moment.others,
        moment.calculating,
        moment.game.talk,
    )
    return InfoSetCues(
        centred(utility + [term.cue(moment) for term in INITIAL_UTILITIES]),
        centred([term.cue(moment) for term in INITIAL_BIASES]),
        centred([term.cue(moment) for term in BIASES]),
        np.array([[1, *(term.cue(moment) for term in PRECISIONS)]], dtype=np.float32),
        summary,
        moment.stakes,
    )


def _cases(look: Lookahead, infoset: InfoSet) -> HindsightCases:
    point = infoset.point
    paid, rounds = look.cases(infoset, REPLYING)
    seen, shape = paid.in_units_of(cues_at(look, infoset).stakes), (len(paid.grid), -1)
    news = showing.learned(look.form, rounds, np.array([point.player]))
    told = {"payoff": paid.own} | {name: numbers_for(shown)[:, 0] for name, shown in news.items()}
    unlike, place = np.zeros(len(rounds)), np.full(len(rounds), np.nan)
    if len(point.slots) > 1:
        peers = rounds[:, point.stage.first + point.slots[1:]]
        own, known = rounds[:, point.column, None], ~np.isnan(peers)
        peers, count = np.where(known, peers, 0), np.maximum(known.sum(axis=1), 1)
        unlike = ((peers != own) & known).sum(axis=1) / count
        if infoset.options.numeric:
            mean, span = peers.sum(axis=1) / count, np.ptp(infoset.options.values) or 1
            unlike = np.abs(mean - own[:, 0]) * known.any(axis=1) / span
            place = (mean - infoset.options.values.min()) / span
    return HindsightCases(
        seen,
        centred([values.reshape(shape) for values in _utilities(seen)]),
        unlike.reshape(shape),
        place.reshape(shape)[0],
        {f"outcome_{name}": values.reshape(shape) for name, values in told.items()},
    )
