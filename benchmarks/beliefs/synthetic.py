"""The graph twin on synthetic people, with wording and topics that it was not developed on."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

import numpy as np
import polars as pl

from benchmarks.beliefs import held_out
from benchmarks.beliefs.examples import examples
from benchmarks.beliefs.truth import TrueReader, confession
from benchmarks.common import fitted
from likeus.core.arrays import Floats
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.proxy import ProxyRequest
from likeus.core.seeding import keyed
from likeus.domains.beliefs.evaluation import two_tasks
from likeus.domains.beliefs.evaluation.scores import mean_figure, medians, numbers
from likeus.domains.beliefs.evaluation.two_tasks import ASKS
from likeus.domains.beliefs.minds.synthetic import speech
from likeus.domains.beliefs.minds.synthetic.people import Believer
from likeus.domains.beliefs.minds.twins.graph_twin import GraphTwin
from likeus.domains.beliefs.rules.interviewer import Interviewer
from likeus.domains.beliefs.rules.listeners import listener_for
from likeus.domains.beliefs.rules.questions import DIRECTION, NEITHER, SIGNS, STANCE
from likeus.domains.beliefs.rules.reading.clauses import words_of
from likeus.domains.beliefs.rules.topic import BUILT_IN, Topic, read_topic
from likeus.engine.standin import StandIn
from likeus.stats.resampling import mean_interval

FAMILIAR = 0.75
_SLOT = re.compile(r"\{\w\}")


def usual_topics() -> list[Topic]:
    return [read_topic(name) for name in BUILT_IN]


def without_synonyms(topic: Topic) -> Topic:
    """Synthetic people use just the listed ones, so a reader that knew them would be flattered."""
    reasons = tuple(reason.model_copy(update={"synonyms": ()}) for reason in topic.reasons)
    return topic.model_copy(update={"reasons": reasons})


def made_up(
    group: str,
    count: int,
    seed: int,
    topics: Sequence[Topic] = (),
    wording: speech.Wording | None = None,
) -> pl.DataFrame:
    """People who each sit three interviews. Inside a benchmark they stand in the humans' place."""
    topics = topics or usual_topics()
    interviewers = [Interviewer(without_synonyms(topic), listener_for({})) for topic in topics]
    wording, sittings = wording or speech.usual_wording(), []
    for number, key in enumerate(keyed(seed, group, np.arange(count)).tolist()):
        for episode, (topic, asks) in enumerate(zip(topics, interviewers, strict=True), 1):
            person = Believer.of(key, topic)
            rows = speech.sitting(speech.Speaker(person, wording), asks)
            name, told = pl.lit(f"{group} {number}"), pl.lit(confession(person))
            sittings.append(rows.with_columns(person=name, episode=episode, confession=told))
    return two_tasks.prepared(pl.concat(sittings))


def unfamiliar(wording: speech.Wording) -> speech.Wording:
    """Without the lines that are much like one that the reader learned from.

    Where that would leave a speaker nothing to say, the least familiar line stays.
    """
    taught = {words_of(t) for one in examples() for t in (one.text, _SLOT.sub("x", one.frame))}

    def likeness(line: str) -> float:
        words = words_of(line)
        near = (other for other in taught if 2 * len({*other} & {*words}) >= len({*words}))
        return max((SequenceMatcher(None, other, words).ratio() for other in near), default=0)

    kept = {}
    for kind, lines in wording.items():
        scores = {line: likeness(line) for line in lines}
        new = [line for line in lines if scores[line] < FAMILIAR]
        kept[kind] = new or [min(lines, key=scores.__getitem__)]
    return kept


def graph_twin(request: BenchRequest) -> list[Section]:
    count, seed = 2 if request.quick else 60, request.seed
    each = 1 if request.quick else None
    topics, wording = held_out.topics()[:each], held_out.wording()
    training = made_up("training", count, seed, usual_topics()[:each])
    test = made_up("test", count, seed, topics, wording)
    twin = fitted("graph-twin", training, request)
    method = (
        f"Fitted on {count} synthetic people in the usual wording and topics, and tested on "
        f"{count} others in held-out wording and topics. Signs come from the interview alone. "
        "Each new stance comes from the interview and all answers before that evidence."
    )
    fresh = unfamiliar(wording)
    kept, lines = (sum(map(len, listed.values())) for listed in (fresh, wording))
    struck = (
        "A language model wrote the held-out lines, and another wrote the reader's examples "
        f"without seeing them. Here people say only the {kept} of {lines} lines that share under "
        f"{FAMILIAR:.0%} of their words, in order, with every example, or come nearest to that."
    )
    told = (
        "The same twin and people, with the true graph, rule and meaning of the evidence in place "
        "of a reading. The floor also knows their unrounded stance and how far each rule moves."
    )
    sections = [
        Section("Synthetic: the graph twin", method, _recovery(twin, test)),
        Section(
            "Synthetic: the same, without familiar lines",
            struck,
            _recovery(twin, made_up("test", count, seed, topics, fresh)),
        ),
        Section("Synthetic: the same, told the truth", told, _limits(training, test, topics)),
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
        signs.at_least(0.9),
        mean_figure(
            "signs of the true edges that were found", found["right"].to_numpy(), found["person"]
        ),
        mean_figure(
            "all reasons, those with no edge too", asked["right"].to_numpy(), asked["person"]
        ),
        *_update_errors(twin, test),
    ]


def _limits(training: pl.DataFrame, test: pl.DataFrame, topics: list[Topic]) -> list[Figure]:
    training, test = (rows.with_columns(trait_interview="confession") for rows in (training, test))
    twin = StandIn("told", GraphTwin(ProxyRequest(), TrueReader([*usual_topics(), *topics])))
    errors = _update_errors(twin.fit(twin.read(training)), test)
    stances = test.filter(pl.col("without_noise").is_not_null())
    floor = _share_of_no_change("the floor", stances, numbers(stances["without_noise"]))
    return [*(replace(error, target=None, met=None) for error in errors), floor]


def _update_errors(twin: StandIn, test: pl.DataFrame) -> list[Figure]:
    def error(name: str, rows: pl.DataFrame) -> Figure:
        stances = two_tasks.step_by_step(twin, rows).filter(ASKS == STANCE)
        return _share_of_no_change(name, stances, medians(stances))

    whole = error("update error as a share of no change's", test)
    return [
        whole.at_most(0.5),
        error("the same, with no answers about reasons in sight", test.filter(ASKS == STANCE)),
    ]


def _share_of_no_change(name: str, stances: pl.DataFrame, guesses: Floats) -> Figure:
    truth = numbers(stances["choice"])
    errors = pl.DataFrame(
        {
            "person": stances["person"],
            "error": np.abs(guesses - truth),
            "no change": np.abs(stances["before"].to_numpy() - truth),
        }
    )
    totals = errors.group_by("person", maintain_order=True).sum()
    ours, unmoved = totals["error"].to_numpy(), totals["no change"].to_numpy() + 1e-9
    share = mean_interval(ours / unmoved, weights=unmoved)
    return Figure.of(name, share, errors.drop("person").mean().row(0, named=True))
