"""A scorecard's figures as short tables of text, for the terminal and the page alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from likeus.core.columns import CELL
from likeus.core.errors import first_few
from likeus.scoring.scorecard import KEY, UNORDERED, Scorecard
from likeus.scoring.verdicts import LIKE, UNLIKE, UNSURE

Record = Mapping[str, Any]
MOST_CELLS = 12
MOST_ROWS = 40
NAMES = {
    "wasserstein": "Wasserstein distance",
    "total_variation": "Total variation",
    UNORDERED: "Total variation, where options have no order",
    "mean_gap": "Gap in means",
    "sd_ratio": "SD ratio",
    "tail_share": "Share in people's tails",
    "unused_options": "People on options never used",
    "round_gap": "Gap by round",
    "effect_gap": "Gap in effect",
    "between_person_sd_ratio": "SD ratio between people",
    "within_person_sd_ratio": "SD ratio within a person",
    "mean_correlation": "Correlation of cell means",
    "log_loss": "Log loss",
    "brier": "Brier score",
    "accuracy": "Accuracy",
    "calibration_error": "Calibration error",
    "swap_gain": "Gain from own history",
}
_PLAIN = {"log_loss", "brier", "swap_gain"}
_RATIOS = {"sd_ratio", "between_person_sd_ratio", "within_person_sd_ratio", "mean_correlation"}


@dataclass(frozen=True)
class Grid:
    title: str
    about: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left_out: int = 0

    @property
    def used(self) -> list[int]:
        """The first column, and the others that hold anything."""
        return [n for n in range(len(self.header)) if n == 0 or any(row[n] for row in self.rows)]

    @staticmethod
    def tone(text: str) -> str:
        """The first word of a verdict, by which it is coloured."""
        judged = text.startswith((LIKE, UNLIKE, UNSURE, "no verdict:")) or text in ("met", "missed")
        return text.split()[0] if judged else ""


def number(value: float | None, metric: str = "") -> str:
    """Shares are given in percent."""
    if value is None:
        return ""
    digits, factor = (3, 1) if metric in _PLAIN else (2, 1) if metric in _RATIOS else (1, 100)
    return f"{round(value * factor, digits) + 0.0:.{digits}f}"


def interval(record: Record | None, name: str = "value", metric: str | None = None) -> str:
    if record is None:
        return ""
    prefix = "" if name == "value" else f"{name}_"
    value, low, high = (
        number(record[column], record.get("metric", "") if metric is None else metric)
        for column in (name, f"{prefix}low", f"{prefix}high")
    )
    return f"{value} [{low}, {high}]" if low and high else value


def where(record: Record) -> str:
    named = " / ".join(str(record[name]) for name in CELL if record.get(name) is not None)
    return f"{named} (pooled)" if named and record.get("pooled") else named or "all (pooled)"


def where_judged(record: Record) -> str:
    unordered = record["metric"] == "total_variation"
    return (
        f"{where(record)} (TV)".replace("(pooled) (", "(pooled, ") if unordered else where(record)
    )


def described(cell: Record) -> str:
    """A cell's name as a plot's title."""
    parts = [cell["task"], *(f"{n}: {cell[n]}" for n in ("role", "item", "condition") if cell[n])]
    return ", ".join(parts)


def verdict(record: Record) -> str:
    return f"no verdict: {record['withheld']}" if record["withheld"] else record["verdict"] or ""


def marks(record: Record) -> list[str]:
    found = ["conditioned"] * bool(record["conditioned"])
    unchecked = record["simulated"] and not record["validated"] and record["task"] is not None
    return found + ["not validated"] * unchecked


def overview(card: Scorecard, limit: int = MOST_CELLS, *apart: str) -> pl.DataFrame:
    """Each cell's records, or only the pooled ones for a task and role that has over `limit`.

    Cells that differ in the columns `apart` are counted apart.
    """
    scores, pooled = card.scores.with_columns(pooled=False), card.pooled.with_columns(pooled=True)
    role = ["proxy", "task", "role", *apart]
    crowded = pl.struct("condition", "item").n_unique().over(role[1:]) > limit
    hidden = scores.filter(crowded).join(pooled, role, "semi", nulls_equal=True).select(role)
    scores = scores.join(hidden.unique(), role, "anti", nulls_equal=True)
    # Means over different cells would invite a comparison that says nothing.
    if card.verdicts["proxy"].value_counts()["count"].n_unique() > 1:
        distance = pl.col("metric").is_in(["wasserstein", "total_variation", UNORDERED])
        pooled = pooled.filter(pl.col("task").is_not_null() | ~distance)
    places = card.scores.select("task", "role").unique(maintain_order=True).with_row_index("place")
    rows = pl.concat([scores, pooled]).with_row_index("row")
    rows = rows.join(places, ["task", "role"], "left", nulls_equal=True)
    first = (
        pl.col("row").min().over(*CELL, "pooled", *(pl.when("pooled").then(name) for name in apart))
    )
    return rows.sort("place", "pooled", first, "row", nulls_last=True).drop("place", "row")


def grids(card: Scorecard) -> list[Grid]:
    shown = overview(card)
    found = [distributions(shown), individuals(shown), spread(shown), effects(card.effects)]
    return [grid for grid in (*found, differences(card), models(card)) if grid.rows]


def _by_metric(shown: pl.DataFrame) -> list[dict[str, Record]]:
    parts = shown.partition_by(*KEY, "pooled", maintain_order=True)
    return [{record["metric"]: record for record in part.to_dicts()} for part in parts]


def distributions(shown: pl.DataFrame) -> Grid:
    rows = []
    for found in _by_metric(shown):
        for main in filter(
            None, (found.get("wasserstein") or found.get("total_variation"), found.get(UNORDERED))
        ):
            kind = "" if main["metric"] == "wasserstein" else " TV"
            sd = found.get("sd_ratio")
            beside = [number(main[name]) for name in ("baseline", "floor", "margin")]
            told = ", ".join(filter(None, [verdict(main), *marks(main)]))
            ratio = number(sd["value"], "sd_ratio") if sd else ""
            rows.append([where(main), main["proxy"], interval(main) + kind, *beside, ratio, told])
    about = (
        "Wasserstein distance from people in percent of the range (TV: total variation, where "
        "options have no order), with its 95% interval. Beside it: a uniform guess, "
        + "other people at the same sample sizes, " * any(row[4] for row in rows)
        + "and the margin that decides the verdict."
    )
    header = ("", "proxy", "distance", "uniform", "people", "margin", "SD ratio", "verdict")
    return Grid("Distributions", about, header, rows)


def individuals(shown: pl.DataFrame) -> Grid:
    rows = []
    for found in _by_metric(shown):
        if (loss := found.get("log_loss")) is not None:
            beside = [number(loss[name], "log_loss") for name in ("baseline", "floor")]
            more = [number(found["accuracy"]["value"]), interval(found.get("swap_gain"))]
            rows.append([where(loss), loss["proxy"], interval(loss), *beside, *more])
    about = (
        "Log loss of each next answer in nats, given the person's real history; lower is better. "
        "Beside it: a uniform guess"
    )
    about += ", and other people's rates" * any(row[4] for row in rows) + "."
    if any(row[6] for row in rows):
        about += " Own history: the log loss saved over predicting from someone else's."
    header = ("", "proxy", "log loss", "uniform", "rates", "accuracy %", "own history")
    return Grid("Individuals", about, header, rows)


def spread(shown: pl.DataFrame) -> Grid:
    names = ("round_gap", "between_person_sd_ratio", "within_person_sd_ratio", "mean_correlation")
    rows = []
    for found in _by_metric(shown):
        if present := [found[name] for name in names if name in found]:
            figures = [interval(found.get(name)) for name in names]
            rows.append([where(present[0]), present[0]["proxy"], *figures])
    about = (
        "The mean gap between the two curves by round, in percent. The SD between people and "
        "within a person, as ratios to people's. The correlation of means across cells."
    )
    header = ("", "proxy", "gap by round", "SD between", "SD within", "correlation")
    return Grid("Patterns", about, header, rows)


def effects(table: pl.DataFrame) -> Grid:
    if table.is_empty():
        return Grid("Effects", "", (), [])
    many = table.height > MOST_ROWS
    if many:
        shown = by_clarity(table).head(MOST_CELLS)
    else:
        shown = table.with_row_index("row").sort(pl.col("row").min().over(CELL), "row")
    rows = [
        [
            f"{where(record)} minus {record['versus'] or 'no condition'}",
            record["proxy"],
            interval(record, "human"),
            interval(record, "effect"),
            _expected(record),
            record["reading"] + ", conditioned" * record["conditioned"],
        ]
        for record in shown.to_dicts()
    ]
    about = "Differences in the mean, in percent of the range or of people choosing one option."
    if table["expected_low"].count():
        about += " The last interval adds the proxy's error in tasks that it had not seen."
    if many:
        about += " People's clearest effects are shown."
        for (name,), own in table.group_by("proxy", maintain_order=True):
            counts = (
                own["reading"].value_counts(sort=True).sort("count", "reading", descending=True)
            )
            about += f" {name}: {'; '.join(f'{words} in {n:,}' for words, n in counts.rows())}."
    header = ("", "proxy", "people's effect", "proxy's effect", "with its error", "reading")
    return Grid("Effects", about, header, rows, table.height - len(rows))


def by_clarity(effects: pl.DataFrame) -> pl.DataFrame:
    """With the clearest of people's effects first."""
    clarity = pl.col("human").abs() / (pl.col("human_high") - pl.col("human_low"))
    return effects.sort(clarity.fill_nan(0), descending=True, maintain_order=True, nulls_last=True)


