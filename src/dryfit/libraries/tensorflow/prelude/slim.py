"""`tf.contrib.layers` and TF-Slim: layer functions whose defaults an `arg_scope` can set."""

from dryfit.intrinsics import as_tensor, export, has, is_unknown, shape_of, tensor
from tf import one_hot
from tf.internal import (
    convolve,
    convolve_transposed,
    feature_count,
    flatten_rows,
    kernel_shape,
    per_feature,
    pool,
    project,
    same_shape,
)
from tf.nn import embedding_lookup

from dryfit.libraries.tensorflow.prelude.graph import Setting, default_graph
from dryfit.libraries.tensorflow.prelude.graph_layers import (
    activated,
    channel_axis,
    note_updates,
    weight,
)
from dryfit.libraries.tensorflow.prelude.scopes import get_variable, variable_scope

_COLLECTIONS = ("variables", "model_variables")
# Stands for the default activation, ReLU, and for the default initializer of biases.
_DEFAULT = "default"


class _Defaults:
    """The keyword arguments that are in force, for each function."""

    current = {}


@export("tf1.contrib.{slim,framework}.arg_scope")
def arg_scope(list_ops_or_scope, **kwargs):
    if is_unknown(list_ops_or_scope) or isinstance(list_ops_or_scope, dict):
        return Setting(_Defaults, "current", list_ops_or_scope)
    if is_unknown(_Defaults.current):
        return Setting(_Defaults, "current", _Defaults.current)
    defaults = dict(_Defaults.current)
    for function in list_ops_or_scope:
        if not is_unknown(function):
            defaults[function] = {**defaults.get(function, {}), **kwargs}
    return Setting(_Defaults, "current", defaults)


@export("tf1.contrib.{slim,framework}.add_arg_scope")
def add_arg_scope(function):
    def with_defaults(*args, **kwargs):
        current = _Defaults.current
        defaults = current if is_unknown(current) else current.get(with_defaults, {})
        if is_unknown(defaults):
            default_graph()._complete = False
            return tensor(None)
        return function(*args, **{**defaults, **kwargs})

    with_defaults.__name__ = function.__name__
    return with_defaults


def _weight(name, shape, initializer, trainable, argument="weights_initializer"):
    return weight(name, shape, initializer, argument, trainable, _COLLECTIONS)


class _Ending:
    """The arguments that all weighted layers end with, and the steps that they ask for."""

    def __init__(
        self,
        activation_fn=_DEFAULT,
        normalizer_fn=None,
        normalizer_params=None,
        weights_initializer=None,
        weights_regularizer=None,
        biases_initializer=_DEFAULT,
        biases_regularizer=None,
        reuse=None,
        variables_collections=None,
        outputs_collections=None,
        trainable=True,
        scope=None,
    ):
        self.activation, self.normalizer = activation_fn, normalizer_fn
        self.normalizer_params = normalizer_params
        self.weights_initializer, self.biases_initializer = weights_initializer, biases_initializer
        self.reuse, self.trainable, self.scope = reuse, trainable, scope
        _leave_open(variables_collections, outputs_collections)

    def scoped(self, default_name):
        return variable_scope(self.scope, default_name, reuse=self.reuse)

    def kernel(self, shape, name="weights"):
        return _weight(name, shape, self.weights_initializer, self.trainable)

    def finish(self, outputs, units, axis):
        if self.normalizer is not None:
            outputs = self.normalizer(outputs, **(self.normalizer_params or {}))
        elif self.biases_initializer is not None:
            initializer = self.biases_initializer
            biases = _weight("biases", [units], initializer, self.trainable, "biases_initializer")
            outputs = per_feature(outputs, axis, biases)
        return activated(outputs, self.activation)


def _leave_open(*collections):
    """What a layer adds to collections of the user's is not followed."""
    for name in collections:
        if name is not None:
            default_graph()._own_collections_known = False


@export("tf1.contrib.{layers,slim,slim.layers}.fully_connected")
@add_arg_scope
def fully_connected(inputs, num_outputs, *later, **settings):
    ending = _Ending(*later, **settings)
    with ending.scoped("fully_connected"):
        kernel = ending.kernel([feature_count(inputs, -1), num_outputs])
        return ending.finish(project(inputs, kernel), num_outputs, -1)


@export("tf1.contrib.{layers,slim}.linear")
def linear(inputs, num_outputs, **settings):
    return fully_connected(inputs, num_outputs, **{"activation_fn": None, **settings})


