"""The slices of `jax.lax`, whose lengths are fixed and whose starts may be traced."""

from __future__ import annotations

from dryfit.libraries.jax.models import array_op
from dryfit.libraries.jax.tracing import require_static
from dryfit.libraries.numpy.reshaping import reordered
from dryfit.shapes import reshaping
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    counted,
    normal_axis,
    require_rank,
    require_sizes,
    show,
)
from dryfit.shapes.indexing import require_position
from dryfit.sizes import Size, at_most, below, ceil_divide
from dryfit.values import ListValue, Tensor, Value
from dryfit.values.conversions import as_size, as_tensor


def _require_inside(shape: Shape, part: Shape, what: str) -> None:
    if len(part) != len(shape):
        message = f"{what} {show(part)} needs as many axes as {show(shape)}"
        raise Mismatch("rank", message)
    for size, length in zip(part, shape, strict=True):
        if below(length, size):
            raise Mismatch(
                "index", f"{what} {show(part)} does not fit into {show(shape)}", size, length
            )


def _require_starts(shape: Shape, starts: Value) -> None:
    if isinstance(starts, (tuple, ListValue)):
        count = len(starts) if isinstance(starts, tuple) else starts.length
    else:
        count = (
            (as_tensor(starts).shape or (len(shape),))[0]
            if isinstance(starts, Tensor)
            else len(shape)
        )
    if isinstance(count, int) and count != len(shape):
        axes = counted(len(shape), "axis", "axes")
        message = f"{counted(count, 'start')} for {show(shape)}, which has {axes}"
        raise Mismatch("index", message, starts, advice="give one start for each axis")
    for start in starts if isinstance(starts, tuple) else ():
        _require_scalar(start)


def _require_scalar(start: Value) -> None:
    if isinstance(start, Tensor) and start.shape:
        message = f"a slice starts at one position, but this is {show(start.shape)}"
        raise Mismatch("index", message, start, advice="map over several starts with `jax.vmap`")


@array_op("jax.lax.dynamic_slice")
def dynamic_slice(operand: Tensor, start_indices: Value, slice_sizes: Shape) -> Tensor:
    shape = operand.with_rank(len(slice_sizes))
    _require_starts(shape, start_indices)
    _require_inside(shape, require_sizes(slice_sizes), "the slice")
    return Tensor(slice_sizes, operand.dtype)


@array_op("jax.lax.dynamic_update_slice")
def dynamic_update(operand: Tensor, update: Tensor, start_indices: Value) -> Tensor:
    if operand.shape is not None:
        _require_starts(operand.shape, start_indices)
        if update.shape is not None:
            _require_inside(operand.shape, update.shape, "the update")
    return operand.like()


@array_op("jax.lax.dynamic_slice_in_dim")
def dynamic_slice_along(
    operand: Tensor, start_index: Value, slice_size: Size, axis: int = 0
) -> Tensor:
    _require_scalar(start_index)
    shape = reshaping.replaced(operand.dims, axis, slice_size)
    _require_inside(operand.dims, require_sizes(shape), "the slice")
    return Tensor(shape, operand.dtype)


@array_op("jax.lax.dynamic_index_in_dim")
def dynamic_index(operand: Tensor, index: Value, axis: int = 0, keepdims: bool = True) -> Tensor:
    _require_scalar(index)
    kept = (reshaping.inserted_axis(),) if keepdims else ()
    return Tensor(reshaping.replaced(operand.dims, axis, *kept), operand.dtype)


@array_op("jax.lax.dynamic_update_slice_in_dim")
def dynamic_update_along(operand: Tensor, update: Tensor, start_index: Value, axis: int) -> Tensor:
    _require_scalar(start_index)
    return dynamic_update(reordered(operand, (axis,)), update, None)


@array_op("jax.lax.dynamic_update_index_in_dim")
def dynamic_update_at(operand: Tensor, update: Tensor, index: Value, axis: int) -> Tensor:
    if (
        update.shape is not None
        and operand.shape is not None
        and len(update.shape) < len(operand.shape)
    ):
        update = Tensor(reshaping.expand(update.shape, (axis,)))
    return dynamic_update_along(operand, update, index, axis)


def _taken(shape: Shape, axis: int, start: Size, stop: Size, step: Size) -> Size:
    for end in (start, stop):
        require_static(end)
    if below(start, 0) or below(stop, start) or below(shape[axis], stop):
        message = f"positions {start} to {stop} are not within axis {axis} of {show(shape)}"
        raise Mismatch("index", message, stop, shape[axis], start)
    return ceil_divide(stop - start, step)


@array_op("jax.lax.slice")
def fixed_slice(
    operand: Tensor, start_indices: Shape, limit_indices: Shape, strides: Shape | None = None
) -> Tensor:
    shape = operand.with_rank(len(start_indices))
    steps = strides or (1,) * len(shape)
    for given in (start_indices, limit_indices, steps):
        require_rank(shape, len(given), what="an array with this slice")
    spans = enumerate(zip(start_indices, limit_indices, steps, strict=True))
    return Tensor([_taken(shape, axis, *span) for axis, span in spans], operand.dtype)


@array_op("jax.lax.slice_in_dim")
def fixed_slice_along(
    operand: Tensor,
    start_index: Size | None,
    limit_index: Size | None,
    stride: Size = 1,
    axis: int = 0,
) -> Tensor:
    shape = operand.dims
    axis = normal_axis(axis, shape)

    def position(end: Size) -> Size:
        if below(end, 0):
            return shape[axis] + end
        if not at_most(0, end):
            raise Undecided
        return end

    stop = shape[axis] if limit_index is None else position(limit_index)
    taken = _taken(shape, axis, position(start_index or 0), stop, stride)
    return Tensor(reshaping.replaced(shape, axis, taken), operand.dtype)


@array_op("jax.lax.index_in_dim")
def fixed_index(operand: Tensor, index: Value, axis: int = 0, keepdims: bool = True) -> Tensor:
    require_position(operand.dims, normal_axis(axis, operand.dims), as_size(index))
    return dynamic_index(operand, index, axis, keepdims)
