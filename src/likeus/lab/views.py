"""All that a participant is ever sent: their own seat's wording, and never the state."""

import json
from typing import Any

from likeus.core.questionnaire import Questionnaire
from likeus.lab.lab import Lab, stage_of
from likeus.lab.store import Row

MOST_RECAPS = 20
PROGRAM_NOTICE = "Another player in this study may be a computer program rather than a person."
MODEL_NOTICE = (
    "The interviewer is a computer program. What you write is stored, and may be processed by a "
    "language model."
)


def view_of(lab: Lab, person: Row | None) -> dict[str, Any]:
    page = {"title": lab.settings.title, "contact": lab.settings.contact}
    if person is None:
        if lab.full:
            return page | {"phase": "full"}
        return page | {"phase": "consent", "text": lab.settings.consent, "notices": _notices(lab)}
    part, phase = lab.part(person), person["phase"]
    view = page | {
        "phase": phase,
        "stage": stage_of(person),
        "part": person["place"] + 1,
        "parts": len(lab.plan.arms[person["arm"]]),
    }
    if phase == "done":
        prolific = "PROLIFIC_PID" in json.loads(person["recruitment"])
        link = lab.settings.return_link(person["code"], person["identifier"], prolific)
        return view | {"code": person["code"], "link": link, "text": lab.settings.debrief}
    if phase in ("left", "displaced"):
        return view | {"text": lab.settings.debrief}
    view["instructions"] = part.instructions[person["role"]]
    view["notices"] = [PROGRAM_NOTICE] if len(part.holders) > 1 else []
    if isinstance(part.task, Questionnaire):
        view["stimulus"] = part.task.stimulus
    if phase == "waiting":
        view["until"] = max(person["active"], lab.presence.started) + lab.settings.wait_seconds
    if phase in ("playing", "result"):
        view |= _conversation(lab, person) if part.conversation else _history(lab, person)
    if phase == "playing":
        view["move"] = _move(lab, person)
    return view


def transcript(moves: list[Row]) -> list[dict[str, str]]:
    return [{"question": json.loads(m["prompt"])["question"], "answer": m["choice"]} for m in moves]


def _notices(lab: Lab) -> list[str]:
    parts = lab.plan.parts
    # A task of one seat may still have an opponent built in, so only surveys are exempt.
    plays = any(not (p.conversation or isinstance(p.task, Questionnaire)) for p in parts)
    return [PROGRAM_NOTICE] * plays + [MODEL_NOTICE] * any(p.conversation for p in parts)


def _move(lab: Lab, person: Row) -> dict[str, Any] | None:
    move = lab.store.moves.current(person["game"], person["id"])
    if move is None:
        return None
    until = lab.deadline(move) if move["answered"] is None else None
    return {
        "id": move["id"],
        "choice": move["choice"],
        "until": until,
        "exits": [*lab.part(person).exits],
        **json.loads(move["prompt"]),
    }


def _history(lab: Lab, person: Row) -> dict[str, Any]:
    return {
        "recaps": lab.store.moves.latest_recaps(person["game"], person["id"], MOST_RECAPS),
        "points": lab.store.seats.points(person["game"], person["id"]),
    }


def _conversation(lab: Lab, person: Row) -> dict[str, Any]:
    return {"chat": transcript(lab.store.moves.resolved_of(person["game"], person["id"]))}
