"""The arithmetic of version-1 layers and cells. Their variables are made in the prelude."""

from __future__ import annotations

import re

from dryfit.interpreter import Machine
from dryfit.libraries.common.convolution import (
    Window,
    convolved,
    is_channels_first,
    require_channels,
    slid,
    spread_out,
)
from dryfit.libraries.registry import function, op
from dryfit.libraries.tensorflow.arguments import run_time_size
from dryfit.libraries.tensorflow.hidden_ranks import require_known_rank
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    normal_axis,
    require_equal,
    require_rank,
    require_same_shape,
    show,
    unknown_size,
)
from dryfit.sizes import Size, differ, product
from dryfit.values import Tensor, Value
from dryfit.values.conversions import as_shape, as_sizes, static_size
from dryfit.values.structures import tensors_in
from dryfit.values.tensors import ending_in


def _ranked(x: Tensor, rank: int) -> Shape:
    shape = x.with_rank(rank)
    require_rank(shape, rank, what="the layer's input")
    return shape


def _window(sizes: Value, strides: Value, padding: str, layout: str | None, count: int) -> Window:
    first = is_channels_first(layout)
    return Window(as_sizes(sizes, count), as_sizes(strides, count), padding.lower(), (1,), first)


@function("tf.internal.snake_case")
def snake_case(name: str) -> str:
    """The scope that a layer's class gives it by default."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z0-9])", "_", name).lower()


@function("tf.internal.feature_count")
def feature_count(
    cx: Machine, x: Tensor, axis: int, least_rank: int = 2, exact: bool = False
) -> Size:
    """The size that a layer's variables are built for, which the graph must know."""
    require_known_rank(cx, x, "this layer")
    if x.shape is None and not exact:
        return x.axes.axis(axis)
    shape = x.with_rank(least_rank)
    require_rank(shape, least_rank, least_rank if exact else None, "the layer's input")
    size = shape[normal_axis(axis, shape)]
    if static_size(size) is None:
        seen = show(map(static_size, shape))
        message = f"a layer cannot size its variables: axis {axis} of {seen} is None"
        advice = "declare that size, or state it with `set_shape` or a reshape"
        raise Mismatch("invalid-size", message, size, x, advice=advice, raises="TypeError")
    return size


@function("tf.internal.kernel_shape")
def kernel_shape(sizes: Value, count: int, first: Size, second: Size) -> Value:
    return (*as_sizes(sizes, count), first, second)


def _require_features(shape: Shape, given: Size, wanted: Size) -> None:
    def fault(*sizes: Size) -> Mismatch:
        message = f"the layer was built for {wanted} features, but {show(shape)} has {given}"
        return Mismatch("layer-input", message, *sizes)

    require_equal(given, wanted, fault)


@op("tf.internal.project")
def project(x: Tensor, kernel: Tensor) -> Tensor:
    taken, units = kernel.with_rank(2)
    if x.shape is None:
        return ending_in(units, x.dtype)
    require_rank(x.shape, 2, None, "the layer's input")
    _require_features(x.shape, x.shape[-1], taken)
    return Tensor((*x.shape[:-1], units), x.dtype)


@op("tf.internal.per_feature")
def per_feature(x: Tensor, axis: Value, weights: Value) -> Tensor:
    """The result of applying vectors, such as a bias, along one axis."""
    for vector in tensors_in([weights]):
        if x.shape is not None and vector.shape and isinstance(axis, int):
            _require_features(x.shape, x.shape[normal_axis(axis, x.shape)], vector.shape[0])
    return x.like()


@op("tf.internal.convolve")
def convolve(
    x: Tensor,
    kernel: Tensor,
    strides: Value,
    padding: str,
    layout: str | None,
    dilations: Value,
    depthwise: bool = False,
) -> Tensor:
    count = len(kernel.dims) - 2
    window = _window(kernel.dims[:count], strides, padding, layout, count)
    window = window._replace(dilations=as_sizes(dilations, count))
    shape = _ranked(x, count + 2)
    if not depthwise:
        return Tensor(convolved(shape, kernel.dims, window), x.dtype)
    require_channels(shape, kernel.dims, window.channels_first, grouped=False)
    return Tensor(slid(shape, window, kernel.dims[-2] * kernel.dims[-1]), x.dtype)


@op("tf.internal.convolve_transposed")
def convolve_transposed(
    x: Tensor, kernel: Tensor, strides: Value, padding: str, layout: str | None
) -> Tensor:
    count = len(kernel.dims) - 2
    window = _window(kernel.dims[:count], strides, padding, layout, count)
    shape = _ranked(x, count + 2)
    _require_features(shape, shape[1 if window.channels_first else -1], kernel.dims[-1])
    return Tensor(spread_out(shape, window, kernel.dims[-2]), x.dtype)


@op("tf.internal.pool")
def pool(
    x: Tensor, count: int, sizes: Value, strides: Value, padding: str, layout: str | None
) -> Tensor:
    window = _window(sizes, strides, padding, layout, count)
    return Tensor(slid(_ranked(x, count + 2), window), x.dtype)


