"""The convolutions and pools of `tf.nn`."""

from __future__ import annotations

from collections.abc import Callable

from dryfit.interpreter import Machine
from dryfit.libraries.common.convolution import (
    Window,
    assembled,
    convolved,
    is_channels_first,
    parts,
    slid,
    spatial,
)
from dryfit.libraries.registry import op
from dryfit.libraries.tensorflow import builds_graph
from dryfit.libraries.tensorflow.arguments import as_pairs
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    require_equal,
    require_rank,
    show,
    warn,
)
from dryfit.shapes.reshaping import replaced
from dryfit.sizes import Size, differ, product, same
from dryfit.values import ListValue, Tensor, Value
from dryfit.values.conversions import as_shape, as_sizes, as_str

OLD_KEYWORDS = {
    "value": "input", "filter": "filters", "stride": "strides", "dilation_rate": "dilations",
    "rate": "dilations",
}  # fmt: skip


def steps(value: Value, count: int, channels_first: bool, what: str = "strides") -> Shape:
    """Strides or dilations of a convolution, which cannot skip rows of the batch or channels."""
    if value is None:
        return (1,)
    try:
        sizes = as_shape(value)
    except Undecided:
        return as_sizes(value, count)
    if len(sizes) == count + 2:
        outer = (sizes[0], sizes[1 if channels_first else -1])
        if wrong := [size for size in outer if differ(size, 1)]:
            message = f"the {what} {show(sizes)} must be 1 on the batch and channel axes"
            raise Mismatch("invalid-size", message, *wrong, late=True)
    return sizes


def window_of(
    sizes: Shape, strides: Value, padding: Value, layout: str | None, dilations: Value = None
) -> Window:
    """Padding that is given in numbers is left to `padded`."""
    first, count = is_channels_first(layout), len(sizes)
    mode = "valid" if isinstance(padding, (tuple, ListValue)) else as_str(padding).lower()
    gaps = steps(dilations, count, first, "dilations")
    return Window(sizes, steps(strides, count, first), mode, gaps, first)


def padded(shape: Shape, padding: Value) -> Shape:
    if not isinstance(padding, (tuple, ListValue)):
        return shape
    pairs = as_pairs(padding)
    if len(pairs) != len(shape):
        raise Undecided
    return tuple([size + sum(pair) for size, pair in zip(shape, pairs, strict=True)])


def _applied(
    cx: Machine, x: Tensor, shape: Shape, window: Window, rule: Callable[[Shape], Shape]
) -> Tensor:
    """A graph refuses any window that does not fit. A run lets a near miss give an empty result."""
    try:
        return Tensor(rule(shape), x.dtype)
    except Mismatch as mismatch:
        if mismatch.rule != "window-size" or x.node or (builds_graph(cx) and cx.replay is None):
            raise
        batch, sizes, channels = parts(shape, len(window.sizes), window.channels_first)
        strides = window.per_axis(window.strides)
        grown = [size + 2 * stride - 1 for size, stride in zip(sizes, strides, strict=True)]
        try:
            rule(assembled(batch, tuple(grown), channels, window.channels_first))
        except Mismatch:
            raise mismatch from None
        warn(mismatch)
        return Tensor(None, x.dtype)


def convolve(
    cx: Machine,
    count: int,
    x: Tensor,
    kernel: Tensor,
    strides: Value,
    padding: Value,
    layout: str | None,
    dilations: Value,
) -> Tensor:
    shape, filters = x.with_rank(count + 2), kernel.with_rank(count + 2)
    if len(shape) > count + 2 and not cx.profile.has("tf-convolution-batch-axes"):
        require_rank(shape, count + 2)
    require_rank(filters, count + 2, what="the kernel")
    _require_settings(strides, count, "strides")
    window = window_of(filters[:count], strides, padding, layout, dilations)
    channels = parts(shape, count, window.channels_first)[2]
    behaviour = "tf-kernel-channels-may-divide" if count == 3 else "tf-grouped-convolution"
    grouped = not same(channels, filters[-2]) and cx.profile.has(behaviour)
    return _applied(
        cx, x, padded(shape, padding), window, lambda s: convolved(s, filters, window, grouped)
    )


