"""What a page shows of a questionnaire's item."""

from typing import Any

import numpy as np

from likeus.core.options import Options
from likeus.core.questionnaire import Item, Questionnaire
from likeus.core.questionnaire.items import LISTS
from likeus.core.questionnaire.walk import Navigator
from likeus.core.seeding import keyed
from likeus.core.task import State
from likeus.lab.prompts import LONGEST_TEXT, MOST_BUTTONS, asking

MOST_LISTED = 15
"""More options than this go in a drop-down list."""
_ONLY = np.zeros(1, dtype=np.int64)


def survey_prompt(task: Questionnaire, state: State, options: Options) -> dict[str, Any]:
    """`state` is that of one person."""
    walk = task.walk({name: array.copy() for name, array in state.items()})
    part = task.program.parts[int(walk.asked(_ONLY)[0])]
    item, text = part.item, _piped(walk, part.item.text)
    prompt = {
        **asking(text, options),
        "anchors": {point: _piped(walk, words) for point, words in item.anchors.items()},
        # One of the two ends with the other: text from earlier pages, or from above on this one.
        "reading": max(state["unread"][0], state["page"][0], key=len),
        "optional": item.optional,
        "item": part.name,
    }
    if options.written:
        prompt |= {"control": "essay", "longest": 5 * LONGEST_TEXT, "labels": options.labels}
    elif options.binned:
        prompt |= {"control": "amount", "labels": [options.labels[0], options.labels[-1]]}
    elif item.kind == "categorical":
        prompt |= _choices(walk, item, options)
    if part.row is None:
        return prompt
    if item.kind in LISTS:
        prompt |= {"control": item.kind, **_limits(walk, item)}
    elif prompt["control"] == "buttons" and len(options) <= MOST_BUTTONS:
        prompt["control"] = "scale"
    return prompt | {"rows": _rows_left(walk, item)}


def _piped(walk: Navigator, text: object) -> str:
    return str(walk.piped(str(text), _ONLY)[0])


def _choices(walk: Navigator, item: Item, options: Options) -> dict[str, Any]:
    texts = dict(zip(item.scale().labels, (choice.text for choice in item.choices), strict=True))
    order = np.arange(len(options))
    if item.shuffle and not item.rows:
        moving = np.array(options.movable, dtype=np.int64)
        order[moving] = moving[keyed(walk.state["key"], item.name, moving).argsort()]
    labels = [options.labels[place] for place in order.tolist()]
    words = {label: _piped(walk, texts[label]) for label in labels}
    control = "buttons" if len(labels) <= MOST_LISTED else "dropdown"
    return {"control": control, "labels": labels, "words": words}


def _limits(walk: Navigator, item: Item) -> dict[str, Any]:
    """What is left of the question, which is all of it unless the page was loaded again."""
    given = walk.state["answers"][0, [walk.program.places[part.name] for part in item.parts]]
    used = int(given.clip(min=0).sum())
    most = (item.most or len(item.parts)) - used
    return {"least": max(item.least - used, 0), "most": most, "total": item.total - used}


def _rows_left(walk: Navigator, item: Item) -> list[dict[str, Any]]:
    """In the order in which they will be asked, so that one form can take all their answers."""
    rows: dict[str, dict[str, Any]] = {}
    while len(walk.active):
        part = walk.program.parts[int(walk.asked(_ONLY)[0])]
        if part.item is not item or part.row is None or part.name in rows:
            break
        text = _piped(walk, part.row.text)
        rows[part.name] = {"item": part.name, "text": text, "exclusive": part.row.exclusive}
        walk.answer(_ONLY, _ONLY - 1)
    return [*rows.values()]
