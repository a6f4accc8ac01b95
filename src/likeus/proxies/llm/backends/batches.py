"""OpenAI's and Anthropic's interfaces for sending many requests at once."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

from likeus.core.errors import InputError
from likeus.proxies.llm.backends.calls import Fault
from likeus.proxies.llm.backends.servers import AnthropicServer, ModelServer

LATEST = 100
Bodies = Mapping[str, dict[str, Any]]
"""Each request under a name of ours, which its result repeats."""
_ENDPOINT = "/v1/chat/completions"
_STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
}


class NoSuchBatch(Exception):
    """The server does not know the batch, or has no such interface."""


class BatchResult(NamedTuple):
    """A request that was run, as the response that it would have got alone."""

    name: str
    status: int
    body: str


class BatchState(NamedTuple):
    stage: Literal["running", "ended", "cancelled", "too large", "failed"]
    cause: str = ""
    files: tuple[str, ...] = ()
    """Where its results are."""


class BatchInterface:
    def __init__(self, server: ModelServer) -> None:
        self.server = server
        self.sdk, self.client = server.client

    @contextmanager
    def requesting(self) -> Iterator[None]:
        """The SDK's errors become those of a single call."""
        try:
            with self.server.reaching():
                yield
        except self.sdk.APIStatusError as error:
            response = error.response
            if response.status_code in (404, 405, 501):
                raise NoSuchBatch from None
            self.server.reply_in(response.status_code, response.headers, response.text)
            raise NoSuchBatch from None
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Fault("the server's word on a batch could not be read") from None

    def upload(self, bodies: Bodies) -> Any:
        """All that can be done before a cost is incurred. `create` takes the result."""
        raise NotImplementedError

    def create(self, uploaded: Any, name: str) -> str:
        raise NotImplementedError

    def candidates(self, name: str, size: int) -> list[str]:
        """The batches that may be one whose identifier was lost, newest first."""
        raise NotImplementedError

    def state(self, batch: str) -> BatchState:
        raise NotImplementedError

    def results(self, file: str) -> list[BatchResult]:
        raise NotImplementedError


class OpenAiBatches(BatchInterface):
    def upload(self, bodies: Bodies) -> Any:
        lines = (
            json.dumps({"custom_id": name, "method": "POST", "url": _ENDPOINT, "body": body}) + "\n"
            for name, body in bodies.items()
        )
        file = ("likeus.jsonl", "".join(lines).encode())
        return self.client.files.create(file=file, purpose="batch").id

    def create(self, uploaded: Any, name: str) -> str:
        fields = {"endpoint": _ENDPOINT, "completion_window": "24h", "metadata": {"likeus": name}}
        return str(self.client.batches.create(input_file_id=uploaded, **fields).id)

    def candidates(self, name: str, size: int) -> list[str]:
        latest = self.client.batches.list(limit=LATEST).data
        return [batch.id for batch in latest if (batch.metadata or {}).get("likeus") == name]

    def state(self, batch: str) -> BatchState:
        found = self.client.batches.retrieve(batch)
        files = tuple(filter(None, (found.output_file_id, found.error_file_id)))
        if found.status == "failed":
            errors = (found.errors and found.errors.data) or ()
            full = any(error.code == "token_limit_exceeded" for error in errors)
            cause = next((error.message for error in errors), "no reason given")
            return BatchState("too large" if full else "failed", cause)
        if found.status == "cancelled":
            return BatchState("cancelled", files=files)
        ended = found.status in ("completed", "expired")
        return BatchState("ended" if ended else "running", files=files)

    def results(self, file: str) -> list[BatchResult]:
        return [
            BatchResult(line["custom_id"], response["status_code"], json.dumps(response["body"]))
            for line in _lines(self.client.files.content(file).content)
            if (response := line.get("response"))
        ]


class AnthropicBatches(BatchInterface):
    def upload(self, bodies: Bodies) -> Any:
        return [{"custom_id": name, "params": body} for name, body in bodies.items()]

    def create(self, uploaded: Any, name: str) -> str:
        return str(self.client.messages.batches.create(requests=uploaded).id)

    def candidates(self, name: str, size: int) -> list[str]:
        """A batch has no name here, so only its results can show whose it is."""
        latest = self.client.messages.batches.list(limit=LATEST).data
        return [b.id for b in latest if sum(b.request_counts.to_dict().values()) == size]

    def state(self, batch: str) -> BatchState:
        found = self.client.messages.batches.retrieve(batch)
        if found.processing_status != "ended":
            return BatchState("running")
        return BatchState("cancelled" if found.cancel_initiated_at else "ended", files=(batch,))

    def results(self, file: str) -> list[BatchResult]:
        # The SDK's own method would send the key to whatever address the server names.
        content = self.client.get(f"/v1/messages/batches/{file}/results", cast_to=bytes)
        found = []
        for line in _lines(content):
            name, result = line["custom_id"], line["result"]
            if result["type"] == "succeeded":
                found.append(BatchResult(name, 200, json.dumps(result["message"])))
            elif result["type"] == "errored":
                error = result["error"].get("error", result["error"])
                status = _STATUSES.get(error.get("type"), 500)
                found.append(BatchResult(name, status, json.dumps({"error": error})))
        return found


def interface_of(server: ModelServer) -> BatchInterface:
    return (AnthropicBatches if isinstance(server, AnthropicServer) else OpenAiBatches)(server)


def _lines(content: bytes) -> list[dict[str, Any]]:
    return [json.loads(line) for line in content.splitlines() if line.strip()]
