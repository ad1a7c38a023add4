"""Crossing between abstract values and Python's own, for values that are fully known."""

from __future__ import annotations

from typing import Any

from dryfit.shapes.checks import Undecided
from dryfit.sizes import Origin, Sym, settled, traced
from dryfit.values.containers import DictValue, ListValue
from dryfit.values.objects import Class, Function, Instance, Record
from dryfit.values.scalars import Unknown, Value, text_from
from dryfit.values.tensors import OpenShape, ShapeTuple, Tensor

_DEEPEST = 20


def to_host(value: Value, depth: int = _DEEPEST) -> Any:
    """The plain Python value. Raises `Undecided` if any part of it is not known."""
    if value is None or isinstance(value, (int, float, str, bytes, complex)):
        return value
    if isinstance(value, Sym) and isinstance(size := settled(value), int):
        return size
    if depth and isinstance(value, tuple) and not isinstance(value, Record):
        return tuple([to_host(item, depth - 1) for item in value])
    if depth and isinstance(value, ListValue) and (items := value.items) is not None:
        return [to_host(item, depth - 1) for item in items]
    if depth and isinstance(value, DictValue) and value.kind == "dict" and not value.open:
        return {to_host(key, depth - 1): to_host(item, depth - 1) for key, item in value.entries()}
    raise Undecided


def from_host(value: object, origin: Origin | None = None, depth: int = _DEEPEST) -> Value:
    """The abstract form of plain data. Its integers and strings get the origin."""
    if value is None or isinstance(value, (bool, float, bytes, complex)):
        return value
    if isinstance(value, int):
        return traced(value, origin)
    if isinstance(value, str):
        return text_from(value, origin)
    if depth and isinstance(value, (tuple, list)):
        items = [from_host(item, origin, depth - 1) for item in value]
        return tuple(items) if isinstance(value, tuple) else ListValue(items)
    if depth and isinstance(value, dict):
        return DictValue([(key, from_host(item, origin, depth - 1)) for key, item in value.items()])
    return Unknown()


def kind_of(value: Value) -> str:
    """The name under which the methods of a value are registered."""
    if isinstance(value, (Tensor, ListValue, DictValue, ShapeTuple)):
        return value.kind
    if isinstance(value, Unknown):
        return "shape" if isinstance(value, OpenShape) else value.kind or "unknown"
    if isinstance(value, Sym):
        return "int"
    for kind in (bool, int, float, str, tuple):
        if isinstance(value, kind):
            return kind.__name__
    if isinstance(value, (Function, Class, Instance)):
        return {Function: "function", Class: "type", Instance: "object"}[type(value)]
    return type(value).__name__
