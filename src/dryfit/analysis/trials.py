"""Calling a model on inputs of chosen shapes, after its program has been followed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from dryfit.interpreter import Machine
from dryfit.interpreter.signals import Stop, Thrown
from dryfit.shapes.checks import Shape
from dryfit.sizes import Origin, Place, Size, Sym, origins_of, simplify
from dryfit.sizes.facts import FACTS
from dryfit.sizes.origins import OPERATION
from dryfit.values import HEAP, Instance, Tensor, Unknown, Value
from dryfit.values.structures import leaves, map_tensors, tensors_in

_MOST_ORIGINS = 20_000


class ModelCall(NamedTuple):
    """A model, and the arguments that the program gave it. A Keras model may have `declared` inputs."""

    model: Instance
    place: Place
    args: Sequence[Value]
    kwargs: dict[str, Value]
    declared: Value = None

    @property
    def inputs(self) -> list[Tensor]:
        return tensors_in((*self.args, *self.kwargs.values()))


class Trial(NamedTuple):
    """What came of one call. If it is neither `refused` nor `followed`, nothing is known.

    `shape` is the input's, with what the call demanded of it filled in. `unsettled` holds the sizes
    on the way that are not numbers, and what had to be assumed about them.
    """

    refused: bool
    followed: bool
    shape: Shape
    start: Origin | None
    outputs: Sequence[Tensor]
    output_shapes: Sequence[Shape]
    unsettled: frozenset[object]


def _arguments(cx: Machine, call: ModelCall, shape: Shape) -> tuple[Value, Value]:
    """The first tensor gets the shape. Others follow it on the axes that they shared with it."""
    if call.declared is not None:
        call = call._replace(args=(call.declared,), kwargs={})
    inputs = call.inputs
    kind = "torch.Tensor" if call.model.cls.lookup("_is_torch_module") is True else "tf.Tensor"

    def made(sizes: Sequence[Size] | None, dtype: str | None) -> Value:
        return cx.stamp(Tensor(sizes, dtype), kind)

    if not inputs or inputs[0].shape is None:
        return (made(shape, None), *call.args[1:]), ()
    first = inputs[0].dims

    def resized(tensor: Tensor) -> Value:
        if tensor is inputs[0]:
            return made(shape, tensor.dtype)
        if tensor.shape is None or not tensor.shape or len(first) != len(shape):
            return tensor.copy()
        alike = len(tensor.shape) == len(first)
        sizes = [
            shape[axis] if (alike or not axis) and _shared(size, first[axis], call) else size
            for axis, size in enumerate(tensor.shape)
        ]
        return made(sizes, tensor.dtype)

    return map_tensors(resized, tuple(call.args)), map_tensors(resized, tuple(call.kwargs.items()))


def _shared(size: Size, other: Size, call: ModelCall) -> bool:
    are_free = isinstance(size, Sym) and isinstance(other, Sym)
    return size == other or (call.declared is not None and are_free)


def steps_behind(tensors: Sequence[Tensor]) -> list[Origin]:
    """The operations that led to some tensors."""
    root = Origin("", None, origins_of(tensors))
    return [step for step in root.ancestry(_MOST_ORIGINS) if step.kind == OPERATION]


def _is_emptied(shape: object, given: Shape) -> bool:
    return isinstance(shape, tuple) and len(shape) == len(given) > 2 and 0 in shape


def attempt(cx: Machine, call: ModelCall, shape: Shape) -> Trial:
    """Call the model. It leaves no trace, but on the watcher and on the count of steps."""
    kept, mark = (cx.faults, cx.handlers, cx.frame, cx.here), HEAP.mark()
    # The input has a place of its own, so that it is not taken for part of the call.
    cx.faults, cx.handlers, cx.here = [], [], Place(call.place.path, call.place.node)
    lost, facts = (cx.unfollowed, len(cx.bugs)), set(FACTS.table)
    try:
        args, pairs = _arguments(cx, call, shape)
        assert isinstance(args, tuple) and isinstance(pairs, tuple)
        cx.here = call.place
        raised, results = False, list[Value]()
        try:
            results = leaves(cx.call(call.model, args, dict(pairs)))
        except Stop as stop:
            raised = isinstance(stop, Thrown)
        outputs = [result for result in results if isinstance(result, Tensor)]
        shapes = [step.value for step in steps_behind(outputs)]
        is_whole = lost == (cx.unfollowed, len(cx.bugs))
        refused = (raised and is_whole) or any(not fault.warning for fault in cx.faults)
        # Some layers let an image shrink to nothing, which is of no more use than an error.
        refused = refused or any(_is_emptied(each, shape) for each in shapes)
        followed = is_whole and bool(outputs) and not any(fault.doubts for fault in cx.faults)
        followed = followed and None not in (*shapes, *[tensor.shape for tensor in outputs])
        followed = followed and not any(type(r) is Unknown and not r.kind for r in results)
        sizes = {
            s for each in shapes if isinstance(each, tuple) for s in each if isinstance(s, Sym)
        }
        assumed = {pair for pair in FACTS.table.items() if pair[0] not in facts}
        return Trial(
            refused,
            followed and not refused,
            tuple(map(simplify, shape)),
            next(iter(origins_of(tensors_in((args, pairs)))), None),
            outputs,
            [tuple(map(simplify, tensor.shape or ())) for tensor in outputs],
            frozenset(sizes | assumed),
        )
    finally:
        cx.faults, cx.handlers, cx.frame, cx.here = kept
        HEAP.undo(mark)
