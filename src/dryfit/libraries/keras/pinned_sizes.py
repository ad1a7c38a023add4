"""Explaining why a model takes images of one size only."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dryfit.findings.faults import Fault
from dryfit.interpreter import Machine
from dryfit.interpreter.signals import Stop
from dryfit.shapes.checks import Mismatch, Pattern, Shape, show
from dryfit.sizes import Origin, Size, differ, origins_of, traced
from dryfit.sizes.origins import NOTE
from dryfit.values import HEAP, Instance, Tensor, Value
from dryfit.values.structures import leaves

_IMAGE_RANK = 4
_MOST_CHANNELS = 4
_KEEP_SIZE = (
    "resize the images to the size that the model was made for, or use global pooling in place of "
    "flattening and train again"
)


def mark_flattened(layer: Instance, inputs: Value, result: Value) -> Value:
    """Let the length of a flattened image remember the layer that made it."""
    if not isinstance(inputs, Tensor) or not isinstance(result, Tensor) or layer.origin is None:
        return result
    if len(inputs.shape or ()) < _IMAGE_RANK or len(result.shape or ()) != 2:
        return result
    rows, length = result.dims
    text = f"this {layer.cls.name} turns {show(inputs.dims[1:])} into {length} values"
    origin = Origin(NOTE, layer.origin.place, origins_of([length]), text, layer)
    marked = result.copy().rearranged((rows, traced(length, origin)))
    marked.kind, marked.origin = result.kind, result.origin
    return marked


def _flattening(fault: Fault) -> Origin | None:
    """The layer that made both of two clashing sizes, from images of different sizes."""
    found = [
        next((step for step in origin.lineage() if isinstance(step.value, Instance)), None)
        for origin in origins_of(fault.mismatch.culprits)
    ]
    steps = [step for step in found if step is not None]
    if len(steps) < 2 or steps[0].value is not steps[1].value or steps[0].text == steps[1].text:
        return None
    layer = steps[0].value
    assert isinstance(layer, Instance)
    built, given = steps[1].text, steps[0].text.partition(" turns ")[2]
    return Origin(NOTE, steps[0].place, (), f"the size is fixed here: {built}, but {given}")


@contextmanager
def blaming_flattening(cx: Machine) -> Iterator[None]:
    """A layer that refuses a flattened image of a new size is not the cause: the flattening is."""
    known = len(cx.faults)
    try:
        yield
    finally:
        for fault in cx.faults[known:]:
            mismatch = fault.mismatch
            if mismatch.rule in ("layer-input", "matmul-size") and (cause := _flattening(fault)):
                mismatch.rule, mismatch.advice = "pinned-input-size", _KEEP_SIZE
                mismatch.message += ", because the images have another size than before"
                fault.objects.insert(0, cause)


def differs_in_image_size(shape: Shape, declared: Pattern) -> bool:
    """Whether two shapes of images have the same channels, so that only height or width clash."""
    if len(shape) != len(declared) or len(shape) < _IMAGE_RANK:
        return False
    first, last = declared[1], declared[-1]
    planes_first = _is_few(first) and not _is_few(last)
    clashes = {
        axis for axis, size in enumerate(declared) if size is not None and differ(size, shape[axis])
    }
    return bool(clashes - {0}) and (1 if planes_first else len(shape) - 1) not in clashes


def _is_few(size: Size | None) -> bool:
    return isinstance(size, int) and size <= _MOST_CHANNELS


def _trial(cx: Machine, run_layers: Callable[[], Value]) -> tuple[Fault | None, bool]:
    """The first fault of a run that leaves no trace, and whether all of it was followed."""
    kept, mark = (cx.faults, cx.handlers, cx.frame, cx.here), HEAP.mark()
    cx.faults, cx.handlers = [], []
    try:
        try:
            outputs = leaves(run_layers())
        except Stop:
            outputs = [None]
        followed = all(isinstance(leaf, Tensor) and leaf.shape is not None for leaf in outputs)
        return next((fault for fault in cx.faults if not fault.warning), None), followed
    finally:
        cx.faults, cx.handlers, cx.frame, cx.here = kept
        HEAP.undo(mark)


def layers_work(cx: Machine, run_layers: Callable[[], Value]) -> bool:
    return _trial(cx, run_layers)[0] is None


def explain_pinned(
    cx: Machine, mismatch: Mismatch, run_layers: Callable[[], Value]
) -> list[Origin]:
    """Say whether the layers would take the other size, and point to one that would not."""
    mismatch.rule = "pinned-input-size"
    fault, followed = _trial(cx, run_layers)
    if fault is None:
        mismatch.advice = (
            "declare height and width as None, or free a finished model with dryfit.kit.any_size"
        )
        if followed:
            mismatch.notes = ["only the declaration fixes the size: every layer works on this one"]
        else:
            mismatch.advice = f"resize the images; or, if the layers allow it, {mismatch.advice}"
        return []
    flattened = fault.mismatch.rule == "pinned-input-size" and bool(fault.objects)
    reason = fault.mismatch.message.partition(", because the images")[0]
    mismatch.notes = [f"None for height and width would not help: {reason}"]
    if flattened and fault.objects[0].kind == NOTE:
        mismatch.advice = _KEEP_SIZE
        return fault.objects[:1]
    mismatch.advice = "resize the images to the declared size"
    return [Origin(NOTE, fault.place, (), "this layer does not work on the other size")]
