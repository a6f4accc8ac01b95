"""The documented options of a function or a settings class, read from its source.

Importing them would load Polars, NumPy and Pydantic, and make `--help` a second slower.
"""

import ast
import inspect
import itertools
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import docstring_parser

import likeus

REQUIRED = inspect.Parameter.empty
_TYPES = {"bool": bool, "int": int, "float": float, "Path": Path, "PathLike": Path}


@dataclass(frozen=True)
class Option:
    name: str
    type: Any
    """Of one value on the command line."""
    default: Any
    """For `--help`: None unless it is a plain constant."""
    help: str
    repeats: Literal["Sequence", "Mapping", None]


def summary(module: str, name: str) -> str:
    """The first line of a docstring. Parsing every command would slow `--help` by a tenth."""
    found = re.search(rf'^def {name}\(.*?"""(.*?)(?:"""|$)', _source(module), re.S | re.M)
    return found[1] if found else ""


def _source(module: str) -> str:
    path = Path(likeus.__file__).parent.joinpath(*module.split(".")).with_suffix(".py")
    return path.read_text(encoding="utf-8")


def function_options(module: str, name: str) -> list[Option]:
    """The parameters that a function's `Args` describe."""
    function = _definitions(module)[name]
    assert isinstance(function, ast.FunctionDef)
    docstring = docstring_parser.google.parse(ast.get_docstring(function) or "")
    helps = {entry.arg_name: entry.description or "" for entry in docstring.params}
    given = function.args
    defaults = [*[None] * (len(given.args) - len(given.defaults)), *given.defaults]
    parameters = zip([*given.args, *given.kwonlyargs], [*defaults, *given.kw_defaults], strict=True)
    return [
        _option(parameter.arg, parameter.annotation, default, helps[parameter.arg], REQUIRED)
        for parameter, default in parameters
        if parameter.arg in helps
    ]


def class_options(module: str, name: str) -> list[Option]:
    """The fields of a class that have a docstring."""
    options = []
    for field, following in itertools.pairwise(_definitions(module)[name].body):
        match field, following:
            case (
                ast.AnnAssign(target=ast.Name(id=key), annotation=annotation, value=default),
                ast.Expr(value=ast.Constant(value=str(text))),
            ):
                options.append(_option(key, annotation, default, text, None))
    return options


@cache
def _definitions(module: str) -> dict[str, ast.FunctionDef | ast.ClassDef]:
    body = ast.parse(_source(module)).body
    return {node.name: node for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)}


def _option(
    name: str, annotation: ast.expr | None, default: ast.expr | None, text: str, absent: Any
) -> Option:
    """The first type of a union is the one that is typed, and a `Sequence` may be repeated."""
    first, *others = _union(annotation)
    kind: Any = _TYPES.get(ast.unparse(first), str)
    if isinstance(first, ast.Subscript) and ast.unparse(first.value) == "Literal":
        kind = Literal[ast.literal_eval(first.slice)]
    generics = {ast.unparse(t.value) for t in (first, *others) if isinstance(t, ast.Subscript)}
    repeats: Any = next((outer for outer in ("Sequence", "Mapping") if outer in generics), None)
    if isinstance(default, ast.Call):  # Pydantic's Field(default, ...)
        default = default.args[0] if default.args else None
    value = absent if default is None else getattr(default, "value", None)
    return Option(name, kind, value, " ".join(text.split()), repeats)


def _union(annotation: ast.expr | None) -> list[ast.expr]:
    if isinstance(annotation, ast.BinOp):
        return [*_union(annotation.left), *_union(annotation.right)]
    return [annotation or ast.Name("str")]
