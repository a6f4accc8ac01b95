"""The training data of the games' minds, cut into batches of cues."""

import json
import warnings
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl

from likeus.core.arrays import Floats, Ints
from likeus.core.decisions import Decisions, held_out
from likeus.core.seeding import generator
from likeus.domains.games.minds.blocks import CueBlock, blocks
from likeus.domains.games.minds.experience import RecordedExperience
from likeus.files.tables import read_table

LARGE_LOTTERIES = "kahneman-tversky-1979"
_LARGE_LOTTERIES = (
    ([[0.45, 6000], [0.55, 0]], [[0.9, 3000], [0.1, 0]], 66, 14),
    ([[0.001, 6000], [0.999, 0]], [[0.002, 3000], [0.998, 0]], 66, 73),
    ([[0.5, 1000], [0.5, 0]], [[1, 500]], 70, 16),
    ([[0.5, -1000], [0.5, 0]], [[1, -500]], 68, 69),
)
"""Kahneman and Tversky (1979), Econometrica 47(2): two lotteries, the
people asked, and the percent who took the first. Those of the classic effects are left out."""
FAMILIES = {
    "guessing": ("guessing",),
    "undercutting": ("11-20-request", "travellers-dilemma"),
    "coordination": ("stag-hunt", "battle-of-the-sexes", "minimum-effort"),
    "dilemmas": ("prisoners-dilemma",),
    "public goods": ("public-goods",),
    "giving": ("dictator", "allocation"),
    "ultimatum": ("ultimatum",),
    "trust": ("trust", "response", "centipede"),
    "contests": ("lottery-contest", "all-pay-auction"),
    "risk": ("lottery", "bomb-risk"),
}
MATRIX_FAMILIES = {
    "zhu-2x2": "2x2 games",
    "wright-matrix-games": "larger matrices",
    "three-by-three": "larger matrices",
    "selten-chmura": "mixed equilibria",
}
ALL_COUNTED = (
    "wright-matrix-games",
    "three-by-three",
    "money-request",
    "charness-rabin",
    LARGE_LOTTERIES,
)
"""Published tables, with no people to hold out."""
OPENING = (pl.col("round").fill_null(1) == 1) & (pl.col("episode").fill_null(1) == 1)
_AIMED = pl.col("item").is_in(["punish", "reward"]).fill_null(False)
_FEEDBACK = pl.col("condition") == "feedback"
_TASK, _ROLE = pl.col("task"), pl.col("role")


@dataclass(frozen=True)
class Study:
    data_set: str
    weight: float = 1
    """Its say in the fit, whatever its size: less for few problems, more for many."""
    keep: pl.Expr = pl.lit(True)  # noqa: RUF009
    window: int = 1
    """How many of a person's answers in a row are explained by one mind."""
    most: int = 100_000
    """Rows, beyond which people are sampled."""
    batches: int = 1
    pool: str | None = None
    """Set where its people may differ from those whom the shipped population stands for."""
    openings: float = 0
    """A further say for first rounds, which set the course of free play."""


