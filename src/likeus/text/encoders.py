"""Short texts as unit vectors, so that a dot product says how alike two of them are."""

from collections.abc import Sequence
from functools import cache, cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np

from likeus.core.arrays import Floats
from likeus.core.errors import InputError, import_extra, warn
from likeus.text.features import letter_ngrams
from likeus.text.models import SENTENCE_ENCODER

MEANING, SPELLING = "minilm", "spelling"
MAX_TOKENS = 128
MAX_CACHED = 50_000


class Encoder:
    name: str
    size: int

    def __init__(self) -> None:
        self._known: dict[str, Floats] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return encoder, (self.name,)

    def encode(self, texts: Sequence[str]) -> Floats:
        """One row for each text. It does not depend on the other texts."""
        if len(self._known) > MAX_CACHED:
            self._known = {}
        known = self._known
        for text in texts:
            if text not in known:
                vector = self._encode(text)
                known[text] = vector / (np.linalg.norm(vector) or 1.0)
        return np.array([known[text] for text in texts]).reshape(len(texts), self.size)

    def _encode(self, text: str) -> Floats:
        raise NotImplementedError


class _MiniLm(Encoder):
    """Texts go one at a time: the model quantises by batch, so others would change a vector."""

    name, size = MEANING, 384

    @cached_property
    def _model(self) -> tuple[Any, Any]:
        runtime = import_extra("onnxruntime", "text")
        settings = runtime.SessionOptions()
        settings.intra_op_num_threads = 1
        weights = str(SENTENCE_ENCODER.file("onnx/model_quantized.onnx"))
        return SENTENCE_ENCODER.tokenizer(MAX_TOKENS), runtime.InferenceSession(weights, settings)

    def _encode(self, text: str) -> Floats:
        tokenizer, session = self._model
        ids = np.array([tokenizer.encode(text).ids], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        return np.asarray(session.run(None, given)[0][0].mean(axis=0), dtype=np.float64)


class _Spelling(Encoder):
    """Hashed runs of letters. It knows "rent" from "rents", and nothing of synonyms."""

    name, size = SPELLING, 1024

    def _encode(self, text: str) -> Floats:
        return letter_ngrams(text, self.size)


def encoder(name: str | None = None) -> Encoder:
    """The encoder of that name, or else the best that is installed."""
    if name is None:
        needed = ("onnxruntime", "tokenizers", "safetensors", "huggingface_hub")
        name = MEANING if all(map(find_spec, needed)) else SPELLING
        if name == SPELLING:
            warn(
                "Without the 'text' extra, words are matched by their spelling alone. "
                'In the likeus folder, run: pip install ".[text]"'
            )
    return _shared(name)


@cache
def _shared(name: str) -> Encoder:
    if name not in (MEANING, SPELLING):
        raise InputError(f"There is no text encoder '{name:.40}'.")
    return _MiniLm() if name == MEANING else _Spelling()
