"""Intrinsics that make and look into abstract values. Their answers are never undecided."""

from __future__ import annotations

from dryfit import sizes
from dryfit.interpreter import Machine
from dryfit.libraries.registry import function
from dryfit.libraries.signatures import DType
from dryfit.shapes import batches
from dryfit.shapes.checks import Undecided
from dryfit.sizes import Size, Sym
from dryfit.values import DictValue, Instance, ListValue, Run, Runs, Tensor, Unknown, Value
from dryfit.values import conversions as read_as
from dryfit.values.host import from_host
from dryfit.values.joins import is_size, join_all
from dryfit.values.structures import leaves, map_leaves
from dryfit.values.tensors import ending_in, shape_tuple


@function("dryfit.intrinsics.has")
def has(cx: Machine, behaviour: str) -> bool:
    """Whether the framework's version behaves in this way."""
    return cx.profile.has(behaviour)


@function("dryfit.intrinsics.option")
def option(cx: Machine, name: str) -> Value:
    """A setting of this check, or `None`."""
    return from_host(cx.options.get(name))


@function("dryfit.intrinsics.in_fragment")
def in_fragment(cx: Machine) -> bool:
    """Whether code that nothing calls is being checked, so that global state may not be the real one."""
    return cx.in_fragment


@function("dryfit.intrinsics.built")
def built(cx: Machine) -> None:
    """Say that a layer or a variable was made: loops that do so are unrolled."""
    cx.built += 1


@function("dryfit.intrinsics.unknown")
def unknown(kind: str = "", data: bool = False) -> Value:
    return Unknown(kind=kind, data=data or kind == "float")


@function("dryfit.intrinsics.is_unknown")
def is_unknown(value: Value) -> bool:
    return isinstance(value, Unknown)


@function("dryfit.intrinsics.is_constant")
def is_constant(size: Value) -> bool:
    """Whether it is an integer whose value is known."""
    return is_size(size) and isinstance(sizes.settled(size), int)


@function("dryfit.intrinsics.is_tensor")
def is_tensor(value: Value) -> bool:
    return isinstance(value, Tensor)


@function("dryfit.intrinsics.same")
def same(left: Value, right: Value) -> bool:
    """Whether two sizes are certainly equal."""
    return is_size(left) and is_size(right) and sizes.same(left, right)


@function("dryfit.intrinsics.differ")
def differ(left: Value, right: Value) -> bool:
    """Whether two sizes are certainly not equal."""
    return is_size(left) and is_size(right) and sizes.differ(left, right)


@function("dryfit.intrinsics.below")
def below(left: Value, right: Value) -> bool:
    """Whether one size is certainly less than another."""
    return is_size(left) and is_size(right) and sizes.below(left, right)


@function("dryfit.intrinsics.new_size")
def new_size(
    kind: str = sizes.OPAQUE, low: Size | None = 0, high: Size | None = None, name: str = "?"
) -> Size:
    """A symbol. The kinds are those of `dryfit.sizes`: "opaque", "length", "dynamic", "data"."""
    return sizes.symbol("None" if kind == sizes.DYNAMIC else name, kind, low, high)


@function("dryfit.intrinsics.as_size")
def as_size(value: Size) -> Size:
    return value


@function("dryfit.intrinsics.tensor")
def tensor(
    shape: Value,
    dtype: DType = None,
    kind: str = "tf.Tensor",
    top: Value = None,
    last: Value = None,
    **extras: Value,
) -> Tensor:
    """A new tensor. A `None` in the shape is an unknown size; for an unknown rank, give `last` if known."""
    try:
        pattern = None if shape is None else read_as.as_pattern(shape)
    except Undecided:
        pattern = None
    if pattern is None:
        result = ending_in(last, dtype) if is_size(last) else Tensor(None, dtype)
    else:
        fresh = [sizes.symbol("n", sizes.LENGTH), *[sizes.symbol(low=1) for _ in pattern[1:]]]
        result = Tensor([fresh[i] if s is None else s for i, s in enumerate(pattern)], dtype)
    result.kind, result.extras = kind, dict(extras) or None
    result.top = top if is_size(top) else None
    return result


