"""How far apart a tensor's elements lie in memory, which decides whether it can be viewed anew."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cmp_to_key
from itertools import pairwise

from dryfit.shapes.checks import Shape
from dryfit.sizes import Size, below, differ, product, same


def dense(shape: Shape, order: Sequence[int] | None = None) -> Shape:
    """The strides of packed elements. `order` lists the axes from the outermost to the innermost."""
    strides: list[Size] = [1] * len(shape)
    step: Size = 1
    for axis in (range(len(shape)) if order is None else order)[::-1]:
        strides[axis], step = step, step * shape[axis]
    return tuple(strides)


def repacked(shape: Shape, strides: Shape) -> Shape | None:
    """The strides of a copy that keeps the order of the axes in memory, if that order is certain."""

    def wider_first(a: int, b: int) -> int:
        return -1 if below(strides[b], strides[a]) else 1

    order = sorted(range(len(shape)), key=cmp_to_key(wider_first))
    steps = [strides[axis] for axis in order if not same(shape[axis], 1)]
    return dense(shape, order) if all(below(b, a) for a, b in pairwise([*steps, 0])) else None


def torn_axes(shape: Shape, strides: Shape, target: Shape) -> tuple[int, int] | None:
    """Two axes that a view as `target` would have to merge, though they certainly do not adjoin."""
    if any(same(size, 0) for size in shape):
        return None
    cuts = [product(target[axis:]) for axis in range(len(target))]
    for outer, inner in pairwise([axis for axis, size in enumerate(shape) if not same(size, 1)]):
        is_long = differ(shape[outer], 1) and differ(shape[inner], 1)
        if is_long and differ(strides[outer], strides[inner] * shape[inner]):
            behind = product(shape[inner:])
            if all(differ(behind, cut) for cut in cuts):
                return outer, inner
    return None
