"""What became of the questions: answers that are missing, and what order and wording changed."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from likeus.core import columns
from likeus.core.arrays import Floats
from likeus.core.options import Options
from likeus.core.seeding import generator
from likeus.proxies.llm.backends.calls import Reply
from likeus.proxies.llm.layout import layouts
from likeus.proxies.llm.settings import Method

Cell = tuple[str | None, ...]
MISSING = ("refused", "cut off", "unreadable", "empty")
CHANCE_DRAWS = 200
TELLING_DRAWS = 16
"""So many draws that only repeat an earlier one are worth a warning."""


class Elicited(NamedTuple):
    """What one prompt gave."""

    method: Method
    paraphrase: int
    rotation: int
    status: str
    """One of `MISSING`, or else `answered`, or `planned` in a dry run."""
    answer: int | Floats | None
    """The option that was drawn, or every option's chance."""
    reply: Reply
    tries: int = 1
    valid: float | None = None
    """The share of the probability that fell on the options, before renormalising."""
    guessed: float = 0.0
    prompt: int = 0
    """A hash, where the answer was written."""


@dataclass
class _AnswerCounts:
    """Answers by paraphrase, rotation and option."""

    weights: Floats
    sampled: bool = False


@dataclass
class _CellTally:
    statuses: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    methods: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    retried: float = 0.0
    scored: float = 0.0
    valid: float = 0.0
    guessed: float = 0.0
    unanswered: int = 0
    draws: int = 0
    texts: dict[int, str] = field(default_factory=dict)
    """The first answer that was sampled for each prompt."""
    varied: bool = False
    """Whether a later one differed."""
    sums: dict[Options, _AnswerCounts] = field(default_factory=dict)


class AnswerTally:
    def __init__(self) -> None:
        self._cells: dict[Cell, _CellTally] = defaultdict(_CellTally)

    def add(
        self,
        cell: Cell,
        options: Options,
        paraphrases: int,
        readings: list[Elicited],
        answers: float | None = None,
    ) -> None:
        """Readings that together stand for `answers` answers, or for one each."""
        tally = self._cells[cell]
        if options not in tally.sums:
            tally.sums[options] = _AnswerCounts(
                np.zeros((paraphrases, len(layouts(options)), len(options)))
            )
        sums = tally.sums[options]
        weight = 1.0 if answers is None else answers / len(readings)
        for reading in readings:
            method, paraphrase, rotation, status, answer, reply, tries, valid, guessed, _ = reading
            tally.statuses[status] += weight
            tally.methods[method] += weight
            tally.retried += weight * (tries > 1)
            if isinstance(answer, int):
                sums.weights[paraphrase, rotation, answer] += weight
                sums.sampled = True
                tally.draws += 1
                tally.varied |= tally.texts.setdefault(reading.prompt, reply.text) != reply.text
            elif answer is not None:
                sums.weights[paraphrase, rotation] += weight * answer
            if valid is not None:
                tally.scored += weight
                tally.valid += weight * valid
                tally.guessed += weight * guessed

    def add_unanswered(self, cell: Cell, rows: int) -> None:
        """Rows to predict for which every reading was missing."""
        self._cells[cell].unanswered += rows

    def cells(self) -> list[dict[str, Any]]:
        """One record for each task, role, condition and item."""
        return [
            dict(zip(columns.CELL, cell, strict=True)) | _figures([tally])
            for cell, tally in sorted(self._cells.items(), key=lambda entry: str(entry[0]))
        ]

    def overall(self) -> dict[str, Any]:
        return _figures(list(self._cells.values()))


