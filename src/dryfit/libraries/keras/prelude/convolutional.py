"""Convolutional layers, and those that pad, crop and upsample."""

from dryfit.intrinsics import axis_of, export, has, tensor
from keras._layers import (
    channels_in,
    convolve,
    convolve_transposed,
    crop,
    pad,
    require_groups,
    upsample,
    window_positions,
)

from dryfit.libraries.keras.prelude.builtin import BuiltIn

_WINDOW = "filters, kernel_size, strides=1, padding='valid', "
_OUTPUT = "activation=None, use_bias=True"


class Conv(BuiltIn):
    _signature = _WINDOW + "data_format=None, dilation_rate=1, *, groups=1, " + _OUTPUT
    _plain = True
    _one_input = True

    def build(self, input_shape):
        self._channels = inner = channels_in(self, input_shape)
        if self.groups != 1:
            require_groups(inner, self.groups, "input channels")
            require_groups(self.filters, self.groups, "filters")
            inner //= self.groups
        self._add_kernel(inner, self.filters)
        self._add_bias(self.filters)

    def _add_kernel(self, inner, outer):
        shape = (*self.kernel_size, inner, outer)
        if (self._axes == 1 or self.data_format != "channels_last") and has("keras-1-layers"):
            self._followed = False
        self.kernel = self.add_weight(name="kernel", shape=shape)

    def convolution_op(self, inputs, kernel):
        return convolve(self, inputs, axis_of(kernel, -1))

    def call(self, inputs):
        return self.activation(convolve(self, inputs, self.filters))


class ConvTranspose(Conv):
    _signature = (
        _WINDOW
        + "*, output_padding=None, output_shape=None, data_format=None, dilation_rate=1, "
        + _OUTPUT
    )
    _plain = False

    def build(self, input_shape):
        self._channels = channels_in(self, input_shape)
        if has("keras-1-layers"):
            self._add_kernel(self._channels, self.filters)
        else:
            self._add_kernel(self.filters, self._channels)
        self._add_bias(self.filters)

    def call(self, inputs):
        return self.activation(convolve_transposed(self, inputs))


class SeparableConv(BuiltIn):
    _signature = _WINDOW + "data_format=None, dilation_rate=1, depth_multiplier=1, " + _OUTPUT

    def build(self, input_shape):
        self._channels = channels_in(self, input_shape)
        depthwise = (*self.kernel_size, self._channels, self.depth_multiplier)
        pointwise = (*[1] * self._axes, self._channels * self.depth_multiplier, self.filters)
        self.depthwise_kernel = self.add_weight(name="depthwise_kernel", shape=depthwise)
        self.pointwise_kernel = self.add_weight(name="pointwise_kernel", shape=pointwise)
        self._add_bias(self.filters)

    def call(self, inputs):
        return self.activation(convolve(self, inputs, self.filters))


class DepthwiseConv(BuiltIn):
    _signature = (
        "kernel_size, strides=1, padding='valid', depth_multiplier=1, data_format=None, "
        "*, dilation_rate=1, " + _OUTPUT
    )

    def build(self, input_shape):
        self._channels = channels_in(self, input_shape)
        name = "kernel" if has("keras-3-layers") else "depthwise_kernel"
        shape = (*self.kernel_size, self._channels, self.depth_multiplier)
        setattr(self, name, self.add_weight(name=name, shape=shape))
        self._add_bias(self._channels * self.depth_multiplier)

    def call(self, inputs):
        return self.activation(convolve(self, inputs, self._channels * self.depth_multiplier))


class LocallyConnected(BuiltIn):
    """A convolution with a kernel of its own at each position."""

    _signature = _WINDOW + "data_format=None, *, dilation_rate=1, implementation=1, " + _OUTPUT
    _pins_size = True

    def build(self, input_shape):
        self._channels = inner = channels_in(self, input_shape)
        positions, count = window_positions(self, tensor(input_shape)), 1
        for size, width in zip(positions, self.kernel_size):
            count, inner = count * size, inner * width
        if self.implementation != 1:
            self._followed = False
        self.kernel = self.add_weight(name="kernel", shape=(count, inner, self.filters))
        self._add_bias(*positions, self.filters)

    def call(self, inputs):
        return self.activation(convolve(self, inputs, self.filters))


class ZeroPadding(BuiltIn):
    _signature = "padding=1, data_format=None"

    def call(self, inputs):
        return pad(self, inputs, self.padding)


class Cropping(BuiltIn):
    _signature = "cropping=1, data_format=None"

    def call(self, inputs):
        return crop(self, inputs, self.cropping)


class UpSampling(BuiltIn):
    _signature = "size=2, data_format=None, interpolation='nearest'"

    def call(self, inputs):
        return upsample(self, inputs)


@export("keras.layers.{Conv1D,Convolution1D,AtrousConv1D,AtrousConvolution1D}")
class Conv1D(Conv):
    _axes = 1


@export("keras.layers.{Conv2D,Convolution2D,AtrousConv2D,AtrousConvolution2D}")
class Conv2D(Conv):
    _axes = 2


@export("keras.layers.{Conv3D,Convolution3D}")
class Conv3D(Conv):
    _axes = 3


@export("keras.layers.{Conv1DTranspose,Convolution1DTranspose}")
class Conv1DTranspose(ConvTranspose):
    _axes = 1


@export("keras.layers.{Conv2DTranspose,Convolution2DTranspose,Deconv2D,Deconvolution2D}")
class Conv2DTranspose(ConvTranspose):
    _axes = 2


@export("keras.layers.{Conv3DTranspose,Convolution3DTranspose,Deconv3D,Deconvolution3D}")
class Conv3DTranspose(ConvTranspose):
    _axes = 3


@export("keras.layers.{SeparableConv1D,SeparableConvolution1D}")
class SeparableConv1D(SeparableConv):
    _axes = 1


@export("keras.layers.{SeparableConv2D,SeparableConvolution2D}")
class SeparableConv2D(SeparableConv):
    _axes = 2


@export("keras.layers.DepthwiseConv1D")
class DepthwiseConv1D(DepthwiseConv):
    _axes = 1


@export("keras.layers.DepthwiseConv2D")
class DepthwiseConv2D(DepthwiseConv):
    _axes = 2


@export("keras.layers.LocallyConnected1D")
class LocallyConnected1D(LocallyConnected):
    _axes = 1


@export("keras.layers.LocallyConnected2D")
class LocallyConnected2D(LocallyConnected):
    _axes = 2


@export("keras.layers.ZeroPadding1D")
class ZeroPadding1D(ZeroPadding):
    _axes = 1


@export("keras.layers.ZeroPadding2D")
class ZeroPadding2D(ZeroPadding):
    _axes = 2


@export("keras.layers.ZeroPadding3D")
class ZeroPadding3D(ZeroPadding):
    _axes = 3


@export("keras.layers.Cropping1D")
class Cropping1D(Cropping):
    _signature = "cropping=1, *, data_format='channels_last'"
    _axes = 1


@export("keras.layers.Cropping2D")
class Cropping2D(Cropping):
    _signature = "cropping=0, data_format=None"
    _axes = 2


@export("keras.layers.Cropping3D")
class Cropping3D(Cropping):
    _axes = 3


@export("keras.layers.UpSampling1D")
class UpSampling1D(UpSampling):
    _signature = "size=2, *, data_format='channels_last'"
    _axes = 1


@export("keras.layers.UpSampling2D")
class UpSampling2D(UpSampling):
    _axes = 2


@export("keras.layers.UpSampling3D")
class UpSampling3D(UpSampling):
    _axes = 3
