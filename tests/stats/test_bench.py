import json

import pytest


def figures(cli, tmp_path, *flags):
    status, _, err = cli("bench", "llm", "--quick", "--json", tmp_path / "llm.json", *flags)
    assert status == 0, err
    found = json.loads((tmp_path / "llm.json").read_text())["figures"]
    return {figure["name"]: figure for figure in found}


@pytest.mark.slow
def test_good_predictions_narrow_simulated_intervals(cli, tmp_path):
    found = figures(cli, tmp_path, "--part", "estimate")
    name = "{} predictions, 100 an arm: greatest width over that of people alone"
    assert found[name.format("Good")]["value"] < 0.9
    assert found[name.format("Misleading")]["value"] == pytest.approx(1)


@pytest.mark.slow
def test_calibration_brings_a_models_answers_closer_in_games(cli, tmp_path, real_data):
    found = figures(cli, tmp_path, "--part", "personas")
    plain, personas = found["GPT-4o, calibrated"], found["GPT-4o with personas, calibrated"]
    assert plain["beside"]["raw"] == pytest.approx(23, abs=0.5)
    assert plain["value"] < 0.6 * plain["beside"]["raw"]
    assert personas["value"] < min(personas["beside"].values())


@pytest.mark.slow
def test_pilots_are_measured_beside_the_pilot_alone(cli, tmp_path, real_data):
    found = figures(cli, tmp_path, "--part", "pilots", "--proxy", "base-rate")
    for figure in found.values():
        assert figure["value"] == pytest.approx(figure["beside"]["the pilot alone"], rel=0.5)
    assert len(found) == 2


def test_the_report_may_not_replace_the_figures(cli, tmp_path):
    both = tmp_path / "out"
    status, _, told = cli("bench", "llm", "--part", "estimate", "--json", both, "--report", both)
    assert (status, "its own file" in told) == (2, True)
