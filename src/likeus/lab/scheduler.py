"""The work that follows an answer. It runs in threads, so that no answer waits for it."""

import asyncio
import contextvars
import json
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from likeus.core.page import LabPage
from likeus.lab import play
from likeus.lab.lab import Lab
from likeus.lab.plan import Part
from likeus.lab.play import Asked, Facts, Progress, ReadyGame, SeatMove
from likeus.lab.store import Row

TICK_SECONDS = 0.25
RETRY_SECONDS = 5
GATHER_SECONDS = 0.005
LONGEST_PAUSE_SECONDS = 0.06
LARGEST_BATCH = 32
"""Saving a batch holds up the event loop."""
CONVERSATIONS_AT_ONCE = 8
_log = logging.getLogger("likeus.lab")


class Scheduler:
    """Finds its work in the database, so that after a restart it goes on where it stopped.

    A worker does one batch at a time. There is one for the rules, one for each program, and one for
    each conversation, so that a slow language model holds up only those who wait for it.
    """

    def __init__(self, lab: Lab) -> None:
        self.lab, self.store = lab, lab.store
        self._threads = {worker: ThreadPoolExecutor(1) for worker in (None, *lab.plan.programs)}
        self._conversations = ThreadPoolExecutor(CONVERSATIONS_AT_ONCE)
        self._busy: dict[Hashable, asyncio.Task[None]] = {}
        self._retry_at: dict[str, float] = {}

    async def run(self) -> None:
        ticked = 0.0
        try:
            while True:
                changed = self.lab.work.next
                try:
                    if time.monotonic() - ticked >= TICK_SECONDS:
                        ticked = time.monotonic()
                        self.lab.apply_timeouts()
                    self._dispatch_programs()
                    self._dispatch_games()
                    self.lab.problems.pop("the database", None)
                except Exception as error:
                    self._report("the database", error)
                with suppress(TimeoutError):
                    async with asyncio.timeout(TICK_SECONDS):
                        await changed.wait()
                await asyncio.sleep(GATHER_SECONDS)
        finally:
            for task in self._busy.values():
                task.cancel()
            for threads in (*self._threads.values(), self._conversations):
                threads.shutdown(wait=False, cancel_futures=True)

    def _dispatch_games(self) -> None:
        if None in self._busy and not any(part.conversation for part in self.lab.plan.parts):
            return
        batches: dict[tuple[Part, bool], list[Row]] = defaultdict(list)
        for game in self.store.games.ready_to_advance():
            part = self.lab.part(game)
            if self._backing_off(f"game {game['id']}"):
                continue
            if part.conversation is None:
                batches[part, game["state"] is None].append(game)
            elif game["id"] not in self._busy:
                self._advance(game["id"], self._conversations, part, [game])
        if batches and None not in self._busy:
            (part, _), games = next(iter(batches.items()))
            self._advance(None, self._threads[None], part, games[:LARGEST_BATCH])

    def _advance(
        self, worker: Hashable, threads: ThreadPoolExecutor, part: Part, rows: list[Row]
    ) -> None:
        jobs = {f"game {row['id']}": self._game(row, part) for row in rows}
        self._start(worker, threads, jobs, partial(play.advance, self.lab.plan, part), self._save)

    def _dispatch_programs(self) -> None:
        batches: dict[str, dict[tuple[int, int], list[Row]]] = {}
        for move in self.store.moves.awaiting_programs():
            if move["holder"] not in self._busy and not self._backing_off(_seat_name(move)):
                by_part = batches.setdefault(move["holder"], defaultdict(list))
                by_part[move["arm"], move["place"]].append(move)
        for holder, by_part in batches.items():
            moves = next(iter(by_part.values()))[:LARGEST_BATCH]
            jobs = {_seat_name(move): self._asked(move) for move in moves}
            work = partial(play.act, self.lab.plan, holder)
            self._start(holder, self._threads[holder], jobs, work, partial(self._record, holder))

    def _start(
        self,
        worker: Hashable,
        threads: ThreadPoolExecutor,
        jobs: dict[str, Any],
        work: Callable[[Sequence[Any]], Sequence[Any]],
        save: Callable[[Any, Any], None],
    ) -> None:
        async def attempt(names: list[str]) -> None:
            try:
                batch = [jobs[name] for name in names]
                # The context carries the log of what language models are asked.
                call = partial(contextvars.copy_context().run, work, batch)
                results = await asyncio.get_running_loop().run_in_executor(threads, call)
                with self.store.transaction():
                    for job, result in zip(batch, results, strict=True):
                        save(job, result)
            except Exception as error:
                if len(names) == 1:
                    self._report(names[0], error)
                    self._retry_at[names[0]] = time.monotonic() + RETRY_SECONDS
                    self.lab.mark_held_up(_game_of(jobs[names[0]]))
                    return
                # One broken game must not hold up the others.
                for name in names:
                    await attempt([name])
            else:
                for name in names:
                    if self.lab.problems.pop(name, None):
                        self.lab.held_up.pop(_game_of(jobs[name]), None)

        async def run_batch() -> None:
            began = time.monotonic()
            await attempt(list(jobs))
            # A batch costs about the same at any size. A pause lets the next one fill, and leaves
            # Python free for saving answers.
            await asyncio.sleep(min(2 * (time.monotonic() - began), LONGEST_PAUSE_SECONDS))

        def release(_: object) -> None:
            del self._busy[worker]
            self.lab.work.notify()

        self._busy[worker] = asyncio.create_task(run_batch())
        self._busy[worker].add_done_callback(release)

    def _backing_off(self, name: str) -> bool:
        return self._retry_at.get(name, 0) > time.monotonic()

    def _report(self, name: str, error: Exception) -> None:
        message = f"{type(error).__name__}: {error}"
        if self.lab.problems.get(name) != message:
            _log.warning("warning: %s is held up, and will be tried again. %s", name, message)
        self.lab.problems[name] = message

    def _game(self, game: Row, part: Part) -> ReadyGame:
        seats = self.store.seats.with_latest_moves(game["id"])
        latest = {
            seat["seat"]: SeatMove(
                seat["id"],
                json.loads(seat["facts"]),
                seat["choice"],
                json.loads(seat["notes"] or "{}"),
                not seat["resolved"],
            )
            for seat in seats
            if seat["id"] is not None
        }
        people = frozenset(seat["seat"] for seat in seats if seat["human"])
        recent = {
            seat: play.with_choices(self.store.moves.since_payoff(game["id"], seat))
            for seat in people
            if type(part.page) is not LabPage
        }
        return ReadyGame(game["id"], game["state"], latest, people, recent)

    def _asked(self, move: Row) -> Asked:
        rows = play.with_choices(self.store.moves.of_seat(move["game"], move["seat"]))
        return Asked(move["id"], move["game"], move["seat"], rows)

    def _record(self, holder: str, asked: Asked, move: tuple[str | None, Facts]) -> None:
        choice, notes = move
        source = self.lab.plan.programs[holder].name
        self.store.moves.save_answer(asked.move, choice, _json(notes), source=source)

    def _save(self, game: ReadyGame, progress: Progress) -> None:
        store = self.store
        found, played = store.games.unfinished(game.id), game.latest.values()
        if found is None or store.moves.open_in(game.id) != {m.id for m in played if m.open}:
            return  # Someone left or was deleted meanwhile.
        for move, facts in progress.learned.items():
            store.moves.save_outcome(move, _json(facts))
        for seat, result in progress.results.items():
            store.recaps.add(game.id, seat, result.text, result.headline)
        for seat, payoff in progress.paid.items():
            store.seats.add_points(game.id, seat, payoff)
        is_conversation = self.lab.part(found).conversation is not None
        store.moves.resolve_turn(game.id, keep_prompts=is_conversation)
        store.games.save_state(game.id, progress.state)
        for seat, (facts, prompt) in progress.turn.items():
            store.moves.add(game.id, seat, _json(facts), _json(prompt) if prompt else None)
        self.lab.presence.notify(*store.seats.people_in(game.id))
        if not progress.turn:
            self.lab.seating.end_game(game.id)


def _game_of(job: ReadyGame | Asked) -> int:
    return job.id if isinstance(job, ReadyGame) else job.game


def _seat_name(move: Row) -> str:
    return f"seat {move['seat'] + 1} of game {move['game']}"


def _json(value: object) -> str:
    return json.dumps(value, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v))
