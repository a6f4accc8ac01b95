"""Each command's flags: its public function's parameters, and the groups that it shares."""

import inspect
import re
import tomllib
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from likeus.cli.signatures import REQUIRED, Option, class_options, function_options, summary
from likeus.core.errors import InputError
from likeus.files.atomic import at_home

COLUMNS = {"Your own table": ["files.tables.names:ColumnNames"]}
LEARNING = {"Learned proxies": ["api._options:LearningOptions"]}
MODELS = {
    "Personas": ["proxies.llm.settings:PersonaOptions"],
    "Language models": [
        "proxies.llm.settings:Asking",
        "proxies.llm.settings:PromptOptions",
        "proxies.llm.settings:Access",
    ],
}
COMMANDS = {
    "bench": MODELS,
    "data": {},
    "demo": {},
    "describe": COLUMNS,
    "diagnose": COLUMNS | LEARNING | MODELS,
    "estimate": COLUMNS,
    "fit": COLUMNS | LEARNING | MODELS,
    "interview": MODELS,
    "list": {},
    "plan": COLUMNS | MODELS,
    "predict": COLUMNS | MODELS,
    "rank": COLUMNS | MODELS,
    "score": COLUMNS | LEARNING | MODELS,
    "serve": MODELS,
    "simulate": MODELS,
}
"""What each function takes in `**options`, under a heading for `--help`."""
PYTHON_ONLY = {("simulate", "stream"), ("interview", "ask")}
REQUIRED_IN_A_SHELL = {("fit", "out")}


def command(name: str, run: Callable[[str, dict[str, Any]], None]) -> Callable[..., None]:
    """A function for Cyclopts, which hands `run` the arguments that were given, by name."""
    public = function_options(f"api.{name}", name)
    own = [
        replace(option, default=REQUIRED) if (name, option.name) in REQUIRED_IN_A_SHELL else option
        for option in (*public, *function_options(f"cli.commands.{name}", "show"))
        if (name, option.name) not in PYTHON_ONLY
    ]
    headed = [(option, "Parameters") for option in own]
    for heading, classes in COMMANDS[name].items():
        headed += [(o, heading) for place in classes for o in class_options(*place.split(":"))]
    # An output is always named by its flag.
    flags = {option.name for option, _ in headed[own[0].name != "out" :]}
    signature = inspect.Signature([_parameter(*entry, flags) for entry in headed])

    def call(*positional: Any, **named: Any) -> None:
        typed = signature.bind(*positional, **named).arguments
        given = {key: _at_home(value) for key, value in typed.items()}
        for option in own:
            if option.repeats == "Mapping" and option.name in given:
                given[option.name] = _assignments(given[option.name], option.name)
        run(name, given)

    call.__name__, call.__doc__ = name, summary(f"api.{name}", name)
    call.__annotations__ = {key: p.annotation for key, p in signature.parameters.items()}
    call.__signature__ = signature  # type: ignore[attr-defined]
    return call


def _at_home(value: Any) -> Any:
    """No shell expands the ~ in --out=~/a.csv or in quotes, and Windows' shells never do."""
    if isinstance(value, list):
        return [*map(_at_home, value)]
    if isinstance(value, Path) or (isinstance(value, str) and value[:2] in ("~/", "~\\")):
        return type(value)(at_home(value))
    return value


def _parameter(option: Option, heading: str, flags: Collection[str]) -> inspect.Parameter:
    def spelled(quoted: re.Match[str]) -> str:
        return f"--{quoted[1].replace('_', '-')}" if quoted[1] in flags else quoted[1]

    text = re.sub(r"`([^`]+)`", spelled, option.help)
    text += " Write KEY=VALUE." * (option.repeats == "Mapping")
    text += " May be repeated." * bool(option.repeats)
    shown = option.default is not None and option.type is not bool
    named = option.name in flags
    settings = Parameter(help=text, group=heading if named else "Arguments", show_default=shown)
    kind = list[option.type] if option.repeats else option.type  # type: ignore[name-defined]
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY if named else inspect.Parameter.POSITIONAL_ONLY,
        default=option.default,
        annotation=Annotated[kind | None, settings],
    )


def _assignments(pairs: Sequence[str], flag: str) -> dict[str, Any]:
    """A value is read as TOML where it can be, and is otherwise text."""
    values = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise InputError(f"--{flag} takes KEY=VALUE, as in rounds=10, not '{pair}'.")
        try:
            values[key.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            values[key.strip()] = _at_home(text)
    return values
