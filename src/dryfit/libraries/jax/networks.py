"""`jax.nn` and its initializers."""

from __future__ import annotations

from collections.abc import Callable

from dryfit.libraries.common.elementwise import broadcast_all
from dryfit.libraries.jax.models import array_op, operation
from dryfit.libraries.jax.random import require_one_key
from dryfit.libraries.numpy.arguments import element_type, floating, new_array
from dryfit.libraries.numpy.reductions import reduced
from dryfit.libraries.registry import function
from dryfit.libraries.signatures import Axes
from dryfit.shapes.broadcasting import broadcast, broadcast_to
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    normal_axis,
    require_equal,
    require_rank,
    require_same_shape,
    show,
    warn,
)
from dryfit.shapes.joining import split_evenly
from dryfit.shapes.softmax import warn_of_single_unit
from dryfit.sizes import Size, at_most, differ
from dryfit.values import Native, Tensor, Value
from dryfit.values.conversions import as_tensor
from dryfit.values.tensors import OpenAxes


@array_op("jax.nn.{relu,identity}")
def rectified(x: Tensor) -> Tensor:
    return x.like()


@array_op(
    "jax.nn.{celu,elu,gelu,hard_sigmoid,hard_silu,hard_swish,hard_tanh,leaky_relu,log_sigmoid,mish}",
    "jax.nn.{relu6,selu,sigmoid,silu,soft_sign,softplus,sparse_plus,sparse_sigmoid,squareplus,swish,tanh}",
)
def activation(x: Tensor, *settings: Value, **options: Value) -> Tensor:
    return x.like(floating(x.dtype))


@array_op("jax.{nn,scipy.special}.{softmax,log_softmax}")
def softmax(x: Tensor, axis: Axes | None = (-1,), where: Tensor | None = None) -> Tensor:
    if x.shape is not None:
        reduced(x, axis, True, None)
        if x.shape and axis is not None and len(axis) == 1:
            warn_of_single_unit(x.shape, axis[0])
        if where is not None and where.shape is not None:
            broadcast(where.shape, x.shape)
    elif axis == (-1,) and -1 in x.axes.sizes and -2 not in x.axes.sizes:
        warn_of_single_unit((x.axes.axis(0), x.axes.sizes[-1]), -1)
    return x.like(floating(x.dtype))


@array_op("jax.nn.{standardize,normalize}")
def standardize(x: Tensor, axis: Axes | None = (-1,), *, epsilon: Value = None) -> Tensor:
    reduced(x, axis, True, None)
    return x.like(floating(x.dtype))


@array_op("jax.{nn,scipy.special}.logsumexp", "jax.nn.logmeanexp", renamed={"x": "a"})
def log_of_sum(
    a: Tensor,
    axis: Axes | None = None,
    b: Tensor | None = None,
    keepdims: bool = False,
    *,
    where: Value = None,
) -> Tensor:
    return reduced(
        a if b is None else broadcast_all((a, b), a.dtype), axis, keepdims, floating(a.dtype)
    )


@array_op("jax.nn.glu")
def gated(x: Tensor, axis: int = -1) -> Tensor:
    return Tensor(split_evenly(x.dims, 2, axis), floating(x.dtype))


def warn_of_labels(labels: Tensor, classes: Size, effect: str) -> None:
    if labels.top is not None and at_most(classes, labels.top):
        reach = f"reach {labels.top}" if isinstance(labels.top, int) else "go further"
        message = f"there are {classes} classes, but the labels {reach}; {effect}"
        advice = "give each label a class, and number them from 0"
        warn(Mismatch("label-range", message, classes, labels.top, advice=advice))


@array_op("jax.nn.one_hot")
def one_hot(x: Tensor, num_classes: Size, *, dtype: Value = None, axis: int = -1) -> Tensor:
    warn_of_labels(x, num_classes, "those become rows of zeros")
    kind = element_type(dtype, "float64")
    if x.shape is None:
        front = {i: size for i, size in x.axes.sizes.items() if i == 0 and axis == -1}
        return Tensor(None, kind, axes=OpenAxes({**front, axis: num_classes}))
    place = normal_axis(axis, x.shape, extra=1)
    return Tensor((*x.shape[:place], num_classes, *x.shape[place:]), kind)


@array_op("jax.nn.dot_product_attention")
def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    *,
    scale: Value = None,
    is_causal: Value = False,
    implementation: Value = None,
    local_window_size: Value = None,
) -> Tensor:
    if query.shape is None or key.shape is None or value.shape is None:
        return query.like()
    for array in (query, key, value):
        require_rank(array.dims, 0, 4, "an input of attention")
    asked, keys, values = [(1,) * (4 - len(a.dims)) + a.dims for a in (query, key, value)]
    require_same_shape(keys, values, what="the shapes of the keys and the values")

    def fault(*sizes: Size) -> Mismatch:
        message = f"the queries {show(query.shape)} do not suit the keys {show(key.shape)}"
        notes = ["both are (batch, length, heads, width)"]
        return Mismatch("shape-mismatch", message, *sizes, notes=notes)

    for axis in (0, 3):
        require_equal(asked[axis], keys[axis], fault)
    if keys[2] != 0 and differ(asked[2] % keys[2], 0):
        raise fault(asked[2], keys[2])
    for added in (bias, mask):
        if added is not None and added.shape is not None:
            broadcast_to(added.shape, (asked[0], asked[2], asked[1], keys[1]))
    return query.like()


@array_op("jax.nn.initializers.{zeros,ones}")
def filled(key: Value, shape: Value, dtype: Value = None) -> Tensor:
    return new_array(shape, element_type(dtype, "float64"))


def _initializer(check: Callable[[Shape], object], random: bool = True) -> Native:
    def initialize(key: Value, shape: Value, dtype: Value = None) -> Tensor:
        if random:
            require_one_key(key)
        weights = new_array(shape, None if dtype is None else element_type(dtype, None))
        if weights.shape is not None:
            check(weights.shape)
        return weights

    return operation("jax.nn.initializers.initialize", initialize)


@function("jax.nn.initializers.{normal,uniform,truncated_normal}")
def of_any_shape(*settings: Value, **options: Value) -> Value:
    return _initializer(lambda shape: None)


def _require_matrix(shape: Shape) -> None:
    require_rank(shape, 2, None, "a weight whose initializer scales by its inputs and outputs")


@function(
    "jax.nn.initializers.{glorot,xavier,he,kaiming,lecun}_{normal,uniform}",
    "jax.nn.initializers.{orthogonal,delta_orthogonal}",
)
def of_matrices(*settings: Value, **options: Value) -> Value:
    chosen = settings or options.keys() & {"in_axis", "out_axis"}
    return of_any_shape() if chosen else _initializer(_require_matrix)


@function("jax.nn.initializers.variance_scaling")
def variance_scaling(
    scale: Value, mode: Value, distribution: Value, *axes: Value, **options: Value
) -> Value:
    return of_matrices(*axes, **options)


@function("jax.nn.initializers.constant")
def constant(value: Value, dtype: Value = None) -> Value:
    return _initializer(lambda shape: broadcast_to(as_tensor(value).shape or (), shape), False)
