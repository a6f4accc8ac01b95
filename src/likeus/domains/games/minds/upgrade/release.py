"""What the minds of release d9cd1d7 would answer, as scripts/emulate_release.py recorded it."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from likeus.core.arrays import Bools, Floats, Ints
from likeus.core.decisions import Decisions
from likeus.domains.games.minds.cues import Singles
from likeus.files import archive
from likeus.stats.mixture import posterior

TABLE = Path(__file__).with_name("release.zip")


@cache
def table() -> dict[str, Any]:
    return archive.unpack(TABLE, TABLE.name)


@dataclass(frozen=True, eq=False)
class ReleaseProbes:
    """Situations in one game, person by person and in order of time."""

    game: str
    decisions: Decisions
    usual: Bools
    """Those of the variants that most people play."""
    held_out: Bools
    """Those of the variants that are kept for checking."""
    bins: Ints
    """Each one's options are gathered into so many evenly spaced bins."""

    @classmethod
    def of(cls, game: str) -> "ReleaseProbes":
        saved = table()["games"][game]
        decisions = Decisions.of(pl.DataFrame(saved["rows"]))
        return cls(game, decisions, saved["usual"], saved["held_out"], saved["bins"].astype(int))

    @property
    def starts(self) -> Ints:
        return np.cumsum(self.bins) - self.bins

    def binning(self, probe: int) -> Singles:
        """By bin and option."""
        options = self.decisions.option_sets[self.decisions.option_set[probe]]
        places = np.linspace(0, self.bins[probe] - 1, len(options)).round()
        return np.asarray(np.arange(self.bins[probe])[:, None] == places, dtype=np.float32)

    def chances(self, scores: Floats) -> Singles:
        """By bin, one probe after another, and old mind."""
        signal, layers = scores.astype(np.float32), table()["games"][self.game]["layers"]
        for depth, (whole, scale, bias) in enumerate(layers):
            signal = signal @ (whole * scale.astype(np.float32)) + bias
            if depth < len(layers) - 2:
                signal *= (1 + np.tanh(signal / 2)) / 2
        raised = np.exp(np.ascontiguousarray(signal.T).clip(-30, 30))
        return np.asarray(raised / np.add.reduceat(raised, self.starts).repeat(self.bins, axis=0))

    def posteriors(self, given: Singles, weights: Floats) -> Singles:
        """By probe and mind, from the chance that each mind gave to each probe's answer."""
        logs = np.log(given + 1e-12, dtype=np.float64)
        before = np.cumsum(logs, axis=0) - logs
        before -= before[self.decisions.who.searchsorted(self.decisions.who)]
        return (posterior(before, weights) + 1e-20).astype(np.float32)

    def answered_bins(self) -> Ints:
        places = [self.binning(i)[:, a].argmax() for i, a in enumerate(self.decisions.answers)]
        return np.asarray(self.starts + np.array(places))
