"""The operators and basic attributes of tensors, and their static shapes."""

from __future__ import annotations

from dryfit.interpreter.operators import METHODS
from dryfit.libraries.common.elementwise import combine
from dryfit.libraries.common.subscripts import subscript
from dryfit.libraries.registry import attribute, constant, function, kind, op
from dryfit.libraries.signatures import DType
from dryfit.shapes.checks import Shape, require_sizes
from dryfit.shapes.products import matmul
from dryfit.values import ListValue, OpenShape, Tensor, Value
from dryfit.values.conversions import as_items, static_size
from dryfit.values.tensors import shape_tuple

kind("tf.Tensor")
kind("tf.Variable", "tf.Tensor")
kind("tf.TensorShape", "tuple")
constant("tf.newaxis", None)


def _register_operator(sign: str) -> None:
    @op(f"tf.Tensor.__{METHODS[sign]}__")
    def apply(left: Tensor, right: Tensor) -> Tensor:
        return combine(sign, left, right)


for _sign in METHODS.keys() - {"@"}:
    _register_operator(_sign)


@op("tf.Tensor.__matmul__")
def matrix_product(a: Tensor, b: Tensor) -> Tensor:
    return Tensor(matmul(a.dims, b.dims, vectors=False), a.dtype)


@op("tf.Tensor.__getitem__")
def get_item(tensor: Tensor, key: Value) -> Tensor:
    return subscript(tensor, key)


@attribute("tf.Tensor.shape")
@function("tf.Tensor.get_shape")
def static_shape(tensor: Tensor) -> Value:
    """The shape that a graph knows before it runs."""
    if tensor.shape is None:
        return OpenShape(tensor.axes)
    return shape_tuple([static_size(size) for size in tensor.shape], tensor, "tf.TensorShape")


@function("tf.TensorShape.as_list")
def shape_as_list(shape: Value) -> Value:
    return ListValue(as_items(shape))


@op("tf.{zeros,ones}")
def zeros(shape: Shape, dtype: DType = "float32") -> Tensor:
    return Tensor(require_sizes(shape), dtype)
