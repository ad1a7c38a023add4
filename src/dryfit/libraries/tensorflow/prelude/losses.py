"""The losses of version 1, which add themselves to a collection of the graph."""

from dryfit.intrinsics import export, fault, shape_of, show, tensor, unknown
from tf import add_n, reduce_sum, reshape, shape
from tf.internal import after, class_labels, paired_loss, weighted_loss
from tf.nn import softmax_cross_entropy_with_logits, sparse_softmax_cross_entropy_with_logits

from dryfit.libraries.tensorflow.prelude.graph import add_to_collection, get_collection

_LOSSES = "losses"
_REGULARIZATION = "regularization_losses"
_MEAN = "weighted_sum_by_nonzero_weights"


@export("tf1.losses.Reduction")
class Reduction:
    NONE = "none"
    SUM = "weighted_sum"
    MEAN = "weighted_mean"
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"
    SUM_BY_NONZERO_WEIGHTS = _MEAN
    SUM_OVER_NONZERO_WEIGHTS = _MEAN


@export("tf1.losses.add_loss")
def add_loss(loss, loss_collection=_LOSSES):
    if loss_collection:
        add_to_collection(loss_collection, loss)


@export("tf1.losses.compute_weighted_loss")
def compute_weighted_loss(
    losses, weights=1.0, scope=None, loss_collection=_LOSSES, reduction=_MEAN
):
    loss = weighted_loss(losses, weights, reduction)
    add_loss(loss, loss_collection)
    return loss


@export("tf1.losses.{mean_squared_error,absolute_difference}")
def mean_squared_error(labels, predictions, weights=1.0, *args, **kwargs):
    return compute_weighted_loss(paired_loss(labels, predictions), weights, *args, **kwargs)


@export("tf1.losses.huber_loss")
def huber_loss(labels, predictions, weights=1.0, delta=1.0, *args, **kwargs):
    return mean_squared_error(labels, predictions, weights, *args, **kwargs)


@export("tf1.losses.log_loss")
def log_loss(labels, predictions, weights=1.0, epsilon=1e-7, *args, **kwargs):
    return mean_squared_error(labels, predictions, weights, *args, **kwargs)


@export("tf1.losses.hinge_loss")
def hinge_loss(labels, logits, weights=1.0, *args, **kwargs):
    return mean_squared_error(labels, logits, weights, *args, **kwargs)


@export("tf1.losses.sigmoid_cross_entropy")
def sigmoid_cross_entropy(
    multi_class_labels, logits, weights=1.0, label_smoothing=0, *args, **kwargs
):
    return mean_squared_error(multi_class_labels, logits, weights, *args, **kwargs)


@export("tf1.losses.softmax_cross_entropy")
def softmax_cross_entropy(onehot_labels, logits, weights=1.0, label_smoothing=0, *args, **kwargs):
    paired_loss(onehot_labels, logits)
    losses = softmax_cross_entropy_with_logits(labels=onehot_labels, logits=logits)
    return compute_weighted_loss(losses, weights, *args, **kwargs)


@export("tf1.losses.sparse_softmax_cross_entropy")
def sparse_softmax_cross_entropy(labels, logits, weights=1.0, *args, **kwargs):
    labels = class_labels(labels, logits)
    losses = sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
    return compute_weighted_loss(losses, weights, *args, **kwargs)


@export("tf1.losses.cosine_distance")
def cosine_distance(labels, predictions, axis=None, weights=1.0, *args, dim=None, **kwargs):
    products = paired_loss(labels, predictions)
    losses = reduce_sum(products, dim if axis is None else axis, keepdims=True)
    return compute_weighted_loss(losses, weights, *args, **kwargs)


@export("tf1.losses.get_losses")
def get_losses(scope=None, loss_collection=_LOSSES):
    return get_collection(loss_collection, scope)


@export("tf1.losses.get_regularization_losses")
def get_regularization_losses(scope=None):
    return get_collection(_REGULARIZATION, scope)


@export("tf1.losses.get_regularization_loss")
def get_regularization_loss(scope=None, name=None):
    return tensor((), "float32")


@export("tf1.losses.get_total_loss")
def get_total_loss(add_regularization_losses=True, name=None, scope=None):
    return reduce_sum(add_n(get_losses(scope)))


@export("tf1.contrib.{losses,slim.losses}.softmax_cross_entropy")
def logits_first(logits, onehot_labels, *settings, **named_settings):
    """The losses of contrib take the outputs before the labels."""
    return softmax_cross_entropy(onehot_labels, logits)


@export("tf1.contrib.{losses,slim.losses}.sigmoid_cross_entropy")
def binary_logits_first(logits, multi_class_labels, *settings, **named_settings):
    return sigmoid_cross_entropy(multi_class_labels, logits)


@export("tf1.contrib.{losses,slim.losses}.{mean_squared_error,absolute_difference,log_loss}")
def outputs_first(predictions, labels=None, *settings, **named_settings):
    return unknown() if labels is None else mean_squared_error(labels, predictions)


@export("tf1.contrib.seq2seq.sequence_loss")
def sequence_loss(
    logits, targets, weights, average_across_timesteps=True, average_across_batch=True, **settings
):
    if settings.get("softmax_loss_function") is not None:
        return unknown()
    if shape_of(logits) is not None and len(shape_of(logits)) != 3:
        fault(
            "rank",
            f"the logits need 3 axes, (batch, steps, classes), but are {show(logits)}",
            logits,
        )
    rows = reshape(logits, [-1, shape(logits)[2]])
    losses = sparse_softmax_cross_entropy_with_logits(labels=reshape(targets, [-1]), logits=rows)
    losses = losses * reshape(weights, [-1])
    if average_across_timesteps is True and average_across_batch is True:
        return reduce_sum(losses)
    return after(tensor(None, "float32"), losses)


@export("tf1.{contrib.legacy_seq2seq,nn.seq2seq}.sequence_loss_by_example")
def sequence_loss_by_example(
    logits, targets, weights, average_across_timesteps=True, softmax_loss_function=None, name=None
):
    """All steps have one shape, so that the first stands for the others."""
    if softmax_loss_function is not None:
        return unknown()
    labels = reshape(targets[0], [-1])
    return sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits[0]) * weights[0]


@export("tf1.{contrib.legacy_seq2seq,nn.seq2seq}.sequence_loss")
def listed_sequence_loss(logits, targets, weights, *settings, **named_settings):
    if settings or named_settings:
        return unknown()
    return reduce_sum(sequence_loss_by_example(logits, targets, weights))
