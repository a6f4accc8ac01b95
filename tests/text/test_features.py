from hashlib import blake2b

import numpy as np
import polars as pl
import pytest

from likeus.text.encoders import encoder
from likeus.text.features import hashed, sketch, stem_keys, tfidf


def released_hash(term):
    return int.from_bytes(blake2b(term.encode(), digest_size=8).digest(), "little")


def test_tfidf_counts_a_word_once_and_a_rare_one_for_more():
    rows = tfidf(pl.Series(["Red red apple", "red pear"]))
    assert (rows @ rows.T)[0, 1] == pytest.approx(1 / (1 + (1 + np.log(2)) ** 2))


def test_texts_without_words_are_alike_only_if_they_are_the_same():
    rows = tfidf(pl.Series(["", "", "?!"]))
    assert (rows @ rows.T).toarray().tolist() == [[1, 1, 0], [1, 1, 0], [0, 0, 1]]


def test_hashes_are_those_that_saved_models_hold():
    keys, words = stem_keys("Wonderful view, 10!")
    assert words == 2
    assert keys.tolist() == [released_hash(term) for term in ("wonder", "view", "wonder view")]
    assert np.flatnonzero(hashed(["rent"], 4096)).tolist() == [released_hash("rent") % 4096]
    bits = [released_hash("view") >> bit & 1 for bit in range(64)]
    assert sketch("a view") == pytest.approx((np.array(bits) - 0.5) / 4)
    key, (vector,) = released_hash("^tax"), encoder("spelling").encode(["Tax"])
    assert vector[key % 1024] == (1 if key >> 32 & 1 else -1)
