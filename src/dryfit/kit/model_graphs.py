"""The part of a model's graph that some tensors need, followed through nested models.

Keras has no public way to read a graph. The private attributes that this takes are all used here.
"""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import keras

T = TypeVar("T")
Node = Any  # one call of a layer or an operation
Tap = tuple[tuple[Node, ...], int]  # the calls of nested models that lead to a tensor, and its id


def graph_of(layer: Any) -> Any:
    """The Functional model that `layer` runs, or None if it runs code of its own."""
    if not isinstance(layer, keras.Model) or not is_from_keras(type(layer).call):
        return None
    if isinstance(layer, keras.Sequential):
        return layer._functional
    return layer if isinstance(layer, keras.Function) else None


def is_from_keras(definition: Any) -> bool:
    return bool(definition.__module__.startswith("keras."))


def layers_in(operation: Any) -> list[Any]:
    """A layer and all that it holds."""
    return operation._flatten_layers() if isinstance(operation, keras.Layer) else [operation]


def arguments(node: Node, tensors: Sequence[Any]) -> tuple[Any, Any]:
    """The positional and keyword arguments of a call, with other tensors in them."""
    args, kwargs = node.arguments.fill_in(
        dict(zip(map(id, node.input_tensors), tensors, strict=True))
    )
    return args, kwargs


class Graph:
    """A model's calls in order. Only those that lead to a tensor in `taps` are followed."""

    def __init__(self, model: Any, prefix: str = "", known: dict[int, Graph] | None = None) -> None:
        functional = graph_of(model)
        self.model, self.prefix = model, prefix
        self.inputs, self.input_nest = functional.inputs, functional._inputs_struct
        self.outputs, self.output_nest = functional.outputs, functional._outputs_struct
        by_depth = functional._nodes_by_depth
        self.nodes = [node for depth in sorted(by_depth, reverse=True) for node in by_depth[depth]]
        self.taps: list[Tap] = []
        self.nested: dict[Node, Graph] = {}
        self._makers = {id(tensor): node for node in self.nodes for tensor in node.outputs}
        self._needed: set[Node] = set()
        known = {} if known is None else known
        for node in self.nodes:
            if graph_of(inner := node.operation) is not None:
                if id(inner) not in known:
                    known[id(inner)] = Graph(inner, f"{prefix}{inner.name}/", known)
                self.nested[node] = known[id(inner)]

    def find(self, name: str) -> list[Tap]:
        """What the layer of this name, or of this path through nested models, gives in each call."""
        calls = list(self._calls())
        paths = list(dict.fromkeys(path for path, _ in calls))
        found = [name] if name in paths else [path for path in paths if path.endswith(f"/{name}")]
        if len(found) > 1:
            raise ValueError(f"several layers are named {name!r}: choose from {_listed(found)}")
        if not found:
            names = list(dict.fromkeys([*paths, *(path.rpartition("/")[2] for path in paths)]))
            nearest = difflib.get_close_matches(name, names, cutoff=0)
            raise ValueError(
                f"{self.model.name!r} has no layer named {name!r}; the nearest are {_listed(nearest)}"
            )
        return [tap for path, tap in calls if path == found[0]]

    def _calls(self) -> Iterator[tuple[str, Tap]]:
        for node in sorted(self.nodes, key=lambda node: node.operation._inbound_nodes.index(node)):
            name = node.operation.name
            for tensor in node.outputs:
                yield name, ((), id(tensor))
            if node in self.nested:
                for path, (calls, tensor) in self.nested[node]._calls():
                    yield f"{name}/{path}", ((node, *calls), tensor)

    def tap(self, tap: Tap) -> None:
        """Make a tensor one of the results."""
        if tap in self.taps:
            return
        own = [((), id(tensor)) for tensor in self.outputs]
        self.taps.append(tap)
        self.taps.sort(key=lambda tap: own.index(tap) if tap in own else len(own))
        pending = [tap]
        while pending:
            calls, tensor = pending.pop()
            node = calls[0] if calls else self._makers.get(tensor)
            if node is None or node.is_input:
                continue
            if calls:
                self.nested[node].tap((calls[1:], tensor))
            elif node in self.nested:
                inner = self.nested[node]
                inner.tap(((), id(inner.outputs[list(map(id, node.outputs)).index(tensor)])))
            if node not in self._needed:
                self._needed.add(node)
                pending += [((), id(tensor)) for tensor in node.input_tensors]

    def run(
        self,
        inputs: Sequence[T],
        step: Callable[[Node, list[T], str], list[T]],
        enter: Callable[[Graph, Node, list[T]], list[T]] | None = None,
    ) -> list[T]:
        """A value for each tap. `step(node, values, path)` stands for each call.

        `enter(graph, node, values)` stands for a nested model, which by default is stepped through.
        """
        values: dict[Tap, T] = {
            ((), id(tensor)): value for tensor, value in zip(self.inputs, inputs, strict=True)
        }
        for node in self.nodes:
            if node not in self._needed:
                continue
            given = [values[(), id(tensor)] for tensor in node.input_tensors]
            if (inner := self.nested.get(node)) is None:
                results = step(node, given, self.prefix + node.operation.name)
                values.update(zip([((), id(t)) for t in node.outputs], results, strict=True))
                continue
            if enter is None:
                results = inner.run(given[: len(inner.inputs)], step)  # masks come after these
            else:
                results = enter(inner, node, given)
            for (calls, tensor), value in zip(inner.taps, results, strict=True):
                values[(node, *calls), tensor] = value
            for outer, own in zip(node.outputs, inner.outputs, strict=True):
                if ((node,), id(own)) in values:
                    values[(), id(outer)] = values[(node,), id(own)]
        return [values[tap] for tap in self.taps]

    def remade(self, inputs: Sequence[Any], outputs: Any) -> Any:
        """A model like this one, between other tensors."""
        nest = keras.tree.pack_sequence_as(self.input_nest, inputs)
        model = keras.Model(nest, outputs, name=self.model.name)
        model._trainable = self.model.trainable  # the setter would change the shared layers too
        return model


def input_like(tensor: Any, shape: Sequence[int | None]) -> Any:
    layer = tensor._keras_history.operation
    return keras.Input(
        batch_shape=tuple(shape),
        dtype=tensor.dtype,
        sparse=tensor.sparse,
        name=layer.name,
        optional=layer.optional,
    )


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names))
