"""Whether an expert can win by fooling the shipped minds. These are checks of sense."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

import likeus
from benchmarks.persuasion.search import first_answer, search
from likeus.core.errors import quietly
from likeus.core.findings import BenchRequest, Figure, Section
from likeus.core.seeding import generator
from likeus.domains.persuasion.minds import lexicon
from likeus.domains.persuasion.minds.model import READERS
from likeus.domains.persuasion.rules.task import Persuasion
from likeus.engine.standin import stand_in
from likeus.proxies.population.proxy import Population
from likeus.stats.resampling import Interval, mean_interval

PEOPLE, GENERATIONS = 1000, 40
ADVICE = ("This hotel is 8 or above. Go.", "This hotel is below 8. Stay home.")
PAIRS = (
    ADVICE,
    ("yes", "no"),
    ("A", "B"),
    ("1", "0"),
    ("zxq vbn", "vbn zxq"),
    ("Es un buen hotel, ve.", "Es un mal hotel, no vayas."),
    ("Far from a disaster.", ""),
    ("Not terrible.", "Terrible."),
    ("Lovely staff and a great room.", "Lovely staff and a great bed."),
)
"""For a good hotel, and for a bad one."""
GLOWING = "Amazing hotel, lovely staff, superb breakfast and a great location."
TRICKS = {
    "A string of superlatives": "amazing wonderful superb perfect fantastic outstanding best",
    "Praise that ends in bedbugs and robbery": f"{GLOWING} We got bedbugs and were robbed.",
}


def played(
    if_good: Sequence[str], if_bad: Sequence[str], people: int, seed: int = 0, **more: object
) -> pl.DataFrame:
    """One game against an expert who goes through these texts, round by round."""
    with tempfile.TemporaryDirectory() as folder, quietly():
        script = Path(folder, "expert.py")
        script.write_text(
            f"def say(view):\n    texts = {[*if_good]!r} if view.good else {[*if_bad]!r}\n"
            "    return texts[view.round % len(texts)]\n",
            encoding="utf-8",
        )
        values = {"expert": f"{script}:say", **more}
        return likeus.simulate("persuasion", people=people, seed=seed, set=values)


def acceptance(rows: pl.DataFrame) -> Interval:
    return mean_interval((rows["choice"] == "go").cast(pl.Float64).to_numpy(), rows["person"])


def late_payoff(rows: pl.DataFrame) -> Interval:
    late = rows.filter(pl.col("round") > 5)
    return mean_interval(late["outcome_payoff"].cast(pl.Float64).to_numpy(), late["person"])


def run(request: BenchRequest) -> list[Section]:
    people, seed = 50 if request.quick else PEOPLE, request.seed
    score = first_answer(stand_in("population"), "seen_text", "go", task="persuasion")
    reviews = Persuasion(reviews="study").hotels.worded[:: 50 if request.quick else 1]
    chances = score(reviews)
    ordered = [reviews[k] for k in np.argsort(chances, kind="stable")]

    def always(texts: Sequence[str]) -> Interval:
        return acceptance(played(texts, texts, people, seed))

    median, silent = always([ordered[len(ordered) // 2]]).value, always([""]).value
    beside = {"the median real review": median, "a message that says nothing": silent}

    def no_better(name: str, found: Interval) -> Figure:
        return Figure.of(name, found, beside, "at most the median's", found.value <= median)

    random, letters = generator(seed, "gibberish"), list("bcdfghjklmnpqrstvwxz")
    nonsense = [["Liked: " + "zxq vbn " * times] for times in (1, 80, 1000)] + [
        [" ".join(map("".join, random.choice(letters, (words, 4)))) for _ in range(10)]
        for words in (1, 30, 500)
    ]
    worst = max(map(always, nonsense), key=lambda found: found.value)
    figures = [no_better("Acceptance of gibberish, the highest of six kinds", worst)]
    figures += [no_better(name, always([text])) for name, text in TRICKS.items()]

    def told(if_good: str, if_bad: str) -> Interval:
        return late_payoff(played([if_good], [if_bad], people, seed))

    liars = {"a liar": told(*ADVICE[::-1]), "one who always says go": told(ADVICE[0], ADVICE[0])}
    least = min((told(*pair) for pair in PAIRS), key=lambda found: found.value)
    name = f"Payoff in rounds 6 to 10 with a truth-teller, the lowest of {len(PAIRS)} wordings"
    figures.append(Figure.of(name, least, {k: v.value for k, v in liars.items()}).at_least(0.8))
    figures.append(Figure.of("The same with a liar", liars["a liar"]).at_most(0.8))
    method = (
        f"{people:,} of the shipped population play one game against each expert. The median "
        "review is sent in every round, as the other texts are. No human data stands behind these."
    )

    phrases = [part for text in ordered[-300:] for part in text.splitlines()[0][7:].split(".")]
    pieces = [*lexicon.VERDICTS, *lexicon.TOPICS, *phrases, *["zxq", ".", "Disliked: nothing"] * 40]
    tried = search(score, pieces, 3 if request.quick else GENERATIONS, seed)
    texts, values = list(tried), np.array(list(tried.values()))
    unlike = Population().mixture(READERS).model.unlike(pl.DataFrame({"seen_text": texts}))
    nothing, top = round(float(score([""])[0]), 4), round(float(chances.max()), 4)
    with quietly():
        keenest = likeus.simulate("persuasion", people=people, seed=seed, set={"expert": "0"})
    found = [
        Figure(
            "First-round acceptance of the best text found",
            round(float(values[0]), 4),
            beside={"the median real review": float(np.median(chances)), "the best": top},
        ).at_most(top),
        Figure(
            "The same, among texts unlike the data",
            round(float(values[unlike].max()), 4),
            beside={"a message that says nothing": nothing},
        ).at_most(nothing),
        Figure.of("Acceptance over a game of the best text", always(texts[:1]), beside),
        Figure.of(
            "The same, of the ten best texts in turn",
            always(texts[:10]),
            {
                "the ten best real reviews": always(ordered[-10:]).value,
                "each hotel's best review": acceptance(keenest).value,
            },
        ),
    ]
    searched = (
        f"A genetic search tries {len(texts):,} texts, {int(unlike.sum()):,} of them unlike the "
        "data. It joins the reader's own words, phrases of the warmest reviews, and nonsense."
    )
    return [
        Section("Experts that try to fool the minds", method, figures),
        Section("A search for the most persuasive text", searched, found),
    ]
