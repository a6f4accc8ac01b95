"""People are scripted here from the papers' own formulas, with no use of likeus's models."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.optimize import brentq
from scipy.stats import binom, t

import likeus
from likeus.cli.main import main

FREE, CONDITIONAL, UNCONDITIONAL = (
    "free rider",
    "conditional cooperator",
    "unconditional cooperator",
)


def table(rows):
    return pl.DataFrame(rows, infer_schema_length=None).with_columns(pl.col("choice").cast(str))


def public_goods(kinds, rng):
    kinds, rows = np.reshape(kinds, (-1, 4)), []
    slope, others = rng.uniform(0.6, 1, kinds.shape), rng.uniform(8, 16, kinds.shape)
    for number in range(1, 11):
        matched = (slope * others + rng.normal(0, 1.5, kinds.shape)).round().clip(0, 20)
        given = np.select([kinds == FREE, kinds == UNCONDITIONAL], [0, 20], matched)
        others = (given.sum(axis=1, keepdims=True) - given) / 3
        rows += [
            {"person": i, "group": i // 4, "round": number, "task": "public-goods"}
            | {"choice": int(own), "outcome_others_mean": mean}
            for i, (own, mean) in enumerate(zip(given.flat, others.flat, strict=True))
        ]
    return table(rows)


def fehr_schmidt(own, other, alpha, beta):
    return own - alpha * max(other - own, 0) - beta * max(own - other, 0)


def allocations(alphas, betas, rng, noise=2):
    """Two price lists: an equal split of each size, against being behind and being ahead."""
    games = [(100, 160, x, x) for x in range(5, 120, 6)] + [
        (100, 0, x, x) for x in range(5, 105, 5)
    ]
    rows = []
    for person, tastes in enumerate(zip(alphas, betas, strict=True)):
        for a, b, c, d in games:
            gap = fehr_schmidt(a, b, *tastes) - fehr_schmidt(c, d, *tastes)
            rows.append(
                {"person": person, "task": "allocation"}
                | {"seen_self_x": a, "seen_other_x": b, "seen_self_y": c, "seen_other_y": d}
                | {"choice": "X" if gap + rng.logistic(0, noise) > 0 else "Y"}
            )
    return table(rows)


def thresholds(alphas):
    least = [next(s for s in range(51) if fehr_schmidt(s, 100 - s, a, 0) >= 0) for a in alphas]
    return once("ultimatum", least, role="responder")


def holt_laury(rs):
    def safe(p, r):
        a, b, c, d = (x ** (1 - r) / (1 - r) for x in (2, 1.6, 3.85, 0.1))
        return p * a + (1 - p) * b > p * c + (1 - p) * d

    return table(
        [
            {"person": i, "task": "holt-laury", "seen_chance": p, "choice": "BA"[int(safe(p, r))]}
            for i, r in enumerate(rs)
            for p in np.arange(1, 11) / 10
        ]
    )


def coin_tosses(lambdas):
    return table(
        [
            {"person": i, "task": "lottery", "seen_a": "[[1, 0]]"}
            | {"seen_b": json.dumps([[0.5, 60], [0.5, -loss]])}
            | {"choice": "B" if weight * loss < 60 else "A"}
            for i, weight in enumerate(lambdas)
            for loss in (12, 17, 22, 27, 33, 40, 50, 57, 70, 85)
        ]
    )


def once(task, choices, **same):
    return table([{"person": i, "task": task, "choice": c} | same for i, c in enumerate(choices)])


def figure(rows, trait, kind=None):
    summary = likeus.describe(rows, summary=True)
    return summary.filter(pl.col("type").eq_missing(kind), trait=trait).row(0, named=True)


def covers(told, truth):
    return ((told["low"].to_numpy() <= truth) & (truth <= told["high"].to_numpy())).mean()


@pytest.mark.slow
def test_cooperators_are_recovered_from_what_they_were_told_or_from_their_groups():
    rng = np.random.default_rng(0)
    kinds = rng.permutation([FREE] * 18 + [CONDITIONAL] * 30 + [UNCONDITIONAL] * 12)
    rows = public_goods(kinds, rng)
    told = likeus.describe(rows.drop("group"))
    assert set(told["trait"]) == {"cooperation"}
    assert (told["type"].to_numpy() == kinds).mean() >= 0.9
    assert likeus.describe(rows.drop("outcome_others_mean")).equals(told)
    assert figure(rows, "cooperation", FREE)["value"] == pytest.approx(0.3, abs=0.03)
    with pytest.warns(likeus.LikeusWarning, match="--group|could show none"):
        assert likeus.describe(rows.drop("outcome_others_mean", "group")).is_empty()


def test_giving_all_is_unconditional_only_where_others_gave_less():
    kinds = [UNCONDITIONAL] * 5 + [FREE] * 3
    words = likeus.describe(public_goods(kinds, np.random.default_rng(0)))["words"]
    assert words[0] == f"{UNCONDITIONAL} or {CONDITIONAL}"
    assert words[4] == UNCONDITIONAL


def test_strategies_in_the_repeated_dilemma_are_types():
    theirs = ["cooperate", "defect", "defect", "cooperate", "cooperate", "defect", "cooperate"]
    plays = [["defect"] * 7, ["cooperate", *theirs[:-1]], ["cooperate"] * 7]
    rows = [
        {"person": i, "task": "prisoners-dilemma", "round": n + 1}
        | {"choice": own[n], "outcome_other_choice": theirs[n]}
        for i, own in enumerate(plays)
        for n in range(7)
    ]
    assert list(likeus.describe(table(rows))["type"]) == [FREE, CONDITIONAL, UNCONDITIONAL]


def test_a_game_of_ones_own_shows_the_schedules_of_a_contribution_table(tmp_path):
    (tmp_path / "own.py").write_text(
        "import numpy as np\n"
        "from likeus import Options\n"
        "from likeus.games import Game, Move\n"
        "class Harvest(Game):\n"
        "    name = 'harvest'\n"
        "    roles = property(lambda self: ('early', 'late'))\n"
        "    stages = property(lambda self: [Move('taken', Options.span(0, 10), by='early'),\n"
        "                                    Move('reply', Options.span(0, 10), by='late')])\n"
        "    def payoffs(self, play):\n"
        "        taken = np.column_stack([play['taken'], play['reply']])\n"
        "        return taken + 0.75 * (20 - taken.sum(axis=1, keepdims=True))\n"
    )
    schedules = [lambda x: 10, lambda x: x, lambda x: 0, lambda x: max(x, 10 - x)]
    rows = [
        {"person": i, "role": "late", "seen_taken": x, "choice": takes(x)}
        for i, takes in enumerate(schedules)
        for x in range(11)
    ]
    told = likeus.describe(table(rows), task=f"{tmp_path / 'own.py'}:Harvest")
    types = told.filter(trait="cooperation")["words"]
    assert list(types) == [FREE, CONDITIONAL, UNCONDITIONAL, "hump-shaped"]


@pytest.mark.slow
def test_alpha_and_beta_are_recovered_from_allocations():
    rng = np.random.default_rng(1)
    alphas, betas = rng.uniform(0, 1.2, 40), rng.uniform(0, 0.8, 40)
    rows = allocations(alphas, betas, rng)
    told = likeus.describe(rows)
    for trait, truth in {"alpha": alphas, "beta": betas}.items():
        own = told.filter(trait=trait)
        assert np.abs(own["value"].to_numpy() - truth).mean() < 0.6 * truth.std()
        assert covers(own, truth) >= 0.85


def test_a_responders_threshold_gives_alpha_and_not_beta():
    alphas = np.array([0.1, 0.5, 1, 2])
    told = likeus.describe(thresholds(alphas))
    assert set(told["trait"]) == {"alpha"}
    assert told["value"].to_numpy() == pytest.approx(alphas, rel=0.2)


@pytest.mark.slow
def test_a_dictator_game_gives_the_side_of_beta_and_only_bounds_on_its_mean():
    rows = once("dictator", [0] * 70 + [50] * 30)
    summary = likeus.describe(rows, summary=True)
    assert set(summary["trait"]) == {"beta"}
    mean, _, fair = summary.rows(named=True)
    assert mean["value"] is None
    assert mean["low"] < 0.3 * 0.5 < 0.7 * 0.49 + 0.3 * 0.98 < mean["high"]

    # Where each type is plain to see, the interval is the binomial likelihood ratio's.
    def excess(p):
        return 2 * (binom.logpmf(30, 100, 0.3) - binom.logpmf(30, 100, p)) - t.ppf(0.975, 99) ** 2

    expected = [0.3, brentq(excess, 0.01, 0.3), brentq(excess, 0.3, 0.99)]
    assert [fair["value"], fair["low"], fair["high"]] == pytest.approx(expected, abs=0.006)


@pytest.mark.slow
def test_groups_of_alike_people_widen_the_interval():
    rows = once("dictator", [0] * 40 + [50] * 40)
    kind = "prefers an equal split to a lead"
    alone, grouped = (
        figure(each, "beta", kind)
        for each in (rows, rows.with_columns(group=pl.col("person") // 8))
    )
    assert grouped["high"] - grouped["low"] > 2.5 * (alone["high"] - alone["low"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "choices"),
    [("beauty-contest", [85, 33, 22, 15, 6]), ("11-20-request", [20, 19, 18, 17, 14])],
)
def test_levels_are_those_of_the_papers(task, choices):
    told = likeus.describe(once(task, choices))
    assert set(told["trait"]) == {"level"}
    assert list(told["value"]) == [0, 1, 2, 3, 4]


@pytest.mark.slow
def test_levels_in_guessing_games_follow_the_iterated_targets():
    def guess(level, own, other):
        if not level:
            return (own[0] + own[1]) / 2
        return min(max(own[2] * guess(level - 1, other, own), own[0]), own[1])

    seats = [(100, 900, 0.5), (100, 500, 0.7), (300, 900, 1.3), (100, 900, 0.7)]
    names = [f"seen_{who}{name}" for who in ("", "other_") for name in ("low", "high", "target")]
    rows = [
        {"person": level, "task": "guessing", "role": "first", "episode": game}
        | dict(zip(names, own + other, strict=True))
        | {"choice": round(guess(level, own, other))}
        for level in (1, 2, 3)
        for game, (own, other) in enumerate(zip(seats, seats[1:] + seats[:1], strict=True))
    ]
    assert list(likeus.describe(table(rows))["type"]) == ["level 1", "level 2", "level 3"]


def test_later_rounds_say_nothing_of_the_level():
    first = once("beauty-contest", [33, 22], round=1)
    both = pl.concat([first, once("beauty-contest", [3, 3], round=2)])
    assert likeus.describe(both).equals(likeus.describe(first))


def test_crra_falls_in_the_ranges_of_holt_and_laury():
    told = likeus.describe(holt_laury([-0.3, 0.01, 0.3, 0.55, 0.8, 1.2]))
    assert set(told["trait"]) == {"crra"}
    edges = np.array([-0.49, -0.15, 0.15, 0.41, 0.68, 0.97, 1.37])
    assert list(np.searchsorted(edges, told["value"])) == [1, 2, 3, 4, 5, 6]
    assert list(told["type"][:3]) == ["risk-seeking", "risk-neutral", "risk-averse"]


def test_boxes_opened_give_crra():
    # The best number of boxes is 100 (1 - r) / (2 - r).
    told = likeus.describe(once("bomb-risk", [60, 50, 33]))
    assert told["value"].to_numpy() == pytest.approx([-0.5, 0, 0.5], abs=0.05)


@pytest.mark.slow
def test_coin_tosses_give_lambda_and_not_crra():
    lambdas = np.array([1, 1.6, 2.5, 3.2])
    told = likeus.describe(coin_tosses(lambdas))
    assert set(told["trait"]) == {"lambda"}
    assert told["value"].to_numpy() == pytest.approx(lambdas, rel=0.1)
    assert covers(told, lambdas) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "rows",
    [
        once("public-goods", [0, 20]),
        once("prisoners-dilemma", ["cooperate", "defect"]),
        once("ultimatum", [50, 30], role="proposer"),
        once("ultimatum", [50, 30], role="proposer", seen_response="answer"),
        once("second-price-auction", [50, 30], seen_value=40),
        once("sooner-later", ["sooner", "later"]),
        once("lottery", "AB", seen_a="[[1, -30]]", seen_b="[[0.8, -40], [0.2, 0]]"),
        once("lottery", "AB", seen_a="[[1, 10]]", seen_b="[[0.5, 20], [0.5, 90]]"),
    ],
)
def test_nothing_is_said_where_the_choice_could_show_nothing(rows):
    with pytest.warns(likeus.LikeusWarning, match="could show none"):
        assert likeus.describe(rows).is_empty()


@pytest.mark.slow
def test_the_minds_own_parameters_are_given_only_where_they_could_show():
    rows = public_goods([UNCONDITIONAL] * 4, np.random.default_rng(0))
    told = likeus.describe(rows, parameters=True)
    assert len(told)
    assert not told["words"].str.contains("loner|risk|loss|patien").any()


@pytest.mark.slow
def test_the_command_writes_people_and_prints_the_sample(tmp_path, capsys):
    holt_laury([0.01, 0.55, 0.55, 0.55]).write_csv(path := tmp_path / "pilot.csv")
    main(["describe", str(path), "--out", str(tmp_path / "people.csv")])
    written = pl.read_csv(tmp_path / "people.csv")
    assert written.columns[:6] == ["person", "trait", "value", "low", "high", "words"]
    assert any("risk-averse" in x and "75%" in x for x in capsys.readouterr().out.splitlines())
