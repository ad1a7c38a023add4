"""Functions that give one tensor's elements another shape or order."""

from __future__ import annotations

from collections.abc import Sequence

from dryfit.interpreter import Machine
from dryfit.libraries.numpy.arguments import flat_shape, new_array
from dryfit.libraries.registry import attribute
from dryfit.libraries.signatures import Axes
from dryfit.libraries.torch.axes import axis_in, length_of, with_axis, with_new_axis
from dryfit.libraries.torch.dtypes import complex_of, real
from dryfit.libraries.torch.layout import require_viewable, strided, strides_of
from dryfit.libraries.torch.naming import both, free, method, resizing
from dryfit.shapes import reshaping
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    counted,
    require_equal,
    require_rank,
    require_sizes,
    show,
    unknown_size,
    warn_if_short,
)
from dryfit.sizes import Size, Sym, below, differ, equal, lower, maximum, minimum, product, same
from dryfit.values import OpenShape, Tensor, Unknown, Value
from dryfit.values.conversions import as_axes, as_shape
from dryfit.values.tensors import OpenAxes, ending_in


def _whole(items: tuple[Value, ...], named: Value) -> Value:
    """The sequence that a method takes whole, item by item, or by keyword."""
    found = named if named is not None else items[0] if len(items) == 1 else items
    return (found,) if isinstance(found, Unknown) and Sym in found.memo else found


def _reshaped(input: Tensor, sizes: Value) -> Tensor:
    if isinstance(sizes, Unknown):
        return new_array(sizes, input.dtype)
    target = as_shape(sizes)
    try:
        return input.rearranged(reshaping.reshape(input.shape, target))
    except Mismatch as mismatch:
        shape = input.shape or ()
        if len(shape) > 2 and len(target) == 2 and target[1] != -1:
            if target[0] == -1 or same(target[0], shape[0]):
                each = product(shape[1:])
                mismatch.advice = f"each row holds {each} values; `flatten(1)` works that out"
        raise


@both("reshape")
def reshape(input: Tensor, *sizes: Value, shape: Value = None) -> Tensor:
    return _reshaped(input, _whole(sizes, shape))


@method("view")
def view(cx: Machine, input: Tensor, *sizes: Value, size: Value = None) -> Tensor:
    result = _reshaped(input, _whole(sizes, size))
    if result.shape is None:
        result.dtype = input.dtype if isinstance(_whole(sizes, size), OpenShape) else None
    elif input.extras:
        require_viewable(cx, input, result.shape)
    return result


@method("reshape_as")
def reshape_as(input: Tensor, other: Tensor) -> Tensor:
    if other.shape is None:
        return Tensor(None, input.dtype, axes=other.axes)
    return _reshaped(input, other.shape)


@method("view_as")
def view_as(cx: Machine, input: Tensor, other: Tensor) -> Tensor:
    result = reshape_as(input, other)
    if result.shape is not None:
        require_viewable(cx, input, result.shape)
    return result


@resizing("resize")
def resize(input: Tensor, *sizes: Value, size: Value = None) -> Tensor:
    return new_array(_whole(sizes, size), input.dtype)


@resizing("resize_as set")
def resize_as(input: Tensor, other: Tensor) -> Tensor:
    return other


@both("flatten ravel")
def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    shape = input.shape
    if shape is None and end_dim == -1 and start_dim >= 0:
        kept = [input.axes.axis(axis) for axis in range(start_dim)]
        return Tensor((*kept, unknown_size(min(start_dim, 1))), input.dtype)
    if shape == ():
        return input.rearranged((1,))
    shape = input.dims
    first, last = axis_in(start_dim, shape), axis_in(end_dim, shape)
    if first > last:
        message = f"in {show(shape)}, axis {start_dim} comes after axis {end_dim}"
        raise Mismatch("axis", message, start_dim, end_dim)
    return input.rearranged((*shape[:first], product(shape[first : last + 1]), *shape[last + 1 :]))


@both("unflatten")
def unflatten(input: Tensor, dim: int, sizes: Shape) -> Tensor:
    return with_axis(input, dim, *reshaping.reshape((length_of(input, dim),), sizes))


@both("unsqueeze")
@resizing("unsqueeze")
def unsqueeze(input: Tensor, dim: int) -> Tensor:
    result = with_new_axis(input, dim, reshaping.inserted_axis())
    return result if result.shape is None else input.rearranged(result.shape)


@both("squeeze")
@resizing("squeeze")
def squeeze(input: Tensor, dim: Axes | None = None, *more: int) -> Tensor:
    """An axis that is longer than 1 stays."""
    shape = input.shape
    if shape is None:
        if dim is None or len(dim) != 1 or more:
            return Tensor(None, input.dtype)
        is_one = equal(input.axes.axis(dim[0]), 1)
        if is_one is None:
            return Tensor(None, input.dtype)
        return with_axis(input, dim[0]) if is_one else input.like()
    named = range(len(shape)) if dim is None else [axis_in(axis, shape) for axis in dim + more]
    drops = [axis in named and equal(size, 1) for axis, size in enumerate(shape)]
    kept = [(size, drop) for size, drop in zip(shape, drops, strict=True) if not drop]
    if None not in drops:
        return input.rearranged([size for size, _ in kept])
    return Tensor(None, input.dtype) if kept[-1][1] is None else ending_in(kept[-1][0], input.dtype)


