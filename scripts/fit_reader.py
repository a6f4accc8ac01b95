"""Rebuild the local reader's weights from its examples: python scripts/fit_reader.py.

It takes about three minutes, and prints each part's accuracy on frames that were left out.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression

from likeus.core.arrays import Bools, Floats, Ints
from likeus.core.seeding import generator, text_key
from likeus.domains.beliefs.rules.reading import examples
from likeus.domains.beliefs.rules.reading.features import OTHER, THING, WORD, RemarkFeatures, tidied
from likeus.domains.beliefs.rules.reading.judge import CLASSES, WEIGHTS
from likeus.files import archive
from likeus.files.atomic import replacing
from likeus.text.encoders import MEANING, SPELLING
from likeus.text.entailment import EntailmentModel

Weights = dict[str, Floats]
FOLDS = 4
BATCH = 32
INVERSE_PENALTY = {MEANING: 0.004, SPELLING: 1.0}
"""The inverse strength of the penalty."""
SPELLING_COUNTS = {MEANING: 4.0, SPELLING: 1.0}


def batched(compute: Callable[..., Iterable[Floats]], texts: Sequence[str]) -> list[Floats]:
    return [row for i in range(0, len(texts), BATCH) for row in compute(texts[i : i + BATCH])]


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

    folds = np.array([text_key(frame) % FOLDS for frame in frames])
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


def tagged(example: examples.Example) -> tuple[str, list[bool]]:
    """The sentence with things in its slots, and whether each word is part of one."""
    chance = generator(0, example.text)
    named = dict(zip("xy", chance.choice(examples.things(), 2), strict=True))
    marked = {slot: WORD.sub("THING", name) for slot, name in named.items()}
    words = WORD.findall(tidied(example.text.format(**marked)))
    return tidied(example.text.format(**named)), [word == "THING" for word in words]


def parts(features: RemarkFeatures, encoder: str) -> Iterator[tuple[str, Weights]]:
    every = examples.examples()
    remarks = [tidied(one.text.format(x=THING, y=OTHER)) for one in every]
    distinct = sorted(set(remarks))
    vectors = dict(zip(distinct, batched(features.of_remarks, distinct), strict=True))
    for name, classes in CLASSES.items():
        own = [(one, text) for one, text in zip(every, remarks, strict=True) if name in one.labels]
        rows = np.array([vectors[text] for _, text in own])
        labels = np.array([classes.index(one.labels[name]) for one, _ in own])
        yield name, fitted(rows, labels, [one.frame for one, _ in own], encoder, name)
    some = every[::5]
    sentences, tags = zip(*map(tagged, some), strict=True)
    rows = np.vstack(batched(features.of_words, sentences))
    frames = [one.frame for one, own in zip(some, tags, strict=True) for _ in own]
    yield "thing", fitted(rows, np.concatenate(tags).astype(int), frames, encoder, "thing")


if __name__ == "__main__":
    kinds = {MEANING: RemarkFeatures(EntailmentModel()), SPELLING: RemarkFeatures(None)}
    weights = {encoder: dict(parts(features, encoder)) for encoder, features in kinds.items()}
    with replacing(WEIGHTS) as temporary:
        temporary.write_bytes(archive.pack(weights))
