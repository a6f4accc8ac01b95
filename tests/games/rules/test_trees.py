"""Games that are given as data: trees and tables in TOML, and Gambit's files."""

import itertools
import json
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import likeus

POKER = Path(__file__).with_name("poker.efg")
SIGNALS = """
[[tasks]]
name = "tree"
player_names = ["charity", "seller", "buyer"]

[tasks.nodes]
nature = { chance = { good = "1/4", bad = 0.75 }, moves = { good = "good", bad = "bad" } }
good = { player = "seller", moves = { 10 = "g", 5 = [9, 0, 0] } }
bad = { player = "seller", moves = { 10 = "b", 5 = [9, 1, 0] } }
g = { player = "buyer", information = "offered", moves = { buy = [9, 2, 3], leave = [9, 0, 0] } }
b = { player = "buyer", information = "offered", moves = { buy = [9, 4, -5], leave = [9, 0, 0] } }
"""
END = {"player": "first", "moves": {"a": [0, 0], "b": [1, 1]}}
TWO = 'EFG 2 R "" { "A" "B" }\n'


def written(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def test_a_tree_in_toml_plays_and_its_rows_say_which_it_is(tmp_path):
    study, out = written(tmp_path, "study.toml", SIGNALS), tmp_path / "rows.csv"
    rows = likeus.simulate(study, "uniform", people=4000, out=out)
    sellers, buyers = rows.filter(role="seller"), rows.filter(role="buyer")
    assert (sellers["item"] == "good").mean() == pytest.approx(0.25, abs=0.03)
    assert set(sellers.filter(choice="5").select("item", "outcome_payoff").rows()) == {
        ("good", 0),
        ("bad", 1),
    }
    assert set(buyers.filter(choice="buy")["outcome_payoff"]) == {3, -5}
    assert buyers.select("item", "^seen_.*$").n_unique() == 1
    options = likeus.predict(out, "uniform").filter(role="buyer")["options"]
    assert options[0].to_list() == ["buy", "leave"]


def test_a_player_is_told_only_what_their_information_set_holds(game):
    poker = game(POKER)
    assert "chance chose king" in poker.question({"role": "Ann", "item": "has king"})
    assert poker.question({"role": "Bob"}) == "You know that Ann chose bet. What do you choose?"


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([1], "must be a table of nodes"),
        ({"n": {"player": "first"}}, "'moves' is missing"),
        ({"n": END | {"players": "x"}}, "Did you mean 'player'"),
        ({"n": END | {"player": "frist"}}, "Did you mean 'first'"),
        ({"n": {"moves": END["moves"]}}, "either a 'player' or 'chance'"),
        ({"n": END | {"moves": {}}}, "needs 'moves'"),
        ({"n": END | {"moves": {"a": [1]}}}, "a payoff for each of first, second"),
        ({"n": END | {"moves": {"a": "nxt"}}, "next": END}, "Did you mean 'next'"),
        ({"n": END | {"moves": {"a": "n"}}}, "already in the tree"),
        ({"n": END, "m": END}, "no move leads to 'm'"),
        ({"n": {"chance": {"a": 0.5}, "moves": {"a": "m"}}, "m": END}, "sum to 1"),
        ({"n": {"chance": {"b": 1}, "moves": {"a": "m"}}, "m": END}, "a chance for each"),
        ({"n": {"chance": {"a": 1}, "moves": {"a": [0, 0]}}}, "before anyone has moved"),
        (
            {"n": END | {"moves": {"x": "m"}}, "m": END | {"information": "n"}},
            "same player and the same moves",
        ),
        (
            {"n": END | {"moves": {"a": "m", "b": [0, 0]}}, "m": END | {"information": "n"}},
            "one order in time",
        ),
        ({"n": END | {"moves": {f"m{n}": [0, 0] for n in range(2001)}}}, "2,000 endings"),
        (
            {"n": END | {"moves": {f"m{n}": f"n{n}" for n in range(64)}}}
            | {f"n{n}": END for n in range(64)},
            "65 information sets",
        ),
    ],
)
def test_a_bad_tree_is_explained(game, nodes, message):
    with pytest.raises(likeus.InputError, match=message):
        game("tree", nodes=nodes)


