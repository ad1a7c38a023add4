"""Subscripts, `.at[...]` and gathering. A position that is out of range is no error in JAX."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common.subscripts import as_keys, subscript
from dryfit.libraries.jax.models import array_op
from dryfit.libraries.jax.tracing import STATIC_ADVICE, require_concrete, trace_of
from dryfit.libraries.numpy import searching
from dryfit.libraries.numpy.arguments import flat_shape
from dryfit.libraries.numpy.operators import require_within
from dryfit.libraries.registry import attribute, function, kind
from dryfit.shapes.broadcasting import broadcast_to
from dryfit.shapes.checks import Mismatch, Undecided, normal_axis, show, warn
from dryfit.shapes.indexing import Picks, require_position
from dryfit.sizes import DATA, Sym, differ, same, symbol
from dryfit.values import ListValue, Tensor, Value
from dryfit.values.conversions import as_size, as_tensor
from dryfit.values.tensors import OpenAxes

_AT = "jax.At"
_KEY = "<key>"
_CLAMPED = "JAX raises nothing, and reads the nearest position instead"
_DROPPED = "JAX raises nothing, and drops the update"
_FILLED = "JAX raises nothing, and fills the result with NaN or an extreme integer"

kind(_AT)


def _require_static_key(key: Value) -> None:
    if isinstance(key, ListValue) and key.kind == "list":
        advice = "wrap the list in `jnp.array`"
        raise Mismatch("index", "JAX does not take a list as a subscript", key, advice=advice)
    for part in key if isinstance(key, tuple) else (key,):
        if isinstance(part, Tensor) and part.dtype == "bool" and part.shape:
            advice = "keep the shape, with `jnp.where(mask, x, 0)`"
            require_concrete(part, "the number of elements that a mask keeps", advice, "index")
        for end in (part.start, part.stop, part.step) if isinstance(part, slice) else ():
            if isinstance(end, Tensor):
                advice = f"use `lax.dynamic_slice` with a fixed length; or {STATIC_ADVICE}"
                require_concrete(end, "the length of a slice", advice, "index")


def _axes_used(part: Value) -> int:
    (index,) = as_keys((part,))
    if index is None or index is ...:
        return 0
    return len(index.shape) if isinstance(index, Picks) and index.mask else 1


def _as_positions(part: Value) -> Value:
    """A traced subscript whose dtype is not known holds integers, since a traced mask is refused."""
    if isinstance(part, Tensor) and part.dtype is None and trace_of(part) is not None:
        part = part.copy()
        part.dtype = "int32"
    return part


def _selected(array: Tensor, key: Value, effect: str) -> Tensor:
    """`array[key]`. With an `effect`, positions that are out of range get a warning."""
    _require_static_key(key)
    parts = [_as_positions(part) for part in (key if isinstance(key, tuple) else [key])]
    shape, axis = array.shape or (), 0
    spare = len(shape) - sum(map(_axes_used, parts))
    for place, (part, index) in enumerate(zip(parts, as_keys(tuple(parts)), strict=True)):
        try:
            if spare >= 0 and isinstance(index, (int, Sym)):
                require_position(shape, axis, index)
            elif spare >= 0 and isinstance(index, Picks) and not index.mask:
                require_within(shape, axis, as_tensor(part))
        except Mismatch as outside:
            if isinstance(index, (int, Sym)):
                if same(shape[axis], 0) and effect == _CLAMPED:
                    raise
                parts[place] = symbol(kind=DATA)
            if effect:
                outside.notes = [effect]
                warn(outside)
        axis += spare if index is ... else _axes_used(part)
    return subscript(array, tuple(parts))


@array_op("jax.Array.__getitem__")
def get_item(array: Tensor, key: Value) -> Tensor:
    try:
        return _selected(array, key, _CLAMPED)
    except Undecided:
        return Tensor(None, array.dtype)


@function("jax.Array.__setitem__")
def set_item(cx: Machine, array: Tensor, key: Value, value: Value) -> None:
    cx.throw("TypeError")


@attribute("jax.Array.at")
def at(array: Tensor) -> Value:
    """It keeps the array's shape and origin, so that the update's result descends from the array."""
    helper = array.copy()
    helper.kind = _AT
    return helper


@function("jax.At.__getitem__")
def select_part(helper: Tensor, key: Value) -> Value:
    selection = helper.copy()
    selection.extras = {**(helper.extras or {}), _KEY: key}
    return selection


def _key_of(selection: Tensor) -> Value:
    if _KEY not in (selection.extras or {}):
        raise Undecided
    return (selection.extras or {})[_KEY]


@array_op("jax.At.get")
def get_part(selection: Tensor, *, mode: Value = None, **options: Value) -> Tensor:
    effect = _CLAMPED if mode is None and not options else ""
    return _selected(selection, _key_of(selection), effect)


@array_op("jax.At.{set,add,subtract,multiply,mul,divide,power,min,max}")
def update_part(
    selection: Tensor, values: Value, *, mode: Value = None, **options: Value
) -> Tensor:
    try:
        key, given = _key_of(selection), as_tensor(values)
        # A single value under one mask of the whole array needs no count of the elements.
        if not (isinstance(key, Tensor) and key.dtype == "bool" and given.shape in ((), None)):
            target = _selected(selection, key, _DROPPED if mode is None else "").dims
            if not any(same(size, 0) for size in target):
                broadcast_to(given.dims, target)
    except Undecided:
        pass
    return selection.like()


@array_op("jax.At.apply")
def apply_to_part(selection: Tensor, func: Value, **options: Value) -> Tensor:
    return selection.like()


@array_op("jax.ops.{index_update,index_add}")
def update_by_key(x: Tensor, idx: Value, y: Value) -> Tensor:
    selection = x.like()
    selection.extras = {_KEY: idx}
    return update_part(selection, y)


def _warn_if_outside(array: Tensor, positions: Tensor, axis: int | None) -> None:
    shape = flat_shape(array) if axis is None else array.dims
    axis = normal_axis(axis or 0, shape)
    try:
        require_within(shape, axis, positions)
    except Mismatch as outside:
        outside.notes = [_FILLED]
        warn(outside)


@array_op("jax.{numpy,Array}.take")
def take(
    a: Tensor,
    indices: Tensor,
    axis: int | None = None,
    out: Value = None,
    mode: Value = None,
    fill_value: Value = None,
) -> Tensor:
    if a.shape is None and axis == 0 and indices.shape:
        return Tensor(None, a.dtype, axes=OpenAxes(dict(enumerate(indices.shape))))
    if mode is None and fill_value is None:
        _warn_if_outside(a, indices, axis)
    if indices.shape is None and a.shape and axis == 0 and len(a.shape) > 1:
        rest = a.shape[1:]
        return Tensor(None, a.dtype, axes=OpenAxes(dict(enumerate(rest, -len(rest)))))
    result = searching.take(a, indices, axis, mode="clip")
    return result if isinstance(result, Tensor) else Tensor((), a.dtype)


@array_op("jax.numpy.take_along_axis")
def take_along_axis(
    arr: Tensor,
    indices: Tensor,
    axis: int | None = -1,
    mode: Value = None,
    fill_value: Value = None,
) -> Tensor:
    result = searching.take_along_axis(arr, indices, axis)
    if mode is None and fill_value is None:
        _warn_if_outside(arr, indices, axis)
    return result


@array_op("jax.numpy.{put,place,fill_diagonal,put_along_axis}")
def overwritten(a: Tensor, *arguments: Value, **options: Value) -> Tensor:
    return a.like()


@array_op("jax.ops.segment_{sum,max,min,prod}")
def by_segment(
    data: Tensor, segment_ids: Tensor, num_segments: Value = None, **options: Value
) -> Tensor:
    if num_segments is None:
        require_concrete(segment_ids, "the number of segments", "give `num_segments`")
        count = symbol(kind=DATA) if segment_ids.top is None else segment_ids.top + 1
    else:
        count = as_size(num_segments)
    given = len(segment_ids.dims)
    if given == 1 and data.dims and differ(data.dims[0], 1):
        rows, labels = data.dims[0], segment_ids.dims[0]
        if differ(rows, labels):
            message = f"{labels} segment numbers are given for the {rows} rows of {show(data.dims)}"
            raise Mismatch("shape-mismatch", message, labels, rows)
    if given != 1:
        raise Undecided
    return Tensor((count, *data.dims[1:]), data.dtype)
