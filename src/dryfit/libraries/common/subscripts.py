"""Subscripts of tensors, in NumPy's manner."""

from __future__ import annotations

from dryfit.interpreter.items import as_index, as_span
from dryfit.shapes.checks import Undecided, unknown_size
from dryfit.shapes.indexing import Index, Picks, Span, index, slice_length
from dryfit.shapes.reshaping import inserted_axis
from dryfit.sizes import Size, Sym, at_most
from dryfit.values import ListValue, Tensor, Unknown, Value
from dryfit.values.conversions import as_tensor
from dryfit.values.tensors import OpenAxes


def as_keys(key: Value) -> list[Index]:
    return [_as_key(part) for part in (key if isinstance(key, tuple) else (key,))]


def _as_key(key: Value) -> Index:
    if key is None or key is ...:
        return None if key is None else ...
    if isinstance(key, slice):
        return as_span(key)
    if isinstance(key, bool):
        raise Undecided
    if isinstance(key, (int, Sym)) or (isinstance(key, Unknown) and Sym in key.memo):
        return as_index(key)
    if not isinstance(key, (Tensor, ListValue, tuple)) and "__tensor__" not in getattr(
        key, "cells", ()
    ):
        raise Undecided
    tensor = as_tensor(key)
    if tensor.dims == () and tensor.dtype != "bool":
        return as_index(tensor)
    if tensor.dtype is None and len(tensor.dims) == 1:
        return Picks((unknown_size(),))  # as positions or as a mask, it gives one axis
    if tensor.dtype is None or tensor.dims == ():
        raise Undecided  # positions and masks give different shapes
    return Picks(tensor.dims, tensor.dtype == "bool")


def subscript(tensor: Tensor, key: Value) -> Tensor:
    keys = as_keys(key)
    if tensor.shape is None:
        return _of_unknown_rank(tensor, keys)
    result = Tensor(index(tensor.shape, keys), tensor.dtype)
    if tensor.values is not None and len(tensor.shape) == 1 and len(keys) == 1:
        (only,) = keys
        if isinstance(only, int):
            result.values = (tensor.values[only],)
        elif isinstance(only, Span) and not any(isinstance(end, Sym) for end in only):
            result.values = tensor.values[only.as_slice()]
    return result


def behind_new_axis(length: Size, tensors: list[Tensor]) -> Tensor:
    """Tensors of unknown rank, stacked along a new first axis. The sizes that they share move up."""
    first, *others = [tensor.axes.sizes for tensor in tensors]
    moved = {
        axis + 1 if axis >= 0 else axis: size
        for axis, size in first.items()
        if isinstance(size, int) and all(other.get(axis) == size for other in others)
    }
    return Tensor(
        None, tensors[0].dtype if not others else None, axes=OpenAxes(moved | {0: length})
    )


def with_new_axis(tensor: Tensor, axis: int, length: Size) -> Tensor:
    """A tensor of unknown rank with a further axis, at the end or after `axis` others."""
    if axis == -1:
        # A new last axis on a scalar would serve nothing.
        return Tensor(None, tensor.dtype, axes=OpenAxes({-1: length}, least=2))
    if axis < 0:
        return Tensor(None, tensor.dtype)
    before = {at: tensor.axes.axis(at) for at in range(axis)}
    after = {at + 1: size for at, size in tensor.axes.sizes.items() if at >= axis}
    return Tensor(
        None, tensor.dtype, axes=OpenAxes(before | {axis: length} | after, least=axis + 1)
    )


def _of_unknown_rank(tensor: Tensor, keys: list[Index]) -> Tensor:
    """Slices and positions count axes from the first, so the lengths that they give are followed."""
    if keys == [..., None]:
        return with_new_axis(tensor, -1, inserted_axis())
    if keys in ([None], [None, ...]):
        return behind_new_axis(inserted_axis(), [tensor])
    if keys and keys[-1] is None and all(key == Span() for key in keys[:-1]):
        return with_new_axis(tensor, len(keys) - 1, inserted_axis())
    if len(keys) == 2 and keys[0] is ... and isinstance(keys[1], Span):
        last = slice_length(tensor.axes.axis(-1), keys[1])
        return Tensor(None, tensor.dtype, axes=OpenAxes({-1: last}, least=tensor.axes.least))
    if len(keys) == 1 and isinstance(keys[0], Picks) and len(keys[0].shape) == 1:
        rows = index((tensor.axes.axis(0),), keys)[0]
        return Tensor(None, tensor.dtype, axes=with_rows(tensor.axes, rows))
    axes = tensor.axes
    vectors = sum(isinstance(key, Picks) and len(key.shape) == 1 for key in keys)
    plain = sum(isinstance(key, (Span, int, Sym)) for key in keys)
    if plain + (vectors if len(keys) == axes.most else 0) < len(keys):
        return Tensor(None, tensor.dtype)
    lengths = index(tuple([axes.axis(axis) for axis in range(len(keys))]), keys)
    if len(keys) == axes.most:
        return Tensor(lengths, tensor.dtype)
    dropped = len(keys) - len(lengths)
    later = {axis - dropped: size for axis, size in axes.sizes.items() if axis >= len(keys)}
    sizes = dict(enumerate(lengths)) | later
    if not dropped and all(key == Span() for key in keys[1:]):
        if len(keys) == 1 and _may_cut_vector(axes, keys[0]):
            return Tensor(None, tensor.dtype, axes=OpenAxes(sizes, axes.most))
        sizes = row_sizes(axes, len(keys) > 1) | sizes
    elif len(keys) < axes.least and -1 in axes.sizes:
        sizes[-1] = axes.sizes[-1]
    most = None if axes.most is None else axes.most - dropped
    return Tensor(None, tensor.dtype, axes=OpenAxes(sizes, most, max(axes.least - dropped, 0)))


def _may_cut_vector(axes: OpenAxes, key: Index) -> bool:
    """Whether a slice may as well take classes from a single one-hot label, as `label[1:]` does."""
    width = axes.sizes.get(-1)
    ends = [end for end in key[:2] if end is not None] if isinstance(key, Span) else []
    if width is None or not ends or any(axis > 0 for axis in axes.sizes):
        return False
    return all(isinstance(end, int) and not at_most(width, abs(end)) for end in ends)


def row_sizes(axes: OpenAxes, has_rows: bool = False) -> dict[int, Size]:
    """The sizes that any selection of rows keeps. The last counts only if it is not the first too."""
    sizes = {axis: size for axis, size in axes.sizes.items() if axis > 0}
    if -1 in axes.sizes and (has_rows or sizes or axes.least > 1):
        sizes[-1] = axes.sizes[-1]
    return sizes


def with_rows(axes: OpenAxes, rows: Size) -> OpenAxes:
    """The axes of another number of the same rows."""
    return OpenAxes({0: rows, **row_sizes(axes)}, axes.most, axes.least)
