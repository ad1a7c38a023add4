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
from dryfit.values import DictValue, Tensor, Value
from dryfit.values.conversions import as_pattern, static_size
from dryfit.values.host import from_host


class _Graph(dict[str, tuple[bool, str | None, Pattern | None]]):
    """By a tensor's name: whether it is a variable, its dtype and its declared shape."""


def _read(path: str) -> _Graph:
    from dryfit.datafiles.meta_graphs import read_meta_graph

    return _Graph(read_meta_graph(path))


@function("tf.internal.save_graph")
def save_graph(cx: Machine, prefix: Value, tensors: DictValue, with_variables: Value) -> None:
    graph, text = _Graph(), path_text(prefix)
    for name, tensor in tensors.entries():
        if isinstance(name, str) and isinstance(tensor, Tensor) and tensor.shape is not None:
            is_variable = tensor.kind == "tf.Variable"
            is_placeholder = tensor.node is not None and tensor.node.callee is None
            if with_variables is True if is_variable else is_placeholder:
                graph[name] = (is_variable, tensor.dtype, tuple(map(static_size, tensor.shape)))
    for start in () if text is None else (text, any_step(text)):
        saved.remember(cx, start + ".meta", graph, ("graph", *graph.items()))


@function("tf.internal.imported_tensors")
def imported_tensors(cx: Machine, path: Value) -> Value:
    """The variables and placeholders, by name."""
    found: list[tuple[Value, Value]] = []
    graph = saved.recall(cx, path, _Graph, _read) or _Graph()
    for name, (is_variable, dtype, shape) in graph.items():
        text = f"{saved.label_of(path)} declares '{name}' with shape {show(shape)}"
        if shape is not None and all(size is None or type(size) is int for size in shape):
            shape = as_pattern(from_host(shape, Origin(NOTE, cx.here, (), text)))
        tensor = source(
            cx, shape, dtype, "tf.Variable" if is_variable else "tf.Tensor", {"name": name}
        )
        found.append((name, tensor.copy() if is_variable else tensor))
    return DictValue(found)
