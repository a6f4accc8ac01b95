"""A plan in words, for a preregistration."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from likeus.core.words import counted

Row = Mapping[str, Any]
GROUP = "independent group"
_TESTS = {
    "two-sample t": "a two-sided two-sample t test on each {unit}'s mean",
    "Welch t": "a two-sided Welch's t test on each {unit}'s mean",
    "paired t": "a two-sided paired t test on each {unit}'s means",
    "two proportions": "a two-sided z test of two proportions",
    "Mann-Whitney U": "a two-sided Mann-Whitney U test on each {unit}'s mean",
    "Wilcoxon signed-rank": "a two-sided Wilcoxon signed-rank test on each {unit}'s means",
    "clustered regression": "a two-sided test in a least-squares regression of all answers on the "
    "condition, with errors clustered by {unit} (CR1, and t with one less than the clusters)",
    "interaction": "a two-sided t test of the contrast on each {unit}'s mean, without assuming "
    "equal variances",
    "trend": "a two-sided t test on each {unit}'s least-squares slope over rounds, without "
    "assuming equal variances",
    "equivalence": "two one-sided t tests on each {unit}'s mean, without assuming equal variances, "
    "for equivalence within {margin:.3g} either way",
}


def question(row: Row) -> str:
    share = row["option"] and f"share {row['option']}"
    return ", ".join(filter(None, (row["task"], row["role"], row["item"], share)))


def comparison(row: Row) -> str:
    between = row["baseline"] and f"{row['condition']} minus {row['baseline']}"
    return str(row["contrast"] or between or "")


def paragraph(row: Row, design: str = "") -> str | None:
    """`design` is a study's own, in a sentence."""
    if row["people"] is None:
        return None
    sentences = [design, _test(row), _assumptions(row), _size(row), _chance(row)]
    how = "by formula" if row["seed"] is None else f"by simulation, with seed {row['seed']}"
    return " ".join(
        [*filter(None, sentences), f"Power was found {how}, in likeus {version('likeus')}."]
    )


def _test(row: Row) -> str:
    level = row["alpha"] / row["comparisons"]
    if row["evidence"] is not None:
        return (
            f"We will decide between {row['source'].replace(' or ', ' and ', 1)} by the likelihood "
            f"of all answers under each, if its ratio is at least {1 / level:,.3g} to 1."
        )
    unit = "person" if row["group_size"] == 1 else GROUP
    test = _TESTS.get(row["test"], "our {test}").format(unit=unit, **row)
    what = "; ".join(filter(None, (question(row), comparison(row))))
    what = f" ({what})" if what and not row["test"].startswith("own") else ""
    several = f" (Bonferroni's rule for {row['alpha']:g} over {row['comparisons']:,} comparisons)"
    rule = several if row["comparisons"] > 1 else ", with no correction for other comparisons"
    return f"We will test the hypothesis{what} by {test}, at a level of {level:.3g}{rule}."


def _assumptions(row: Row) -> str:
    if row["evidence"] is not None:
        return "The size assumes that one of the two is right."
    basis = "as given"
    if row["source"] is not None:
        basis = "from a pilot" if row["validated"] else f"from simulated people ({row['source']})"
        basis += ", fitted to a pilot" if row["pilot_people"] else ""
    if row["test"].startswith("own") and row["scenario"] == "as measured":
        return f"We assume answers like those {basis}."
    each = " a round" if row["test"] == "trend" else ""
    effect, sd = (
        f"an effect of {row['effect']:.3g}{each}",
        f"a standard deviation of {row['sd']:.3g}",
    )
    if row["scenario"] == "as measured" or row["source"] is None:
        return f"We assume {effect} and {sd}, both {basis}."
    return f"We assume {effect}, and take {sd} {basis}."


def _size(row: Row) -> str:
    size = counted(row["study_people"], "person")
    if row["study_people"] != row["people_per_condition"]:
        size += f", {row['people_per_condition']:,} in each condition"
    elif row["paired"]:
        size += ", who meet every condition"
    if row["group_size"] > 1:
        pairs = dict.fromkeys(zip(row["units"], row["group_sizes"], strict=True))
        size += f" ({' or '.join(f'{counted(n, GROUP)} of {each:.3g}' for n, each in pairs)})"
    lost = f", if {row['dropout']:.0%} of them are lost at random" if row["dropout"] else ""
    lost += ", a whole group at a time" if lost and row["group_size"] > 1 else ""
    told = f"We will recruit {size}, which gives a power of {row['power_reached']:.0%}{lost}."
    asked = min(n * each for n, each in zip(row["units"], row["group_sizes"], strict=False))
    if row["group_size"] == 1 and asked < 0.95 * row["people_per_condition"]:
        told += f" This assumes that {asked:,.0f} in a condition are asked the question."
    return told


def _chance(row: Row) -> str:
    if row["chance_of_success"] is None:
        unknown = row["trust"] and row["scenario"] == "as measured"
        return "How far people will differ from the simulation is not known." if unknown else ""
    piloted = row["validated"] or row["pilot_people"]
    doubt = "the pilot's uncertainty" if piloted else "the simulation's error against real people"
    aim = "equivalence" if row["margin"] else "a significant result in the expected direction"
    return f"Averaged over {doubt}, the chance of {aim} is {row['chance_of_success']:.0%}."
