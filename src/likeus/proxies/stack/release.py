"""A `corrected` proxy of format 1, as parts of today's stack."""

from typing import Any

import numpy as np

from likeus.core.arrays import Floats
from likeus.core.proxy import Proxy, ProxyRequest
from likeus.core.situations import Situations
from likeus.engine.standin import proxy_from_json
from likeus.proxies.baselines import Uniform
from likeus.proxies.stack.calibration import MODEL, widen
from likeus.proxies.stack.counts import KEY, AnswerCounts
from likeus.proxies.stack.parts import BASE_RATE, PRIOR, UNIFORM

WIDTH, SMOOTHED_ANSWERS = 0.1, 3.0


class SmoothedPilot(Proxy):
    """Its base rate: each cell leans on wider ones by one answer, and is then a little widened."""

    def __init__(self, counts: AnswerCounts) -> None:
        self.counts = counts

    def has_cell(self, cell: dict[str, Any]) -> bool:
        names = KEY[: 3 if cell["condition"] is None else 4]
        return tuple(cell[name] for name in names) in self.counts

    def predict_or_nan(self, situations: Situations) -> Floats:
        options = situations.options
        rates = np.full((len(situations), len(options)), np.nan)
        for key, rows in self.counts.keys_of(situations.rows):
            found, prior, answers = np.full((1, len(options)), 1 / len(options)), 1e-9, 0.0
            for length in range(2, len(KEY) + 1):
                counts = self.counts.by_speaker(key[:length], options)[1].sum(axis=0)
                found = (counts + prior * found) / (counts.sum() + prior)
                prior, answers = 1.0, counts.sum() or answers
            share = SMOOTHED_ANSWERS / (answers + 2 * SMOOTHED_ANSWERS)
            if key[:2] in self.counts:
                rates[rows] = (1 - share) * found + share * widen(found, options, WIDTH)
        return rates

    predict = predict_or_nan


def upgrade(
    state: dict[str, Any], request: ProxyRequest
) -> tuple[dict[str, Proxy], dict[str, Any]]:
    """Its parts other than the model, and the rest of its state as that is saved today."""
    parts = {BASE_RATE: SmoothedPilot(AnswerCounts.restore(state["pilot"])), UNIFORM: Uniform()}
    if state["population"]:
        parts[PRIOR] = proxy_from_json(state["population"], request)
    tasks, summary = [], []
    for task, blend in sorted(state["blends"].items(), key=lambda pair: -pair[1]["people"]):
        shares = dict(zip((BASE_RATE, UNIFORM, PRIOR, MODEL), blend["weights"], strict=True))
        weights = [shares[name] for name in (*parts, MODEL)]
        tasks.append(
            {"task": task, "weights": weights} | {k: blend[k] for k in ("reweighted", "width")}
        )
        summary.append(f"{task}: " + ", ".join(f"{n} {w:.0%}" for n, w in shares.items()))
        summary += [f"  Error of {name}: {error:.4f}" for name, error in blend["errors"].items()]
    model = {"source": state["voices"], "persona_weights": state["personas"]}
    return parts, model | {"tasks": tasks, "summary": summary}
