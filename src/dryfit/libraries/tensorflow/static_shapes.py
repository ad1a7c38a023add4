"""Shapes as values: `TensorShape`, `tf.shape`, and declaring a tensor's shape.

A `TensorShape` is a tuple, and a `Dimension` is the integer or `None` that it holds.
"""

from __future__ import annotations

from collections.abc import Sequence

from dryfit.interpreter import Machine
from dryfit.libraries.registry import attribute, constant, function, kind, op
from dryfit.libraries.signatures import DType
from dryfit.libraries.tensorflow.arguments import converted, run_time_size
from dryfit.libraries.tensorflow.hidden_ranks import reveal_rank
from dryfit.shapes.checks import Mismatch, Pattern, Undecided, require_match, require_rank, show
from dryfit.sizes import REMAINDER, Origin, Size, Sym, differ, kinds, origin_of, origins_of, product
from dryfit.sizes.origins import LAST_BATCH, UNEVEN_SHARE
from dryfit.values import Instance, ListValue, OpenShape, Tensor, Unknown, Value
from dryfit.values.conditions import all_of, compare_sizes
from dryfit.values.conversions import as_items, as_pattern, as_shape, static_size
from dryfit.values.structures import tensors_in
from dryfit.values.tensors import OpenAxes, shape_tuple

KIND = "tf.TensorShape"
# In a comparison, a lone size stands for a shape of one axis.
constant("tf.TensorShape.__equals_size__", True)
kind(KIND, "tuple")
_LONGEST_HISTORY = 100


@function("tf.internal.under_signature")
def under_signature(cx: Machine, specs: Value, arguments: Value, action: Value) -> Value:
    """Run a traced function on real sizes, of which its trace sees some as `None`."""
    state = cx.state("traces")
    outer = state.get("open", frozenset())
    sizes = [
        size
        for spec, given in zip(tensors_in([specs]), tensors_in([arguments]), strict=False)
        for seen, size in zip(spec.shape or (), given.shape or (), strict=False)
        if static_size(seen) is None
    ]
    state["open"] = outer | set(origins_of(sizes))
    try:
        return cx.call(action, ())
    finally:
        state["open"] = outer


def _as_seen(size: Size, hidden: frozenset[Origin]) -> Value:
    origin = origin_of(size) if hidden else None
    if origin is not None and not hidden.isdisjoint(origin.ancestry(_LONGEST_HISTORY)):
        # The trace with `None` was followed too. This one must not contradict what that one saw.
        seen = Unknown("size")
        seen.memo[Sym] = size
        return seen
    return static_size(size)


@attribute("tf.{Tensor,SparseTensor}.shape")
@function("tf.Tensor.get_shape")
def static_shape(cx: Machine, tensor: Tensor) -> Value:
    """The shape that a graph knows before it runs."""
    if tensor.shape is None:
        return OpenShape(tensor.axes)
    hidden = cx.state("traces").get("open", frozenset())
    seen = [_as_seen(size, hidden) for size in tensor.shape]
    if None in seen and not cx.frame.library:
        cx.state("static shapes")["open"] = True
    return shape_tuple(seen, tensor, KIND)


@function(KIND, "tf.python.framework.tensor_shape.{TensorShape,as_shape}")
def tensor_shape(dims: Value) -> Value:
    if isinstance(dims, OpenShape):
        return dims
    if dims is None or isinstance(dims, Unknown):
        return OpenShape(OpenAxes())
    return shape_tuple(as_pattern(dims), None, KIND)


@function("tf1.Dimension", "tf.{compat.dimension_value,dimension_value}")
def dimension(value: Value) -> Value:
    return value


@function("tf.TensorShape.as_list")
@attribute("tf.TensorShape.dims")
def shape_as_list(shape: Value) -> Value:
    return ListValue(as_items(shape))


@attribute("tf.TensorShape.{ndims,rank}")
def shape_rank(shape: Value) -> int:
    return len(as_items(shape))


@function("tf.TensorShape.num_elements")
def num_elements(shape: Pattern) -> Size | None:
    return None if None in shape else product(as_shape(shape))


@function("tf.TensorShape.is_fully_defined")
def is_fully_defined(shape: Pattern) -> Value:
    """dryfit often knows sizes that a graph leaves open, so only a `None` is certain."""
    return False if None in shape else Unknown(kind="bool")


@function("tf.TensorShape.concatenate")
def concatenate_shapes(shape: Pattern, other: Pattern) -> Value:
    return shape_tuple((*shape, *other), None, KIND)


@function("tf.TensorShape.is_compatible_with")
def is_compatible_with(shape: Pattern, other: Value) -> Value:
    if other is None:
        return True
    pattern = as_pattern(other)
    pairs = [
        (a, b) for a, b in zip(shape, pattern, strict=False) if a is not None and b is not None
    ]
    return len(shape) == len(pattern) and all_of([compare_sizes("==", a, b) for a, b in pairs])


