"""A scripted server on loopback that speaks OpenAI's and Anthropic's protocols, for tests.

It checks the plumbing. Nothing that it says is evidence about any model.
"""

import json
import math
import random
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self


@dataclass(frozen=True)
class Received:
    number: int
    """From 0, in order of arrival."""
    path: str
    headers: Mapping[str, str]
    body: dict[str, Any]

    @property
    def prompt(self) -> str:
        """The text of all its messages."""
        texts = [self.body.get("system"), *(m["content"] for m in self.body["messages"])]
        joined = (t if isinstance(t, str) else "".join(b["text"] for b in t) for t in texts if t)
        return "\n".join(joined)


@dataclass(frozen=True)
class Response:
    """Any response at all. A body that is not text is sent as JSON."""

    status: int
    body: object
    headers: Mapping[str, str] = field(default_factory=dict)


Scripted = str | Mapping[str, float] | Response
"""A reply's text; or one-token replies with their chances, of which one is drawn."""


class ScriptedServer:
    """Use it in a `with` block, and pass its `url` as `base_url`."""

    def __init__(self, script: Scripted | Callable[[Received], Scripted]) -> None:
        self.script = script
        self.requests: list[Received] = []
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.respond = self._respond
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _respond(self, path: str, headers: Mapping[str, str], body: dict[str, Any]) -> Response:
        with self._lock:
            request = Received(len(self.requests), path, headers, body)
            self.requests.append(request)
        said = self.script(request) if callable(self.script) else self.script
        if isinstance(said, Response):
            return said
        if isinstance(said, str):
            return completion(request, said)
        draw = random.Random(body.get("seed", request.number))
        (token,) = draw.choices(list(said), list(said.values()))
        return completion(request, token, tokens=[(token, said)])


def completion(
    request: Received,
    text: str | None,
    *,
    finish: str = "stop",
    tokens: list[tuple[str, Mapping[str, float]]] | None = None,
    **message: object,
) -> Response:
    """A successful reply. `tokens` has each token drawn, with the chances of those beside it."""
    model = f"{request.body['model']}-scripted"
    used = len(request.prompt) // 4 + 1, len(text or "") // 4 + 1
    if request.path.partition("?")[0].endswith("/messages"):
        ended = {"stop": "end_turn", "length": "max_tokens"}.get(finish, finish)
        content = [{"type": "text", "text": text}] if text else []
        usage = {"input_tokens": used[0], "output_tokens": used[1]}
        return Response(
            200, {"model": model, "content": content, "stop_reason": ended, "usage": usage}
        )
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": finish}
    if tokens is not None and request.body.get("logprobs"):
        count = request.body["top_logprobs"]
        lists = [
            {"token": token, "top_logprobs": _top(chances, count)} for token, chances in tokens
        ]
        choice["logprobs"] = {"content": lists}
    usage = {"prompt_tokens": used[0], "completion_tokens": used[1]}
    return Response(200, {"model": model, "choices": [choice], "usage": usage})


def _top(chances: Mapping[str, float], count: int) -> list[dict[str, object]]:
    likeliest = sorted(chances.items(), key=lambda entry: -entry[1])[:count]
    return [{"token": t, "logprob": math.log(p) if p else -9999.0} for t, p in likeliest]


class _Server(ThreadingHTTPServer):
    request_queue_size = 128
    respond: Callable[[str, Mapping[str, str], dict[str, Any]], Response]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        # A client that has timed out or been killed is no fault of the server's.
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        sent = self.rfile.read(int(self.headers["Content-Length"]))
        if not sent:
            raise ConnectionResetError
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.respond(self.path, headers, json.loads(sent))
        body = response.body
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        kind = "text/html" if isinstance(body, str) else "application/json"
        self.send_response(response.status)
        for name, value in {"Content-Type": kind, **response.headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: object) -> None:
        """Stay quiet."""
