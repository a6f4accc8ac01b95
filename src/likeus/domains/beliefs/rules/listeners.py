"""Who reads an answer and words the next question, while a participant waits."""

import contextvars
import queue
import re
import threading
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from likeus.core.errors import InputError, RunStopped, warn
from likeus.domains.beliefs.rules import script
from likeus.domains.beliefs.rules.graph import AnswerCoding
from likeus.domains.beliefs.rules.reading import AnswerReader, Subject, reader_for
from likeus.domains.beliefs.rules.reading.clauses import content_of
from likeus.domains.beliefs.rules.script import Question
from likeus.domains.beliefs.rules.transcript import Turn, one_line
from likeus.text.encoders import SPELLING

SECONDS_TO_WAIT = 20.0
_WORD_QUESTION = (
    'An interviewer is about to ask the "question" on the "policy". Keep its first sentence in '
    "mind, and write a better last sentence: one short, open and neutral question that names "
    'that point, suggests no answer and asks for no personal details. Give {"follow_up": ...}.'
)
_ONE_QUESTION = re.compile(r"[A-Z][A-Za-z ,'\u2019-]{10,200}\?")
"""With no digits, full stops or slashes, it can hold no address and no second sentence."""
T = TypeVar("T")


class ModelFailed(Exception):
    """The language model gave an error, or no reply in time."""


class Listener:
    """It reads on this machine, and keeps the plain wording."""

    def __init__(self, reader: AnswerReader) -> None:
        self.reader = reader

    def read(self, turn: Turn, subject: Subject) -> AnswerCoding:
        return self.reader.read([(turn, subject)])[0]

    def word(self, question: Question, policy: str) -> Question:
        return question

    def fallback(self) -> "Listener":
        """It goes by spelling, which needs no download for a participant to wait for."""
        return Listener(reader_for(None, {}, SPELLING))


class ModelListener(Listener):
    """A language model reads, and words what follows a quote or a supposition."""

    def __init__(self, llm: str, options: Mapping[str, Any]) -> None:
        from likeus.domains.beliefs.rules.reading.model import ModelReader

        self._seconds = options.get("timeout") or SECONDS_TO_WAIT
        pause = options.get("max_wait") or self._seconds / 20
        self._model = ModelReader(llm, {**options, "timeout": self._seconds, "max_wait": pause})
        super().__init__(self._model)

    def read(self, turn: Turn, subject: Subject) -> AnswerCoding:
        (coding,) = self._in_time(lambda: self._model.read_or_none([(turn, subject)]))
        return self.fallback().read(turn, subject) if coding is None else coding

    def word(self, question: Question, policy: str) -> Question:
        if question.kind not in (script.QUOTE, script.PROBE):
            return question
        record = {"policy": policy, "question": question.text}
        (reply,) = self._in_time(lambda: self._model.replies(_WORD_QUESTION, [record]))
        asking = one_line(str(reply.get("follow_up")))
        is_on_point = content_of(asking) & content_of(question.about[-1])
        if not (is_on_point and _ONE_QUESTION.fullmatch(asking)):
            return question
        if question.kind == script.PROBE:
            return script.probe(question.about[0], asking)
        return script.quote(question.about[0], question.about[1], asking)

    def _in_time(self, work: Callable[[], T]) -> T:
        """The limit covers retries too, which could otherwise go on for minutes."""
        done: queue.SimpleQueue[T | Exception] = queue.SimpleQueue()

        def run() -> None:
            try:
                done.put(work())
            except Exception as error:
                done.put(error)

        threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
        try:
            result = done.get(timeout=self._seconds)
        except queue.Empty:
            result = RunStopped(f"{self._model.model.spec} gave no reply in {self._seconds:g} s.")
        if isinstance(result, InputError | RunStopped):
            cause = str(result).partition(" Replies so far")[0]
            warn(f"{cause} This interview goes on without the model, in plain wording.")
            raise ModelFailed from result
        if isinstance(result, Exception):
            raise result
        return result


def listener_for(options: Mapping[str, Any]) -> Listener:
    llm = options.get("llm")
    return ModelListener(llm, options) if llm else Listener(reader_for(None, options))
