"""Comparing a dataset's items, and making one batch of them as `default_collate` does."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from math import inf

from dryfit.interpreter import Machine
from dryfit.libraries.common.elements import with_leading
from dryfit.libraries.common.labels import any_label, label_top, top_label
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Mismatch, Shape, Undecided, show
from dryfit.sizes import (
    DATA,
    LENGTH,
    OPAQUE,
    Size,
    Sym,
    differ,
    kinds,
    same,
    traced,
    upper,
)
from dryfit.sizes.polynomial import symbols
from dryfit.values import DictValue, ListValue, Record, Run, Runs, Tensor, Unknown, Value
from dryfit.values.containers import total_length
from dryfit.values.conversions import as_runs, is_single
from dryfit.values.joins import is_size, join, join_sizes
from dryfit.values.objects import record
from dryfit.values.structures import map_leaves
from dryfit.values.tensors import tensor_behind

KIND = "torch.Tensor"
_DEEPEST = 6
# How many names an unknown batch may be unpacked into, and still give each of them its rows.
_MOST_FIELDS = 6
_PADDING = "bring the items to one size in the dataset, or pass a collate_fn that pads them"


def _fields(value: Value) -> Sequence[Value] | None:
    """The items of a tuple or a list that is written out."""
    if isinstance(value, ListValue) and not isinstance(value.contents, Runs):
        return value.contents
    return value if isinstance(value, tuple) else None


def _shapes(left: Value, right: Value, depth: int = _DEEPEST) -> Iterator[tuple[Shape, Shape]]:
    """The shapes, and the lengths of lists, at the same places of two items."""
    if isinstance(left, Tensor) and isinstance(right, Tensor):
        if left.shape is not None and right.shape is not None and left.kind != "PIL.Picture":
            yield left.shape, right.shape
    elif depth and isinstance(left, DictValue) and isinstance(right, DictValue):
        for key, item in left.entries():
            yield from _shapes(item, right.get(key), depth - 1)
    elif depth and isinstance(left, (tuple, ListValue)) and isinstance(right, (tuple, ListValue)):
        mine, theirs = _length(left), _length(right)
        yield (mine,), (theirs,)
        for pair in zip(_fields(left) or (), _fields(right) or (), strict=False):
            yield from _shapes(*pair, depth - 1)


def _length(sequence: tuple[Value, ...] | ListValue) -> Size:
    if isinstance(sequence, tuple):
        return len(sequence)
    return traced(sequence.length, sequence.origin)


def _is_unseen(size: Size) -> bool:
    """Whether it comes from data that dryfit cannot see, so that every item gets a symbol of its own."""
    return isinstance(size, Sym) and kinds(size) <= {OPAQUE, DATA, LENGTH}


def _match(left: Size, right: Size) -> bool:
    return same(left, right) or (_is_unseen(left) and _is_unseen(right))


def look_alike(left: Value, right: Value) -> bool:
    """Whether nothing that is known tells two items' shapes apart."""
    return all(len(a) == len(b) and all(map(_match, a, b)) for a, b in _shapes(left, right))


def clash(left: Value, right: Value, *causes: Value) -> Mismatch | None:
    """Why two items certainly cannot be stacked."""
    for a, b in _shapes(left, right):
        sizes = next((pair for pair in zip(a, b, strict=False) if differ(*pair)), ())
        if sizes or len(a) != len(b):
            message = f"items of the shapes {show(a)} and {show(b)} cannot share a batch"
            culprits = (*sizes[::-1], *causes)
            return Mismatch(
                "ragged-batch", message, *culprits, advice=_PADDING, raises="RuntimeError"
            )
    return None


def _is_drawn(size: Size) -> bool:
    """Whether it is a random number from a known range."""
    found = list(symbols(size))
    return len(found) == 1 and found[0].kind == DATA and upper(size) < inf


def likely_clash(left: Value, right: Value) -> Mismatch | None:
    """Why two items will seldom have one shape: a size is drawn anew for each."""
    for a, b in _shapes(left, right):
        for mine, theirs in zip(a, b, strict=False):
            if _is_drawn(mine) and _is_drawn(theirs) and not same(mine, theirs):
                message = "a size is drawn anew for each item, so they will not stack into a batch"
                return Mismatch("ragged-batch", message, mine, advice=_PADDING)
    return None


def common(items: Sequence[Value]) -> Value:
    """An item that stands for all of these. Unlike a join, it keeps the symbols of unseen sizes."""
    return reduce(_common, items)


def _is_one_number(value: Value) -> bool:
    if isinstance(value, Unknown):
        return is_single(value)
    return is_size(value) or (isinstance(value, Tensor) and value.shape == ())


def _common(left: Value, right: Value, depth: int = _DEEPEST) -> Value:
    if left is right or (label_top(left) is not None and _is_one_number(right)):
        return left
    if label_top(right) is not None and _is_one_number(left):
        return right
    if type(left) is Unknown and type(right) is Unknown and left.kind == right.kind:
        return right if is_single(left) else left
    if isinstance(left, Tensor) and isinstance(right, Tensor) and left.kind == right.kind:
        return _common_tensor(left, right)
    mine, theirs = _fields(left), _fields(right)
    if depth and mine is not None and theirs is not None and len(mine) == len(theirs):
        fields = tuple([_common(a, b, depth - 1) for a, b in zip(mine, theirs, strict=True)])
        if isinstance(left, ListValue):
            return ListValue(fields, left.kind)
        return record(left.cls, fields) if isinstance(left, Record) else fields
    if depth and isinstance(left, DictValue) and isinstance(right, DictValue):
        if left.cells.keys() == right.cells.keys():
            pairs = [(k, _common(item, right.get(k), depth - 1)) for k, item in left.entries()]
            return DictValue(pairs, left.kind, left.open)
    return join(left, right)


