import itertools

import numpy as np
import pytest

from likeus.text.known import KnownTexts

OFFERS = [
    f"{opening}, get {amount}% off your next {thing} this week"
    for opening, amount, thing in itertools.product(
        ("Hello", "Good morning", "Dear customer"), (5, 20), ("order", "visit", "ticket")
    )
]


@pytest.mark.parametrize(
    ("text", "unlike"),
    [
        ("", False),
        ("Hi, get 12% off your next meal this week!", False),
        ("zxq", True),
        ("Pirates sail tonight for your gold", True),
        ("week next get this off order your hello", True),
        ("get 5% off " * 3, True),
        (" ".join(OFFERS[::7]), True),
    ],
)
def test_new_words_a_new_order_repetition_and_length_are_unlike(text, unlike):
    known = KnownTexts.learn(OFFERS)
    for version in (known, KnownTexts.restore(known.state())):
        assert version.unlike([OFFERS[0], text]).tolist() == [False, unlike]


def test_new_texts_from_the_same_source_seldom_are():
    random = np.random.default_rng(0)
    letters = np.array(list("abcdefghij"))
    texts = [
        " ".join("".join(letters[[*map(int, str(word))]]) for word in words)
        for words in (random.zipf(1.4, random.integers(3, 30)) for _ in range(1000))
    ]
    assert KnownTexts.learn(texts[:500]).unlike(texts[500:]).mean() < 0.02


def test_two_records_together_know_the_texts_of_both():
    first, second = KnownTexts.learn(OFFERS), KnownTexts.learn(["Pirates sail tonight"])
    assert not first.joined(second).unlike([*OFFERS, "Pirates sail tonight"]).any()
    assert KnownTexts.learn(["", "12"]) is None
