"""An interview as a state machine. Its state is plain JSON, and no method changes one in place."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from likeus.core.columns import HUMAN
from likeus.core.errors import InputError
from likeus.core.options import Options
from likeus.core.seeding import text_key
from likeus.domains.beliefs.rules import questions, script
from likeus.domains.beliefs.rules.graph import AnswerCoding, Claim, Graph
from likeus.domains.beliefs.rules.reading import AnswerReader, Subject
from likeus.domains.beliefs.rules.script import Question
from likeus.domains.beliefs.rules.topic import Topic
from likeus.domains.beliefs.rules.transcript import Turn, one_line, written

FORMAT = 1
LONGEST_ANSWER = 4_000
MAX_NEW_REASONS = 4
WORTH_ASKING = 0.25
"""A question is asked if it is expected to put right at least this many signs."""
State = Mapping[str, Any]


@dataclass(frozen=True)
class Interviewer:
    """Open questions while they teach it something, then the questionnaire and the what-ifs."""

    topic: Topic
    reader: AnswerReader
    most_questions: int = 20

    @cached_property
    def items(self) -> pl.DataFrame:
        return questions.questionnaire(self.topic)

    @cached_property
    def _stamp(self) -> str:
        return f"{text_key(self.items.write_json()):x}"

    def begin(self) -> State:
        first = _plain(script.opening(self.topic.policy))
        return {"format": FORMAT, "topic": self._stamp, "turns": [], "next": first, "answers": []}

    def asks(self, state: State) -> dict[str, Any] | None:
        """The next prompt's `text` and `options` (None for free text); None once it is over."""
        if state.get("format") != FORMAT or state.get("topic") != self._stamp:
            raise InputError("This interview began with another topic, or in a newer likeus.")
        answers = state["answers"]
        if state["next"] is not None:
            return {"text": state["next"]["text"], "options": None}
        if self._owes_explanation(state):
            return {"text": script.WHY, "options": None}
        if len(answers) == self.items.height:
            return None
        row = self.items.row(len(answers), named=True)
        # The evidence is shown with the stance, which comes first, and not with each weight again.
        text = questions.wording(row)
        text = text.rpartition("\n")[2] if row["seen_asks"] == questions.WEIGHT else text
        return {"text": text, "options": questions.SCALES[row["seen_asks"]]}

    def objects(self, state: State, answer: str) -> str | None:
        """What to tell the person, if `hears` would not take this answer."""
        prompt = self.asks(state)
        if prompt is None:
            return "The interview is over."
        if len(answer) > LONGEST_ANSWER:
            return f"Please keep an answer under {LONGEST_ANSWER:,} characters."
        options, answer = prompt["options"], one_line(answer)
        if options is not None and answer and _choice(answer, options) is None:
            return f"Please answer with one of: {', '.join(options.labels)}."
        return None

    def hears(self, state: State, answer: str) -> State:
        """The state after an answer. An empty one skips the question."""
        prompt, complaint = self.asks(state), self.objects(state, answer)
        if prompt is None or complaint:
            raise InputError(complaint)
        answer, answers = one_line(answer), state["answers"]
        if state["next"] is not None:
            return self._after_open_answer(state, answer)
        if prompt["options"] is None:
            return {**state, "answers": [*answers[:-1], {**answers[-1], "why": answer}]}
        return {**state, "answers": [*answers, {"choice": _choice(answer, prompt["options"])}]}

    def graph(self, state: State) -> list[dict[str, object]]:
        """The edges so far: `source`, `target`, `weight` (-1 to 1), `confidence` and `quote`."""
        return graph_of(state["turns"]).to_json()

    def rows(self, state: State, person: str) -> pl.DataFrame:
        """The decisions table of the questions that have been put so far."""
        answers = state["answers"]
        return self.items.head(len(answers)).with_columns(
            person=pl.lit(person),
            source=pl.lit(HUMAN),
            task=pl.lit(questions.TASK),
            choice=pl.Series([answer["choice"] for answer in answers], dtype=pl.String),
            outcome_text=pl.Series([a.get("why") or None for a in answers], dtype=pl.String),
            trait_interview=pl.lit(transcript_of(state["turns"])),
        )

    def next_question(self, turns: list[dict[str, Any]]) -> Question | None:
        """Whatever is least certain; then the two closing questions; then nothing."""
        graph, kinds = graph_of(turns), [turn["kind"] for turn in turns]
        room = self.most_questions - len(turns)
        if room > 2 and (gains := self._gains(turns, graph)):
            question = max(gains, key=gains.__getitem__)
            if gains[question] >= WORTH_ASKING:
                return question
        held = [reason for reason, edge in graph.reasons.items() if edge.sign]
        if room > 1 and len(held) > 1 and script.LINKS not in kinds:
            return script.links(held)
        return script.on_evidence() if room > 0 and script.EVIDENCE not in kinds else None

    def _gains(self, turns: list[dict[str, Any]], graph: Graph) -> dict[Question, float]:
        """How many signs each question that is left is expected to put right."""
        edges, listed = graph.reasons, self.topic.texts
        probed = [turn["about"][0] for turn in turns if turn["kind"] == script.PROBE]
        swept = [r for turn in turns if turn["kind"] == script.SWEEP for r in turn["about"]]
        # Words that may just have meant a reason are no ground for leaving it out.
        heard = [reason for reason, edge in edges.items() if edge.sign or edge.confidence > 0.8]
        unheard = [reason for reason in listed if reason not in (*heard, *probed, *swept)]
        # A reason that the person has not brought up matters about as often as such reasons did.
        matters = (2 + sum(bool(graph.sign(reason)) for reason in swept)) / (4 + len(swept))
        doubts = {r: 1 - edges[r].confidence for r in listed if r in edges and probed.count(r) < 2}
        gains = {script.follow_up(r): doubt / (1 + probed.count(r)) for r, doubt in doubts.items()}
        vague = [reason for reason in listed if reason not in edges and probed.count(reason) == 1]
        gains |= {script.follow_up(reason): matters for reason in vague}
        new = [reason for reason in edges if reason not in listed][:MAX_NEW_REASONS]
        gains |= {script.follow_up(r): 1 - edges[r].confidence / 2 for r in new if r not in probed}
        # Doubtful reasons fill a question that has room, which spares each a question of its own.
        doubtful = [r for r in heard if doubts.get(r, 0) > 0.1 and r not in (*probed, *swept)]
        doubtful.sort(key=doubts.__getitem__, reverse=True)
        if few := [*unheard, *doubtful][: script.SWEPT_AT_ONCE]:
            gains[script.sweep(few)] = sum(doubts[r] if r in doubtful else matters for r in few)
        if turns[-1]["kind"] == script.OPEN and _has_more_to_say(turns, listed, len(unheard)):
            gains[script.what_else()] = script.SWEPT_AT_ONCE
        return gains

    def _after_open_answer(self, state: State, answer: str) -> State:
        asked, earlier = state["next"], state["turns"]
        subject = subject_for(asked["text"], self.topic.policy, self.topic.texts, graph_of(earlier))
        turn = Turn(asked["text"], answer)
        reading = self.reader.read([(turn, subject)])[0] if answer else AnswerCoding()
        rule = reading.rule and list(reading.rule)
        heard = {"answer": answer, "claims": [list(claim) for claim in reading.claims]}
        turns = [*earlier, {**asked, **heard, "rule": rule}]
        following = self.next_question(turns)
        return {**state, "turns": turns, "next": following and _plain(following)}

    def _owes_explanation(self, state: State) -> bool:
        answers = state["answers"]
        if not answers or "why" in answers[-1] or answers[-1]["choice"] is None:
            return False
        return bool(self.items["seen_asks"][len(answers) - 1] == questions.STANCE)