def _register_convolution(count: int) -> None:
    @op(f"tf.nn.conv{count}d", renamed=OLD_KEYWORDS)
    def version_2(
        cx: Machine,
        input: Tensor,
        filters: Tensor,
        strides: Value,
        padding: Value,
        data_format: str | None = None,
        dilations: Value = None,
    ) -> Tensor:
        return convolve(cx, count, input, filters, strides, padding, data_format, dilations)

    if count == 3:
        return

    @op(f"tf1.nn.conv{count}d", renamed=OLD_KEYWORDS)
    def version_1(
        cx: Machine,
        input: Tensor,
        filters: Tensor,
        strides: Value,
        padding: Value,
        use_cudnn_on_gpu: Value = None,
        data_format: str | None = None,
        *,
        dilations: Value = None,
    ) -> Tensor:
        return convolve(cx, count, input, filters, strides, padding, data_format, dilations)


for _count in (1, 2, 3):
    _register_convolution(_count)


@op("tf.nn.convolution", renamed=OLD_KEYWORDS)
def convolution(
    cx: Machine,
    input: Tensor,
    filters: Tensor,
    strides: Value = None,
    padding: Value = "VALID",
    data_format: str | None = None,
    dilations: Value = None,
) -> Tensor:
    count = len(input.dims if filters.shape is None else filters.shape) - 2
    if count < 1:
        raise Undecided
    return convolve(cx, count, input, filters, strides, padding, data_format, dilations)


@op("tf1.nn.convolution", renamed=OLD_KEYWORDS)
def convolution_version_1(
    cx: Machine,
    input: Tensor,
    filters: Tensor,
    padding: Value,
    strides: Value = None,
    dilations: Value = None,
    name: Value = None,
    data_format: str | None = None,
) -> Tensor:
    return convolution(cx, input, filters, strides, padding, data_format, dilations)


@op("tf.nn.atrous_conv2d")
def atrous_conv2d(cx: Machine, value: Tensor, filters: Tensor, rate: Value, padding: str) -> Tensor:
    return convolve(cx, 2, value, filters, None, padding, None, rate)


@op("tf.nn.depthwise_conv2d", "tf1.nn.depthwise_conv2d_native", renamed=OLD_KEYWORDS)
def depthwise_conv2d(
    cx: Machine,
    input: Tensor,
    filters: Tensor,
    strides: Value,
    padding: Value,
    data_format: str | None = None,
    dilations: Value = None,
) -> Tensor:
    shape, kernel = input.with_rank(4), filters.with_rank(4)
    require_rank(shape, 4)
    require_rank(kernel, 4, what="the kernel")
    window = window_of(kernel[:2], strides, padding, data_format, dilations)

    def rule(given: Shape) -> Shape:
        convolved(given, kernel, window)
        return slid(given, window, kernel[2] * kernel[3])

    return _applied(cx, input, padded(shape, padding), window, rule)


@op("tf1.nn.depthwise_conv2d", renamed=OLD_KEYWORDS)
def depthwise_conv2d_version_1(
    cx: Machine,
    input: Tensor,
    filters: Tensor,
    strides: Value,
    padding: Value,
    dilations: Value = None,
    name: Value = None,
    data_format: str | None = None,
) -> Tensor:
    return depthwise_conv2d(cx, input, filters, strides, padding, data_format, dilations)


@op("tf.nn.separable_conv2d", renamed=OLD_KEYWORDS)
def separable_conv2d(
    cx: Machine,
    input: Tensor,
    depthwise_filter: Tensor,
    pointwise_filter: Tensor,
    strides: Value,
    padding: Value,
    data_format: str | None = None,
    dilations: Value = None,
) -> Tensor:
    middle = depthwise_conv2d(cx, input, depthwise_filter, strides, padding, data_format, dilations)
    return convolve(cx, 2, middle, pointwise_filter, None, "VALID", data_format, None)


@op("tf1.nn.separable_conv2d", renamed=OLD_KEYWORDS)
def separable_conv2d_version_1(
    cx: Machine,
    input: Tensor,
    depthwise_filter: Tensor,
    pointwise_filter: Tensor,
    strides: Value,
    padding: Value,
    dilations: Value = None,
    name: Value = None,
    data_format: str | None = None,
) -> Tensor:
    filters = (depthwise_filter, pointwise_filter)
    return separable_conv2d(cx, input, *filters, strides, padding, data_format, dilations)


def _require_settings(value: Value, count: int, what: str) -> None:
    items = value.items if isinstance(value, ListValue) else value
    if isinstance(items, tuple) and len(items) not in (1, count, count + 2):
        message = f"the {what} of a {count}-D op takes {count + 2} numbers, not {len(items)}"
        advice = "give one for the batch, one for each spatial axis and one for the channels"
        raise Mismatch("invalid-size", message, value, advice=advice)


