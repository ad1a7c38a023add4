"""Elementwise mathematics and reductions."""

from __future__ import annotations

import operator
from collections.abc import Callable
from contextlib import suppress
from functools import reduce as fold

from dryfit.libraries.common.elementwise import broadcast_all, combine
from dryfit.libraries.registry import op
from dryfit.libraries.signatures import Axes, DType
from dryfit.libraries.tensorflow.arguments import converted, own_dtype, retyped, run_time_size
from dryfit.shapes import broadcasting, reshaping
from dryfit.shapes.checks import Undecided, normal_axis, require_same_shape
from dryfit.sizes import Size, maximum, minimum
from dryfit.values import ListValue, Tensor, Value
from dryfit.values.conditions import Test, all_of, any_of
from dryfit.values.conversions import as_axes, as_runs, as_tensor
from dryfit.values.dtypes import is_integer
from dryfit.values.structures import map_tensors

OLD_KEYWORDS = {"reduction_indices": "axis", "keep_dims": "keepdims", "dim": "axis"}


@op(
    "tf.{square,sqrt,rsqrt,exp,expm1,log,log1p,sin,cos,tan,asin,acos,atan,sinh,cosh,tanh}",
    "tf.{asinh,acosh,atanh,sigmoid,log_sigmoid,softplus,softsign,sign,floor,ceil,round,rint}",
    "tf.{reciprocal,reciprocal_no_nan,erf,erfc,erfinv,lgamma,digamma,conj,bitwise.invert}",
    "tf.nn.{relu,relu6,elu,selu,sigmoid,tanh,softplus,softsign,swish,silu}",
    renamed={"features": "x", "input": "x"},
)
def unary(x: Tensor, name: Value = None) -> Tensor:
    return x.like(own_dtype(x))


@op("tf.{abs,real,imag,angle}", "tf.Tensor.__abs__", renamed={"input": "x"})
def magnitude(x: Tensor, name: Value = None) -> Tensor:
    return x.like("float32" if "complex" in (x.dtype or "") else own_dtype(x))


@op("tf.{is_nan,is_inf,is_finite}")
def test_each(x: Tensor, name: Value = None) -> Tensor:
    return x.like("bool")


@op(
    "tf.nn.{leaky_relu,gelu}",
    "tf.{clip_by_norm,clip_by_average_norm,check_numerics,verify_tensor_all_finite}",
    "tf.{assert_all_finite,Print}",
    renamed={"features": "x", "t": "x", "tensor": "x", "input_": "x"},
)
def unary_with_settings(x: Tensor, *settings: Value, **named: Value) -> Tensor:
    return x.like(own_dtype(x))


def _register_binary(names: str, sign: str) -> None:
    @op(f"tf.{names}")
    def binary(x: Value, y: Value, name: Value = None) -> Tensor:
        return combine(sign, converted(x), converted(y))


for _names, _sign in {
    "add": "+", "{subtract,sub}": "-", "{multiply,mul}": "*", "{divide,truediv,realdiv}": "/",
    "{floordiv,floor_div}": "//", "{mod,floormod}": "%", "maximum": "max", "minimum": "min",
    "equal": "==", "not_equal": "!=", "less": "<", "less_equal": "<=", "greater": ">",
    "greater_equal": ">=",
    "{pow,squared_difference,divide_no_nan,div_no_nan,multiply_no_nan,xlogy,xdivy,xlog1py}": "",
    "{truncatediv,truncatemod,logical_xor}": "",
    "bitwise.{bitwise_and,bitwise_or,bitwise_xor,left_shift,right_shift}": "",
}.items():  # fmt: skip
    _register_binary(_names, _sign)


@op("tf1.div")
def divide_as_python_2(x: Tensor, y: Tensor, name: Value = None) -> Tensor:
    return combine("//", x, y)


@op("tf.atan2")
def atan2(y: Tensor, x: Tensor) -> Tensor:
    return combine("", y, x)


@op("tf.complex")
def complex_number(real: Tensor, imag: Tensor) -> Tensor:
    return broadcast_all((real, imag), "complex64")


@op("tf.scalar_mul")
def scalar_mul(scalar: Value, x: Tensor) -> Tensor:
    return x.like()


def _register_connective(word: str) -> None:
    @op(f"tf.logical_{word}")
    def connect(x: Tensor, y: Tensor, name: Value = None) -> Tensor:
        result = broadcast_all((x, y), "bool")
        found = [(tensor.extras or {}).get("test") for tensor in (x, y)]
        tests = [test for test in found if isinstance(test, (Test, bool))]
        if len(tests) == len(found):
            result.extras = {"test": all_of(tests) if word == "and" else any_of(tests)}
        return result


_register_connective("and")
_register_connective("or")


@op("tf.clip_by_value")
def clip_by_value(
    t: Tensor, clip_value_min: Tensor, clip_value_max: Tensor, name: Value = None
) -> Tensor:
    for limit in (clip_value_min, clip_value_max):
        if t.shape is not None and limit.shape is not None:
            broadcasting.broadcast(t.shape, limit.shape)
    return t.like(own_dtype(t))


