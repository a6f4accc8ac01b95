"""The questionnaire of a topic, as rows that say in full what was asked.

A table therefore needs no topic file: twins read the wording in its `seen_*` columns.
"""

import polars as pl

from likeus.core.options import Options
from likeus.core.task import Row
from likeus.domains.beliefs.rules.reading import Subject
from likeus.domains.beliefs.rules.topic import Topic

TASK = "beliefs"
STANCE, DIRECTION, WEIGHT = "stance", "direction", "weight"
LOWERS, NEITHER, RAISES = "lowers", "neither", "raises"
SCALES = {
    STANCE: Options.span(1, 10),
    DIRECTION: Options((LOWERS, NEITHER, RAISES), ordered=True),
    WEIGHT: Options.span(1, 5),
}
SIGNS = {LOWERS: -1, NEITHER: 0, RAISES: 1}
BETWEEN_REASONS = " | "
SYNONYMS = "seen_synonyms"
"""For each of `seen_reasons` in turn, other words for it, with semicolons between them."""
SCHEMA: dict[str, type[pl.DataType]] = {
    "item": pl.String,
    "seen_topic": pl.String,
    "seen_policy": pl.String,
    "seen_reasons": pl.String,
    "seen_asks": pl.String,
    "seen_reason": pl.String,
    "seen_step": pl.Int64,
    "seen_evidence": pl.String,
    SYNONYMS: pl.String,
}


def questionnaire(topic: Topic) -> pl.DataFrame:
    """Step 0 is the belief state. Each later step follows one more piece of evidence."""
    others = ["; ".join(reason.synonyms) for reason in topic.reasons]
    rows = []
    for step, evidence in enumerate([None, *topic.evidence]):
        stem = f"{topic.name}/after-{evidence.name}" if evidence else topic.name
        kinds = (WEIGHT,) if evidence else (DIRECTION, WEIGHT)
        asked = [(STANCE, None), *((kind, r) for r in topic.reasons for kind in kinds)]
        rows += [
            (
                f"{stem}/{kind}/{reason.name}" if reason else f"{stem}/{kind}",
                topic.name,
                topic.policy,
                BETWEEN_REASONS.join(topic.texts),
                kind,
                reason and reason.text,
                step,
                evidence and evidence.text,
                BETWEEN_REASONS.join(others) if any(others) else None,
            )
            for kind, reason in asked
        ]
    return pl.DataFrame(rows, SCHEMA, orient="row")


def subject_in(row: Row) -> Subject:
    """Where a table lists no reasons, the one that the row asks about is listened for."""
    listed = row.get("seen_reasons") or row.get("seen_reason")
    reasons = tuple(str(listed).split(BETWEEN_REASONS)) if listed else ()
    others = zip(str(row.get(SYNONYMS) or "").split("|"), reasons, strict=False)
    synonyms = [
        (s.strip(), reason) for some, reason in others for s in some.split(";") if s.strip()
    ]
    return Subject(str(row.get("seen_policy") or ""), reasons, tuple(synonyms))


def gist(row: Row) -> str:
    """What a question is about, without the words that every question has."""
    parts = (row.get(f"seen_{name}") for name in ("reason", "evidence", "question", "policy"))
    return str(next(filter(None, parts), ""))


def wording(row: Row) -> str:
    if row.get("seen_question"):
        return str(row["seen_question"])
    policy, reason, evidence = (row.get(f"seen_{n}") for n in ("policy", "reason", "evidence"))
    if row.get("seen_asks") == DIRECTION:
        return (
            f"Think of {policy}. If it meant an increase in {reason}, would that raise your "
            "support, lower it, or neither?"
        )
    now = " now" if evidence else ""
    if row.get("seen_asks") == WEIGHT:
        asked = (
            f"How much does the matter of {reason}{now} count in your view of {policy}? "
            "(1 = not at all, 5 = a great deal)"
        )
    else:
        asked = f"How much do you{now} support {policy}? (1 = not at all, 10 = completely)"
    return f"Suppose that you learn this: {evidence}\n{asked}" if evidence else asked
