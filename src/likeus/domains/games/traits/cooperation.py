"""Types of cooperator in a social dilemma (Fischbacher, Gaechter and Fehr 2001).

A type is a schedule: how much a person gives for how much the others give, both from 0 to 1. What
the others give is what the person is shown before choosing, or else what they gave a round before.
"""

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, groups_of
from likeus.core.errors import warn
from likeus.core.traits import Evidence, Trait, separation
from likeus.domains.games.minds.beliefs import REPLYING
from likeus.domains.games.minds.infosets import CASES
from likeus.domains.games.minds.lookahead import RANDOM, Lookahead
from likeus.domains.games.minds.moment import Moment
from likeus.domains.games.minds.views import InfoSet, number_for, numbers_for
from likeus.domains.games.rules import showing
from likeus.domains.games.rules.stages import places_of
from likeus.domains.games.traits.choices import LAPSE, Choices, lapsing

TYPES = ("free rider", "conditional cooperator", "unconditional cooperator", "other", "hump-shaped")
FREE, CONDITIONAL, UNCONDITIONAL, OTHER, HUMP = range(5)
STEADY, LOOSE = (0.02, 0.06), (0.02, 0.06, 0.12, 0.22)
SCHEDULES = [
    *((FREE, 0, 0, 0, sd) for sd in STEADY),
    *(
        (CONDITIONAL, low, (low + high) / 2, high, sd)
        for low in (-0.2, -0.1, 0, 0.1, 0.25, 0.4)
        for high in (0.35, 0.5, 0.65, 0.8, 0.9, 1, 1.15)
        for sd in LOOSE
        if high - low > 0.3
    ),
    *((UNCONDITIONAL, a, a, a, sd) for a in np.arange(4, 21) / 20 for sd in STEADY),
    *((OTHER, a, a, a, sd) for a in (0.3, 0.5, 0.7) for sd in (0.25, 0.5)),
    *((OTHER, a, a / 2, 0, sd) for a in (0.6, 1) for sd in LOOSE[1:]),
    *((HUMP, 0, a, high, sd) for a in (0.25, 0.4, 0.5) for high in (0, 0.1) for sd in LOOSE[:3]),
]
"""The type, what it gives if the others give nothing, half and all, and the SD around that."""
LAPSES = (LAPSE, 0.15)
STEPS = 60
EXPECTED = np.r_[0.2:0.95:0.1, 0.5, 1, 1, 1, 1]
"""What a person may expect of others whom they have not yet seen."""


def cooperation(choices: Choices) -> Evidence | None:
    rows = choices.at(lambda look, infoset: _giving(look, infoset) is not None)
    if not len(rows):
        return None
    others, seen_first = _others(choices, rows)
    if np.isnan(others).all():
        if choices.placed.round[rows].max() > 1:
            warn(
                "Types of cooperator need what the others gave, and the table does not say. Pass "
                "--group, or add the game's own column, such as outcome_others_mean."
            )
        return None
    # In repeated play few people meet enough generosity to show a hump.
    sizes = (len(choices.infosets[n][1].options) for n in np.unique(choices.placed.infoset[rows]))
    humps = seen_first and max(sizes) > 2
    schedules = np.array([each for each in SCHEDULES if humps or each[0] != HUMP])
    step = np.nan_to_num(np.round(others.clip(0, 1) * STEPS), nan=STEPS + 1).astype(np.int64)

    def model(code: int) -> tuple[Floats, Floats]:
        number, at = divmod(code, STEPS + 2)
        giving = _giving(*choices.infosets[number])
        assert giving is not None
        if at > STEPS:
            return np.mean([_chances(schedules, giving, x) for x in EXPECTED], axis=0), np.zeros(1)
        nothing, alike, everything = (
            np.eye(len(giving))[np.abs(giving - x).argmin()] for x in (0, at / STEPS, 1)
        )
        apart = separation(np.array([nothing, everything]), alike).max(keepdims=True)
        return _chances(schedules, giving, at / STEPS), apart

    situation = choices.placed.infoset[rows] * (STEPS + 2) + step
    who, pattern, logs, shown = choices.weigh(rows, situation, model, np.ones(1, dtype=np.bool_))
    kind, low, _, high, _ = schedules.repeat(len(LAPSES), axis=0).T
    type_of, slope = kind.astype(np.int64), (high - low).round(2)
    trait = Trait("cooperation", slope, TYPES[: 4 + humps], type_of, shown[:, 0], margin=0.1)
    # The plain schedules are those that people most often have: to match, and to give all.
    prior = np.where((high == 1) & np.isin(low, (0, 1)), 12.0, 1.0)
    return Evidence(who, pattern, logs, prior / np.bincount(type_of, prior)[type_of], (trait,))


def _chances(schedules: Floats, giving: Floats, others: float) -> Floats:
    """By candidate and option: normal around the schedule, and rounded to the nearest option."""
    from scipy.special import ndtr

    kind, low, middle, high, sd = schedules.T
    aim = middle + (2 * others - 1) * (high - middle if others > 0.5 else middle - low)
    steps, place = np.unique(giving, return_inverse=True)
    # Where it is all or nothing, whoever would give something gives all.
    returns = (kind == CONDITIONAL) & (len(steps) == 2 and others == 1)
    cooperates = (kind == UNCONDITIONAL) | returns
    aim = np.where(cooperates, np.maximum(aim, steps[1]), aim)
    edges = np.r_[-np.inf, (steps[1:] + steps[:-1]) / 2, np.inf]
    each = np.diff(ndtr((edges - aim[:, None]) / sd[:, None]), axis=1)[:, None, place]
    return lapsing(each, np.array(LAPSES)[:, None]).reshape(-1, len(giving))


