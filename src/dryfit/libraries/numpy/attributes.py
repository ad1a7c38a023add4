"""What an array says about itself."""

from __future__ import annotations

from dryfit.libraries.numpy.arguments import flat_shape, forget_values
from dryfit.libraries.numpy.conversion import dtype_value
from dryfit.libraries.numpy.pairs import forget_contents, rearranged
from dryfit.libraries.registry import attribute, function, kind
from dryfit.shapes.checks import normal_axis
from dryfit.values import Tensor, Value
from dryfit.values.tensors import shape_value


@attribute("np.ndarray.shape")
@function("np.shape")
def shape(a: Tensor) -> Value:
    return shape_value(a)


@attribute("np.ndarray.ndim")
@function("np.ndim")
def rank(a: Tensor) -> Value:
    return len(a.dims)


@attribute("np.ndarray.size")
@function("np.size")
def size(a: Tensor, axis: int | None = None) -> Value:
    if axis is None:
        return flat_shape(a)[0]
    return a.axes.axis(axis) if a.shape is None else a.shape[normal_axis(axis, a.shape)]


@attribute("np.ndarray.dtype")
def dtype(array: Tensor) -> Value:
    return dtype_value(array.dtype)


@attribute("np.ndarray.flat", operation=True)
def flat(array: Tensor) -> Tensor:
    forget_values(array)  # it may be written through
    result = rearranged(array, flat_shape(array))
    result.kind = "np.flatiter"
    return result


kind("np.flatiter", "np.ndarray")


@function("np.flatiter.__setitem__")
def set_flat(array: Tensor, key: Value, value: Value) -> None:
    """Any number of values fits: they are repeated, or cut short."""
    forget_contents(array)
