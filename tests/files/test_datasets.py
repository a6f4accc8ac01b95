import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import polars as pl
import pytest

import likeus
from likeus.core.errors import InputError, LikeusWarning
from likeus.core.registry import registry
from likeus.files.datasets import DataSet, File
from likeus.files.downloads import Folder, ReducedFile
from likeus.files.tables import read_table

ANSWERS = b"choice,person\n5,a\n7,b\n"


def sha256(content):
    return hashlib.sha256(content).hexdigest()


class Repository(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        content = self.server.files.get(self.path.removeprefix("/lab/study/abc/"))
        if content is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        cut = len(self.server.asked) <= self.server.cuts
        self.wfile.write(content[:5] if cut else content)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Repository) as server:
        server.files, server.asked, server.cuts = {"my%20answers.csv": ANSWERS}, [], 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LIKEUS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda _: None))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("LIKEUS_DATA", raising=False)
    return lambda: [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


@pytest.fixture
def study(server, cache, monkeypatch):
    data_set = DataSet(
        name="study",
        citation="A paper.",
        terms="Free to use.",
        repository="lab/study",
        commit="abc",
        host=f"http://127.0.0.1:{server.server_port}",
        files=[File("my answers.csv", sha256(ANSWERS))],
        parts={"first": "The first person"},
        reader=lambda self, part: pl.read_csv(self.path("my answers.csv")).head(1 if part else 2),
    )
    entries = type(registry().data)("data set")
    entries.add("study", data_set, "A study")
    monkeypatch.setattr(registry(), "data", entries)
    return data_set


def test_a_file_is_downloaded_once_from_its_commit(study, server):
    assert likeus.data("study").rows() == [("a", 5), ("b", 7)]
    assert read_table("study:first").rows["choice"].to_list() == ["5"]
    assert server.asked == ["/lab/study/abc/my%20answers.csv"]


def test_the_command_shows_the_citation_and_terms(study, cli, tmp_path):
    status, out, err = cli("data", "study", "--out", tmp_path / "t.parquet")
    assert (status, out) == (0, "")
    assert all(part in err for part in ("A paper.", "Free to use.", "first"))
    assert pl.read_parquet(tmp_path / "t.parquet").height == 2
    assert cli("data", "study:first")[1] == "person,choice\na,5\n"
    assert cli("data", "study:frist")[::2] == (
        2,
        "error: study has no part 'frist'. Did you mean 'first'?\n",
    )


def test_a_cut_connection_is_tried_again(study, server):
    server.cuts = 2
    assert study.read().height == 2


def test_a_connection_that_is_always_cut_leaves_nothing(study, server, cache):
    server.cuts = 99
    with pytest.raises(InputError, match="the connection failed"):
        study.read()
    assert cache() == []


def test_a_wrong_hash_leaves_nothing(study, server, cache):
    server.files["my%20answers.csv"] += b"9,c\n"
    with pytest.raises(InputError, match=f"not {sha256(ANSWERS)}"):
        study.read()
    assert cache() == []


def test_a_file_that_is_gone_is_reported(study, server):
    server.files.clear()
    with pytest.raises(InputError, match="the server answered 404"):
        study.read()


def test_a_damaged_cache_is_mended(study):
    study.path("my answers.csv").write_bytes(b"choice,person\n0,z\n")
    assert study.read().height == 2


def test_a_local_folder_is_never_added_to_by_downloads(study, server, tmp_path, monkeypatch):
    monkeypatch.setenv("LIKEUS_DATA", str(tmp_path))
    with pytest.raises(InputError, match="nothing is downloaded"):
        study.read()
    (tmp_path / "study").mkdir()
    (tmp_path / "study" / "my answers.csv").write_bytes(ANSWERS + b"9,c\n")
    with pytest.warns(LikeusWarning, match="not the published version"):
        study.read()
    assert server.asked == []


def test_a_folder_is_checked_by_the_hash_of_its_hashes(study, server, cache):
    server.files |= {"texts/2.csv": b"two", "texts/10.csv": b"ten"}
    listed = f"{sha256(b'ten')}  texts/10.csv\n{sha256(b'two')}  texts/2.csv\n"
    texts = replace(study, files=[Folder("texts", sha256(listed.encode()), ["2.csv", "10.csv"])])
    server.files["texts/2.csv"] = b"altered"
    with pytest.raises(InputError, match="SHA-256"):
        texts.path("texts")
    assert cache() == []
    server.files["texts/2.csv"] = b"two"
    assert (texts.path("texts") / "10.csv").read_bytes() == b"ten"
    (texts.path("texts") / "10.csv").write_bytes(b"damaged")
    assert (texts.path("texts") / "10.csv").read_bytes() == b"ten"


def test_only_the_reduced_form_of_a_file_is_kept(study, server, cache):
    server.files["all.txt"] = b"moves secret"
    pinned = ReducedFile("all.txt", sha256(b"moves secret"), lambda content: content[:5], "")
    reduced = replace(study, files=[pinned])
    assert reduced.path("all.txt").read_bytes() == reduced.path("all.txt").read_bytes() == b"moves"
    assert len(server.asked) == 1
    assert not any(b"secret" in path.read_bytes() for path in cache())
