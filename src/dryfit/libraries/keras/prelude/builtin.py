"""What all built-in layers share: reading their arguments from a stated signature."""

from dryfit.intrinsics import unknown
from keras._layers import common_keywords, configure, tensor_initializers, unchanged

from dryfit.libraries.keras.prelude.base import Layer, refuse_tensor_initializer


def _build_nothing(input_shape):
    pass


def _give_unknown(*args, **kwargs):
    return unknown()


class BuiltIn(Layer):
    """`_signature` lists the parameters that are modelled; each becomes an attribute.

    With `_any_keyword`, no other keyword can matter. `_axes` counts the spatial axes.
    `_followed` says that the weights are exactly the real ones. `_one_input` refuses a list.
    """

    _signature = ""
    _any_keyword = False
    _axes = 0
    _followed = True
    _knows_its_shape = True

    def __init__(self, *args, **kwargs):
        Layer.__init__(self, **common_keywords(self, kwargs))
        for initializer in tensor_initializers(kwargs):
            refuse_tensor_initializer(initializer)
        if not configure(self, args, kwargs):
            self._followed = False
            self.build = _build_nothing
            self.call = _give_unknown

    def _weights_known(self):
        return self._followed and Layer._weights_known(self)

    def _add_bias(self, *shape):
        self.bias = self.add_weight(name="bias", shape=shape) if self.use_bias else None


class Elementwise(BuiltIn):
    """A layer without weights that keeps the shape, whatever its arguments."""

    def __init__(self, *args, **kwargs):
        Layer.__init__(self, **common_keywords(self, kwargs))

    def call(self, inputs, training=None):
        return unchanged(inputs)
