"""Checkpoints of objects, which match a variable by the path of attributes that leads to it."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from dryfit.datafiles.tf_checkpoints import ObjectNode
from dryfit.graphs.nodes import ancestors
from dryfit.interpreter import Machine
from dryfit.libraries.common import keras_layers as keras
from dryfit.libraries.common import saved
from dryfit.libraries.common.tf_saved import Bundle, Stored, find_bundle
from dryfit.libraries.tensorflow import builds_graph
from dryfit.shapes.checks import Mismatch, Undecided
from dryfit.values import MISSING, DictValue, Instance, ListValue, Tensor, Unknown, Value
from dryfit.values.containers import is_open, read
from dryfit.values.structures import tensors_in

_MOST_OBJECTS = 20_000
# TensorFlow adds this to a root by itself.
_COUNTER = "save_counter"


class Children(NamedTuple):
    """What an object tracks. Unless it is `closed` there is more, or more may be unknown."""

    known: dict[str, Value]
    closed: bool


def is_variable(value: Value) -> bool:
    return isinstance(value, Tensor) and value.kind == "tf.Variable"


def _children(cx: Machine, value: Value) -> Children:
    if isinstance(value, (ListValue, tuple)):
        items = value.items if isinstance(value, ListValue) else value
        if items is None or hasattr(value, "cls"):  # a named tuple is tracked by its fields
            return Children({}, False)
        return _tracked({str(index): item for index, item in enumerate(items)}, True)
    if isinstance(value, DictValue) and value.kind != "set":
        entries = {key: item for key, item in value.entries() if isinstance(key, str)}
        return _tracked(entries, len(entries) == len(value.cells))
    if not isinstance(value, Instance):
        return Children({}, is_variable(value))
    if keras.is_layer(value):
        try:
            return Children(_layer_children(cx, value), False)
        except Undecided:
            return Children({}, False)
    bases = {cls.name for cls in value.cls.mro if cls.module.library}
    if not bases & {"Checkpoint", "Module"}:
        return Children({}, False)
    return _tracked(keras.attributes_of(value), not value.cls.foreign and not is_open(value.cells))


def _tracked(members: dict[str, Value], closed: bool) -> Children:
    known = {
        name: item
        for name, item in members.items()
        if is_variable(item) or isinstance(item, (Instance, ListValue, DictValue, tuple))
    }
    vague = any(isinstance(item, Unknown) and not item.kind for item in members.values())
    return Children(known, closed and not vague)


def _layer_children(cx: Machine, layer: Instance) -> dict[str, Value]:
    by_operation = cx.profile.has("keras-tracks-operations")
    if keras.is_graph_model(cx, layer):
        layers = keras.layers_of(cx, layer)
        return _operations(cx, layer, layers) if by_operation else _weighted(cx, layers)
    found: dict[str, Value] = {}
    for name, item in _tracked(keras.attributes_of(layer), False).known.items():
        is_direct = is_variable(item) or keras.is_layer(item)
        if not name.startswith("_") and (is_direct or not by_operation):
            found[name] = item
    if keras.is_built_in(layer) or not by_operation:
        named = [(keras.short_name(w), w) for w in keras.own_weights(cx, layer) or ()]
        if len(dict(named)) == len(named):
            found.update([pair for pair in named if pair[0] != "variable"])
    return found


def _weighted(cx: Machine, layers: list[Instance]) -> dict[str, Value]:
    """Keras 2 numbers the layers that have weights, so they are known up to the first in doubt."""
    found: dict[str, Value] = {}
    for layer in layers:
        weights = keras.all_weights(cx, layer)
        if weights is None:
            break
        if weights:
            found[f"layer_with_weights-{len(found)}"] = layer
    return found


def _operations(cx: Machine, model: Instance, layers: list[Instance]) -> dict[str, Value]:
    if cx.get_attribute(model, "_kind") == "sequential":
        return {"_functional": DictValue([("_operations", (None, *layers))])}
    # Plain ops between the layers take positions too.
    calls = ancestors(tensors_in([cx.get_attribute(model, "outputs")]), lambda tensor: False)
    return {"_operations": tuple(layers)} if len(calls) == len(layers) else {}


def snapshot(cx: Machine, root: Value) -> Bundle | None:
    """What saving an object writes. Variables are keyed by their paths."""
    numbers, queue = {id(root): 0}, [(root, "")]
    nodes: list[ObjectNode] = []
    variables, vague = {}, set()
    for value, path in queue:
        if len(queue) > _MOST_OBJECTS:
            return None
        children = _children(cx, value)
        if not children.closed:
            vague.add(len(nodes))
        links = {}
        for name, child in children.known.items():
            links[name] = numbers.setdefault(id(child), len(queue))
            if links[name] == len(queue):
                queue.append((child, f"{path}/{name}".lstrip("/")))
        if isinstance(value, Tensor):
            variables[path] = Stored(value.shape, value.dtype)
        nodes.append(ObjectNode(links, path if isinstance(value, Tensor) else None))
    return Bundle(variables, nodes, frozenset(vague))


class Pair(NamedTuple):
    """An object of the program's and the stored one that it is restored from."""

    path: str
    value: Value
    owner: Instance | None
    children: Children
    number: int


