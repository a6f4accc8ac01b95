"""Every request passes through here: the budget first, then retries of transient faults."""

import sys
import threading
import time
from dataclasses import dataclass
from typing import cast

import tenacity

from likeus.core.errors import RunStopped
from likeus.proxies.llm.backends.calls import Call, Fault, Reply, Request
from likeus.proxies.llm.spending.prices import Price
from likeus.proxies.llm.spending.store import ReplyStore
from likeus.proxies.llm.spending.usage import Usage

TRIES = 8
TRIES_IF_UNREACHABLE = 3
TRIES_IF_BILLED = 3
FIRST_WAIT = 0.5


class Halted(Exception):
    """Another request has stopped the run, or the user has."""


@dataclass(frozen=True)
class SpendingLimit:
    """Its ledger is in the cache file, so copies in other processes draw on the same sum."""

    max_calls: int | None
    max_cost: float | None
    price: Price | None
    run: str

    def cost(self, input_tokens: int, output_tokens: int) -> float:
        return self.price.of(input_tokens, output_tokens) if self.price else 0.0

    def stop(self, store: ReplyStore) -> RunStopped:
        calls, cost = store.spent(self.run)
        if self.max_calls is not None and calls >= self.max_calls:
            return RunStopped(f"the budget of --max-calls {self.max_calls:,} is spent")
        return RunStopped(
            f"the next call could break the budget of --max-cost ${self.max_cost:g}, "
            f"of which ${cost:.4g} is spent"
        )


class BatchMeter:
    """Shared by the threads that work through one batch of calls."""

    def __init__(
        self,
        name: str,
        store: ReplyStore,
        budget: SpendingLimit | None,
        max_wait: float,
        usage: Usage,
    ) -> None:
        self.name, self.store, self.budget, self.max_wait = name, store, budget, max_wait
        self.usage = usage
        self.halted = threading.Event()
        self._changed = threading.Condition()
        self._in_flight = 0
        self._not_before = 0.0

    def __call__(self, call: Call, limit: int, request: Request) -> Reply:
        backoff = tenacity.wait_exponential(FIRST_WAIT) + tenacity.wait_random(0, FIRST_WAIT / 4)
        over_max_wait: list[bool] = []

        def stop(state: tenacity.RetryCallState) -> bool:
            fault = _fault(state)
            # A server may recover sooner than it says, so it gets one capped wait.
            over_max_wait.append((fault.wait or 0) > self.max_wait)
            return over_max_wait[-2:] == [True, True] or state.attempt_number >= _tries(fault)

        def give_up(state: tenacity.RetryCallState) -> Reply:
            fault = _fault(state)
            if over_max_wait[-2:] == [True, True]:
                raise RunStopped(f"asked to wait {fault.wait:,.0f} s; {fault}")
            raise RunStopped(f"gave up after {state.attempt_number} tries; {fault}")

        def wait(state: tenacity.RetryCallState) -> float:
            asked = _fault(state).wait
            return min(backoff(state) if asked is None else asked, self.max_wait)

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(lambda e: isinstance(e, Fault) and not e.rejected),
            stop=stop,
            wait=wait,
            before_sleep=lambda state: self._pause(_fault(state), state.upcoming_sleep),
            sleep=lambda _: None,  # `_paid` waits, as it does for other threads' pauses.
            retry_error_callback=give_up,
        )
        return retrying(self._paid, call, limit, request)

    def _pause(self, fault: Fault, wait: float) -> None:
        """Hold back every thread, since a limit that one has met holds for all."""
        asked = f" (it asked for {fault.wait:,.0f} s)" if (fault.wait or 0) > wait else ""
        with self._changed:
            now = time.monotonic()
            if self._not_before <= now or now + wait > self._not_before + 1:
                print(
                    f"{self.name}: {str(fault).rstrip('.')}. Waiting {wait:.3g} s{asked}.",
                    file=sys.stderr,
                )
            self._not_before = max(self._not_before, now + wait)

    def _paid(self, call: Call, limit: int, request: Request) -> Reply:
        while (left := self._not_before - time.monotonic()) > 0 and not self.halted.wait(left):
            pass
        budget = self.budget
        held = budget.cost(call.most_input_tokens, limit) if budget else 0.0
        self._enter(held)
        tokens = (0, 0)
        cost = 0.0
        try:
            reply = request()
        except Fault as fault:
            cost = held if fault.billed else 0.0
            raise
        else:
            told = (reply.input_tokens, reply.output_tokens)
            if told[0] is None or told[1] is None:
                tokens, cost = (call.likely_input_tokens, len(reply.text) // 4 + 1), held
            else:
                tokens = (told[0], told[1])
                cost = budget.cost(*tokens) if budget else 0.0
            return reply
        finally:
            with self._changed:
                if budget and held != cost:
                    self.store.refund(budget.run, held - cost)
                self.usage.paid(*tokens)
                self._in_flight -= 1
                self._changed.notify_all()

    def _enter(self, held: float) -> None:
        budget = self.budget
        with self._changed:
            while not self.halted.is_set():
                if not budget or self.store.reserve(
                    budget.run, held, budget.max_calls, budget.max_cost
                ):
                    self._in_flight += 1
                    return
                if not self._in_flight:
                    raise budget.stop(self.store)
                # Calls in flight are held at their worst cost, and most of it comes back.
                self._changed.wait()
        raise Halted


def _fault(state: tenacity.RetryCallState) -> Fault:
    assert state.outcome is not None
    return cast(Fault, state.outcome.exception())


def _tries(fault: Fault) -> int:
    if fault.unreachable:
        return TRIES_IF_UNREACHABLE
    return TRIES_IF_BILLED if fault.billed else TRIES
