"""A small pretrained model of entailment, and its hidden layers."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from likeus.core.errors import import_extra
from likeus.text.models import ENTAILMENT

WIDTH = 768
MAX_TOKENS = 160
Vectors = NDArray[np.float32]
_one_at_a_time = threading.Lock()


class EntailmentModel:
    """The files are fetched at once. torch takes seconds to import, so it waits for a text."""

    def __init__(self) -> None:
        for file in ("config.json", "model.safetensors"):
            self._folder = ENTAILMENT.file(file).parent
        self.tokenizer = ENTAILMENT.tokenizer(MAX_TOKENS)

    def logits(self, premise: str, hypotheses: Sequence[str]) -> Vectors:
        """For each hypothesis: contradiction, entailment and neutral."""
        pairs = [self.tokenizer.encode(premise, hypothesis).ids for hypothesis in hypotheses]
        with _inference() as torch:
            padding = self._model.config.pad_token_id
            ids = torch.nn.utils.rnn.pad_sequence([*map(torch.tensor, pairs)], True, padding)
            return np.asarray(self._model(ids, attention_mask=ids != padding).logits.numpy())

    def hidden_states(self, texts: Sequence[Sequence[int]], layers: int) -> list[Vectors]:
        """A vector for each token of each text. The later layers are not run."""
        found = []
        with _inference() as torch:
            for ids in texts:
                state = self._model.roberta.embeddings(torch.tensor([ids]))
                for layer in self._model.roberta.encoder.layer[:layers]:
                    output = layer(state)
                    state = output[0] if isinstance(output, tuple) else output
                found.append(state[0].numpy())
        return found

    @cached_property
    def _model(self) -> Any:
        transformers = import_extra("transformers", "text")
        transformers.utils.logging.disable_progress_bar()
        # The reader's weights were fitted with the tanh approximation of GELU.
        return transformers.RobertaForSequenceClassification.from_pretrained(
            self._folder, use_safetensors=True, hidden_act="gelu_pytorch_tanh"
        ).eval()


@contextmanager
def _inference() -> Iterator[Any]:
    """torch on one thread, since the last digits depend on how many there are."""
    with _one_at_a_time:
        torch = import_extra("torch", "text")
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            with torch.inference_mode():
                yield torch
        finally:
            torch.set_num_threads(threads)
