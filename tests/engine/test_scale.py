import os
import signal
import socket
import subprocess
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from threadpoolctl import threadpool_info, threadpool_limits

import likeus
from benchmarks.scripted_server import ScriptedServer
from likeus.api._inputs import Inputs
from likeus.engine.play import simulation
from likeus.engine.play.simulation import Simulation
from likeus.engine.standin import stand_in
from likeus.engine.workers import spread, using
from likeus.files.study import build_study

VOLUNTEER = f"{Path(__file__).parents[2] / 'examples' / 'volunteer.py'}:Volunteer"


def small_batches(task, proxy="uniform", **options):
    study = build_study({"tasks": [{"name": task}]}, "study")
    request = Inputs.of(options).request()
    return Simulation(study, stand_in(proxy, request), 40).run(batch_people=8)


@pytest.mark.slow
def test_workers_give_the_same_rows_warnings_and_errors():
    def job(number):
        warnings.warn(f"job {number}", likeus.LikeusWarning, stacklevel=1)
        if number == 2:
            raise likeus.InputError("no good")
        return os.getpid()

    alone = small_batches(VOLUNTEER)
    with using(2, None):
        assert_frame_equal(small_batches(VOLUNTEER), alone)
        with pytest.warns(likeus.LikeusWarning, match="job 1"):
            assert os.getpid() not in list(spread(job, [0, 1]))
        with pytest.raises(likeus.InputError, match="no good"):
            list(spread(job, [1, 2]))
        with ScriptedServer("40") as server, pytest.raises(RuntimeError, match="stopped"):
            small_batches(
                "dictator", "openai:m", base_url=server.url, method="sample", max_calls=13
            )
        assert len(server.requests) == 13


def test_a_job_sums_on_one_thread_here_as_in_a_worker():
    def threads(_):
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        assert list(spread(threads, [0, 1])) == [{1}, {1}]
        assert 2 in threads(0)


@pytest.mark.slow
def test_a_cluster_gives_the_same_rows_though_a_worker_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    killed = tmp_path / "killed"

    class Fatal(likeus.Proxy):
        """Kills the first worker that reaches it after some batches are done."""

        def __init__(self, home):
            self.home = home

        def predict(self, situations):
            (tmp_path / f"batch-{time.time_ns()}").touch()
            if os.getpid() != self.home and len(list(tmp_path.glob("batch-*"))) > 7:
                try:
                    killed.touch(exist_ok=False)
                    os.kill(os.getpid(), signal.SIGKILL)
                except FileExistsError:
                    pass
            return stand_in("uniform").proxy.predict(situations)

    alone = small_batches("dictator", Fatal(os.getpid()))
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(host="127.0.0.1", **settings) as cluster,
        using(None, cluster.scheduler_address),
    ):
        assert_frame_equal(small_batches("dictator", Fatal(os.getpid())), alone)
    assert killed.exists()


def test_a_silent_port_is_no_cluster(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("likeus.engine.workers.CONNECT_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(likeus.InputError, match="did not reply"):
            likeus.simulate("lottery", "uniform", people=2, cluster=address)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".jsonl"])
def test_streaming_writes_the_very_table_that_memory_does(tmp_path, monkeypatch, suffix):
    settings = {"people": 30, "set": {"continuation": 0.5}}
    likeus.simulate("trust", "uniform", out=tmp_path / f"whole{suffix}", **settings)
    for module in (simulation, sys.modules["likeus.api.simulate"]):
        monkeypatch.setattr(module, "BATCH_PEOPLE", 8)
    count = likeus.simulate(
        "trust", "uniform", out=tmp_path / f"parts{suffix}", stream=True, **settings
    )
    read = {".parquet": pl.read_parquet, ".csv": pl.read_csv, ".jsonl": pl.read_ndjson}[suffix]
    assert_frame_equal(read(tmp_path / f"parts{suffix}"), read(tmp_path / f"whole{suffix}"))
    assert count.item() == read(tmp_path / f"whole{suffix}").height
    assert len(list(tmp_path.iterdir())) == 2


KILLER = """
import os, pathlib
from likeus.proxies.baselines import Uniform

class Counting(Uniform):
    def predict(self, situations):
        with open("batches", "a") as log:
            log.write("x")
        if pathlib.Path("batches").read_text() == "xxx":
            os.kill(os.getpid(), 9)
        return super().predict(situations)
"""


@pytest.mark.slow
def test_a_killed_run_resumes_where_it_stopped(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    Path("proxy.py").write_text(KILLER)
    command = ["simulate", "lottery", "--proxy", "proxy.py:Counting", "--out", "rows.parquet"]
    command += ["--people", "70000"]
    assert subprocess.run([sys.executable, "-m", "likeus", *command]).returncode == -signal.SIGKILL
    assert not Path("rows.parquet").exists()
    status, _, err = cli(*command, "--seed", 1)
    assert status == 2
    assert "unfinished run with other settings" in err
    assert cli(*command)[0] == 0
    # Four batches, and the one that was killed.
    assert Path("batches").read_text() == "x" * 5
    whole = likeus.simulate("lottery", "uniform", people=70_000)
    assert_frame_equal(pl.read_parquet("rows.parquet").drop("source"), whole.drop("source"))


@pytest.mark.slow
def test_workers_give_the_same_ranking_and_the_same_cross_validation():
    played = likeus.simulate("prisoners-dilemma", "uniform", people=40, set={"rounds": 2})
    log = played.drop("source")
    messages = log.select("person", "choice", seen_message=pl.format("a b c d {}", "person"))
    new = pl.DataFrame({"message": ["a b c d e"]})
    for command in (
        partial(likeus.rank, log, ["grim", "fixed:defect"], proxy="base-rate", people=20),
        partial(likeus.rank, messages, [new], proxy="base-rate", accept="cooperate"),
        lambda **scale: likeus.score(log, proxy="base-rate", folds=2, **scale).scores,
    ):
        assert_frame_equal(command(workers=2), command())
