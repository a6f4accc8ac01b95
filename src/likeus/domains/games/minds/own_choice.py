"""The chances that each person's own mind gives, from sums that are worked out once and kept.

They are in double precision, so that no draw depends on the order in which a batch was added up.
"""

from collections.abc import Callable
from functools import cached_property, partial
from types import SimpleNamespace

import numpy as np

from likeus.core.arrays import Floats, Ints, groups_of
from likeus.core.memo import Memos
from likeus.core.minds import MindModel
from likeus.domains.games.minds.blocks import blocks, move_of, shifted_by
from likeus.domains.games.minds.choice import CueSums, CueWeights, combined
from likeus.domains.games.minds.cues import Singles, cues_at
from likeus.domains.games.minds.experience import Contexts, Experience

CELLS_AT_ONCE = 50_000
"""Rows times options in one step."""
MOST_BYTES = 2**25
_UFUNCS = SimpleNamespace(
    exp=np.exp, amax=np.maximum.reduce, clip=lambda values, low, _: np.maximum(values, low)
)
"""NumPy without its wrappers, which cost more than the work for a single game."""


class WeightsByMove:
    """The weights that a set of minds put on cues, in each move's own shift."""

    def __init__(self, model: MindModel, shifts: dict[str, Floats], minds: Floats) -> None:
        self._model, self._shifts, self.minds = model, shifts, minds
        self._found: dict[tuple[str, ...], CueWeights] = {}

    def __getitem__(self, move: str) -> CueWeights:
        shifts = self._shifts
        if (names := tuple(name for name in shifted_by(move) if name in shifts)) not in self._found:
            minds = self.minds
            if np.any(total := sum(shifts[name] for name in names)):
                minds = self._model.values(self._scores + total)
            self._found[names] = CueWeights.of(np, minds.astype(np.float32))
        return self._found[names]

    @cached_property
    def _scores(self) -> Floats:
        return self._model.scores(self.minds)


class OwnChoice:
    def __init__(self, experience: Experience) -> None:
        self._experience = experience
        self._by_context, self._by_mind = Memos(MOST_BYTES), Memos(MOST_BYTES)

    def chances(
        self,
        weights: WeightsByMove,
        infosets: Ints,
        minds: Ints,
        keys: Ints,
        contexts: Callable[[Ints], Contexts],
    ) -> Floats:
        """By row and option. Rows have equal `keys` if their `contexts` are the same."""
        count = len(self._experience.infosets.listed[infosets[0]][1].options)
        if len(keys) * count > CELLS_AT_ONCE and len(keys) > 1:
            result, size = np.empty((len(keys), count)), max(CELLS_AT_ONCE // count, 1)
            order = infosets.argsort(kind="stable")
            for rows in np.split(order, range(size, len(keys), size)):
                some = infosets[rows], minds[rows], keys[rows]
                result[rows] = self.chances(weights, *some, contexts)
            return result
        pairs = infosets * len(weights.minds) + minds
        own = self._by_mind.get((weights, count), pairs, partial(self._of_minds, weights))
        missed: list[Ints] = []

        def compute(new: Ints) -> Singles:
            missed.append(new)
            return self._of_contexts(contexts(new))

        cues = self._by_context.get(count, keys, compute)
        for kin in self._experience.kin(missed[0]) if missed else ():
            self._by_context.get(count, kin, compute)
        on = own[:, 4 * count + 2 :]
        # Options come first from here on, since NumPy is slow along a short last axis.
        sums = np.empty((7 * count + 2, len(keys)))
        sums[3 * count :] = own[:, : 4 * count + 2].T
        each = sums[:-2].reshape(7, 1, count, -1)
        for place, part in enumerate(self._parts):
            each[place, 0] = np.einsum("not,nt->on", cues[:, :, part], on[:, part])
        history, hindsight, habit, utility, initial, bias, precision = each
        recalled = history, hindsight, habit, sums[-2] * cues[:, 0, -1]
        every = CueSums(utility, initial, bias, precision, *recalled, sums[-1])
        return np.asarray(combined(_UFUNCS, every)[0].T)

    def _of_minds(self, weights: WeightsByMove, pairs: Ints) -> Singles:
        """Four sums for each option, learning, lapse, and the weights on cues from the past."""
        found = None
        infosets, every = np.divmod(pairs, len(weights.minds))
        for number, rows in groups_of(infosets):
            look, infoset = self._experience.infosets.listed[number]
            cues, on = cues_at(look, infoset), weights[move_of(look, infoset)]
            minds, shape = every[rows], (len(rows), len(infoset.options))
            sums = (
                np.broadcast_to(getattr(on, n)[minds].astype(float) @ getattr(cues, n).T, shape)
                for n in ("utility", "initial_bias", "bias", "precision")
            )
            recalled = on.history_utility, on.hindsight, on.history_bias
            own = np.hstack([*sums, *(each[minds] for each in (on.learning, on.lapse, *recalled))])
            if found is None:
                found = np.empty((len(pairs), own.shape[1]), dtype=np.float32)
                ends = np.cumsum([each.shape[1] for each in recalled]).tolist()
                self._parts = [slice(*edges) for edges in zip([0, *ends], ends, strict=False)]
            found[rows] = own
        assert found is not None
        return found

    def _of_contexts(self, contexts: Contexts) -> Singles:
        """By context and option: the cues from the past, and last the evidence."""
        count = len(self._experience.infosets.listed[contexts.infoset[0]][1].options)
        found = np.zeros((len(contexts), count, self._parts[-1].stop + 1), dtype=np.float32)
        for block in blocks(self._experience, contexts, CELLS_AT_ONCE):
            recalled = block.history_utility, block.hindsight, block.history_bias, block.evidence
            for part, cues in zip([*self._parts, slice(-1, None)], recalled, strict=True):
                if cues is not None:
                    found[block.members, :, part] = cues
        return found
