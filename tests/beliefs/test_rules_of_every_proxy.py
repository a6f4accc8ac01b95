import polars as pl
import pytest

from benchmarks.scripted_server import ScriptedServer
from likeus.core.options import Options
from likeus.core.registry import registry
from likeus.core.seeding import text_key
from likeus.domains.beliefs.rules.task import Beliefs
from likeus.testing import check_proxy

pytestmark = pytest.mark.slow

TOPIC = {
    "name": "flats",
    "policy": "building flats",
    "reasons": [{"name": "rents", "text": "rents"}],
    "evidence": [{"name": "trial", "text": "In a trial, rents fell.", "moves": {"rents": -1}}],
}


class Interviewed(Beliefs):
    """Each person has an interview, and explains each answer afterwards."""

    def start(self, keys):
        return super().start(keys) | {"key": keys}

    def turn(self, state):
        rows = super().turn(state)
        words = pl.Series(["I hate rents.", "I love rents."])
        return rows.with_columns(trait_interview=words.gather(state["key"][rows["seat"]] % 2))

    def step(self, state, turn, answers):
        super().step(state, turn, answers)
        return turn.select("seat", outcome_text=pl.format("I meant {}.", pl.Series(answers)))


class Statements(Beliefs):
    def turn(self, state):
        return super().turn(state).with_columns(seen_statement="item")

    def options(self, row):
        return Options.span(0, 1)


def test_each_proxy_of_this_domain_is_checked_here():
    proxies = registry().proxies
    own = {name for name in proxies.summaries if ".beliefs." in proxies[name].__module__}
    assert own == {"graph-twin", "transcript-twin", "wording-twin", "own-words-twin", "believers"}


def test_the_graph_twin():
    assert check_proxy("graph-twin", tasks=[Interviewed(topic=TOPIC)]) == ["beliefs"]


def test_the_transcript_twin():
    def depends_on_every_word(request):
        share = (1 + text_key(request.prompt) % 9) / 10
        first, second = ("A", "B") if "lower it, or neither" in request.prompt[-250:] else "12"
        return {first: share, second: 1 - share}

    with ScriptedServer(depends_on_every_word) as server:
        task = Interviewed(topic=TOPIC)
        assert check_proxy("transcript-twin:openai:twin", tasks=[task], base_url=server.url)
    assert any("I hate rents." in request.prompt for request in server.requests)


@pytest.mark.parametrize("proxy", ["wording-twin", "own-words-twin"])
def test_the_twins_for_statements(proxy):
    assert check_proxy(proxy, tasks=[Statements(topic=TOPIC)]) == ["beliefs"]


def test_believers():
    assert check_proxy("believers", tasks=[Beliefs(topic=TOPIC)]) == ["beliefs"]
