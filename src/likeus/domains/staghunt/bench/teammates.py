"""Trained teammates with partners that none has met, and the imitation of a teacher."""

from collections.abc import Callable, Mapping
from itertools import product

import numpy as np
import polars as pl

from likeus.core.arrays import Floats
from likeus.core.decisions import Decisions
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.progress import track
from likeus.core.proxy import Proxy
from likeus.core.seeding import keyed
from likeus.domains.staghunt.batch import tally
from likeus.domains.staghunt.bench.common import bounded_mean, lacking, people, proxies
from likeus.domains.staghunt.bench.fidelity import catches_in, catches_of
from likeus.domains.staghunt.data import CROWD
from likeus.domains.staghunt.imitation import Imitation, Lessons, lessons_from
from likeus.domains.staghunt.policies import Planner, Script, allowed
from likeus.domains.staghunt.task import GridStagHunt
from likeus.domains.staghunt.world import Cells
from likeus.engine.measuring import figure
from likeus.engine.rl_episode import film
from likeus.engine.standin import StandIn
from likeus.proxies.llm import is_model
from likeus.proxies.population.proxy import Population
from likeus.scoring.intervals import mean_interval, paired_interval

SEEDS = 5
STEPS = 1_200_000
GAMES = 2000
LEAST_AGREEMENT = 0.95
LESSON_GAMES, MODEL_GAMES, MODEL_ROUNDS = 4000, 21, 2
"""A language model is asked for every move, so it teaches in a few short games."""
_WITH_POPULATION, _HELD_OUT = "trained with the population", "imitations of held-out people"


def trained(request: BenchRequest) -> Section:
    title = "Trained teammates"
    if missing := lacking(title, "stable_baselines3", "train"):
        return missing
    seeds, steps, games = (2, 10_000, 50) if request.quick else (SEEDS, STEPS, GAMES)
    training, held = people()
    trainers: dict[str, Proxy | None] = {
        _WITH_POPULATION: Population(),
        "trained by self-play": None,
        "trained with follow_stag": Script("follow_stag"),
    }
    results = []
    for seed in track(range(request.seed, request.seed + seeds), "Training teammates"):
        copy = Imitation(seed)
        copy.fit(Decisions.of(held))
        partners = {_HELD_OUT: copy, "closest": Script("closest"), "planner": Planner()}
        partners["random"] = Script("random")
        agents = {
            name: CROWD.kit.train([by, None], steps, seed, True) for name, by in trainers.items()
        }
        agents |= {name: Script(name) for name in ("closest", "follow_stag")}
        keys = keyed(seed, "teammates", np.arange(games))
        results += [
            (name, met, *tally(CROWD, [partner, agent], keys)["reward"].mean(axis=0))
            for name, agent in agents.items()
            for met, partner in partners.items()
        ]
    rewards = pl.DataFrame(results, ["agent", "partner", "theirs", "own"], orient="row")
    rewards = rewards.with_columns(team=pl.col("own") + pl.col("theirs"))
    figures = _comparisons(rewards, list(trainers), request.seed)
    for partner in ("follow_stag", "closest"):
        real = catches_in(pl.concat([training, held]).filter(condition=partner)).mean(axis=0)
        copied = catches_of(copy, partner, keys).mean(axis=0)
        figures += [
            Figure(
                f"The last imitation with {partner}: {prey}", copied[k], beside={"people": real[k]}
            )
            for k, prey in enumerate(("stags", "bushes"))
        ]
    method = (
        f"PPO trains purple for {steps:,} steps of the crowd preset, on both hunters' points, "
        "with the same settings and "
        f"{seeds} seeds for each kind of partner. Each agent then plays {games:,} games with "
        "partners that none has met. These partners are models, not people: the imitations are "
        "networks fitted to the held-out people's moves, one for each seed. Figures are points a "
        "game, and intervals are over seeds, paired for differences."
    )
    pair = [StandIn("imitation", copy), StandIn("agent", agents[_WITH_POPULATION])]
    caption = f"A simulated game: an imitation of people (blue) and an agent {_WITH_POPULATION}."
    return Section(
        title, method, figures, images=[(caption, film(CROWD, CROWD.kit, pair, keys[:1]))]
    )


