"""The kit's layers, and mapping a function over pixels."""

from dryfit.intrinsics import (
    as_tensor,
    export,
    is_symbolic,
    is_tensor,
    is_unknown,
    map_nest,
    new_size,
    tensor,
    unknown,
)
from dryfit.kit._shapes import at_each_pixel, one_pixel, upsample_to
from keras._engine import is_keras_layer
from keras._layers import channels_in
from tf.internal import on_elements

from dryfit.libraries.keras.prelude.base import Layer
from dryfit.libraries.keras.prelude.builtin import BuiltIn
from dryfit.libraries.tensorflow.prelude.tracing import Scope


@export("dryfit.kit.UpsampleTo")
class UpsampleTo(BuiltIn):
    _signature = (
        "filters, kernel_size=3, strides=2, method='transpose', "
        "*, activation=None, use_bias=True, data_format=None"
    )
    _axes = 2
    _takes_unknown = True

    def build(self, input_shape):
        self._channels = inner = channels_in(self, input_shape)
        depths = (self.filters, inner) if self.method == "transpose" else (inner, self.filters)
        self.kernel = self.add_weight(name="kernel", shape=(*self.kernel_size, *depths))
        self._add_bias(self.filters)

    def call(self, inputs):
        return self.activation(upsample_to(self, inputs))


@export("dryfit.kit.PixelMap")
class PixelMap(Layer):
    def __init__(self, fn_or_layer, **kwargs):
        Layer.__init__(self, **kwargs)
        self.fn = fn_or_layer

    def call(self, inputs, training=None):
        return _mapped(self.fn, inputs) if is_tensor(inputs) else unknown()

    def _weights_known(self):
        """The variables that a function reads are weights too, and are not traced here."""
        return is_keras_layer(self.fn) and Layer._weights_known(self)


@export("dryfit.kit.map_pixels")
def map_pixels(fn, x):
    return PixelMap(fn)(x) if is_symbolic(x) else _mapped(fn, as_tensor(x))


def _mapped(fn, x):
    pixel, batch_axes = one_pixel(x), 0
    if is_keras_layer(fn):
        # Some layers get all pixels at once, and others one at a time.
        results, batch_axes = fn(tensor((new_size(low=1), *pixel.shape), pixel.dtype)), 1
    else:
        results = Scope("function", "`map_pixels`", static=False).call(on_elements, fn, pixel)

    def spread(result):
        return unknown() if is_unknown(result) else at_each_pixel(x, result, batch_axes)

    return map_nest(spread, results)
