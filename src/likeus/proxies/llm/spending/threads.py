"""Several calls in flight at once."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress

from likeus.core.progress import track
from likeus.proxies.llm.backends.calls import Call
from likeus.proxies.llm.spending.meter import Halted, RequestMeter

Work = list[tuple[bytes, Call]]
"""Calls, each with its key in the cache."""
_POLL_SECONDS = 0.1
"""A wait with no limit does not notice Ctrl-C once Polars has set its own handler."""


def in_threads(
    fetch: Callable[[bytes, Call], bool], work: Work, concurrency: int, meter: RequestMeter
) -> None:
    """After an error or a False no call starts. Those in flight are paid for, so they finish."""
    waiting, enough = iter(work), threading.Event()
    finished: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()

    def worker() -> None:
        try:
            while not enough.is_set() and (entry := next(waiting, None)):
                if not fetch(*entry):
                    enough.set()
                finished.put(None)
        except Halted:
            pass
        except BaseException as error:
            meter.halted.set()
            finished.put(error)

    # Daemon threads, so that Ctrl-C need not wait for a slow server.
    count = min(concurrency, len(work))
    threads = [threading.Thread(target=worker, daemon=True) for _ in range(count)]
    try:
        for thread in threads:
            thread.start()
        outcomes = []
        for _ in track(work, f"Asking {meter.name}", len(work)):
            outcomes.append(_next(finished))
            if outcomes[-1] or enough.is_set():
                break
        for thread in threads:
            while thread.is_alive():
                thread.join(_POLL_SECONDS)
        outcomes += [finished.get() for _ in range(finished.qsize())]
        if error := next(filter(None, outcomes), None):
            raise error
    finally:
        meter.halted.set()


def _next(finished: queue.SimpleQueue[BaseException | None]) -> BaseException | None:
    while True:
        with suppress(queue.Empty):
            return finished.get(timeout=_POLL_SECONDS)
