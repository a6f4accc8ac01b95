"""An opt-in check against a real server. docs/benchmarks/llm-engine.md says how to start one."""

import os

import numpy as np
import polars as pl
import pytest

import likeus

pytestmark = pytest.mark.slow

MODEL = os.environ.get("LIKEUS_TEST_MODEL", "HuggingFaceTB/SmolLM2-135M-Instruct")
URL = os.environ.get("LIKEUS_TEST_SERVER")
# Not collected without a server, since CI fails on a test that is skipped.
__test__ = bool(URL)


def both(task, **seen):
    row = pl.DataFrame({"person": [1], "task": [task], "choice": [None], **seen})
    served = likeus.predict(row, "openai:any", base_url=URL, method="logprobs", concurrency=1)
    local = likeus.predict(row, f"hf:{MODEL}")
    distance = np.abs((served["probs"][0] - local["probs"][0]).to_numpy()).sum() / 2
    shares = served["llm_valid_share"][0], local["llm_valid_share"][0]
    print(f"{task}: total variation {distance:.4f}; on valid options {shares}")
    return distance


def test_numbers_of_several_tokens_agree_with_torch():
    assert both("dictator") < 0.02


def test_letters_agree_with_torch():
    assert both("prisoners-dilemma") < 0.05


def test_structured_output_makes_replies_readable():
    options = {"people": 20, "method": "sample", "max_tokens": 24, "retries": 0, "base_url": URL}
    free = {"extra_body": {"response_format": {"type": "text"}}}
    held, unheld = (
        likeus.simulate("dictator", "openai:any", **options | way) for way in ({}, free)
    )
    print(*(dict(rows["llm_status"].value_counts().rows()) for rows in (held, unheld)))
    assert all(reply.startswith("{") for reply in held["llm_reply"])
    assert held["choice"].count() > unheld["choice"].count()
    assert held["choice"].drop_nulls().n_unique() > 2
    assert likeus.simulate("dictator", "openai:any", max_calls=0, **options).equals(held)
