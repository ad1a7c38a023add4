"""Functions that work element by element."""

from __future__ import annotations

import math
from collections.abc import Callable

from dryfit.interpreter import Machine
from dryfit.libraries.common.elementwise import broadcast_all, common_dtype
from dryfit.libraries.numpy.arguments import element_type, floating, forget_values
from dryfit.libraries.numpy.operators import operate
from dryfit.libraries.python.numbers import rounded, to_float
from dryfit.libraries.registry import attribute, op
from dryfit.shapes.checks import normal_axis, require_same_shape
from dryfit.sizes import Sym, maximum, minimum, origin_of
from dryfit.values import Tensor, Unknown, Value
from dryfit.values.conversions import as_tensor
from dryfit.values.joins import is_size
from dryfit.values.scalars import Float, Ratio

_SIGNS = {
    "add": "+", "subtract": "-", "multiply": "*", "{divide,true_divide}": "/", "floor_divide": "//",
    "{mod,remainder}": "%", "{power,pow}": "**", "{maximum,fmax}": "max", "{minimum,fmin}": "min",
    "equal": "==", "not_equal": "!=", "less": "<", "less_equal": "<=", "greater": ">",
    "greater_equal": ">=", "{bitwise_and,bitwise_or,bitwise_xor,left_shift,right_shift}": "&",
    "{fmod,gcd,lcm}": "&",
}  # fmt: skip
# Sizes are often computed with these, so their results on plain numbers are worked out.
_ON_NUMBERS: dict[str, Callable[[float], float]] = {
    "sqrt": math.sqrt, "log": math.log, "log2": math.log2, "log10": math.log10, "exp": math.exp,
}  # fmt: skip
_ROUNDINGS: dict[str, Callable[[float], int]] = {
    "ceil": math.ceil, "floor": math.floor, "{trunc,fix}": int, "rint": round,
}  # fmt: skip


@op(
    "np.{sin,cos,tan,sinh,cosh,tanh,arcsin,arccos,arctan,arcsinh,arccosh,arctanh,sinc,exp2,expm1}",
    "np.{asin,acos,atan,unwrap,log1p,cbrt,fabs,deg2rad,rad2deg,radians,degrees,i0,spacing}",
)
def smooth(x: Tensor, out: Value = None, *, dtype: Value = None, where: Value = None) -> Tensor:
    return x.like(element_type(dtype, floating(x.dtype)))


@op(
    "np.{square,sign,positive,reciprocal,conj,conjugate,invert,bitwise_not}",
    "np.ndarray.{conj,conjugate,__pos__,__invert__}",
)
def same_type(x: Tensor, out: Value = None) -> Tensor:
    return x.like()


@op("np.nan_to_num")
def without_gaps(x: Tensor, copy: Value = True, **replacements: Value) -> Tensor:
    return x.like()


@attribute("np.ndarray.{real,imag}", operation=True)
@op("np.{real,imag}", "np.ndarray.__abs__")
def real_part(val: Tensor) -> Tensor:
    return val.like({"complex64": "float32", "complex128": "float64"}.get(val.dtype or ""))


@op("np.angle")
def angle(z: Tensor, deg: Value = False) -> Tensor:
    return z.like("float64")


@op("np.{abs,absolute}")
def absolute(x: Value, out: Value = None) -> Value:
    return maximum(x, -x) if is_size(x) else real_part(as_tensor(x))


@op("np.{isnan,isinf,isfinite,isneginf,isposinf,signbit,logical_not,isreal,iscomplex}")
def predicate(x: Tensor) -> Tensor:
    return x.like("bool")


def _of_array(x: Value, result: Tensor) -> Value:
    """An unknown argument may be a number, so the result is unknown, with a shape behind it."""
    if not isinstance(x, Unknown):
        return result
    unknown = Unknown(kind=x.kind, data=x.data)
    unknown.memo[Tensor] = result
    return unknown


def _register_function(name: str, compute: Callable[[float], float]) -> None:
    @op(f"np.{name}")
    def apply(x: Value, out: Value = None, *, dtype: Value = None, where: Value = None) -> Value:
        if isinstance(x, (int, float)) and 0 < x < (100 if name == "exp" else math.inf):
            result = Float(compute(x))
            result.origin = origin_of(x)
            return result
        return _of_array(x, smooth(as_tensor(x), dtype=dtype))


