"""The paper's third experiment: whole paths, beside the planner's and beside real people's."""

from collections.abc import Callable
from typing import Literal, Self

import numpy as np
from pydantic import Field

from likeus.core.arrays import Floats
from likeus.core.decisions import held_out
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.settings import Settings
from likeus.domains.staghunt.data.crowd import CROWD, SCRIPTED_PARTNERS, STAG_HUNT_GRID, read_log
from likeus.domains.staghunt.evaluation.common import bounded_mean, proxies
from likeus.domains.staghunt.paths import Paths, walk
from likeus.domains.staghunt.rules.pictures import path_maps
from likeus.domains.staghunt.rules.question import StagOrHare
from likeus.domains.staghunt.rules.task import GridStagHunt
from likeus.domains.staghunt.rules.world import HARE, STAG, Cells
from likeus.engine.standin import StandIn, stand_in
from likeus.proxies.llm import is_model
from likeus.proxies.llm.manifest import faults_in, records_of
from likeus.proxies.llm.run import recording

SCRIPTED = GridStagHunt(partner="nearer_prey")
MOST_MOVES = 10
REPEATS = 40
WALKS_SHOWN = 8
Walker = Callable[[StandIn, int, int], Paths]
"""From a stand-in, a number of repeats and a seed to each layout's paths, layout by layout."""


class WalkSize(Settings):
    """What makes the experiment smaller, for a slow model."""

    moves: int = Field(MOST_MOVES, ge=1, le=MOST_MOVES)
    reference: Literal["planner", "people", "both"] = "both"

    @classmethod
    def of(cls, request: BenchRequest) -> Self:
        own = {name: value for name, value in request.options.items() if name in cls.model_fields}
        return cls.parse(own, "The settings of paths")


def paths(request: BenchRequest) -> list[Section]:
    size, sections = (
        WalkSize.of(request),
        {"planner": _beside_the_planner, "people": _beside_people},
    )
    return [
        own(request, size.moves) for k, own in sections.items() if size.reference in (k, "both")
    ]


def _beside_the_planner(request: BenchRequest, moves: int) -> Section:
    task, starts = SCRIPTED, StagOrHare().cells

    def walker(standin: StandIn, repeats: int, seed: int) -> Paths:
        return walk(standin, task, starts.repeat(repeats, axis=0), moves, seed)

    reference = walker(stand_in("planner"), 1, request.seed + 1)
    title = "Paths beside the planner's"
    method = (
        f"Blue walks from each of the {len(starts)} layouts while purple follows the script "
        "nearer_prey. The reference is one path of the planner from each."
    )
    return _compared(request, title, method, task, starts, ("reference", reference), walker)


def _beside_people(request: BenchRequest, moves: int) -> Section:
    log = read_log(STAG_HUNT_GRID)
    opening = (log.rounds["round"] == 1).to_numpy() & held_out(log.rounds["person"])
    firsts = [
        np.flatnonzero(opening & (log.rounds["condition"] == p).to_numpy())
        for p in SCRIPTED_PARTNERS
    ]
    rows = np.concatenate(firsts)[:, None] + np.arange(moves)
    ends = log.reached[rows]
    hares = (log.cells[rows, 3:] == ends[:, :, :1]).any(axis=2)
    caught = STAG * (ends == ends[:, :, :1]).all(axis=2) + HARE * hares
    starts = log.cells[rows[:, 0]]
    cells = np.column_stack([starts[:, 0], ends[:, :, 0]]).astype(np.int16)

    def walker(standin: StandIn, repeats: int, seed: int) -> Paths:
        parts = []
        for place, (partner, first) in enumerate(zip(SCRIPTED_PARTNERS, firsts, strict=True)):
            task, layouts = CROWD.with_parameters({"partner": partner}), log.cells[first]
            own_seed = len(firsts) * seed + place
            parts.append(walk(standin, task, layouts.repeat(repeats, axis=0), moves, own_seed))
        return Paths.joined(parts)

    method = (
        f"The reference is the first path of each of the {len(starts)} held-out people who met a "
        "scripted partner. Blue walks from the same layout with the same partner, in the crowd "
        "preset, where the stag's moves are drawn anew."
    )
    reference = "people", Paths.to_first_catch(cells, caught)
    return _compared(request, "Paths beside people's", method, CROWD, starts, reference, walker)


def _compared(
    request: BenchRequest,
    title: str,
    method: str,
    task: GridStagHunt,
    starts: Cells,
    named_reference: tuple[str, Paths],
    walker: Walker,
) -> Section:
    (label, reference), layouts = named_reference, np.arange(len(starts))
    moves = reference.cells.shape[1] - 1
    most = {"same target": 1, "length": moves, "efficiency": 1, "path distance": np.inf}

    def measures(walked: Paths) -> dict[str, Floats]:
        matched = reference.take(layouts.repeat(len(walked.cells) // len(starts)))
        each = {
            "same target": walked.targets == matched.targets,
            "length": walked.lengths,
            "efficiency": walked.efficiency(task.ground),
            "path distance": walked.distance_to(matched, task.ground),
        }
        return {name: values.reshape(len(starts), -1).mean(axis=1) for name, values in each.items()}

    repeats = 2 if request.quick else REPEATS
    with recording() as run:
        walked = {
            standin.name: walker(standin, 1 if is_model(standin.name) else repeats, request.seed)
            for standin in proxies(request, "uniform", "planner", "population")
        }
    by_chance, own = measures(walked["uniform"]), measures(reference)
    figures = []
    for name in list(walked)[1:]:
        for measure, values in measures(walked[name]).items():
            beside = {"random walk": float(by_chance[measure].mean())}
            beside |= (
                {label: float(own[measure].mean())} if measure in ("length", "efficiency") else {}
            )
            interval = bounded_mean(values, most[measure], request.seed)
            figures.append(Figure.of(f"{name}: {measure}", interval, beside))
    everyone = {label: reference, **walked, "random walk": walked["uniform"]}
    del everyone["uniform"]
    charts = [
        path_maps(
            task,
            dict.fromkeys(everyone, starts[layout]),
            {
                name: each.cells.reshape(len(starts), -1, moves + 1)[layout, :WALKS_SHOWN]
                for name, each in everyone.items()
            },
            f"Paths from layout {layout + 1}, with a dot at each end",
        )
        for layout in (len(starts) // 5, len(starts) // 2, 4 * len(starts) // 5)
    ]
    method += (
        f" A path ends at blue's first catch or after {moves} moves. Its target is the stag, "
        "a hare or nothing. Efficiency is the shortest way to the catch over the steps taken, or 0 "
        "without one. The path distance is the discrete Fréchet distance in steps. A language "
        f"model walks once from each layout and the others {repeats} times. Intervals resample "
        "layouts."
    )
    return Section(title, " ".join([method, *faults_in(records_of(run))]), figures, charts)
