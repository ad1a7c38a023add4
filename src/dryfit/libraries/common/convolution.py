"""Convolution and pooling over whole shapes: a batch axis, spatial axes and a channel axis."""

from __future__ import annotations

from typing import NamedTuple

from dryfit.shapes.checks import Mismatch, Shape, Undecided, require_equal, require_rank, show
from dryfit.shapes.windows import axis_names, slide, spread
from dryfit.sizes import Size, differ, same


class Window(NamedTuple):
    """How a kernel or a pool moves. Strides and dilations are in any form that `spatial` reads.

    `padding` is "valid", "same", "causal" or "full". Fewer than `least` positions are a fault.
    """

    sizes: Shape
    strides: Shape = (1,)
    padding: str = "valid"
    dilations: Shape = (1,)
    channels_first: bool = False
    least: int = 1

    def per_axis(self, sizes: Shape) -> Shape:
        return spatial(sizes, len(self.sizes), self.channels_first)


def is_channels_first(layout: str | None) -> bool:
    """Reads "NCHW", "channels_first" and their like."""
    return layout is not None and layout.startswith(("NC", "channels_first", "th"))


def spatial(sizes: Shape, count: int, channels_first: bool = False) -> Shape:
    """One size for each spatial axis, from sizes given once, per spatial axis or per axis."""
    if len(sizes) == count + 2:
        return sizes[2:] if channels_first else sizes[1:-1]
    if len(sizes) not in (1, count):
        raise Undecided
    return sizes * count if len(sizes) == 1 else sizes


def parts(shape: Shape, count: int, channels_first: bool) -> tuple[Shape, Shape, Size]:
    """The batch axes, of which there may be several, the `count` spatial axes and the channels."""
    require_rank(shape, count + 2, None)
    batch = shape[: -count - 1]
    if channels_first:
        return batch, shape[-count:], shape[-count - 1]
    return batch, shape[-count - 1 : -1], shape[-1]


def assembled(batch: Shape, sizes: Shape, channels: Size, channels_first: bool) -> Shape:
    return (*batch, channels, *sizes) if channels_first else (*batch, *sizes, channels)


def slid(shape: Shape, window: Window, channels: Size | None = None) -> Shape:
    """The shape after a pool, or after a convolution that makes `channels` channels."""
    count = len(window.sizes)
    batch, sizes, given = parts(shape, count, window.channels_first)
    strides, dilations = window.per_axis(window.strides), window.per_axis(window.dilations)
    axes = zip(sizes, window.sizes, strides, dilations, axis_names(count), strict=True)
    result = [
        slide(size, width, stride, window.padding, dilation, window.least, unit)
        for size, width, stride, dilation, unit in axes
    ]
    made = given if channels is None else channels
    return assembled(batch, tuple(result), made, window.channels_first)


def spread_out(shape: Shape, window: Window, channels: Size, extra: Shape | None = None) -> Shape:
    """The shape after a transposed convolution that requests none. `extra` is `output_padding`."""
    count = len(window.sizes)
    batch, sizes, _ = parts(shape, count, window.channels_first)
    strides, dilations = window.per_axis(window.strides), window.per_axis(window.dilations)
    extras = (None,) * count if extra is None else window.per_axis(extra)
    axes = zip(sizes, window.sizes, strides, dilations, extras, strict=True)
    result = [
        spread(size, width, stride, window.padding, dilation, more)
        for size, width, stride, dilation, more in axes
    ]
    return assembled(batch, tuple(result), channels, window.channels_first)


def require_channels(shape: Shape, kernel: Shape, channels_first: bool, grouped: bool) -> None:
    """Demand that a kernel that ends in (input channels, filters) suits its input.

    With `grouped`, the input may have a multiple of the kernel's channels.
    """
    _, _, given = parts(shape, len(kernel) - 2, channels_first)
    taken, filters = kernel[-2:]

    def fault(*_: Size) -> Mismatch:
        message = f"the kernel {show(kernel)} takes {taken} channels, but {show(shape)} has {given}"
        advice = f"make the kernel {show((*kernel[:-2], given, filters))}"
        if same(shape[-1 if channels_first else 1], taken):
            advice = f"the input may have its channels on another axis: transpose it; or {advice}"
        return Mismatch("conv-channels", message, taken, given, advice=advice)

    if not grouped:
        require_equal(given, taken, fault)
    elif taken != 0:
        groups = given // taken
        if differ(given % taken, 0) or (groups != 0 and differ(filters % groups, 0)):
            raise fault()


def convolved(shape: Shape, kernel: Shape, window: Window, grouped: bool = False) -> Shape:
    """The shape after convolving with a kernel of (*window.sizes, input channels, filters)."""
    require_rank(kernel, len(window.sizes) + 2, what="the kernel")
    require_channels(shape, kernel, window.channels_first, grouped)
    return slid(shape, window, kernel[-1])
