"""The record as tables: the decisions table that `simulate` yields, and a list of people."""

import json
import time
from collections import defaultdict
from datetime import UTC, datetime
from operator import itemgetter
from typing import Any

import polars as pl

from likeus.core import columns
from likeus.core.task import OFFERED
from likeus.engine.pilot.marks import judge
from likeus.lab.plan import Part, Plan
from likeus.lab.play import Facts, conversation_state, frame_of
from likeus.lab.store import Row, Store


def decisions(plan: Plan, store: Store) -> pl.DataFrame:
    """Person by person, and then the programs that they met.

    Arms come in the study's order, since a table's first condition is taken as its baseline.
    """
    frames = [pl.DataFrame(schema={"arm": pl.Int64, "order": pl.Int64})]
    for part in plan.parts:
        moves = store.moves.answered_in_part(part.arm, part.place)
        if part.conversation is not None:
            found = _conversations(part, store, moves)
        else:
            found = [frame_of(_rows(plan, part, store, moves))] if moves else []
        frames += [frame.with_columns(arm=pl.lit(part.arm, pl.Int64)) for frame in found]
    rows = pl.concat(map(columns.complete, frames), how="diagonal_relaxed")
    number = pl.col("person").cast(pl.Int64, strict=False)
    ordered = rows.sort(number.is_null(), "arm", number, "person", "order", maintain_order=True)
    return columns.tidy(ordered.drop("arm", "order"))


def people(plan: Plan, store: Store) -> list[dict[str, Any]]:
    """Who took part, and what is needed to pay them. Only this table has their identifiers."""
    answered = store.activity.last_answers()
    return [
        {
            "person": person["id"],
            "identifier": person["identifier"],
            "condition": plan.conditions(person["arm"]) or None,
            "status": _status(plan, person),
            "part": person["place"] + 1,
            "answers": person["answers"],
            "points": person["points"],
            **({"check_mistakes": person["check_mistakes"]} if plan.settings.checks else {}),
            "minutes": round((person["active"] - person["joined"]) / 60, 1),
            "code": person["code"] if person["phase"] == "done" else None,
            "joined": _when(person["joined"]),
            "prolific_study": (link := json.loads(person["recruitment"])).get("STUDY_ID"),
            "prolific_session": link.get("SESSION_ID"),
            "task": plan.arms[person["arm"]][person["place"]].task.label,
            "role": (person["role"] or None) if person["game"] is not None else None,
            "missed_deadline": bool(person["replaced"]),
            "last_seen": _when(_last_seen(person, answered.get(person["id"]))),
        }
        for person in store.people.with_totals()
    ]


def transcripts(plan: Plan, store: Store) -> list[dict[str, Any]]:
    """Every exchange of every conversation, with those that ended before they gave any row."""
    return [
        {
            "person": move["person"],
            "question": json.loads(move["prompt"])["question"],
            "answer": move["choice"],
            **_timing(move),
        }
        for part in plan.parts
        if part.conversation is not None
        for move in sorted(
            store.moves.answered_in_part(part.arm, part.place), key=itemgetter("person")
        )
    ]


def _status(plan: Plan, person: Row) -> str:
    if person["phase"] == "left":
        return "left"
    if person["phase"] == "displaced":
        return "lost place"
    if person["phase"] == "done":
        return "finished"
    if time.time() - person["active"] > plan.settings.idle_seconds:
        return "idle"
    return {"waiting": "waiting", "replaced": "timed out"}.get(person["phase"], "active")


def _last_seen(person: Row, answered: float | None) -> float:
    """A deadline or a partner's move brings on these phases, whether or not the person is there."""
    if person["phase"] in ("replaced", "result"):
        return float(answered or person["joined"])
    return float(person["active"])


def _rows(plan: Plan, part: Part, store: Store, moves: list[Row]) -> list[Facts]:
    others, rows = _Others(part, store), []
    marks: dict[tuple[Any, ...], Facts] = {}
    for move in moves:
        row = json.loads(move["facts"]) | json.loads(move["notes"] or "{}")
        if "group" in row:
            row["group"] = f"{move['game']}-{row['group']}"
        row.pop(OFFERED, None)
        row |= {"choice": move["choice"] or None, "order": move["id"]}
        if move["person"] is not None:
            row |= {"person": str(move["person"]), "source": columns.HUMAN, **_timing(move)}
        else:
            kind = "script" if plan.programs[move["holder"]].proxy.scripted else "proxy"
            row |= {"person": f"{kind}-{move['game']}-{move['seat'] + 1}", "source": move["source"]}
            cell = (move["holder"], *(row.get(name) for name in columns.CELL))
            if cell not in marks:
                mark = judge(plan.programs[move["holder"]], part.task.variant(row), row)
                marks[cell] = {name: mark[name] for name in columns.TRUST if name in mark}
            row |= marks[cell]
        if len(part.holders) > 1:
            row |= {"taken_over": bool(move["taken_over"]), **others.of(move)}
        rows.append(row)
    return rows


class _Others:
    """Who held the other seats of a pool when a move was played."""

    def __init__(self, part: Part, store: Store) -> None:
        self._seats: dict[int, list[Row]] = defaultdict(list)
        for seat in store.seats.in_part(part.arm, part.place):
            self._seats[seat["game"]].append(seat)

    def of(self, move: Row) -> Facts:
        others = [seat for seat in self._seats[move["game"]] if seat["seat"] != move["seat"]]
        lost = [0 < seat["taken_over"] <= move["id"] for seat in others]
        programs = sum(lost) + sum(bool(s["holder"]) and not s["taken_over"] for s in others)
        kind = "program" if programs == len(others) else "mixed" if programs else "human"
        return {"partners": kind, "partner_taken_over": any(lost)}


def _conversations(part: Part, store: Store, moves: list[Row]) -> list[pl.DataFrame]:
    assert part.conversation is not None
    frames, closed = [], defaultdict(list)
    # An answer is saved before the conversation hears it, and its person may have left since.
    unheard = {move["game"]: move["choice"] for move in moves if not move["resolved"]}
    for move in moves:
        if "labels" in json.loads(move["prompt"]):
            closed[move["game"]].append(move)
    for game in store.games.states_by_seat(part.arm, part.place):
        own, state = closed[game["id"]], conversation_state(game["state"])
        if own and game["id"] in unheard:
            state = part.conversation.hears(state, unheard[game["id"]])
        rows = part.conversation.rows(state, str(game["person"]))
        if rows.height:
            added = [{"order": move["id"], **_timing(move)} for move in own[: rows.height]]
            named = {} if part.condition is None else {"condition": pl.lit(part.condition)}
            frames.append(rows.hstack(frame_of(added)).with_columns(**named))
    return frames


def _timing(move: Row) -> Facts:
    return {
        "reaction_ms": move["reaction_ms"],
        "elapsed_ms": round(1000 * (move["answered"] - move["opened"])),
        "answered_at": _when(move["answered"]),
    }


def _when(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")
