"""Rebuild the local reader's weights: python scripts/fit_reader.py [side] [remarks].

`side` is learned from real people's arguments, in about a minute. `remarks` are learned from the
made-up frames in benchmarks/beliefs/examples, in about two. Each part's accuracy on frames that
were left out is printed.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression

from likeus.core.arrays import Bools, Floats, Ints
from likeus.domains.beliefs.rules.reading.judge import (
    CLASSES,
    OTHER,
    THING,
    WEIGHTS,
    remark_features,
)
from likeus.files import archive
from likeus.files.atomic import replacing
from likeus.stats.splitting import assign_folds
from likeus.text.encoders import MEANING, SPELLING
from likeus.text.entailment import EntailmentModel

# The examples and the arguments are in `benchmarks/`, which is not installed.
sys.path.append(str(Path(__file__).resolve().parents[1]))
from benchmarks.beliefs import arguments, examples

Weights = dict[str, Floats]
FOLDS = 4
INVERSE_PENALTY = {MEANING: 0.004, SPELLING: 1.0}
"""The inverse strength of the penalty."""
SPELLING_COUNTS = {MEANING: 4.0, SPELLING: 1.0}


def fitted(rows: Floats, labels: Ints, frames: list[str], encoder: str, name: str) -> Weights:
    """Weights with a last row of biases, tempered to be as sure as they are right on new frames."""
    is_spelling = ((rows == 0) | (rows == 1)).all(axis=0)
    scale = np.where(is_spelling, 1 / SPELLING_COUNTS[encoder], rows.std(axis=0) + 1e-3)
    centre = np.where(is_spelling, 0, rows.mean(axis=0))
    used = rows.any(axis=0)
    scaled = ((rows[:, used] - centre[used]) / scale[used]).astype(np.float32)

    def solve(chosen: Bools) -> Floats:
        model = LogisticRegression(C=INVERSE_PENALTY[encoder], max_iter=300, tol=1e-3)
        model.fit(scaled[chosen], labels[chosen])
        weights = np.vstack([model.coef_.T, model.intercept_])
        return weights if weights.shape[1] > 1 else np.hstack([-weights, weights]) / 2

    folds = assign_folds(np.unique(frames, return_inverse=True)[1], FOLDS, 0, "frames")
    scores = np.zeros((len(rows), labels.max() + 1))
    for fold in range(FOLDS):
        weights = solve(folds != fold)
        scores[folds == fold] = scaled[folds == fold] @ weights[:-1] + weights[-1]
    sharpness = minimize_scalar(
        lambda by: -log_softmax(by * scores, axis=1)[np.arange(len(rows)), labels].mean(),
        bounds=(0.1, 3),
    ).x
    print(f"{encoder}, {name}: {(scores.argmax(axis=1) == labels).mean():.1%} of {len(rows):,}")
    weights = sharpness * solve(folds >= 0)
    slopes = np.zeros((rows.shape[1], weights.shape[1]), dtype=np.float16)
    slopes[used] = weights[:-1] / scale[used, None]
    return {"slopes": slopes, "biases": weights[-1] - centre @ slopes.astype(np.float64)}


def remarks(network: EntailmentModel | None, encoder: str) -> Iterator[tuple[str, Weights]]:
    every = examples.examples()
    texts = [one.text.format(x=THING, y=OTHER) for one in every]
    vectors = {text: remark_features(text, network) for text in dict.fromkeys(texts)}
    for name, classes in CLASSES.items():
        own = [(one, text) for one, text in zip(every, texts, strict=True) if name in one.labels]
        rows = np.array([vectors[text] for _, text in own])
        labels = np.array([classes.index(one.labels[name]) for one, _ in own])
        yield name, fitted(rows, labels, [one.frame for one, _ in own], encoder, name)


if __name__ == "__main__":
    wanted, model = sys.argv[1:] or ["side", "remarks"], EntailmentModel()
    shipped = archive.unpack(WEIGHTS, "The reader's weights")
    parts = {kind: {name: shipped[kind][name] for name in CLASSES} for kind in (MEANING, SPELLING)}
    if "remarks" in wanted:
        parts = {MEANING: dict(remarks(model, MEANING)), SPELLING: dict(remarks(None, SPELLING))}
    parts[MEANING]["side"] = (
        arguments.fit_sides(arguments.by_policy(), model)._asdict()
        if "side" in wanted
        else shipped[MEANING]["side"]
    )
    with replacing(WEIGHTS) as temporary:
        temporary.write_bytes(archive.pack(parts))
