"""Taking tensors apart into the elements that a mapped function gets, and stacking its results."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from dryfit.interpreter import Machine
from dryfit.libraries.registry import function, op
from dryfit.shapes.checks import Mismatch, require_equal, show
from dryfit.sizes import LENGTH, Origin, Size, origins_of, same, symbol
from dryfit.sizes.origins import OPERATION
from dryfit.values import Tensor, Unknown, Value
from dryfit.values.conversions import as_size
from dryfit.values.structures import leaves, map_leaves, tensors_in
from dryfit.values.tensors import OpenAxes

# Ops that combine the values of their operand, and so do nothing useful to a single one.
_COMBINING = frozenset({
    "reduce_sum", "reduce_mean", "reduce_max", "reduce_min", "reduce_prod", "reduce_std",
    "reduce_variance", "reduce_logsumexp", "reduce_euclidean_norm", "sum", "mean", "max", "min",
    "prod", "std", "var", "logsumexp", "norm", "normalize", "l2_normalize", "softmax",
    "log_softmax", "moments",
})  # fmt: skip
_ELEMENT_NOTE = "the mapped function is given"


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
        for fault in cx.faults[start:]:
            mismatch = fault.mismatch
            if mismatch.rule == "mapped-scalar" or any(_ELEMENT_NOTE in n for n in mismatch.notes):
                continue
            behind = {step for origin in fault.operands for step in origin.ancestry(60)}
            for element in tensors_in([elements]):
                if element.origin in behind and element.shape is not None:
                    _mention(mismatch, element)
                    break


def _mention(mismatch: Mismatch, element: Tensor) -> None:
    what = f"of shape {show(element.shape)}" if element.shape else "and that is a scalar"
    mismatch.notes = [*mismatch.notes, f"{_ELEMENT_NOTE} one element at a time, {what}"]
    mismatch.culprits = (*mismatch.culprits, element)
    if not element.shape:
        mismatch.advice = _KEEP_AN_AXIS
    elif not mismatch.advice and mismatch.rule != "window-size":
        mismatch.advice = (
            f"write the function for one element of shape {show(element.shape)}, with no batch "
            "axis, or add that axis with `[None]`"
        )


_KEEP_AN_AXIS = (
    "keep the vectors' axis: map over a tensor of shape (-1, length), or use one map fewer"
)


@function("tf.internal.check_scalar_use")
def check_scalar_use(cx: Machine, elements: Value, results: Value) -> None:
    """Warn if the function reduced or normalised an element that is a single number."""
    scalars = [tensor for tensor in tensors_in([elements]) if tensor.shape == ()]
    if not scalars:
        return
    for start in origins_of(tensors_in([results])):
        for step in start.ancestry(200):
            name = step.text.rpartition(".")[2]
            if step.kind == OPERATION and name in _COMBINING and _takes_one_tensor(step):
                if element := _scalar_source(step.parents[0], scalars):
                    assert step.place is not None
                    message = (
                        f"the mapped function is given scalars, so its `{name}` "
                        f"on line {step.place.node.lineno} sees one number at a time"
                    )
                    cx.warn(
                        Mismatch("mapped-scalar", message, element, advice=_KEEP_AN_AXIS), [element]
                    )
                    return


def _takes_one_tensor(step: Origin) -> bool:
    """`reduce_max([x, 0])` has one tensor among its operands too, but compares two numbers."""
    call = step.place.node if step.place else None
    if not isinstance(call, ast.Call) or len(step.parents) != 1:
        return False
    given = [*call.args[:1], *[word.value for word in call.keywords if word.arg != "axis"]]
    return not any(isinstance(node, ast.List | ast.Tuple | ast.ListComp) for node in given)


def _scalar_source(origin: Origin, scalars: Sequence[Tensor]) -> Tensor | None:
    """The element from which a scalar was computed, by way of scalars only."""
    pending, seen = [origin], set()
    while pending:
        step = pending.pop()
        for scalar in scalars:
            if scalar.origin is step:
                return scalar
        if step not in seen and all(found.value == () for found in (step, *step.parents)):
            seen.add(step)
            pending += step.parents
    return None
