"""Ranking agents by their messages, put in place of those that the logged people really got."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Bools, Floats, Ints, distinct_rows, groups_of
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError
from likeus.core.proxy import checked_predict
from likeus.core.seeding import generator
from likeus.engine.rank.progress import stages
from likeus.engine.rank.ranking import MEASURES, AgentLog, Estimate, Fit, next_error
from likeus.engine.rank.similarity import novelty, styles, texts_in
from likeus.engine.standin import StandIn
from likeus.engine.workers import spread
from likeus.stats.resampling import NORMAL, jackknife
from likeus.text.known import KnownTexts

GROUPS = 5
STYLES = 4
MOST_BOTS_LEFT_OUT = 4
MOST_PAIRS = 20_000
LEAST_REACH = 0.15
SHUFFLES = 4
SLOPE_PRIOR_SD = 0.5
"""How far from 1 the ratio of real to predicted effects may be, before the log is seen."""
Messages = pl.DataFrame | Callable[[dict[str, Any]], object]
"""What an agent sends: a table of messages, or a function from a logged moment to a text."""


@dataclass(frozen=True, eq=False)
class MessageRanking:
    log: AgentLog
    fit: Fit
    seed: int

    @cached_property
    def decisions(self) -> Decisions:
        """The log without the agents' names, so that the model must explain it by the messages."""
        unnamed = self.log.decisions.rows.with_columns(condition=pl.lit(None, pl.String))
        return replace(self.log.decisions, rows=unnamed)

    @cached_property
    def seen(self) -> list[str]:
        """What an agent may change: its text columns, the longest first, and then the others."""
        rows = self.decisions.rows
        names = [name for name in rows.columns if name.startswith("seen_")]
        if not names:
            raise InputError("The log has no messages. Name their column with --seen.")
        lengths = rows.select(pl.col(names).cast(pl.String).str.len_chars().mean().fill_null(0))
        return sorted(names, key=lambda name: (rows[name].dtype != pl.String, -lengths[name][0]))

    def estimates(self, agents: Mapping[str, Messages | None], baseline: str) -> list[Estimate]:
        """None stands for an agent in the log. New ones take over the baseline's conversations."""
        log = self.log
        found = [log.observed(name, log.under(name)) for name, a in agents.items() if a is None]
        setting = (
            log.under(baseline) if agents[baseline] is None else np.ones(len(log.groups), bool)
        )
        new = {n: self._swaps(n, sent, setting) for n, sent in agents.items() if sent is not None}
        if not new:
            return found
        changed = [name for name in self.seen if any(name in t.columns for _, t in new.values())]
        unlike = self._unlike(new, changed)
        effects, unseen, credited = self._by_group(new, changed, unlike)
        slope, slope_error = calibration_slope(
            log.measures[:, 0] - unseen, credited, self.decisions.weights
        )
        rates = log.means_without_each_group(setting)[:, 0]
        texts = _joined(self.decisions.rows, changed)
        style = styles(texts, STYLES, self.seed)
        calibration = self._miscalibration(unseen, style)
        error, usual, reach = self._left_out(texts, style)
        for name, (places, sent) in new.items():
            distance = novelty(_joined(self.decisions.rows[places].update(sent), changed), texts)
            # Beyond every test, the log says nothing, and the interval opens towards 0 to 1.
            own = np.hypot(calibration, error * distance / usual) + max(distance - reach, 0) / 2
            # Nor does it say anything of messages unlike its own, so they could do anything.
            share = float(unlike[name].mean())
            own = np.hypot(np.hypot(own, share), slope_error * np.mean(effects[name]))
            figures = np.full((log.count, len(MEASURES)), np.nan)
            figures[:, 0] = (rates + slope * np.array(effects[name])).clip(0, 1)
            value, shared = figures.mean(axis=0), jackknife(figures)
            estimate = Estimate(name, "conditioned", value, value * 0 + own, shared)
            found.append(replace(estimate, distance=distance / reach, unlike=share))
        return found

    def _unlike(
        self, new: Mapping[str, tuple[Ints, pl.DataFrame]], changed: list[str]
    ) -> dict[str, Bools]:
        rows = self.decisions.rows
        known = KnownTexts.learn(texts_in(rows, changed))
        return {
            name: known.unlike(texts_in(rows[places].update(sent), changed))
            if known
            else np.zeros(len(places), dtype=np.bool_)
            for name, (places, sent) in new.items()
        }

    def _swaps(self, name: str, sent: Messages, setting: Bools) -> tuple[Ints, pl.DataFrame]:
        """Logged rows, and for each what the agent would have shown there."""
        rng = generator(self.seed, "swaps")
        places = rng.permutation(np.flatnonzero(setting))[:MOST_PAIRS]
        if not isinstance(sent, pl.DataFrame):
            return places, self._called(name, sent, places)
        given = {c: c if c in self.seen else f"seen_{c}" for c in sent.columns}
        shown = {column: seen for column, seen in given.items() if seen in self.seen}
        if not shown and sent.width == 1:
            shown = {sent.columns[0]: self.seen[0]}
        if not shown or sent.is_empty():
            wanted = ", ".join(seen.removeprefix("seen_") for seen in self.seen)
            raise InputError(f"{name} needs one row for each message, in a column of: {wanted}.")
        table = sent.select(self._typed(name, sent[c].alias(seen)) for c, seen in shown.items())
        count = min(-(-len(places) // sent.height) * sent.height, MOST_PAIRS)
        return np.resize(places, count), table[np.resize(rng.permutation(sent.height), count)]

    def _typed(self, name: str, values: pl.Series) -> pl.Series:
        numeric = self.decisions.rows[values.name].dtype.is_numeric()
        try:
            return values.cast(pl.Float64 if numeric else self.decisions.rows[values.name].dtype)
        except pl.exceptions.PolarsError:
            raise InputError(
                f"{name}: '{values.name}' does not hold what the log's does."
            ) from None

    def _called(
        self, name: str, function: Callable[[dict[str, Any]], object], places: Ints
    ) -> pl.DataFrame:
        rows = self.decisions.rows[places]
        moments = rows.select(columns.known_before(rows.columns))
        texts = [function(moment) for moment in moments.iter_rows(named=True)]
        if wrong := [text for text in texts if not isinstance(text, str)]:
            raise InputError(f"{name} returned {wrong[0]!r:.60}. It must return a message.")
        return self._typed(name, pl.Series(self.seen[0], texts)).to_frame()

    def _fitted(self, kept: Bools) -> StandIn:
        return self.fit(self.decisions.filter(kept))

    def _by_group(
        self,
        new: Mapping[str, tuple[Ints, pl.DataFrame]],
        changed: list[str],
        unlike: Mapping[str, Bools],
    ) -> tuple[dict[str, list[float]], Floats, Floats]:
        """Fits that each lack a group of people.

        Gives each agent's effect in each fit, each row's prediction when unseen, and how much of
        that is owed to its message.
        """
        log, weights = self.log, self.decisions.weights
        effects: dict[str, list[float]] = {name: [] for name in new}
        unseen, credited = np.empty((2, len(weights)))
        subsets = [log.groups != group for group in range(log.count)]
        fits = stages(spread(self._fitted, subsets), "Fitting", log.count)
        logged, rng = self.decisions.rows.select(changed), generator(self.seed, "shuffles")
        for kept, standin in zip(subsets, fits, strict=True):
            as_logged = self._accepting(standin, np.arange(len(weights)))
            aside = np.tile(np.flatnonzero(~kept), SHUFFLES)
            others = logged[rng.choice(len(weights), len(aside), p=weights / weights.sum())]
            usual = self._accepting(standin, aside, others).reshape(SHUFFLES, -1).mean(axis=0)
            unseen[~kept], credited[~kept] = as_logged[~kept], as_logged[~kept] - usual
            for name, (places, sent) in new.items():
                change = self._accepting(standin, places, sent) - as_logged[places]
                if (odd := unlike[name]).any():
                    # Such a text does no better than saying nothing, or than the logged ones.
                    blank = sent.filter(odd).with_columns(pl.col(pl.String).str.slice(0, 0))
                    silent = self._accepting(standin, places[odd], blank) - as_logged[places[odd]]
                    both = np.average([change[odd], silent], axis=1, weights=weights[places[odd]])
                    change[odd] = min(*both, 0)
                effects[name].append(np.average(change, weights=weights[places]))
        # Means over a message's rows shed the noise of who got it. Each fit keeps to its own rows.
        alike = distinct_rows(logged.with_columns(group=log.groups), [*changed, "group"])[1]
        return effects, unseen, (np.bincount(alike, credited) / np.bincount(alike))[alike]

    def _accepting(
        self, standin: StandIn, places: Ints, sent: pl.DataFrame | None = None
    ) -> Floats:
        """The chance of acceptance at these rows, after each person's real history."""
        chances = np.zeros(len(places))
        for positions, situations in self.decisions.situations():
            within = np.full(len(self.decisions), -1)
            within[positions] = np.arange(len(positions))
            asked = np.flatnonzero(within[places] >= 0)
            option = situations.options.index(self.log.accepts)
            if len(asked) and option >= 0:
                moments = situations.take(within[places[asked]])
                if sent is not None:
                    moments = replace(moments, rows=moments.rows.with_columns(sent[asked]))
                chances[asked] = checked_predict(standin.proxy, moments)[:, option]
        return chances

    def _miscalibration(self, unseen: Floats, style: Ints) -> float:
        """The largest error, beyond noise, on any style or range of the model's own predictions."""
        ranges = np.searchsorted(np.quantile(unseen, [0.25, 0.5, 0.75]), unseen)
        gaps, weights = self.log.measures[:, 0] - unseen, self.decisions.weights
        worst = 0.0
        for parts in (style, ranges):
            for _, rows in groups_of(parts):
                gap = np.average(gaps[rows], weights=weights[rows])
                worst = max(worst, gap**2 - 0.25 / weights[rows].sum())
        return float(np.sqrt(worst))

    def _left_out(self, texts: pl.Series, style: Ints) -> tuple[float, float, float]:
        """The 95% error on left-out bots and styles, and their usual and greatest novelty."""
        bots = self.log.decisions.rows["condition"].unique(maintain_order=True)
        cases = [style == code for code in np.unique(style)]
        cases += [self.log.under(bot) for bot in bots.head(MOST_BOTS_LEFT_OUT)]
        errors, novelties = [], []
        cases = [rows for rows in cases if not rows.all()]
        fits = spread(self._fitted, [~rows for rows in cases])
        for rows, standin in zip(
            cases, stages(fits, "Testing on left-out data", len(cases)), strict=True
        ):
            predicted = self._accepting(standin, np.flatnonzero(rows))
            rate = np.average(predicted, weights=self.decisions.weights[rows])
            errors.append([rate - self.log.mean(rows)[0]])
            novelties.append(novelty(texts.filter(rows), texts.filter(~rows)))
        if not errors:
            return 1.0, LEAST_REACH, LEAST_REACH
        usual = max(float(np.sqrt(np.mean(np.square(novelties)))), LEAST_REACH)
        return float(next_error(np.array(errors))[0]), usual, max(*novelties, LEAST_REACH)


def calibration_slope(errors: Floats, credited: Floats, weights: Floats) -> tuple[float, float]:
    """The ratio of real to predicted effects, and its 95% half-width. Cautious fits understate."""
    evidence = float(weights @ credited**2) + 0.25 / SLOPE_PRIOR_SD**2
    slope = 1 + float(weights @ (errors * credited)) / evidence
    return max(slope, 0.0), NORMAL * float(np.sqrt(0.25 / evidence))


def _joined(rows: pl.DataFrame, names: Sequence[str]) -> pl.Series:
    parts = pl.col(names).cast(pl.String).fill_null("")
    return rows.select(pl.concat_str(parts, separator=" ")).to_series()
