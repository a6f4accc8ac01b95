"""Text and logic that refer to answers and fields, as {name} or {name:aspect}."""

import ast
import math
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

from simpleeval import InvalidExpression, SimpleEval

from likeus.core.options import label_of, number_in

ASPECTS = ("code", "shown", "count", "unselected", "field", "random")
_REFERENCE = re.compile(r"\{\{|\{([^{}\n]+)\}")


def references(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, _REFERENCE.findall(text))))


def split(reference: str) -> tuple[str, str]:
    """A reference's name and aspect."""
    name, colon, aspect = reference.rpartition(":")
    return (name, aspect) if colon and aspect in ASPECTS else (reference, "")


def escaped(text: str) -> str:
    return text.replace("{", "{{")


def filled(text: str, value: Callable[[str], str]) -> str:
    return _REFERENCE.sub(lambda found: value(found[1]) if found[1] else "{", text)


def renamed(text: str, new: Callable[[str], str]) -> str:
    return _REFERENCE.sub(lambda found: f"{{{new(found[1])}}}" if found[1] else "{{", text)


def _text(value: object) -> str:
    return label_of(int(value) if isinstance(value, bool) else value)


def _comparing(compare: Callable[[float, float], bool]) -> Callable[[Any, Any], bool]:
    def compared(left: Any, right: Any) -> bool:
        first, second = number_in(_text(left)), number_in(_text(right))
        return first is not None and second is not None and compare(first, second)

    return compared


def _numeric(function: Callable[..., Any]) -> Callable[..., Any]:
    """A blank counts as 0."""
    return lambda *values: function(*(number_in(_text(value)) or 0.0 for value in values))


def _rounded(number: float, digits: float = 0) -> float:
    return float(math.copysign(math.floor(abs(number) * 10**digits + 0.5), number) / 10**digits)


_ORDERS = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}
_ARITHMETIC: dict[type, Callable[..., Any]] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul},
    **{ast.Div: operator.truediv, ast.Mod: operator.mod, ast.Pow: math.pow},
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Eq: lambda left, right: _text(left) == _text(right),
    ast.NotEq: lambda left, right: _text(left) != _text(right),
    ast.Not: operator.not_,
    **{node: _comparing(compare) for node, compare in _ORDERS.items()},
    **{node: _numeric(function) for node, function in _ARITHMETIC.items()},
}
_MATHS: tuple[Callable[..., Any], ...] = (abs, min, max, math.floor, math.ceil, math.sqrt)
_FUNCTIONS = {
    "contains": lambda text, part: _text(part) in _text(text),
    "matches": lambda text, pattern: bool(re.search(str(pattern), _text(text))),
    "lower": lambda text: _text(text).lower(),
    "round": _numeric(_rounded),
    **{function.__name__: _numeric(function) for function in _MATHS},
}
_SYNTAX = (
    *(ast.Expression, ast.BoolOp, ast.And, ast.Or, ast.Compare, ast.BinOp, ast.UnaryOp),
    *(ast.Call, ast.Name, ast.Load, ast.Constant, *_OPERATORS),
)


class Expression:
    """Comparisons, `and`, `or`, `not` and arithmetic. Raises ValueError for anything else."""

    def __init__(self, source: str) -> None:
        self.source, self.references = source, references(source)
        code = filled(source, lambda reference: f"_{self.references.index(reference)}")
        try:
            self._tree = ast.parse(code.strip(), mode="eval")
        except (SyntaxError, RecursionError):
            raise ValueError(f"Cannot read the expression {source!r:.80}") from None
        known = {*_FUNCTIONS, *(f"_{place}" for place in range(len(self.references)))}
        for node in ast.walk(self._tree):
            if isinstance(node, ast.Name) and node.id not in known:
                raise ValueError(
                    f"In {source!r:.80}, write {{{node.id}}} for an answer or '{node.id}' for text"
                )
            if not isinstance(node, _SYNTAX):
                raise ValueError(f"Cannot read the expression {source!r:.80}")
        self._evaluator = SimpleEval(operators=_OPERATORS, functions=_FUNCTIONS)

    def __reduce__(self) -> tuple[Any, ...]:
        return Expression, (self.source,)

    def __call__(self, values: Sequence[str]) -> Any:
        """Blank where there is no value, as after a division by zero."""
        numbers = map(number_in, values)
        self._evaluator.names = {
            f"_{place}": text if number is None else number
            for place, (text, number) in enumerate(zip(values, numbers, strict=True))
        }
        try:
            return self._evaluator.eval(self.source, self._tree.body)
        except (ArithmeticError, ValueError, TypeError, re.error, InvalidExpression):
            return ""
