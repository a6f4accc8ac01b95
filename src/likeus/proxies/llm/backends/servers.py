"""Models behind an HTTP API, reached through the makers' SDKs."""

import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from types import ModuleType
from typing import Any, ClassVar
from urllib.parse import parse_qsl, urlsplit

from likeus.core.errors import InputError
from likeus.proxies.llm.backends.calls import THINKS, Call, Fault, Meter, Position, Reply
from likeus.proxies.llm.backends.dialect import CACHE_MARKS, STRUCTURED, Dialect
from likeus.proxies.llm.backends.faults import failure, printable
from likeus.proxies.llm.backends.prefixes import marked_blocks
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
    cache_mark: ClassVar[dict[str, Any]]
    """Put on a block of text, it asks for the prompt to be cached up to there."""

    def __init__(self, model: str, access: Access) -> None:
        self.model, self.access = model, access
        given = access.base_url or os.environ.get(f"{self.prefix}_BASE_URL") or self.default_url
        self.address = given.rstrip("/")
        self.is_provider = urlsplit(self.address).hostname == urlsplit(self.default_url).hostname
        self._dialect = Dialect(self._never_sent(), may_skip_thinking=not access.reasoning)
        self._kinds_answered: set[tuple[bool, ...]] = set()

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

    def has_answered(self, call: Call) -> bool:
        """Whether a call of this kind has worked, so that the fields to send are known."""
        return _kind(call) in self._kinds_answered

    def doubt(self, call: Call) -> None:
        self._kinds_answered.discard(_kind(call))

    def answer(self, call: Call, seed: int, meter: Meter) -> Reply:
        dialect = began = self._dialect
        continuing = call.messages[-1][0] == "assistant"
        first_cause = None
        while True:
            sent = dialect.settings(call, seed, self._own_fields(call))
            post = partial(self._post, self._body(call, sent, dialect), call)
            try:
                reply = meter(call, sent[dialect.limit_name], post)
            except Fault as fault:
                first_cause = first_cause or str(fault)
                # A 403 is about permission, so only a field that it names can be the cause.
                guess = not (fault.status == 403 or continuing or self.has_answered(call))
                following = dialect.after(str(fault), sent, guess)
                if following is None and continuing:
                    return Reply(finish="rejected")
                if following is None:
                    causes = "; then ".join(dict.fromkeys([first_cause, str(fault)]))
                    raise InputError(f"the request was rejected ({causes})") from None
                dialect = following
                continue
            # If the very first reply shows thinking, it is switched off where there is a switch.
            quiet = replace(dialect, skips_thinking=dialect.may_skip_thinking)
            if self._kinds_answered or not reply.thought or dialect.skips_thinking:
                break
            if quiet.settings(call, seed, {}) == dialect.settings(call, seed, {}):
                break
            dialect = quiet
        if dialect is not began or not self.has_answered(call):
            self._dialect = replace(dialect, accepted=dialect.accepted.union(sent))
            self._kinds_answered.add(_kind(call))
        return reply._replace(**self._record(sent, dialect, reply.caveats))

    def request(self, call: Call, seed: int) -> tuple[dict[str, Any], dict[str, Any]]:
        """A call's body, to be sent in a batch, and the fields that its reply is to record."""
        sent = self._dialect.settings(call, seed, self._own_fields(call))
        return self._body(call, sent, self._dialect), self._record(sent, self._dialect, ())

    def reply_in(self, status: int, headers: Any, body: str, call: Call | None = None) -> Reply:
        """The reply in a response, or else its error, raised."""
        body = self._redacted(body)
        if status == 200:
            with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
                reply = self._read(json.loads(body), call)
                thinks = [THINKS] * (reply.thought and reply.finish != "cut off")
                return reply._replace(caveats=tuple(dict.fromkeys([*reply.caveats, *thinks])))
        outcome = failure(status, headers, body, self._key_name)
        if isinstance(outcome, Reply):
            return outcome
        raise outcome from None

    @contextmanager
    def reaching(self) -> Iterator[None]:
        """A request that gets no response is a `Fault`."""
        sdk = self.client[0]
        try:
            yield
        except sdk.APITimeoutError:
            raise Fault(f"no reply within {self.access.timeout:g} s", billed=True) from None
        except sdk.APIConnectionError as error:
            refused = type(error.__cause__).__name__ == "ConnectError"
            cause = self._redacted(f"cannot reach {self.public_address}: {error.__cause__}")
            raise Fault(printable(cause), billed=not refused, unreachable=refused) from None

    def _record(
        self, sent: dict[str, Any], dialect: Dialect, caveats: tuple[str, ...]
    ) -> dict[str, Any]:
        varying = {"seed": "per draw", **dict.fromkeys(STRUCTURED, "a JSON schema")}
        recorded = {k: varying.get(k, value) for k, value in sent.items() if k not in CACHE_MARKS}
        text = json.dumps(recorded | self.access.extra_body)
        return {"sent": text, "caveats": (*caveats, *dialect.caveats())}

    def _body(self, call: Call, sent: dict[str, Any], dialect: Dialect) -> dict[str, Any]:
        turns: list[dict[str, Any]] = [{"role": r, "content": text} for r, text in call.messages]
        if not dialect.system_role and turns[1:] and turns[0]["role"] == "system":
            system = turns.pop(0)["content"]
            turns[0]["content"] = f"{system}\n\n{turns[0]['content']}"
        elif sent.keys() & CACHE_MARKS:
            turns[-1]["content"] = marked_blocks(call, self.cache_mark)
        body = {"model": self.model, "messages": turns, **sent}
        for name, value in self.access.extra_body.items():
            # Anthropic's `output_config` holds the effort as well as the schema.
            joined = name == "output_config" and isinstance(value, dict)
            body[name] = body.get(name, {}) | value if joined else value
        return body

    def _post(self, body: dict[str, Any], call: Call) -> Reply:
        sdk, client = self.client
        try:
            with self.reaching():
                # Plain bytes, since the SDKs' typed replies cost more than all else in a call.
                content = client.post(self.path, body=body, cast_to=bytes)
        except sdk.APIStatusError as error:
            response = error.response
            return self.reply_in(response.status_code, response.headers, response.text)
        return self.reply_in(200, {}, content.decode(errors="replace"), call)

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
    def client(self) -> tuple[ModuleType, Any]:
        """The SDK, and its client for this server."""
        key, parts = self._key, urlsplit(self.address)
        sdk, kind = self._sdk()
        # Azure gives the whole endpoint with a query, to which the SDKs would add their path.
        path = parts.path.rstrip("/").removesuffix(self.path)
        if self.path.startswith("/v1/"):
            path = path.removesuffix("/v1")
        query = dict(parse_qsl(parts.query, keep_blank_values=True))
        client = kind(
            api_key=key,
            base_url=parts._replace(path=path, query="", fragment="").geturl(),
            default_query=query,
            default_headers={"api-key": key} if "api-version" in query else None,
            timeout=self.access.timeout,
            max_retries=0,
            # A redirect would take the key to an address that the user did not give.
            http_client=sdk.DefaultHttpxClient(follow_redirects=False),
        )
        return sdk, client

    def connect(self) -> None:
        """Fail now if there is no key, before a call is charged to the budget."""
        _ = self.client

    def _never_sent(self) -> frozenset[str]:
        raise NotImplementedError

    def _sdk(self) -> tuple[ModuleType, Any]:
        raise NotImplementedError

    def _own_fields(self, call: Call) -> dict[str, Any]:
        """Those for structured output and for the server's cache."""
        raise NotImplementedError

    def _read(self, body: dict[str, Any], call: Call | None) -> Reply:
        raise NotImplementedError


