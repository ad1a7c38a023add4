"""Transposed convolutions with a requested output shape."""

from __future__ import annotations

from dryfit.libraries.registry import op
from dryfit.shapes.checks import Mismatch, Shape, Undecided, require_equal, require_rank, show
from dryfit.shapes.windows import require_reachable
from dryfit.sizes import Size, differ, same
from dryfit.values import Tensor, Value
from dryfit.values.conversions import as_shape


def spatial(sizes: Shape, count: int, channels_first: bool) -> Shape:
    """Strides or dilations, given once, once per spatial axis or once per axis."""
    if len(sizes) == count + 2:
        return sizes[2:] if channels_first else sizes[1:-1]
    if len(sizes) not in (1, count):
        raise Undecided
    return sizes * count if len(sizes) == 1 else sizes


def _require_channels(kernel: Shape, given: Size, made: Size) -> None:
    swapped = same(kernel[-1], made) and same(kernel[-2], given)

    def fault(mine: Size, theirs: Size) -> Mismatch:
        message = f"a kernel of shape {show(kernel)} cannot turn {given} channels into {made}"
        wanted = show((*kernel[:-2], made, given))
        advice = (
            f"swap the kernel's last two sizes, to {wanted}"
            if swapped
            else f"make the kernel {wanted}"
        )
        note = "a transposed kernel ends in (output channels, input channels), the reverse of a convolution's"
        return Mismatch(
            "transposed-conv-channels",
            message,
            mine,
            theirs,
            advice=advice,
            notes=[note],
            late=True,
        )

    require_equal(kernel[-1], given, fault)
    # More output channels than the kernel has make a grouped convolution, where that is supported.
    if differ(made % kernel[-2], 0) if kernel[-2] != 0 else False:
        raise fault(kernel[-2], made)


def transposed_convolution(
    x: Tensor,
    kernel: Tensor,
    wanted: Shape,
    strides: Shape,
    padding: str,
    layout: str | None,
    dilations: Shape | None,
) -> Tensor:
    count = len(wanted) - 2
    first = layout is not None and layout.startswith("NC")
    shape, filters = x.with_rank(count + 2), kernel.with_rank(count + 2)
    require_rank(shape, count + 2)
    require_rank(filters, count + 2, what="the kernel")
    channel = 1 if first else -1
    _require_channels(filters, shape[channel], wanted[channel])
    steps, gaps = spatial(strides, count, first), spatial(dilations or (1,), count, first)
    sizes, targets = spatial(shape, count, first), spatial(wanted, count, first)
    require_reachable(sizes, targets, filters[:count], steps, padding.lower(), gaps)

    def other_batch(mine: Size, theirs: Size) -> Mismatch:
        message = f"the input has {mine} rows in its batch, but the requested output has {theirs}"
        return Mismatch("transposed-conv-size", message, theirs, mine, late=True)

    batch = shape[0] if wanted[0] == -1 else require_equal(shape[0], wanted[0], other_batch)
    return Tensor((batch, *wanted[1:]), x.dtype)


@op("tf.nn.conv2d_transpose", renamed={"value": "input", "filter": "filters"})
def conv2d_transpose(
    input: Tensor,
    filters: Tensor,
    output_shape: Value,
    strides: Shape,
    padding: str = "SAME",
    data_format: str | None = None,
    dilations: Shape | None = None,
) -> Tensor:
    wanted = as_shape(output_shape)
    require_rank(wanted, 4, what="the requested output")
    return transposed_convolution(input, filters, wanted, strides, padding, data_format, dilations)
