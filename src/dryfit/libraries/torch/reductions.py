"""Sums, extremes and statistics over some axes, and sorting and scanning along one."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from dryfit.interpreter import Machine
from dryfit.libraries.common.labels import classes_in
from dryfit.libraries.numpy.arguments import count_up_to, flat_shape, position_in
from dryfit.libraries.signatures import Axes
from dryfit.libraries.torch.axes import axis_in, length_of, with_axis
from dryfit.libraries.torch.dtypes import chosen, real, summed
from dryfit.libraries.torch.naming import both, free
from dryfit.libraries.torch.pointwise import Retype, operate
from dryfit.shapes import reshaping
from dryfit.shapes.broadcasting import broadcast
from dryfit.shapes.checks import Mismatch, Undecided, require_rank, show
from dryfit.sizes import DATA, Size, below, maximum, symbol
from dryfit.values import Cells, Class, Module, Tensor, Unknown, Value
from dryfit.values.conversions import as_axes, as_bool, as_int
from dryfit.values.dtypes import is_integer
from dryfit.values.objects import record


@cache
def _result_class(fields: str) -> Class:
    cells = Cells()
    cells["_fields"] = tuple(fields.split())
    return Class("return_type", (), cells, Module("torch.return_types", "", library=True), None)


def named(fields: str, *items: Value) -> Value:
    """One of PyTorch's named tuples."""
    return record(_result_class(fields), items)


def _retyped(tensor: Tensor, dtype: str | None) -> Tensor:
    result = tensor.like()
    result.dtype = dtype
    return result


def _with_indices(values: Tensor) -> Value:
    return named("values indices", values, _retyped(values, "int64"))


def reduced(input: Tensor, dim: Sequence[int] | None, keep: bool, dtype: str | None) -> Tensor:
    shape = input.shape
    if not dim:
        return Tensor(reshaping.reduce(input.dims, None, keep) if keep else (), dtype)
    if shape is not None:
        axes = [axis_in(axis, shape) for axis in dim]
        if len(set(axes)) < len(axes):
            raise Mismatch("axis", f"{show(dim)} names an axis of {show(shape)} twice", *dim[:1])
        return Tensor(reshaping.reduce(shape, axes, keep) if shape else (), dtype)
    if min(dim) < 0 <= max(dim):
        return Tensor(None, dtype)
    for axis in sorted(dim, key=abs, reverse=True):
        input = with_axis(input, axis, *[reshaping.inserted_axis()] * keep)
    return _retyped(input, dtype)


def _register_reduction(names: str, retype: Retype) -> None:
    @both(names)
    def reduce(
        input: Tensor, dim: Axes | None = None, keepdim: bool = False, *, dtype: Value = None
    ) -> Tensor:
        return reduced(input, dim, keepdim, chosen(dtype, retype(input.dtype)))


_register_reduction("sum nansum prod", summed)
_register_reduction("mean nanmean amax amin logsumexp", lambda dtype: dtype)
_register_reduction("all any", lambda dtype: dtype if dtype in ("uint8", None) else "bool")
_register_reduction("count_nonzero", lambda dtype: "int64")


