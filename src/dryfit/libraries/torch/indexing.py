"""Subscripts, and the functions that pick or overwrite elements by position or by mask."""

from __future__ import annotations

from dryfit.libraries.common.elementwise import broadcast_all
from dryfit.libraries.common.labels import note_label
from dryfit.libraries.common.subscripts import as_keys, subscript
from dryfit.libraries.numpy.arguments import count_up_to, flat_shape, forget_values
from dryfit.libraries.numpy.operators import require_fits, require_within
from dryfit.libraries.torch.axes import axis_in, length_of, with_axis, with_new_axis
from dryfit.libraries.torch.dtypes import result_dtype
from dryfit.libraries.torch.layout import strided, strides_of
from dryfit.libraries.torch.naming import DRAWN, OWNER, both, free, in_place, method
from dryfit.shapes.broadcasting import broadcast
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    require_rank,
    require_same_shape,
    show,
    unknown_size,
    warn,
    warn_if_short,
)
from dryfit.shapes.indexing import Index, Picks, Span, index, require_position, slice_length
from dryfit.shapes.reshaping import inserted_axis, replaced
from dryfit.sizes import DATA, Size, Sym, below, same, symbol
from dryfit.values import ListValue, Tensor, Value
from dryfit.values.conversions import as_tensor


def _parts(key: Value) -> tuple[Value, ...]:
    if isinstance(key, ListValue):
        items = [run.sample() for run in key.runs]
        nested = (ListValue, tuple, slice)
        if any(isinstance(item, nested) or getattr(item, "shape", ()) != () for item in items):
            raise Undecided  # releases differ in whether such a list stands for a tuple
    parts = key if isinstance(key, tuple) else (key,)
    return tuple([_as_mask(part) for part in parts])


def _as_mask(part: Value) -> Value:
    is_mask = isinstance(part, Tensor) and part.dtype == "uint8" and part.kind.startswith("torch")
    return part.like("bool") if isinstance(part, Tensor) and is_mask else part


def _width(key: Index) -> int:
    if key is None or key is ...:
        return 0
    return len(key.shape) if isinstance(key, Picks) and key.mask else 1


def _positions(keys: list[Index], rank: int) -> list[int]:
    """The axis at which each key begins."""
    spare = rank - sum(map(_width, keys))
    axes = [0]
    for key in keys:
        axes.append(axes[-1] + (spare if key is ... else _width(key)))
    return axes[:-1]


def _picked(tensor: Tensor, parts: tuple[Value, ...], keys: list[Index]) -> Tensor:
    """Unlike in NumPy, single positions are applied before arrays of them."""
    shape = tensor.dims
    everything = index(shape, keys)
    single = []
    for part, key, axis in zip(parts, keys, _positions(keys, len(shape)), strict=True):
        if isinstance(key, (int, Sym)):
            single.append(axis)
        elif isinstance(key, Picks) and not key.mask and 0 not in everything:
            require_within(shape, axis, as_tensor(part))
    rest = tuple([size for axis, size in enumerate(shape) if axis not in single])
    others = [key for key in keys if not isinstance(key, (int, Sym))]
    result = Tensor(index(rest, others) if single else everything, tensor.dtype)
    first = parts[0]
    if len(parts) == 1 and isinstance(first, Tensor) and first.shape == shape[:1]:
        result.top = tensor.top if first.top == shape[0] - 1 else None  # a shuffle
    return result


def _strides_after(tensor: Tensor, keys: list[Index]) -> Shape | None:
    strides = strides_of(tensor)
    if strides is None:
        return None
    result: list[Size] = []
    end = 0
    for key, axis in zip(keys, _positions(keys, len(strides)), strict=True):
        result += strides[end:axis]
        if key is None or isinstance(key, Span):
            result.append(0 if key is None else strides[axis] * (key.step or 1))
        end = axis + _width(key)
    return (*result, *strides[end:])


