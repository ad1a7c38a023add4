"""Built-in functions of numbers."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce

from dryfit.interpreter import Machine
from dryfit.interpreter.operators import check_single, is_open_size
from dryfit.libraries.registry import attribute, function
from dryfit.shapes.checks import Undecided
from dryfit.sizes import (
    DATA,
    Origin,
    Size,
    Sym,
    lower,
    maximum,
    minimum,
    origin_of,
    origins_of,
    symbol,
    traced,
)
from dryfit.sizes.origins import CLIPPED
from dryfit.values import MISSING, Instance, Tensor, Unknown, Value, unknown_number
from dryfit.values.conversions import as_size
from dryfit.values.host import to_host
from dryfit.values.joins import is_size, join_all
from dryfit.values.scalars import Float, Ratio


def rounded(value: Value, direction: Callable[[float], int]) -> Value:
    """A number as an integer, by `int`, `round`, `math.floor` or `math.ceil`."""
    if isinstance(value, (int, Sym)):
        return int(value) if isinstance(value, bool) else value
    if isinstance(value, float):
        return traced(direction(value), origin_of(value)) if math.isfinite(value) else Unknown()
    if isinstance(value, Ratio) and lower(value.denominator) >= 0 and direction is not round:
        top, bottom = value.numerator, value.denominator
        if direction is math.ceil:
            return (top + bottom - 1) // bottom
        if direction is math.floor or lower(top) >= 0:
            return top // bottom
    if isinstance(value, Tensor) and value.values is not None and len(value.values) == 1:
        return value.values[0]
    if isinstance(value, Tensor) or (isinstance(value, Unknown) and value.data):
        return symbol(kind=DATA, low=None)
    if isinstance(value, Unknown):
        known = value.memo.get(Sym)
        kind = "int" if direction is int else ""
        return known if known is not None else value.part(direction, value.name, kind)
    raise Undecided


@function("builtins.{int,long}")
def to_int(cx: Machine, value: Value = 0, base: int = 10) -> Value:
    check_single(cx, value)
    if is_open_size(cx, value):
        return None
    if isinstance(value, str):
        try:
            return traced(int(value, base), origin_of(value))
        except ValueError:
            return cx.throw("ValueError")
    return cx.call_method(value, "__int__") if isinstance(value, Instance) else rounded(value, int)


@function("builtins.float")
def to_float(cx: Machine, value: Value = 0.0) -> Value:
    check_single(cx, value)
    if isinstance(value, Tensor) and value.values is not None and len(value.values) == 1:
        value = value.values[0]
    if isinstance(value, (int, float, str)):
        try:
            result = Float(value)
        except (ValueError, OverflowError):
            return cx.throw("ValueError")
        result.origin = origin_of(value)
        return result
    if isinstance(value, Sym) or (isinstance(value, Unknown) and Sym in value.memo):
        return Ratio(as_size(value), 1)
    return value if isinstance(value, Ratio) else unknown_number()


@function("builtins.round")
def to_round(number: Value, ndigits: Value = None) -> Value:
    if ndigits is None:
        return rounded(number, round)
    if isinstance(number, (int, float)) and isinstance(ndigits, int) and abs(ndigits) < 100:
        return round(number, ndigits)
    return unknown_number()


@function("builtins.bool")
def to_bool(cx: Machine, value: Value = False) -> Value:
    return cx.truth(value)


@function("builtins.abs")
def absolute(cx: Machine, value: Value) -> Value:
    if isinstance(value, (Tensor, Instance)):
        return cx.call_method(value, "__abs__")
    if isinstance(value, (int, Sym)):
        return maximum(value, -value)
    if isinstance(value, Unknown):
        return Unknown(kind=value.kind, data=value.data)
    return abs(to_host(value))


@function("builtins.pow")
def power(cx: Machine, base: Value, exp: Value) -> Value:
    return cx.binary("**", base, exp)


@function("builtins.divmod")
def quotient_and_rest(cx: Machine, left: Value, right: Value) -> Value:
    return cx.binary("//", left, right), cx.binary("%", left, right)


def _extreme(
    cx: Machine, largest: bool, args: tuple[Value, ...], key: Value, default: Value
) -> Value:
    if len(args) == 1 and isinstance(args[0], Tensor) and len(args[0].shape or ()) == 1:
        top = args[0].top
        if largest and top is not None and key is None:
            return top
    found = cx.collect(args[0] if len(args) == 1 else args)
    items = found.items
    if items is not None and not items:
        return cx.throw_for_empty("ValueError") if default is MISSING else default
    if items is None:
        ends = [run.get(end) for run in found.runs for end in (0, run.length - 1)]
        return join_all(ends if found.kind == "range" else [run.sample() for run in found.runs])
    keys = items if key is None else [cx.call(key, (item,)) for item in items]
    sizes: list[Size] = [item for item in items if is_size(item)]
    if key is None and len(sizes) == len(items):
        result = reduce(maximum if largest else minimum, sizes)
        if not largest and len(sizes) == 2 and isinstance(result, int):
            excess = sizes[0] + sizes[1] - 2 * result
            return traced(result, Origin(CLIPPED, None, origins_of([result]), "", excess))
        return result
    try:
        ranks = [to_host(rank) for rank in keys]
        return items[ranks.index((max if largest else min)(ranks))]
    except (Undecided, TypeError, ValueError):
        return join_all(items)


@function("builtins.max")
def largest(cx: Machine, *args: Value, key: Value = None, default: Value = MISSING) -> Value:
    return _extreme(cx, True, args, key, default)


@function("builtins.min")
def smallest(cx: Machine, *args: Value, key: Value = None, default: Value = MISSING) -> Value:
    return _extreme(cx, False, args, key, default)


@attribute("{int,NoneType}.value")
def dimension_value(size: Value) -> Value:
    """Old shapes hold `Dimension` objects, which behave like the integer or `None` in their `value`."""
    return size


@function("{int,float}.item")
def scalar_item(number: Value) -> Value:
    """Array scalars whose value is known are followed as plain numbers."""
    return number
