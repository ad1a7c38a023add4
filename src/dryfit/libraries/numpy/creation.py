"""Functions that make new arrays."""

from __future__ import annotations

import math

from dryfit.libraries.numpy.arguments import counting, element_type, flat_shape, new_array
from dryfit.libraries.registry import op
from dryfit.shapes.broadcasting import broadcast, broadcast_to
from dryfit.shapes.checks import Undecided, normal_axis, require_rank, require_sizes, unknown_size
from dryfit.shapes.reshaping import inserted_axis
from dryfit.sizes import Size, Sym, below, ceil_divide, maximum, minimum, origin_of, traced
from dryfit.sizes.origins import derived
from dryfit.values import ListValue, Tensor, Unknown, Value
from dryfit.values.conversions import as_shape, as_size, as_tensor
from dryfit.values.dtypes import is_float, is_integer
from dryfit.values.scalars import Ratio


@op("np.{zeros,ones,empty,ndarray}")
def zeros(shape: Value, dtype: Value = None, order: Value = None, buffer: Value = None) -> Tensor:
    return new_array(shape, element_type(dtype, "float64"))


def _filled(result: Tensor, fill: Tensor) -> Tensor:
    if result.shape is not None and fill.shape is not None:
        broadcast_to(fill.shape[-len(result.shape) :] if result.shape else (), result.shape)
    if fill.shape == () and result.dtype != "bool":
        result.top = fill.top
    return result


@op("np.full")
def full(shape: Value, fill_value: Value, dtype: Value = None, order: Value = None) -> Tensor:
    fill = Tensor((), "object") if fill_value is None else as_tensor(fill_value)
    return _filled(new_array(shape, element_type(dtype, fill.dtype)), fill)


@op("np.{zeros,ones,empty}_like")
def zeros_like(
    a: Tensor, dtype: Value = None, order: Value = None, subok: Value = None, shape: Value = None
) -> Tensor:
    result = a.like() if shape is None else new_array(shape, None)
    result.dtype = element_type(dtype, a.dtype)
    return result


@op("np.full_like")
def full_like(a: Tensor, fill_value: Tensor, dtype: Value = None, *, shape: Value = None) -> Tensor:
    return _filled(zeros_like(a, dtype, shape=shape), fill_value)


def _whole(number: Value) -> Size | None:
    """An end or a step of a range, if it is certainly a whole number."""
    if isinstance(number, float) and number.is_integer():
        return traced(int(number), origin_of(number))
    if isinstance(number, Ratio):
        return number.numerator if number.denominator == 1 else None
    if isinstance(number, Tensor):
        return as_size(number) if is_integer(number.dtype) else None
    if isinstance(number, (int, Sym)) or (isinstance(number, Unknown) and Sym in number.memo):
        return as_size(number)
    return None


def _range_type(numbers: tuple[Value, ...]) -> str | None:
    dtypes = [as_tensor(n).dtype if not isinstance(n, Ratio) else "float64" for n in numbers]
    if any(map(is_float, dtypes)):
        return "float64"
    return "int64" if all(_whole(number) is not None for number in numbers) else None


@op("np.arange")
def arange(start: Value = 0, stop: Value = None, step: Value = None, dtype: Value = None) -> Tensor:
    if stop is None:
        counts = type(start) is Unknown and not start.kind and not start.data and step is None
        start, stop = 0, as_size(start) if counts else start
    step = 1 if step is None else step
    result_type = element_type(dtype, _range_type((start, stop, step)))
    first, last, stride = _whole(start), _whole(stop), _whole(step)
    if first is not None and last is not None and stride is not None:
        if below(0, stride):
            length = ceil_divide(maximum(last - first, 0), stride)
            return counting(first, length, stride, result_type)
        if below(stride, 0):
            length = ceil_divide(maximum(first - last, 0), -stride)
            return counting(first, length, stride, result_type)
    if isinstance(start, (int, float)) and isinstance(stop, (int, float)):
        if (
            isinstance(step, (int, float))
            and 0 < abs(step) < math.inf
            and math.isfinite(count := (stop - start) / step)
        ):
            return Tensor((traced(max(math.ceil(count), 0), derived(stop, step)),), result_type)
    return Tensor((unknown_size(),), result_type)


