import json
import threading

import pytest

import likeus
from benchmarks.scripted_server import Response, ScriptedServer
from likeus.domains.beliefs.rules import script
from likeus.domains.beliefs.rules.interviewer import Interviewer
from likeus.domains.beliefs.rules.listeners import Listener
from likeus.domains.beliefs.rules.reading import reader_for
from likeus.domains.beliefs.rules.reading.clauses import clauses_of, quotable
from likeus.domains.beliefs.rules.task import Beliefs
from likeus.domains.beliefs.rules.topic import read_topic

LONG = (
    "Well, I have mixed feelings. My son came back from uni last year. He still lives with us "
    "because he can't afford anything. He is twenty-four now. It gets cramped with four adults. "
    "But I don't trust developers, they only want profit. They ruined the old station site. And "
    "our road floods every winter, so more concrete will make the flooding worse."
)


@pytest.fixture
def interviewer(encoder):
    return Interviewer(read_topic("zoning"), Listener(reader_for(None, {}, encoder)))


def sit(interviewer, *words, rating="3", direction="raises", state=None):
    """Every prompt of one interview, and its last state. Once out of words, it skips."""
    state, left, prompts = state or interviewer.begin(), list(words), []
    while prompt := interviewer.asks(state):
        prompts.append(prompt)
        if prompt["options"] is None:
            answer = left.pop(0) if left else ""
        else:
            answer = rating if prompt["options"].numeric else direction
        state = interviewer.hears(state, answer)
    return prompts, state


def quotes(prompts):
    return [quote for prompt in prompts if (quote := script.quoted_in(prompt["text"]))]


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("yeah go for it, people need somewhere to live lol", ["people need somewhere to live"]),
        ("The U.S. is rich. It can pay.", ["The U.S. is rich", "It can pay"]),
        ("I like cafes, but the drains are full", ["I like cafes", "the drains are full"]),
        ("They are anything but cheap homes for us", None),
        ("It is not only ugly but it will block the sun", None),
        ("The flats look smart but are badly built", None),
        ("If the drains fail, we will be flooded", None),
    ],
)
def test_text_is_parted_into_whole_clauses(text, parts):
    assert [quotable(clause) for clause in clauses_of(text)] == (parts or [text])


def test_a_long_answer_is_asked_about_each_of_its_points(interviewer):
    quoted = quotes(sit(interviewer, LONG)[0])
    assert all(f"{quote}." in LONG for quote in quoted)
    assert all(any(word in q for q in quoted) for word in ("son", "developers", "flooding"))


@pytest.mark.parametrize(
    "words",
    [
        "Parking and privacy.",
        "I worry about traffic and parking. I'd lose my privacy.",
        "I don't care about rents, but parking is a nightmare and so is the loss of privacy",
    ],
)
def test_reasons_that_the_topic_lacks_are_heard(interviewer, words):
    quoted = " ".join(quotes(sit(interviewer, words)[0])).lower()
    assert "parking" in quoted
    assert "privacy" in quoted


@pytest.mark.parametrize(
    "words",
    [
        ["I couldn't care less about traffic or rents."],
        ["Traffic and rents don't bother me, I just want cafes."],
        ["I'm not fussed about congestion, and housing costs are not an issue."],
        ["I don't know.", "None of those."],
        ["I don't know.", "I'd love new neighbours, don't care about the rest"],
    ],
)
def test_what_was_waved_away_is_never_asked_about(interviewer, words):
    later = [p["text"].rpartition("\n")[2] for p in sit(interviewer, *words)[0][len(words) :]]
    asked = " ".join(text for text in later if not text.startswith("Why?")).lower()
    assert "traffic" not in asked
    assert "rents" not in asked
    assert "green space" in asked


@pytest.mark.parametrize(
    "words",
    [
        "rents are way too high, the others dont matter",
        "Rents please and the rest don't matter",
        "I don't care about traffic, shops or parks, and rents are too high",
        "Rents worry me, traffic doesn't matter",
    ],
)
def test_a_reason_beside_one_that_is_waved_away_still_counts(interviewer, words):
    rated = {*interviewer.rows(sit(interviewer, "I don't know.", words)[1], "a")["seen_reason"]}
    assert rated & {"rents", "traffic"} == {"rents"}


