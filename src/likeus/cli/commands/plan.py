from typing import Any

import polars as pl

from likeus.cli.output import plain, show_table

_FROM_PILOT = "The 95% interval is the pilot's own, and the SD is at least the pilot's."
_INCLUDED = "The 95% interval includes the stand-in's error, or else spans every possible effect."
_CHANCE_ONLY = "The interval shows only chance in the simulation, and not the stand-in's error."


def show(plans: pl.DataFrame) -> None:
    keys = ("source", "task", "role", "item", "option", "condition")
    for part in plans.partition_by(keys):
        first = part.row(0, named=True)
        print(plain(_heading(first)))
        show_table(pl.DataFrame([_shown(row) for row in part.iter_rows(named=True)]))
        if first["trust"]:
            print(plain(first["trust"]))
        if first["trust"] and first["low"] is not None:
            widened = _INCLUDED if first["includes_error"] else _CHANCE_ONLY
            print(_FROM_PILOT if first["pilot_people"] else widened)
        if first["curve"]:
            points = (
                f"{p['power']:.0%} with {p['people_per_condition']:,}" for p in first["curve"]
            )
            print(f"Power by people per condition ({first['scenario']}): {', '.join(points)}.")
        print()


def _heading(row: dict[str, Any]) -> str:
    what = [row["task"], row["role"], row["item"], row["option"] and f"share {row['option']}"]
    what.append(row["baseline"] and f"{row['condition']} minus {row['baseline']}")
    how = [f"{row['test']} test", f"{row['power'] * 100:g}% power", f"alpha {row['alpha']:g}"]
    if row["group_size"] > 1:
        sizes = dict.fromkeys(f"{size:.3g}" for size in row["group_sizes"] or [row["group_size"]])
        how.append(f"groups of {' and '.join(sizes)} as the unit")
    if row["pilot_people"]:
        how.append(f"from {row['source']} and its pilot")
    elif not row["validated"]:
        how.append(f"unvalidated, from {row['source']}" if row["source"] else "unvalidated")
    return ": ".join(filter(None, (", ".join(filter(None, what)), ", ".join(how))))


def _shown(row: dict[str, Any]) -> dict[str, str]:
    def text(name: str, style: str) -> str:
        return "none" if row[name] is None else format(row[name], style)

    interval = "" if row["low"] is None else f" ({row['low']:.3g} to {row['high']:.3g})"
    return {
        "scenario": row["scenario"],
        "effect": text("effect", ".4g") + interval,
        "SD": " and ".join(f"{sd:.4g}" for sd in row["sds"] or ()) or text("sd", ".4g"),
        "people per condition": text("people_per_condition", ","),
        "in all": text("people", ","),
    }
