"""Which fields a server takes, found out by sending them."""

import re
from dataclasses import dataclass, replace
from typing import Any

from likeus.core.errors import InputError
from likeus.proxies.llm.backends.calls import Call
from likeus.proxies.llm.backends.faults import NO_SYSTEM_ROLE

USUAL_TOP = 20
FEWEST_TOKENS = 256
_FEWEST_TOP = 5
_A_CAP = re.compile(r"than|between|at most|max|exceed|range|<=", re.I)
_UNTRUNCATED = {"top_p": 1, "top_k": -1, "min_p": 0}
_NO_THINKING = {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}}
_CONTINUING = {"continue_final_message": True, "add_generation_prompt": False}
_NOT_WHILE_REASONING = ("temperature", "top_p", "logprobs", "top_logprobs")
STRUCTURED = ("response_format", "output_config")
CACHE_MARKS = ("prompt_cache_options", "cache_control")
_OTHER_NAMES = {
    **dict.fromkeys(STRUCTURED, r"json.schema|structured.outputs?|output.format|schema|grammar"),
    "prompt_cache_options": "prompt_cache_breakpoint",
}
_TOO_LONG = re.compile(r"context (?:length|size|window)|too large|maximum allowed", re.I)
_TOO_SHORT = re.compile(r"max_\w*tokens.*(?:minimum|at least|>=|greater than or)", re.I)
_LEAST_NEEDED_FIRST = (
    (*_NO_THINKING, *_CONTINUING, *CACHE_MARKS, "top_k", "min_p"),
    ("logprobs", "seed"),
    STRUCTURED,
    ("top_p",),
    ("temperature",),
)


@dataclass(frozen=True)
class Dialect:
    """It starts by asking for everything, and gives way on what the server rejects."""

    dropped: frozenset[str] = frozenset()
    limit_name: str = "max_tokens"
    """Tried first because a server that ignores the newer name does so silently."""
    most_top: int = 10_000
    may_skip_thinking: bool = True
    skips_thinking: bool = False
    """Ask the model not to think before it answers."""
    fewest_tokens: int = 1
    most_tokens: int = 10**9
    system_role: bool = True
    accepted: frozenset[str] = frozenset()
    """The fields of requests that have worked."""
    rejected: frozenset[str] = frozenset()
    """The dropped fields that the server itself turned down."""

    def settings(self, call: Call, seed: int, own: dict[str, Any]) -> dict[str, Any]:
        """`own` has the fields that the protocols name differently."""
        limit = min(max(call.limit, self.fewest_tokens), self.most_tokens)
        fields = {self.limit_name: limit, "temperature": call.temperature}
        wanted: dict[str, Any] = fields | _UNTRUNCATED | {"seed": seed} | own
        if call.top and "logprobs" not in self.dropped:
            wanted |= {"logprobs": True, "top_logprobs": min(call.top, self.most_top)}
        if self.skips_thinking:
            wanted |= _NO_THINKING
        if call.messages[-1][0] == "assistant":
            wanted |= _CONTINUING
        return {name: value for name, value in wanted.items() if name not in self.dropped}

    def after(self, cause: str, sent: dict[str, Any], guess: bool) -> "Dialect | None":
        """What to try after a rejection; None if no field explains it.

        With `guess`, fields that have never worked are given up even though none was named.
        """
        if self.system_role and NO_SYSTEM_ROLE.search(cause):
            return replace(self, system_role=False)
        if resized := self._resized(cause, sent[self.limit_name]):
            return resized
        named = [
            name
            for name in sent
            if re.search(rf"(?<!\w)(?:{name}|{_OTHER_NAMES.get(name, name)})(?!\w)", cause, re.I)
        ]
        if "max_tokens" in named and "max_completion_tokens" not in self.dropped:
            return replace(self, limit_name="max_completion_tokens")
        top = sent.get("top_logprobs", 0)
        if top > USUAL_TOP:
            return replace(self, most_top=USUAL_TOP)
        if top > _FEWEST_TOP and {"logprobs", "top_logprobs"} & set(named) and _A_CAP.search(cause):
            return replace(self, most_top=_FEWEST_TOP)
        named = [name for name in named if name != self.limit_name]
        spare = [name for name in named if name not in _NOT_WHILE_REASONING]
        if named and not spare and self.may_skip_thinking and not self.skips_thinking:
            return replace(self, skips_thinking=True)
        if not named and guess and not _TOO_LONG.search(cause):
            # A temperature that the user chose is never blamed without a word from the server.
            chosen = set() if sent.get("temperature") == 1 else {"temperature"}
            suspects = sent.keys() - self.accepted - chosen
            groups = ([name for name in group if name in suspects] for group in _LEAST_NEEDED_FIRST)
            named = next(filter(None, groups), [])
        return self._without(spare or named, sent, cause) if named else None

    def _resized(self, cause: str, limit: int) -> "Dialect | None":
        if _TOO_LONG.search(cause):
            return replace(self, most_tokens=limit // 2) if limit > FEWEST_TOKENS else None
        if _TOO_SHORT.search(cause) and self.fewest_tokens <= limit < FEWEST_TOKENS // 2:
            return replace(self, fewest_tokens=max(2 * limit, 16))
        return None

    def _without(self, names: list[str], sent: dict[str, Any], cause: str) -> "Dialect":
        if "temperature" in names and sent["temperature"] != 1:
            raise InputError(f"it cannot be run at temperature {sent['temperature']:g} ({cause})")
        gone = {"logprobs" if name == "top_logprobs" else name for name in names}
        return replace(self, dropped=self.dropped | gone, rejected=self.rejected | gone)

    def caveats(self) -> tuple[str, ...]:
        found = []
        if "temperature" in self.rejected:
            found.append("The server does not let the temperature be set, so it used its own.")
        if cuts := sorted(self.rejected & _UNTRUNCATED.keys()):
            found.append(
                f"The server does not take {' or '.join(cuts)}, so its defaults may cut off "
                "rare answers."
            )
        if not self.system_role:
            found.append("The model has no system role, so that text opened the user's message.")
        return tuple(found)
