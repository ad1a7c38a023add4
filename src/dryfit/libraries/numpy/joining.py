"""Functions that join arrays, cut them apart, or add and remove entries."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise

from dryfit.interpreter.items import as_index, as_span
from dryfit.libraries.common.elementwise import common_dtype
from dryfit.libraries.common.subscripts import behind_new_axis, with_rows
from dryfit.libraries.numpy.arguments import count_up_to, element_type, flat_shape
from dryfit.libraries.numpy.creation import arange, meshgrid
from dryfit.libraries.numpy.pairs import held_by
from dryfit.libraries.numpy.reshaping import at_least
from dryfit.libraries.registry import op
from dryfit.shapes import joining
from dryfit.shapes.broadcasting import broadcast_to
from dryfit.shapes.checks import Shape, Undecided, normal_axis, require_rank, unknown_size
from dryfit.shapes.indexing import Span, require_position, slice_length
from dryfit.shapes.reshaping import replaced
from dryfit.sizes import DATA, MERGED, TRIP, Size, Sym, at_most, kinds, maximum, same, settled
from dryfit.values import Instance, ListValue, Run, Runs, Tensor, Unknown, Value
from dryfit.values.containers import expand
from dryfit.values.conversions import as_items, as_runs, as_size, as_tensor, is_sequence
from dryfit.values.dtypes import is_integer
from dryfit.values.tensors import MOST_VALUES, OpenAxes

# Arrays to join, each with the number of times that its like occurs in a row.
Parts = list[tuple[Size, Tensor]]


def _parts(arrays: Value) -> Parts:
    if isinstance(arrays, Instance):
        arrays = as_tensor(arrays)
        if held_by(arrays) is None:
            raise Undecided
    if isinstance(arrays, Tensor):
        if isinstance(held := held_by(arrays), Tensor) and len(arrays.dims) == 1:
            return [(arrays.dims[0], held)]
        # A vector of unknown dtype may hold arrays, as a column of a data frame can.
        if arrays.dtype == "object" or (arrays.dtype is None and len(arrays.dims) == 1):
            raise Undecided
        require_rank(arrays.dims, 1, None, "a sequence of arrays")
        return [(arrays.dims[0], Tensor(arrays.dims[1:], arrays.dtype, top=arrays.top))]
    runs = as_runs(arrays)
    parts = [(run.length, as_tensor(run.sample())) for run in runs]
    parts = [(count, array) for count, array in parts if not same(count, 0)]
    if not parts:
        raise Undecided
    # A part that may not be there cannot be blamed, unless it is alone.
    certain = [at_most(1, count) for count, _ in parts]
    if any(certain) and not all(certain):
        ranks = {len(array.shape) for _, array in parts if array.shape is not None}
        if len(ranks) > 1:
            raise Undecided
    return parts


def _result(shape: Shape, parts: Parts) -> Tensor:
    arrays = [array for _, array in parts]
    tops = [array.top for array in arrays if array.top is not None]
    top = reduce(maximum, tops) if len(tops) == len(arrays) <= MOST_VALUES else None
    return Tensor(shape, common_dtype(arrays), top=top)


def _total(count: Size, length: Size) -> Size:
    """The length of `count` parts. One symbol may stand for parts of different lengths."""
    varies = isinstance(length, Sym) and kinds(length) & {TRIP, MERGED, DATA}
    return unknown_size() if varies and count != 1 else count * length


def _joined_unseen(parts: Parts, axis: int, as_they_are: bool) -> Tensor:
    """Arrays of unknown rank. Only those with rows are safe from being widened first."""
    every = [array.axes for _, array in parts]
    if axis == 0 and all(axes.least > 1 for axes in every):
        return Tensor(None, axes=with_rows(every[0], unknown_size()))
    if axis and as_they_are and all(isinstance(axes.sizes.get(axis), int) for axes in every):
        total = sum(count * array.axes.sizes[axis] for count, array in parts)
        return Tensor(None, axes=OpenAxes({axis: total}, least=every[0].least))
    raise Undecided


def _joined(parts: Parts, axis: int, widen: Callable[[Shape], Shape] = tuple) -> Tensor:
    if all(array.shape is None for _, array in parts):
        return _joined_unseen(parts, axis, widen is tuple)
    shapes = [None if array.shape is None else widen(array.shape) for _, array in parts]
    for shape in shapes:
        if shape is not None:
            require_rank(shape, 1, None, "an array to join")
    shape = joining.concatenate(shapes, axis)
    if any(count != 1 for count, _ in parts):
        lengths = [
            unknown_size() if part is None else _total(count, part[axis])
            for (count, _), part in zip(parts, shapes, strict=True)
        ]
        return _result(replaced(shape, axis, settled(sum(lengths))), parts)
    result = _result(shape, parts)
    known = [array.values for _, array in parts if array.values is not None]
    if len(known) == len(parts) and len(shape) == 1 and is_integer(result.dtype):
        values = [value for some in known for value in some]
        return Tensor(shape, result.dtype, values=values, top=result.top)
    return result


def _flattened(parts: Parts) -> Parts:
    return [(count, array.rearranged(flat_shape(array))) for count, array in parts]


@op("np.{concatenate,concat}")
def concatenate(arrays: Value, axis: int | None = 0, *, dtype: Value = None) -> Tensor:
    parts = _parts(arrays)
    result = _joined(_flattened(parts), 0) if axis is None else _joined(parts, axis)
    result.dtype = element_type(dtype, result.dtype)
    return result


@op("np.append")
def append(arr: Tensor, values: Tensor, axis: int | None = None) -> Tensor:
    return concatenate((arr, values), axis)


@op("np.stack")
def stack(arrays: Value, axis: int = 0, *, dtype: Value = None) -> Tensor:
    parts = _parts(arrays)
    count = settled(sum(count for count, _ in parts))
    if all(array.shape is None for _, array in parts):
        if axis == 0:
            return behind_new_axis(count, [array for _, array in parts])
        return Tensor(None, axes=OpenAxes({axis: count}))
    result = _result(joining.stack([array.shape for _, array in parts], count, axis), parts)
    result.dtype = element_type(dtype, result.dtype)
    return result


@op("np.{vstack,row_stack}")
def stack_rows(tup: Value) -> Tensor:
    return _joined(_parts(tup), 0, lambda shape: at_least(shape, 2))


@op("np.hstack")
def stack_sideways(tup: Value) -> Tensor:
    parts = _parts(tup)
    rank = next((len(array.shape) for _, array in parts if array.shape is not None), 0)
    return _joined(parts, int(rank > 1), lambda shape: at_least(shape, 1))


@op("np.dstack")
def stack_in_depth(tup: Value) -> Tensor:
    return _joined(_parts(tup), 2, lambda shape: at_least(shape, 3))


def _as_column(shape: Shape) -> Shape:
    return shape if len(shape) > 1 else at_least(shape, 2)[::-1]


@op("np.column_stack")
def stack_columns(tup: Value) -> Tensor:
    return _joined(_parts(tup), 1, _as_column)


def _range_of(span: slice) -> Tensor:
    """The numbers that a slice stands for. An imaginary step is their count."""
    if isinstance(span.step, complex):
        return Tensor((int(abs(span.step)),), "float64")
    return arange(0 if span.start is None else span.start, span.stop, span.step)


@op("np.internal.join_subscript")
def join_subscript(key: Value, as_columns: bool) -> Tensor:
    """`np.r_[key]` or `np.c_[key]`."""
    items = key if isinstance(key, tuple) else (key,)
    if any(isinstance(item, str) for item in items) or isinstance(key, Unknown):
        raise Undecided
    parts = _parts(tuple([_range_of(item) if isinstance(item, slice) else item for item in items]))
    if as_columns:
        return _joined(parts, -1, _as_column)
    return _joined(parts, 0, lambda shape: at_least(shape, 1))


@op("np.internal.grid_subscript")
def grid_subscript(key: Value, sparse: bool) -> Value:
    """`np.mgrid[key]` or `np.ogrid[key]`."""
    if isinstance(key, slice):
        return _range_of(key)
    if not isinstance(key, tuple) or not all(isinstance(item, slice) for item in key):
        raise Undecided
    ranges = [_range_of(item) for item in key]
    dtype = common_dtype(ranges)
    if sparse:
        return meshgrid(*[array.like(dtype) for array in ranges], indexing="ij", sparse=True)
    return Tensor((len(ranges), *[array.dims[0] for array in ranges]), dtype)


def _pieces(array: Tensor, axis: int, lengths: Sequence[tuple[Size, Size]]) -> ListValue:
    """The parts of an array, from how many there are of each length."""
    runs = [Run(n, Tensor(replaced(array.dims, axis, size), array.dtype)) for n, size in lengths]
    items = expand(runs)
    return ListValue(Runs(runs) if items is None else items)


def _cut(array: Tensor, where: Value, axis: int, evenly: bool) -> Value:
    length = array.dims[normal_axis(axis, array.dims)]
    if is_sequence(where):
        ends = [None, *map(as_index, as_items(where)), None]
        return _pieces(array, axis, [(1, slice_length(length, Span(*s))) for s in pairwise(ends)])
    if as_tensor(where).shape is None:
        raise Undecided
    count = int(where) if isinstance(where, float) else as_size(where)
    if same(count, 0):
        raise Undecided
    if evenly:
        return _pieces(array, axis, [(count, joining.split_evenly(array.dims, count, axis)[axis])])
    short, spare = length // count, settled(length % count)
    if isinstance(spare, Sym):
        if not isinstance(count, int) or count > MOST_VALUES:
            return _pieces(array, axis, [(count, count_up_to(length))])
        return _pieces(array, axis, [(1, (length + count - 1 - i) // count) for i in range(count)])
    return _pieces(array, axis, [(spare, short + 1), (count - spare, short)])


@op("np.split")
def split(ary: Tensor, indices_or_sections: Value, axis: int = 0) -> Value:
    return _cut(ary, indices_or_sections, axis, evenly=True)


@op("np.array_split")
def array_split(ary: Tensor, indices_or_sections: Value, axis: int = 0) -> Value:
    return _cut(ary, indices_or_sections, axis, evenly=False)


@op("np.vsplit")
def split_rows(ary: Tensor, indices_or_sections: Value) -> Value:
    require_rank(ary.dims, 2, None)
    return split(ary, indices_or_sections, 0)


@op("np.hsplit")
def split_sideways(ary: Tensor, indices_or_sections: Value) -> Value:
    return split(ary, indices_or_sections, int(len(ary.dims) > 1))


@op("np.dsplit")
def split_in_depth(ary: Tensor, indices_or_sections: Value) -> Value:
    return split(ary, indices_or_sections, 2)


@op("np.delete")
def delete(arr: Tensor, obj: Value, axis: int | None = None) -> Tensor:
    shape = flat_shape(arr) if axis is None else arr.dims
    axis = normal_axis(axis or 0, shape)
    length = shape[axis]
    left = count_up_to(length)
    if isinstance(obj, slice):
        left = length - slice_length(length, as_span(obj))
    elif is_integer((positions := as_tensor(obj)).dtype):
        if positions.shape == ():
            require_position(shape, axis, as_index(obj))
            left = length - 1
        elif positions.values and all(isinstance(p, int) and p >= 0 for p in positions.values):
            # Old releases ignore positions beyond the end.
            if all(at_most(position + 1, length) for position in positions.values):
                left = length - len(set(positions.values))
    return Tensor(replaced(shape, axis, left), arr.dtype)


@op("np.insert")
def insert(arr: Tensor, obj: Tensor, values: Tensor, axis: int | None = None) -> Tensor:
    shape = flat_shape(arr) if axis is None else arr.dims
    length = shape[normal_axis(axis or 0, shape)]
    added = unknown_size()
    if obj.shape == () and values.shape is not None and len(values.shape) <= len(shape):
        added = values.shape[0] if len(values.shape) == len(shape) else 1
        if len(values.shape) < len(shape):
            across = normal_axis(axis or 0, shape)
            broadcast_to(values.shape, shape[:across] + shape[across + 1 :])
    elif obj.shape is not None and len(obj.shape) == 1 and at_most(2, obj.shape[0]):
        added = obj.shape[0] if is_integer(obj.dtype) else added
    return Tensor(replaced(shape, axis or 0, length + added), arr.dtype)
