"""Dense, embedding, activation, noise and reshaping layers."""

from dryfit.intrinsics import (
    axis_of,
    differ,
    export,
    fault,
    has,
    is_constant,
    is_unknown,
    shape_of,
    show,
    tensor,
    unknown,
)
from keras._engine import rows_in
from keras._layers import (
    apply_slopes,
    dense,
    drop_channels,
    einsum_dense,
    einsum_weights,
    embed,
    flatten,
    is_list,
    permute,
    repeat,
    reshape,
    slopes_shape,
    softmax,
    unchanged,
    width_in,
)

from dryfit.libraries.keras.prelude.base import check_constant, masks_in_use
from dryfit.libraries.keras.prelude.builtin import BuiltIn, Elementwise


@export("keras.layers.Dense")
class Dense(BuiltIn):
    _signature = (
        "units, activation=None, use_bias=True, kernel_initializer=None, bias_initializer=None"
    )
    _one_input = True

    def build(self, input_shape):
        self._width = width_in(self, input_shape)
        self._open_width = is_list(input_shape) and len(input_shape) > 1 and input_shape[-1] is None
        self.kernel = self.add_weight(name="kernel", shape=(self._width, self.units))
        self._add_bias(self.units)

    def call(self, inputs):
        return self.activation(dense(self, inputs, self.units))


@export("keras.layers.{TimeDistributedDense,MaxoutDense}")
class Keras1Dense(Dense):
    _signature = "units, *, activation=None, use_bias=True, nb_feature=4"
    _followed = False


@export("keras.layers.EinsumDense")
class EinsumDense(BuiltIn):
    _signature = "equation, output_shape, activation=None, bias_axes=None"

    def build(self, input_shape):
        kernel, bias = einsum_weights(
            self.equation, input_shape, self._output_shape, self.bias_axes
        )
        self.kernel = self.add_weight(name="kernel", shape=kernel)
        self.bias = self.add_weight(name="bias", shape=bias) if self.bias_axes else None

    def call(self, inputs):
        return self.activation(einsum_dense(self, inputs, self.equation, self.kernel))


@export("keras.layers.Embedding")
class Embedding(BuiltIn):
    _signature = (
        "input_dim, output_dim, embeddings_initializer=None, *, mask_zero=False, input_length=None"
    )
    _called = False

    def __init__(self, *args, **kwargs):
        declared = "input_shape" in kwargs or "batch_input_shape" in kwargs
        if not declared and has("keras-embedding-declares-input"):
            length = kwargs.get("input_length")
            kwargs["input_shape"] = length if is_list(length) else (length,)
        super().__init__(*args, **kwargs)
        if is_unknown(self.mask_zero) or self.mask_zero:
            masks_in_use()

    def build(self, input_shape=None):
        self.embeddings = self.add_weight(
            name="embeddings", shape=(self.input_dim, self.output_dim)
        )
        check_constant(self.embeddings_initializer, self.embeddings)

    def call(self, inputs):
        self._check_length(shape_of(inputs))
        return embed(inputs, self.input_dim, self.output_dim)

    def _check_length(self, shape):
        length = self.input_length
        if shape is not None and len(shape) == 2 and differ(shape[1], length):
            if not self._called and has("keras-embedding-checks-length"):
                message = (
                    f"this Embedding has an input_length of {length}, but is given {show(shape)}"
                )
                fault("layer-input", message, length, shape[1], self)
        self._called = True

    def compute_mask(self, inputs, mask=None):
        return unchanged(inputs, "bool") if self.mask_zero else None


@export("keras.layers.Masking")
class Masking(Elementwise):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        masks_in_use()

    def compute_mask(self, inputs, mask=None):
        shape = shape_of(inputs)
        return tensor(None if shape is None else shape[:-1], "bool")


@export("keras.layers.Lambda")
class Lambda(BuiltIn):
    _signature = "function, output_shape=None, mask=None, arguments=None"

    _takes_unknown = True

    def _states_shape(self):
        return not is_unknown(self._output_shape) and self._output_shape is not None

    def _stated_shape(self, input_shape):
        stated = self._output_shape
        if not is_list(stated):
            return stated(input_shape)
        if not is_list(input_shape) or any(map(is_list, stated)):
            return unknown()
        first = input_shape[0]
        return (first[0] if is_list(first) else first, *stated)

    def call(self, inputs):
        result = self.function(inputs, **(self.arguments or {}))
        if (
            is_list(result)
            and not differ(len(result), 1)
            and has("keras-lambda-unwraps-one-output")
        ):
            return result[0] if is_constant(len(result)) else unknown()
        return result