class Restoration:
    """The program's objects as they are now, paired breadth first with a checkpoint's."""

    def __init__(
        self, cx: Machine, root: Value, prefix: Value, taken: Mapping[int, Value] | None = None
    ) -> None:
        """A stored object that was `taken` earlier does not go to whatever replaced its taker."""
        bundle = find_bundle(cx, prefix)
        if bundle is None or bundle.objects is None:
            raise Undecided
        self.cx, self.bundle, self.nodes = cx, bundle, bundle.objects
        self.label = saved.label_of(prefix)
        self.pairs: dict[int, Pair] = {}
        queue: deque[tuple[str, Value, Instance | None, int]] = deque([("", root, None, 0)])
        while queue:
            path, value, owner, number = queue.popleft()
            if number in self.pairs or (taken and taken.get(number, value) is not value):
                continue
            owner = value if isinstance(value, Instance) else owner
            pair = self.pairs[number] = Pair(path, value, owner, _children(cx, value), number)
            for name, link in self.nodes[number].children.items():
                if (child := self._child(pair, name)) is not None:
                    queue.append((f"{path}/{name}".lstrip("/"), child, owner, link))

    def _child(self, pair: Pair, name: str) -> Value:
        known = pair.children.known
        if name not in known and isinstance(pair.value, Instance) and keras.is_layer(pair.value):
            if keras.is_built_in(pair.value):
                # Keras 3 keeps some weights behind a property.
                return known.get(name.removeprefix("_"))
        return known.get(name)

    def misfits(self) -> list[Mismatch]:
        # In a graph, the assignment does not know the stored shape.
        found, silent = [], builds_graph(self.cx)
        for path, variable, owner, _, number in self.pairs.values():
            key = self.nodes[number].key
            stored = None if key is None else self.bundle.variables[key].shape
            if not isinstance(variable, Tensor) or variable.shape is None or stored is None:
                continue
            if (sizes := saved.clash(variable.shape, stored)) is not None:
                message = saved.both_shapes(path, variable.shape, self.label, stored)
                advice = (
                    "build it with the stored size, or restore a Checkpoint of only the parts that "
                    "fit, as dryfit.kit.restore does"
                )
                found.append(
                    Mismatch("checkpoint-shape", message, *sizes, owner, advice=advice, late=silent)
                )
        return found

    def _stores_more(self, start: int) -> bool:
        """Whether a stored object leads to a variable that nothing was paired with."""
        queue, seen = [start], {start, *self.pairs}
        for number in queue:
            if self.nodes[number].key is not None and number not in self.pairs:
                return True
            fresh = set(self.nodes[number].children.values()) - seen
            seen |= fresh
            queue += fresh
        return False

    def _holds_more(self, start: Value) -> bool:
        """Whether an object of the program's leads to a variable that nothing was paired with."""
        queue, seen = [start], {id(pair.value) for pair in self.pairs.values()}
        for value in queue:
            if id(value) not in seen:
                seen.add(id(value))
                if is_variable(value):
                    return True
                queue += _children(self.cx, value).known.values()
        return False

    def _spare_stored(self, pair: Pair) -> list[str]:
        links = self.nodes[pair.number].children
        spare = [name for name in links if name not in pair.children.known and name != _COUNTER]
        return [name for name in spare if self._stores_more(links[name])]

    def _spare_own(self, pair: Pair) -> list[str]:
        known, links = pair.children.known, self.nodes[pair.number].children
        spare = [name for name in known if name not in links and name != _COUNTER]
        return [name for name in spare if self._holds_more(known[name])]

    def unrestored(self) -> Iterator[Mismatch]:
        """The program's variables for which the checkpoint has nothing."""
        for pair in self.pairs.values():
            if pair.number in self.bundle.vague or not self._names_are_real(pair):
                continue
            for name in self._spare_own(pair):
                message = f"{self.label} holds nothing for {_joined(pair.path, name)}"
                advice = "leave it out of the Checkpoint that is restored, or save it too"
                if stored := self._spare_stored(pair):
                    similar = saved.nearest(name, stored) or stored[0]
                    message += f"; it holds {_joined(pair.path, similar)}"
                    advice = f"objects are matched by attribute: rename '{name}' to '{similar}'"
                yield _unmatched(message, advice, pair.owner, pair.children.known[name])

    def _names_are_real(self, pair: Pair) -> bool:
        """A layer's children have second names, and may be other than dryfit's model of it has."""
        owner = pair.owner
        return owner is None or not keras.is_layer(owner)

    def unused(self) -> Iterator[Mismatch]:
        """The stored variables for which the program has nothing."""
        for pair in self.pairs.values():
            if pair.children.closed and self._names_are_real(pair):
                for name in self._spare_stored(pair):
                    message = f"{self.label} holds {_joined(pair.path, name)}, which nothing takes"
                    advice = (
                        "add it to the Checkpoint, or check with assert_existing_objects_matched"
                    )
                    yield _unmatched(message, advice, pair.owner)

    def leaves_variables(self) -> bool:
        return any(
            node.key is not None and n not in self.pairs for n, node in enumerate(self.nodes)
        )

    def matches_nothing(self) -> bool:
        root = self.pairs[0]
        return root.children.closed and len(self.pairs) == 1 and bool(self._spare_stored(root))