def _incompatible(shape: Sequence[object], other: Pattern, *sizes: Size) -> Mismatch:
    message = f"the shape {show(shape)} is not compatible with {show(other)}"
    return Mismatch("shape-assertion", message, *sizes)


@function("tf.TensorShape.merge_with")
def merge_with(shape: Pattern, other: Pattern) -> Value:
    if len(shape) != len(other):
        raise _incompatible(shape, other)
    merged = []
    for mine, theirs in zip(shape, other, strict=True):
        if mine is not None and theirs is not None and differ(mine, theirs):
            if not _is_short_batch(mine):
                raise _incompatible(shape, other, mine, theirs)
        merged.append(theirs if mine is None else mine)
    return shape_tuple(merged, None, KIND)


@function("tf.TensorShape.assert_is_compatible_with")
def assert_is_compatible_with(shape: Pattern, other: Pattern) -> None:
    merge_with(shape, other)


@function("tf.TensorShape.with_rank")
def with_rank(shape: Value, rank: int) -> Value:
    require_rank(_sizes_of(shape), rank, what="this check")
    return shape


@function("tf.TensorShape.assert_has_rank")
def assert_has_rank(shape: Value, rank: int) -> None:
    with_rank(shape, rank)


@function("tf.TensorShape.with_rank_at_least")
def with_rank_at_least(shape: Value, rank: int) -> Value:
    require_rank(_sizes_of(shape), rank, None, "this check")
    return shape


def _sizes_of(shape: Value) -> tuple[Size, ...]:
    return tuple([run_time_size() if size is None else size for size in as_pattern(shape)])


def _is_short_batch(size: Size) -> bool:
    """A graph does not know such a size, so a declaration that contradicts it is not refused."""
    origin = origin_of(size)
    short = origin is not None and origin.kind in (LAST_BATCH, UNEVEN_SHARE)
    return short or REMAINDER in kinds(size)


def _sizes_at_rank(tensor: Tensor, rank: int) -> tuple[Size, ...]:
    if tensor.shape is None and tensor.node is not None:
        return tuple([run_time_size(tensor) for _ in range(rank)])
    return tensor.with_rank(rank)


@function("tf.Tensor.set_shape")
def set_shape(cx: Machine, tensor: Tensor, shape: Value) -> None:
    if shape is None:
        return
    reveal_rank(cx, tensor)
    # Even a shape that dryfit cannot read tells TensorFlow the rank.
    tensor.assign("shape", tensor.shape)
    declared = as_pattern(shape)
    sizes = _sizes_at_rank(tensor, len(declared))
    merge_with(sizes, declared)
    merged = [
        size if given is None or isinstance(size, int) or _is_short_batch(size) else given
        for size, given in zip(sizes, declared, strict=True)
    ]
    tensor.assign("shape", tuple(merged))


@op("tf.ensure_shape")
def ensure_shape(x: Tensor, shape: Value, name: Value = None) -> Tensor:
    if shape is None or isinstance(shape, Unknown):
        return x.like()
    declared = as_pattern(shape)
    sizes = _sizes_at_rank(x, len(declared))
    return x.rearranged(
        require_match(sizes, declared, lambda *clash: _incompatible(sizes, declared, *clash))
    )


@op("tf1.shape")
def shape_version_1(input: Tensor, name: Value = None, out_type: DType = "int32") -> Value:
    return run_time_shape(input, out_type)


@op("tf.shape")
def run_time_shape(input: Value, out_type: DType = "int32", name: Value = None) -> Value:
    tensor = converted(input)
    if tensor.shape is not None:
        return Tensor((len(tensor.shape),), out_type or "int32", values=tensor.shape)
    # In a graph it is left to a run to fill in the sizes.
    extras: dict[str, Value] | None = None if tensor.node else {"axes": OpenShape(tensor.axes)}
    return Tensor((run_time_size(tensor),), "int32", extras=extras)


@op("tf.shape_n")
def shape_n(input: list[Tensor], out_type: DType = "int32") -> Value:
    return ListValue([run_time_shape(tensor, out_type) for tensor in input])


@op("tf.size")
def size(input: Tensor, out_type: Value = None, name: Value = None) -> Tensor:
    return Tensor((), "int32", values=None if input.shape is None else [product(input.shape)])


@op("tf.rank")
def rank(input: Tensor, name: Value = None) -> Tensor:
    return Tensor((), "int32", values=None if input.shape is None else [len(input.shape)])


@function("tf.is_tensor", "tf1.contrib.framework.is_tensor")
def is_tensor(x: Value) -> bool:
    if isinstance(x, (Unknown, Instance)):
        raise Undecided
    return isinstance(x, Tensor) and x.kind != "np.ndarray"
