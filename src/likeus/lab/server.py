"""The app, and the server around it."""

import asyncio
import errno
import socket
import sys
from collections.abc import AsyncIterator, Hashable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from likeus.core.errors import InputError
from likeus.lab import play
from likeus.lab.guard import Guard
from likeus.lab.lab import Lab
from likeus.lab.participant import STATIC, ParticipantPages, person_in
from likeus.lab.plan import OWN, Part, Plan
from likeus.lab.refusal import Refusal
from likeus.lab.researcher import ResearcherPages
from likeus.lab.scheduler import Scheduler
from likeus.lab.store import OperationalError

MAX_CONNECTIONS = 4000
WARM_UP_TURNS = 3
SWITCH_SECONDS = 0.0002
"""How long a thread that plays may keep Python from one that saves an answer."""


def build_app(lab: Lab, token: str) -> ASGIApp:
    researcher = ResearcherPages(lab, token)

    @asynccontextmanager
    async def scheduling(_: FastAPI) -> AsyncIterator[None]:
        scheduler = asyncio.create_task(Scheduler(lab).run())
        yield
        researcher.scorecard.stop()
        scheduler.cancel()
        with suppress(asyncio.CancelledError):
            await scheduler

    app = FastAPI(lifespan=scheduling, openapi_url=None)
    app.include_router(ParticipantPages(lab).router)
    app.include_router(researcher.router)
    app.mount("/static", StaticFiles(directory=STATIC))

    @app.exception_handler(Refusal)
    async def refuse(_: Request, refusal: Refusal) -> JSONResponse:
        return JSONResponse({"error": str(refusal)}, refusal.status)

    @app.exception_handler(404)
    async def mistyped(_: Request, __: Exception) -> FileResponse:
        return FileResponse(STATIC / "missing.html", 404)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, __: RequestValidationError) -> JSONResponse:
        return JSONResponse({"error": "This request is not valid."}, 422)

    @app.exception_handler(OSError)
    @app.exception_handler(OperationalError)
    async def unsaved(_: Request, error: Exception) -> JSONResponse:
        lab.problems["saving"] = str(error)
        return JSONResponse({"error": "The server cannot save just now."}, 503)

    def caller(request: Request) -> Hashable | None:
        if request.scope["path"].startswith("/researcher"):
            return "researcher" if researcher.recognises(request) else None
        person = person_in(lab, request)
        return None if person is None else int(person["id"])

    return Guard(app, caller)


class Server(uvicorn.Server):
    def __init__(self, lab: Lab, token: str) -> None:
        # The access log is off, since it would hold addresses.
        config = uvicorn.Config(
            build_app(lab, token),
            access_log=False,
            log_config=None,
            server_header=False,
            proxy_headers=False,
            ws="none",
            lifespan="on",
            limit_concurrency=MAX_CONNECTIONS,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=5,
        )
        super().__init__(config)
        self._lab = lab

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        usual = sys.getswitchinterval()
        sys.setswitchinterval(SWITCH_SECONDS)
        try:
            super().run(sockets)
        finally:
            sys.setswitchinterval(usual)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._lab.close()
        await super().shutdown(sockets)


@contextmanager
def listening(host: str, port: int) -> Iterator[socket.socket]:
    if not 0 <= port <= 65_535:
        raise InputError(f"A port is a number from 0 to 65535, not {port}.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        hint = " Choose another with --port." if error.errno == errno.EADDRINUSE else ""
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"Cannot listen on {host}, port {port}: {cause}.{hint}") from None
    with listener:
        # Without this, the body of each reply waits 40 ms behind its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield listener


def warm_up(plan: Plan) -> None:
    """Play the start of each part, so that faults, loading and compilation precede any person."""
    for part in plan.parts:
        seats = frozenset(range(len(part.holders)))
        game = play.ReadyGame(0, None, {}, seats)
        if part.conversation is not None:
            state = part.conversation.begin()
            # A language model would be paid for this, and has nothing to load.
            if part.conversation.asks(state) is not None and plan.llm is None:
                part.conversation.hears(state, "I am for it.")
            continue
        for _ in range(WARM_UP_TURNS):
            (progress,) = play.advance(plan, part, [game])
            if not progress.turn:
                break
            moves = {
                seat: play.SeatMove(
                    seat, facts, _warm_up_choice(plan, part, seat, facts, prompt["labels"])
                )
                for seat, (facts, prompt) in progress.turn.items()
                if prompt is not None
            }
            recent = {
                seat: [*game.recent.get(seat, ()), move.facts | {"choice": move.choice}]
                for seat, move in moves.items()
            }
            game = play.ReadyGame(
                0, progress.state, game.latest | moves, seats, game.recent | recent
            )


def _warm_up_choice(plan: Plan, part: Part, seat: int, facts: play.Facts, labels: list[str]) -> str:
    holder = part.holders[seat] or OWN
    needed = part.holders[seat] is not None or part.vacancies.total() > 1
    if not needed or plan.programs[holder].proxy.calls_model:
        return labels[-1]
    asked = play.Asked(0, 0, seat, [facts | {"choice": None}])
    return play.act(plan, holder, [asked])[0][0] or labels[-1]
