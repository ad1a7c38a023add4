"""What the prelude of test libraries cannot say in plain Python."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.registry import function
from dryfit.values import ListValue, Unknown, Value
from dryfit.values.tensors import ShapeTuple

_MOST_CASES = 16


@function("unittest.internal.first_cases")
def first_cases(cx: Machine, listed: Value) -> Value:
    """The first items of a list of cases, or `None` if they are not known."""
    items = None if isinstance(listed, Unknown) else cx.collect(listed).items
    return None if items is None else ListValue(items[:_MOST_CASES])


@function("unittest.internal.is_shape")
def is_shape(value: Value) -> bool:
    return isinstance(value, ShapeTuple)
