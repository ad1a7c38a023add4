"""`tf.layers`: layers whose variables come from `get_variable`, as classes and as functions."""

from dryfit.intrinsics import as_tensor, export, is_unknown, map_nest, unknown
from tf.internal import (
    after,
    builds_graph,
    convolve,
    convolve_transposed,
    feature_count,
    flatten_rows,
    is_text,
    kernel_shape,
    per_feature,
    pool,
    project,
    same_shape,
    snake_case,
)

from dryfit.libraries.tensorflow.prelude.graph import add_to_collection, default_graph
from dryfit.libraries.tensorflow.prelude.initializers import require_initializer
from dryfit.libraries.tensorflow.prelude.scopes import get_variable, variable_scope


def activated(outputs, activation):
    if activation is None or is_text(activation):
        return outputs
    return activation(outputs)


def channel_axis(data_format):
    if data_format is None:
        return -1
    if not is_text(data_format):
        return unknown()
    return 1 if data_format.startswith(("NC", "channels_first")) else -1


def weight(name, shape, initializer, argument, trainable=True, collections=None):
    """A layer's variable. `argument` is what the user calls its initializer."""
    require_initializer(initializer, argument)
    # Most layers have a default initializer of their own, so that the scope's does not count.
    return get_variable(
        name, shape, None, initializer, None, trainable, collections, inherits=False
    )


def note_updates(inputs, averages, training):
    """Batch normalisation leaves the ops that update its averages in a collection."""
    if builds_graph() and training is not False:
        for average in averages:
            add_to_collection("update_ops", after(average, inputs))


@export("tf1.layers.Layer")
class Layer:
    # Class attributes, since a subclass need not call `__init__`.
    _entry_method = "call"
    _given_name = None
    _default_name = None
    _scope = None
    _reuse = None
    built = False
    trainable = True

    def __init__(self, trainable=True, name=None, dtype=None, _reuse=None, **settings):
        self.trainable, self._given_name, self._reuse = trainable, name, _reuse

    def _choose_scope(self, scope):
        name = self._given_name or self._default_name or snake_case(type(self).__name__)
        if scope is None and self._reuse:
            scope = name
        with variable_scope(scope, name, auxiliary_name_scope=False) as chosen:
            self._scope = chosen

    def __call__(self, inputs, *args, scope=None, **kwargs):
        if self._scope is None:
            self._choose_scope(scope)
        scope = variable_scope(self._scope, reuse=self._reuse, auxiliary_name_scope=not self.built)
        with scope as own:
            if not self.built:
                self._build_on(inputs)
                self.built = True
            else:
                own.reuse_variables()
            return self.call(inputs, *args, **kwargs)

    def apply(self, inputs, *args, **kwargs):
        return self(inputs, *args, **kwargs)

    def _build_on(self, inputs):
        self.build(map_nest(lambda x: as_tensor(x).get_shape(), inputs))

    def build(self, input_shape):
        pass

    def add_weight(self, name, shape, dtype=None, initializer=None, regularizer=None, **settings):
        return weight(name, shape, initializer, "initializer", settings.get("trainable", True))

    add_variable = add_weight


def _function(cls):
    """The function that makes a layer and calls it once. Its `name` is the scope itself."""

    def once(inputs, *args, name=None, reuse=None, training=False, **kwargs):
        layer = cls(*args, name=name, _reuse=reuse, **kwargs)
        if is_unknown(layer):
            default_graph()._complete = False
        return layer(inputs, training, scope=name)

    return once


class _Weighted(Layer):
    def _configure(self, activation, use_bias, kernel_initializer, bias_initializer, settings):
        Layer.__init__(self, **settings)
        self.activation, self.use_bias = activation, use_bias
        self.kernel_initializer, self.bias_initializer = kernel_initializer, bias_initializer

    def _make_weights(self, shape, units):
        self.kernel = self._weight("kernel", shape, self.kernel_initializer)
        self._make_bias(units)

    def _make_bias(self, units):
        if self.use_bias:
            self.bias = self._weight("bias", [units], self.bias_initializer)

    def _weight(self, name, shape, initializer):
        return weight(name, shape, initializer, name + "_initializer", self.trainable)

    def call(self, inputs, training=None):
        outputs = self._linear(as_tensor(inputs))
        if self.use_bias is True:
            outputs = per_feature(outputs, self._axis, self.bias)
        return activated(outputs, self.activation)


