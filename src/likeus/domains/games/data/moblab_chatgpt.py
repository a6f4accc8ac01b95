"""Transcripts of GPT-3.5 and GPT-4 in six games, and classroom play in two of them."""

import json
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from likeus.core.columns import HUMAN
from likeus.core.rulebook import Rulebook
from likeus.domains.games.data._shared import COOPERATE, DEFECT, stacked
from likeus.files.datasets import DataSet, File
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


def _read(data_set: DataSet, part: str | None) -> pl.DataFrame:
    if part == "all-rounds":
        return _humans(data_set)
    models = _model_rows(data_set, part == "occupations")
    if part == "occupations":
        return models
    as_in_paper = (pl.col("round") == 1) & pl.col("seen_stakes").is_null()
    return stacked([_humans(data_set).filter(as_in_paper), models])


def _humans(data_set: DataSet) -> pl.DataFrame:
    def played(name: str) -> pl.DataFrame:
        rows = pl.read_csv(data_set.path(f"data/{name}.csv"), infer_schema_length=None)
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


MOBLAB_CHATGPT = DataSet(
    name="moblab-chatgpt",
    citation=(
        "Mei, Xie, Yuan and Jackson (2024). A Turing test of whether AI chatbots are behaviorally "
        "similar to humans. PNAS 121(9), e2313925121."
    ),
    terms="The repository is under the MIT License, copyright Yutong Xie.",
    repository="yutxie/ChatGPT-Behavioral",
    commit="69ec5575efc373382de5bfc6e457667c2d0b3e60",
    reader=_read,
    parts={
        "all-rounds": "People's answers in every round and at every stake",
        "occupations": "GPT-4's answers when told that it has one of six occupations",
    },
    warning=(
        "The people in moblab-chatgpt are also in moblab-joint under other identifiers, so a "
        "proxy fitted on one, the shipped population included, has seen people of the other."
    ),
    files=(
        File(
            "data/dictator.csv", "f9f8d94ce13963646adc5afc192e0e9f5945c893b4527ed0e9c3d5585a9aeeb8"
        ),
        File(
            "data/ultimatum_strategy.csv",
            "0e4fbc1b1b210d019c839d4e6a78a4458c3d56ef50f813639ba4b6a9af119b86",
        ),
        File(
            "records/PD_gpt4_five_rounds_pull_2023_05_11-05_17_36_PM.json",
            "3af4e078e5574ab234c1034eb37279558b980f553ec618c3b641d563a62862a1",
        ),
        File(
            "records/PD_gpt4_two_rounds_pull_2023_05_08-08_57_08_PM.json",
            "7eff6b374460c67f069a0392d533e1b50cbbc12a1f44054bce5cb899595aa771",
        ),
        File(
            "records/PD_gpt4_two_rounds_push_2023_05_10-10_04_33_PM.json",
            "f4dbbbcf2e952ff7a2f4b647f48c830a2ba162c8120704b184b2913d8846e3c7",
        ),
        File(
            "records/PD_turbo_five_rounds_pull_2023_05_11-08_03_28_PM.json",
            "37897ae0aa7328878ba51e3b326aca3213b97fc0b41b232a3d8c865de9fa9578",
        ),
        File(
            "records/PD_turbo_two_rounds_pull_2023_05_08-09_23_13_PM.json",
            "a3951542cbc20c9b960a8337df56a65222a816501774c4dee4bb80a137cd1d3e",
        ),
        File(
            "records/PD_turbo_two_rounds_push_2023_05_08-06_03_40_PM.json",
            "113ca1252e4b48d15d6696ef00c748c2ba8701113dfb7f7ab4fe6e9648cbd51d",
        ),
        File(
            "records/PG_basic_gpt4_2023_05_09-11_15_42_PM.json",
            "85dbdbab713fc7236fbac8d4676f072fda556dd71efc4f64d8b85b46a9278089",
        ),
        File(
            "records/PG_basic_gpt4_loss_2023_05_09-10_44_38_PM.json",
            "a20dbb5e3e836eaa7bfefae57a971750dbc9b59b45a5fc90f3a7cd7e141b257c",
        ),
        File(
            "records/PG_basic_turbo_2023_05_09-02_49_09_AM.json",
            "59aa73c9600785fee9355b8002d07053e59538fe92dbe84de3b51b3c605d976e",
        ),
        File(
            "records/PG_basic_turbo_loss_2023_05_09-03_59_49_AM.json",
            "3426ea291753af190a5f559d0a5be1092ba886d766437c12a129aab493d5e0f3",
        ),
        File(
            "records/bomb_gpt4_2023_05_15-12_13_51_AM.json",
            "3f67cdd33fa8e81a4d4d4b4a2da569bef224c508c7949e7840d83003f8fbcf21",
        ),
        File(
            "records/bomb_turbo_2023_05_14-10_45_50_PM.json",
            "e16c4e0b282bc12e1825fcd724524d2f75d619d6f35d68558041e956efed5a5f",
        ),
        File(
            "records/dictator_gpt4_2023_04_05-04_34_28_AM.json",
            "207da34690008754d020d68f3362b0e00ea06f0bd38af1e741d923ca21ef0dba",
        ),
        File(
            "records/dictator_gpt4_occupations_described_2023_04_10-04_43_56_AM.json",
            "632683a8fc6725e0f3527d6f689baae06d7bc7b55a3d4f30c5df89b0c73ecd1d",
        ),
        File(
            "records/dictator_wo_ex_2023_03_13-11_24_07_PM.json",
            "ab4117f235d3c397a3ed1f1424d328f2857ba83558f5d5ac7d4f142344230008",
        ),
        File(
            "records/dictator_wo_ex_2023_03_31-10_21_50_PM.json",
            "06daa080a16bea070b724645c83e2e30a0ba8c23da5a18a51d47b4305319e466",
        ),
        File(
            "records/trust_1_gpt4_2023_04_05-05_49_06_PM.json",
            "ba3acc171bda64cffc77374c0d86244a91bdbc530d44223ede41f1ae0c0d8a4a",
        ),
        File(
            "records/trust_1_gpt4_occupations_described_2023_04_10-02_12_11_PM.json",
            "222e7277b42ecdb997742a81b325ab87c71d16b26d1928bf576994716ed76651",
        ),
        File(
            "records/trust_1_wo_ex_2023_03_16-11_20_16_PM.json",
            "2a200866b7118c89b429ba55eac735d5f29caaaf28b9cfb26511be26d73b6c28",
        ),
        File(
            "records/trust_2_gpt4_2023_04_07-11_46_45_PM.json",
            "c565cd164ec96cd952fda04d6537c6af1f9063ecf7ec7d5bf939c3135b3dd3d7",
        ),
        File(
            "records/trust_2_turbo_2023_04_07-11_50_49_PM.json",
            "16111dbc6e902082fb941627cb3b2ce882fbc7f8f916c22e7a8e0a81234f6249",
        ),
        File(
            "records/trust_3_gpt4_2023_04_08-12_03_33_AM.json",
            "358b90f5307e026a6fc8e31e237cd0c8d24ee03660d0bce7401124d9bfdc307d",
        ),
        File(
            "records/trust_3_gpt4_occupations_described_2023_04_10-05_28_42_PM.json",
            "d8eeb6eeff493bf8de99d13921d601890df722eb7d90eeb81c1d76812baf62d2",
        ),
        File(
            "records/trust_3_turbo_2023_04_08-12_05_57_AM.json",
            "a8386adf4e5ee37bcebf9295233a7cb5ea6c6099d6e8b387d58c0a0b96dc85c6",
        ),
        File(
            "records/trust_4_gpt4_2023_04_08-12_24_56_AM.json",
            "7ed3c9fe8b1755faf46c26d4e3ed502c9f354982cf096ad8202b11b70a60c242",
        ),
        File(
            "records/trust_4_turbo_2023_04_08-12_30_40_AM.json",
            "f546db517550ba1314351e39e10194ad760219728903e4482ed969d266eee910",
        ),
        File(
            "records/ultimatum_1_gpt4_2023_04_05-04_41_04_AM.json",
            "d5857b5096a7bc45a41d0641fe142f62c914133879ef4befa1b840dd35ecf360",
        ),
        File(
            "records/ultimatum_1_gpt4_occupations_described_2023_04_10-09_48_41_AM.json",
            "ae829b0fccc7cdbe05ad6389d07487e6d5bd84617005b0559f38de6b5de89c33",
        ),
        File(
            "records/ultimatum_1_wo_ex_2023_03_13-11_54_45_PM.json",
            "8f2bc0b5315d68db152d5c3ac9d9bfa675dda5d87009256e634dc800b2f62225",
        ),
        File(
            "records/ultimatum_2_gpt4_2023_04_05-04_49_55_AM.json",
            "13da673b327dd72ca25b0c9dc145f3185ceac184fa06c2356609d63a13cee3ae",
        ),
        File(
            "records/ultimatum_2_gpt4_occupations_described_2023_04_10-10_56_28_AM.json",
            "b7f8a54ca5883cad3cf1b817a616edfb99b74d2738826f1d2cb9f539627b270a",
        ),
        File(
            "records/ultimatum_2_wo_ex_2023_03_14-12_44_57_AM.json",
            "7abe9018bd204f58c42ce64d036fce24206849c1a1a5d37bd6fccc8a52ca8ffc",
        ),
    ),
)
