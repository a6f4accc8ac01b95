"""A small pretrained model of entailment (RoBERTa), and its hidden layers.

It runs in NumPy: importing torch takes ten times as long as loading the model, and a participant
would wait for it.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from likeus.core.errors import import_extra
from likeus.text.models import ENTAILMENT

WIDTH, HEADS, LAYERS = 768, 12, 6
MAX_TOKENS = 160
Vectors = NDArray[np.float32]


class EntailmentModel:
    def __init__(self) -> None:
        self.tokenizer = ENTAILMENT.tokenizer(MAX_TOKENS)
        path = ENTAILMENT.file("model.safetensors")
        self._file: Any = import_extra("safetensors", "text").safe_open(path, "np")

    def logits(self, premise: str, hypotheses: Sequence[str]) -> Vectors:
        """For each hypothesis: contradiction, entailment and neutral."""
        pairs = [self.tokenizer.encode(premise, hypothesis).ids for hypothesis in hypotheses]
        firsts = np.array([vectors[0] for vectors in self.hidden_states(pairs, LAYERS)])
        return self._dense(np.tanh(self._dense(firsts, "classifier.dense")), "classifier.out_proj")

    def hidden_states(self, texts: Sequence[Sequence[int]], layers: int) -> list[Vectors]:
        """A vector for each token of each text. The later layers are not run."""
        words = self._file.get_slice("roberta.embeddings.word_embeddings.weight")
        places = np.concatenate([2 + np.arange(len(ids)) for ids in texts])
        state = np.concatenate([words[token : token + 1] for ids in texts for token in ids])
        state += self._weights["embeddings.position_embeddings.weight"][places]
        state += self._weights["embeddings.token_type_embeddings.weight"]
        state = self._layer_norm(state, "embeddings")
        cuts = np.cumsum([len(ids) for ids in texts])[:-1].tolist()
        for layer in range(layers):
            state = self._layer(state, cuts, f"encoder.layer.{layer}")
        return np.split(state, cuts)

    @cached_property
    def _weights(self) -> dict[str, Vectors]:
        """Word vectors, half of the file, stay on the disk."""
        names = filter(lambda name: "word_embeddings" not in name, self._file.keys())
        return {name.removeprefix("roberta."): self._file.get_tensor(name) for name in names}

    def _layer(self, state: Vectors, cuts: list[int], name: str) -> Vectors:
        parts = (
            np.split(self._dense(state, f"{name}.attention.self.{part}"), cuts)
            for part in ("query", "key", "value")
        )
        attended = np.concatenate([_attention(*text) for text in zip(*parts, strict=True)])
        state = state + self._dense(attended, f"{name}.attention.output.dense")
        state = self._layer_norm(state, f"{name}.attention.output")
        wide = self._dense(state, f"{name}.intermediate.dense")
        wide *= 0.5 + 0.5 * np.tanh(wide * (0.7978846 + 0.0356774 * wide * wide))  # GELU
        return self._layer_norm(state + self._dense(wide, f"{name}.output.dense"), f"{name}.output")

    def _dense(self, state: Vectors, name: str) -> Vectors:
        return (self._weights[f"{name}.weight"] @ state.T).T + self._weights[f"{name}.bias"]

    def _layer_norm(self, state: Vectors, name: str) -> Vectors:
        state = state - state.mean(axis=1, keepdims=True)
        state /= np.sqrt((state * state).mean(axis=1, keepdims=True) + 1e-5)
        gain, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return np.asarray(state * gain + bias)


def _attention(*given: Vectors) -> Vectors:
    query, key, value = (part.reshape(len(part), HEADS, -1).transpose(1, 0, 2) for part in given)
    shares = softmax(query @ key.transpose(0, 2, 1) * (HEADS / WIDTH) ** 0.5, axis=-1)
    return np.asarray(shares @ value).transpose(1, 0, 2).reshape(-1, WIDTH)
