"""The operators and basic attributes of arrays."""

from __future__ import annotations

from dryfit.interpreter.operators import METHODS
from dryfit.libraries.common.elementwise import combine
from dryfit.libraries.common.subscripts import subscript
from dryfit.libraries.registry import attribute, constant, kind, op
from dryfit.shapes.products import matmul
from dryfit.values import Tensor, Value
from dryfit.values.dtypes import promote
from dryfit.values.tensors import shape_value

kind("np.ndarray")
# Beside a framework's tensor, an array leaves the operator to that.
constant("np.ndarray.__yields__", True)
constant("np.newaxis", None)


def _register_operator(sign: str) -> None:
    @op(f"np.ndarray.__{METHODS[sign]}__")
    def apply(left: Tensor, right: Tensor) -> Tensor:
        return combine(sign, left, right)


for _sign in METHODS.keys() - {"@"}:
    _register_operator(_sign)


@op("np.ndarray.__matmul__", "np.matmul")
def matrix_product(x1: Tensor, x2: Tensor) -> Tensor:
    return Tensor(matmul(x1.dims, x2.dims), promote(x1.dtype, x2.dtype))


@op("np.ndarray.__getitem__")
def get_item(array: Tensor, key: Value) -> Tensor:
    return subscript(array, key)


@attribute("np.ndarray.shape")
def shape(array: Tensor) -> Value:
    return shape_value(array)
