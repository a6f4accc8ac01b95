"""The rows of a turn and of its outcomes, for the engine."""

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, distinct_rows, groups_of
from likeus.core.options import labels_of
from likeus.core.task import State
from likeus.domains.games.rules import showing
from likeus.domains.games.rules.form import Form
from likeus.domains.games.rules.machine import DueMoves, Ended, Machine
from likeus.domains.games.rules.stages import Labels


def turn_rows(machine: Machine, state: State) -> pl.DataFrame:
    seating = machine.seating(state)
    parts = [_rows(machine.form, state, seating, asked) for asked in machine.asked(state)]
    if not parts:
        return pl.DataFrame(schema={"seat": pl.Int64})
    if len(parts) == 1:
        return parts[0]
    return pl.concat(parts, how="diagonal_relaxed").sort("seat")


def values_of(form: Form, turn: pl.DataFrame, answers: Ints) -> Floats:
    """The number of each answer, or its place where options are text; NaN if it is missing."""
    values = np.empty(len(answers))
    deciding = ["role", *form.game.cue_columns()] + ["item"] * (len(form.moving) > 1)
    kinds, kind_of_row = distinct_rows(turn, deciding)
    for kind, members in groups_of(kind_of_row):
        options = form.game.options(kinds.row(kind, named=True))
        assert options is not None
        values[members] = np.append(options.values, np.nan)[answers[members]]
    return values


def outcome_rows(form: Form, ended: Ended) -> pl.DataFrame:
    """No payoff or news may rest on an answer that was never given."""
    seats = pl.Series("seat", ended.seats)
    if not len(ended.rounds):
        return seats.to_frame()
    whole, players = ended.whole, np.arange(form.players)
    told: dict[str, showing.Shown] = {"payoff": np.empty((0, form.players))}
    if whole.any():
        rounds = ended.rounds if whole.all() else ended.rounds[whole]
        told = {"payoff": form.payoffs(rounds)[:, : form.players]}
        told |= showing.learned(form, rounds, players)
    columns = []
    for name, shown in told.items():
        values = np.full((len(whole), form.players), np.nan)
        values[whole] = showing.numbers_of(shown)
        filled = Labels(values, shown.options) if isinstance(shown, Labels) else values
        column = showing.column(f"outcome_{name}", filled)
        # One column holds the other's choice in every game, so numbers in it are labels too.
        columns.append(labels_of(column) if name == "other_choice" else column)
    return pl.DataFrame([*columns, seats])


def _rows(form: Form, state: State, seating: Ints, asked: DueMoves) -> pl.DataFrame:
    game, stage = form.game, asked.stage
    rounds, places = np.nonzero(asked.due)
    among, groups = np.divmod(rounds, seating.shape[1])
    seats = seating[asked.pools[among], groups, stage.players[asked.slots[places]]]
    order = np.argsort(seats, kind="stable")
    rounds, places, groups = rounds[order], places[order], groups[order]
    pools, slots = asked.pools[among[order]], asked.slots[places]
    rows = [
        pl.Series("seat", seats[order]),
        pl.Series("round", state["round"][pools]),
        pl.Series("role", form.roles, dtype=pl.String)[stage.players[slots]],
    ]
    items = {s: point.item for point in form.points if point.stage is stage for s in point.slots}
    if any(items.values()):
        rows.append(pl.Series("item", [items[s] for s in sorted(items)], dtype=pl.String)[slots])
    elif form.listed and len(form.moving) == 1:
        rows.append(("line-" + pl.Series(state["line"][pools] + 1).cast(pl.String)).alias("item"))
    if game.episodes > 1:
        rows.append(pl.Series("episode", state["episode"][pools]))
    if form.players > 1:
        group = pl.Series(groups + 1).cast(pl.String)
        for name in ["round"] * (game.matching == "stranger") + ["episode"] * (game.episodes > 1):
            group = pl.Series(state[name][pools]).cast(pl.String) + "-" + group
        rows.append(group.alias("group"))
    if stage.aimed:
        rows.append(pl.Series("seen_target", stage.targets[slots] + 1))
    if len(rounds) and (stage.index or callable(stage.move.sees)):
        reached, which = np.unique(rounds, return_inverse=True)
        for name, shown in showing.seen(form, asked.rounds[reached], stage, asked.slots).items():
            rows.append(showing.column(f"seen_{name}", showing.picked(shown, (which, places))))
    return pl.DataFrame(rows)
