"""A number type for Numba that holds one value for each of several minds.

A mind's formulas are written once, for plain numbers. Compiled for this type they run `WIDTH` minds
side by side on the processor's vector units. They may not branch on such a number, and use `most`
or `if_negative` instead. Every function here also takes a plain number, as a single lane.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.core.typeconv import Conversion
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    models,
    overload,
    register_model,
    type_callable,
)
from numpy.typing import NDArray

from likeus.core.arrays import Floats

WIDTH = 8
_STORED = np.dtype([("lanes", np.float64, WIDTH)])
_FLOATS, _INTS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(64), WIDTH)
_FAST = ("fast",)
_BIAS, _FRACTION_BITS = _INTS([1023] * WIDTH), _INTS([52] * WIDTH)
_MOST_EXPONENT = 600.0
"""Keeps products of an `exp` clear of the subnormal numbers, which are slow."""
_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(12, -1, -1))
_ATANH_SERIES = tuple(1 / n for n in range(19, 0, -2))


class _Lanes(types.Type):
    def can_convert_from(self, context: Any, other: types.Type) -> Conversion | None:
        return Conversion.safe if isinstance(other, types.Float | types.Integer) else None

    def unify(self, context: Any, other: types.Type) -> types.Type | None:
        return self if self.can_convert_from(context, other) else None


_LANES = _Lanes("Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, _FLOATS)


def blank(*shape: int) -> NDArray[Any]:
    """An array of zeros in lanes, each on a cache line of its own."""
    size = math.prod(shape) * _STORED.itemsize
    room = np.zeros(size + _STORED.itemsize, np.uint8)
    skip = -room.ctypes.data % _STORED.itemsize
    return room[skip : skip + size].view(_STORED).reshape(shape)


def numbers(array: NDArray[Any]) -> Floats:
    """An array's numbers, with any lanes as a last axis."""
    return array["lanes"] if array.dtype == _STORED else array


def dealt(rows: Floats, filler: Floats | float) -> NDArray[Any]:
    """Each `WIDTH` rows as one row of lanes. `filler` makes up the last."""
    groups = -(-len(rows) // WIDTH)
    padded = np.empty((groups * WIDTH, *rows.shape[1:]))
    padded[: len(rows)], padded[len(rows) :] = rows, filler
    lanes = blank(groups, *rows.shape[1:])
    numbers(lanes)[...] = np.moveaxis(padded.reshape(groups, WIDTH, *rows.shape[1:]), 1, -1)
    return lanes


def _as_numbers(kind: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        members = [_as_numbers(member) for member in kind]
        return types.BaseTuple.from_types(members, getattr(kind, "instance_class", None))
    stored = isinstance(kind.dtype, types.Record)
    return types.Array(_LANES, kind.ndim, kind.layout, aligned=False) if stored else kind


@intrinsic
def opened(context: Any, arrays: Any) -> Any:
    """A tuple of arrays, with those from `blank` and `dealt` made ready for arithmetic."""
    kind = _as_numbers(arrays)

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        place = cgutils.alloca_once_value(builder, given[0])
        same = builder.load(builder.bitcast(place, context.get_value_type(kind).as_pointer()))
        return impl_ret_borrowed(context, builder, kind, same)

    return kind(arrays), build


@lower_cast(types.Number, _Lanes)
def _in_every_lane(context: Any, builder: Any, kind: Any, lanes: Any, number: Any) -> Any:
    number = context.cast(builder, number, kind, types.float64)
    first = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _define(function: Any, build: Callable[[Any, Any, Any], Any]) -> None:
    """Teach Numba a function of two numbers, of which at least one has lanes."""

    def typer(left: Any, right: Any) -> Any:
        return _LANES(_LANES, _LANES) if _LANES in (left, right) else None

    type_callable(function)(lambda context: typer)
    lower_builtin(function, _Lanes, _Lanes)(lambda _, builder, __, pair: build(builder, *pair))


for _operators, _instruction in (
    ((operator.add, operator.iadd), ir.IRBuilder.fadd),
    ((operator.sub, operator.isub), ir.IRBuilder.fsub),
    ((operator.mul, operator.imul), ir.IRBuilder.fmul),
    ((operator.truediv, operator.itruediv), ir.IRBuilder.fdiv),
):
    for _operator in _operators:
        _define(_operator, partial(_instruction, flags=_FAST))
_define(max, lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
_define(min, lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64")
    return builder.call(function, arguments, fastmath=_FAST)


def _across(name: str, *start: Any) -> Any:
    @intrinsic
    def reduce(context: Any, number: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            if number != _LANES:
                return arguments[0]
            return _call(builder, f"vector.reduce.{name}", ir.DoubleType(), *start, arguments[0])

        return types.float64(number if number == _LANES else types.float64), build

    return reduce


most = _across("fmax")
total = _across("fadd", ir.DoubleType()(0))


@intrinsic
def lane(context: Any, lanes: Any, place: Any) -> Any:
    return types.float64(_LANES, types.int64), lambda _, b, __, given: b.extract_element(*given)


@intrinsic
def if_negative(context: Any, number: Any, then: Any, otherwise: Any) -> Any:
    kind = _LANES if _LANES in (number, then, otherwise) else types.float64

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", given[0], given[0].type(None)), *given[1:])

    return kind(kind, kind, kind), build


def _lanewise(build: Callable[[Any, Any], Any]) -> Any:
    @intrinsic
    def function(context: Any, lanes: Any) -> Any:
        return _LANES(_LANES), lambda _, builder, __, given: build(builder, given[0])

    return function


@_lanewise
def _root(builder: Any, x: Any) -> Any:
    return _call(builder, "sqrt", _FLOATS, x)


@_lanewise
def _floor(builder: Any, x: Any) -> Any:
    return _call(builder, "floor", _FLOATS, x)


@_lanewise
def _two_to(builder: Any, whole: Any) -> Any:
    biased = builder.add(builder.fptosi(whole, _INTS), _BIAS)
    return builder.bitcast(builder.shl(biased, _FRACTION_BITS), _FLOATS)


@_lanewise
def _exponent(builder: Any, positive: Any) -> Any:
    biased = builder.lshr(builder.bitcast(positive, _INTS), _FRACTION_BITS)
    return builder.sitofp(builder.sub(biased, _BIAS), _FLOATS)


def _for_lanes(function: Any) -> Callable[[Any], Any]:
    options = {"fastmath": True, "forceinline": True}

    def register(body: Any) -> Any:
        return overload(function, options, strict=False)(lambda x: body if x == _LANES else None)

    return register


@_for_lanes(math.sqrt)
def _sqrt(x: Any) -> Any:
    return _root(x)


# LLVM would call the C library once for each lane, so these two sum a series.
@_for_lanes(math.exp)
def _exp(x: Any) -> Any:
    x = min(max(x, -_MOST_EXPONENT), _MOST_EXPONENT)
    doublings = _floor(x / math.log(2) + 0.5)
    rest, series = x - doublings * math.log(2), 0.0
    for term in _EXP_SERIES:
        series = series * rest + term
    return series * _two_to(doublings)


@_for_lanes(math.log)
def _log(x: Any) -> Any:
    doublings = _exponent(x * math.sqrt(2))
    near_one = x * _two_to(0 - doublings)
    ratio, series = (near_one - 1) / (near_one + 1), 0.0
    for term in _ATANH_SERIES:
        series = series * ratio * ratio + term
    return doublings * math.log(2) + 2 * ratio * series
