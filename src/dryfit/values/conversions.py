"""Read an argument as a tensor, a size or a shape. What cannot be read raises `Undecided`."""

from __future__ import annotations

from collections.abc import Sequence

from dryfit.shapes.checks import Mismatch, Pattern, Shape, Undecided, better_known, unknown_size
from dryfit.sizes import DATA, DYNAMIC, Size, Sym, differ, kinds, origin_of, settled, symbol, traced
from dryfit.sizes.polynomial import unknown_setting
from dryfit.values.containers import ListValue, Runs, read, runs_of, total_length
from dryfit.values.dtypes import dtype_named, is_integer, promote
from dryfit.values.objects import Instance
from dryfit.values.scalars import SINGLE, External, Unknown, Value
from dryfit.values.tensors import MOST_VALUES, OpenAxes, OpenShape, Tensor, tensor_behind
from dryfit.values.tensors import PLAIN as PLAIN

_DEEPEST = 12


class Ragged(Undecided):
    """The rows of a nested list certainly differ in shape."""

    def __init__(self, first: Tensor, second: Tensor) -> None:
        super().__init__()
        self.first, self.second = first, second


def as_tensor(value: Value, depth: int = _DEEPEST) -> Tensor:
    if isinstance(value, Tensor):
        return value
    if isinstance(value, bool):
        return Tensor((), "bool", values=(int(value),), kind=PLAIN)
    if isinstance(value, (int, Sym)):
        return Tensor((), "int64", values=(value,), top=value, kind=PLAIN)
    if isinstance(value, (float, complex)):
        return Tensor((), "float64" if isinstance(value, float) else "complex128", kind=PLAIN)
    if isinstance(value, (str, bytes)):
        return Tensor((), "string", kind=PLAIN)
    if isinstance(value, OpenShape):
        return Tensor((unknown_size(),), "int64", kind=PLAIN)
    if isinstance(value, Unknown):
        return Tensor((), kind=PLAIN) if is_single(value) else tensor_behind(value)
    if isinstance(value, (tuple, ListValue)) and depth:
        return _stacked(value, depth - 1)
    if isinstance(value, Instance) and "__tensor__" in value.cells:
        return as_tensor(read(value.cells["__tensor__"]), depth - 1)
    raise Undecided


def is_single(value: Unknown) -> bool:
    """Whether it is a field of a table, or computed from one and a plain number."""
    while SINGLE not in value.memo and value.formula is not None:
        _, left, right = value.formula
        operand, other = (left, right) if isinstance(left, Unknown) else (right, left)
        if not isinstance(operand, Unknown) or not isinstance(other, (int, float)):
            return False
        value = operand
    return SINGLE in value.memo


def _stacked(value: tuple[Value, ...] | ListValue, depth: int) -> Tensor:
    contents = value.contents if isinstance(value, ListValue) else value
    runs = runs_of(contents)
    length = settled(total_length(runs))
    if origin_of(length) is None:
        length = traced(length, origin_of(value))
    items = [run.sample() for run in runs]
    rows = [as_tensor(item, depth) for item in items]
    known = [row for row in rows if row.shape is not None]
    if not rows:
        return Tensor((length,), "float64", kind=PLAIN)
    if not known:
        # Rows that stack are alike, so what is known of one row's axes holds for all.
        axes = {i + 1 if i >= 0 else i: size for i, size in rows[0].axes.sizes.items()}
        return Tensor(None, axes=OpenAxes(axes | {0: length}), kind=PLAIN)
    shape, dtype = known[0].dims, known[0].dtype
    for row in known[1:]:
        if row.shape != shape:
            if len(row.dims) != len(shape) or any(map(differ, shape, row.dims)):
                raise Ragged(known[0], row)
            shape = tuple(map(better_known, shape, row.dims))
        dtype = promote(dtype, row.dtype)
    result = Tensor((length, *shape), dtype if len(known) == len(rows) else None, kind=PLAIN)
    result.origin = known[0].origin
    tops = [row.top for row in rows if isinstance(row.top, int)]
    result.top = max(tops) if len(tops) == len(rows) else None
    every = value.items if isinstance(value, ListValue) else value
    if not shape and is_integer(dtype) and every is not None and len(every) <= MOST_VALUES:
        result.values = tuple([_element(item) for item in every])
    return result


def _element(item: Value) -> Size:
    try:
        return as_size(item)
    except Undecided:
        return symbol(kind=DATA, low=None)


def as_size(value: Value) -> Size:
    """An integer that is used as a length. An unknown one is taken to be at least 1, unless added."""
    if isinstance(value, (int, Sym)):
        return value
    if isinstance(value, Tensor) and value.shape in ((), (1,), None):
        if value.values is not None:
            return value.values[0]
        return symbol("None", DYNAMIC) if value.node else symbol(kind=DATA, origin=value.origin)
    if isinstance(value, Unknown) and not isinstance(value, OpenShape):
        size = value.memo.get(Sym)
        if not isinstance(size, (int, Sym)):
            size = value.memo[Sym] = _size_behind(value)
        return size
    raise Undecided


