"""Replaying the part of a graph that some outputs need, on real shapes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from dryfit.graphs.nodes import ancestors, detach
from dryfit.interpreter import Machine
from dryfit.interpreter.branches import doubting
from dryfit.interpreter.natives import substituted
from dryfit.interpreter.signals import Abandon
from dryfit.shapes.checks import Undecided
from dryfit.sizes import LENGTH, OPAQUE, Size, Sym, differ, kinds, simplify, symbol
from dryfit.values import Node, Tensor, Unknown, Value
from dryfit.values.conversions import as_tensor
from dryfit.values.joins import join_all
from dryfit.values.structures import leaves, map_tensors
from dryfit.values.tensors import EITHER, OpenAxes, next_serial


class Replay:
    """One run of a graph. While it is `cx.replay`, ops get real tensors in place of symbolic ones."""

    def __init__(self, cx: Machine, feeds: Sequence[tuple[Tensor, Value]], when: str) -> None:
        self.cx = cx
        self.outer = cx.replay
        self.when = when
        self.place = cx.here
        self.serial = next_serial()
        self.values = {(key.node, key.slot): detach(value) for key, value in feeds if key.node}
        self.fed = {node for node, _ in self.values}
        self.fresh: dict[Size, Size] = {}

    def real(self, tensor: Tensor) -> Value:
        node = tensor.node
        if node is None:
            return self._refreshed(tensor)
        if node.serial > self.serial:
            return tensor  # part of a graph that is being built during this run
        if (node, tensor.slot) not in self.values:
            for needed in ancestors([tensor], lambda t: (t.node, t.slot) in self.values):
                if any(source.node in self.fed for source in needed.inputs):
                    self.fed.add(needed)
                if needed in self.fed or self.outer is None:
                    self._evaluate(needed)
        if (node, tensor.slot) in self.values:
            return self.values[node, tensor.slot]
        if self.outer is not None and node not in self.fed:
            return self.outer.real(tensor)
        # An input that was not fed keeps its declared shape; a call that failed gives nothing.
        return tensor.copy() if node.callee is None else Tensor(None, kind=tensor.kind)

    def _refreshed(self, tensor: Tensor) -> Tensor:
        """A tensor that was cut off from the graph by an unknown call: its sizes hold for one run only."""
        shape = tensor.shape
        if tensor.extras or (
            shape is not None and not any(isinstance(size, Sym) for size in shape)
        ):
            return tensor

        def renewed(size: Size) -> Size:
            size = simplify(size)
            if not kinds(size) & {OPAQUE, LENGTH}:
                return size
            return self.fresh.setdefault(
                size, symbol(kind=LENGTH if LENGTH in kinds(size) else OPAQUE)
            )

        if shape is None:
            axes = OpenAxes({axis: renewed(size) for axis, size in tensor.axes.sizes.items()})
            copy = Tensor(None, tensor.dtype, kind=tensor.kind, axes=axes)
        else:
            copy = Tensor([renewed(size) for size in shape], tensor.dtype, kind=tensor.kind)
        copy.origin = tensor.origin
        return copy

    def _evaluate(self, node: Node) -> None:
        cx = self.cx
        fault = node.tags.get("fault")
        if fault is not None and not fault.surfaces:
            fault.surfaces.append((self.place, self.when))
        if node.callee is None or fault is not None:
            return
        here, replay = cx.here, cx.replay
        cx.here, cx.replay = node.place or here, self
        cx.surfaces.append((self.place, self.when))
        try:
            outputs = leaves(doubting(cx, node.doubt, lambda: self._call(node)))
        except Abandon:
            outputs = []
        finally:
            cx.surfaces.pop()
            cx.here, cx.replay = here, replay
        count = node.tags.get("outputs", 1)
        for slot in range(count):
            self.values.setdefault(
                (node, slot), outputs[slot] if len(outputs) == count else Unknown()
            )

    def _call(self, node: Node) -> Value:
        cx = self.cx
        args, kwargs = substituted(cx, node.args, node.kwargs, constants=True)
        if node.callee is EITHER:
            return join_all(args)
        cx.steps += 1
        result = cx.call(node.callee, args, kwargs)
        if cx.here.node in cx.tally.operations.get(cx.here.path, ()):
            cx.tally.observe(cx.here, [*args, *kwargs.values()], result, True)
        return result


@contextmanager
def replaying(cx: Machine, feeds: Sequence[tuple[Tensor, Value]], when: str) -> Iterator[Replay]:
    """Run a graph with these feeds. `when` tells the user at what step a fault in it shows."""
    replay = Replay(cx, [(key, _fed(key, value)) for key, value in feeds], when)
    cx.replay = replay
    try:
        yield replay
    finally:
        cx.replay = replay.outer


def replay(cx: Machine, outputs: Value, feeds: Sequence[tuple[Tensor, Value]], when: str) -> Value:
    with replaying(cx, feeds, when) as run:
        return map_tensors(run.real, outputs)


def _fed(key: Tensor, value: Value) -> Value:
    """What a source holds in a run. What is not known of the value is taken from the declaration."""
    try:
        tensor = as_tensor(value)
    except Undecided:
        tensor = Tensor(None)
    if tensor.shape is None and key.shape is not None:
        return key.copy()
    fed = tensor.copy()
    if key.shape is not None and len(key.shape) == len(fed.dims):
        # The first size is left as it is, since it may be that of a short last batch.
        pairs = list(zip(fed.dims, key.shape, strict=True))[1:]
        if any(isinstance(given, Sym) and isinstance(size, int) for given, size in pairs):
            sizes = [
                size if isinstance(size, int) and not differ(given, size) else given
                for given, size in pairs
            ]
            fed = fed.rearranged((fed.dims[0], *sizes))
            fed.origin = tensor.origin
    fed.kind, fed.dtype, fed.extras = key.kind, key.dtype or tensor.dtype, None
    return fed