@export("tf1.layers.Dense")
class Dense(_Weighted):
    _default_name = "dense"
    _axis = -1

    def __init__(
        self,
        units,
        activation=None,
        use_bias=True,
        kernel_initializer=None,
        bias_initializer=None,
        *regularizers,
        **settings,
    ):
        self._configure(activation, use_bias, kernel_initializer, bias_initializer, settings)
        self.units = units

    def _build_on(self, inputs):
        self._make_weights([feature_count(inputs, -1), self.units], self.units)

    def _linear(self, inputs):
        return project(inputs, self.kernel)


@export("tf1.layers.Conv2D")
class Conv2D(_Weighted):
    _default_name = "conv2d"
    _count = 2

    def __init__(
        self,
        filters,
        kernel_size,
        strides=1,
        padding="valid",
        data_format="channels_last",
        dilation_rate=1,
        activation=None,
        use_bias=True,
        kernel_initializer=None,
        bias_initializer=None,
        *regularizers,
        **settings,
    ):
        self._configure(activation, use_bias, kernel_initializer, bias_initializer, settings)
        self.filters, self.kernel_size, self.strides = filters, kernel_size, strides
        self.padding, self.data_format, self.dilation_rate = padding, data_format, dilation_rate
        self._axis = channel_axis(data_format)

    def _channels(self, inputs):
        return feature_count(inputs, self._axis, self._count + 2, True)

    def _build_on(self, inputs):
        shape = kernel_shape(self.kernel_size, self._count, self._channels(inputs), self.filters)
        self._make_weights(shape, self.filters)

    def _linear(self, inputs):
        return convolve(
            inputs, self.kernel, self.strides, self.padding, self.data_format, self.dilation_rate
        )


@export("tf1.layers.Conv1D")
class Conv1D(Conv2D):
    _default_name = "conv1d"
    _count = 1


@export("tf1.layers.Conv3D")
class Conv3D(Conv2D):
    _default_name = "conv3d"
    _count = 3


@export("tf1.layers.Conv2DTranspose")
class Conv2DTranspose(Conv2D):
    _default_name = "conv2d_transpose"

    def __init__(
        self,
        filters,
        kernel_size,
        strides=1,
        padding="valid",
        data_format="channels_last",
        *later,
        **settings,
    ):
        super().__init__(filters, kernel_size, strides, padding, data_format, 1, *later, **settings)

    def _build_on(self, inputs):
        shape = kernel_shape(self.kernel_size, self._count, self.filters, self._channels(inputs))
        self._make_weights(shape, self.filters)

    def _linear(self, inputs):
        return convolve_transposed(
            inputs, self.kernel, self.strides, self.padding, self.data_format
        )


@export("tf1.layers.Conv3DTranspose")
class Conv3DTranspose(Conv2DTranspose):
    _default_name = "conv3d_transpose"
    _count = 3


@export("tf1.layers.SeparableConv2D")
class SeparableConv2D(Conv2D):
    _default_name = "separable_conv2d"

    def __init__(
        self,
        filters,
        kernel_size,
        strides=1,
        padding="valid",
        data_format="channels_last",
        dilation_rate=1,
        depth_multiplier=1,
        activation=None,
        use_bias=True,
        depthwise_initializer=None,
        pointwise_initializer=None,
        **settings,
    ):
        window = (kernel_size, strides, padding, data_format, dilation_rate)
        super().__init__(filters, *window, activation, use_bias, **settings)
        self.depth_multiplier = depth_multiplier
        self._initializers = {
            "depthwise": depthwise_initializer,
            "pointwise": pointwise_initializer,
        }

    def _build_on(self, inputs):
        channels, times = self._channels(inputs), self.depth_multiplier
        first = kernel_shape(self.kernel_size, self._count, channels, times)
        second = kernel_shape(1, self._count, channels * times, self.filters)
        self.depthwise_kernel = self._kernel("depthwise", first)
        self.pointwise_kernel = self._kernel("pointwise", second)
        self._make_bias(self.filters)

    def _kernel(self, part, shape):
        initializer, argument = self._initializers[part], part + "_initializer"
        return weight(part + "_kernel", shape, initializer, argument, self.trainable)

    def _linear(self, inputs):
        window = (self.strides, self.padding, self.data_format, self.dilation_rate)
        spread = convolve(inputs, self.depthwise_kernel, *window, True)
        return convolve(spread, self.pointwise_kernel, 1, "valid", self.data_format, 1)


