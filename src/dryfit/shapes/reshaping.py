"""Rules that rearrange one tensor's axes."""

from __future__ import annotations

from collections.abc import Sequence

from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    normal_axis,
    require_equal,
    require_sizes,
    show,
    unknown_size,
)
from dryfit.sizes import (
    Origin,
    Size,
    Sym,
    differ,
    equal,
    lower,
    origin_of,
    origins_of,
    product,
    same,
    simplify,
    traced,
)
from dryfit.sizes.origins import DERIVED, INSERTED, LAST_BATCH


def inserted_axis() -> Size:
    """A length of 1 that the code asked for, so that broadcasting against it is taken as meant."""
    return traced(1, Origin(INSERTED))


def reshape(shape: Shape | None, target: Shape) -> Shape:
    """The target with its -1 worked out. `shape` is `None` where the input's is unknown."""
    target = tuple([simplify(size) for size in target])
    free = [axis for axis, size in enumerate(target) if size == -1]
    if len(free) > 1:
        raise Mismatch("reshape-size", f"{show(target)} leaves more than one size to be worked out")
    given = require_sizes(tuple([size for size in target if size != -1]))
    if any(lower(size) < 0 for size in given):
        shape = None  # a symbolic size that may itself be -1
        target = tuple([s if s == -1 or lower(s) >= 0 else unknown_size() for s in target])
    if shape is None:
        return tuple([unknown_size() if size == -1 else size for size in target])
    have, want = product(shape), product(given)
    culprits = [size for size in given if size not in shape]
    culprits += [
        size for axis, size in enumerate(shape) if size not in given[: None if axis else 1]
    ]

    def fault(*_: Size) -> Mismatch:
        need = f"a multiple of {want}" if free else str(want)
        message = f"{show(shape)} holds {have} values, but {show(target)} needs {need}"
        return Mismatch("reshape-size", message, *culprits)

    if not free:
        # An unknown number of rows could be 0, which would hide any fault in the other sizes.
        if shape[:1] == target[:1] and differ(product(shape[1:]), product(target[1:])):
            if isinstance(simplify(shape[0]), Sym):
                raise fault()
        require_equal(have, want, fault)
        return target
    if same(want, 0):
        raise Undecided
    # Sizes on both sides cancel first, so that the free axis keeps the origin of what is left.
    left, right = list(shape), []
    for size in given:
        if size in left[1:]:
            del left[left.index(size, 1)]
        elif size in left:
            del left[0]
        else:
            right.append(size)
    have_left, want_left = product(left), product(right)
    require_equal(have_left % want_left, 0, fault)
    rest = have_left // want_left
    if left and left[0] == 1 and (rows := origin_of(left[0])) and rows.kind == LAST_BATCH:
        # A product drops the origin of a 1, but this one explains the result.
        rest = traced(rest, Origin(DERIVED, None, (*origins_of([rest]), rows)))
    return (*target[: free[0]], rest, *target[free[0] + 1 :])


def transpose(shape: Shape, order: Sequence[int] | None = None) -> Shape:
    if order is None:
        return shape[::-1]
    if len(order) != len(shape):
        message = (
            f"the order {show(order)} names {len(order)} axes, but {show(shape)} has {len(shape)}"
        )
        raise Mismatch("rank", message, *order[:1])
    axes = [normal_axis(axis, shape) for axis in order]
    if len(set(axes)) != len(axes):
        raise Mismatch("axis", f"the order {show(order)} repeats an axis", *order[:1])
    return tuple([shape[axis] for axis in axes])


def expand(shape: Shape, axes: Sequence[int]) -> Shape:
    """Insert axes of length 1. Positions count in the result."""
    new = {normal_axis(axis, shape, extra=len(axes)) for axis in axes}
    if len(new) != len(axes):
        raise Mismatch("axis", f"{show(axes)} repeats an axis", *axes[:1])
    rest = iter(shape)
    return tuple(
        [inserted_axis() if i in new else next(rest) for i in range(len(shape) + len(new))]
    )


def squeeze(shape: Shape, axes: Sequence[int] | None = None) -> Shape:
    if axes is None:
        if any(equal(size, 1) is None for size in shape):
            raise Undecided
        return tuple([size for size in shape if differ(size, 1)])
    dropped = {normal_axis(axis, shape) for axis in axes}
    for axis in dropped:
        if differ(shape[axis], 1):
            message = (
                f"axis {axis} of {show(shape)} has length {shape[axis]}, so it cannot be squeezed"
            )
            raise Mismatch("axis", message, shape[axis])
    return tuple([size for axis, size in enumerate(shape) if axis not in dropped])


def reduce(shape: Shape, axes: Sequence[int] | None = None, keep: bool = False) -> Shape:
    """The shape after summing, or the like, over some axes or all."""
    gone = range(len(shape)) if axes is None else {normal_axis(axis, shape) for axis in axes}
    if keep:
        return tuple([inserted_axis() if i in gone else size for i, size in enumerate(shape)])
    return tuple([size for axis, size in enumerate(shape) if axis not in gone])


def replaced(shape: Shape, axis: int, *sizes: Size) -> Shape:
    """The shape with one axis replaced by any number of others."""
    axis = normal_axis(axis, shape)
    return (*shape[:axis], *sizes, *shape[axis + 1 :])
