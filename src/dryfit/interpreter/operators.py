"""Arithmetic operators, on numbers, sizes, strings, sequences, objects and tensors."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from dryfit.shapes.checks import Mismatch, Undecided, show
from dryfit.sizes import DATA, Size, Sym, lower, maximum, origin_of, product, symbol, traced
from dryfit.sizes.origins import derived
from dryfit.values import (
    MISSING,
    DictValue,
    Instance,
    ListValue,
    Run,
    Runs,
    ShapeTuple,
    Tensor,
    Unknown,
    Value,
)
from dryfit.values.containers import MOST_ITEMS, SomeSizes, chain, runs_of, total_length
from dryfit.values.conversions import as_size
from dryfit.values.host import to_host
from dryfit.values.joins import is_size, join_all
from dryfit.values.scalars import Float, Ratio, text_from
from dryfit.values.tensors import shape_tuple

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine

# Each operator's special method, without its underscores.
METHODS = {
    "+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod", "**": "pow",
    "@": "matmul", "&": "and", "|": "or", "^": "xor", "<<": "lshift", ">>": "rshift",
    "==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge",
}  # fmt: skip
_HOST: dict[str, Callable[[Any, Any], Any]] = {
    sign: getattr(operator, f"__{name}__") for sign, name in METHODS.items()
}
_MOST_BITS = 256
LONGEST_TEXT = 100_000
_FIELD = re.compile(r"%[-+ #\d.]*.")
# A field's width that is huge, or that comes from an argument.
_WIDE_FIELD = re.compile(r"\d{5}|%[-+ #0\d.]*\*|:[^{}]*\{")


def binary(cx: Machine, sign: str, left: Value, right: Value, in_place: bool = False) -> Value:
    if isinstance(left, (int, Sym)) and isinstance(right, (int, Sym)):
        if sign == "/" and cx.frame.module.python2:
            sign = "//"
        if sign in ("+", "-", "*") or (sign in ("//", "%") and right != 0):
            result = _HOST[sign](left, right)
            return _bounded(result) if sign == "*" else result
    result = by_method(cx, sign, left, right, in_place)
    if result is not MISSING:
        return result
    if isinstance(left, (int, float, complex)) and isinstance(right, (int, float, complex)):
        return _numbers(cx, sign, left, right)
    if is_open_size(cx, left, right) and sign in ("+", "-", "*", "//"):
        return None
    for rule in (_texts, _sequences, _sets, _symbolic):
        result = rule(cx, sign, left, right, in_place)
        if result is not MISSING:
            return result
    return _unknown(sign, left, right)


def is_open_size(cx: Machine, *operands: Value) -> bool:
    """Whether arithmetic meets a size that a graph leaves open. It gives no number, if it runs at all."""
    if cx.frame.library or not any(operand is None for operand in operands):
        return False
    sizes = all(operand is None or is_size(operand) for operand in operands)
    return sizes and cx.state("static shapes").get("open") is True


def check_single(cx: Machine, value: Value) -> None:
    """Let a tensor's library refuse to make one number of it."""
    check = cx.world.member(value.kind, "__float__") if isinstance(value, Tensor) else MISSING
    if check is not MISSING:
        cx.call(check, (value,))


def check_field(cx: Machine, spec: str, value: Value, converts: bool = False) -> None:
    """A format for a number takes no array. Only `%` `converts` one of a single value."""
    if not spec.endswith(tuple("difeg")) or cx.frame.library:
        return
    if isinstance(value, Tensor) and not converts and set(value.shape or ()) == {1}:
        message = f"the format `{spec}` needs a number, but the tensor is {show(value.shape)}"
        advice = "take the value out with `item()`"
        cx.fail(Mismatch("rank", message, value, advice=advice, raises="TypeError"), [value])
    else:
        check_single(cx, value)


