"""Rebuild the shipped population of the persuasion game, from its training people only."""

from likeus.core.decisions import Decisions, held_out
from likeus.domains.persuasion.data.decisions import PERSUASION
from likeus.domains.persuasion.minds.model import READERS
from likeus.engine.standin import StandIn
from likeus.proxies.population.proxy import Population

SOURCE = "35 people in a mobile app (Shapira and others 2025)"

if __name__ == "__main__":
    rows = PERSUASION.read()
    training = Decisions.of(rows.filter(~held_out(rows["person"])))
    fitted = StandIn("population", Population(shipped=False)).fit(training, SOURCE)
    fitted.save(READERS.shipped)
    print(*fitted.proxy.summary(), sep="\n")
