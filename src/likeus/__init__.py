"""Stand-ins for human participants, measured against real people."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from likeus.api.bench import bench as bench
    from likeus.api.data import data as data
    from likeus.api.demo import demo as demo
    from likeus.api.describe import describe as describe
    from likeus.api.diagnose import diagnose as diagnose
    from likeus.api.estimate import estimate as estimate
    from likeus.api.fit import fit as fit
    from likeus.api.interview import interview as interview
    from likeus.api.list import list as list
    from likeus.api.plan import plan as plan
    from likeus.api.predict import predict as predict
    from likeus.api.rank import rank as rank
    from likeus.api.score import score as score
    from likeus.api.serve import serve as serve
    from likeus.api.simulate import simulate as simulate
    from likeus.core.display import to_pandas as to_pandas
    from likeus.core.errors import InputError as InputError
    from likeus.core.errors import LikeusWarning as LikeusWarning
    from likeus.core.options import Options as Options
    from likeus.core.proxy import Proxy as Proxy
    from likeus.core.situations import Situations as Situations
    from likeus.core.task import Task as Task

_COMMANDS = (
    *("demo", "list", "data", "simulate", "fit", "predict", "describe", "score"),
    *("estimate", "plan", "rank", "bench", "interview", "diagnose", "serve"),
)
# Each is imported on first use, which keeps `likeus --help` quick.
_HOMES = {name: f"api.{name}" for name in _COMMANDS} | {
    "InputError": "core.errors",
    "LikeusWarning": "core.errors",
    "Options": "core.options",
    "Proxy": "core.proxy",
    "Situations": "core.situations",
    "Task": "core.task",
    "to_pandas": "core.display",
}
_MODULES = ("games", "rl", "testing")


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("likeus")
    if name in _MODULES:
        return importlib.import_module(f"likeus.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'likeus' has no attribute '{name}'")
    return getattr(importlib.import_module(f"likeus.{_HOMES[name]}"), name)


def __dir__() -> tuple[str, ...]:
    return (*_HOMES, *_MODULES)