def _permuted(input: Tensor, order: Sequence[int]) -> Tensor:
    shape = reshaping.transpose(input.with_rank(len(order)), order)
    strides = strides_of(input)
    result = input.rearranged(shape)
    return strided(result, strides and tuple([strides[axis] for axis in order]))


@both("permute")
def permute(input: Tensor, *order: Value, dims: Value = None) -> Tensor:
    return _permuted(input, as_axes(_whole(order, dims)))


@both("transpose swapdims swapaxes", axis0="dim0", axis1="dim1")
@resizing("transpose")
def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    shape = input.shape
    if shape is None:
        if (dim0 < 0) != (dim1 < 0):
            return Tensor(None, input.dtype)
        sizes = {axis: size for axis, size in input.axes.sizes.items() if (axis < 0) == (dim0 < 0)}
        sizes |= {dim0: input.axes.axis(dim1), dim1: input.axes.axis(dim0)}
        return Tensor(None, input.dtype, axes=OpenAxes(sizes))
    first, second = axis_in(dim0, shape), axis_in(dim1, shape)
    swap = {first: second, second: first}
    return _permuted(input, [swap.get(axis, axis) for axis in range(len(shape))])


@attribute("torch.Tensor.{T,H}", operation=True)
def reversed_axes(input: Tensor) -> Tensor:
    if input.shape is None:
        sizes = {-1 - axis: size for axis, size in input.axes.sizes.items()}
        return Tensor(None, input.dtype, axes=OpenAxes(sizes))
    return _permuted(input, range(len(input.shape))[::-1])


@both("t")
@resizing("t")
def matrix_transpose(input: Tensor) -> Tensor:
    require_rank(input.shape or (), 0, 2, "`t()`")
    return reversed_axes(input)


@attribute("torch.Tensor.{mT,mH}", operation=True)
@both("adjoint")
def last_two_swapped(input: Tensor) -> Tensor:
    return transpose(input, -2, -1)


@both("movedim moveaxis")
def move_axes(input: Tensor, source: Axes, destination: Axes) -> Tensor:
    shape = input.dims
    if len(source) != len(destination) or not shape:
        raise Undecided
    moves = {
        axis_in(to, shape): axis_in(a, shape) for a, to in zip(source, destination, strict=True)
    }
    rest = iter([axis for axis in range(len(shape)) if axis not in moves.values()])
    return _permuted(input, [moves[i] if i in moves else next(rest) for i in range(len(shape))])


def _expanded(input: Tensor, target: Shape) -> Tensor:
    if input.shape is None:
        ends = [
            input.axes.axis(i) if target[i] == -1 else target[i] for i in range(-len(target), 0)
        ]
        return Tensor(ends, input.dtype)
    shape, new = input.shape, len(target) - len(input.shape)

    def fault(*sizes: Size) -> Mismatch:
        message = f"{show(shape)} cannot be expanded to {show(target)}"
        advice = "only an axis of length 1 can be expanded" if sizes else ""
        return Mismatch("broadcast", message, *sizes, advice=advice)

    if new < 0 or -1 in target[:new]:
        raise fault()
    result = list(target[:new])
    for size, wanted in zip(shape, target[new:], strict=True):
        if wanted != -1 and differ(size, wanted) and differ(size, 1):
            raise fault(wanted, size)
        if wanted != -1:
            warn_if_short(wanted, size, fault, lambda a, b: b not in (1, a))
        result.append(size if wanted == -1 else wanted)
    steps = strides_of(input) if shape else ()
    made = Tensor(require_sizes(tuple(result)), input.dtype, top=input.top)
    if steps is None or any(equal(size, 1) is None for size in shape):
        return made
    own = [0 if same(size, 1) else step for size, step in zip(shape, steps, strict=True)]
    return strided(made, (0,) * new + tuple(own))


@method("expand")
@both("broadcast_to", shape="size")
def expand(input: Tensor, *sizes: Value, size: Value = None) -> Tensor:
    target = _whole(sizes, size)
    if isinstance(target, Unknown):
        return new_array(target, input.dtype)
    return _expanded(input, as_shape(target))


@method("expand_as")
def expand_as(input: Tensor, other: Tensor) -> Tensor:
    if other.shape is None:
        return Tensor(None, input.dtype, axes=other.axes)
    return _expanded(input, other.shape)


def _tiled(input: Tensor, times: Shape) -> Tensor:
    if input.shape is None:
        return Tensor([unknown_size(min(1, max(0, int(lower(n))))) for n in times], input.dtype)
    shape = (1,) * (len(times) - len(input.shape)) + input.shape
    sizes = [b if a == 1 and b != 1 else a * b for a, b in zip(shape, times, strict=True)]
    return Tensor(require_sizes(tuple(sizes)), input.dtype, top=input.top)


