"""The weights of a model, with every name under which a file may hold each."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import keras

from dryfit.kit.checkpoints.stored import Segments, segments

# What contrib, slim, PyTorch, Flax and Keras 1 call the weights of Keras 3.
SYNONYMS = {
    "kernel": ("weights", "weight", "W", "w", "depthwise_kernel", "depthwise_weights"),
    "bias": ("biases", "b"),
    "gamma": ("weight", "scale"),
    "beta": ("bias", "offset"),
    "scale": ("weight", "gamma"),
    "moving_mean": ("running_mean",),
    "moving_variance": ("running_var", "running_std"),
    "embeddings": ("weight", "weights", "embedding", "W"),
    "alpha": ("weight",),
    "depthwise_kernel": ("depthwise_weights",),
    "pointwise_kernel": ("pointwise_weights",),
}
_SLIM_SCOPES = {"BatchNormalization": "BatchNorm", "LayerNormalization": "LayerNorm"}


@dataclass(eq=False)
class Target:
    """A stored name is a scope, which tells the layer, and a leaf, which tells its weight."""

    variable: Any
    layer: Any
    name: str
    leaves: set[str]
    position: tuple[int, int]
    scopes: set[Segments] = field(default_factory=set)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.variable.shape)


@dataclass(frozen=True)
class _Place:
    """The way from the model to a layer, spelt in each of the ways that files use."""

    names: Segments = ()
    chosen: Segments = ()  # without the enclosing layers that Keras named
    attributes: Segments = ()
    classes: Segments = ()  # as in a `.weights.h5` that has no names


def find_targets(model: Any) -> list[Target]:
    targets: dict[int, Target] = {}
    for layer, place in _walk(model, _Place()):
        own = layer._trainable_variables + layer._non_trainable_variables
        for number, variable in enumerate(own):
            name = "/".join((*(place.names or (layer.name,)), variable.name))
            new = Target(variable, layer, name, _leaves(layer, variable, own), (number, len(own)))
            targets.setdefault(id(variable), new).scopes.update(_scopes(model, layer, place))
    found = [targets[id(weight)] for weight in model.weights if id(weight) in targets]
    paths = Counter(target.variable.path for target in found)
    for target in found:
        # Nested models may repeat a path, which then does not say which weight is meant.
        if paths[target.variable.path] == 1:
            target.name = target.variable.path
    return found


def sublayers(model: Any) -> list[Any]:
    return list(model._flatten_layers(include_self=False))


def unbuilt_layers(model: Any) -> list[tuple[Any, set[str]]]:
    """The layers that have yet to make their weights, each with its name and its attribute."""
    return [
        (layer, {layer.name, *place.attributes[-1:]})
        for layer, place in _walk(model, _Place())
        if not layer.built and not layer.weights
    ]


def automatic_family(layer: Any) -> str | None:
    """For a layer that Keras named, such as "dense_3", the name without its number."""
    family = re.sub(r"_\d+$", "", layer.name)
    bare = re.sub(r"^(forward|backward)_", "", family)
    return family if bare == _snake_case(type(layer).__name__) else None


def producer(layer: Any) -> Any:
    """The layer whose output is this one's first input, where a graph tells."""
    for node in layer._inbound_nodes[-1:]:
        for tensor in node.input_tensors[:1]:
            return tensor._keras_history.operation
    return None


def _snake_case(name: str) -> str:
    name = re.sub(r"(.)([A-Z][a-z]+)", r"\1_\2", re.sub(r"\W+", "", name))
    return re.sub(r"([a-z])([A-Z])", r"\1_\2", name).lower()


def _walk(layer: Any, place: _Place) -> Iterator[tuple[Any, _Place]]:
    yield layer, place
    attributes = _attributes(layer)
    chosen = place.chosen[:-1] if automatic_family(layer) else place.chosen
    seen: Counter[str] = Counter()
    for child in layer._flatten_layers(include_self=False, recursive=False):
        kind = _snake_case(type(child).__name__)
        counted = ("layers", f"{kind}_{seen[kind]}" if seen[kind] else kind)
        seen[kind] += 1
        attribute = attributes.get(id(child))
        below = _Place(
            (*place.names, child.name),
            (*chosen, child.name),
            (*place.attributes, *(attribute or (child.name,))),
            (*place.classes, *(attribute or counted)),
        )
        yield from _walk(child, below)


def _attributes(layer: Any) -> dict[int, Segments]:
    """Where a layer keeps its layers and variables, by their identities."""
    found: dict[int, Segments] = {}

    def visit(value: object, path: Segments) -> None:
        if isinstance(value, keras.Layer | keras.Variable):
            found.setdefault(id(value), path)
        elif isinstance(value, list | tuple | dict) and len(path) < 4:
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                visit(item, (*path, str(key)))

    # On PyTorch a layer is a module, which keeps its child modules apart.
    for name, value in {**vars(layer), **vars(layer).get("_modules", {})}.items():
        if not name.startswith("_"):
            visit(value, (name,))
    return found


def _leaves(layer: Any, variable: Any, own: list[Any]) -> set[str]:
    others = {other.name for other in own if other is not variable}
    attributes = {name for name, value in vars(layer).items() if value is variable}
    return {variable.name} | ({*SYNONYMS.get(variable.name, ()), *attributes} - others)


def _scopes(model: Any, layer: Any, place: _Place) -> set[Segments]:
    scopes = {place.names, place.chosen, place.attributes}
    # slim puts a normalization inside the scope of the layer that it follows.
    inner = _SLIM_SCOPES.get(type(layer).__name__)
    if inner and (before := producer(layer)) is not None:
        scopes |= {(*path[:-1], before.name, inner) for path in (place.names, place.chosen)}
    scopes |= {(model.name, *scope) for scope in scopes}
    return {segments("/".join(scope)) for scope in (*scopes, place.classes)}
