"""Keras 3's functions for networks and images."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common import convolution
from dryfit.libraries.common.convolution import Window
from dryfit.libraries.keras.configuration import image_data_format
from dryfit.libraries.numpy.arguments import element_type
from dryfit.libraries.registry import op
from dryfit.libraries.signatures import Axes
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    normal_axis,
    require_equal,
    require_rank,
    require_same_shape,
    show,
)
from dryfit.shapes.reshaping import reduce
from dryfit.sizes import Size, differ, product
from dryfit.values import Tensor, Value
from dryfit.values.conversions import as_str
from dryfit.values.tensors import ending_in


@op(
    "keras.ops.{relu,relu6,leaky_relu,elu,selu,celu,gelu,silu,swish,sigmoid,log_sigmoid}",
    "keras.ops.{hard_sigmoid,hard_silu,hard_swish,hard_tanh,softplus,softsign}",
)
def activation(x: Tensor, *settings: Value, **options: Value) -> Tensor:
    return x.like()


@op("keras.ops.{softmax,log_softmax,normalize}")
def along_axes(
    x: Tensor, axis: Axes | None = (-1,), order: Value = 2, epsilon: Value = None
) -> Tensor:
    if x.shape is not None:
        reduce(x.shape, axis)
    return x.like()


@op("keras.ops.one_hot")
def one_hot(x: Tensor, num_classes: Size, axis: int = -1, dtype: Value = None) -> Tensor:
    result_type = element_type(dtype, "float32")
    if x.shape is None:
        return ending_in(num_classes, result_type) if axis == -1 else Tensor(None, result_type)
    axis = normal_axis(axis, x.shape, extra=1)
    return Tensor((*x.shape[:axis], num_classes, *x.shape[axis:]), result_type)


def _paired(target: Tensor, output: Tensor) -> Tensor:
    if target.shape is None or output.shape is None:
        return output.like()
    shape = require_same_shape(target.shape, output.shape, "loss-target", "labels and outputs")
    return Tensor(shape, output.dtype)


@op("keras.ops.binary_crossentropy")
def binary_crossentropy(target: Tensor, output: Tensor, from_logits: Value = False) -> Tensor:
    return _paired(target, output)


@op("keras.ops.categorical_crossentropy")
def categorical_crossentropy(
    target: Tensor, output: Tensor, from_logits: Value = False, axis: int = -1
) -> Tensor:
    return Tensor(reduce(_paired(target, output).dims, (axis,)), output.dtype)


@op("keras.ops.sparse_categorical_crossentropy")
def sparse_crossentropy(target: Tensor, output: Tensor, from_logits: Value = False) -> Tensor:
    rows, labels = reduce(output.dims, (-1,)), target.shape
    if labels is not None:
        if len(labels) == len(output.dims) and not differ(labels[-1], 1):
            labels = labels[:-1]
        require_same_shape(labels, rows, "loss-target", "the labels and the outputs' leading axes")
    return Tensor(rows, output.dtype)


@op("keras.ops.batch_normalization")
def batch_normalization(
    x: Tensor, mean: Value, variance: Value, axis: Axes, *scaling: Value, **options: Value
) -> Tensor:
    return along_axes(x, axis)


def _channels_first(cx: Machine, data_format: str | None) -> bool:
    return convolution.is_channels_first(data_format or as_str(image_data_format(cx)))


def _sliding(
    cx: Machine, kernel: Tensor, strides: Shape, padding: str, layout: str | None, dilations: Shape
) -> Window:
    require_rank(kernel.dims, 3, 5, "the kernel")
    return Window(
        kernel.dims[:-2], strides, padding.lower(), dilations, _channels_first(cx, layout)
    )


def _batch(inputs: Tensor, window: Window) -> Shape:
    shape = inputs.with_rank(len(window.sizes) + 2)
    require_rank(shape, len(window.sizes) + 2)
    return shape


@op("keras.ops.conv")
def conv(
    cx: Machine,
    inputs: Tensor,
    kernel: Tensor,
    strides: Shape = (1,),
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Shape = (1,),
) -> Tensor:
    window = _sliding(cx, kernel, strides, padding, data_format, dilation_rate)
    shape = inputs.with_rank(len(kernel.dims))
    return Tensor(convolution.convolved(shape, kernel.dims, window, grouped=True), inputs.dtype)


@op("keras.ops.depthwise_conv")
def depthwise_conv(
    cx: Machine,
    inputs: Tensor,
    kernel: Tensor,
    strides: Shape = (1,),
    padding: str = "valid",
    data_format: str | None = None,
    dilation_rate: Shape = (1,),
) -> Tensor:
    window = _sliding(cx, kernel, strides, padding, data_format, dilation_rate)
    shape = _batch(inputs, window)
    convolution.require_channels(shape, kernel.dims, window.channels_first, grouped=False)
    return Tensor(convolution.slid(shape, window, kernel.dims[-2] * kernel.dims[-1]), inputs.dtype)


@op("keras.ops.conv_transpose")
def conv_transpose(
    cx: Machine,
    inputs: Tensor,
    kernel: Tensor,
    strides: Shape = (1,),
    padding: str = "valid",
    output_padding: Shape | None = None,
    data_format: str | None = None,
    dilation_rate: Shape = (1,),
) -> Tensor:
    window = _sliding(cx, kernel, strides, padding, data_format, dilation_rate)
    shape = _batch(inputs, window)

    def fault(taken: Size, given: Size) -> Mismatch:
        message = (
            f"the kernel {show(kernel.dims)} takes {taken} channels, but {show(shape)} has {given}"
        )
        advice = "a transposed kernel ends in (output channels, input channels)"
        return Mismatch("transposed-conv-channels", message, taken, given, advice=advice)

    require_equal(kernel.dims[-1], shape[1 if window.channels_first else -1], fault)
    result = convolution.spread_out(shape, window, kernel.dims[-2], output_padding)
    return Tensor(result, inputs.dtype)


@op("keras.ops.{max_pool,average_pool}")
def pool(
    cx: Machine,
    inputs: Tensor,
    pool_size: Shape,
    strides: Shape | None = None,
    padding: str = "valid",
    data_format: str | None = None,
) -> Tensor:
    require_rank(inputs.dims, 3, 5)
    first = _channels_first(cx, data_format)
    sizes = convolution.spatial(pool_size, len(inputs.dims) - 2, first)
    window = Window(sizes, strides or sizes, padding.lower(), channels_first=first, least=0)
    return Tensor(convolution.slid(inputs.dims, window), inputs.dtype)


def _pictures(images: Tensor, channels_first: bool) -> tuple[Shape, Shape, Size]:
    """The batch axis if there is one, the height and width, and the channels."""
    require_rank(images.dims, 3, 4, "an image or a batch of images")
    _, sizes, channels = convolution.parts((1, *images.dims), 2, channels_first)
    return images.dims[:-3], sizes, channels


@op("keras.ops.image.resize")
def resize(
    cx: Machine,
    images: Tensor,
    size: Shape,
    interpolation: Value = None,
    *,
    data_format: str | None = None,
    **options: Value,
) -> Tensor:
    if len(size) != 2:
        raise Mismatch("rank", f"a size is (height, width), but this is {show(size)}", *size[:1])
    first = _channels_first(cx, data_format)
    batch, _, channels = _pictures(images, first)
    return Tensor(convolution.assembled(batch, size, channels, first))


@op("keras.ops.image.rgb_to_grayscale")
def to_grayscale(cx: Machine, images: Tensor, data_format: str | None = None) -> Tensor:
    first = _channels_first(cx, data_format)
    batch, sizes, _ = _pictures(images, first)
    return Tensor(convolution.assembled(batch, sizes, 1, first), images.dtype)


@op("keras.ops.image.{affine_transform,rgb_to_hsv,hsv_to_rgb}")
def same_size(images: Tensor, *settings: Value, **options: Value) -> Tensor:
    if images.shape is not None:
        _pictures(images, channels_first=False)
    return images.like()


@op("keras.ops.image.extract_patches")
def extract_patches(
    cx: Machine,
    images: Tensor,
    size: Shape,
    strides: Shape | None = None,
    dilation_rate: Shape = (1,),
    padding: str = "valid",
    data_format: str | None = None,
) -> Tensor:
    if len(size) > 2:
        raise Undecided  # the patches of a volume
    first = _channels_first(cx, data_format)
    shape = images.dims
    batch, _, channels = _pictures(images, first)
    sizes = convolution.spatial(size, 2)
    window = Window(sizes, strides or sizes, padding.lower(), dilation_rate, first, least=0)
    result = convolution.slid(shape if batch else (1, *shape), window, channels * product(sizes))
    return Tensor(result[-len(shape) :], images.dtype)