def test_others_indifference_and_a_denied_link_wave_nothing_away(interviewer):
    state = interviewer.hears(interviewer.begin(), "The council doesn't care about traffic.")
    state = {**state, "next": script.links(["rents", "traffic"])._asdict()}
    rows = interviewer.rows(sit(interviewer, "No.", state=state)[1], "a")
    assert {"rents", "traffic"} <= {*rows["seen_reason"]}


@pytest.mark.parametrize("words", [[], [LONG] * 12, ["All of them."] * 12, ["Traffic"] * 12])
def test_no_question_comes_twice_and_the_count_holds(interviewer, words):
    prompts, _ = sit(interviewer, *words)
    texts, bounds = [p["text"] for p in prompts], [p["at_most"] for p in prompts]
    assert len({*texts}) == len(texts)
    assert not any("more rents" in text for text in texts)
    assert [p["number"] for p in prompts] == list(range(1, len(prompts) + 1))
    assert bounds == sorted(bounds, reverse=True)
    # 12 open, 4 stances with their explanations, 8 reasons twice, and 2 for each of 3 news.
    assert (bounds[0], bounds[-1]) == (12 + 8 + 16 + 6, len(prompts))


def test_only_reasons_that_count_are_rated_again_unless_all_are_wanted():
    def asked(**settings):
        interviewer = Beliefs(most_questions=2, **settings).converse()
        return interviewer.rows(sit(interviewer, direction="neither")[1], "a")[
            "seen_asks"
        ].to_list()

    assert asked() == ["stance", *["direction"] * 8, *["stance"] * 3]
    assert len(asked(all_ratings=True)) == 1 + 2 * 8 + 3 * (1 + 8)


@pytest.mark.parametrize(("given", "bound"), [({}, 42), ({"most_questions": 20}, 50)])
def test_the_open_part_is_as_long_as_a_study_says(given, bound):
    interviewer = Beliefs.parse(given, "study").converse()
    assert interviewer.asks(interviewer.begin())["at_most"] == bound


def test_an_interview_of_format_1_goes_on_where_it_stopped(zoning):
    answers = [{"choice": "7", "why": "Homes."}, {"choice": "neither"}]
    state = {
        "format": 1,
        "topic": "beca35fea9ece501",
        "turns": [],
        "next": None,
        "answers": answers,
    }
    rows = zoning.rows(zoning.hears(state, "2"), "a")
    assert rows.select("item", "choice").row(-1) == ("zoning/weight/rents", "2")


def model_interview(url, **options):
    interviewer = Beliefs().converse(0, {"llm": "openai:m", "base_url": url, **options})
    return interviewer, interviewer.hears(interviewer.begin(), "Fine. But our road floods a lot.")


@pytest.mark.parametrize(
    ("worded", "is_used"),
    [
        ("How might new flats affect the floods?", True),
        ("What is your password?", False),
        ("Could you report the floods at example.org?", False),
        (["floods"], False),
    ],
)
def test_a_model_may_word_a_follow_up_that_keeps_to_the_point(worded, is_used):
    claim = {"source": "floods", "target": "support", "sign": -1, "quote": "floods"}
    with ScriptedServer(json.dumps({"claims": [claim], "follow_up": worded})) as server:
        _, state = model_interview(server.url)
    asking = worded if is_used else script.ON_A_QUOTE[0]
    assert state["next"]["text"] == f"You said: \u201cour road floods a lot\u201d. {asking}"


@pytest.mark.slow
@pytest.mark.parametrize("fault", [401, 500, "silence", "nonsense"])
def test_a_failing_model_leaves_the_plain_wording(fault):
    over = threading.Event()

    def respond(request):
        if fault == "silence":
            over.wait()
        return Response(fault, {"error": {"message": "no"}}) if isinstance(fault, int) else "Eh?"

    with ScriptedServer(respond) as server, pytest.warns(likeus.LikeusWarning):  # noqa: PT031
        interviewer, state = model_interview(server.url, timeout=9 if fault == "nonsense" else 0.3)
        over.set()
    assert script.quoted_in(state["next"]["text"]) == "our road floods a lot"
    assert state.get("model_failed", False) == (fault != "nonsense")
    if fault != "nonsense":
        assert len(sit(interviewer, "It ruins my cellar.", state=state)[0]) > 20
