"""What players are shown before a move, and what they are told when a round ends."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from likeus.core.arrays import Bools, Floats, Ints
from likeus.core.errors import nearest
from likeus.core.options import Options, label_of
from likeus.core.seeding import keyed
from likeus.domains.games.rules.form import NOBODY, DecisionPoint, Form, Rounds, Stage
from likeus.domains.games.rules.stages import Chance, Labels, Told

Shown = Floats | Labels
"""A row for each group, and a column for each slot or player that was asked about."""


def seen(form: Form, rounds: Floats, stage: Stage, slots: Ints) -> dict[str, Shown]:
    """What the movers of some slots of a stage see."""
    players, targets = stage.players[slots], stage.targets[slots]
    play, sees = form.play(rounds, stage), stage.move.sees
    if callable(sees):
        told = sees(play)
    else:
        told = {}
        for earlier in _visible(form, stage):
            told |= dict(_account(play, earlier, stage.aimed))
    return _for_players(form, told, len(rounds), players, targets)


def offered(
    form: Form, rounds: Floats, point: DecisionPoint, due: Bools
) -> tuple[list[Options], Ints]:
    """The distinct options of a point's slots where they are due, and which each slot has."""
    stage, which = point.stage, np.zeros(due.shape, dtype=np.int64)
    if not stage.cues:
        return [stage.options(point.role, {})], which
    if not (reached := due.any(axis=1)).any():
        return [], which
    shown = seen(form, rounds[reached], stage, point.slots)
    if unseen := [name for name in stage.cues if name not in shown]:
        raise form.mistake(
            f"the options of '{stage.name}' take '{unseen[0]}', which its mover does not see. "
            + nearest(unseen[0], shown)
        )
    cues = [picked(shown[name], due[reached]) for name in stage.cues]
    firsts, which[due] = distinct(np.column_stack([numbers_of(cue) for cue in cues]))
    listed = zip(*(column("", picked(cue, firsts)).to_list() for cue in cues), strict=True)
    return [
        stage.options(point.role, dict(zip(stage.cues, row, strict=True))) for row in listed
    ], which


def learned(form: Form, rounds: Floats, players: Ints) -> dict[str, Shown]:
    """What players are told besides their payoffs."""
    told = form.game.disclose(form.handed(rounds))
    return _for_players(form, told, len(rounds), players, np.full(len(players), NOBODY))


def moves_of_others(play: Rounds) -> Told:
    """The default news: the others' moves and the shared draws, unless they are hidden."""
    form, told = play.form, dict[str, Any]()
    for stage in form.stages:
        if stage.players[0] == NOBODY and not stage.rule.hidden:
            told |= _account(play, stage, aiming=False)
    moves = [stage for stage in form.moving if not stage.rule.hidden]
    plain = form.game.short or (len(form.moving) == 1 and len(form.moving[0].players) > 1)
    if form.players == 1 or not moves:
        return told
    if plain and not moves[0].aimed:
        if form.players > 2:
            values = play.choices() if form.game.short else play.by_player(moves[0])
            return told | others_chose(values)
        return told | {"other_choice": _spelled(play, moves, [1, 0])}
    for stage in moves:
        account = dict(_account(play, stage, aiming=False))
        account.pop(f"own_{stage.name}", None)
        if stage.name in account:
            numbers_of(account[stage.name])[:, stage.players] = np.nan
        told |= account
    return told


def column(name: str, shown: Shown) -> pl.Series:
    """As a table's column, group by group."""
    if isinstance(shown, Labels):
        places = shown.places.ravel()
        return shown.options.at(np.where(np.isnan(places), -1, places).astype(np.int64)).alias(name)
    return pl.Series(name, shown.ravel(), nan_to_null=True)


def picked(shown: Shown, index: Any) -> Shown:
    return Labels(shown.places[index], shown.options) if isinstance(shown, Labels) else shown[index]


def numbers_of(shown: Shown) -> Floats:
    return shown.places if isinstance(shown, Labels) else shown


def distinct(values: Floats) -> tuple[Ints, Ints]:
    """The first of each set of equal rows, and each row's set. NaN equals NaN."""
    bits = np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64)
    keys = keyed(np.zeros(len(values), dtype=np.uint64), *bits.T)
    _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
    return firsts, which


def _visible(form: Form, stage: Stage) -> list[Stage]:
    earlier = {before.name: before for before in form.stages[: stage.index]}
    names = stage.move.sees
    if names is None or callable(names):
        return [before for before in earlier.values() if not before.rule.hidden]
    for name in (names := [names] if isinstance(names, str) else names):
        if name not in earlier:
            hint = nearest(name, earlier) if earlier else ""
            raise form.mistake(f"'{stage.name}' sees '{name}', which is no earlier stage. {hint}")
    return [earlier[name] for name in names]


