"""Rebuild the shipped population for the games, from training people only.

Run it with LIKEUS_DATA set, or let it download the data. It takes about four minutes.
"""

import polars as pl

from likeus.core.decisions import Decisions, held_out
from likeus.core.roster import Roster
from likeus.domains.games.minds.model import GAME_MINDS
from likeus.engine.standin import StandIn
from likeus.files.tables import read_table
from likeus.proxies.population.proxy import Population

# The humans of moblab-chatgpt are those of moblab-joint under other identifiers.
DATA_SETS = (
    "moblab-joint",
    "moblab-joint:bomb-rounds",
    "repeated-pd:DF2011",
    "repeated-pd:FRD2012",
    "pd-30-designs",
    "humans-vs-gpt4-2x2",
    "social-preferences",
    "choices13k",
)
EFFORT = 1.25
TRUSTEE_COPIES = 6.0


def training_rows(name: str) -> pl.DataFrame:
    rows = read_table(name).rows.filter(pl.col("source") == "human")
    rows = rows.filter(~held_out(rows["person"]))
    if name == "pd-30-designs":
        # These studies are in repeated-pd, whose held-out people must stay unseen. A person here
        # is one player in one match, so all of them would count each participant many times.
        return sample_people(rows.filter(~pl.col("study").is_in(["DF", "FR"])), 1_500)
    if name == "moblab-joint:bomb-rounds":
        # First rounds are in the main table already. A sample shows how people go on from them.
        return sample_people(rows, 100)
    if name == "choices13k":
        # Weights count five answers from each of some 17 people, who also met other problems.
        # Each sampled problem counts as one person instead.
        rows = sample_people(rows, 1_500)
        return rows.with_columns(pl.col("weight") / pl.col("weight").sum().over("person"))
    return rows


def sample_people(rows: pl.DataFrame, count: int) -> pl.DataFrame:
    people = rows["person"].unique(maintain_order=True).sample(count, seed=0)
    return rows.filter(pl.col("person").is_in(people.implode()))


def main() -> None:
    tables = {name: training_rows(name) for name in DATA_SETS}
    pooled = pl.concat(
        (rows.with_columns(person=f"{name}/" + pl.col("person")) for name, rows in tables.items()),
        how="diagonal_relaxed",
    )
    # Trustees give 2% of the answers, so a plain fit trades them away. Weighted copies of their
    # rows give the role about the say that the others have.
    trustees = pooled.filter(role="trustee").with_columns(weight=TRUSTEE_COPIES)
    population = Population(shipped=False, effort=EFFORT)
    population.fit(Decisions.of(pl.concat([pooled, trustees])))
    rosters = tuple(Roster.of(Decisions.of(rows)) for rows in tables.values())
    StandIn("population", population, rosters=rosters).save(GAME_MINDS.shipped)
    print("\n".join(population.summary()))


if __name__ == "__main__":
    main()
