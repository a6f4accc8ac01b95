"""What the twins of the `beliefs` task share: the remedies, fitting and saving."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from likeus.core.arrays import Floats, Ints
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, nearest
from likeus.core.options import Options
from likeus.core.proxy import NeedsData, Proxy, ProxyRequest
from likeus.core.situations import Situations
from likeus.domains.beliefs.minds.twins.calibration import Guesses, ShiftCalibration
from likeus.domains.beliefs.rules import questions
from likeus.text import encoders

FORMAT = 1
BY_TOPIC, RELEVANCE, ROBUST = "by-topic", "relevance", "robust"
REMEDIES = (BY_TOPIC, RELEVANCE, ROBUST)


class InterviewTwin(Proxy):
    usual_remedies: ClassVar[tuple[str, ...]]
    max_fitted: ClassVar[int]
    """How many rows of each kind of question a fit looks at."""

    def __init__(self, request: ProxyRequest) -> None:
        given = request.options.get("remedies", self.usual_remedies)
        self.remedies = tuple(filter(None, given.split(",")) if isinstance(given, str) else given)
        if unknown := [name for name in self.remedies if name not in REMEDIES]:
            raise InputError(f"There is no remedy '{unknown[0]}'. {nearest(unknown[0], REMEDIES)}")
        self.encoder = encoders.encoder(request.options.get("encoder"))
        self.calibrations: dict[str, ShiftCalibration] = {}

    def guess(self, situations: Situations) -> Guesses:
        raise NotImplementedError

    def uncalibrated(self, guesses: Guesses, values: Floats) -> Floats:
        return ShiftCalibration.before_data(values, ROBUST in self.remedies).predict(
            guesses, values
        )

    def fit(self, decisions: Decisions) -> None:
        own = decisions.filter(pl.col("task") == questions.TASK)
        if not len(own):
            raise self._declined(decisions.rows["task"][0])
        for positions, situations in own.situations():
            step = -(-len(positions) // self.max_fitted)
            # The order of a questionnaire repeats, so every n-th row might be one question only.
            kept = np.sort(np.random.default_rng(0).permutation(len(positions))[::step])
            guesses, values = self.guess(situations.take(kept)), values_of(situations.options)
            for kind, asked in _kinds(situations, guesses):
                if not len(rows := asked[~np.isnan(guesses.chances[asked, 0])]):
                    continue
                start = ShiftCalibration.before_data(values, ROBUST in self.remedies)
                answers = own.answers[positions[kept][rows]]
                by_topic = BY_TOPIC in self.remedies
                self.calibrations[kind] = start.fit(guesses.take(rows), values, answers, by_topic)

    def predict(self, situations: Situations) -> Floats:
        chances = self.predict_or_nan(situations)
        if missing := int(np.isnan(chances[:, 0]).sum()):
            raise InputError(
                f"The model in {self.kind} gave no readable answer for {missing:,} of "
                f"{len(situations):,} rows, and each needs a prediction. --retries asks again."
            )
        return chances

    def predict_or_nan(self, situations: Situations) -> Floats:
        chances = np.empty((len(situations), len(situations.options)))
        if not len(situations):
            return chances
        if situations.task.label != questions.TASK:
            raise self._declined(situations.task.label)
        guesses, values = self.guess(situations), values_of(situations.options)
        for kind, rows in _kinds(situations, guesses):
            fitted = self.calibrations.get(kind)
            spread = fitted.predict if fitted else self.uncalibrated
            chances[rows] = spread(guesses.take(rows), values)
        return chances

    def _declined(self, task: str) -> NeedsData:
        return NeedsData(
            f"{self.kind} reads the tables that `likeus interview` writes, whose task is "
            f"'{questions.TASK}'. It cannot predict '{task}'."
        )

    def summary(self) -> list[str]:
        topics = {topic for fitted in self.calibrations.values() for topic in fitted.by_topic}
        apart = f", and apart for {', '.join(sorted(topics))}" if topics else ""
        return [f"Calibrated on {len(self.calibrations)} kinds of question{apart}."]

    def state(self) -> dict[str, Any]:
        calibrations = {kind: fitted.state() for kind, fitted in self.calibrations.items()}
        settings = {"remedies": list(self.remedies), "encoder": self.encoder.name}
        return {"format": FORMAT, **settings, "calibrations": calibrations}


def saved_request(state: dict[str, Any], request: ProxyRequest) -> ProxyRequest:
    if state["format"] != FORMAT:
        raise InputError("its twin was saved by a newer likeus.")
    saved = {"remedies": state["remedies"], "encoder": str(state["encoder"])}
    return replace(request, options={**request.options, **saved})


def saved_calibrations(state: dict[str, Any]) -> dict[str, ShiftCalibration]:
    return {str(kind): ShiftCalibration.restore(s) for kind, s in state["calibrations"].items()}


def values_of(options: Options) -> Floats:
    if set(options.labels) <= questions.SIGNS.keys():
        values = np.array([questions.SIGNS[label] for label in options.labels], dtype=np.float64)
    else:
        values = options.values
    if len(values) < 2 or (np.diff(values) <= 0).any():
        raise InputError(f"A twin needs options in ascending order, not {options}.")
    return values


def topics_of(situations: Situations) -> NDArray[np.str_]:
    topics = situations.rows.get_column("seen_topic", default=pl.Series([""] * len(situations)))
    return topics.cast(pl.String).fill_null("").to_numpy().astype(np.str_)


def _kinds(situations: Situations, guesses: Guesses) -> Iterator[tuple[str, Ints]]:
    """First answers and updates are calibrated apart, on each scale."""
    for anchored, name in ((False, "state"), (True, "update")):
        if len(rows := np.flatnonzero(guesses.anchored == anchored)):
            yield f"{name} on {situations.options}", rows
