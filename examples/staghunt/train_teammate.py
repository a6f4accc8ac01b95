"""Train a teammate with the population, and film a game. It needs the `train` extra."""

from likeus import rl

CROWD = {"preset": "crowd"}

rl.train("stag-hunt-grid", "population", set=CROWD, out="teammate.likeus")
rl.animate("stag-hunt-grid", ["population", "teammate.likeus"], set=CROWD, out="game.gif")
