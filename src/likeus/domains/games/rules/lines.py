"""What players see and are told, as lines of codebooks. Each position is worked out once."""

from collections.abc import Iterable

import numpy as np

from likeus.core.arrays import Bools, Floats, Ints
from likeus.core.coded import Codebook, Coded, Column
from likeus.core.memo import Memo, extended
from likeus.core.options import Options, label_of
from likeus.domains.games.rules import showing
from likeus.domains.games.rules.form import Form, Stage
from likeus.domains.games.rules.stages import Labels, Move

WHEN = ("episode", "round", "line")
"""A position is these, the group's place in its pool, and then the round so far."""
ROUND = len(WHEN) + 1
_EPISODE = np.array(2**32)


def complete(form: Form, rounds: Floats, stages: Iterable[Stage], whole: Bools) -> Bools:
    """Narrows `whole` to the rounds that lack no answer in these stages."""
    for stage in (stage for stage in stages if isinstance(stage.rule, Move)):
        if (lacking := np.isnan(rounds[:, stage.columns])).any() and whole.any():
            whole[whole] = ~(lacking[whole] & form.due(rounds[whole], stage)).any(axis=1)
    return whole


class OptionSets:
    """Those that play has come to."""

    def __init__(self, form: Form) -> None:
        self._game = form.game
        self._deciding = ["role", *form.game.cue_columns()] + ["item"] * (len(form.moving) > 1)
        self._codes: dict[Options, int] = {}
        self.listed: list[Options] = []
        self._values, self._starts, self._size = np.zeros(0), np.zeros(0, dtype=np.int64), 0

    def of(self, book: Codebook, lines: Ints) -> Ints:
        deciding = np.column_stack([book.numbers(name, lines) for name in self._deciding])
        firsts, which = showing.distinct(deciding)
        rows = book.rows(lines[firsts])
        return np.array([self._code(self._game.options(row)) for row in rows])[which]

    def values(self, codes: Ints, answers: Ints) -> Floats:
        """The number of each answer, or its place where options are text; NaN if it is missing."""
        return self._values.take(self._starts.take(codes) + answers)

    def _code(self, options: Options | None) -> int:
        assert options is not None
        if options not in self._codes:
            self._values = extended(self._values, self._size, np.append(np.nan, options.values))
            self._starts = np.append(self._starts, self._size + 1)
            self._size += len(options) + 1
            self._codes[options] = len(self.listed)
            self.listed.append(options)
        return self._codes[options]


