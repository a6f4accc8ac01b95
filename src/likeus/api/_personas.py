"""The traits that a user asks stand-ins to have."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from likeus.core.errors import InputError
from likeus.core.registry import registry
from likeus.core.seeding import keyed
from likeus.engine.standin import StandIn
from likeus.proxies.llm import PROVIDERS
from likeus.proxies.llm.personas import Personas


def personas_for(
    standin: StandIn, partners: Iterable[StandIn], options: Mapping[str, Any]
) -> Personas | None:
    """None if none were asked for, or if a language model assigns them itself."""
    source, modifier, proxy = options.get("personas"), options.get("modifier"), standin.proxy
    model = getattr(proxy, "model", None) if proxy.kind == "calibrated" else proxy
    assigns = model is not None and model.kind in PROVIDERS and not standin.fitted
    if (source is None and modifier is None) or proxy.kind in PROVIDERS or assigns:
        return None
    reads_words = proxy.calls_model or proxy.kind not in registry().proxies
    if not reads_words and (modifier is not None or not standin.fitted):
        if any(partner.proxy.calls_model for partner in partners):
            return None
        raise InputError(
            f"--modifier is for language models, and {standin.name} would ignore it."
            if modifier is not None
            else f"{standin.name} has learned nothing about traits, so it would ignore --personas. "
            "Fit it on a pilot that has them (likeus fit), or use a language model."
        )
    personas = Personas.of(source, modifier)
    # A fitted model keeps the personas that it was fitted with.
    own = proxy.traits(np.arange(1), keyed(0, np.arange(1)))
    kept = (
        getattr(getattr(proxy, "source", None), "personas", [{}])[0] if own is None else own.schema
    )
    if fixed := sorted(kept.keys() & set(personas.columns)):
        raise InputError(
            f"{standin.name} was fitted with personas of its own, which set {fixed[0]}. Leave "
            "that out of --personas, or fit again with the new ones."
        )
    return personas if standin.pilot is None else _respelled(personas, standin)


def _respelled(personas: Personas, standin: StandIn) -> Personas:
    """With names and categories as the pilot spelled them, where only letter case differs."""
    assert standin.pilot is not None
    known = {name.casefold(): name for own in standin.pilot.tasks.values() for name in own.columns}
    names = {name: known.get(name.casefold(), name) for name in personas.columns}
    if len(set(names.values())) < len(names):
        raise InputError("The personas have two traits whose names differ only in letter case.")
    sampled = {names[name]: trait for name, trait in personas.sampled.items()}
    table = None if personas.table is None else personas.table.rename(names, strict=False)
    for margin in standin.pilot.traits.margins:
        usual = {value.lower(): value for value in margin.values if isinstance(value, str)}
        if margin.name in sampled and usual:
            values = tuple(usual.get(str(v).lower(), v) for v in sampled[margin.name].values)
            sampled[margin.name] = sampled[margin.name].model_copy(update={"values": values})
        elif table is not None and margin.name in table.columns and usual:
            text = pl.col(margin.name).cast(pl.String)
            table = table.with_columns(text.str.to_lowercase().replace_strict(usual, default=text))
    return replace(personas, table=table, sampled=sampled)
