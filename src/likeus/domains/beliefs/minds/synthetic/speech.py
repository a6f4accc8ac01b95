"""How a synthetic person answers open questions, and so sits a whole interview."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from likeus.core.seeding import generator
from likeus.domains.beliefs.minds.synthetic.people import Believer
from likeus.domains.beliefs.rules import questions, script
from likeus.domains.beliefs.rules.interviewer import Interviewer, transcript_of
from likeus.files.toml import read_toml
from likeus.proxies.llm.model import LanguageModel

Wording = Mapping[str, Sequence[str]]
COMES_TO_MIND = {1: 0.0, 2: 0.5, 3: 0.75, 4: 0.75, 5: 0.95}
"""By weight: the chance that a reason is ever brought up unprompted."""
IS_VAGUE, IS_SHORT, USES_A_SYNONYM = 0.1, 0.3, 0.5
_RETELL = (
    "Say this again as a member of the public might in an interview, in other words. Keep every "
    "opinion and its strength, and add none. Reply with the new words only.\n"
)


def usual_wording() -> Wording:
    return read_toml(Path(__file__).with_name("wording.toml"))


def retold_by(model: LanguageModel) -> Callable[[str], str]:
    def retell(words: str) -> str:
        (reply,) = model.write([_RETELL + json.dumps(words)], max_tokens=200)
        return (reply or "").strip().strip('"') or words

    return retell


class Speaker:
    """It remembers what it has said, so each interview needs a new one."""

    def __init__(self, person: Believer, wording: Wording, retell: Callable[[str], str] = str):
        self.person, self._wording, self._retell = person, wording, retell
        self._rng = generator(person.key, person.topic.name, "speech")
        recalled = self._rng.random(len(person.signs)) < [*map(COMES_TO_MIND.get, person.weights)]
        order = np.argsort(-person.weights, kind="stable")
        self._unsaid = [int(reason) for reason in order if recalled[reason]]
        self._has_begun = False

    def answer(self, kind: str, about: Sequence[str]) -> str:
        person, texts = self.person, self.person.topic.texts
        if kind == script.EVIDENCE:
            lines = [self._line(person.rule)]
        elif kind == script.LINKS:
            lines = [
                self._line("link_same" if sign > 0 else "link_opposite", *ends)
                for ends, sign in person.links.items()
                if all(texts[end] in about for end in ends)
            ] or [self._line("no_link")]
        elif kind == script.SWEEP:
            lines = self._when_reminded([texts.index(reason) for reason in about])
        elif kind in (script.PROBE, script.QUOTE):
            lines = [self._when_asked(texts.index(about[0]) if about[0] in texts else None)]
        else:
            lines = self._unprompted()
        return self._retell(" ".join(lines))

    def explanation(self, reason: int | None) -> str:
        return self._retell(
            self._line("unmoved") if reason is None else self._line("moved", reason)
        )

    def _unprompted(self) -> list[str]:
        lines = []
        if not self._has_begun:
            stance = self.person.stance
            lines = [self._line("for" if stance > 6.5 else "against" if stance < 4.5 else "torn")]
        self._has_begun, count = True, int(self._rng.integers(1, 4))
        said, self._unsaid = self._unsaid[:count], self._unsaid[count:]
        lines += [self._line(self._view(reason), reason) for reason in said]
        return lines or [self._line("nothing_else")]

    def _when_reminded(self, reasons: list[int]) -> list[str]:
        """A reason is passed over as often as a direct question gets a vague answer."""
        held = [r for r in reasons if self.person.signs[r] and self._rng.random() >= IS_VAGUE]
        self._unsaid = [reason for reason in self._unsaid if reason not in held]
        return [self._line(self._view(r), r) for r in held] or [self._line("nothing_else")]

    def _when_asked(self, reason: int | None) -> str:
        if reason is None or self._rng.random() < IS_VAGUE:
            return self._line("vague", reason or 0)
        if reason in self._unsaid:
            self._unsaid.remove(reason)
        view = self._view(reason)
        is_short = view in ("raises", "lowers") and self._rng.random() < IS_SHORT
        return self._line(f"{view}_short" if is_short else view, reason)

    def _view(self, reason: int) -> str:
        sign = ("neither", "raises", "lowers")[self.person.signs[reason]]
        return sign + {2: "_weak", 5: "_strong"}.get(int(self.person.weights[reason]), "")

    def _line(self, kind: str, *reasons: int) -> str:
        names = {}
        for slot, place in zip("xy", reasons, strict=False):
            reason = self.person.topic.reasons[place]
            other = reason.synonyms and self._rng.random() < USES_A_SYNONYM
            names[slot] = self._rng.choice(reason.synonyms) if other else reason.text
        return str(self._rng.choice(self._wording[kind])).format(**names)


def interviewed(speaker: Speaker, interviewer: Interviewer) -> list[dict[str, Any]]:
    """The turns of the open part."""
    state = interviewer.begin()
    while asked := state["next"]:
        state = interviewer.hears(state, speaker.answer(asked["kind"], asked["about"]))
    return list(state["turns"])


def sitting(speaker: Speaker, interviewer: Interviewer) -> pl.DataFrame:
    """One person's rows on one topic, without `person` and `source`."""
    transcript = transcript_of(interviewed(speaker, interviewer))
    items = interviewer.items
    choices, moved_by, without_noise = zip(*speaker.person.answers(), strict=True)
    explains = (items["seen_asks"] == questions.STANCE) & (items["seen_step"] > 0)
    whys = [speaker.explanation(r) if e else None for r, e in zip(moved_by, explains, strict=True)]
    return items.with_columns(
        task=pl.lit(questions.TASK),
        choice=pl.Series(choices),
        outcome_text=pl.Series(whys, dtype=pl.String),
        trait_interview=pl.lit(transcript),
        without_noise=pl.Series(without_noise, dtype=pl.Int64),
    )
