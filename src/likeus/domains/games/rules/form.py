"""A declared game laid out in arrays. One round of one group is a row, with a slot for each move.

Play and the minds' look-ahead both run on this, so they cannot disagree about the rules.
"""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from likeus.core.arrays import Bools, Floats, Ints
from likeus.core.errors import InputError, nearest
from likeus.core.options import Options
from likeus.core.task import Row
from likeus.domains.games.rules.declaration import Declaration, mistake
from likeus.domains.games.rules.mistakes import MOST_SLOTS, check_declaration
from likeus.domains.games.rules.stages import Chance, Move, Stages

NOBODY = -1


@dataclass(frozen=True, eq=False)
class Stage:
    """A declared stage and its slots: who fills each, and at whom it is aimed."""

    rule: Move | Chance
    index: int
    first: int
    players: Ints
    targets: Ints

    @property
    def name(self) -> str:
        return self.rule.name

    @property
    def move(self) -> Move:
        assert isinstance(self.rule, Move)
        return self.rule

    @property
    def columns(self) -> slice:
        return slice(self.first, self.first + len(self.players))

    @property
    def aimed(self) -> bool:
        return isinstance(self.rule, Move) and self.rule.at_others

    @cached_property
    def cues(self) -> tuple[str, ...]:
        """What the mover sees that the options depend on."""
        return tuple(name for name in self._arguments if name != "role")

    @cached_property
    def outcomes(self) -> Options:
        assert isinstance(self.rule, Chance)
        values = self.rule.values
        return values if isinstance(values, Options) else Options.of(values)

    def options(self, role: str | None, seen: Mapping[str, Any]) -> Options:
        options = self.move.options
        if not callable(options):
            return options
        given = {"role": role, **seen}
        return options(**{name: given[name] for name in self._arguments})

    @cached_property
    def _arguments(self) -> tuple[str, ...]:
        if isinstance(self.rule, Chance) or not callable(options := self.rule.options):
            return ()
        return getattr(options, "arguments", None) or tuple(inspect.signature(options).parameters)


@dataclass(frozen=True, eq=False)
class DecisionPoint:
    """The slots of a move that are alike: of one role and, if aimed, at one role."""

    stage: Stage
    slots: Ints
    role: str | None
    item: str | None

    @property
    def player(self) -> int:
        return int(self.stage.players[self.slots[0]])

    @property
    def target(self) -> int:
        return int(self.stage.targets[self.slots[0]])

    @property
    def column(self) -> int:
        return self.stage.first + int(self.slots[0])


