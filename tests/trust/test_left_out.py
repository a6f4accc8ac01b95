import numpy as np
import polars as pl
import pytest

from likeus.core.errors import InputError
from likeus.scoring.left_out import LeftOut, coverage

NEW = {"task": "new", "role": None, "item": None, "ordered": True, "repeated": False}


@pytest.mark.slow
@pytest.mark.parametrize("between", [0, 0.3, 0.7])
def test_both_kinds_of_interval_cover_left_out_families(problems, written, between):
    found = pl.concat(coverage(written(problems(seed, between=between))) for seed in range(12))
    assert 0.92 < found["distance_covered"].mean() < 0.99
    assert 0.93 < found["effect_covered"].mean() < 0.995


def test_a_family_has_no_part_in_its_own_range(problems, written):
    odd = [
        p | {"distance": 0.8, "observed": float(p["predicted"] < 0.5)}
        if p["family"] == "f11"
        else p
        for p in problems(0)
    ]
    found = coverage(written(odd)).filter(family="f11").row(0, named=True)
    assert (found["problems"], found["distance_covered"]) == (300, 0)
    assert found["effect_covered"] < 0.6


def test_known_errors_are_recovered(problems, written):
    record = LeftOut.read(written(problems(0, [60] * 30, between=0, shrink=1)))
    # A gamma's mean and quantiles, and the difference of two normal errors.
    assert record.distance(NEW) == pytest.approx((0.1, 0.027, 0.219), abs=0.015)
    assert record.effect == pytest.approx((1.96 * 0.04 * np.sqrt(2), 0), abs=0.02)


def test_the_error_of_an_effect_grows_with_its_size(problems, written):
    assert LeftOut.read(written(problems(0, shrink=0.3))).effect.growth > 0.7


def test_a_large_family_counts_as_one(problems, written):
    easy = [p | {"distance": 0.01} if p["family"] == "f11" else p for p in problems(0, between=0)]
    assert LeftOut.read(written(easy)).distance(NEW).mean > 0.07


def test_a_feature_is_used_only_where_it_helps(problems, written):
    def means(records, name):
        record = LeftOut.read(written(records, name))
        return [record.distance(NEW | {"ordered": side}).mean for side in (True, False)]

    plain = problems(1, between=0.1)
    assert len(set(means(plain, "plain.json"))) == 1
    apart = [p | {"distance": p["distance"] / 5} if p["ordered"] else p for p in plain]
    assert means(apart, "apart.json") == pytest.approx([0.02, 0.1], rel=0.25)


def test_a_games_own_record_can_only_raise_its_error(problems, written):
    own = {"t0": 0.6, "t1": 0.0}
    records = [p | {"distance": own.get(p["task"], p["distance"])} for p in problems(0)]
    record = LeftOut.read(written(records))
    assert record.distance(NEW | {"task": "t0"})[::2] == pytest.approx((0.6, 0.6))
    assert record.distance(NEW | {"task": "t1"}) == record.distance(NEW)


def test_stages_are_not_compared_and_named_problems_are(problems, written):
    records = problems(0, [4, 10])
    staged = [p | {"item": "punish" if n % 2 else None} for n, p in enumerate(records[:4])]
    named = [p | {"item": str(n)} for n, p in enumerate(records[4:])]
    assert coverage(written(staged + named))["pairs"].to_list() == [2, 45]


@pytest.mark.parametrize("sizes", [[], [50, 50]])
def test_too_few_families_give_no_figure(problems, written, sizes):
    record = LeftOut.read(written(problems(0, sizes)))
    assert (record.distance(NEW), record.effect) == (None, None)


@pytest.mark.parametrize("wrong", [{"distance": 9}, {"observed": None}, {"ordered": "yes"}])
def test_a_bad_record_is_refused(problems, written, wrong):
    with pytest.raises(InputError, match="not a record"):
        coverage(written([p | wrong for p in problems(0, [3])]))
