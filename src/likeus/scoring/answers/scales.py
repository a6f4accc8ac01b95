"""Noticing that a proxy answered on another scale than people did."""

from collections.abc import Iterator

import polars as pl

from likeus.core.options import Options
from likeus.scoring.answers.axes import span_of
from likeus.scoring.answers.sample import Sample

ENOUGH_ANSWERS = 10
"""Fewer say little about where people's scale ends, so a proxy must lie much further out."""
_NUMBER = pl.col("label").cast(pl.Float64, strict=False)
_ADVICE = "state it in an 'options' column of the human table."


def check_scales(
    ours: pl.DataFrame, theirs: pl.DataFrame, scales: list[Options], proxy: Sample
) -> Iterator[str]:
    """Refuse answers that are plainly on another scale, and yield a warning where they may be.

    `ours` and `theirs` are people's and the proxy's kinds of answer, each with its `cell`.
    """
    homes = ours.select("cell", home="scale").unique()
    given_by_home = theirs.join(homes, "cell").sort("kind", "home")
    new, small, short = [], [], []
    for (code,), given in given_by_home.group_by("home", maintain_order=True):
        options = scales[code]
        if options.typed:
            continue
        if options.learned:
            answers = ours.filter(scale=code)
            if (odd := _plainly_apart(options, answers, given)).height:
                cause = f"seem to be on another scale than people's ({options}). Recode them, or"
                raise proxy.error(*_told(odd, f"{cause} if the scale is the same, {_ADVICE}"))
            new.append(_not_among(options, given))
            if len(proxy.kind) and _stops_short(options, answers, given):
                short.append(given)
        elif options.numeric and len(proxy.kind):
            # One question at a time, since several may share these options.
            for own in given.filter(scale=code).partition_by("task", "role", "item"):
                answers = ours.filter(pl.col("cell").is_in(own["cell"].to_list()), scale=code)
                small += [own] * _far_smaller(options, answers, own)
    if new and (unseen := pl.concat(new)).height:
        cause = "were given by no person, and count in full. If both sides are on one scale,"
        yield str(proxy.error(*_told(unseen, f"{cause} {_ADVICE}")))
    if small:
        cause = "are all far smaller than people's, so they may be on another scale. If so, recode"
        yield str(proxy.error(*_told(pl.concat(small), f"{cause} them or state their 'options'.")))
    if short:
        cause = "never reach the top of people's, so they may be on a shorter scale. If not,"
        yield str(proxy.error(*_told(pl.concat(short), f"{cause} {_ADVICE}")))


def _told(kinds: pl.DataFrame, cause: str) -> tuple[list[int], str]:
    task = kinds["task"][0]
    examples = ", ".join(kinds.filter(task=task)["label"].unique(maintain_order=True).head(3))
    return kinds["kind"].to_list(), f"answers such as {examples} to '{task}' {cause}"


def _not_among(options: Options, given: pl.DataFrame) -> pl.DataFrame:
    """Between the numbers of a long scale there is room for answers that nobody happened on."""
    if options.numeric and len(options) > ENOUGH_ANSWERS + 1:
        return given.filter(~_NUMBER.is_between(*span_of(options)))
    return given.filter(~pl.col("label").is_in(options.labels))


def _plainly_apart(options: Options, answers: pl.DataFrame, given: pl.DataFrame) -> pl.DataFrame:
    if not options.numeric:
        odd = _not_among(options, given)
        return odd if odd["n"].sum() > given["n"].sum() / 2 else odd.clear()
    low, high = span_of(options)
    enough = answers["n"].sum() >= ENOUGH_ANSWERS
    slack = high - low if enough else 3 * max(high - low, abs(low), abs(high))
    far = given.filter(~_NUMBER.is_between(low - slack, high + slack))
    if low < high and far["n"].sum() > given["n"].sum() / 4:
        return far
    return given if enough and _far_smaller(options, answers, given) else given.clear()


def _stops_short(options: Options, answers: pl.DataFrame, given: pl.DataFrame) -> bool:
    """As 1 to 5 does beside 1 to 7: every point from the lowest is used, up to a ceiling."""
    if not options.numeric or len(options) > ENOUGH_ANSWERS + 1:
        return False
    values = given.select(_NUMBER.drop_nulls().unique().sort()).to_series().to_list()
    if len(values) < 4 or values != options.values[: len(values)].tolist():
        return False
    above = answers.select(pl.col("n").filter(_NUMBER.gt(values[-1])).sum() / pl.col("n").sum())
    return bool(above.item() * given["n"].sum() >= ENOUGH_ANSWERS)


def _far_smaller(options: Options, answers: pl.DataFrame, given: pl.DataFrame) -> bool:
    """As shares are beside amounts, or 0 to 10 beside 0 to 100."""
    values = given.select(_NUMBER.drop_nulls().unique()).to_series().to_numpy()
    if not len(values) or values.min() < 0:
        return False
    high = span_of(options)[1]
    above = answers.filter(_NUMBER.gt(values.max()))["n"].sum() > answers["n"].sum() / 2
    fractions = values.max() <= 1 and (values % 1).any() and high >= 4
    return bool(above and (fractions or (len(values) >= 3 and values.max() <= high / 9)))