def _of_unknown_rank(tensor: Tensor, keys: list[Index]) -> Tensor:
    """Keys count from the front, or from the end if an ellipsis comes first."""
    step = -1 if keys[0] is ... else 1
    ordered = keys[:0:-1] if step < 0 else keys[:-1] if keys[-1] is ... else keys
    result, axis = tensor.like(), min(step, 0)
    for key in ordered:
        if key is None:
            result = with_new_axis(result, axis, inserted_axis())
        elif isinstance(key, Span) and key != Span():
            result = with_axis(result, axis, slice_length(length_of(result, axis), key))
        elif isinstance(key, (int, Sym)):
            result = with_axis(result, axis)
            continue
        elif not isinstance(key, Span):
            return Tensor(None, tensor.dtype)
        axis += step
    return result


def _selected(tensor: Tensor, key: Value) -> Tensor:
    parts = _parts(key)
    keys = as_keys(parts)
    for span in keys:
        if isinstance(span, Span) and span.step is not None and below(span.step, 0):
            message = f"a tensor cannot be sliced with the step {span.step}"
            raise Mismatch("index", message, span.step, advice="use `torch.flip`")
    if tensor.shape is None:
        return _of_unknown_rank(tensor, keys) if keys else tensor.like()
    if any(isinstance(part, Picks) for part in keys):
        return _picked(tensor, parts, keys)
    result = subscript(tensor, parts)
    note_label(tensor, key, result)
    if result.shape == () and isinstance(ends := (tensor.extras or {}).get(DRAWN), tuple):
        result.values = (symbol("random", DATA, *ends),)
    return strided(result, _strides_after(tensor, keys)) if len(result.dims) > 1 else result


@method("__getitem__")
def get_item(input: Tensor, key: Value) -> Tensor:
    if input.shape == () and isinstance(key, int) and key == 0 and OWNER in (input.extras or {}):
        message = "a tensor with no axes cannot be indexed, except before PyTorch 1.0"
        warn(Mismatch("index", message, advice="use `item()` in place of `data[0]`"))
        return input.like()
    try:
        return _selected(input, key)
    except Undecided:
        return Tensor(None, input.dtype)


@method("__setitem__")
def set_item(input: Tensor, key: Value, value: Value) -> None:
    forget_values(input)
    target = get_item(input, key).shape
    if target is not None and isinstance(value, Tensor) and value.shape is not None:
        require_fits(value.shape, target)


@both("select")
def select(input: Tensor, dim: int, index: Size) -> Tensor:
    if input.shape:
        require_position(input.shape, axis_in(dim, input.shape), index)
    return with_axis(input, dim)


@both("narrow")
def narrow(input: Tensor, dim: int, start: Size, length: Size) -> Tensor:
    have = length_of(input, dim)
    if below(have, start + length):
        message = (
            f"{length} positions from {start} on pass the end of axis {dim} of {show(input.shape)}"
        )
        raise Mismatch("index", message, length, have, start)
    return with_axis(input, dim, length)


def _listed(input: Tensor, dim: int, index: Tensor) -> Size:
    """How many positions a vector of them picks from an axis."""
    shape = index.with_rank(1)
    require_rank(shape, 0, 1, "the index")
    if input.shape:
        require_within(input.shape, axis_in(dim, input.shape), index)
    return shape[0] if shape else 1


@both("index_select")
def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    return with_axis(input, dim, _listed(input, dim, index))


@both("index_fill")
@in_place("index_fill")
def index_fill(input: Tensor, dim: int, index: Tensor, value: Value) -> Tensor:
    _listed(input, dim, index)
    return input.like()


@both("index_add index_copy", tensor="source")
@in_place("index_add index_copy", tensor="source")
def index_add(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Value = 1
) -> Tensor:
    part = index_select(input, dim, index).shape
    if part and source.shape:
        require_same_shape(source.shape, part, what="the source and the part that it is written to")
    return input.like()


