"""Assigning to names, attributes, items and unpacking patterns."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import TYPE_CHECKING

from dryfit.interpreter.items import item_at
from dryfit.interpreter.names import store_name
from dryfit.interpreter.places import locate, observed
from dryfit.shapes.checks import Mismatch, counted, show
from dryfit.sizes import differ
from dryfit.values import MISSING, ListValue, OpenShape, ShapeTuple, Tensor, Unknown, Value
from dryfit.values.containers import total_length
from dryfit.values.tensors import FrozenShape

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine


_CUTTING = ("split", "chunk", "unbind", "unstack")


def assign(cx: Machine, target: ast.expr, value: Value) -> None:
    """Bind a target, or delete it if the value is `MISSING`."""
    if cx.watcher is not None and not cx.frame.library:
        cx.watcher.bound(target, value)
    if isinstance(target, ast.Name):
        store_name(cx, target.id, value)
    elif isinstance(target, ast.Attribute):
        owner = cx.evaluate(target.value)
        locate(cx, target)
        cx.set_attribute(owner, target.attr, value)
    elif isinstance(target, ast.Subscript):
        owner, key = cx.evaluate(target.value), cx.evaluate(target.slice)
        place = locate(cx, target)
        cx.set_item(owner, key, value)
        if isinstance(owner, Tensor):
            observed(cx, place, (owner, key, value), None)
    elif isinstance(target, (ast.Tuple, ast.List)):
        parts = [MISSING] * len(target.elts) if value is MISSING else _unpacked(cx, target, value)
        for part, item in zip(target.elts, parts, strict=True):
            assign(cx, part.value if isinstance(part, ast.Starred) else part, item)


def _unpacked(cx: Machine, target: ast.Tuple | ast.List, value: Value) -> Sequence[Value]:
    count = len(target.elts)
    star = next((i for i, part in enumerate(target.elts) if isinstance(part, ast.Starred)), None)
    if star is None and type(value) is tuple and len(value) == count:
        return value
    positions = [i if star is None or i < star else i - count for i in range(count)]
    if isinstance(value, Tensor) and isinstance((value.extras or {}).get("axes"), OpenShape):
        value = (value.extras or {})["axes"] if value.node is None else value
    if isinstance(value, FrozenShape) and star is None and not cx.handlers:
        return value.axes.learn_rank(count)
    if isinstance(value, OpenShape) and star is None:
        return value.axes.with_rank(count)
    if isinstance(value, Unknown):
        # A model may know something of the parts that a value has if it turns out to be a tuple.
        fields = value.memo.get(tuple)
        if star is None and isinstance(fields, tuple) and count <= len(fields):
            return fields[:count]
        return [
            Unknown() if i == star else cx.get_item(value, at) for i, at in enumerate(positions)
        ]
    locate(cx, target)
    found = cx.collect(value)
    items, runs = found.items, found.runs
    if star is not None:
        if items is None or len(items) < count - 1:
            return [Unknown() if i == star else item_at(runs, at) for i, at in enumerate(positions)]
        rest = ListValue(items[star : len(items) - (count - star - 1)])
        return [rest if i == star else items[at] for i, at in enumerate(positions)]
    if not differ(total_length(runs), count):
        return [item_at(runs, at) for at in positions] if items is None else items
    _refuse(cx, value, count)
    return [Unknown() for _ in positions]


def _refuse(cx: Machine, value: Value, count: int) -> None:
    names = counted(count, "name")
    pieces = value.items if isinstance(value, ListValue) else value
    if isinstance(value, ShapeTuple) and (owner := value.tensor or value.cut_from):
        part = "" if value.tensor else f"part {show(value)} of the "
        message = f"the {part}shape {show(owner.shape if part else value)} cannot be unpacked into {names}"
        cx.fail(Mismatch("shape-unpack", message, raises="ValueError"), [owner])
    elif isinstance(value, Tensor) and value.shape:
        rows = value.shape[0]
        cures = [(rows, count)] if isinstance(rows, int) else []
        message = f"the {rows} rows of {show(value.shape)} cannot be unpacked into {names}"
        cx.fail(
            Mismatch("shape-unpack", message, rows, raises="ValueError", cures=cures),
            [value],
            "builtins",
        )
    elif isinstance(pieces, tuple) and pieces and all(map(_is_piece, pieces)):
        message = f"{counted(len(pieces), 'piece')} cannot be unpacked into {names}"
        whole = pieces[0].origin.parents[0].value
        cx.fail(
            Mismatch("shape-unpack", message, *_cut_sizes(pieces[0], whole), raises="ValueError"),
            pieces[:1],
        )
    else:
        cx.throw("ValueError")


def _is_piece(value: Value) -> bool:
    """Whether an op made it by cutting a tensor, so that a size decided how many there are."""
    origin = value.origin if isinstance(value, Tensor) else None
    return origin is not None and bool(origin.parents) and origin.text.endswith(_CUTTING)


def _cut_sizes(piece: Tensor, whole: object) -> list[object]:
    """The length of the axis that was cut, and that of a piece."""
    pairs = zip(whole if isinstance(whole, tuple) else (), piece.shape or (), strict=False)
    return list(next((pair for pair in pairs if differ(*pair)), ()))
