"""Trying each of a player's options, and playing the round to its end under given strategies."""

import numpy as np

from likeus.core.arrays import Floats
from likeus.core.errors import InputError
from likeus.domains.games.minds.playouts import Playouts
from likeus.domains.games.minds.prospects import Prospects, grid_of
from likeus.domains.games.minds.strategies import Profile, play_stage
from likeus.domains.games.minds.views import InfoSet, options_in
from likeus.domains.games.rules.form import DecisionPoint, Form

Profiles = tuple[Profile, Profile]
"""How others play up to the player's move and beside it, and how they play after it."""


def try_options(
    form: Form, infoset: InfoSet, paths: Playouts, profiles: Profiles, budget: int = 0
) -> tuple[Prospects, Floats]:
    """Every option after every path, played to the end: what it pays, and the rounds."""
    point, grid = infoset.point, grid_of(infoset.options)
    rounds = np.tile(paths.rounds, (len(grid), 1))
    rounds[:, point.column] = _moves(form, infoset, paths)[grid].repeat(len(paths))
    weights = np.tile(paths.weights / paths.weights.sum(), len(grid))
    begun = Playouts(rounds, weights, np.arange(len(grid)).repeat(len(paths)))
    ended = finish(form, begun, point.stage.index, point, profiles, budget)
    paid, delay = form.payoffs(ended.rounds), form.delays(ended.rounds)
    others = paid[:, [point.target]] if point.stage.aimed else np.delete(paid, point.player, 1)
    weights = ended.weights / np.bincount(ended.options, ended.weights)[ended.options]
    prospects = Prospects(paid[:, point.player], others, delay, weights, ended.options, grid)
    return prospects, ended.rounds


def finish(
    form: Form,
    playouts: Playouts,
    start: int,
    me: DecisionPoint,
    profiles: Profiles,
    budget: int = 0,
) -> Playouts:
    """Play on from the stage `start`, as the mover at `me` expects."""
    for stage in form.stages[start:]:
        profile = profiles[stage.index > me.stage.index]
        playouts = play_stage(form, playouts, stage, profile, me, budget)
    return playouts


def _moves(form: Form, infoset: InfoSet, paths: Playouts) -> Floats:
    """A table may state other options than the game's own."""
    own, stated = options_in(form, paths.rounds[:1], infoset.point), infoset.options
    if own.labels == stated.labels:
        return own.values
    if own.numeric and stated.numeric:
        return stated.values.clip(own.values.min(), own.values.max())
    places = [own.index(label) for label in stated.labels]
    if -1 in places:
        unknown = stated.labels[places.index(-1)]
        raise InputError(f"'{unknown}' is no option in '{form.game.label}', which has {own}.")
    return own.values[places]
