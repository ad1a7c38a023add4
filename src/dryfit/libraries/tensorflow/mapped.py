"""Taking tensors apart into the elements that a mapped function gets, and stacking its results."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common import mapping
from dryfit.libraries.registry import function, op
from dryfit.shapes.checks import Mismatch, require_equal
from dryfit.sizes import LENGTH, Size, same, symbol
from dryfit.values import Tensor, Unknown, Value
from dryfit.values.conversions import as_size
from dryfit.values.structures import leaves, map_leaves, tensors_in
from dryfit.values.tensors import OpenAxes


def _without_rows(tensor: Tensor) -> Tensor:
    if tensor.shape is None:
        ends = {axis: size for axis, size in tensor.axes.sizes.items() if axis < 0}
        return Tensor(None, tensor.dtype, axes=OpenAxes(ends))
    if not tensor.shape:
        raise Mismatch(
            "rank",
            "a scalar has no first axis to go along",
            tensor,
            advice="pass a tensor with at least one axis; a list counts as several inputs",
        )
    return Tensor(tensor.shape[1:], tensor.dtype)


@op("tf.internal.any_row")
def any_row(tensor: Tensor) -> Tensor:
    return _without_rows(tensor)


@function("tf.internal.elements_of")
def elements_of(cx: Machine, elems: Value) -> Value:
    """What the function gets: the nest with the first axis taken off each tensor."""

    def element(leaf: Value) -> Value:
        if not isinstance(leaf, Tensor):
            return Unknown()
        return cx.stamp(_without_rows(leaf), "tf.Tensor", [leaf])

    return map_leaves(element, elems)


@function("tf.internal.count_rows")
def count_rows(elems: Value, broadcasts: bool = False) -> Size:
    """The length of the first axis, which all inputs must share."""
    tensors = [tensor for tensor in tensors_in([elems]) if tensor.shape != ()]
    counts = [tensor.shape[0] if tensor.shape else tensor.axes.axis(0) for tensor in tensors]
    if broadcasts:
        counts = [count for count in counts if not same(count, 1)] or counts
        if len(counts) > 1 and not all(isinstance(count, int) for count in counts):
            return symbol("n", LENGTH)
    if not counts or (broadcasts and same(counts[0], 1) and len(tensors) < len(leaves(elems))):
        return symbol("n", LENGTH)

    def fault(first: Size, other: Size) -> Mismatch:
        message = f"the inputs are gone through together, but have {first} and {other} rows"
        advice = "give them one first axis, or close over the one that is the same for every row"
        return Mismatch("shape-mismatch", message, first, other, advice=advice)

    rows = counts[0]
    for count in counts[1:]:
        rows = require_equal(rows, count, fault)
    return rows


def _with_rows(tensor: Tensor, rows: Size) -> Tensor:
    if tensor.shape is not None:
        return Tensor((rows, *tensor.shape), tensor.dtype)
    ends = {axis: size for axis, size in tensor.axes.sizes.items() if axis < 0}
    return Tensor(None, tensor.dtype, axes=OpenAxes({0: rows, **ends}))


@op("tf.internal.stack_of")
def stack_of(element: Tensor, rows: Value) -> Tensor:
    return _with_rows(element, as_size(rows))


@function("tf.internal.stacked_results")
def stacked_results(cx: Machine, results: Value, rows: Size) -> Value:
    def stacked(leaf: Value) -> Value:
        if not isinstance(leaf, Tensor):
            return None if leaf is None else Unknown()
        return cx.stamp(_with_rows(leaf, rows), "tf.Tensor", [leaf])

    return map_leaves(stacked, results)


@function("tf.internal.is_composite_spec")
def is_composite_spec(declared: Value) -> bool:
    """Whether a declared result is of a type that is not modelled, as ragged tensors are not."""
    return isinstance(declared, Unknown) and declared.name.endswith("Spec()")


@function("tf.internal.on_elements")
def on_elements(cx: Machine, action: Value, elements: Value, *args: Value) -> Value:
    """`action(elements, *args)`. Faults that the elements lead to say what an element is."""
    start = len(cx.faults)
    try:
        return cx.call(action, (elements, *args))
    finally:
        mapping.mention_elements(cx.faults[start:], elements)


@function("tf.internal.check_scalar_use")
def check_scalar_use(cx: Machine, elements: Value, results: Value) -> None:
    mapping.check_scalar_use(cx, elements, results)
