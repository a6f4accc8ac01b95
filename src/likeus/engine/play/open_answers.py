"""Asking players, where an answer may be free text or any number."""

from dataclasses import replace

import numpy as np
import polars as pl

from likeus.core.arrays import distinct_rows, groups_of
from likeus.core.proxy import Answers, Players
from likeus.core.situations import Situations


def answers_of(players: Players, situations: Situations) -> Answers:
    """A proxy that learned which numbers people type is asked on that scale, not on the task's."""
    options, learned = situations.options, situations.rulebook.scales.by_question
    if options.written:
        return players.write(situations)
    if not (options.typed and learned):
        return players.act(situations)
    questions, question_of_row = distinct_rows(situations.rows, ["task", "role", "item"])
    chosen, notes, order = np.empty(len(situations), dtype=np.int64), [], []
    for code, members in groups_of(question_of_row):
        own = learned.get(questions.select("task", "role", "item").row(code), options)
        answers = players.act(replace(situations.take(members), options=own))
        chosen[members] = options.find(own.at(answers.chosen))
        notes += [] if answers.notes is None else [answers.notes]
        order.append(members)
    if len(notes) < len(order):
        return Answers(chosen)
    return Answers(chosen, pl.concat(notes, how="diagonal")[np.argsort(np.concatenate(order))])
