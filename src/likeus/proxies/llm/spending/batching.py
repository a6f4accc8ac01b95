"""Calls sent in batches, at half the price, so that no kill makes one be paid for twice.

A batch is entered in the cache before it is created. So a later run finds every batch that may
exist, and waits for its results in place of asking again.
"""

import json
import sys
import time
import uuid
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, TypeVar

from likeus.core.errors import InputError, RunStopped
from likeus.core.words import counted
from likeus.proxies.llm.backends.batches import BatchResult, BatchState, NoSuchBatch, interface_of
from likeus.proxies.llm.backends.calls import Call, Fault, Reply, seed_of
from likeus.proxies.llm.backends.faults import printable
from likeus.proxies.llm.backends.servers import ModelServer
from likeus.proxies.llm.spending.meter import TRIES, RequestMeter
from likeus.proxies.llm.spending.prices import Tokens
from likeus.proxies.llm.spending.store import BatchedCall, OpenBatch

MOST_CALLS = 50_000
MOST_BYTES = 10**8
FIRST_POLL = 0.25
SECONDS_TO_APPEAR = 15.0
"""How long after it was sent a batch may still turn up in the server's list."""
SECONDS_KEPT = 29 * 86400
FRUITLESS_BATCHES = 3
FIRST_CALLS = 8
LONG_THOUGHT = 16_384
T = TypeVar("T")


