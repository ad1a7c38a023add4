"""The named tensors that a saved graph brings back when it is imported."""

from __future__ import annotations

from dryfit.graphs.nodes import source
from dryfit.interpreter import Machine
from dryfit.libraries.common import saved
from dryfit.libraries.common.files import path_text
from dryfit.libraries.common.tf_saved import any_step
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Pattern, show
from dryfit.sizes import Origin
from dryfit.sizes.origins import NOTE
from dryfit.values import DictValue, ListValue, Tensor, Value
from dryfit.values.conversions import as_pattern, static_size
from dryfit.values.host import from_host


class _Graph(dict[str, tuple[bool, str | None, Pattern | None]]):
    """By a tensor's name: whether it is a variable, its dtype and its declared shape."""

    # The names of the members, for the collections that hold only placeholders.
    collections: tuple[tuple[Value, tuple[str, ...]], ...] = ()


def _read(path: str) -> _Graph:
    from dryfit.datafiles.meta_graphs import read_meta_graph

    return _Graph(read_meta_graph(path))


def _described(tensors: DictValue, with_variables: bool) -> _Graph:
    graph = _Graph()
    for name, tensor in tensors.entries():
        if isinstance(name, str) and isinstance(tensor, Tensor) and tensor.shape is not None:
            is_variable = tensor.kind == "tf.Variable"
            is_placeholder = tensor.node is not None and tensor.node.callee is None
            if with_variables if is_variable else is_placeholder:
                graph[name] = (is_variable, tensor.dtype, tuple(map(static_size, tensor.shape)))
    return graph


@function("tf.internal.save_graph")
def save_graph(
    cx: Machine, prefix: Value, tensors: DictValue, collections: DictValue, with_variables: Value
) -> None:
    graph, text = _described(tensors, with_variables is True), path_text(prefix)
    names = {id(tensors.get(name)): name for name, entry in graph.items() if not entry[0]}
    for key, members in collections.entries():
        items = members.items if isinstance(members, ListValue) else None
        if items and all(id(item) in names for item in items):
            graph.collections += ((key, tuple([names[id(item)] for item in items])),)
    for start in () if text is None else (text, any_step(text)):
        saved.remember(cx, start + ".meta", graph, ("graph", *graph.items(), graph.collections))


def _tensors_of(cx: Machine, graph: _Graph, label: str, scope: str = "") -> DictValue:
    found: list[tuple[Value, Value]] = []
    for name, (is_variable, dtype, shape) in graph.items():
        text = f"{label} declares '{name}' with shape {show(shape)}"
        if shape is not None and all(size is None or type(size) is int for size in shape):
            shape = as_pattern(from_host(shape, Origin(NOTE, cx.here, (), text)))
        kind = "tf.Variable" if is_variable else "tf.Tensor"
        tensor = source(cx, shape, dtype, kind, {"name": scope + name})
        found.append((scope + name, tensor.copy() if is_variable else tensor))
    return DictValue(found)


@function("tf.internal.imported_tensors")
def imported_tensors(cx: Machine, path: Value) -> Value:
    """The variables and placeholders, by name."""
    return _tensors_of(cx, saved.recall(cx, path, _Graph, _read) or _Graph(), saved.label_of(path))


@function("tf.internal.imported_collections")
def imported_collections(cx: Machine, path: Value, tensors: DictValue) -> Value:
    graph = saved.recall(cx, path, _Graph, _read) or _Graph()
    return DictValue([(key, tuple(map(tensors.get, names))) for key, names in graph.collections])


@function("tf.internal.placeholders_in")
def placeholders_in(cx: Machine, tensors: DictValue, scope: str) -> Value:
    """New placeholders like those among a graph's named tensors."""
    return _tensors_of(cx, _described(tensors, False), "the graph", scope)