def _kind(call: Call) -> tuple[bool, ...]:
    return bool(call.top), bool(call.schema), bool(call.shared)


class OpenAiServer(ModelServer):
    default_url, prefix, path = "https://api.openai.com/v1", "OPENAI", "/chat/completions"
    cache_mark: ClassVar = {"prompt_cache_breakpoint": {"mode": "explicit"}}

    def _never_sent(self) -> frozenset[str]:
        unknown = {"top_k", "min_p", "chat_template_kwargs"}
        return frozenset(unknown if self.is_provider else CACHE_MARKS)

    def _sdk(self) -> tuple[ModuleType, Any]:
        import openai

        return openai, openai.OpenAI

    def _own_fields(self, call: Call) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        if call.schema:
            named = {"name": "answer", "strict": True, "schema": json.loads(call.schema)}
            fields["response_format"] = {"type": "json_schema", "json_schema": named}
        return fields | ({"prompt_cache_options": {"mode": "explicit"}} if call.shared else {})

    def _read(self, body: dict[str, Any], call: Call | None) -> Reply:
        choice, usage = body["choices"][0], body.get("usage") or {}
        message, ended = choice["message"], choice.get("finish_reason")
        if ended == "error" or choice.get("error") or body.get("error"):
            raise ValueError(ended)
        refused = bool(message.get("refusal")) or ended == "content_filter"
        build = body.get("system_fingerprint")
        tokens, written = _count(usage, "prompt_tokens"), _count(usage, "completion_tokens")
        # Gemini counts thinking in the total alone.
        hidden = max(_count(usage, "total_tokens") - tokens - written, 0) if tokens else 0
        thinks = hidden or _count(usage.get("completion_tokens_details"), "reasoning_tokens")
        details = usage.get("prompt_tokens_details")
        caveats = _ollama_caveats(call, tokens) if call and build == _OLLAMA else ()
        return Reply(
            _text(message.get("content") or message.get("refusal")),
            "refused" if refused else "cut off" if ended == "length" else "stop",
            _text(message.get("reasoning_content") or message.get("reasoning")),
            [_position(entry) for entry in (choice.get("logprobs") or {}).get("content") or ()]
            or None,
            input_tokens=tokens or None,
            output_tokens=written + hidden or None,
            served=printable(f"{body.get('model') or self.model}{f' ({build})' if build else ''}"),
            caveats=(*caveats, *[THINKS] * bool(thinks)),
            cache_tokens=(_count(details, "cached_tokens"), _count(details, "cache_write_tokens")),
        )


