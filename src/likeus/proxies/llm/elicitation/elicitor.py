"""The three ways to get a distribution: log-probabilities, samples, and asking for it."""

import json
import math
import re
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Literal, NamedTuple

import numpy as np

from likeus.core.arrays import Floats
from likeus.core.errors import InputError
from likeus.core.options import Options
from likeus.proxies.llm.backends.calls import Call, Messages, Reply
from likeus.proxies.llm.backends.servers import ModelServer
from likeus.proxies.llm.elicitation.logprobs import Scored, ServerScorer, score_locally
from likeus.proxies.llm.elicitation.tally import MISSING, Elicited
from likeus.proxies.llm.layout import OptionLayout
from likeus.proxies.llm.model import LanguageModel
from likeus.proxies.llm.parsing import is_refusal, names_another, read_answer, without_thinking
from likeus.proxies.llm.prompts import Scene, Style, Template, layouts_in
from likeus.proxies.llm.settings import Asking, Method
from likeus.proxies.llm.spending.usage import Usage

TOKENS = {"line": 64, "reasoning": 1024, "stated": 1024}
LEAST_VALID = 0.01
"""With less on the options, a server's model is mostly saying something else, such as no."""
HALF = 0.5
MOST_GUESSED = 0.15
LEAST_CHANCE = 1e-9
STATED_SLACK = 0.1
_RETRIED = ("refused", "unreadable", "empty")
_OPENS_PROSE = re.compile(r"\s*(?:I|I['\u2019]\w+|Sorry|As|Unfortunately)")
_OBJECT = re.compile(r"\{[^{}]*\}")


class PromptDraw(NamedTuple):
    scene: int
    paraphrase: int
    rotation: int
    name: str
    """The same name with the same prompt is the same draw."""


class Elicitor:
    def __init__(self, model: LanguageModel, asking: Asking, templates: Sequence[Template]) -> None:
        self.model, self.asking, self.templates = model, asking, templates
        self.lacked_distribution = False
        """Whether a distribution has yet been sought and not got."""
        self._scorer: ServerScorer | None = None

    @property
    def only_samples(self) -> bool:
        method = self.asking.method
        unlisted = self._scorer is not None and self._scorer.lists is False
        unable = self.asking.reasoning or self.model.provider == "anthropic" or unlisted
        return method == "sample" or (method == "auto" and unable)

    @property
    def style(self) -> Style:
        if self.asking.method == "stated":
            return "stated"
        return "reasoning" if self.asking.reasoning else "line"

    def distributions(
        self, scenes: Sequence[Scene], options: Options, usage: Usage, seed: int
    ) -> dict[int, list[Elicited]]:
        """A reading for each paraphrase and rotation, of the scenes that need not be sampled."""
        if self.only_samples:
            return {}
        stated = self.asking.method == "stated"
        shown = layouts_in(self.templates, options, self.style)
        draws = [
            PromptDraw(scene, paraphrase, rotation, str(seed))
            for scene in range(len(scenes))
            for paraphrase in range(len(self.templates))
            for rotation in range(len(shown))
        ]
        if stated:
            readings = self._written(scenes, shown, draws, usage, "stated", _stated)
        else:
            readings = self._scored(scenes, shown, draws, usage)
        each = len(self.templates) * len(shown)
        found = {scene: readings[scene * each : (scene + 1) * each] for scene in range(len(scenes))}
        auto = self.asking.method == "auto"
        self.lacked_distribution |= any(
            reading.status in MISSING or (auto and reading.valid and not self._is_reliable(reading))
            for reading in readings
        )
        if not auto:
            return found
        return {scene: some for scene, some in found.items() if all(map(self._is_reliable, some))}

    def samples(
        self, scenes: Sequence[Scene], options: Options, draws: Sequence[PromptDraw], usage: Usage
    ) -> list[Elicited]:
        shown = layouts_in(self.templates, options, self.style)
        return self._written(scenes, shown, draws, usage, "sample", _sampled)

    def _is_reliable(self, reading: Elicited) -> bool:
        if self.model.provider == "hf":
            return reading.status in ("answered", "planned")
        least = max(LEAST_VALID, min(_share_of_prose(reading.reply), HALF))
        enough = reading.status == "answered" and (reading.valid or 0) >= least
        return enough and reading.guessed <= MOST_GUESSED

    def _scored(
        self,
        scenes: Sequence[Scene],
        shown: Sequence[OptionLayout],
        draws: list[PromptDraw],
        usage: Usage,
    ) -> list[Elicited]:
        prompts = [
            (self.templates[p].fill(scenes[scene], shown[r], "answer"), shown[r])
            for scene, p, r, _ in draws
        ]
        ask = partial(self.model.ask, usage=usage, purpose="logprobs")
        backend, temperature = self.model.backend, self.asking.temperature
        if isinstance(backend, ModelServer):
            self._scorer = self._scorer or ServerScorer(flexible=not backend.is_provider)
            scored = self._scorer.score(prompts, ask, temperature)
            if self._scorer.lists is False and self.asking.method == "logprobs":
                raise InputError(
                    f"{self.model.spec} gives no log-probabilities for its answer. "
                    "Leave out --method, or use sample or stated."
                )
        else:
            scored = score_locally(prompts, ask, temperature)
        return [
            _from_scores(draw, found, shown[draw.rotation], scenes[draw.scene].wording.question)
            for draw, found in zip(draws, scored, strict=True)
        ]

    def _written(
        self,
        scenes: Sequence[Scene],
        shown: Sequence[OptionLayout],
        draws: Sequence[PromptDraw],
        usage: Usage,
        method: Literal["sample", "stated"],
        read: Callable[[str, OptionLayout, str], int | Floats | None],
    ) -> list[Elicited]:
        """Ask, read, and ask again where there was no answer. A retry is a new draw.

        A reply that is still cut off stays missing: a new draw would favour short replies.
        """
        asking, limit = self.asking, self.model.access.max_tokens or TOKENS[self.style]
        schemas = [layout.schema(asking.reasoning) * (method == "sample") for layout in shown]

        @lru_cache(maxsize=4096)
        def messages(scene: int, paraphrase: int, rotation: int) -> Messages:
            return self.templates[paraphrase].fill(scenes[scene], shown[rotation], self.style)

        readings: dict[int, Elicited] = {}
        waiting = list(range(len(draws)))
        for tries in range(1, asking.retries + 2):
            calls = [
                Call(
                    messages(*draws[i][:3]),
                    limit,
                    f"{draws[i].name}/{tries}",
                    asking.temperature,
                    schema=schemas[draws[i].rotation],
                )
                for i in waiting
            ]
            replies = self.model.sample(calls, usage, method)
            for i, call, reply in zip(waiting, calls, replies, strict=True):
                draw = draws[i]
                answer = None
                if reply.finish == "stop":
                    question = scenes[draw.scene].wording.question
                    answer = read(reply.text, shown[draw.rotation], question)
                reading = _reading(draw, method, answer, reply, tries)
                readings[i] = reading._replace(prompt=hash(call.messages))
            waiting = [i for i in waiting if readings[i].status in _RETRIED]
        return [readings[i] for i in range(len(draws))]