def test_a_matrix_records_its_names_and_cells():
    parameters = {"row": [[1, 2], [0, 1]], "row_moves": ["up", "down"], "error": 0.5}
    rows = likeus.simulate("matrix", "uniform", people=40, set=parameters)
    assert rows.select("seen_row_ab", "seen_row_moves").unique().rows() == [(2, '["up", "down"]')]
    assert set(rows.filter(role="column")["outcome_other_choice"]) == {"up", "down"}
    assert set(rows.filter(role="column")["outcome_own_move"]) == {"A", "B"}


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"row_moves": ["a", "b", "c"]}, "3 names for 2 rows"),
        ({"column_moves": ["a", "A"]}, "each name once"),
        ({"row_moves": "up"}, "must list names"),
        ({"row": [[1, 2, 3]]}, "same shape"),
        ({"row": [[1, 2], [3]]}, "rows of equal length"),
    ],
)
def test_a_bad_matrix_is_explained(game, parameters, message):
    with pytest.raises(likeus.InputError, match=message):
        game("matrix", **parameters)


def test_a_gambit_file_works_where_a_name_does(cli, tmp_path):
    out = tmp_path / "rows.csv"
    assert cli("simulate", POKER, "--proxy", "uniform", "--set", "rounds=2", "--out", out)[0] == 0
    assert set(pl.read_csv(out)["item"]) == {"has king", "has jack", "faces bet"}
    written(tmp_path, "game.NFG", 'NFG 1 R "" { "a" "b" } { 2 3 } 1 2 3 4 5 6 7 8 9 10 11 1/2')
    study = written(tmp_path, "study.toml", '[[tasks]]\nname = "game.NFG"\nrounds = 2')
    rows = likeus.simulate(study, "uniform", people=2)
    assert (rows.height, rows["task"][0]) == (4, "matrix")
    assert json.loads(rows["seen_column"][0]) == [[2, 6, 10], [4, 8, 0.5]]


def test_a_table_of_outcomes_with_named_moves(game, play, tmp_path):
    text = """NFG 1 R "A \\"small\\" game" { "1" "2" }
    { { "top" "bottom" } { "left" "right" } } "a comment"
    { { "" 9, 8 } { "sucker" 10, -1.5 } }
    1 2 0 1"""
    matrix = game(written(tmp_path, "game.nfg", text))
    assert play(matrix, [["bottom", "left"]])[1]["outcome_payoff"].to_list() == [10, -1.5]
    assert play(matrix, [["top", "right"]])[1]["outcome_payoff"].to_list() == [0, 0]


def test_outcomes_on_the_way_add_up_and_unnamed_moves_get_letters(game, play, tmp_path):
    text = f"""{TWO} p "" 1 1 "" {{ "" "" }} 1 "fee" {{ -1 0 }}
    p "" 2 1 "" {{ "x" "y" }} 0  t "" 2 "" {{ 5 6 }}  t "" 0
    p "" 2 1 0  t "" 1  t "" 2"""
    tree = game(written(tmp_path, "game.efg", text))
    for moves, payoffs in {"Ax": [4, 6], "Ay": [-1, 0], "Bx": [-2, 0], "By": [4, 6]}.items():
        assert play(tree, [[move] for move in moves])[1]["outcome_payoff"].to_list() == payoffs


