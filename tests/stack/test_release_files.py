"""Files that scripts/release_stack_fixtures.py had the release write, with its predictions."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import likeus
from likeus.engine.standin import StandIn
from likeus.files import archive

RELEASE = Path(__file__).parent / "release"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["auto", "corrected", "corrected-prior", "corrected-personas"])
def test_a_released_file_predicts_as_it_did_and_can_be_saved_again(name, tmp_path):
    table = pl.read_parquet(RELEASE / f"{name}.parquet")
    StandIn.load(RELEASE / f"{name}.likeus").save(again := tmp_path / "again.likeus")
    for file in (RELEASE / f"{name}.likeus", again):
        found = likeus.predict(table.drop("probs"), file)["probs"]
        assert np.concatenate(found) == pytest.approx(np.concatenate(table["probs"]), abs=1e-6)


@pytest.mark.slow
def test_a_released_correction_plays_as_it_predicts():
    played = likeus.simulate("taste", RELEASE / "corrected.likeus", people=1500)
    cell = played.filter(item="q0", condition="a")
    probs = likeus.predict(cell.head(1), RELEASE / "corrected.likeus")["probs"][0].to_numpy()
    shares = np.bincount(cell["choice"].cast(pl.Int64), minlength=len(probs)) / len(cell)
    assert shares == pytest.approx(probs, abs=0.06)


def test_weights_that_do_not_sum_to_one_are_refused(tmp_path):
    content = archive.unpack(RELEASE / "corrected.likeus", "old")
    content["proxy"]["state"]["blends"]["taste"]["weights"][0] += 0.5
    archive.save(tmp_path / "edited.likeus", content)
    with pytest.raises(likeus.InputError, match="weights are out of range"):
        StandIn.load(tmp_path / "edited.likeus")
