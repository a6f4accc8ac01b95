import numpy as np
import polars as pl
import pytest

from likeus.engine.play.simulation import Simulation
from likeus.engine.standin import StandIn, own_study
from likeus.proxies.population.latent.proxy import Latent


@pytest.fixture(scope="session")
def long():
    """A table from a people x items matrix of answers."""

    def table(answers, first=0, **constants):
        people, items = answers.shape
        return pl.DataFrame(
            {
                "person": [f"person-{first + n}" for n in np.repeat(range(people), items)],
                "task": "survey",
                "item": [f"q{n:02}" for n in np.tile(range(items), people)],
                "choice": answers.ravel().astype(str),
                **constants,
            }
        )

    return table


@pytest.fixture(scope="session")
def fitted():
    def fit(table, proxy=None):
        standin = StandIn("latent", proxy or Latent())
        return standin.fit(standin.read(table))

    return fit


@pytest.fixture(scope="session")
def play():
    def run(standin, people, task="survey", **settings):
        return Simulation(own_study(task, standin, {}), standin, people).run(**settings)

    return run
