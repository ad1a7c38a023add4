"""Optax's losses. They keep the batch axes, and most of them broadcast."""

from __future__ import annotations

from dryfit.libraries.common.elementwise import broadcast_all
from dryfit.libraries.jax.models import array_op
from dryfit.libraries.jax.networks import warn_of_labels
from dryfit.libraries.numpy.arguments import floating
from dryfit.libraries.numpy.reductions import reduced
from dryfit.libraries.signatures import Axes
from dryfit.shapes.broadcasting import broadcast
from dryfit.shapes.checks import (
    Mismatch,
    normal_axis,
    require_equal,
    require_rank,
    require_same_shape,
    show,
    warn,
)
from dryfit.shapes.reshaping import replaced
from dryfit.shapes.softmax import warn_of_single_unit
from dryfit.sizes import Size, differ, product, same
from dryfit.values import Tensor, Value
from dryfit.values.dtypes import is_integer
from dryfit.values.joins import is_size

_SAME_SHAPE = "give both the same shape: drop an axis of length 1, or add it to the other"
_INTEGER_LABELS = "for class numbers, use `softmax_cross_entropy_with_integer_labels` or `one_hot`"


def _misfit(outputs: Tensor, targets: Tensor, *sizes: Size, advice: str) -> Mismatch:
    message = f"the targets {show(targets.shape)} do not fit the outputs {show(outputs.shape)}"
    return Mismatch("loss-target", message, *sizes, outputs, targets, advice=advice)


def _paired(outputs: Tensor, targets: Tensor | None, advice: str = _SAME_SHAPE) -> Tensor:
    """The two, broadcast together, with a warning if that pairs values that were not meant to meet."""
    dtype = floating(outputs.dtype)
    if targets is None:
        return outputs.like(dtype)
    if outputs.shape is None or targets.shape is None:
        return broadcast_all((outputs, targets), dtype)
    try:
        shape = broadcast(outputs.shape, targets.shape)
    except Mismatch as clash:
        sizes = [size for size in clash.culprits if is_size(size)]
        raise _misfit(outputs, targets, *sizes, advice=advice) from None
    count = product(shape)
    if all(
        not same(product(array.dims), count) and differ(product(array.dims), 1)
        for array in (outputs, targets)
    ):
        if same(product(outputs.shape), product(targets.shape)):
            message = (
                f"outputs {show(outputs.shape)} against targets {show(targets.shape)} "
                f"broadcast to {show(shape)}"
            )
            ones = [size for size in (*outputs.shape, *targets.shape) if size == 1]
            warn(Mismatch("silent-broadcast", message, *ones[:1], outputs, targets, advice=advice))
    return Tensor(shape, dtype)


@array_op("optax.{l2_loss,squared_error}")
def strict_error(predictions: Tensor, targets: Tensor | None = None) -> Tensor:
    if targets is None or predictions.shape is None or targets.shape is None:
        known = targets if predictions.shape is None and targets is not None else predictions
        return known.like(floating(predictions.dtype))

    def fault(*sizes: Size) -> Mismatch:
        return _misfit(predictions, targets, *sizes, advice=_SAME_SHAPE)

    if len(predictions.shape) != len(targets.shape):
        raise fault()
    pairs = zip(predictions.shape, targets.shape, strict=True)
    return Tensor([require_equal(a, b, fault) for a, b in pairs], floating(predictions.dtype))


@array_op("optax.{huber_loss,log_cosh}")
def huber(predictions: Tensor, targets: Tensor | None = None, delta: Value = 1.0) -> Tensor:
    return _paired(predictions, targets)


@array_op(
    "optax.{sigmoid_binary_cross_entropy,sigmoid_focal_loss,hinge_loss}",
    renamed={"predictor_outputs": "logits", "targets": "labels"},
)
def binary(logits: Tensor, labels: Tensor, alpha: Value = None, gamma: Value = None) -> Tensor:
    return _paired(logits, labels)


def _over_classes(pairs: Tensor, axis: Axes | None) -> Tensor:
    if pairs.shape is None:
        return Tensor(None, pairs.dtype)
    return reduced(pairs, axis, False, pairs.dtype)


