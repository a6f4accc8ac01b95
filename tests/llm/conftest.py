import os
import ssl
from contextlib import ExitStack
from functools import cache

import pytest

from benchmarks.scripted_server import ScriptedServer
from likeus.proxies.llm.spending import meter

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Each new client would read all the system's certificates again.
_tls_context = cache(ssl.create_default_context)


@pytest.fixture(autouse=True)
def _own_cache_and_no_keys(tmp_path, monkeypatch):
    monkeypatch.setenv("LIKEUS_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    for maker in ("OPENAI", "ANTHROPIC"):
        monkeypatch.delenv(f"{maker}_API_KEY", raising=False)
        monkeypatch.delenv(f"{maker}_BASE_URL", raising=False)
    monkeypatch.setattr(meter, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(ssl, "create_default_context", _tls_context)


@pytest.fixture
def serve():
    """Start a scripted server that lasts as long as the test."""
    with ExitStack() as stack:
        yield lambda script: stack.enter_context(ScriptedServer(script))


@pytest.fixture(scope="session")
def small_model():
    """The name of a real local model. CI must have it; elsewhere the test is skipped."""
    try:
        import torch

        from likeus.proxies.llm.backends.local import LocalModel

        torch.set_num_threads(1)
        LocalModel(SMALL_MODEL).connect()
    except (ImportError, ValueError) as error:
        reason = f"{SMALL_MODEL} cannot be run here: {error}"
        return pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    return SMALL_MODEL
