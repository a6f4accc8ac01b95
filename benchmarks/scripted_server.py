"""A scripted server on loopback that speaks OpenAI's and Anthropic's protocols, for tests.

It checks the plumbing. Nothing that it says is evidence about any model.
"""

import json
import math
import random
import re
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
    batched: bool = False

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
        self.batches = ScriptedBatches(self._respond)
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.respond, self._server.batches = self._respond, self.batches
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _respond(
        self, path: str, headers: Mapping[str, str], body: dict[str, Any], batched: bool = False
    ) -> Response:
        with self._lock:
            request = Received(len(self.requests), path, headers, body, batched)
            self.requests.append(request)
        said = self.script(request) if callable(self.script) else self.script
        if isinstance(said, Response):
            return said
        if isinstance(said, str):
            return completion(request, said)
        draw = random.Random(body.get("seed", request.number))
        (token,) = draw.choices(list(said), list(said.values()))
        return completion(request, token, tokens=[(token, said)])


class ScriptedBatches:
    """Both makers' batch interfaces. A batch runs at once, and ends at its second poll."""

    def __init__(self, respond: Callable[..., Response]) -> None:
        self.made: list[dict[str, Any]] = []
        """Each batch's fields, as the server tells them once it has ended."""
        self.hook: Callable[[str, bool], Response | None] = lambda step, done: None
        """Called before and after each step, such as "create". A response replaces the step's."""
        self._respond = respond
        self._files: dict[str, str] = {}
        self._polled: set[str] = set()

    def handle(self, method: str, path: str, sent: bytes) -> Response:
        *_, before, last = path.partition("?")[0].split("/")
        steps: dict[str, tuple[str, Callable[[], object]]] = {
            "POST files": ("upload", lambda: self._upload(sent.decode())),
            "POST batches": ("create", lambda: self._create(json.loads(sent))),
            "GET batches": ("list", lambda: {"data": self.made[::-1], "has_more": False}),
            "GET content": ("download", lambda: self._files[before]),
            "GET results": ("download", lambda: self._files[before]),
        }
        step, run = steps.get(f"{method} {last}", ("poll", lambda: self._poll(last)))
        if instead := self.hook(step, False):
            return instead
        body = run()
        return self.hook(step, True) or Response(200, body)

    def _upload(self, form: str) -> object:
        name = f"file-{len(self._files)}"
        self._files[name] = "\n".join(re.findall(r"^\{.*", form, re.MULTILINE))
        return {"id": name}

    def _create(self, asked: dict[str, Any]) -> object:
        name, lines = f"batch_{len(self.made)}", []
        for request in asked.get("requests", ()):
            said = self._respond("/v1/messages", {}, request["params"], True)
            kind, field = ("succeeded", "message") if said.status == 200 else ("errored", "error")
            result = {"type": kind, field: said.body}
            lines.append({"custom_id": request["custom_id"], "result": result})
        for line in self._files.get(asked.get("input_file_id", ""), "").splitlines():
            request = json.loads(line)
            said = self._respond(request["url"], {}, request["body"], True)
            response = {"status_code": said.status, "body": said.body}
            lines.append({"custom_id": request["custom_id"], "response": response})
        self._files[name] = "\n".join(map(json.dumps, reversed(lines)))
        ended = {"status": "completed", "output_file_id": name, "processing_status": "ended"}
        counts = {"request_counts": {"succeeded": len(lines)}}
        self.made.append({"id": name, "metadata": asked.get("metadata"), **ended, **counts})
        return {"id": name}

    def _poll(self, name: str) -> object:
        if name in self._polled:
            return self.made[int(name.removeprefix("batch_"))]
        self._polled.add(name)
        return {"id": name, "status": "in_progress", "processing_status": "in_progress"}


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
    batches: ScriptedBatches


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        # A client that has timed out or been killed is no fault of the server's.
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        self._send(self.server.batches.handle("GET", self.path, b""))

    def do_POST(self) -> None:
        sent = self.rfile.read(int(self.headers["Content-Length"]))
        if not sent:
            raise ConnectionResetError
        headers = {name.lower(): value for name, value in self.headers.items()}
        if self.path.endswith(("/files", "/batches")):
            self._send(self.server.batches.handle("POST", self.path, sent))
        else:
            self._send(self.server.respond(self.path, headers, json.loads(sent)))

    def _send(self, response: Response) -> None:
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
