"""Functions that join tensors, or cut one into several."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeAlias

from dryfit.libraries.common.elementwise import broadcast_all
from dryfit.libraries.common.subscripts import behind_new_axis
from dryfit.libraries.numpy.arguments import flat_shape
from dryfit.libraries.torch.axes import beside, length_of, with_axis, with_new_axis
from dryfit.libraries.torch.dtypes import result_dtype
from dryfit.libraries.torch.layout import strided, strides_of
from dryfit.libraries.torch.naming import both, free
from dryfit.shapes import joining
from dryfit.shapes.broadcasting import broadcast
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    normal_axis,
    require_rank,
    unknown_size,
)
from dryfit.shapes.indexing import Span, slice_length
from dryfit.shapes.reshaping import inserted_axis, replaced
from dryfit.sizes import (
    DATA,
    MERGED,
    Size,
    Sym,
    below,
    ceil_divide,
    differ,
    kinds,
    maximum,
    origin_of,
    product,
    same,
    settled,
    symbol,
)
from dryfit.values import ListValue, Run, Runs, Tensor, Unknown, Value
from dryfit.values.containers import expand, total_length
from dryfit.values.conversions import as_runs, as_shape, as_size, as_tensor, as_tensors, is_sequence
from dryfit.values.tensors import MOST_VALUES, shape_tuple

# Tensors, each with how many like it follow one another.
Pieces: TypeAlias = list[tuple[Tensor, Size]]

_MOST_PARTS = 64


def _pieces(tensors: Value) -> Pieces:
    runs = [run for run in as_runs(tensors) if not same(run.length, 0)]
    if not runs:
        raise Undecided  # code that was left out must fill the list
    return [(as_tensor(run.sample()), run.length) for run in runs]


def _largest(pieces: Pieces) -> Size | None:
    tops = [tensor.top for tensor, _ in pieces if isinstance(tensor.top, int)]
    return max(tops) if len(tops) == len(pieces) else None


def _span(tensor: Tensor, count: Size, dim: int) -> Size:
    """How long alike tensors are together. A symbol may stand for another size in each."""
    size = length_of(tensor, dim)
    return size if count == 1 else size * count if isinstance(size, int) else unknown_size()


def _may_be_skipped(shape: Shape | None) -> bool:
    """An empty vector may be joined to anything."""
    if shape is None or len(shape) != 1:
        return False
    return not differ(shape[0], 0) and (same(shape[0], 0) or bool(kinds(shape[0]) & {DATA, MERGED}))


def _joined(pieces: Pieces, dim: int) -> Tensor:
    dtype = result_dtype([tensor for tensor, _ in pieces])
    if any(len(tensor.shape or ()) > 1 or tensor.shape is None for tensor, _ in pieces):
        is_flat = all(len(tensor.shape or ()) < 2 for tensor, _ in pieces)
        skipped = [piece for piece in pieces if _may_be_skipped(piece[0].shape)]
        if is_flat and any(tensor.shape != (0,) for tensor, _ in skipped):
            return Tensor(None, dtype)
        pieces = [piece for piece in pieces if piece not in skipped]
    elif all(tensor.shape == (0,) for tensor, _ in pieces):
        return Tensor((0,), dtype)
    if any(tensor.shape == () for tensor, _ in pieces):
        advice = "use `torch.stack`, which makes a new axis"
        raise Mismatch("rank", "tensors with no axes cannot be concatenated", advice=advice)
    known = [tensor.shape for tensor, _ in pieces if tensor.shape is not None]
    if not known:
        first = pieces[0][0]
        # A tensor of which nothing is known may be an empty vector, and the others decide.
        sizes = [tensor.axes.sizes.get(dim) for tensor, _ in pieces]
        total = unknown_size() if None in sizes else sum(_span(*piece, dim) for piece in pieces)
        result = with_axis(Tensor(None) if None in sizes else first, dim, total)
        result.dtype = dtype
        return result
    axis = normal_axis(dim, known[0])
    shapes: list[Shape | None] = []
    for tensor, count in pieces:
        shape = beside(tensor, Tensor(known[0])).shape
        if shape is None:
            size = tensor.axes.sizes.get(axis, tensor.axes.sizes.get(axis - len(known[0])))
            if not isinstance(size, int) and axis > 0:
                size = unknown_size(1)  # only a batch axis may be empty
            fixed = isinstance(size, int) or axis > 0
            shape = (
                replaced(known[0], axis, size)
                if size is not None and fixed and count == 1
                else None
            )
        elif count != 1 and len(shape) == len(known[0]):
            shape = replaced(shape, axis, _span(tensor, count, axis))
        shapes.append(shape)
    result = Tensor(joining.concatenate(shapes, dim), dtype, top=_largest(pieces))
    if all(tensor.values is not None and count == 1 for tensor, count in pieces):
        values = [value for tensor, _ in pieces for value in tensor.values or ()]
        result.values = tuple(values) if len(values) <= MOST_VALUES else None
    return result


@free("cat concat concatenate")
def concatenate(tensors: Value, dim: int = 0) -> Tensor:
    return _joined(_pieces(tensors), dim)


@free("stack")
def stack(tensors: Value, dim: int = 0) -> Tensor:
    pieces = _pieces(tensors)
    items = [tensor for tensor, _ in pieces]
    count = settled(total_length(as_runs(tensors)))
    if all(tensor.shape is None for tensor in items):
        return behind_new_axis(count, items) if dim == 0 else with_new_axis(items[0], dim, count)
    shape = joining.stack([tensor.shape for tensor in items], count, dim)
    return Tensor(shape, result_dtype(items), top=_largest(pieces))


def _register_stacking(names: str, dim: int, widen: Callable[[Shape], Shape]) -> None:
    @free(names)
    def stack_along(tensors: Value) -> Tensor:
        pieces = [(Tensor(widen(t.dims), t.dtype), count) for t, count in _pieces(tensors)]
        return _joined(pieces, min(dim, len(pieces[0][0].dims) - 1))


def _as_rows(shape: Shape) -> Shape:
    return (inserted_axis(),) * (2 - len(shape)) + shape


_register_stacking("hstack", 1, lambda shape: shape or (1,))
_register_stacking("vstack row_stack", 0, _as_rows)
_register_stacking("column_stack", 1, lambda shape: shape + (1,) * (2 - len(shape)))
_register_stacking("dstack", 2, lambda shape: _as_rows(shape) + (1,) * (len(shape) < 3))


def _cut(input: Tensor, dim: int, lengths: Sequence[tuple[Size, Size]]) -> Value:
    """The parts of a tensor, from pairs of (how many, how long)."""
    strides = strides_of(input)
    runs = Runs([
        Run(settled(count), strided(with_axis(input, dim, length), strides))
        for count, length in lengths
        if not same(count, 0)
    ])  # fmt: skip
    return _as_tuple(runs)


def _as_tuple(runs: Runs) -> Value:
    items = expand(runs, _MOST_PARTS)
    return ListValue(runs, "tuple") if items is None else tuple(items)


def _cut_by(input: Tensor, dim: int, width: Size) -> Value:
    length = length_of(input, dim)
    if same(length, 0) or same(width, length):
        return _cut(input, dim, [(1, length)])
    if not below(0, width):
        raise Undecided
    whole, rest = length // width, settled(length % width)
    for count in range(2, 9):
        if isinstance(width, Sym) and same(length, width * count):
            whole, rest = count, 0
    if isinstance(rest, int):
        return _cut(input, dim, [(whole, width), (int(rest > 0), rest)])
    return _cut(input, dim, [(ceil_divide(length, width), _uncertain(width))])


def _uncertain(most: Size) -> Size:
    """The length of parts of which the last may be shorter."""
    return symbol("?", MERGED, 1, most, origin_of(most))


@both("split", tensor="input", split_size_or_sections="split_size")
def split(input: Tensor, split_size: Value, dim: int = 0) -> Value:
    if isinstance(split_size, Unknown) and Sym not in split_size.memo:
        return _cut(input, dim, [(unknown_size(1), _uncertain(length_of(input, dim)))])
    if not is_sequence(split_size):
        return _cut_by(input, dim, as_size(split_size))
    lengths = as_shape(split_size)
    if -1 in lengths:
        raise Undecided
    if input.shape is not None:
        joining.split_into(input.shape, lengths, dim)
    return _cut(input, dim, [(1, length) for length in lengths])


@both("chunk")
def chunk(input: Tensor, chunks: Size, dim: int = 0) -> Value:
    """Parts are rounded up in length, so there may be fewer than were asked for."""
    length = length_of(input, dim)
    if not below(0, chunks):
        raise Undecided
    if same(length % chunks, 0):
        return _cut(input, dim, [(chunks, length // chunks)])
    width = ceil_divide(length, chunks)
    if isinstance(width, int):
        return _cut_by(input, dim, width)
    return _cut(input, dim, [(symbol("parts", MERGED, 1, chunks), _uncertain(width))])


@both("tensor_split", sections="indices_or_sections", indices="indices_or_sections")
def tensor_split(input: Tensor, indices_or_sections: Value, dim: int = 0) -> Value:
    length = length_of(input, dim)
    if is_sequence(indices_or_sections):
        ends = [None, *as_shape(indices_or_sections), None]
        return _cut(input, dim, [(1, slice_length(length, Span(*pair))) for pair in pairwise(ends)])
    if not isinstance(parts := indices_or_sections, int) or parts < 1:
        raise Undecided
    longer = length % parts
    return _cut(input, dim, [(longer, length // parts + 1), (parts - longer, length // parts)])


@both("unbind")
def unbind(input: Tensor, dim: int = 0) -> Value:
    if input.shape is not None:
        normal_axis(dim, input.shape)
    return _as_tuple(Runs([Run(length_of(input, dim), with_axis(input, dim))]))


def _listed(tensors: tuple[Value, ...]) -> list[Tensor]:
    is_list = len(tensors) == 1 and not isinstance(tensors[0], Tensor)
    return as_tensors(tensors[0] if is_list else tensors)


def _lengths(vectors: list[Tensor]) -> list[Size]:
    for vector in vectors:
        require_rank(vector.with_rank(1), 0, 1, "each input")
    return [flat_shape(vector)[0] for vector in vectors]


@free("meshgrid")
def meshgrid(*tensors: Value, indexing: str | None = None) -> Value:
    vectors = _listed(tensors)
    shape = _lengths(vectors)
    if indexing == "xy":
        shape[:2] = shape[1::-1]
    return tuple([Tensor(shape, vector.dtype) for vector in vectors])


@free("cartesian_prod")
def cartesian_product(*tensors: Tensor) -> Tensor:
    rows = product(_lengths(list(tensors)))
    return Tensor((rows, len(tensors)) if len(tensors) > 1 else (rows,), result_dtype(tensors))


@free("broadcast_tensors")
def broadcast_tensors(*tensors: Tensor) -> Value:
    shape = broadcast_all(tensors, None).shape
    return tuple([Tensor(shape, tensor.dtype) for tensor in tensors])


@free("broadcast_shapes")
def broadcast_shapes(*shapes: Shape) -> Value:
    return shape_tuple(broadcast(*shapes), None, "torch.Size")


@free("block_diag")
def block_diagonal(*tensors: Tensor) -> Tensor:
    shapes = [_as_rows(tensor.dims) for tensor in tensors]
    return Tensor([sum(shape[axis] for shape in shapes) for axis in (0, 1)], result_dtype(tensors))


@both("diff")
def difference(input: Tensor, n: int = 1, dim: int = -1) -> Tensor:
    return with_axis(input, dim, maximum(length_of(input, dim) - n, 0))
