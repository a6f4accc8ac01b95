"""The proxies that `auto` stacks, and how each is tested on people that it has not met."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import polars as pl

from likeus.core.arrays import Floats
from likeus.core.columns import CELL
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, quietly, warn
from likeus.core.guesses import has_guess
from likeus.core.proxy import Proxy, ProxyRequest
from likeus.core.roster import Roster
from likeus.engine.standin import ProxyLike, StandIn, stand_in
from likeus.proxies.baselines import BaseRate, Uniform
from likeus.proxies.calibrated.calibration import Calibration
from likeus.proxies.calibrated.panel import Panel
from likeus.proxies.learned.priors import has_met, predict_or_nan
from likeus.proxies.learned.validation import CrossValidation, ValidationBatch
from likeus.proxies.population.proxy import Population
from likeus.proxies.stack.twin import TwinSize

UNIFORM, BASE_RATE, TWIN, LEARNED, PRIOR = "uniform", "base-rate", "twin", "learned", "prior"
PANEL = "guesses"
FEWEST_PEOPLE = 5
LLM_QUESTIONS = 1_000
"""A language model is asked about no more held-out answers than this."""


@dataclass(eq=False)
class StackPart:
    name: str
    proxy: Proxy
    fresh: Callable[[], Proxy] | None = None
    """Makes an unfitted copy for each fold. Without it the proxy is used without fitting."""
    guides: bool = False
    """Whether its prediction is also a feature for the booster."""
    costly: bool = False
    halves: bool = False
    """Whether two copies, each fitted on about half the people, serve for all the folds."""
    rosters: tuple[Roster, ...] = ()
    _by_fold: dict[int, Proxy] = field(default_factory=dict)
    _answers: dict[ValidationBatch, Floats] = field(default_factory=dict)

    def held_out(self, batch: ValidationBatch, cv: CrossValidation) -> Floats:
        """Its predictions for a batch, made without that fold's people."""
        if batch not in self._answers:
            self._answers[batch] = predict_or_nan(
                self._without(batch.fold, cv), batch.situations, True
            )
        return self._answers[batch]

    def chances(self, cv: CrossValidation) -> Floats:
        """The chance that it gives to each held-out answer; NaN where it was not asked."""
        if self.costly:
            return self._sampled_chances(cv)
        # Where a part has nothing to say it is scored as a blind guess.
        return np.concatenate(
            [
                np.nan_to_num(
                    batch.chances(self.held_out(batch, cv)), nan=1 / len(batch.situations.options)
                )
                for batch in cv.batches
            ]
        )

    def _sampled_chances(self, cv: CrossValidation) -> Floats:
        chances = np.full(len(cv.rows), np.nan)
        wanted = np.flatnonzero(cv.is_kind("next"))
        wanted = wanted[:: -(-len(wanted) // LLM_QUESTIONS)]
        first = 0
        for batch in cv.batches:
            asked = wanted[(wanted >= first) & (wanted < first + len(batch.rows))]
            if len(asked):
                predicted = predict_or_nan(self.proxy, batch.situations.take(asked - first))
                chances[asked] = predicted[np.arange(len(asked)), batch.answers[asked - first]]
            first += len(batch.rows)
        if missing := int(np.isnan(chances[wanted]).sum()):
            warn(
                f"'{self.name}' gave no answer for {missing:,} of {len(wanted):,} rows, so it is "
                "judged on the others."
            )
        # What it is told of a row does not depend on whether training met that condition.
        by_row = np.full(len(cv.decisions), np.nan)
        by_row[cv.rows[wanted]] = chances[wanted]
        return np.where(cv.is_kind("new"), by_row[cv.rows], chances)

    def _without(self, fold: int, cv: CrossValidation) -> Proxy:
        if self.fresh is None:
            return self.proxy
        tested = cv.fold == fold
        if self.halves:
            fold, tested = fold % 2, cv.fold % 2 == fold % 2
        if fold not in self._by_fold:
            self._by_fold[fold] = self.fresh()
            with quietly():
                self._by_fold[fold].fit(cv.decisions.filter(~tested))
        return self._by_fold[fold]


def choose_parts(
    request: ProxyRequest, decisions: Decisions, unanswered: Decisions
) -> list[StackPart]:
    """Every part but the booster. `unanswered` are the rows that have only a guess."""
    size = TwinSize.of(decisions)
    twin = size.twin(request)
    tested = _request_for_folds(request, twin, decisions)
    parts = [
        StackPart(UNIFORM, Uniform()),
        StackPart(BASE_RATE, BaseRate(False), partial(BaseRate, False)),
        StackPart(TWIN, twin, partial(size.twin, tested, twin), guides=True, halves=size.halves),
    ]
    if request.prior is not None and _knows_more_than_minds(request.prior, decisions):
        prior = StandIn(PRIOR, request.prior, rosters=request.prior_rosters)
        parts += _without_fitting(prior, decisions)
    if len(unanswered) or has_guess(decisions.rows).any():
        panel = partial(Panel, Panel.create(request).calibration, unanswered)
        parts.append(StackPart(PANEL, panel(), panel))
    others = replace(request, options={**request.options, "llm": None, "stack": None})
    if llm := request.options.get("llm"):
        parts += _without_fitting(
            replace(stand_in(llm, others), name="llm"), decisions, costly=True
        )
    stacked = request.options.get("stack") or ()
    for spec in stacked if isinstance(stacked, list | tuple) else [stacked]:
        parts += _stacked(spec, others, decisions)
    names = [part.name for part in parts] + [LEARNED]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"auto already has a part named '{repeated[0]}'.")
    return parts


class _Unguided(Panel):
    def fit(self, decisions: Decisions) -> None:
        super().fit(replace(decisions, rows=decisions.rows.select(pl.exclude("^guess_.*$"))))


def panel_without_guesses() -> StackPart:
    """The control for the guesses: a panel also gains from the pilot's own histogram."""
    fresh = partial(_Unguided, Calibration(guess_slope=0))
    return StackPart(PANEL, fresh(), fresh)


def needs_stack(request: ProxyRequest, answered: Decisions) -> bool:
    """Whether answers have what a panel's regressions miss: minds, repetition or seen values."""
    rows = answered.rows
    if answered.weights[np.unique(answered.who, return_index=True)[1]].sum() < FEWEST_PEOPLE:
        return False
    if request.prior or any(request.options.get(name) for name in ("llm", "stack", "simulated")):
        return True
    if any(answered.rulebook.task(name).minds for name in rows["task"].unique()):
        return True
    cells = rows.select(*CELL, "^seen_.*$", who=answered.who).group_by(CELL)
    counts = cells.agg(pl.all().n_unique(), rows=pl.len())
    varied = pl.any_horizontal(pl.col("rows") > pl.col("who"), pl.col("^seen_.*$") > 1)
    return bool(counts.select(pl.col("rows").filter(varied).sum()).item() > rows.height / 2)


def _request_for_folds(request: ProxyRequest, proxy: Proxy, decisions: Decisions) -> ProxyRequest:
    """How to make a part for cross-validation.

    A start that has met these people would be tested on answers that it already knows. Then the
    part earns its weight from scratch, and only its final fit uses that start.
    """
    if has_met(proxy.has_seen, decisions):
        return replace(request, prior=None, prior_rosters=(), shipped=False)
    return request


def _knows_more_than_minds(prior: Proxy, decisions: Decisions) -> bool:
    """Whether a prior has something to say of these tasks that the twin does not inherit."""
    firsts = decisions.filter(pl.col("task").is_first_distinct())
    for _, situations in firsts.situations():
        if hasattr(prior, "was_fitted_on"):
            if prior.was_fitted_on(situations.task.label):
                return True
        elif not (isinstance(prior, Population) and situations.task.minds) and not (
            np.isnan(predict_or_nan(prior, situations, hushed=True)).any()
        ):
            return True
    return False


def _stacked(spec: ProxyLike, request: ProxyRequest, decisions: Decisions) -> list[StackPart]:
    given = stand_in(spec, request)
    if given.proxy.calls_model:
        return _without_fitting(given, decisions, costly=True)
    if given.fitted or not isinstance(spec, str):
        return _without_fitting(given, decisions)
    tested = _request_for_folds(request, given.proxy, decisions)
    return [StackPart(given.name, given.proxy, lambda: stand_in(spec, tested).proxy, guides=True)]


def _without_fitting(given: StandIn, decisions: Decisions, costly: bool = False) -> list[StackPart]:
    if given.share_seen(decisions) > 0:
        warn(
            f"'{given.name}' was fitted on some of these people, so it cannot be tested on them "
            "and is not stacked as a part."
        )
        return []
    return [
        StackPart(given.name, given.proxy, guides=not costly, costly=costly, rosters=given.rosters)
    ]
