"""The whole path on a live model: twin2k's questions, with its panel as the personas."""

import numpy as np
import polars as pl

import likeus
from benchmarks.common import total_variation
from likeus.core.arrays import Floats
from likeus.core.errors import InputError, quietly
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.progress import track
from likeus.core.seeding import generator
from likeus.domains.surveys.data.twin2k import TWIN2K, traits, wording
from likeus.proxies.llm import is_model
from likeus.proxies.stack.calibrated import GUESS
from likeus.stats.resampling import mean_interval, paired_interval

FRAMING = (("Q157", "Q158"), ("Q161", "Q162"), ("Q183", "Q184"), ("Q171", "Q173"))
"""Gains or losses, a good or bad outcome, a calculator or a jacket, and a gamble's small loss."""
QUESTIONS, PERSONAS, STAND_INS = 6, 2, 4_000
SIDES = ("calibrated", "the raw model", "uniform")


def _shares(model: str, item: str, personas: pl.DataFrame, request: BenchRequest) -> list[Floats]:
    question = wording()[item]
    options = [{"text": text, "code": code} for code, text in enumerate(question.labels, 1)]
    asked = {"name": item, "text": question.text, "kind": "categorical", "options": options}
    with quietly():
        rows = likeus.simulate(
            {"tasks": [{"name": "survey", "items": [asked | {"shuffle": False}]}]},
            f"calibrated:{model}",
            people=STAND_INS,
            seed=request.seed,
            **{**request.options, "personas": personas, "method": "logprobs"},
        )
    given = rows.select(pl.col("choice", GUESS).cast(pl.Int64)).drop_nulls()
    counts = [np.bincount(column, minlength=len(options) + 1)[1:] for column in given]
    return [own / own.sum() for own in (*counts, np.ones(len(options)))]


def section(request: BenchRequest) -> Section:
    if len(request.proxies) != 1 or not is_model(model := request.proxies[0]):
        raise InputError("The part 'live' needs one language model, as in --proxy openai:MODEL.")
    random, arms = generator(request.seed, "live"), [item for pair in FRAMING for item in pair]
    others = sorted(name for name, own in wording().items() if own.labels and name not in arms)
    items = [*arms, *map(str, random.choice(others, 2 if request.quick else QUESTIONS, False))]
    personas = traits().drop("person").sample(PERSONAS, seed=request.seed)
    answers = TWIN2K.read("questions").select("item", "choice")
    distances, means = [], {}
    for item in track(items, "Asking"):
        sides = _shares(model, item, personas, request)
        real = np.bincount(answers.filter(item=item)["choice"], minlength=len(sides[0]) + 1)[1:]
        distances.append([total_variation(side, real / real.sum()) for side in sides])
        means[item] = np.array([*sides, real / real.sum()]) @ np.linspace(0, 1, len(real))
    found = np.array(distances).T
    effects = np.array([means[first] - means[second] for first, second in FRAMING]).T
    misses = np.abs(effects[:-1] - effects[-1])
    return Section(
        f"A live model: {model}",
        f"{len(items)} of twin2k's worded questions: the arms of {len(FRAMING)} framing "
        f"experiments, and others drawn at random. Each is asked alone, of {PERSONAS} panel "
        "members' traits, by log-probabilities. The calibration is the shipped one, which was "
        "fitted on other models' guesses at these questions too. Intervals resample questions.",
        [
            Figure.of(
                "Total variation, calibrated",
                mean_interval(found[0], seed=request.seed),
                dict(zip(SIDES[1:], found[1:].mean(axis=1).tolist(), strict=True)),
            ),
            Figure.of("The same, less that of uniform", paired_interval(found[0], found[2])),
            Figure.of(
                "Error in a framing effect, as a share of the range",
                mean_interval(misses[0], seed=request.seed),
                {"the raw model": float(misses[1].mean()), "no effect": float(misses[2].mean())},
            ),
        ],
    )
