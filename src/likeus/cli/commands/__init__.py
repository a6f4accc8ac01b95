"""How each command prints its result.

A module's `show` takes the public function's result, and any of the arguments by name. Those
that its own docstring describes are further flags. A `call` replaces the public function.
"""

import importlib
import inspect
from collections.abc import Callable
from typing import Any

import likeus
from likeus.cli.output import tell
from likeus.cli.signatures import function_options


def run(name: str, given: dict[str, Any]) -> None:
    from likeus.proxies.llm import dry_run, manifest
    from likeus.proxies.llm.run import recording

    module = importlib.import_module(f"{__name__}.{name}")
    for_show = {option.name for option in function_options(f"cli.commands.{name}", "show")}
    public = getattr(likeus, name)
    arguments = _defaults(public) | _defaults(module.show) | given
    call = getattr(module, "call", public)
    with recording(arguments.get("dry_run", False)) as models:
        result = call(**{key: value for key, value in arguments.items() if key not in for_show})
    if models.dry:
        print(dry_run.describe(models))
        return
    for record in manifest.records_of(models):
        tell(manifest.spending(record))
    _, *wanted = inspect.signature(module.show).parameters
    module.show(result, **{key: arguments[key] for key in wanted})
    for path in filter(None, (arguments.get("json"), arguments.get("report"))):
        tell(f"Wrote {path}.")


def _defaults(function: Callable[..., Any]) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty}