class Form:
    """Moves take the first `moves` slots of a row, and chance the rest."""

    def __init__(self, game: Declaration, declared: Stages) -> None:
        self.game, self.roles = game, tuple(game.roles)
        self.players = len(self.roles)
        check_declaration(game, declared)
        owners = [self._owners(rule) for rule in declared]
        order = sorted(range(len(declared)), key=lambda i: isinstance(declared[i], Chance))
        ends = np.cumsum([len(owners[i][0]) for i in order]).tolist()
        firsts = dict(zip(order, [0, *ends], strict=False))
        self.stages = [Stage(rule, i, firsts[i], *owners[i]) for i, rule in enumerate(declared)]
        self.named = {stage.name: stage for stage in self.stages}
        self.moving = [stage for stage in self.stages if isinstance(stage.rule, Move)]
        self.moves, self.width = sum(len(stage.players) for stage in self.moving), int(ends[-1])
        if self.width > MOST_SLOTS:
            raise self.mistake(
                f"a round has {self.width:,} moves and draws, and the limit is {MOST_SLOTS:,}."
            )
        self.points, self.reader = list(self._points()), Rounds
        first = self.stages[0]
        self.listed = first if isinstance(first.rule, Chance) and first.rule.listed else None

    def mistake(self, what: str) -> InputError:
        return mistake(self.game, what)

    def blank(self, groups: int) -> Floats:
        return np.full((groups, self.width), np.nan)

    def play(self, rounds: Floats, before: Stage | None = None) -> "Rounds":
        return self.reader(self, rounds, before)

    def handed(self, rounds: Floats) -> "Rounds | Floats":
        """Rounds as the game's own methods take them."""
        return self.play(rounds).choices() if self.game.short else self.play(rounds)

    def delays(self, rounds: Floats) -> Floats:
        """The days until each group is paid, or one zero for all."""
        days = self.game.delays(self.handed(rounds))
        return np.zeros(1) if days is None else np.asarray(days, dtype=np.float64)

    def due(self, rounds: Floats, stage: Stage) -> Bools:
        """Which slots of a stage are to be filled."""
        shape = (len(rounds), len(stage.players))
        if isinstance(stage.rule, Chance) or stage.rule.when is None:
            return np.ones(shape, dtype=np.bool_)
        reached = np.asarray(stage.rule.when(self.play(rounds, stage)))
        if reached.dtype != np.bool_:
            reached = np.nan_to_num(reached.astype(np.float64)) != 0
        if reached.shape not in ((len(rounds),), (len(rounds), self.players)):
            raise self.mistake(
                f"`when` of '{stage.name}' must give true or false for each group, or for each "
                f"player of each group. For {len(rounds)} groups it gave the shape {reached.shape}."
            )
        return reached[:, stage.players] if reached.ndim == 2 else np.tile(reached, (shape[1], 1)).T

    def odds(self, rounds: Floats, stage: Stage) -> Floats:
        """The probabilities of a chance stage's values: one row, or one for each group."""
        assert isinstance(stage.rule, Chance)
        given, count = stage.rule.probabilities, len(stage.outcomes)
        if given is None:
            return np.full((1, count), 1 / count)
        stated = given(self.play(rounds, stage)) if callable(given) else given
        odds = np.atleast_2d(np.asarray(stated, dtype=np.float64))
        fits = odds.shape in ((1, count), (len(rounds), count))
        if not (fits and (odds >= 0).all() and (np.abs(odds.sum(axis=1) - 1) < 1e-3).all()):
            raise self.mistake(
                f"'{stage.name}' needs {count} probabilities, one for each value, that sum to 1."
            )
        return odds

    def payoffs(self, rounds: Floats) -> Floats:
        """A column for each player, and then for each bystander."""
        paid = np.asarray(self.game.payoffs(self.handed(rounds)), dtype=np.float64)
        shape = (len(rounds), self.players + self.game.bystanders)
        if paid.ndim == 1 and shape[1] == 1:
            paid = paid[:, None]
        if paid.shape != shape:
            raise self.mistake(
                "payoffs must give a row for each group and a column for each player. It should "
                f"have the shape {shape}, and has {paid.shape}."
            )
        if not np.isfinite(paid).all():
            broken = self.play(rounds[~np.isfinite(paid).all(axis=1)][:1])
            moves = ", ".join(f"{name} = {broken[name][0].tolist()}" for name in broken)
            raise self.mistake(
                f"a payoff is not a number after {moves}. A stage that was not reached is NaN."
            )
        return paid

    def points_of(self, row: Row) -> list[DecisionPoint]:
        """The decision points that a row's role and item may mean."""
        roles = list(dict.fromkeys(self.roles))
        found = self.points
        if roles != [None]:
            if row.get("role") not in roles:
                listed = " or ".join(map(str, roles))
                raise InputError(
                    f"the role in '{self.game.label}' must be {listed}, "
                    f"not '{row.get('role') or ''}'."
                )
            if not (found := [point for point in found if point.role == row["role"]]):
                raise InputError(f"the role '{row['role']}' has no move in '{self.game.label}'.")
        items = [point.item for point in found if point.item is not None]
        if len({point.stage for point in found}) == 1 or not items:
            return found
        if named := [point for point in found if point.item == row.get("item")]:
            return named
        if row.get("item") is None:
            return found
        raise InputError(
            f"'{self.game.label}' has no move with the item '{row['item']}'. "
            + nearest(row["item"], items)
        )

    def _owners(self, rule: Move | Chance) -> tuple[Ints, Ints]:
        if isinstance(rule, Chance) and not rule.private:
            return np.array([NOBODY]), np.array([NOBODY])
        by = rule.by if isinstance(rule, Move) else rule.private
        players = self._players(rule.name, None if isinstance(by, bool) else by)
        if not (isinstance(rule, Move) and rule.at_others):
            return players, np.full(len(players), NOBODY)
        if self.players == 1:
            raise self.mistake(f"'{rule.name}' is aimed at others, and there is only one player.")
        # Turn by turn, each mover deals with the next player around the table.
        turns = np.arange(1, self.players)[:, None]
        return np.tile(players, len(turns)), ((players + turns) % self.players).ravel()

    def _players(self, stage: str, by: str | Sequence[str] | Sequence[int] | None) -> Ints:
        if by is None:
            return np.arange(self.players)
        wanted: list[str | int] = [by] if isinstance(by, str | int) else list(by)
        for who in wanted or [""]:
            if who not in self.roles and who not in range(self.players):
                roles = [role for role in self.roles if role is not None]
                hint = nearest(str(who), roles) if roles else "The game names no `roles`."
                if isinstance(who, int):
                    hint = f"Places run from 0 to {self.players - 1}."
                raise self.mistake(f"'{stage}' is for the role '{who}', which nobody has. {hint}")
        return np.flatnonzero([role in wanted or i in wanted for i, role in enumerate(self.roles)])

    def _points(self) -> Iterator[DecisionPoint]:
        roles: set[str | None] = set()
        for stage in self.moving:
            alike: dict[tuple[str | None, str | None], list[int]] = {}
            pairs = zip(stage.players.tolist(), stage.targets.tolist(), strict=True)
            for slot, (player, target) in enumerate(pairs):
                aim = self.roles[target] if stage.aimed else None
                alike.setdefault((self.roles[player], aim), []).append(slot)
            for (role, _), slots in alike.items():
                again = stage.aimed or (role in roles and not self.game.short)
                item = stage.move.item or (stage.name if again else None)
                yield DecisionPoint(stage, np.array(slots), role, item)
            roles.update(role for role, _ in alike)


