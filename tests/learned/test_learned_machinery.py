from dataclasses import asdict

import lightgbm
import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge
from statsmodels.api import GLM, families

from likeus.core.decisions import Decisions
from likeus.core.options import Options
from likeus.proxies.choice_tree import tree_of
from likeus.proxies.learned import kernels, person_weights
from likeus.proxies.learned.boosting import _ridge_logistic
from likeus.proxies.learned.forest import Forest
from likeus.proxies.learned.nodes import RowNodes
from likeus.proxies.learned.target_encoding import RIDGE, _ridge
from likeus.proxies.learned.texts import TextAmount, is_prose
from likeus.proxies.learned.training import _train
from likeus.proxies.learned.validation import CrossValidation
from likeus.proxies.stack.weights import design_effect
from likeus.text.amounts import KINDS


@pytest.mark.parametrize("labels", [["b", "a"], [3, 1, 2], list("zyxwv"), range(300)])
def test_two_way_nodes_rebuild_any_distribution(labels):
    tree = tree_of(Options.of(labels))
    wanted = np.random.default_rng(0).dirichlet(np.ones(len(tree.order)), 4)
    halves = np.column_stack(RowNodes(tree, *tree.every_node(4)).halves(wanted[:, tree.order]))
    assert tree.probabilities(halves / halves.sum(axis=1, keepdims=True)) == pytest.approx(wanted)


def test_the_steps_to_an_answer_are_those_worked_by_hand():
    # a | b c, and then b | c.
    row, node, branch = tree_of(Options.of("cab"), ordinal=True).steps(np.arange(3))
    assert np.column_stack([row, node, branch]).tolist() == [
        [0, 0, 1], [0, 1, 1], [1, 0, 0], [2, 0, 1], [2, 1, 0]
    ]  # fmt: skip
    row, node, branch = tree_of(Options.of([10, 2, 5]), ordinal=True).steps(np.arange(3))
    assert (node.tolist(), branch.tolist()) == ([0, 0, 0], [2, 0, 1])


def test_the_sparse_ridge_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    design = sparse.random_array((300, 40), density=0.1, rng=random, format="csr")
    targets, weights = random.normal(size=(300, 2)), random.random(300)
    expected = Ridge(RIDGE, fit_intercept=False).fit(design.toarray(), targets, weights).coef_.T
    assert _ridge(design, targets, weights) == pytest.approx(expected, abs=1e-4)


def test_each_folds_logistic_regression_agrees_with_statsmodels():
    random = np.random.default_rng(0)
    design, offset = random.normal(size=(500, 3)) @ np.tri(3), random.normal(size=(500, 1))
    chosen = random.logistic(offset + design @ [[1], [-1], [0.5]]) > 0
    training = np.arange(500)[:, None] % 2 != np.arange(2)
    found = _ridge_logistic(design, offset, chosen, training, np.full(3, 1e-6), np.zeros((3, 2)))
    for rows, slopes in zip(training.T, found.T, strict=True):
        model = GLM(chosen[rows, 0], design[rows], families.Binomial(), offset=offset[rows, 0])
        assert slopes == pytest.approx(model.fit().params, abs=0.02)


@pytest.fixture(scope="module")
def grown():
    random = np.random.default_rng(0)
    features = random.normal(size=(600, 4)).astype(np.float32)
    target = features[:, 0] * features[:, 1] + features[:, 2] > 0
    features[random.random(600) < 0.2, 0] = np.nan
    settings = {"objective": "binary", "verbosity": -1, "num_threads": 1}
    return lightgbm.train(settings, lightgbm.Dataset(features, target), 15)


def test_forest_agrees_with_lightgbm_missing_values_included(grown):
    random = np.random.default_rng(1)
    features = random.normal(size=(300, 4)).astype(np.float32)
    features[random.random(features.shape) < 0.2] = np.nan
    forest = Forest.parse([grown.model_to_string()] * 2)
    expected = grown.predict(features, raw_score=True)
    assert Forest.restore(asdict(forest), 4)(features) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "value"),
    [("feature", 4), ("feature", -1), ("children", 0), ("children", 10**6), ("roots", -(10**6))],
)
def test_malformed_trees_are_refused(grown, name, value):
    state = asdict(Forest.parse([grown.model_to_string()]))
    state[name].flat[0] = value
    with pytest.raises(ValueError, match="malformed"):
        Forest.restore(state, 4)


