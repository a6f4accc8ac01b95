"""The belief-graph twin: it reads a graph from a person's words and pushes evidence through it."""

from collections.abc import Iterable
from functools import partial
from itertools import islice
from typing import Any, Self

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, spans
from likeus.core.proxy import ProxyRequest
from likeus.core.situations import Situations
from likeus.core.task import Row
from likeus.domains.beliefs.minds.twins import base
from likeus.domains.beliefs.minds.twins.calibration import Guesses
from likeus.domains.beliefs.minds.twins.memory import PastAnswers, with_past_answers
from likeus.domains.beliefs.rules import questions
from likeus.domains.beliefs.rules.graph import PLAIN, UNHEARD, USUAL_RULES, Graph
from likeus.domains.beliefs.rules.questions import DIRECTION, STANCE, WEIGHT
from likeus.domains.beliefs.rules.reading import AnswerReader, Subject, reader_for
from likeus.domains.beliefs.rules.reading.clauses import content_of
from likeus.domains.beliefs.rules.transcript import Turn, relevant, turns_of
from likeus.proxies.llm.model import LanguageModel

MIDDLE, POINTS_A_REASON = 5.5, 2.5
# For each rule: how far a person follows evidence for their side, and evidence against it.
FOLLOWS_WELCOME, FOLLOWS_UNWELCOME = np.array([1.0, 0.2, 0.5]), np.array([1.0, 0.2, -0.5])
GAINS_WEIGHT = np.array([0.7, 0.3, 0.7])
"""For each rule: the chance that a reason counts for more once evidence has touched it."""
_CERTAIN = np.array([1.0, 0.0, 0.0])
Interview = tuple[tuple[Turn, ...], Subject]


class GraphTwin(base.InterviewTwin):
    kind = "graph-twin"
    usual_remedies = (base.BY_TOPIC, base.ROBUST)
    max_fitted = 6_000

    def __init__(self, request: ProxyRequest, reader: AnswerReader | None = None) -> None:
        """`request.argument` may name a language model to do the reading."""
        super().__init__(request)
        self.llm = request.argument
        self.reader = reader or reader_for(self.llm, request.options, self.encoder.name)
        self._graphs: dict[Interview, Graph] = {}
        self._changes: dict[tuple[str, Subject], dict[str, float]] = {}

    @classmethod
    def create(cls, request: ProxyRequest) -> Self:
        return cls(request)

    @property
    def calls_model(self) -> bool:
        return self._model is not None

    @property
    def _model(self) -> LanguageModel | None:
        return getattr(self.reader, "model", None)

    def guess(self, situations: Situations) -> Guesses:
        count = len(situations)
        anchor, anchored = np.zeros(count), np.zeros(count, dtype=np.bool_)
        shifts, chances = np.zeros((count, 3)), np.zeros((count, 3))
        self._read_ahead(situations)
        for place, row, respondent in with_past_answers(situations, partial(_Respondent, self)):
            before = respondent.before(row)
            anchor[place], shifts[place], chances[place] = respondent.guess(row, before)
            anchored[place] = before is not None
        return Guesses(anchor, anchored, shifts, chances, base.topics_of(situations))

    def graph(self, row: Row) -> Graph:
        """The graph that a row's interview gives."""
        turns, subject = _interview(row)
        if base.RELEVANCE in self.remedies:
            turns = relevant(turns, questions.gist(row), self.encoder)
        self._read([(turns, subject)])
        return self._graphs[turns, subject]

    def changes(self, row: Row, graph: Graph) -> dict[str, float]:
        """What a row's evidence does to each reason, directly or through the person's links."""
        listed = _interview(row)[1]
        subject = listed._replace(reasons=tuple(dict.fromkeys([*listed.reasons, *graph.reasons])))
        key = str(row["seen_evidence"]), listed if listed.reasons else subject
        if key not in self._changes:
            self._changes[key] = self.reader.changes(*key)
        return graph.spread(self._changes[key])

    def reason(self, row: Row, graph: Graph) -> str | None:
        """The node that a row asks about: by its name, or else the nearest in meaning."""
        asked = row.get("seen_reason")
        if row.get("seen_reasons") or asked in graph.reasons or not graph.reasons:
            return asked
        names, gist = list(graph.reasons), questions.gist(row)
        likeness = self.encoder.encode(names) @ self.encoder.encode([gist])[0]
        likeness += [0.3 * bool(content_of(name) & content_of(gist)) for name in names]
        return names[int(likeness.argmax())] if likeness.max() > 0.35 else None

    def _read_ahead(self, situations: Situations) -> None:
        """A language model is asked about all the interviews at once."""
        past = situations.past
        earlier = past.history.rows[np.unique(spans(past.start, past.stop))]
        needed = (
            "trait_interview",
            "seen_policy",
            "seen_reasons",
            "seen_reason",
            questions.SYNONYMS,
        )
        for rows in (situations.rows, earlier.filter(pl.col("task") == questions.TASK)):
            kinds = rows.select(n for n in needed if n in rows.columns).unique(maintain_order=True)
            self._read(map(_interview, kinds.iter_rows(named=True)))

    def _read(self, interviews: Iterable[Interview]) -> None:
        unread = list(dict.fromkeys(one for one in interviews if one not in self._graphs))
        asked = [(turn, subject) for turns, subject in unread for turn in turns]
        readings = iter(self.reader.read(asked))
        self._graphs |= {one: Graph.of(islice(readings, len(one[0]))) for one in unread}

    def state(self) -> dict[str, Any]:
        elsewhere = self._model is not None and self._model.has_own_server
        return super().state() | {"llm": self.llm, "own_server": elsewhere}

    @classmethod
    def restore(cls, state: dict[str, Any], request: ProxyRequest) -> Self:
        twin = cls(ProxyRequest(state["llm"], options=base.saved_request(state, request).options))
        if state["own_server"] and twin._model is not None:
            twin._model.require_own_server()
        twin.calibrations = base.saved_calibrations(state)
        return twin


