"""Shipped counts of answers, one for each person. scripts/build_norms.py rebuilds them."""

import json
from functools import cache
from importlib.resources import files
from typing import Literal

import polars as pl

from likeus.core import columns

FORMAT = 1


@cache
def norms(people: Literal["training", "held-out"]) -> pl.DataFrame:
    """Weighted rows, each with its `data_set` and `citation`.

    The held-out norms also count recorded answers of language models, under their own `source`.
    Replies that could not be read are counted under an empty `choice`.
    """
    stored = json.loads(files(__package__).joinpath("norms.json").read_bytes())
    assert stored["format"] == FORMAT
    rows = [
        {name: value for name, value in question.items() if name != "counts"}
        | {"choice": choice or None, "weight": float(count)}
        | {"citation": stored["citations"][question["data_set"]]}
        for question in stored[people]
        for choice, count in question["counts"].items()
    ]
    table = pl.DataFrame(rows, infer_schema_length=None)
    named = table.with_columns(person=pl.format("count-{}", pl.int_range(1, pl.len() + 1)))
    return columns.complete(named)
