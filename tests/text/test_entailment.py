import numpy as np
import pytest

from likeus.text.entailment import EntailmentModel

pytestmark = pytest.mark.slow


def test_layers_run_alone_and_padded_pairs_agree_with_the_whole_model():
    torch = pytest.importorskip("torch")
    network, premise = EntailmentModel(), "Rents fell sharply."
    hypotheses = ["Rents rose.", "Rents are lower than they used to be."]
    logits = network.logits(premise, hypotheses)
    assert logits.argmax(axis=1).tolist() == [0, 1]
    ids = network.tokenizer.encode(premise, hypotheses[0]).ids
    with torch.inference_mode():
        whole = network._model(torch.tensor([ids]), output_hidden_states=True)
    np.testing.assert_allclose(logits[0], whole.logits[0], atol=1e-4)
    (states,) = network.hidden_states([ids], 2)
    np.testing.assert_allclose(states, whole.hidden_states[2][0], atol=1e-4)
