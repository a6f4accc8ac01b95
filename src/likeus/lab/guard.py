"""Limits on the size and rate of requests, and the headers that every reply carries."""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 16 * 2**10
OWN_RATE = (30, 120)
"""Requests a second, and the largest burst, for one participant or the researcher."""
SHARED_RATE = (200, 2000)
"""The same for everyone else together. No address is looked at, so they cannot be told apart."""
JOIN_RATE = (5, 500)
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src 'self' data:; frame-src 'self'; frame-ancestors 'none'; "
    "base-uri 'none'; form-action 'self'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@dataclass
class Allowance:
    """A token bucket."""

    rate: float
    burst: float
    _used: float = 0
    _at: float = field(default_factory=time.monotonic)

    def take(self) -> bool:
        now = time.monotonic()
        self._used, self._at = max(0, self._used - (now - self._at) * self.rate), now
        if self._used + 1 > self.burst:
            return False
        self._used += 1
        return True


class Guard:
    def __init__(self, app: ASGIApp, caller: Callable[[Request], Hashable | None]) -> None:
        """`caller` names a known participant or the researcher, and is None for anyone else."""
        self._app, self._caller = app, caller
        self._allowances: dict[Hashable | None, Allowance] = {None: Allowance(*SHARED_RATE)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._refusal(Request(scope))
        return await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> JSONResponse | None:
        caller = self._caller(request)
        if not self._allowances.setdefault(caller, Allowance(*OWN_RATE)).take():
            return _refused(429, "Too many requests. Please slow down.", {"Retry-After": "1"})
        # The HTTP parser holds a body to its stated length, so checking that is enough.
        if "transfer-encoding" in request.headers:
            return _refused(411, "A request must state its length.", {"Connection": "close"})
        if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return _refused(413, "This request is too large.", {"Connection": "close"})
        # Another site's form can post, but not as JSON.
        kind = request.headers.get("content-type", "").partition(";")[0].strip()
        if request.method == "POST" and kind != "application/json":
            return _refused(415, "A request must be JSON.", {})
        return None


def _refused(status: int, message: str, headers: dict[str, str]) -> JSONResponse:
    return JSONResponse({"error": message}, status, headers)
