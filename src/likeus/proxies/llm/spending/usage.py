"""What a run has asked of one model, and what the server said of itself."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from likeus.core.errors import warn
from likeus.proxies.llm.backends.calls import Call, Reply
from likeus.proxies.llm.spending.prices import Price, Tokens


@dataclass
class Usage:
    calls: int = 0
    """Requests made in this run, those that failed included."""
    reused: int = 0
    tokens: dict[bool, Tokens] = field(default_factory=lambda: defaultdict(Tokens))
    """By whether they went in a batch."""
    longest_overrun: int = 0
    """The most tokens billed for a reply that its limit did not hold."""
    served: set[str] = field(default_factory=set)
    dates: set[str] = field(default_factory=set)
    sent: Counter[str] = field(default_factory=Counter)
    """How many replies were asked for with each set of settings."""
    caveats: set[str] = field(default_factory=set)
    planned: dict[str, dict[bytes, Call]] = field(default_factory=lambda: defaultdict(dict))
    """In a dry run, the calls that were not made, by purpose."""
    _met: set[bytes] = field(default_factory=set)
    _warned: set[str] = field(default_factory=set)

    def paid(self, tokens: Tokens, batch: bool = False) -> None:
        self.calls += 1
        self.tokens[batch] = self.tokens[batch].plus(tokens)

    def cost(self, price: Price) -> float:
        return sum(price.of(tokens, batch) for batch, tokens in self.tokens.items())

    def found(self, cached: Iterable[bytes], wanted: Iterable[bytes]) -> None:
        """A reply that this run has already met, or paid for, is not counted as saved."""
        self.reused += len(set(cached) - self._met)
        self._met.update(wanted)

    def saw(self, replies: Iterable[Reply]) -> None:
        """Replies from the cache count too: they say when and how they were got."""
        kinds = Counter(
            (r.served, r.date, r.sent, *r.caveats) for r in replies if r.finish != "rejected"
        )
        for (served, date, sent, *caveats), count in kinds.items():
            self.served.add(served)
            self.dates.add(date)
            self.sent[sent] += count
            self.caveats.update(caveats)
        self.served.discard("")

    def warn(self, name: str) -> None:
        for caveat in sorted(self.caveats - self._warned):
            warn(f"{name}: {caveat}")
        self._warned |= self.caveats
