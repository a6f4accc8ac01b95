"""What a person's answers say of them, in numbers and in words."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints
from likeus.core.decisions import Decisions
from likeus.core.errors import first_few
from likeus.core.seeding import generator
from likeus.core.traits import LEAST_SEPARATION, Evidence, Trait, separation
from likeus.minds.effects.effect import Effect
from likeus.minds.mixture import Mixture
from likeus.stats.mixture import posterior

PEOPLE_AT_ONCE, ROWS_AT_ONCE = 2_000, 100_000
ROWS_TRIED = 60
"""Of a longer history, about so many rows stand for all."""
SURE, LIKELY = 0.95, 0.8
QUANTILES = {"value": 0.5, "low": 0.025, "high": 0.975}
SCHEMA = pl.Schema(
    {"person": pl.String, "trait": pl.String}
    | dict.fromkeys(QUANTILES, pl.Float64)
    | {"words": pl.String, "type": pl.String, "probability": pl.Float64}
)


def field_portraits(found: list[Evidence], decisions: Decisions) -> pl.DataFrame:
    """For each person and trait shown: its median and 95% interval, and the likeliest type."""
    parts = []
    for evidence in found:
        chances = posterior(evidence.log_likelihood, evidence.prior)
        for trait in evidence.traits:
            shown = trait.shown[evidence.pattern]
            rows = pl.DataFrame(_interval(chances, trait) | _types(chances, trait))
            rows = rows[evidence.pattern[shown]]
            parts.append(rows.with_columns(who=evidence.who[shown], trait=pl.lit(trait.name)))
    return _by_person(parts, decisions)


def _interval(chances: Floats, trait: Trait) -> dict[str, Floats]:
    """A value on a grid stands for all those that are nearest to it."""
    values, which = np.unique(trait.values, return_inverse=True)
    running = np.cumsum(chances @ np.eye(len(values))[which], axis=1)
    if trait.margin is not None:
        return {
            name: (values[(running < q).sum(axis=1)] + np.sign(q - 0.5) * trait.margin).round(3)
            for name, q in QUANTILES.items()
        }
    edges = np.r_[values[0], (values[1:] + values[:-1]) / 2, values[-1]]
    found = [np.interp([*QUANTILES.values()], np.r_[0, own], edges) for own in running]
    return dict(zip(QUANTILES, np.transpose(found).round(3), strict=True))


def _types(chances: Floats, trait: Trait) -> dict[str, object]:
    shares, words = chances @ np.eye(len(trait.types))[trait.type_of], []
    for own in shares:
        order = np.argsort(-own, kind="stable")
        likely = [trait.types[i] for i in order[: (np.cumsum(own[order]) <= LIKELY).sum() + 1]]
        if len(likely) == 1:
            words.append(likely[0] if own.max() > SURE else f"probably {likely[0]}")
        else:
            words.append(" or ".join(likely) if len(likely) == 2 < len(own) else "unclear")
    likeliest = [trait.types[i] for i in shares.argmax(axis=1)]
    return {"words": words, "type": likeliest, "probability": shares.max(axis=1).round(3)}


def portraits(mixture: Mixture, decisions: Decisions) -> pl.DataFrame:
    """For each person and each of the minds' parameters shown: its median and 95% interval."""
    history = decisions.past.history
    everyone = np.unique(history.who)
    parts = []
    for people in np.array_split(everyone, -(-len(everyone) // PEOPLE_AT_ONCE)):
        shares = posterior(
            replace(mixture, effects=()).likelihood(history, people), mixture.weights
        )
        own = decisions.filter(np.isin(decisions.who, people) & decisions.answered)
        apart, leaning = _one_at_a_time(mixture, own, shares.argmax(axis=1))
        for place, parameter in enumerate(mixture.model.parameters):
            order = np.argsort(values := mixture.minds[:, place])
            running = np.cumsum(shares[:, order], axis=1)
            part = {
                name: values[order][np.minimum((running < q).sum(axis=1), len(order) - 1)]
                for name, q in QUANTILES.items()
            }
            # The chance that this person is above another one drawn from the population.
            weights = mixture.weights[order]
            above = shares[:, order] @ (np.cumsum(weights) - weights / 2)
            # A parameter also moves with those that it goes with, which is no evidence of it.
            above = np.where((above - 0.5) * leaning[:, place] > 0, above, 0.5)
            rows = pl.DataFrame(part | {"who": people, "words": _words(above, *parameter.words)})
            shown = apart[:, place] >= LEAST_SEPARATION
            parts.append(rows.filter(shown).with_columns(trait=pl.lit(parameter.name)))
    return _by_person(parts, decisions)


def _one_at_a_time(mixture: Mixture, own: Decisions, mind: Ints) -> tuple[Floats, Floats]:
    """Give each person's mind a low and a high value of each parameter in turn.

    Returns, by person and parameter, their separation and the answers' log odds for the high one.
    """
    ends = np.quantile(
        mixture.minds, [0.1, 0.9], axis=0, weights=mixture.weights, method="inverted_cdf"
    )
    count = ends.shape[1]
    stride = -(-np.bincount(own.who) // ROWS_TRIED)[own.who]
    tried = generator("rows tried").random(len(own)) * stride < 1
    apart, leaning = np.zeros((2, len(mind), count))
    for positions, situations in own.situations():
        kept = np.flatnonzero(tried[positions])
        size = max(ROWS_AT_ONCE // (2 * count), 1)
        for some in (kept[start : start + size] for start in range(0, len(kept), size)):
            rows = positions[some]
            used, which = np.unique(mind[own.who[rows]], return_inverse=True)
            minds = np.where(
                np.eye(count, dtype=np.bool_), ends[:, None], mixture.minds[used, None, None]
            )
            each = mixture.model.act(
                situations.take(some.repeat(2 * count)),
                minds.reshape(-1, count),
                (2 * count * which[:, None] + np.arange(2 * count)).ravel(),
            ).reshape(len(rows), 2, count, -1)
            np.add.at(apart, own.who[rows], stride[rows, None] * separation(each[:, 0], each[:, 1]))
            logs = np.log(each[np.arange(len(rows)), :, :, own.answers[rows]] + 1e-30)
            np.add.at(leaning, own.who[rows], logs[:, 1] - logs[:, 0])
    return apart, leaning


def _by_person(parts: list[pl.DataFrame], decisions: Decisions) -> pl.DataFrame:
    if not parts:
        return SCHEMA.to_frame()
    names = decisions.rows["person"].gather(np.unique(decisions.who, return_index=True)[1])
    rows = pl.concat(parts).sort("who", maintain_order=True)
    rows = rows.with_columns(person=names.gather(rows["who"])).drop("who")
    return pl.concat([SCHEMA.to_frame(), rows], how="diagonal_relaxed")


def _words(above: Floats, low: str, high: str) -> pl.Series:
    said = np.select(
        [above > SURE, above > LIKELY, above < 1 - SURE, above < 1 - LIKELY],
        [high, f"probably {high}", low, f"probably {low}"],
        "no different from others, so far",
    )
    return pl.Series(said)


def outline(mixture: Mixture) -> list[str]:
    return [f"Minds for {mixture.model.name}: `likeus describe` gives people's traits and types."]


def shifting_conditions(effects: Iterable[Effect], task: str, names: Sequence[str]) -> list[str]:
    """Those of `names` that have a shift of their own. Effects hold only their hashes."""
    rows = pl.DataFrame({"condition": names}, {"condition": pl.String})
    own = (c for effect in effects if effect.move["task"] == task for c in effect.covariates)
    known = [c.read(rows) for c in own if c.column == "condition" and names]
    return [name for place, name in enumerate(names) if any(each[place].any() for each in known)]


def shifted_moves(
    effects: Sequence[Effect], conditions: Mapping[str, Sequence[str]]
) -> Iterator[str]:
    """What shifts each move of the tasks in `conditions`. A trait's values are never named."""
    moves: dict[tuple[str | None, ...], list[Effect]] = {}
    for effect in effects:
        if effect.covariates and effect.move["task"] in conditions:
            moves.setdefault(tuple(effect.move.values()), []).append(effect)
    alike: dict[tuple[str, str], list[str]] = {}
    for move, own in moves.items():
        task = str(move[0])
        arms = first_few(shifting_conditions(own, task, conditions[task]), 6)
        causes = dict.fromkeys(c.column for effect in own for c in effect.covariates)
        named = (f"{name} ({arms})" if name == "condition" and arms else name for name in causes)
        alike.setdefault((task, ", ".join(named)), []).append(" ".join(filter(None, move[1:])))
    for (task, said), names in alike.items():
        where = f"{task} ({first_few(names, 6)})" if all(names) else task
        yield f"{where}: a shift is fitted for {said}, as large as the evidence warrants."
