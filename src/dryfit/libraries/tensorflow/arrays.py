"""Rearranging, joining, splitting, padding and repeating tensors."""

from __future__ import annotations

from collections.abc import Sequence

from dryfit.interpreter import Machine
from dryfit.libraries.common.elementwise import common_dtype
from dryfit.libraries.registry import op
from dryfit.libraries.signatures import Axes
from dryfit.libraries.tensorflow import builds_graph
from dryfit.libraries.tensorflow.arguments import (
    as_pairs,
    is_left_open,
    open_axes,
    own_dtype,
    require_vector,
    run_time_size,
    same_values,
    shaped,
)
from dryfit.libraries.tensorflow.flattening import check_flattening
from dryfit.shapes import broadcasting, joining, reshaping
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    counted,
    normal_axis,
    require_equal,
    require_rank,
    show,
)
from dryfit.sizes import Size, Sym, below, differ, product
from dryfit.values import ListValue, OpenShape, Run, Runs, Tensor, Unknown, Value
from dryfit.values.containers import total_length
from dryfit.values.conversions import (
    as_int,
    as_items,
    as_runs,
    as_shape,
    as_size,
    as_tensor,
    is_sequence,
)
from dryfit.values.dtypes import is_integer
from dryfit.values.tensors import MOST_VALUES, OpenAxes, ending_in


def _rearranged(tensor: Tensor, shape: Shape) -> Tensor:
    result = tensor.rearranged(shape)
    result.dtype = own_dtype(tensor)
    return result


@op("tf.reshape", "tf1.manip.reshape")
def reshape(cx: Machine, tensor: Tensor, shape: Value, name: Value = None) -> Tensor:
    require_vector(shape, "the new shape", not isinstance(shape, int) or not builds_graph(cx))
    if isinstance(shape, Unknown) or open_axes(shape) is not None:
        return shaped(shape, tensor.dtype)
    result = reshaping.reshape(tensor.shape, as_shape(shape))
    if tensor.shape is not None:
        check_flattening(cx, tensor.shape, as_shape(shape))
    if tensor.shape is None and tensor.node is not None:
        pairs = zip(as_shape(shape), result, strict=True)
        result = tuple([run_time_size(tensor) if asked == -1 else size for asked, size in pairs])
    return _rearranged(tensor, result)


@op("tf.transpose")
def transpose(
    a: Tensor, perm: Axes | None = None, *rest: Value, conjugate: Value = False
) -> Tensor:
    shape = a.dims if perm is None else a.with_rank(len(perm))
    return Tensor(reshaping.transpose(shape, perm), own_dtype(a), top=a.top)


@op("tf.expand_dims", renamed={"dim": "axis"})
def expand_dims(input: Tensor, axis: Axes, name: Value = None) -> Tensor:
    if len(axis) != 1:
        raise Undecided
    if input.shape is None and axis[0] in (0, -1):
        known = input.axes.sizes.items()
        moved = {i + (1 if i >= 0 else -1) * ((i < 0) == (axis[0] < 0)): s for i, s in known}
        axes = OpenAxes(moved | {axis[0]: reshaping.inserted_axis()})
        return Tensor(None, input.dtype, axes=axes)
    return _rearranged(input, reshaping.expand(input.dims, axis))


@op("tf.squeeze", renamed={"squeeze_dims": "axis"})
def squeeze(input: Tensor, axis: Axes | None = None, name: Value = None) -> Tensor:
    return _rearranged(input, reshaping.squeeze(input.dims, axis or None))


def _joined_values(tensors: Sequence[Tensor]) -> list[Size] | None:
    values: list[Size] = []
    for tensor in tensors:
        if not is_integer(tensor.dtype) and tensor.shape != (0,):
            return None
        try:
            values += as_shape(tensor)
        except Undecided:
            return None
    return values


@op("tf.{concat,concat_v2}", renamed={"concat_dim": "axis"})
def concat(values: Value, axis: Value, name: Value = None) -> Tensor:
    if isinstance(values, int):  # the order of arguments before version 1.0
        values, axis = axis, values
    if isinstance(values, Tensor):
        if values.kind == "np.ndarray":
            raise Undecided
        return same_values(values)
    runs = as_runs(values)
    tensors = [as_tensor(run.sample()) for run in runs]
    if total_length(runs) == 1:
        return same_values(tensors[0])
    position = as_int(axis)
    shapes = [
        tensor.shape
        if tensor.shape is None or run.length == 1
        else _repeated(tensor.shape, position, run.length)
        for tensor, run in zip(tensors, runs, strict=True)
    ]
    if position == -1 and tensors and all(shape is None for shape in shapes):
        ends = [t.axes.axis(-1) * run.length for t, run in zip(tensors, runs, strict=True)]
        return ending_in(sum(ends), common_dtype(tensors))
    rank = next((len(shape) for shape in shapes if shape is not None), 0)
    if rank and all(run.length == 1 for run in runs):
        shapes = [
            tensor.with_rank(rank) if tensor.node is None else tensor.shape for tensor in tensors
        ]
    shape = joining.concatenate(shapes, position)
    by_value = len(shape) == 1 and all(run.length == 1 for run in runs)
    joined = _joined_values(tensors) if by_value else None
    return Tensor(shape, "int32" if joined else common_dtype(tensors), values=joined)


