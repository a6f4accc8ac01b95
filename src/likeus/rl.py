"""Stand-ins as teammates in reinforcement learning. It needs the `rl` extra.

Every function takes a task as `likeus.simulate` does: a name, FILE.py:CLASS, a `Task` or a study of
one task, with its parameters in `set`. Other keywords, such as `base_url`, go to the proxies, and
the language models of one call share one budget.
"""

import importlib.util
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, cast

from likeus.api._inputs import Inputs, refuse_parameters
from likeus.api._studies import study_of
from likeus.core.errors import InputError, import_extra, nearest
from likeus.core.proxy import Proxy, ProxyRequest
from likeus.core.registry import registry
from likeus.core.task import Task
from likeus.engine.rl.distilling import distilled
from likeus.engine.rl.episode import film
from likeus.engine.rl.seats import Hosting, Kit, episode_key, kit_of, seat_for
from likeus.engine.standin import SUFFIX, ProxyLike, StandIn, stand_in
from likeus.files.atomic import PathLike, protect_inputs, replacing
from likeus.proxies.llm import model_options

if TYPE_CHECKING:
    from gymnasium.vector import VectorEnv

    from likeus.engine.rl.batch_env import BatchEnv
    from likeus.engine.rl.gymnasium_env import TaskEnv
    from likeus.engine.rl.pettingzoo_env import TaskParallelEnv
    from likeus.engine.rl.sb3_env import BatchVecEnv

__all__ = [
    "animate",
    "distil",
    "from_pettingzoo",
    "gym_env",
    "parallel_env",
    "sb3_env",
    "train",
    "vector_env",
    "wrap",
]

Parameters = Mapping[str, Any] | None
STEPS, COMPILED_STEPS = 200_000, 1_200_000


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


def sb3_env(
    task: str | Task, num_envs: int, teammate: ProxyLike = "population", **options: Any
) -> "BatchVecEnv":
    """`vector_env`, with its keywords, as a Stable-Baselines3 `VecEnv`. It needs `train`."""
    import_extra("stable_baselines3", "train")
    from likeus.engine.rl.sb3_env import BatchVecEnv

    if options.setdefault("autoreset_mode", "SameStep") != "SameStep":
        raise InputError("Stable-Baselines3 restarts a game in the same step that ends it.")
    return BatchVecEnv(cast("BatchEnv", vector_env(task, num_envs, teammate, **options)))


def from_pettingzoo(
    env: Any,
    name: str | None = None,
    *,
    actions: Sequence[object] | Mapping[Any, Sequence[object]] | None = None,
    features: Callable[[Any], Mapping[str, Any]] | None = None,
    describe: Callable[[Any], str] | None = None,
    instructions: str = "",
) -> Task:
    """Your own PettingZoo environment, parallel or AEC, as a task with a role for each agent.

    Args:
        env: The environment, or a function that makes it. Its actions must be `Discrete`.
        name: What the `task` column says. The default is the environment's own name.
        actions: A label for each action, or such a list for each agent. Numbers are amounts.
        features: From an observation to named values. The default is all its numbers.
        describe: From an observation to words, for a language model.
        instructions: The rules, for a language model.
    """
    import_extra("pettingzoo", "rl")
    from likeus.engine.rl.external.task import PettingZooTask

    return PettingZooTask.of(
        env, name, actions, extract=features, describe=describe, rules=instructions
    )


def wrap(env: Any, players: Mapping[Any, ProxyLike] | None = None, **options: Any) -> Any:
    """A PettingZoo environment, or a task from one, with stand-ins for the agents in `players`.

    The other agents keep the environment's own interface, observations and rewards. People who are
    named in `reset(people={AGENT: PERSON})` are logged, and `decisions()` gives their moves.
    """
    pettingzoo = import_extra("pettingzoo", "rl")
    from likeus.engine.rl.external.seating import SeatedAec, SeatedParallel
    from likeus.engine.rl.external.task import PettingZooTask

    task = env if isinstance(env, PettingZooTask) else PettingZooTask.of(env)
    env, request = (
        task.new_env() if callable(env) or env is task else env,
        Inputs.of(options).request(),
    )
    if strays := [agent for agent in players or () if agent not in task.actions]:
        hint = nearest(str(strays[0]), task.seats)
        raise InputError(f"'{task.label}' has no agent '{strays[0]}'. {hint}")
    if len(players or ()) == len(task.actions):
        raise InputError("`players` leaves no seat for an agent. Use likeus.simulate for that.")
    seated = SeatedParallel if isinstance(env, pettingzoo.ParallelEnv) else SeatedAec
    return seated(env, task, {a: stand_in(own, request) for a, own in (players or {}).items()})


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
    kit = kit_of(played)
    copy = kit.distil(copied, games, seed) if kit else distilled(played, copied, games, seed)
    return _saved(f"imitation of {copied.name}", copy, copied, out)