@export("keras.layers.Activation")
class Activation(BuiltIn):
    _signature = "activation"

    def call(self, inputs):
        return self.activation(inputs)


@export("keras.layers.Softmax")
class Softmax(BuiltIn):
    _signature = "axis=-1"

    def call(self, inputs, mask=None):
        return (
            softmax(inputs, self.axis, self) if mask is None else softmax(inputs + mask, self.axis)
        )


@export("keras.layers.ReLU")
class ReLU(Elementwise):
    pass


@export("keras.layers.LeakyReLU")
class LeakyReLU(Elementwise):
    pass


@export("keras.layers.ELU")
class ELU(Elementwise):
    pass


@export("keras.layers.ThresholdedReLU")
class ThresholdedReLU(Elementwise):
    pass


@export("keras.layers.PReLU")
class PReLU(BuiltIn):
    _signature = (
        "alpha_initializer=None, alpha_regularizer=None, alpha_constraint=None, shared_axes=None"
    )
    _pins_size = True

    def build(self, input_shape):
        self.alpha = self.add_weight(
            name="alpha", shape=slopes_shape(input_shape, self.shared_axes)
        )

    def call(self, inputs):
        return apply_slopes(self, inputs, self.alpha)


@export("keras.layers.{SReLU,ParametricSoftplus,Highway}")
class Keras1Gate(Elementwise):
    _followed = False


@export("keras.layers.Dropout")
class Dropout(BuiltIn):
    _signature = "rate, noise_shape=None, seed=None"

    def call(self, inputs, training=None):
        return unchanged(inputs)


@export("keras.layers.AlphaDropout")
class AlphaDropout(Elementwise):
    pass


@export("keras.layers.GaussianDropout")
class GaussianDropout(Elementwise):
    pass


@export("keras.layers.GaussianNoise")
class GaussianNoise(Elementwise):
    pass


@export("keras.layers.ActivityRegularization")
class ActivityRegularization(Elementwise):
    pass


@export("keras.layers.Identity")
class Identity(Elementwise):
    def call(self, inputs):
        return inputs


@export("keras.layers.SpatialDropout1D")
class SpatialDropout1D(BuiltIn):
    _signature = "rate, *, data_format='channels_last'"
    _axes = 1

    def call(self, inputs, training=None):
        return drop_channels(self, inputs)


@export("keras.layers.SpatialDropout2D")
class SpatialDropout2D(SpatialDropout1D):
    _signature = "rate, data_format=None"
    _axes = 2


@export("keras.layers.SpatialDropout3D")
class SpatialDropout3D(SpatialDropout2D):
    _axes = 3


@export("keras.layers.Flatten")
class Flatten(BuiltIn):
    _signature = "data_format=None"
    _pins_size = True
    _one_input = True

    def call(self, inputs):
        return flatten(self, inputs)


@export("keras.layers.Reshape")
class Reshape(BuiltIn):
    _signature = "target_shape"
    _pins_size = True

    def call(self, inputs):
        return reshape(inputs, self.target_shape)


@export("keras.layers.Permute")
class Permute(BuiltIn):
    _signature = "dims"

    def call(self, inputs):
        return permute(self, inputs, self.dims)


@export("keras.layers.RepeatVector")
class RepeatVector(BuiltIn):
    _signature = "n"

    def call(self, inputs):
        return repeat(self, inputs, self.n)


@export("keras.layers.DenseFeatures")
class DenseFeatures(BuiltIn):
    _signature = "feature_columns"
    _followed = False

    def call(self, features, *args, **kwargs):
        widths = [axis_of(column._read(features), -1) for column in self.feature_columns]
        return tensor((rows_in(features), sum(widths)), "float32")


@export("keras.layers.{TFSMLayer,TorchModuleWrapper,JaxLayer,FlaxLayer}")
class Foreign(Elementwise):
    """A layer whose computation is defined elsewhere."""

    _followed = False

    def call(self, inputs, *args, **kwargs):
        return unknown()
