"""Every request passes through here: the budget first, then patience with passing faults."""

import random
import sys
import threading
import time
import uuid
from dataclasses import dataclass

from likeus.core.errors import RunStopped
from likeus.proxies.llm.calls import Call, Fault, Reply, Request
from likeus.proxies.llm.prices import Price
from likeus.proxies.llm.store import Store
from likeus.proxies.llm.usage import Usage

TRIES = 8
TRIES_IF_UNREACHABLE = 3
TRIES_IF_BILLED = 3
FIRST_WAIT = 0.5


class Halted(Exception):
    """Another request has stopped the run, or the user has."""


@dataclass(frozen=True)
class Budget:
    """Its ledger is in the cache file, so copies in other processes draw on the same sum."""

    max_calls: int | None
    max_cost: float | None
    price: Price | None
    run: str

    @classmethod
    def of(
        cls, max_calls: int | None, max_cost: float | None, price: Price | None, run: str | None
    ) -> "Budget | None":
        if max_calls is None and max_cost is None:
            return None
        return cls(max_calls, max_cost, price, run or uuid.uuid4().hex)

    def cost(self, input_tokens: int, output_tokens: int) -> float:
        return self.price.of(input_tokens, output_tokens) if self.price else 0.0

    def stop(self, store: Store) -> RunStopped:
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
        self, name: str, store: Store, budget: Budget | None, max_wait: float, usage: Usage
    ) -> None:
        self.name, self.store, self.budget, self.max_wait = name, store, budget, max_wait
        self.usage = usage
        self.halted = threading.Event()
        self._changed = threading.Condition()
        self._in_flight = 0
        self._not_before = 0.0

    def __call__(self, call: Call, limit: int, request: Request) -> Reply:
        capped = False
        for tries in range(1, TRIES + 1):
            try:
                return self._paid(call, limit, request)
            except Fault as fault:
                if fault.rejected:
                    raise
                allowed = TRIES_IF_BILLED if fault.billed else TRIES
                too_long = (fault.wait or 0) > self.max_wait
                if too_long and capped:
                    raise RunStopped(f"asked to wait {fault.wait:,.0f} s; {fault}") from None
                if tries >= (TRIES_IF_UNREACHABLE if fault.unreachable else allowed):
                    raise RunStopped(f"gave up after {tries} tries; {fault}") from None
                capped = too_long
                self._pause(fault, tries)
        raise AssertionError("The last try returns or raises.")

    def _pause(self, fault: Fault, tries: int) -> None:
        """Hold back every thread, since a limit that one has met holds for all."""
        doubling = FIRST_WAIT * 2 ** (tries - 1) * random.uniform(1, 1.25)
        wait = min(doubling if fault.wait is None else fault.wait, self.max_wait)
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
