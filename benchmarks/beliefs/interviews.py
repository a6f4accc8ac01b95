"""How many questions the interviewer saves, on synthetic people."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from benchmarks.beliefs import held_out
from benchmarks.beliefs.synthetic import usual_topics, without_synonyms
from likeus.core.arrays import Floats
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.seeding import keyed
from likeus.domains.beliefs.minds.synthetic import speech
from likeus.domains.beliefs.minds.synthetic.people import Believer
from likeus.domains.beliefs.rules import script
from likeus.domains.beliefs.rules.follow_ups import Turns, graph_of
from likeus.domains.beliefs.rules.interviewer import Interviewer
from likeus.domains.beliefs.rules.listeners import listener_for
from likeus.domains.beliefs.rules.script import Question
from likeus.domains.beliefs.rules.topic import Topic
from likeus.stats.resampling import percentiles, resample

_SCRIPTS = {"a script": 1, "a script that also names three at once": script.SWEPT_AT_ONCE}
AS_GOOD = 0.01
"""Without this slack, a hair of accuracy on a flat curve would cost a script many questions."""
_CLOSING_KINDS = (script.LINKS, script.EVIDENCE)
CLOSING = len(_CLOSING_KINDS)
"""The questions that both kinds of interview end with."""


@dataclass(frozen=True)
class _Scripted(Interviewer):
    """Two open questions, then every reason in turn, and every reason once more."""

    at_once: int = 1

    def next_question(self, turns: Turns) -> Question | None:
        reasons, size = self.topic.texts, self.at_once
        first = [script.sweep(reasons[i : i + size]) for i in range(0, len(reasons), size)]
        listed = [script.what_else(), *first, *map(script.probe, reasons)]
        return listed[len(turns) - 1] if len(turns) <= len(listed) else None


def against_a_script(request: BenchRequest) -> list[Section]:
    return [
        _compared("held-out", held_out.topics(), held_out.wording(), request),
        _compared("usual", usual_topics(), speech.usual_wording(), request),
    ]


def _compared(
    name: str, topics: list[Topic], wording: speech.Wording, request: BenchRequest
) -> Section:
    listener, count = listener_for({}), 2 if request.quick else 60
    topics = topics[:1] if request.quick else topics
    keys = keyed(request.seed, "interviewed", np.arange(count)).tolist()

    def measured(interviewers: list[Interviewer]) -> Floats:
        """For each person: a script's accuracy after each question, or else length and accuracy."""
        results = []
        for key, (topic, one) in product(keys, zip(topics, interviewers, strict=True)):
            person = Believer.of(key, topic)
            turns = speech.interviewed(speech.Speaker(person, wording), one)
            curve = [_accuracy(turns[:asked], person) for asked in range(1, len(turns) + 1)]
            # Someone with one reason is spared a closing question, by a script as well.
            length = CLOSING + sum(turn["kind"] not in _CLOSING_KINDS for turn in turns)
            results.append(curve if isinstance(one, _Scripted) else [length, curve[-1]])
        return np.asarray(np.reshape(results, (count, len(topics), -1)).mean(axis=1))

    known = [*map(without_synonyms, topics)]
    ours = measured([Interviewer(topic, listener) for topic in known])
    draws = resample(count, 500, request.seed, "script")
    figures, curves = [], {}
    for label, size in _SCRIPTS.items():
        both = np.hstack([ours, measured([_Scripted(t, listener, at_once=size) for t in known])])
        curves[label] = means = both.mean(axis=0)
        beside = {"questions": means[0], "the script's": _needed(means), "accuracy": means[1]}
        saved = percentiles(_saving(means), np.array([_saving(both[d].mean(0)) for d in draws]))
        title = f"share of questions saved, against {label}"
        figures.append(Figure.of(title, saved, beside, "at least 1/3", saved.value >= 1 / 3))
    method = (
        f"{count} synthetic people, with one reader for both interviews. Accuracy is the "
        "share of a topic's reasons whose sign (raises, lowers or neither) the graph has right. "
        "The script asks two open questions, each reason in turn, and each again; it is cut where "
        "its mean accuracy is within one point of the interviewer's, or of its own best if that "
        "is lower. Both counts include the two closing questions."
    )
    title = f"Synthetic: the interviewer against a fixed script, {name} wording and topics"
    return Section(title, method, figures, [_chart(curves)])


def _accuracy(turns: Turns, person: Believer) -> float:
    graph = graph_of(turns)
    return float(np.mean(person.signs == [graph.sign(reason) for reason in person.topic.texts]))


def _needed(means: Floats) -> float:
    """The script's length at the interviewer's accuracy, or at its own best if that is lower."""
    curve = np.maximum.accumulate(means[2:]) + 1e-9 * np.arange(len(means) - 2)
    return (
        float(np.interp(min(means[1], curve[-1]) - AS_GOOD, curve, np.arange(1, len(curve) + 1)))
        + CLOSING
    )


def _saving(means: Floats) -> float:
    return float(1 - means[0] / _needed(means))


def _chart(curves: dict[str, Floats]) -> dict[str, Any]:
    points = [
        (label, asked + CLOSING, right)
        for label, means in curves.items()
        for asked, right in enumerate(means[2:].tolist(), 1)
    ]
    length, accuracy = next(iter(curves.values()))[:2].tolist()
    points.append(("the interviewer", length, accuracy))
    return {
        "data": {"values": [{"kind": k, "questions": n, "accuracy": a} for k, n, a in points]},
        "width": 420,
        "height": 200,
        "mark": {"type": "line", "point": {"size": 60}},
        "encoding": {
            "x": {"field": "questions", "type": "quantitative"},
            "y": {"field": "accuracy", "type": "quantitative", "scale": {"zero": False}},
            "color": {"field": "kind", "type": "nominal", "title": "synthetic people"},
        },
    }
