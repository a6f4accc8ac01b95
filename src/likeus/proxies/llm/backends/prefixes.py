"""Marking the starts that prompts share, which a server can then cache and bill for less."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from likeus.proxies.llm.backends.calls import Call, Messages

SHORTEST_PREFIX = 2000
"""In characters. No maker caches a shorter one."""
MOST_REMEMBERED = 10**6
_PARAGRAPH_START = re.compile(r"\S[ \t]*\n\n+(?=\S)")


class SharedPrefixes:
    """Writing to a server's cache costs extra, so only a start that recurs is marked."""

    def __init__(self) -> None:
        self._met: Counter[int] = Counter()

    def marked(self, calls: Sequence[Call]) -> list[Call]:
        if len(self._met) > MOST_REMEMBERED:
            self._met.clear()
        starts = {messages: _starts(messages) for messages in {call.messages for call in calls}}
        self._met.update(start for call in calls for start in starts[call.messages].values())
        ends = {messages: self._ends(found) for messages, found in starts.items()}
        return [call._replace(shared=ends[call.messages]) for call in calls]

    def _ends(self, starts: Mapping[int, int]) -> tuple[int, ...]:
        """Where other prompts part from this one. Servers take only a few marks."""
        counts = [*(self._met[start] for start in starts.values()), 1]
        ends = [end for end, (n, after) in zip(starts, pairwise(counts), strict=True) if n > after]
        return tuple(sorted({*ends[:1], *ends[-2:]}))


def marked_blocks(call: Call, mark: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The last message in blocks. Each paragraph is one, so that equal starts are split alike."""
    text = call.messages[-1][1]
    ends = [end for end in _paragraph_ends(text) if end <= call.shared[-1]]
    return [
        {"type": "text", "text": text[start:end], **(mark if end in call.shared else {})}
        for start, end in pairwise([0, *ends, len(text)])
    ]


def _paragraph_ends(text: str) -> list[int]:
    return [match.end() for match in _PARAGRAPH_START.finditer(text)]


def _starts(messages: Messages) -> dict[int, int]:
    """For each paragraph's end that is far enough in, a hash of the prompt up to there."""
    earlier, (role, text) = messages[:-1], messages[-1]
    before = sum(len(said) for _, said in earlier)
    if role != "user" or before + len(text) < SHORTEST_PREFIX:
        return {}
    found, start = {}, hash(earlier)
    for first, end in pairwise([0, *_paragraph_ends(text)]):
        start = hash((start, text[first:end]))
        if before + end >= SHORTEST_PREFIX:
            found[end] = start
    return found
