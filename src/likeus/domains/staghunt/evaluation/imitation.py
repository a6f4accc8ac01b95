"""How well a fast copy agrees with its teacher, on layouts that it was not taught."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from likeus.core.arrays import Floats, Ints
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.domains.staghunt.evaluation.common import bounded_mean, proxies
from likeus.domains.staghunt.evaluation.walks import SCRIPTED, WalkSize
from likeus.domains.staghunt.paths import walk
from likeus.domains.staghunt.proxies.imitation import (
    Demonstrations,
    Demonstrator,
    Imitation,
    demonstrate,
)
from likeus.domains.staghunt.proxies.policies import allowed
from likeus.domains.staghunt.rules.question import StagOrHare
from likeus.domains.staghunt.rules.task import GridStagHunt
from likeus.domains.staghunt.rules.world import Cells
from likeus.engine.standin import StandIn
from likeus.proxies.llm import is_model
from likeus.stats.splitting import assign_folds

GAMES = 4000
FOLDS = 5
LEAST_AGREEMENT = 0.95


@dataclass(frozen=True)
class _Copying:
    method: str
    chances: Floats
    """Those of the teacher, the copy, a random move and the teacher's mean, by moment and move."""
    layouts: Ints


def imitation(request: BenchRequest) -> list[Section]:
    sections = []
    for teacher in proxies(request, "planner"):
        copying = (_from_walks if is_model(teacher.name) else _from_games)(teacher, request)
        sections.append(_compared(teacher.name, copying, request.seed))
    return sections


def _from_games(teacher: StandIn, request: BenchRequest) -> _Copying:
    task, games = GridStagHunt(), 100 if request.quick else GAMES
    taught = demonstrate(teacher, task, games, request.seed)
    tested = demonstrate(teacher, task, games // 4, request.seed + 1)
    fields = _fields(tested, task)
    unseen = ~np.isin(fields, _fields(taught, task))
    method = (
        f"The teacher is distilled from {games:,} games of the paper preset on random layouts. It "
        f"is compared with its copy at {unseen.sum():,} moments of new games, leaving out any "
        "arrangement of the pieces that training showed. Intervals resample the prey's places."
    )
    return _Copying(method, _chances(taught, tested, request.seed)[:, unseen], fields[unseen] >> 20)


def _from_walks(teacher: StandIn, request: BenchRequest) -> _Copying:
    """These are the walks of the part `paths`, so a model's replies are paid for once."""
    demonstrator, starts = Demonstrator(teacher.proxy, exploration=0), StagOrHare().cells
    walk(
        StandIn(teacher.name, demonstrator, teacher.rulebook),
        SCRIPTED,
        starts,
        WalkSize.of(request).moves,
        request.seed,
    )
    layouts = np.concatenate(demonstrator.people)
    shown, folds = demonstrator.demonstrations, assign_folds(layouts, FOLDS, request.seed, "fold")
    tests = [folds == fold for fold in range(FOLDS)]
    parts = [_chances(shown.take(~test), shown.take(test), request.seed) for test in tests]
    method = (
        f"The model walks once from each of {len(starts)} layouts, which makes {len(layouts)} "
        f"moves. Each of {FOLDS} copies learns from all but a share of the layouts, and is "
        "compared with the model on those. Intervals resample layouts."
    )
    return _Copying(method, np.hstack(parts), np.concatenate([layouts[test] for test in tests]))


def _chances(taught: Demonstrations, tested: Demonstrations, seed: int) -> Floats:
    student = Imitation(seed).learn(taught)
    copied = [student.chances(m.task.rules, m.task.ground, m.view) for m in tested.moments]
    legal = np.concatenate([allowed(m.task.ground, m.view) for m in tested.moments])
    offered = np.concatenate([allowed(m.task.ground, m.view) for m in taught.moments])
    # Each move's share of the teacher's answers, over the share that chance would give it.
    by_chance = (offered / offered.sum(axis=1, keepdims=True)).sum(axis=0)
    blind = legal * np.concatenate(taught.targets).sum(axis=0) / by_chance
    weights = np.array([np.concatenate(tested.targets), np.concatenate(copied), legal, blind])
    return np.asarray(weights / weights.sum(axis=2, keepdims=True))


def _compared(teacher: str, copying: _Copying, seed: int) -> Section:
    wanted, copied, by_chance, blind = copying.chances
    best = np.isclose(wanted, wanted.max(axis=1, keepdims=True))

    def likeliest(chances: Floats) -> Floats:
        top = chances == chances.max(axis=1, keepdims=True)
        return np.asarray((top & best).sum(axis=1) / top.sum(axis=1))

    measures: dict[str, Callable[[Floats], Floats]] = {
        "Moves among the teacher's best, as drawn": lambda chances: (chances * best).sum(axis=1),
        "The same, for its likeliest move": likeliest,
        "Total variation from the teacher": lambda chances: abs(chances - wanted).sum(axis=1) / 2,
    }
    rivals = {"a random legal move": by_chance, "the teacher's mean, blind to the scene": blind}
    figures = []
    for place, (name, measure) in enumerate(measures.items()):
        mean = bounded_mean(measure(copied), 1, seed, copying.layouts)
        beside = {rival: float(measure(chances).mean()) for rival, chances in rivals.items()}
        beside |= {"the teacher itself": float(measure(wanted).mean())} if place == 0 else {}
        found = Figure.of(name, mean, beside)
        judged = teacher == "planner" and place < 2
        figures.append(found.at_least(LEAST_AGREEMENT) if judged else found)
    return Section(f"Imitation of {teacher}", copying.method, figures)


def _fields(demonstrations: Demonstrations, task: GridStagHunt) -> Ints:
    """A number for each arrangement of the pieces, with the hunters in its lowest 20 bits."""
    scenes: Cells = np.concatenate([moments.view.scenes for moments in demonstrations.moments])
    scenes[:, task.hunters + task.stags :].sort(axis=1)
    return np.asarray((scenes.astype(np.int64) + 1) @ (1 << 10 * np.arange(scenes.shape[1])))
