"""A game of your own. Try: likeus simulate examples/volunteer.py:Volunteer --set group_size=6"""

import numpy as np

from likeus import Options
from likeus.games import Game


class Volunteer(Game):
    """Everyone gains if at least one person volunteers, and each volunteer pays (Diekmann 1985)."""

    name = "volunteer"
    group_size: int = 4
    benefit: float = 10
    cost: float = 4

    def options(self, row):
        return Options.of(["wait", "volunteer"])

    def payoffs(self, choices):
        # One row for each group, one column for each player: 0 is wait, 1 is volunteer.
        anyone = np.max(choices, axis=1, keepdims=True)
        return self.benefit * anyone - self.cost * choices

    def rules(self, role):
        return (
            f"You are in a group of {self.group_size}. If anyone volunteers, everyone gets "
            f"{self.benefit:g} points. Volunteering costs you {self.cost:g} points."
        )
