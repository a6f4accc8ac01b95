"""Rebuild the shipped population for the games, from training people only, and its record on
games that were left out.

It needs LIKEUS_DATA and torch. On two cores the population takes about 15 minutes, and the record,
which fits it again without each family and each study of matrix games, as long again.
"""

import argparse
import json
import multiprocessing
from collections.abc import Callable, Iterable
from typing import Any

import polars as pl
from games import free_play, left_out, studies
from games.descent import Recipe, fit

from likeus.core.decisions import Decisions
from likeus.core.extent import extents_of
from likeus.core.proxy import Proxy
from likeus.core.roster import Roster
from likeus.domains.games.minds.model import GAME_MINDS
from likeus.domains.games.proxies.theories import Equilibrium, Hierarchy
from likeus.engine.standin import StandIn
from likeus.engine.workers import serial_sums
from likeus.minds.mixture import Mixture
from likeus.proxies.population.proxy import Population
from likeus.scoring.left_out import FORMAT

FAMILIES = [*dict.fromkeys(studies.MATRIX_FAMILIES.values()), *studies.FAMILIES]
MATRIX_SETS = ("zhu-2x2", "wright-matrix-games", "three-by-three")
FOLD_STEPS = 450
"""Fewer than the shipped fit takes. More did not help in games that were left out."""
Data = list[tuple[studies.Study, list[studies.Batch]]]


def population_of(mixture: Mixture) -> Population:
    population = Population(shipped=False)
    population.mixtures[GAME_MINDS.name] = mixture
    return population


def ship(mixture: Mixture) -> None:
    tables = {
        name: Decisions.of(studies.training_rows(name))
        for name in dict.fromkeys(study.data_set for study in studies.STUDIES)
    }
    tasks = frozenset(task for table in tables.values() for task in table.rows["task"].unique())
    population = population_of(Mixture(mixture.model, mixture.scores, mixture.weights, tasks))
    # The population does not stand for the people of a separate pool, so they validate nothing.
    for name in tables:
        home = [s.keep for s in studies.STUDIES if s.data_set == name and s.pool is None]
        if home:
            rows = studies.training_rows(name).filter(pl.any_horizontal(home))
            population.remember(extents_of(Decisions.of(rows), name))
    rosters = tuple(map(Roster.of, tables.values()))
    StandIn("population", population, rosters=rosters).save(GAME_MINDS.shipped)


def fitted(theory: Proxy, without: str = "") -> Proxy:
    """On as many games from each of the matrix data sets."""
    parts = []
    for name in MATRIX_SETS:
        rows = studies.training_rows(name).filter(pl.col("family") != without, task="matrix")
        games = rows["condition"].unique(maintain_order=True)
        some = games.sample(min(len(games), 50), seed=0).implode()
        parts.append(rows.filter(pl.col("condition").is_in(some)).drop("repeat", strict=False))
    theory.fit(Decisions.of(pl.concat(parts, how="diagonal_relaxed")))
    return theory


@serial_sums()
def fold(job: tuple[Data, str]) -> list[dict[str, Any]]:
    data, without = job
    print("Fitting without", without or "nothing", flush=True)
    if not without:
        ship(free_play.corrected(fit(data, Recipe())))
        return []
    population, hierarchy = population_of(fit(data, Recipe(steps=FOLD_STEPS), without)), Hierarchy()
    if without not in FAMILIES:
        return list(left_out.study_records(without, population, hierarchy))
    if without in map(studies.MATRIX_FAMILIES.get, MATRIX_SETS):
        hierarchy = fitted(hierarchy, without)
    return list(left_out.records(without, population, hierarchy))


def spread(work: Callable[[Any], Any], jobs: Iterable[Any]) -> list[Any]:
    with multiprocessing.get_context("spawn").Pool() as pool:
        return [result for results in pool.imap(work, jobs) for result in results]


def write_record(records: list[dict[str, Any]]) -> None:
    parts = {"problems": "family", "studies": "study"}
    kept = {part: [record for record in records if key in record] for part, key in parts.items()}
    text = json.dumps({"format": FORMAT, **kept}, separators=(",", ":"))
    GAME_MINDS.left_out.write_text(text.replace("},{", "},\n{") + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["population", "record", "theories"])
    parts = parser.parse_args().parts
    for kind in (Hierarchy, Equilibrium) if "theories" in parts else ():
        print(kind.kind, *fitted(kind(kind.unfitted)).summary())
    folds = [""] * ("population" in parts)
    if "record" in parts:
        folds += [*FAMILIES, *studies.table("wright-matrix-games")["study"].unique().sort()]
    data = spread(studies.prepared, studies.STUDIES) if folds else []
    if records := spread(fold, [(data, name) for name in folds]):
        write_record(records)


if __name__ == "__main__":
    main()