@both("argmax argmin")
def position_of_extreme(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    result = reduced(input, None if dim is None else (dim,), keepdim, "int64")
    if result.shape == ():
        result.values = (position_in(flat_shape(input)[0]),)
    return result


@both("std var")
def spread(
    input: Tensor,
    dim: Value = None,
    unbiased: Value = True,
    keepdim: bool = False,
    *,
    correction: Value = 1,
) -> Tensor:
    axes = None if dim is None or isinstance(dim, bool) else as_axes(dim)
    return reduced(input, axes, keepdim, real(input.dtype))


@free("std_mean var_mean")
def spread_and_mean(
    input: Tensor,
    dim: Value = None,
    unbiased: Value = True,
    keepdim: bool = False,
    *,
    correction: Value = 1,
) -> Value:
    return spread(input, dim, keepdim=keepdim), spread(input, dim, keepdim=keepdim)


@both("norm")
@free("linalg.norm linalg.vector_norm", ord="p", x="input")
def norm(
    input: Tensor,
    p: Value = None,
    dim: Axes | None = None,
    keepdim: bool = False,
    *,
    dtype: Value = None,
) -> Tensor:
    return reduced(input, dim, keepdim, chosen(dtype, real(input.dtype)))


@both("dist")
def distance(input: Tensor, other: Tensor, p: Value = 2) -> Tensor:
    broadcast(input.shape or (), other.shape or ())
    return Tensor((), input.dtype)


def _register_extreme(name: str) -> None:
    @both(name)
    def extreme(
        cx: Machine,
        input: Tensor,
        dim: Value = None,
        keepdim: Value = False,
        *,
        other: Value = None,
    ) -> Value:
        second = dim if other is None else other
        if isinstance(second, Tensor):
            return operate(cx, name, input, second)
        if isinstance(second, Unknown):
            raise Undecided  # an axis gives a pair, and a tensor does not
        result = picked(input, None if dim is None else as_int(dim), as_bool(keepdim))
        if isinstance(result, Tensor) and name == "max" and input.top is not None:
            result.top = input.top
            result.values = (input.top,) if is_integer(input.dtype) else None
        return result


_register_extreme("max")
_register_extreme("min")


@both("median nanmedian")
def picked(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Value:
    if dim is None:
        return Tensor((), input.dtype)
    return _with_indices(reduced(input, (dim,), keepdim, input.dtype))


@both("mode")
def mode(input: Tensor, dim: int = -1, keepdim: bool = False) -> Value:
    return picked(input, dim, keepdim)


@both("aminmax")
def both_extremes(input: Tensor, *, dim: Axes | None = None, keepdim: bool = False) -> Value:
    return named("min max", *[reduced(input, dim, keepdim, input.dtype) for _ in range(2)])


def _require_enough(input: Tensor, k: Size, dim: int) -> None:
    length = length_of(input, dim)
    if below(length, k):
        message = f"{k} values are asked of axis {dim} of {show(input.shape)}, which has {length}"
        raise Mismatch("index", message, k, length, advice=f"k can be at most {length}")


@both("kthvalue")
def kth_value(input: Tensor, k: Size, dim: int = -1, keepdim: bool = False) -> Value:
    _require_enough(input, k, dim)
    return picked(input, dim, keepdim)


@both("topk")
def top_k(
    input: Tensor, k: Size, dim: int = -1, largest: Value = True, sorted: Value = True
) -> Value:
    _require_enough(input, k, dim)
    return _with_indices(with_axis(input, dim, k))


@both("quantile nanquantile")
def quantile(
    input: Tensor,
    q: Tensor,
    dim: Axes | None = None,
    keepdim: bool = False,
    *,
    interpolation: Value = None,
) -> Tensor:
    require_rank(q.dims, 0, 1, "the quantiles")
    return Tensor(q.dims + reduced(input, dim, keepdim, None).dims, input.dtype)


def _along(input: Tensor, dim: Value, dtype: str | None) -> Tensor:
    """An operation that keeps the shape, whichever axis it works on."""
    if isinstance(dim, int) and input.shape is not None:
        axis_in(dim, input.shape)
    return _retyped(input, dtype)


@both("sort cummax cummin")
def sort(input: Tensor, dim: Value = -1, descending: Value = False, stable: Value = False) -> Value:
    return _with_indices(_along(input, dim, input.dtype))


@both("argsort")
def argsort(
    input: Tensor, dim: Value = -1, descending: Value = False, stable: Value = False
) -> Tensor:
    return _along(input, dim, "int64")


@both("cumsum cumprod logcumsumexp")
def running(input: Tensor, dim: Value, *, dtype: Value = None) -> Tensor:
    return _along(input, dim, chosen(dtype, summed(input.dtype)))


@both("softmax log_softmax")
def softmax(input: Tensor, dim: Value, dtype: Value = None) -> Tensor:
    return _along(input, dim, chosen(dtype, input.dtype))


@both("renorm")
def renorm(input: Tensor, p: Value, dim: Value, maxnorm: Value) -> Tensor:
    return _along(input, dim, input.dtype)


@both("unique")
def unique(
    input: Tensor,
    sorted: Value = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Value:
    length = flat_shape(input)[0] if dim is None else length_of(input, dim)
    count = classes_in(input) if dim is None else None
    count = count_up_to(length, "distinct") if count is None else count
    values = Tensor((count,), input.dtype) if dim is None else with_axis(input, dim, count)
    inverse = _retyped(input, "int64") if dim is None else Tensor((length,), "int64")
    more = [inverse] * return_inverse + [Tensor((count,), "int64")] * return_counts
    return (values, *more) if more else values


@both("unique_consecutive")
def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Value:
    return unique(input.like(), False, return_inverse, return_counts, dim)


@both("bincount")
def bincount(input: Tensor, weights: Value = None, minlength: Size = 0) -> Tensor:
    require_rank(input.with_rank(1), 1, what="`bincount`")
    used = symbol("bins", DATA) if input.top is None else input.top + 1
    return Tensor((maximum(used, minlength),), "int64" if weights is None else None)


@both("histc")
def histogram(input: Tensor, bins: Size = 100, min: Value = 0, max: Value = 0) -> Tensor:
    return Tensor((bins,), input.dtype)


@free("searchsorted")
def search_sorted(sorted_sequence: Value, input: Tensor, **options: Value) -> Tensor:
    return _retyped(input, "int64")


@free("bucketize")
def bucketize(input: Tensor, boundaries: Value, **options: Value) -> Tensor:
    return _retyped(input, "int64")


@free("isin")
def is_in(elements: Tensor, test_elements: Value, **options: Value) -> Tensor:
    return _retyped(elements, "bool")


@both("equal")
def all_equal(input: Value, other: Value) -> Value:
    return Unknown(kind="bool", data=True)


@both("allclose")
def all_close(input: Tensor, other: Tensor, *bounds: Value, **options: Value) -> Value:
    broadcast(input.shape or (), other.shape or ())
    return Unknown(kind="bool", data=True)
