"""A language model behind the cache and the budget."""

import hashlib
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from likeus.core.errors import InputError, RunStopped, nearest
from likeus.core.progress import track
from likeus.engine.workers import require_main_process
from likeus.files.cache import cache_folder
from likeus.proxies.llm import PROVIDERS
from likeus.proxies.llm.backends.calls import Call, Messages, Reply, seed_of
from likeus.proxies.llm.backends.local import LocalModel
from likeus.proxies.llm.backends.prefixes import SharedPrefixes
from likeus.proxies.llm.backends.servers import AnthropicServer, ModelServer, OpenAiServer
from likeus.proxies.llm.parsing import without_thinking
from likeus.proxies.llm.run import ModelLog, current_run
from likeus.proxies.llm.settings import Access
from likeus.proxies.llm.spending.batching import BatchSender
from likeus.proxies.llm.spending.meter import RequestMeter, SpendingLimit
from likeus.proxies.llm.spending.prices import FREE, Price, given_price, list_price
from likeus.proxies.llm.spending.store import ReplyStore
from likeus.proxies.llm.spending.threads import Work, in_threads
from likeus.proxies.llm.spending.usage import Usage

CACHE_FILE = "llm.sqlite"
ROOM_AFTER_A_CUT = 8
MOST_ROOM = 16_384
FEW_DRAWS = 32
NEGLIGIBLE_CUTS = 0.002
TRIAL_CALLS = 250
IsCut = Callable[[Reply], bool]
Prompt = str | Sequence[Mapping[str, str]]
"""One user message, or chat messages with a `role` and a `content` each."""


