"""How much weight each part gets, judged on people whom the parts have not seen.

The error is the ranked probability score, or the Brier score for unordered options. Both are
squares, so a blend's error is a quadratic form in its weights and each person is one small matrix.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from likeus.core.arrays import Floats, Ints
from likeus.core.options import Options
from likeus.scoring.intervals import student

PILOT, UNIFORM, POPULATION, MODEL = range(4)
VARIANTS = tuple((weighted, width) for weighted in (False, True) for width in (0.0, 0.1, 0.25))
"""The model with its personas reweighted or not, and widened by a share of the range."""
MARGIN = 0.2
"""The model must remove this share of the pilot's sampling error, beyond what the rest remove."""
LARGEST_MARGIN = 0.02
STEADYING = 0.5


@dataclass(frozen=True)
class Blend:
    weights: Sequence[float]
    """Of the pilot, a uniform guess, the population and the model."""
    reweighted: bool
    width: float
    people: int
    errors: dict[str, float]
    """Cross-validated, for each blend that was tried."""
    gain: Sequence[float]
    """The share of the control's error that adding the model removes, with 95% limits."""


def products(parts: Floats, answers: Ints, options: Options) -> Floats:
    """For each row, the products of the parts' errors. `parts` is rows x parts x options."""
    errors = parts - (answers[:, None, None] == np.arange(len(options)))
    if options.ordered:
        order = np.argsort(options.positions)
        steps = np.sqrt(np.diff(options.positions[order]))
        errors = np.cumsum(errors[..., order], axis=-1)[..., :-1] * steps
    return np.asarray(errors @ errors.transpose(0, 2, 1))


def choose_blend(
    units: Floats, sizes: Floats, folds: Ints, people: int, cells: int, population: bool
) -> Blend:
    """`units` holds the summed `products` of each person or group, and `sizes` their rows."""
    by_fold = np.zeros((folds.max() + 1, *units.shape[1:]))
    np.add.at(by_fold, folds, units)
    total = by_fold.sum(axis=0)

    def held_out(parts: list[int], model: bool = False) -> Floats:
        """Each unit's error under weights that were chosen without its fold."""
        rests = (total - own if len(sizes) > 1 else total for own in by_fold)
        weights = np.array([_weights(rest, parts, model) for rest in rests])[folds]
        return np.asarray(np.einsum("ui,uij,uj->u", weights, units, weights))

    rest = [PILOT, UNIFORM, POPULATION] if population else [PILOT, UNIFORM]
    control, full = held_out(rest), held_out(rest, model=True)
    errors = {
        "the model as it is": units[:, MODEL, MODEL],
        "the model, corrected": held_out([], model=True),
        "the pilot alone": units[:, PILOT, PILOT],
        "the pilot and a uniform guess": held_out([PILOT, UNIFORM]),
        **({"those and the population": control} if population else {}),
        "those and the model": full,
    }
    gains = (control - full) / (control.sum() or 1)
    gain = float(gains.sum())
    reach = student(len(gains)) * float(np.linalg.norm(gains - gain * sizes / sizes.sum()))
    useful = gain > min(MARGIN * cells / people, LARGEST_MARGIN)
    weights = _weights(total, rest, useful)
    shares = np.append(weights[:MODEL], weights[MODEL:].sum())
    # No pilot shows that an answer is impossible.
    lacking = max(1 / (2 * people + 2) - shares[UNIFORM], 0)
    shares[UNIFORM] += lacking
    return Blend(
        (shares / shares.sum()).tolist(),
        *VARIANTS[_best_variant(total) - MODEL],
        people,
        {name: float(error.sum() / sizes.sum()) for name, error in errors.items()},
        [gain, gain - reach, gain + reach],
    )


def _best_variant(total: Floats) -> int:
    # Rounded so that a tie goes to the simpler variant.
    errors = np.diag(total)[MODEL:]
    return MODEL + int(np.argmin(np.round(errors / (errors.max() or 1), 9)))


def _weights(total: Floats, parts: list[int], model: bool) -> Floats:
    """The weights, summing to 1, that give the least error."""
    parts = [*parts, _best_variant(total)] if model else parts
    square = total[np.ix_(parts, parts)]
    square = square / (np.trace(square) or 1) + 1e-10 * np.eye(len(parts))
    if PILOT in parts:
        # A small pilot is often close to some part by chance, and would then give up all its
        # own weight. This charges each blend for moving away from the pilot.
        away = square - square[:1] - square[:, :1] + square[0, 0]
        square = square + STEADYING * away
    # With a row that asks for a sum of 1, least squares gives the best weights up to their scale.
    system = np.vstack([np.linalg.cholesky(square).T, np.ones(len(parts))])
    found = nnls(system, np.append(np.zeros(len(parts)), 1.0))[0]
    weights = np.zeros(len(total))
    weights[parts] = found / found.sum()
    return weights
