"""The bodies of graph loops and conditionals, which are traced once and hung on a node."""

from __future__ import annotations

from typing import NamedTuple

from dryfit.findings.faults import CERTAIN, POSSIBLE
from dryfit.graphs.nodes import ancestors
from dryfit.interpreter import Machine
from dryfit.interpreter.branches import doubting
from dryfit.interpreter.natives import recorded
from dryfit.interpreter.signals import Stop
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Undecided
from dryfit.sizes import Origin, origin_of, origins_of
from dryfit.values import HEAP, Bound, Function, Node, Tensor, Value
from dryfit.values.structures import leaves, map_leaves, tensors_in
from dryfit.values.tensors import next_serial


class Body(NamedTuple):
    """What a node's "body" tag holds. The body's own nodes are those made after `mark`."""

    outputs: list[Tensor]
    mark: int
    version_1_loop: bool

    def nodes(self) -> list[Node]:
        return ancestors(self.outputs, self._is_outside)

    def captured(self) -> list[Tensor]:
        used = [*self.outputs, *[tensor for node in self.nodes() for tensor in node.inputs]]
        return [tensor for tensor in used if self._is_outside(tensor)]

    def _is_outside(self, tensor: Tensor) -> bool:
        return tensor.node is not None and tensor.node.serial < self.mark


def version_1_loops(cx: Machine) -> dict[Origin, Node]:
    """The loops by the origins of their results. A Keras layer's node hides those inside it."""
    found: dict[Origin, Node] = cx.state("traces").setdefault("loops", {})
    return found


@function("tf.internal.graph_mark")
def graph_mark() -> int:
    return next_serial()


@function("tf.internal.stand_ins")
def stand_ins(cx: Machine, nest: Value, originals: Value) -> Value:
    """The nest as the sources of a body, each fed by its counterpart in `originals`."""
    counterparts = iter(leaves(originals))

    def stand_in(leaf: Value) -> Value:
        original = next(counterparts, None)
        if not isinstance(leaf, Tensor):
            return leaf
        source = leaf.copy()
        source.node = Node(None, place=cx.here)
        source.node.tags["stands for"] = original
        return source

    return map_leaves(stand_in, nest)


@function("tf.internal.record_body")
def record_body(
    cx: Machine,
    result: Value,
    callee: Value,
    args: Value,
    outputs: Value,
    mark: int,
    version_1_loop: bool = False,
) -> Value:
    """`result` as the outputs of `callee(*args)`, which also needs what the body closes over."""
    body = Body(tensors_in([outputs]), mark, version_1_loop)
    sources = [tensor for tensor in tensors_in([args]) if tensor.node] + body.captured()
    assert isinstance(args, tuple)
    result = recorded(cx, callee, args, {}, sources, result)
    for tensor in tensors_in([result])[:1]:
        assert tensor.node is not None
        tensor.node.tags["body"] = body
        if version_1_loop:
            origins = origins_of(tensors_in([result]))
            version_1_loops(cx).update(dict.fromkeys(origins, tensor.node))
    return result


@function("tf.internal.made_inside")
def made_inside(value: Value, entry: Value) -> bool:
    """Whether a tensor was computed during the user's call that made `entry`."""
    made, entered = origin_of(value), origin_of(entry)
    if not isinstance(value, Tensor) or not value.kind.startswith("tf."):
        return False
    if made is None or made.place is None or entered is None or entered.place is None:
        return False
    return any(place.node is entered.place.node for place in made.place.callers())


@function("tf.internal.parameter_names")
def parameter_names(callee: Value) -> tuple[str, ...]:
    """The parameters of a function or method that may be passed by name."""
    found = callee.function if isinstance(callee, Bound) else callee
    if not isinstance(found, Function) or found.node.args.kwarg is not None:
        raise Undecided
    parameters = found.node.args.args + found.node.args.kwonlyargs
    return tuple([parameter.arg for parameter in parameters[found is not callee :]])


@function("tf.internal.is_certain")
def is_certain(cx: Machine) -> bool:
    """Whether no undecided test of configuration, type or shape leads here."""
    return cx.doubt() == CERTAIN


@function("tf.internal.outcome")
def outcome(cx: Machine, predicate: Value) -> bool | None:
    """The truth of a predicate, or `None` if that is not known."""
    test = cx.truth(predicate)
    return test if isinstance(test, bool) else None


@function("tf.internal.choose")
def choose(cx: Machine, predicate: Value, yes: Value, no: Value) -> Value:
    """`yes() if predicate else no()`, with the doubt that the same test has in the user's code."""
    test = cx.truth(predicate)
    doubt = CERTAIN if isinstance(test, bool) or test.data else POSSIBLE
    return cx.branch(test, lambda: cx.call(yes), lambda: cx.call(no), doubt)


@function("tf.internal.possibly")
def possibly(cx: Machine, action: Value) -> Value:
    """Call; the faults on the way are warnings."""
    return doubting(cx, POSSIBLE, lambda: cx.call(action))


@function("tf.internal.first_error")
def first_error(cx: Machine, action: Value, *args: Value) -> str | None:
    """Try a call and take it back. Gives the line and message of its first error, if it has one."""
    mark, count, frame = HEAP.mark(), len(cx.faults), cx.frame
    handlers, cx.handlers = cx.handlers, []
    try:
        cx.call(action, args)
    except Stop:
        cx.frame = frame
    finally:
        cx.handlers = handlers
    HEAP.undo(mark)
    errors = [fault for fault in cx.faults[count:] if not fault.warning]
    del cx.faults[count:]
    return f"line {errors[0].place.node.lineno}: {errors[0].mismatch.message}" if errors else None
