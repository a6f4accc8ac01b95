"""Fitting a panel: every question's shares, and then its regression on what came before it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints, distinct_rows, groups_of
from likeus.core.columns import CELL
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, warn
from likeus.core.guesses import chances_in, guess_columns, guessed
from likeus.core.options import Options
from likeus.core.task import Row, UnknownTask
from likeus.proxies.calibrated.calibration import Calibration
from likeus.proxies.calibrated.predictors import Fact, fact_values, facts_in, latest_rows
from likeus.proxies.calibrated.question import KEY, Key, QuestionFit
from likeus.proxies.calibrated.regression import QuestionRows, fit_regressions
from likeus.text.features import sketch

MOST_QUESTIONS = 20_000
MOST_EARLIER = 300
"""Only so many questions, those with the most answers, serve to predict others."""
MOST_ROWS = 4_000
"""Of each question's answered rows, and of its others, for its regression."""
LEAST_COVERAGE = 0.1
"""An earlier question is used if this share of those who are to be predicted answered it."""
WORDING = "seen_question"


@dataclass(frozen=True, eq=False)
class PanelFit:
    questions: list[QuestionFit]
    facts: list[Fact]
    earlier: Ints
    """The features after the facts: each is a question's number, and a column of its scores."""

    @classmethod
    def of(cls, decisions: Decisions, calibration_of: Callable[[Row], Calibration]) -> Self:
        found = list(questions_in(decisions.rows, decisions.option_set, decisions.option_sets))
        if len(found) > MOST_QUESTIONS:
            raise InputError(
                f"The table has {len(found):,} questions, counting each set of options apart. The "
                f"limit is {MOST_QUESTIONS:,}."
            )
        table = decisions.rows.select("condition", "weight", *guess_columns(decisions.rows.columns))
        cells = decisions.rows.select(CELL)
        calibrations = [calibration_of(cells.row(int(own[0]), named=True)) for _, own in found]
        questions, guesses = [], []
        for (key, members), calibration in zip(found, calibrations, strict=True):
            rows, options = table[members], decisions.option_sets[decisions.option_set[members[0]]]
            answers, own = decisions.answers[members], guessed(rows, options)
            question = QuestionFit.of(key, rows, answers, own, options, calibration)
            questions.append(question)
            scores = question.guess_scores(own, question.cells(rows))
            guesses.append(np.where(np.isnan(own[:, :1]), np.nan, scores))
        answered = np.array([(decisions.answers[members] >= 0).sum() for _, members in found])
        most = np.sort(np.argsort(-answered, kind="stable")[:MOST_EARLIER])
        earlier = [(q, d) for q in most if answered[q] for d in range(guesses[q].shape[1])]
        facts = facts_in(decisions.rows, decisions.who)
        fit = cls(questions, facts, np.array(earlier, dtype=np.int64).reshape(-1, 2))
        table_of = _Samples(fit, decisions, [own for _, own in found], guesses, calibrations)
        regressions = fit_regressions(table_of.samples, len(facts), len(facts) + len(earlier))
        fitted = [
            question.with_regression(
                sample.features, coefficients, expected, question.cells(table[rows])
            )
            for question, rows, (sample, coefficients, expected) in zip(
                questions, table_of.rows, regressions, strict=True
            )
        ]
        return cls(fitted, facts, fit.earlier)

    @cached_property
    def _numbers(self) -> dict[Key, int]:
        return {question.key: number for number, question in enumerate(self.questions)}

    def question(self, key: Key) -> QuestionFit | None:
        return self.questions[self._numbers[key]] if key in self._numbers else None

    def scores_in(
        self, rows: pl.DataFrame, answers: Ints, option_set: Ints, option_sets: Sequence[Options]
    ) -> tuple[Ints, Floats]:
        """Each row's question, or -1, and its answer's scores. A last row of zeros is for none."""
        width = max(len(question.guess_sds) for question in self.questions)
        numbers, scores = np.full(rows.height, -1), np.zeros((rows.height + 1, width))
        for key, members in questions_in(rows, option_set, option_sets):
            if (question := self.question(key)) is not None:
                cells = question.cells(rows.select("condition")[members])
                own = question.answer_scores(answers[members], cells)
                numbers[members], scores[members, : own.shape[1]] = self._numbers[key], own
        return numbers, scores


def questions_in(
    rows: pl.DataFrame, option_set: Ints, option_sets: Sequence[Options]
) -> Iterator[tuple[Key, Ints]]:
    keys, which = distinct_rows(rows.select(*KEY, options=option_set), [*KEY, "options"])
    for code, members in groups_of(which):
        *names, options = keys.row(code)
        yield (*names, *option_sets[options].labels), members


