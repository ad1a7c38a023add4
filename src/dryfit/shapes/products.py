"""Matrix products and other contractions."""

from __future__ import annotations

from collections.abc import Sequence

from dryfit.shapes.broadcasting import broadcast
from dryfit.shapes.checks import Mismatch, Shape, normal_axis, require_equal, require_rank, show
from dryfit.sizes import Size


def _contract(left: Shape, right: Shape, inner: Size, outer: Size) -> None:
    def fault(a: Size, b: Size) -> Mismatch:
        message = f"{show(left)} cannot be multiplied by {show(right)}: {a} is not {b}"
        return Mismatch("matmul-size", message, b, a)

    require_equal(inner, outer, fault)


def matmul(left: Shape, right: Shape, vectors: bool = True) -> Shape:
    """A batched matrix product. `vectors` says whether an operand may have one axis."""
    for shape in (left, right):
        require_rank(shape, 1 if vectors else 2, None, "a matrix product")
    _contract(left, right, left[-1], right[-2] if len(right) > 1 else right[0])
    columns = right[-1:] if len(right) > 1 else ()
    return (*broadcast(left[:-2], right[:-2]), *left[-2:-1], *columns)


def tensordot(left: Shape, right: Shape, mine: Sequence[int], theirs: Sequence[int]) -> Shape:
    """Contract the axes `mine` of the left operand with the axes `theirs` of the right."""
    if len(mine) != len(theirs):
        raise Mismatch("axis", f"the axes {show(mine)} and {show(theirs)} do not pair up")
    mine = [normal_axis(axis, left) for axis in mine]
    theirs = [normal_axis(axis, right) for axis in theirs]
    for a, b in zip(mine, theirs, strict=True):
        _contract(left, right, left[a], right[b])
    kept = [size for axis, size in enumerate(left) if axis not in mine]
    return (*kept, *[size for axis, size in enumerate(right) if axis not in theirs])