def _repeated(shape: Shape, axis: int, times: Size) -> Shape:
    size = shape[normal_axis(axis, shape)]
    # Items of a summarised list that are only alike may each have their own length.
    total = size * times if isinstance(size, int) else run_time_size()
    return reshaping.replaced(shape, axis, total)


@op("tf.{stack,pack,parallel_stack}")
def stack(values: Value, axis: int = 0, name: Value = None) -> Tensor:
    if isinstance(values, Tensor):
        return _rearranged(values, joining.stack([values.dims[1:]], values.dims[0], axis))
    runs = as_runs(values)
    items = [run.sample() for run in runs]
    if any(item is None for item in items):
        as_shape(values)
    tensors = [as_tensor(item) for item in items]
    known = [tensor for tensor in tensors if tensor.shape is not None]
    if not known and axis in (0, -1):
        return Tensor(None, axes=OpenAxes({axis: total_length(runs)}))
    shape = joining.stack([tensor.shape for tensor in tensors], total_length(runs), axis)
    if len(shape) == 1 and isinstance(shape[0], int) and shape[0] <= MOST_VALUES:
        if all(is_integer(tensor.dtype) for tensor in known):
            return Tensor(shape, "int32", values=as_shape(values))
    return Tensor(shape, common_dtype(known))


def _copies(tensor: Tensor, count: Size) -> ListValue:
    if isinstance(count, int) and count <= 4 * MOST_VALUES:
        return ListValue([tensor.copy() for _ in range(count)])
    return ListValue(Runs([Run(count, tensor)]))


@op("tf.{unstack,unpack}")
def unstack(value: Value, num: Size | None = None, axis: int = 0, name: Value = None) -> Value:
    if (axes := open_axes(value)) is not None:
        return OpenShape(axes) if num is None else ListValue(axes.with_rank(as_int(num)))
    tensor = as_tensor(value)
    if tensor.shape is None and num is not None:
        return _copies(Tensor(None, tensor.dtype), num)
    shape = tensor.dims
    length = shape[normal_axis(axis, shape)]

    def fault(have: Size, want: Size) -> Mismatch:
        message = f"axis {axis} of {show(shape)} unstacks into {have} tensors, not {want}"
        return Mismatch("split-size", message, want, have)

    if num is not None:
        length = require_equal(length, num, fault)
    elif is_left_open(tensor, length):
        message = f"axis {axis} of {show(shape)} is None, so the number of tensors is not known"
        advice = "declare that size, pass `num`, or unstack along another axis"
        raise Mismatch("invalid-size", message, length, tensor, advice=advice)
    if tensor.values is not None:
        return ListValue([Tensor((), tensor.dtype, values=[item]) for item in tensor.values])
    return _copies(Tensor(reshaping.replaced(shape, axis), tensor.dtype), length)


@op("tf.split", renamed={"num_split": "num_or_size_splits", "split_dim": "axis"})
def split(
    value: Value, num_or_size_splits: Value, axis: Value = 0, num: Value = None, name: Value = None
) -> Value:
    if isinstance(value, int):  # the order of arguments before version 1.0
        value, axis = axis, value
    tensor, position = as_tensor(value), as_int(axis)
    if is_sequence(num_or_size_splits):
        lengths = as_shape(num_or_size_splits)
        if tensor.shape is None:
            ends = [OpenAxes({} if size == -1 else {position: size}) for size in lengths]
            return ListValue([Tensor(None, tensor.dtype, axes=axes) for axes in ends])
        shapes = joining.split_into(tensor.shape, lengths, position)
        return ListValue([Tensor(shape, tensor.dtype) for shape in shapes])
    if not isinstance(num_or_size_splits, (int, Sym, Tensor)):
        raise Undecided
    parts = as_size(num_or_size_splits)
    shape = None if tensor.shape is None else joining.split_evenly(tensor.shape, parts, position)
    return _copies(Tensor(shape, tensor.dtype), parts)


def require_one_per_axis(shape: Shape, count: int, noun: str, culprit: Value) -> None:
    if len(shape) != count:
        has = counted(len(shape), "axis", "axes")
        message = f"{show(shape)} has {has}, but the call gives {counted(count, noun)}"
        raise Mismatch("rank", message, culprit, advice=f"give one {noun} for each axis")