@op("tf.internal.flatten_rows")
def flatten_rows(x: Tensor) -> Tensor:
    if x.shape is None:
        return Tensor((x.axes.axis(0), unknown_size(1)), x.dtype)
    require_rank(x.shape, 1, None, "the layer's input")
    return Tensor((x.shape[0], product(x.shape[1:])), x.dtype)


@op("tf.internal.same_shape")
def same_shape(x: Tensor) -> Tensor:
    return x.like()


@op("tf.internal.paired_metric")
def paired_metric(labels: Tensor, predictions: Tensor) -> Tensor:
    """Labels and predictions must be alike, once a surplus last axis of length 1 is dropped."""
    left, right = labels.shape, predictions.shape
    if left is not None and right is not None:
        if len(left) == len(right) + 1 and not differ(left[-1], 1):
            left = left[:-1]
        elif len(right) == len(left) + 1 and not differ(right[-1], 1):
            right = right[:-1]
        require_same_shape(left, right, "loss-target", "the shapes of labels and predictions")
    return Tensor((), "float32")


@op("tf.internal.cell_step")
def cell_step(x: Tensor, state: Tensor, features: Size, units: Size, weights: Value) -> Tensor:
    """A cell's new state, if it was built for `features` inputs."""
    shape, held = _ranked(x, 2), state.with_rank(2)
    require_rank(held, 2, what="the cell's state")
    _require_features(shape, shape[1], features)

    def fault(*sizes: Size) -> Mismatch:
        message = (
            f"a cell of {units} units needs a state of shape {show((shape[0], units))} for the "
            f"input {show(shape)}, but it is {show(held)}"
        )
        return Mismatch("shape-mismatch", message, *sizes)

    rows = require_equal(shape[0], held[0], fault)
    return Tensor((rows, require_equal(units, held[1], fault)), x.dtype)


@op("tf.internal.first_step")
def first_step(sequence: Tensor, time_major: bool) -> Tensor:
    shape = sequence.with_rank(3)
    require_rank(shape, 2, None, "a sequence of (batch, steps, features)")
    return Tensor((shape[1 if time_major else 0], *shape[2:]), sequence.dtype)


@op("tf.internal.over_steps")
def over_steps(
    output: Tensor, sequence: Tensor, lengths: Tensor | None, time_major: bool
) -> Tensor:
    """A cell's outputs at every step of a sequence."""
    rows, *rest = output.dims
    steps = sequence.with_rank(3)[0 if time_major else 1]
    if lengths is not None and lengths.shape is not None:
        require_rank(lengths.shape, 1, what="`sequence_length`")

        def fault(given: Size, wanted: Size) -> Mismatch:
            message = f"`sequence_length` has {given} entries, but the batch has {wanted} rows"
            return Mismatch("shape-mismatch", message, given, wanted)

        require_equal(lengths.shape[0], rows, fault)
    return Tensor((steps, rows, *rest) if time_major else (rows, steps, *rest), output.dtype)


@op("tf.internal.zero_state")
def zero_state(rows: Value, units: Shape) -> Tensor:
    return Tensor(as_shape((rows, *units)))


@op("tf.internal.batch_of")
def batch_of(x: Tensor) -> Tensor:
    return Tensor((), "int32", values=(x.axes.axis(0),) if x.shape is None else x.shape[:1])


@op("tf.internal.tag_likelihood")
def tag_likelihood(scores: Tensor, tags: Tensor, lengths: Tensor) -> Value:
    """A CRF's likelihood of each sequence of tags, and its table of transitions."""
    shape = scores.with_rank(3)
    require_rank(shape, 3, what="the table of scores, (batch, steps, tags),")
    require_rank(tags.with_rank(2), 2, what="the tags of (batch, steps)")
    return Tensor(shape[:1], scores.dtype), Tensor((shape[2], shape[2]), scores.dtype)


@op("tf.internal.decoded_steps")
def decoded_steps(output: Tensor, time_major: bool) -> Tensor:
    """A decoder's outputs, for as many steps as the data needs."""
    rows, *rest = output.dims
    steps = run_time_size(output)
    return Tensor((steps, rows, *rest) if time_major else (rows, steps, *rest), output.dtype)


@op("tf.internal.with_channels")
def with_channels(x: Tensor, rank: int, channels: Size) -> Tensor:
    return Tensor((*_ranked(x, rank)[:-1], channels), x.dtype)


@op("tf1.metrics.mean_iou")
def mean_overlap(
    labels: Tensor, predictions: Tensor, num_classes: Size, *settings: Value, **named: Value
) -> Value:
    """Releases differ on what they flatten, so only the numbers of values are compared."""
    if labels.shape is not None and predictions.shape is not None:
        counts = [(product(tensor.dims),) for tensor in (labels, predictions)]
        require_same_shape(counts[0], counts[1], "loss-target", "the flat labels and predictions")
    return Tensor((), "float32"), Tensor((num_classes, num_classes), "float64")
