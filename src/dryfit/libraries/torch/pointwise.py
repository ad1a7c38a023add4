"""Operators and functions that work element by element."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from dryfit.interpreter import Machine
from dryfit.interpreter.operators import METHODS
from dryfit.libraries.common.elementwise import COMPARISONS, broadcast_all, combine
from dryfit.libraries.torch.axes import beside
from dryfit.libraries.torch.dtypes import complex_of, floating, real, result_dtype
from dryfit.libraries.torch.layout import following
from dryfit.libraries.torch.naming import augmented, both, free, in_place, method
from dryfit.shapes.broadcasting import broadcast_to
from dryfit.shapes.checks import Undecided, require_rank
from dryfit.values import ListValue, Tensor, Unknown, Value
from dryfit.values.conversions import as_tensor
from dryfit.values.dtypes import is_integer

Retype: TypeAlias = Callable[[str | None], str | None]

_FUNCTIONS = {
    "+": "add", "-": "sub subtract", "*": "mul multiply", "/": "true_divide", "//": "floor_divide",
    "%": "remainder", "&": "bitwise_and", "|": "bitwise_or", "^": "bitwise_xor",
    "<<": "bitwise_left_shift", ">>": "bitwise_right_shift", "==": "eq", "!=": "ne not_equal",
    "<": "lt less", "<=": "le less_equal", ">": "gt greater", ">=": "ge greater_equal", "**": "pow",
}  # fmt: skip


def _is_wish_for_table(cx: Machine, left: Tensor, right: Tensor) -> bool:
    """Whether a column was made on the spot, or from the very vector that it meets."""
    flat, column = (left, right) if len(left.dims) < len(right.dims) else (right, left)
    origin = column.origin
    if origin is None or origin.place is None or not origin.text.endswith((".view", ".reshape")):
        return False
    outer, line = cx.here.node, origin.place.node.lineno
    here = origin.place.path == cx.here.path and outer.lineno <= line <= (outer.end_lineno or 0)
    return here or flat.origin in origin.parents


def operate(cx: Machine, sign: str, left: Tensor, right: Tensor) -> Tensor:
    """A binary operator, "max" or "min"; any other `sign` just broadcasts."""
    left, right = beside(left, right), beside(right, left)
    ranks = {len(left.shape or ()), len(right.shape or ())}
    result = combine(sign, left, right, ranks == {1, 2} and not _is_wish_for_table(cx, left, right))
    if sign not in COMPARISONS:
        dtype = result_dtype((left, right))
        result.dtype = floating(dtype) if sign == "/" else dtype
    return following(result, left)


def _register_operator(sign: str) -> None:
    @method(f"__{METHODS[sign]}__")
    def operator(cx: Machine, left: Value, right: Value) -> Value:
        if any(isinstance(side, (ListValue, tuple, str)) for side in (left, right)):
            return Unknown(kind="bool" if sign in COMPARISONS else "")  # these are not converted
        try:
            return operate(cx, sign, as_tensor(left), as_tensor(right))
        except Undecided:
            return Tensor(None)

    @both(_FUNCTIONS[sign], exponent="other")
    @in_place(_FUNCTIONS[sign], exponent="other")
    def function(
        cx: Machine, input: Tensor, other: Tensor, scaled: Tensor | None = None, *, alpha: Value = 1
    ) -> Tensor:
        # Old code writes `add(input, alpha, other)`.
        result = operate(cx, sign, input, other if scaled is None else scaled)
        return result if alpha == 1 and scaled is None else result.like()

    if sign not in COMPARISONS:
        augmented(METHODS[sign])(function)


for _sign in _FUNCTIONS:
    _register_operator(_sign)


@both("div divide")
@in_place("div divide")
def divide(
    cx: Machine, input: Tensor, other: Tensor, *, rounding_mode: str | None = None
) -> Tensor:
    return operate(cx, {None: "/", "floor": "//"}.get(rounding_mode, ""), input, other)


def _register_binary(names: str, retype: Retype) -> None:
    @both(names)
    def apply(cx: Machine, input: Tensor, other: Tensor, *bounds: Value, **named: Value) -> Tensor:
        result = operate(cx, "", input, other)
        result.dtype = retype(result.dtype)
        return result


_register_binary("maximum minimum fmax fmin fmod gcd lcm heaviside", lambda dtype: dtype)
_register_binary("atan2 arctan2 hypot logaddexp logaddexp2 xlogy copysign", floating)
_register_binary("logical_and logical_or logical_xor isclose", lambda dtype: "bool")


@free("complex polar", real="input", imag="other", abs="input", angle="other")
def to_complex(input: Tensor, other: Tensor) -> Tensor:
    return broadcast_all((input, other), complex_of(input.dtype))


def _register_unary(names: str, retype: Retype, updates: bool = True, special: str = "") -> None:
    @both(names)
    @free(special)
    @in_place(names if updates else "")
    def apply(input: Tensor, *numbers: Value, **named: Value) -> Tensor:
        result = input.like()
        result.dtype = retype(input.dtype)
        return following(result, input)


_register_unary(
    "exp exp2 expm1 log log2 log10 log1p sqrt rsqrt reciprocal sigmoid logit sinc erf erfc erfinv "
    "{,a,arc}{sin,cos,tan}{,h} lgamma digamma deg2rad rad2deg i0",
    floating,
    special="special.{expit,logit,erf,erfc,erfinv,gammaln,digamma,entr,ndtr,ndtri,expm1,log1p}",
)
_register_unary(
    "ceil floor round trunc fix frac sign sgn square relu nan_to_num bitwise_not",
    lambda dtype: dtype,
)
_register_unary("conj positive", lambda dtype: dtype, updates=False)
_register_unary("abs absolute", real)
_register_unary("angle", lambda dtype: floating(real(dtype)), updates=False)
_register_unary(
    "isnan isinf isfinite isposinf isneginf isreal signbit logical_not", lambda _: "bool", False
)


@method("__abs__ __invert__ __pos__")
@free("real imag")
def unary(input: Tensor) -> Tensor:
    return input.like(real(input.dtype))


@both("neg negative")
@in_place("neg negative")
@method("__neg__")
def negative(input: Tensor) -> Tensor:
    result = input.like()
    if input.values is not None and is_integer(input.dtype):
        result.values = tuple([-value for value in input.values])
    return result


@both("clamp clip clamp_min clamp_max")
@in_place("clamp clip clamp_min clamp_max")
def clamp(input: Tensor, min: Value = None, max: Value = None) -> Tensor:
    # A bound that is not known is a number far more often than a tensor that makes the result grow.
    bounds = [end for end in (min, max) if end is not None and not isinstance(end, Unknown)]
    operands = [input, *map(as_tensor, bounds)]
    return broadcast_all(operands, result_dtype(operands))


@both("lerp", end="tensor1", weight="tensor2")
@in_place("lerp", end="tensor1", weight="tensor2")
@both("addcmul addcdiv")
@in_place("addcmul addcdiv")
def of_three(
    input: Tensor, tensor1: Tensor, tensor2: Tensor, last: Tensor | None = None, *, value: Value = 1
) -> Tensor:
    operands = [input, tensor1, tensor2] if last is None else [input, tensor2, last]
    return broadcast_all(operands, result_dtype(operands))


@both("masked_fill")
@in_place("masked_fill")
def masked_fill(input: Tensor, mask: Tensor, value: Value) -> Tensor:
    return broadcast_all((input, mask), input.dtype)


@in_place("copy", other="src")
def copy_from(input: Tensor, src: Tensor, non_blocking: Value = False) -> Tensor:
    broadcast_to(src.dims, input.dims)
    return input


@in_place("fill")
def fill(input: Tensor, value: Value) -> Tensor:
    if isinstance(value, Tensor) and value.shape is not None:
        require_rank(value.shape, 0, what="the value to fill with")
    return input


@in_place(
    "zero fill_diagonal normal uniform random bernoulli exponential geometric cauchy log_normal"
)
def overwrite(input: Tensor, *numbers: Value, **named: Value) -> Tensor:
    return input
