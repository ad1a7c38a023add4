"""The arithmetic of layers that merge several tensors."""

from __future__ import annotations

from collections.abc import Sequence

from dryfit.interpreter import Machine
from dryfit.libraries.common.elementwise import broadcast_all, common_dtype
from dryfit.libraries.keras.layer_core import with_last
from dryfit.libraries.registry import constant, op
from dryfit.libraries.signatures import Axes
from dryfit.shapes import joining, products
from dryfit.shapes.broadcasting import broadcast
from dryfit.shapes.checks import Mismatch, Shape, Undecided, normal_axis, require_same_shape, show
from dryfit.values import Instance, Native, Tensor, Value
from dryfit.values.conversions import PLAIN


@op("keras._layers.merge_elements")
def merge_elements(cx: Machine, layer: Instance, tensors: list[Tensor]) -> Tensor:
    """Samples broadcast against each other, and the batch axes stay aligned."""
    shapes = [tensor.shape for tensor in tensors if tensor.shape is not None]
    if not tensors or any(map(_was_list, tensors)):
        raise Undecided
    if len(shapes) < len(tensors) or not all(shapes):
        return broadcast_all([t for t in tensors if t.shape is None] + _last_axes(shapes), None)
    try:
        if len({shape[1:] for shape in shapes}) > 1 and cx.profile.has("keras-1-layers"):
            for other in shapes[1:]:
                require_same_shape(shapes[0][1:], other[1:])
        shape = (*broadcast(*[s[:1] for s in shapes]), *broadcast(*[s[1:] for s in shapes]))
    except Mismatch as mismatch:
        why = " is not ".join(map(str, mismatch.culprits)) or "their ranks differ"
        listed = " and ".join(map(show, shapes))
        mismatch.message = f"{layer.cls.name} cannot merge {listed}: {why}"
        mismatch.advice = "give the branches the same shape, as a strided 1x1 convolution can"
        raise
    return Tensor(shape, common_dtype(tensors))


def _was_list(tensor: Tensor) -> bool:
    """A list among the inputs may be unpacked where a conversion would stack it."""
    return tensor.kind == PLAIN and tensor.shape != ()


def _last_axes(shapes: Sequence[Shape]) -> list[Tensor]:
    """Beside a tensor of unknown rank, only the last axis is certain to line up."""
    return [Tensor(None), *[Tensor(shape[-1:]) for shape in shapes if len(shape) > 1]]


@op("keras._layers.concatenate")
def concatenate(tensors: list[Tensor], axis: int) -> Tensor:
    if tensors and axis == -1 and all(tensor.shape is None for tensor in tensors):
        return with_last(tensors[0], sum(tensor.axes.axis(-1) for tensor in tensors))
    try:
        shape = joining.concatenate([tensor.shape for tensor in tensors], axis)
    except Mismatch as mismatch:
        if not mismatch.culprits:
            mismatch.advice = "flatten or pool the longer shape, or repeat the shorter one"
        raise
    return Tensor(shape, common_dtype(tensors))


@op("keras._layers.dot")
def dot(tensors: list[Tensor], axes: Axes) -> Tensor:
    if len(tensors) != 2 or len(axes) not in (1, 2):
        raise Undecided
    left, right = tensors[0].dims, tensors[1].dims
    mine, theirs = normal_axis(axes[0], left), normal_axis(axes[-1], right)
    if 0 in (mine, theirs):
        raise Mismatch("axis", "Dot cannot multiply along the batch axis", axes[0])
    sample = products.tensordot(left[1:], right[1:], [mine - 1], [theirs - 1])
    return Tensor((*broadcast(left[:1], right[:1]), *(sample or (1,))), tensors[0].dtype)


def _merge(cx: Machine, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
    return cx.call(cx.world.resolve("keras._layers.merge_by_mode"), args, kwargs)


# A function in Keras 1 and a module in Keras 2. A native can be both.
constant("keras.layers.merge", Native("keras.layers.merge", _merge, makes="tf.Tensor"))
