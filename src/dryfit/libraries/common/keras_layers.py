"""What saving needs to know of the layers and models that the Keras prelude makes."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.shapes.checks import Undecided
from dryfit.values import Instance, Tensor, Value, heap
from dryfit.values.containers import read
from dryfit.values.conversions import as_items


def is_layer(value: Value) -> bool:
    return isinstance(value, Instance) and value.cls.lookup("_is_keras_layer") is True


def is_model(layer: Instance) -> bool:
    return any(cls.name == "Saving" and cls.module.library for cls in layer.cls.mro)


def is_graph_model(cx: Machine, layer: Instance) -> bool:
    return is_model(layer) and cx.get_attribute(layer, "_kind") in ("functional", "sequential")


def is_built_in(layer: Instance) -> bool:
    return layer.cls.module.library


def _instances(value: Value) -> list[Instance]:
    items = as_items(value)
    found = [item for item in items if isinstance(item, Instance) and is_layer(item)]
    if len(found) < len(items):
        raise Undecided
    return found


def layers_of(cx: Machine, model: Instance) -> list[Instance]:
    """All of a model's layers, in Keras's order. Raises `Undecided` if there may be others."""
    if cx.get_attribute(model, "_escaped") is not False or model.cls.foreign:
        raise Undecided
    if not is_graph_model(cx, model) and cx.call_method(model, "_weights_known") is not True:
        raise Undecided
    return _instances(cx.get_attribute(model, "layers"))


def _variables(value: Value) -> list[Tensor] | None:
    try:
        items = as_items(value)
    except Undecided:
        return None
    found = [item for item in items if isinstance(item, Tensor) and item.shape is not None]
    return found if len(found) == len(items) else None


def own_weights(cx: Machine, layer: Instance) -> list[Tensor] | None:
    """The weights that belong to no sublayer, the trainable ones first."""
    found = _variables(cx.call_method(layer, "_own_weights"))
    return found and sorted(found, key=lambda w: (w.extras or {}).get("trainable") is False)


def all_weights(cx: Machine, layer: Instance) -> list[Tensor] | None:
    """The weights of a layer and its sublayers, or `None` if they are not all known."""
    # A training loop saves many times, and a layer that is built keeps its weights.
    settled = cx.state("layer_weights", heap.FACTS)
    if layer in settled:
        return _variables(settled[layer])
    if layer.cls.foreign or cx.call_method(layer, "_weights_known") is not True:
        return None
    weights = cx.call_method(layer, "_all_weights")
    if not is_model(layer):
        settled.put(layer, weights)
    return _variables(weights)


def short_name(weight: Tensor) -> str:
    name = (weight.extras or {}).get("name")
    return name.rpartition("/")[2].partition(":")[0] if isinstance(name, str) else ""


def attributes_of(instance: Instance) -> dict[str, Value]:
    return {name: read(item) for name, item in instance.cells.items() if isinstance(name, str)}
