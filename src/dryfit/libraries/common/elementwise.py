"""Elementwise operations: broadcasting, the result's dtype, and arithmetic on known values."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

from dryfit.shapes.broadcasting import broadcast, warn_of_table
from dryfit.shapes.checks import Shape
from dryfit.sizes import Size, below, differ, maximum, minimum
from dryfit.values import Tensor
from dryfit.values.conditions import compare_sizes
from dryfit.values.conversions import PLAIN
from dryfit.values.dtypes import is_float, is_integer, promote
from dryfit.values.tensors import ending_in

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_ON_SIZES: dict[str, Callable[[Size, Size], Size]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "//": operator.floordiv,
    "%": operator.mod, "max": maximum, "min": minimum,
}  # fmt: skip


def common_dtype(tensors: Sequence[Tensor]) -> str | None:
    """Python's numbers take the dtype of a real tensor, unless they are floats beside integers."""
    real = [tensor.dtype for tensor in tensors if tensor.kind != PLAIN]
    plain = [tensor.dtype for tensor in tensors if tensor.kind == PLAIN]
    dtype = (real or plain)[0]
    for other in (real or plain)[1:]:
        dtype = promote(dtype, other)
    for other in plain if real else ():
        if dtype == "bool" or (is_integer(dtype) and is_float(other)):
            dtype = promote(dtype, other)
    return dtype


def broadcast_all(tensors: Sequence[Tensor], dtype: str | None) -> Tensor:
    """The result of broadcasting, with as much as can be said where a rank is unknown."""
    shapes = [tensor.shape for tensor in tensors if tensor.shape is not None]
    known = broadcast(*shapes)
    vague = [tensor for tensor in tensors if tensor.shape is None]
    if not vague:
        return Tensor(known, dtype)
    if not known and all(tensor.axes is vague[0].axes for tensor in vague):
        return Tensor(None, dtype, axes=vague[0].axes)
    ends = [(tensor.axes.sizes[-1],) for tensor in vague if -1 in tensor.axes.sizes]
    last = broadcast(known[-1:], *ends)
    return ending_in(last[0], dtype) if last and differ(last[0], 1) else Tensor(None, dtype)


def is_reshaped(tensor: Tensor) -> bool:
    """Whether a reshape made this very tensor."""
    return tensor.origin is not None and tensor.origin.text.endswith(".reshape")


def _is_meant_as_table(sign: str, left: Tensor, right: Tensor) -> bool:
    """Whether a vector meets itself as a column, or a column that was made to be added to it."""
    flat, column = (left, right) if len(left.dims) < len(right.dims) else (right, left)
    if len(flat.dims) != 1 or flat.origin is None or column.origin is None:
        return False
    if sign in ("<", "<=", ">", ">=") and flat.origin.text.endswith((".arange", ".range")):
        return True  # positions against limits make a mask
    if is_reshaped(column) and (sign == "+" or flat.origin in column.origin.parents):
        return True
    flattens = flat.origin.text.endswith((".ravel", ".flatten", ".squeeze", ".reshape"))
    return flattens and column.origin in flat.origin.parents


def _largest(sign: str, top: Size, shape: Shape | None, number: Size) -> Size | None:
    """The largest element after arithmetic with one number, where that is certain."""
    if sign in ("+", "-") or (sign == "//" and below(0, number)):
        return _ON_SIZES[sign](top, number)
    counts_up = shape == (top + 1,)
    return minimum(top, number - 1) if sign == "%" and counts_up and below(0, number) else None


def combine(sign: str, left: Tensor, right: Tensor, warn: bool = True) -> Tensor:
    """A binary operator, "max" or "min"; any other `sign` just broadcasts.

    With `warn`, (N,) against (N, 1) is reported as a likely mistake.
    """
    dtype = "bool" if sign in COMPARISONS else common_dtype((left, right))
    if sign == "/" and not is_float(dtype) and dtype is not None:
        dtype = promote(dtype, "float64")
    result = broadcast_all((left, right), dtype)
    if warn and left.shape and right.shape and not _is_meant_as_table(sign, left, right):
        warn_of_table(left.shape, right.shape)
    if left.top is not None and right.shape == () and right.values is not None:
        result.top = _largest(sign, left.top, left.shape, right.values[0])
    if left.values is None or right.values is None or result.shape is None:
        return result
    count = max(len(left.values), len(right.values)) if left.values and right.values else 0
    pairs = [
        (left.values[i % len(left.values)], right.values[i % len(right.values)])
        for i in range(count)
    ]
    if sign in COMPARISONS and result.shape == ():
        result.extras = {"test": compare_sizes(sign, *pairs[0])}
    elif (
        sign in _ON_SIZES and is_integer(dtype) and not (sign in ("//", "%") and 0 in right.values)
    ):
        result.values = tuple([_ON_SIZES[sign](a, b) for a, b in pairs])
    return result
