"""What is asked of a model, what comes back, and what can go wrong."""

import json
from collections.abc import Callable
from typing import Literal, NamedTuple

Messages = tuple[tuple[str, str], ...]
"""Each message's role and text. A last message from the assistant is to be continued."""
Position = tuple[str, list[tuple[str, float]]]
"""The token that was drawn, and the likeliest tokens there with their log-probabilities."""
TOKENS_AROUND_A_MESSAGE = 40
THINKS = "The model thinks before it answers, and those tokens are billed."


class Call(NamedTuple):
    messages: Messages
    limit: int
    """The most tokens to write."""
    draw: str = ""
    """What tells this draw from others with the same prompt, so that N samples are N draws."""
    temperature: float = 1.0
    top: int = 0
    """How many log-probabilities are wanted at each token."""
    spellings: tuple[str, ...] = ()
    """Whole replies to score, for a model that runs here."""
    schema: str = ""
    """The JSON schema of the reply, for a server that has structured output."""
    shared: tuple[int, ...] = ()
    """Where in the last message a start ends that other calls have too."""

    @property
    def likely_input_tokens(self) -> int:
        return sum(len(text) // 4 + 4 for _, text in self.messages) + 3

    @property
    def most_input_tokens(self) -> int:
        """No tokenizer makes more than one token of a byte."""
        sizes = (len(text.encode()) + TOKENS_AROUND_A_MESSAGE for _, text in self.messages)
        return sum(sizes) + len(self.schema)


class Reply(NamedTuple):
    text: str = ""
    finish: Literal["stop", "cut off", "refused", "rejected", "planned"] = "stop"
    """`rejected`: the server will not continue a message. `planned`: no call was made."""
    reasoning: str = ""
    positions: list[Position] | None = None
    scores: list[float] | None = None
    """The probability of each of the call's spellings."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    served: str = ""
    """The model's version, as the server names it."""
    sent: str = "{}"
    """The settings that were really sent, as JSON."""
    date: str = ""
    caveats: tuple[str, ...] = ()
    cache_tokens: tuple[int, int] = (0, 0)
    """Of the input tokens, those read from the server's cache and those written to it."""

    @property
    def thought(self) -> bool:
        """Whether the model thought first, or spent all its tokens on thinking."""
        blank = self.finish == "cut off" and not self.text.strip()
        shown = bool(self.reasoning) or "</think>" in self.text or "<think" in self.text
        return shown or blank or THINKS in self.caveats

    def to_json(self) -> str:
        """Without `cache_tokens`, which matter only when the reply is paid for."""
        return json.dumps(self[:-1], separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> "Reply":
        return cls(*json.loads(text))


class Fault(Exception):
    """A request failed, in a way that may pass or that another request may avoid."""

    def __init__(
        self,
        cause: str,
        *,
        wait: float | None = None,
        rejected: bool = False,
        status: int | None = None,
        billed: bool = False,
        unreachable: bool = False,
    ) -> None:
        super().__init__(cause)
        self.wait = wait
        """The seconds that the server asked for."""
        self.rejected = rejected
        """The server will never take this request as it is."""
        self.status = status
        self.billed = billed
        """The server may have done the work."""
        self.unreachable = unreachable


def seed_of(key: bytes) -> int:
    """A call's seed, from its key in the cache."""
    return int.from_bytes(key[:4]) >> 1


Request = Callable[[], Reply]
Meter = Callable[[Call, int, Request], Reply]
"""Makes a request of so many tokens within the budget, and repeats it while its fault may pass."""
