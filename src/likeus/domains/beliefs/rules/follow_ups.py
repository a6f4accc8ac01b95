"""Which open question comes next. None comes twice, and none is about what was waved away."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from likeus.domains.beliefs.rules import script
from likeus.domains.beliefs.rules.graph import SUPPORT, AnswerCoding, Claim, Graph
from likeus.domains.beliefs.rules.reading import clauses
from likeus.domains.beliefs.rules.script import Question
from likeus.domains.beliefs.rules.topic import Topic

SURE = 0.75
"""The confidence in a reason's sign from which it needs no question of its own."""
MAX_KEPT = 3
"""The most questions that a person's own reasons must leave for the topic's."""
FULL_CLAUSE = 3
"""From this many words of content on, a clause is no likelier to be quoted for being longer."""
_GOES_ON = re.compile(r"(?:he|she|they|this|that|it|these|those)\b", re.IGNORECASE)
_NO_VIEW = re.compile(r"\b(?:know|dunno|idk|sure|no (?:idea|opinion|view))\b", re.IGNORECASE)
Turns = Sequence[dict[str, Any]]


def graph_of(turns: Turns) -> Graph:
    return Graph.of(
        AnswerCoding(tuple(Claim(*claim) for claim in turn["claims"]), turn["rule"])
        for turn in turns
    )


def waved_away(turns: Turns) -> set[str]:
    """The reasons of which a person's last clear word was that they do not matter."""
    claims = (Claim(*claim) for turn in turns for claim in turn["claims"])
    last = {c.source: c.sign for c in claims if c.target == SUPPORT and max(c.chances) >= 0.9}
    return {reason for reason, sign in last.items() if not sign}


def next_question(topic: Topic, turns: Turns, most_questions: int) -> Question | None:
    """Their own reasons, then the topic's, then the two closing questions."""
    graph, kinds = graph_of(turns), [turn["kind"] for turn in turns]
    room = most_questions - len(turns)
    if room < 1 or script.EVIDENCE in kinds:
        return None
    if script.LINKS in kinds:
        return script.on_evidence()
    if room > 2 and (question := next(_on_reasons(topic, turns, graph, room - 2), None)):
        return question
    idle = waved_away(turns)
    held = [reason for reason in topic.texts if graph.sign(reason) and reason not in idle]
    return script.links(held) if room > 1 and len(held) > 1 else script.on_evidence()


def _on_reasons(topic: Topic, turns: Turns, graph: Graph, room: int) -> Iterator[Question]:
    """The questions that are left, most useful first."""

    def asked(kind: str) -> list[str]:
        return [about for turn in turns if turn["kind"] == kind for about in turn["about"]]

    settled = {*asked(script.PROBE), *waved_away(turns)}
    left = [reason for reason in topic.texts if reason not in settled]
    # How likely each is to matter, where a person spoke of it and left its sign in doubt.
    doubts = {
        reason: 1 - edge.chances[1]
        for reason, edge in graph.reasons.items()
        if reason in left and (edge.confidence < SURE or not edge.sign)
    }
    unheard = [r for r in left if r in doubts or r not in graph.reasons]
    unheard = [reason for reason in unheard if reason not in asked(script.SWEEP)]
    # After the first follow-up, room is kept to put each of the topic's reasons once.
    if len(turns) == 1 or room > min(-(-len(unheard) // script.SWEPT_AT_ONCE), MAX_KEPT):
        yield from _on_their_words(topic, turns, graph)
        yield from (script.probe(reason) for reason in doubts if doubts[reason] > SURE)
        if len(unheard) > script.SWEPT_AT_ONCE and not asked(script.SWEEP):
            yield from _on_anything_else(turns)
    if unheard:
        yield script.sweep(unheard[: script.SWEPT_AT_ONCE])
    yield from map(script.probe, doubts)


def _on_their_words(topic: Topic, turns: Turns, graph: Graph) -> Iterator[Question]:
    quoted = sum(turn["kind"] == script.QUOTE for turn in turns)
    if quoted < len(script.ON_A_QUOTE) and (own := _unquoted(topic, turns, graph)):
        yield script.quote(*own, script.ON_A_QUOTE[quoted])
    first = turns[0]["answer"]
    has_view = first and not (_NO_VIEW.search(first) or clauses.waves_away(first))
    if len(turns) == 1 and has_view and not graph.edges:
        yield script.say_more()


def _on_anything_else(turns: Turns) -> Iterator[Question]:
    """Someone who gave several reasons when asked openly may have more."""
    invited = [place for place, turn in enumerate(turns) if turn["kind"] == script.OPEN]
    before, after = (graph_of(turns[: invited[-1] + n]).reasons for n in (0, 1))
    if len(after) - len(before) > 1 and len(invited) <= len(script.WHAT_ELSE):
        yield script.what_else(len(invited) - 1)


def _unquoted(topic: Topic, turns: Turns, graph: Graph) -> tuple[str, str] | None:
    """The person's own reason that most deserves a question, with the clause that gave it.

    People tend to open with their main point. After that come strong words on something new.
    """
    taken_up = [turn["about"][1] for turn in turns if turn["kind"] == script.QUOTE]
    covered, idle = clauses.content_of(" ".join(taken_up)), {*topic.texts, *waved_away(turns)}
    said = [c for t in turns if t["kind"] != script.QUOTE for c in clauses.clauses_of(t["answer"])]
    merits = {}
    for reason, edge in graph.reasons.items():
        content = clauses.content_of(reason, topic.policy)
        # A language model names a reason in a few of the clause's words.
        holding = [clause for clause in said if content <= clauses.content_of(clause)]
        if reason in idle or not holding or 2 * len(new := content - covered) <= len(content):
            continue
        clause = edge.quote if edge.quote in holding else holding[0]
        if len(clause.split()) > clauses.LONGEST_QUOTE:
            continue
        place, merit = said.index(clause), float(min(len(new), FULL_CLAUSE))
        if taken_up:
            is_next_to = {*taken_up} & {*map(clauses.quotable, said[max(place - 1, 0) : place + 2])}
            merit *= edge.strength / (1 + bool(is_next_to) + bool(_GOES_ON.match(clause)))
        merits[reason, clauses.quotable(clause)] = merit
    return max(merits, key=merits.__getitem__, default=None)
