"""Transposed convolutions with a requested output shape."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common.convolution import Window, assembled, parts
from dryfit.libraries.registry import op
from dryfit.libraries.tensorflow.arguments import open_axes, run_time_size
from dryfit.libraries.tensorflow.convolutions import OLD_KEYWORDS, padded, window_of
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    better_known,
    require_equal,
    require_rank,
    show,
    warn,
)
from dryfit.shapes.windows import require_reachable
from dryfit.sizes import Size, below, differ, same
from dryfit.values import Tensor, Value
from dryfit.values.conversions import as_shape


def _channels_made(cx: Machine, kernel: Shape, given: Size, asked: Size) -> Size:
    made, taken = kernel[-2:]

    def fault(*_: Size) -> Mismatch:
        wanted = show((*kernel[:-2], asked, given))
        advice = f"make the kernel {wanted}"
        if same(taken, asked) and same(made, given):
            advice = f"swap the kernel's last two sizes, to {wanted}"
        elif same(taken, given):
            advice += f"; or request {made} channels"
        return Mismatch(
            "transposed-conv-channels",
            f"a kernel of shape {show(kernel)} cannot turn {given} channels into {asked}",
            *((made, asked) if same(taken, given) else (taken, given)),
            advice=advice,
            notes=["a transposed kernel ends in (output channels, input channels)"],
            late=True,
        )

    require_equal(taken, given, fault)
    if not differ(made, asked):
        return better_known(asked, made)
    if made == 0 or differ(asked % made, 0) or not cx.profile.has("tf-kernel-channels-may-divide"):
        raise fault()
    if asked // made != 0 and differ(given % (asked // made), 0):
        if cx.profile.has("tf-grouped-convolution"):
            raise fault()
    # This runs as a grouped convolution, which is seldom what was meant.
    warn(fault())
    return asked


def _requested(cx: Machine, output_shape: Value, guess: Shape, window: Window) -> Shape:
    """The requested shape. `guess` gives the batch and the channels where those are left out."""
    count, first = len(window.sizes), window.channels_first
    batch, _, channels = parts(guess, count, first)
    if (axes := open_axes(output_shape)) is not None:
        return axes.with_rank(count + 2)
    try:
        wanted = as_shape(output_shape)
    except Undecided:
        sizes = tuple([run_time_size(output_shape) for _ in range(count)])
        return assembled(batch, sizes, channels, first)
    if len(wanted) == count == 2 and cx.profile.has("tf-transposed-spatial-request"):
        wanted = assembled(batch, wanted, channels, first)
    require_rank(wanted, count + 2, what="the requested output")
    if wanted[0] == -1 and cx.profile.has("tf-transposed-infers-batch"):
        wanted = (*batch, *wanted[1:])
    for size in wanted:
        if below(size, 0):
            message = f"a transposed convolution cannot work out the {size} in {show(wanted)}"
            advice = "give every size; the batch size is tf.shape(input)[0]"
            raise Mismatch("transposed-conv-size", message, size, advice=advice, late=True)
    return wanted


def transposed_convolution(
    cx: Machine,
    count: int,
    x: Tensor,
    kernel: Tensor,
    output_shape: Value,
    strides: Value,
    padding: Value,
    layout: str | None,
    dilations: Value = None,
) -> Tensor:
    shape, filters = x.with_rank(count + 2), kernel.with_rank(count + 2)
    require_rank(shape, count + 2)
    require_rank(filters, count + 2, what="the kernel")
    window = window_of(filters[:count], strides, padding, layout, dilations)
    first = window.channels_first
    batch, sizes, given = parts(shape, count, first)
    wanted = _requested(cx, output_shape, assembled(batch, sizes, filters[-2], first), window)
    _, targets, asked = parts(wanted, count, first)
    channels = _channels_made(cx, filters, given, asked)
    _, reached, _ = parts(padded(wanted, padding), count, first)
    steps, gaps = window.per_axis(window.strides), window.per_axis(window.dilations)
    require_reachable(sizes, reached, window.sizes, steps, window.padding, gaps)

    def other_batch(theirs: Size, mine: Size) -> Mismatch:
        message = f"the input has {mine} rows in its batch, but the requested output has {theirs}"
        advice = "request tf.shape(input)[0] rows"
        return Mismatch("transposed-conv-size", message, theirs, mine, advice=advice, late=True)

    rows = require_equal(wanted[0], shape[0], other_batch)
    return Tensor(assembled((rows,), targets, channels, first), x.dtype)


def _register(names: str, count: int | None) -> None:
    @op(names, renamed=OLD_KEYWORDS)
    def transpose(
        cx: Machine,
        input: Tensor,
        filters: Tensor,
        output_shape: Value,
        strides: Value,
        padding: Value = "SAME",
        data_format: str | None = None,
        *rest: Value,
        dilations: Value = None,
    ) -> Tensor:
        # Version 1 takes a name where version 2 takes the dilations.
        if rest and not isinstance(rest[0], str):
            dilations = rest[0]
        axes = count or len(as_shape(output_shape)) - 2
        if axes < 1:
            raise Undecided
        return transposed_convolution(
            cx, axes, input, filters, output_shape, strides, padding, data_format, dilations
        )


_register("tf.nn.conv1d_transpose", 1)
_register("tf1.contrib.nn.conv1d_transpose", 1)
_register("tf.nn.{conv2d_transpose,deconv2d}", 2)
_register("tf.nn.conv3d_transpose", 3)
_register("tf.nn.conv_transpose", None)


@op("tf.nn.atrous_conv2d_transpose")
def atrous_conv2d_transpose(
    cx: Machine, value: Tensor, filters: Tensor, output_shape: Value, rate: Size, padding: str
) -> Tensor:
    return transposed_convolution(cx, 2, value, filters, output_shape, 1, padding, None, rate)


@op("tf1.nn.conv2d_backprop_input", "tf.raw_ops.Conv2DBackpropInput", renamed=OLD_KEYWORDS)
def conv2d_backprop_input(
    cx: Machine,
    input_sizes: Value,
    filters: Tensor,
    out_backprop: Tensor,
    strides: Value,
    padding: Value,
    use_cudnn_on_gpu: Value = True,
    data_format: str | None = None,
    dilations: Value = None,
) -> Tensor:
    return transposed_convolution(
        cx, 2, out_backprop, filters, input_sizes, strides, padding, data_format, dilations
    )
