"""Boosted trees as plain arrays.

LightGBM grows them. They are stored and evaluated here, since its own reader of saved models is
not safe on a stranger's file.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from likeus.core.arrays import Floats, Ints
from likeus.proxies.learned.kernels import compiled

_MISSING_GOES_LEFT, _MISSING_IS_NAN = 2, 8


@dataclass(frozen=True, eq=False)
class Forest:
    """Splits are numbered across all trees. A negative child or root is the leaf `~child`."""

    roots: Ints
    feature: Ints
    threshold: Floats
    children: Ints
    """For each split: where to go at or below the threshold, above it, and if it is missing."""
    leaves: Floats

    @classmethod
    def parse(cls, models: Sequence[str]) -> Self:
        """The mean of some LightGBM models, from their text form."""
        roots, splits, leaves = [], [np.empty((0, 5))], [np.empty(0)]
        split_count = leaf_count = 0
        for text in (t for m in models for t in m.split("end of trees")[0].split("\nTree=")[1:]):
            lines = dict(line.split("=", 1) for line in text.splitlines() if "=" in line)
            tree = {name: np.array(line.split(), dtype=np.float64) for name, line in lines.items()}
            left, right = (
                np.where(tree[side] < 0, tree[side] - leaf_count, tree[side] + split_count)
                for side in ("left_child", "right_child")
            )
            flags = tree["decision_type"].astype(np.int64)
            # Where training met no missing value, one counts as 0, which is the feature's mean.
            goes_left = np.where(
                flags & _MISSING_IS_NAN, flags & _MISSING_GOES_LEFT, tree["threshold"] >= 0
            )
            missing = np.where(goes_left, left, right)
            splits.append(
                np.column_stack([tree["split_feature"], tree["threshold"], left, right, missing])
            )
            roots.append(split_count if len(left) else ~leaf_count)
            leaves.append(tree["leaf_value"] / len(models))
            split_count, leaf_count = split_count + len(left), leaf_count + len(leaves[-1])
        table = np.concatenate(splits)
        return cls(
            np.array(roots, dtype=np.int64),
            table[:, 0].astype(np.int64),
            table[:, 1].copy(),
            table[:, 2:].astype(np.int64),
            np.concatenate(leaves),
        )

    def __call__(self, features: NDArray[np.float32]) -> Floats:
        totals = np.zeros(len(features))
        if len(self.roots):
            arrays = (self.roots, self.feature, self.threshold, self.children, self.leaves)
            _descend(np.ascontiguousarray(features), *arrays, totals)
        return totals

    @classmethod
    def restore(cls, state: dict[str, Any], width: int) -> Self:
        """Compiled code checks no bounds, so every index is checked here."""
        roots, feature = (np.array(state[name], np.int64).ravel() for name in ("roots", "feature"))
        threshold = np.array(state["threshold"], np.float64).reshape(len(feature))
        children = np.array(state["children"], np.int64, order="C").reshape(len(feature), 3)
        leaves = np.array(state["leaves"], np.float64).ravel()
        nodes = np.concatenate([roots, children.ravel()])
        sound = (
            ((feature >= 0) & (feature < width)).all()
            and ((nodes >= -len(leaves)) & (nodes < len(feature))).all()
            and ((children < 0) | (children > np.arange(len(feature))[:, None])).all()
            and (np.abs(leaves) < 1e6).all()
        )
        if not sound:
            raise ValueError("its trees are malformed")
        return cls(roots, feature, threshold, children, leaves)


@compiled
def _descend(
    features: NDArray[np.float32],
    roots: Ints,
    feature: Ints,
    threshold: Floats,
    children: Ints,
    leaves: Floats,
    totals: Floats,
) -> None:
    # A block of rows meets one tree at a time, so that both stay in the processor's cache.
    for first in range(0, len(features), 128):
        for root in roots:
            for row in range(first, min(first + 128, len(features))):
                node = root
                while node >= 0:
                    value = features[row, feature[node]]
                    node = children[node, (value > threshold[node]) + 2 * (value != value)]
                totals[row] += leaves[~node]