class LanguageModel:
    """Copies of it, in any process, share the cache and the budget. It holds no key."""

    def __init__(self, spec: str, options: Mapping[str, Any] | None = None) -> None:
        """`spec` is as in `openai:MODEL`. `options` are a command's, such as `base_url`."""
        self.provider, _, self.model = spec.partition(":")
        if self.provider not in PROVIDERS or not self.model:
            known = self.provider in PROVIDERS
            hint = "" if known else nearest(self.provider, PROVIDERS)
            raise InputError(
                f"'{spec}' names no language model: write openai:MODEL, anthropic:MODEL "
                f"or hf:MODEL. {hint}".strip()
            )
        self.spec = spec
        self.access = access = Access.among(options or {})
        self.cache = (access.cache or cache_folder() / CACHE_FILE).absolute()
        price = None if access.max_cost is None else self.price
        if access.max_cost is not None and price is None:
            raise InputError(
                f"--max-cost needs the price of {spec}. Give the dollars for a million tokens "
                "in and out, as in --price 0.15,0.60."
            )
        self._budget = None
        if access.max_calls is not None or access.max_cost is not None:
            run = access.run or uuid.uuid4().hex
            self._budget = SpendingLimit(access.max_calls, access.max_cost, price, run)

    def __getstate__(self) -> dict[str, Any]:
        kept = ("provider", "model", "spec", "access", "cache", "_budget")
        return {name: getattr(self, name) for name in kept}

    @cached_property
    def backend(self) -> ModelServer | LocalModel:
        require_main_process()
        if self.provider == "hf":
            return LocalModel(self.model)
        kind = OpenAiServer if self.provider == "openai" else AnthropicServer
        return kind(self.model, self.access)

    @property
    def has_own_server(self) -> bool:
        """Whether it is asked at another address than its provider's."""
        return isinstance(self.backend, ModelServer) and not self.backend.is_provider

    def require_own_server(self) -> None:
        """Prompts that were meant for a user's own server must not go to the provider."""
        if not self.has_own_server:
            raise InputError(
                f"{self.spec} ran on a server of its own, and a saved proxy holds no address. "
                "Give it with --base-url."
            )

    @property
    def price(self) -> Price | None:
        if self.provider == "hf":
            return FREE
        listed = list_price(self.provider, self.model)
        return given_price(self.access.price, listed) if self.access.price else listed

    def write(
        self,
        prompts: Sequence[Prompt],
        *,
        max_tokens: int = 512,
        temperature: float = 1.0,
        draws: Sequence[object] | None = None,
    ) -> list[str | None]:
        """Free text for each prompt; None where the reply was refused, empty or cut off.

        The same prompt with the same draw is one call and one reply, now and in later runs.
        """
        limit = self.access.max_tokens or max_tokens
        draws = [0] * len(prompts) if draws is None else draws
        calls = [
            Call(_messages(prompt), limit, str(draw), float(temperature))
            for prompt, draw in zip(prompts, draws, strict=True)
        ]
        run = current_run()
        log = run.log(self.spec, self) if run else self._own_log
        replies = self.sample(calls, log.usage, "text", kept_short=True)
        log.usage.warn(self.spec)
        return [(without_thinking(r.text) or None) if r.finish == "stop" else None for r in replies]

    def sample(
        self, calls: Sequence[Call], usage: Usage, purpose: str, kept_short: bool = False
    ) -> list[Reply]:
        """As `ask`, but once a reply is cut off, all calls from there on get more room.

        To draw again only those that were cut off would favour short replies, such as those
        without thinking. This way a run loses at most one long draw for each rise of the limit.
        Text that runs on earns one rise, or none if it is `kept_short`. Thinking earns more.
        """
        replies = [Reply(finish="planned")] * len(calls)
        waiting = list(range(len(calls)))
        while waiting:
            usual = calls[0].limit
            limit = self._room.get(usual, usual)
            may_rise = self.access.max_tokens is None and limit < MOST_ROOM
            is_cut = _is_cut if limit == usual and not kept_short else _is_cut_by_thinking
            asked = [calls[i]._replace(limit=limit) for i in waiting]
            got = self.ask(asked, usage, purpose, is_cut if may_rise else None)
            for i, reply in zip(waiting, got, strict=True):
                replies[i] = reply
            cut = [place for place, reply in enumerate(got) if may_rise and is_cut(reply)]
            if not cut:
                break
            self._room[usual] = min(limit * ROOM_AFTER_A_CUT, MOST_ROOM)
            if len(cut) <= NEGLIGIBLE_CUTS * len(got) and all(r.finish != "planned" for r in got):
                waiting = [waiting[place] for place in cut]
            elif cut[0] >= FEW_DRAWS:
                waiting = waiting[cut[0] :]
        return replies

    def ask(
        self, calls: Sequence[Call], usage: Usage, purpose: str, until: IsCut | None = None
    ) -> list[Reply]:
        """One reply for each call. Equal calls share one, and those in the cache cost nothing.

        Calls after the first whose reply satisfies `until` may be left as planned.
        """
        require_main_process()
        if not calls:
            return []
        try:
            keys = [self._key(call) for call in calls]
            wanted = dict(zip(keys, calls, strict=True))
            replies = self._store.find(list(wanted))
            usage.found(replies, wanted)
            missing = _lacking(wanted.items(), replies, until)
            if (run := current_run()) and run.dry:
                usage.planned[purpose].update(missing)
                return [replies.get(key, Reply(finish="planned")) for key in keys]
            if missing:
                self._fetch(missing, replies, usage, until)
        except RunStopped as stop:
            raise RunStopped(
                f"{self.spec} stopped: {stop}. Replies so far are kept, so the same command "
                "resumes where this one ended."
            ) from None
        except InputError as error:
            raise InputError(f"{self.spec}: {str(error).removesuffix('.')}.") from None
        usage.saw(replies.values())
        return [replies.get(key) or Reply(finish="planned") for key in keys]

    @cached_property
    def _room(self) -> dict[int, int]:
        """The limit that has taken the place of a usual one."""
        return {}

    @cached_property
    def _limits_tried(self) -> set[int]:
        return set()

    @cached_property
    def _prefixes(self) -> SharedPrefixes:
        return SharedPrefixes()

    @cached_property
    def _store(self) -> ReplyStore:
        return ReplyStore(self.cache)

    @cached_property
    def _own_log(self) -> ModelLog:
        return ModelLog(self)

    @cached_property
    def _identity(self) -> bytes:
        return hashlib.blake2b(self.backend.identity.encode(), digest_size=32).digest()

    def _key(self, call: Call) -> bytes:
        texts = [f"{role}:{len(text)}:{text}" for role, text in call.messages]
        texts += [f"{len(text)}:{text}" for text in (call.draw, *call.spellings)]
        whole = f"{call.limit},{call.temperature:g},{call.top},{''.join(texts)}{call.schema}"
        return hashlib.blake2b(self._identity + whole.encode(), digest_size=16).digest()

    def _fetch(
        self, missing: Work, replies: dict[bytes, Reply], usage: Usage, until: IsCut | None
    ) -> None:
        backend = self.backend
        backend.connect()
        meter = RequestMeter(self.spec, self._store, self._budget, self.access.max_wait, usage)
        today = datetime.now(UTC).date().isoformat()

        def fetch(key: bytes, call: Call) -> bool:
            """Whether to go on."""
            reply = backend.answer(call, seed_of(key), meter)._replace(date=today)
            replies[key] = self._store.keep(key, reply) if self.access.keep_replies else reply
            return not (until and until(replies[key]))

        if isinstance(backend, ModelServer):
            keys, calls = zip(*missing, strict=True)
            missing = list(zip(keys, self._prefixes.marked(calls), strict=True))
            # Batches that a killed run left are collected, with or without --batch.
            if self._in_batches or self._store.open_batches(self._identity):
                sender = BatchSender(backend, self._identity, meter)
                if not (missing := self._batched(sender, missing, replies, fetch, until)):
                    return
        if isinstance(backend, LocalModel) or self.access.concurrency == 1:
            all(fetch(*entry) for entry in track(missing, f"Asking {self.spec}", len(missing)))
            return
        # A new kind of call goes alone: it finds the server's dialect, or a bad key.
        if (len(missing) > 1 and backend.has_answered(missing[0][1])) or fetch(*missing.pop(0)):
            in_threads(fetch, missing, self.access.concurrency, meter)

    @property
    def _in_batches(self) -> bool:
        return self.access.batch and self.access.keep_replies

    def _batched(
        self,
        sender: BatchSender,
        missing: Work,
        replies: dict[bytes, Reply],
        fetch: Callable[[bytes, Call], bool],
        until: IsCut | None,
    ) -> Work:
        """Get what batches can give, and return what is left to ask for call by call."""
        while True:
            keys = [key for key, _ in missing]
            sender.collect(set(keys))
            replies |= self._store.find(keys)
            missing = _lacking(missing, replies, until)
            if not missing or not self._in_batches:
                return missing
            first = missing[0][1]
            if sender.met_rejection:
                sender.server.doubt(first)
            if not sender.server.has_answered(first):
                # Finding a server's dialect by batches could take days.
                fetch(*missing[0])
                continue
            # If replies turn out to need more room, little has been spent on finding that out.
            trial = until and first.limit not in self._limits_tried
            if trial and len(missing) > 2 * TRIAL_CALLS:
                self._limits_tried.add(first.limit)
                sender.send(dict(missing[:TRIAL_CALLS]))
            else:
                sender.send(dict(missing))


def _lacking(
    work: Iterable[tuple[bytes, Call]], replies: Mapping[bytes, Reply], until: IsCut | None
) -> Work:
    """The calls without a reply, up to the first whose reply satisfies `until`."""
    lacking = []
    for key, call in work:
        if key not in replies:
            lacking.append((key, call))
        elif until and until(replies[key]):
            break
    return lacking


def _is_cut(reply: Reply) -> bool:
    return reply.finish == "cut off"


def _is_cut_by_thinking(reply: Reply) -> bool:
    return _is_cut(reply) and reply.thought


def _messages(prompt: Prompt) -> Messages:
    if isinstance(prompt, str):
        return (("user", prompt),)
    return tuple((message["role"], message["content"]) for message in prompt)