STUDIES = (
    Study("zhu-2x2", 5, batches=4),
    Study("wright-matrix-games", 3, _TASK == "matrix"),
    Study("wright-matrix-games", 0.7, _TASK != "matrix"),
    Study("three-by-three", 2, pool="three-by-three"),
    Study("selten-chmura", 0.5, pool="selten-chmura"),
    Study("guessing-games", 0.8, window=2, batches=8),
    Study("money-request", 0.5),
    Study("charness-rabin", 1),
    Study("centipede", 0.5),
    Study("social-preferences", 1, window=8, batches=2),
    Study("five-games", 0.5, _ROLE.is_null(), window=2),
    Study("five-games", 0.5, _ROLE.is_not_null(), window=4, pool="five-games"),
    *(
        Study("moblab-joint", 0.5, (task == _TASK) & _ROLE.eq_missing(role))
        for task, role in (
            ("dictator", None),
            ("ultimatum", "proposer"),
            ("ultimatum", "responder"),
            ("trust", "investor"),
            ("trust", "trustee"),
            ("public-goods", None),
            ("bomb-risk", None),
        )
    ),
    Study("moblab-joint", 0.7, _TASK.n_unique().over("person") > 1, 7, 8_000),
    Study("moblab-joint:bomb-rounds", 0.3, window=3, most=1_000, batches=12),
    Study("choices13k", 1.2, ~_FEEDBACK, batches=4),
    Study("choices13k", 0.4, _FEEDBACK, most=2_000, batches=2, pool="lotteries-with-feedback"),
    Study("cpc18", 0.8, ~_FEEDBACK),
    Study("cpc18", 0.2, _FEEDBACK, batches=2, pool="lotteries-with-feedback"),
    Study(LARGE_LOTTERIES, 0.6),
    Study("repeated-pd:DF2011", 0.7, window=12, batches=6),
    Study("repeated-pd:FRD2012", 0.7, window=12, most=10_000, batches=10),
    Study("pd-30-designs", 1, window=10, most=20_000, batches=16),
    Study("pd-30-designs", 1, OPENING),
    Study("humans-vs-gpt4-2x2", 0.4, window=10, batches=4, pool="humans-vs-gpt4-2x2"),
    Study("repeated-coordination", 0.7, window=12, batches=6),
    Study("contests", 0.8, pl.col("item").is_null(), window=5, most=2_400, batches=48),
    Study("contests", 0.3, pl.col("round") == 1, batches=4),
    Study("punishment-16-cities", 1, ~_AIMED, window=10, batches=48, openings=0.5),
    Study("punishment-16-cities", 0.7, _AIMED, window=15, batches=2),
    Study(
        "public-goods-360",
        1,
        window=8,
        most=32_000,
        batches=100,
        openings=0.7,
        pool="public-goods-360",
    ),
    Study(
        "public-goods-360:sanctions",
        0.5,
        _AIMED,
        window=15,
        most=30_000,
        batches=12,
        pool="public-goods-360",
    ),
)


@dataclass(frozen=True)
class Answers:
    """The rows of a batch that fall in one block."""

    block: CueBlock
    cells: Ints
    sequences: Ints
    tags: list[frozenset[str]]
    """For each row, the folds that leave it out."""


@dataclass(frozen=True)
class Batch:
    answers: list[Answers]
    weights: Floats
    """By sequence, such that an average batch gives the study's log-likelihood per answer."""


@cache
def table(name: str) -> pl.DataFrame:
    """A data set's human answers in games, each with its `family`."""
    with warnings.catch_warnings(action="ignore"):
        rows = read_table(large_lotteries() if name == LARGE_LOTTERIES else name).rows
    rows = rows.filter(pl.col("source") == "human")
    families = {task: family for family, tasks in FAMILIES.items() for task in tasks}
    families["matrix"] = MATRIX_FAMILIES.get(name, "")
    rows = rows.with_columns(family=_TASK.replace_strict(families, default=None))
    if name == "three-by-three":
        rows = rows.filter(~pl.col("repeat").cast(pl.Boolean))
    if name == "pd-30-designs":
        # These studies are in repeated-pd, whose held-out people must stay unseen.
        rows = rows.filter(~pl.col("study").is_in(["DF", "FR"]))
    return rows.filter(pl.col("family").is_not_null())


def training_rows(name: str) -> pl.DataFrame:
    rows = table(name)
    if name == "zhu-2x2":
        return rows.filter(pl.col("game_id").cast(pl.Int64) % 5 != 0)
    if name not in ALL_COUNTED:
        with warnings.catch_warnings(action="ignore"):
            everyone = read_table(name).rows.filter(pl.col("source") == "human")["person"]
        rows = rows.filter(pl.col("person").is_in(everyone.filter(~held_out(everyone)).implode()))
    return rows.filter(wave="learning") if "wave" in rows.columns else rows