def _joined(path: str, name: str) -> str:
    return f"'{path}/{name}'" if path else f"'{name}'"


def _unmatched(message: str, advice: str, *culprits: Value) -> Mismatch:
    return Mismatch("checkpoint-name", message, *culprits, advice=advice, raises="AssertionError")


class _Deferred:
    """A restore that later layers take part in, and the object that each stored one went to."""

    def __init__(self, prefix: Value, taken: Mapping[int, Value]) -> None:
        self.prefix, self.taken = prefix, taken


def restore(
    cx: Machine, root: Value, prefix: Value, taken: Mapping[int, Value] | None = None
) -> Restoration:
    """Check what exists now, and keep the restore for the layers that are built later."""
    pending = cx.state("restores")
    pending.put(root, MISSING)
    restoration = Restoration(cx, root, prefix, taken)
    misfits = restoration.misfits()
    saved.first_of(cx, misfits, "variable")
    if not misfits and restoration.leaves_variables():
        paired = {number: pair.value for number, pair in restoration.pairs.items()}
        pending.put(root, _Deferred(prefix, {**paired, **(taken or {})}))
    return restoration


def resume(cx: Machine) -> None:
    """A layer has been built: in Keras 2, a checkpoint restored earlier now fills its weights."""
    for root, content in list(cx.state("restores").items()):
        deferred = read(content)
        if isinstance(deferred, _Deferred) and not cx.profile.has("keras-tracks-operations"):
            with suppress(Undecided):
                restore(cx, root, deferred.prefix, deferred.taken)
