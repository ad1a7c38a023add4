"""Making and walking graphs. The interpreter records an op by itself when an operand is symbolic."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from dryfit.interpreter import Machine
from dryfit.shapes.checks import Pattern
from dryfit.sizes import DYNAMIC, symbol
from dryfit.values import Node, Tensor, Value
from dryfit.values.structures import map_tensors


def source(
    cx: Machine, pattern: Pattern | None, dtype: str | None, kind: str, extras: dict[str, Value]
) -> Tensor:
    """A symbolic tensor that a run must feed. Each `None` becomes a size that only the run decides."""
    shape = (
        None if pattern is None else [symbol("None", DYNAMIC) if s is None else s for s in pattern]
    )
    tensor = cx.stamp(Tensor(shape, dtype, extras=extras or None), kind)
    assert isinstance(tensor, Tensor)
    tensor.node = Node(None, place=cx.here)
    return tensor


def detach(value: Value) -> Value:
    """The nest with plain tensors in place of symbolic ones, so that ops on it are not recorded."""
    return map_tensors(lambda tensor: tensor.copy() if tensor.node else tensor, value)


def ancestors(
    tensors: Iterable[Tensor], stop: Callable[[Tensor], bool] = lambda tensor: False
) -> list[Node]:
    """The nodes that the tensors need, in the order in which they were made."""
    found: set[Node] = set()
    pending = list(tensors)
    while pending:
        tensor = pending.pop()
        node = tensor.node
        if node is not None and node not in found and not stop(tensor):
            found.add(node)
            pending += node.inputs
    return sorted(found, key=lambda node: node.serial)


def surface_faults(cx: Machine, nodes: Iterable[Node], when: str) -> None:
    """Say that the late faults among these nodes show here, unless an earlier step trips over them."""
    for node in nodes:
        fault = node.tags.get("fault")
        if fault is not None and not fault.surfaces:
            fault.surfaces.append((cx.here, when))
