"""From an old population to a new one, with a word to the user on how close they are."""

import hashlib
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import numpy as np

from likeus.core.arrays import Floats
from likeus.core.errors import InputError, note, warn
from likeus.core.minds import MindModel
from likeus.domains.games.minds.upgrade.fitting import Distillation
from likeus.domains.games.minds.upgrade.release import TABLE, ReleaseProbes, table
from likeus.engine.workers import serial_sums
from likeus.files import archive
from likeus.files.cache import cache_folder
from likeus.minds.mixture import Mixture
from likeus.proxies.population.proxy import Population

CLOSE = 3.0
"""Percent of total variation, or on a scale of Wasserstein distance over the range."""
SLACK = 1.0
"""Added to what is measured, since the record of the old answers is itself about this far off."""
MOST_MINDS = 4_096


def upgraded(model: MindModel, saved: dict[str, Any]) -> dict[str, Any]:
    if saved["parameters"] != table()["parameters"]:
        return saved
    old = Mixture.as_saved(model, saved, MOST_MINDS)
    assert model.shipped is not None
    key = archive.pack({version("likeus"): [old.scores, old.weights, sorted(old.tasks)]})
    digest = hashlib.sha256(key + model.shipped.read_bytes() + TABLE.read_bytes())
    path = cache_folder() / "converted" / f"{digest.hexdigest()[:32]}.zip"
    try:
        done = archive.unpack(path, path.name)
    except InputError:
        note("Converting a population that an earlier likeus saved. This is done only once.")
        done = convert(old)
        with suppress(OSError, InputError):
            archive.save(path, done)
    warn(_caveat(done["distances"], old.tasks))
    state: dict[str, Any] = done["state"]
    return state


@serial_sums()
def convert(old: Mixture) -> dict[str, Any]:
    """The new population's `state`, and its `distances` from the old by game."""
    games = [game for game in table()["games"] if game in old.tasks]
    # A game of the user's own has no probes, and all the others are the best guide to it.
    games = games if 0 < len(games) == len(old.tasks) else list(table()["games"])
    fit = Distillation(Population().mixture(old.model), old.scores, old.weights)
    targets = []
    for probes in map(ReleaseProbes.of, games):
        each = probes.chances(old.scores)
        posteriors = probes.posteriors(each[probes.answered_bins()], old.weights)
        fit.add(probes, each, posteriors)
        targets.append((probes, (each * posteriors.repeat(probes.bins, axis=0)).sum(axis=1)))
    new = fit.run()
    distances = {probes.game: _distances(new, probes, twins) for probes, twins in targets}
    return {"state": new.state() | {"tasks": sorted(old.tasks)}, "distances": distances}


def _distances(new: Mixture, probes: ReleaseProbes, old: Floats) -> dict[str, list[float]]:
    """At first moves: in the usual variants, and in others that the fit did not see."""
    first = (probes.decisions.past.lengths == 0) & (probes.bins > 1)
    wanted, gaps = first & (probes.usual | probes.held_out), np.zeros(len(first))
    for rows, situations in probes.decisions.situations():
        if not len(asked := np.flatnonzero(wanted[rows])):
            continue
        predicted = new.predict(situations.take(asked))
        for row, chances in zip(rows[asked], predicted, strict=True):
            gap = probes.binning(row) @ chances - old[probes.starts[row] :][: probes.bins[row]]
            gaps[row] = 100 * np.abs(gap.cumsum()[:-1]).mean()
    kinds = {"usual": probes.usual, "other": probes.held_out}
    return {kind: gaps[first & among].tolist() for kind, among in kinds.items()}


def _caveat(distances: dict[str, dict[str, list[float]]], tasks: frozenset[str]) -> str:
    usual = SLACK + max(gap for own in distances.values() for gap in own["usual"])
    far = [
        f"{game} (typically {np.mean(own['other']):.0f}%, up to {SLACK + max(own['other']):.0f}%)"
        for game, own in distances.items()
        if game in tasks and SLACK + max(own["other"]) > CLOSE
    ]
    lines = [
        "This population was saved by an earlier likeus, and has been converted. With its games' "
        f"default parameters, first moves are within about {usual:.0f}% of its old predictions."
    ]
    if far:
        lines.append(f"With others they can be more than {CLOSE:g}% off in {', '.join(far)}.")
    if own := sorted(tasks - distances.keys()):
        lines.append(f"How far it has moved in {', '.join(own)} cannot be checked.")
    lines.append(
        f"Predictions from one person's history are often more than {CLOSE:g}% off. "
        "If you have the table, fit it again."
    )
    return " ".join(lines)
