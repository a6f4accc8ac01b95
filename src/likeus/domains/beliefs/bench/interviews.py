"""How many questions the interviewer saves, on synthetic people."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from likeus.core.arrays import Floats
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.seeding import generator, keyed
from likeus.domains.beliefs import script
from likeus.domains.beliefs.bench.synthetic import usual_topics
from likeus.domains.beliefs.interviewer import Interviewer, graph_of
from likeus.domains.beliefs.reading import reader_for
from likeus.domains.beliefs.script import Question
from likeus.domains.beliefs.synthetic import speech
from likeus.domains.beliefs.synthetic.people import Believer
from likeus.domains.beliefs.topic import Topic

CLOSING = 2
"""The questions on links and on evidence, which both kinds of interview end with."""


@dataclass(frozen=True)
class _Scripted(Interviewer):
    """Two open questions, then every reason in turn, and every reason once more."""

    def next_question(self, turns: list[dict[str, Any]]) -> Question | None:
        reasons = self.topic.texts
        listed = [script.what_else(), *map(script.probe, reasons), *map(script.follow_up, reasons)]
        return listed[len(turns) - 1] if len(turns) <= len(listed) else None


def against_a_script(request: BenchRequest) -> list[Section]:
    return [
        _compared("held-out", speech.held_out_topics(), speech.held_out_wording(), request),
        _compared("usual", usual_topics(), speech.usual_wording(), request),
    ]


def _compared(
    name: str, topics: list[Topic], wording: speech.Wording, request: BenchRequest
) -> Section:
    reader, count = reader_for(None, {}), 2 if request.quick else 60
    pairs = [(Interviewer(topic, reader), _Scripted(topic, reader)) for topic in topics]
    results = []
    for key in keyed(request.seed, "interviewed", np.arange(count)).tolist():
        for adaptive, fixed in pairs:
            person = Believer.of(key, adaptive.topic)
            ours, theirs = (
                speech.interviewed(speech.Speaker(person, wording), one)
                for one in (adaptive, fixed)
            )
            curve = [_accuracy(theirs[:asked], person) for asked in range(1, len(theirs) + 1)]
            results.append([len(ours), _accuracy(ours, person), *curve])
    by_person = np.reshape(results, (count, len(topics), -1)).mean(axis=1)
    draws = generator(request.seed, "script").integers(count, size=(500, count))
    low, high = np.quantile([_saving(by_person[d].mean(axis=0)) for d in draws], [0.025, 0.975])
    means = by_person.mean(axis=0)
    saving, once = _saving(means), 2 + len(topics[0].reasons)
    figures = [
        Figure("share of questions saved", saving, low, high, "at least 1/3", saving >= 1 / 3),
        Figure("questions", means[0], beside={"script, for the same accuracy": _needed(means)}),
        Figure(
            "accuracy",
            means[1],
            beside={f"script, each reason once ({once + CLOSING} questions)": means[1 + once]},
        ),
    ]
    method = (
        f"{count} synthetic people on three topics, with one reader for both. Accuracy is the "
        "share of a topic's reasons whose sign (raises, lowers or neither) the graph has right. "
        "The script asks two open questions, each reason in turn, and each again; it is cut where "
        "its mean accuracy reaches the interviewer's. Both counts include the closing questions."
    )
    title = f"Synthetic: the interviewer against a fixed script, {name} wording and topics"
    return Section(title, method, figures, [_chart(means)])


def _accuracy(turns: list[dict[str, Any]], person: Believer) -> float:
    graph = graph_of(turns)
    return float(np.mean(person.signs == [graph.sign(reason) for reason in person.topic.texts]))


def _needed(means: Floats) -> float:
    """The script's length at the interviewer's accuracy; all of it, if it never gets there."""
    curve = np.maximum.accumulate(means[2:]) + 1e-9 * np.arange(len(means) - 2)
    return float(np.interp(means[1], curve, np.arange(1, len(curve) + 1))) + CLOSING


def _saving(means: Floats) -> float:
    return float(1 - means[0] / _needed(means))


def _chart(means: Floats) -> dict[str, Any]:
    points = [("fixed script", n + CLOSING, right) for n, right in enumerate(means[2:].tolist(), 1)]
    points.append(("interviewer", float(means[0]), float(means[1])))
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
