"""One pool of any task, in which learners hold some seats and stand-ins hold the rest."""

import io
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import polars as pl

from likeus.core.arrays import Bools, Keys, numbers_in
from likeus.core.options import Options
from likeus.core.rulebook import Rulebook
from likeus.core.seeding import keyed
from likeus.core.task import Row, State, Task
from likeus.engine.match import Match, Step
from likeus.engine.rl import FRAMES_PER_SECOND, Hosting, Kit, Numbers, kit_of, person_keys
from likeus.engine.room import Room, Seating
from likeus.engine.standin import StandIn


class _Match(Match):
    """A match that keeps its last turn, which the room does not hand back."""

    def advance(self) -> Step:
        self.last = super().advance()
        return self.last


class Episode:
    """It pauses whenever a learner must move. `holders` has None for each learner's seat."""

    def __init__(
        self,
        task: Task,
        holders: Sequence[StandIn | None],
        key: Keys,
        hosted: bool = False,
        watcher: Callable[[State], None] | None = None,
    ) -> None:
        self.task, self.match = task, _Match(task, key)
        self.host = task if hosted and isinstance(task, Hosting) else None
        seats = np.arange(len(holders))
        keys = person_keys(key, seats)
        standins = list({id(held): held for held in holders if held}.values())
        places = {id(held): place for place, held in enumerate(standins)}
        rulebook = Rulebook()
        for standin in standins:
            rulebook |= standin.rulebook
        # A number drawn from the key gives each episode other personas.
        people = (keys >> np.uint64(34)).astype(np.int64)
        traits = standins[0].proxy.traits(people, keyed(keys, "traits")) if standins else None
        self.room = Room([s.proxy for s in standins], keys, rulebook | Rulebook.of([task]), traits)
        self.seating = Seating(seats, np.array([places.get(id(held), -1) for held in holders]))
        self.news: list[dict[str, object]] = [{} for _ in holders]
        """Each seat's latest answer and outcomes."""
        self._earned = {name: np.zeros(len(holders)) for name in ("payoff", "agent_payoff")}
        kit = kit_of(task)
        self._observer = kit.observer() if kit else None
        self._watcher = watcher
        self.numbers: Numbers | None = None
        """What the task's own observer shows each seat, if it has one."""
        self._observe()
        self._run_on()

    @property
    def asked(self) -> dict[int, tuple[Row, Options]]:
        """The row and the options of each seat that must move now."""
        match = self.match
        return {
            row["seat"]: (row, match.option_sets[match.option_set[place]])
            for place, row in enumerate(match.turn.iter_rows(named=True))
        }

    def play(self, labels: Mapping[int, str | None]) -> None:
        """Answer for the learners' seats. A label that is not on offer is a missing answer."""
        for place, (seat, (_, options)) in enumerate(self.asked.items()):
            if self.seating.proxy[seat] < 0:
                chosen = options.index(labels[seat]) if labels.get(seat) is not None else -1
                self.match.answer(np.array([place]), np.array([chosen]))
        self._resolve()
        self._run_on()

    def play_as_agent(self, answer: int) -> None:
        assert self.host is not None
        self.host.agent_acts(self.match.state, np.array([answer]))
        self.match = _Match(self.task, state=self.match.state)
        self._resolve()

    def collect(self, seat: int | None) -> float:
        """What a seat, or the task's own agent, has earned since it last collected."""
        earned = self._earned["agent_payoff" if seat is None else "payoff"]
        whose = slice(None) if seat is None else slice(seat, seat + 1)
        total = float(earned[whose].sum())
        earned[whose] = 0
        return total

    def _learners_asked(self) -> Bools:
        return np.asarray(self.seating.proxy[self.match.turn["seat"].to_numpy()] < 0)

    def _run_on(self) -> None:
        while not (self.host or self.match.finished or self._learners_asked().any()):
            self._resolve()

    def _resolve(self) -> None:
        self.room.act(self.match, self.seating)
        self.room.advance(self.match, self.seating)
        step = self.match.last
        for seat, choice in step.rows.select("seat", "choice").rows():
            self.news[seat]["choice"] = choice
        outcomes = pl.DataFrame() if step.outcomes is None else step.outcomes
        if not outcomes.is_empty():
            seats = outcomes["seat"].to_numpy()
            for name, earned in self._earned.items():
                np.add.at(earned, seats, np.nan_to_num(numbers_in(outcomes, f"outcome_{name}", 0)))
            for row in outcomes.iter_rows(named=True):
                self.news[row.pop("seat")].update(row)
        self._observe()

    def _observe(self) -> None:
        if self._observer:
            self.numbers = self._observer(self.match.state)
        if self._watcher:
            self._watcher(self.match.state)


def film(task: Task, kit: Kit, players: Sequence[StandIn], key: Keys) -> bytes:
    """One episode among stand-ins, as a GIF."""
    from PIL import Image

    frames: list[Image.Image] = []
    Episode(task, players, key, watcher=lambda now: frames.append(Image.fromarray(kit.frame(now))))
    gif = io.BytesIO()
    pause = 1000 // FRAMES_PER_SECOND
    frames[0].save(gif, "GIF", save_all=True, append_images=frames[1:], duration=pause, loop=0)
    return gif.getvalue()
