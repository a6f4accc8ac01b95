"""Each question's shares from a model's guesses alone: fitting the calibration, and testing it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from benchmarks.common import total_variation, wasserstein
from likeus.core.arrays import Floats, Ints
from likeus.core.decisions import Decisions, held_out
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.guesses import chances_in, guess_columns
from likeus.core.options import Options
from likeus.files.tables import read_table
from likeus.proxies.calibrated.calibration import Calibration, components
from likeus.proxies.calibrated.fitting import questions_in
from likeus.stats.mixture import fit_weights
from likeus.stats.resampling import mean_interval

EARLIER = "twin2k"
"""All of it counts as one study."""
MOST_OPTIONS = 11


@dataclass(frozen=True, eq=False)
class Guessed:
    """One question, and one model's guess for each person who answered it."""

    study: str
    item: str
    model: str
    options: Options
    people: Ints
    answers: Ints
    guesses: Floats
    training: Ints

    def counts(self, among: Ints | slice = slice(None)) -> tuple[Floats, Floats]:
        """The shares of the guesses, and of the answers."""
        guesses = self.guesses[among].mean(axis=0)
        answers = np.bincount(self.answers[among], minlength=len(self.options))
        return guesses, answers / answers.sum()

    def calibrated(self, calibration: Calibration) -> Floats:
        return np.asarray(calibration.spread(self.counts()[0][None], self.options)[0])


@cache
def short_scales() -> list[Guessed]:
    found = [own for name in ("twin2k:questions", "twin2k-mega") for own in _questions(name)]
    return [own for own in found if len(own.options) <= MOST_OPTIONS]


def _questions(name: str) -> Iterator[Guessed]:
    stated = read_table(name).rows.drop_nulls("options").select(pl.exclude("^trait_.*$"))
    table = Decisions.of(stated)
    for key, members in questions_in(table.rows, table.option_set, table.option_sets):
        options = table.option_sets[table.option_set[members[0]]]
        for model in guess_columns(stated.columns):
            chances = chances_in(table.rows[model].gather(members), options)
            rows = members[given := chances.any(axis=1)]
            people = table.rows["person"].gather(rows)
            yield Guessed(
                *(str(key[0]), str(key[2]), model, options, people.cast(pl.Int64).to_numpy()),
                *(table.answers[rows], chances[given], np.flatnonzero(~held_out(people))),
            )


def fit_mixture(questions: Sequence[Guessed]) -> tuple[float, float, float]:
    """The likeliest weights for training people. A question counts once, however many models."""
    models, chances, counts = Counter((q.study, q.item) for q in questions), [], []
    for own in questions:
        guesses, answers = own.counts(own.training)
        chances.append(guesses @ components(own.options, np.arange(len(own.options))))
        counts.append(answers / models[own.study, own.item])
    anywhere, side, near = fit_weights(np.log(np.hstack(chances).T + 1e-300), np.hstack(counts))
    return float(anywhere), float(side), float(near)


@cache
def without(study: str, model: str) -> Calibration:
    """The later studies have one model, so the earlier one's run of it has no other to go by."""
    others = [own for own in short_scales() if own.study != study]
    return Calibration(weights=fit_mixture([q for q in others if q.model != model] or others))


def fit_person_correlation(questions: Sequence[Guessed], calibration: Calibration) -> float:
    """The mean over studies, for training people's departures from their calibrated guesses."""
    by_study: dict[str, list[float]] = {}
    for (study, *_), pair in _pairs(questions):
        left = [
            (
                own.answers
                - calibration.spread(own.guesses, own.options) @ np.arange(len(own.options))
            )
            for own in pair
        ]
        first, second = (own.people[own.training] for own in pair)
        _, *rows = np.intersect1d(first, second, return_indices=True)
        if len(rows[0]) >= 50:
            both = [d[own.training][at] for d, own, at in zip(left, pair, rows, strict=True)]
            by_study.setdefault(study, []).append(np.corrcoef(both[0], both[1])[0, 1])
    return float(np.mean([np.mean(values) for values in by_study.values()]))


def _pairs(questions: Sequence[Guessed]) -> Iterator[tuple[tuple[str, str, int], list[Guessed]]]:
    scales: dict[tuple[str, str, int], list[Guessed]] = {}
    for own in questions:
        if len(own.options) > 2:
            scales.setdefault((own.study, own.model, len(own.options)), []).append(own)
    for key, group in scales.items():
        yield from ((key, [a, b]) for place, a in enumerate(group) for b in group[:place])


def left_out_distances() -> pl.DataFrame:
    return pl.DataFrame(
        {
            "family": own.study,
            "distance": wasserstein(own.calibrated(without(own.study, own.model)), own.counts()[1]),
        }
        for own in short_scales()
    )


def section(request: BenchRequest) -> Section:
    questions = short_scales()
    found = pl.DataFrame(
        {
            "study": own.study,
            "item": own.item,
            "calibrated": total_variation(
                own.calibrated(without(own.study, own.model)), own.counts()[1]
            ),
            "the raw model": total_variation(*own.counts()),
            "uniform": total_variation(np.ones(len(own.options)), own.counts()[1]),
        }
        for own in questions
    )
    figures = []
    for name, rows in (
        ("Total variation, for each question and model", found),
        ("The same, with each question counted once", found.group_by("study", "item").mean()),
        ("The same, with each study counted once", found.drop("item").group_by("study").mean()),
    ):
        rows = rows.sort("study", "calibrated")
        interval = mean_interval(rows["calibrated"].to_numpy(), rows["study"], seed=request.seed)
        beside = rows.select("the raw model", "uniform").mean().row(0, named=True)
        figures.append(Figure.of(name, interval, beside))
    figures[0] = figures[0].at_most(0.18)
    return Section(
        "Shares of answers, with no human answer seen",
        f"{found.n_unique(['study', 'item'])} questions of 2 to {MOST_OPTIONS} options in twin2k "
        "(three models, without the purchases) and twin2k-mega (GPT-4.1). The calibration is "
        "fitted on training people, without the study and without the model. GPT-4.1 in twin2k "
        "is the exception, as the other studies have no other model. Intervals resample studies.",
        figures,
    )
