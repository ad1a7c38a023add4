"""Keeping track of where in the user's code the interpreter is, and of what was made there."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import TYPE_CHECKING

from dryfit.sizes import Origin, Place, origin_of, traced
from dryfit.sizes.origins import ARITHMETIC, DEFAULT, DERIVED, LITERAL, NOTE, PASSED
from dryfit.values import Tensor, Value
from dryfit.values.joins import is_size

if TYPE_CHECKING:
    from dryfit.interpreter.machine import Machine

_WRITTEN = (LITERAL, DEFAULT, ARITHMETIC, NOTE, PASSED)


def locate(cx: Machine, node: ast.expr | ast.stmt) -> Place | None:
    """Make a node the current place. A prelude has none: its faults belong to the user's call."""
    frame = cx.frame
    if frame.library:
        return None
    place = cx.here = Place(frame.module.path, node, frame.caller)
    return place


def observed(cx: Machine, place: Place | None, operands: Sequence[Value], result: Value) -> Value:
    """Count an operator on tensors."""
    if place is not None:
        cx.tally.observe(place, operands, result, True)
    return result


def passed(place: Place, value: Value) -> Value:
    """A size that the user wrote remembers being handed on here, where another could be put instead."""
    origin = origin_of(value)
    if isinstance(value, int) and origin is not None and origin.kind in _WRITTEN:
        if origin.place is not None and origin.place.node.lineno != place.node.lineno:
            return traced(value, Origin(PASSED, place, (origin,), "", value))
    return value


def arithmetic(cx: Machine, place: Place | None, operands: Sequence[Value], result: Value) -> Value:
    """The result of an operator or a built-in function: a size remembers that it was computed here."""
    if place is None:
        return result
    if is_size(result):
        origin = origin_of(result)
        parents = () if origin is None else origin.parents if origin.kind == DERIVED else (origin,)
        return traced(result, Origin(ARITHMETIC, place, parents, "", result))
    if any(isinstance(operand, Tensor) for operand in operands) and not isinstance(
        operands[0], str
    ):
        observed(cx, place, operands, result)
    return result