def pooled(
    cx: Machine,
    count: int,
    x: Tensor,
    sizes: Value,
    strides: Value,
    padding: Value,
    layout: str | None,
    dilations: Value = None,
) -> Tensor:
    shape = x.with_rank(count + 2)
    require_rank(shape, count + 2)
    first = is_channels_first(layout)
    for what, given in (("window", sizes), ("strides", strides)):
        _require_settings(given, count, what)
    try:
        widths = spatial(steps(sizes, count, first), count, first)
        window = window_of(widths, strides, padding, layout, dilations)
    except Mismatch:
        raise Undecided from None  # a pool may work across channels
    return _applied(cx, x, padded(shape, padding), window, lambda given: slid(given, window))


def _register_pool(names: str, count: int | None) -> None:
    @op(names, renamed=OLD_KEYWORDS)
    def pool_with_size(
        cx: Machine,
        input: Tensor,
        ksize: Value,
        strides: Value,
        padding: Value,
        data_format: str | None = None,
        name: Value = None,
    ) -> Tensor:
        rank = len(as_shape(ksize)) if input.shape is None else len(input.shape)
        if count is None and rank not in ((4, 5) if input.shape is None else (3, 4, 5)):
            raise Undecided
        if count == 3 and rank == 4 and cx.profile.has("tf-volume-pools-skip-rank"):
            raise Undecided  # some processors' kernels do not check the rank
        return pooled(cx, count or rank - 2, input, ksize, strides, padding, data_format)


_register_pool("tf.nn.{max,avg}_pool{,_v2}", None)
_register_pool("tf1.nn.{max,avg}_pool", 2)
for _count in (1, 2, 3):
    _register_pool(f"tf.nn.{{max,avg}}_pool{_count}d", _count)


@op("tf.nn.max_pool_with_argmax")
def max_pool_with_argmax(
    cx: Machine, input: Tensor, ksize: Value, strides: Value, padding: str, **named: Value
) -> Value:
    result = pooled(cx, 2, input, ksize, strides, padding, None)
    return result, result.like("int64")


@op("tf.nn.pool", renamed=OLD_KEYWORDS)
def pool(
    cx: Machine,
    input: Tensor,
    window_shape: Shape,
    pooling_type: Value,
    strides: Value = None,
    padding: Value = "VALID",
    data_format: str | None = None,
    dilations: Value = None,
) -> Tensor:
    count = len(window_shape)
    return pooled(cx, count, input, window_shape, strides, padding, data_format, dilations)


@op("tf1.nn.pool", renamed=OLD_KEYWORDS)
def pool_version_1(
    cx: Machine,
    input: Tensor,
    window_shape: Shape,
    pooling_type: Value,
    padding: Value,
    dilations: Value = None,
    strides: Value = None,
    name: Value = None,
    data_format: str | None = None,
) -> Tensor:
    return pool(cx, input, window_shape, pooling_type, strides, padding, data_format, dilations)


@op(
    "tf.image.extract_patches",
    "tf1.{,image.}extract_image_patches",
    renamed={"ksizes": "sizes"},
)
def extract_patches(
    cx: Machine, images: Tensor, sizes: Shape, strides: Value, rates: Value, padding: str
) -> Tensor:
    shape = images.with_rank(4)
    require_rank(shape, 4)
    window = window_of(spatial(sizes, 2), strides, padding, None, rates)
    depth = shape[-1] * product(window.sizes)
    return _applied(cx, images, shape, window, lambda given: slid(given, window, depth))


@op("tf.nn.bias_add")
def bias_add(
    value: Tensor, bias: Tensor, data_format: str | None = None, name: Value = None
) -> Tensor:
    vector = bias.with_rank(1)
    require_rank(vector, 1, what="the bias")
    if value.shape is None:
        return value.like()
    require_rank(value.shape, 2, None)
    axis = 1 if is_channels_first(data_format) else -1

    def fault(have: Size, given: Size) -> Mismatch:
        message = f"a bias of {given} values cannot be added to the {have} of {show(value.shape)}"
        return Mismatch("broadcast", message, given, have, advice=f"make the bias ({have},)")

    size = require_equal(value.shape[axis], vector[0], fault)
    return Tensor(replaced(value.shape, axis, size), value.dtype)