def _figures(tallies: list[_CellTally]) -> dict[str, Any]:
    def total(status: str) -> int:
        return round(sum(tally.statuses.get(status, 0) for tally in tallies))

    methods: dict[str, float] = defaultdict(float)
    for tally in tallies:
        for method, count in tally.methods.items():
            methods[method] += count
    scored = sum(tally.scored for tally in tallies)
    parts = [(options, sums) for tally in tallies for options, sums in tally.sums.items()]
    order = _mean([_first_place(options, sums) for options, sums in parts])
    wording = _mean([_paraphrase_change(options, sums) for options, sums in parts])
    return {
        "asked": round(sum(methods.values())),
        "missing": sum(map(total, MISSING)),
        **{status.replace(" ", "_"): total(status) for status in MISSING},
        "retried": round(sum(tally.retried for tally in tallies)),
        "unanswered_rows": sum(tally.unanswered for tally in tallies),
        "identical_draws": _identical_draws(tallies),
        "methods": {method: round(count) for method, count in sorted(methods.items())},
        "valid_share": sum(tally.valid for tally in tallies) / scored if scored else None,
        "guessed_share": sum(tally.guessed for tally in tallies) / scored if scored else None,
        "order_bias": order and order[0],
        "order_bias_by_chance": order and order[1],
        "paraphrase_change": wording and wording[0],
        "paraphrase_change_by_chance": wording and wording[1],
    }


def _identical_draws(tallies: list[_CellTally]) -> int:
    """All of them, if no prompt ever got two different replies and many had the chance."""
    repeats = 0
    for tally in tallies:
        one_reply = len(set(tally.texts.values())) == 1
        repeats += tally.draws - (1 if one_reply else len(tally.texts))
    telling = repeats >= TELLING_DRAWS and not any(tally.varied for tally in tallies)
    return sum(tally.draws for tally in tallies) if telling else 0


_Measure = tuple[float, float, float] | None
"""A figure, the size that sampling alone would give it on average, and its number of answers."""


def _mean(measures: list[_Measure]) -> tuple[float, float] | None:
    found = np.array([measure for measure in measures if measure])
    if not len(found):
        return None
    value, by_chance = np.average(found[:, :2], axis=0, weights=found[:, 2])
    return float(value), float(by_chance)


def _first_place(options: Options, sums: _AnswerCounts) -> _Measure:
    """How much more often an option is chosen when it is listed first than when it is not."""
    by_rotation = sums.weights.sum(axis=0)
    used = np.flatnonzero(by_rotation.sum(axis=1))
    firsts = [layouts(options)[rotation].order[0] for rotation in used]
    if len(set(firsts)) < 2:
        return None

    def gain(shares: Floats) -> Floats:
        of_firsts = shares[..., firsts]
        when_first = np.diagonal(of_firsts, axis1=-2, axis2=-1)
        otherwise = (of_firsts.sum(axis=-2) - when_first) / (len(used) - 1)
        return np.asarray((when_first - otherwise).mean(axis=-1))

    return _against_chance(gain, by_rotation[used], sums.sampled)


def _paraphrase_change(options: Options, sums: _AnswerCounts) -> _Measure:
    """The mean distance between two paraphrases' answers, from 0 to 1.

    It is the Wasserstein distance as a share of the range on a scale, and else total variation.
    """
    by_paraphrase = sums.weights.sum(axis=1)
    by_paraphrase = by_paraphrase[by_paraphrase.sum(axis=1) > 0]
    if len(by_paraphrase) < 2:
        return None
    first, second = np.array(list(combinations(range(len(by_paraphrase)), 2))).T
    rising = np.argsort(options.positions)

    def distance(shares: Floats) -> Floats:
        gaps = shares[..., first, :] - shares[..., second, :]
        if not (options.ordered or options.numeric):
            return np.asarray(np.abs(gaps).sum(axis=-1).mean(axis=-1) / 2)
        moved = np.abs(gaps[..., rising].cumsum(axis=-1))[..., :-1]
        return np.asarray((moved @ np.diff(options.positions[rising])).mean(axis=-1))

    return _against_chance(distance, by_paraphrase, sums.sampled)


def _against_chance(measure: Callable[[Floats], Floats], groups: Floats, sampled: bool) -> _Measure:
    sizes = groups.sum(axis=1)
    by_chance = 0.0
    if sampled:
        counts, pooled = np.maximum(sizes.round(), 1).astype(int), groups.sum(axis=0) / sizes.sum()
        alike = generator("chance").multinomial(counts, pooled, (CHANCE_DRAWS, len(counts)))
        by_chance = float(np.abs(measure(alike / counts[:, None])).mean())
    return float(measure(groups / sizes[:, None])), by_chance, float(sizes.sum())
