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
from sqlite3 import Row
from typing import Any

from likeus.lab import play
from likeus.lab.lab import Lab
from likeus.lab.plan import Part
from likeus.lab.play import Asked, Facts, Game, Move, Progress

TICK_SECONDS = 0.25
RETRY_SECONDS = 5
GATHER_SECONDS = 0.005
LONGEST_REST_SECONDS = 0.06
LARGEST_BATCH = 32
"""Saving a batch holds up the event loop."""
CONVERSATIONS_AT_ONCE = 8
_log = logging.getLogger("likeus.lab")


class Director:
    """Finds its work in the database, so that after a restart it goes on where it stopped.

    A lane does one batch at a time. There is one for the rules, one for each program, and one for
    each conversation, so that a slow language model holds up only those who wait for it.
    """

    def __init__(self, lab: Lab) -> None:
        self.lab, self.store = lab, lab.store
        self._threads = {lane: ThreadPoolExecutor(1) for lane in (None, *lab.plan.programs)}
        self._talkers = ThreadPoolExecutor(CONVERSATIONS_AT_ONCE)
        self._busy: dict[Hashable, asyncio.Task[None]] = {}
        self._retry_at: dict[str, float] = {}

    async def run(self) -> None:
        ticked = 0.0
        try:
            while True:
                rung = self.lab.work.next
                try:
                    if time.monotonic() - ticked >= TICK_SECONDS:
                        ticked = time.monotonic()
                        self.lab.keep_time()
                    self._dispatch_programs()
                    self._dispatch_games()
                    self.lab.problems.pop("the database", None)
                except Exception as error:
                    self._report("the database", error)
                with suppress(TimeoutError):
                    async with asyncio.timeout(TICK_SECONDS):
                        await rung.wait()
                await asyncio.sleep(GATHER_SECONDS)
        finally:
            for task in self._busy.values():
                task.cancel()
            for threads in (*self._threads.values(), self._talkers):
                threads.shutdown(wait=False, cancel_futures=True)

    def _dispatch_games(self) -> None:
        if None in self._busy and not any(part.conversation for part in self.lab.plan.parts):
            return
        batches: dict[tuple[Part, bool], list[Row]] = defaultdict(list)
        for game in self.store.all(
            "SELECT * FROM games WHERE NOT over AND NOT EXISTS (SELECT 1 FROM moves INDEXED BY"
            " moves_open WHERE game = games.id AND NOT resolved AND answered IS NULL)"
            " ORDER BY (SELECT max(answered) FROM moves INDEXED BY moves_open"
            " WHERE game = games.id AND NOT resolved)"
        ):
            part = self.lab.part(game)
            if self._resting(f"game {game['id']}"):
                continue
            if part.conversation is None:
                batches[part, game["state"] is None].append(game)
            elif game["id"] not in self._busy:
                self._advance(game["id"], self._talkers, part, [game])
        if batches and None not in self._busy:
            (part, _), games = next(iter(batches.items()))
            self._advance(None, self._threads[None], part, games[:LARGEST_BATCH])

    def _advance(
        self, lane: Hashable, threads: ThreadPoolExecutor, part: Part, rows: list[Row]
    ) -> None:
        jobs = {f"game {row['id']}": self._game(row) for row in rows}
        self._start(lane, threads, jobs, partial(play.advance, self.lab.plan, part), self._save)

    def _dispatch_programs(self) -> None:
        batches: dict[str, dict[tuple[int, int], list[Row]]] = {}
        for move in self.store.all(
            "SELECT moves.id, game, seat, holder, arm, place FROM moves INDEXED BY moves_open"
            " JOIN games ON game = games.id"
            " WHERE NOT resolved AND answered IS NULL AND holder IS NOT NULL ORDER BY moves.id"
        ):
            if move["holder"] not in self._busy and not self._resting(_seat_name(move)):
                by_part = batches.setdefault(move["holder"], defaultdict(list))
                by_part[move["arm"], move["place"]].append(move)
        for holder, by_part in batches.items():
            moves = next(iter(by_part.values()))[:LARGEST_BATCH]
            jobs = {_seat_name(move): self._asked(move) for move in moves}
            work = partial(play.act, self.lab.plan, holder)
            self._start(holder, self._threads[holder], jobs, work, partial(self._record, holder))

    def _start(
        self,
        lane: Hashable,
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
                    return
                # One broken game must not hold up the others.
                for name in names:
                    await attempt([name])
            else:
                for name in names:
                    self.lab.problems.pop(name, None)

        async def shift() -> None:
            began = time.monotonic()
            await attempt(list(jobs))
            # A batch costs about the same at any size. Resting lets the next one fill, and leaves
            # Python free for saving answers.
            await asyncio.sleep(min(2 * (time.monotonic() - began), LONGEST_REST_SECONDS))

        def release(_: object) -> None:
            del self._busy[lane]
            self.lab.work.ring()

        self._busy[lane] = asyncio.create_task(shift())
        self._busy[lane].add_done_callback(release)

    def _resting(self, name: str) -> bool:
        return self._retry_at.get(name, 0) > time.monotonic()

    def _report(self, name: str, error: Exception) -> None:
        message = f"{type(error).__name__}: {error}"
        if self.lab.problems.get(name) != message:
            _log.warning("warning: %s is held up, and will be tried again. %s", name, message)
        self.lab.problems[name] = message

    def _game(self, game: Row) -> Game:
        seats = self.store.all(
            "SELECT seats.seat, seats.holder IS NULL AS human, id, facts, choice, notes, resolved"
            " FROM seats LEFT JOIN moves ON id ="
            " (SELECT max(id) FROM moves WHERE game = seats.game AND seat = seats.seat)"
            " WHERE seats.game = ?",
            game["id"],
        )
        latest = {
            seat["seat"]: Move(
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
        return Game(game["id"], game["state"], latest, people)

    def _asked(self, move: Row) -> Asked:
        earlier = self.store.all(
            "SELECT facts, choice FROM moves WHERE game = ? AND seat = ? ORDER BY id",
            *(move["game"], move["seat"]),
        )
        rows = [json.loads(row["facts"]) | {"choice": row["choice"]} for row in earlier]
        return Asked(move["id"], move["game"], move["seat"], rows)

    def _record(self, holder: str, asked: Asked, move: tuple[str | None, Facts]) -> None:
        choice, notes = move
        self.store.run(
            "UPDATE moves SET choice = ?, notes = ?, answered = ?, source = ? WHERE id = ?",
            *(choice, _json(notes), time.time(), self.lab.plan.programs[holder].name, asked.move),
        )

    def _save(self, game: Game, progress: Progress) -> None:
        found = self.store.one("SELECT * FROM games WHERE id = ? AND NOT over", game.id)
        turn = self.store.all("SELECT id FROM moves WHERE game = ? AND NOT resolved", game.id)
        if found is None or {m["id"] for m in turn} != {
            move.id for move in game.latest.values() if move.open
        }:
            return  # Someone left or was deleted meanwhile.
        for move, (facts, recap) in progress.learned.items():
            self.store.run(
                "UPDATE moves SET facts = ?, recap = ? WHERE id = ?", _json(facts), recap, move
            )
        for seat, payoff in progress.paid.items():
            self.store.run(
                "UPDATE seats SET points = ifnull(points, 0) + ?"
                " WHERE game = ? AND seat = ? AND holder IS NULL",
                *(payoff, game.id, seat),
            )
        keeps_prompts = self.lab.part(found).conversation is not None
        self.store.run(
            "UPDATE moves SET resolved = 1, prompt = iif(?, prompt, NULL)"
            " WHERE game = ? AND NOT resolved",
            *(keeps_prompts, game.id),
        )
        self.store.run("UPDATE games SET state = ? WHERE id = ?", progress.state, game.id)
        for seat, (facts, prompt) in progress.turn.items():
            self.lab.open_move(game.id, seat, _json(facts), _json(prompt) if prompt else None)
        for person in self.lab.people_at(game.id):
            self.lab.bell(person).ring()
        if not progress.turn:
            self.lab.finish(game.id)


def _seat_name(move: Row) -> str:
    return f"seat {move['seat'] + 1} of game {move['game']}"


def _json(value: object) -> str:
    return json.dumps(value, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v))
