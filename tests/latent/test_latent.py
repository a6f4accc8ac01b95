from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

from likeus.core.proxy import NeedsData
from likeus.core.seeding import keyed
from likeus.engine.standin import StandIn
from likeus.proxies.population.latent import proxy as latent_proxy
from likeus.proxies.population.latent.words import factor_meanings
from likeus.proxies.population.proxy import Population


def likert(scores):
    return np.digitize(scores, [-1.2, -0.4, 0.4, 1.2]) + 1


def matrix(rows, people):
    return rows["choice"].cast(pl.Float64).to_numpy().reshape(people, -1)


def chances(standin, table):
    return np.array(standin.predict(standin.read(table))["probs"].to_list())


@pytest.fixture(scope="module")
def two_factors(long, fitted):
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(500, 2))
    loadings = np.kron(np.eye(2), [0.8, 0.8, -0.7, 0.7, 0.6])
    answers = likert(factors @ loadings + rng.normal(0, 0.6, (500, 10)))
    return factors, answers, fitted(long(answers))


@pytest.mark.slow
def test_known_factors_are_recovered_with_honest_intervals(two_factors, long):
    factors, answers, standin = two_factors
    assert standin.proxy.factors == 2
    described = standin.proxy.describe(standin.read(long(answers)))
    value, low, high = (described[c].to_numpy().reshape(-1, 2) for c in ("value", "low", "high"))
    match = np.corrcoef(value.T, factors.T)[:2, 2:]
    assert (np.abs(match).max(axis=0) > 0.88).all()
    truth = factors @ match.round().T
    assert 0.92 < ((low < truth) & (truth < high)).mean() < 0.98
    assert described.filter(pl.col("low") > 0)["words"].str.starts_with("above average").all()


def test_a_factor_without_loadings_is_given_no_meaning(two_factors, long):
    _, answers, standin = two_factors
    data, proxy = standin.read(long(answers[:5])), standin.proxy
    steps = proxy._coding.answered(data.rows, data.answers, data.option_set, data.option_sets)
    known = proxy._model.coefficients(steps)
    faint = SimpleNamespace(loadings=known.loadings * [1, 1e-9], spread=known.spread)
    real, empty = factor_meanings(SimpleNamespace(coefficients=lambda _: faint), steps, data)
    assert "'q" in real
    assert empty == "it shows on no item"


def test_simulated_items_correlate_as_the_real_ones_do(two_factors, play):
    _, answers, standin = two_factors
    simulated = matrix(play(standin, 5000), 5000)
    assert np.abs(np.corrcoef(simulated.T) - np.corrcoef(answers.T)).max() < 0.1
    assert np.abs(simulated.mean(axis=0) - answers.mean(axis=0)).max() < 0.08
    assert np.abs(simulated.std(axis=0) / answers.std(axis=0) - 1).max() < 0.05


@pytest.mark.slow
def test_the_twin_is_the_players_given_their_first_answers(two_factors, play, long):
    standin = two_factors[2]
    simulated = matrix(play(standin, 20_000), 20_000)
    alike = simulated[(simulated[:, 0] == 5) & (simulated[:, 1] >= 4)]
    twins = chances(standin, long(alike[:, :3].astype(int)))[2::3]
    counted = np.bincount(alike[:, 2].astype(int), minlength=6)[1:] / len(alike)
    assert np.abs(twins.mean(axis=0) - counted).max() < 0.03


def test_a_long_history_is_read_in_parts_to_the_same_end(two_factors, long, monkeypatch):
    _, answers, standin = two_factors
    whole = chances(standin, long(answers[:30]))
    monkeypatch.setattr(latent_proxy, "HISTORY_ROWS_AT_ONCE", 45)
    assert np.allclose(chances(standin, long(answers[:30])), whole)


@pytest.mark.slow
def test_noise_gets_no_factors(long, fitted):
    answers = np.random.default_rng(1).integers(1, 6, (150, 8))
    assert fitted(long(answers)).proxy.factors == 0


