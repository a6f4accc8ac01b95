"""Whose page is open, and telling it when something has changed. None of this is stored."""

import asyncio
import time
from collections import defaultdict

PRESENT_SECONDS = 25
"""An open page polls more often than this."""


class Signal:
    """Wakes whoever waits. Take `next` before reading the state, so that no change is missed."""

    def __init__(self) -> None:
        self.next = asyncio.Event()

    def notify(self) -> None:
        self.next.set()
        self.next = asyncio.Event()


class Presence:
    def __init__(self) -> None:
        self.started = time.time()
        """Nobody could be present before the server was, so no wait counts from earlier."""
        self._signals: dict[int, Signal] = defaultdict(Signal)
        self._seen: dict[int, float] = {}

    def __contains__(self, person: int) -> bool:
        return time.time() - self._seen.get(person, 0) < PRESENT_SECONDS

    def mark_seen(self, person: int) -> None:
        self._seen[person] = time.time()

    def next_change(self, person: int) -> asyncio.Event:
        return self._signals[person].next

    def notify(self, *people: int) -> None:
        for person in people:
            self._signals[person].notify()

    def notify_all(self) -> None:
        self.notify(*self._signals)
