"""What one learner's seat sees and has earned, in each of many pools."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from likeus.core.arrays import Floats, Ints, put_rows
from likeus.core.coded import Codebook, CodedTurn
from likeus.core.live import Session
from likeus.core.task import State
from likeus.engine.rl.seats import Host, Numbers

if TYPE_CHECKING:
    from likeus.engine.rl.spaces import Interface

NOT_ASKED = -1


class SeatView:
    def __init__(self, interface: "Interface", pools: int) -> None:
        self.interface = interface
        self.offered = np.full(pools, NOT_ASKED)
        """Each pool's place among the interface's `option_sets`."""
        self.earned = np.zeros(pools)
        """Since it was last collected."""
        self.told: dict[str, NDArray[Any]] = {"text": np.full(pools, "", dtype=object)}
        """What is shown in words. Anything but `text` is None where nothing is asked."""
        self._unpaid = np.zeros(pools, dtype=np.bool_)
        self._seen, self._answer, self._news = np.zeros(
            (3, pools, len(interface.features)), dtype=np.float32
        )

    def observations(self, pools: Ints | int) -> Numbers:
        """What is seen now, the last answer and what came of it. Absent values are 0."""
        if isinstance(pools, int):
            return np.asarray(self._seen[pools] + self._answer[pools] + self._news[pools])
        seen, answer = self._seen.take(pools, axis=0), self._answer.take(pools, axis=0)
        return np.asarray(seen + answer + self._news.take(pools, axis=0))

    def clear(self, pools: Ints) -> None:
        self.offered[pools], self._seen[pools], self.told["text"][pools] = NOT_ASKED, 0, ""

    def show(self, pools: Ints, session: Session, turn: CodedTurn, positions: Ints) -> None:
        interface, first = self.interface, 0
        self.offered[pools] = interface.codes(turn.option_sets)[turn.option_set[positions]]
        for _, book, lines in turn.parts:
            own, places = pools, positions
            if len(turn.parts) > 1:
                inside = (positions >= first) & (positions < first + len(lines))
                own, places, first = pools[inside], positions[inside] - first, first + len(lines)
            lines = lines[places]
            put_rows(self._seen, own, interface.encoded(book, lines))
            self.told["text"][own] = book.derived("text", partial(_asked, session, book), lines)

    def show_hosted(self, pools: Ints, host: Host, state: State, asked: Ints) -> None:
        """`state` is that of `pools`, and `asked` says in which of them the agent must move."""
        self.clear(pools)
        sees = host.sees(state)
        self._seen[pools] = np.column_stack([sees[name] for name, _ in self.interface.features])
        for name in self.told.keys() - {"text"}:
            self.told[name][pools] = None
        if len(asked):
            self.offered[pools[asked]] = self.interface.firsts(host.offered(state)[asked])
            for name, values in host.told(state, asked).items():
                if name not in self.told:
                    self.told[name] = np.full(len(self.earned), None)
                self.told[name][pools[asked]] = np.fromiter(values, object, len(asked))

    def note_answers(self, pools: Ints, answers: Ints) -> None:
        if self.interface.as_recorded:
            self._unpaid[pools] = True
        put_rows(self._answer, pools, self.interface.encode_answers(self.offered[pools], answers))

    def note_outcomes(self, pools: Ints, book: Codebook, lines: Ints) -> None:
        interface = self.interface
        news = interface.encoded(book, lines)
        if not book.own:  # A table need not tell again what it told before.
            absent = [name not in book.names for name, _ in interface.features]
            news = np.where(absent, self._news[pools], news)
        if interface.as_recorded:
            news = np.where(self._unpaid[pools, None], news, self._news[pools])
            self._unpaid[pools] &= np.isnan(book.numbers("outcome_payoff", lines))
        put_rows(self._news, pools, news)
        if not interface.team:
            self.earned[pools] += book.derived("reward", partial(_rewards, book), lines)


def _asked(session: Session, book: Codebook, lines: Ints) -> NDArray[Any]:
    texts = (session.task.question(session.row(row)) for row in book.rows(lines))
    return np.fromiter(texts, object, len(lines))


def _rewards(book: Codebook, lines: Ints) -> Floats:
    paid = book.numbers("outcome_payoff", lines)
    return np.where(paid == paid, paid, 0)
