"""What a run would send and cost, before anything is sent."""

from collections import Counter

import polars as pl

from likeus.core.words import counted
from likeus.proxies.llm.backends.calls import Call
from likeus.proxies.llm.run import ModelLog, Run
from likeus.proxies.llm.spending.prices import Tokens

PROMPTS_SHOWN = 6
LIKELY_ANSWER_TOKENS = 5
_SHORT_LIMIT = 64
_WAYS = {
    "logprobs": "log-probabilities",
    "sample": "sampling",
    "stated": "stated distributions",
    "text": "free text",
}
_SCHEMA = {
    **dict.fromkeys(("proxy", "method", "system", "user"), pl.String),
    **dict.fromkeys(("calls", "input_tokens", "output_tokens"), pl.Int64),
    **dict.fromkeys(("cost", "most_cost"), pl.Float64),
}


def planned_calls(run: Run) -> pl.DataFrame:
    """One row for each distinct prompt and method, with estimated tokens and dollars."""
    rows = []
    for name, log in run.logs.items():
        price, batch = log.model.price, log.model.access.batch
        for method, planned in log.usage.planned.items():
            for call, count in Counter(c._replace(draw="") for c in planned.values()).items():
                tokens = count * call.likely_input_tokens, count * _likely_output(call)
                most = count * call.most_input_tokens, count * call.limit
                texts = (
                    "\n\n".join(
                        text for role, text in call.messages if (role == "system") is system
                    )
                    for system in (True, False)
                )
                costs = (
                    price and price.of(Tokens(*tokens), batch),
                    price and price.most(*most, batch),
                )
                rows.append((name, method, *texts, count, *tokens, *costs))
    return pl.DataFrame(rows, schema=_SCHEMA, orient="row")


def describe(run: Run) -> str:
    """The first prompts in full, and then the totals."""
    calls, lines = planned_calls(run), []
    for name, log in run.logs.items():
        own = calls.filter(proxy=name)
        prompts = own.select("system", "user").unique(maintain_order=True)
        # Spread out, so that later rounds, other roles and other conditions are among them.
        shown = prompts.gather_every(max(1, -(-prompts.height // PROMPTS_SHOWN)))
        for number, (system, user) in enumerate(shown.iter_rows(), 1):
            lines.append(f"--- {name}, prompt {number} of {shown.height} shown ---")
            lines += [f"[system]\n{system}"] * bool(system) + [f"[user]\n{user}\n"]
        lines += [f"{name}: {counted(prompts.height, 'distinct prompt')}.", *_totals(own, log), ""]
    text = "\n".join(lines or ["No language model would be asked.", ""]) + "\n"
    return "".join(c for c in text if c.isprintable() or c in "\n\t") + "Dry run: no call was made."


def _totals(calls: pl.DataFrame, log: ModelLog) -> list[str]:
    lines = []
    by_method = calls.partition_by("method", as_dict=True)
    for (method,), part in by_method.items():
        total = part.drop("proxy", "method", "system", "user").sum().row(0, named=True)
        cost = f"about ${total['cost']:.4f} (at most ${total['most_cost']:.4f})"
        lines.append(
            f"  By {_WAYS[method]}: {counted(total['calls'], 'call')}, "
            f"about {total['input_tokens']:,} tokens in and {total['output_tokens']:,} out, "
            f"cost {cost if log.model.price else 'unknown (give --price IN,OUT)'}."
        )
    if {("logprobs",), ("sample",)} <= by_method.keys():
        lines.append("  Only one of these two is paid: the first, if the server allows it.")
    if log.usage.reused or not by_method:
        lines.append(f"  Already in the cache, at no cost: {counted(log.usage.reused, 'call')}.")
    if by_method:
        price = log.model.price
        if price and price.input:
            lines.append(
                f"  Per million: ${price.input:g} in, ${price.output:g} out ({price.source})."
                + " A batch costs half of that." * log.model.access.batch
            )
        lines.append(
            "  Retries, options of several tokens and hidden thinking add to this. "
            "Earlier answers shown in a prompt are made up where the model has yet to give them."
        )
    return lines


def _likely_output(call: Call) -> int:
    return min(call.limit, LIKELY_ANSWER_TOKENS) if call.limit <= _SHORT_LIMIT else call.limit // 4