def by_method(cx: Machine, sign: str, left: Value, right: Value, in_place: bool = False) -> Value:
    """The result of an operator on objects or tensors, or `MISSING` if neither operand is one."""
    name = METHODS[sign]
    if isinstance(left, Instance):
        for method in (f"__i{name}__", f"__{name}__")[not in_place :]:
            if left.cls.lookup(method) is not MISSING:
                return cx.call_method(left, method, right)
    if isinstance(right, Instance) and right.cls.lookup(f"__r{name}__") is not MISSING:
        return cx.call_method(right, f"__r{name}__", left)
    tensors = [operand for operand in (left, right) if isinstance(operand, Tensor)]
    if not tensors or (isinstance(left, str) and sign == "%"):
        return MISSING
    if isinstance(left, (ListValue, tuple)) and (
        in_place or (sign == "*" and tensors[0].shape == ())
    ):
        return MISSING
    # A framework's tensor takes over from a plain array. Its operators get operands in source order.
    ruler = next(
        (t for t in tensors if cx.world.member(t.kind, "__yields__") is MISSING), tensors[0]
    )
    native = cx.world.member(ruler.kind, f"__i{name}__") if in_place and ruler is left else MISSING
    if native is MISSING:
        native = cx.world.member(ruler.kind, f"__{name}__")
    return cx.call(native, (left, right))


def _bounded(number: Value) -> Value:
    if isinstance(number, int) and number.bit_length() > _MOST_BITS:
        return symbol(kind=DATA, low=1 if number > 0 else None)
    return number


def _numbers(cx: Machine, sign: str, left: complex, right: complex) -> Value:
    if sign in ("**", "<<") and isinstance(left, int) and isinstance(right, int):
        if right > _MOST_BITS and (sign == "<<" or abs(left) > 1):
            return symbol(kind=DATA, low=None)
    try:
        result = _HOST[sign](left, right)
    except (ArithmeticError, TypeError, ValueError) as error:
        return cx.throw(type(error).__name__)
    origin = derived(left, right)
    if isinstance(result, float) and origin is not None:
        result = Float(result)
        result.origin = origin
    return _bounded(traced(result, origin)) if is_size(result) else result


def format_text(template: str, render: Callable[[], str], *parts: Value) -> Value:
    """A formatted string, if all that goes into it is known."""
    try:
        if not _WIDE_FIELD.search(template) and len(text := render()) <= LONGEST_TEXT:
            return text_from(text, derived(template, parts[0] if parts else None))
    except (Undecided, TypeError, ValueError, LookupError, AttributeError, OverflowError):
        pass
    return Unknown(kind="str")


def _texts(cx: Machine, sign: str, left: Value, right: Value, in_place: bool) -> Value:
    if isinstance(left, str) and sign == "%":
        fields, values = _FIELD.findall(left), right if isinstance(right, tuple) else (right,)
        fields = [field for field in fields if field != "%%"]
        for field, value in zip(fields, values, strict=True) if len(fields) == len(values) else ():
            check_field(cx, field, value, converts=True)
        return format_text(left, lambda: left % to_host(right), right)
    if isinstance(left, str) and isinstance(right, str) and sign == "+":
        return (
            format_text("", lambda: left + right)
            if len(left) > 1000
            else text_from(left + right, derived(left, right))
        )
    for text, other in ((left, right), (right, left)):
        if isinstance(text, str) or (isinstance(text, Unknown) and text.kind == "str"):
            if isinstance(text, str) and sign == "*" and isinstance(other, int):
                return text * other if len(text) * other <= LONGEST_TEXT else Unknown(kind="str")
            return Unknown(kind="" if sign == "/" else "str")
    return MISSING


def _contents(value: Value) -> tuple[Value, ...] | None:
    if isinstance(value, ListValue):
        return value.contents
    return tuple(value) if isinstance(value, tuple) else None


def _sequences(cx: Machine, sign: str, left: Value, right: Value, in_place: bool) -> Value:
    if in_place and isinstance(left, ListValue) and left.kind == "list" and sign == "+":
        left.extend(cx.collect(right).contents)
        return left
    if sign == "*" and _contents(left) is None:
        left, right = right, left
    first, second = _contents(left), _contents(right)
    if first is None:
        return MISSING
    if sign == "+" and second is not None:
        contents = chain(first, second)
    elif sign == "*" and _may_be_count(right):
        contents = _repeated(first, as_size(right))
    else:
        return Unknown()
    if len(contents) > MOST_ITEMS:
        runs = runs_of(contents)
        contents = Runs([Run(total_length(runs), join_all([run.sample() for run in runs]))])
    if isinstance(left, SomeSizes) and not isinstance(right, ListValue):
        return SomeSizes(contents)
    if isinstance(left, ListValue) or isinstance(contents, Runs):
        result = ListValue(
            contents, "list" if isinstance(left, ListValue) and left.kind != "tuple" else "tuple"
        )
        result.origin = origin_of(right) if sign == "*" and len(first) == 1 else None
        return result
    return shape_tuple(contents, None, left.kind) if isinstance(left, ShapeTuple) else contents