def _convolution(
    count,
    inputs,
    num_outputs,
    kernel_size,
    stride=1,
    padding="SAME",
    data_format=None,
    rate=1,
    *later,
    **settings,
):
    ending, axis = _Ending(*later, **settings), channel_axis(data_format)
    shape = shape_of(inputs)
    if shape is not None and len(shape) != count + 2 and has("slim-convolves-any-rank"):
        count = min(max(len(shape) - 2, 1), 3)
    with ending.scoped("Conv"):
        channels = feature_count(inputs, axis, count + 2, True)
        kernel = ending.kernel(kernel_shape(kernel_size, count, channels, num_outputs))
        outputs = convolve(inputs, kernel, stride, padding, data_format, rate)
        return ending.finish(outputs, num_outputs, axis)


@export("tf1.contrib.{layers,slim}.{conv1d,convolution1d}")
@add_arg_scope
def convolution1d(*args, **kwargs):
    return _convolution(1, *args, **kwargs)


@export("tf1.contrib.{layers,slim,slim.layers}.{conv2d,convolution2d}")
@add_arg_scope
def convolution2d(*args, **kwargs):
    return _convolution(2, *args, **kwargs)


@export("tf1.contrib.{layers,slim}.{conv3d,convolution3d}")
@add_arg_scope
def convolution3d(*args, **kwargs):
    return _convolution(3, *args, **kwargs)


def _transposed(
    count,
    inputs,
    num_outputs,
    kernel_size,
    stride=1,
    padding="SAME",
    data_format=None,
    *later,
    **settings,
):
    ending, axis = _Ending(*later, **settings), channel_axis(data_format)
    with ending.scoped("Conv" + str(count) + "d_transpose"):
        channels = feature_count(inputs, axis, count + 2, True)
        kernel = ending.kernel(kernel_shape(kernel_size, count, num_outputs, channels))
        outputs = convolve_transposed(inputs, kernel, stride, padding, data_format)
        return ending.finish(outputs, num_outputs, axis)


@export("tf1.contrib.{layers,slim,slim.layers}.{conv2d,convolution2d}_transpose")
@add_arg_scope
def convolution2d_transpose(*args, **kwargs):
    return _transposed(2, *args, **kwargs)


@export("tf1.contrib.{layers,slim}.{conv3d,convolution3d}_transpose")
@add_arg_scope
def convolution3d_transpose(*args, **kwargs):
    return _transposed(3, *args, **kwargs)


@export("tf1.contrib.{layers,slim}.separable_{conv2d,convolution2d}")
@add_arg_scope
def separable_convolution2d(
    inputs,
    num_outputs,
    kernel_size,
    depth_multiplier=1,
    stride=1,
    padding="SAME",
    data_format=None,
    rate=1,
    pointwise_initializer=None,
    **settings,
):
    ending, axis = _Ending(**settings), channel_axis(data_format)
    with ending.scoped("SeparableConv2d"):
        channels = feature_count(inputs, axis, 4, True)
        shape = kernel_shape(kernel_size, 2, channels, depth_multiplier)
        kernel = ending.kernel(shape, "depthwise_weights")
        outputs = convolve(inputs, kernel, stride, padding, data_format, rate, True)
        channels = channels * depth_multiplier
        if num_outputs is None:
            return ending.finish(outputs, channels, axis)
        kernel = ending.kernel([1, 1, channels, num_outputs], "pointwise_weights")
        outputs = convolve(outputs, kernel, 1, "valid", data_format, 1)
        return ending.finish(outputs, num_outputs, axis)


def _normalised(inputs, axis, names, settings, updating=False):
    count, trainable = feature_count(inputs, axis, 1), settings.get("trainable", True)
    _leave_open(settings.get("variables_collections"), settings.get("outputs_collections"))
    weights = [
        _weight(name, [count], None, trainable and not name.startswith("moving")) for name in names
    ]
    note_updates(inputs, weights[-2:], updating)
    return per_feature(inputs, axis, weights)


def _affine(center, scale):
    return (["beta"] if center else []) + (["gamma"] if scale else [])


@export("tf1.contrib.{layers,slim,slim.layers,layers.python.layers}.batch_norm")
@add_arg_scope
def batch_norm(
    inputs,
    decay=0.999,
    center=True,
    scale=False,
    epsilon=0.001,
    activation_fn=None,
    *,
    updates_collections="update_ops",
    is_training=True,
    data_format=None,
    reuse=None,
    scope=None,
    **settings,
):
    if settings.get("renorm") or settings.get("zero_debias_moving_mean"):
        default_graph()._complete = False
    with variable_scope(scope, "BatchNorm", reuse=reuse):
        names = _affine(center, scale) + ["moving_mean", "moving_variance"]
        updating = is_training if updates_collections == "update_ops" else False
        outputs = _normalised(inputs, channel_axis(data_format), names, settings, updating)
        return activated(outputs, activation_fn)


