"""The rules of a game or questionnaire, as a batched state machine."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import polars as pl
from numpy.typing import NDArray

from likeus.core.arrays import Ints, Keys
from likeus.core.errors import InputError
from likeus.core.options import Options
from likeus.core.registry import registry
from likeus.core.settings import Settings

Row = Mapping[str, Any]
State = dict[str, NDArray[Any]]
"""Plain arrays with the pool as first axis, so that any state can be saved or sliced."""
OFFERED = "offered"
"""A turn's column for what is left to choose from, which `Task.options` reads. Fitting and scoring
do not see it, and compare answers on the whole scale."""


class Task(Settings):
    """Roles, options, what is seen, payoffs and wording. No I/O and no model.

    Fields are the task's parameters. In a table, a parameter that is not at its default is the
    column `seen_<name>`, so a row alone says which variant of the task it belongs to.

    A pool is the people who may meet. Seats are numbered across a batch of pools, as
    `pool * len(seats) + place`. What happens in a pool depends on its own key and choices only.
    """

    name: ClassVar[str]
    mind_model: ClassVar[str | None] = None
    """The registered name of the cognitive model that can play this task."""
    cues: ClassVar[tuple[str, ...]] = ()
    """The `seen_*` columns, other than parameters, on which a row's options depend."""
    unrecorded: ClassVar[tuple[str, ...]] = ()
    """Parameters that are not written to rows: too large, or hidden from the players."""

    @property
    def label(self) -> str:
        """What the `task` column says."""
        return self.name

    @property
    def seats(self) -> Sequence[str | None]:
        """The role of each seat in a pool; None where the task has only one role."""
        return (None,)

    @property
    def minds(self) -> Any:
        """The `MindModel` that can play this task, or None."""
        return registry().minds[self.mind_model] if self.mind_model else None

    def start(self, keys: Keys) -> State:
        """Open one pool for each key. All chance must be derived from the keys."""
        raise NotImplementedError

    def enrol(self, keys: Keys, numbers: Ints, seed: int, real: bool = False) -> State:
        """As `start`, for a task that shares its pools evenly among arms of its own.

        `numbers` count the study's pools from 0. `real` says that people will sit in them.
        """
        return self.start(keys)

    def turn(self, state: State) -> pl.DataFrame:
        """One row for each seat that must move now, and none once every pool has finished.

        Columns: `seat` (ascending), and whichever of `role`, `item`, `episode`, `round`, `group`
        and `seen_*` apply. `group` need only be distinct within a pool. Leaves `state` unchanged.
        """
        raise NotImplementedError

    def step(self, state: State, turn: pl.DataFrame, answers: Ints) -> pl.DataFrame | None:
        """Apply one answer (an option's index, or -1 if missing) for each row of `turn`.

        Changes `state` in place. Returns what seats have just learned, as `seat` and `outcome_*`
        columns; each such row is attached to that seat's latest answer.
        """
        raise NotImplementedError

    def hear(self, state: State, seats: Ints, notes: pl.DataFrame) -> None:
        """Take in what players said beside their answers, such as that they leave the game."""

    def options(self, row: Row) -> Options | None:
        """The options for a row's `role`, `item` and cues; None if only data can tell."""
        raise NotImplementedError

    def item_names(self) -> list[str]:
        """What the `item` column may say, where that is known beforehand."""
        return []

    def open_items(self) -> Mapping[str, Options]:
        """Those whose options are learned from data, each with what serves until then."""
        return {}

    def is_calibrated(self, item: str | None) -> bool:
        """Whether a model's answer to it is given people's spread."""
        return True

    def played_columns(self) -> set[str]:
        """Columns that play may fill in, even if only in turns that are seldom reached."""
        return set()

    def cue_columns(self) -> tuple[str, ...]:
        """`cues`, and any that follow from this variant's own rules."""
        return self.cues

    def instructions(self, role: str | None) -> str:
        """The rules, as told once to a person or a language model in this role."""
        raise InputError(
            f"The task '{self.label}' has no wording. Describe it in a study file and pass --study."
        )

    def question(self, row: Row) -> str:
        """What is asked at one moment. It need not list the options."""
        return "What do you choose?"

    def recap(self, row: Row) -> str:
        """What the person did and then learned, from an answered row."""
        return f"You answered {row['choice']}."

    def replay(self, rows: pl.DataFrame) -> "Task | None":
        """The variant to play freely in place of these rows; None if that cannot be done."""
        return self

    def equipped(self, options: Mapping[str, Any]) -> Self:
        """A copy whose own language model has a command's server, cache and budget; else itself."""
        return self

    def validation_error(self) -> str | None:
        """A mistake in a user's own subclass that would otherwise surface deep in a run."""
        if type(self).label is Task.label and not hasattr(self, "name"):
            return 'it needs a name for the task column, such as name = "my-game".'
        return None

    def with_parameters(self, values: Mapping[str, Any], where: str | None = None) -> Self:
        if not values:
            return self
        current = {name: getattr(self, name) for name in self.model_fields_set}
        return self.parse(current | dict(values), where or f"Task '{self.label}'")

    def variant(self, row: Row) -> Self:
        """This task with the parameters that a row records."""
        return self.with_parameters(
            {
                column.removeprefix("seen_"): row[column]
                for column in self.parameter_columns()
                if row.get(column) is not None
            }
        )

    def recorded_parameters(self) -> dict[str, Any]:
        """The `seen_*` values that set this variant apart from the default one."""
        changed = self.model_dump(mode="json", exclude_defaults=True, exclude=set(self.unrecorded))
        return {f"seen_{name}": value for name, value in changed.items() if value is not None}

    def particulars(self, row: Row) -> dict[str, Any]:
        """What sets this variant apart, for a row's `role`, `condition` and `item`.

        A proxy is validated here only if each number lies in the range, and each other value in
        the set, that people met in one table that it was fitted on. Override this to put numbers
        in the place of a parameter that is text, or to add what rows do not record.
        """
        return self.model_dump(mode="json", exclude=set(self.unrecorded))

    @classmethod
    def parameter_columns(cls) -> list[str]:
        return [f"seen_{name}" for name in cls.model_fields if name not in cls.unrecorded]


class UnknownTask(Task):
    """A task that is known only from a table. It has no rules, so it cannot be played."""

    unrecorded = ("title",)
    title: str

    @property
    def label(self) -> str:
        return self.title

    def options(self, row: Row) -> None:
        return None

    def particulars(self, row: Row) -> dict[str, Any]:
        return {name: row.get(name) for name in ("condition", "item")}

    def replay(self, rows: pl.DataFrame) -> None:
        return None
