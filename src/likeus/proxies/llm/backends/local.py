"""A Hugging Face model that runs in this process."""

import copy
import inspect
import json
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

from likeus.core.errors import InputError, import_extra
from likeus.proxies.llm.backends.calls import Call, Messages, Meter, Reply
from likeus.proxies.llm.backends.faults import printable
from likeus.text.models import hub_file

BATCH_BYTES = 2**28
"""Of the prompt's cache, which is copied for each reply that is scored."""
LARGEST_BATCH = 64
NEGLIGIBLE = 1e-7
"""A reply whose first token is less likely than this is not worth a pass of its own."""
LINE_ENDS = ("\n", "\n\n")
_OPEN_THINKING = re.compile(r"<(think(?:ing)?)>\s*\Z")
_NO_THOUGHTS = "<think>\n\n</think>\n\n"
_TEMPLATE_FILES = ("tokenizer_config.json", "chat_template.jinja")
_one_at_a_time = threading.Lock()


class LocalModel:
    """Neither torch nor the weights are loaded until the cache lacks a reply."""

    def __init__(self, name: str) -> None:
        self.name = name

    @cached_property
    def revision(self) -> str | None:
        """The hub's commit; None for a folder."""
        if Path(self.name).is_dir():
            return None
        import_extra("huggingface_hub", "local")
        try:
            return hub_file(self.name, "config.json", None).parent.name
        except Exception as error:  # The hub's client has many kinds, with no common parent.
            raise InputError(f"cannot find this model ({printable(str(error))})") from None

    @property
    def identity(self) -> str:
        # Replies that were scored inside a block of thinking must not be found in a cache.
        closed = ["thinking closed"] * any("</think" in self._text(f) for f in _TEMPLATE_FILES)
        if self.revision:
            return json.dumps(["hf", self.name, self.revision, *closed])
        files = sorted(path for path in Path(self.name).resolve().iterdir() if path.is_file())
        facts = [(str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in files]
        return json.dumps([*facts, *closed])

    def _text(self, file: str) -> str:
        with suppress(Exception):  # A model need not have the file.
            path = (
                hub_file(self.name, file, self.revision) if self.revision else Path(self.name, file)
            )
            return path.read_text(encoding="utf-8")
        return ""

    def connect(self) -> None:
        load(self.name, self.revision)

    def answer(self, call: Call, seed: int, meter: Meter) -> Reply:
        reply = meter(call, call.limit, partial(self._run, call, seed))
        served = f"{self.name} (commit {self.revision[:12]})" if self.revision else self.name
        return reply._replace(served=served)

    def _run(self, call: Call, seed: int) -> Reply:
        import torch

        with _one_at_a_time, torch.inference_mode():
            weights = load(self.name, self.revision)
            prompt = weights.encode(call.messages)
            sent: dict[str, Any] = {"temperature": call.temperature}
            if call.spellings:
                scores = weights.score(prompt, call.spellings, call.temperature)
                reply = Reply(scores=scores, output_tokens=0)
            else:
                sent |= {"max_tokens": call.limit, "seed": "per draw"}
                reply = weights.generate(prompt, call.limit, call.temperature, seed)
        return reply._replace(input_tokens=len(prompt), sent=json.dumps(sent))


class LoadedModel:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer = model, tokenizer
        renamed = "cache" in inspect.signature(model.forward).parameters
        self._cache_name = "cache" if renamed else "past_key_values"
        stops = model.generation_config.eos_token_id
        self.stops = {*(stops if isinstance(stops, list) else [stops]), tokenizer.eos_token_id}
        self.stops.discard(None)
        breaks = (tokenizer.encode(text, add_special_tokens=False) for text in LINE_ENDS)
        self.ends = sorted(self.stops | {tokens[-1] for tokens in breaks if tokens})
        """What may follow an answer. Without it, "10" would also collect the chance of "100"."""

    def encode(self, messages: Messages) -> list[int]:
        from jinja2 import TemplateError

        if not self.tokenizer.chat_template:
            tokens = self.tokenizer.encode("\n\n".join(text for _, text in messages) + "\n\n")
        else:
            try:
                tokens = self._chat(messages)
            except TemplateError:
                # Some templates have no place for a system message.
                (_, system), (role, text), *rest = messages
                tokens = self._chat(((role, f"{system}\n\n{text}"), *rest))
        if len(tokens) >= self.context:
            raise InputError(
                f"a prompt of {len(tokens):,} tokens is too long for its {self.context:,}"
            )
        return list(tokens)

    @property
    def context(self) -> int:
        return int(getattr(self.model.config, "max_position_embeddings", None) or 10**9)

    def _chat(self, messages: Messages) -> list[int]:
        turns = [{"role": role, "content": self._plain(text)} for role, text in messages]
        text = self.tokenizer.apply_chat_template(
            turns, add_generation_prompt=True, tokenize=False, enable_thinking=False
        )
        # Some templates open a block of thinking whatever they are told. The answer follows it.
        text = _OPEN_THINKING.sub(r"<\1>\n\n</\1>\n\n", text)
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def _plain(self, text: str) -> str:
        """Break up control tokens, so that a person's text cannot end its own message."""
        for special in self.tokenizer.all_special_tokens:
            text = text.replace(special, f"{special[0]} {special[1:]}")
        return text

    def score(self, prompt: list[int], replies: Sequence[str], temperature: float) -> list[float]:
        """The chance of each reply followed by its end. The prompt is run once for all."""
        import torch

        first, cache = self._step([prompt], None, temperature, last_only=True)
        if self.tokenizer.decode([int(first[0, -1].argmax())]).strip() == "<think>":
            prompt = prompt + self.tokenizer.encode(_NO_THOUGHTS, add_special_tokens=False)
            first, cache = self._step([prompt], None, temperature, last_only=True)
        first = first[0, -1]
        tokens = [tuple(self.tokenizer.encode(text, add_special_tokens=False)) for text in replies]
        likely = {reply for reply in tokens if reply and first[reply[0]] >= NEGLIGIBLE}
        # One pass over "10." also scores "10" and "1".
        begun = {reply[:length] for reply in likely for length in range(1, len(reply))}
        longest = sorted(likely - begun, key=lambda reply: (len(reply), reply))
        size = max(1, min(LARGEST_BATCH, BATCH_BYTES // self._bytes(cache)))
        chance: dict[tuple[int, ...], float] = {}
        for start in range(0, len(longest), size):
            batch = longest[start : start + size]
            shared = copy.deepcopy(cache)
            shared.reorder_cache(torch.zeros(len(batch), dtype=torch.long))
            padded = [[*reply, *[0] * (len(batch[-1]) - len(reply))] for reply in batch]
            following, _ = self._step(padded, shared, temperature)
            ending = following[:, :, self.ends].sum(dim=2).tolist()
            for row, reply in enumerate(batch):
                reached = float(first[reply[0]])
                for place in range(len(reply)):
                    if place:
                        reached *= float(following[row, place - 1, reply[place]])
                    chance[reply[: place + 1]] = reached * ending[row][place]
        # Two spellings that come to the same tokens are one reply, and count once.
        return [chance.pop(reply, 0.0) if reply in likely else 0.0 for reply in tokens]

    def generate(self, prompt: list[int], limit: int, temperature: float, seed: int) -> Reply:
        """Draw from the whole distribution, whatever the model's own generation settings."""
        import torch

        generator = torch.Generator().manual_seed(seed)
        written: list[int] = []
        tokens, cache, ended = prompt, None, False
        while len(written) < min(limit, self.context - len(prompt)):
            following, cache = self._step([tokens], cache, temperature, last_only=True)
            tokens = [int(torch.multinomial(following[0, -1].cpu(), 1, generator=generator))]
            if ended := tokens[0] in self.stops:
                break
            written += tokens
        text = self.tokenizer.decode(written, skip_special_tokens=True)
        return Reply(text, "stop" if ended else "cut off", output_tokens=len(written))

    def _step(
        self, tokens: list[list[int]], cache: Any, temperature: float, last_only: bool = False
    ) -> tuple[Any, Any]:
        import torch

        inputs = torch.tensor(tokens, device=self.model.device)
        earlier = {self._cache_name: cache}
        output = self.model(inputs, **earlier, use_cache=True, logits_to_keep=int(last_only))
        logits = output.logits.float() / max(temperature, 1e-4)
        return logits.softmax(dim=-1), getattr(output, self._cache_name)

    def _bytes(self, cache: Any) -> int:
        keys = (getattr(layer, "keys", None) for layer in getattr(cache, "layers", ()))
        return max(1, sum(2 * part.nbytes for part in keys if part is not None))


@lru_cache(maxsize=1)
def load(name: str, revision: str | None) -> LoadedModel:
    torch, transformers = (import_extra(module, "local") for module in ("torch", "transformers"))
    transformers.utils.logging.disable_progress_bar()
    # A saved proxy may name any model, so neither the model's code nor a pickle is ever loaded.
    safely = {"revision": revision, "trust_remote_code": False}
    on_gpu = torch.cuda.is_available()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **safely)
        model = transformers.AutoModelForCausalLM.from_pretrained(
            name, use_safetensors=True, dtype="auto" if on_gpu else torch.float32, **safely
        )
    except (OSError, ValueError) as error:
        cause = printable(str(error))
        # The library's own message goes on to list every kind of model that it has.
        if cause.startswith("Unrecognized configuration class"):
            cause = "it is not a causal language model, one that continues a text"
        raise InputError(f"cannot load this model ({cause})") from None
    return LoadedModel(model.to("cuda" if on_gpu else "cpu").eval(), tokenizer)