def test_running_regression_equals_the_closed_form():
    random = np.random.default_rng(0)
    there, targets, here = (
        random.normal(size=(9, 3)),
        random.normal(size=9),
        random.normal(size=(3, 3)),
    )
    start, stop = np.array([4, 0, 4]), np.array([9, 4, 6])
    found = np.zeros((3, 2))
    kernels.regression(np.lexsort((stop, start)), start, stop, here, there, targets, found)
    for point, first, last, (mean, variance) in zip(here, start, stop, found, strict=True):
        past = there[first:last]
        spread = np.linalg.inv(past.T @ past + np.eye(3))
        assert mean == pytest.approx(point @ spread @ past.T @ targets[first:last])
        assert variance == pytest.approx(point @ spread @ point)


@pytest.mark.parametrize("shared", [0.0, 0.5])
def test_the_design_effect_is_that_of_the_textbook(shared):
    random, who = np.random.default_rng(0), np.repeat(range(2_000), 11)
    own = random.normal(0, np.sqrt(1 - shared), len(who))
    values = own + random.normal(0, np.sqrt(shared), 2_000)[who]
    assert design_effect(values[None], who) == pytest.approx(1 + 10 * shared, rel=0.1)


@pytest.mark.parametrize(
    ("values", "prose"),
    [
        (["Free delivery", "Free returns", "Slow delivery"], True),
        (["New York", "Los Angeles", "San Diego"], False),
        (["red", "green"], False),
    ],
)
def test_short_phrases_are_text_if_they_share_words(values, prose):
    assert is_prose(pl.DataFrame({"seen_x": values}), "seen_x") == prose


@pytest.mark.parametrize(
    ("text", "percent", "money", "count"),
    [
        ("Save 15% on 3 nights, from $1,200.50", 15, 1200.5, 3),
        ("Nur 9,99 € und 2,5 percent", 2.5, 9.99, 0),
        ("Plan B2: take 2 $5 vouchers", 0, 5, 2),
        ("Nur €1.299,50 und 0,125 %, 1.000.000 verkauft", 0.125, 1299.5, 1e6),
        ("20 Percent off 1.299 € for 2.125 days", 20, 1299, 2.125),
        ("Ab € 1.299", 0, 1299, 0),
        ("Only $.99, or .5%", 0.5, 0.99, 0),
        ("No figures here", 0, 0, 0),
    ],
)
def test_amounts_in_a_text(text, percent, money, count):
    rows = pl.DataFrame({"seen_text": [text]})
    found = [TextAmount(kind=kind, centre=0, spread=1).of(rows, "seen_text")[0] for kind in KINDS]
    assert np.expm1(found) == pytest.approx([percent, money, count])


def test_simulated_counts_keep_their_proportions_when_mixed_in():
    def validation(rows):
        return CrossValidation.of(
            Decisions.of(pl.DataFrame(rows).with_columns(task=pl.lit("t"))), 0
        )

    real = validation({"person": range(40), "item": "asked", "choice": ["no", "yes"] * 20})
    counted = {"person": "all", "source": "model", "item": np.arange(40).repeat(2).astype(str)}
    simulated = validation(counted | {"choice": ["no", "yes"] * 40, "weight": [1.0, 99.0] * 40})
    booster, _ = _train([real, simulated], 4.0, lambda _: ())
    _, situations = next(simulated.decisions.situations())
    assert booster.predict(situations)[:, 1].mean() > 0.7


def test_a_learners_own_weight_on_reward_is_recovered():
    random, rounds = np.random.default_rng(0), 3_000
    chosen, rewards, worth = np.zeros(rounds, dtype=np.int64), random.normal(size=rounds), [0, 0]
    truth = np.zeros(rounds)
    for t in range(rounds):
        truth[t] = 1.5 * (worth[1] - worth[0])
        chosen[t] = random.logistic(truth[t]) > 0
        worth[chosen[t]] += person_weights.FAST_RATE * (rewards[t] - worth[chosen[t]])
    same = np.zeros(rounds, dtype=np.uint64)
    moments, start = (same, same, np.ones((rounds, 3))), np.zeros(rounds, dtype=np.int64)
    sides = np.array([-1.0, 1.0])
    found = person_weights.utilities(
        start, np.arange(rounds), moments, moments, rewards[:, None], chosen, sides
    )
    assert np.abs(np.diff(found[0])[-500:, 0] - truth[-500:]).mean() < 0.2
    # The prior mean counts in full at first, and for next to nothing in the end.
    assert found[-1, 0].tolist() == [-1, 1]
    assert np.abs(found[1:7, -1]).max() < 0.05
