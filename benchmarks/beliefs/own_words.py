"""What can be learned from real people's own words: their side, their votes and their change."""

from dataclasses import replace

import numpy as np
import polars as pl

from benchmarks.beliefs import arguments, human, splits
from benchmarks.common import fitted
from likeus.core.arrays import Bools, Floats
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.domains.beliefs.data.remesh import REMESH, SESSIONS
from likeus.domains.beliefs.evaluation.scores import mean_figure
from likeus.engine.evaluate.forecast import forecast
from likeus.stats.clusters import codes_of
from likeus.stats.resampling import share_interval
from likeus.stats.splitting import assign_folds
from likeus.stats.splitting import splits as folds_of
from likeus.text.encoders import encoder
from likeus.text.entailment import EntailmentModel

_UNTAUGHT = np.array([-1, 1, 1, -1])
"""Entailment less contradiction of "it is good", less the same of "it is bad"."""


def sides(request: BenchRequest) -> Section:
    topics, network, figures, hits = arguments.by_policy(), EntailmentModel(), [], []
    for policy, rows in topics.items():
        others = {other: topics[other] for other in topics if other != policy}
        model = arguments.fit_sides(others, network, 6 if request.quick else arguments.TAUGHT)
        test = rows.filter("held_out")[: 3 if request.quick else None]
        features, truth = arguments.features(test, policy, network), test["is_for"].to_numpy()
        usual = rows.filter(~pl.col("held_out"))["is_for"].mode()[0]
        scores = (features @ model.slopes + model.biases)[:, 0], features @ _UNTAUGHT
        hits.append(np.column_stack([*((s > 0) == truth for s in scores), truth == usual]))
        figures.append(_share(f"side read rightly: {policy}", hits[-1]))
    method = (
        "Held-out people's arguments. The reader's weights for a side are fitted anew on training "
        "people of the other topic only. On basic income the side is the one that a person was "
        "told to argue, which a few refused to. The commoner side is that of the topic itself."
    )
    figures = [_share("side read rightly: both topics", np.vstack(hits)), *figures]
    return Section(
        "The side that a real argument takes", method, [f.at_least(0.85) for f in figures]
    )


def _share(name: str, hits: Floats) -> Figure:
    beside = {"untaught": float(hits[:, 1].mean()), "the commoner side": float(hits[:, 2].mean())}
    return Figure.of(name, share_interval(int(hits[:, 0].sum()), len(hits)), beside)


def votes(request: BenchRequest) -> Section:
    tested, folded = [], []
    for session in list(SESSIONS)[: 1 if request.quick else None]:
        rows = REMESH.read(session)[: 300 if request.quick else None]
        split = splits.Split.of(rows, pl.lit(True))
        tested.append(_votes(split, request))
        people = codes_of(split.training["person"])
        for fold in folds_of(assign_folds(people, 5, request.seed, "votes"))[
            : 1 if request.quick else None
        ]:
            training, targets = split.training[fold.train], split.training[fold.test]
            folded.append(_votes(splits.Split(training, split.context, targets), request))
    figures = _vote_figures("held-out people", tested) + _vote_figures("training folds", folded)
    method = (
        "own-words-twin is fitted on each session's training people. It predicts every vote of "
        "held-out people from the voted text and their own written answers, with none of their "
        "votes in sight. It knows how training people voted on that text. The held-out people "
        "happen to be easier to predict, so five folds of the training people, on whom its priors "
        "were chosen, stand beside them."
    )
    figures[0] = figures[0].at_most(0.170)
    return Section("remesh-polarized: votes on others' texts, from own words", method, figures)


def _vote_figures(who: str, parts: list[pl.DataFrame]) -> list[Figure]:
    people, own, text, swapped, rate = (column.to_numpy() for column in pl.concat(parts))
    beside = {"voted_text_alone": text, "swapped": swapped, "question_rate": rate}
    return [
        mean_figure(f"{who}: Brier score", own, people, **beside),
        mean_figure(f"{who}: less that from the voted text alone", own - text, people),
    ]


def _votes(split: splits.Split, request: BenchRequest) -> pl.DataFrame:
    def brier(training: pl.DataFrame, *asked: pl.DataFrame) -> list[Floats]:
        twin = fitted("own-words-twin", training, request)
        predicted = (forecast(twin, split.context, targets) for targets in asked)
        return [human.brier(split, human.agreement(one)) for one in predicted]

    words = dict(split.targets.select("person", "trait_interview").unique().sort("person").rows())
    others = dict(zip(words, np.roll(np.array([*words.values()], object), 1), strict=True))
    swapped = split.targets.with_columns(trait_interview=pl.col("person").replace_strict(others))
    own, other = brier(split.training, split.targets, swapped)
    (text,) = brier(*(rows.drop("trait_interview") for rows in (split.training, split.targets)))
    rates = dict(split.training.group_by("seen_question").agg(pl.col("choice").mean()).rows())
    rate = human.brier(split, split.targets["seen_question"].replace_strict(rates).to_numpy())
    scores = {"own": own, "text": text, "swapped": other, "rate": rate}
    return pl.DataFrame({"person": split.targets["person"], **scores})


def change(request: BenchRequest) -> Section:
    rows = arguments.basic_income().drop_nulls("twin_change")[: 40 if request.quick else None]
    towards = np.where(rows["is_for"], 1.0, -1.0)
    tested, truth = (
        rows["held_out"].to_numpy(),
        towards * (rows["after"] - rows["before"]).to_numpy(),
    )
    room = np.where(rows["is_for"], 100 - rows["before"], rows["before"]) / 100 - 0.75
    rating = np.column_stack([towards, 4 * room, 16 * room**2])
    length = np.log1p(rows["text"].str.len_chars().to_numpy())
    words = np.column_stack([length, encoder().encode(rows["text"].to_list())])
    own, plain = (
        _ridge(features, truth, tested, request.seed)
        for features in (np.hstack([3 * rating, words]), rating)
    )
    truth, people = truth[tested], rows["person"].filter(tested)
    guesses = {"own": own, "first_rating_alone": plain, "no_change": 0 * own}
    guesses["recorded_LLM_twins"] = rows["twin_change"].to_numpy()[tested]
    figures = []
    for name, power in (("mean absolute error", 1), ("mean squared error", 2)):
        errors = {key: np.abs(guess - truth) ** power for key, guess in guesses.items()}
        ours = errors.pop("own")
        figures.append(mean_figure(name, ours, people, **errors))
        for other in ("no_change", "first_rating_alone"):
            gap = mean_figure("", ours - errors[other], people)
            figures.append(replace(gap, name=f"{name}, less that of {other.replace('_', ' ')}"))
    method = (
        "People rated a basic income from 0 to 100, argued for the other side and rated it again. "
        "A ridge regression, fitted on training people, predicts how far held-out people moved "
        "towards that side, from their first rating and their argument. The recorded LLM twins saw "
        "neither: they gave a rating and an argument of their own."
    )
    return Section("twin2k-mega: the change in rating after arguing", method, figures)


def _ridge(features: Floats, values: Floats, tested: Bools, seed: int) -> Floats:
    from sklearn.linear_model import RidgeCV

    known = np.flatnonzero(~tested)
    folds = folds_of(assign_folds(known, 5, seed, "change"))
    model = RidgeCV(np.logspace(-1, 3, 9), cv=[(fold.train, fold.test) for fold in folds])
    return np.asarray(model.fit(features[known], values[known]).predict(features[tested]))
