"""The graph twin on synthetic people, with wording and topics that it was not developed on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.proxy import ProxyRequest
from likeus.core.seeding import keyed
from likeus.domains.beliefs.bench import two_tasks
from likeus.domains.beliefs.bench.common import fitted, mean_figure, medians, numbers
from likeus.domains.beliefs.bench.two_tasks import ASKS
from likeus.domains.beliefs.interviewer import Interviewer
from likeus.domains.beliefs.questions import DIRECTION, NEITHER, SIGNS, STANCE
from likeus.domains.beliefs.reading.cues import english, forms_of, tokens_of
from likeus.domains.beliefs.reading.local import LocalReader, local_reader
from likeus.domains.beliefs.synthetic import speech
from likeus.domains.beliefs.synthetic.people import Believer
from likeus.domains.beliefs.topic import BUILT_IN, Topic, read_topic
from likeus.domains.beliefs.twins.graph_twin import GraphTwin
from likeus.engine.standin import StandIn
from likeus.proxies import text
from likeus.scoring.intervals import mean_interval


def usual_topics() -> list[Topic]:
    return [read_topic(name) for name in BUILT_IN]


def made_up(
    group: str, count: int, seed: int, reader: LocalReader, held_out: bool = False
) -> pl.DataFrame:
    """People who each sit three interviews. Inside a benchmark they stand in the humans' place."""
    topics = speech.held_out_topics() if held_out else usual_topics()
    wording = speech.held_out_wording() if held_out else speech.usual_wording()
    interviewers = [Interviewer(topic, reader) for topic in topics]
    sittings = [
        speech.sitting(speech.Speaker(Believer.of(key, asks.topic), wording), asks).with_columns(
            person=pl.lit(f"{group} {number}"), episode=episode
        )
        for number, key in enumerate(keyed(seed, group, np.arange(count)).tolist())
        for episode, asks in enumerate(interviewers, 1)
    ]
    return two_tasks.prepared(pl.concat(sittings))


def strict_reader() -> LocalReader:
    """The reader, less every listed word that the held-out text has and the usual text lacks."""

    def words(wording: speech.Wording, topics: Sequence[Topic]) -> set[str]:
        lines = [line for listed in wording.values() for line in listed]
        lines += [evidence.text for topic in topics for evidence in topic.evidence]
        return set(tokens_of(" ".join(lines)))

    known = {f for w in words(speech.usual_wording(), usual_topics()) for f in forms_of(w)}
    held_out = words(speech.held_out_wording(), speech.held_out_topics())
    new = [word for word in held_out if not forms_of(word) & known]
    return LocalReader(text.encoder(), english().without(new))


def graph_twin(request: BenchRequest) -> list[Section]:
    count = 3 if request.quick else 60
    shipped = local_reader(text.encoder().name)
    training = made_up("training", count, request.seed, shipped)
    test = made_up("test", count, request.seed, shipped, held_out=True)
    twin = fitted("graph-twin", training, request)
    strict = strict_reader()
    deprived = StandIn("graph-twin", GraphTwin(ProxyRequest(), strict))
    deprived = deprived.fit(deprived.read(training))
    method = (
        f"Fitted on {count} synthetic people in the usual wording and topics, and tested on "
        f"{count} others in held-out wording and topics. Signs come from the interview alone. "
        "Each new stance comes from the interview and all answers before that evidence."
    )
    struck = (
        "One author wrote the held-out text and, later, the reader's word lists. Here the lists "
        "lose every word that the held-out text has and the usual text lacks."
    )
    strict_test = made_up("test", count, request.seed, strict, held_out=True)
    sections = [
        Section("Synthetic: the graph twin", method, _recovery(twin, test)),
        Section("Synthetic: the same, with words struck", struck, _recovery(deprived, strict_test)),
    ]
    for standin in (twin, *(fitted(spec, training, request) for spec in request.proxies)):
        said, stepped = two_tasks.from_words(standin, test), two_tasks.step_by_step(standin, test)
        title = f"Synthetic: {standin.name}"
        sections += two_tasks.sections(title, said, stepped, test, request.seed)
    return sections


def _recovery(twin: StandIn, test: pl.DataFrame) -> list[Figure]:
    assert isinstance(twin.proxy, GraphTwin)
    asked = test.filter(ASKS == DIRECTION)
    read = [twin.proxy.graph(row).sign(row["seen_reason"]) for row in asked.iter_rows(named=True)]
    asked = asked.with_columns(read=pl.Series(read), sign=pl.col("choice").replace_strict(SIGNS))
    asked = asked.with_columns(right=(pl.col("read") == pl.col("sign")).cast(pl.Float64))
    held = asked.filter(pl.col("choice") != NEITHER)
    usual = (pl.col("sign").sum().over("item") - pl.col("sign")).sign() == pl.col("sign")
    signs = mean_figure(
        "signs of the true edges to the stance; a missed edge is wrong",
        held["right"].to_numpy(),
        held["person"],
        population=held.select(usual).to_series().to_numpy(),
    )
    found = held.filter(pl.col("read") != 0)
    return [
        replace(signs, target="at least 0.9", met=signs.value is not None and signs.value >= 0.9),
        mean_figure(
            "signs of the true edges that were found", found["right"].to_numpy(), found["person"]
        ),
        mean_figure(
            "all reasons, those with no edge too", asked["right"].to_numpy(), asked["person"]
        ),
        _share_of_no_change("update error as a share of no change's", twin, test, 0.5),
        _share_of_no_change(
            "the same, with no answers about reasons in sight", twin, test.filter(ASKS == STANCE)
        ),
    ]


def _share_of_no_change(
    name: str, twin: StandIn, rows: pl.DataFrame, target: float | None = None
) -> Figure:
    stances = two_tasks.step_by_step(twin, rows).filter(ASKS == STANCE)
    truth = numbers(stances["choice"])
    errors = pl.DataFrame(
        {
            "person": stances["person"],
            "twin": np.abs(medians(stances) - truth),
            "no change": np.abs(stances["before"].to_numpy() - truth),
        }
    )
    totals = errors.group_by("person", maintain_order=True).sum()
    ours, unmoved = totals["twin"].to_numpy(), totals["no change"].to_numpy() + 1e-9
    share = mean_interval(ours / unmoved, weights=unmoved)
    beside = errors.drop("person").mean().row(0, named=True)
    figure = Figure(name, share.value, share.low, share.high, beside=beside)
    if target is None:
        return figure
    return replace(figure, target=f"at most {target}", met=share.value <= target)