class BatchSender:
    def __init__(self, server: ModelServer, identity: bytes, meter: RequestMeter) -> None:
        self.server, self.identity, self.meter = server, identity, meter
        self.store, self.budget, self.api = meter.store, meter.budget, interface_of(server)
        self._most_calls = MOST_CALLS
        self._fruitless = 0
        self.met_rejection = False
        """Whether the last batch had a request that the server will not take as it is."""

    def collect(self, keys: Collection[bytes]) -> None:
        """Wait for each open batch that holds any of these calls, and store its replies."""
        self.met_rejection = False
        for batch in self._holding(keys):
            state, results = self._outcome(batch) if batch.id else self._recovered(batch)
            self._close(batch, state, results)

    def send(self, calls: Mapping[bytes, Call]) -> None:
        """Send as many of the first calls as one batch and the budget hold."""
        bodies, entries = self._reserved(calls)
        batch = OpenBatch(uuid.uuid4().hex, "", 0.0, self._run, entries)
        try:
            uploaded = self._patiently(self.api.upload, bodies)
            batch = batch._replace(sent=time.time())
            self.store.open_batch(self.identity, batch)
            if self._holding(calls)[0].name != batch.name:  # Another process was first.
                self._withdraw(batch)
                return
            created = self._patiently(self._created, uploaded, batch.name)
        except NoSuchBatch:
            self._withdraw(batch)
            raise InputError("the server has no batch interface; leave out --batch") from None
        except (InputError, RunStopped):
            self._withdraw(batch)
            raise
        if created:
            self.store.name_batch(batch.name, created)

    @property
    def _run(self) -> str:
        return self.budget.run if self.budget else ""

    def _holding(self, keys: Collection[bytes]) -> list[OpenBatch]:
        batches = self.store.open_batches(self.identity)
        return [b for b in batches if any(bytes.fromhex(name) in keys for name in b.calls)]

    def _reserved(
        self, calls: Mapping[bytes, Call]
    ) -> tuple[dict[str, dict[str, Any]], dict[str, BatchedCall]]:
        bodies: dict[str, dict[str, Any]] = {}
        entries, size, budget = {}, 0, self.budget
        most = min(self._most_calls, self._calls_at_stake())
        for key, call in calls.items():
            if len(bodies) >= most or size > MOST_BYTES:
                break
            held = self.meter.most(call, call.limit, batch=True)
            if budget and not self.store.reserve(
                budget.run, held, budget.max_calls, budget.max_cost
            ):
                if not bodies:
                    raise budget.stop(self.store)
                break
            bodies[key.hex()], record = self.server.request(call, seed_of(key))
            entries[key.hex()] = BatchedCall(call.likely_input_tokens, call.limit, held, **record)
            size += len(json.dumps(bodies[key.hex()]))
        return bodies, entries

    def _calls_at_stake(self) -> float:
        """Only the makers are known to hold thinking to the limit, and a batch cannot be stopped.

        Elsewhere it is no larger than the calls seen so far, unless even long thoughts would fit.
        """
        budget = self.budget
        if self.server.is_provider or not (budget and budget.price and budget.max_cost):
            return MOST_CALLS
        left = budget.max_cost - self.store.spent(budget.run)[1]
        each = budget.price.most(0, LONG_THOUGHT, batch=True)
        return max(FIRST_CALLS, self.meter.usage.calls, left // each) if each else MOST_CALLS

    def _created(self, uploaded: Any, name: str) -> str | None:
        """None if there is no telling whether the server made it. Then it is not sent again."""
        try:
            with self.api.requesting():
                return self.api.create(uploaded, name)
        except Fault as fault:
            if fault.rejected or fault.unreachable or fault.status == 429:
                raise
            self._say(f"{fault}. Looking for the batch.")
            return None

    def _withdraw(self, batch: OpenBatch) -> None:
        self.store.close_batch(batch.name, {})
        if batch.run:
            held = sum(call.held for call in batch.calls.values())
            self.store.charge(batch.run, -held, -len(batch.calls))

    def _recovered(self, batch: OpenBatch) -> tuple[BatchState, list[BatchResult]]:
        """The outcome of a batch whose identifier never reached the cache, if it exists."""
        tried: set[str] = set()
        while True:
            too_late = not 0 <= time.time() - batch.sent < SECONDS_TO_APPEAR
            known = tried | self.store.other_batch_ids(batch.name)
            with suppress(NoSuchBatch):
                found = self._patiently(self.api.candidates, batch.name, len(batch.calls))
                for candidate in (each for each in found if each not in known):
                    tried.add(candidate)
                    state, results = self._outcome(batch._replace(id=candidate), certain=False)
                    if any(result.name in batch.calls for result in results):
                        return state, results
            if too_late:
                return BatchState("ended", "the server did not get the batch"), []
            time.sleep(SECONDS_TO_APPEAR / 10)

    def _outcome(
        self, batch: OpenBatch, certain: bool = True
    ) -> tuple[BatchState, list[BatchResult]]:
        self._say(
            f"waiting for batch {printable(batch.id)} of {counted(len(batch.calls), 'call')}, "
            "which may take a day. If this command is stopped, running it again collects the batch."
        )
        pause = FIRST_POLL
        try:
            while (state := self._patiently(self.api.state, batch.id)).stage == "running":
                time.sleep(pause)
                pause = min(1.5 * pause, self.meter.max_wait)
            parts = [self._patiently(self.api.results, file) for file in state.files]
        except NoSuchBatch:
            if not certain or time.time() - batch.sent > SECONDS_KEPT:
                return BatchState("ended", "its results are no longer kept"), []
            raise InputError(
                f"the server does not know batch {printable(batch.id)}, which holds these calls. "
                "Use the key that sent it, or name another --cache to pay for them again"
            ) from None
        return state, [result for part in parts for result in part]

    def _close(self, batch: OpenBatch, state: BatchState, results: list[BatchResult]) -> None:
        """All that was paid for is stored before any error is raised."""
        today = datetime.now(UTC).date().isoformat()
        replies: dict[bytes, Reply] = {}
        errors: list[Exception] = []
        for name, status, body in results:
            if call := batch.calls.get(name):
                try:
                    reply = self.server.reply_in(status, {}, body)
                except (Fault, InputError, RunStopped) as error:
                    errors.append(error)
                    continue
                caveats = (*reply.caveats, *call.caveats)
                noted = reply._replace(sent=call.sent, caveats=caveats, date=today)
                replies[bytes.fromhex(name)] = noted
        if self.store.close_batch(batch.name, replies):
            self._bill(batch, replies, len(errors))
        if state.stage == "too large" and len(batch.calls) > 1:
            self._most_calls = len(batch.calls) // 2
            return
        if state.stage != "ended":
            cause = f": {printable(state.cause)}" if state.cause else ""
            raise RunStopped(f"a batch {_ENDINGS[state.stage]}{cause}")
        for problem in errors:
            if not isinstance(problem, Fault):
                raise problem
            self.met_rejection |= problem.rejected
        self._fruitless = 0 if replies else self._fruitless + 1
        if self._fruitless >= (FRUITLESS_BATCHES if results else TRIES):
            cause = str(errors[0]) if errors else state.cause or "it expired"
            raise RunStopped(f"gave up after {self._fruitless} batches with no reply; {cause}")

    def _bill(self, batch: OpenBatch, replies: Mapping[bytes, Reply], failed: int) -> None:
        """A batch counts against the budget of the command that collects it."""
        cost = 0.0
        for key, reply in replies.items():
            call = batch.calls[key.hex()]
            likely = Tokens(call.input_tokens, call.limit)
            cost += self.meter.bill(reply, likely, call.held, batch=True)
        self.meter.usage.calls += failed
        self._withdraw(batch)
        if self._run:
            self.store.charge(self._run, cost, len(replies) + failed)

    def _patiently(self, request: Callable[..., T], *arguments: object) -> T:
        def once() -> T:
            with self.api.requesting():
                return request(*arguments)

        try:
            return self.meter.retried(once)
        except Fault as fault:
            raise InputError(f"a request about a batch was rejected ({fault})") from None

    def _say(self, text: str) -> None:
        print(f"{self.meter.name}: {text}", file=sys.stderr)


_ENDINGS = {"cancelled": "was cancelled", "failed": "failed", "too large": "did not fit the queue"}