@op("tf.clip_by_global_norm")
def clip_by_global_norm(t_list: Value, clip_norm: Value, use_norm: Value = None) -> Value:
    clipped = map_tensors(lambda tensor: tensor.like(), t_list)
    return ListValue(clipped) if isinstance(clipped, tuple) else clipped, Tensor((), "float32")


@op("tf.{add_n,accumulate_n}")
def add_n(inputs: Value, *rest: Value, **named: Value) -> Tensor:
    tensors = [as_tensor(run.sample()) for run in as_runs(inputs)]
    shapes = [tensor.shape for tensor in tensors if tensor.shape is not None]
    if not shapes:
        raise Undecided
    shape = fold(lambda a, b: require_same_shape(a, b, what="the shapes to add"), shapes)
    return Tensor(shape, own_dtype(tensors[0]))


def reduced(tensor: Tensor, axes: Axes | None, keep: bool, dtype: DType) -> Tensor:
    if tensor.shape is not None:
        return Tensor(reshaping.reduce(tensor.shape, axes, keep), dtype)
    return Tensor(() if axes is None and not keep else None, dtype)


_ON_VALUES: dict[str, Callable[[Size, Size], Size]] = {
    "sum": operator.add, "prod": operator.mul, "max": maximum, "min": minimum,
}  # fmt: skip


def folded(kind: str, tensor: Tensor, axes: Axes | None, keep: bool) -> Tensor:
    """A reduction that follows small integer vectors by value."""
    result = reduced(tensor, axes, keep, own_dtype(tensor))
    if tensor.values and kind in _ON_VALUES and axes != () and is_integer(result.dtype):
        result.values = (fold(_ON_VALUES[kind], tensor.values),)
    return result


def _register_reduction(kind: str) -> None:
    @op(f"tf.reduce_{kind}", renamed=OLD_KEYWORDS)
    def reduction(
        input_tensor: Value, axis: Axes | None = None, keepdims: bool = False, name: Value = None
    ) -> Tensor:
        return folded(kind, converted(input_tensor), axis, keepdims)


for _kind in (*_ON_VALUES, "mean", "all", "any", "std", "variance", "logsumexp", "euclidean_norm"):
    _register_reduction(_kind)


@op("tf.count_nonzero", renamed=OLD_KEYWORDS | {"input_tensor": "input"})
def count_nonzero(
    input: Tensor, axis: Axes | None = None, keepdims: bool = False, dtype: DType = "int64"
) -> Tensor:
    return reduced(input, axis, keepdims, dtype)


@op("tf.norm", renamed=OLD_KEYWORDS)
def norm(
    tensor: Tensor, ord: Value = None, axis: Axes | None = None, keepdims: bool = False
) -> Tensor:
    return reduced(tensor, axis, keepdims, own_dtype(tensor))


@op("tf.linalg.normalize")
def normalize(tensor: Tensor, ord: Value = None, axis: Axes | None = None) -> Value:
    return tensor.like(), reduced(tensor, axis, True, tensor.dtype)


@op("tf.{argmax,argmin}", "tf1.{arg_max,arg_min}", renamed={"dimension": "axis"})
def argmax(
    input: Tensor, axis: int | None = None, *rest: Value, output_type: DType = "int64"
) -> Tensor:
    return reduced(input, (axis or 0,), False, output_type)


def along(x: Tensor, axis: Value, dtype: DType) -> Tensor:
    """The result of an op that works along some axes and keeps the shape."""
    try:
        for position in as_axes(axis):
            normal_axis(position, x.dims)
    except Undecided:
        pass  # the shape is kept whichever axis it is
    return retyped(x, dtype)


@op("tf.{cumsum,cumprod,cumulative_logsumexp}")
def cumulative(x: Tensor, axis: Value = 0, *flags: Value, **named: Value) -> Tensor:
    return along(x, axis, own_dtype(x))


@op("tf.{l2_normalize,nn.l2_normalize}", renamed=OLD_KEYWORDS)
def l2_normalize(x: Tensor, axis: Value = None, epsilon: Value = None) -> Tensor:
    return along(x, axis, own_dtype(x))


@op("tf.sort")
def sort(values: Tensor, axis: Value = -1, direction: Value = None) -> Tensor:
    return along(values, axis, own_dtype(values))


@op("tf.argsort")
def argsort(
    values: Tensor, axis: Value = -1, direction: Value = None, stable: Value = False
) -> Tensor:
    return along(values, axis, "int32")


@op("tf.nn.l2_loss")
def l2_loss(t: Value, name: Value = None) -> Tensor:
    with suppress(Undecided):
        converted(t)
    return Tensor((), "float32")


@op("tf.nn.zero_fraction", "tf.{zero_fraction,global_norm}")
def to_scalar(*args: Value, **named: Value) -> Tensor:
    return Tensor((), "float32")


@op("tf.nn.moments", renamed={"keep_dims": "keepdims"})
def moments(x: Tensor, axes: Axes, shift: Value = None, *, keepdims: bool = False) -> Value:
    return reduced(x, axes, keepdims, x.dtype), reduced(x, axes, keepdims, x.dtype)


@op("tf.bincount")
def bincount(arr: Tensor, weights: Value = None, minlength: Value = None) -> Tensor:
    return Tensor((run_time_size(arr),), "int32" if weights is None else None)
