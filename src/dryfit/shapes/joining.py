"""Rules that join tensors, or cut one into several."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    normal_axis,
    require_equal,
    require_same_shape,
    show,
    unknown_size,
)
from dryfit.shapes.reshaping import replaced
from dryfit.sizes import Size, below


def concatenate(shapes: Sequence[Shape | None], axis: int) -> Shape:
    """Join along an axis. A shape is `None` where it is unknown."""
    known = [shape for shape in shapes if shape is not None]
    if not known:
        raise Undecided
    first = known[0]
    joined = normal_axis(axis, first)

    def fault(other: Shape, position: int, a: Size, b: Size) -> Mismatch:
        message = (
            f"{show(first)} and {show(other)} cannot be joined along axis {axis}: "
            f"on axis {position}, {a} is not {b}"
        )
        return Mismatch("concat-size", message, a, b)

    result = list(first)
    for shape in known[1:]:
        if len(shape) != len(first):
            message = f"{show(first)} and {show(shape)} cannot be joined: their ranks differ"
            raise Mismatch("concat-size", message)
        for i, size in enumerate(shape):
            if i == joined:
                # The first term's origin is the main one, and the longer part explains more.
                result[i] = size + result[i] if below(result[i], size) else result[i] + size
            else:
                result[i] = require_equal(result[i], size, partial(fault, shape, i))
    if len(known) < len(shapes):
        result[joined] = result[joined] + unknown_size()
    return tuple(result)


def stack(shapes: Sequence[Shape | None], count: Size, axis: int = 0) -> Shape:
    """Put `count` tensors side by side on a new axis; `shapes` are those that occur among them."""
    known = [shape for shape in shapes if shape is not None]
    if not known:
        raise Undecided
    common = known[0]
    for shape in known[1:]:
        common = require_same_shape(common, shape, "concat-size", "the shapes to stack")
    axis = normal_axis(axis, common, extra=1)
    return (*common[:axis], count, *common[axis:])


def split_evenly(shape: Shape, parts: Size, axis: int) -> Shape:
    """The shape of each of several equal parts."""
    length = shape[normal_axis(axis, shape)]
    if parts == 0:
        raise Undecided

    def fault(*_: Size) -> Mismatch:
        message = f"axis {axis} of {show(shape)} has length {length}, which {parts} does not divide"
        return Mismatch("split-size", message, length, parts)

    require_equal(length % parts, 0, fault)
    return replaced(shape, axis, length // parts)


def split_into(shape: Shape, lengths: Sequence[Size], axis: int) -> list[Shape]:
    """The shapes of parts with given lengths, of which one may be -1."""
    length = shape[normal_axis(axis, shape)]
    given: Size = sum(size for size in lengths if size != -1)

    def fault(*_: Size) -> Mismatch:
        message = f"parts of {show(lengths)} do not add up to the {length} of {show(shape)}"
        return Mismatch("split-size", message, *lengths[:1], length)

    if -1 not in lengths:
        require_equal(given, length, fault)
    elif below(length, given):
        raise fault()
    return [replaced(shape, axis, length - given if size == -1 else size) for size in lengths]
