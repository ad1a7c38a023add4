"""Functions that rearrange, repeat or pad one array."""

from __future__ import annotations

from collections.abc import Callable

from dryfit.libraries.common.subscripts import behind_new_axis, with_new_axis
from dryfit.libraries.numpy.arguments import flat_shape, forget_values, new_array, spread
from dryfit.libraries.numpy.pairs import rearranged
from dryfit.libraries.registry import attribute, function, op
from dryfit.libraries.signatures import Axes
from dryfit.shapes import reshaping
from dryfit.shapes.broadcasting import broadcast, broadcast_to
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    counted,
    normal_axis,
    require_rank,
    require_sizes,
    show,
    unknown_size,
)
from dryfit.sizes import DATA, LENGTH, Size, below, differ, same, symbol
from dryfit.values import ListValue, OpenShape, Tensor, Value
from dryfit.values.conversions import as_axes, as_items, as_shape, as_size, as_tensor, is_sequence
from dryfit.values.tensors import OpenAxes


@op("np.reshape", renamed={"newshape": "shape"})
def reshape(a: Tensor, shape: Value, order: Value = None, copy: Value = None) -> Tensor:
    if isinstance(shape, OpenShape):
        return new_array(shape, a.dtype)
    # Any negative size is the one to work out.
    target = tuple([-1 if isinstance(s, int) and s < -1 else s for s in as_shape(shape)])
    if a.shape is None and len(target) > 1 and target[0] == -1:
        rows = symbol("n", LENGTH)
        return a.rearranged((rows, *reshaping.reshape(None, target)[1:]))
    return rearranged(a, reshaping.reshape(a.shape, target))


@op("np.ndarray.reshape")
def reshape_method(a: Tensor, *shape: Value, order: Value = None, copy: Value = None) -> Tensor:
    if not shape:
        raise Undecided
    return reshape(a, spread(shape))


def _change_shape(array: Tensor, make: Callable[[], Tensor]) -> None:
    shape = None
    try:
        shape = make().shape
    finally:
        array.values = None
        array.change_shape(shape)


@function("np.ndarray.__set_shape__")
def set_shape(array: Tensor, shape: Value) -> None:
    _change_shape(array, lambda: reshape(array, shape))


@function("np.ndarray.resize")
def resize_in_place(array: Tensor, *shape: Value, refcheck: Value = None) -> None:
    forget_values(array)
    _change_shape(array, lambda: new_array(spread(shape), None))


@op("np.resize")
def resize(a: Tensor, new_shape: Value) -> Tensor:
    return new_array(new_shape, a.dtype)


@op("np.ravel", "np.ndarray.{ravel,flatten}")
def ravel(a: Tensor, order: Value = None) -> Tensor:
    return rearranged(a, flat_shape(a))


def _permuted(array: Tensor, order: Axes | None) -> Tensor:
    if order is None and array.shape is None and array.axes.most in (0, 1):
        return array.like()
    shape = array.dims if order is None else array.with_rank(len(order))
    return array.rearranged(reshaping.transpose(shape, order))


@attribute("np.ndarray.T", operation=True)
@op("np.{transpose,permute_dims}")
def transpose(a: Tensor, axes: Axes | None = None) -> Tensor:
    return _permuted(a, axes)


@op("np.ndarray.transpose")
def transpose_method(a: Tensor, *axes: Value) -> Tensor:
    return _permuted(a, None if axes in ((), (None,)) else as_axes(spread(axes)))


@op("np.swapaxes", "np.ndarray.swapaxes")
def swap_axes(a: Tensor, axis1: int, axis2: int) -> Tensor:
    order = list(range(len(a.dims)))
    first, second = normal_axis(axis1, a.dims), normal_axis(axis2, a.dims)
    order[first], order[second] = second, first
    return _permuted(a, tuple(order))


