"""What a run has asked of one model, and what the server said of itself."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from likeus.core.errors import warn
from likeus.proxies.llm.backends.calls import Call, Reply


@dataclass
class Usage:
    calls: int = 0
    """Requests made in this run, those that failed included."""
    reused: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    served: set[str] = field(default_factory=set)
    dates: set[str] = field(default_factory=set)
    sent: Counter[str] = field(default_factory=Counter)
    """How many replies were asked for with each set of settings."""
    caveats: set[str] = field(default_factory=set)
    planned: dict[str, dict[bytes, Call]] = field(default_factory=lambda: defaultdict(dict))
    """In a dry run, the calls that were not made, by purpose."""
    _met: set[bytes] = field(default_factory=set)
    _warned: set[str] = field(default_factory=set)

    def paid(self, input_tokens: int, output_tokens: int) -> None:
        self.calls += 1
        self.input_tokens += input_tokens
        self.output_tokens += output_tokens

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