@op("tf.tile", "tf1.manip.tile")
def tile(input: Tensor, multiples: Value, name: Value = None) -> Tensor:
    require_vector(multiples, "`multiples`")
    counts = as_shape(multiples)
    shape = input.with_rank(len(counts))
    require_one_per_axis(shape, len(counts), "multiple", counts[:1])
    sizes = [
        size if times == 1 else times if size == 1 else size * times
        for size, times in zip(shape, counts, strict=True)
    ]
    return Tensor(sizes, own_dtype(input), top=input.top)


@op("tf.repeat")
def repeat(input: Tensor, repeats: Value, axis: int | None = None) -> Tensor:
    shape = (product(input.dims),) if axis is None else input.dims or (1,)
    length = shape[normal_axis(axis or 0, shape)]
    counts = as_tensor(repeats)
    if counts.shape in ((), (1,)):
        total = length * as_size(counts)
    else:

        def fault(have: Size, want: Size) -> Mismatch:
            message = f"{have} counts cannot repeat the {want} items of {show(shape)}"
            return Mismatch("shape-mismatch", message, have, want)

        if counts.shape and differ(counts.shape[0], 1):
            require_equal(counts.shape[0], length, fault)
        total = run_time_size(counts) if counts.values is None else sum(counts.values)
    return Tensor(reshaping.replaced(shape, axis or 0, total), own_dtype(input))


@op("tf.pad")
def pad(
    tensor: Tensor, paddings: Value, mode: Value = "CONSTANT", *rest: Value, **named: Value
) -> Tensor:
    if isinstance(paddings, (tuple, ListValue)) and len(as_tensor(paddings).shape or ()) == 1:
        message = "the paddings must hold a pair for each axis, but are a flat list"
        raise Mismatch("rank", message, paddings, advice="write them as [[before, after], ...]")
    pairs = as_pairs(paddings)
    shape = tensor.with_rank(len(pairs))
    require_one_per_axis(shape, len(pairs), "padding", paddings)
    mirror = mode.upper() if isinstance(mode, str) else ""
    for size, pair in zip(shape, pairs, strict=True):
        for width in pair:
            if below(width, 0):
                raise Mismatch("invalid-size", f"a padding cannot be {width}", width)
            most = size - 1 if mirror == "REFLECT" else size
            if mirror in ("REFLECT", "SYMMETRIC") and below(most, width):
                message = (
                    f"{mirror} padding can add at most {most} to a size of {size}, not {width}"
                )
                raise Mismatch("window-size", message, size, width, late=True)
    sizes = [
        size if pair == (0, 0) else size + pair[0] + pair[1]
        for size, pair in zip(shape, pairs, strict=True)
    ]
    return Tensor(sizes, own_dtype(tensor))


@op("tf.broadcast_to")
def broadcast_to(input: Tensor, shape: Value) -> Tensor:
    result = shaped(shape, own_dtype(input))
    if input.shape is not None and result.shape is not None:
        broadcasting.broadcast_to(input.shape, result.shape)
    return result


@op("tf.{reverse,reverse_v2}")
def reverse(tensor: Tensor, axis: Value, name: Value = None) -> Tensor:
    if tensor.shape is not None and isinstance(axis, (tuple, ListValue)):
        for item in as_items(axis):
            # Before version 1.0 the argument held a flag for each axis.
            if isinstance(item, int) and not isinstance(item, bool):
                normal_axis(item, tensor.shape)
    return tensor.like()


@op("tf.{roll,reverse_sequence}", "tf1.manip.roll")
def roll(input: Tensor, *rest: Value, **named: Value) -> Tensor:
    return input.like()


def _blocks(tensor: Tensor, block: Size, layout: str, to_depth: bool) -> Tensor:
    shape = tensor.with_rank(4)
    require_rank(shape, 4)
    if layout not in ("NHWC", "NCHW") or block == 0:
        raise Undecided
    batch, *rest = shape
    rows, columns, depth = rest if layout == "NHWC" else (*rest[1:], rest[0])

    def divided(size: Size, by: Size, unit: str) -> Size:
        message = f"{show(shape)} has {size} {unit}, which blocks of {by} do not divide"
        require_equal(size % by, 0, lambda *_: Mismatch("reshape-size", message, size, block))
        return size // by

    if to_depth:
        rows, columns = divided(rows, block, "rows"), divided(columns, block, "columns")
        depth = depth * block * block
    else:
        rows, columns = rows * block, columns * block
        depth = divided(depth, block * block, "channels")
    sizes = (rows, columns, depth) if layout == "NHWC" else (depth, rows, columns)
    return Tensor((batch, *sizes), tensor.dtype)


@op("tf.nn.space_to_depth", "tf1.space_to_depth")
def space_to_depth(input: Tensor, block_size: Size, *, data_format: str = "NHWC") -> Tensor:
    return _blocks(input, block_size, data_format, to_depth=True)


@op("tf.nn.depth_to_space", "tf1.depth_to_space")
def depth_to_space(input: Tensor, block_size: Size, *, data_format: str = "NHWC") -> Tensor:
    return _blocks(input, block_size, data_format, to_depth=False)
