"""Sums, extremes and statistics, over some axes or along one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

from dryfit.libraries.numpy.arguments import (
    count_up_to,
    element_type,
    flat_shape,
    floating,
    is_host_array,
    position_in,
)
from dryfit.libraries.registry import alias, op
from dryfit.libraries.signatures import Axes
from dryfit.shapes import reshaping
from dryfit.shapes.checks import (
    Mismatch,
    Undecided,
    normal_axis,
    require_equal,
    require_rank,
    show,
)
from dryfit.sizes import Size, differ, maximum, minimum, product, same
from dryfit.values import Tensor, Value
from dryfit.values.conversions import PLAIN
from dryfit.values.dtypes import is_integer
from dryfit.values.tensors import OpenAxes


def reduced(array: Tensor, axes: Axes | None, keep: bool, dtype: str | None) -> Tensor:
    if array.dtype == "object":
        raise Undecided  # the objects may be arrays themselves
    if array.shape is None and keep and axes is not None:
        return Tensor(None, dtype, axes=OpenAxes(dict.fromkeys(axes, 1), least=array.axes.least))
    if array.shape is None:
        return Tensor(() if axes is None and not keep else None, dtype)
    if array.shape == () and axes in ((0,), (-1,)):
        return Tensor((), dtype)
    return Tensor(reshaping.reduce(array.shape, axes, keep), dtype)


def _known(array: Tensor, result: Tensor, size: Size | None) -> Value:
    """A result whose value is known. That of an array is followed as a plain number."""
    if size is None or result.shape != () or not is_integer(result.dtype):
        return result
    return size if is_host_array(array) else Tensor((), result.dtype, values=(size,))


def _register_total(names: str, total: Callable[[Sequence[Size]], Size]) -> None:
    @op(f"np.{{,nan,ndarray.}}{names}")
    def apply(
        a: Tensor,
        axis: Axes | None = None,
        dtype: Value = None,
        out: Value = None,
        keepdims: bool = False,
        where: Value = None,
    ) -> Value:
        counts = a.dtype == "bool" or is_integer(a.dtype)
        result = reduced(a, axis, keepdims, element_type(dtype, "int64" if counts else a.dtype))
        return _known(a, result, None if a.values is None or where is not None else total(a.values))


_register_total("sum", sum)
_register_total("prod", product)
alias("np.product", "np.prod")


def _require_some(array: Tensor, axes: Axes | None) -> None:
    # An empty list is more often one that is filled by code that was not followed.
    shape = () if array.kind == PLAIN else array.shape or ()
    for size in shape if axes is None or not shape else [shape[axis] for axis in axes]:
        if same(size, 0):
            raise Mismatch("invalid-size", f"{show(shape)} has no values to choose from", size)


@op("np.{max,amax,nanmax}", "np.ndarray.max")
def largest(
    a: Tensor, axis: Axes | None = None, out: Value = None, keepdims: bool = False
) -> Value:
    result = reduced(a, axis, keepdims, a.dtype)
    _require_some(a, axis)
    return _known(a, result, reduce(maximum, a.values) if a.values else a.top)


@op("np.{min,amin,nanmin}", "np.ndarray.min")
def smallest(
    a: Tensor, axis: Axes | None = None, out: Value = None, keepdims: bool = False
) -> Value:
    result = reduced(a, axis, keepdims, a.dtype)
    _require_some(a, axis)
    return _known(a, result, reduce(minimum, a.values) if a.values else None)


@op("np.{,nan,ndarray.}{argmax,argmin}")
def best_position(
    a: Tensor, axis: int | None = None, out: Value = None, keepdims: bool = False
) -> Tensor:
    axes = None if axis is None else (axis,)
    result = reduced(a, axes, keepdims, "int64")
    _require_some(a, axes)
    if result.shape == ():
        result.values = (position_in(flat_shape(a)[0]),)
    return result


@op("np.{,nan,ndarray.}mean")
def mean(
    a: Tensor,
    axis: Axes | None = None,
    dtype: Value = None,
    out: Value = None,
    keepdims: bool = False,
    where: Value = None,
) -> Tensor:
    return reduced(a, axis, keepdims, element_type(dtype, floating(a.dtype)))


@op("np.{,nan,ndarray.}{std,var}")
def deviation(
    a: Tensor,
    axis: Axes | None = None,
    dtype: Value = None,
    out: Value = None,
    ddof: Value = 0,
    keepdims: bool = False,
) -> Tensor:
    return mean(a, axis, dtype, keepdims=keepdims)


@op("np.{median,nanmedian}")
def median(a: Tensor, axis: Axes | None = None, *, keepdims: bool = False) -> Tensor:
    return mean(a, axis, keepdims=keepdims)


@op("np.{ptp,ndarray.ptp}")
def extent(a: Tensor, axis: Axes | None = None, *, keepdims: bool = False) -> Tensor:
    return reduced(a, axis, keepdims, a.dtype)


@op("np.average")
def average(
    a: Tensor, axis: Axes | None = None, weights: Tensor | None = None, *, keepdims: bool = False
) -> Tensor:
    result = mean(a, axis, keepdims=keepdims)
    if weights is not None and a.shape and len(weights.shape or ()) == 1 == len(axis or a.shape):

        def fault(count: Size, length: Size) -> Mismatch:
            message = f"{count} weights are given for an axis of length {length}"
            return Mismatch("shape-mismatch", message, count, length, raises="Exception")

        require_equal(weights.dims[0], a.shape[axis[0] if axis else 0], fault)
    return result


@op("np.{,nan}{percentile,quantile}")
def quantile(
    a: Tensor, q: Tensor, axis: Axes | None = None, *, keepdims: bool = False, method: Value = None
) -> Tensor:
    result = mean(a, axis, keepdims=keepdims)
    return Tensor(q.dims + result.dims, result.dtype if method is None else None)


@op("np.{all,any,alltrue}", "np.ndarray.{all,any}")
def truth(a: Tensor, axis: Axes | None = None, out: Value = None, keepdims: bool = False) -> Tensor:
    return reduced(a, axis, keepdims, "bool")


@op("np.count_nonzero")
def count_nonzero(a: Tensor, axis: Axes | None = None, *, keepdims: bool = False) -> Value:
    result = reduced(a, axis, keepdims, "int64")
    return _known(a, result, count_up_to(flat_shape(a)[0]))


@op("np.{,nan,ndarray.}{cumsum,cumprod}")
def running_total(a: Tensor, axis: int | None = None, dtype: Value = None) -> Tensor:
    result = Tensor(flat_shape(a)) if axis is None or a.shape == () else a.like()
    if axis is not None and result.shape is not None:
        normal_axis(axis, result.shape)
    result.dtype = element_type(dtype, "int64" if a.dtype == "bool" else a.dtype)
    return result


@op("np.diff")
def difference(a: Tensor, n: Size = 1, axis: int = -1) -> Tensor:
    length = a.dims[normal_axis(axis, a.dims)]
    return Tensor(reshaping.replaced(a.dims, axis, maximum(length - n, 0)), a.dtype)


@op("np.{trapz,trapezoid}")
def integral(y: Tensor, x: Value = None, dx: Value = None, axis: int = -1) -> Tensor:
    return mean(y, (axis,))


@op("np.{cov,corrcoef}")
def covariance(m: Tensor, y: Tensor | None = None, rowvar: bool = True, **options: Value) -> Tensor:
    variables: Size = 0
    for array in (m,) if y is None else (m, y):
        require_rank(array.dims, 0, 2)
        if len(array.dims) == 2 and not rowvar and not differ(array.dims[0], 1):
            raise Undecided  # releases disagree about a single observation
        variables += array.dims[0 if rowvar else 1] if len(array.dims) == 2 else 1
    return Tensor(reshaping.squeeze((variables, variables)), "float64")