def _giving(look: Lookahead, infoset: InfoSet) -> Floats | None:
    """How cooperative each option is, from 0 to 1, if the choice is a dilemma among equals."""

    def work_out() -> Floats | None:
        options, point = infoset.options, infoset.point
        if (
            point.stage.aimed
            or look.form.players == 1
            or not (options.ordered or len(options) == 2)
        ):
            return None
        if len(point.stage.players) == 1 and not len(_led_by(look, infoset)):
            return None
        seen = look.cases(infoset, RANDOM)[0]
        own, other = (x.reshape(len(seen.grid), -1) for x in (seen.own, seen.other))
        way = 1 if other[-1].mean() > other[0].mean() else -1
        cost, gain = -way * (own[-1] - own[0]), way * (other[-1] - other[0])
        if (cost < -1e-9).any() or cost.mean() <= 0 or (gain <= 0).any():
            return None
        efficient = gain.mean() * (look.form.players - 1) > cost.mean()
        if not (efficient or Moment(look, infoset).dilemma):
            return None
        return np.asarray(options.positions if way > 0 else 1 - options.positions)

    return look.cached(("giving", infoset), work_out)


def _led_by(look: Lookahead, infoset: InfoSet) -> Ints:
    """The slots of earlier moves that others made among the same options, if they can be seen."""
    points = (
        point
        for point in look.form.points
        if point.stage.index < infoset.point.stage.index and point.player != infoset.point.player
        if not point.stage.aimed
        and len(look.infosets.representatives(infoset.point)) > 1
        and look.infosets.representatives(point)[0].options.labels == infoset.options.labels
    )
    return np.array(
        [point.stage.first + slot for point in points for slot in point.slots], np.int64
    )


def _others(choices: Choices, rows: Ints) -> tuple[Floats, bool]:
    """What the others give, for each row, and whether it was ever seen before choosing."""
    table, number = choices.rows[rows], choices.placed.infoset[rows]
    own, before, after = np.full((3, len(rows)), np.nan)
    told = np.zeros(len(rows), dtype=np.bool_)
    for code, alike in groups_of(number):
        look, infoset = choices.infosets[code]
        giving = _giving(look, infoset)
        assert giving is not None
        own[alike] = giving[choices.answers[rows[alike]]]
        if len(slots := _led_by(look, infoset)):
            paths = look.infosets.paths(infoset, CASES)
            given = giving[places_of(paths.rounds[:, slots], infoset.options)].mean(axis=1)
            before[alike] = np.average(given, weights=paths.weights)
            continue
        for name, (base, per_unit, per_own) in _news_of_others(look, infoset, giving).items():
            told[alike] = True
            for known, column in ((before, f"seen_{name}"), (after, f"outcome_{name}")):
                found = base + per_unit * _numbers(table[alike], column) + per_own * own[alike]
                known[alike] = np.where(np.isnan(known[alike]), found, known[alike])
    played = table.select("task", "condition", "episode", "round", "group").with_columns(
        who=choices.who[rows], own=own, after=pl.Series(after).fill_nan(None), told=told
    )
    # Where the table leaves out what people were told, their group's own rows have it.
    group = ("task", "condition", "episode", "round", "group")
    mates = ((pl.col("own").sum() - pl.col("own")) / (pl.len() - 1)).over(group)
    mates = pl.when(pl.col("told") & pl.col("group").is_not_null()).then(mates)
    last = played.with_columns(pl.col("after").fill_null(mates)).select(
        pl.col("after").shift().over("who", "task", "condition", "episode")
    )
    return np.where(np.isnan(before), last["after"].to_numpy(), before), not np.isnan(before).all()


def _news_of_others(look: Lookahead, infoset: InfoSet, giving: Floats) -> dict[str, Floats]:
    """The outcomes that tell what the others gave, each with the line that gives it."""
    point = infoset.point
    paid, rounds = look.cases(infoset, REPLYING)
    given = giving[places_of(rounds[:, point.stage.columns], infoset.options)]
    own = given[:, point.slots[0]]
    others = (given.sum(axis=1) - own) / max(given.shape[1] - 1, 1)
    news = showing.learned(look.form, rounds, np.array([point.player]))
    outcomes, lines = {name: numbers_for(shown)[:, 0] for name, shown in news.items()}, {}
    for name, told in (outcomes | {"payoff": paid.own}).items():
        if np.isnan(told).any() or not np.ptp(told):
            continue
        terms = np.c_[np.ones(len(own)), (told - told.mean()) / told.std(), own]
        line = np.linalg.lstsq(terms, others)[0]
        if np.abs(terms @ line - others).max() < 0.01:
            per_unit = line[1] / told.std()
            lines[name] = np.array([line[0] - per_unit * told.mean(), per_unit, line[2]])
    return lines


def _numbers(table: pl.DataFrame, name: str) -> Floats:
    if name not in table.columns:
        return np.full(table.height, np.nan)
    return np.array([number_for(value) for value in table[name]])
