"""How a pilot calibrates a model: its personas' weights, its width, and its weight in a task."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from likeus.core import columns
from likeus.core.arrays import Bools, Floats, Ints, groups_of
from likeus.core.errors import InputError, warn
from likeus.core.options import Options
from likeus.core.seeding import generator
from likeus.proxies.learned.validation import CrossValidation
from likeus.proxies.stack.parts import BASE_RATE
from likeus.proxies.stack.personas import LivePersonas, PersonaAnswers, PersonaSource
from likeus.proxies.stack.weights import HeldOutChances
from likeus.stats.mixture import fit_weights
from likeus.stats.resampling import student

MODEL = "model"
VARIANTS = tuple((weighted, width) for weighted in (False, True) for width in (0.0, 0.1, 0.25))
"""The model with its personas reweighted or not, and widened by a share of the range."""
PRIOR_PEOPLE = 3.0
"""The pull toward equal weights for personas, as a number of people."""
NEAR, NEAR_WIDTH = 0.1, 0.05
"""An answer that no persona gives exactly is credited to those that come close."""
ROUNDS, EM_STEPS = 10, 6
MOST_LIKELIHOODS = 4_000_000
"""The rarer answers are sampled, to keep answers times personas below this."""

_Asked = tuple[Ints, Options, PersonaAnswers]


@dataclass(frozen=True)
class TaskCalibration:
    task: str
    weights: Sequence[float]
    """Of the stack's parts, with the model last."""
    reweighted: bool
    width: float


def widen(probabilities: Floats, options: Options, width: float) -> Floats:
    """Spread each option over its neighbours, with an SD of `width` of the range."""
    if not width or not options.ordered:
        return probabilities
    used = np.flatnonzero(probabilities.any(axis=0))
    kernel = np.exp(-0.5 * ((options.positions[used, None] - options.positions) / width) ** 2)
    return np.asarray(probabilities[:, used] @ (kernel / kernel.sum(axis=1, keepdims=True)))


def cross_validate(source: PersonaSource, cv: CrossValidation) -> tuple[Floats, Floats]:
    """The personas' weights, and each variant's chance for each row without that row's fold.

    The model is asked about each row once. Chances are NaN where it has no answer.
    """
    pilot = cv.decisions
    asked = [
        (rows[given.positions], situations.options, given)
        for rows, situations in pilot.situations()
        for given in source.answers(situations)
    ]
    _check_coverage(cv, asked, "readable" if isinstance(source, LivePersonas) else "recorded")
    weights = _persona_weights(cv, asked, source.size)
    chances = np.full((len(VARIANTS), len(pilot)), np.nan)
    for rows, options, given in asked:
        mixed = given.mixed(np.ones_like(weights)), given.mixed(weights)
        for variant, (reweighted, width) in enumerate(VARIANTS):
            by_fold = widen(mixed[reweighted], options, width)
            chances[variant, rows] = by_fold[cv.fold[rows], pilot.answers[rows]]
    return weights[-1], chances


def calibrate(
    task: str, cv: CrossValidation, others: dict[str, Floats], by_variant: Floats
) -> tuple[TaskCalibration, list[str]]:
    """With its report. The model is used if its held-out gain exceeds its standard error."""
    pilot, rows = cv.decisions, cv.rows
    stacks = [
        HeldOutChances.of(cv, others | {MODEL: np.where(np.isnan(own), others[BASE_RATE], own)})
        for own in by_variant[:, rows]
    ]
    asked = cv.is_kind("next") & (pilot.rows["task"] == task).to_numpy()[rows]

    def best(among: Bools) -> tuple[int, Floats]:
        weights = [stack.weights(among) for stack in stacks]
        losses = [cv.log_loss(s.mixed(w), among) for s, w in zip(stacks, weights, strict=True)]
        # Rounded so that a tie goes to the simpler variant.
        variant = int(np.argmin(np.round(losses, 9)))
        return variant, weights[variant]

    # The variant and the weights are themselves chosen without the people that judge them.
    gains = np.zeros(len(rows))
    for fold in np.unique(cv.fold[rows[asked]]):
        tested = cv.fold[rows] == fold
        variant, weights = best(asked & ~tested)
        control = stacks[0].mixed(stacks[0].weights(asked & ~tested, without=MODEL))
        gains[tested] = np.log(stacks[variant].mixed(weights) / control)[tested]
    # Where the base rate stood in for the model, a gain is not the model's.
    gains = np.where(np.isnan(by_variant[0, rows]), np.minimum(gains, 0), gains)
    gain, error, reach = _mean(gains[asked], pilot.weights[rows[asked]], cv.unit[rows[asked]])
    used = gain > error
    variant, weights = best(asked) if used else (0, stacks[0].weights(asked, without=MODEL))
    reweighted, width = VARIANTS[variant]
    changes = ["with its personas reweighted"] * reweighted
    changes += [f"widened by {width:.0%} of the range"] * bool(width)
    verdict = f"The model is used {' and '.join(changes) or 'as it is'}."
    if not used:
        verdict = "The model adds too little to the other parts here, so it gets no weight."
    elif gain <= reach:
        verdict += " The pilot is too small to be sure that it helps."
    lines = [
        f"{task}: adding the model changes the log loss of people left out by {-gain:+.3f} "
        f"({-gain - reach:+.3f} to {-gain + reach:+.3f}).",
        *(stacks[variant].report(weights, asked) if used else []),
        verdict,
    ]
    return TaskCalibration(task, weights.tolist(), reweighted, width), lines