def remark_on_guessed_options(decisions: Decisions) -> None:
    """Two in five calibrated answers fall anywhere among the options, so these must be right."""
    rows = decisions.rows.select(*KEY, "choice", options=decisions.option_set)
    bare = rows.filter(pl.col("choice").count().over(KEY) == 0).unique(KEY, maintain_order=True)
    for *names, _, code in bare.rows():
        if (options := decisions.option_sets[code]).learned:
            warn(
                f"Nothing states the options of {' / '.join(filter(None, names))}, so they are "
                f"taken from its guesses and from like questions: {options}. If they are others, "
                "its shares are wrong. Add an `options` column, or pass --study."
            )
            return


def check_guesses(decisions: Decisions) -> None:
    """Guesses in another coding than the options' must not pass for missing ones."""
    for name in guess_columns(decisions.rows.columns):
        column, unread = decisions.rows[name], 0
        for key, rows in questions_in(decisions.rows, decisions.option_set, decisions.option_sets):
            options = decisions.option_sets[decisions.option_set[rows[0]]]
            given = column.gather(rows).drop_nulls()
            odd = given.filter(chances_in(given, options).sum(axis=1) == 0)
            if len(odd) > max(len(given) / 2, 2):
                raise InputError(
                    f"In {' / '.join(filter(None, key[: len(KEY)]))}, most of '{name}' is not "
                    f"among the options ({options}), such as '{odd[0]}'. Code it like the answers."
                )
            unread += len(odd)
        if unread:
            warn(f"{unread:,} value(s) of '{name}' are not among the options, and are not used.")


class _Samples:
    """The rows of each question as a regression needs them."""

    def __init__(
        self,
        fit: PanelFit,
        decisions: Decisions,
        members: list[Ints],
        guesses: list[Floats],
        calibrations: list[Calibration],
    ) -> None:
        self._fit, self._decisions, self._calibrations = fit, decisions, calibrations
        numbers, self._answers = fit.scores_in(
            decisions.rows, decisions.answers, decisions.option_set, decisions.option_sets
        )
        self._guesses = np.full(self._answers.shape, np.nan)
        for rows, scores in zip(members, guesses, strict=True):
            self._guesses[rows, : scores.shape[1]] = scores
        history = np.append(decisions.order[decisions.answered[decisions.order]], -1)
        self._numbers, self._people = numbers[history[:-1]], self._answers[history]
        # Where no twin guessed an earlier answer, the person's own stands in for it.
        self._twins = np.where(
            np.isnan(self._guesses[history]), self._people, self._guesses[history]
        )
        self._facts = fact_values(fit.facts, decisions.rows)
        self._wording = np.array([sketch(self._text(int(rows[0]))) for rows in members])
        self.rows = [self._some(rows) for rows in members]

    def _some(self, rows: Ints) -> Ints:
        answered = self._decisions.answered[rows]
        return np.concatenate(
            [part[:: len(part) // MOST_ROWS + 1] for part in (rows[answered], rows[~answered])]
        )

    def _text(self, place: int) -> str:
        row = self._decisions.rows.row(place, named=True)
        task = self._decisions.rulebook.variant(row)
        if isinstance(task, UnknownTask) or task.minds:
            return str(row.get(WORDING) or "")
        return task.question(row)

    def samples(self) -> Iterator[QuestionRows]:
        decisions, (questions, dimensions) = self._decisions, self._fit.earlier.T
        for number, (question, rows) in enumerate(zip(self._fit.questions, self.rows, strict=True)):
            past, width = decisions.past.take(rows), len(question.guess_sds)
            latest = latest_rows(past, self._numbers, len(self.rows))[:, questions]
            # A count stands for many people, so it says nothing of any one of them.
            answered = (decisions.answers[rows] >= 0) & (decisions.weights[rows] == 1)
            # The pilot has answers that those who are to be predicted lack.
            known = latest[~answered] >= 0
            used = (known if known.any() else latest >= 0).mean(axis=0) >= LEAST_COVERAGE
            facts = self._facts[rows]
            varied = np.flatnonzero(np.ptp(facts, axis=0) > 0)
            places, guesses = (latest[:, used], dimensions[used]), self._guesses[rows, :width]
            likeness = (self._wording[questions[used]] @ self._wording[number]).clip(0)
            yield QuestionRows(
                task=str(question.key[0]),
                calibration=self._calibrations[number],
                features=np.append(varied, len(self._fit.facts) + np.flatnonzero(used)),
                people=np.hstack([facts[:, varied], self._people[places]]),
                twins=np.hstack([facts[:, varied], self._twins[places]]),
                likeness=np.append(np.zeros(len(varied)), likeness),
                guesses=np.nan_to_num(guesses),
                guessed=~np.isnan(guesses).any(axis=1),
                answers=self._answers[rows, :width],
                answered=answered,
            )
