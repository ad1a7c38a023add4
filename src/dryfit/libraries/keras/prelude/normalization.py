"""Layers that normalise."""

from dryfit.intrinsics import export, has, is_tensor, is_unknown, runs_of, shape_of, tensor, unknown
from keras._layers import normalize, require_groups, size_at, sizes_at

from dryfit.libraries.keras.prelude.builtin import BuiltIn, Elementwise


class Normalizing(BuiltIn):
    _strict = True

    def build(self, input_shape):
        self._sizes = sizes_at(input_shape, self.axis)
        self.gamma = self.add_weight(name="gamma", shape=self._sizes) if self.scale else None
        self.beta = self.add_weight(name="beta", shape=self._sizes) if self.center else None

    def call(self, inputs, training=None, mask=None):
        sizes = self._sizes if self._strict or self.scale or self.center else None
        return normalize(self, inputs, self.axis, sizes, self._strict)


@export("keras.layers.{BatchNormalization,SyncBatchNormalization}")
class BatchNormalization(Normalizing):
    _signature = (
        "axis=-1, momentum=0.99, epsilon=0.001, center=True, scale=True, *, mode=0, renorm=False"
    )
    _any_keyword = True
    _one_input = True

    def __init__(self, *args, **kwargs):
        if args and has("keras-1-layers"):
            kwargs.update(zip(("epsilon", "mode", "axis"), args))
            args = ()
        super().__init__(*args, **kwargs)

    def build(self, input_shape):
        super().build(input_shape)
        shape = self._sizes
        self.moving_mean = self.add_weight(name="moving_mean", shape=shape, trainable=False)
        self.moving_variance = self.add_weight(name="moving_variance", shape=shape, trainable=False)
        if self.renorm is not False or shape is None or len(shape) > 1:
            self._followed = False


@export("keras.layers.LayerNormalization")
class LayerNormalization(Normalizing):
    _signature = "axis=-1, epsilon=0.001, center=True, scale=True"
    _strict = False


@export("keras.layers.RMSNormalization")
class RMSNormalization(BuiltIn):
    _signature = "axis=-1, epsilon=1e-6"

    def build(self, input_shape):
        self._sizes = sizes_at(input_shape, self.axis)
        self.scale = self.add_weight(name="scale", shape=self._sizes)

    def call(self, inputs):
        return normalize(self, inputs, self.axis, self._sizes, False)


@export("keras.layers.GroupNormalization")
class GroupNormalization(Normalizing):
    _signature = "groups=32, axis=-1, epsilon=0.001, center=True, scale=True"

    def build(self, input_shape):
        require_groups(size_at(input_shape, self.axis), self.groups, "channels")
        super().build(input_shape)


@export("keras.layers.UnitNormalization")
class UnitNormalization(Elementwise):
    pass


@export("keras.layers.Normalization")
class Normalization(BuiltIn):
    _signature = "axis=-1, mean=None, variance=None, invert=False"
    _followed = False

    def build(self, input_shape):
        self._sizes = sizes_at(input_shape, self.axis)
        shape = self._sizes
        # Statistics that were given are constants, and one number serves any width.
        if self.mean is not None:
            self._sizes = None
            return
        self.add_weight(name="mean", shape=shape, trainable=False)
        self.add_weight(name="variance", shape=shape, trainable=False)
        self.add_weight(name="count", shape=(), trainable=False)
        self.mean = self.variance = unknown()

    def adapt(self, data, *args, **kwargs):
        if not is_unknown(data) and not is_tensor(data) and hasattr(data, "_batches"):
            data = runs_of(data)[0][0]
        shape = None if is_unknown(data) else shape_of(data)
        # Releases disagree on whether a vector holds samples or features.
        known = shape is not None and len(shape) > 1
        self._ensure_built(tensor((None, *shape[1:]) if known else None))

    def call(self, inputs):
        return normalize(self, inputs, self.axis, self._sizes, False)


@export("keras.layers.SpectralNormalization")
class SpectralNormalization(BuiltIn):
    _signature = "layer, power_iterations=1"
    _followed = False

    def call(self, inputs, training=None):
        return self.layer(inputs)