def _size_behind(value: Unknown) -> Size:
    if value.formula is not None:
        operator, left, right = value.formula
        if all(isinstance(side, (int, Sym, Unknown)) for side in (left, right)):
            a, b = as_size(left), as_size(right)
            if operator in ("+", "-", "*"):
                return a + b if operator == "+" else a - b if operator == "-" else a * b
            if operator in ("//", "%") and b != 0:
                return a // b if operator == "//" else a % b
    if value.data:
        return symbol(kind=DATA)
    return unknown_setting(value.name.rpartition(".")[2] or "?")


def as_int(value: Value) -> int:
    """An integer whose value is known."""
    if isinstance(value, int):
        return value
    if isinstance(value, (Sym, Tensor)) and isinstance(size := settled(as_size(value)), int):
        return size
    raise Undecided


def as_items(value: Value) -> Sequence[Value]:
    """The items of a tuple, a list or a small integer vector."""
    if isinstance(value, tuple):
        return value
    if isinstance(value, ListValue) and (items := value.items) is not None:
        return items
    if isinstance(value, Tensor) and value.shape is not None and len(value.shape) == 1:
        if value.values is not None:
            return value.values
        if isinstance(length := value.shape[0], int) and length <= MOST_VALUES:
            return [
                symbol("None", DYNAMIC) if value.node else symbol(kind=DATA) for _ in range(length)
            ]
    raise Undecided


def is_sequence(value: Value) -> bool:
    """Whether it is certainly a tuple, a list or a tensor with an axis."""
    return isinstance(value, (tuple, ListValue)) or (
        isinstance(value, Tensor) and bool(value.shape)
    )


def _items_or_one(value: Value) -> Sequence[Value]:
    if isinstance(value, (int, Sym)) or (isinstance(value, Tensor) and value.shape == ()):
        return (value,)
    return as_items(value)


def as_pattern(value: Value) -> Pattern:
    """A declared shape, in which `None` stays `None`."""
    return tuple([None if item is None else as_size(item) for item in _items_or_one(value)])


def as_shape(value: Value) -> Shape:
    """A sequence of sizes, or one size as a shape of one axis."""
    pattern = as_pattern(value)
    shape = tuple([size for size in pattern if size is not None])
    if len(shape) < len(pattern):
        message = f"the shape ({', '.join(map(str, pattern))}) holds None where a number is needed"
        advice = "write -1 in a reshape, or take the size from the tensor's run-time shape"
        raise Mismatch("invalid-size", message, value, advice=advice, raises="TypeError")
    return shape


def as_axes(value: Value) -> tuple[int, ...]:
    """One axis or several."""
    return tuple([as_int(item) for item in _items_or_one(value)])


def as_sizes(value: Value, count: int) -> Shape:
    """`count` sizes, from that many or from one that holds for all: a kernel size or strides."""
    if isinstance(value, OpenShape):
        return value.axes.with_rank(count)
    if isinstance(value, Unknown):
        return tuple([as_size(value.part(("item", i), value.name)) for i in range(count)])
    shape = as_shape(value)
    if len(shape) not in (1, count):
        raise Undecided
    return shape * count if len(shape) == 1 else shape


def as_tensors(value: Value) -> list[Tensor]:
    """The tensors of a list or tuple."""
    if isinstance(value, Tensor) or (isinstance(value, ListValue) and value.items is None):
        raise Undecided
    return [as_tensor(item) for item in as_items(value)]


def as_runs(value: Value) -> Runs:
    """A list or tuple of any length, in summary."""
    if isinstance(value, (tuple, ListValue)):
        return runs_of(value.contents if isinstance(value, ListValue) else value)
    raise Undecided


def as_str(value: Value) -> str:
    if isinstance(value, str):
        return value
    raise Undecided


def as_bool(value: Value) -> bool:
    if value is None or isinstance(value, (int, float, str)):
        return bool(value)
    raise Undecided


def as_float(value: Value) -> float:
    if isinstance(value, (int, float)):
        return value
    raise Undecided


def static_size(size: Size) -> Size | None:
    """A size as a graph's static shape shows it: `None` if only a run decides it."""
    return None if isinstance(size, Sym) and DYNAMIC in kinds(size) else size


def as_dtype(value: Value) -> str | None:
    """The name of a dtype, from a string, a Python type or a library's constant; else `None`."""
    name = value if isinstance(value, str) else getattr(value, "name", "")
    if isinstance(value, Unknown) and not isinstance(value, External):
        return None
    return dtype_named(name.rpartition(".")[2])
