import numpy as np
import polars as pl
import pytest

import likeus
from likeus.core.seeding import keyed
from likeus.domains.staghunt.proxies.planner import best_moves, stag_margin
from likeus.domains.staghunt.rules.question import StagOrHare
from likeus.domains.staghunt.rules.task import GridStagHunt
from likeus.domains.staghunt.rules.world import ground_of


def test_a_stag_takes_two_and_the_first_to_arrive_can_wait(game):
    match, play = game(layout="b1 e1 c1 a5 e5")
    assert play("right", "left")["outcome_payoff"].to_list() == [0, 0]
    outcomes = play("stay", "left")
    assert outcomes["outcome_payoff"].to_list() == [5, 5]
    assert outcomes["outcome_other_move"].to_list() == ["left", "stay"]
    assert match.finished


def test_a_hare_takes_one_who_then_leaves_the_field(game):
    match, play = game(layout="a4 e3 c1 a5 e5", hare_reward=2)
    assert play("down", "down")["outcome_payoff"].to_list() == [2, 0]
    row = match.turn.row(0, named=True)
    assert (match.turn.height, row["role"]) == (1, "purple")
    assert (row["seen_other1_down"], row["seen_hare1_down"], row["seen_hare2_down"]) == (
        None,
        None,
        1,
    )
    assert play("down")["outcome_hare"].to_list() == [1]
    assert match.finished


def test_two_of_three_hunters_share_a_stag(game):
    _, play = game(hunters=3, layout="b1 e5 d1 c1 a5 a4")
    assert play("right", "stay", "left")["outcome_stag"].to_list() == [1, 0, 1]


def test_only_possible_moves_are_offered(game):
    match, _ = game(preset="crowd", walls="e2", layout="a1 e1 c3")
    offered = [match.option_sets[code].labels for code in match.option_set]
    assert offered == [("down", "right"), ("left", "stay")]


def test_distances_go_around_walls():
    assert ground_of(3, "b1 b2").steps[0, 2] == 6


def test_nothing_out_of_sight_reaches_the_row_the_words_or_the_board(game):
    match, _ = game(sight=2, layout="a1 e5 a3 b1 e1", walls="c3")
    row = match.turn.row(0, named=True)
    board = match.task.board(row)
    shown = [(piece["label"], piece["row"], piece["column"]) for piece in board["pieces"]]
    assert shown == [("blue hunter", 0, 0), ("stag", 2, 0), ("hare", 0, 1)]
    assert (len(board["hidden"]), board["walls"]) == (19, [(2, 2)])
    assert board["keys"] == {"ArrowDown": "down", "ArrowRight": "right", " ": "stay"}
    assert row["seen_other1_down"] is None
    assert "seen_layout" not in row
    assert "Purple is not in sight" in match.task.question(row)


def test_directions_are_told_only_to_one_who_must_move(game):
    match, _ = game(layout="a1 e1 c3 a2 e5")
    assert match.task.question(match.turn.row(0, named=True)) == (
        "Round 1. From you, the stag is 4 steps away (2 down and 2 right) and the nearest hare is "
        "1 step away (1 down). Purple is 4 steps away (4 right). From purple, the stag is 4 steps "
        "away and the nearest hare is 4 steps away. Which way do you move?"
    )
    asked = StagOrHare(layouts=("a1 e1 c3 a2 e5",)).question({"item": "1"})
    assert "the stag is 4 steps away and the nearest hare is 1 step away." in asked


def test_moving_prey_stays_on_open_cells_and_comes_back():
    values = {"preset": "crowd", "walls": "b2 c2 d4", "hare_roam": 1, "rounds": 15, "stags": 2}
    rows = likeus.simulate("stag-hunt-grid", "uniform", people=20, set=values)
    task = GridStagHunt(**values)
    scenes = task.scenes(rows)
    assert rows.height == 20 * 15
    assert np.isin(scenes, task.ground.open).all()
    assert (np.diff(scenes[:15, -1]) != 0).mean() > 0.5


def test_a_game_does_not_depend_on_the_rest_of_its_batch():
    task, keys = GridStagHunt(), keyed(3, np.arange(9))
    assert (task.start(keys)["cells"][4:] == task.start(keys[4:])["cells"]).all()


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"walls": "a3 b3 c3 d3 e3"}, "cut the field in two"),
        ({"walls": "f1"}, "from a1 to e5"),
        ({"layout": "a1", "walls": "a1"}, "on a wall"),
        ({"layout": "a1 a2 a3 a4 a5 b1"}, "6 cells for 5 pieces"),
        ({"size": 3, "hares": 6}, "no room"),
        ({"preset": "crowd", "stag_roam": 0.9}, "more than 1"),
    ],
)
def test_a_field_that_cannot_be_played_is_refused(values, cause):
    with pytest.raises(likeus.InputError, match=cause):
        GridStagHunt.parse(values, "here")


def test_a_row_off_the_field_is_refused():
    rows = likeus.simulate("stag-hunt-grid", "planner", people=2).head(1)
    with pytest.raises(likeus.InputError, match="open cell"):
        likeus.predict(rows.with_columns(seen_stag1_right=9), "planner")
    with pytest.raises(likeus.InputError, match="row 1: seen_row and seen_col"):
        likeus.predict(rows.with_columns(seen_row=7), "planner")


def test_only_games_with_a_script_can_be_replayed():
    def replay(partner):
        return GridStagHunt().replay(pl.DataFrame({"role": ["blue"], "condition": [partner]}))

    assert replay("closest").partner == "closest"
    assert replay("ddqn") is None


def test_the_planner_on_a_case_worked_by_hand():
    task = GridStagHunt()
    scenes = np.array([task.cells_of("a1 e1 c3 a2 e3"), task.cells_of("a1 e1 c3 a2 e2")])
    stag = 5 * 0.7**4
    together, apart = (stag - 0.7) * (stag - 0.49), 0.7 * 0.49
    margins = stag_margin(task.rules, task.ground, scenes)
    assert margins[0] == pytest.approx((together - apart) / (together + apart))
    assert margins[0] > 0 > margins[1]
    moves = best_moves(task.rules, task.ground, scenes)
    assert moves.tolist() == [[0, 0.5, 0, 0.5, 0], [0, 1, 0, 0, 0]]


def test_the_layouts_run_from_the_stag_through_doubt_to_a_hare():
    task = StagOrHare()
    margins = stag_margin(task.rules, task.ground, task.cells)
    assert (np.diff(margins) < 0).all()
    assert margins[0] > 0.9 > 0.15 > abs(margins).min()
    answers = likeus.simulate("stag-or-hare", "planner", people=1)["choice"].to_list()
    assert answers == ["stag"] * 8 + ["hare"] * 7
