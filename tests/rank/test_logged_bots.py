import numpy as np
import polars as pl
import pytest

import likeus

OFFERS = [f"This month we have offer {number} for you" for number in range(9)]


def row_of(table, agent):
    return table.filter(pl.col("agent") == agent).row(0, named=True)


def two_bots(first="old", **columns):
    """The first bot has the fewest rows."""
    random = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "person": np.arange(120),
            "task": "offer",
            "condition": [first] * 40 + ["new"] * 80,
            "seen_message": random.choice(OFFERS, 120),
            "choice": random.choice(["yes", "no"], 120),
        }
    ).with_columns(**columns)


@pytest.mark.parametrize(
    ("log", "expected"), [(two_bots(), "old"), (two_bots("Control").reverse(), "Control")]
)
def test_the_baseline_is_the_control_or_the_first_condition(log, expected):
    assert likeus.rank(log).filter("baseline")["agent"].item() == expected


def test_the_baseline_is_the_studys_first_condition_whoever_came_first(tmp_path):
    study = tmp_path / "study.toml"
    study.write_text(
        '[[tasks]]\nname = "prisoners-dilemma"\nrounds = 2\n'
        '[[conditions]]\nname = "tit-for-tat"\nplayers = ["proxy", "tit-for-tat"]\n'
        '[[conditions]]\nname = "grim"\nplayers = ["proxy", "grim"]\n'
    )
    rows = likeus.simulate(study, proxy="uniform", people=20).filter(source="uniform")
    log = rows.drop("source").sort("condition", maintain_order=True)
    table = likeus.rank(log, ["grim", "tit-for-tat"], study=study)
    assert table.filter("baseline")["agent"].item() == "tit-for-tat"


def test_people_who_met_do_not_count_as_independent():
    # The new bot's two groups accept 10% and 90% of the time, so its rate could be anything.
    group = pl.col("person") // 40
    accepts = (pl.col("person") % 10 == 0) ^ (group == 2)
    log = two_bots(group=group, choice=accepts.replace_strict({True: "yes", False: "no"}))
    table = likeus.rank(log)
    new = row_of(table, "new")
    assert new["acceptance_low"] < 0.1 < 0.9 < new["acceptance_high"]
    assert row_of(table, "old")["acceptance_low"] is None


def test_one_group_gives_estimates_and_no_interval(cli, tmp_path):
    log = two_bots(condition=pl.lit("only"), group=1)
    row = likeus.rank(log).row(0, named=True)
    assert row["acceptance"] == pytest.approx((log["choice"] == "yes").mean())
    assert row["acceptance_low"] is row["acceptance_high"] is None
    log.write_csv(tmp_path / "log.csv")
    assert cli("rank", tmp_path / "log.csv")[0] == 0