@array_op("optax.{softmax_cross_entropy,safe_softmax_cross_entropy}")
def cross_entropy(
    logits: Tensor, labels: Tensor, axis: Axes | None = (-1,), where: Value = None
) -> Tensor:
    numbered = is_integer(labels.dtype) and labels.shape is not None and logits.shape is not None
    column = numbered and labels.dims[-1:] == (1,) and len(labels.dims) == len(logits.dims)
    numbered = numbered and (column or len(labels.dims) == len(logits.dims) - 1)
    pairs = _paired(
        logits, labels, _INTEGER_LABELS if numbered else "give one target for each class"
    )
    if logits.shape and axis == (-1,):
        warn_of_single_unit(logits.shape, -1)
        if numbered and labels.dims and differ(logits.shape[-1], 1):
            message = (
                f"the integer labels {show(labels.shape)} are broadcast "
                f"over the classes of {show(logits.shape)}"
            )
            warn(Mismatch("silent-broadcast", message, labels, advice=_INTEGER_LABELS))
    return _over_classes(pairs, axis)


@array_op("optax.softmax_cross_entropy_with_integer_labels")
def cross_entropy_of_numbers(
    logits: Tensor, labels: Tensor, axis: int = -1, where: Value = None
) -> Tensor:
    dtype = floating(logits.dtype)
    if logits.shape is None:
        if axis == -1 and -1 in logits.axes.sizes:
            warn_of_labels(labels, logits.axes.sizes[-1], "their loss is NaN")
        return Tensor(None, dtype)
    classes, rows = logits.shape[normal_axis(axis, logits.shape)], replaced(logits.shape, axis)
    warn_of_single_unit(logits.shape, axis)
    if labels.shape is None:
        return Tensor(rows, dtype)
    advice = (
        f"give one class number for each row, {show(rows)}; "
        "for one-hot targets, use `softmax_cross_entropy`"
    )
    if len(labels.shape) != len(rows):
        raise _misfit(logits, labels, advice=advice)
    for size, count in zip(rows, labels.shape, strict=True):
        if differ(size, count) and differ(size, 1) and differ(count, 1):
            raise _misfit(logits, labels, count, size, advice=advice)
    warn_of_labels(labels, classes, "their loss is NaN")
    return Tensor(broadcast(rows, labels.shape), dtype)


@array_op(
    "optax.{kl_divergence,convex_kl_divergence,generalized_kl_divergence}",
    renamed={"log_predictions": "predictions"},
)
def divergence(
    predictions: Tensor, targets: Tensor, axis: Axes | None = (-1,), where: Value = None
) -> Tensor:
    return _over_classes(_paired(predictions, targets), axis)


@array_op("optax.{cosine_similarity,cosine_distance}")
def cosine(
    predictions: Tensor, targets: Tensor, *, epsilon: Value = 0, axis: Axes | None = (-1,)
) -> Tensor:
    return _over_classes(broadcast_all((predictions, targets), floating(predictions.dtype)), axis)


@array_op("optax.smooth_labels")
def smooth_labels(labels: Tensor, alpha: Value, *, axis: Value = -1) -> Tensor:
    return labels.like(floating(labels.dtype))


@array_op("optax.ctc_loss")
def alignment_loss(
    logits: Tensor, logit_paddings: Tensor, labels: Tensor, label_paddings: Tensor, **options: Value
) -> Tensor:
    frames, written = logits.with_rank(3), labels.with_rank(2)
    require_rank(frames, 3, what="the logits")
    require_rank(written, 2, what="the labels")
    require_same_shape(
        frames[:2], logit_paddings.with_rank(2), "loss-target", "the frames and their paddings"
    )
    require_same_shape(
        written, label_paddings.with_rank(2), "loss-target", "the labels and their paddings"
    )
    require_same_shape(
        frames[:1], written[:1], "loss-target", "the batches of the logits and the labels"
    )
    return Tensor(frames[:1], floating(logits.dtype))
