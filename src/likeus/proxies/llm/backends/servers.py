"""Models behind an HTTP API, reached through the makers' SDKs."""

import json
import math
import os
from dataclasses import replace
from functools import cached_property, partial
from types import ModuleType
from typing import Any, ClassVar
from urllib.parse import urlsplit

from likeus.core.errors import InputError
from likeus.proxies.llm.backends.calls import Call, Fault, Meter, Position, Reply
from likeus.proxies.llm.backends.dialect import ROOM_TO_THINK, Dialect
from likeus.proxies.llm.backends.faults import Filtered, failure, printable
from likeus.proxies.llm.settings import Access

_NOT_LISTED = -9000.0
"""OpenAI writes -9999 for a token outside its list."""
_NO_KEY = "no-key-given"
_OLLAMA = "fp_ollama"
_OLLAMA_CONTEXT = 4096


class ModelServer:
    """The SDK handles addresses, keys and connections. Its own retries are off: `meter` retries."""

    default_url: ClassVar[str]
    prefix: ClassVar[str]
    """Of the environment variables that the SDK's users know."""
    path: ClassVar[str]

    def __init__(self, model: str, access: Access) -> None:
        self.model, self.access = model, access
        given = access.base_url or os.environ.get(f"{self.prefix}_BASE_URL") or self.default_url
        self.address = given.rstrip("/")
        self.is_provider = urlsplit(self.address).hostname == urlsplit(self.default_url).hostname
        self._dialect = Dialect(self._never_sent(), may_skip_thinking=not access.reasoning)
        self.settled = False

    @property
    def identity(self) -> str:
        access = self.access
        asked = [self.prefix, self.address, self.model, access.reasoning, access.extra_body]
        return json.dumps([*asked, access.max_tokens], sort_keys=True)

    @property
    def public_address(self) -> str:
        """The address without any password or query."""
        parts = urlsplit(self.address)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    def answer(self, call: Call, seed: int, meter: Meter) -> Reply:
        dialect = self._dialect
        continuing = call.messages[-1][0] == "assistant"
        first_cause = None
        while True:
            sent = dialect.settings(call, seed)
            try:
                reply = meter(call, sent[dialect.limit_name], partial(self._post, call, sent))
            except Fault as fault:
                first_cause = first_cause or str(fault)
                following = dialect.after(str(fault), sent, guess=not self.settled)
                if following is None and continuing:
                    return Reply(finish="rejected")
                if following is None:
                    causes = "; then ".join(dict.fromkeys([first_cause, str(fault)]))
                    raise InputError(f"the request was rejected ({causes})") from None
                dialect = following
                continue
            if self.settled or (following := self._against_thinking(dialect, reply)) is None:
                break
            dialect = following
        self._dialect, self.settled = dialect, True
        recorded = sent | self.access.extra_body | ({"seed": "per draw"} if "seed" in sent else {})
        return reply._replace(
            sent=json.dumps(recorded), caveats=(*reply.caveats, *dialect.caveats())
        )

    def _against_thinking(self, dialect: Dialect, reply: Reply) -> Dialect | None:
        """If the first reply shows thinking, switch it off; failing that, make room for it."""
        if not reply.thought or dialect.room:
            return None
        if dialect.may_skip_thinking and not dialect.skips_thinking:
            return replace(dialect, skips_thinking=True)
        if reply.finish == "cut off" and self.access.max_tokens is None:
            return replace(dialect, room=ROOM_TO_THINK)
        return None

    def _post(self, call: Call, sent: dict[str, Any]) -> Reply:
        sdk, client = self._client
        body = {"model": self.model, **self._messages(call), **sent, **self.access.extra_body}
        try:
            # Plain bytes, since the SDKs' typed replies cost more than all else in a call.
            content = client.post(self.path, body=body, cast_to=bytes)
        except sdk.APIStatusError as error:
            response = error.response
            return self._failed(response.status_code, response.headers, response.text)
        except sdk.APITimeoutError:
            raise Fault(f"no reply within {self.access.timeout:g} s", billed=True) from None
        except sdk.APIConnectionError as error:
            refused = type(error.__cause__).__name__ == "ConnectError"
            cause = self._redacted(f"cannot reach {self.public_address}: {error.__cause__}")
            raise Fault(printable(cause), billed=not refused, unreachable=refused) from None
        text = self._redacted(content.decode(errors="replace"))
        try:
            return self._read(json.loads(text), call)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return self._failed(200, {}, text)

    def _failed(self, status: int, headers: Any, body: str) -> Reply:
        problem = failure(status, headers, self._redacted(body), self._key_name)
        if isinstance(problem, Filtered):
            return Reply(str(problem), "refused", input_tokens=0, output_tokens=0)
        raise problem from None

    @property
    def _key_name(self) -> str:
        return self.access.api_key_env or f"{self.prefix}_API_KEY"

    @cached_property
    def _key(self) -> str:
        key = os.environ.get(self._key_name, "").strip()
        if not key and (self.is_provider or self.access.api_key_env):
            raise InputError(f"there is no API key; set the environment variable {self._key_name}")
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{self._key_name} holds characters that no API key has")
        return key or _NO_KEY

    def _redacted(self, text: str) -> str:
        # A stand-in key such as "none" or "EMPTY" is no secret, and may be part of an answer.
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text

    @cached_property
    def _client(self) -> tuple[ModuleType, Any]:
        key = self._key
        sdk, kind, address = self._sdk()
        client = kind(
            api_key=key,
            base_url=address,
            timeout=self.access.timeout,
            max_retries=0,
            # A redirect would take the key to an address that the user did not give.
            http_client=sdk.DefaultHttpxClient(follow_redirects=False),
        )
        return sdk, client

    def connect(self) -> None:
        """Fail now if there is no key, before a call is charged to the budget."""
        _ = self._client

    def _never_sent(self) -> frozenset[str]:
        raise NotImplementedError

    def _sdk(self) -> tuple[ModuleType, Any, str]:
        raise NotImplementedError

    def _messages(self, call: Call) -> dict[str, Any]:
        return {"messages": [{"role": role, "content": text} for role, text in call.messages]}

    def _read(self, body: dict[str, Any], call: Call) -> Reply:
        raise NotImplementedError


