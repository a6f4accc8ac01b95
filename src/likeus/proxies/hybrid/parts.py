"""The proxies that `auto` stacks, and how each is tested on people that it has not met."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from likeus.core.arrays import Floats
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, LikeusWarning, warn
from likeus.core.proxy import Proxy, ProxyRequest
from likeus.core.registry import registry
from likeus.engine.standin import stand_in
from likeus.proxies.baselines import BaseRate, Uniform
from likeus.proxies.learned.priors import attempt, has_met
from likeus.proxies.learned.trial import Exam, Trial

TWIN = "twin"
LLM_QUESTIONS = 1_000
"""A language model is asked about no more held-out answers than this."""


@dataclass(eq=False)
class Part:
    name: str
    proxy: Proxy
    fresh: Callable[[], Proxy] | None = None
    """Makes an unfitted copy for each fold. Without it the proxy is used as it came."""
    guides: bool = False
    """Whether its prediction is also a feature for the booster."""
    costly: bool = False
    _by_fold: dict[int, Proxy] = field(default_factory=dict)
    _answers: dict[Exam, Floats] = field(default_factory=dict)

    def sit(self, exam: Exam, trial: Trial) -> Floats:
        """Its predictions for an exam, made without that fold's people."""
        if exam not in self._answers:
            self._answers[exam] = attempt(self._without(exam.fold, trial), exam.situations, True)
        return self._answers[exam]

    def chances(self, trial: Trial) -> Floats:
        """The chance that it gives to each held-out answer; NaN where it was not asked."""
        if self.costly:
            return self._sampled_chances(trial)
        # Where a part has nothing to say it is scored as a blind guess.
        return np.concatenate(
            [
                np.nan_to_num(
                    exam.chances(self.sit(exam, trial)), nan=1 / len(exam.situations.options)
                )
                for exam in trial.exams
            ]
        )

    def _sampled_chances(self, trial: Trial) -> Floats:
        chances = np.full(len(trial.rows), np.nan)
        wanted = np.flatnonzero(trial.asked("next"))
        wanted = wanted[:: -(-len(wanted) // LLM_QUESTIONS)]
        first = 0
        for exam in trial.exams:
            asked = wanted[(wanted >= first) & (wanted < first + len(exam.rows))]
            if len(asked):
                predicted = attempt(self.proxy, exam.situations.take(asked - first))
                chances[asked] = predicted[np.arange(len(asked)), exam.answers[asked - first]]
            first += len(exam.rows)
        return chances

    def _without(self, fold: int, trial: Trial) -> Proxy:
        if self.fresh is None:
            return self.proxy
        if fold not in self._by_fold:
            self._by_fold[fold] = self.fresh()
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", LikeusWarning)
                self._by_fold[fold].fit(trial.training(fold))
        return self._by_fold[fold]


def population(request: ProxyRequest) -> Proxy:
    try:
        made: Proxy = registry().proxies["population"].create(request)
    except ModuleNotFoundError:
        from likeus.proxies.population.latent.proxy import Latent

        return Latent(request.seed)
    return made


def choose_parts(request: ProxyRequest, decisions: Decisions) -> list[Part]:
    """Every part but the booster. `request.prior` is a population, another proxy or None."""
    prior, parts = request.prior, []
    if prior is not None and prior.kind != "population":
        parts += _as_it_came("prior", prior, decisions, guides=True)
        request = replace(request, prior=None)
    twin = population(request)
    # A start that has met these people would be tested on answers that it already knows. So the
    # twin earns its weight from scratch, and only its final fit uses that start.
    tested = replace(request, prior=None, shipped=False) if has_met(twin, decisions) else request
    parts = [
        Part("uniform", Uniform()),
        Part("base-rate", BaseRate(False), partial(BaseRate, False)),
        Part(TWIN, twin, partial(population, tested), guides=True),
        *parts,
    ]
    others = replace(request, options={**request.options, "llm": None, "stack": None})
    if llm := request.options.get("llm"):
        parts += _as_it_came("llm", stand_in(llm, others).proxy, decisions, costly=True)
    stacked = request.options.get("stack") or ()
    for spec in stacked if isinstance(stacked, list | tuple) else [stacked]:
        parts += _stacked(spec, others, decisions)
    names = [part.name for part in parts] + ["learned"]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"auto already has a part named '{repeated[0]}'.")
    return parts


def _stacked(spec: str, request: ProxyRequest, decisions: Decisions) -> list[Part]:
    given = stand_in(spec, request)
    if given.fitted or not isinstance(spec, str):
        if given.share_seen(decisions) > 0:
            warn(f"'{given.name}' was fitted on some of these people, so auto leaves it out.")
            return []
        return [Part(given.name, given.proxy, guides=True)]
    tested = (
        replace(request, prior=None, shipped=False) if has_met(given.proxy, decisions) else request
    )
    return [Part(given.name, given.proxy, lambda: stand_in(spec, tested).proxy, guides=True)]


def _as_it_came(name: str, proxy: Proxy, decisions: Decisions, **traits: bool) -> list[Part]:
    if has_met(proxy, decisions):
        warn(f"The {name} was fitted on some of these people, so auto leaves it out.")
        return []
    return [Part(name, proxy, None, traits.get("guides", False), traits.get("costly", False))]