def _comparisons(rewards: pl.DataFrame, agents: list[str], seed: int) -> list[Figure]:
    def of(agent: str, partner: str = _HELD_OUT, whose: str = "team") -> Floats:
        return rewards.filter(agent=agent, partner=partner)[whose].to_numpy()

    def means(names: list[str], partner: str, whose: str = "team") -> Mapping[str, float]:
        return {name: float(of(name, partner, whose).mean()) for name in names}

    scripts, figures = ["closest", "follow_stag"], []
    for whose, rival in product(("team", "own"), agents[1:]):
        gain = paired_interval(of(agents[0], whose=whose), of(rival, whose=whose), seed=seed)
        aim = "above 0", gain.low is not None and gain.low > 0
        figures.append(figure(f"Gain in {whose} reward over the agent {rival}", gain, None, *aim))
    for whose, label in (
        ("team", "Team reward"),
        ("own", "Own reward"),
        ("theirs", "The imitation's reward"),
    ):
        for agent in agents:
            reward = mean_interval(of(agent, whose=whose), seed=seed)
            figures.append(figure(f"{label}: {agent}", reward, means(scripts, _HELD_OUT, whose)))
    for partner in ("closest", "planner", "random"):
        reward = mean_interval(of(agents[0], partner), seed=seed)
        name = f"Team reward with {partner}: {agents[0]}"
        figures.append(figure(name, reward, means(agents[1:], partner)))
    return figures


def imitation(request: BenchRequest) -> list[Section]:
    return [_imitation_of(teacher, request) for teacher in proxies(request, "planner")]


def _imitation_of(teacher: StandIn, request: BenchRequest) -> Section:
    task, games = GridStagHunt(), 100 if request.quick else LESSON_GAMES
    new_games = games // 4
    if is_model(teacher.name):
        task, games = GridStagHunt(rounds=MODEL_ROUNDS), 6 if request.quick else MODEL_GAMES
        new_games = games // 3
    taught = lessons_from(teacher, task, games, request.seed)
    pupil = Imitation(request.seed).learn(taught)
    tested = lessons_from(teacher, task, new_games, request.seed + 1)
    views = [moments.view for moments in tested.moments]
    fields = _fields(tested, task)
    unseen = ~np.isin(fields, _fields(taught, task))
    wanted = np.concatenate(tested.targets)[unseen]
    best = np.isclose(wanted, wanted.max(axis=1, keepdims=True))
    copied = np.concatenate([pupil.chances(task.rules, task.ground, v) for v in views])[unseen]
    legal = np.concatenate([allowed(task.ground, view) for view in views])[unseen]
    rivals = {
        "a random legal move": legal,
        "the teacher's mean, blind to the scene": legal * np.concatenate(taught.targets).mean(0),
    }
    rivals = {name: each / each.sum(axis=1, keepdims=True) for name, each in rivals.items()}

    def likeliest(chances: Floats) -> Floats:
        top = chances == chances.max(axis=1, keepdims=True)
        return np.asarray((top & best).sum(axis=1) / top.sum(axis=1))

    measures: dict[str, Callable[[Floats], Floats]] = {
        "Moves among the teacher's best, as drawn": lambda chances: (chances * best).sum(axis=1),
        "The same, for its likeliest move": likeliest,
        "Total variation from the teacher": lambda chances: abs(chances - wanted).sum(axis=1) / 2,
    }
    figures = []
    for place, (name, measure) in enumerate(measures.items()):
        mean = bounded_mean(measure(copied), 1, request.seed, fields[unseen] >> 20)
        beside = {rival: float(measure(chances).mean()) for rival, chances in rivals.items()}
        beside |= {"the teacher itself": float(measure(wanted).mean())} if place == 0 else {}
        aim = f"at least {LEAST_AGREEMENT}", mean.value >= LEAST_AGREEMENT
        judged = teacher.name == "planner" and place < 2
        figures.append(figure(name, mean, beside, *(aim if judged else (None, None))))
    method = (
        f"The teacher is copied from {sum(map(len, taught.targets)):,} moves, in {games:,} games "
        f"of up to {task.rules.rounds} rounds of the paper preset on random layouts. It is "
        f"compared with its copy at {unseen.sum():,} moments of {new_games:,} new games, leaving "
        "out any arrangement of the pieces that training showed. Intervals resample the prey's "
        "places."
    )
    return Section(f"Imitation of {teacher.name}", method, figures)


def _fields(lessons: Lessons, task: GridStagHunt) -> np.ndarray:
    """A number for each arrangement of the pieces, with the hunters in its lowest 20 bits."""
    scenes: Cells = np.concatenate([moments.view.scenes for moments in lessons.moments])
    scenes[:, task.hunters + task.stags :].sort(axis=1)
    return np.asarray((scenes.astype(np.int64) + 1) @ (1 << 10 * np.arange(scenes.shape[1])))
