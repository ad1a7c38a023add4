"""What can still be said of an unknown value that is used as a tensor."""

from __future__ import annotations

from dryfit.libraries.registry import attribute, function
from dryfit.values import OpenShape, Unknown, Value
from dryfit.values.tensors import shape_value, tensor_behind


@attribute("unknown.shape")
def unknown_shape(value: Unknown) -> Value:
    return shape_value(tensor_behind(value))


@function("unknown.get_shape")
def unknown_get_shape(value: Unknown) -> Value:
    return unknown_shape(value)


@function("shape.as_list")
def shape_as_list(shape: OpenShape) -> Value:
    return OpenShape(shape.axes)