def subject_for(question: str, policy: str, listed: tuple[str, ...], so_far: Graph) -> Subject:
    """The listed reasons, and any of the person's own that this question takes up."""
    own = [reason for reason in so_far.reasons if reason not in listed and reason in question]
    return Subject(policy, (*listed, *own))


def graph_of(turns: list[dict[str, Any]]) -> Graph:
    return Graph.of(
        AnswerCoding(tuple(Claim(*claim) for claim in turn["claims"]), turn["rule"])
        for turn in turns
    )


def transcript_of(turns: list[dict[str, Any]]) -> str:
    return written(Turn(turn["text"], turn["answer"]) for turn in turns if turn["answer"])


def _has_more_to_say(turns: list[dict[str, Any]], listed: tuple[str, ...], unheard: int) -> bool:
    """Whether the last answer brought a reason of their own, or several with many still to go."""
    fresh = graph_of(turns).reasons.keys() - graph_of(turns[:-1]).reasons.keys()
    return bool(fresh - {*listed}) or (len(fresh) > 1 and unheard > script.SWEPT_AT_ONCE)


def _plain(question: Question) -> dict[str, Any]:
    return {"kind": question.kind, "text": question.text, "about": list(question.about)}


def _choice(answer: str, options: Options) -> str | None:
    if not answer:
        return None
    begun = [label for label in options.labels if label.startswith(answer.lower())]
    if (index := options.index(answer)) >= 0:
        return options.labels[index]
    return begun[0] if len(begun) == 1 and not options.numeric else None
