"""Does a twin use this person's context? The same answers, predicted from altered contexts."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from likeus.core.decisions import Decisions
from likeus.core.errors import InputError
from likeus.core.guesses import guess_columns

INTERVIEW = "trait_interview"
TOPIC = "seen_topic"
_BETWEEN_TURNS = "\n\n"


@dataclass(frozen=True)
class TwinCases:
    """Each case is one person on one topic. Its `person` is the case's own name.

    `real_person` says whom it belongs to, and `topic` what each row is about.
    """

    context: pl.DataFrame
    targets: pl.DataFrame

    @classmethod
    def of(cls, decisions: Decisions, asked: pl.Series, reorder: bool) -> Self:
        """The context is what came before a case's first target; with `reorder`, all the rest."""
        rows = decisions.rows.with_columns(asked=asked, real_person="person")[decisions.order]
        topic = pl.col(TOPIC).cast(pl.String) if TOPIC in rows.columns else pl.lit(None)
        rows = rows.filter(pl.col("choice").is_not_null()).with_row_index("place")
        rows = rows.with_columns(topic=pl.coalesce(topic, "task"))
        case = pl.struct("person", "topic").rank("dense").cast(pl.String)
        targets = rows.filter("asked").with_columns(case=case)
        if targets.is_empty():
            raise InputError("None of the held-out people answered a question that is asked.")
        starts = targets.group_by("real_person", "case").agg(first=pl.col("place").min())
        shown = ~pl.col("asked") if reorder else pl.col("place") < pl.col("first")
        context = rows.join(starts, on="real_person").filter(shown).sort("case", "place")
        context, targets = (part.with_columns(person="case") for part in (context, targets))
        return cls(context.select(targets.columns), targets)

    @property
    def demographics(self) -> list[str]:
        return [c for c in self.targets.columns if c.startswith("trait_") and c != INTERVIEW]

    @property
    def has_interview(self) -> bool:
        return INTERVIEW in self.targets.columns and self.targets[INTERVIEW].is_not_null().any()

    def shortened(self, share: float) -> Self:
        """The latest of the earlier answers, and the first turns of an interview.

        With none of them goes the guess of a twin, which knew them.
        """
        later = pl.int_range(pl.len(), 0, -1).over("person")
        context = self.context.filter(later <= (pl.len().over("person") * share).ceil())
        guesses = [] if share else guess_columns(self.targets.columns)
        shorter = replace(self, context=context)._with(*(pl.when(False).then(g) for g in guesses))
        if not self.has_interview:
            return shorter
        turns = pl.col(INTERVIEW).str.split(_BETWEEN_TURNS)
        kept = turns.list.head((turns.list.len().fill_null(0) * share).ceil().cast(pl.Int64))
        return shorter._with(kept.list.join(_BETWEEN_TURNS).replace("", None))

    def without_demographics(self) -> Self:
        return self._with(*(pl.when(False).then(name).alias(name) for name in self.demographics))

    def swapped(self) -> Self | None:
        """Each case gets the context, traits and guesses of the next on its topic and condition."""
        firsts = self.targets.unique("person", keep="first", maintain_order=True)
        following = pl.col("person").shift(-1).fill_null(pl.col("person").first())
        pairs = firsts.select("person", donor=following.over("topic", "condition"))
        pairs = pairs.filter(pl.col("person") != pl.col("donor"))
        if pairs.is_empty():
            return None
        traits = firsts.select("^trait_.*$", donor="person")
        context = pairs.join(
            self.context, left_on="donor", right_on="person", maintain_order="left_right"
        )
        targets = self.targets.select(pl.exclude("^trait_.*$"))
        targets = targets.join(pairs.join(traits, on="donor"), on="person", maintain_order="left")
        if guesses := guess_columns(targets.columns):
            asked = ["donor", "task", "role", "item", "episode", "round"]
            theirs = self.targets.rename({"person": "donor"}).select(*asked, *guesses)
            targets = targets.drop(guesses).join(
                theirs.unique(asked, keep="first"),
                asked,
                "left",
                nulls_equal=True,
                maintain_order="left",
            )
        return replace(self, context=context.drop("donor"), targets=targets.drop("donor"))

    def by_topic(self) -> tuple[Self, Self] | None:
        """With context from the case's own topic alone, and from other topics alone.

        In a table of one topic, each item that was asked before counts as a topic.
        """
        cases = self._item_by_item() if self._has_one_topic else self
        if cases is None:
            return None
        own = cases.targets.select("person", own="topic").unique()
        context = cases.context.join(own, on="person", maintain_order="left")
        same = pl.col("topic") == pl.col("own")
        inside = replace(cases, context=context.filter(same).drop("own"))
        outside = replace(cases, context=context.filter(~same).drop("own"))
        if not cases.has_interview:
            return (inside, outside) if outside.context.height else None
        told = pl.concat([self.context, self.targets]).unique(
            ["real_person", "topic"], keep="first"
        )
        others = told.select("real_person", INTERVIEW, other="topic").sort("other")
        targets = cases.targets.drop(INTERVIEW).join(
            others, on="real_person", maintain_order="left_right"
        )
        targets = targets.filter(pl.col("other") != pl.col("topic")).drop("other")
        targets = targets.unique("place", keep="first", maintain_order=True)
        if targets.is_empty():
            return None
        kept = inside.targets.filter(pl.col("place").is_in(targets["place"].implode()))
        return replace(inside, targets=kept), replace(outside, targets=targets)

    @property
    def _has_one_topic(self) -> bool:
        return pl.concat([self.context["topic"], self.targets["topic"]]).n_unique() == 1

    def _item_by_item(self) -> Self | None:
        asked_before = self.targets.join(self.context, on=["person", "item"], how="semi")
        if self.has_interview or asked_before.is_empty():
            return None
        # A few items for each person keep the copies of their context small.
        asked_before = asked_before.sort("place")
        draw = pl.Series(np.random.default_rng(0).random(asked_before.height))
        targets = asked_before.with_columns(draw=draw)
        targets = targets.filter(pl.col("draw").rank().over("person") <= 8).drop("draw")
        renamed = {"person": pl.format("{} {}", "person", "asks"), "topic": pl.col("item")}
        items = targets.select("person", asks="item").unique(maintain_order=True)
        context = items.join(self.context, on="person", maintain_order="left_right")
        return replace(
            self,
            context=context.with_columns(**renamed).drop("asks"),
            targets=targets.with_columns(asks="item").with_columns(**renamed).drop("asks"),
        )

    def _with(self, *changed: pl.Expr) -> Self:
        context, targets = (rows.with_columns(changed) for rows in (self.context, self.targets))
        return replace(self, context=context, targets=targets)


def usual_targets(decisions: Decisions) -> tuple[pl.Series, bool, str]:
    """Which rows to ask about, whether the context may come after them, and the same in words."""
    rows = decisions.rows
    tasks = [decisions.rulebook.task(name) for name in rows["task"].unique()]
    if len(tasks) == 1 and (own := getattr(tasks[0], "targets", None)):
        asked, words = own()
        return rows.select(asked.fill_null(False)).to_series(), False, words
    if rows["episode"].drop_nulls().n_unique() > 1:
        last = (pl.col("episode") == pl.col("episode").max().over("person")).fill_null(False)
        return rows.select(last).to_series(), False, "each person's last episode"
    if rows["round"].is_null().all() and rows["item"].n_unique() >= 4:
        numbers = rows["item"].cast(pl.Int64, strict=False)
        numbers = rows["item"].rank("dense") if numbers.has_nulls() else numbers
        return (numbers % 4 == 0).fill_null(False), True, "every fourth item"
    rows = rows.with_columns(place=np.argsort(decisions.order))
    late = pl.col("place").rank().over("person") > 0.75 * pl.len().over("person")
    return rows.select(late).to_series(), False, "the last quarter of each person's answers"
