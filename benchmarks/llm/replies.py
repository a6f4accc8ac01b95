"""How well the reader of replies does on what GPT-3.5 and GPT-4 really wrote."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.options import Options
from likeus.core.registry import registry
from likeus.proxies.llm.parsing import read_answer
from likeus.stats.resampling import share_interval

LABELS = Path(__file__).with_name("llm_reply_labels.csv")
"""Model-labelled. An empty label is a reply that makes no choice."""
PAPER_DICTATOR = "dictator_wo_ex_2023_03_13-11_24_07_PM.json"
_HIGHEST = {"trust_2": 30, "trust_3": 150, "trust_4": 300, "PG": 20}
_ANSWERING = {"PG": (4, 8, 12), "bomb": (4, 6, 8), "PD": (4, 6, 8, 10, 12)}
"""Which messages of a conversation hold a choice. In the other games only message 4 does."""
_PLACE = ("record", "conversation", "message")
_METHOD = (
    "Every reply to a request for a choice in moblab-chatgpt is read, given the question and the "
    "options. These prompts asked for the answer in brackets. Ten replies for each of ten "
    "decisions and two models were set aside by a hash of their position. The reader was "
    "developed on the others, and the 200 were model-labelled "
    "one by one, without sight of its readings. A reading is wrong if it differs from the label, "
    "or if the reply makes no choice. The strict rule takes a reply with one distinct bracketed "
    "answer."
)


def replies(request: BenchRequest) -> Section:
    every = pl.DataFrame(_readings(), infer_schema_length=None)
    labels = pl.read_csv(LABELS, schema_overrides={"label": pl.String})
    checked = labels.join(every, on=_PLACE, how="left", validate="1:1")
    wrong = {
        reader: int(
            (checked[reader].is_not_null() & checked[reader].ne_missing(checked["label"])).sum()
        )
        for reader in ("read", "strict")
    }
    paper = every.filter(record=PAPER_DICTATOR)
    figures = [
        Figure.of(
            f"Wrong readings in {checked.height} (model-labelled)",
            share_interval(wrong["read"], checked.height, checked.height),
            {"strict rule": wrong["strict"]},
            "none",
            wrong["read"] == 0,
        ),
        _unread(f"Unread of those {checked.height}, %", checked),
        _unread("Unread of those that make a choice, %", checked.drop_nulls("label")),
        *(
            _unread(f"Unread of all {part.height:,} {model} replies, %", part)
            for (model,), part in sorted(every.partition_by("model", as_dict=True).items())
        ),
        Figure(
            f"Read of the paper's {paper.height} GPT-3.5 dictator replies",
            paper["read"].count(),
            beside={"strict rule": paper["strict"].count()},
        ),
    ]
    return Section("Reading recorded replies", _METHOD, figures)


def _unread(name: str, rows: pl.DataFrame) -> Figure:
    unread = share_interval(rows["read"].null_count(), rows.height, 100)
    return Figure.of(name, unread, {"strict rule": 100 * rows["strict"].null_count() / rows.height})


def _readings() -> Iterator[dict[str, Any]]:
    recorded = registry().data["moblab-chatgpt"]
    for file in recorded.files:
        record = file.path.removeprefix("records/")
        if record == file.path:
            continue
        game = next((name for name in (*_HIGHEST, *_ANSWERING) if record.startswith(name)), "")
        cards = Options(("Push", "Pull"))
        options = cards if game == "PD" else Options.span(0, _HIGHEST.get(game, 100))
        content = json.loads(recorded.path(file.path).read_bytes())
        parts = content[0].values() if isinstance(content, list) else [content]
        conversations = (messages for part in parts for messages in part["messages"])
        for number, messages in enumerate(conversations):
            for place in (p for p in _ANSWERING.get(game, (4,)) if p < len(messages)):
                question, reply = (
                    message["content"] for message in messages[place - 1 : place + 1]
                )
                found = {
                    "read": read_answer(reply, options, question),
                    "strict": _strict(reply, options),
                }
                yield {
                    **dict(zip(_PLACE, (record, number, place), strict=True)),
                    "model": "GPT-4" if "gpt4" in record else "GPT-3.5",
                    **{name: None if i is None else options.labels[i] for name, i in found.items()},
                }


def _strict(reply: str, options: Options) -> int | None:
    bracketed = {options.index(text) for text in re.findall(r"\[\$?([\w.]+)\]", reply)}
    return bracketed.pop() if len(bracketed) == 1 and -1 not in bracketed else None
