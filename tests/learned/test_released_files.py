"""Files that release d9cd1d7 wrote, beside its predictions (scripts/release_table_fixtures.py)."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import likeus
from likeus.engine.standin import StandIn

pytestmark = pytest.mark.slow

RELEASE = Path(__file__).with_name("release")
PROXIES = ["types", "population", "learned", "auto"]


@pytest.mark.parametrize("proxy", PROXIES)
def test_a_released_file_predicts_as_it_did_and_again_once_saved_anew(proxy, tmp_path):
    rows = pl.read_parquet(RELEASE / "predicted.parquet")
    released, anew = RELEASE / f"{proxy}.likeus", tmp_path / "anew.likeus"
    StandIn.load(released).save(anew)
    for path in (released, anew):
        found = likeus.predict(rows.drop(PROXIES), path)["probs"]
        assert np.concatenate(found) == pytest.approx(np.concatenate(rows[proxy]), abs=1e-6)
