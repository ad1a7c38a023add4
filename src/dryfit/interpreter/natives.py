"""Calling a native model: report what it refuses, and give its tensors origins and graph nodes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dryfit.shapes.checks import WARNINGS, Mismatch, Undecided
from dryfit.sizes import Origin, Place, Size, Sym, origin_of, origins_of, traced
from dryfit.sizes.origins import DERIVED, INSERTED, OPERATION
from dryfit.sizes.polynomial import lone_symbol
from dryfit.values import Native, Node, Tensor, Unknown, Value
from dryfit.values.conversions import PLAIN
from dryfit.values.structures import map_leaves, map_tensors, tensors_in

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine


def call_native(
    cx: Machine, native: Native, args: Sequence[Value], kwargs: dict[str, Value]
) -> Value:
    operands: list[Tensor] = []
    if native.operation:
        operands = tensors_in((*args, *kwargs.values()))
        if cx.replay is not None and any(tensor.node for tensor in operands):
            args, kwargs = substituted(cx, args, kwargs)
            operands = tensors_in((*args, *kwargs.values()))
    here, warnings = cx.here, len(WARNINGS)
    try:
        result = native.run(cx, args, kwargs)
    except Undecided:
        result = Unknown(native.name + "()")
    except Mismatch as mismatch:
        del WARNINGS[warnings:]
        cx.here = here
        return _refused(cx, native, mismatch, operands or tensors_in((*args, *kwargs.values())))
    except (RecursionError, MemoryError):
        raise
    except Exception as bug:  # one model's bug loses one call's shape, not the run
        bug.add_note(f"in the model of {native.name}, at {here.path}:{here.node.lineno}")
        cx.bugs.append(bug)
        result = Unknown()
    cx.here = here
    while len(WARNINGS) > warnings:
        cx.warn(WARNINGS.pop(warnings), operands or tensors_in(args))
    if not native.operation:
        fresh = isinstance(result, Tensor) and result.origin is None and result.node is None
        return stamp(cx, result, native.makes) if fresh else result
    result = stamp(cx, result, native.makes, operands, native.name)
    sources = [tensor for tensor in operands if tensor.node is not None]
    return recorded(cx, native, args, kwargs, sources, result) if sources else result


def substituted(
    cx: Machine, args: Sequence[Value], kwargs: dict[str, Value], constants: bool = False
) -> tuple[list[Value], dict[str, Value]]:
    """Arguments with the running replay's real tensors in place of symbolic ones."""
    replay = cx.replay
    assert replay is not None

    def real(value: Value) -> Value:
        return map_tensors(lambda t: replay.real(t) if constants or t.node else t, value)

    return [real(arg) for arg in args], {name: real(arg) for name, arg in kwargs.items()}


def _refused(cx: Machine, native: Native, mismatch: Mismatch, operands: list[Tensor]) -> Value:
    sources = [tensor for tensor in operands if tensor.node is not None]
    late = mismatch.late and cx.replay is None and (bool(sources) or cx.world.builds_graph())
    fault = cx.fail(mismatch, operands, native.makes, go_on=late)
    if not late:
        return Unknown()
    # The graph carries the fault, so that the step which trips over it can be named.
    result = Tensor(None, kind=native.makes)
    result.node = Node(Unknown(), (), None, sources, cx.here)
    result.node.tags["fault"] = fault
    return result


def recorded(
    cx: Machine,
    callee: Value,
    args: Sequence[Value],
    kwargs: dict[str, Value],
    sources: Sequence[Tensor],
    result: Value,
) -> Value:
    """The result of a call on symbolic tensors, as the outputs of a new graph node."""

    def frozen(value: Value) -> Value:
        return map_leaves(lambda leaf: leaf, value)

    keywords = {name: frozen(arg) for name, arg in kwargs.items()}
    node = Node(callee, [frozen(arg) for arg in args], keywords, sources, cx.here, cx.doubt())
    slot = -1

    def output(leaf: Value) -> Value:
        nonlocal slot
        slot += 1
        if isinstance(leaf, Tensor):
            leaf = leaf.copy()
            leaf.node, leaf.slot = node, slot
        return leaf

    outputs = map_leaves(output, result)
    node.tags["outputs"] = slot + 1
    return outputs


def stamp(
    cx: Machine, result: Value, kind: str, operands: Sequence[Tensor] = (), name: str = ""
) -> Value:
    """Give the tensors in a result their kind, and note that they and their new sizes began here."""
    parents = origins_of(operands)
    kept = {id(origin_of(size)) for t in operands for size in (*(t.shape or ()), *(t.values or ()))}
    kept.discard(id(None))
    place = cx.here

    def sizes(found: Sequence[Size]) -> list[Size]:
        return [size if id(origin_of(size)) in kept else _made_at(place, size) for size in found]

    def stamped(tensor: Tensor) -> Tensor:
        cx.stamped += 1
        shape = tensor.shape
        new = Tensor(
            None if shape is None else sizes(shape), tensor.dtype, top=tensor.top, kind=kind
        )
        for size in shape or ():
            if type(size) is Sym and (found := lone_symbol(size)) is not None:
                found.may_vanish = False
        if shape is None:
            new = tensor.like()
            new.kind = kind
        if tensor.values is not None:
            new.values = tuple(sizes(tensor.values))
        if tensor.origin is None:
            new.extras = tensor.extras
            new.kind = kind if tensor.kind in ("", PLAIN) else tensor.kind
        new.origin = Origin(OPERATION, place, parents, name, new.shape)
        return new

    return stamped(result) if isinstance(result, Tensor) else map_tensors(stamped, result)


def _made_at(place: Place, size: Size) -> Size:
    origin = origin_of(size)
    value = traced(size, None)
    if origin is None or origin.kind == DERIVED:
        return traced(size, Origin(OPERATION, place, origin.parents if origin else (), "", value))
    if origin.place is None:
        return traced(size, Origin(origin.kind, place, origin.parents, origin.text, value))
    if origin.place is place or origin.kind == INSERTED:
        return size
    return traced(size, Origin(OPERATION, place, (origin,), "", value))
