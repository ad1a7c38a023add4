"""`stax`, in which a layer is a pair of functions: one that makes its weights, and one that applies them."""

import math

import jax
import jax.numpy as jnp
from dryfit.intrinsics import export

NHWC = ("NHWC", "HWIO", "NHWC")


def _weightless(apply, shape_after=lambda shape: shape):
    return lambda rng, input_shape: (
        shape_after(input_shape),
        (),
    ), lambda params, x, **options: apply(x)


def _after(apply, input_shape):
    """The shape that a function gives. The batch may be -1, and is passed on as it is."""
    return (input_shape[0], *apply(jnp.zeros((1, *input_shape[1:]))).shape[1:])


@export("jax.example_libraries.stax.elementwise")
def elementwise(fun, **settings):
    return _weightless(lambda x: fun(x, **settings))


def _activation():
    return elementwise(jax.nn.selu)


ACTIVATION = export(
    "jax.example_libraries.stax.{Tanh,Relu,Exp,Softplus,Sigmoid,Elu,LeakyRelu,Selu,Gelu}"
)(_activation())
SOFTMAX = export("jax.example_libraries.stax.{Softmax,LogSoftmax}")(elementwise(jax.nn.softmax))
IDENTITY = export("jax.example_libraries.stax.Identity")(_weightless(lambda x: x))
FAN_IN_SUM = export("jax.example_libraries.stax.FanInSum")(
    _weightless(sum, lambda shapes: shapes[0])
)


def _flatten():
    def shape_after(shape):
        return shape[0], math.prod(shape[1:])

    return _weightless(lambda x: x.reshape(x.shape[0], -1), shape_after)


FLATTEN = export("jax.example_libraries.stax.Flatten")(_flatten())


@export("jax.example_libraries.stax.Dropout")
def dropout(rate, mode="train"):
    return IDENTITY


@export("jax.example_libraries.stax.Dense")
def dense(out_dim, W_init=None, b_init=None):
    def init(rng, input_shape):
        weights = jnp.zeros((input_shape[-1], out_dim)), jnp.zeros((out_dim,))
        return (*input_shape[:-1], out_dim), weights

    return init, lambda params, x, **options: jnp.dot(x, params[0]) + params[1]


def _convolutional(convolve, out_chan, filter_shape):
    def init(rng, input_shape):
        kernel = jnp.zeros((*filter_shape, input_shape[-1], out_chan))
        bias = jnp.zeros((*[1 for _ in filter_shape], 1, out_chan))
        return _after(lambda x: convolve(x, kernel), input_shape), (kernel, bias)

    return init, lambda params, x, **options: convolve(x, params[0]) + params[1]


@export("jax.example_libraries.stax.Conv")
def conv(out_chan, filter_shape, strides=None, padding="VALID", W_init=None, b_init=None):
    def convolve(x, kernel):
        return jax.lax.conv_general_dilated(x, kernel, strides or (1, 1), padding, None, None, NHWC)

    return _convolutional(convolve, out_chan, filter_shape)


@export("jax.example_libraries.stax.ConvTranspose")
def conv_transpose(out_chan, filter_shape, strides=None, padding="VALID", W_init=None, b_init=None):
    def convolve(x, kernel):
        return jax.lax.conv_transpose(x, kernel, strides or (1, 1), padding, None, NHWC)

    return _convolutional(convolve, out_chan, filter_shape)


@export("jax.example_libraries.stax.{MaxPool,SumPool,AvgPool}")
def pool(window_shape, strides=None, padding="VALID"):
    steps = strides or [1 for _ in window_shape]

    def apply(x):
        return jax.lax.reduce_window(x, 0.0, None, (1, *window_shape, 1), (1, *steps, 1), padding)

    return _weightless(apply, lambda shape: _after(apply, shape))


@export("jax.example_libraries.stax.BatchNorm")
def batch_norm(axis=(0, 1, 2), epsilon=1e-5, center=True, scale=True, **initializers):
    axes = (axis,) if isinstance(axis, int) else axis

    def init(rng, input_shape):
        kept = [size for index, size in enumerate(input_shape) if index not in axes]
        return input_shape, (jnp.zeros(kept) if center else (), jnp.zeros(kept) if scale else ())

    def apply(params, x, **options):
        result = jax.nn.standardize(x, axes)
        return result + jnp.expand_dims(params[0], axes) if center else result

    return init, apply


@export("jax.example_libraries.stax.FanOut")
def fan_out(num):
    return _weightless(lambda x: [x] * num, lambda shape: [shape] * num)


@export("jax.example_libraries.stax.FanInConcat")
def fan_in_concat(axis=-1):
    def shape_after(shapes):
        sizes = list(shapes[0])
        sizes[axis] = sum(shape[axis] for shape in shapes)
        return tuple(sizes)

    return _weightless(lambda xs: jnp.concatenate(xs, axis), shape_after)


@export("jax.example_libraries.stax.serial")
def serial(*layers):
    def init(rng, input_shape):
        params = []
        for make, _ in layers:
            input_shape, weights = make(rng, input_shape)
            params.append(weights)
        return input_shape, params

    def apply(params, inputs, **options):
        for index, (_, run) in enumerate(layers):
            inputs = run(params[index], inputs, **{"rng": None, **options})
        return inputs

    return init, apply


@export("jax.example_libraries.stax.parallel")
def parallel(*layers):
    def init(rng, input_shape):
        made = [make(rng, input_shape[index]) for index, (make, _) in enumerate(layers)]
        return tuple(shape for shape, _ in made), tuple(weights for _, weights in made)

    def apply(params, inputs, **options):
        return [run(params[i], inputs[i], **options) for i, (_, run) in enumerate(layers)]

    return init, apply
