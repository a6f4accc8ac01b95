import pytest

import likeus
from likeus import rl

pytest.importorskip("sb3_contrib")


@pytest.mark.slow
def test_a_trained_expert_is_heeded_more_than_one_who_shows_any_review(tmp_path):
    values, file = {"reviews": "generated", "rounds": 2, "target": 2}, tmp_path / "expert.likeus"
    rl.train("persuasion", set=values, steps=16_000, out=file)
    (tmp_path / "own.py").write_text("def any_review(view):\n    return 0\n")
    went = [
        (likeus.simulate("persuasion", set=values | {"expert": own})["choice"] == "go").mean()
        for own in (str(file), f"{tmp_path / 'own.py'}:any_review")
    ]
    assert went[0] > went[1] + 0.05, went
