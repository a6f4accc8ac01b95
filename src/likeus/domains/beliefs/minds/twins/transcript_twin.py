"""A language model that answers as one person, from the relevant parts of their interview."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl

from likeus.core.arrays import Floats
from likeus.core.errors import InputError
from likeus.core.proxy import Proxy, ProxyRequest
from likeus.core.situations import Situations
from likeus.domains.beliefs.minds.twins import base
from likeus.domains.beliefs.minds.twins.calibration import Guesses
from likeus.domains.beliefs.minds.twins.memory import PastAnswers, with_past_answers
from likeus.domains.beliefs.rules import questions
from likeus.domains.beliefs.rules.transcript import relevant, turns_of, written
from likeus.engine.standin import proxy_from_json, proxy_to_json, stand_in
from likeus.proxies.llm import is_model


class TranscriptTwin(base.InterviewTwin):
    kind = "transcript-twin"
    usual_remedies = base.REMEDIES
    max_fitted = 300

    def __init__(self, request: ProxyRequest, model: Proxy) -> None:
        super().__init__(request)
        self.model = model

    @classmethod
    def create(cls, request: ProxyRequest) -> Self:
        if not is_model(request.argument):
            raise InputError(f"{cls.kind} needs a language model, as in {cls.kind}:openai:MODEL.")
        return cls(request, stand_in(str(request.argument), request).proxy)

    @property
    def exact(self) -> bool:
        return self.model.exact

    @property
    def calls_model(self) -> bool:
        return self.model.calls_model

    def guess(self, situations: Situations) -> Guesses:
        values = base.values_of(situations.options)
        before = np.full(len(situations), np.nan)
        for place, row, memory in with_past_answers(situations, PastAnswers):
            before[place] = memory.before(row)
        anchor = np.where(np.isnan(before), values.mean(), before)
        chances = self.model.predict_or_nan(self._focused(situations))
        shifts = values - anchor[:, None]
        return Guesses(anchor, ~np.isnan(before), shifts, chances, base.topics_of(situations))

    def uncalibrated(self, guesses: Guesses, values: Floats) -> Floats:
        return guesses.chances

    def _focused(self, situations: Situations) -> Situations:
        if base.RELEVANCE not in self.remedies or "trait_interview" not in situations.rows.columns:
            return situations
        parts = [
            written(relevant(turns_of(row["trait_interview"]), questions.gist(row), self.encoder))
            for row in situations.rows.iter_rows(named=True)
        ]
        return replace(
            situations, rows=situations.rows.with_columns(trait_interview=pl.Series(parts))
        )

    def state(self) -> dict[str, Any]:
        return super().state() | {"model": proxy_to_json(self.model)}

    @classmethod
    def restore(cls, state: dict[str, Any], request: ProxyRequest) -> Self:
        twin = cls(base.saved_request(state, request), proxy_from_json(state["model"], request))
        twin.calibrations = base.saved_calibrations(state)
        return twin
