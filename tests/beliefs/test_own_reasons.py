import pytest

from likeus.domains.beliefs.rules import script
from likeus.domains.beliefs.rules.interviewer import Interviewer
from likeus.domains.beliefs.rules.listeners import Listener
from likeus.domains.beliefs.rules.reading import reader_for
from likeus.domains.beliefs.rules.topic import read_topic


@pytest.mark.parametrize(
    ("words", "own"),
    [
        ("More traffic makes parking harder, and less parking puts me off", True),
        ("There'd be more traffic, no parking and I'd lose my privacy", True),
        ("I'd like cheaper rents but worry about parking", True),
        ("Traffic is bad and so is the noise", True),
        ("Rents would get more expensive", False),
        ("I want lower rents, and more frequent public transport", False),
    ],
)
def test_a_reason_of_ones_own_is_heard_beside_a_listed_one(encoder, words, own):
    interviewer = Interviewer(read_topic("zoning"), Listener(reader_for(None, {}, encoder)))
    state = interviewer.hears(interviewer.begin(), words)
    assert (script.quoted_in(state["next"]["text"]) == words) == own
    assert (words in {edge["source"] for edge in interviewer.graph(state)}) == own
