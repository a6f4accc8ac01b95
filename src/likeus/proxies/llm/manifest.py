"""The record that goes with each output: what was asked of which model, when and how."""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from likeus.core import columns
from likeus.core.errors import InputError, warn
from likeus.core.words import counted
from likeus.files.atomic import PathLike, sha256_of, write_text
from likeus.proxies.llm.backends.servers import ModelServer
from likeus.proxies.llm.run import ModelLog, Run

FORMAT = 1
SUFFIX = ".manifest.json"
EXAMPLES = 20
LOW_VALID_SHARE = 0.5
NOTABLE_GUESS = 0.02
NOTABLE_CHANGE = 0.1
Record = dict[str, Any]


def records_of(run: Run) -> list[Record]:
    """One record for each model, ready for JSON. `methods_paragraph` puts one into words."""
    return [_record(name, log) for name, log in run.logs.items()]


def write_manifest(output: PathLike, records: Sequence[Record], **facts: object) -> None:
    """Beside `output`, with its hash, so that it is never taken for that of a later file."""
    content = {"format": FORMAT, "likeus": version("likeus"), "output": Path(output).name}
    content |= {"sha256": sha256_of(Path(output)), "written": datetime.now(UTC).date().isoformat()}
    text = json.dumps(content | facts | {"models": records}, indent=2, default=str)
    write_text(f"{output}{SUFFIX}", f"{text}\n")


def read_manifest(output: object) -> list[Record]:
    """The records beside a table; none if it has no manifest, or has changed since."""
    path = Path(f"{output}{SUFFIX}") if isinstance(output, str | Path) else None
    if path is None or not path.is_file():
        return []
    try:
        content = json.loads(path.read_bytes())
        if content["format"] != FORMAT:
            raise InputError("it was written by a newer likeus")
        if content["sha256"] != sha256_of(Path(str(output))):
            raise InputError("the table has changed since")
        return [record for record in content["models"] if methods_paragraph(record)]
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        warn(f"{path} is left aside: {error}.")
        return []


def faults_in(records: Sequence[Record]) -> list[str]:
    """What a reader of the results must be warned of."""
    found = []
    for record in records:
        name, figures = record["proxy"], record["overall"]
        if figures["missing"]:
            found.append(f"{name}: {_missing(figures)}.")
        if (figures["valid_share"] or 1) < LOW_VALID_SHARE:
            found.append(
                f"{name} put only {figures['valid_share']:.1%} of its probability on the options."
            )
        if (figures["guessed_share"] or 0) > NOTABLE_GUESS:
            found.append(f"{name}: {_guessed(figures)} Use --method sample to avoid this.")
        for key, sentence in (("order_bias", _order), ("paraphrase_change", _wording)):
            size, by_chance = abs(figures[key] or 0), figures[f"{key}_by_chance"] or 0
            if size > max(NOTABLE_CHANGE, 2.5 * by_chance):
                found.append(f"{name}: {sentence(figures)}")
        if (same := figures.get("identical_draws")) and record["settings"]["temperature"]:
            found.append(
                f"{name} gave the same reply to the same prompt in all {same:,} draws. The server "
                "may be ignoring the temperature, or the model may have no spread."
            )
        if len(record["served"]) > 1:
            found.append(f"{name} was answered by several versions: {', '.join(record['served'])}.")
    return found


def spending(record: Record) -> str:
    """One line on what a run took."""
    usage, methods = record["usage"], " and ".join(record["overall"]["methods"]) or "text"
    cost = "" if not usage["cost"] else f", about ${usage['cost']:.3g}"
    tokens = usage["input_tokens"] + usage["output_tokens"]
    cached = f" ({usage['cached_tokens']:,} at the cached price)" * bool(usage["cached_tokens"])
    return (
        f"{record['proxy']} ({methods}): {counted(usage['calls'], 'call')}, "
        f"{tokens:,} tokens{cached}{cost}; {usage['from_cache']:,} from the cache."
    )


def methods_paragraph(record: Mapping[str, Any]) -> str:
    """For a paper's methods section. It is plain text, and may hold a stranger's words."""
    dates = " to ".join(dict.fromkeys([*record["dates"][:1], *record["dates"][-1:]]))
    where = f"at {record['address']}" if record["address"] else "run locally"
    served = " and ".join(record["served"]) or "an unnamed version"
    sentences = [
        f"Answers were simulated with likeus {record['likeus']} and {record['model']} {where}, "
        f"served as {served}, with replies collected {dates or 'on no date'}."
    ]
    if record.get("settings"):
        sentences += _design(record)
    sent = (", ".join(f"{k}={_plain(v)}" for k, v in s["settings"].items()) for s in record["sent"])
    sentences.append(f"The settings sent were: {'; and for other calls, '.join(sent) or 'none'}.")
    return " ".join([*sentences, *record["caveats"], *_results(record)])


