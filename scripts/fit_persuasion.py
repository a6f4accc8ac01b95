"""Rebuild the shipped population of the persuasion game, from its training people only."""

from dataclasses import replace

from likeus.core.decisions import Decisions, held_out
from likeus.domains.persuasion.data.decisions import PERSUASION
from likeus.domains.persuasion.minds.model import READERS
from likeus.domains.persuasion.rules.task import Persuasion
from likeus.engine.standin import StandIn
from likeus.proxies.population.proxy import Population

SOURCE = "35 people in a mobile app (Shapira and others 2025)"

if __name__ == "__main__":
    rows = PERSUASION.read()
    training = Decisions.of(rows.filter(~held_out(rows["person"])))
    population = Population(shipped=False)
    fitted = StandIn("population", population).fit(training, SOURCE)
    # The study's hotels are the same for everyone, so all their reviews count as known.
    mixtures = population.mixtures
    model = READERS.learn(Persuasion(reviews="study").hotels.seen)
    mixtures[READERS.name] = replace(mixtures[READERS.name], model=model)
    fitted.save(READERS.shipped)
    print(*fitted.proxy.summary(), sep="\n")
