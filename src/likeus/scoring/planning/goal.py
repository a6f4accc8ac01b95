"""What a user asks of a plan."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from likeus.core.errors import InputError, nearest

TESTS = ("t", "rank", "regression", "interaction", "trend", "equivalence")
COSTS = {"people": "study_people", "answers": "answers", "money": "cost"}
"""What designs can be ranked by, each with its column of a plan."""


@dataclass(frozen=True)
class Goal:
    effect: float | None = None
    power: float = 0.8
    alpha: float = 0.05
    test: str | Callable[[Any], Any] | None = None
    """One of `TESTS`, or the user's own. Without one, a table's textbook test, by formula."""
    dropout: float = 0.0
    comparisons: int = 1
    seed: int = 0
    baseline: str | None = None
    measure: str | None = None
    cost: float | None = None
    point_value: float | None = None
    by: str | None = None

    def __post_init__(self) -> None:
        for name in ("effect", "power", "alpha", "dropout", "cost", "point_value"):
            if not isinstance(value := getattr(self, name), Real | None):
                raise InputError(f"`{name}` must be a number, not {value!r}.")
        whole = isinstance(self.comparisons, Integral) and 1 <= self.comparisons <= 10**6
        for name, sound, what in (
            ("alpha", 0 < self.alpha < 1, "between 0 and 1, as in 0.05"),
            ("power", self.alpha < self.power < 1, "between alpha and 1, as in 0.8"),
            (
                "effect",
                self.effect is None or 0 < abs(self.effect) < math.inf,
                "a number other than 0",
            ),
            ("dropout", 0 <= self.dropout <= 0.95, "a share from 0 to 0.95, as in 0.1"),
            ("comparisons", whole, "a whole number from 1 to a million"),
            ("cost", 0 <= (self.cost or 0) < math.inf, "0 or more"),
            ("point_value", 0 <= (self.point_value or 0) < math.inf, "0 or more"),
        ):
            if not sound:
                flag = name.replace("_", "-")
                raise InputError(f"--{flag} must be {what}, not {getattr(self, name)}.")
        if not (self.test is None or callable(self.test) or self.test in TESTS):
            raise InputError(
                f"There is no test '{self.test}'. Choose from {', '.join(TESTS)}, or name your "
                "own as FILE.py:FUNCTION."
            )
        if self.test == "equivalence" and self.effect is None:
            raise InputError("Equivalence needs a margin: the smallest --effect that would matter.")
        if self.by is not None and self.by not in COSTS:
            raise InputError(f"Designs cannot be ranked by '{self.by}'. {nearest(self.by, COSTS)}")
        if self.by == "money" and not self.priced:
            raise InputError("To rank by money, give --cost for each person, or --point-value.")

    @property
    def level(self) -> float:
        """Of each test, by Bonferroni's rule."""
        return self.alpha / self.comparisons

    @property
    def priced(self) -> bool:
        return self.cost is not None or self.point_value is not None

    @property
    def ranked_by(self) -> str:
        return self.by or ("money" if self.priced else "people")
