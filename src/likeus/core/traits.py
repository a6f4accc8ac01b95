"""Traits that a field reports, and what people's answers say of them."""

from dataclasses import dataclass

import numpy as np

from likeus.core.arrays import Bools, Floats, Ints

LEAST_SEPARATION = 0.5
"""At this, the answers tell two values of a trait apart at least 7 times in 10."""


def separation(first: Floats, second: Floats) -> Floats:
    """How well one answer tells two distributions apart: their Bhattacharyya distance.

    A person's situations can show a trait if this, summed over them, reaches `LEAST_SEPARATION`
    for two people who differ in that trait alone.
    """
    return np.asarray(-np.log(np.sqrt(first * second).sum(axis=-1).clip(1e-9, 1)))


@dataclass(frozen=True, eq=False)
class Trait:
    name: str
    values: Floats
    """For each candidate, on the field's own scale."""
    types: tuple[str, ...]
    type_of: Ints
    """For each candidate, its place among `types`."""
    shown: Bools
    """For each pattern of answers, whether its situations could show the trait."""
    margin: float | None = None
    """How far a value may be off, where types are what counts. None for a grid on a scale."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """How well each candidate, one setting of a small model, explains each person."""

    who: Ints
    pattern: Ints
    """For each of `who`. People who answered alike in like situations share one."""
    log_likelihood: Floats
    """Patterns x candidates."""
    prior: Floats
    """For describing one person. A sample's intervals do not use it."""
    traits: tuple[Trait, ...]
