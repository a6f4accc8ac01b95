"""What readers remember in play. It gives the states that a table of their rows would."""

from functools import lru_cache

import numpy as np

from likeus.core.arrays import Floats, Ints
from likeus.core.coded import Coded, CodedRows
from likeus.core.live import LiveSituations, PlayedTurn, Session
from likeus.core.memo import Memo
from likeus.domains.persuasion.minds import kernels
from likeus.domains.persuasion.minds.reading import messages_of
from likeus.domains.persuasion.rules.coded import ShownBook
from likeus.domains.persuasion.rules.hotels import Hotels
from likeus.domains.persuasion.rules.own_experts import OWN
from likeus.text.known import KnownTexts

TASK = "persuasion"
PAST = len(kernels.FRESH) + len(kernels.NO_RECORD)
USUAL_CLICKING = 0.6
"""In a lost game, where nothing says whether the person read."""


class LiveReaders:
    """The people in one room. They take in only what is new since they were last asked."""

    def __init__(self, people: int, known: KnownTexts | None) -> None:
        self._known, self._turns_read = known, 0
        self._pasts, self._games = np.zeros((people, PAST)), np.full((people, 2), -1)
        """Each person's memory, and the expert and episode of their latest answer."""
        self._experts: dict[str, int] = {}

    @classmethod
    def moments(
        cls, situations: LiveSituations, known: KnownTexts | None
    ) -> tuple[Floats, Ints, Floats, Floats]:
        """Each situation's past, how far it continues that, its message and its standing."""
        rows, session, who = situations.coded, situations.session, situations.seats
        assert rows is not None
        assert who is not None
        if (cls, known) not in session.room:
            session.room[cls, known] = cls(session.people, known)
        readers: LiveReaders = session.room[cls, known]
        for played in situations.played[readers._turns_read :]:
            readers._read(played)
        readers._turns_read = len(situations.played)
        continues, _ = readers._continues(session, rows, who)
        standing = [rows.book.numbers(name, rows.lines) for name in ("seen_spare", "seen_points")]
        return readers._pasts[who], continues, readers._messages(rows), np.column_stack(standing)

    def _read(self, played: PlayedTurn) -> None:
        (rows, *_), told = played.turn.parts, played.outcomes
        if not (isinstance(rows.book, ShownBook) and played.session.task.label == TASK and told):
            return
        noted = np.full(len(played.who), np.nan)
        for seats, book, lines in played.notes:
            noted[seats] = book.numbers("outcome_hurried", lines)
        answered = played.answers >= 0
        rows, told, went = rows.take(answered), told.take(answered), played.answers[answered]
        good, left = (told.book.numbers(n, told.lines) for n in ("outcome_good", "outcome_quit"))
        guess = USUAL_CLICKING * (rows.book.numbers("seen_spare", rows.lines) < 0)
        hurried = np.where(np.isnan(noted := noted[rows.seats]), guess, noted > 0) * (1 - left)
        events = np.column_stack([went, np.where(np.isnan(good), -1, good), hurried])
        pasts = self._pasts[who := played.who[rows.seats]]
        continues, self._games[who] = self._continues(played.session, rows, who)
        kernels.pasts_after(pasts, continues, self._messages(rows), events, pasts)
        self._pasts[who] = pasts

    def _continues(self, session: Session, rows: CodedRows, who: Ints) -> tuple[Ints, Ints]:
        """0 with a new expert, 1 in a new game and else 2; and the expert and episode."""
        experts, games = rows.book.column("condition", rows.lines), np.empty((len(who), 2), int)
        assert isinstance(experts, Coded)
        games[:, 0] = experts.looked_up(
            lambda name: self._experts.setdefault(session.condition or name, len(self._experts))
        )
        games[:, 1] = rows.book.numbers("episode", rows.lines) + (session.episodes_before or 0)
        expert, game = (games == self._games[who]).T
        return expert * (1 + game), games

    def _messages(self, rows: CodedRows) -> Floats:
        book, known = rows.book, self._known
        assert isinstance(book, ShownBook)

        def of_reviews(new: Ints) -> Floats:
            return messages_of([book.hotels.texts[review] for review in new], known)

        def of_lines(lines: Ints) -> Floats:
            messages = _messages(book.hotels, known).get(book.reviews[lines], of_reviews)
            if len(own := (book.reviews[lines] == OWN).nonzero()[0]):
                messages[own] = messages_of(book.texts(lines[own]), known)
            return messages

        return book.derived(("messages", known), of_lines, rows.lines)


@lru_cache(maxsize=8)
def _messages(hotels: Hotels, known: KnownTexts | None) -> Memo:
    return Memo()