class AnthropicServer(ModelServer):
    default_url, prefix, path = "https://api.anthropic.com", "ANTHROPIC", "/v1/messages"
    cache_mark: ClassVar = {"cache_control": {"type": "ephemeral"}}

    def _never_sent(self) -> frozenset[str]:
        # This API has no such fields, or truncates nothing unless it is given them.
        unknown = {"logprobs", "seed", "min_p", "reasoning_effort", "chat_template_kwargs"}
        return frozenset({*unknown, "top_p", "top_k", "max_completion_tokens"})

    def _sdk(self) -> tuple[ModuleType, Any]:
        import anthropic

        return anthropic, anthropic.Anthropic

    def _own_fields(self, call: Call) -> dict[str, Any]:
        fields: dict[str, Any] = dict(self.cache_mark) if call.shared else {}
        if call.schema:
            form = {"type": "json_schema", "schema": json.loads(call.schema)}
            fields["output_config"] = {"format": form}
        return fields

    def _body(self, call: Call, sent: dict[str, Any], dialect: Dialect) -> dict[str, Any]:
        body = super()._body(call, sent, dialect)
        if "cache_control" not in self.access.extra_body:
            # At the top it would cache the whole prompt, which no other call shares.
            body.pop("cache_control", None)
        turns = body["messages"]
        system = "\n\n".join(turn["content"] for turn in turns if turn["role"] == "system")
        body["messages"] = [turn for turn in turns if turn["role"] != "system"]
        return body | ({"system": system} if system else {})

    def _read(self, body: dict[str, Any], call: Call | None) -> Reply:
        blocks, usage, ended = body["content"], body.get("usage"), body.get("stop_reason")
        cut = ended in ("max_tokens", "model_context_window_exceeded")
        read, written = (_count(usage, f"cache_{way}_input_tokens") for way in ("read", "creation"))
        # A block of thinking is there even when its text is omitted.
        thinks = any("thinking" in str(block.get("type")) for block in blocks)
        return Reply(
            "".join(_text(block.get("text")) for block in blocks),
            "refused" if ended == "refusal" else "cut off" if cut else "stop",
            "".join(_text(block.get("thinking")) for block in blocks),
            input_tokens=_count(usage, "input_tokens") + read + written or None,
            output_tokens=_count(usage, "output_tokens") or None,
            served=printable(str(body.get("model") or self.model)),
            caveats=(THINKS,) * thinks,
            cache_tokens=(read, written),
        )


def _text(content: object) -> str:
    if isinstance(content, list):
        content = "".join(_text(part.get("text")) for part in content)
    # JSON can carry half of a surrogate pair, which no table can hold.
    return "" if content is None else str(content).encode(errors="replace").decode()


def _count(usage: object, name: str) -> int:
    tokens = usage.get(name) if isinstance(usage, dict) else None
    return tokens if isinstance(tokens, int) and tokens > 0 else 0


def _position(entry: dict[str, Any]) -> Position:
    listed = [(str(top["token"]), top.get("logprob")) for top in entry.get("top_logprobs") or ()]
    return str(entry["token"]), [
        (token, min(float(score), 0.0))
        for token, score in listed
        if score is not None and _NOT_LISTED < score < math.inf
    ]


def _ollama_caveats(call: Call, input_tokens: int) -> tuple[str, ...]:
    found = ["Ollama keeps its model's top_k (40 by default), which cuts off rare answers."]
    if input_tokens and input_tokens <= _OLLAMA_CONTEXT < call.likely_input_tokens:
        found.append("Ollama seems to have cut a long prompt short; raise its context length.")
    return tuple(found)
