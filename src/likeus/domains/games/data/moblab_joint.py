"""Classroom play in seven roles, with recorded answers of GPT-4o and Llama 3.1."""

import json
from dataclasses import dataclass, field

import polars as pl

from likeus.core.columns import HUMAN
from likeus.core.decisions import held_out
from likeus.domains.games.data._shared import stacked
from likeus.files.datasets import DataSet, File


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


def _read(data_set: DataSet, part: str | None) -> pl.DataFrame:
    if part == "bomb-rounds":
        rows = _bomb_rounds(data_set)
    elif part == "personas":
        rows = _personas(data_set)
    else:
        humans = _humans(data_set)
        if part is not None:
            humans = humans.filter(held_out(humans["person"]) == (part == "held-out"))
        rows = stacked([humans, _plain_gpt_4o(data_set)])
    return rows.cast({"person": pl.String})


def _humans(data_set: DataSet) -> pl.DataFrame:
    joint = pl.read_csv(data_set.path("data/MobLab/joint.csv"), infer_schema_length=None)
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
    rows = pl.read_csv(data_set.path("data/MobLab/bomb_risk.csv"))
    number, length, opened = pl.col("Round"), pl.col("totalRound"), pl.col("move")
    new_game = ((number.diff() <= 0) | (length.diff() != 0)).fill_null(True)
    return rows.select(
        person="UserID",
        source=pl.lit(HUMAN),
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
        gpt = pl.read_csv(data_set.path(f"records/{name}")).with_row_index("person", numbered + 1)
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


MOBLAB_JOINT = DataSet(
    name="moblab-joint",
    citation=(
        "Xie, Mei, Yuan and Jackson (2025). Using Large Language Models to Categorize Strategic "
        "Situations and Decipher Motivations Behind Human Behaviors. arXiv:2503.15752."
    ),
    terms="The repository is under the GNU GPL, version 3, with no separate terms for the data.",
    repository="yutxie/llm-behavioral-codes",
    commit="6dca70b9a656a29ab9e09e7ad1970eee1cefb578",
    reader=_read,
    parts={
        "training": "The people whom shipped fits may use, and GPT-4o",
        "held-out": "The other people, and GPT-4o",
        "bomb-rounds": "Every round of the bomb game",
        "personas": "Ten answers by GPT-4o or Llama 3.1 under each persona",
    },
    files=(
        File(
            "data/MobLab/bomb_risk.csv",
            "0e2731e61382e29bd3f8b093aca467e72c82720f1986afd20074b13c9b4c6f3e",
        ),
        File(
            "data/MobLab/joint.csv",
            "839a5ebb35c268c31a1cdd5a537ec5606a530e8fde11ce4d99c476558093dcd4",
        ),
        File(
            "records/default_system_prompt.json",
            "b12182819d745e7f40113536933cb72ea5abc647d38ee10c8f11446972aec0ae",
        ),
        File(
            "records/llama/system_prompts_Banker.csv",
            "a1391c9b7e6a883c3f717b5411b440ef090675b6606f0b9775e5a8acae77e810",
        ),
        File(
            "records/llama/system_prompts_Bomb.csv",
            "0339195b8c6eaf08ece1bdf06fde0d5fa67e7eb5bb85c7312ca70027380f7a4e",
        ),
        File(
            "records/llama/system_prompts_Dictator.csv",
            "38367731b6463460c3022a743db6e096c1a4737e5a4071f8ad040a86d9132c56",
        ),
        File(
            "records/llama/system_prompts_Investor.csv",
            "f47bb4b8dde6b9727a74e08257a61c69c6a0c7296460b6f436ff743de7aaa9dd",
        ),
        File(
            "records/llama/system_prompts_Proposer.csv",
            "c5a3d5c36ce5e4512122c565adabae88630cb7bde71e5e56d21ec4eecc1793f5",
        ),
        File(
            "records/llama/system_prompts_Public Goods.csv",
            "0e3998e73b66b96871e2b8e735cf36021785f5ad4027ae7523e4b31e93583e40",
        ),
        File(
            "records/llama/system_prompts_Responder.csv",
            "20dec6554649458a5de365eb429da1884ebc08ad876144a4e919dbd87ef0773f",
        ),
        File(
            "records/system_prompts_Banker.csv",
            "b89b70c4c154331ad407195d3c1021dd2f289bb1f13f24ecb96edcc3372ac1ff",
        ),
        File(
            "records/system_prompts_Bomb.csv",
            "5cb99d5b09b7bf80e8c0f5c5b46f8bf3a2dc0726208f2f9d13caabd1a3e8a728",
        ),
        File(
            "records/system_prompts_Dictator.csv",
            "dd9230275e15308da91dd780e85550c17d21242def76fa826c76e2efa5171cb0",
        ),
        File(
            "records/system_prompts_Investor.csv",
            "bd4f30c6ba4ed9da4ac9f410e90e5cdfbbe9ce5ef3663af2334870fdb20cfc22",
        ),
        File(
            "records/system_prompts_Proposer.csv",
            "0c704a14af9fbbc398612426d9b277620139d125ad8863915aad9ee9af1b0d75",
        ),
        File(
            "records/system_prompts_Public Goods.csv",
            "aac6fb73d79c7c16c13660a3e6d6e36bea1613429d4fa9ef5a0ba352451d1975",
        ),
        File(
            "records/system_prompts_Responder.csv",
            "b1a17a4a52cbdb21b710f9c64640d9a233b892f8e98b70cb72814d9906330cbc",
        ),
    ),
)
