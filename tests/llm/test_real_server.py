"""An opt-in check against a real server. docs/benchmarks/llm-engine.md says how to start one."""

import os

import numpy as np
import polars as pl
import pytest

import likeus

pytestmark = pytest.mark.slow

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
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


def test_sampling():
    options = {"people": 12, "method": "sample", "max_tokens": 12, "out": "o.csv"}
    rows = likeus.simulate("dictator", "openai:any", base_url=URL, **options)
    print(rows.select("choice", "llm_status", "llm_reply").rows())
    assert rows["choice"].n_unique() > 2
    again = likeus.simulate("dictator", "openai:any", base_url=URL, max_calls=0, **options)
    assert again.equals(rows)
