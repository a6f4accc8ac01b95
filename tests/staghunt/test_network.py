import numpy as np
import pytest

from likeus.proxies.trained.network import Network


def test_a_fit_recovers_known_odds_whichever_options_are_offered():
    features = np.tile(np.eye(3, dtype=np.float32), (900, 1, 1))
    legal = np.tile([[True, True, True], [False, True, True], [True, False, True]], (300, 1))
    targets = legal * [6, 2, 1] / (legal @ [6, 2, 1])[:, None]
    network = Network.restore(Network.fit(features, legal, targets, (4,), 0.01, seed=0).state())
    odds = np.exp(network(features[0])).ravel()
    assert odds / odds[2] == pytest.approx([6, 2, 1], rel=0.03)


def test_an_interrupted_fit_gives_no_network(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("sklearn.neural_network.MLPRegressor._backprop", interrupt)
    with pytest.raises(KeyboardInterrupt), pytest.warns(UserWarning, match="interrupted"):
        Network.fit(np.ones((4, 2, 1)), np.ones((4, 2)) > 0, np.full((4, 2), 0.5), (2,), 1.0, 0)
