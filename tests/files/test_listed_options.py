import polars as pl
import pytest

import likeus

STUDY = """[[tasks]]
name = "t"
[[tasks.items]]
name = "region"
kind = "categorical"
text = "Which region?"
options = ["NA", "EU"]
"""


@pytest.mark.slow
def test_commands_and_fitted_proxies_keep_an_option_that_the_study_lists(tmp_path):
    (study := tmp_path / "s.toml").write_text(STUDY)
    table = pl.DataFrame({"person": [1, 2, 3], "choice": ["NA", "EU", "NA"]})
    fitted = likeus.fit(table, "base-rate", study=study)
    predicted = likeus.predict(table, fitted)
    assert predicted["choice"].to_list() == ["NA", "EU", "NA"]
    assert predicted["probs"][0][0] > 0.5
