"""A language model as a proxy."""

import re
from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl

from likeus.core import columns
from likeus.core.arrays import Floats, Ints, Keys, distinct_rows, groups_of
from likeus.core.errors import InputError
from likeus.core.proxy import Answers, Players, Proxy, ProxyRequest
from likeus.core.seeding import keyed, pick, uniform
from likeus.core.situations import Situations
from likeus.proxies.llm import temperatures
from likeus.proxies.llm.elicitation.elicitor import Elicitor, PromptDraw
from likeus.proxies.llm.elicitation.tally import Cell, Elicited
from likeus.proxies.llm.model import LanguageModel
from likeus.proxies.llm.personas import Personas
from likeus.proxies.llm.prompts import PARAPHRASES, Template, layouts_in, scenes_of, templates_of
from likeus.proxies.llm.run import ModelLog, current_run
from likeus.proxies.llm.settings import Asking
from likeus.proxies.llm.writing import written_answers

FORMAT = 1
PANEL = 20
UNSEEN_ANSWERS = 0.1
"""Spread over the options of a sampled distribution, so that no answer is impossible."""
NOTES = {
    "llm_method": pl.String,
    "llm_status": pl.String,
    "llm_reply": pl.String,
    "llm_reasoning": pl.String,
    "llm_valid_share": pl.Float64,
}
_TEMPERATURE = re.compile(r"(.*)@t=([^@]*)")


