import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit

from likeus.stats.mixture import fit_weights

OWN_ANSWER = np.log(np.eye(3) + 1e-30)


@pytest.mark.parametrize("steps", [None, 1])
def test_columns_that_share_no_answer_get_their_share_of_the_counts(steps):
    found = fit_weights(OWN_ANSWER, np.array([6.0, 3, 0]), steps=steps, pseudo_counts=1.0)
    assert found == pytest.approx([7 / 12, 4 / 12, 1 / 12], abs=1e-6)


def test_with_no_rows_the_weights_are_the_prior():
    found = fit_weights(np.zeros((0, 2)), pseudo_counts=np.array([3.0, 1]))
    assert found == pytest.approx([0.75, 0.25], abs=1e-6)


@pytest.mark.parametrize("prior", [(0.0, 0.0), (1.0, 1.0), (5.0, 1.0)])
def test_the_maximum_is_found_where_columns_predict_alike(prior):
    random = np.random.default_rng(0)
    truth = random.beta(0.1, 0.1, 20_000).clip(0.01, 0.99)
    guesses = expit(logit(truth) + random.normal(0, [[0.5], [0.2]], (2, 20_000)))
    chances = np.where(random.random(20_000) < truth, guesses, 1 - guesses)

    def cost(w):
        return -np.log([w, 1 - w] @ chances).sum() - np.log([w, 1 - w]) @ prior

    best = minimize_scalar(cost, bounds=(0, 1)).x
    found = fit_weights(np.log(chances.T), pseudo_counts=np.array(prior))
    assert found == pytest.approx([best, 1 - best], abs=1e-3)


def test_many_columns_with_copies_meet_the_conditions_of_a_maximum():
    random = np.random.default_rng(1)
    chances = np.tile(random.dirichlet(np.ones(12), 30).T, 2)
    counts = random.multinomial(500, chances[:, :3].mean(axis=1)).astype(float)
    found = fit_weights(np.log(chances), counts)
    gradient = (counts / (chances @ found)) @ chances / counts.sum()
    assert gradient.max() < 1 + 1e-5
    assert found[gradient < 0.99].max() < 1e-6
    assert found[:30] == pytest.approx(found[30:], abs=1e-4)
