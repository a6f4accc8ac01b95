import numpy as np
import pytest

from likeus.domains.staghunt.proxies.network import Network


def test_a_fit_recovers_known_rates_and_runs_from_its_saved_arrays():
    random = np.random.default_rng(0)
    inputs = random.integers(2, size=(4000, 1)).astype(np.float32)
    counts = random.random(4000) < np.where(inputs[:, 0], 0.6, 0.1)
    network = Network.restore(Network.fit(inputs, counts, (4,), 0.01, seed=0).state())
    rates = np.exp(network(np.array([[0], [1]], dtype=np.float32))).ravel()
    assert rates == pytest.approx([0.1, 0.6], abs=0.04)


def test_an_interrupted_fit_gives_no_network(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("sklearn.neural_network.MLPRegressor._backprop", interrupt)
    with pytest.raises(KeyboardInterrupt), pytest.warns(UserWarning, match="interrupted"):
        Network.fit(np.ones((4, 1), dtype=np.float32), np.ones(4), (2,), 1.0, seed=0)
