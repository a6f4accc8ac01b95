"""The hunt in words. Positions are told as distances, and as directions where one must move."""

from likeus.core.options import label_of
from likeus.core.task import Row
from likeus.domains.staghunt.rules.world import COLOURS, Cells, Ground, Rules


def rules_text(rules: Rules, role: str) -> str:
    others = " and ".join(colour for colour in COLOURS[: rules.hunters] if colour != role)
    return (
        f"You are the {role} hunter on a grid of {rules.size} by {rules.size} cells, with the "
        f"{others} hunter{'s' * (rules.hunters > 2)}, {_count(rules.stags, 'stag')} and "
        f"{_count(rules.hares, 'hare')}. A stag is caught only when two hunters are on its cell "
        f"together, and pays each of them {_count(rules.stag_reward, 'point')}. One hunter can "
        f"catch a hare alone, for {_count(rules.hare_reward, 'point')}. "
        "The hunters cannot talk to each other."
    )


def play_text(rules: Rules, role: str) -> str:
    stays = "" if rules.must_move and role == COLOURS[0] else ", or stays"
    told = [f"In each round everyone moves at once, one cell up, down, left or right{stays}."]
    if rules.stag_approach + rules.stag_roam:
        told.append("Stags move too.")
    if rules.hare_roam:
        told.append("Hares move too.")
    if rules.sight < 2 * rules.size - 2:
        told.append(f"You see only what is within {_count(rules.sight, 'step')}.")
    if rules.respawn:
        told.append(f"What is caught comes back elsewhere. The game has {rules.rounds} rounds.")
    else:
        told.append(f"Your hunt ends with your first catch, or after {rules.rounds} rounds.")
    return " ".join(told)


def scene_text(rules: Rules, ground: Ground, scene: Cells, role: str, directions: bool) -> str:
    """Each hunter's distance to the stag and to its nearest hare, and to the speaker."""
    first_hare = rules.hunters + rules.stags
    here, stags, hares = int(scene[0]), scene[rules.hunters : first_hare], scene[first_hare:]
    stag = "the stag" if rules.stags == 1 else "the nearest stag"

    def away(start: int, pieces: Cells, name: str, pointed: bool) -> str:
        if not (seen := [int(cell) for cell in pieces if cell >= 0]):
            return f"{name} is not in sight"
        end = min(seen, key=lambda cell: ground.steps[start, cell])
        if end == start:
            return f"{name} is on the same cell"
        way = f" ({_direction(ground, start, end)})" if pointed else ""
        return f"{name} is {_count(ground.steps[start, end], 'step')} away{way}"

    told = [
        f"From you, {away(here, stags, stag, directions)} and "
        f"{away(here, hares, 'the nearest hare', directions)}."
    ]
    others = [colour for colour in COLOURS[: rules.hunters] if colour != role]
    for place, colour in enumerate(others, 1):
        told.append(f"{away(here, scene[place : place + 1], colour.capitalize(), directions)}.")
        if (cell := int(scene[place])) >= 0:
            told.append(
                f"From {colour}, {away(cell, stags, stag, False)} and "
                f"{away(cell, hares, 'the nearest hare', False)}."
            )
    return " ".join(told)


def move_question(rules: Rules, ground: Ground, scene: Cells, role: str, number: int) -> str:
    told = scene_text(rules, ground, scene, role, directions=True)
    return f"Round {number}. {told} Which way do you move?"


def move_recap(row: Row) -> str:
    told = [f"Round {row.get('round') or 1}. You chose {row['choice']}."]
    if (move := row.get("outcome_other_move")) is not None:
        told.append(f"The other hunter chose {move}.")
    told += [f"You caught a {prey}." for prey in ("stag", "hare") if row.get(f"outcome_{prey}")]
    return " ".join(told)


def _direction(ground: Ground, start: int, end: int) -> str:
    down, right = ground.row[end] - ground.row[start], ground.col[end] - ground.col[start]
    parts = [(down, "down", "up"), (right, "right", "left")]
    return " and ".join(
        f"{abs(gap)} {plus if gap > 0 else minus}" for gap, plus, minus in parts if gap
    )


def _count(number: float, noun: str) -> str:
    return f"{label_of(number)} {noun}{'s' * bool(number != 1)}"
