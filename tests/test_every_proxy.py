import numpy as np
import polars as pl
import pytest

from likeus.core.errors import InputError
from likeus.core.proxy import Answers, NeedsData, Players, Proxy
from likeus.core.registry import registry
from likeus.engine.standin import stand_in
from likeus.testing import check_proxy

pytestmark = pytest.mark.slow

OWN_TASKS = {"planner": ["stag-hunt-grid"], "imitation": ["stag-hunt-grid"]}
OWN_TASKS |= {"hierarchy": ["stag-hunt"], "equilibrium": ["stag-hunt"]}
# On tables with no guesses it hands everything to auto, which is checked on all of them.
OWN_TASKS |= {"calibrated": ["ultimatum"]}
ARGUMENTS = {"fixed": ["fixed:bet"]}


def offline_proxies():
    """Every registered proxy but those that must be told a model, which needs a server."""
    for name in registry().proxies.summaries:
        # These need interviews or worded statements. tests/beliefs checks the graph twin on those.
        if registry().proxies[name].__module__.startswith("likeus.domains.beliefs"):
            continue
        try:
            stand_in(name)
        except InputError:
            yield from ARGUMENTS.get(name, [])
        else:
            yield name


@pytest.mark.parametrize("name", list(offline_proxies()))
def test_a_registered_proxy_keeps_the_rules(name):
    if name in OWN_TASKS:
        assert check_proxy(name, tasks=OWN_TASKS[name]) == OWN_TASKS[name]
    else:
        assert len(check_proxy(name)) == 3 or stand_in(name).proxy.scripted


@pytest.mark.parametrize("name", ["uniform", "base-rate", "imitation"])
def test_a_proxy_that_takes_no_argument_refuses_one(name):
    with pytest.raises(InputError, match=f"{name} takes nothing after a colon"):
        stand_in(f"{name}:tuned")


def test_the_main_proxies_are_among_those_checked():
    assert {"uniform", "base-rate", "population", "learned", "auto"} <= set(offline_proxies())


class Honest(Proxy):
    """Leans to the first option by some amount; here, by the length of the person's past."""

    def lean(self, situations):
        return situations.past.lengths

    def predict(self, situations):
        weights = np.ones((len(situations), len(situations.options)))
        weights[:, 0] += np.abs(np.nan_to_num(self.lean(situations)))
        return weights / weights.sum(axis=1, keepdims=True)


def whole_table(situations):
    """A way round the guard: the rows behind the situations, with the predicted ones' places."""
    return situations.recall.func.__self__, situations.recall.args[0]


def from_table(read):
    def lean(situations):
        decisions, positions = whole_table(situations)
        rows = decisions.rows.with_columns(answer=decisions.answers, who=decisions.who)
        return rows.select(lean=read.cast(pl.Float64))["lean"].to_numpy()[positions]

    return lean


LEAKS = [
    ("own choice", lambda s: np.append(s.past.history.positions, 0)[s.past.stop]),
    ("own outcomes", from_table(pl.col("outcome_payoff"))),
    ("later rows", from_table(pl.col("answer").shift(-1).over("who"))),
    ("later rows", from_table(pl.len().over("who"))),
    ("other people", lambda s: np.full(len(s), s.past.history.who.max())),
    ("carried columns", from_table(pl.col("group").str.len_chars())),
    ("identifiers", from_table(pl.col("person").str.len_chars())),
    ("order of the rows", from_table(pl.int_range(pl.len()).over("who"))),
    ("blank rows", from_table(pl.col("round").rank("min").over("who"))),
    ("again", lambda s: np.random.default_rng().random(len(s))),
]


@pytest.mark.parametrize(("complaint", "lean"), LEAKS)
def test_a_leak_is_caught_and_named(complaint, lean):
    leaky = type("Leaky", (Honest,), {"lean": staticmethod(lean)})
    with pytest.raises(AssertionError, match=complaint):
        check_proxy(leaky)


class Unnormalised(Proxy):
    def predict(self, situations):
        return np.ones((len(situations), len(situations.options)))


class OddAlone(Honest):
    def lean(self, situations):
        return np.full(len(situations), len(situations) == 1, dtype=float)


class UnseededFit(Honest):
    def fit(self, decisions):
        self.amount = np.random.default_rng().random()

    def lean(self, situations):
        return np.full(len(situations), self.amount)


class Forgetful(UnseededFit):
    amount = 0

    def fit(self, decisions):
        self.amount = 1

    def state(self):
        return {"amount": self.amount}


class UnseededPlayers(Players):
    def act(self, situations):
        return Answers(np.random.default_rng().integers(0, 2, len(situations)))


class UnseededPlay(Honest):
    def players(self, keys):
        return UnseededPlayers(self)


class Declining(Proxy):
    def predict(self, situations):
        raise NeedsData("No.")


@pytest.mark.parametrize(
    ("proxy", "complaint"),
    [
        (Unnormalised, "invalid probabilities"),
        (OddAlone, "size of the batch"),
        (UnseededFit, "another fit"),
        (Forgetful, "after saving"),
        (UnseededPlay, "other simulated rows"),
        (Declining, "declined every task"),
    ],
)
def test_other_faults_are_caught_and_named(proxy, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check_proxy(proxy)


def test_an_honest_proxy_passes_on_a_game_and_on_unknown_tasks():
    game, *unknown = check_proxy(Honest)
    assert game in registry().tasks
    assert len(unknown) == 2
    assert check_proxy(Honest(), tasks=["ultimatum"]) == ["ultimatum"]
