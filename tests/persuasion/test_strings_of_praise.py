import polars as pl
import pytest

from benchmarks.persuasion.search import first_answer
from likeus.domains.persuasion.minds.model import READERS
from likeus.engine.standin import stand_in
from likeus.proxies.population.proxy import Population

TERSE = "Liked: Lovely friendly staff, clean, fantastic breakfast."


@pytest.mark.parametrize(
    "words",
    [
        "Amazing wonderful perfect excellent fantastic superb best outstanding brilliant lovely",
        "Liked: great excellent amazing perfect lovely",
        "Liked: Amazing, perfect, great, beautiful, clean, friendly.\nDisliked: Nothing",
    ],
)
def test_a_string_of_praise_is_marked_and_persuades_no_more_than_silence(words):
    texts = ["", words, TERSE]
    marked = Population().mixture(READERS).model.unlike(pl.DataFrame({"seen_text": texts}))
    assert marked.tolist() == [False, True, False]
    asked = first_answer(stand_in("population"), "seen_text", "go", task="persuasion")
    silent, string, terse = asked(texts)
    assert string <= silent < terse