class _Respondent(PastAnswers):
    """Answers that a person has given take the place of what their words only suggest."""

    def __init__(self, twin: GraphTwin) -> None:
        super().__init__()
        self.twin = twin
        self._fit_of_rules = np.zeros(len(USUAL_RULES))
        self._told: dict[object, Floats] = {}

    def hear(self, row: Row) -> None:
        if row.get("seen_asks") == STANCE:
            graph = self.twin.graph(row)
            self._told[row.get("seen_topic")] = graph.rules / USUAL_RULES
            if (before := self.before(row)) is not None:
                expected = np.clip(before + self._stance_shifts(row, graph, before), 1, 10)
                self._fit_of_rules -= 2 * np.log1p((float(row["choice"]) - expected) ** 2 / 1.5)
        super().hear(row)

    def guess(self, row: Row, before: float | None) -> tuple[float, Floats, Floats]:
        graph = self.twin.graph(row)
        if row["seen_asks"] == STANCE:
            start = before
            if start is None:
                pulls = sum(self._pull(row, graph, reason) for reason in graph.reasons)
                start = float(np.clip(MIDDLE + POINTS_A_REASON * pulls, 1, 10))
            shifts = self._stance_shifts(row, graph, start)
            origin = MIDDLE if before is None else before
            return origin, shifts + start - origin, self._rules(row, graph)
        reason = self.twin.reason(row, graph)
        signs = self._signs(row, graph, reason)
        if row["seen_asks"] == DIRECTION:
            return 0.0, np.arange(-1.0, 2.0), signs
        if before is None:
            strength = graph.reasons[reason].strength if reason in graph.reasons else PLAIN
            return 1.0, np.array([4 * strength, 0, 4 * strength]), signs
        touched = abs(self.twin.changes(row, graph).get(reason or "", 0.0)) > 0.4
        gains = touched * (1 - signs[1]) * float(GAINS_WEIGHT @ self._rules(row, graph))
        return before, np.array([0.0, 1.0, 0.0]), np.array([1 - gains, gains, 0.0])

    def _signs(self, row: Row, graph: Graph, reason: str | None) -> Floats:
        if (sign := self.last(row, DIRECTION, reason)) is not None and reason is not None:
            return np.roll(_CERTAIN, int(sign) + 1)
        return graph.reasons[reason].chances if reason in graph.reasons else UNHEARD

    def _pull(self, row: Row, graph: Graph, reason: str) -> float:
        """How far more of a reason moves the stance, from -1 to 1."""
        signs, weight = self._signs(row, graph, reason), self.last(row, WEIGHT, reason)
        strength = graph.reasons[reason].strength if reason in graph.reasons else PLAIN
        return float(signs[2] - signs[0]) * (strength if weight is None else (weight - 1) / 4)

    def _stance_shifts(self, row: Row, graph: Graph, start: float) -> Floats:
        if not row.get("seen_evidence"):
            return np.zeros(len(USUAL_RULES))
        changes = self.twin.changes(row, graph)
        push = sum(change * self._pull(row, graph, reason) for reason, change in changes.items())
        follows = FOLLOWS_WELCOME if push * (start - MIDDLE) > 0 else FOLLOWS_UNWELCOME
        return np.asarray(POINTS_A_REASON * push * follows)

    def _rules(self, row: Row, graph: Graph) -> Floats:
        """From this interview, those on other topics, and how the person has moved so far."""
        others = [told for topic, told in self._told.items() if topic != row.get("seen_topic")]
        fit = np.exp(self._fit_of_rules - self._fit_of_rules.max())
        chances = np.prod([graph.rules, fit, *others], axis=0)
        return np.asarray(chances / chances.sum())


def _interview(row: Row) -> Interview:
    return turns_of(row.get("trait_interview")), questions.subject_in(row)
