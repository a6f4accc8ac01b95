"""Limits on the size and rate of requests, and the headers that every reply carries."""

import hashlib
import ipaddress
import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 64 * 2**10
OWN_RATE = (30, 120)
"""Requests a second, and the largest burst, for one participant or the researcher."""
NEWCOMER_RATE = (50, 2000)
"""The same for those who have not joined, from one address. A whole class may share one."""
JOIN_RATE = (2, 300)
_KEY = secrets.token_bytes(16)
_QUEUES = 4096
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


class Newcomers:
    """An allowance for each address, though no address is kept.

    An address only picks one of a few thousand allowances, under a key that ends with the process.
    """

    def __init__(self, rate: float, burst: float) -> None:
        self._allowances: dict[int, Allowance] = defaultdict(lambda: Allowance(rate, burst))

    def take(self, request: Request) -> bool:
        digest = hashlib.blake2b(_network_of(request), key=_KEY, digest_size=8).digest()
        return self._allowances[int.from_bytes(digest) % _QUEUES].take()


def _network_of(request: Request) -> bytes:
    try:
        address = ipaddress.ip_address(request.client.host if request.client else "")
        # Only a web server on this machine is believed, and only in the entry that it added.
        if address.is_loopback and (through := request.headers.getlist("x-forwarded-for")):
            address = ipaddress.ip_address(through[-1].rpartition(",")[2].strip())
    except ValueError:
        return b""
    # One household has a whole /64 of IPv6 addresses.
    return (getattr(address, "ipv4_mapped", None) or address).packed[:8]


class Guard:
    def __init__(self, app: ASGIApp, caller: Callable[[Request], Hashable | None]) -> None:
        """`caller` names a known participant or the researcher, and is None for anyone else."""
        self._app, self._caller = app, caller
        self._known: dict[Hashable, Allowance] = defaultdict(lambda: Allowance(*OWN_RATE))
        self._newcomers = Newcomers(*NEWCOMER_RATE)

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
        if not (self._newcomers.take(request) if caller is None else self._known[caller].take()):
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
