"""The participant's addresses. A participant is known by a cookie, and by nothing else."""

import asyncio
import hashlib
import json
import re
import secrets
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse, JSONResponse, Response
from pydantic import BaseModel, ConfigDict, Field

from likeus.core.options import label_of
from likeus.lab.guard import JOIN_RATE, Newcomers
from likeus.lab.lab import Lab
from likeus.lab.play import round_rows, with_choices
from likeus.lab.prompts import payoffs_for
from likeus.lab.recruitment import fault_in, identifier_in, recruitment_in
from likeus.lab.refusal import Refusal
from likeus.lab.store import Row
from likeus.lab.views import view_of

STATIC = Path(__file__).parent / "static"
POLL_SECONDS = 10
COOKIE_SECONDS = 30 * 24 * 3600
_SESSION = re.compile(r"[\w-]{43}", re.ASCII)
_Id = Annotated[int, Field(ge=0, lt=2**63)]


class _Consent(BaseModel):
    consent: Literal[True]


class _Stage(BaseModel):
    stage: str
    answers: dict[str, str] = {}


class _Supposed(BaseModel):
    move: _Id
    values: dict[str, str]


class _Answer(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    move: _Id
    choice: Annotated[str, Field(pattern=r"^[^\x00]*$")]
    reaction_ms: Annotated[int, Field(ge=0, lt=2**40)] | None = None


def session_in(lab: Lab, request: Request) -> str | None:
    session = request.cookies.get(_cookie(lab), "")
    return session if _SESSION.fullmatch(session) else None


def person_in(lab: Lab, request: Request) -> Row | None:
    session = session_in(lab, request)
    named = identifier_in(recruitment_in(request.query_params))
    return lab.person(session, named) if session else None


def set_cookie(response: Response, request: Request, name: str, value: str) -> None:
    secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    response.set_cookie(name, value, COOKIE_SECONDS, httponly=True, secure=secure, samesite="lax")


class ParticipantPages:
    def __init__(self, lab: Lab) -> None:
        self.lab, self.router = lab, APIRouter()
        self._joins = Newcomers(*JOIN_RATE)
        self._page = (STATIC / "participant.html").read_text(encoding="utf-8")
        self.router.get("/api/state")(self.state)
        self.router.post("/api/answer")(self.answer)
        self.router.post("/api/join")(self.join)
        self.router.post("/api/continue")(self.proceed)
        self.router.post("/api/payoffs")(self.payoffs)
        self.router.post("/api/leave")(self.leave)
        self.router.get("/")(self.page)

    async def page(self, request: Request) -> Response:
        """The cookie comes before consent, so that a double click cannot make two people."""
        response = HTMLResponse(self._page)
        if session_in(self.lab, request) is None:
            set_cookie(response, request, _cookie(self.lab), secrets.token_urlsafe(32))
        return response

    async def state(self, request: Request, after: str = "") -> Response:
        """The participant's view, as soon as it differs from the version that they have."""
        give_up = time.monotonic() + POLL_SECONDS
        while True:
            person = person_in(self.lab, request)
            changed = self.lab.presence.next_change(person["id"] if person else 0)
            view = view_of(self.lab, person, recruitment_in(request.query_params))
            version = hashlib.blake2b(json.dumps(view).encode(), digest_size=8).hexdigest()
            if version != after or self.lab.closing or time.monotonic() >= give_up:
                return JSONResponse(view | {"version": version, "now": time.time()})
            with suppress(TimeoutError):
                async with asyncio.timeout(give_up - time.monotonic()):
                    await changed.wait()

    async def join(self, request: Request, body: _Consent) -> Response:
        if (session := session_in(self.lab, request)) is None:
            raise Refusal(401, "This study needs cookies. Please allow them and reload the page.")
        if fault := fault_in(recruitment := recruitment_in(request.query_params)):
            raise Refusal(422, fault)
        if not self._joins.take(request):
            raise Refusal(429, "Many people are joining. Please try again in a moment.")
        self.lab.join(session, recruitment)
        return await self._saved()

    async def proceed(self, request: Request, body: _Stage) -> Response:
        wrong = self.lab.proceed(self._person(request), body.stage, body.answers)
        return await self._saved(wrong=wrong)

    async def payoffs(self, request: Request, body: _Supposed) -> Response:
        lab = self.lab
        move = lab.store.moves.asked_of(self._person(request)["id"], body.move)
        if move is None or move["resolved"]:
            raise Refusal(409, "This question is no longer open.")
        part, seat = lab.part(move), move["seat"]
        rows = round_rows(part, with_choices(lab.store.moves.since_payoff(move["game"], seat)))
        supposed = {key: label_of(value) for key, value in body.values.items()}
        given = (part.page, lab.settings.payoffs, rows, seat, supposed)
        return JSONResponse(await asyncio.to_thread(payoffs_for, *given))

    async def answer(self, request: Request, body: _Answer) -> Response:
        self.lab.answer(self._person(request), body.move, body.choice, body.reaction_ms)
        return await self._saved()

    async def leave(self, request: Request) -> Response:
        self.lab.leave(self._person(request))
        return await self._saved()

    async def _saved(self, **more: object) -> Response:
        await self.lab.store.flushed()
        self.lab.problems.pop("saving", None)
        return JSONResponse({"saved": True, **more})

    def _person(self, request: Request) -> Row:
        if (person := person_in(self.lab, request)) is None:
            raise Refusal(401, "You have not joined this study.")
        return person


def _cookie(lab: Lab) -> str:
    """Cookies ignore the port, so each study has its own."""
    return f"likeus_{lab.name}"
