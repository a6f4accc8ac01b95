"""A batch of people, the proxies that play them, and the tasks that they go through."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from likeus.core import columns
from likeus.core.arrays import Ints, Keys, groups_of, rows_at
from likeus.core.proxy import Players, Proxy
from likeus.core.rulebook import Rulebook
from likeus.core.seeding import keyed
from likeus.core.situations import Situations
from likeus.engine.play.journal import Journal
from likeus.engine.play.match import Match, Step


@dataclass(frozen=True)
class Seating:
    """Who sits where in a match. Both arrays have one entry for each seat of each pool."""

    who: Ints
    proxy: Ints
    """An index into the room's proxies; -1 where someone outside the room answers.

    Changing an entry between turns hands the seat over.
    """
    condition: str | None = None
    episodes_before: int | None = None
    """How many episodes of this task the people have played under earlier conditions."""


class Room:
    """People are numbered from 0, one for each key. The journal is all that they remember."""

    def __init__(
        self,
        proxies: Sequence[Proxy],
        keys: Keys,
        rulebook: Rulebook,
        traits: pl.DataFrame | None = None,
    ) -> None:
        self.journal = Journal(len(keys), rulebook)
        self._players: list[Players] = [proxy.players(keyed(keys, "mind")) for proxy in proxies]
        self._keys, self._traits = keys, traits
        self._notes: list[tuple[Ints, pl.DataFrame]] = []

    def play(self, match: Match, seating: Seating) -> None:
        """Play a match to its end."""
        self.journal.start_afresh(seating.who)
        while not match.finished:
            self.act(match, seating)
            self.advance(match, seating)

    def act(self, match: Match, seating: Seating) -> None:
        """Answer for every waiting seat that a proxy holds."""
        seats = match.turn["seat"].to_numpy()
        waiting = match.waiting[seating.proxy[seats[match.waiting]] >= 0]
        turn = self._dressed(match.turn, seating)
        visible = turn[columns.known_before(turn.columns)]
        kinds = len(match.option_sets)
        for code, members in groups_of((seating.proxy[seats] * kinds + match.option_set)[waiting]):
            positions = waiting[members]
            who = seating.who[seats[positions]]
            situations = Situations(
                rows_at(visible, positions),
                match.option_sets[code % kinds],
                self.journal.rulebook,
                partial(self.journal.past, who),
                seats=who,
                keys=keyed(self._keys[who], self.journal.steps[who]),
            )
            answers = self._players[code // kinds].act(situations)
            match.answer(positions, answers.chosen)
            if answers.notes is not None:
                match.task.hear(match.state, seats[positions], answers.notes)
                self._notes.append((who, answers.notes))

    def advance(self, match: Match, seating: Seating) -> Step:
        """Resolve a turn that every seat has answered, and let people learn what happened."""
        option_set, option_sets, chosen = match.option_set, match.option_sets, match.answers
        step = match.advance()
        seats = step.rows["seat"].to_numpy()
        rows = self._dressed(step.rows, seating).hstack([pl.Series("proxy", seating.proxy[seats])])
        self.journal.record(seating.who[seats], rows, chosen, option_set, option_sets)
        for who, notes in self._notes:
            self.journal.add_outcomes(who, notes)
        self._notes = []
        if step.outcomes is None or step.outcomes.is_empty():
            return step
        told = step.outcomes["seat"].to_numpy()
        outcomes = step.outcomes.clone()
        outcomes.drop_in_place("seat")
        self.journal.add_outcomes(seating.who[told], outcomes)
        for proxy, members in groups_of(seating.proxy[told]):
            if proxy >= 0:
                self._players[proxy].observe(seating.who[told[members]], rows_at(outcomes, members))
        return step

    def _dressed(self, turn: pl.DataFrame, seating: Seating) -> pl.DataFrame:
        """A turn's rows with what the task cannot know: the condition and the people's traits."""
        if seating.condition is not None:
            turn = turn.with_columns(condition=pl.lit(seating.condition))
        if seating.episodes_before is not None:
            turn = turn.with_columns(pl.col("episode").fill_null(1) + seating.episodes_before)
        if self._traits is not None:
            # A task may supply a trait itself, as an interview does.
            traits = self._traits.drop(turn.columns, strict=False)
            turn = (
                turn.hstack(traits[seating.who[turn["seat"].to_numpy()]]) if traits.width else turn
            )
        return turn
