"""Nests of tuples, lists and dictionaries, and the leaves in them."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from dryfit.values.containers import DictValue, ListValue, Run, Runs
from dryfit.values.objects import Record, record
from dryfit.values.scalars import Value
from dryfit.values.tensors import ShapeTuple, Tensor

# A list may hold itself.
_DEEPEST = 12


def leaves(value: Value) -> list[Value]:
    """The leaves in order. A run of alike items gives one."""
    found: list[Value] = []
    _collect((value,), found, _DEEPEST)
    return found


def tensors_in(values: Iterable[Value]) -> list[Tensor]:
    found: list[Value] = []
    _collect(values, found, _DEEPEST)
    return [leaf for leaf in found if isinstance(leaf, Tensor)]


def _collect(values: Iterable[Value], found: list[Value], depth: int) -> None:
    for value in values:
        if isinstance(value, (Tensor, ShapeTuple)) or not depth:
            found.append(value)
        elif isinstance(value, tuple):
            _collect(value, found, depth - 1)
        elif isinstance(value, ListValue):
            contents = value.contents
            items = [run.sample() for run in contents] if isinstance(contents, Runs) else contents
            _collect(items, found, depth - 1)
        elif isinstance(value, DictValue):
            _collect([item for _, item in value.entries()], found, depth - 1)
        elif isinstance(value, slice):
            _collect((value.start, value.stop, value.step), found, depth - 1)
        else:
            found.append(value)


def map_leaves(change: Callable[[Value], Value], value: Value, depth: int = _DEEPEST) -> Value:
    """A copy of the nest with each leaf changed, visited in the order of `leaves`."""
    if isinstance(value, (Tensor, ShapeTuple)) or not depth:
        return change(value)

    def inner(item: Value) -> Value:
        return map_leaves(change, item, depth - 1)

    if isinstance(value, tuple):
        items = tuple([inner(item) for item in value])
        return record(value.cls, items) if isinstance(value, Record) else items
    if isinstance(value, ListValue):
        contents = value.contents
        if value.kind == "range":
            _ = [inner(run.sample()) for run in value.runs]
            return value
        if isinstance(contents, Runs):
            copy = ListValue(Runs([Run(r.length, inner(r.sample())) for r in contents]), value.kind)
        else:
            copy = ListValue([inner(item) for item in contents], value.kind)
        copy.origin = value.origin
        return copy
    if isinstance(value, DictValue):
        return DictValue(
            [(key, inner(item)) for key, item in value.entries()], value.kind, value.open
        )
    if isinstance(value, slice):
        return slice(inner(value.start), inner(value.stop), inner(value.step))
    return change(value)


def map_tensors(change: Callable[[Tensor], Value], value: Value) -> Value:
    return map_leaves(lambda leaf: change(leaf) if isinstance(leaf, Tensor) else leaf, value)
