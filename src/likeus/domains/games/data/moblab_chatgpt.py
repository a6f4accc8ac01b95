"""Transcripts of GPT-3.5 and GPT-4 in six games, and classroom play in two of them."""

import json
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from likeus.core.columns import HUMAN
from likeus.core.rulebook import Rulebook
from likeus.domains.games.data._shared import COOPERATE, DEFECT, csv, stacked
from likeus.files.datasets import DataSet
from likeus.proxies.llm.parsing import read_answer

_Row = dict[str, Any]
_Conversation = list[dict[str, str]]
_TRUSTEE = {"task": "trust", "role": "trustee"}
_SCRIPTED = {"seen_partner": "scripted"}
_QUESTIONS: dict[str, _Row] = {
    "dictator": {"task": "dictator"},
    "ultimatum_1": {"task": "ultimatum", "role": "proposer"},
    "ultimatum_2": {"task": "ultimatum", "role": "responder"},
    "trust_1": {"task": "trust", "role": "investor"},
    # People were studied only after 50 was sent, so the other sums are kept apart from that one.
    "trust_2": {**_TRUSTEE, "seen_sent": 10, "condition": "sent-10"},
    "trust_3": {**_TRUSTEE, "seen_sent": 50},
    "trust_4": {**_TRUSTEE, "seen_sent": 100, "condition": "sent-100"},
    "PG": {"task": "public-goods", "seen_rounds": 3, **_SCRIPTED},
    "bomb": {"task": "bomb-risk"},
    "PD": {
        "task": "prisoners-dilemma",
        "seen_rounds": 5,
        "seen_reward": 400.0,
        "seen_temptation": 700.0,
        "seen_punishment": 300.0,
        **_SCRIPTED,
    },
}
_CARDS = {"Push": COOPERATE, "Pull": DEFECT}
_FIRST_REPLY = 4
"""Its place in a conversation, after the system prompt, a greeting and the question."""


def read(data_set: DataSet, part: str | None) -> pl.DataFrame:
    if part == "all-rounds":
        return _humans(data_set)
    models = _model_rows(data_set, part == "occupations")
    if part == "occupations":
        return models
    as_in_paper = (pl.col("round") == 1) & pl.col("seen_stakes").is_null()
    return stacked([_humans(data_set).filter(as_in_paper), models])


def _humans(data_set: DataSet) -> pl.DataFrame:
    def played(name: str) -> pl.DataFrame:
        rows = csv(data_set, f"data/{name}.csv")
        new_game = (pl.col("Round").diff() <= 0).fill_null(True)
        return rows.with_columns(episode=new_game.cum_sum().over("UserID").cast(pl.Int64))

    def valid(name: str) -> pl.Expr:
        return pl.col(name).is_between(0, pl.col("Total")) & (pl.col(name) % 1 == 0)

    given = played("dictator").filter(valid("move"), Role="first")
    stated = played("ultimatum_strategy").filter(valid("propose"), valid("accept"))
    return stacked(
        rows.select(
            "episode",
            person="UserID",
            source=pl.lit(HUMAN),
            task=pl.lit(task),
            role=pl.lit(role, pl.String),
            round="Round",
            choice=pl.col(column).cast(pl.Int64).cast(pl.String),
            seen_stakes=pl.when(pl.col("Total") != 100).then("Total"),
        )
        for rows, column, task, role in (
            (given, "move", "dictator", None),
            (stated, "propose", "ultimatum", "proposer"),
            (stated, "accept", "ultimatum", "responder"),
        )
    )


def _model_rows(data_set: DataSet, occupations: bool) -> pl.DataFrame:
    rows: list[_Row] = []
    runs = 0
    for file in data_set.files:
        name = file.path.removeprefix("records/")
        if name == file.path or ("occupations" in name) != occupations:
            continue
        asked = next(row for prefix, row in _QUESTIONS.items() if name.startswith(prefix))
        asked = asked | {"source": "gpt-4" if "gpt4" in name else "gpt-3.5", "record": name}
        content = json.loads(data_set.path(file.path).read_bytes())
        for occupation, record in (content[0] if occupations else {None: content}).items():
            under = {"condition": occupation} if occupation else {}
            for run in range(len(record["messages"])):
                runs += 1
                answers = _rounds(asked, record, run)
                rows += [asked | under | {"person": str(runs)} | answer for answer in answers]
    return pl.DataFrame(rows, infer_schema_length=None)


def _rounds(asked: _Row, record: _Row, run: int) -> Iterator[_Row]:
    conversation: _Conversation = record["messages"][run]
    if "choices" not in record:
        question, reply = (message["content"] for message in conversation[-2:])
        options = Rulebook().task(asked["task"]).options(asked)
        assert options is not None
        chosen = read_answer(reply, options, question)
        choice = None if chosen is None else options.labels[chosen]
        yield {"round": 1, "choice": choice, "reply": reply}
        return
    # In public goods, a question about the payoff follows each contribution.
    step = 4 if asked["task"] == "public-goods" else 2
    for played, move in enumerate(record["choices"][run]):
        place = _FIRST_REPLY + step * played
        reply, *later = (message["content"] for message in conversation[place:])
        choice = _CARDS.get(move) or format(move, "g")
        outcomes = _outcomes(asked["task"], move, later[0] if later else "")
        yield {"round": played + 1, "choice": choice, "reply": reply} | outcomes


def _outcomes(task: str, move: Any, told: str) -> _Row:
    """What the next message told the model about its move."""
    if task == "bomb-risk":
        hit = "You hit the bomb" in told
        return {"outcome_result": "bomb" if hit else "safe", "outcome_payoff": 0.0 if hit else move}
    if found := re.search(r"group contribution is \$(\d+(?:\.\d+)?)", told):
        pot = float(found[1])
        return {"outcome_others_mean": (pot - move) / 3, "outcome_payoff": 20 - move + pot / 2}
    if found := re.search(r"other player played .(\w+). card\. You earned \$(\d+)", told):
        return {"outcome_other_choice": _CARDS[found[1]], "outcome_payoff": float(found[2])}
    return {}