@both("index_put")
@in_place("index_put")
def index_put(input: Tensor, indices: Value, values: Value, accumulate: Value = False) -> Tensor:
    if isinstance(indices, tuple):
        set_item(input.like(), indices, values)
    return input.like()


def _require_inside(index: Tensor, other: Tensor, free_axis: int | None, what: str) -> None:
    """Demand that an index has the rank of a tensor, and is nowhere longer but on one axis."""
    if index.shape is None or other.shape is None or any(same(size, 0) for size in index.shape):
        return
    mine, theirs = index.shape or (1,), other.shape or (1,)
    pair = f"the index {show(index.shape)} and {what} {show(other.shape)}"
    if len(mine) != len(theirs):
        advice = "add an axis to the index with `unsqueeze`" if len(mine) < len(theirs) else ""
        raise Mismatch("rank", f"{pair} must have the same number of axes", index, advice=advice)

    def fault(*sizes: Size) -> Mismatch:
        return Mismatch("index", f"{pair} do not fit: {sizes[0]} is more than {sizes[1]}", *sizes)

    for axis, (size, most) in enumerate(zip(mine, theirs, strict=True)):
        if free_axis is not None and axis == axis_in(free_axis, theirs):
            require_within(theirs, axis, index)
        elif below(most, size):
            raise fault(size, most)
        else:
            warn_if_short(size, most, fault, lambda a, b: a > b)


@both("gather")
def gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: Value = False) -> Tensor:
    _require_inside(index, input, dim, "the input")
    if index.shape is None and input.shape:
        return Tensor(index.with_rank(len(input.shape)), input.dtype)
    result = index.like()
    result.dtype = input.dtype
    return result


@both("scatter scatter_add scatter_reduce", value="src")
@in_place("scatter scatter_add scatter_reduce", value="src")
def scatter(
    input: Tensor, dim: int, index: Tensor, src: Value, reduce: Value = None, **options: Value
) -> Tensor:
    _require_inside(index, input, dim, "the target")
    if isinstance(src, Tensor) and src.shape and src.kind.startswith("torch"):
        _require_inside(index, src, None, "the source")
    return input.like()


@both("take")
def take(input: Tensor, index: Tensor) -> Tensor:
    return Tensor(index.shape, input.dtype)


@both("take_along_dim")
def take_along(input: Tensor, indices: Tensor, dim: int | None = None) -> Tensor:
    if dim is None:
        return Tensor(flat_shape(indices), input.dtype)
    require_rank(indices.dims, len(input.dims), what="the index")
    others = broadcast(replaced(input.dims, dim, 1), replaced(indices.dims, dim, 1))
    return Tensor(replaced(others, dim, length_of(indices, dim)), input.dtype)


@both("masked_select")
def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    covered = broadcast_all((input, mask), None)
    return Tensor((count_up_to(flat_shape(covered)[0]),), input.dtype)


@both("masked_scatter")
@in_place("masked_scatter")
def masked_scatter(input: Tensor, mask: Tensor, source: Value) -> Tensor:
    return broadcast_all((input, mask), input.dtype)


@both("nonzero argwhere")
def nonzero(input: Tensor, *, as_tuple: bool = False) -> Value:
    count = count_up_to(flat_shape(input)[0])
    if as_tuple:
        return tuple([Tensor((count,), "int64") for _ in input.dims or (1,)])
    return Tensor((count, unknown_size() if input.shape is None else len(input.shape)), "int64")


@free("where")
def where(condition: Tensor, input: Tensor | None = None, other: Tensor | None = None) -> Value:
    if input is None or other is None:
        return nonzero(condition, as_tuple=True)
    return broadcast_all((condition, input, other), result_dtype((input, other)))


@method("where")
def own_where(input: Tensor, condition: Tensor, other: Tensor) -> Value:
    return where(condition, input, other)
