"""Rebuild the population that likeus ships for the grid Stag Hunt, from the training people."""

from likeus.core.decisions import Decisions, held_out
from likeus.domains.staghunt.data.crowd import STAG_HUNT_GRID
from likeus.domains.staghunt.minds.model import GRID_MINDS
from likeus.engine.standin import StandIn
from likeus.proxies.population.proxy import Population

SOURCE = "192 crowd workers with computer partners (Shapira 2022)"


def main() -> None:
    rows = STAG_HUNT_GRID.read()
    training = Decisions.of(rows.filter(~held_out(rows["person"])))
    fitted = StandIn("population", Population(shipped=False)).fit(training, SOURCE)
    fitted.save(GRID_MINDS.shipped)
    print("\n".join(fitted.proxy.summary()))


if __name__ == "__main__":
    main()