def train(
    task: str | Task,
    partner: ProxyLike = "population",
    *,
    role: str | None = None,
    reward: Literal["team", "own"] | None = None,
    steps: int | None = None,
    seed: int = 0,
    set: Parameters = None,
    out: PathLike | None = None,
    **options: Any,
) -> StandIn:
    """Train a teammate by PPO, with a partner or with "self". It needs the `train` extra.

    It takes `role`: by default the last seat, or the agent that people face in a task that has one.
    It learns to raise its own reward, or that of all the players', which is the default on the
    grid. `steps` is 200,000 by default, and 1,200,000 on the grid.
    """
    if reward not in ("team", "own", None):
        raise InputError(f"reward is 'team' or 'own', not '{reward}'.")
    _check_positive(steps=1 if steps is None else steps)
    _check_output(out, SUFFIX, partner)
    played, request = _prepared(task, set, options, seed)
    other = None if partner == "self" else stand_in(partner, request)
    last = role is None and not isinstance(played, Hosting)
    seat = len(played.seats) - 1 if last else seat_for(played, role)
    import_extra("sb3_contrib", "train")
    if kit := kit_of(played):
        holders = [held.proxy if held else None for held in _around(played, seat, other)]
        trained = kit.train(holders, steps or COMPILED_STEPS, seed, reward != "own")
    else:
        trained = _trained(played, seat, other, steps or STEPS, seed, reward == "team")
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
    study = study_of(task, None, values)
    played, *others = (block.task for arm in study.arms for block in arm)
    if others:
        raise InputError(f"{task} has several tasks or conditions, and an environment takes one.")
    refuse_parameters([played], options)
    request = Inputs.of(options).request(seed=seed)
    return played.equipped(model_options(request.options)), request


def _single(task: Task, teammate: StandIn, role: str | None, render_mode: str | None) -> "TaskEnv":
    from likeus.engine.rl.gymnasium_env import TaskEnv

    seat = seat_for(task, role)
    if seat is None and isinstance(task, Hosting):
        task = task.hosting()
    return TaskEnv(task, _around(task, seat, teammate), seat, render_mode)


def _trained(
    task: Task, seat: int | None, partner: StandIn | None, steps: int, seed: int, team: bool
) -> Proxy:
    from likeus.proxies.trained import ppo

    if partner and partner.proxy.calls_model:
        raise InputError(
            f"Training would ask {partner.name} about {steps:,} moves. "
            "Make a fast imitation of it first, with likeus.rl.distil."
        )
    if seat is None and isinstance(task, Hosting):
        if partner is None:
            raise InputError(f"The {task.host.name} needs people to face, and cannot face itself.")
        task = task.hosting()
    one_of_each = {role: place for place, role in enumerate(task.seats)}
    return ppo.train(
        task, [seat] if partner else [*one_of_each.values()], partner, steps, seed, team
    )


def _around(task: Task, learner: int | None, other: StandIn | None) -> list[StandIn | None]:
    return [None if seat == learner else other for seat in range(len(task.seats))]


def _kit(task: Task) -> Kit:
    if (kit := kit_of(task)) is None:
        raise InputError(f"'{task.label}' has no pictures. Use gym_env with render_mode='ansi'.")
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


def _register() -> None:
    """Each task as `likeus/NAME-v0`. `likeus/task-v0` takes any `task`, such as your own."""
    from gymnasium import register

    for name in ("task", *registry().tasks.summaries):
        register(
            f"likeus/{name}-v0",
            f"{__name__}:gym_env",
            vector_entry_point=f"{__name__}:vector_env",
            kwargs={} if name == "task" else {"task": name},
        )


if importlib.util.find_spec("gymnasium"):
    _register()
