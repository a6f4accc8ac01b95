import numpy as np
import pytest

from likeus.text.entailment import EntailmentModel
from likeus.text.models import ENTAILMENT

pytestmark = pytest.mark.slow


def test_it_agrees_with_transformers(text_models):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    network, premise = EntailmentModel(), "Rents fell sharply."
    hypotheses = ["Rents rose.", "Rents are lower than they used to be."]
    logits = network.logits(premise, hypotheses)
    assert logits.argmax(axis=1).tolist() == [0, 1]
    ids = network.tokenizer.encode(premise, hypotheses[1]).ids
    reference = transformers.RobertaForSequenceClassification.from_pretrained(
        ENTAILMENT.file("config.json").parent, use_safetensors=True, hidden_act="gelu_pytorch_tanh"
    )
    with torch.inference_mode():
        whole = reference.eval()(torch.tensor([ids]), output_hidden_states=True)
    np.testing.assert_allclose(logits[1], whole.logits[0], atol=1e-3)
    (states,) = network.hidden_states([ids], 2)
    np.testing.assert_allclose(states, whole.hidden_states[2][0], atol=1e-3)
