import json

import numpy as np
import polars as pl
import pytest
from scipy.stats import wasserstein_distance

import likeus
from likeus.core.errors import InputError
from likeus.stats import clusters
from likeus.stats.clusters import connected


def test_figures_by_hand(answers, record):
    ours, theirs = [0, 0, 10, 50, 50, 100], [50, 50, 40, 10]
    card = likeus.score(answers(ours), against=answers(theirs, source="model"))
    found = record(card.scores, "wasserstein")
    assert found["value"] == pytest.approx(wasserstein_distance(ours, theirs) / 100)
    assert found["baseline"] == pytest.approx(wasserstein_distance(ours, range(101)) / 100)
    assert (found["people"], found["proxy_people"], found["simulated"]) == (6, 4, True)
    assert record(card.scores, "total_variation")["value"] == pytest.approx(0.5)
    assert record(card.scores, "mean_gap")["value"] == pytest.approx(0.025)
    assert record(card.scores, "sd_ratio")["value"] == pytest.approx(np.std(theirs) / np.std(ours))
    tails, unused = record(card.scores, "tail_share"), record(card.scores, "unused_options")
    assert (tails["value"], tails["floor"]) == pytest.approx((0, 0.5))
    assert (unused["value"], unused["options"]) == (pytest.approx(0.5), ["0", "100"])


def test_the_floor_and_margin_are_distances_of_real_samples(answers, record):
    random = np.random.default_rng(0)
    ours = random.integers(0, 101, 400)
    found = record(likeus.score(answers(ours), against=answers([50] * 30)).scores, "wasserstein")
    draws = [[random.choice(ours, n) for n in (400, 30, 100)] for _ in range(500)]
    floor = np.mean([wasserstein_distance(a, b) for a, b, _ in draws]) / 100
    margin = np.quantile([wasserstein_distance(ours, c) for *_, c in draws], 0.95) / 100
    assert (found["floor"], found["margin"]) == pytest.approx((floor, margin), rel=0.1)
    assert not found["simulated"]


@pytest.mark.slow
def test_the_three_verdicts_and_a_set_margin(answers):
    random = np.random.default_rng(0)
    humans = answers(random.integers(0, 60, 3000))
    against = {
        "many": answers(random.integers(0, 60, 1000)),
        "few": answers(random.integers(0, 60, 10)),
        "far": answers(random.integers(20, 80, 1000)),
    }
    verdicts = likeus.score(humans, against=against).verdicts["verdict"].to_list()
    assert verdicts == ["like people", "too little data to tell", "unlike people"]
    assert set(likeus.score(humans, against=against, margin=0.5).verdicts["verdict"]) == {
        "like people"
    }


def test_identical_answers_leave_doubt(answers, record):
    card = likeus.score(answers([50] * 20), against=answers([50] * 20))
    found = record(card.scores, "wasserstein")
    assert found["value"] == found["low"] == 0
    assert found["high"] > 0.02
    assert found["verdict"] == "too little data to tell"
    assert "NaN" not in card.to_json()


@pytest.mark.slow
def test_counts_score_as_the_people_they_stand_for(answers, record):
    other = answers([30] * 500)
    people = likeus.score(answers([0] * 120 + [50] * 80), against=other).scores
    counts = likeus.score(answers([0, 50], weight=[120, 80]), against=other).scores
    for name in ("value", "low", "high", "floor", "people"):
        expected = record(people, "mean_gap")[name]
        assert record(counts, "mean_gap")[name] == pytest.approx(expected, abs=0.006)


@pytest.mark.slow
def test_groups_and_repeats_are_not_independent_answers(answers, record):
    def width(humans):
        found = record(likeus.score(humans, proxy="uniform").scores, "mean_gap")
        return found["high"] - found["low"]

    shared = np.repeat(np.random.default_rng(0).integers(0, 101, 40), 9)
    alone = answers(shared)
    unit = np.repeat(np.arange(40), 9)
    assert width(alone.with_columns(group=unit)) / width(alone) == pytest.approx(3, rel=0.2)
    assert width(alone.with_columns(person=unit)) / width(alone) == pytest.approx(3, rel=0.2)
    card = likeus.score(alone.with_columns(group=pl.lit("all")), proxy="uniform")
    assert card.verdicts["withheld"].to_list() == ["too few groups"]


