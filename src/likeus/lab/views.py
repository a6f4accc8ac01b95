"""All that a participant is ever sent: their own seat's wording, and never the state."""

import json
from collections.abc import Mapping
from typing import Any

from likeus.core.options import label_of
from likeus.core.questionnaire import Questionnaire
from likeus.lab.lab import Lab, stage_of
from likeus.lab.recruitment import fault_in
from likeus.lab.store import Row

MOST_RECAPS = 200
PROGRAM_NOTICE = "Another player in this study may be a computer program rather than a person."
MODEL_NOTICE = (
    "The interviewer is a computer program. What you write is stored, and may be processed by a "
    "language model."
)


def view_of(lab: Lab, person: Row | None, link: Mapping[str, str]) -> dict[str, Any]:
    page = {"title": lab.settings.title, "contact": lab.settings.contact}
    if person is None:
        if fault := fault_in(link):
            return page | {"phase": "refused", "text": fault}
        if lab.full:
            return page | {"phase": "full"}
        return page | {"phase": "consent", "text": lab.settings.consent, "notices": _notices(lab)}
    part, phase = lab.part(person), person["phase"]
    view = page | {
        "phase": phase,
        "stage": stage_of(person),
        "part": person["place"] + 1,
        "parts": len(lab.plan.arms[person["arm"]]),
        "total": lab.store.seats.total_points(person["id"]),
    }
    if phase == "done":
        prolific = "PROLIFIC_PID" in json.loads(person["recruitment"])
        back = lab.settings.return_link(person["code"], person["identifier"], prolific)
        return view | {"code": person["code"], "link": back, "text": lab.settings.debrief}
    if phase in ("left", "displaced"):
        return view | {"text": lab.settings.debrief}
    view["instructions"] = part.briefing.instructions(person["role"])
    view["notices"] = [PROGRAM_NOTICE] if len(part.holders) > 1 else []
    view["checks"] = [
        {"question": check.question, "options": [*map(label_of, check.options)]}
        for check in lab.checks_due(person)
    ]
    if isinstance(part.task, Questionnaire):
        view["stimulus"] = part.task.stimulus
    if phase == "waiting":
        view["until"] = max(person["active"], lab.presence.started) + lab.settings.wait_seconds
    if phase in ("playing", "result"):
        view |= _conversation(lab, person) if part.conversation else _history(lab, person)
    if phase == "playing":
        view |= {"move": _move(lab, person), "held_up": lab.held_up.get(person["game"])}
    if len(part.holders) > 1 and not (view.get("recaps") or _has_moved(lab, person)):
        view["matching"] = _matching(lab, person)
        withheld = lab.seating.gives_roles_late(part) and not part.briefing.instructions("")
        view["unread"] = withheld and bool(view["instructions"])
    return view


def transcript(moves: list[Row]) -> list[dict[str, str]]:
    return [{"question": json.loads(m["prompt"])["question"], "answer": m["choice"]} for m in moves]


def _notices(lab: Lab) -> list[str]:
    parts = lab.plan.parts
    # A task of one seat may still have an opponent built in, so only surveys are exempt.
    plays = any(not (p.conversation or isinstance(p.task, Questionnaire)) for p in parts)
    return [PROGRAM_NOTICE] * plays + [MODEL_NOTICE] * any(p.conversation for p in parts)


def _has_moved(lab: Lab, person: Row) -> bool:
    return bool(lab.store.moves.resolved_of(person["game"], person["id"]))


def _matching(lab: Lab, person: Row) -> str:
    """The words are the same whether partners are people or programs."""
    part, role = lab.part(person), person["role"]
    if person["phase"] == "playing":
        one = len(part.holders) == 2
        found = "A partner has been found." if one else "The other players have been found."
        news = part.briefing.after_matching(role) if lab.seating.gives_roles_late(part) else ""
        return f"{found} {news}".strip()
    told = []
    if any(len(p.holders) > 1 for p in lab.plan.arms[person["arm"]][: person["place"]]):
        told.append("Partners change between parts: they are drawn anew for this one.")
    if role not in part.vacancies:
        what = "role" if part.briefing.instructions(role) else "role and its instructions"
        told.append(f"You will be told your {what} once you have been matched.")
    return " ".join(told)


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
    told = lab.store.recaps.latest(person["game"], person["id"], MOST_RECAPS)
    return {
        "recaps": [recap["text"] for recap in told],
        "headlines": [recap["headline"] for recap in told],
        "points": lab.store.seats.points(person["game"], person["id"]),
    }


def _conversation(lab: Lab, person: Row) -> dict[str, Any]:
    return {"chat": transcript(lab.store.moves.resolved_of(person["game"], person["id"]))}