@pytest.mark.parametrize("shape", [(3, 2), (2, 3, 2), (2, 2, 2, 2)])
def test_openspiel_reads_the_same_table(game, play, tmp_path, shape):
    pyspiel = pytest.importorskip("pyspiel")
    names = " ".join(f'"p{n}"' for n in range(len(shape)))
    numbers = " ".join(map(str, range(np.prod(shape) * len(shape))))
    text = f'NFG 1 R "t" {{ {names} }} {{ {" ".join(map(str, shape))} }}\n\n{numbers}\n'
    ours, theirs = game(written(tmp_path, "game.nfg", text)), pyspiel.load_nfg_game(text)
    for profile in itertools.product(*map(range, shape)):
        (state := theirs.new_initial_state()).apply_actions(profile)
        moves = ["ABC"[move] for move in profile]
        rows, told = play(ours, [moves] if len(shape) == 2 else [[move] for move in moves])
        assert told["outcome_payoff"].to_list() == state.returns()
        assert {ours.question(row) for row in rows} == {"What do you choose?"}


@pytest.mark.slow
@pytest.mark.parametrize("source", ["get_kuhn_poker_efg_data", "get_sample_efg_data"])
def test_openspiel_values_random_play_the_same(tmp_path, source):
    pyspiel = pytest.importorskip("pyspiel")
    text = getattr(pyspiel, source)()

    def value(state):
        if state.is_terminal():
            return state.returns()[0]
        moves = state.legal_actions()
        even = [(move, 1 / len(moves)) for move in moves]
        odds = state.chance_outcomes() if state.is_chance_node() else even
        return sum(chance * value(state.child(move)) for move, chance in odds)

    rows = likeus.simulate(written(tmp_path, "game.efg", text), "uniform", people=20_000)
    paid = rows.filter(role="Player 1")["outcome_payoff"].drop_nulls()
    expected = value(pyspiel.load_efg_game(text).new_initial_state())
    assert paid.mean() == pytest.approx(expected, abs=0.03 * paid.std())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.nfg", "", "starts with NFG"),
        ("g.nfg", TWO, "starts with NFG"),
        ("g.nfg", 'NFG 1 R "" { "a" "b" } { 2 2 }\n1 2 3', "line 2: expected a payoff, but the f"),
        ("g.nfg", 'NFG 1 R "" { "a" "b" } { 1 1 }\n1 2 3', "expected the end of the file"),
        ("g.nfg", 'NFG 1 R "" { "a" "b" } { 1 1 }\n1 1/0', "but found 1/0"),
        ("g.nfg", 'NFG 1 R "" { "a" "b" } { 1 1 } { { "" 1 2 } } 2', "must be from 0 to 1"),
        ("g.nfg", 'NFG 1 R "" { "a" "b" } { 9999 2 }', "must be from 1 to 200"),
        ("g.nfg", 'NFG 1 R "" { "a" "b" "c" } { 99 99 99 }', "970,299 cells"),
        ("g.nfg", 'NFG 1 R "open { a }', "the title in quotes"),
        ("g.efg", TWO + 'p "" 7 1 "" { "x" } 0', "line 2: the player is 7"),
        (
            "g.efg",
            TWO + 'p "" 1 1 "" { "x" } 0\nt "" 1 "" { 1 }',
            "line 3: expected a payoff for B",
        ),
        ("g.efg", TWO + 'p "" 1 1 "" { "x" } 0\nt "" 1', "outcome 1 has no payoffs"),
        ("g.efg", TWO + 'p "" 1 1 "" { "x" "y" } 0\nt "" 0', "expected a node"),
        ("g.efg", TWO + 't "" 0', "has no moves"),
        ("g.efg", TWO + 'p "" 1 1 "" { "x" } 0\n' * 100_000, "too large"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_file_is_refused_quickly(cli, tmp_path, name, text, message):
    file, began = written(tmp_path, name, text), time.process_time()
    status, _, errors = cli("simulate", file, "--out", tmp_path / "rows.csv")
    assert (status, message in " ".join(errors.split())) == (2, True), errors
    assert time.process_time() - began < 3


def test_a_missing_file_is_named(game):
    with pytest.raises(likeus.InputError, match=r"Cannot read nowhere\.efg"):
        game("nowhere.efg")
