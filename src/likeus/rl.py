"""Stand-ins as teammates in reinforcement learning. It needs the `rl` extra.

Every function takes a task as `likeus.simulate` does: a name, FILE.py:CLASS or a `Task`, with its
parameters in `set`. Other keywords, such as `base_url`, go to the proxies, and the language models
of one call share one budget.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from likeus.api._inputs import Inputs, refuse_parameters
from likeus.core.errors import InputError, import_extra
from likeus.core.proxy import Proxy, ProxyRequest
from likeus.core.task import Task
from likeus.engine.rl.episode import film
from likeus.engine.rl.seats import Hosting, Kit, episode_key, kit_of, seat_for
from likeus.engine.standin import SUFFIX, ProxyLike, StandIn, stand_in
from likeus.files.atomic import PathLike, protect_inputs, replacing
from likeus.files.study import build_study
from likeus.proxies.llm import model_options

if TYPE_CHECKING:
    from gymnasium.vector import VectorEnv

    from likeus.engine.rl.gymnasium_env import TaskEnv
    from likeus.engine.rl.pettingzoo_env import TaskParallelEnv

__all__ = ["animate", "distil", "gym_env", "parallel_env", "train", "vector_env"]

Parameters = Mapping[str, Any] | None


def gym_env(
    task: str | Task,
    teammate: ProxyLike = "population",
    *,
    role: str | None = None,
    set: Parameters = None,
    render_mode: str | None = None,
    **options: Any,
) -> "TaskEnv":
    """A Gymnasium environment in which `teammate` plays every other seat, anew each episode.

    The learner takes `role`. By default that is the first seat, or the agent that people face in a
    task that has one.
    """
    import_extra("gymnasium", "rl")
    played, request = _prepared(task, set, options)
    return _single(played, stand_in(teammate, request), role, render_mode)


def parallel_env(
    task: str | Task,
    players: Mapping[str, ProxyLike] | None = None,
    *,
    set: Parameters = None,
    render_mode: str | None = None,
    **options: Any,
) -> "TaskParallelEnv":
    """A PettingZoo parallel environment. Every seat is an agent, but those named in `players`.

    So is the agent that people face in a task that has one, unless `set` or `players` names it.
    """
    import_extra("pettingzoo", "rl")
    from likeus.engine.rl.pettingzoo_env import TaskParallelEnv

    played, request = _prepared(task, set, options)
    named = {seat_for(played, role): player for role, player in (players or {}).items()}
    hosted = False
    if isinstance(played, Hosting):
        hosted = None not in named and not played.has_own_agent
        if None in named:
            played = played.facing(str(named.pop(None))).equipped(model_options(request.options))
        elif hosted:
            played = played.hosting()
    holders = [
        stand_in(named[seat], request) if seat in named else None
        for seat in range(len(played.seats))
    ]
    if None not in holders and not hosted:
        raise InputError("`players` leaves no seat for an agent.")
    return TaskParallelEnv(played, holders, hosted, render_mode)


def vector_env(
    task: str | Task,
    num_envs: int,
    teammate: ProxyLike = "population",
    *,
    role: str | None = None,
    set: Parameters = None,
    autoreset_mode: str = "NextStep",
    render_mode: str | None = None,
    **options: Any,
) -> "VectorEnv[Any, Any, Any]":
    """Many copies of `gym_env` as one Gymnasium vector environment, played together."""
    vector = import_extra("gymnasium", "rl").vector
    modes = [mode.value for mode in vector.AutoresetMode]
    if getattr(autoreset_mode, "value", autoreset_mode) not in modes:
        raise InputError(f"autoreset_mode is one of {', '.join(modes)}, not {autoreset_mode}.")
    played, request = _prepared(task, set, options)
    mode, partner = vector.AutoresetMode(autoreset_mode), stand_in(teammate, request)
    _check_positive(num_envs=num_envs)
    if kit := kit_of(played):
        holders = _around(played, seat_for(played, role), partner)
        return kit.vector_env(
            [held.proxy if held else None for held in holders], num_envs, mode, render_mode
        )
    from likeus.engine.rl.vector_env import TaskVectorEnv

    return TaskVectorEnv(_single(played, partner, role, render_mode), num_envs, mode)


def distil(
    task: str | Task,
    teacher: ProxyLike,
    *,
    games: int = 200,
    seed: int = 0,
    set: Parameters = None,
    out: PathLike | None = None,
    **options: Any,
) -> StandIn:
    """A fast imitation of a proxy, from `games` games in which it is asked once for each move."""
    _check_positive(games=games)
    _check_output(out, SUFFIX, teacher)
    played, request = _prepared(task, set, options, seed)
    copied = stand_in(teacher, request)
    copy = _kit(played).distil(copied, games, seed)
    return _saved(f"imitation of {copied.name}", copy, copied, out)


def train(
    task: str | Task,
    partner: ProxyLike = "population",
    *,
    role: str | None = None,
    reward: Literal["team", "own"] = "team",
    steps: int = 1_200_000,
    seed: int = 0,
    set: Parameters = None,
    out: PathLike | None = None,
    **options: Any,
) -> StandIn:
    """Train a teammate by PPO, with a partner or with "self". It needs the `train` extra.

    The teammate takes `role`, by default the last seat, and learns to raise the mean reward of
    all the players, or its own.
    """
    if reward not in ("team", "own"):
        raise InputError(f"reward is 'team' or 'own', not '{reward}'.")
    _check_positive(steps=steps)
    _check_output(out, SUFFIX, partner)
    played, request = _prepared(task, set, options, seed)
    other = None if partner == "self" else stand_in(partner, request)
    seat = len(played.seats) - 1 if role is None else seat_for(played, role)
    holders = [held.proxy if held else None for held in _around(played, seat, other)]
    trained = _kit(played).train(holders, steps, seed, reward == "team")
    return _saved(f"trained with {other.name if other else 'itself'}", trained, other, out)


def animate(
    task: str | Task,
    players: ProxyLike | list[ProxyLike] = "population",
    *,
    out: PathLike,
    seed: int = 0,
    set: Parameters = None,
    **options: Any,
) -> None:
    """Write one episode as a GIF. `players` is one proxy for all seats, or one for each."""
    import_extra("PIL", "rl")
    played, request = _prepared(task, set, options, seed)
    listed = players if isinstance(players, list) else [players] * len(played.seats)
    _check_output(out, ".gif", *listed)
    if len(listed) != len(played.seats):
        raise InputError(f"'{played.label}' has {len(played.seats)} seats, not {len(listed)}.")
    gif = film(
        played,
        _kit(played),
        [stand_in(player, request) for player in listed],
        episode_key(seed),
    )
    with replacing(out) as scratch:
        scratch.write_bytes(gif)


def _prepared(
    task: str | Task, values: Parameters, options: Mapping[str, Any], seed: int = 0
) -> tuple[Task, ProxyRequest]:
    """The task, and one request for the whole call, so that its models draw on one budget."""
    if isinstance(task, Task):
        played = task.with_parameters(values or {})
    else:
        study = build_study({"tasks": [{"name": task, **(values or {})}]}, "likeus.rl")
        played = study.arms[0][0].task
    refuse_parameters([played], options)
    request = Inputs.of(options).request(seed=seed)
    return played.equipped(model_options(request.options)), request


def _single(task: Task, teammate: StandIn, role: str | None, render_mode: str | None) -> "TaskEnv":
    from likeus.engine.rl.gymnasium_env import TaskEnv

    seat = seat_for(task, role)
    if seat is None and isinstance(task, Hosting):
        task = task.hosting()
    return TaskEnv(task, _around(task, seat, teammate), seat, render_mode)


def _around(task: Task, learner: int | None, other: StandIn | None) -> list[StandIn | None]:
    return [None if seat == learner else other for seat in range(len(task.seats))]


def _kit(task: Task) -> Kit:
    if (kit := kit_of(task)) is None:
        raise InputError(f"'{task.label}' has no compiled form or pictures. Use gym_env for it.")
    return kit


def _check_positive(**counts: int) -> None:
    for name, count in counts.items():
        if count < 1:
            raise InputError(f"{name} must be at least 1, not {count}.")


def _check_output(out: PathLike | None, suffix: str, *inputs: object) -> None:
    protect_inputs(inputs, [out])
    if out is not None and not str(out).lower().endswith(suffix):
        raise InputError(f"{out}: the name must end in {suffix}.")


def _saved(name: str, proxy: Proxy, source: StandIn | None, out: PathLike | None) -> StandIn:
    """Whoever its source had seen, it has seen at second hand."""
    rosters = (*source.rosters, *source.proxy.has_seen) if source else ()
    standin = StandIn(name, proxy, rosters=rosters, fitted=True)
    if out is not None:
        standin.save(out)
    return standin
