"""What a layer holds and what it is called, and which layers make up a model's graph."""

from __future__ import annotations

import re

from dryfit.interpreter import Machine
from dryfit.libraries.registry import function
from dryfit.values import MISSING, Bound, Instance, ListValue, Node, Tensor, Unknown, Value
from dryfit.values.containers import is_open, read
from dryfit.values.scalars import External, unknown_text
from dryfit.values.structures import leaves, tensors_in

_WORD_START = re.compile(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])")
# The engine's own attributes, which hold no weights of the layer's.
_UNTRACKED = frozenset({
    "name", "built", "_trainable", "dtype", "input_spec", "optimizer", "loss", "history", "inputs",
    "outputs", "_symbolic_calls", "_symbolic_losses", "_initial_weights", "_batch_input_shape",
    "_example_shape", "_family", "_image", "_given", "_last", "_compiled", "_stack", "_listed",
    "_weights_settled", "_made_under", "_input_nest", "_output_nest",
    "_made_weights", "supports_masking", "_traced", "_runs_eagerly", "_earlier_rows",
})  # fmt: skip


@function("keras._engine.automatic_name")
def automatic_name(cx: Machine, stem: str) -> Value:
    lower = cx.profile.has("keras-names-in-lower-case")
    stem = (stem if lower else _WORD_START.sub("_", stem)).lower()
    return _numbered(cx, stem, cx.profile.has("keras-names-count-from-one"))


def _numbered(cx: Machine, stem: str, from_one: bool) -> Value:
    counts = cx.state("keras_names")
    count = read(counts.get(stem, 0))
    if not isinstance(count, int):
        return unknown_text()
    counts.put(stem, count + 1)
    count += from_one
    return f"{stem}_{count}" if count else stem


@function("keras.backend.reset_uids")
def reset_uids(cx: Machine) -> None:
    counts = cx.state("keras_names")
    for stem in list(counts):
        counts.put(stem, 0)


@function("keras._engine.is_keras_layer")
def is_layer(value: Value) -> bool:
    return isinstance(value, Instance) and value.cls.lookup("_is_keras_layer") is True


def _held(layer: Instance) -> list[Value]:
    values = [read(value) for name, value in layer.cells.items() if name not in _UNTRACKED]
    return list({id(leaf): leaf for leaf in leaves(tuple(values))}.values())


@function("keras._engine.distinct")
def distinct(values: Value) -> Value:
    return ListValue({id(leaf): leaf for leaf in leaves(values)}.values())


@function("keras._engine.held_layers")
def held_layers(layer: Instance) -> Value:
    return ListValue([found for found in _held(layer) if is_layer(found) and found is not layer])


@function("keras._engine.held_variables")
def held_variables(layer: Instance) -> Value:
    return ListValue([t for t in tensors_in(_held(layer)) if t.kind == "tf.Variable"])


@function("keras._engine.weights_where")
def weights_where(cx: Machine, layer: Instance, trainable: bool) -> Value:
    """The weights of a layer and of those in it that are trained, or that are not."""
    found: list[Value] = []
    pending, seen = [(layer, False)], set[Instance]()
    while pending:
        current, frozen = pending.pop()
        if current in seen:
            continue
        seen.add(current)
        frozen = frozen or read(current.cells.get("_trainable")) is False
        held = _held(current)
        own = tensors_in([read(current.cells.get("_made_weights")), *held])
        for weight in own:
            fixed = frozen or (weight.extras or {}).get("trainable") is False
            if weight.kind == "tf.Variable" and fixed != trainable:
                found.append(weight)
        if current.cls.lookup("_kind") is not MISSING:
            held = leaves(cx.call_method(current, "_sublayers"))
        inner = [item for item in held if isinstance(item, Instance) and is_layer(item)]
        pending += [(item, frozen) for item in inner[::-1]]
    return distinct(tuple(found))


@function("keras._engine.holds_unknown")
def holds_unknown(layer: Instance) -> bool:
    """Whether an attribute of a user's layer may be a layer or a variable that was not followed."""
    if layer.cls.module.library:
        return False
    vague = [
        found
        for found in _held(layer)
        if (isinstance(found, Unknown) and not found.kind and not isinstance(found, External))
        or (isinstance(found, Instance) and found.cls.lookup("_is_keras_layer") is False)
    ]
    return bool(vague or layer.cls.foreign) or is_open(layer.cells)


def _layer_of(tensor: Tensor) -> Value:
    assert tensor.node is not None
    callee = tensor.node.callee
    if isinstance(callee, Bound) and is_layer(callee.receiver):
        return callee.receiver
    history = (tensor.extras or {}).get("_keras_history")
    return history[0] if callee is None and isinstance(history, tuple) else None


@function("keras._engine.graph_layers")
def graph_layers(cx: Machine, inputs: Value, outputs: Value) -> Value:
    """(layers, whether that is all of them, whether plain ops lie between them).

    Those farthest from the outputs come first; ties keep the order in which a walk back meets them.
    """
    memory, key = cx.state("keras_graphs"), tuple(leaves((inputs, outputs)))
    if key not in memory:
        memory[key] = _walk(inputs, outputs)
    layers, complete, has_ops = memory[key]
    return ListValue(layers), complete, has_ops


def _walk(inputs: Value, outputs: Value) -> tuple[list[Value], bool, bool]:
    ends = {tensor.node for tensor in tensors_in([inputs])}
    complete = all(isinstance(leaf, Tensor) and leaf.node for leaf in leaves((inputs, outputs)))
    owners: dict[Node, Value] = {}
    pending = tensors_in([outputs, inputs])[::-1]
    while pending:
        tensor = pending.pop()
        node = tensor.node
        if node is not None and node not in owners:
            owners[node] = _layer_of(tensor)
            if node not in ends:
                pending += node.inputs[::-1]
                given = leaves(node.args[0]) if node.args and owners[node] else []
                complete &= all(isinstance(leaf, Tensor) and leaf.node for leaf in given)
                complete &= not any(isinstance(leaf, Unknown) for leaf in leaves(tuple(node.args)))
    depths: dict[object, int] = {}
    for node in sorted(owners, key=lambda found: -found.serial):
        owner = owners[node] or node
        depths[owner] = depths[node] = max(depths.get(node, 0), depths.get(owner, 0))
        for source in node.inputs:
            depths[source.node] = max(depths.get(source.node, 0), depths[node] + 1)
    layers = list(dict.fromkeys(owner for owner in owners.values() if owner is not None))
    layers.sort(key=lambda layer: -depths[layer])
    return layers, complete, None in owners.values()


@function("keras._engine.producer_name")
def producer_name(tensor: Value) -> Value:
    """The name of the layer that made a symbolic tensor, or `None`."""
    layer = _layer_of(tensor) if isinstance(tensor, Tensor) and tensor.node else None
    name = read(layer.cells.get("name")) if isinstance(layer, Instance) else None
    return name if isinstance(name, str) else None


@function("keras._engine.producer")
def producer(tensor: Value) -> Value:
    return _layer_of(tensor) if isinstance(tensor, Tensor) and tensor.node else None


@function("keras._engine.input_name")
def input_name(cx: Machine) -> Value:
    if cx.profile.has("keras-inputs-named-as-layers"):
        return automatic_name(cx, "InputLayer")
    return _numbered(cx, "input", True)