class Rounds(Mapping[str, Floats]):
    """Rows of slots, read by the names of stages: the `Play` that a game's own code is given."""

    def __init__(self, form: Form, slots: Floats, before: Stage | None = None) -> None:
        self.form, self.slots, self._before = form, slots, before

    def __getitem__(self, name: str) -> Floats:
        stage, players = self._stage(name), self.form.players
        values = self.slots[:, stage.columns]
        if stage.aimed:
            aimed = np.zeros((len(values), players, players))
            aimed[:, stage.players, stage.targets] = np.where(np.isnan(values), 0, values)
            return aimed
        # Copies, so that a game which changes what it is given cannot change what happened.
        return values[:, 0].copy() if len(stage.players) == 1 else self.by_player(stage)

    def __contains__(self, name: object) -> bool:
        return name in list(self)

    def __iter__(self) -> Iterator[str]:
        return islice(self.form.named, len(self))

    def __len__(self) -> int:
        return len(self.form.named) if self._before is None else self._before.index

    def by_player(self, stage: Stage) -> Floats:
        if len(stage.players) == self.form.players:
            return self.slots[:, stage.columns].copy("K")
        values = np.full((len(self.slots), self.form.players), np.nan)
        values[:, stage.players] = self.slots[:, stage.columns]
        return values

    def choices(self) -> Floats:
        """In the short form: each player's one move, as (groups, players)."""
        first, *later = self.form.moving
        choices = self.by_player(first)
        for stage in later:
            choices = np.where(np.isnan(choices), self.by_player(stage), choices)
        return choices

    def _stage(self, name: object) -> Stage:
        form = self.form
        if not isinstance(name, str):
            raise form.mistake(
                f'a round is read by the names of its stages, as in play["{form.moving[0].name}"].'
            )
        if name not in form.named:
            raise form.mistake(f"there is no stage '{name}'. {nearest(name, form.named)}")
        if form.named[name].index >= len(self):
            assert self._before is not None
            raise form.mistake(f"'{self._before.name}' reads '{name}', which has not happened yet.")
        return form.named[name]
