"""Picking, slicing, masking and scattering elements."""

from __future__ import annotations

from contextlib import suppress

from dryfit.interpreter import Machine
from dryfit.interpreter.items import as_index
from dryfit.libraries.common.elementwise import broadcast_all, common_dtype
from dryfit.libraries.common.subscripts import subscript
from dryfit.libraries.registry import op
from dryfit.libraries.tensorflow.arguments import own_dtype, run_time_size, shaped
from dryfit.libraries.tensorflow.arrays import require_one_per_axis
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    normal_axis,
    require_rank,
    require_same_shape,
    show,
)
from dryfit.sizes import Size, at_most, below
from dryfit.values import ListValue, Tensor, Value
from dryfit.values.conversions import as_int, as_items
from dryfit.values.tensors import MOST_VALUES


@op("tf.gather")
def gather(
    params: Tensor,
    indices: Tensor,
    validate_indices: Value = None,
    *rest: Value,
    axis: int | None = None,
    batch_dims: int = 0,
) -> Tensor:
    # Version 1 takes a name before the axis.
    numbers = [item for item in rest if item is not None and not isinstance(item, str)]
    if numbers:
        axis, batch_dims = as_int(numbers[0]), as_int(numbers[1]) if numbers[1:] else batch_dims
    shape, picks = params.dims, indices.dims
    batch = batch_dims + len(picks) if batch_dims < 0 else batch_dims
    place = normal_axis(batch if axis is None else axis, shape)
    if batch > min(place, len(picks)):
        raise Undecided
    shared = require_same_shape(shape[:batch], picks[:batch], what="the batch axes")
    if indices.top is not None and at_most(shape[place], indices.top):
        message = f"position {indices.top} is outside axis {place} of {show(shape)}"
        raise Mismatch("index", message, shape[place], indices.top, late=True)
    result = Tensor((*shared, *shape[batch:place], *picks[batch:], *shape[place + 1 :]))
    result.dtype = own_dtype(params)
    if params.values is not None and indices.values is not None:
        known = [
            at for at in indices.values if isinstance(at, int) and 0 <= at < len(params.values)
        ]
        if len(known) == len(indices.values):
            result.values = tuple([params.values[at] for at in known])
    return result


@op("tf1.batch_gather")
def batch_gather(params: Tensor, indices: Tensor) -> Tensor:
    return gather(params, indices, batch_dims=len(indices.dims) - 1)


def _addressed(shape: Shape, indices: Shape, batch: int = 0) -> Shape:
    """The shape of the parts that rows of coordinates address."""
    require_rank(indices, 1, None, "the indices")
    depth = indices[-1]
    if not isinstance(depth, int):
        raise Undecided
    if batch + depth > len(shape):
        message = f"indices of shape {show(indices)} name {depth} axes, more than {show(shape)} has"
        raise Mismatch("index", message, depth)
    return (*indices[:-1], *shape[batch + depth :])


@op("tf.gather_nd", "tf1.manip.gather_nd")
def gather_nd(params: Tensor, indices: Tensor, *rest: Value, batch_dims: int = 0) -> Tensor:
    batch = next((as_int(item) for item in rest if not isinstance(item, str | None)), batch_dims)
    return Tensor(_addressed(params.dims, indices.dims, batch), own_dtype(params))


def _require_updates(target: Tensor, indices: Tensor, updates: Tensor) -> None:
    with suppress(Undecided):
        if len(indices.dims) > 1:
            wanted = _addressed(target.dims, indices.dims)
            require_same_shape(updates.dims, wanted, what="the updates and the parts they replace")


@op("tf.scatter_nd")
def scatter_nd(indices: Tensor, updates: Tensor, shape: Value) -> Tensor:
    result = shaped(shape, own_dtype(updates))
    _require_updates(result, indices, updates)
    return result


