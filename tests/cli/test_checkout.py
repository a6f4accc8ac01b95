"""`likeus bench` with and without the folder that likeus was installed from."""

import importlib
import json
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace

import pytest

import likeus
from likeus.api import _checkout

ROOT = Path(__file__).parents[2]
INSTALLED = {"games", "staghunt", "beliefs"}
FROM_FOLDER = {"url": ROOT.as_uri(), "dir_info": {}}
FROM_GIT = {"url": ROOT.as_uri(), "vcs_info": {"vcs": "git"}}


@pytest.fixture
def install(monkeypatch, tmp_path):
    """As in site-packages, and run inside a project that has benchmarks of its own."""
    (tmp_path / "benchmarks").mkdir()
    (tmp_path / "benchmarks" / "__init__.py").write_text("raise SystemExit('another project')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(_checkout, "__file__", tmp_path / "packages/likeus/api/_checkout.py")
    modules = {name: sys.modules.pop(name) for name in [*sys.modules] if name == "benchmarks"}

    def from_origin(origin):
        record = SimpleNamespace(read_text=lambda _: origin and json.dumps(origin))
        monkeypatch.setattr(_checkout, "distribution", lambda _: record)

    yield from_origin
    sys.modules.update(modules)


@pytest.mark.parametrize("origin", [None, FROM_GIT])
@pytest.mark.parametrize(
    "asked",
    [["llm"], ["games"], ["staghunt"], ["beliefs", "--part", "hugagent", "--part", "polis"]],
)
def test_without_a_checkout_the_figures_about_likeus_say_how_to_get_one(
    install, cli, origin, asked
):
    install(origin)
    status, shown, told = cli("bench", *asked)
    assert (status, shown) == (2, "")
    assert "clone the repository" in " ".join(told.split())
    assert set(likeus.list("benchmarks")["name"]) == INSTALLED


@pytest.mark.slow
def test_without_a_checkout_a_proxy_is_still_measured(install):
    install(None)
    (section,) = likeus.bench("staghunt", part="choices", proxy="uniform").sections
    kappa = {figure.name: figure.value for figure in section.figures}["uniform: kappa"]
    assert kappa == pytest.approx(0)
    assert "benchmarks" not in sys.modules


def test_the_folder_that_pip_installed_from_gives_every_benchmark(install):
    install(FROM_FOLDER)
    assert set(likeus.list("benchmarks")["name"]) > {*INSTALLED, "llm", "lab", "speed"}
    assert "benchmarks" not in sys.modules
    (section,) = likeus.bench("beliefs", part="combined-score").sections
    assert [figure.met for figure in section.figures] == [True, True]
    with pytest.raises(likeus.InputError, match=r"Did you mean 'twins'\?$"):
        likeus.bench("twin")


def test_a_module_of_the_users_is_neither_run_nor_replaced(install, monkeypatch):
    install(FROM_FOLDER)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "benchmarks", theirs := ModuleType("benchmarks"))
        with pytest.raises(likeus.InputError, match="another module named 'benchmarks'"):
            likeus.bench("llm")
        assert sys.modules["benchmarks"] is theirs


def test_every_listed_benchmark_can_be_started():
    for name in likeus.list("benchmarks")["name"]:
        assert callable(importlib.import_module(f"benchmarks.{name}").run)
