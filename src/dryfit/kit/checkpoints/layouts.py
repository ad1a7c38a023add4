"""The order of a kernel's axes in a file: Keras's and TensorFlow's, or PyTorch's."""

from __future__ import annotations

import math
import re
from typing import Any, Literal, NamedTuple

import numpy as np
from keras import layers

from dryfit.kit.checkpoints.stored import Array, Stored, segments
from dryfit.kit.checkpoints.targets import Target, producer

Layout = Literal["keras", "torch"]
Shape = tuple[int, ...]

STATE_IT = 'pass layout="torch" if PyTorch wrote the file, or layout="keras" to take it as it is'
_KERAS_LEAF = re.compile(r"(\w+_)?(kernel|weights|embeddings)")
_KERNEL_LAYERS = re.compile(r"Dense|(Depthwise|Separable)?Conv\dD(Transpose)?|UpsampleTo")


class Misfit(Exception):
    """A stored tensor cannot be a weight's value. The message follows the tensor's name."""


class Conversion(NamedTuple):
    """`flattened` is the feature map, channels last, whose elements a Dense kernel's rows take."""

    axes: Shape
    shape: Shape
    flattened: Shape = ()

    def apply(self, value: Array) -> Array:
        value = value.transpose(self.axes)
        if self.flattened:
            *spatial, channels = self.flattened
            value = np.moveaxis(value.reshape(channels, *spatial, -1), 0, -2)
        return value.reshape(self.shape)


def check_layout(layout: object) -> None:
    if layout not in (None, "keras", "torch"):
        raise ValueError(f'layout must be "keras", "torch" or None, not {layout!r}')


def has_torch_name(stored: Stored) -> bool:
    return stored.portable and re.search(r"(^|\.)weight$", stored.name) is not None


def torch_axes(rank: int) -> Shape:
    """(out, in, *window) becomes (*window, in, out). A transposed kernel swaps both alike."""
    return (*range(2, rank), 1, 0)


def moves_values(shape: Shape) -> bool:
    long_axes = [axis for axis in torch_axes(len(shape)) if shape[axis] != 1]
    return long_axes != sorted(long_axes)


def evident_layout(pairs: dict[Target, Stored]) -> Layout | None:
    """The layout of all those kernels in the file whose shapes allow only one."""
    seen: set[Layout] = set()
    for target, stored in pairs.items():
        if _is_kernel(target) and _is_open(stored):
            as_stored, turned = stored.shape == target.shape, _from_torch(target, stored.shape)
            if as_stored != (turned is not None):
                seen.add("keras" if as_stored else "torch")
    return seen.pop() if len(seen) == 1 else None


def conversion(
    target: Target, stored: Stored, stated: Layout | None, evident: Layout | None
) -> Conversion | None:
    """How to turn a stored tensor into a weight; `None` if it is one already. Raises `Misfit`."""
    as_stored, turned = stored.shape == target.shape, _from_torch(target, stored.shape)
    layout = stated or (None if _is_open(stored) else "keras")
    misfit = f"has shape {stored.shape}, but the weight has {target.shape}"
    if not _is_kernel(target):
        leaf = target.variable.name
        foreign = layout == "torch" or (layout is None and has_torch_name(stored))
        if foreign and leaf.endswith("kernel") and len(stored.shape) > 1:
            raise Misfit(
                f"may be in PyTorch's layout, which is not known for {type(target.layer).__name__}:"
                ' arrange it yourself and pass layout="keras"'
            )
        if as_stored:
            return None
        # PyTorch's PReLU has one slope a channel, where Keras keeps the shared axes too.
        if foreign and leaf == "alpha" and stored.shape == (math.prod(target.shape),):
            if stored.shape[0] in target.shape:
                return Conversion((0,), target.shape)
        raise Misfit(misfit)
    if layout == "keras":
        if as_stored:
            return None
        raise Misfit(misfit + ('; it would fit with layout="torch"' if turned else ""))
    if turned is None:
        if not as_stored:
            raise Misfit(misfit + (", in PyTorch's layout too" if has_torch_name(stored) else ""))
        if layout is None and not has_torch_name(stored):
            return None
        raise Misfit(
            f"has shape {stored.shape}, which does not fit in PyTorch's layout, outputs first;"
            ' if it is in Keras\'s, pass layout="keras"'
        )
    if layout == "torch" or not as_stored or evident == "torch" or not moves_values(stored.shape):
        return turned
    if evident == "keras" and not has_torch_name(stored):
        return None
    raise Misfit(f"has shape {stored.shape}, which leaves its layout open: {STATE_IT}")


def _is_open(stored: Stored) -> bool:
    """Whether neither the format nor the name says that a tensor is laid out as in Keras."""
    name = stored.name.removesuffix("/ExponentialMovingAverage")
    return stored.portable and not _KERAS_LEAF.fullmatch(segments(name)[-1])


def _is_kernel(target: Target) -> bool:
    known = any(_KERNEL_LAYERS.fullmatch(kind.__name__) for kind in type(target.layer).__mro__)
    return known and target.variable.name.endswith("kernel") and len(target.shape) > 1


def _from_torch(target: Target, shape: Shape) -> Conversion | None:
    if not _is_kernel(target):
        return None
    *window, inner, outer = target.shape
    if target.variable.name == "depthwise_kernel" or isinstance(
        target.layer, layers.DepthwiseConv1D | layers.DepthwiseConv2D
    ):
        inner, outer = 1, inner * outer
    if shape != (outer, inner, *window):
        return None
    flattened = () if window else _flattened_map(target.layer)
    return Conversion(torch_axes(len(shape)), target.shape, flattened)


def _flattened_map(dense: Any) -> Shape:
    """PyTorch flattens a feature map channels first and Keras last, which reorders the rows."""
    flatten = producer(dense)
    while isinstance(flatten, layers.Dropout | layers.Activation | layers.ReLU):
        flatten = producer(flatten)
    if not isinstance(flatten, layers.Flatten):
        return ()
    shape = tuple(flatten._inbound_nodes[-1].input_tensors[0].shape[1:])
    if len(shape) < 2 or None in shape:
        return ()
    if flatten.data_format == "channels_first":
        return (*shape[1:], shape[0])
    source, seen = producer(flatten), set()
    while source is not None and not hasattr(source, "data_format") and id(source) not in seen:
        # Whoever moves the axes before flattening has seen to their order.
        if type(source).__name__ in ("Permute", "Reshape", "Transpose", "Moveaxis", "Lambda"):
            return ()
        seen.add(id(source))
        source = source.layers[-1] if hasattr(source, "layers") else producer(source)
    return shape if getattr(source, "data_format", None) == "channels_last" else ()
