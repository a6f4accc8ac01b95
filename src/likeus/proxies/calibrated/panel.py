"""The `panel` proxy: each person's answer from guesses, their traits and their earlier answers."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, Keys
from likeus.core.columns import CELL
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError
from likeus.core.extent import Background
from likeus.core.guesses import guessed
from likeus.core.history import History
from likeus.core.proxy import Answers, NeedsData, Players, Proxy, ProxyRequest
from likeus.core.rulebook import Rulebook
from likeus.core.seeding import keyed, pick, uniform
from likeus.core.situations import Situations
from likeus.core.task import Row, Task
from likeus.proxies.calibrated.calibration import AS_GUESSED, Calibration, shipped
from likeus.proxies.calibrated.fitting import (
    PanelFit,
    check_guesses,
    questions_in,
    remark_on_guessed_options,
)
from likeus.proxies.calibrated.order import ranks_of
from likeus.proxies.calibrated.predictors import Fact, fact_values, latest_rows
from likeus.proxies.calibrated.question import QuestionFit
from likeus.proxies.calibrated.regression import expected_scores

FORMAT = 1


class Panel(Proxy):
    """On a question that it was not fitted on, it spreads the row's own guess."""

    kind = "panel"
    reads_guesses = True

    def __init__(self, calibration: Calibration, unanswered: Decisions | None = None) -> None:
        self.calibration = calibration
        self._unanswered = unanswered
        """Rows of guesses that every fit adds, from the table that its own rows are taken from."""
        self._fit = PanelFit([], [], np.zeros((0, 2), dtype=np.int64))
        self._summary: list[str] = []

    @classmethod
    def create(cls, request: ProxyRequest) -> Self:
        request.refuse_argument(cls.kind)
        return cls(shipped() if request.shipped else Calibration())

    def calibration_for(self, task: str) -> Calibration:
        return self.calibration

    def _calibration_of(self, rulebook: Rulebook, row: Row) -> Calibration:
        calibrated = rulebook.task(row["task"], row["condition"]).is_calibrated(row["item"])
        return self.calibration_for(row["task"]) if calibrated else AS_GUESSED

    def fit(self, decisions: Decisions) -> None:
        if (more := self._unanswered) is not None:
            decisions = replace(
                decisions,
                rows=pl.concat([decisions.rows, more.rows]),
                answers=np.append(decisions.answers, more.answers),
                option_set=np.append(decisions.option_set, more.option_set),
            )
        check_guesses(decisions)
        remark_on_guessed_options(decisions)
        self._fit = PanelFit.of(decisions, partial(self._calibration_of, decisions.rulebook))
        found = questions_in(decisions.rows, decisions.option_set, decisions.option_sets)
        asked = [bool(decisions.answered[rows].any()) for _, rows in found]
        self._summary = [
            f"{sum(asked):,} question(s) have real answers, and {asked.count(False):,} have only "
            f"guesses. People are told apart by {len({f.column for f in self._fit.facts}):,} "
            f"trait_* or seen_* column(s) and {len(set(self._fit.earlier[:, 0])):,} earlier "
            "question(s)."
        ]

    def predict(self, situations: Situations) -> Floats:
        chances = self.predict_or_nan(situations)
        if len(lacking := np.flatnonzero(np.isnan(chances[:, 0]))):
            first = situations.rows.row(int(lacking[0]), named=True)
            where = " / ".join(filter(None, (first["task"], first["role"], first["item"])))
            raise NeedsData(
                f"{len(lacking):,} row(s), as in {where}, have no guess among their options, and "
                "fitting met no such question. Give them a guess_* column, or have a model guess: "
                "--proxy calibrated:openai:MODEL."
            )
        return chances

    def predict_or_nan(self, situations: Situations) -> Floats:
        rows, options, fit = situations.rows, situations.options, self._fit
        if not len(situations):
            return np.empty((0, len(options)))
        guesses = guessed(rows, options)
        chances = np.empty_like(guesses)
        facts = fact_values(fit.facts, rows) if fit.questions else np.empty(0)
        for key, members in questions_in(rows, np.zeros(len(rows), np.int64), [options]):
            first = rows.select(CELL).row(int(members[0]), named=True)
            calibration = self._calibration_of(situations.rulebook, first)
            chances[members] = calibration.spread(guesses[members], options)
            if (question := fit.question(key)) is None:
                continue
            cells = question.cells(rows.select("condition")[members])
            # In a new condition only the guess shows how it differs from the others.
            new = members[(cells < 0) & ~np.isnan(guesses[members, 0])]
            corrected = chances[new] * question.correction
            predictors = self._predictors(question, situations, members, facts[members])
            own = question.guess_scores(guesses[members], cells)
            tilts = expected_scores(predictors, own, question.coefficients)
            chances[members] = question.tilted(question.base[cells], tilts)
            chances[new] = corrected / corrected.sum(axis=1, keepdims=True)
        return chances

    def _predictors(
        self, question: QuestionFit, situations: Situations, members: Ints, facts: Floats
    ) -> Floats:
        features, fit = question.features, self._fit
        earlier = fit.earlier[features[features >= len(fit.facts)] - len(fit.facts)]
        facts = facts[:, features[features < len(fit.facts)]].astype(np.float64)
        if not len(earlier):
            return facts
        past = situations.past.take(members)
        numbers, scores = past.history.derived(fit, lambda: self._scores(past.history))
        latest = latest_rows(past, numbers, len(fit.questions))
        return np.hstack([facts, scores[latest[:, earlier[:, 0]], earlier[:, 1]]])

    def _scores(self, history: History) -> tuple[Ints, Floats]:
        return self._fit.scores_in(
            history.rows, history.answers, history.option_set, history.option_sets
        )

    def players(self, keys: Keys) -> Players:
        """Once it has met answers, a person's earlier ones carry their habits."""
        return Players(self) if len(self._fit.earlier) else _HabitualPlayers(self, keys)

    def background(self, task: Task) -> Background:
        """Surveys say nothing of the error in a game."""
        return Background(errors=() if task.minds else self.calibration.errors)

    def summary(self) -> list[str]:
        return self._summary

    def state(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "calibration": self.calibration.model_dump(),
            "questions": [question.state() for question in self._fit.questions],
            "facts": [fact.state() for fact in self._fit.facts],
            "earlier": self._fit.earlier,
            "summary": self._summary,
        }

    @classmethod
    def restore(cls, state: dict[str, Any], request: ProxyRequest) -> Self:
        if state["format"] != FORMAT:
            raise InputError("its panel was saved by a newer likeus.")
        panel = cls(Calibration.parse(state["calibration"], "its calibration"))
        questions = list(map(QuestionFit.restore, state["questions"]))
        facts = [Fact(**fact) for fact in state["facts"]]
        earlier = np.asarray(state["earlier"], np.int64).reshape(-1, 2)
        known = range(len(facts) + len(earlier))
        if any(f not in known for q in questions for f in q.features.tolist()) or any(
            not 0 <= dimension < len(questions[question].guess_sds)
            for question, dimension in earlier.tolist()
        ):
            raise ValueError("its predictors do not line up")
        panel._fit = PanelFit(questions, facts, earlier)
        panel._summary = list(map(str, state["summary"]))
        return panel


class _HabitualPlayers(Players):
    """Someone who answers above their guess on a scale tends to do so again.

    Independent draws would cancel in a sum of items, and so flatter a study's power.
    """

    proxy: Panel

    def __init__(self, panel: Panel, keys: Keys) -> None:
        super().__init__(panel)
        self._keys = keys

    def act(self, situations: Situations) -> Answers:
        from scipy.special import ndtr, ndtri

        options, shared = situations.options, self.proxy.calibration.person_correlation
        if (ranks := ranks_of(options)) is None or ranks.max() < 2:
            return super().act(situations)
        assert situations.keys is not None
        habits = keyed(self._keys[situations.seats], situations.task.label, len(options))
        habit, chance = (ndtri(uniform(keys).clip(1e-12)) for keys in (habits, situations.keys))
        draws = ndtr(np.sqrt(shared) * habit + np.sqrt(1 - shared) * chance).clip(max=1 - 1e-12)
        order = np.argsort(ranks)
        return Answers(order[pick(self.proxy.predict(situations)[:, order], draws)])
