"""Cross-validation of a pilot against a model's personas and the population."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Floats, Ints, distinct_rows, groups_of
from likeus.core.decisions import Decisions
from likeus.core.errors import InputError, warn
from likeus.core.proxy import NeedsData, Proxy, checked_predict
from likeus.core.seeding import keyed
from likeus.core.situations import Situations
from likeus.proxies.corrected import blend
from likeus.proxies.corrected.personas import Heard, persona_weights
from likeus.proxies.corrected.smoothing import pilot_rates, widen
from likeus.proxies.corrected.tally import Tally
from likeus.proxies.corrected.voices import Block, Live, Voices
from likeus.scoring.splits import clusters

FEWEST_PEOPLE = 5
MOST_FOLDS, FOLDS_WHEN_LARGE, LARGE = 30, 10, 300
MOST_COUNTED = 50_000
CHUNK = 2_000


@dataclass(frozen=True)
class Correction:
    pilot: Tally
    personas: Floats
    blends: dict[str, blend.Blend]
    """For each task in the pilot."""


def can_play(population: Proxy | None, situations: Situations) -> bool:
    if population is None:
        return False
    try:
        population.predict(situations.take(np.zeros(1, dtype=np.int64)))
    except NeedsData:
        return False
    return True


def correct(pilot: Decisions, voices: Voices, population: Proxy | None, seed: int) -> Correction:
    pilot = _one_row_each(pilot)
    unit, fold = _folds(pilot, seed)
    batches = [(rows, batch, list(voices.blocks(batch))) for rows, batch in pilot.situations()]
    covered = [rows[b.positions] for rows, _, blocks in batches for b in blocks]
    _check_coverage(pilot, covered, isinstance(voices, Live))
    shares = 1 / np.bincount(pilot.who)[pilot.who]
    heard = [
        Heard(block, batch.options, pilot.answers[own], fold[own], shares[own])
        for rows, batch, blocks in batches
        for block in blocks
        for own in [rows[block.positions]]
    ]
    personas = persona_weights(heard, voices.size, int(fold.max()) + 1)
    tally = Tally.of(pilot, fold)
    size = blend.MODEL + len(blend.VARIANTS)
    products = np.empty((len(pilot), size, size))
    played = np.zeros(len(pilot), dtype=bool)
    for rows, batch, blocks in batches:
        rates = pilot_rates(tally, batch, fold[rows])
        even = np.full_like(rates, 1 / len(batch.options))
        played[rows] = plays = can_play(population, batch)
        minds = checked_predict(population, batch) if population and plays else even
        models = _models(blocks, personas, fold[rows], rates)
        for part in np.array_split(np.arange(len(rows)), -(-len(rows) // CHUNK)):
            variants = (widen(models[w][part], batch.options, by) for w, by in blend.VARIANTS)
            parts = np.stack([rates[part], even[part], minds[part], *variants], axis=1)
            products[rows[part]] = blend.products(parts, pilot.answers[rows[part]], batch.options)
    blends = {}
    tasks, task = distinct_rows(pilot.rows, ["task"])
    for code, rows in groups_of(task):
        _, first, which = np.unique(unit[rows], return_index=True, return_inverse=True)
        sums = np.zeros((len(first), size, size))
        np.add.at(sums, which, products[rows])
        blends[tasks["task"][code]] = blend.choose_blend(
            sums,
            np.bincount(which).astype(np.float64),
            np.unique(fold[rows][first], return_inverse=True)[1],
            people=len(np.unique(pilot.who[rows])),
            cells=pilot.rows[rows].n_unique(["role", "condition"]),
            population=bool(played[rows].all()),
        )
    return Correction(Tally.of(pilot, np.zeros_like(fold)), personas[-1], blends)


def _models(blocks: list[Block], personas: Floats, fold: Ints, rates: Floats) -> list[Floats]:
    """The model's mixture with equal weights, and with weights fitted without the row's fold.

    Where it has no answer, the pilot stands in for it, as it will in use.
    """
    plain, weighted = rates.copy(), rates.copy()
    for block in blocks:
        plain[block.positions] = block.probabilities.mean(axis=0)
        weighted[block.positions] = block.mixed(personas)[fold[block.positions]]
    return [plain, weighted]


def _one_row_each(pilot: Decisions) -> Decisions:
    """Counts written out as people, since a fold must leave out people and not whole answers."""
    counted = pilot.rows["weight"].is_not_null().to_numpy()
    if not counted.any():
        return pilot
    scale = min(1.0, MOST_COUNTED / (pilot.weights[counted].sum() or 1))
    copies = np.where(counted, np.rint(pilot.weights * scale), 1).astype(np.int64)
    pilot = pilot.take(np.repeat(np.arange(len(pilot)), copies))
    rows = pilot.rows.with_columns(weight=pl.when(pl.col("weight").is_not_null()).then(1.0))
    return Decisions(rows, pilot.answers, pilot.option_set, pilot.option_sets, pilot.rulebook)


def _folds(pilot: Decisions, seed: int) -> tuple[Ints, Ints]:
    """Each row's independent unit, and that unit's fold."""
    people = len(np.unique(pilot.who))
    if people < FEWEST_PEOPLE:
        raise InputError(
            f"A correction needs a pilot of at least {FEWEST_PEOPLE} people; this one has {people}."
        )
    unit = clusters(pilot)
    if unit.max() + 1 < FEWEST_PEOPLE:
        warn("The pilot has too few separate groups, so its people are treated as independent.")
        unit = pilot.who
    count = int(unit.max()) + 1
    place = keyed(seed, "fold", np.arange(count)).argsort().argsort()
    return unit, place[unit] % (FOLDS_WHEN_LARGE if count > LARGE else MOST_FOLDS)


def _check_coverage(pilot: Decisions, covered: list[Ints], live: bool) -> None:
    lacking = np.setdiff1d(np.arange(len(pilot)), np.concatenate([[], *covered]))
    if not len(lacking):
        return
    cell = " / ".join(filter(None, pilot.rows.select(columns.CELL).row(int(lacking[0]))))
    if live and not covered:
        raise InputError(
            "The model gave no readable answer to any of the pilot's questions, so there is "
            "nothing to correct. likeus predict shows its replies."
        )
    if not covered:
        raise InputError(
            "None of the recorded answers is to a question in the pilot. They need the same task, "
            f"role, condition and item, such as {cell}."
        )
    warn(
        f"{len(lacking):,} of the pilot's rows have no {'readable' if live else 'recorded'} "
        f"answer, such as those in {cell}. The pilot stands in for the model there, in its "
        "errors too."
    )