class LlmProxy(Proxy):
    """It learns nothing by `fit`. It sees a row's traits as its persona."""

    def __init__(
        self,
        model: LanguageModel,
        asking: Asking,
        templates: tuple[Template, ...],
        personas: Personas,
        seed: int = 0,
        name: str | None = None,
    ) -> None:
        self.model, self.asking, self.templates = model, asking, templates
        self.personas, self.seed, self.name = personas, seed, name or model.spec
        self.elicitor = Elicitor(model, asking, templates)
        self._own_log = ModelLog(model)

    @classmethod
    def create(cls, request: ProxyRequest) -> Self:
        argument, options = request.argument or "", dict(request.options)
        name = f"{cls.kind}:{argument}"
        if suffix := _TEMPERATURE.fullmatch(argument):
            argument, options["temperature"] = suffix.groups()
        elif len(several := temperatures(options)) > 1:
            raise InputError("Only simulate and score take several temperatures.")
        elif several:
            options["temperature"] = several[0]
        asking = Asking.among(options)
        return cls(
            LanguageModel(f"{cls.kind}:{argument}", options),
            asking,
            templates_of(options.get("prompt"), asking.paraphrases),
            Personas.of(options.get("personas"), options.get("modifier")),
            request.seed,
            name,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        parts = (self.model, self.asking, self.templates, self.personas, self.seed, self.name)
        return type(self), parts

    @property
    def exact(self) -> bool:
        """So far: only a call can show that a model needs sampling, or gives no answer."""
        return not (self.elicitor.only_samples or self.elicitor.lacked_distribution)

    @property
    def calls_model(self) -> bool:
        return True

    @property
    def log(self) -> ModelLog:
        run = current_run()
        log = run.log(self.name, self.model) if run else self._own_log
        if not log.design:
            log.design = {
                "settings": self.asking.model_dump() | {"paraphrases": len(self.templates)},
                "seed": self.seed,
                "templates": [template.text for template in self.templates],
                "personas": {"count": self.personas.count, "traits": []},
            }
        return log

    def traits(self, people: Ints, keys: Keys) -> pl.DataFrame | None:
        return self.personas.draw(people, keys, self.seed)

    def players(self, keys: Keys) -> Players:
        return _LlmPlayers(self)

    def predict(self, situations: Situations) -> Floats:
        """No chances are made up for a row that got no answer. `attempt` can leave it out."""
        chances = self.predict_or_nan(situations)
        if missing := int(np.isnan(chances[:, 0]).sum()):
            raise InputError(
                f"{self.name} gave no readable answer for {missing:,} of {len(situations):,} rows "
                f"of '{situations.task.label}', and a prediction is needed for each. "
                "likeus predict shows its replies, and --retries asks again."
            )
        return chances

    def predict_or_nan(self, situations: Situations) -> Floats:
        return self.read(situations)[0]

    def predict_exact(self, situations: Situations) -> Floats | None:
        """Nothing is tallied, since these rows go on to be predicted or played."""
        if not self.exact or set(self.personas.columns) - set(situations.rows.columns):
            return None
        batch, count = _PromptBatch(self, situations), len(situations.options)
        if len(batch.exact) < len(batch.scenes) or not self.exact:
            return None
        chances = [_pooled(batch.exact[scene], count) for scene in range(len(batch.scenes))]
        return np.array(chances)[batch.scene_of_row]

    def read(self, situations: Situations) -> tuple[Floats, pl.DataFrame]:
        """Each row's distribution, NaN if there was no answer, and the `NOTES` on it.

        Rows that lack the traits of the proxy's own personas get the mean over those personas.
        """
        lacking = [name for name in self.personas.columns if name not in situations.rows.columns]
        if not lacking:
            return self._read(situations)
        panel = self.personas.panel(PANEL, self.seed).select(lacking)
        each = situations.take(np.tile(np.arange(len(situations)), panel.height))
        personas = panel[np.repeat(np.arange(panel.height), len(situations))]
        chances, notes = self._read(replace(each, rows=each.rows.hstack(personas)))
        chances = chances.reshape(panel.height, len(situations), -1)
        answered = ~np.isnan(chances[:, :, 0])
        with np.errstate(invalid="ignore"):
            mean = np.nansum(chances, axis=0) / answered.sum(axis=0)[:, None]
        return mean, notes[answered.argmax(axis=0) * len(situations) + np.arange(len(situations))]

    def _read(self, situations: Situations) -> tuple[Floats, pl.DataFrame]:
        batch = _PromptBatch(self, situations)
        rotations, samples = len(batch.layouts), self.asking.samples
        # Rotations come round first, so that they are balanced even with few samples.
        variants = [divmod(i, rotations) for i in range(samples)]
        rest = [scene for scene in range(len(batch.scenes)) if scene not in batch.exact]
        draws = [
            PromptDraw(scene, turn % len(self.templates), rotation, f"{self.seed}/{i}")
            for scene in rest
            for i, (turn, rotation) in enumerate(variants)
        ]
        drawn = batch.sample(draws)
        sampled = {scene: drawn[i * samples : (i + 1) * samples] for i, scene in enumerate(rest)}
        by_scene = [batch.exact.get(scene) or sampled[scene] for scene in range(len(batch.scenes))]
        chances = np.array([_pooled(readings, len(situations.options)) for readings in by_scene])
        for cell, scene, rows in batch.pairs():
            batch.tally(cell, by_scene[scene], rows if scene in batch.exact else None)
            if np.isnan(chances[scene, 0]):
                batch.log.tally.add_unanswered(cell, rows)
        notes = _notes([_summary(readings) for readings in by_scene])
        return chances[batch.scene_of_row], notes[batch.scene_of_row]

    def state(self) -> dict[str, Any]:
        """No address and no name of a variable: a file must not say where a key goes."""
        return {
            "format": FORMAT,
            "model": self.model.model,
            "own_server": self.model.has_own_server,
            "options": self.asking.model_dump() | {"max_tokens": self.model.access.max_tokens},
            "templates": [t.text for t in self.templates if t not in PARAPHRASES],
            "personas": self.personas.to_json(),
            "seed": self.seed,
        }

    @classmethod
    def restore(cls, state: dict[str, Any], request: ProxyRequest) -> Self:
        if state["format"] != FORMAT:
            raise InputError("its language model was saved by a newer likeus.")
        allowed = (*Asking.model_fields, "max_tokens")
        options = dict(request.options) | {name: state["options"][name] for name in allowed}
        asking = Asking.among(options)
        model = LanguageModel(f"{cls.kind}:{state['model']}", options)
        if state["own_server"]:
            model.require_own_server()
        templates = tuple(Template(str(text)).checked("Its prompt") for text in state["templates"])
        templates = templates or PARAPHRASES[: asking.paraphrases]
        return cls(
            model, asking, templates, Personas.from_json(state["personas"]), int(state["seed"])
        )


class OpenAiProxy(LlmProxy):
    kind = "openai"


class AnthropicProxy(LlmProxy):
    kind = "anthropic"


class LocalProxy(LlmProxy):
    kind = "hf"


class _PromptBatch:
    """A batch's distinct scenes, and the distributions that could be had without sampling."""

    def __init__(self, proxy: LlmProxy, situations: Situations) -> None:
        self.proxy, self.options, self.log = proxy, situations.options, proxy.log
        self.layouts = layouts_in(proxy.templates, self.options, proxy.elicitor.style)
        self.scenes, self.scene_of_row = scenes_of(situations, proxy.templates)
        cells, self.cell_of_row = distinct_rows(situations.rows, columns.CELL)
        self.cells: list[Cell] = cells.select(columns.CELL).rows()
        self.exact = proxy.elicitor.distributions(
            self.scenes, self.options, self.log.usage, proxy.seed
        )
        self._describe(situations)

    def _describe(self, situations: Situations) -> None:
        design = self.log.design
        traits = {name for name in situations.rows.columns if name.startswith("trait_")}
        design["personas"]["traits"] = sorted(traits.union(design["personas"]["traits"]))
        examples = design.setdefault("examples", {})
        for code, row in enumerate(np.unique(self.cell_of_row, return_index=True)[1].tolist()):
            if self.cells[code] not in examples:
                scene, style = int(self.scene_of_row[row]), self.proxy.elicitor.style
                style = "answer" if scene in self.exact and style == "line" else style
                prompt = self.proxy.templates[0].fill(self.scenes[scene], self.layouts[0], style)
                examples[self.cells[code]] = prompt

    def sample(self, draws: list[PromptDraw]) -> list[Elicited]:
        readings = self.proxy.elicitor.samples(self.scenes, self.options, draws, self.log.usage)
        self.log.usage.warn(self.proxy.name)
        return readings

    def pairs(self) -> list[tuple[Cell, int, int]]:
        """Each cell and scene that go together, with their number of rows."""
        both = self.cell_of_row * len(self.scenes) + self.scene_of_row
        codes, counts = (part.tolist() for part in np.unique(both, return_counts=True))
        pairs = (divmod(code, len(self.scenes)) for code in codes)
        return [
            (self.cells[c], scene, rows) for (c, scene), rows in zip(pairs, counts, strict=True)
        ]

    def tally(self, cell: Cell, readings: list[Elicited], answers: int | None = None) -> None:
        self.log.tally.add(cell, self.options, len(self.proxy.templates), readings, answers)


class _LlmPlayers(Players):
    """Where the distribution is known an answer is drawn from it; elsewhere it is one call."""

    proxy: LlmProxy

    def act(self, situations: Situations) -> Answers:
        assert situations.keys is not None
        batch, keys, count = (
            _PromptBatch(self.proxy, situations),
            situations.keys,
            len(situations.options),
        )
        chosen = np.full(len(situations), -1, dtype=np.int64)
        note_of_row = np.empty(len(situations), dtype=np.int64)
        notes: list[Elicited] = []
        known = np.isin(batch.scene_of_row, list(batch.exact))
        for scene, members in groups_of(batch.scene_of_row[known]):
            rows, chances = np.flatnonzero(known)[members], _pooled(batch.exact[scene], count)
            if not np.isnan(chances[0]):
                chosen[rows] = pick(chances, uniform(keys[rows]))
            note_of_row[rows] = len(notes)
            notes.append(_summary(batch.exact[scene]))
        for cell, scene, answers in batch.pairs() if batch.exact else ():
            if scene in batch.exact:
                batch.tally(cell, batch.exact[scene], answers)
        rest = np.flatnonzero(~known)
        drawn = batch.sample(self._draws(batch, rest, keys[rest]))
        chosen[rest] = [r.answer if isinstance(r.answer, int) else -1 for r in drawn]
        planned = rest[np.array([reading.status == "planned" for reading in drawn], dtype=bool)]
        chosen[planned] = uniform(keys[planned]) * count
        note_of_row[rest] = len(notes) + np.arange(len(rest))
        for code, members in groups_of(batch.cell_of_row[rest]):
            batch.tally(batch.cells[code], [drawn[i] for i in members.tolist()])
        return Answers(chosen, _notes([*notes, *drawn])[note_of_row])

    def write(self, situations: Situations) -> Answers:
        own = self.proxy
        temperature, usage = own.asking.temperature, own.log.usage
        return written_answers(own.model, own.templates, temperature, usage, situations)

    def _draws(self, batch: _PromptBatch, rows: Ints, keys: Keys) -> list[PromptDraw]:
        paraphrases = keyed(keys, "paraphrase") % np.uint64(len(self.proxy.templates))
        rotations = keyed(keys, "rotation") % np.uint64(len(batch.layouts))
        parts = (batch.scene_of_row[rows], paraphrases, rotations, keys.astype(str))
        return list(map(PromptDraw, *(part.tolist() for part in parts)))


def _pooled(readings: list[Elicited], count: int) -> Floats:
    """One distribution from a scene's readings; NaN if none of them is an answer."""
    total, estimated = np.zeros(count), False
    for reading in readings:
        if isinstance(reading.answer, int):
            total[reading.answer] += 1
            estimated = True
        elif reading.answer is not None:
            total += reading.answer
        elif reading.status == "planned":
            total += 1 / count
    if not total.any():
        return total + np.nan
    if estimated:
        total += UNSEEN_ANSWERS / count
    return np.asarray(total / total.sum())


def _summary(readings: list[Elicited]) -> Elicited:
    """The reading that speaks for a scene: an answer, if it got any."""
    first = next((r for r in readings if r.answer is not None), readings[0])
    if first.status == "planned":
        return first._replace(status="answered")
    if first.valid is None:
        return first
    return first._replace(valid=float(np.mean([r.valid or 0.0 for r in readings])))


def _notes(readings: list[Elicited]) -> pl.DataFrame:
    # With log-probabilities the text that the server drew is not the answer that is used.
    said = [r.reply if r.valid is None else None for r in readings]
    values = (
        [reading.method for reading in readings],
        [reading.status for reading in readings],
        [reply and reply.text for reply in said],
        [(reply and reply.reasoning) or None for reply in said],
        [reading.valid for reading in readings],
    )
    return pl.DataFrame(dict(zip(NOTES, values, strict=True)), schema=NOTES)
