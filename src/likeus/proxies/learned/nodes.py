"""What is known of options, turned into features of the two-way nodes of their tree."""

import numpy as np

from likeus.core.arrays import Floats, Ints
from likeus.proxies.choice_tree import ChoiceTree

MIN_MASS = 1e-5


class RowNodes:
    """Pairs of a row and a node. Each parts the places `low:middle` from `middle:high`."""

    def __init__(self, tree: ChoiceTree, row: Ints, node: Ints) -> None:
        self.tree, self.row = tree, row
        self.low, self.middle, self.high = tree.edges.T[:, node]
        self.threshold = (tree.positions[self.middle - 1] + tree.positions[self.middle]) / 2

    def __len__(self) -> int:
        return len(self.row)

    def halves(self, amounts: Floats) -> tuple[Floats, Floats]:
        """The totals left and right of each node, from amounts by place (for each row, or all)."""
        totals = np.cumsum(np.atleast_2d(amounts), axis=1)
        totals = np.column_stack([np.zeros(len(totals)), totals])
        row = self.row if amounts.ndim == 2 else 0
        low, middle, high = (totals[row, edge] for edge in (self.low, self.middle, self.high))
        return middle - low, high - middle

    def log_odds(self, chances: Floats) -> Floats:
        left, right = self.halves(chances + MIN_MASS)
        return np.asarray(np.log(right / left))

    def contrast(self, by_place: Floats) -> Floats:
        """How much higher a value is, on average, right of the node than left of it."""
        left, right = self.halves(by_place)
        return np.asarray(right / (self.high - self.middle) - left / (self.middle - self.low))

    def side(self, places: Ints) -> Floats:
        """Where each row's place lies: -1 left, 1 right, 0 outside the node, NaN if it has none."""
        place = places[self.row]
        within = (self.low <= place) & (place < self.high)
        return np.where(place < 0, np.nan, np.where(place >= self.middle, 1.0, -1.0) * within)

    def beyond(self, positions: Floats) -> Floats:
        """How far each row's position lies past the node's threshold."""
        distance = positions[self.row] - self.threshold
        return distance if self.tree.graded else np.full(len(self), np.nan)

    def roundness(self) -> Floats:
        """The log odds for someone who is drawn to round numbers."""
        tree, weight = self.tree, np.ones(len(self.tree.order))
        if tree.options.numeric and len(weight) > 2:
            values = tree.options.values[tree.order]
            unit = 10.0 ** np.floor(np.log10(np.ptp(values) / 2))
            for step in (unit / 2, unit):
                weight *= 1 + 2 * np.isclose(values / step, np.round(values / step))
            weight *= 1 + 2 * np.isin(tree.positions, (0, 0.5, 1))
        return self.log_odds(weight)