def _expected(record: Record) -> str:
    low, high = (number(record[name]) for name in ("expected_low", "expected_high"))
    return f"[{low}, {high}]" if low and high else ""


def trust(table: pl.DataFrame, limit: int = MOST_ROWS) -> list[str]:
    """What was known of each proxy beforehand. Those of which nothing was share a sentence."""
    if table.is_empty():
        return []
    unknown = ~pl.col("task_validated") & pl.col("new_task_error").is_null()
    told = table.filter(~unknown)["trust"].to_list()
    lacking = table.filter(unknown).group_by("proxy", maintain_order=True).agg("task")
    for tasks, proxies in lacking.group_by("task", maintain_order=True).agg("proxy").rows():
        told.append(
            f"Not validated: {first_few(proxies, 8)} on {first_few(tasks, 8)}. Beyond the figures "
            "here, the error to expect is unknown."
        )
    return told if len(told) <= limit else [*told[:limit], "The JSON output has the other tasks."]


def differences(card: Scorecard) -> Grid:
    table = card.differences
    if table.height:
        table = table.filter(pl.col("metric").is_in(["wasserstein", "log_loss"]))
        # The widest pool that each pair has says most.
        width = pl.col("pooled").cast(pl.Int8) + pl.col("task").is_null().cast(pl.Int8)
        table = table.filter(width == width.max().over("proxy", "other", "metric"))
    rows = [
        [where(record), record["proxy"], record["other"], NAMES[record["metric"]], interval(record)]
        for record in table.head(MOST_ROWS).to_dicts()
    ]
    about = "The first minus the second, on the same people. Below 0, the first is closer."
    header = ("", "first", "second", "metric", "difference")
    return Grid("Between proxies", about, header, rows, table.height - len(rows))


def models(card: Scorecard) -> Grid:
    shares = ("valid_share", "order_bias", "paraphrase_change")
    rows = [
        [str(model["proxy"]), where(cell), f"{cell['asked']:,}", f"{cell['missing']:,}"]
        + [number(cell.get(name)) for name in shares]
        for model in card.models
        for cell in model["cells"]
    ]
    about = (
        "In percent: the probability that fell on valid options, how much more often an option is "
        "chosen when it is listed first, and the distance between answers to two paraphrases."
    )
    header = ("", "cell", "asked", "missing", "valid", "order bias", "paraphrases")
    return Grid("Language models", about, header, rows[:MOST_ROWS], max(0, len(rows) - MOST_ROWS))


def notes(records: pl.DataFrame) -> list[str]:
    """What the matching of rows left the reader to know."""
    noted = records.drop_nulls("note").unique(
        ["proxy", "task", "role", "note"], maintain_order=True
    )
    grouped = noted.group_by("task", "role", "note", maintain_order=True).agg("proxy")
    return [f"{where(r)} ({', '.join(r['proxy'])}): {r['note']}" for r in grouped.to_dicts()]