@pytest.mark.slow
def test_effects_have_sign_and_size(answers, record):
    noise = np.tile(np.random.default_rng(0).integers(0, 30, 200), 2)
    arms = ["treated"] * 200 + ["control"] * 200

    def shifted(by):
        return answers(30 + noise + np.repeat([by, 0], 200), condition=arms)

    against = {"twice": shifted(20), "reversed": shifted(-10), "flat": answers(30 + noise)}
    card = likeus.score(shifted(10), against=against)
    readings = ["same sign, too large", "wrong sign", "misses people's effect"]
    assert card.effects["reading"].to_list() == readings
    assert card.effects["effect"].to_list() == pytest.approx([0.2, -0.1, 0])
    found = record(card.scores, "effect_gap", proxy="twice")
    assert (found["condition"], found["value"], found["baseline"]) == (
        "treated", pytest.approx(0.1), pytest.approx(-0.1),
    )  # fmt: skip
    assert (
        "no conditions"
        in record(card.scores, "wasserstein", proxy="flat", condition="control")["note"]
    )


@pytest.mark.slow
def test_a_paired_difference_cancels_people_s_noise(answers, record):
    humans = answers(np.random.default_rng(0).integers(0, 50, 30))
    card = likeus.score(humans, against={"a": answers([80] * 900), "b": answers([90] * 900)})
    gap = record(card.differences, "wasserstein")
    unpaired = np.hypot(*(card.verdicts["high"] - card.verdicts["low"]))
    assert gap["value"] == pytest.approx(-0.1)
    assert gap["high"] < 0
    assert gap["high"] - gap["low"] < unpaired / 2


def test_spread_tells_steady_people_from_dice(answers, record):
    random, person = np.random.default_rng(0), np.repeat(np.arange(300), 6)

    def table(between, within):
        values = 50 + between * random.normal(size=300)[person] + within * random.normal(size=1800)
        rows = answers(values.round().clip(0, 100), episode=np.tile(np.arange(6), 300))
        return rows.with_columns(person=person)

    card = likeus.score(table(12, 4), against=table(6, 12))
    for metric, truth in (("between_person_sd_ratio", 0.5), ("within_person_sd_ratio", 3)):
        found = record(card.scores, metric)
        assert found["low"] < truth < found["high"] < found["low"] + truth / 2


@pytest.mark.slow
def test_rounds_and_options_are_matched(answers, record):
    humans = answers([10] * 4, "public-goods", round=3)
    played = answers([0, 0, 10, 10], "public-goods", round=[1, 1, 3, 3])
    assert record(likeus.score(humans, against=played).scores, "wasserstein")["value"] == 0
    found = record(likeus.score(humans, against=played.head(2)).scores, "wasserstein")
    assert (found["value"], "round 3" in found["note"]) == (pytest.approx(0.5), True)

    def trustees(returned, sent):
        return answers(returned, "trust", role="trustee", seen_sent=sent)

    same = likeus.score(trustees([75], [50]), against=trustees([0, 60], [10, 50]))
    assert record(same.scores, "wasserstein")["value"] == pytest.approx(0.1)
    shares = likeus.score(trustees([75], [50]), against=trustees([9, 0], [10, 0]))
    assert record(shares.scores, "wasserstein")["value"] == pytest.approx(0.2)


