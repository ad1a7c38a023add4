"""The convolutions, pools, paddings and resizings of `keras.backend`."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common.convolution import assembled, is_channels_first, parts
from dryfit.libraries.registry import op
from dryfit.libraries.tensorflow import arrays, convolutions
from dryfit.libraries.tensorflow.transposed import transposed_convolution
from dryfit.shapes.broadcasting import broadcast
from dryfit.shapes.checks import Shape, Undecided, require_rank
from dryfit.sizes import Size
from dryfit.values import ListValue, Tensor, Value
from dryfit.values.conversions import as_items, as_shape, as_str

_OLD_KEYWORDS = {
    "border_mode": "padding", "dim_ordering": "data_format", "stride": "strides",
    "filter_dilation": "dilation_rate", "X": "x",
}  # fmt: skip


def _layout(cx: Machine, given: str | None) -> str:
    if given is None or given == "default":
        return as_str(cx.call(cx.world.resolve("keras.backend.image_data_format")))
    return given


def _kernel(cx: Machine, kernel: Tensor, count: int, layout: str) -> Tensor:
    """Keras 1 keeps the channels of a kernel first when it keeps those of an image first."""
    if is_channels_first(layout) and cx.profile.has("keras-backend-first-layouts"):
        return arrays.transpose(kernel, (*range(2, count + 2), 1, 0))
    return kernel


def _register_convolution(count: int) -> None:
    @op(f"keras.backend.conv{count}d", renamed=_OLD_KEYWORDS)
    def convolve(
        cx: Machine,
        x: Tensor,
        kernel: Tensor,
        strides: Value = 1,
        padding: str = "valid",
        data_format: str | None = None,
        dilation_rate: Value = 1,
        image_shape: Value = None,
        filter_shape: Value = None,
    ) -> Tensor:
        layout = _layout(cx, data_format)
        if count == 1 and cx.profile.has("keras-backend-first-layouts"):
            raise Undecided
        filters = _kernel(cx, kernel, count, layout)
        return convolutions.convolve(cx, count, x, filters, strides, padding, layout, dilation_rate)


for _count in (1, 2, 3):
    _register_convolution(_count)


def _with_batch(x: Tensor, output_shape: Value, rank: int) -> Value:
    """A batch size of `None` stands for the input's."""
    if isinstance(output_shape, (tuple, ListValue)):
        items = as_items(output_shape)
        if items and items[0] is None:
            return (*x.with_rank(rank)[:1], *items[1:])
    return output_shape


def _register_transposed(count: int) -> None:
    @op(f"keras.backend.conv{count}d_transpose")
    def transpose(
        cx: Machine,
        x: Tensor,
        kernel: Tensor,
        output_shape: Value,
        strides: Value = 1,
        padding: str = "valid",
        data_format: str | None = None,
        dilation_rate: Value = 1,
    ) -> Tensor:
        wanted, layout = _with_batch(x, output_shape, count + 2), _layout(cx, data_format)
        return transposed_convolution(
            cx, count, x, kernel, wanted, strides, padding, layout, dilation_rate
        )


_register_transposed(2)
_register_transposed(3)


@op("keras.backend.deconv2d", renamed=_OLD_KEYWORDS)
def deconv2d(
    cx: Machine,
    x: Tensor,
    kernel: Tensor,
    output_shape: Value,
    strides: Value = 1,
    padding: str = "valid",
    data_format: str | None = None,
    image_shape: Value = None,
    filter_shape: Value = None,
) -> Tensor:
    """Its kernel is laid out as a convolution's."""
    if cx.profile.has("keras-on-theano"):
        raise Undecided
    layout = _layout(cx, data_format)
    filters = arrays.transpose(_kernel(cx, kernel, 2, layout), (0, 1, 3, 2))
    wanted = _with_batch(x, output_shape, 4)
    return transposed_convolution(cx, 2, x, filters, wanted, strides, padding, layout)


@op("keras.backend.depthwise_conv2d")
def depthwise_conv2d(
    cx: Machine,
    x: Tensor,
    depthwise_kernel: Tensor,
    strides: Value = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Value = 1,
) -> Tensor:
    settings = (strides, padding, _layout(cx, data_format), dilation_rate)
    return convolutions.depthwise_conv2d(cx, x, depthwise_kernel, *settings)


@op("keras.backend.separable_conv2d")
def separable_conv2d(
    cx: Machine,
    x: Tensor,
    depthwise_kernel: Tensor,
    pointwise_kernel: Tensor,
    strides: Value = 1,
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Value = 1,
) -> Tensor:
    settings = (strides, padding, _layout(cx, data_format), dilation_rate)
    return convolutions.separable_conv2d(cx, x, depthwise_kernel, pointwise_kernel, *settings)


def _register_pool(count: int) -> None:
    @op(f"keras.backend.pool{count}d", renamed=_OLD_KEYWORDS)
    def pool(
        cx: Machine,
        x: Tensor,
        pool_size: Value,
        strides: Value = 1,
        padding: str = "valid",
        data_format: str | None = None,
        pool_mode: Value = None,
    ) -> Tensor:
        layout = _layout(cx, data_format)
        return convolutions.pooled(cx, count, x, pool_size, strides, padding, layout)


_register_pool(2)
_register_pool(3)


def _split(
    cx: Machine, x: Tensor, count: int, given: str | None
) -> tuple[Shape, Shape, Size, bool]:
    shape, first = x.with_rank(count + 2), is_channels_first(_layout(cx, given))
    require_rank(shape, count + 2)
    return (*parts(shape, count, first), first)


@op("keras.backend.resize_images", renamed=_OLD_KEYWORDS)
def resize_images(
    cx: Machine,
    x: Tensor,
    height_factor: Size,
    width_factor: Size,
    data_format: str,
    interpolation: Value = None,
) -> Tensor:
    batch, (rows, columns), channels, first = _split(cx, x, 2, data_format)
    sizes = (rows * height_factor, columns * width_factor)
    return Tensor(assembled(batch, sizes, channels, first), x.dtype)


def _both_ends(padding: Value) -> Size:
    """Keras 1 gives one width for both ends."""
    widths = as_shape(padding)
    return widths[0] + widths[-1]


@op("keras.backend.temporal_padding")
def temporal_padding(cx: Machine, x: Tensor, padding: Value = 1) -> Tensor:
    batch, (length,), channels, _ = _split(cx, x, 1, "channels_last")
    return Tensor((*batch, length + _both_ends(padding), channels), x.dtype)


@op("keras.backend.spatial_2d_padding", renamed=_OLD_KEYWORDS)
def spatial_2d_padding(
    cx: Machine, x: Tensor, padding: Value = (1, 1), data_format: str | None = None
) -> Tensor:
    batch, sizes, channels, first = _split(cx, x, 2, data_format)
    widths = as_items(padding)
    if len(widths) != len(sizes):
        raise Undecided
    grown = tuple([size + _both_ends(width) for size, width in zip(sizes, widths, strict=True)])
    return Tensor(assembled(batch, grown, channels, first), x.dtype)


@op("keras.backend.bias_add")
def bias_add(cx: Machine, x: Tensor, bias: Tensor, data_format: str | None = None) -> Tensor:
    if x.shape is None or bias.shape is None:
        return x.like()
    if len(x.shape) > 2 and is_channels_first(_layout(cx, data_format)):
        return x.like()
    return Tensor(broadcast(x.shape, bias.shape), x.dtype)
