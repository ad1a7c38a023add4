"""The operators, attributes and methods of tensors, and dtypes."""

from __future__ import annotations

from dryfit.interpreter import Machine, items
from dryfit.interpreter.operators import METHODS
from dryfit.libraries.common.elementwise import combine
from dryfit.libraries.common.subscripts import subscript
from dryfit.libraries.numpy.arguments import require_single
from dryfit.libraries.registry import attribute, constant, function, kind, op
from dryfit.libraries.tensorflow import builds_graph
from dryfit.libraries.tensorflow.arguments import open_axes, same_values
from dryfit.shapes.checks import Mismatch, Undecided
from dryfit.values import External, OpenShape, Tensor, Unknown, Value
from dryfit.values.conditions import Test, negate
from dryfit.values.conversions import as_tensor
from dryfit.values.dtypes import is_float, is_integer
from dryfit.values.scalars import unknown_text

kind("tf.Tensor")
kind("tf.Variable", "tf.Tensor")
constant("tf.newaxis", None)

for _name in ("bool", "uint8", "int32", "int64", "float16", "float32", "float64", "string"):
    constant(f"tf.{_name}.base_dtype", External(f"tensorflow.{_name}"))
    constant(f"tf.{_name}.name", _name)
    constant(f"tf.{_name}.is_floating", is_float(_name))
    constant(f"tf.{_name}.is_integer", is_integer(_name))


def _as_long_as(tensor: Tensor, other: Tensor) -> Tensor:
    """A shape of unknown rank that meets a vector, as in `tf.shape(x) * [1, 2, 2, 1]`."""
    axes = open_axes(tensor)
    if axes is None or other.values is None or len(other.values) < 2:
        return tensor
    return Tensor(other.shape, "int32", values=axes.with_rank(len(other.values)))


def _register_operator(sign: str) -> None:
    @op(f"tf.Tensor.__{METHODS[sign]}__")
    def apply(left: Tensor, right: Tensor) -> Tensor:
        return combine(sign, _as_long_as(left, right), _as_long_as(right, left))


for _sign in METHODS.keys() - {"@", "==", "!="}:
    _register_operator(_sign)


def _register_equality(sign: str) -> None:
    @op(f"tf.Tensor.__{METHODS[sign]}__")
    def apply(cx: Machine, left: Value, right: Value) -> Value:
        """Shapes that do not broadcast are unequal, not a fault."""
        if builds_graph(cx) or not cx.profile.has("tf-elementwise-equality"):
            if isinstance(left, Unknown) or isinstance(right, Unknown):
                raise Undecided
            return (left is right) == (sign == "==")
        try:
            return combine(sign, as_tensor(left), as_tensor(right))
        except Mismatch:
            return Tensor((), "bool")


_register_equality("==")
_register_equality("!=")


@op("tf.{negative,neg}", "tf.Tensor.__neg__")
def negative(x: Tensor, name: Value = None) -> Tensor:
    result = x.like()
    result.values = None if x.values is None else tuple([-value for value in x.values])
    return result


@op("tf.logical_not", "tf.Tensor.__invert__")
def logical_not(x: Tensor, name: Value = None) -> Tensor:
    result = x.like()
    if x.extras and isinstance(test := x.extras.get("test"), (Test, bool)):
        result.extras = {"test": negate(test)}
    return result


@op("tf.Tensor.__getitem__")
def get_item(cx: Machine, tensor: Tensor, key: Value) -> Tensor:
    if (axes := open_axes(tensor)) is not None:
        sizes = items.get_item(cx, OpenShape(axes), key)
        if not isinstance(sizes, Unknown):
            return same_values(as_tensor(sizes))
    return subscript(tensor, key)


@function("tf.Tensor.__bool__")
def check_truth(tensor: Tensor) -> None:
    require_single(tensor, "a test of truth", "reduce it with `tf.reduce_all`, or use `tf.where`")


@function("tf.Tensor.__float__")
def check_number(tensor: Tensor) -> None:
    require_single(tensor, "a Python number", "reduce it first, for example with `tf.reduce_mean`")


@op("tf.Tensor.{numpy,_numpy}")
def to_array(tensor: Tensor) -> Tensor:
    result = same_values(tensor)
    result.kind = "np.ndarray"
    return result


@attribute("tf.Tensor.dtype")
def dtype_of(tensor: Tensor) -> Value:
    if tensor.dtype is None:
        raise Undecided
    return External(f"tensorflow.{tensor.dtype}")


@attribute("tf.Tensor.ndim")
def ndim(tensor: Tensor) -> int:
    return len(tensor.dims)


@attribute("tf.Tensor.{name,device}")
def name_of(tensor: Tensor) -> Value:
    return unknown_text()
