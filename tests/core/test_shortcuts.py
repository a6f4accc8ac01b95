"""The quick ways through shared helpers give what the plain ways do."""

import numpy as np
import pytest

from likeus.core.arrays import put_rows
from likeus.core.memo import Memo
from likeus.core.seeding import keyed, keyed_further, pick, uniform


@pytest.mark.parametrize("counts", [[0], [1023], [1024], [0, 7, 1023], [3, 1024, 10**9]])
def test_a_key_taken_further_is_the_key_of_all_its_parts(counts):
    counts, people = np.array(counts), np.arange(len(counts))
    assert keyed_further(keyed(people), counts).tolist() == keyed(people, counts).tolist()


def test_one_draw_goes_as_it_would_among_many():
    keys, chances = keyed(np.arange(200)), np.random.default_rng(0).random((200, 2))
    alone = [pick(chances[[row]], uniform(keys[[row]])).item() for row in range(200)]
    assert alone == pick(chances, uniform(keys)).tolist()


@pytest.mark.parametrize(("rows", "width"), [([], 3), ([2], 3), ([4, 0, 2], 3), ([1, 2], 0)])
def test_rows_are_put_as_numpy_puts_them(rows, width):
    ours, plain = np.zeros((2, 5, width), dtype=np.float32)
    plain[rows] = values = np.random.default_rng(0).random((width, len(rows))).T
    put_rows(ours, np.array(rows, dtype=np.int64), values)
    assert np.array_equal(ours, plain)


@pytest.mark.parametrize("shape", [(300,), (300, 3)])
def test_a_memo_gives_each_key_its_own_value(shape):
    memo, random = Memo(), np.random.default_rng(0)
    for _ in range(4):
        keys = random.integers(-3, 4, shape) << random.choice([0, 18, 32], shape)
        for _ in range(2):
            assert np.array_equal(memo.get(keys, np.negative), -keys)
