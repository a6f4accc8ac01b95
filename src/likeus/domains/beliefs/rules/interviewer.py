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
from likeus.domains.beliefs.rules import follow_ups, questions, script
from likeus.domains.beliefs.rules.follow_ups import Turns, graph_of
from likeus.domains.beliefs.rules.graph import AnswerCoding
from likeus.domains.beliefs.rules.listeners import Listener, ModelFailed
from likeus.domains.beliefs.rules.reading.clauses import content_of
from likeus.domains.beliefs.rules.script import Question
from likeus.domains.beliefs.rules.topic import Topic
from likeus.domains.beliefs.rules.transcript import Turn, one_line, written

FORMAT = 2
LONGEST_ANSWER = 4_000
State = Mapping[str, Any]


@dataclass(frozen=True)
class Interviewer:
    """Open questions, then ratings of what matters to the person."""

    topic: Topic
    listener: Listener
    most_questions: int = 12
    all_ratings: bool = False

    @cached_property
    def items(self) -> pl.DataFrame:
        return questions.questionnaire(self.topic)

    @cached_property
    def _stamp(self) -> str:
        return f"{text_key(self.items.drop(questions.SYNONYMS).write_json()):x}"

    @cached_property
    def _touched(self) -> list[set[str]]:
        """For each step, the reasons that it is about."""
        touched = [{*self.topic.texts}]
        for piece in self.topic.evidence:
            moved = {r.text for r in self.topic.reasons if r.name in piece.moves}
            named = {text for text in self.topic.texts if content_of(text) & content_of(piece.text)}
            touched.append(moved or named)
        return touched

    def begin(self) -> State:
        first = _plain(script.opening(self.topic.policy))
        return {"format": FORMAT, "topic": self._stamp, "turns": [], "next": first, "answers": []}

    def asks(self, state: State) -> dict[str, Any] | None:
        """The next prompt, or None once it is over.

        It has `text`, `options` (None for free text), its `number` from 1, and `at_most`: how
        many the whole interview can come to, which never rises.
        """
        if state.get("format") not in (1, FORMAT) or state.get("topic") != self._stamp:
            raise InputError("This interview began with another topic, or in a newer likeus.")
        answers, left = state["answers"], self.items[self._rows_left(state)]
        done = len(state["turns"]) + len(answers) + sum("why" in answer for answer in answers)
        more = left.height + int((left["seen_asks"] == questions.STANCE).sum())
        if state["next"] is not None:
            text, options = state["next"]["text"], None
            more += max(self.most_questions - len(state["turns"]), 1)
        elif self._owes_explanation(state):
            text, options = script.why(self.items["seen_evidence"][_rows_of(state)[-1]]), None
            more += 1
        elif left.height:
            row = left.row(0, named=True)
            text, options = questions.wording(row), questions.SCALES[row["seen_asks"]]
        else:
            return None
        return {"text": text, "options": options, "number": done + 1, "at_most": done + more}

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
        given = {"row": self._rows_left(state)[0], "choice": _choice(answer, prompt["options"])}
        return {**state, "answers": [*answers, given]}

    def graph(self, state: State) -> list[dict[str, object]]:
        """The edges so far: `source`, `target`, `weight` (-1 to 1), `confidence` and `quote`."""
        return graph_of(state["turns"]).to_json()

    def rows(self, state: State, person: str) -> pl.DataFrame:
        """The decisions table of the questions that have been put so far."""
        answers = state["answers"]
        return self.items[_rows_of(state)].with_columns(
            person=pl.lit(person),
            source=pl.lit(HUMAN),
            task=pl.lit(questions.TASK),
            choice=pl.Series([answer["choice"] for answer in answers], dtype=pl.String),
            outcome_text=pl.Series([a.get("why") or None for a in answers], dtype=pl.String),
            trait_interview=pl.lit(transcript_of(state["turns"])),
        )

    def next_question(self, turns: Turns) -> Question | None:
        return follow_ups.next_question(self.topic, turns, self.most_questions)

    def _after_open_answer(self, state: State, answer: str) -> State:
        asked, policy = state["next"], self.topic.policy
        listener = self.listener.fallback() if state.get("model_failed") else self.listener
        turn, subject = (
            Turn(asked["text"], answer),
            questions.subject_in(self.items.row(0, named=True)),
        )
        try:
            reading = listener.read(turn, subject) if answer else AnswerCoding()
        except ModelFailed:
            return self._after_open_answer({**state, "model_failed": True}, answer)
        heard = {"answer": answer, "claims": [list(claim) for claim in reading.claims]}
        turns = [*state["turns"], {**asked, **heard, "rule": reading.rule and list(reading.rule)}]
        following = self.next_question(turns)
        try:
            following = following and listener.word(following, policy)
        except ModelFailed:
            state = {**state, "model_failed": True}
        return {**state, "turns": turns, "next": following and _plain(following)}

    def _rows_left(self, state: State) -> list[int]:
        """The ratings that may still be asked for: none of a reason that does not count."""
        asked = _rows_of(state)
        left = range(asked[-1] + 1 if asked else 0, self.items.height)
        # An interview of format 1 was promised every rating, and one may be on the screen.
        if self.all_ratings or state["format"] == 1:
            return list(left)
        reasons, steps = self.items["seen_reason"], self.items["seen_step"]
        idle = set() if state["next"] else follow_ups.waved_away(state["turns"])
        for row, answer in zip(asked, state["answers"], strict=True):
            if reasons[row] and answer["choice"] in (questions.NEITHER, "1"):
                idle.add(reasons[row])
        return [r for r in left if not reasons[r] or reasons[r] in self._touched[steps[r]] - idle]

    def _owes_explanation(self, state: State) -> bool:
        answers = state["answers"]
        if not answers or "why" in answers[-1] or answers[-1]["choice"] is None:
            return False
        return bool(self.items["seen_asks"][_rows_of(state)[-1]] == questions.STANCE)


def transcript_of(turns: Turns) -> str:
    return written(Turn(turn["text"], turn["answer"]) for turn in turns if turn["answer"])


def _rows_of(state: State) -> list[int]:
    return [answer.get("row", place) for place, answer in enumerate(state["answers"])]


def _plain(question: Question) -> dict[str, Any]:
    return {"kind": question.kind, "text": question.text, "about": list(question.about)}


def _choice(answer: str, options: Options) -> str | None:
    if not answer:
        return None
    begun = [label for label in options.labels if label.startswith(answer.lower())]
    if (index := options.index(answer)) >= 0:
        return options.labels[index]
    return begun[0] if len(begun) == 1 and not options.numeric else None