@export("tf1.layers.SeparableConv1D")
class SeparableConv1D(SeparableConv2D):
    _default_name = "separable_conv1d"
    _count = 1


@export("tf1.layers.BatchNormalization")
class BatchNormalization(Layer):
    _default_name = "batch_normalization"

    def __init__(
        self,
        axis=-1,
        momentum=0.99,
        epsilon=0.001,
        center=True,
        scale=True,
        beta_initializer=None,
        gamma_initializer=None,
        moving_mean_initializer=None,
        moving_variance_initializer=None,
        **settings,
    ):
        super().__init__(**settings)
        self.axis = axis
        self._wanted = [
            ("gamma", scale, gamma_initializer, self.trainable),
            ("beta", center, beta_initializer, self.trainable),
            ("moving_mean", True, moving_mean_initializer, False),
            ("moving_variance", True, moving_variance_initializer, False),
        ]
        if settings.get("renorm") or settings.get("virtual_batch_size"):
            default_graph()._complete = False

    def _build_on(self, inputs):
        count = feature_count(inputs, self.axis, 1)
        shape = count if is_unknown(count) else [count]
        self._weights = [
            weight(name, shape, initializer, name + "_initializer", trainable)
            for name, wanted, initializer, trainable in self._wanted
            if wanted
        ]

    def call(self, inputs, training=False):
        note_updates(inputs, self._weights[-2:], training if self.trainable else False)
        return per_feature(inputs, self.axis, self._weights)


class _Plain(Layer):
    """A layer with no variables needs no scope."""

    def __call__(self, inputs, *args, **kwargs):
        return self.call(inputs)


@export("tf1.layers.Dropout")
class Dropout(_Plain):
    def __init__(self, *settings, **named_settings):
        pass

    def call(self, inputs, training=False):
        return same_shape(inputs)


@export("tf1.layers.Flatten")
class Flatten(_Plain):
    def call(self, inputs):
        return flatten_rows(inputs)


@export("tf1.layers.{MaxPooling2D,AveragePooling2D}")
class Pooling2D(_Plain):
    _count = 2

    def __init__(
        self, pool_size, strides, padding="valid", data_format="channels_last", **settings
    ):
        self._window = (pool_size, pool_size if strides is None else strides, padding, data_format)

    def call(self, inputs):
        return pool(inputs, self._count, *self._window)


@export("tf1.layers.{MaxPooling1D,AveragePooling1D}")
class Pooling1D(Pooling2D):
    _count = 1


@export("tf1.layers.{MaxPooling3D,AveragePooling3D}")
class Pooling3D(Pooling2D):
    _count = 3


dense = export("tf1.layers.dense")(_function(Dense))
conv1d = export("tf1.layers.conv1d")(_function(Conv1D))
conv2d = export("tf1.layers.conv2d")(_function(Conv2D))
conv3d = export("tf1.layers.conv3d")(_function(Conv3D))
conv2d_transpose = export("tf1.layers.conv2d_transpose")(_function(Conv2DTranspose))
conv3d_transpose = export("tf1.layers.conv3d_transpose")(_function(Conv3DTranspose))
separable_conv1d = export("tf1.layers.separable_conv1d")(_function(SeparableConv1D))
separable_conv2d = export("tf1.layers.separable_conv2d")(_function(SeparableConv2D))
batch_normalization = export("tf1.layers.batch_normalization")(_function(BatchNormalization))
dropout = export("tf1.layers.dropout")(_function(Dropout))
flatten = export("tf1.layers.flatten")(_function(Flatten))
pooling1d = export("tf1.layers.{max,average}_pooling1d")(_function(Pooling1D))
pooling2d = export("tf1.layers.{max,average}_pooling2d")(_function(Pooling2D))
pooling3d = export("tf1.layers.{max,average}_pooling3d")(_function(Pooling3D))
