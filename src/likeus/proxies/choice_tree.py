"""Any choice as a path through a tree of its options (nested dichotomies).

Options are laid in a row and halved again and again. An answer's chance is the product of the
chances along its path: one node for yes or no, seven for a scale of 0 to 100. So one model of a
node serves every kind of answer.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from likeus.core.arrays import Floats, Ints, Keys
from likeus.core.options import Options
from likeus.core.seeding import keyed, text_key


@dataclass(frozen=True, eq=False)
class ChoiceTree:
    options: Options
    order: Ints
    """The option at each place. It does not depend on how a row happens to list its options."""
    edges: Ints
    """Branch b of node n holds the places `edges[n, b]:edges[n, b + 1]`. Parents come first."""
    path: Ints
    """Options x depth: each step to an option, as node * branches + branch. Padded with -1."""

    def __len__(self) -> int:
        return len(self.edges)

    @property
    def branches(self) -> int:
        return int(self.edges.shape[1] - 1)

    @cached_property
    def place(self) -> Ints:
        return np.argsort(self.order)

    @cached_property
    def graded(self) -> bool:
        """Whether a place means more or less of something. Two options always do."""
        return self.options.ordered or len(self.options) <= 2

    @cached_property
    def positions(self) -> Floats:
        """Each place's position from 0 to 1."""
        if self.options.numeric:
            return self.options.positions[self.order]
        return np.linspace(0, 1, len(self.order))

    @cached_property
    def labels(self) -> Keys:
        """A hash of the label at each place."""
        labels = (self.options.labels[option].casefold() for option in self.order)
        return np.fromiter(map(text_key, labels), dtype=np.uint64)

    @cached_property
    def node_keys(self) -> Keys:
        """A hash of the labels under each node."""
        labels = [self.options.labels[option] for option in self.order]
        names = ["\x1f".join(sorted(labels[edges[0] : edges[-1]])) for edges in self.edges]
        if self.options.ordered:
            return np.concatenate([keyed(name) for name in names])
        return np.fromiter(map(text_key, names), dtype=np.uint64)

    def steps(self, answers: Ints) -> tuple[Ints, Ints, Ints]:
        """The row, node and branch of every step on the way to each answer."""
        paths = self.path[answers]
        return np.nonzero(paths >= 0)[0], *np.divmod(paths[paths >= 0], self.branches)

    def every_node(self, rows: int) -> tuple[Ints, Ints]:
        """Each pair of a row and a node."""
        return np.divmod(np.arange(rows * len(self)), len(self))

    def probabilities(self, chances: Floats) -> Floats:
        """Each option's chance, from those of the branches (columns) at `every_node` (rows)."""
        by_row = chances.reshape(-1, len(self) * self.branches)
        product = np.ones((len(by_row), len(self.options)))
        for step in self.path.T:
            product *= np.where(step >= 0, by_row[:, step], 1)
        return product


@lru_cache(maxsize=4096)
def tree_of(options: Options, ordinal: bool = False) -> ChoiceTree:
    """For an `ordinal` model, an ordered scale is one node with a branch for each option."""
    count = len(options)
    by_value = options.numeric or options.ordered
    order = np.argsort(options.values if by_value else options.labels)
    if ordinal and options.ordered:
        return ChoiceTree(options, order, np.arange(count + 1)[None], order.argsort()[:, None])
    path = np.full((count, (count - 1).bit_length()), -1)
    edges: list[tuple[int, int, int]] = []
    spans = [(0, count, 0)]
    for low, high, depth in spans:
        if high - low > 1:
            middle = (low + high) // 2
            path[order[low:high], depth] = 2 * len(edges) + (np.arange(low, high) >= middle)
            edges.append((low, middle, high))
            spans += [(low, middle, depth + 1), (middle, high, depth + 1)]
    return ChoiceTree(options, order, np.array(edges, dtype=np.int64).reshape(-1, 3), path)
