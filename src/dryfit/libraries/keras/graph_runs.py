"""Running a model's graph, and remembering the runs that cannot turn out otherwise."""

from __future__ import annotations

from dryfit.graphs.nodes import ancestors
from dryfit.graphs.replay import replay
from dryfit.interpreter import Machine
from dryfit.libraries.intrinsics.inspection import as_pair
from dryfit.libraries.registry import function
from dryfit.values import Bound, Class, Function, Instance, Node, Tensor, Value
from dryfit.values.containers import read
from dryfit.values.conversions import as_items
from dryfit.values.structures import leaves, map_tensors, tensors_in

_MODES = ("training", "vague", "symbolic")


@function("keras._engine.is_library_only")
def is_library_only(nest: Value) -> bool:
    """Whether using these values runs none of the program's own code, which may have effects."""
    pending, seen = [nest], set[int]()
    while pending:
        for leaf in leaves(pending.pop()):
            found = leaf.node if isinstance(leaf, Tensor) else leaf
            if id(found) in seen:
                continue
            seen.add(id(found))
            definition = found.cls if isinstance(found, Instance) else found
            if isinstance(definition, (Function, Class)) and not definition.module.library:
                return False
            if isinstance(found, Bound):
                pending += [found.function, found.receiver]
            elif isinstance(found, Node):
                pending += [found.callee, tuple(found.args), tuple(found.kwargs.values())]
            elif isinstance(found, Instance):
                cells = found.cells.items()
                pending += [read(value) for name, value in cells if name != "_symbolic_calls"]
    return True


def _key(cx: Machine, outputs: Value, feeds: list[tuple[Tensor, Value]]) -> object:
    """Equal for runs that give the same shapes, or `None`."""
    ends = leaves(outputs)
    given = [value for _, value in feeds if isinstance(value, Tensor) and value.shape]
    if len(given) < len(feeds) or not all(isinstance(end, Tensor) and end.node for end in ends):
        return None
    fed = {key.node for key, _ in feeds}
    graph = (id(outputs), *[(end.node, end.slot) for end in tensors_in(ends)], *fed)
    memory = cx.state("keras_runs")
    if graph not in memory:
        nodes = ancestors(tensors_in(ends), lambda tensor: tensor.node in fed)
        memory[graph] = all(node.callee for node in nodes) and is_library_only(outputs)
    if not memory[graph]:
        return None
    modes = [repr(cx.state("keras").get(name)) for name in _MODES]
    shapes = [(tensor.shape, tensor.dtype, tensor.top) for tensor in given]
    return (graph, cx.doubt(), bool(cx.handlers), *modes, *shapes)


@function("keras._engine.run_graph")
def run_graph(cx: Machine, outputs: Value, pairs: Value, when: str) -> Value:
    feeds = [(key, v) for key, v in map(as_pair, as_items(pairs)) if isinstance(key, Tensor)]
    key, memory = _key(cx, outputs, feeds), cx.state("keras_runs")
    if key is None or not feeds:
        return replay(cx, outputs, feeds, when)
    if key not in memory:
        faults = len(cx.faults)
        result = replay(cx, outputs, feeds, when)
        if len(cx.faults) == faults and all(isinstance(leaf, Tensor) for leaf in leaves(result)):
            memory[key] = tensors_in([result])
        return result
    remembered, rows = iter(memory[key]), tensors_in([feeds[0][1]])[0].dims[0]

    def again(_: Tensor) -> Tensor:
        """The remembered output, whose rows come from this batch."""
        tensor: Tensor = next(remembered)
        if not tensor.shape or tensor.shape[0] != rows:
            return tensor.copy()
        result = Tensor((rows, *tensor.shape[1:]), tensor.dtype, kind=tensor.kind)
        result.origin = tensor.origin
        return result

    return map_tensors(again, outputs)
