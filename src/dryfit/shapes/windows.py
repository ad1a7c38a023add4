"""Sliding windows: convolution, pooling and transposed convolution, one axis at a time."""

from __future__ import annotations

from collections.abc import Sequence

from dryfit.shapes.checks import Mismatch, Shape, Undecided, require_equal, warn
from dryfit.sizes import (
    Origin,
    Size,
    assume_at_most,
    at_most,
    below,
    ceil_divide,
    minimum,
    origins_of,
    same,
    traced,
)
from dryfit.sizes.origins import DERIVED, ROUNDED

_AXIS_NAMES = {1: ("steps",), 2: ("rows", "columns"), 3: ("planes", "rows", "columns")}
_LARGEST_STRIDE = 64


def axis_names(count: int) -> Sequence[str]:
    """What the positions along each spatial axis are called."""
    return _AXIS_NAMES.get(count, ("positions",) * count)


def _reach(kernel: Size, dilation: Size) -> Size:
    return kernel if dilation == 1 else (kernel - 1) * dilation + 1


def _positions(size: Size, kernel: Size, stride: Size, padding: str, dilation: Size) -> Size:
    if stride == 0:
        raise Undecided
    if padding in ("same", "causal"):
        return ceil_divide(size, stride)
    if padding == "valid":
        return (size - _reach(kernel, dilation)) // stride + 1
    if padding == "full":
        return (size + _reach(kernel, dilation) - 2) // stride + 1
    raise Undecided


def slide(
    size: Size,
    kernel: Size,
    stride: Size = 1,
    padding: str = "valid",
    dilation: Size = 1,
    least: int = 1,
    unit: str = "positions",
) -> Size:
    """How many positions a window takes along one axis. Fewer than `least` is a fault."""
    result = _positions(size, kernel, stride, padding, dilation)
    if padding == "valid" and below(result, least):
        message = f"a window of {_reach(kernel, dilation)} does not fit into {size} {unit}"
        advice = "pad with 'same', downsample less, or start from a larger input"
        raise Mismatch("window-size", message, size, kernel, advice=advice)
    if isinstance(size, int) and isinstance(stride, int) and size % stride:
        text = f"a stride of {stride} does not divide {size} {unit}, and leaves {result}"
        return traced(result, Origin(ROUNDED, None, origins_of((size, stride, kernel)), text))
    return result


def padded_slide(
    size: Size,
    kernel: Size,
    stride: Size,
    padding: Size,
    dilation: Size = 1,
    unit: str = "positions",
    ceil: bool = False,
) -> Size:
    """How many positions a window takes along an axis with `padding` added at each end.

    With `ceil` the last window may hang over the end, provided that it starts before the padding there.
    """
    if stride == 0:
        raise Undecided
    reach = _reach(kernel, dilation)
    room = size + (2 * padding - reach)
    result = room // stride + 1
    if ceil:
        result = minimum(ceil_divide(room, stride) + 1, ceil_divide(size + padding, stride))
    if below(result, 1):
        padded = "" if padding == 0 else f", padded to {size + 2 * padding}"
        message = f"a window of {reach} does not fit into {size} {unit}{padded}"
        advice = "pad more, downsample less, or start from a larger input"
        raise Mismatch("window-size", message, size, kernel, advice=advice)
    parents = origins_of((size, stride, kernel, padding))
    if isinstance(size, int) and isinstance(stride, int) and size % stride:
        text = f"a stride of {stride} does not divide {size} {unit}, and leaves {result}"
        return traced(result, Origin(ROUNDED, None, parents, text))
    return traced(result, Origin(DERIVED, None, parents))


def spread(
    size: Size,
    kernel: Size,
    stride: Size = 1,
    padding: str = "valid",
    dilation: Size = 1,
    extra: Size | None = None,
) -> Size:
    """The length that a transposed convolution gives when none is requested.

    `extra` is Keras's `output_padding`.
    """
    reach = _reach(kernel, dilation)
    if padding not in ("same", "valid", "full"):
        raise Undecided
    if extra is not None:
        cut = {"same": reach // 2, "valid": 0, "full": reach - 1}[padding]
        return (size - 1) * stride + reach - 2 * cut + extra
    if padding == "same":
        return size * stride
    if padding == "full":
        return size * stride - (stride + reach - 2)
    if below(reach, stride):
        return size * stride
    if below(stride, reach + 1):
        return size * stride + (reach - stride)
    raise Undecided


def require_reachable(
    sizes: Shape, wanted: Shape, kernel: Shape, strides: Shape, padding: str, dilations: Shape
) -> None:
    """Demand that a transposed convolution can turn the spatial `sizes` into `wanted`.

    It can if the forward convolution turns `wanted` into `sizes`.
    """
    axes = zip(sizes, wanted, kernel, strides, dilations, axis_names(len(sizes)), strict=True)
    for size, target, width, stride, dilation, unit in axes:
        _require_axis_reachable(size, target, width, stride, padding, dilation, unit)


def _require_axis_reachable(
    size: Size, target: Size, kernel: Size, stride: Size, padding: str, dilation: Size, unit: str
) -> None:
    def fits(step: Size, mode: str) -> bool:
        return same(_positions(target, kernel, step, mode, dilation), size)

    if fits(stride, padding):
        return
    if at_most(1, size) is None:
        assume_at_most(1, size)  # an empty image would be the one exception to every fault
    working = next((step for step in range(1, _LARGEST_STRIDE + 1) if fits(step, padding)), None)

    def fault(*_: Size) -> Mismatch:
        other = "valid" if padding == "same" else "same"
        least = (size - 1) * stride + (1 if padding == "same" else _reach(kernel, dilation))
        gives = f"only {least}" if same(stride, 1) else f"{least} to {least + stride - 1}"
        ways = [f"request {gives.removeprefix('only ')} {unit}"]
        if working is not None:
            ways.insert(0, f"a stride of {working} would work")
        if fits(stride, other):
            ways.insert(0, f"{other.upper()} padding would work")
        return Mismatch(
            "transposed-conv-size",
            f"a stride of {stride} cannot turn {size} {unit} into {target}",
            target,
            stride,
            size,
            notes=[f"with {padding.upper()} padding, this stride gives {gives} {unit}"],
            advice="; or ".join(ways),
            late=True,
            cures=[(stride, working)] if working and isinstance(stride, int) else (),
        )

    require_equal(_positions(target, kernel, stride, padding, dilation), size, fault)
    if working is not None and isinstance(stride, int) and not fits(stride, padding):
        # Another stride fits whatever the size is, so this one fits only a tiny input.
        warn(fault())