class TurnLines:
    """One turn: some slots of a stage."""

    def __init__(self, form: Form, stage: Stage, slots: Ints, options: OptionSets) -> None:
        self.form, self.stage, self.slots, self._options = form, stage, slots, options
        self.players, self.columns = stage.players[slots], stage.first + slots
        self.book, self._memo = Codebook().count_in(*form.game.integer_columns), Memo()
        self.opens, self._by_time = not (stage.index or slots[0]), Memo()
        self._among_all: tuple[int, tuple[Ints, Ints]] | None = None

    def places(self, groups: Ints) -> tuple[Ints, Ints]:
        """For each slot of some groups, its player's place and its own, among those of all groups.

        The groups ascend. Where none is left out, the same arrays are given again.
        """
        count = len(groups)
        gapless = groups.item(-1) == count - 1
        if gapless and (known := self._among_all) and known[0] == count:
            return known[1]
        seats = (groups[:, None] * self.form.players + self.players).ravel()
        cells = (groups[:, None] * self.form.moves + self.columns).ravel()
        if gapless:
            seats.flags.writeable = cells.flags.writeable = False
            self._among_all = count, (seats, cells)
        return seats, cells

    def at(self, positions: Floats) -> Ints:
        """By position and slot, the line and the options. A slot that is not due has -1."""
        return self._memo.get(positions, self._new)

    def at_times(self, episodes: Ints, rounds: Ints) -> Ints:
        """The same for a turn that `opens` a round."""
        return self._by_time.get(episodes * _EPISODE + rounds, self._opening)

    def _opening(self, times: Ints) -> Ints:
        positions = np.hstack([np.zeros((len(times), ROUND)), self.form.blank(len(times))])
        positions[:, 0], positions[:, 1] = np.divmod(times, _EPISODE)
        return self.at(positions)

    def _new(self, positions: Floats) -> Ints:
        form, stage, rounds = self.form, self.stage, positions[:, ROUND:]
        whole = complete(form, rounds, form.stages[: stage.index], np.ones(len(rounds), np.bool_))
        due = np.zeros((len(rounds), len(self.slots)), dtype=np.bool_)
        if whole.any():
            due[whole] = form.due(rounds[whole], stage)[:, self.slots]
        found = np.full((*due.shape, 2), -1)
        if due.any():
            found[due, 0] = lines = self.book.add(self._columns(positions, *due.nonzero()))
            found[due, 1] = self._options.of(self.book, lines)
        return found

    def _columns(self, positions: Floats, groups: Ints, places: Ints) -> dict[str, Column]:
        form, game, stage, slots = self.form, self.form.game, self.stage, self.slots[places]
        episode, number, line, group = positions[groups, :ROUND].astype(np.int64).T
        columns: dict[str, Column] = {"round": number}
        columns["role"] = Coded(stage.players[slots], form.roles)
        points = (point for point in form.points if point.stage is stage)
        items = {slot: point.item for point in points for slot in point.slots}
        if any(items.values()):
            columns["item"] = Coded(slots, [items[slot] for slot in sorted(items)])
        elif form.listed and len(form.moving) == 1:
            columns["item"] = _joined([line + 1], "line-")
        if game.episodes > 1:
            columns["episode"] = episode
        if form.players > 1:
            when = [episode] * (game.episodes > 1) + [number] * (game.matching == "stranger")
            columns["group"] = _joined([*when, group + 1])
        if stage.aimed:
            columns["seen_target"] = stage.targets[slots] + 1
        if stage.index or callable(stage.move.sees):
            reached, which = np.unique(groups, return_inverse=True)
            seen = showing.seen(form, positions[reached, ROUND:], stage, self.slots)
            for name, shown in seen.items():
                columns[f"seen_{name}"] = _column(showing.picked(shown, (which, places)))
        return columns


class OutcomeLines:
    """No payoff or news may rest on an answer that was never given."""

    def __init__(self, form: Form) -> None:
        self.form, self.book, self._memo = form, Codebook(), Memo()

    def after(self, rounds: Floats) -> Ints:
        """By round and player."""
        return self._memo.get(rounds, self._new)

    def _new(self, rounds: Floats) -> Ints:
        form = self.form
        whole = complete(form, rounds, form.moving, np.ones(len(rounds), dtype=np.bool_))
        told: dict[str, showing.Shown] = {"payoff": np.empty((0, form.players))}
        if whole.any():
            told = {"payoff": form.payoffs(rounds[whole])[:, : form.players]}
            told |= showing.learned(form, rounds[whole], np.arange(form.players))
        columns = {}
        for name, shown in told.items():
            values = np.full((len(whole), form.players), np.nan)
            values[whole] = showing.numbers_of(shown)
            column = _column(Labels(values, shown.options) if isinstance(shown, Labels) else values)
            # One column holds the other's choice in every game, so numbers in it are labels too.
            if name == "other_choice":
                column = column if isinstance(column, Coded) else Coded.of(column)
                column = Coded(column.places, [text and label_of(text) for text in column.labels])
            columns[f"outcome_{name}"] = column
        return self.book.add(columns).reshape(len(rounds), -1)


def _column(shown: showing.Shown) -> Column:
    if isinstance(shown, Labels):
        return Coded(shown.places.ravel(), shown.options.labels)
    return shown.ravel()


def _joined(numbers: list[Ints], prefix: str = "") -> Coded:
    firsts, which = showing.distinct((parts := np.column_stack(numbers)).astype(np.float64))
    return Coded(which, [prefix + "-".join(map(str, row)) for row in parts[firsts].tolist()])