def _mean(values: Floats, weights: Floats, units: Ints) -> tuple[float, float, float]:
    """With its standard error over units, and the half-width of its 95% interval."""
    mean, count = float(weights @ values / (weights.sum() or 1)), len(np.unique(units))
    if count < 2:
        return mean, np.inf, np.inf
    gaps = np.bincount(units, weights * (values - mean))
    error = float(np.sqrt(gaps @ gaps * count / (count - 1)) / weights.sum())
    return mean, error, student(count - 1) * error


def _persona_weights(cv: CrossValidation, asked: list[_Asked], personas: int) -> Floats:
    """A row of weights without each fold, and a last row from everyone."""
    weights = np.full((cv.folds + 1, personas), 1 / personas)
    if personas == 1:
        return weights
    pilot = cv.decisions
    # Every person counts once, however many answers they gave.
    shares = pilot.weights / np.bincount(pilot.who)[pilot.who]
    # Personas compete only with those that a chain of shared questions connects them to.
    links = np.hstack([np.broadcast_arrays(g.personas[0], g.personas) for _, _, g in asked])
    graph = coo_array((np.ones(links.shape[1]), tuple(links)), (personas, personas))
    group = connected_components(graph, directed=False)[1]
    for code, members in groups_of(group[[given.personas[0] for _, _, given in asked]]):
        rivals = np.flatnonzero(group == code)
        likelihood, counts = _likelihoods(cv, [asked[m] for m in members], rivals, shares)
        present = likelihood > 0
        for fold, count in enumerate(counts.T):
            own = np.full(len(rivals), 1 / len(rivals))
            for _ in range(ROUNDS):
                # A persona that was not asked answers like the rest: no credit and no blame.
                rest = ((likelihood @ own) / (present @ own)).astype(np.float32)
                filled = np.log(np.where(present, likelihood, rest[:, None]))
                own = fit_weights(filled, count, own, EM_STEPS, PRIOR_PEOPLE / personas)
            weights[fold, rivals] = own * len(rivals) / personas
    return weights


def _likelihoods(
    cv: CrossValidation, asked: list[_Asked], personas: Ints, shares: Floats
) -> tuple[Floats, Floats]:
    """For each distinct answer: each persona's chance of it, and its count without each fold."""
    random = generator(cv.seed, "personas")
    scale = MOST_LIKELIHOODS / len(personas) / sum(shares[rows].sum() for rows, _, _ in asked)
    likelihoods, counts = [], []
    for rows, options, given in asked:
        answers, which = np.unique(cv.decisions.answers[rows], return_inverse=True)
        by_fold = np.zeros((len(answers), cv.folds + 1))
        np.add.at(by_fold, (which, cv.fold[rows]), shares[rows])
        total = by_fold.sum(axis=1, keepdims=True)
        chance = np.minimum(total * scale, 1)
        kept = random.random(len(answers)) < chance[:, 0]
        near = widen(given.probabilities, options, NEAR_WIDTH)
        likely = (1 - NEAR) * given.probabilities + NEAR * near + 1e-6
        likelihoods.append(np.zeros((kept.sum(), len(personas)), np.float32))
        likelihoods[-1][:, np.searchsorted(personas, given.personas)] = likely[:, answers[kept]].T
        counts.append(((total - by_fold) / chance)[kept])
    return np.vstack(likelihoods), np.vstack(counts)


def _check_coverage(cv: CrossValidation, asked: list[_Asked], kind: str) -> None:
    pilot = cv.decisions
    lacking = np.setdiff1d(np.arange(len(pilot)), np.concatenate([[], *(a[0] for a in asked)]))
    if not len(lacking):
        return
    cell = " / ".join(filter(None, pilot.rows.select(columns.CELL).row(int(lacking[0]))))
    if not asked:
        raise InputError(
            "The model gave no readable answer to any of the pilot's questions, so there is "
            "nothing to correct. likeus predict shows its replies."
            if kind == "readable"
            else "None of the recorded answers is to a question in the pilot. They need the same "
            f"task, role, condition and item, such as {cell}."
        )
    warn(
        f"{len(lacking):,} of the pilot's rows have no {kind} answer, such as those in {cell}. "
        "The pilot stands in for the model there, in its errors too."
    )
