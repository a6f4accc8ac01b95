"""Cut points that give each question its own shape of answers, as far as its counts allow."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtr, ndtri

from likeus.core.arrays import Floats, Ints, Keys, groups_of
from likeus.proxies.population.latent.coding import NodeRows
from likeus.proxies.population.latent.model import FAR

OWN_SHAPE_FROM = 15
"""How many answers a group needs to have its own cut points."""
SMOOTH_PRIOR = 10.0
ROUGH_PRIOR_PER_LEVEL = 4.0


@dataclass(frozen=True)
class _Layer:
    """Groups of one width and one size of scale."""

    members: Ints
    group: Ints
    counts: Floats
    places: Ints
    """Groups x edges: where their cut points are kept."""
    parents: Ints | None


class Cuts:
    def __init__(self, steps: NodeRows, weights: Floats) -> None:
        self._weights = weights
        self._layers: list[_Layer] = []
        self._level = steps.level
        # Two-way steps all use the first three entries: their intercept says it all.
        self._offset = np.zeros(len(steps), dtype=np.int64)
        keys: list[Keys] = [np.empty(0, dtype=np.uint64)]
        used = 3
        for size, sized in groups_of(steps.size):
            for width in range(steps.shapes.shape[1] if size > 2 else 0):
                members = self._worth_a_shape(steps.shapes[sized, width], sized, width)
                if not len(members):
                    continue
                found, first, group = np.unique(
                    steps.shapes[members, width], return_index=True, return_inverse=True
                )
                tally = group * size + steps.level[members]
                counts = np.zeros((len(found), size))
                np.add.at(counts.ravel(), tally, weights[members])
                places = used + np.arange(len(found) * (size + 1)).reshape(-1, size + 1)
                parents = self._offset[members[first], None] + np.arange(size + 1)
                self._layers.append(
                    _Layer(members, group, counts, places, parents if width else None)
                )
                self._offset[members] = places[group, 0]
                keys.append(found)
                used += places.size
        self.values = np.zeros(used)
        self.values[:3] = -FAR, 0, FAR
        order = np.argsort(np.concatenate(keys))
        self.keys = np.concatenate(keys)[order]
        firsts = [np.empty(0, dtype=np.int64), *(layer.places[:, 0] for layer in self._layers)]
        self.offsets = np.concatenate(firsts)[order]

    def _worth_a_shape(self, keys: Keys, sized: Ints, width: int) -> Ints:
        if width == 0:
            return sized
        weights, parent = self._weights[sized], self._offset[sized]
        group = np.unique(keys, return_inverse=True)[1]
        own, above = np.bincount(group, weights)[group], np.bincount(parent, weights)[parent]
        return np.asarray(sized[(own >= OWN_SHAPE_FROM) & (own < above)])

    def bounds(self) -> tuple[Floats, Floats]:
        """The edges below and above each answer."""
        below = self._offset + self._level
        return self.values[below], self.values[below + 1]

    def update(self, mean: Floats, variance: Floats) -> None:
        """Place the cuts so that people with these means and variances give the answers seen."""
        for layer in self._layers:
            weights, own = self._weights[layer.members], mean[layer.members]
            total = layer.counts.sum(axis=1, keepdims=True)
            centre = np.bincount(layer.group, weights * own)[:, None] / total
            squares = weights * (variance[layer.members] + own**2)
            spread = np.sqrt(np.bincount(layer.group, squares)[:, None] / total - centre**2)
            size = layer.counts.shape[1]
            if layer.parents is None:
                expected, prior = np.full(layer.counts.shape, 1 / size), 2.0
            else:
                expected = np.diff(ndtr((self.values[layer.parents] - centre) / spread)) + 1e-9
                prior = SMOOTH_PRIOR
            shares = _shares(layer.counts, expected, prior)
            inner = centre + spread * ndtri(shares.cumsum(axis=1)[:, :-1].clip(1e-12, 1 - 1e-12))
            self.values[layer.places[:, 1:-1]] = inner
            self.values[layer.places[:, 0]], self.values[layer.places[:, -1]] = -FAR, FAR


def _shares(counts: Floats, expected: Floats, prior: float) -> Floats:
    """Counts shrunk to what was expected: broad departures count for more than single spikes."""
    size, total = counts.shape[1], counts.sum(axis=1, keepdims=True)
    smooth_counts, smooth_expected = (
        gaussian_filter1d(values, size / 25, axis=1) for values in (counts, expected)
    )
    broad = expected * (smooth_counts / smooth_expected + prior)
    broad /= broad.sum(axis=1, keepdims=True)
    rough = min(ROUGH_PRIOR_PER_LEVEL * size * (size > 12), 100.0)
    return np.asarray((counts + rough * broad) / (total + rough) if rough else broad)
