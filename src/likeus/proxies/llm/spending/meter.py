"""Every request passes through here: the budget first, then retries of transient faults."""

import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar, cast

import tenacity

from likeus.core.errors import RunStopped
from likeus.proxies.llm.backends.calls import Call, Fault, Reply, Request
from likeus.proxies.llm.spending.prices import Price, Tokens
from likeus.proxies.llm.spending.store import ReplyStore
from likeus.proxies.llm.spending.usage import Usage

TRIES = 8
TRIES_IF_UNREACHABLE = 3
TRIES_IF_BILLED = 3
FIRST_WAIT = 0.5
T = TypeVar("T")


class Halted(Exception):
    """Another request has stopped the run, or the user has."""


@dataclass(frozen=True)
class SpendingLimit:
    """Its ledger is in the cache file, so copies in other processes draw on the same sum."""

    max_calls: int | None
    max_cost: float | None
    price: Price | None
    run: str

    def stop(self, store: ReplyStore) -> RunStopped:
        calls, cost = store.spent(self.run)
        if self.max_calls is not None and calls >= self.max_calls:
            return RunStopped(f"the budget of --max-calls {self.max_calls:,} is spent")
        return RunStopped(
            f"the next call could break the budget of --max-cost ${self.max_cost:g}, "
            f"of which ${cost:.4g} is spent"
        )


class RequestMeter:
    """Shared by the threads that work through one list of calls."""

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
        return self.retried(lambda: self._paid(call, limit, request))

    def most(self, call: Call, limit: int, batch: bool = False) -> float:
        """What the budget holds for a call. Some servers think beyond the limit, and bill it."""
        price = self.budget and self.budget.price
        longest = max(limit, 2 * self.usage.longest_overrun)
        return price.most(call.most_input_tokens, longest, batch) if price else 0.0

    def bill(self, reply: Reply, likely: Tokens, held: float, batch: bool = False) -> float:
        """Count a reply's tokens and give its cost. If the server does not say, that is `held`."""
        if reply.input_tokens is None or reply.output_tokens is None:
            self.usage.paid(likely._replace(output=len(reply.text) // 4 + 1), batch)
            return held
        tokens = Tokens(reply.input_tokens, reply.output_tokens, *reply.cache_tokens)
        if tokens.output > likely.output:
            self.usage.longest_overrun = max(self.usage.longest_overrun, tokens.output)
        self.usage.paid(tokens, batch)
        price = self.budget and self.budget.price
        return price.of(tokens, batch) if price else 0.0

    def retried(self, request: Callable[[], T]) -> T:
        backoff = tenacity.wait_exponential(FIRST_WAIT) + tenacity.wait_random(0, FIRST_WAIT / 4)
        over_max_wait: list[bool] = []

        def stop(state: tenacity.RetryCallState) -> bool:
            fault = _fault(state)
            # A server may recover sooner than it says, so it gets one capped wait.
            over_max_wait.append((fault.wait or 0) > self.max_wait)
            return over_max_wait[-2:] == [True, True] or state.attempt_number >= _tries(fault)

        def give_up(state: tenacity.RetryCallState) -> None:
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
            sleep=lambda _: self._wait_out_pauses(),
            retry_error_callback=give_up,
        )
        return retrying(request)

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

    def _wait_out_pauses(self) -> None:
        while (left := self._not_before - time.monotonic()) > 0 and not self.halted.wait(left):
            pass

    def _paid(self, call: Call, limit: int, request: Request) -> Reply:
        self._wait_out_pauses()
        held, cost, reply = self._enter(call, limit), 0.0, None
        try:
            reply = request()
            return reply
        except Fault as fault:
            cost = held if fault.billed else 0.0
            raise
        finally:
            with self._changed:
                if reply is None:
                    self.usage.paid(Tokens())
                else:
                    cost = self.bill(reply, Tokens(call.likely_input_tokens, limit), held)
                if self.budget and held != cost:
                    self.store.charge(self.budget.run, cost - held)
                self._in_flight -= 1
                self._changed.notify_all()

    def _enter(self, call: Call, limit: int) -> float:
        budget = self.budget
        with self._changed:
            while not self.halted.is_set():
                held = self.most(call, limit)
                if not budget or self.store.reserve(
                    budget.run, held, budget.max_calls, budget.max_cost
                ):
                    self._in_flight += 1
                    return held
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
