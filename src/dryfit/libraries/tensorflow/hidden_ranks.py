"""Tensors whose rank a graph does not know, though a run does. Some ops refuse to be built on them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from dryfit.interpreter import Machine
from dryfit.libraries.registry import function, op
from dryfit.libraries.tensorflow import builds_graph
from dryfit.shapes.checks import Mismatch
from dryfit.sizes import Origin
from dryfit.values import Tensor, Value

_SOURCES = (".decode_image", ".returned", ".generated")
# Ops whose result has no known rank if an operand has none.
_ELEMENTWISE = (
    ".cast", ".to_float", ".convert_image_dtype", ".identity", ".divide", ".subtract", ".multiply",
    ".__truediv__", ".__mul__", ".__sub__", ".__add__",
)  # fmt: skip
_LONGEST_CHAIN = 20


def _noted(cx: Machine, what: str) -> set[object]:
    found: set[object] = cx.state("traces").setdefault(what, set())
    return found


@contextmanager
def pipeline_trace(cx: Machine, traced: bool = True) -> Iterator[None]:
    """While a dataset traces a function, or with `False` while that calls back into Python."""
    state = cx.state("traces")
    outer, state["pipeline"] = state.get("pipeline"), traced
    try:
        yield
    finally:
        state["pipeline"] = outer


@function("tf.internal.untraced")
def untraced(cx: Machine, callee: Value, *args: Value) -> Value:
    with pipeline_trace(cx, False):
        return cx.call(callee, args)


def in_pipeline(cx: Machine) -> bool:
    return cx.state("traces").get("pipeline") is True


def _is_building(cx: Machine) -> bool:
    return cx.replay is None and (in_pipeline(cx) or builds_graph(cx))


def hide_rank(cx: Machine, always: bool = False) -> None:
    """Say that a graph knows no rank for what the running op gives."""
    if always or _is_building(cx):
        _noted(cx, "hiding").add(cx.here.node)


def reveal_rank(cx: Machine, tensor: Tensor) -> None:
    _noted(cx, "revealed").add(tensor.origin)


@op("tf.internal.returned")
def returned(cx: Machine, result: Tensor) -> Tensor:
    """What a Python function gives to a graph."""
    hide_rank(cx)
    return result.rearranged(result.shape) if result.shape is not None else result.like()


def _hiding_step(cx: Machine, origin: Origin | None, depth: int = _LONGEST_CHAIN) -> Origin | None:
    if origin is None or origin.place is None or not depth or origin in _noted(cx, "revealed"):
        return None
    if origin.text.endswith(_SOURCES):
        return origin if origin.place.node in _noted(cx, "hiding") else None
    parents = origin.parents[:1] if origin.text.endswith(_ELEMENTWISE) else ()
    return _hiding_step(cx, parents[0], depth - 1) if parents else None


def require_known_rank(cx: Machine, tensor: Tensor, who: str) -> None:
    if tensor.kind != "tf.Tensor" or tensor.cells is not None or not _is_building(cx):
        return
    advice = "state it with `set_shape` first"
    if (tensor.extras or {}).get("_unranked") is True:
        reason, advice = "is declared without a shape", "declare all sizes but the batch's"
    elif (step := _hiding_step(cx, tensor.origin)) is None:
        return
    elif step.text.endswith(".decode_image"):
        reason = "comes from `decode_image`, which may give an animation"
        advice = "pass expand_animations=False, or use `decode_jpeg` or `decode_png`"
    elif step.text.endswith(".generated"):
        reason, advice = "comes from a generator with no declared shapes", "give `output_signature`"
    else:
        reason = "comes from a Python function, whose results a graph cannot foresee"
    message = f"{who} needs to know its input's rank, but that {reason}"
    raise Mismatch("invalid-size", message, tensor, advice=advice)
