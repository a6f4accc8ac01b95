"""Answers as chat examples, for fine-tuning a model on a population."""

import json
from collections.abc import Sequence

import numpy as np

from likeus.core.decisions import Decisions
from likeus.core.seeding import generator
from likeus.files.atomic import PathLike, replacing
from likeus.proxies.llm.prompts import Template, layouts_in, scenes_of


def write_chats(
    decisions: Decisions, templates: Sequence[Template], path: PathLike, seed: int
) -> int:
    """One line for each answer, under the very prompts that an LLM proxy is sent.

    Equal prompts keep their different answers, which is what teaches a model the spread. Options
    are rotated, so that it cannot learn a position. Returns the number of lines.
    """
    lines: list[str | None] = [None] * len(decisions)
    turns = generator(seed, "chat").integers(2**31, size=(len(decisions), 2))
    for positions, situations in decisions.situations():
        scenes, scene_of_row = scenes_of(situations, templates)
        shown = layouts_in(templates, situations.options, "answer")
        variants = turns[positions] % (len(templates), len(shown))
        each = np.column_stack([positions, scene_of_row, decisions.answers[positions], variants])
        for position, scene, answer, paraphrase, rotation in each[each[:, 2] >= 0].tolist():
            asked = templates[paraphrase].fill(scenes[scene], shown[rotation], "answer")
            chat = (*asked, ("assistant", shown[rotation].answers[answer]))
            messages = [{"role": role, "content": text} for role, text in chat]
            lines[position] = json.dumps({"messages": messages})
    written = [f"{line}\n" for line in lines if line]
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as stream:
        stream.writelines(written)
    return len(written)
