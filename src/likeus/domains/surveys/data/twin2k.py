"""Twin-2K-500: a panel's traits and answers, and those of language models that played them."""

from pathlib import Path

import polars as pl

from likeus.core.columns import HUMAN
from likeus.domains.surveys.data.twin2k_wording import PAGES, WordedQuestion, questions
from likeus.files.datasets import DataSet, File

PURCHASES = "_Q295"
DEMOGRAPHICS = 12
"""The first traits. The rest are scores on scales and tests."""
_RUNS = "data/2K500/synthetic_control"
_HUMANS = f"{_RUNS}/Text Persona - GPT4.1-mini/real.csv"
_TRAITS = "data/processed/twin2k_flat.csv"
_TWINS = {
    "guess_gpt_4_1": File(
        f"{_RUNS}/JSON Persona - GPT4.1/LLM.csv",
        "34592820c3990374c741f406672f18ad7d286daf27eb4251b6c23863c1ddc142",
    ),
    "guess_gpt_4_1_mini": File(
        f"{_RUNS}/Text Persona - GPT4.1-mini/LLM.csv",
        "7ad664e5b57a539a1d3f075663cbe847501135194484857a58f03095e92ee9b2",
    ),
    "guess_gemini_2_5_flash": File(
        f"{_RUNS}/Text Persona - Gemini-Flash2.5/LLM.csv",
        "90265b284fdcb57d7b33deadf05b9b0998d4957b4558287b51022429b4d37339",
    ),
}
_FROM_DEMOGRAPHICS = {
    "guess_gpt_4_1_mini": File(
        f"{_RUNS}/Demographics Only - GPT4.1-mini/LLM.csv",
        "b87bad248a8b882f4198c777ab287576291af730e37c53e43ce3a42e14dc9695",
    )
}


def long_form(path: Path, name: str) -> pl.DataFrame:
    """A sheet with a row for each person, as `person`, `item` and the answer under `name`."""
    wide = pl.read_csv(path, infer_schema=False).cast(pl.Float64)
    rows = wide.unpivot(index="TWIN_ID", variable_name="item", value_name=name).drop_nulls(name)
    return rows.select(
        pl.col("item").str.strip_chars(), name, person=pl.col("TWIN_ID").cast(pl.Int64)
    )


def traits() -> pl.DataFrame:
    wide = pl.read_csv(TWIN2K.path(_TRAITS), infer_schema_length=None)
    return wide.select(pl.exclude("pid").name.prefix("trait_"), person="pid")


def wording() -> dict[str, WordedQuestion]:
    return questions(TWIN2K.path(PAGES.path))


def _options(item: str, worded: WordedQuestion | None) -> list[int] | None:
    if worded and worded.labels:
        return [*range(1, len(worded.labels) + 1)]
    if item.endswith(PURCHASES):
        return [1, 2]
    # Q164 is an open estimate, and Q181 and Q182 count purchases out of 20.
    return None if item == "Q164" else [*range(21 if item in ("Q181", "Q182") else 101)]


def _read(data_set: DataSet, part: str | None) -> pl.DataFrame:
    rows, people, worded = long_form(data_set.path(_HUMANS), "choice"), traits(), wording()
    for name, file in (_FROM_DEMOGRAPHICS if part == "demographics" else _TWINS).items():
        guesses = long_form(data_set.path(file.path), name)
        rows = rows.join(guesses, ["person", "item"], "left", maintain_order="left")
    items = rows["item"].unique()
    facts = pl.DataFrame({"item": items, "options": [_options(n, worded.get(n)) for n in items]})
    if part == "worded":
        text = [worded[item].text if item in worded else None for item in items]
        facts = facts.with_columns(seen_question=pl.Series(text)).drop_nulls("seen_question")
    elif part == "questions":
        facts = facts.filter(~pl.col("item").str.ends_with(PURCHASES))
    elif part == "demographics":
        people = people.select(*people.columns[:DEMOGRAPHICS], "person")
    rows = rows.join(facts, "item", maintain_order="left").sort("person", maintain_order=True)
    return rows.join(people, "person", maintain_order="left").with_columns(
        pl.col("choice").cast(pl.Int64),
        pl.col("person").cast(pl.String),
        source=pl.lit(HUMAN),
        task=pl.lit(data_set.name),
    )


TWIN2K = DataSet(
    name="twin2k",
    citation=(
        "Toubia, Gui, Peng, Merlau, Li and Chen (2025). Twin-2K-500. Marketing Science 44(6), "
        "1446-1455. Tables from Fan, Huang, Peng, Wang and Wu (2026), arXiv:2604.07513."
    ),
    terms=(
        "Reported as CC BY 4.0. The tables' repository is under the MIT License and the wording's "
        "under Apache-2.0. The traits are a third party's extract, with no licence of its own."
    ),
    repository="yw3453/syn-digits",
    commit="db891b6f821c914455b11763a96679864bf4fc48",
    reader=_read,
    parts={
        "questions": "Without the 40 purchases, whose products differ by person and are not given",
        "worded": "The questions whose wording is published, with it in seen_question",
        "demographics": "Twelve traits, and the guesses of a twin that knew only demographics",
    },
    files=(
        File(_HUMANS, "b14e481b291c92ce7ee4b79e6dba3ce23e1aa9538abfd7a29ddb7a0fb9d7b996"),
        File(_TRAITS, "8b32eaa150bed31d7e1b1e98cc38fb2e503801db681abf854d5205e74d53f4b0"),
        *_TWINS.values(),
        *_FROM_DEMOGRAPHICS.values(),
        PAGES,
    ),
    elsewhere={
        _TRAITS: (
            "cotycolson-sudo/twin2k-business-intelligence/af606c0422207708c06004e37c8c2962171e6f3d"
        ),
        PAGES.path: (
            "tianyipeng-lab/Digital-Twin-Simulation/f1eed510c9a4fb47aaa9bb46e178aaa2d9224623"
        ),
    },
)
