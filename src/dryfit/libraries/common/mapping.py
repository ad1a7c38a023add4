"""What is said about a function that is mapped over the elements of tensors."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from dryfit.findings.faults import Fault
from dryfit.interpreter import Machine
from dryfit.shapes.checks import Mismatch, show
from dryfit.sizes import Origin, origins_of
from dryfit.sizes.origins import OPERATION
from dryfit.values import Tensor, Value
from dryfit.values.structures import tensors_in

# Ops that combine the values of their operand, and so do nothing useful to a single one.
_COMBINING = frozenset({
    "reduce_sum", "reduce_mean", "reduce_max", "reduce_min", "reduce_prod", "reduce_std",
    "reduce_variance", "reduce_logsumexp", "reduce_euclidean_norm", "sum", "mean", "max", "min",
    "prod", "std", "var", "logsumexp", "norm", "normalize", "l2_normalize", "softmax",
    "log_softmax", "moments",
})  # fmt: skip
_ELEMENT_NOTE = "the mapped function is given"


def mention_elements(faults: Sequence[Fault], elements: Value) -> None:
    """Let the faults that the elements led to say what an element is."""
    for fault in faults:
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
    return not any(isinstance(node, (ast.List, ast.Tuple, ast.ListComp)) for node in given)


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
