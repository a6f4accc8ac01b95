"""Play, in arrays: pools of groups going through turns, rounds and episodes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from likeus.core.arrays import Bools, Floats, Ints, Keys, groups_of
from likeus.core.seeding import keyed, pick, uniform
from likeus.core.task import State
from likeus.domains.games.rules.form import Form, Stage
from likeus.domains.games.rules.mistakes import NO_MOVE
from likeus.domains.games.rules.stages import Chance


@dataclass(frozen=True)
class DueMoves:
    """The moves that are due in the pools which stand at one turn."""

    stage: Stage
    slots: Ints
    """The stage's slots that this turn fills."""
    pools: Ints
    rounds: Floats
    """The round so far, in each group of each of these pools."""
    due: Bools
    """By group and slot."""


@dataclass(frozen=True)
class Ended:
    """The rounds that have just ended, group by group."""

    seats: Ints
    rounds: Floats
    whole: Bools
    """False where an answer is missing."""


class Machine:
    """The state holds moves only. Chance follows from the pool's key, so it is never stored."""

    def __init__(self, form: Form) -> None:
        self.form, self.game = form, form.game
        self.turns = [
            (stage, slots)
            for stage in form.moving
            for slots in np.arange(len(stage.players)).reshape(
                form.players - 1 if stage.aimed else 1, -1
            )
        ]

    def start(self, keys: Keys) -> State:
        groups = len(self.game.seats) // self.form.players
        state: State = {
            "key": keys.copy(),
            "episode": np.ones(len(keys), dtype=np.int64),
            "round": np.ones(len(keys), dtype=np.int64),
            "move": np.zeros(len(keys), dtype=np.int64),
            "slots": np.full((len(keys), groups, self.form.moves), np.nan),
        }
        if self.form.listed:
            state["line"] = np.zeros(len(keys), dtype=np.int64)
            state["counted"] = state["slots"].copy()
        self._open(state, np.arange(len(keys)))
        return state

    def asked(self, state: State, pools: Ints | None = None) -> Iterator[DueMoves]:
        if pools is None:
            pools = np.flatnonzero(state["episode"] <= self.game.episodes)
        for turn, members in groups_of(state["move"][pools]):
            stage, slots = self.turns[turn]
            rounds, whole = self._so_far(state, pools[members], stage.index)
            due = np.zeros((len(rounds), len(slots)), dtype=np.bool_)
            if whole.any():
                due[whole] = self.form.due(rounds[whole], stage)[:, slots]
            yield DueMoves(stage, slots, pools[members], rounds, due)

    def advance(self, state: State, seats: Ints, values: Floats) -> Ended:
        """Record the seats' moves, NaN for a missing one, and go on to the next that are due."""
        seating = self.seating(state)
        place = np.empty(seating.size, dtype=np.int64)
        place[seating.ravel()] = np.arange(seating.size)
        pools, groups, players = np.unravel_index(place[seats], seating.shape)
        columns = np.zeros((len(self.turns), self.form.players), dtype=np.int64)
        for turn, (stage, slots) in enumerate(self.turns):
            columns[turn, stage.players[slots]] = stage.first + slots
        state["slots"][pools, groups, columns[state["move"][pools], players]] = values
        moved = np.flatnonzero(np.bincount(pools, minlength=len(seating)))
        state["move"][moved] += 1
        done = self._skip(state, moved)
        if self.form.listed:
            done = self._next_line(state, done, self.form.listed)
        ended = Ended(seating[done].ravel(), *self._so_far(state, done, len(self.form.stages)))
        goes_on = state["round"][done] < self.game.rounds
        goes_on |= uniform(self._now(state, done)) < self.game.continuation
        state["episode"][done] += ~goes_on
        state["round"][done] = np.where(goes_on, state["round"][done] + 1, 1)
        self._open(state, done)
        return ended

    def seating(self, state: State) -> Ints:
        """The seat at each place of each group. People keep their role and change groups."""
        pools, groups, _ = state["slots"].shape
        seats = np.arange(pools * groups * self.form.players).reshape(pools, groups, -1)
        if groups == 1:
            return seats
        stranger = self.game.matching == "stranger"
        meeting = keyed(state["key"], state["episode"], state["round"] * stranger)
        lots = keyed(meeting[:, None, None], "lot", seats[0])
        return np.take_along_axis(seats, lots.argsort(axis=1), axis=1)

    def _open(self, state: State, pools: Ints) -> None:
        state["move"][pools], state["slots"][pools] = 0, np.nan
        if len(self._skip(state, pools[state["episode"][pools] <= self.game.episodes])):
            raise self.form.mistake(NO_MOVE)

    def _next_line(self, state: State, pools: Ints, listed: Stage) -> Ints:
        """Keep the moves of the line that counts. Gives the pools that have ended the list."""
        odds = self.form.odds(self.form.blank(1), listed)
        drawn = pick(odds, uniform(keyed(self._luck(state, pools), listed.name, 0)))
        counts = drawn.reshape(-1, state["slots"].shape[1]) == state["line"][pools, None]
        kept = np.where(counts[:, :, None], state["slots"][pools], state["counted"][pools])
        state["counted"][pools] = kept
        state["line"][pools] = (state["line"][pools] + 1) % len(listed.outcomes)
        last = state["line"][pools] == 0
        state["slots"][pools[last]] = kept[last]
        self._open(state, pools[~last])
        return np.asarray(pools[last])

    def _skip(self, state: State, pools: Ints) -> Ints:
        """Pass over turns in which nobody moves. Gives the pools that have none left."""
        waiting = pools
        while len(waiting := waiting[state["move"][waiting] < len(self.turns)]):
            if len(self.turns) == 1 and self.turns[0][0].move.when is None:
                break
            idle = [
                asked.pools[~asked.due.reshape(len(asked.pools), -1).any(axis=1)]
                for asked in self.asked(state, waiting)
            ]
            waiting = np.concatenate(idle)
            state["move"][waiting] += 1
        return np.asarray(pools[state["move"][pools] == len(self.turns)])

    def _now(self, state: State, pools: Ints) -> Keys:
        return keyed(state["key"][pools], state["episode"][pools], state["round"][pools])

    def _luck(self, state: State, pools: Ints) -> Keys:
        groups = np.arange(state["slots"].shape[1])
        return keyed(self._now(state, pools)[:, None], "luck", groups).ravel()

    def _so_far(self, state: State, pools: Ints, stages: int) -> tuple[Floats, Bools]:
        """Each group's round with the chance of its first stages, and whether it lacks nothing."""
        form, groups = self.form, state["slots"].shape[1]
        rounds = form.blank(len(pools) * groups)
        rounds[:, : form.moves] = state["slots"][pools].reshape(-1, form.moves)
        whole = np.ones(len(rounds), dtype=np.bool_)
        for stage in form.stages[:stages]:
            if not whole.any():
                break
            if stage is form.listed and stages < len(form.stages):
                rounds[:, stage.first] = stage.outcomes.values[state["line"][pools]].repeat(groups)
            elif isinstance(stage.rule, Chance):
                luck = self._luck(state, pools)
                odds = form.odds(rounds[whole], stage)
                for slot in range(len(stage.players)):
                    drawn = pick(odds, uniform(keyed(luck[whole], stage.name, slot)))
                    rounds[whole, stage.first + slot] = stage.outcomes.values[drawn]
            elif (lacking := np.isnan(rounds[:, stage.columns])).any():
                whole[whole] = ~(lacking[whole] & form.due(rounds[whole], stage)).any(axis=1)
        return rounds, whole