def _common_tensor(left: Tensor, right: Tensor) -> Value:
    a, b = left.shape, right.shape
    if (a is None) != (b is None) or len(a or ()) != len(b or ()):
        return join(left, right)
    result = left.like()
    if a is not None and b is not None:
        sizes = [x if _match(x, y) else join_sizes(x, y) for x, y in zip(a, b, strict=True)]
        result = Tensor(sizes, left.dtype if left.dtype == right.dtype else None)
    result.top = left.top if left.top == right.top else None
    result.kind, result.extras, result.origin = left.kind, left.extras, left.origin
    return result


@function("torch.utils.data.internal.numbered")
def numbered(cx: Machine, classes: Size, text: str) -> Size:
    """The largest of the labels that number these classes from 0."""
    return top_label(cx, classes, text)


function("torch.utils.data.internal.any_label")(any_label)


@function("torch.utils.data.internal.row_at")
def row_at(cx: Machine, tensor: Value, index: Value) -> Value:
    """A row that remembers the largest element of all rows, as its batch will need to."""
    row = cx.get_item(tensor, index)
    if isinstance(row, Tensor) and isinstance(tensor, Tensor) and is_size(index):
        row = row.copy()
        row.top = tensor.top if row.values is None else row.top
    return row


def _new_batch(cx: Machine, rows: Size, dtype: str | None, top: Size | None = None) -> Value:
    return cx.stamp(Tensor((rows,), dtype, top=top), KIND, (), "batch")


def _unknown_batch(cx: Machine, item: Unknown, rows: Size) -> Value:
    """It is a tensor with these rows, or a list of such tensors."""
    batch = with_leading(cx, item, 0, (rows,))
    assert isinstance(batch, Unknown)
    if is_single(item):  # a vector of numbers, or a tuple of texts
        batch.memo[Tensor] = _new_batch(cx, rows, None)
    tensor_behind(batch).kind = KIND
    return batch


def batch_of(cx: Machine, item: Value, rows: Size, depth: int = _DEEPEST) -> Value:
    """The batch of so many items like this one."""
    if isinstance(item, Tensor):
        if item.kind not in (KIND, "np.ndarray") or item.dtype in ("string", "object"):
            return Unknown()
        batch = with_leading(cx, item, 0, (rows,))
        assert isinstance(batch, Tensor)
        batch.kind = KIND
        return batch
    kind = item.kind if isinstance(item, Unknown) else ""
    if isinstance(item, bool) or kind == "bool":
        return _new_batch(cx, rows, "bool")
    if is_size(item) or kind == "int":
        return _new_batch(cx, rows, "int64", label_top(item))
    if isinstance(item, float) or kind == "float":
        # A number that was computed from data may as well be an integer.
        return _new_batch(cx, rows, "float64" if isinstance(item, float) else None)
    if isinstance(item, (str, bytes)) or kind in ("str", "bytes"):
        return ListValue(Runs([Run(rows, Unknown(kind=kind or "str", data=True))]), "tuple")
    if type(item) is Unknown and not kind:
        batch = _unknown_batch(cx, item, rows)
        if depth == _DEEPEST and isinstance(batch, Unknown) and not is_single(item):
            fields = [_unknown_batch(cx, Unknown(), rows) for _ in range(_MOST_FIELDS)]
            batch.memo[tuple] = tuple(fields)
        return batch
    return _nest_of_batches(cx, item, rows, depth - 1) if depth else Unknown()


def _nest_of_batches(cx: Machine, item: Value, rows: Size, depth: int) -> Value:
    if isinstance(item, DictValue) and item.kind != "set":
        entries = [(key, batch_of(cx, part, rows, depth)) for key, part in item.entries()]
        return DictValue(entries, item.kind, item.open)
    if (fields := _fields(item)) is not None:
        batches = [batch_of(cx, field, rows, depth) for field in fields]
        return record(item.cls, batches) if isinstance(item, Record) else ListValue(batches)
    if isinstance(item, ListValue):
        runs = [Run(run.length, batch_of(cx, run.sample(), rows, depth)) for run in item.runs]
        return ListValue(Runs(runs))
    return Unknown()


@function("torch.utils.data.default_collate")
def default_collate(cx: Machine, batch: Value) -> Value:
    runs = as_runs(batch)
    items = [run.sample() for run in runs]
    if not items:
        raise Undecided
    certain = [item for item, run in zip(items, runs, strict=True) if differ(run.length, 0)]
    for item in certain[1:]:
        if mismatch := clash(certain[0], item):
            raise mismatch
    return batch_of(cx, common(items), total_length(runs))


@function("torch.utils.data.default_convert")
def default_convert(data: Value, depth: int = _DEEPEST) -> Value:
    """Arrays become tensors, and plain tuples lists."""
    if isinstance(data, Tensor) and data.kind == "np.ndarray" and data.dtype != "string":
        data = data.copy()
        data.kind = KIND
    elif depth and isinstance(data, DictValue):
        entries = [(key, default_convert(part, depth - 1)) for key, part in data.entries()]
        return DictValue(entries, data.kind, data.open)
    elif depth and isinstance(data, (tuple, ListValue)):
        if (fields := _fields(data)) is None:
            return map_leaves(default_convert, data)
        parts = [default_convert(field, depth - 1) for field in fields]
        return record(data.cls, parts) if isinstance(data, Record) else ListValue(parts)
    return data
