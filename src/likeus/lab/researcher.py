"""The researcher's addresses, all behind the token."""

import asyncio
import secrets
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import polars as pl
from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi import Path as InPath
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from likeus.core.errors import InputError
from likeus.core.words import counted
from likeus.files.tables import write_table
from likeus.lab import export
from likeus.lab.graph_layout import layout
from likeus.lab.lab import Lab
from likeus.lab.participant import STATIC, set_cookie
from likeus.lab.play import conversation_state, frame_of
from likeus.lab.refusal import Refusal
from likeus.lab.scorecard import LiveScorecard
from likeus.lab.store import Store
from likeus.lab.views import transcript

T = TypeVar("T")
_Number = Annotated[int, InPath(ge=0, lt=2**63)]
_REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"
)


class ResearcherPages:
    def __init__(self, lab: Lab, token: str) -> None:
        self.lab, self.scorecard = lab, LiveScorecard(lab)
        self._token, self._cookie = token, f"likeus_{lab.name}_researcher"
        self._page = (STATIC / "researcher.html").read_text(encoding="utf-8")
        guarded = APIRouter(dependencies=[Depends(self._admit)])
        guarded.get("/overview")(self.overview)
        guarded.get("/scorecard")(self.scoring)
        guarded.get("/scorecard.html")(self.report)
        guarded.get("/interviews/{game}")(self.interview)
        guarded.get("/export/{table}.{extension}")(self.download)
        guarded.delete("/people/{person}")(self.delete)
        self.router = APIRouter(prefix="/researcher")
        self.router.get("")(self.page)
        self.router.include_router(guarded)

    def recognises(self, request: Request) -> bool:
        offered = (
            request.query_params.get("token", ""),
            request.headers.get("authorization", "").removeprefix("Bearer "),
            request.cookies.get(self._cookie, ""),
        )
        return any(secrets.compare_digest(o.encode(), self._token.encode()) for o in offered)

    async def _admit(self, request: Request) -> None:
        if self.recognises(request):
            return
        if "text/html" in request.headers.get("accept", ""):
            # Relative, since a web server in front may have put the lab in a folder.
            page = "../" * (request.scope["path"].count("/") - 1) + "researcher"
            raise HTTPException(303, headers={"Location": page})
        raise Refusal(403, "Open the researcher's link that likeus serve printed at its start.")

    async def page(self, request: Request) -> Response:
        """The page holds no data. Without the token, it asks for it."""
        if not self.recognises(request):
            return HTMLResponse(self._page, 403)
        if "token" not in request.query_params:
            return HTMLResponse(self._page)
        # The token leaves the address bar, where a screenshot would show it.
        response = RedirectResponse("researcher", 303)
        set_cookie(response, request, self._cookie, self._token)
        return response

    async def overview(self) -> Response:
        problems = [f"{name}: {cause}" for name, cause in self.lab.problems.items()]
        self.lab.store.purge()
        if self.lab.store.unpurged:
            problems.append("erasing deleted rows: another program is reading the database")
        found = await self._read(self._overview)
        for person in found["people"]:
            person["present"] = person["person"] in self.lab.presence
        return JSONResponse(found | {"problems": problems, "now": time.time()})

    async def scoring(self) -> Response:
        return JSONResponse(self.scorecard.refresh())

    async def report(self) -> Response:
        if self.scorecard.report is None:
            raise Refusal(404, "There is no scorecard yet.")
        policy = {"Content-Security-Policy": _REPORT_POLICY}
        return HTMLResponse(self.scorecard.report, headers=policy)

    async def interview(self, game: _Number) -> Response:
        def read(store: Store) -> dict[str, Any]:
            found = store.games.started(game)
            if found is None or (conversation := self.lab.part(found).conversation) is None:
                raise Refusal(404, "There is no such interview.")
            edges = conversation.graph(conversation_state(found["state"]))
            shown = {"edges": edges, "chat": transcript(store.moves.answered_in(game))}
            try:
                return shown | {"layout": layout(edges) if edges else None}
            except InputError as error:
                return shown | {"error": str(error)}

        return JSONResponse(await self._read(read))

    async def download(
        self,
        table: Literal["decisions", "people", "transcripts"],
        extension: Literal["csv", "xlsx", "parquet", "jsonl"],
    ) -> Response:
        def written(store: Store) -> bytes:
            if table == "decisions":
                rows = export.decisions(self.lab.plan, store)
            else:
                listing = export.people if table == "people" else export.transcripts
                found = listing(self.lab.plan, store)
                rows = frame_of(found) if found else pl.DataFrame(schema={"person": pl.Int64})
            with tempfile.TemporaryDirectory() as folder:
                write_table(rows, path := Path(folder, f"{table}.{extension}"))
                return path.read_bytes()

        try:
            content = await self._read(written)
        except InputError as error:
            raise Refusal(422, str(error)) from None
        saving = {"Content-Disposition": f'attachment; filename="{table}.{extension}"'}
        return Response(content, headers=saving, media_type="application/octet-stream")

    async def delete(self, person: _Number) -> Response:
        self.lab.delete(person)
        self.scorecard.forget()
        self.lab.store.purge()
        await self.lab.store.flushed()
        return JSONResponse({"deleted": person})

    async def _read(self, work: Callable[[Store], T]) -> T:
        """In a thread with its own connection, so that participants do not wait."""

        def run() -> T:
            with Store.reading(self.lab.store.path, self.lab.plan.fingerprint) as store:
                return work(store)

        return await asyncio.to_thread(run)

    def _overview(self, store: Store) -> dict[str, Any]:
        plan = self.lab.plan
        places = counted(plan.settings.places, "place")
        # Arms may take the same tasks in different orders.
        parts: dict[int, dict[str, None]] = defaultdict(dict)
        for part in plan.parts:
            parts[part.place][part.task.label] = None
        return {
            "title": plan.study.title or plan.settings.title,
            "places": places if "places" in plan.study.lab else None,
            "conditions": [plan.conditions(arm) or None for arm in range(len(plan.arms))],
            "parts": [" or ".join(tasks) for tasks in parts.values()],
            "people": export.people(plan, store),
            "converses": any(part.conversation for part in plan.parts),
            "interviews": [
                {"game": game["id"], "person": game["person"], "over": bool(game["over"])}
                for game in store.games.started_by_person()
                if self.lab.part(game).conversation is not None
            ],
        }
