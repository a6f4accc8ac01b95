"""What `trait_*` columns say of a person before any answer.

It is learned after the model, as a split of the model's own variance into a part that traits
explain and a rest. So a row without traits is predicted just as if there had been none.
"""

from dataclasses import replace

import numpy as np

from likeus.core.arrays import Floats, Ints, groups_of
from likeus.proxies.population.latent.coding import TERMS, NodeRows
from likeus.proxies.population.latent.model import FactorModel, TermEffects, TraitEffects
from likeus.proxies.population.latent.twin import filter_answers

MAX_EXPLAINED = 0.8
"""The most that traits may explain of the variance of a factor, or of the noise."""
DIRECT_TERMS = (TERMS.index("scale"), TERMS.index("question"))
MAX_GROUPS = 2_000
PASSES = 20


def with_traits(model: FactorModel, steps: NodeRows, who: Ints, weights: Floats) -> FactorModel:
    """The model with the traits' links to its factors, and then to each question."""
    if not steps.traits.shape[1]:
        return model
    traits = np.nan_to_num(steps.traits)
    last = np.flatnonzero(np.diff(who, append=-1))
    posterior, people = filter_answers(model, steps, who), traits[last]
    reliability = 1 - np.einsum("nii->ni", posterior.covariance[last]).astype(np.float64)
    slopes = regressions(people, posterior.mean[last], reliability.clip(0))
    explained, axes = np.linalg.eigh((people @ slopes).T @ (people @ slopes) / len(people))
    capped = explained.clip(1e-12, MAX_EXPLAINED)
    slopes = slopes @ axes * np.sqrt(capped / np.maximum(explained, capped)) @ axes.T
    links = TraitEffects(slopes, axes * np.sqrt(1 - capped) @ axes.T, ())
    for column in DIRECT_TERMS:
        keys, group = np.unique(steps.terms[:, column], return_inverse=True)
        if len(keys) > MAX_GROUPS or any(len(keys) == len(t.keys) for t in links.direct):
            continue
        unexplained = filter_answers(replace(model, links=links), steps, who)
        pull, weight = weights * unexplained.slope, weights * unexplained.curvature
        parts = [(traits[rows], pull[rows], weight[rows]) for _, rows in groups_of(group)]
        found = _shrunk(
            np.array([x.T @ pulls for x, pulls, _ in parts]),
            np.array([x.T * precision @ x for x, _, precision in parts]),
        )
        variance = np.array(
            [np.mean((x @ w) ** 2) for (x, *_), w in zip(parts, found, strict=True)]
        )
        capped = variance.clip(1e-12, MAX_EXPLAINED)
        found *= np.sqrt(capped / np.maximum(variance, capped))[:, None]
        effects = np.pad(np.column_stack([found, capped]), ((0, 1), (0, 0)))
        links = replace(links, direct=(*links.direct, TermEffects(column, keys, effects)))
    return replace(model, links=links)


def regressions(traits: Floats, pulls: Floats, weights: Floats) -> Floats:
    """Slopes (traits x targets), from the gradient and curvature of each person's likelihood."""
    if not pulls.shape[1] or not traits.shape[1]:
        return np.zeros((traits.shape[1], pulls.shape[1]))
    return _shrunk(
        pulls.T @ traits, np.array([traits.T * precision @ traits for precision in weights.T])
    ).T


def _shrunk(pulls: Floats, precisions: Floats) -> Floats:
    """Several ridge regressions. Each trait's prior variance is learned, so idle ones fade."""
    prior = np.full(pulls.shape[1], 0.1)
    for _ in range(PASSES):
        covariance = np.linalg.inv(precisions + np.diag(1 / prior))
        slopes = np.einsum("gij,gj->gi", covariance, pulls)
        determined = (1 - np.einsum("gii->gi", covariance) / prior).sum(axis=0)
        # The added half makes a trait show more than chance would before it counts.
        prior = ((slopes**2).sum(axis=0) / (determined + 0.5)).clip(1e-6, 1)
    return np.asarray(slopes)