@method("repeat")
def repeat(input: Tensor, *counts: Value, repeats: Value = None) -> Tensor:
    times = as_shape(_whole(counts, repeats))
    if len(times) < len(input.shape or ()):
        given = counted(len(times), "count")
        message = f"`repeat` needs a count for each axis of {show(input.shape)}, but gets {given}"
        raise Mismatch("rank", message)
    return _tiled(input, times)


@both("tile")
def tile(input: Tensor, *counts: Value, dims: Value = None) -> Tensor:
    times = as_shape(_whole(counts, dims))
    return _tiled(input, (1,) * (len(input.dims) - len(times)) + times)


@both("repeat_interleave")
def repeat_interleave(
    input: Tensor, repeats: Tensor, dim: int | None = None, *, output_size: Size | None = None
) -> Tensor:
    source = input if dim is not None else Tensor(flat_shape(input), input.dtype)
    length = length_of(source, dim or 0)

    def fault(*sizes: Size) -> Mismatch:
        message = f"{sizes[0]} counts are given for an axis of length {sizes[1]}"
        return Mismatch("shape-mismatch", message, *sizes)

    counts = repeats.values
    if repeats.shape and differ(repeats.shape[0], 1):
        require_equal(repeats.shape[0], length, fault)
    if counts is None:
        total = unknown_size() if output_size is None else output_size
    else:
        total = length * counts[0] if len(counts) == 1 else sum(counts)
    result = with_axis(source, dim or 0, total)
    result.top = input.top if counts and all(below(0, count) for count in counts) else None
    return result


@method("unfold")
def unfold(input: Tensor, dimension: int, size: Size, step: Size) -> Tensor:
    length = length_of(input, dimension)
    if below(length, size):
        message = f"a window of {size} does not fit axis {dimension} of {show(input.shape)}"
        raise Mismatch("window-size", message, size, length)
    if not below(0, step):
        raise Undecided
    return with_new_axis(with_axis(input, dimension, (length - size) // step + 1), -1, size)


@both("flip")
def flip(input: Tensor, *axes: Value, dims: Value = None) -> Tensor:
    for axis in as_axes(_whole(axes, dims)):
        length_of(input, axis)
    return input.like()


@both("fliplr")
def flip_columns(input: Tensor) -> Tensor:
    if input.shape is not None:
        require_rank(input.shape, 2, None)
    return input.like()


@both("flipud")
def flip_rows(input: Tensor) -> Tensor:
    return input.like()


@both("roll")
def roll(input: Tensor, shifts: Value, dims: Axes = ()) -> Tensor:
    return flip(input, dims)


@both("rot90")
def rotate(input: Tensor, k: int = 1, dims: Axes = (0, 1)) -> Tensor:
    turned = transpose(input, dims[0], dims[-1])
    return Tensor(turned.shape, input.dtype) if k % 2 else input.like()


@both("tril triu")
@resizing("tril triu")
def triangle(input: Tensor, diagonal: Value = 0) -> Tensor:
    if input.shape is not None:
        require_rank(input.shape, 2, None)
    return input.like()


@both("diagonal")
def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    shape = input.dims
    rows, columns = length_of(input, dim1), length_of(input, dim2)
    length = maximum(minimum(rows + min(offset, 0), columns - max(offset, 0)), 0)
    return Tensor((*reshaping.reduce(shape, (dim1, dim2)), length), input.dtype)


@both("diag")
def diag(input: Tensor, offset: int = 0, *, diagonal: int = 0) -> Tensor:
    shape, offset = input.dims, offset or diagonal
    require_rank(shape, 1, 2, "`diag`")
    if len(shape) == 1:
        return diag_embed(input, offset)
    length = minimum(shape[0] + min(offset, 0), shape[1] - max(offset, 0))
    return Tensor((maximum(length, 0),), input.dtype)


@both("diag_embed")
def diag_embed(input: Tensor, offset: int = 0) -> Tensor:
    side = length_of(input, -1) + abs(offset)
    return with_axis(input, -1, side, side)


@free("view_as_real")
def view_as_real(input: Tensor) -> Tensor:
    return with_new_axis(input.like(real(input.dtype)), -1, 2)


@free("view_as_complex")
def view_as_complex(input: Tensor) -> Tensor:
    def fault(size: Size, _: Size) -> Mismatch:
        message = f"the last axis of {show(input.shape)} must hold the 2 parts of a complex number"
        return Mismatch("shape-mismatch", message, size)

    require_equal(length_of(input, -1), 2, fault)
    return with_axis(input.like(complex_of(input.dtype)), -1)


@both("as_strided")
def as_strided(input: Tensor, size: Shape, stride: Value, storage_offset: Value = None) -> Tensor:
    return Tensor(size, input.dtype)


def _register_at_least(rank: int) -> None:
    @free(f"atleast_{rank}d")
    def at_least(input: Value) -> Value:
        if not isinstance(input, Tensor):
            raise Undecided
        shape = input.dims
        while len(shape) < rank:
            one = reshaping.inserted_axis()
            shape = (*shape, one) if len(shape) == 2 else (one, *shape)
        return input.rearranged(shape)


for _rank in (1, 2, 3):
    _register_at_least(_rank)
