import io
import json
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import likeus
from likeus.core.errors import InputError
from likeus.engine.standin import StandIn
from likeus.files import archive


def zipped(index, method=zipfile.ZIP_DEFLATED, **arrays):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as file:
        file.writestr("index.json", index if isinstance(index, str) else json.dumps(index))
        for name, data in arrays.items():
            file.writestr(name, data)
    return packed.getvalue()


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array, allow_pickle=True)
    return stream.getvalue()


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    answers = (3 + rng.normal(size=(30, 1)) + rng.normal(0, 0.5, (30, 4))).round().clip(1, 5)
    return pl.DataFrame(
        {
            "person": np.repeat(range(30), 4),
            "item": list("abcd") * 30,
            "choice": answers.ravel(),
            "outcome_points": answers.ravel() * 2,
        }
    )


@pytest.fixture(scope="module")
def saved(table, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "fitted.likeus"
    likeus.fit(table, "population", prior="none", out=path)
    return path


def test_values_and_arrays_come_back_and_the_bytes_repeat():
    content = {
        "text": 'a\\"[[' * 99,
        "deep": [{"array": np.eye(2, dtype=np.float32)}],
        "none": None,
    }
    back = archive.unpack(archive.pack(content), "x")
    assert (back["text"], back["none"]) == (content["text"], None)
    assert back["deep"][0]["array"].dtype == np.float32
    assert back["deep"][0]["array"].tolist() == [[1, 0], [0, 1]]
    assert archive.pack(back) == archive.pack(content)


def test_a_pickle_is_never_run(tmp_path):
    class Toucher:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    with pytest.raises(InputError, match="damaged"):
        archive.unpack(zipped({"a": {"$array": "a"}}, a=npy(np.array([Toucher()]))), "x")
    assert not (tmp_path / "ran").exists()


HUGE = npy(np.zeros(1)).replace(b"(1,), }" + b" " * 12, b"(1000000000000,), }")
BAD = {
    "empty": (b"", "damaged"),
    "a list": (zipped([1]), "damaged"),
    "not JSON": (zipped("{"), "damaged"),
    "deep": (zipped('{"a":' + "[" * 100_000 + "]" * 100_000 + "}"), "levels deep"),
    "a missing array": (zipped({"a": {"$array": "a"}}), "damaged"),
    "one array twice": (zipped({"a": [{"$array": "a"}] * 2}, a=npy(np.zeros(1))), "damaged"),
    "a false header": (zipped({"a": {"$array": "a"}}, a=HUGE), "damaged"),
    "bzip2": (zipped({}, zipfile.ZIP_BZIP2), "damaged"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_archive_is_refused(case):
    with pytest.raises(InputError, match=f"stranger.*{BAD[case][1]}"):
        archive.unpack(BAD[case][0], "stranger")


@pytest.mark.parametrize("limit", ["MAX_UNPACKED_BYTES", "MAX_INDEX_BYTES", "MAX_MEMBERS"])
def test_what_is_too_large_is_neither_read_nor_written(limit, monkeypatch):
    content = {"arrays": [np.zeros(9)] * 6}
    packed = archive.pack(content)
    monkeypatch.setattr(archive, limit, 5)
    with pytest.raises(InputError, match="cannot be opened"):
        archive.unpack(packed, "x")
    with pytest.raises(InputError, match="cannot be saved"):
        archive.pack(content)


@pytest.mark.slow
@given(st.data())
def test_a_changed_byte_is_refused_or_harmless(saved, data):
    original = saved.read_bytes()
    damaged = bytearray(original)
    damaged[data.draw(st.integers(0, len(original) - 1))] ^= data.draw(st.integers(1, 255))
    try:
        content = archive.unpack(bytes(damaged), "x")
    except InputError:
        return
    assert archive.pack(content) == original


def test_a_newer_format_says_to_upgrade(saved, table, cli, tmp_path):
    archive.save(tmp_path / "new.likeus", archive.unpack(saved, "x") | {"format": 3})
    table.write_csv(tmp_path / "in.csv")
    arguments = (tmp_path / "in.csv", "--proxy", tmp_path / "new.likeus")
    status, _, error = cli("predict", *arguments, "--out", tmp_path / "out.csv")
    assert status == 2
    assert "Upgrade" in error


def test_a_file_cannot_name_code_to_import(saved, tmp_path):
    content = archive.unpack(saved, "x") | {"proxy": {"kind": "os:system", "state": {}}}
    archive.save(tmp_path / "bad.likeus", content)
    with pytest.raises(InputError, match="no proxy 'os:system'"):
        StandIn.load(tmp_path / "bad.likeus")


def places(node):
    """Each container and key in nested content; of a list, only the first entry."""
    for key in node if isinstance(node, dict) else range(min(1, len(node))):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@pytest.mark.slow
def test_any_part_of_the_wrong_shape_is_refused_or_harmless(saved, table, monkeypatch):
    content = archive.unpack(saved, "x")
    unpack = archive.unpack
    # Only this file: the shipped populations are loaded once and kept for every later test.
    monkeypatch.setattr(
        archive, "unpack", lambda path, name: content if path == saved else unpack(path, name)
    )
    refused = 0
    for node, key in list(places(content)):
        right = node[key]
        for wrong in (None, -7, [[]], np.zeros((2, 2))):
            node[key] = wrong
            try:
                standin = StandIn.load(saved)
                likeus.predict(table.head(2), standin)
            except InputError:
                refused += 1
        node[key] = right
    assert refused > 150