def _design(record: Mapping[str, Any]) -> list[str]:
    settings, methods = record["settings"], record["overall"]["methods"]
    ways = {
        "logprobs": "read from the options' log-probabilities and renormalised",
        "sample": "sampled and read from the reply, each reply being a separate draw",
        "stated": "taken from a distribution that the model was asked to state",
    }
    how = " or ".join(
        f"{ways[method]}{f' ({count:,})' if len(methods) > 1 else ''}"
        for method, count in methods.items()
    )
    prompts = "one prompt" if settings["paraphrases"] == 1 else f"{settings['paraphrases']} prompts"
    asked = "reasoning before the answer" if settings["reasoning"] else "the answer alone"
    traits = [name.removeprefix("trait_") for name in record["personas"]["traits"]]
    return [
        f"Answers were {how or 'not obtained'}, at temperature {settings['temperature']:g} "
        f"with seed {record['seed']}, using {prompts} that asked for {asked}.",
        f"Personas gave: {', '.join(traits)}." if traits else "No persona was given.",
    ]


def _results(record: Mapping[str, Any]) -> list[str]:
    figures, found = record["overall"], []
    if not figures["asked"]:
        return []
    if figures["valid_share"] is not None:
        found.append(f"On average {figures['valid_share']:.1%} of the probability fell on options.")
    if (figures["guessed_share"] or 0) >= 0.0005:
        found.append(_guessed(figures))
    if figures["order_bias"] is not None:
        found.append(f"Unordered options and their labels were rotated. {_order(figures)}")
    if figures["paraphrase_change"] is None:
        found.append("The change between paraphrases was not measured.")
    else:
        found.append(_wording(figures))
    if not figures["missing"]:
        return [*found, f"None of {figures['asked']:,} answers was missing."]
    by_condition: dict[str, list[int]] = {}
    for cell in record["cells"]:
        counts = by_condition.setdefault(cell["condition"] or cell["task"], [0, 0])
        counts[:] = counts[0] + cell["missing"], counts[1] + cell["asked"]
    listed = "; ".join(f"{name}, {m:,} of {n:,}" for name, (m, n) in by_condition.items())
    retries = record["settings"]["retries"]
    found.append(f"After up to {retries} retries, {_missing(figures)}. By condition: {listed}.")
    if figures["unanswered_rows"]:
        rows = counted(figures["unanswered_rows"], "row")
        found.append(f"No answer was had for {rows} to predict.")
    return found


def _missing(figures: Mapping[str, Any]) -> str:
    kinds = ("refused", "cut_off", "unreadable", "empty")
    listed = ", ".join(f"{figures[k]:,} {k.replace('_', ' ')}" for k in kinds if figures[k])
    return f"{figures['missing']:,} of {figures['asked']:,} answers were missing ({listed})"


def _guessed(figures: Mapping[str, Any]) -> str:
    return (
        f"The server's lists left {figures['guessed_share']:.1%} of the options' probability "
        "open, and it was spread evenly over the options concerned."
    )


def _order(figures: Mapping[str, Any]) -> str:
    bias, by_chance = figures["order_bias"], figures["order_bias_by_chance"]
    noise = f" (sampling alone would give about {100 * by_chance:.1f})" if by_chance else ""
    return (
        f"An option was chosen {100 * abs(bias):.1f} percentage points "
        f"{'more' if bias >= 0 else 'less'} often when it was listed first{noise}."
    )


def _wording(figures: Mapping[str, Any]) -> str:
    change, by_chance = figures["paraphrase_change"], figures["paraphrase_change_by_chance"]
    noise = f" (sampling alone would give about {by_chance:.3f})" if by_chance else ""
    return f"Answers to two paraphrases were {change:.3f} apart on a scale of 0 to 1{noise}."


def _plain(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _record(name: str, log: ModelLog) -> Record:
    model, usage, design = log.model, log.usage, dict(log.design)
    backend = model.backend
    examples = list(design.pop("examples", {}).items())[:EXAMPLES]
    # A maker's list price says nothing of what another server charges.
    priced = getattr(backend, "is_provider", True) or model.access.price or model.access.max_cost
    price = model.price if priced and usage.calls else None
    tokens = usage.tokens[False].plus(usage.tokens[True])
    return {
        "proxy": name,
        "model": model.spec,
        "likeus": version("likeus"),
        "address": backend.public_address if isinstance(backend, ModelServer) else None,
        "served": sorted(usage.served),
        "dates": sorted(usage.dates),
        **design,
        "sent": [{"settings": json.loads(s), "replies": n} for s, n in usage.sent.most_common()],
        "caveats": sorted(usage.caveats),
        "prompts": [
            dict(zip(columns.CELL, cell, strict=True))
            | {"messages": [{"role": role, "content": text} for role, text in messages]}
            for cell, messages in examples
        ],
        "usage": {
            "calls": usage.calls,
            "from_cache": usage.reused,
            "input_tokens": tokens.input,
            "output_tokens": tokens.output,
            "cached_tokens": tokens.cache_read,
            "cache_write_tokens": tokens.cache_write,
            "batched_tokens": usage.tokens[True].input + usage.tokens[True].output,
            "cost": price and usage.cost(price),
            "price": price and price._asdict(),
        },
        "overall": log.tally.overall(),
        "cells": log.tally.cells(),
    }
