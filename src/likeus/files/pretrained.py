"""A file from Hugging Face's cache or else from its hub."""

from pathlib import Path


def hub_file(model: str, file: str, revision: str | None) -> Path:
    """With no revision, the one that is cached or else the latest. Its commit names the folder."""
    import huggingface_hub as hub

    cached = hub.try_to_load_from_cache(model, file, revision=revision)
    if isinstance(cached, str) and Path(cached).is_file():
        return Path(cached)
    return Path(hub.hf_hub_download(model, file, revision=revision))
