"""The arrays that `fit`, `evaluate` and `predict` take and give, and their rows."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common.frames import is_table, table_of
from dryfit.libraries.keras.layer_calls import converted
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Mismatch, Undecided, counted
from dryfit.sizes import (
    LENGTH,
    Origin,
    Size,
    Sym,
    differ,
    origins_of,
    same,
    settled,
    symbol,
    traced,
)
from dryfit.sizes.origins import NOTE
from dryfit.values import DictValue, Generator, Instance, ListValue, Runs, Tensor, Unknown, Value
from dryfit.values.conversions import as_items, as_tensor
from dryfit.values.structures import leaves, map_leaves, map_tensors, tensors_in
from dryfit.values.tensors import OpenAxes


@function("keras._engine.yields_batches")
def yields_batches(data: Value) -> bool:
    """Whether it is a generator, a dataset or the like, as opposed to arrays."""
    if isinstance(data, Instance):
        if "__tensor__" in data.cells:
            return False
        names = {*data.cells, *[name for cls in data.cls.mro for name in cls.cells]}
        return "_batches" in names or not names & {"shape", "__array__"}
    return isinstance(data, Generator) or (isinstance(data, ListValue) and data.kind == "iterator")


def _from_numbers(cx: Machine, data: tuple[Value, ...] | ListValue) -> Value:
    tensor = as_tensor(data)
    if len(tensor.dims) == 1 or not cx.profile.has("keras-checks-arrays"):
        return cx.stamp(tensor, "tf.Tensor")
    rows = as_items(data)
    if not all(isinstance(row, ListValue) for row in (data, *rows)):
        raise Undecided
    # Old versions read the outer list of a nested one as the list of inputs.
    return ListValue([cx.stamp(as_tensor(row), "tf.Tensor") for row in rows])


@function("keras._engine.as_arrays")
def as_arrays(cx: Machine, data: Value) -> Value:
    """A nest of tensors and unknown values. A list of numbers is one array."""
    if isinstance(data, DictValue):
        return DictValue([(k, as_arrays(cx, item)) for k, item in data.entries()], open=data.open)
    if not isinstance(data, (tuple, ListValue)):
        data = converted(data, False)
        return data if data is None or isinstance(data, (Tensor, Unknown)) else Unknown()
    if all(isinstance(leaf, (int, float, str, Sym)) for leaf in leaves(data)):
        try:
            return _from_numbers(cx, data)
        except Undecided:
            return Unknown()
    if isinstance(data, ListValue) and isinstance(data.contents, Runs):
        return Unknown()
    items = [as_arrays(cx, item) for item in as_items(data)]
    if any(isinstance(item, Unknown) and item.kind for item in items) or any(
        isinstance(item, Tensor) and item.shape == () for item in items
    ):
        return Unknown()
    if any(isinstance(item, ListValue) for item in as_items(data)):
        return Unknown()
    return tuple(items) if isinstance(data, tuple) else ListValue(items)


@function("keras._engine.series_as_columns")
def series_as_columns(cx: Machine, data: Value) -> Value:
    def column(leaf: Value) -> Value:
        if not is_table(leaf) or table_of(leaf).width is not None:
            return leaf
        is_widened = cx.profile.has("keras-series-are-columns")
        return widened(converted(leaf, False)) if is_widened else leaf

    return map_leaves(column, data) if any(map(is_table, leaves(data))) else data


def _rows(tensor: Tensor) -> Size | None:
    return tensor.axes.sizes.get(0) if tensor.shape is None else next(iter(tensor.shape), None)


@function("keras._engine.rows_in")
def rows_in(data: Value) -> Size:
    found = [rows for tensor in tensors_in([data]) if (rows := _rows(tensor)) is not None]
    found.sort(key=lambda rows: isinstance(rows, Sym))
    return found[0] if found else symbol("n", LENGTH)


def _arrays_in(nest: Value) -> list[Tensor]:
    """An unknown value whose length is a number may be a list of that many arrays."""
    if not isinstance(nest, Unknown):
        return tensors_in([nest])
    rows = _rows(tensor := as_tensor(nest))
    return [tensor] if rows is not None and isinstance(settled(rows), Sym) else []


@function("keras._engine.require_same_rows")
def require_same_rows(cx: Machine, x: Value, y: Value, weights: Value, spare_one: bool) -> None:
    """With `spare_one`, a single row may be broadcast."""
    parts = (("the inputs", x), ("the targets", y), ("the sample weights", weights))
    found = [
        (role, rows, tensor)
        for role, nest in parts
        for tensor in _arrays_in(nest)
        if (rows := _rows(tensor)) is not None and not (spare_one and same(rows, 1))
    ]
    for role, rows, tensor in found[1:]:
        first_role, first, first_tensor = found[0]
        if differ(first, rows):
            other = "another of them has" if role == first_role else f"{role} have"
            message = f"{first_role} have {counted(first, 'row')}, but {other} {rows}"
            advice = "give every array one row for each example, along its first axis"
            mismatch = Mismatch("sample-count", message, first, rows, advice=advice)
            cx.fail(mismatch, [first_tensor, tensor], "tf.Tensor")


@function("keras._engine.with_rows")
def with_rows(data: Value, rows: Size, total: Size | None = None) -> Value:
    """The same data with another number of rows. `total` is how many it has now."""

    def resized(leaf: Value) -> Value:
        if isinstance(leaf, Unknown):
            leaf = as_tensor(leaf)
        if not isinstance(leaf, Tensor) or leaf.shape == ():
            return leaf
        if leaf.shape is None:
            kept = {axis: size for axis, size in leaf.axes.sizes.items() if axis >= -1}
            if -1 in kept and total is not None and same(kept[-1], total):
                del kept[-1]  # it may be a vector, whose last axis is its rows
            result = Tensor(None, leaf.dtype, axes=OpenAxes({**kept, 0: rows}))
        else:
            result = Tensor((rows, *map(settled, leaf.shape[1:])), leaf.dtype, top=leaf.top)
        result.kind, result.origin = "tf.Tensor", leaf.origin
        return result

    # An unknown value may be a list of arrays as well as one.
    return data if isinstance(data, Unknown) else map_leaves(resized, data)


@function("keras._engine.split_rows")
def split_rows(cx: Machine, rows: Size, fraction: Value) -> Value:
    """The rows for training and for validation."""
    if not isinstance(rows, int) or not isinstance(fraction, float):
        return symbol("n", LENGTH), symbol("n", LENGTH)
    kept = int(rows * (1.0 - fraction))
    text = f"validation_split={fraction} divides {rows} rows into {kept} and {rows - kept}"
    origin = Origin(NOTE, cx.here, origins_of((rows, fraction)), text)
    return traced(kept, origin), traced(rows - kept, origin)


@function("keras._engine.widened")
def widened(data: Value) -> Value:
    """(N, 1) in place of each (N,)."""

    def widen(tensor: Tensor) -> Tensor:
        if len(tensor.shape or ()) != 1:
            return tensor
        result = tensor.rearranged((*tensor.dims, 1))
        result.kind, result.origin = tensor.kind, tensor.origin
        return result

    return map_tensors(widen, data)


@function("keras._engine.as_numpy")
def as_numpy(cx: Machine, nest: Value) -> Value:
    def array(tensor: Tensor) -> Value:
        return cx.stamp(tensor.like(), "np.ndarray", [tensor])

    return map_tensors(array, nest)
