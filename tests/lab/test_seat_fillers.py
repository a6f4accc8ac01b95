import pytest

import likeus

pytestmark = pytest.mark.slow
DILEMMA = '[[tasks]]\nname = "prisoners-dilemma"\nrounds = 1\n[lab]\n'


def test_a_proxy_that_filled_seats_is_scored_once(serve):
    lab = serve(f'{DILEMMA}partners = "proxy"')
    lab.join().finish()
    rows = lab.rows()
    assert rows["source"].to_list() == ["human", "population"]
    card = likeus.score(rows, proxy="population", people=20)
    assert set(card.scores["proxy"]) == {"population"}
    assert any("filled beside people" in line for line in card.methods)
    assert set(likeus.score(rows).scores["proxy"]) == {"population"}


def test_a_missed_deadline_still_counts_towards_a_condition(serve):
    lab = serve(f"{DILEMMA}answer_seconds = 0.01")
    slow, _ = lab.join().proceed(), lab.join().proceed()
    slow.view(lambda view: view["phase"] == "replaced")
    slow.finish()
    assert lab.lab.store.people.count_by_arm(active_since=float("inf")) == {0: 1}