@pytest.mark.slow
def test_an_answer_outside_learned_options_counts_in_full(answers, record):
    card = likeus.score(answers([1, 3, 5], "rating"), against=answers([1, 3, 7], "rating"))
    assert record(card.scores, "wasserstein")["value"] == pytest.approx(2 / 3 / 4)
    words = likeus.score(answers([*"abc"], "pick"), against=answers([*"abz"], "pick"))
    assert words.verdicts.select("metric", "value").rows() == [
        ("total_variation", pytest.approx(1 / 3))
    ]
    many = np.linspace(0, 1, 500)
    binned = likeus.score(answers(many, "slider"), against=answers(many + 0.5, "slider"))
    assert record(binned.scores, "wasserstein")["value"] == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize(
    ("ours", "theirs", "task", "more"),
    [
        ([1, 2, 3, 4, 5, 6, 7] * 2, [20, 60, 80], "rating", {}),
        ([0, 20, 50, 100] * 3, [0.2, 0.5, 0.5], "share", {}),
        (["yes", "no"], [1, 0, 1], "vote", {}),
        ([1, 2], ["no", "no", "no"], "count", {}),
        ([0, 50], [1, 5, 10], "dictator", {"seen_stakes": 10}),
        ([0, 50], [101, 500, 1000], "dictator", {}),
    ],
)
def test_other_scales_are_refused_with_their_rows(answers, ours, theirs, task, more):
    with pytest.raises(InputError, match="rows 1, 2, 3"):
        likeus.score(answers(ours, task), against=answers(theirs, task, **more))


def test_missing_answers_are_counted_and_scripts_left_out(answers):
    humans = answers([1, 2, 3, 4], condition=[*"aabb"])
    model = answers([1, 2, None, 4], condition=[*"aabb"], source="model")
    script = answers([9], condition="a", source="fixed:9")
    card = likeus.score(pl.concat([humans, model, script], how="diagonal"))
    assert card.proxies == ["model"]
    assert card.missing.select("condition", "asked", "missing").rows() == [("a", 2, 0), ("b", 2, 1)]


@pytest.mark.slow
def test_a_table_of_predictions(answers, record):
    humans = answers(["c", "d", "c", None], "prisoners-dilemma")
    predicted = humans.with_columns(
        options=pl.Series([["d", "c"]] * 4), probs=pl.Series([[0.2, 0.8], [0.4, 0.6]] * 2)
    ).reverse()
    for card in (likeus.score(humans, against=predicted), likeus.score(predicted)):
        loss = record(card.scores, "log_loss")
        assert loss["value"] == pytest.approx(-np.log([0.8, 0.4, 0.8]).mean())
        assert loss["baseline"] == pytest.approx(np.log(2))
        assert record(card.scores, "accuracy")["value"] == pytest.approx(2 / 3)
        assert record(card.scores, "brier")["value"] == pytest.approx((0.08 * 2 + 0.72) / 3)
        assert record(card.scores, "calibration_error")["value"] == pytest.approx(1 / 3)
        assert record(card.scores, "wasserstein")["conditioned"]


@pytest.mark.slow
def test_predictions_that_omit_an_answer_pay_for_it(answers, record):
    humans = answers([1, 2, 3], "rating")
    predicted = humans.with_columns(options=[1, 2], probs=[0.5, 0.5])
    for card in (likeus.score(humans, against=predicted), likeus.score(predicted)):
        expected = -np.log([0.5, 0.5, 1e-6]).mean()
        assert record(card.scores, "log_loss")["value"] == pytest.approx(expected)


@pytest.mark.slow
def test_the_command_writes_the_promised_json(answers, cli, tmp_path):
    humans, out = tmp_path / "mine.csv", tmp_path / "scores.json"
    answers([0, 20, 50]).rename({"person": "id", "choice": "gave"}).drop("task").write_csv(humans)
    answers([50, 50], source="[bold]model").write_csv(tmp_path / "model.csv")
    flags = ["--person", "id", "--choice", "gave", "--task", "dictator", "--proxy", "uniform"]
    status, shown, _ = cli(
        "score", humans, *flags, "--against", tmp_path / "model.csv", "--json", out
    )
    assert (status, "[bold]model" in shown) == (0, True)
    content = json.loads(out.read_text())
    key = ("proxy", "task", "role", "condition", "item", "metric")
    assert content["format"] == 1
    assert len({tuple(r[k] for k in key) for r in content["scores"]}) == len(content["scores"])
    assert all(r["low"] <= r["value"] <= r["high"] for r in content["scores"])
    for bad, cause in (
        (["--json", humans], "also an input"),
        (["--margin", "5"], "0.05"),
        (["--baseline", "x"], "no condition"),
    ):
        status, _, told = cli("score", humans, *flags, *bad)
        assert (status, cause in told) == (2, True)