@op("tf.tensor_scatter_nd_{update,add,sub,max,min}")
def tensor_scatter(tensor: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    _require_updates(tensor, indices, updates)
    return tensor.like(own_dtype(tensor))


@op("tf.slice")
def slice_of(input_: Tensor, begin: Value, size: Shape, name: Value = None) -> Tensor:
    shape = input_.with_rank(len(size))
    require_one_per_axis(shape, len(size), "size", size[:1])
    try:
        starts = [as_index(item) for item in as_items(begin)]
    except Undecided:
        starts = [run_time_size(begin) for _ in size]
    require_one_per_axis(shape, len(starts), "start", begin)
    result = []
    for axis, (length, start, taken) in enumerate(zip(shape, starts, size, strict=True)):
        if below(length, start if taken == -1 else start + taken):
            message = f"a slice of {taken} from {start} runs off axis {axis} of {show(shape)}"
            raise Mismatch("index", message, taken, length, start)
        result.append(length - start if taken == -1 else taken)
    if input_.values is not None and len(result) == 1:
        return subscript(input_, slice(starts[0], starts[0] + result[0]))
    return Tensor(result, own_dtype(input_))


@op("tf.strided_slice")
def strided_slice(input_: Tensor, begin: Value, end: Value, strides: Value = None) -> Tensor:
    starts, stops = as_items(begin), as_items(end)
    steps = [None] * len(starts) if strides is None else as_items(strides)
    if not len(starts) == len(stops) == len(steps):
        raise Undecided
    return subscript(input_, tuple(map(slice, starts, stops, steps)))


@op("tf.boolean_mask")
def boolean_mask(tensor: Tensor, mask: Tensor, *, axis: int | None = None) -> Tensor:
    shape, covered, start = tensor.dims, mask.dims, axis or 0
    if start < 0:
        raise Undecided
    require_rank(covered, 1, None, "the mask")
    under = shape[start : start + len(covered)]
    require_same_shape(covered, under, "index", "the mask and the axes that it covers")
    kept = run_time_size(tensor, mask)
    return Tensor((*shape[:start], kept, *shape[start + len(covered) :]), own_dtype(tensor))


@op("tf.where", "tf1.where_v2")
def where(
    condition: Tensor, x: Tensor | None = None, y: Tensor | None = None, name: Value = None
) -> Tensor:
    if x is None or y is None:
        rank = run_time_size(condition) if condition.shape is None else len(condition.shape)
        return Tensor((run_time_size(condition), rank), "int64")
    return broadcast_all((condition, x, y), common_dtype((x, y)))


@op("tf1.{where,select}", renamed={"t": "x", "e": "y"})
def where_version_1(
    condition: Tensor, x: Tensor | None = None, y: Tensor | None = None, name: Value = None
) -> Tensor:
    """Nothing broadcasts, but a vector of conditions chooses whole rows."""
    if x is None or y is None:
        return where(condition)
    if x.shape is None or y.shape is None:
        return (y if x.shape is None else x).like()
    shape = require_same_shape(x.shape, y.shape, what="the two choices")
    if condition.shape:
        chosen = shape[:1] if len(condition.shape) == 1 else shape
        require_same_shape(condition.shape, chosen, what="the condition and the choices")
    return Tensor(shape, common_dtype((x, y)))


@op("tf.unique")
def unique(cx: Machine, x: Tensor, out_idx: Value = None) -> Value:
    values, places, _ = unique_with_counts(x)
    return cx.call(cx.world.resolve("tf.internal.Unique"), (values, places))


@op("tf.unique_with_counts")
def unique_with_counts(x: Tensor, out_idx: Value = None) -> tuple[Tensor, Tensor, Tensor]:
    shape = x.with_rank(1)
    require_rank(shape, 1)
    count = run_time_size(x, high=shape[0])
    return Tensor((count,), own_dtype(x)), Tensor(shape, "int32"), Tensor((count,), "int32")


@op("tf.unsorted_segment_{sum,mean,max,min,prod,sqrt_n}")
def unsorted_segments(data: Tensor, segment_ids: Tensor, num_segments: Size) -> Tensor:
    count = len(segment_ids.dims)
    what = "the segment numbers and the axes that they label"
    require_same_shape(segment_ids.dims, data.dims[:count], what=what)
    return Tensor((num_segments, *data.dims[count:]), own_dtype(data))


@op("tf.segment_{sum,mean,max,min,prod}")
def segments(data: Tensor, segment_ids: Tensor) -> Tensor:
    require_rank(segment_ids.with_rank(1), 1, what="the segment numbers")
    labels = Tensor(segment_ids.with_rank(1))
    return unsorted_segments(data, labels, run_time_size(data, segment_ids))


@op("tf.dynamic_partition")
def dynamic_partition(data: Tensor, partitions: Tensor, num_partitions: int) -> Value:
    if num_partitions > MOST_VALUES:
        raise Undecided
    counts = [run_time_size(data, partitions) for _ in range(num_partitions)]
    return ListValue([unsorted_segments(data, partitions, count) for count in counts])


@op("tf.dynamic_stitch")
def dynamic_stitch(indices: list[Tensor], data: list[Tensor]) -> Tensor:
    parts = []
    for places, values in zip(indices, data, strict=False):
        count = len(places.dims)
        require_same_shape(places.dims, values.dims[:count], what="the indices and their rows")
        parts.append(values.dims[count:])
    if not parts:
        raise Undecided
    for part in parts[1:]:
        require_same_shape(parts[0], part, what="the rows that are stitched")
    return Tensor((run_time_size(*indices, *data), *parts[0]), own_dtype(data[0]))


@op("tf.searchsorted")
def searchsorted(sorted_sequence: Value, values: Tensor, side: Value = "left") -> Tensor:
    return values.like("int32")
