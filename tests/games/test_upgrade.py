"""Files that release d9cd1d7 wrote, beside its predictions (scripts/release_fixtures.py)."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from autograd.test_util import check_grads

import likeus
from likeus.core.errors import InputError, LikeusWarning
from likeus.domains.games.minds.upgrade import convert, fitting
from likeus.domains.games.minds.upgrade.release import ReleaseProbes, table
from likeus.engine.standin import StandIn
from likeus.files import archive

pytestmark = pytest.mark.slow

RELEASE = Path(__file__).with_name("release")


def gaps(name):
    """For each row, the new chances less the old, and whether the person has no history."""
    rows = pl.read_parquet(RELEASE / f"{name}.parquet")
    opened = StandIn.load(RELEASE / f"{name}.likeus")
    decisions = opened.read(rows.drop("probs"))
    pairs = zip(opened.predict(decisions)["probs"], rows["probs"], strict=True)
    return [new.to_numpy() - old.to_numpy() for new, old in pairs], decisions.past.lengths == 0


def distance(gap):
    return 100 * np.abs(gap.cumsum()).sum() / max(len(gap) - 1, 1)


def edited(folder, **changes):
    content = archive.unpack(RELEASE / "stag-hunt.likeus", "old")
    content["proxy"]["state"]["mixtures"]["games"] |= changes
    archive.save(folder / "edited.likeus", content)
    return folder / "edited.likeus"


def test_the_shipped_population_stays_close_in_each_of_its_games():
    assert max(map(distance, gaps("shipped")[0])) < 3


@pytest.mark.parametrize(("name", "game"), [("stag-hunt",) * 2, ("hybrid", "prisoners-dilemma")])
def test_a_repeated_pilot_stays_close_as_a_whole_and_its_user_is_told_of_the_rest(name, game):
    with pytest.warns(LikeusWarning, match=rf"more than 3% off in {game} .* person's history"):
        each, first = gaps(name)
    distances = np.array(list(map(distance, each)))
    assert distance(np.mean(each, axis=0)) < 3
    # Single moves miss the aim of 3. These bounds only keep them from getting worse.
    assert distances[first].max() < 10
    assert distances[~first].mean() < 6


def test_a_file_with_no_games_opens_unchanged(recwarn):
    assert max(map(distance, gaps("survey")[0])) < 0.1
    assert not [w for w in recwarn if "converted" in str(w.message)]


def test_the_user_is_told_where_it_is_not_close():
    with pytest.warns(LikeusWarning, match=r"more than 3% off in matrix \("):
        StandIn.load(RELEASE / "matrix.likeus")


def test_a_game_of_the_users_own_is_said_to_be_unchecked(tmp_path, monkeypatch):
    two = {game: table()["games"][game] for game in ("dictator", "stag-hunt")}
    monkeypatch.setitem(table(), "games", two)
    monkeypatch.setattr(fitting, "STEPS", 5)
    with pytest.warns(LikeusWarning, match="in wages cannot be checked"):
        StandIn.load(edited(tmp_path, tasks=["wages"]))


def test_it_is_converted_once_and_always_alike(tmp_path, monkeypatch):
    def minds(cache):
        monkeypatch.setenv("LIKEUS_CACHE", str(tmp_path / cache))
        return StandIn.load(RELEASE / "stag-hunt.likeus").proxy.mixtures["games"].scores

    monkeypatch.setattr(fitting, "STEPS", 5)
    first = minds("one")
    (tmp_path / "a file").touch()
    assert np.array_equal(first, minds("a file"))
    next((tmp_path / "one/converted").iterdir()).write_text("damaged")
    assert np.array_equal(first, minds("one"))
    monkeypatch.setattr(convert, "convert", None)
    assert np.array_equal(first, minds("one"))


def test_a_converted_population_plays_and_serves_as_a_prior(tmp_path):
    old, new = RELEASE / "stag-hunt.likeus", tmp_path / "new.likeus"
    rows = likeus.simulate("stag-hunt", old, people=20).with_columns(source=pl.lit("human"))
    likeus.fit(rows, "population", prior=old, out=new)
    assert likeus.simulate("cournot", new, people=20).height >= 20


def test_damaged_old_minds_are_refused(tmp_path):
    with pytest.raises(InputError, match="damaged: its minds or their weights"):
        StandIn.load(edited(tmp_path, weights=np.ones(3)))


@pytest.mark.parametrize("game", table()["games"])
def test_todays_rules_read_every_probe(game):
    probes = ReleaseProbes.of(game)
    assert np.array_equal(probes.decisions.order, np.arange(len(probes.bins)))
    assert probes.usual.any()
    assert (probes.held_out & (probes.decisions.past.lengths == 0)).any()


def test_the_product_of_cues_and_weights_has_the_right_gradient():
    random = np.random.default_rng(0)
    cues, weights = random.normal(size=(3, 4, 5)), random.normal(size=(6, 5))
    for rows in (None, np.array([2, 0, 2, 2])):
        check_grads(fitting._weighed, 3, modes=["rev"], order=1)(slice(2, 4), cues, rows, weights)