@op("np.linspace")
def linspace(
    start: Tensor,
    stop: Tensor,
    num: Value = 50,
    endpoint: Value = True,
    retstep: bool = False,
    dtype: Value = None,
    axis: int = 0,
) -> Value:
    result = Tensor(None, element_type(dtype, "float64"))
    if start.shape is not None and stop.shape is not None:
        ends = broadcast(start.shape, stop.shape)
        axis = normal_axis(axis, ends, extra=1)
        count = require_sizes((int(num) if isinstance(num, float) else as_size(num),))
        result = Tensor(ends[:axis] + count + ends[axis:], result.dtype)
    return (result, Unknown()) if retstep else result


@op("np.{logspace,geomspace}")
def logspace(
    start: Tensor,
    stop: Tensor,
    num: Value = 50,
    endpoint: Value = True,
    *,
    base: float = 10,
    dtype: Value = None,
) -> Value:
    return linspace(start, stop, num, dtype=dtype)


@op("np.{eye,tri}")
def eye(N: Size, M: Size | None = None, k: Value = 0, dtype: Value = None) -> Tensor:
    return Tensor(require_sizes((N, N if M is None else M)), element_type(dtype, "float64"))


@op("np.identity")
def identity(n: Size, dtype: Value = None) -> Tensor:
    return eye(n, dtype=dtype)


@op("np.{hanning,hamming,blackman,bartlett}")
def window(M: Size) -> Tensor:
    return Tensor((maximum(M, 0),), "float64")


def _diagonal_length(rows: Size, columns: Size, offset: int) -> Size:
    return maximum(minimum(rows + min(offset, 0), columns - max(offset, 0)), 0)


@op("np.diag")
def diag(v: Tensor, k: int = 0) -> Tensor:
    require_rank(v.dims, 1, 2)
    if len(v.dims) == 1:
        return Tensor((v.dims[0] + abs(k),) * 2, v.dtype)
    return diagonal(v, k)


@op("np.diagflat")
def diagflat(v: Tensor, k: int = 0) -> Tensor:
    return diag(Tensor(flat_shape(v), v.dtype), k)


@op("np.diagonal", "np.ndarray.diagonal")
def diagonal(a: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    shape = a.dims
    require_rank(shape, 2, None)
    first, second = normal_axis(axis1, shape), normal_axis(axis2, shape)
    rest = [size for axis, size in enumerate(shape) if axis not in (first, second)]
    return Tensor((*rest, _diagonal_length(shape[first], shape[second], offset)), a.dtype)


@op("np.trace", "np.ndarray.trace")
def trace(a: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    return Tensor(diagonal(a, offset, axis1, axis2).dims[:-1], a.dtype)


@op("np.{tril,triu}")
def triangle(m: Tensor, k: Value = 0) -> Tensor:
    return Tensor(m.dims * 2 if len(m.dims) == 1 else m.dims, m.dtype)


@op("np.meshgrid")
def meshgrid(*xi: Tensor, indexing: str = "xy", sparse: bool = False, copy: Value = True) -> Value:
    lengths = [flat_shape(array)[0] for array in xi]
    order = list(range(len(xi)))
    if indexing == "xy":
        order[:2] = reversed(order[:2])
    return ListValue(
        Tensor([inserted_axis() if sparse and i != own else lengths[i] for i in order], array.dtype)
        for own, array in enumerate(xi)
    )


@op("np.indices")
def indices(dimensions: Value, dtype: Value = None) -> Tensor:
    shape = as_shape(dimensions)
    return Tensor((len(shape), *shape), element_type(dtype, "int64"))


@op("np.ix_")
def open_mesh(*args: Tensor) -> Value:
    if not all(is_integer(array.dtype) for array in args):
        raise Undecided
    grids = meshgrid(*args, indexing="ij", sparse=True)
    assert isinstance(grids, ListValue)
    return grids.contents
