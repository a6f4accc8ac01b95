"""Whether the question that follows a real answer makes sense.

Each label is kept with a hash of the question that it judged, and holds for no other.
`labelled(questions())` shows which need a new one.
"""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks.beliefs import arguments
from likeus.core.decisions import held_out
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.domains.beliefs.data import remesh
from likeus.domains.beliefs.rules import script
from likeus.domains.beliefs.rules.interviewer import Interviewer
from likeus.domains.beliefs.rules.listeners import Listener
from likeus.domains.beliefs.rules.reading import reader_for
from likeus.domains.beliefs.rules.topic import Topic
from likeus.stats.resampling import share_interval
from likeus.text.encoders import MEANING, SPELLING

LABELS = Path(__file__).with_name("follow_up_labels.csv")
PROTESTS = "the campus protests"
_REASONS = {
    arguments.BASIC_INCOME: "poverty, taxes, government debt, inflation, the incentive to work, "
    "financial security, dependence on the state, paperwork",
    arguments.HUMAN_RIGHTS: "spending abroad, wars, human suffering, American influence, "
    "attention to problems at home, national security",
    PROTESTS: "free speech, violence, disruption to classes, public awareness, antisemitism, "
    "police presence",
}
_ANSWERS = {arguments.BASIC_INCOME: 100, arguments.HUMAN_RIGHTS: 50, PROTESTS: 50}
_READERS = {MEANING: "with the text extra", SPELLING: "the base install"}


def follow_ups(request: BenchRequest) -> Section:
    asked, figures = labelled(questions(2 if request.quick else None)), []
    for reader, name in _READERS.items():
        own = asked.filter(reader=reader)
        changed = own["makes_sense"].null_count()
        if changed:
            stale = f"{name}: {changed} of {own.height} follow-ups have changed since labelling"
            figures.append(Figure(stale, None).at_least(0.95))
            continue
        share = share_interval(int(own["makes_sense"].sum()), own.height)
        beside = {"share that quote": float((own["kind"] == script.QUOTE).sum() / own.height)}
        figures.append(
            Figure.of(f"{name}: follow-ups that make sense", share, beside).at_least(0.95)
        )
    method = (
        "Each held-out person's text answers the opening question, and the next question is "
        "judged, with no language model. Model-labelled. It fails if it quotes a fragment, or an "
        "aside in place of their point; asks about what they waved away or have just answered; "
        "passes over the reason that they gave; or has two meanings."
    )
    return Section("Follow-ups to real answers (model-labelled)", method, figures)


def questions(count: int | None = None, *, tested: bool = True) -> pl.DataFrame:
    return pl.DataFrame(
        row for policy, rows in _answers().items() for row in _asked(policy, rows, count, tested)
    )


def labelled(asked: pl.DataFrame) -> pl.DataFrame:
    """With `makes_sense`, which is null for a question that has not been judged."""
    labels = pl.read_csv(LABELS, infer_schema=False).cast({"makes_sense": pl.Int64})
    return asked.join(labels, on=["person", "hash"], how="left", maintain_order="left")


def _answers() -> dict[str, pl.DataFrame]:
    protests = remesh.texts(remesh.REMESH, "campus-protests")
    protests = protests.with_columns(held_out=held_out(protests["person"]), text="seen_statement")
    impressions = pl.col("seen_question").str.ends_with("of the campus protests?")
    return arguments.by_policy() | {PROTESTS: protests.filter(impressions)}


def _asked(
    policy: str, rows: pl.DataFrame, count: int | None, tested: bool
) -> Iterator[dict[str, str]]:
    reasons = [{"name": f"r{n}", "text": t} for n, t in enumerate(_REASONS[policy].split(", "))]
    topic = Topic.model_validate({"name": "real", "policy": policy, "reasons": reasons})
    rows = rows.filter(held_out=tested).sort("person")[: count or _ANSWERS[policy]]
    for person, answer in rows.select("person", "text").rows():
        for reader in _READERS:
            interviewer = Interviewer(topic, Listener(reader_for(None, {}, reader)))
            asked = interviewer.hears(interviewer.begin(), answer)["next"]
            digest = hashlib.sha256(asked["text"].encode()).hexdigest()[:12]
            yield {"person": person, "reader": reader, "hash": digest, "answer": answer, **asked}
