"""The rest of `tf.nn`: softmax, cross-entropies, normalisation, embeddings and sampled losses."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common.elementwise import broadcast_all, combine
from dryfit.libraries.registry import op
from dryfit.libraries.tensorflow.algebra import matmul
from dryfit.libraries.tensorflow.arguments import own_dtype, run_time_size
from dryfit.libraries.tensorflow.convolutions import bias_add
from dryfit.shapes import joining
from dryfit.shapes.broadcasting import broadcast_to
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    normal_axis,
    require_equal,
    require_rank,
    require_same_shape,
    show,
    warn,
    warn_if_short,
)
from dryfit.shapes.reshaping import replaced
from dryfit.shapes.softmax import warn_of_single_unit
from dryfit.sizes import Size, at_most, below, differ, product, same
from dryfit.values import ListValue, Tensor, Unknown, Value
from dryfit.values.conversions import as_items, as_pattern, as_tensor
from dryfit.values.tensors import ending_in


@op("tf.{,nn.}{softmax,log_softmax}", renamed={"dim": "axis"})
def softmax(logits: Tensor, axis: Value = None, name: Value = None) -> Tensor:
    if logits.shape is not None and isinstance(axis, int | None):
        warn_of_single_unit(logits.shape, -1 if axis is None else axis)
    return logits.like(own_dtype(logits))


@op("tf.nn.crelu")
def crelu(features: Tensor, *, axis: int = -1) -> Tensor:
    size = features.dims[normal_axis(axis, features.dims)]
    return Tensor(replaced(features.dims, axis, 2 * size), features.dtype)


@op(
    "tf.nn.softmax_cross_entropy_with_logits",
    "tf1.nn.softmax_cross_entropy_with_logits_v2",
    renamed={"dim": "axis"},
)
def softmax_cross_entropy(
    cx: Machine, labels: Tensor, logits: Tensor, axis: int | None = -1, name: Value = None
) -> Tensor:
    """Both are flattened to (rows, classes), and then broadcast."""
    scores, axis = logits.dims, -1 if axis is None else axis
    warn_of_single_unit(scores, axis)
    rows, classes = replaced(scores, axis), scores[axis]
    if not labels.shape:
        return Tensor(rows, own_dtype(logits))
    given = labels.shape

    def fault(*sizes: Size) -> Mismatch:
        message = f"labels of shape {show(given)} do not fit logits of shape {show(scores)}"
        advice = ""
        if len(given) == len(scores) - 1:
            advice = "one-hot encode the labels, or use sparse_softmax_cross_entropy_with_logits"
        return Mismatch("loss-target", message, *sizes, advice=advice, late=True)

    width = given[normal_axis(axis, given)]
    for mine, theirs in ((width, classes), (product(replaced(given, axis)), product(rows))):
        if same(mine, theirs):
            continue
        if not cx.profile.has("tf-cross-entropy-broadcasts"):
            require_equal(mine, theirs, fault)
        elif differ(mine, theirs) and differ(mine, 1) and differ(theirs, 1):
            raise fault(mine, theirs)
        elif mine is width and same(mine, 1) and differ(theirs, 1):
            warn(fault(mine, theirs))
        else:
            warn_if_short(mine, theirs, fault, lambda a, b: a != b and 1 not in (a, b))
    return Tensor(rows, own_dtype(logits))


def require_labels_in_range(labels: Tensor, classes: Size) -> None:
    if labels.top is not None and at_most(classes, labels.top):
        message = f"the label {labels.top} is beyond the {classes} classes of the logits"
        advice = f"give the last layer {labels.top + 1} units, or count the labels from 0"
        raise Mismatch("label-range", message, classes, labels.top, advice=advice, late=True)


@op("tf.nn.sparse_softmax_cross_entropy_with_logits")
def sparse_cross_entropy(cx: Machine, labels: Tensor, logits: Tensor, name: Value = None) -> Tensor:
    if logits.shape is None:
        return labels.like("float32")
    scores = logits.shape
    require_rank(scores, 1, None, "the logits")
    warn_of_single_unit(scores, -1)
    given = scores[:-1] if labels.shape is None else labels.shape

    def fault(*sizes: Size) -> Mismatch:
        message = (
            f"logits of shape {show(scores)} need labels of shape {show(scores[:-1])}, "
            f"not {show(given)}"
        )
        advice = ""
        if len(given) == len(scores):
            advice = "use softmax_cross_entropy_with_logits for one-hot labels"
            advice = "squeeze the labels' last axis" if same(given[-1], 1) else advice
        return Mismatch("loss-target", message, *sizes, labels, advice=advice)

    if len(given) != len(scores) - 1:
        raise fault()
    if any(map(differ, given, scores)) and not differ(product(given), product(scores[:-1])):
        if cx.profile.has("tf-checks-few-shapes"):
            return Tensor(given, own_dtype(logits))
    shape = [require_equal(a, b, fault) for a, b in zip(given, scores, strict=False)]
    require_labels_in_range(labels, scores[-1])
    return Tensor(shape, own_dtype(logits))


@op("tf.nn.sigmoid_cross_entropy_with_logits", "tf.internal.paired_loss")
def paired_loss(labels: Tensor, logits: Tensor, name: Value = None) -> Tensor:
    """A loss for each element, of labels and outputs that must have one shape."""
    if labels.shape is None or logits.shape is None:
        return (labels if logits.shape is None else logits).like("float32")
    what = "the shapes of the labels and the outputs"
    return Tensor(require_same_shape(labels.shape, logits.shape, "loss-target", what), "float32")


@op("tf.nn.weighted_cross_entropy_with_logits", renamed={"targets": "labels"})
def weighted_cross_entropy(labels: Tensor, logits: Tensor, pos_weight: Tensor) -> Tensor:
    return combine("", paired_loss(labels, logits), pos_weight)


def _register_keywords_only(name: str) -> None:
    """Version 1 wants keywords; before it, the logits came first."""

    @op(f"tf1.nn.{name}_cross_entropy_with_logits", renamed={"dim": "axis", "targets": "labels"})
    def version_1(cx: Machine, logits: Tensor, labels: Tensor, *, axis: int | None = -1) -> Tensor:
        if name == "softmax":
            return softmax_cross_entropy(cx, labels, logits, axis)
        if name == "sigmoid":
            return paired_loss(labels, logits)
        return sparse_cross_entropy(cx, labels, logits)


for _name in ("softmax", "sparse_softmax", "sigmoid"):
    _register_keywords_only(_name)


@op("tf.nn.dropout", renamed={"keep_prob": "rate"})
def dropout(
    cx: Machine, x: Tensor, rate: Value = None, noise_shape: Value = None, seed: Value = None
) -> Tensor:
    if isinstance(rate, Tensor) and rate.shape and rate.kind != "np.ndarray" and cx.replay is None:
        require_rank(rate.shape, 0, what="the rate of a dropout")
    if x.shape is not None and isinstance(noise_shape, (tuple, ListValue)):
        noise = [1 if size is None else size for size in as_pattern(noise_shape)]
        return combine("", x, Tensor(noise, x.dtype), warn=False)
    return x.like(own_dtype(x))


@op("tf.nn.{lrn,local_response_normalization}")
def local_response_normalization(input: Tensor, *settings: Value, **named: Value) -> Tensor:
    require_rank(input.with_rank(4), 4)
    return Tensor(input.with_rank(4), input.dtype)


@op("tf.nn.batch_normalization")
def batch_normalization(
    x: Tensor,
    mean: Tensor,
    variance: Tensor,
    offset: Tensor | None,
    scale: Tensor | None,
    variance_epsilon: Value,
    name: Value = None,
) -> Tensor:
    # Statistics of unknown shape are taken to be no larger than the input.
    known = [t for t in (mean, variance, offset, scale) if t is not None and t.shape is not None]
    return broadcast_all([x, *known], x.dtype)


@op("tf1.nn.fused_batch_norm")
def fused_batch_norm(
    x: Tensor, scale: Tensor, offset: Tensor, *, data_format: str = "NHWC", **named: Value
) -> Value:
    result = bias_add(bias_add(x, scale, data_format), offset, data_format)
    return result, scale.like(), scale.like()


@op("tf1.nn.{xw_plus_b,relu_layer}")
def xw_plus_b(
    cx: Machine, x: Tensor, weights: Tensor, biases: Tensor, name: Value = None
) -> Tensor:
    return bias_add(matmul(cx, x, weights), biases)


@op("tf.nn.embedding_lookup")
def embedding_lookup(params: Value, ids: Tensor, *settings: Value, **named: Value) -> Tensor:
    shards = as_items(params) if isinstance(params, (tuple, ListValue)) else [params]
    table = as_tensor(shards[0])
    shape = table.dims
    if len(shards) == 1 and shape and ids.top is not None and at_most(shape[0], ids.top):
        message = f"the index {ids.top} is beyond the {shape[0]} rows of the table {show(shape)}"
        advice = f"give the table {ids.top + 1} rows"
        raise Mismatch("index", message, shape[0], ids.top, advice=advice, late=True)
    if ids.shape is None and len(shape) > 1:
        return ending_in(shape[-1], table.dtype)
    return Tensor((*ids.dims, *shape[1:]), table.dtype)


@op("tf.{,nn.}top_k")
def top_k(cx: Machine, input: Tensor, k: Size = 1, sorted: Value = True) -> Value:
    if input.shape is None:
        values = ending_in(k, input.dtype)
    else:
        require_rank(input.shape, 1, None)
        if below(input.shape[-1], k):
            message = (
                f"the last axis of {show(input.shape)} has fewer than {k} values to choose from"
            )
            raise Mismatch("index", message, k, input.shape[-1])
        values = Tensor((*input.shape[:-1], k), own_dtype(input))
    return cx.call(cx.world.resolve("tf.internal.TopK"), (values, values.like("int32")))


@op("tf1.{,nn.}in_top_k")
def in_top_k_version_1(
    predictions: Tensor, targets: Tensor, k: Value, name: Value = None
) -> Tensor:
    scores, labels = predictions.with_rank(2), targets.with_rank(1)
    require_rank(scores, 2, what="the predictions")
    require_rank(labels, 1, what="the targets")
    what = "the rows of the predictions and the targets"
    return Tensor(require_same_shape(scores[:1], labels, "loss-target", what), "bool")


@op("tf.{,nn.}in_top_k")
def in_top_k(targets: Tensor, predictions: Tensor, k: Value, name: Value = None) -> Tensor:
    return in_top_k_version_1(predictions, targets, k)


@op("tf.nn.{nce_loss,sampled_softmax_loss}")
def sampled_loss(
    cx: Machine,
    weights: Value,
    biases: Value,
    labels: Tensor,
    inputs: Tensor,
    num_sampled: Value,
    num_classes: Value,
    num_true: Size = 1,
    **named: Value,
) -> Tensor:
    targets, rows = labels.with_rank(2), inputs.with_rank(2)
    require_rank(targets, 2, what="`labels`")
    require_rank(rows, 2)
    what = "the labels and (rows, num_true)"
    require_same_shape(targets[1:], (num_true,), "loss-target", what)
    if isinstance(weights, Tensor):
        matmul(cx, inputs, weights, transpose_b=True)
    if differ(targets[0], 1) and differ(rows[0], 1):
        require_same_shape(targets[:1], rows[:1], "loss-target", "the rows of labels and inputs")
    return Tensor(rows[:1], "float32")


def _sequence_losses(logits: Tensor, time_major: bool) -> Tensor:
    shape = logits.with_rank(3)
    require_rank(shape, 3, what="the logits")
    return Tensor((shape[1 if time_major else 0],), "float32")


@op("tf.nn.ctc_loss", "tf1.nn.ctc_loss_v2")
def ctc_loss(
    labels: Value,
    logits: Tensor,
    label_length: Value,
    logit_length: Value,
    logits_time_major: bool = True,
    **named: Value,
) -> Tensor:
    return _sequence_losses(logits, logits_time_major)


@op("tf1.nn.ctc_loss", renamed={"logits": "inputs"})
def ctc_loss_version_1(
    labels: Value,
    inputs: Tensor,
    sequence_length: Value,
    *,
    time_major: bool = True,
    **named: Value,
) -> Tensor:
    return _sequence_losses(inputs, time_major)


@op("tf.confusion_matrix")
def confusion_matrix(
    labels: Tensor, predictions: Tensor, num_classes: Size | None = None, **named: Value
) -> Tensor:
    if labels.shape is not None and predictions.shape is not None:
        pair = without_spare_axis(labels.shape, predictions.shape)
        require_same_shape(*pair, what="the shapes of the labels and the predictions")
    size = run_time_size(labels, predictions) if num_classes is None else num_classes
    return Tensor((size, size))


def without_spare_axis(labels: Shape, outputs: Shape, gap: int = 0) -> tuple[Shape, Shape]:
    """Drop a last axis of length 1 that makes the ranks differ by one from the expected `gap`."""
    if len(outputs) - len(labels) == gap + 1 and not differ(outputs[-1], 1):
        return labels, outputs[:-1]
    if len(outputs) - len(labels) == gap - 1 and labels and not differ(labels[-1], 1):
        return labels[:-1], outputs
    return labels, outputs


@op("tf.internal.class_labels")
def class_labels(labels: Tensor, logits: Tensor) -> Tensor:
    """Sparse labels as version 1's losses read them."""
    return labels.rearranged(without_spare_axis(labels.dims, logits.dims, 1)[0])


@op("tf.internal.weighted_loss")
def weighted_loss(losses: Tensor, weights: Tensor, reduction: Value) -> Tensor:
    if losses.shape is not None and weights.shape:
        given = without_spare_axis(weights.shape, losses.shape)[0]
        require_rank(given, len(losses.shape), what="the weights of this loss")
        broadcast_to(given, losses.shape)
    if isinstance(reduction, Unknown):
        raise Undecided
    return losses.like() if reduction == "none" else Tensor((), "float32")


@op("tf1.contrib.layers.maxout")
def maxout(inputs: Tensor, num_units: Size, axis: int = -1, scope: Value = None) -> Tensor:
    part = joining.split_evenly(inputs.dims, num_units, axis)
    return Tensor(replaced(part, axis, num_units), inputs.dtype)
