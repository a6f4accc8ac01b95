"""Proxies on the user's copy of HugAgent's items, on which nothing may be fitted."""

from pathlib import Path

import polars as pl

from likeus.core.errors import InputError, warn
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.proxy import NeedsData
from likeus.domains.beliefs.data import hugagent
from likeus.domains.beliefs.evaluation import metrics
from likeus.domains.beliefs.evaluation.scores import mean_figure
from likeus.domains.beliefs.rules import questions
from likeus.engine.evaluate.forecast import forecast
from likeus.engine.standin import StandIn, stand_in
from likeus.files.atomic import protect_inputs, write_text


def hugagent_items(request: BenchRequest) -> list[Section]:
    path = Path(request.required("items", "hugagent", "FOLDER"))
    export, specs = request.options.get("answers"), request.proxies or ("graph-twin",)
    if export and len(specs) > 1:
        raise InputError("--set answers=FILE holds the answers of one proxy.")
    protect_inputs([path, *path.glob("belief_*")], [export])
    warn(hugagent.TERMS)
    items = hugagent.read_items(path)
    version = request.options.get("version", "data version not stated")
    sections = [_audit(items)]
    for spec in specs:
        twin = stand_in(spec, request.from_scratch())
        released = _answered(twin, items)
        if export:
            write_text(export, hugagent.responses(released))
        cleaned = items.filter("leaks").with_columns(trait_interview="without_leak")
        again = [_answered(twin, cleaned)] if cleaned.height else []
        without = pl.concat([released.filter(~pl.col("leaks")), *again])
        for name, rows in (("as released", released), ("without the hidden turn", without)):
            figures = metrics.figures(rows, {"always A and 1": _majority(rows)}, request.seed)
            figures.append(_log_loss(rows))
            title = f"{spec} on HugAgent ({version}), {name}"
            method = (
                "Nothing is fitted on these items. A missing answer counts as wrong, except in "
                "directional accuracy, which leaves it out as HugAgent's own scorer does."
            )
            sections.append(Section(title, method, figures))
    return sections


def _answered(twin: StandIn, items: pl.DataFrame) -> pl.DataFrame:
    try:
        return metrics.with_guesses(forecast(twin, items.clear(), items, may_refuse=True))
    except NeedsData:
        raise InputError(
            f"{twin.name} would have to be fitted, and HugAgent's terms forbid fitting on its "
            "items. Use graph-twin, a language model, or a proxy fitted on your own interviews."
        ) from None


def _majority(rows: pl.DataFrame) -> pl.DataFrame:
    letter = pl.col("letter_that_raises").replace({"A": questions.RAISES, "B": questions.LOWERS})
    return rows.with_columns(guess=letter.replace("", "1"))


def _log_loss(rows: pl.DataFrame) -> Figure:
    cells = rows.select("item", "participant", "gold", "options", "probs").explode(
        "options", "probs"
    )
    chance = pl.col("probs").filter("right").sum().fill_nan(0)
    items = (
        cells.with_columns(right=pl.col("gold").list.contains(pl.col("options")))
        .group_by("item", "participant", maintain_order=True)
        .agg(loss=-chance.clip(1e-6).log(), even=-pl.col("right").mean().log())
        .filter(pl.col("even").is_finite())
    )
    loss, even = items["loss"].to_numpy(), items["even"].to_numpy()
    return mean_figure("log loss", loss, items["participant"], even_chances=even)


def _audit(items: pl.DataFrame) -> Section:
    state = items.filter(pl.col("seen_asks") == questions.DIRECTION)
    outside = items.filter(~pl.col("options").list.contains(pl.col("gold").list.first()))
    if outside.height:
        warn(f"{outside.height:,} labels lie outside their scale, as in {outside['item'][0]}.")
    leaking = float(state["leaks"].sum())
    figures = [
        Figure(
            "belief-state items that show their hidden turn", leaking, beside={"of": len(state)}
        ),
        Figure("labels outside their scale", outside.height, beside={"of": items.height}),
    ]
    method = "A turn is the hidden one if it has its number, or holds its answer word for word."
    return Section("Audit of the items", method, figures)