@function("dryfit.intrinsics.as_tensor")
def as_tensor(cx: Machine, value: Value, kind: str = "tf.Tensor") -> Value:
    """A tensor as it is, or what an array-like or unknown value stands for."""
    if isinstance(value, Tensor):
        return value
    try:
        found = read_as.as_tensor(value)
    except Undecided:
        found = Tensor(None)
    return cx.stamp(found, kind, [found])


@function("dryfit.intrinsics.shape_of")
def shape_of(value: Value) -> Value:
    """The real sizes of a tensor, with symbols where the framework says `None`; `None` for unknown rank."""
    try:
        found = read_as.as_tensor(value)
    except Undecided:
        return None
    return None if found.shape is None else shape_tuple(found.shape, found)


@function("dryfit.intrinsics.axis_of")
def axis_of(value: Tensor, axis: int) -> Size:
    """One size of a tensor, even of unknown rank."""
    shape = value.shape
    if shape is None:
        return value.axes.axis(axis)
    if not -len(shape) <= axis < len(shape):
        raise Undecided
    return shape[axis]


@function("dryfit.intrinsics.dtype_of")
def dtype_of(value: Value) -> DType:
    """The name of a tensor's dtype, or of a dtype; `None` if it is not known."""
    return value.dtype if isinstance(value, Tensor) else read_as.as_dtype(value)


@function("dryfit.intrinsics.top_of")
def top_of(value: Tensor) -> Size | None:
    """The largest element, or `None`."""
    return value.top


@function("dryfit.intrinsics.flatten")
def flatten(nest: Value) -> Value:
    """The leaves of nested tuples, lists and dictionaries, the latter in the order of insertion."""
    return ListValue(leaves(nest))


@function("dryfit.intrinsics.map_nest")
def map_nest(cx: Machine, change: Value, nest: Value) -> Value:
    return map_leaves(lambda leaf: cx.call(change, (leaf,)), nest)


@function("dryfit.intrinsics.either")
def either(*values: Value) -> Value:
    """A value that stands for any of these."""
    return join_all(values)


@function("dryfit.intrinsics.runs_of")
def runs_of(cx: Machine, iterable: Value) -> Value:
    """A short list of (item, how many like it)."""
    return ListValue([(run.sample(), run.length) for run in cx.runs(iterable)])


@function("dryfit.intrinsics.repeated")
def repeated(pairs: Value, kind: str = "list") -> Value:
    """The list, or with `kind` the iterator, that pairs of (item, how many like it) stand for."""
    found = [as_pair(pair) for pair in read_as.as_items(pairs)]
    return ListValue(Runs([Run(read_as.as_size(count), item) for item, count in found]), kind)


def as_pair(value: Value) -> tuple[Value, Value]:
    items = read_as.as_items(value)
    if len(items) != 2:
        raise Undecided
    return items[0], items[1]


@function("dryfit.intrinsics.batch_classes")
def batch_classes(cx: Machine, rows: Size, batch: Size, drop_last: bool = False) -> Value:
    """A list of (size, how many): the full batches, and the last one if it is shorter."""
    return ListValue(batches.batch_classes(rows, batch, drop_last, cx.here))


@function("dryfit.intrinsics.replica_shares")
def replica_shares(cx: Machine, batch: Size, replicas: int) -> Value:
    return ListValue(batches.replica_shares(batch, replicas, cx.here))


@function("dryfit.intrinsics.fingerprint")
def fingerprint(cx: Machine, *values: Value) -> Value:
    """A dictionary key that is equal for arguments that no shape check can tell apart, or `None`."""
    try:
        return repr((cx.doubt(), bool(cx.handlers), _print(values, 6)))
    except Undecided:
        return None


def _print(value: Value, depth: int) -> object:
    if isinstance(value, Tensor) and value.node is None and value.shape is not None:
        found = (*value.shape, *(value.values or ()))
        if not any(isinstance(size, Sym) for size in found) and not isinstance(value.top, Sym):
            return (
                value.shape,
                value.dtype,
                value.values,
                value.top,
                id(value) if value.extras else 0,
            )
    elif value is None or isinstance(value, (int, float, str)):
        return value
    elif isinstance(value, Instance):
        return id(value)
    elif depth and isinstance(value, DictValue) and not value.open:
        return {_print(key, depth - 1): _print(item, depth - 1) for key, item in value.entries()}
    elif depth and isinstance(value, (tuple, ListValue)):
        return [_print(item, depth - 1) for item in read_as.as_items(value)]
    raise Undecided
