"""Full disks, huge cells, damaged parts, ~, code pages and lost warnings."""

import errno
import io
import sys
import warnings
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pytest

import likeus
from likeus.core import errors
from likeus.core.errors import InputError, LikeusWarning, RunStopped
from likeus.engine.workers import spread, using
from likeus.files.parts import Parts
from likeus.files.tables import FORMATS, read_table, write_table
from likeus.files.tables.formats import limits, workbooks

ROWS = pl.DataFrame({"person": range(4000), "choice": [n * n % 9973 for n in range(4000)]})


@contextmanager
def room_for(size):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_write_that_fails_keeps_the_earlier_file(tmp_path, suffix):
    write_table(ROWS.head(2), path := tmp_path / f"t{suffix}")
    before = path.read_bytes()
    with (
        pytest.raises(RunStopped, match=r"Cannot write.*earlier file is unchanged"),
        room_for(6000),
    ):
        write_table(ROWS, path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


def test_the_result_is_kept_when_its_file_is_open_elsewhere(tmp_path, monkeypatch):
    move = Path.replace

    def locked(scratch, target):
        if target.name == "t.csv":
            raise PermissionError(errno.EACCES, "Access is denied")
        return move(scratch, target)

    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(RunStopped, match="The result is in") as stop:
        write_table(ROWS, tmp_path / "t.csv")
    assert pl.read_csv(str(stop.value).split(" is in ")[1][:-1]).equals(ROWS)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_parts_outlive_a_full_disk_and_damaged_ones_are_played_again(tmp_path, suffix):
    out, rows = tmp_path / f"[t]{suffix}", ROWS.cast(pl.String)
    parts = Parts.open(out, 3, "run")
    for number in range(3):
        parts.add(number, rows)
    with pytest.raises(RunStopped, match="goes on from the finished parts"), room_for(6000):
        parts.join()
    assert Parts.open(out, 3, "run").missing() == []
    (parts.folder / "0.parquet").write_bytes(b"")
    (parts.folder / "2.parquet").write_bytes((parts.folder / "1.parquet").read_bytes()[:-50])
    assert Parts.open(out, 3, "run").missing() == [0, 2]
    (parts.folder / "run.json").write_bytes(b"")
    assert Parts.open(out, 3, "run").missing() == [0, 1, 2]


@pytest.mark.parametrize("suffix", [*FORMATS, ".json"])
@pytest.mark.parametrize("text", ["x" * 30_000, "line\n" * 6_000], ids=["word", "lines"])
def test_a_huge_cell_is_refused(tmp_path, monkeypatch, suffix, text):
    rows, path = pl.DataFrame({"person": [1], "choice": [text]}), tmp_path / f"t{suffix}"
    rows.write_json(path) if suffix == ".json" else write_table(rows, path)
    assert read_table(path).rows["choice"][0] == text.strip()
    monkeypatch.setattr(limits, "_BLOCK", 1000)
    for module in (limits, workbooks):
        monkeypatch.setattr(module, "MAX_CELL_BYTES", 10_000)
    early = "a cell in" if suffix in (".parquet", ".dta") else "a cell or row"
    with pytest.raises(InputError, match=f"{early}.* over the limit"):
        read_table(path)


@pytest.mark.slow
def test_a_tilde_is_the_home_folder(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home := tmp_path / "home"))
    assert Parts.open("~/new/t.csv", 1, "run").folder == home / "new" / "t.csv.parts"
    (home / "s.toml").write_text('[[tasks]]\nname = "dictator"\n')
    likeus.simulate("~/s.toml", "uniform", people=2, out="~/a.csv")
    assert cli("predict", "~/a.csv", "--proxy", "uniform", "--out=~/b.csv")[0] == 0
    assert pl.read_csv(home / "b.csv").height == 2
    assert list(tmp_path.iterdir()) == [home]
    assert cli("predict", "~nobody-at-all/a.csv", "--proxy", "uniform")[0] == 2


def test_output_is_utf8_under_a_code_page(cli, tmp_path, monkeypatch):
    (path := tmp_path / "t.csv").write_text("person,task,choice\n王芳,dictator,5\n", "utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252"))
    assert cli("predict", path, "--proxy", "uniform")[0] == 0
    assert "王芳,dictator,5" in written.getvalue().decode()


def test_lightgbm_without_openmp_gets_the_command(monkeypatch):
    def load(name):
        raise OSError("dlopen(lib_lightgbm.dylib): Library not loaded: @rpath/libomp.dylib")

    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        patch.setattr(errors.importlib, "import_module", load)
        with pytest.raises(RunStopped, match="brew install libomp"):
            errors.import_lightgbm()


@pytest.mark.slow
def test_jobs_on_threads_of_one_worker_each_keep_their_messages(caplog):
    distributed = pytest.importorskip("distributed")

    def job(number):
        together = distributed.Event("quiet"), distributed.Event("said")
        if number == 0:
            with errors.quietly():
                errors.warn("never shown")
                together[0].set()
                together[1].wait(20)
        else:
            together[0].wait(20)
        errors.warn(f"job {number}")
        warnings.warn(f"library {number}", RuntimeWarning, stacklevel=1)
        errors.note(f"note {number}")
        together[1].set()

    settings = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(host="127.0.0.1", **settings) as cluster,
        using(None, cluster.scheduler_address),
        caplog.at_level("INFO", "likeus"),
        pytest.warns((LikeusWarning, RuntimeWarning)) as caught,
    ):
        list(spread(job, [0, 1]))
    assert [str(w.message) for w in caught] == ["job 0", "library 0", "job 1", "library 1"]
    assert [r.message for r in caplog.records if r.name == "likeus"] == ["note 0", "note 1"]


@pytest.mark.parametrize("command", ["simulate", "score", "rank"])
def test_too_many_people_are_refused_at_once(cli, command):
    status, _, said = cli(command, "dictator", "--people", str(10**12))
    assert status == 2
    assert "too many: the limit is" in said
