"""Expected payoffs against players who move at random, beside those worked by hand."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from likeus.core.decisions import Decisions
from likeus.core.registry import registry
from likeus.core.rulebook import Rulebook
from likeus.domains.games.minds.lookahead import RANDOM
from likeus.domains.games.minds.placing import InfoSetIndex
from likeus.files.study import load_attribute

Volunteer = load_attribute(f"{Path(__file__).parents[3] / 'examples' / 'volunteer.py'}:Volunteer")


def expected(game, **row):
    """The player's payoff and the others', for each option."""
    rows = pl.DataFrame([{"person": "p", "task": game.label} | row])
    decisions = Decisions.of(rows, Rulebook.of([game]))
    infosets = InfoSetIndex(decisions.rulebook)
    infosets.place(decisions.rows, decisions.option_set, decisions.option_sets)
    ((look, infoset),) = infosets.listed
    seen = look.prospects(infoset, RANDOM, RANDOM)
    return seen.mean(seen.own), seen.mean(seen.other)


def built_in(name, **parameters):
    return registry().tasks[name](**parameters)


def test_a_matrix_from_both_sides():
    game = built_in("matrix", row=[[3, 0, 6], [5, 1, 0]], column=[[3, 5, 1], [0, 2, 4]])
    np.testing.assert_allclose(expected(game, role="row"), [[3, 2], [3, 2]])
    np.testing.assert_allclose(expected(game, role="column"), [[1.5, 3.5, 2.5], [4, 0.5, 3]])


@pytest.mark.parametrize("size", [2, 3, 6])
def test_waiting_pays_if_anyone_else_volunteers(size):
    own, _ = expected(Volunteer(group_size=size))
    np.testing.assert_allclose(own, [10 * (1 - 0.5 ** (size - 1)), 6])


def test_an_investor_expects_half_of_what_arrives():
    own, other = expected(built_in("trust", stakes=10), role="investor")
    sent = np.arange(11)
    np.testing.assert_allclose([own, other], [10 - sent + 1.5 * sent, 1.5 * sent])


def test_a_trustee_knows_what_was_sent():
    own, other = expected(built_in("trust", stakes=10), role="trustee", seen_sent=4)
    np.testing.assert_allclose([own, other], [12 - np.arange(13), 6 + np.arange(13)])


def test_a_bidder_knows_their_own_value_and_not_the_rivals():
    own, other = expected(built_in("first-price-auction", high=10), seen_value=8)
    bids = np.arange(11)
    np.testing.assert_allclose(own, (8 - bids) * (bids + 0.5) / 11, atol=1e-9)
    # The rival's value is 5 on average.
    rivals = [sum((5 - b) * ((b > bid) + (b == bid) / 2) for b in bids) / 11 for bid in bids]
    np.testing.assert_allclose(other, rivals, atol=1e-9)


def test_a_game_too_large_to_list_is_sampled_closely():
    own, _ = expected(built_in("minimum-effort", group_size=8))
    # The least of seven efforts from 1 to 7 is at least k with chance ((8 - k) / 7)^7.
    efforts = np.arange(1, 8)
    least = np.cumsum(((8 - efforts) / 7) ** 7)
    np.testing.assert_allclose(own, 0.6 + 0.2 * least - 0.1 * efforts, atol=0.005)