def _may_be_count(value: Value) -> bool:
    if isinstance(value, Tensor):
        return value.shape == ()
    return isinstance(value, (int, Sym)) or (type(value) is Unknown and not value.kind)


def _repeated(contents: tuple[Value, ...], times: Size) -> tuple[Value, ...]:
    if isinstance(times, int) and len(contents) * times <= 8:
        return type(contents)(contents * times)
    runs = runs_of(contents)
    if isinstance(times, int) and len(runs) > 1 and len(runs) * times <= MOST_ITEMS:
        return type(contents)(contents * times)
    item = join_all([run.sample() for run in runs])
    return Runs([Run(total_length(runs) * maximum(times, 0), item)])


def _sets(cx: Machine, sign: str, left: Value, right: Value, in_place: bool) -> Value:
    if not isinstance(left, DictValue) or not isinstance(right, DictValue):
        return MISSING
    vague = left.open or right.open
    if sign == "|":
        return DictValue([*left.entries(), *right.entries()], left.kind, vague)
    if vague or sign not in ("&", "-"):
        return DictValue((), left.kind, True)
    return DictValue(
        [e for e in left.entries() if (e[0] in right.cells) == (sign == "&")], left.kind
    )


def _fraction(value: Value) -> tuple[Size, Size] | None:
    if isinstance(value, Ratio):
        return value.numerator, value.denominator
    if isinstance(value, float) and abs(value) < 1 << 53 and (value * 64).is_integer():
        numerator, denominator = value.as_integer_ratio()
        return traced(numerator, getattr(value, "origin", None)), denominator
    return (value, 1) if isinstance(value, (int, Sym)) else None


def _symbolic(cx: Machine, sign: str, left: Value, right: Value, in_place: bool) -> Value:
    if isinstance(left, (int, Sym)) and isinstance(right, (int, Sym)):
        if sign == "**" and isinstance(right, int) and 0 <= right <= 4:
            return product([left] * right)
        if sign in ("<<", ">>") and isinstance(right, int) and 0 <= right < 64:
            return left * 2**right if sign == "<<" else left // 2**right
        if sign == "**" and lower(left) >= 1 and lower(right) >= 0:
            return symbol(low=1)
    first, second = _fraction(left), _fraction(right)
    if first is None or second is None:
        return MISSING
    (a, b), (c, d) = first, second
    if sign in ("+", "-"):
        return Ratio(_HOST[sign](a * d, c * b), b * d)
    if sign == "*":
        return Ratio(a * c, b * d)
    return Ratio(a * d, b * c) if sign == "/" and c != 0 else MISSING


def _unknown(sign: str, left: Value, right: Value) -> Unknown:
    operands = (left, right)
    vague = [operand for operand in operands if isinstance(operand, Unknown)]
    scalar = all(operand.kind in ("float", "bool") for operand in vague)
    scalar = scalar and all(isinstance(o, (int, float, Sym, Unknown)) for o in operands)
    result = Unknown(
        kind="float" if scalar else "", data=bool(vague) and all(o.data for o in vague)
    )
    if not scalar:
        result.formula = (sign, left, right)
    return result


def unary(cx: Machine, name: str, operand: Value) -> Value:
    """`-x`, `+x` or `~x`, by the name of the special method."""
    if isinstance(operand, (Tensor, Instance)):
        return cx.call_method(operand, f"__{name}__")
    if name == "pos":
        return operand
    if name == "neg":
        return -operand if isinstance(operand, (int, float, Sym)) else binary(cx, "*", operand, -1)
    return -1 - operand if isinstance(operand, (int, Sym)) else Unknown()
