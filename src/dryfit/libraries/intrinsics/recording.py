"""Intrinsics that build and replay graphs."""

from __future__ import annotations

from dryfit.graphs import nodes
from dryfit.graphs.replay import replaying
from dryfit.interpreter import Machine
from dryfit.interpreter.natives import recorded, substituted
from dryfit.libraries.intrinsics.inspection import as_pair
from dryfit.libraries.registry import function
from dryfit.libraries.signatures import DType
from dryfit.shapes.checks import Undecided
from dryfit.sizes import MERGED, symbol
from dryfit.sizes.polynomial import lone_symbol
from dryfit.values import DictValue, ListValue, Tensor, Value
from dryfit.values.conversions import as_items, as_pattern
from dryfit.values.structures import map_tensors, tensors_in


@function("dryfit.intrinsics.source")
def source(
    cx: Machine, shape: Value, dtype: DType = None, kind: str = "tf.Tensor", **extras: Value
) -> Tensor:
    """A symbolic tensor that a run must feed. `None` is a size, or a rank, that only the run decides."""
    try:
        pattern = None if shape is None else as_pattern(shape)
    except Undecided:
        pattern = None
    if pattern and (first := lone_symbol(pattern[0])) is not None and first.may_vanish:
        # A batch size that is not known may be `None`, so one feed says nothing about the next.
        pattern = (symbol(first.name, MERGED, 1), *pattern[1:])
    return nodes.source(cx, pattern, dtype, kind, extras)


@function("dryfit.intrinsics.is_symbolic")
def is_symbolic(*nests: Value) -> bool:
    """Whether any tensor in them belongs to a graph."""
    return any(tensor.node is not None for tensor in tensors_in(nests))


@function("dryfit.intrinsics.detach")
def detach(nest: Value) -> Value:
    return nodes.detach(nest)


@function("dryfit.intrinsics.record")
def record(cx: Machine, result: Value, callee: Value, *args: Value, **kwargs: Value) -> Value:
    """`result` as the symbolic outputs of `callee(*args, **kwargs)`, which a replay will call."""
    sources = [tensor for tensor in tensors_in((*args, *kwargs.values())) if tensor.node]
    return recorded(cx, callee, args, kwargs, sources, result)


@function("dryfit.intrinsics.replay")
def replay(cx: Machine, outputs: Value, feeds: Value, when: str, then: Value = None) -> Value:
    """The real outputs for a list of (symbolic tensor, value). A fault is said to show here `when`.

    If `then` is given it is called with them while the run lasts, so that the symbolic tensors that it
    closes over are real too, and its value is returned.
    """
    pairs = [as_pair(pair) for pair in as_items(feeds)]
    with replaying(
        cx, [(key, value) for key, value in pairs if isinstance(key, Tensor)], when
    ) as run:
        real = map_tensors(run.real, outputs)
        return real if then is None else cx.call(then, (real,))


@function("dryfit.intrinsics.real")
def real(cx: Machine, nest: Value) -> Value:
    """During a replay, the nest with real tensors in place of symbolic ones; else the nest."""
    return nest if cx.replay is None else substituted(cx, [nest], {})[0][0]


@function("dryfit.intrinsics.is_replaying")
def is_replaying(cx: Machine) -> bool:
    return cx.replay is not None


@function("dryfit.intrinsics.calls_behind")
def calls_behind(outputs: Value, inputs: Value = ()) -> Value:
    """(callee, arguments, keywords) of each recorded call between inputs and outputs, in order."""
    ends = {(tensor.node, tensor.slot) for tensor in tensors_in([inputs])}
    found = nodes.ancestors(
        tensors_in([outputs]), lambda tensor: (tensor.node, tensor.slot) in ends
    )
    calls = [node for node in found if node.callee is not None]
    return ListValue(
        [(node.callee, tuple(node.args), DictValue(node.kwargs.items())) for node in calls]
    )
