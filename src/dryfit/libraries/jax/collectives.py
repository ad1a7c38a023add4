"""Operations across the elements of a named, mapped axis."""

from __future__ import annotations

from collections.abc import Callable

from dryfit.interpreter import Machine
from dryfit.libraries.jax.models import array_op
from dryfit.libraries.jax.placement import process_count, shard_shape, with_axis
from dryfit.libraries.jax.staging import released
from dryfit.libraries.jax.tracing import TRACES, derived_array
from dryfit.libraries.jax.trees import map_tree
from dryfit.libraries.numpy.arguments import floating
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Shape, Undecided, normal_axis
from dryfit.shapes.reshaping import replaced
from dryfit.sizes import OPAQUE, Size, differ, product, symbol
from dryfit.values import Tensor, Unknown, Value
from dryfit.values.joins import is_size


@function("jax.lax.axis_size")
def axis_size(cx: Machine, axis_name: Value) -> Size:
    if isinstance(axis_name, tuple):
        return product([axis_size(cx, name) for name in axis_name])
    for trace in reversed(TRACES):
        if axis_name in trace.axes:
            # The axis of a `pmap` goes on in the other processes.
            local = trace.axes[axis_name]
            return local * process_count(cx) if trace.name == "pmap" else local
    return symbol("mapped", OPAQUE, 1)


@array_op("jax.lax.axis_index")
def axis_index(axis_name: Value) -> Tensor:
    return Tensor((), "int32")


@function("jax.lax.psum")
def total(cx: Machine, x: Value, axis_name: Value, *, axis_index_groups: Value = None) -> Value:
    if is_size(x):
        return x * axis_size(cx, axis_name) if axis_index_groups is None else Unknown()
    return released(cx, x)


@function("jax.lax.pmean")
def mean(cx: Machine, x: Value, axis_name: Value, *, axis_index_groups: Value = None) -> Value:
    def averaged(leaf: Value) -> Value:
        if not isinstance(leaf, Tensor):
            return leaf if isinstance(leaf, Unknown) else Unknown()
        return derived_array(cx, leaf.like(floating(leaf.dtype)), leaf)

    return map_tree(cx, averaged, x)


@function("jax.lax.{pmax,pmin,ppermute,pshuffle,pcast}")
def exchanged(
    cx: Machine, x: Value, axis_name: Value, perm: Value = None, **options: Value
) -> Value:
    return x if is_size(x) else released(cx, x)


def _reshaped(cx: Machine, tree: Value, change: Callable[[Shape], Shape]) -> Value:
    def one(leaf: Value) -> Value:
        if not isinstance(leaf, Tensor) or leaf.shape is None:
            return Unknown()
        return derived_array(cx, Tensor(change(leaf.shape), leaf.dtype), leaf)

    return map_tree(cx, one, tree)


def _widened(shape: Shape, axis: int, count: Size) -> Shape:
    return replaced(shape, axis, shape[normal_axis(axis, shape)] * count)


def _scattered(shape: Shape, axis: int, count: Size, tiled: bool) -> Shape:
    axis = normal_axis(axis, shape)
    if tiled:
        return shard_shape(shape, [*[1] * axis, count])
    if differ(shape[axis], count):
        raise Undecided  # `pmap` refuses this, and `vmap` does not
    return replaced(shape, axis)


@function("jax.lax.all_gather")
def all_gather(
    cx: Machine, x: Value, axis_name: Value, *, axis: int = 0, tiled: bool = False
) -> Value:
    count = axis_size(cx, axis_name)
    if tiled:
        return _reshaped(cx, x, lambda shape: _widened(shape, axis, count))
    return map_tree(cx, lambda leaf: with_axis(cx, leaf, count, axis), x)


@function("jax.lax.psum_scatter")
def total_in_parts(
    cx: Machine, x: Value, axis_name: Value, *, scatter_dimension: int = 0, tiled: bool = False
) -> Value:
    count = axis_size(cx, axis_name)
    return _reshaped(cx, x, lambda shape: _scattered(shape, scatter_dimension, count, tiled))


@function("jax.lax.all_to_all")
def all_to_all(
    cx: Machine,
    x: Value,
    axis_name: Value,
    split_axis: int,
    concat_axis: int,
    *,
    tiled: bool = False,
) -> Value:
    count = axis_size(cx, axis_name)

    def exchange(shape: Shape) -> Shape:
        part = _scattered(shape, split_axis, count, tiled)
        if tiled:
            return _widened(part, concat_axis, count)
        place = normal_axis(concat_axis, part, extra=1)
        return (*part[:place], count, *part[place:])

    return _reshaped(cx, x, exchange)