def prepared(study: Study) -> list[tuple[Study, list[Batch]]]:
    rows = training_rows(study.data_set).with_columns(kept=study.keep)
    people = rows.filter("kept")["person"].unique(maintain_order=True)
    if (total := int(rows["kept"].sum())) > study.most:
        people = people.sample(round(len(people) * study.most / total), seed=0)
    rows = rows.filter(pl.col("person").is_in(people.implode()))
    # Moves that are left out stay only where they carry what a round brought.
    if study.window == 1 or not rows.filter("kept").select((~_AIMED).any()).item():
        rows = rows.filter("kept")
    decisions = Decisions.of(rows.drop("kept"))
    experience, order = RecordedExperience.of(decisions.past.history), decisions.order
    assert len(experience.who) == len(order) == rows.height
    rows, weights = rows[order], decisions.weights[order]
    parts = [(study, pl.col("kept"))]
    if study.openings:
        first = replace(study, weight=study.openings, window=1, batches=-(-study.batches // 25))
        parts.append((first, pl.col("kept") & OPENING))
    return [(part, _batches(part, experience, rows, weights, keep)) for part, keep in parts]


def _batches(
    study: Study, experience: RecordedExperience, rows: pl.DataFrame, weights: Floats, keep: pl.Expr
) -> list[Batch]:
    random = generator(study.data_set, "batches")
    kept = np.flatnonzero(rows.select(keep).to_series().to_numpy())
    rows, weights, who = rows[kept], weights[kept], experience.who[kept]
    if rows["weight"].is_not_null().any():
        # Counts and rates say little about how many stand behind them, so problems count alike.
        _, problem = np.unique(experience.placed.infoset[kept], return_inverse=True)
        weights = weights / np.bincount(problem, weights)[problem]
    step = np.arange(len(who)) - np.searchsorted(who, who)
    sequence = np.cumsum(step % study.window == 0) - 1
    firsts = np.flatnonzero(np.diff(sequence, prepend=-1))
    contexts, context_of = experience.contexts_at(kept)
    # Without a past, sequences that begin at one infoset go together, and share its work.
    alike = (
        contexts.infoset[context_of[firsts]]
        if contexts.observations.max() < 0
        else sequence[firsts]
    )
    _, alike = np.unique(alike, return_inverse=True)
    lot = (random.permutation(alike.max() + 1)[alike] % study.batches)[sequence]
    tags, answers = _tags(study, rows), experience.answers[kept]
    batches = []
    for number in range(study.batches):
        members = np.flatnonzero(lot == number)
        used, local = np.unique(context_of[members], return_inverse=True)
        _, starts, sequences = np.unique(sequence[members], return_index=True, return_inverse=True)
        counts = weights[members[starts]] * study.batches / weights.sum()
        if study.window == 1:
            given = local * 100_000 + answers[members]
            _, starts, same = np.unique(given, return_index=True, return_inverse=True)
            counts, members, local = np.bincount(same, counts), members[starts], local[starts]
            sequences = np.arange(len(members))
        parts = []
        for block in blocks(experience, contexts.take(used), 10**9):
            place = np.full(len(used), -1)
            place[block.members] = np.arange(len(block.members))
            here = np.flatnonzero(place[local] >= 0)
            cells = place[local[here]] * block.utility.shape[1] + answers[members[here]]
            parts.append(Answers(block, cells, sequences[here], [tags[i] for i in members[here]]))
        batches.append(Batch(parts, counts))
    return batches


def _tags(study: Study, rows: pl.DataFrame) -> list[frozenset[str]]:
    """A study of matrix games takes with it the games that recur elsewhere."""
    studies: dict[str | None, set[str]] = {}
    if "matrix_key" in rows.columns:
        for key, name in table("wright-matrix-games").select("matrix_key", "study").unique().rows():
            studies.setdefault(key, set()).add(name)
    keys = rows.get_column("matrix_key", default=pl.Series([None] * rows.height))
    made: dict[tuple[str, str | None], frozenset[str]] = {}
    return [
        made.setdefault(pair, frozenset({pair[0], *studies.get(pair[1], ())}))
        for pair in zip(rows["family"], keys, strict=True)
    ]


def large_lotteries() -> pl.DataFrame:
    return pl.DataFrame(
        {"person": f"problem {number}", "task": "lottery", "choice": choice}
        | {"seen_a": json.dumps(a), "seen_b": json.dumps(b), "weight": people * share / 100}
        for number, (a, b, people, percent) in enumerate(_LARGE_LOTTERIES)
        for choice, share in (("A", percent), ("B", 100 - percent))
    )
