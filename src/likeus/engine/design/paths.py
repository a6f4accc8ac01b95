"""The paths that people took through a task, without their answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Floats, Ints, distinct_rows, groups_of, spans
from likeus.core.decisions import Decisions
from likeus.core.options import positions_of
from likeus.core.seeding import generator, keyed
from likeus.engine.design import feedback
from likeus.engine.design.privacy import private_texts, savable, shared_values

MAX_STEPS = 50_000
MAX_OUTCOMES = 20_000
MAX_SAVED_CELLS = 50_000_000
NEARLY_COMPLETE = 0.75
"""Where people answered this share of one list of questions, the rest was merely skipped."""
OUTCOME_KEYS = ("role", "condition", "item", "answer")
_STEP = ("role", "condition", "item", *columns.TIME)
_TYPES: dict[str, pl.DataType] = {
    str(kind): kind for kind in (pl.Int64(), pl.Float64(), pl.Boolean(), pl.String())
} | {"options": pl.List(pl.String)}


@dataclass(frozen=True, eq=False)
class DesignPaths:
    steps: pl.DataFrame
    """The paths end to end: role, condition, item, episode, round, `options` and `seen_*`."""
    starts: Ints
    lengths: Ints
    shares: Floats
    """How many people took each path."""
    outcomes: pl.DataFrame
    """`OUTCOME_KEYS`, the `outcome_*` that followed, and a `count`; linked to no path."""
    echoes: dict[str, str]
    reactive: list[str]

    @classmethod
    def learn(cls, decisions: Decisions, private: bool = True) -> "DesignPaths":
        """From the rows of one task. With `private`, fit to be handed to a stranger."""
        rows = _working_rows(decisions)
        seen = [name for name in rows.columns if name.startswith("seen_")]
        told = [n for n in rows.columns if n.startswith("outcome_") and n != "outcome_text"]
        echoes = feedback.echoes(rows, seen, told)
        reactive = feedback.reactive(rows, [name for name in seen if name not in echoes])
        # An echo's own values are answers, so only whether it was shown is kept.
        rows = rows.with_columns(
            pl.when(pl.col(name).is_not_null()).then(pl.col(name).drop_nulls().min()).alias(name)
            for name in echoes
        )
        if private:
            texts = private_texts(decisions.rows)
            rows = rows.with_columns(shared_values(rows, name, texts) for name in [*seen, *told])
        described = [*_STEP, *seen, *(["options"] if "options" in rows.columns else [])]
        paths = _paths(rows, described)
        return cls(*paths, _outcomes(rows, told), echoes, reactive)

    def arms(self, order: Sequence[str] = ()) -> list["DesignPaths"]:
        """One plan for each set of conditions that a person may meet, those of `order` first.

        Where everyone meets them all, there is one for each condition that comes first.
        """
        path = np.repeat(np.arange(len(self.starts)), self.lengths)
        steps = self.steps[spans(self.starts, self.starts + self.lengths)]
        places = {name: place for place, name in enumerate(order)}
        first = np.array([places.get(c, len(order)) for c in self.steps["condition"][self.starts]])
        sets = _arms(steps, path)
        arms = [members for _, members in groups_of(sets if np.ptp(sets) else first)]
        return [
            replace(self, starts=self.starts[m], lengths=self.lengths[m], shares=self.shares[m])
            for m in sorted(arms, key=lambda members: first[members].min())
        ]

    def state(self) -> dict[str, Any]:
        frames = {"steps": _packed(self.steps), "outcomes": _packed(self.outcomes)}
        return {name: value for name, value in vars(self).items() if name != "starts"} | frames

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "DesignPaths":
        steps, outcomes = _unpacked(state["steps"]), _unpacked(state["outcomes"])
        lengths = np.asarray(state["lengths"], dtype=np.int64)
        shares = np.asarray(state["shares"], dtype=np.float64)
        echoes = dict(state["echoes"])
        told = [name for name in outcomes.columns if name.startswith("outcome_")]
        described = {*_STEP, "options", *(n for n in steps.columns if n.startswith("seen_"))}
        if not (
            lengths.ndim == 1
            and lengths.shape == shares.shape
            and ((lengths > 0) & (lengths <= steps.height) & (shares > 0) & (shares < 1e15)).all()
            and 0 < lengths.sum() == steps.height
            and set(_STEP) <= set(steps.columns) <= described
            and all(steps.schema[name] == columns.SCHEMA[name] for name in _STEP)
            and outcomes.columns == [*OUTCOME_KEYS, *told, "count"]
            and outcomes.dtypes[:4] == [pl.String, pl.String, pl.String, pl.Int64]
            and (outcomes["count"].to_numpy() > 0).all()
            and all(n in described and s in ("choice", *told) for n, s in echoes.items())
        ):
            raise ValueError("a design does not hold together")
        reactive = [str(name) for name in state["reactive"]]
        return cls(steps, np.cumsum(lengths) - lengths, lengths, shares, outcomes, echoes, reactive)


def _working_rows(decisions: Decisions) -> pl.DataFrame:
    """The rows in order of time, in types that can be saved."""
    position = positions_of(decisions.answers, decisions.option_set, decisions.option_sets)
    rows = decisions.rows
    used = savable(rows.select("^(seen|outcome)_.*$")).get_columns()
    if "options" in rows.columns and rows["options"].count():
        used.append(rows["options"].cast(_TYPES["options"]))
    return rows.select(*_STEP, "choice", "weight", *used).with_columns(
        who=decisions.who,
        answer=decisions.answers,
        position=pl.Series(position, nan_to_null=True),
    )[decisions.order]


def _arms(steps: pl.DataFrame, who: Ints) -> Ints:
    met = steps.select("condition", who=who).unique().sort("who", "condition")
    sets = met.group_by("who", maintain_order=True).agg("condition")
    names = sets["condition"].list.eval(pl.element().fill_null("")).list.join("\x1f")
    return names.rank("dense").to_numpy().astype(np.int64)


def _paths(rows: pl.DataFrame, described: list[str]) -> tuple[pl.DataFrame, Ints, Ints, Floats]:
    who = rows["who"].to_numpy()
    step = distinct_rows(rows, described)[1]
    _, starts, lengths = np.unique(who, return_index=True, return_counts=True)
    arm = _arms(rows, who)
    kept = np.ones(len(starts), dtype=np.bool_)
    for _, members in groups_of(arm):
        sizes = lengths[members]
        own = step[spans(starts[members], starts[members] + sizes)]
        if len(np.unique(own)) <= sizes.max() <= sizes.mean() / NEARLY_COMPLETE:
            kept[members] = sizes == sizes.max()
    # Numbering paths by a hash also loses the order in which the people stood in the table.
    path = np.add.reduceat(keyed(step, np.arange(len(who)) - starts[who]), starts)
    _, first, which = np.unique(path[kept], return_index=True, return_inverse=True)
    shares = np.bincount(which, rows["weight"].fill_null(1).to_numpy()[starts[kept]])
    starts, lengths, arm = starts[kept][first], lengths[kept][first], arm[kept][first]
    chosen = np.cumsum(lengths) <= MAX_STEPS
    chosen[np.unique(arm, return_index=True)[1]] = True
    starts, lengths = starts[chosen], lengths[chosen]
    steps = rows.select(described)[spans(starts, starts + lengths)]
    return steps, np.cumsum(lengths) - lengths, lengths, np.maximum(shares[chosen], 1e-9)


def _outcomes(rows: pl.DataFrame, told: list[str]) -> pl.DataFrame:
    rows = rows.filter(pl.col("answer") >= 0) if told else rows.clear()
    if rows.height > MAX_OUTCOMES:
        rows = rows[generator("outcomes").choice(rows.height, MAX_OUTCOMES, replace=False)]
    count = pl.col("weight").fill_null(1).sum().clip(1e-9)
    return rows.group_by(*OUTCOME_KEYS, *told).agg(count=count).sort(*OUTCOME_KEYS, *told)


def _packed(frame: pl.DataFrame) -> list[dict[str, Any]]:
    packed = []
    for name, kind in frame.schema.items():
        values, codes = distinct_rows(frame, [name])
        packed.append(
            {
                "name": name,
                "type": name if name == "options" else str(kind),
                "values": values[name].to_list(),
                "codes": codes.astype(np.int32),
            }
        )
    return packed


def _unpacked(packed: list[dict[str, Any]]) -> pl.DataFrame:
    if sum(np.size(column["codes"]) for column in packed) > MAX_SAVED_CELLS:
        raise ValueError("a design is too large")
    return pl.DataFrame(
        pl.Series(column["name"], list(column["values"]), _TYPES[column["type"]]).gather(
            column["codes"]
        )
        for column in packed
    )
