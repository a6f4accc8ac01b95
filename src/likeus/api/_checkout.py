"""The way to `benchmarks/`, which measures likeus itself and is not installed.

It is found from where likeus came, and never from the working directory or the import path, where
a folder of that name may be another project's.
"""

import importlib
import importlib.util
import json
import runpy
import sys
from importlib.metadata import distribution
from pathlib import Path
from typing import cast
from urllib.parse import urlsplit
from urllib.request import url2pathname

from likeus.core.errors import InputError, nearest
from likeus.core.findings import BenchRequest, Findings, NotInstalled
from likeus.core.registry import registry

_PACKAGE = "benchmarks"


def summaries() -> dict[str, str]:
    """Of the benchmarks that can run here."""
    return registry().benchmarks.summaries | _in_checkout()


def run_benchmark(name: str, request: BenchRequest) -> Findings:
    """From the installed code if it has all that is asked for, and else from the checkout."""
    installed = registry().benchmarks
    if name in installed:
        try:
            return cast(Findings, installed[name](request))
        except NotInstalled as error:
            cause = str(error)
    else:
        cause = f"There is no benchmark '{name}'. {nearest(name, summaries())}"
    if (start := _find()) is None:
        raise InputError(
            f"{cause} The figures about likeus itself need its source: clone the repository, run "
            "`pip install .` in it, and keep that folder."
        )
    if name not in _in_checkout():
        raise InputError(cause)
    _import(start)
    return cast(Findings, importlib.import_module(f"{_PACKAGE}.{name}").run(request))


def _in_checkout() -> dict[str, str]:
    # Not imported, so that a mere list never hides a module of the user's with the same name.
    return runpy.run_path(str(start))["SUMMARIES"] if (start := _find()) else {}


def _find() -> Path | None:
    """The package's `__init__.py`, beside the running source or where pip installed it from."""
    roots = [Path(__file__).resolve().parents[3]]
    origin = json.loads(distribution("likeus").read_text("direct_url.json") or "{}")
    if "dir_info" in origin:
        roots.append(Path(url2pathname(urlsplit(origin["url"]).path)))
    for root in roots:
        start = root / _PACKAGE / "__init__.py"
        if start.is_file() and (root / "src" / "likeus").is_dir():
            return start.resolve()
    return None


def _import(start: Path) -> None:
    if (loaded := sys.modules.get(_PACKAGE)) is None:
        spec = importlib.util.spec_from_file_location(_PACKAGE, start)
        assert spec is not None
        assert spec.loader is not None
        sys.modules[_PACKAGE] = loaded = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(loaded)
    if Path(getattr(loaded, "__file__", None) or "").resolve() != start:
        raise InputError(
            f"This program has imported another module named '{_PACKAGE}'. Run this benchmark "
            "with the command `likeus bench`."
        )
