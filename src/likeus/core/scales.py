"""Options for a task that nothing describes, learned from the answers in a table."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from likeus.core.errors import InputError, warn
from likeus.core.options import MAX_OPTIONS, Options, number_in
from likeus.core.spellings import Spellings
from likeus.core.words import counted, plural

GRID_POINTS = 200
FREE_TEXT = "(free text)"
"""The one option of a question that everyone answered in their own words."""
SENTENCE_WORDS = 5
MANY_ONE_OFFS = 20
_Question = tuple[str, str | None, str | None]


@dataclass(frozen=True)
class Scales:
    """The options of each (task, role, item). Items that share a scale share their options."""

    by_question: dict[_Question, Options] = field(default_factory=dict)
    spellings: Spellings = field(default_factory=Spellings, compare=False)
    """How the table spelled its names, in any of its tasks."""

    @classmethod
    def learn(cls, rows: pl.DataFrame) -> "Scales":
        answered = rows.filter(pl.col("choice").is_not_null())
        questions = (
            answered.with_columns(own=_own_words(answered))
            .group_by("task", "role", "item")
            .agg(pl.col("choice").filter(~pl.col("own")).unique())
        )
        found: dict[_Question, Options] = {}
        for (task, role), part in questions.sort("task", "role", "item").group_by(
            "task", "role", maintain_order=True
        ):
            answers = {
                item: set(labels or [FREE_TEXT])
                for item, labels in part.select("item", "choice").rows()
            }
            for items, labels in _pool(answers):
                options = _options(labels, task)
                found |= {(task, role, item): options for item in items}
        return cls(found)

    def __or__(self, other: "Scales") -> "Scales":
        return Scales(self.by_question | other.by_question, self.spellings | other.spellings)

    def options(self, task: str, role: str | None, item: str | None) -> Options | None:
        """An item that training never saw gets the scale that most of the task's items have."""
        if (known := self.by_question.get((task, role, item))) is not None:
            return known
        return self._usual.get((task, role)) or self._usual.get((task,))

    @cached_property
    def tasks(self) -> set[str]:
        return {task for task, _, _ in self.by_question}

    @property
    def all_spellings(self) -> Spellings:
        """With those of the questions and their options."""
        asked = dict(
            zip(("task", "role", "item"), zip(*self.by_question, strict=True), strict=False)
        )
        worded = (options for options in set(self.by_question.values()) if not options.numeric)
        labels = tuple(label for options in worded for label in options.labels)
        return Spellings.of(asked | {"choice": labels}) | self.spellings

    @cached_property
    def _usual(self) -> dict[tuple[str | None, ...], Options]:
        counts: dict[tuple[str | None, ...], Counter[Options]] = {}
        for question, options in self.by_question.items():
            for key in (question[:1], question[:2]):
                counts.setdefault(key, Counter())[options] += 1
        # Ties go by the labels, since the order of the questions changes on saving.
        return {
            key: max(count.items(), key=lambda entry: (entry[1], entry[0].labels))[0]
            for key, count in counts.items()
        }

    def to_json(self) -> list[dict[str, Any]]:
        questions: dict[Options, list[_Question]] = {}
        for question, options in self.by_question.items():
            questions.setdefault(options, []).append(question)
        scales: list[dict[str, Any]] = [
            {"labels": options.labels, "binned": options.binned, "questions": shared}
            | ({"typed": True} if options.typed else {})
            for options, shared in questions.items()
        ]
        return [*scales, self.spellings.to_json()] if self.spellings.labels else scales

    @classmethod
    def from_json(cls, scales: list[dict[str, Any]]) -> "Scales":
        found: dict[_Question, Options] = {}
        spellings = Spellings()
        for scale in scales:
            if "spellings" in scale:
                spellings = Spellings.from_json(scale)
                continue
            kind = {"binned": bool(scale["binned"]), "typed": bool(scale.get("typed"))}
            options = Options.of(scale["labels"], learned=True, **kind)
            for task, role, item in scale["questions"]:
                found[task, role, item] = options
        return cls(found, spellings)


def _own_words(answered: pl.DataFrame) -> pl.Series:
    """Which answers are one person's free text. Options are saved, so these must not be options."""
    choice, question = pl.col("choice"), ("task", "role", "item")
    one_off = (
        (pl.col("person").n_unique().over("task", "choice") == 1)
        & (pl.col("weight").fill_null(1).max().over("task", "choice") <= 1)
        & choice.cast(pl.Float64, strict=False).is_null()
    )
    if "options" in answered.columns:
        one_off &= pl.col("options").is_null()
    lone = pl.col("one_off")
    mostly = (choice.filter(lone).n_unique() >= MANY_ONE_OFFS) & (lone.mean() > 0.5)
    long = (choice.str.count_matches(r"\S+") >= SENTENCE_WORDS) | choice.str.contains(r"\w@\w")
    own = answered.with_columns(one_off=one_off).select(lone & (mostly.over(question) | long))
    if count := own.to_series().sum():
        warn(
            f"{counted(int(count), 'answer')} {plural(int(count), 'looks')} like one person's "
            "own words. Such answers are not options and are not learned from. Put free text in "
            "outcome_text, or give an `options` column."
        )
    return own.to_series()


def _pool(answers: dict[str | None, set[str]]) -> list[tuple[list[str | None], set[str]]]:
    """Group items by scale, widest first, so that a narrow item can join a wider one."""
    pools: list[tuple[list[str | None], set[str]]] = []
    for item, labels in sorted(answers.items(), key=lambda entry: -len(entry[1])):
        fitting = [pool for pool in pools if _same_scale(labels, pool[1])]
        if fitting:
            items, pooled = min(fitting, key=lambda pool: len(pool[1] ^ labels))
            items.append(item)
            pooled |= labels
        else:
            pools.append(([item], set(labels)))
    return pools


def _same_scale(labels: set[str], pooled: set[str]) -> bool:
    mine, theirs = _numbers(labels), _numbers(pooled)
    if mine is None or theirs is None:
        return mine is None and theirs is None and 2 * len(labels & pooled) > len(labels)
    overlap = min(mine[-1], theirs[-1]) - max(mine[0], theirs[0])
    whole = max(mine[-1], theirs[-1]) - min(mine[0], theirs[0])
    # A yes/no item coded 0 and 1 lies inside a 0-100 scale without being on it.
    return overlap >= whole / 2 or (labels <= pooled and len(pooled) <= 11)


def _numbers(labels: set[str]) -> list[float] | None:
    numbers = [number for label in labels if (number := number_in(label)) is not None]
    return sorted(numbers) if len(numbers) == len(labels) else None


def _options(labels: set[str], task: str) -> Options:
    numbers = _numbers(labels)
    if numbers is None:
        if len(labels) > MAX_OPTIONS:
            raise InputError(
                f"Task '{task}' has {len(labels):,} different answers, and the limit is "
                f"{MAX_OPTIONS:,}. Free text belongs in the column outcome_text."
            )
        return Options.of(sorted(labels), learned=True)
    if len(numbers) <= GRID_POINTS:
        return Options.of(numbers, learned=True)
    # Quantiles, because equal steps would put most of a skewed answer into a few cells.
    grid = np.quantile(numbers, np.linspace(0, 1, GRID_POINTS), method="nearest")
    return Options.of(np.unique(grid).tolist(), learned=True, binned=True)