def _account(play: Rounds, stage: Stage, aiming: bool) -> Iterator[tuple[str, Any]]:
    """One stage, as each player may know it."""
    form, name = play.form, stage.name
    if isinstance(stage.rule, Chance):
        drawn = play[name] if stage.players[0] == NOBODY else play.by_player(stage)
        yield name, drawn if stage.outcomes.numeric else Labels(drawn, stage.outcomes)
        return
    if stage.aimed:
        yield f"received_{name}", play[name].sum(axis=1)
        return
    values, everyone = play.by_player(stage), np.arange(form.players)
    if len(stage.players) == 1:
        yield name, _spelled(play, [stage], np.repeat(stage.players, form.players))
        return
    own = _spelled(play, [stage], everyone)
    yield f"own_{name}", own
    if form.players == 2:
        yield f"other_{name}", picked(own, np.s_[:, ::-1])
    elif isinstance(own, Labels):
        for place, label in enumerate(own.options.labels):
            chose = (own.places == place).astype(np.float64)
            yield f"others_{name}_{label}", chose.sum(axis=1, keepdims=True) - chose
    else:
        yield f"others_mean_{name}", _mean_of_others(values)
    if aiming and form.players > 2:
        yield f"target_{name}", picked(own, np.s_[:, None, :])


def others_chose(moves: Floats) -> dict[str, Floats]:
    """The news of a move that all players make in numbers."""
    return {"others_mean" if moves.shape[1] > 2 else "other_choice": _mean_of_others(moves)}


def _mean_of_others(values: Floats) -> Floats:
    absent = np.isnan(values)
    if not absent.any():
        return np.asarray((values.sum(axis=1, keepdims=True) - values) / (values.shape[1] - 1))
    known = np.where(absent, 0, values)
    others = (~absent).sum(axis=1, keepdims=True) - ~absent
    return np.asarray((known.sum(axis=1, keepdims=True) - known) / np.where(others, others, np.nan))


def _spelled(play: Rounds, stages: list[Stage], whose: Any) -> Shown:
    """The moves of the players `whose`, with text in the labels of each mover's own options."""
    form, labels = play.form, dict[str, int]()
    values = np.full((len(play.slots), form.players), np.nan)
    numbers = np.ones(values.shape, dtype=np.bool_)
    for point in (point for point in form.points if point.stage in stages):
        moves = play.slots[:, point.stage.first + point.slots]
        players = point.stage.players[point.slots]
        made = ~np.isnan(moves)
        sets, which = offered(form, play.slots, point, made)
        if len(sets) == 1 and len(form.points) == 1 and not sets[0].numeric:
            return Labels(play.by_player(point.stage)[:, whose], sets[0])
        for code, options in enumerate(sets):
            if not options.numeric:
                places = np.array([labels.setdefault(text, len(labels)) for text in options.labels])
                here = made & (which == code)
                moves[here] = places[moves[here].astype(np.int64)]
                numbers[:, players] &= ~here
        values[:, players] = np.where(made, moves, values[:, players])
    if not labels:
        return np.asarray(values[:, whose])
    numbers &= ~np.isnan(values)
    amounts, which = np.unique(values[numbers], return_inverse=True)
    places = np.array([labels.setdefault(label_of(amount), len(labels)) for amount in amounts])
    values[numbers] = places[which]
    return Labels(values[:, whose], Options(tuple(labels)))


def _for_players(
    form: Form, told: Told, groups: int, players: Ints, targets: Ints
) -> dict[str, Shown]:
    if not isinstance(told, Mapping):
        raise form.mistake('`sees` and `disclose` must give a dict, as in {"price": prices}.')
    shown: dict[str, Shown] = {}
    count, aimed = form.players, (targets != NOBODY).all()
    for name, given in told.items():
        values = given.places if isinstance(given, Labels) else np.asarray(given)
        options = given.options if isinstance(given, Labels) else None
        if values.dtype.kind in "UO":
            labels, which = np.unique(values.astype(str), return_inverse=True)
            values, options = which.reshape(values.shape), Options(tuple(labels.tolist()))
        if values.shape in ((), (groups,)):
            values = np.broadcast_to(values[..., None], (groups, len(players)))
        elif values.shape == (groups, count):
            values = values[:, players]
        elif aimed and values.shape in ((groups, 1, count), (groups, count, count)):
            values = np.broadcast_to(values, (groups, count, count))[:, players, targets]
        else:
            raise form.mistake(
                f"'{name}' is shown to players, so it needs a value for each group or for each "
                f"player of each group. For {groups} groups it has the shape {values.shape}."
            )
        values = values.astype(np.float64)
        shown[name] = values if options is None else Labels(values, options)
    return shown
