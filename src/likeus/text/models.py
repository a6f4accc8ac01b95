"""Files of pretrained models, from Hugging Face's cache or else from its hub."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from likeus.core.errors import RunStopped, import_extra


@dataclass(frozen=True)
class Pretrained:
    """A model that likeus itself chooses. Its revision is a commit, so results never drift."""

    name: str
    revision: str
    megabytes: int

    def file(self, file: str) -> Path:
        import_extra("huggingface_hub", "text")
        try:
            return hub_file(self.name, file, self.revision)
        except Exception as error:  # The hub's client has many kinds, with no common parent.
            raise RunStopped(
                f"The text model {self.name} ({self.megabytes} MB) could not be downloaded from "
                f"Hugging Face ({type(error).__name__}). It is needed once; try again with a "
                "connection."
            ) from error

    def tokenizer(self, max_tokens: int) -> Any:
        """It cuts a longer text short, and pads none."""
        tokenizers = import_extra("tokenizers", "text")
        tokenizer = tokenizers.Tokenizer.from_file(str(self.file("tokenizer.json")))
        tokenizer.no_padding()
        tokenizer.enable_truncation(max_tokens)
        return tokenizer


SENTENCE_ENCODER = Pretrained(
    "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9", 23
)
ENTAILMENT = Pretrained(
    "cross-encoder/nli-MiniLM2-L6-H768", "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d", 330
)
"""The interview reader's shipped weights were fitted to this revision."""


def hub_file(model: str, file: str, revision: str | None) -> Path:
    """With no revision, the one that is cached or else the latest. Its commit names the folder."""
    import huggingface_hub as hub

    cached = hub.try_to_load_from_cache(model, file, revision=revision)
    if isinstance(cached, str) and Path(cached).is_file():
        return Path(cached)
    return Path(hub.hf_hub_download(model, file, revision=revision))