@op("np.moveaxis")
def move_axes(a: Tensor, source: Axes, destination: Axes) -> Tensor:
    if len(source) != len(destination):
        raise Mismatch("axis", f"the axes {show(source)} and {show(destination)} do not pair up")
    moved = [normal_axis(axis, a.dims) for axis in source]
    places = [normal_axis(axis, a.dims) for axis in destination]
    order = [axis for axis in range(len(a.dims)) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return _permuted(a, tuple(order))


@op("np.rollaxis")
def roll_axis(a: Tensor, axis: int, start: int = 0) -> Tensor:
    axis = normal_axis(axis, a.dims)
    place = start if start == len(a.dims) else normal_axis(start, a.dims)
    return move_axes(a, (axis,), (place - 1 if axis < place else place,))


@op("np.expand_dims")
def expand_dims(a: Tensor, axis: Axes) -> Tensor:
    if a.shape is not None:
        return a.rearranged(reshaping.expand(a.shape, axis))
    if axis == (0,):
        return behind_new_axis(reshaping.inserted_axis(), [a])
    if len(axis) != 1:
        raise Undecided
    return with_new_axis(a, axis[0], reshaping.inserted_axis())


@op("np.squeeze", "np.ndarray.squeeze")
def squeeze(a: Tensor, axis: Axes | None = None) -> Tensor:
    if a.dims == () and axis in ((0,), (-1,)):
        return a.rearranged(())
    return a.rearranged(reshaping.squeeze(a.dims, axis))


def at_least(shape: Shape, rank: int) -> Shape:
    """The shape after `atleast_1d`, `atleast_2d` or `atleast_3d`."""
    one = reshaping.inserted_axis()
    if rank == 3 and len(shape) < 3:
        return (*at_least(shape, 2), one)
    return (one,) * (rank - len(shape)) + shape


def _register_at_least(rank: int) -> None:
    @op(f"np.atleast_{rank}d")
    def widen(array: Tensor) -> Tensor:
        return array.rearranged(at_least(array.dims, rank))


for _rank in (1, 2, 3):
    _register_at_least(_rank)


@op("np.broadcast_to")
def stretch(array: Tensor, shape: Shape) -> Tensor:
    return Tensor(broadcast_to(array.shape or (), require_sizes(shape)), array.dtype)


@op("np.broadcast_arrays")
def stretch_all(*args: Tensor) -> Value:
    shape = broadcast(*[array.dims for array in args])
    return ListValue([Tensor(shape, array.dtype) for array in args])


def reordered(array: Tensor, axes: Axes | None) -> Tensor:
    """The same elements at other positions along some axes."""
    if array.shape is not None:
        for axis in axes or ():
            normal_axis(axis, array.shape)
    result = array.like()
    result.top = array.top
    return result


@op("np.flip")
def flip(m: Tensor, axis: Axes | None = None) -> Tensor:
    return reordered(m, axis)


@op("np.flipud")
def flip_rows(m: Tensor) -> Tensor:
    return reordered(m, (0,))


@op("np.fliplr")
def flip_columns(m: Tensor) -> Tensor:
    return reordered(m, (1,))


@op("np.roll")
def roll(a: Tensor, shift: Value, axis: Axes | None = None) -> Tensor:
    return reordered(a, axis)


@op("np.rot90")
def rotate(m: Tensor, k: Size = 1, axes: Axes = (0, 1)) -> Tensor:
    require_rank(m.dims, 2, None)
    turned = swap_axes(m, axes[0], axes[1])
    if same(k % 2, 0):
        return m.like()
    if same(k % 2, 1):
        return turned
    pairs = zip(m.dims, turned.dims, strict=True)
    return Tensor([a if same(a, b) else symbol(kind=DATA) for a, b in pairs], m.dtype)


@op("np.tile")
def tile(A: Tensor, reps: Shape) -> Tensor:
    rank = max(len(A.dims), len(require_sizes(reps)))
    sizes = (reshaping.inserted_axis(),) * (rank - len(A.dims)) + A.dims
    times = (1,) * (rank - len(reps)) + reps
    return Tensor([a * b for a, b in zip(sizes, times, strict=True)], A.dtype, top=A.top)


@op("np.repeat", "np.ndarray.repeat")
def repeat(a: Tensor, repeats: Tensor, axis: int | None = None) -> Tensor:
    if a.shape is None and axis is not None and repeats.shape == ():
        # An axis that is counted from the other end may be the same one.
        kept = {at: size for at, size in a.axes.sizes.items() if (at < 0) == (axis < 0)}
        sizes = kept | {axis: a.axes.axis(axis) * as_size(repeats)}
        return Tensor(None, a.dtype, axes=OpenAxes(sizes, a.axes.most, a.axes.least))
    shape = flat_shape(a) if axis is None or a.shape == () else a.dims
    length = shape[normal_axis(axis or 0, shape)]
    if repeats.shape in ((), (1,)):
        total = length * require_sizes((as_size(repeats),))[0]
    elif repeats.shape is None:
        total = unknown_size()
    else:
        count = repeats.dims[0]
        if differ(count, length) and differ(count, 1):
            message = f"{count} counts are given for an axis of length {length}, in {show(shape)}"
            raise Mismatch("shape-mismatch", message, count, length)
        total = symbol(kind=DATA) if repeats.values is None else sum(repeats.values)
    top = a.top if repeats.shape == () else None
    return Tensor(reshaping.replaced(shape, axis or 0, total), a.dtype, top=top)


def _padding(widths: Value) -> list[Size]:
    """What is added to each axis; one entry holds for all."""

    def both_ends(pair: Value) -> Size:
        ends = require_sizes(as_shape(pair))
        if len(ends) not in (1, 2):
            message = f"padding is given as (before, after), but this is {show(ends)}"
            raise Mismatch("rank", message, pair)
        return ends[0] + ends[-1]

    if is_sequence(widths) and any(map(is_sequence, as_items(widths))):
        return [both_ends(pair) for pair in as_items(widths)]
    if as_tensor(widths).shape is None and not is_sequence(widths):
        raise Undecided
    return [both_ends(widths)]


@op("np.{pad,lib.pad}")
def pad(array: Tensor, pad_width: Value, mode: Value = None, **options: Value) -> Tensor:
    try:
        added = _padding(pad_width)
    except Undecided:
        return Tensor([unknown_size() for _ in array.dims], array.dtype)
    shape = array.dims if len(added) == 1 else array.with_rank(len(added))
    if len(added) not in (1, len(shape)):
        given = counted(len(added), "axis", "axes")
        message = f"padding is given for {given}, but {show(shape)} has {len(shape)}"
        raise Mismatch("rank", message, pad_width, advice="give (0, 0) for each axis that stays")
    return Tensor([size + added[i % len(added)] for i, size in enumerate(shape)], array.dtype)


@op("np.lib.stride_tricks.as_strided")
def as_strided(x: Tensor, shape: Shape, strides: Value = None, writeable: Value = None) -> Tensor:
    return Tensor(shape, x.dtype)


@op("np.lib.stride_tricks.sliding_window_view")
def sliding_windows(x: Tensor, window_shape: Shape, axis: Axes | None = None) -> Tensor:
    shape = list(x.dims)
    axes = range(len(shape)) if axis is None else axis
    if len(axes) != len(window_shape):
        raise Mismatch("rank", f"the window {show(window_shape)} does not suit {show(x.dims)}")
    for position, width in zip(axes, window_shape, strict=True):
        length = shape[normal_axis(position, x.dims)]
        if below(length, width):
            message = f"a window of {width} does not fit axis {position} of {show(x.dims)}"
            raise Mismatch("window-size", message, width, length)
        shape[position] = length - width + 1
    return Tensor((*shape, *window_shape), x.dtype)
