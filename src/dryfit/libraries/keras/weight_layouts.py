"""How a model's weights are laid out in Keras's two HDF5 formats."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dryfit.interpreter import Machine
from dryfit.libraries.common import keras_layers as keras
from dryfit.shapes.checks import Shape, Undecided
from dryfit.values import MISSING, DictValue, Function, Instance, ListValue, Tensor, Value
from dryfit.values.conversions import as_items

_DEEPEST = 12


class Part(NamedTuple):
    """A layer, with the weights that are stored for it, or `None` if they are not known.

    A `whole` part includes its sublayers' weights, in an order that is not relied on.
    """

    layer: Instance
    name: Value
    weights: Sequence[Tensor] | None
    whole: bool = True

    @property
    def shapes(self) -> tuple[Shape, ...] | None:
        return None if self.weights is None else tuple([w.dims for w in self.weights])


def _part(cx: Machine, layer: Instance, whole: bool = True) -> Part:
    weights = keras.all_weights(cx, layer)
    if weights is not None and not whole:
        weights = keras.own_weights(cx, layer)
    return Part(layer, cx.get_attribute(layer, "name"), weights, whole)


def in_order(cx: Machine, model: Instance) -> list[Part]:
    """The older format: one part for each of the model's layers."""
    layers = keras.layers_of(cx, model)
    if cx.profile.has("keras-first-weights"):
        if any(keras.is_model(layer) or layer.cls.name == "Merge" for layer in layers):
            raise Undecided
    return [_part(cx, layer) for layer in layers]


def by_path(cx: Machine, model: Instance) -> list[tuple[str, Part]]:
    """The newer format: each way that leads to a layer, in the order in which Keras tries them."""
    return list(_walk(cx, model, "", ()))


def _walk(
    cx: Machine, layer: Instance, path: str, outer: tuple[Instance, ...]
) -> Iterator[tuple[str, Part]]:
    if layer in outer or len(outer) > _DEEPEST:
        raise Undecided
    is_opaque = not keras.is_model(layer) and (
        keras.is_built_in(layer) or not cx.profile.has("keras-saves-by-attribute")
    )
    part = _part(cx, layer, is_opaque)
    if _stores_itself(layer):
        yield path, part._replace(weights=None, whole=True)
        return
    if is_opaque:
        yield path, part
        return
    try:
        members = _members(cx, layer, part)
    except Undecided:
        yield path, part._replace(weights=None, whole=True)
        return
    yield path, part
    for name, member in members:
        yield from _walk(cx, member, f"{path}/{name}".lstrip("/"), (*outer, layer))


def _stores_itself(layer: Instance) -> bool:
    methods = [layer.cls.lookup(name) for name in ("load_own_variables", "save_own_variables")]
    return any(isinstance(m, Function) and not m.module.library for m in methods)


def _members(cx: Machine, layer: Instance, part: Part) -> list[tuple[str, Instance]]:
    if keras.is_graph_model(cx, layer):
        layers = keras.layers_of(cx, layer)
        # An application's backbone stands for many layers, of any class.
        if any(keras.is_built_in(n) and n.cls.name == "Backbone" for n in layers):
            raise Undecided
        return _numbered("layers", layers)
    if part.weights is None or not cx.profile.has("keras-saves-by-attribute"):
        raise Undecided
    attributes = keras.attributes_of(layer)
    if keras.is_model(layer):
        attributes["layers"] = tuple(keras.layers_of(cx, layer))
    found: list[tuple[str, Instance]] = []
    for name in sorted(attributes, key=lambda name: (name.startswith("_"), name)):
        item = attributes[name]
        if isinstance(item, Instance) and keras.is_layer(item):
            found.append((name, item))
        elif _is_own(layer, name):
            found += _numbered(name, _layers_in(item))
    return found


def _is_own(layer: Instance, name: str) -> bool:
    """Whether an attribute is the program's, as opposed to the prelude's book-keeping."""
    return not name.startswith("_") or layer.cls.lookup(name) is MISSING


def _layers_in(container: Value) -> list[Instance]:
    items: Sequence[Value] = ()
    if isinstance(container, DictValue):
        items = [item for _, item in container.entries()]
    elif isinstance(container, (tuple, ListValue)):
        items = as_items(container)
    # Releases of Keras 3 differ in what they do with containers in containers.
    if any(_layers_in(item) for item in items):
        raise Undecided
    return [item for item in items if isinstance(item, Instance) and keras.is_layer(item)]


def _numbered(folder: str, layers: Sequence[Instance]) -> list[tuple[str, Instance]]:
    """Layers in a container are named after their class, whatever the program calls them."""
    seen: Counter[str] = Counter()
    found = []
    for layer in layers:
        name = layer.cls.name
        if keras.is_built_in(layer) and keras.is_model(layer) and name != "Sequential":
            name = "Functional"
        name = re.sub(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", name).lower()
        found.append((f"{folder}/{name}_{seen[name]}" if seen[name] else f"{folder}/{name}", layer))
        seen[name] += 1
    return found