@pytest.mark.slow
def test_known_types_are_recovered_from_categorical_answers(long, fitted, play):
    rng = np.random.default_rng(2)
    kinds, favourite = rng.integers(0, 3, 400), np.array([rng.permutation(3) for _ in range(8)]).T
    answers = np.where(rng.random((400, 8)) < 0.8, favourite[kinds], rng.integers(0, 3, (400, 8)))
    names = np.array(["ash", "elm", "oak"])[answers]
    standin = fitted(long(names[:300]))
    assert "3 types do better" in standin.proxy.summary()[-1]
    simulated = play(standin, 2000)["choice"].to_numpy().reshape(2000, 1, 8)
    agreement = (simulated == np.array(["ash", "elm", "oak"])[favourite]).mean(axis=2).max(axis=1)
    assert agreement.mean() == pytest.approx(0.8 + 0.2 / 3, abs=0.03)
    last = chances(standin, long(names[300:]))[7::8]
    assert (last.argmax(axis=1) == favourite[kinds[300:], 7]).mean() > 0.97
    assert last.max(axis=1).mean() == pytest.approx(0.8 + 0.2 / 3, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("items", [1, 6])
def test_traits_tell_of_a_person_before_any_answer(items, long, fitted, tmp_path):
    rng = np.random.default_rng(0)
    urban = np.arange(400) % 2
    mood = urban - 0.5 + rng.normal(0, 0.6, 400)
    answers = (mood[:, None] + rng.normal(0, 0.8, (400, items)) > 0).astype(int)
    home, shoe = np.array(["village", "city"])[urban], rng.normal(size=400)
    table = long(answers, trait_home=home.repeat(items), trait_shoe=shoe.repeat(items))
    fitted(table, Population()).save(tmp_path / "survey.likeus")
    standin = StandIn.load(tmp_path / "survey.likeus")
    homes, shoes = ["village", "city", "city", None], [0.0, -2.0, 2.0, None]
    new = long(np.zeros((4, 1), dtype=int), 400, trait_home=homes, trait_shoe=shoes)
    truth = norm.cdf([-0.5, 0.5, 0.5, 0])
    assert chances(standin, new)[:, 1] == pytest.approx(truth, abs=0.07)
    crowd = long(np.zeros((4000, 1), dtype=int), 400, trait_home="city")
    ((_, situations),) = standin.read(crowd).situations()
    seats = np.arange(4000)
    seated = replace(situations, seats=seats, keys=keyed("answer", seats))
    played = standin.proxy.players(keyed("person", seats)).act(seated).chosen
    assert played.mean() == pytest.approx(truth[1], abs=0.07)
    plain = table.drop("trait_home", "trait_shoe")
    assert chances(standin, plain) == pytest.approx(chances(fitted(plain), plain), abs=1e-9)


@pytest.mark.slow
def test_items_on_different_scales_stay_correlated(long, fitted, play):
    rng = np.random.default_rng(3)
    scores = rng.normal(size=(400, 1)) + rng.normal(0, 0.6, (400, 3))
    answers = np.column_stack([scores[:, 0] > 0.5, likert(scores[:, 1]), 50 + 9 * scores[:, 2]])
    simulated = matrix(play(fitted(long(answers.round(2))), 4000), 4000)
    assert np.abs(np.corrcoef(simulated.T) - np.corrcoef(answers.T)).max() < 0.07
    assert np.allclose(simulated.std(axis=0), answers.std(axis=0), rtol=0.06)


@pytest.mark.slow
@pytest.mark.parametrize("moved", [slice(None), slice(1)], ids=["every item", "one item"])
def test_a_treatment_effect_survives(moved, long, fitted, play):
    rng = np.random.default_rng(4)
    scores = rng.normal(0, 0.9, (2, 200, 1)) + rng.normal(0, 0.5, (2, 200, 8))
    scores[1, :, moved] += 0.5
    answers = likert(scores)
    table = pl.concat(long(answers[n], 200 * n, condition=name) for n, name in enumerate("ab"))
    rows = play(fitted(table), 16_000)
    a, b = (matrix(rows.filter(condition=name), 8000).mean(axis=0) for name in "ab")
    assert np.abs(b - a - (answers[1] - answers[0]).mean(axis=0)).max() < 0.1


def test_an_unseen_task_is_not_passed_off_as_known(two_factors, long):
    _, answers, standin = two_factors
    with pytest.raises(NeedsData):
        chances(standin, long(answers[:2]).with_columns(task=pl.lit("other")))


@pytest.mark.slow
def test_an_own_view_of_an_item_lasts_to_the_next_visit(long, fitted, play):
    rng = np.random.default_rng(5)
    views = rng.normal(size=(300, 5))
    visits = [likert(views + rng.normal(0, 0.5, views.shape)) for _ in range(2)]
    standin = fitted(pl.concat(long(answers, episode=n) for n, answers in enumerate(visits)))
    real, simulated = np.corrcoef(np.hstack(visits).T), matrix(play(standin, 3000), 3000)
    assert np.diag(np.corrcoef(simulated.T), 5) == pytest.approx(np.diag(real, 5), abs=0.07)
    twin = chances(standin, pl.concat(long(np.array([[1, 5]]), episode=n) for n in range(2)))
    assert twin[2, :2].sum() > 0.8 < twin[3, 3:].sum()


@pytest.mark.slow
def test_without_items_the_seen_values_are_the_question(fitted):
    rng = np.random.default_rng(6)
    price, thrift = rng.uniform(0, 4, (200, 10)), rng.normal(size=(200, 1))
    truth = norm.cdf(2 - price - thrift)
    table = pl.DataFrame(
        {
            "person": np.repeat(range(200), 10),
            "seen_price": price.ravel(),
            "choice": np.where(rng.random(truth.shape) < truth, "yes", "no").ravel(),
        }
    )
    predicted = chances(fitted(table.head(1500)), table.tail(500))[:, 1].reshape(50, 10)
    assert np.corrcoef(predicted[:, 5:].ravel(), truth[150:, 5:].ravel())[0, 1] > 0.87


@pytest.mark.slow
def test_an_unseen_item_follows_the_persons_general_leaning(long, fitted):
    rng = np.random.default_rng(7)
    standin = fitted(long(likert(rng.normal(size=(100, 1)) + rng.normal(0, 0.6, (100, 6)))))
    new = chances(standin, long(np.array([[5] * 7, [1] * 7])))[6::7] @ np.arange(1, 6)
    assert new[0] > 4
    assert new[1] < 2


def test_weighted_rows_give_back_their_rates(fitted):
    table = pl.DataFrame(
        {
            "person": "all",
            "item": list("aaabbb"),
            "choice": [1, 2, 3] * 2,
            "weight": [700, 100, 200, 50, 900, 50],
        }
    )
    expected = np.array([[0.7, 0.1, 0.2], [0.05, 0.9, 0.05]])
    assert chances(fitted(table), table)[::3] == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize("answers", [[[1]], [[1, 1], [1, 1]], [[0, 1]], [[0], [1], [5]]])
def test_the_smallest_tables_fit(answers, long, fitted):
    table = long(np.array(answers))
    standin = fitted(table)
    assert np.allclose(chances(standin, table).sum(axis=1), 1)
    assert standin.proxy.describe(standin.read(table)).is_empty()
    assert "too few people" in standin.proxy.summary()[0]
