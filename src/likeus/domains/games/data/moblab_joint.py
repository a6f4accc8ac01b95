"""Classroom play in seven roles, with recorded answers of GPT-4o and Llama 3.1."""

import json
from dataclasses import dataclass, field

import polars as pl

from likeus.core.columns import HUMAN
from likeus.core.decisions import held_out
from likeus.domains.games.data._shared import csv, stacked
from likeus.files.datasets import DataSet


@dataclass(frozen=True)
class _Question:
    column: str
    model_key: str
    task: str
    role: str | None = None
    most: int = 100
    seen: dict[str, int] = field(default_factory=dict)
    human_round: int = 1
    """The models were always asked about round 1."""

    def asked(self, answers: pl.DataFrame, source: str) -> pl.DataFrame:
        return answers.with_columns(
            source=pl.lit(source),
            task=pl.lit(self.task),
            role=pl.lit(self.role, pl.String),
            round=pl.lit(self.human_round if source == HUMAN else 1, pl.Int64),
            choice=pl.when(pl.col("choice").is_between(0, self.most)).then("choice").cast(pl.Int64),
            **{f"seen_{name}": pl.lit(value, pl.Int64) for name, value in self.seen.items()},
        )


_QUESTIONS = (
    _Question("dictator", "Dictator", "dictator"),
    _Question("ultimatum_1", "Proposer", "ultimatum", "proposer"),
    _Question("ultimatum_2", "Responder", "ultimatum", "responder"),
    _Question("trust_1", "Investor", "trust", "investor"),
    _Question("trust_3", "Banker", "trust", "trustee", 150, {"sent": 50}),
    _Question("PG", "Public Goods", "public-goods", None, 20, {"rounds": 3}, human_round=3),
    _Question("bomb", "Bomb", "bomb-risk"),
)


def read(data_set: DataSet, part: str | None) -> pl.DataFrame:
    if part == "bomb-rounds":
        return _bomb_rounds(data_set)
    if part == "personas":
        return _personas(data_set)
    humans = _humans(data_set)
    if part is not None:
        humans = humans.filter(held_out(humans["person"]) == (part == "held-out"))
    return stacked([humans, _plain_gpt_4o(data_set)])


def _humans(data_set: DataSet) -> pl.DataFrame:
    joint = csv(data_set, "data/MobLab/joint.csv")
    person = pl.col("UserID").alias("person")
    rows = stacked(
        question.asked(joint.select(person, choice=pl.col(question.column).cast(float)), HUMAN)
        for question in _QUESTIONS
    )
    return rows.drop_nulls("choice").sort("person", maintain_order=True)


def _plain_gpt_4o(data_set: DataSet) -> pl.DataFrame:
    answers = json.loads(data_set.path("records/default_system_prompt.json").read_bytes())[0]
    rows = stacked(
        question.asked(pl.DataFrame({"choice": answers[question.model_key]}), "gpt-4o")
        for question in _QUESTIONS
    )
    # Each answer came from a conversation of its own.
    return rows.with_columns(person=pl.int_range(1, pl.len() + 1))


def _bomb_rounds(data_set: DataSet) -> pl.DataFrame:
    rows = csv(data_set, "data/MobLab/bomb_risk.csv")
    number, length, opened = pl.col("Round"), pl.col("totalRound"), pl.col("move")
    new_game = ((number.diff() <= 0) | (length.diff() != 0)).fill_null(True)
    return rows.select(
        person="UserID",
        task=pl.lit("bomb-risk"),
        episode=new_game.cum_sum().over("UserID").cast(pl.Int64),
        round=number,
        choice=opened,
        seen_rounds=pl.when(length > 1).then(length),
        outcome_result=pl.col("roundResult").str.to_lowercase(),
        outcome_payoff=pl.when(pl.col("roundResult") == "SAFE").then(opened).otherwise(0),
    ).filter(pl.col("choice").is_between(0, 100))


def _personas(data_set: DataSet) -> pl.DataFrame:
    tables, numbered = [], 0
    for question in _QUESTIONS:
        name = f"system_prompts_{question.model_key}.csv"
        gpt = csv(data_set, f"records/{name}").with_row_index("person", numbered + 1)
        llama = pl.read_csv(data_set.path(f"records/llama/{name}"), infer_schema=False)
        llama = gpt.drop("choices").join(
            llama.select("prompt", choices="choices_llama_3_1"), on="prompt", maintain_order="left"
        )
        numbered += gpt.height
        for source, personas in (("gpt-4o-personas", gpt), ("llama-3.1-personas", llama)):
            answers = personas.select(
                "person",
                choice=pl.col("choices").str.json_decode(pl.List(pl.Float64)),
                persona="prompt",
                persona_target="desired_behavior",
            ).explode("choice")
            draw = pl.int_range(1, pl.len() + 1).over("person")
            tables.append(question.asked(answers.with_columns(episode=draw), source))
    return stacked(tables)
