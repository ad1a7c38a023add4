"""NNX's modules as graphs of objects: collecting their variables, and putting others in their place.

A state is a nest of plain dictionaries. A variable keeps its value in `__tensor__`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeGuard

from dryfit.interpreter import Machine
from dryfit.libraries.registry import function
from dryfit.values import Class, DictValue, Instance, ListValue, Tensor, Unknown, Value
from dryfit.values.containers import is_open, read

_VALUE = "__tensor__"
_DEEPEST = 40


def _is_variable(value: Value) -> TypeGuard[Instance]:
    return isinstance(value, Instance) and value.cls.lookup("_nnx_variable") is True


def _is_node(value: Value) -> TypeGuard[Instance]:
    return isinstance(value, Instance) and value.cls.lookup("_nnx_node") is True


def _members(value: Value) -> tuple[Sequence[tuple[Value, Value]], bool]:
    """What a node or a container holds under each key, and whether that is all."""
    if _is_node(value):
        cells = value.cells
        named = [(key, read(item)) for key, item in cells.items() if isinstance(key, str)]
        return named, not is_open(cells) and value.cls.lookup("_outlined") is not True
    if isinstance(value, DictValue):
        return value.entries(), not value.open
    items = value.items if isinstance(value, ListValue) else value
    if isinstance(items, tuple):
        return list(enumerate(items)), True
    return (), items is not None or value is None


def _twin(value: Instance) -> Instance:
    twin = Instance(value.cls, value.origin)
    twin.cells.update(value.cells)
    return twin


def _matches(wanted: Value, leaf: Value) -> bool | None:
    """Whether a filter takes a leaf. `None` for the filters that are not followed."""
    if wanted is ... or isinstance(wanted, bool) or wanted is None:
        return bool(wanted)
    if isinstance(wanted, Class):
        return isinstance(leaf, Instance) and wanted in leaf.cls.mro
    if isinstance(wanted, tuple):
        answers = [_matches(option, leaf) for option in wanted]
        return True if any(answers) else None if None in answers else False
    return None


def _state(value: Value, filters: Sequence[Value], seen: set[int], depth: int) -> Value:
    """The leaves that the last filter takes and the others do not; `None` if there are none."""
    if isinstance(value, Instance):
        if id(value) in seen:
            return None
        seen.add(id(value))
    if _is_variable(value) or (isinstance(value, Tensor) and value.kind == "jax.Array"):
        *earlier, last = [_matches(wanted, value) for wanted in filters]
        if last is False or any(earlier):
            return None
        if last is None or None in earlier:
            return Unknown()
        return _twin(value) if isinstance(value, Instance) else value
    if not depth or (type(value) is Unknown and not value.kind):
        return Unknown()
    members, whole = _members(value)
    found = [(key, _state(item, filters, seen, depth - 1)) for key, item in members]
    whole = whole and not any(isinstance(item, Unknown) for _, item in found)
    known = [(key, item) for key, item in found if not isinstance(item, Unknown | None)]
    return DictValue(known, open=not whole) if known else None if whole else Unknown()


@function("flax.internal.states_of")
def states_of(node: Value, *filters: Value) -> Value:
    """One state for each filter."""
    filters = filters or (...,)
    found = [_state(node, filters[: i + 1], set(), _DEEPEST) for i in range(len(filters))]
    return tuple([DictValue() if state is None else state for state in found])


def _copied(
    value: Value,
    copies: dict[int, Value],
    depth: int,
    change: Callable[[Tensor], Value] | None = None,
) -> Value:
    def part(item: Value) -> Value:
        return _copied(item, copies, depth - 1, change)

    if change is not None and isinstance(value, Tensor):
        return change(value)
    if id(value) in copies or not depth:
        return copies.get(id(value), value)
    if _is_node(value) or _is_variable(value):
        twin = copies[id(value)] = _twin(value)
        twin.cells.update({k: part(item) for k, item in _members(value)[0]})
        if change is not None and _is_variable(value):
            twin.cells[_VALUE] = part(read(value.cells.get(_VALUE)))
        return twin
    if isinstance(value, DictValue) and value.kind == "dict":
        entries = [(key, part(item)) for key, item in value.entries()]
        return DictValue(entries, open=value.open)
    items = value.items if isinstance(value, ListValue) and value.kind == "list" else value
    if type(items) is tuple:
        copy = tuple([part(item) for item in items])
        return ListValue(copy) if isinstance(value, ListValue) else copy
    return value


@function("flax.nnx.clone")
def clone(node: Value, **options: Value) -> Value:
    return _copied(node, {}, _DEEPEST)


@function("flax.internal.arrays_in")
def arrays_in(node: Value) -> Value:
    found: list[Value] = []
    _copied(node, {}, _DEEPEST, found.append)
    return ListValue(found)


@function("flax.internal.with_arrays")
def with_arrays(node: Value, arrays: Value) -> Value:
    """A copy of a graph that has these arrays in the places of those that `arrays_in` gave."""
    given = iter((arrays.items or ()) if isinstance(arrays, ListValue) else ())
    return _copied(node, {}, _DEEPEST, lambda _: next(given, Unknown()))


def _update(node: Value, state: Value, depth: int) -> None:
    if _is_variable(node):
        given = read(state.cells.get(_VALUE)) if _is_variable(state) else state
        if isinstance(given, Tensor) and given.shape is not None:
            node.cells.put(_VALUE, given)
    elif depth:
        members = dict(_members(node)[0])
        for key, item in _members(state)[0]:
            if key in members:
                _update(members[key], item, depth - 1)


@function("flax.nnx.update")
def update(node: Value, *states: Value) -> None:
    """A value that is not known is taken to have the shape of the one that it replaces."""
    for state in states:
        _update(node, state, _DEEPEST)


@function("flax.internal.nodes_in")
def nodes_in(cx: Machine, node: Value) -> Value:
    """Every module in a graph, with the keys that lead to it."""
    found: dict[int, Value] = {}
    pending: list[tuple[tuple[Value, ...], Value]] = [((), node)]
    while pending:
        path, value = pending.pop()
        if id(value) not in found and len(path) < _DEEPEST:
            if _is_node(value):
                found[id(value)] = (path, value)
            pending += [((*path, key), item) for key, item in _members(value)[0]]
    return ListValue(found.values())


@function("flax.internal.is_node")
def is_node(value: Value) -> bool:
    return _is_node(value)


@function("flax.nnx.to_pure_dict")
def pure(state: Value, depth: int = _DEEPEST) -> Value:
    """A state with each variable's value in its place."""
    if _is_variable(state):
        return read(state.cells.get(_VALUE))
    if isinstance(state, DictValue) and depth:
        return DictValue(
            [(k, pure(item, depth - 1)) for k, item in state.entries()], open=state.open
        )
    return Unknown() if isinstance(state, Instance) else state