@export("tf1.contrib.{layers,slim}.layer_norm")
@add_arg_scope
def layer_norm(
    inputs, center=True, scale=True, activation_fn=None, reuse=None, *, scope=None, **settings
):
    if settings.get("begin_params_axis", -1) != -1:
        default_graph()._complete = False
        return activated(same_shape(inputs), activation_fn)
    with variable_scope(scope, "LayerNorm", reuse=reuse):
        return activated(_normalised(inputs, -1, _affine(center, scale), settings), activation_fn)


@export("tf1.contrib.{layers,slim}.instance_norm")
@add_arg_scope
def instance_norm(
    inputs, center=True, scale=True, epsilon=1e-6, activation_fn=None, *, scope=None, **settings
):
    axis = channel_axis(settings.get("data_format"))
    with variable_scope(scope, "InstanceNorm", reuse=settings.get("reuse")):
        return activated(_normalised(inputs, axis, _affine(center, scale), settings), activation_fn)


def _pooled(
    inputs, kernel_size, stride=2, padding="VALID", data_format=None, scope=None, **settings
):
    _leave_open(settings.get("outputs_collections"))
    return pool(inputs, 2, kernel_size, stride, padding, data_format)


@export("tf1.contrib.{layers,slim,slim.layers}.max_pool2d")
@add_arg_scope
def max_pool2d(*args, **kwargs):
    return _pooled(*args, **kwargs)


@export("tf1.contrib.{layers,slim,slim.layers}.avg_pool2d")
@add_arg_scope
def avg_pool2d(*args, **kwargs):
    return _pooled(*args, **kwargs)


@export("tf1.contrib.{layers,slim,slim.layers}.flatten")
@add_arg_scope
def flatten(inputs, outputs_collections=None, scope=None):
    return flatten_rows(inputs)


@export("tf1.contrib.{layers,slim,slim.layers}.dropout")
@add_arg_scope
def dropout(inputs, *settings, **named_settings):
    return same_shape(inputs)


@export("tf1.contrib.{layers,slim}.softmax")
@add_arg_scope
def softmax(logits, scope=None):
    return same_shape(logits)


@export("tf1.contrib.{layers,slim}.one_hot_encoding")
@add_arg_scope
def one_hot_encoding(labels, num_classes, on_value=1.0, off_value=0.0, **settings):
    return one_hot(labels, num_classes, on_value=on_value, off_value=off_value)


@export("tf1.contrib.layers.embed_sequence")
def embed_sequence(ids, vocab_size=None, embed_dim=None, *, scope=None, reuse=None, **settings):
    shape = None if vocab_size is None or embed_dim is None else [vocab_size, embed_dim]
    with variable_scope(scope, "EmbedSequence", reuse=reuse):
        initializer, trainable = settings.get("initializer"), settings.get("trainable", True)
        table = _weight("embeddings", shape, initializer, trainable, "initializer")
        return embedding_lookup(table, as_tensor(ids))


@export("tf1.contrib.{slim,framework}.variable")
@add_arg_scope
def variable(name, shape=None, dtype=None, initializer=None, regularizer=None, **settings):
    return get_variable(name, shape, dtype, initializer, **settings)


@export("tf1.contrib.{slim,framework}.model_variable")
@add_arg_scope
def model_variable(name, shape=None, dtype=None, initializer=None, regularizer=None, **settings):
    settings["collections"] = list(settings.get("collections") or ()) + list(_COLLECTIONS)
    return get_variable(name, shape, dtype, initializer, **settings)


@export("tf1.contrib.{layers,slim}.{l1_regularizer,l2_regularizer,l1_l2_regularizer}")
def regularizer(*settings, **named_settings):
    return lambda weights: tensor((), "float32")


def _in_turn(inputs, layer, arguments, default_name, scope, kwargs):
    with variable_scope(scope, default_name):
        if scope is None:
            scope = layer.__name__
            if layer is convolution2d and has("slim-convolves-any-rank"):
                scope = "convolution"
        for index, args in enumerate(arguments):
            inputs = layer(inputs, *args, scope=scope + "_" + str(index + 1), **kwargs)
        return inputs


@export("tf1.contrib.{layers,slim}.repeat")
def repeat(inputs, repetitions, layer, *args, scope=None, **kwargs):
    return _in_turn(inputs, layer, [args] * repetitions, "Repeat", scope, kwargs)


@export("tf1.contrib.{layers,slim}.stack")
def stack(inputs, layer, stack_args, scope=None, **kwargs):
    arguments = [args if isinstance(args, (list, tuple)) else [args] for args in stack_args]
    return _in_turn(inputs, layer, arguments, "Stack", scope, kwargs)