def _reading(
    draw: PromptDraw, method: Method, answer: int | Floats | None, reply: Reply, tries: int = 1
) -> Elicited:
    status: str = "answered" if answer is not None else reply.finish
    if status == "stop":
        said = without_thinking(reply.text)
        status = "empty" if not said else "refused" if is_refusal(said) else "unreadable"
    return Elicited(method, draw.paraphrase, draw.rotation, status, answer, reply, tries)


def _from_scores(draw: PromptDraw, scored: Scored, layout: OptionLayout, question: str) -> Elicited:
    estimate, reply = scored
    valid = 0.0 if estimate is None else float(estimate.chances.sum())
    misread = 0.0
    if estimate is not None and valid and estimate.by_first_words:
        false_start = _false_start(reply.text, layout, question)
        misread = 0.0 if false_start is None else float(estimate.chances[false_start]) / valid
    declined = valid < HALF and is_refusal(reply.text)
    if estimate is None or not valid or declined or misread > HALF:
        # The reply was kept short on purpose, so its being cut off is not the fault.
        reply = reply._replace(finish="stop") if reply.finish == "cut off" else reply
        return _reading(draw, "logprobs", None, reply)
    chances = np.maximum(estimate.chances / valid, LEAST_CHANCE)
    reading = _reading(draw, "logprobs", chances / chances.sum(), reply)
    return reading._replace(valid=min(valid, 1.0), guessed=min(estimate.guessed + misread, 1.0))


def _false_start(text: str, layout: OptionLayout, question: str) -> int | None:
    """The option that a reply starts with but does not choose, as in "60 for me, 40 for you"."""
    if (opening := layout.opening(text)) is None:
        return None
    spelling, rest = opening
    option = layout.complete[spelling]
    read = read_answer(text, layout.readable, question)
    if read is not None:
        return None if read == option else option
    closed = spelling.endswith(".") or ". " in spelling
    runs_on = not closed and rest.startswith(" ") and rest[1:2].isalpha()
    return option if runs_on or names_another(rest, layout.options, option) else None


def _share_of_prose(reply: Reply) -> float:
    """The chance of a first token that opens a sentence, as nearly every refusal does."""
    top = reply.positions[0][1] if reply.positions else []
    return sum(math.exp(score) for token, score in top if _OPENS_PROSE.fullmatch(token))


@lru_cache(maxsize=4096)
def _sampled(text: str, layout: OptionLayout, question: str) -> int | None:
    return read_answer(text, layout.readable, question)


def _stated(text: str, layout: OptionLayout, question: str) -> Floats | None:
    """Shares of 100 or of 1. An unknown answer or a wrong total makes it all unreadable."""
    objects = _OBJECT.findall(without_thinking(text))
    try:
        pairs = json.loads(objects[-1], object_pairs_hook=list)
        shares = [(answer, float(str(share).rstrip("% "))) for answer, share in pairs]
    except (IndexError, ValueError, RecursionError):
        return None
    chances = np.zeros(len(layout.options))
    for answer, share in shares:
        option = read_answer(answer, layout.options)
        if option is None or not (math.isfinite(share) and share >= 0):
            return None
        chances[option] += share
    total = float(chances.sum())
    whole = min(abs(total - 1), abs(total / 100 - 1)) <= STATED_SLACK
    return chances / total if whole else None
