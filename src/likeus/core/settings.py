"""Validated settings, with errors that name the key and the nearest valid one."""

import typing
from collections.abc import Iterable, Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from likeus.core.errors import InputError, nearest


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def parse(cls, values: Mapping[str, Any], where: str, also_valid: Iterable[str] = ()) -> Self:
        """`also_valid` are keys that the caller has taken out, which a typo may have meant."""
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            # A mistyped key also shows up as a missing one, and the typo is the cause.
            first = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
            raise InputError(f"{where}: {_explain(cls, first, also_valid)}") from None


def _explain(model: type[BaseModel], error: ErrorDetails, also_valid: Iterable[str]) -> str:
    path = error["loc"]
    key = "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in path).lstrip(".")
    if error["type"] == "extra_forbidden":
        for part in path[:-1]:
            if isinstance(part, str) and part in model.model_fields:
                model = _model_in(model.model_fields[part].annotation) or model
        return f"unknown key '{key}'. {nearest(str(path[-1]), [*model.model_fields, *also_valid])}"
    if error["type"] == "missing":
        return f"the key '{key}' is missing."
    message = error["msg"].removeprefix("Value error, ").rstrip(".")
    if not path:
        return f"{message}."
    return f"'{key}' is {error['input']!r:.60}. {message}."


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, typing.get_args(annotation))), None)
