"""The activations of layers, given by name or as functions."""

from __future__ import annotations

from collections.abc import Sequence

from dryfit.interpreter import Machine
from dryfit.libraries.registry import function, op
from dryfit.shapes.checks import Mismatch, Undecided, normal_axis, show, warn
from dryfit.sizes import same
from dryfit.values import External, Native, Tensor, Unknown, Value
from dryfit.values.conversions import as_axes, as_tensor

# These halve or double the last axis.
_RESIZING = ("glu", "crelu", "maxout")


@op("keras._layers.softmax")
def softmax(x: Tensor, axis: Value = -1, asked_by: Value = None) -> Tensor:
    shape = x.shape
    axes = () if isinstance(axis, Unknown) or axis is None else as_axes(axis)
    if shape is None:
        sizes = [x.axes.axis(index) for index in axes]
    else:
        sizes = [shape[normal_axis(index, shape)] for index in axes] if len(shape) > 1 else []
    if len(sizes) == 1 and same(sizes[0], 1):
        of = "" if shape is None else f" of {show(shape)}"
        message = f"a softmax over the single unit{of} always gives 1, so nothing can be learned"
        advice = "use a sigmoid for one unit, or one unit for each class"
        warn(Mismatch("single-unit-softmax", message, asked_by, sizes[0], advice=advice))
    return x.like()


@function("keras.activations.get")
def activation_function(given: Value) -> Value:
    """Something to call. An unknown activation keeps the shape, as Keras itself assumes."""
    if not (given is None or isinstance(given, (str, Unknown))):
        return given
    name = given.name.rpartition(".")[2] if isinstance(given, External) else given or "linear"

    def run(cx: Machine, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
        if len(args) != 1 or name in _RESIZING:
            raise Undecided
        x = as_tensor(args[0])
        return softmax(x, -1, given) if name == "softmax" else x.like()

    label = name if isinstance(name, str) else "unknown"
    return Native(f"keras.activations.{label}", run, operation=True, makes="tf.Tensor")
