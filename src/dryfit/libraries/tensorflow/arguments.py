"""Reading the arguments that many of TensorFlow's ops share."""

from __future__ import annotations

from collections.abc import Sequence

from dryfit.graphs.nodes import ancestors
from dryfit.libraries.signatures import DType
from dryfit.shapes.checks import Mismatch, Shape, Undecided, require_sizes, show, unknown_size
from dryfit.sizes import DATA, DYNAMIC, Size, differ, product, symbol
from dryfit.values import ListValue, OpenShape, Tensor, Unknown, Value
from dryfit.values.conversions import (
    PLAIN,
    Ragged,
    as_dtype,
    as_items,
    as_shape,
    as_size,
    as_tensor,
    static_size,
)
from dryfit.values.structures import tensors_in
from dryfit.values.tensors import OpenAxes

# What tensors hold beyond their values: a test of sizes, a table of paddings, an open shape.
_CARRIED = ("test", "pairs", "axes")
_NARROWED = {"int64": "int32", "float64": "float32"}


def own_dtype(tensor: Tensor) -> DType:
    """The dtype after conversion: Python's numbers become 32 bits wide."""
    if tensor.kind == PLAIN and tensor.dtype is not None:
        return _NARROWED.get(tensor.dtype, tensor.dtype)
    return tensor.dtype


def dtype_or(given: Value, default: DType) -> DType:
    return default if given is None else as_dtype(given)


def converted(value: Value) -> Tensor:
    """Like `as_tensor`, but rows of different shapes are a fault."""
    try:
        return as_tensor(value)
    except Ragged as rows:
        first, second = rows.first, rows.second
        message = f"rows of shapes {show(first.shape)} and {show(second.shape)} make no tensor"
        advice = "pad the rows to one length, or use a ragged tensor"
        raise Mismatch("ragged-batch", message, second, first, advice=advice) from None


def same_values(tensor: Tensor, dtype: DType = None) -> Tensor:
    """A new tensor that holds what this one does."""
    result = tensor.like(dtype or own_dtype(tensor))
    if result.dtype in ("int32", "int64") or dtype is None:
        result.values, result.top = tensor.values, tensor.top
    if tensor.extras and dtype is None:
        result.extras = {k: v for k, v in tensor.extras.items() if k in _CARRIED} or None
    return result


def retyped(tensor: Tensor, dtype: DType) -> Tensor:
    """A tensor of the same shape with other values, whose dtype may be unknown."""
    result = tensor.like()
    result.dtype = dtype
    return result


def run_time_size(*causes: Value, low: Size = 0, high: Size | None = None) -> Size:
    """A size that the values of some tensors decide. A graph's static shape shows it as `None`."""
    if any(tensor.node for tensor in tensors_in(causes)):
        return symbol("None", DYNAMIC, low, high)
    return symbol(kind=DATA, low=low, high=high)


def is_left_open(tensor: Tensor, size: Size) -> bool:
    """Whether one of its sizes is a placeholder's `None`, which TensorFlow certainly does not know."""
    if static_size(size) is not None:
        return False
    inputs = [tensor, *[source for node in ancestors([tensor]) for source in node.inputs]]
    fed = [t for t in inputs if t.node and t.node.callee is None and t.extras and t.shape]
    return any(size in source.dims for source in fed)


def _known_items(value: Value) -> Sequence[Value]:
    items = value.items if isinstance(value, ListValue) else value
    return items if isinstance(items, tuple) else ()


def _has_axes(item: Value) -> bool:
    is_tensor = isinstance(item, Tensor) and item.kind == "tf.Tensor" and bool(item.shape)
    return is_tensor or isinstance(item, (tuple, ListValue))


def _require_alike_items(shape: Value) -> None:
    items = _known_items(shape)
    nested = [item for item in items if _has_axes(item)]
    if nested and any(isinstance(item, int) for item in items):
        message = "a shape must hold single numbers, but one of its items is itself a vector"
        advice = "pick one size, as `tf.shape(x)[0]`, or join the parts with `tf.concat`"
        raise Mismatch("rank", message, nested[0], shape, advice=advice)


def require_scalar(value: Value, what: str) -> None:
    if _has_axes(value) and (shape := as_tensor(value).shape) and differ(product(shape), 1):
        raise Mismatch("rank", f"{what} must be one number, but has the shape {show(shape)}", value)


def require_vector(value: Value, what: str, scalars_pass: bool = False) -> None:
    """Refuse a number or a table where an op takes one integer for each axis."""
    if isinstance(value, (tuple, ListValue)):
        _require_alike_items(value)
        if any(map(_has_axes, _known_items(value))):
            raise Mismatch("rank", f"{what} must be a flat list, not a list of lists", value)
    elif isinstance(value, int) and not scalars_pass:
        message = f"{what} must be a list with a number for each axis, not the number {value}"
        raise Mismatch("rank", message, value, advice=f"write [{value}]")


def open_axes(value: Value) -> OpenAxes | None:
    """The axes that a static or run-time shape of unknown rank stands for."""
    if isinstance(value, Tensor) and value.extras:
        value = value.extras.get("axes")
    return value.axes if isinstance(value, OpenShape) else None


def shaped(shape: Value, dtype: DType) -> Tensor:
    """A new tensor of a requested shape, with as much as is known of that."""
    if (axes := open_axes(shape)) is not None:
        return Tensor(None, dtype, axes=axes)
    _require_alike_items(shape)
    try:
        return Tensor(require_sizes(as_shape(shape)), dtype)
    except Undecided:
        return Tensor(None, dtype)


def _width(value: Value) -> Size:
    """Unlike a length, a padding that is not known may be 0."""
    return unknown_size() if isinstance(value, Unknown) else as_size(value)


def as_pairs(value: Value) -> list[Shape]:
    """The rows of a table of paddings or crops."""
    if isinstance(value, Tensor):
        if value.extras and "pairs" in value.extras:
            value = value.extras["pairs"]
        elif value.shape is not None and value.shape[1:] == (2,):
            count = value.shape[0]
            if isinstance(count, int):
                return [(run_time_size(value), run_time_size(value)) for _ in range(count)]
    rows = [tuple([_width(item) for item in as_items(row)]) for row in as_items(value)]
    if any(len(row) != 2 for row in rows):
        raise Undecided
    return rows
