"""NumPy's broadcasting, which every framework shares."""

from __future__ import annotations

from dryfit.shapes.checks import Mismatch, Shape, better_known, show, warn, warn_if_short
from dryfit.sizes import (
    DYNAMIC,
    MERGED,
    OPAQUE,
    Size,
    differ,
    equal,
    kinds,
    origin_of,
    same,
    simplify,
    symbol,
)
from dryfit.sizes.origins import INSERTED, LAST_BATCH, UNEVEN_SHARE

_WIDEST_BORDER = 4


def broadcast(*shapes: Shape) -> Shape:
    result: Shape = ()
    for shape in shapes:
        result = _pair(result, shape) if result else shape
    return result


def _pair(left: Shape, right: Shape) -> Shape:
    if left == right or not right:
        return left

    def fault(a: Size, b: Size) -> Mismatch:
        message = f"{show(left)} and {show(right)} cannot be broadcast together: {a} is not {b}"
        return Mismatch("broadcast", message, a, b)

    rank = max(len(left), len(right))
    result = []
    for a, b in zip(
        (1,) * (rank - len(left)) + left, (1,) * (rank - len(right)) + right, strict=True
    ):
        agree = equal(a, b)
        if agree or same(b, 1):
            result.append(better_known(a, b) if agree else a)
        elif same(a, 1):
            result.append(b)
        elif agree is False and differ(a, 1) and differ(b, 1):
            raise fault(a, b)
        else:
            warn_if_short(a, b, fault, lambda x, y: x != y and 1 not in (x, y))
            if _differ_by_a_border(a, b):
                clash = fault(a, b)
                clash.notes = ["this works only for the one input size that makes the shorter 1"]
                warn(clash)
            result.append(_either(a, b))
    return tuple(result)


def _differ_by_a_border(a: Size, b: Size) -> bool:
    """Whether one size is the other less a few rows, as after a convolution without padding."""
    gap = simplify(a - b)
    return (
        kinds(a) == kinds(b) == {OPAQUE} and isinstance(gap, int) and 0 < abs(gap) <= _WIDEST_BORDER
    )


def _either(a: Size, b: Size) -> Size:
    """The broadcast of two sizes that may be equal, or of which one may be 1."""
    if differ(a, 1):
        return better_known(a, b) if differ(b, 1) else a
    if differ(b, 1):
        return b
    if kinds(a) | kinds(b) == {DYNAMIC}:
        return symbol("None", DYNAMIC)
    return symbol(kind=MERGED, origin=origin_of(a))


def broadcast_to(shape: Shape, target: Shape) -> Shape:
    """Broadcasting in one direction, as in an assignment."""

    def fault(*sizes: Size) -> Mismatch:
        return Mismatch("broadcast", f"{show(shape)} cannot be broadcast to {show(target)}", *sizes)

    if len(shape) > len(target):
        raise fault()
    for size, wanted in zip(reversed(shape), reversed(target), strict=False):
        if differ(size, wanted) and differ(size, 1):
            raise fault(size, wanted)
        warn_if_short(size, wanted, fault, lambda x, y: x not in (1, y))
    return target


def warn_of_table(left: Shape, right: Shape) -> None:
    """Warn if (N,) meets (N, 1) and gives (N, N), unless the code inserted that axis itself."""
    flat, column = sorted((left, right), key=len)
    if len(flat) != 1 or len(column) != 2 or column[1] != 1:
        return
    origin = origin_of(column[1])
    if origin is not None and origin.kind in (INSERTED, LAST_BATCH, UNEVEN_SHARE):
        return
    rows = flat[0]
    if same(rows, column[0]) and not same(rows, 1) and not same(rows, 0):
        message = f"{show(left)} against {show(right)} broadcasts to {show((rows, rows))}"
        advice = "give both the same shape: drop the axis of length 1, or add it to the other"
        warn(Mismatch("silent-broadcast", message, column[1], advice=advice))
