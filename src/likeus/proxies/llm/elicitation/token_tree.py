"""Options' probabilities from a server that lists only its likeliest next tokens."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from likeus.core.arrays import Floats
from likeus.proxies.llm.backends.calls import Reply
from likeus.proxies.llm.layout import OptionLayout, folded

Top = list[tuple[str, float]]
CLOSE_ENOUGH = 0.01
"""The share of the valid probability that may be left on branches that were not followed."""
BRANCHES_AT_ONCE = 16
LEAST_UNLISTED = 1e-9
_END = re.compile(r"|<[|\uff5c].*[|\uff5c]>|</s>|<eos>|<end_of_turn>|\n.*", re.DOTALL)
_WHOLE_TOKEN = re.compile(r"\d{1,3}")


class OptionChances(NamedTuple):
    chances: Floats
    """Of a reply that is each option. Their sum is the share on valid options."""
    guessed: float = 0.0
    """How much of that sum the server's lists did not pin down."""
    by_first_words: bool = False
    """A reply counts as the option that it starts with, whatever follows."""


def is_end(token: str) -> bool:
    return bool(_END.fullmatch(token))


def lists_along(prefix: str, reply: Reply) -> dict[str, Top]:
    """What may follow each start of a reply that continued `prefix`."""
    found: dict[str, Top] = {}
    for token, top in reply.positions or ():
        if top:
            found.setdefault(prefix, top)
        prefix += token
    if not found and not reply.text.removeprefix(prefix) and reply.finish == "stop":
        # Some servers list nothing where the model drew its end token.
        found[prefix] = [("", 0.0)]
    return found


def merges_digits(lists: Mapping[str, Top]) -> bool:
    """Whether numbers of up to three digits are single tokens, so that "10" cannot become "100"."""
    splits = any(
        _WHOLE_TOKEN.fullmatch(folded(start) + token) and token and score > math.log(0.01)
        for start, top in lists.items()
        if folded(start)
        for token, score in top
    )
    return not splits and any(re.fullmatch(r" ?\d\d+", token) for token, _ in lists[""])


class Walk:
    """Follows every token that may still become an option, as far as `lists` reach.

    With `to_the_end`, an option counts only when the reply ends there. Without, it counts as soon
    as it can become no other, which needs no further calls where options are single tokens.
    """

    def __init__(
        self, layout: OptionLayout, lists: Mapping[str, Top], temperature: float, to_the_end: bool
    ) -> None:
        self.layout, self.temperature, self.to_the_end = layout, temperature, to_the_end
        self.found = np.zeros(len(layout.options))
        self.open: dict[str, float] = {}
        """Starts of replies whose next token is not known, with their chances."""
        self._unlisted: list[tuple[str, float, float]] = []
        self._merged = merges_digits(lists)
        waiting = [("", 1.0)]
        while waiting:
            start, chance = waiting.pop()
            if start in lists:
                waiting += self._follow(start, chance, lists[start])
            else:
                self.open[start] = self.open.get(start, 0.0) + chance

    def doubt(self, trusting_merges: bool = False) -> float:
        """The share of what may be valid that lies on open branches."""
        every = sum(self.open.values())
        if trusting_merges:
            doubtful = sum(c for start, c in self.open.items() if not self._is_whole_number(start))
            return doubtful / ((self.found.sum() + every) or 1.0)
        return float(every / ((self.found.sum() + every) or 1.0))

    def branches(self) -> list[str]:
        """The open branches most worth a call; none once the rest cannot matter."""
        left, chosen = sum(self.open.values()), []
        for start in sorted(self.open, key=self.open.__getitem__, reverse=True):
            if left <= CLOSE_ENOUGH * self.found.sum():
                break
            chosen.append(start)
            left -= self.open[start]
        return chosen[:BRANCHES_AT_ONCE]

    def estimate(self) -> OptionChances:
        """An option that no list shows is below the last entry, and not impossible."""
        chances, guessed = self.found.copy(), 0.0
        for start, chance in self.open.items():
            if self._is_whole_number(start) and not self.to_the_end:
                chances[self.layout.complete[folded(start)]] += chance
                continue
            options = self.layout.begun[folded(start)]
            chances[options] += chance / len(options)
            guessed += chance
        listed = 1 - sum(chance for _, chance, _ in self._unlisted)
        valid, shown = chances.sum() / max(listed, LEAST_UNLISTED), chances > 0
        for start, chance, ceiling in self._unlisted:
            if unseen := [i for i in self.layout.begun[folded(start)] if not shown[i]]:
                each = min(chance * min(valid, 1.0) / len(unseen), ceiling)
                chances[unseen] += each
                guessed += each * len(unseen)
        return OptionChances(chances, guessed / (chances.sum() or 1.0), not self.to_the_end)

    def _is_whole_number(self, start: str) -> bool:
        text, labels = folded(start), self.layout.options.labels
        whole = (_WHOLE_TOKEN.fullmatch(labels[i]) for i in self.layout.begun[text])
        return self._merged and text in self.layout.complete and all(whole)

    def _follow(self, start: str, chance: float, top: Top) -> list[tuple[str, float]]:
        complete, begun = self.layout.complete, self.layout.begun
        shares, unlisted = _tempered(top, self.temperature)
        self._unlisted.append((start, chance * unlisted, chance * min(shares)))
        here, onward = complete.get(folded(start)), []
        for (token, _), share in zip(top, shares, strict=True):
            text, newline, _ = ("" if is_end(token) else token).partition("\n")
            grown = folded(start + text)
            if newline or not text:
                option = complete.get(grown)
            elif grown not in begun:
                goes_on = self.to_the_end or text[0].isalnum()
                option = None if goes_on else here
            elif not self.to_the_end and grown in complete and len(begun[grown]) == 1:
                option = complete[grown]
            else:
                onward.append((start + text, chance * share))
                continue
            if option is not None:
                self.found[option] += chance * share
        return onward


def _tempered(top: Top, temperature: float) -> tuple[list[float], float]:
    """Each listed token's share, and what is left. Servers list them as at temperature 1."""
    scores = np.array([score for _, score in top])
    left = max(1 - float(np.exp(scores).sum()), LEAST_UNLISTED)
    weights = np.exp((scores - scores.max()) / max(temperature, 1e-4))
    # What is left is taken to be tokens as likely as the last listed, or as itself if it is less.
    each = min(math.exp(scores.min()), left)
    rest = left / each * math.exp(min(math.log(each) - scores.max(), 0) / max(temperature, 1e-4))
    total = weights.sum() + rest
    return (weights / total).tolist(), float(rest / total)
