"""A model's answers to questions that take free text."""

from dataclasses import replace

import numpy as np
import polars as pl

from likeus.core.proxy import Answers
from likeus.core.seeding import keyed
from likeus.core.situations import Situations
from likeus.proxies.llm.backends.calls import Call
from likeus.proxies.llm.layout import OptionLayout
from likeus.proxies.llm.model import LanguageModel
from likeus.proxies.llm.parsing import without_thinking
from likeus.proxies.llm.prompts import Template, scenes_of
from likeus.proxies.llm.spending.usage import Usage

TOKENS = 600
ASKING = "Reply with only what you would type into the box, at the length that you really would."
_PLANNED = "word " * 40
"""Stands for an answer in a dry run, so that later prompts have about their real length."""


class _NoOptions(OptionLayout):
    text = ""


def written_answers(
    model: LanguageModel,
    templates: tuple[Template, ...],
    temperature: float,
    usage: Usage,
    situations: Situations,
) -> Answers:
    """One call for each row. Text that was cut off is kept, and marked."""
    assert situations.keys is not None
    scenes, scene_of_row = scenes_of(situations, templates)
    plain = [replace(own, before_options="", answer_format=ASKING) for own in templates]
    turns = keyed(situations.keys, "paraphrase") % np.uint64(len(plain))
    layout, limit = _NoOptions(situations.options, (0,), False), model.access.max_tokens or TOKENS
    calls = [
        Call(plain[turn].fill(scenes[scene], layout, "answer"), limit, str(key), temperature)
        for scene, turn, key in zip(scene_of_row, turns, situations.keys, strict=True)
    ]
    texts, statuses = [], []
    for reply in model.sample(calls, usage, "sample"):
        text = _PLANNED if reply.finish == "planned" else without_thinking(reply.text)
        texts.append(text.strip() if text.strip() and reply.finish != "refused" else None)
        whole = "answered" if texts[-1] else "empty"
        statuses.append(whole if reply.finish in ("stop", "planned") else reply.finish)
    notes = {"outcome_text": texts, "llm_method": ["sample"] * len(texts), "llm_status": statuses}
    chosen = np.array([0 if text else -1 for text in texts], dtype=np.int64)
    return Answers(chosen, pl.DataFrame(notes, schema=dict.fromkeys(notes, pl.String)))