def test_nothing_to_compare_is_explained(answers):
    with pytest.raises(InputError, match="nothing to compare"):
        likeus.score(answers([1]))
    with pytest.raises(InputError, match="no human answers"):
        likeus.score(answers([1], source="model"), proxy="uniform")
    with pytest.raises(InputError, match=r"answered bomb-risk, and people answered dictator"):
        likeus.score(answers([1]), against=answers([1], "bomb-risk"))


@pytest.mark.slow
def test_the_published_figures_for_gpt_4o(real_data):
    verdicts = likeus.score("moblab-joint").verdicts.sort("task", "role")
    published = [16.6, 25.6, 25.5, 28.2, 20.0, 11.3, 34.0]
    assert (100 * verdicts["value"]).to_list() == pytest.approx(published, abs=0.05)
    assert set(verdicts["verdict"]) == {"unlike people"}


@pytest.mark.parametrize("name", ["h.csv", "h.parquet"])
def test_recorded_answers_are_scored_without_reading_outcomes(answers, record, tmp_path, name):
    rows = answers([0, 50], outcome_ratio=[1.0, float("inf")])
    getattr(rows, f"write_{name[2:]}")(tmp_path / name)
    card = likeus.score(tmp_path / name, against=answers([50, 50], source="model"))
    assert record(card.scores, "wasserstein")["value"] == pytest.approx(0.25)
    with pytest.raises(InputError, match="infinite"):
        likeus.score(tmp_path / name, proxy="uniform")


@pytest.mark.parametrize(
    ("groups", "chains"), [("aabbaacc", [0, 1, 0, 2]), ("aabbabcc", [0, 0, 0, 1])]
)
def test_groups_join_people_into_chains(groups, chains):
    rows = pl.DataFrame({"group": list(groups), "weight": None})
    assert connected(rows, np.repeat(np.arange(4), 2)).tolist() == chains


@pytest.mark.slow
@pytest.mark.parametrize("choices", [[0, 100], [0, 100, 100, 0], [50, 0, 100, 90, 10]])
def test_no_interval_leaves_the_possible_range(answers, record, choices):
    arms = [("control", "treated")[place % 2] for place in range(len(choices))]
    people, others = (answers(given, condition=arms) for given in (choices, choices[::-1]))
    card = likeus.score(people, against={"others": others}, proxy="uniform")
    # A uniform guess shows no effect, so its gap is people's effect turned round.
    for proxy, reach in (("uniform", 1), ("others", 2)):
        gap = record(card.scores, "effect_gap", proxy=proxy)
        assert -reach - 1e-6 <= gap["low"] <= gap["value"] <= gap["high"] <= reach + 1e-6
    limits = card.effects.select("^(human|effect)_(low|high)$").to_numpy()
    assert np.abs(limits).max() <= 1
    assert np.abs(card.scores.filter(metric="mean_gap")["low", "high"].to_numpy()).max() <= 1


def test_of_two_options_the_affirmative_one_is_counted(answers):
    card = likeus.score(answers(["yes", "no", "yes", "yes"], task="poll"), proxy="uniform")
    assert card.means.select("measure", "human").rows() == [("share choosing yes", 0.75)]


def test_a_table_against_itself_is_noticed(answers):
    table = answers([0, 50, 20])
    card = likeus.score(table, against=table, margin=1)
    assert "the very same people" in card.warnings[0]
    assert card.verdicts["withheld"].to_list() == ["same people"]


def test_numbering_in_slices_agrees_with_numbering_at_once(monkeypatch):
    monkeypatch.setattr(clusters, "_SLICE", 7)
    rows = pl.DataFrame(np.random.default_rng(0).integers(4, size=(50, 2)), ["a", "b"])
    distinct = list(dict.fromkeys(rows.rows()))
    first, codes = clusters.numbered(rows, ["a", "b"])
    assert rows[first].rows() == distinct
    assert codes.tolist() == [distinct.index(row) for row in rows.rows()]