class OpenAiServer(ModelServer):
    default_url, prefix, path = "https://api.openai.com/v1", "OPENAI", "/chat/completions"

    def _never_sent(self) -> frozenset[str]:
        return frozenset({"top_k", "min_p", "chat_template_kwargs"} if self.is_provider else ())

    def _sdk(self) -> tuple[ModuleType, Any, str]:
        import openai

        return openai, openai.OpenAI, self.address

    def _read(self, body: dict[str, Any], call: Call) -> Reply:
        choice, usage = body["choices"][0], body.get("usage") or {}
        message, ended = choice["message"], choice.get("finish_reason")
        if ended == "error":
            raise ValueError(ended)
        refused = bool(message.get("refusal")) or ended == "content_filter"
        build = body.get("system_fingerprint")
        tokens = _count(usage.get("prompt_tokens"))
        return Reply(
            _text(message.get("content") or message.get("refusal")),
            "refused" if refused else "cut off" if ended == "length" else "stop",
            _text(message.get("reasoning_content") or message.get("reasoning")),
            [_position(entry) for entry in (choice.get("logprobs") or {}).get("content") or ()]
            or None,
            input_tokens=tokens,
            output_tokens=_count(usage.get("completion_tokens")),
            served=printable(f"{body.get('model') or self.model}{f' ({build})' if build else ''}"),
            caveats=_ollama_caveats(call, tokens) if build == _OLLAMA else (),
        )


class AnthropicServer(ModelServer):
    default_url, prefix, path = "https://api.anthropic.com", "ANTHROPIC", "/v1/messages"

    def _never_sent(self) -> frozenset[str]:
        # This API has no such fields, or truncates nothing unless it is given them.
        unknown = {"logprobs", "seed", "min_p", "reasoning_effort", "chat_template_kwargs"}
        return frozenset({*unknown, "top_p", "top_k", "max_completion_tokens"})

    def _sdk(self) -> tuple[ModuleType, Any, str]:
        import anthropic

        return anthropic, anthropic.Anthropic, self.address.removesuffix("/v1")

    def _messages(self, call: Call) -> dict[str, Any]:
        system = "\n\n".join(text for role, text in call.messages if role == "system")
        turns = tuple(message for message in call.messages if message[0] != "system")
        rest = super()._messages(call._replace(messages=turns))
        return rest | ({"system": system} if system else {})

    def _read(self, body: dict[str, Any], call: Call) -> Reply:
        blocks, usage, ended = body["content"], body.get("usage") or {}, body.get("stop_reason")
        cut = ended in ("max_tokens", "model_context_window_exceeded")
        return Reply(
            "".join(_text(block.get("text")) for block in blocks),
            "refused" if ended == "refusal" else "cut off" if cut else "stop",
            "".join(_text(block.get("thinking")) for block in blocks),
            input_tokens=_count(usage.get("input_tokens")),
            output_tokens=_count(usage.get("output_tokens")),
            served=printable(str(body.get("model") or self.model)),
        )


def _text(content: object) -> str:
    if isinstance(content, list):
        content = "".join(_text(part.get("text")) for part in content)
    # JSON can carry half of a surrogate pair, which no table can hold.
    return "" if content is None else str(content).encode(errors="replace").decode()


def _count(tokens: object) -> int | None:
    return tokens if isinstance(tokens, int) and tokens > 0 else None


def _position(entry: dict[str, Any]) -> Position:
    listed = [(str(top["token"]), top.get("logprob")) for top in entry.get("top_logprobs") or ()]
    return str(entry["token"]), [
        (token, min(float(score), 0.0))
        for token, score in listed
        if score is not None and _NOT_LISTED < score < math.inf
    ]


def _ollama_caveats(call: Call, input_tokens: int | None) -> tuple[str, ...]:
    found = ["Ollama keeps its model's top_k (40 by default), which cuts off rare answers."]
    if input_tokens and input_tokens <= _OLLAMA_CONTEXT < call.likely_input_tokens:
        found.append("Ollama seems to have cut a long prompt short; raise its context length.")
    return tuple(found)
