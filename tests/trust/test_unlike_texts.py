import warnings

import pytest

import likeus


@pytest.mark.slow
@pytest.mark.parametrize("proxy", ["population", "auto"])
def test_rows_are_marked_by_the_texts_that_the_population_was_fitted_on(proxy):
    with warnings.catch_warnings(action="ignore"):
        pilot = likeus.simulate("persuasion", people=4, set={"reviews": "generated"})
        pilot = pilot.select("person", "task", "round", "choice", "^seen_(positive|negative)$")
        fitted = likeus.fit(pilot, proxy, prior="none")
        asked = pilot.head(2).drop("choice").with_columns(choice=None)
        asked[1, "seen_positive"] = "zxq vbn " * 80
        marks = likeus.predict(asked, fitted)
    assert marks["task_validated"].to_list() == [True, False]
    assert "unlike those in the data" in marks["beyond_pilot"][1]