def _rounded(cx: Machine, x: Value, direction: Callable[[float], int]) -> Value:
    if isinstance(x, (int, Sym)):
        return x
    if isinstance(x, (float, Ratio)) and is_size(whole := rounded(x, direction)):
        return to_float(cx, whole)
    return _of_array(x, as_tensor(x).like())


def _register_rounding(names: str, direction: Callable[[float], int]) -> None:
    @op(f"np.{names}")
    def apply(cx: Machine, x: Value) -> Value:
        return _rounded(cx, x, direction)


@op("np.{round,around,round_}", "np.ndarray.round")
def round_to(cx: Machine, a: Value, decimals: Value = 0) -> Value:
    return _rounded(cx, a, round) if decimals == 0 else as_tensor(a).like()


def _register_binary(names: str, sign: str) -> None:
    @op(f"np.{names}")
    def apply(
        cx: Machine,
        x1: Value,
        x2: Value,
        out: Tensor | None = None,
        *,
        dtype: Value = None,
        where: Value = None,
        casting: Value = None,
    ) -> Value:
        if is_size(x1) and is_size(x2):
            if sign in ("max", "min"):
                return maximum(x1, x2) if sign == "max" else minimum(x1, x2)
            if sign in ("+", "-", "*", "**"):
                return cx.binary(sign, x1, x2)
        result = operate(cx, sign, as_tensor(x1), as_tensor(x2))
        if out is not None:
            forget_values(out)
            return out.like()
        return result if dtype is None else result.like(element_type(dtype, None))


for _name, _compute in _ON_NUMBERS.items():
    _register_function(_name, _compute)
for _name, _direction in _ROUNDINGS.items():
    _register_rounding(_name, _direction)
for _name, _sign in _SIGNS.items():
    _register_binary(_name, _sign)


@op("np.{arctan2,atan2,hypot,logaddexp,logaddexp2,copysign,float_power,heaviside,nextafter}")
def smooth_binary(x1: Tensor, x2: Tensor) -> Tensor:
    return broadcast_all((x1, x2), floating(common_dtype((x1, x2))))


@op("np.logical_{and,or,xor}")
def logical(cx: Machine, x1: Tensor, x2: Tensor) -> Tensor:
    return operate(cx, "&", x1, x2).like("bool")


@op("np.isclose")
def is_close(a: Tensor, b: Tensor, *tolerances: Value, **options: Value) -> Tensor:
    return broadcast_all((a, b), "bool")


@op("np.allclose")
def all_close(a: Tensor, b: Tensor, *tolerances: Value, **options: Value) -> Value:
    is_close(a, b)
    return Unknown(kind="bool", data=True)


@op("np.array_equal")
def all_equal(a1: Value, a2: Value, equal_nan: Value = False) -> Value:
    return Unknown(kind="bool", data=True)


@op("np.clip", "np.ndarray.clip", renamed={"min": "a_min", "max": "a_max"})
def clip(
    a: Tensor, a_min: Tensor | None = None, a_max: Tensor | None = None, out: Tensor | None = None
) -> Tensor:
    if out is not None:
        forget_values(out)
    arrays = [array for array in (a, a_min, a_max) if array is not None]
    return broadcast_all(arrays, common_dtype(arrays))


@op("np.gradient")
def gradient(f: Tensor, *spacings: Value, axis: int | None = None) -> Value:
    slope = smooth(f)
    if axis is not None:
        normal_axis(axis, f.dims)
    return slope if axis is not None or len(f.dims) == 1 else tuple([slope for _ in f.dims])


@op("np.interp")
def interpolate(x: Tensor, xp: Tensor, fp: Tensor, *ends: Value, **options: Value) -> Tensor:
    if xp.shape is not None and fp.shape is not None:
        require_same_shape(xp.shape, fp.shape, what="the points' positions and values")
    return x.like("float64")


@op("np.{add,subtract,multiply,divide,maximum,minimum}.outer")
def table(A: Tensor, B: Tensor) -> Tensor:
    return Tensor(A.dims + B.dims)
