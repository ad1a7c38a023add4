"""What `global_mean` needs from tf.distribute. Only imported on the TensorFlow backend."""

from __future__ import annotations

from typing import Any

import tensorflow as tf
from keras.src.backend.common.symbolic_scope import in_symbolic_scope

from dryfit.kit import replica_guards

replica_guards.install()


def per_example(losses: Any, complaint: str) -> Any:
    """Returns the losses as a dense tensor, and refuses a scalar as soon as its rank is known."""
    if isinstance(losses, tf.RaggedTensor):
        return losses.flat_values
    if losses.shape.rank == 0:
        raise ValueError(complaint)
    if losses.shape.rank is None:
        with tf.control_dependencies([tf.debugging.Assert(tf.rank(losses) > 0, [complaint])]):
            return tf.identity(losses)
    return losses


def require_replica_context() -> None:
    # Keras traces layers and losses under the scope to learn their shapes, and discards the trace.
    if tf.distribute.in_cross_replica_context() and not in_symbolic_scope():
        raise RuntimeError(
            "global_mean was called in cross-replica context (under `strategy.scope()`, but "
            "outside `strategy.run`), where there is no replica to take a share. Call it in the "
            "function given to `strategy.run`, and add the shares with "
            '`strategy.reduce("SUM", shares, axis=None)`.'
        )


def share_of_mean(losses: Any) -> Any:
    count = _sum_over_replicas(tf.cast(tf.size(losses, tf.int64), losses.dtype))
    return tf.reduce_sum(losses) / tf.maximum(count, 1)


def _sum_over_replicas(count: Any) -> Any:
    """Adds up a count, and refuses a step whose result depends on how the batch was split."""
    step = replica_guards.current_step()
    if step is None or in_symbolic_scope():
        return count
    step.took_global_mean = True
    # An eager step has already written its statistics, which are NaN on an empty replica. The
    # all-reduce comes next so that every replica has undone that before the first one raises.
    for before in step.local_norms.values():
        for variable, value in before:
            variable.assign(value)
    total = tf.distribute.get_replica_context().all_reduce("SUM", count)
    if step.local_norms:
        raise ValueError(_local_statistics(list(step.local_norms)))
    return total


def _local_statistics(layers: list[Any]) -> str:
    plain = ", ".join(repr(layer.name) for layer in layers if not layer.synchronized)
    if plain:
        return (
            f"BatchNormalization is not synchronized in {plain}: each replica normalises by its "
            "own rows, so gradients differ from one device's, and on an empty replica gamma "
            "turns NaN while the loss stays finite. Create the layer with `synchronized=True` "
            "(or set `layer.synchronized = True`), or freeze it with `layer.trainable = False`."
        )
    masked = ", ".join(repr(layer.name) for layer in layers)
    return (
        f"BatchNormalization gets a mask in {masked}, and Keras then ignores `synchronized=True`: "
        "each replica normalises by its own rows, so gradients differ from one device's. Use "
        "LayerNormalization, or freeze the layer with `layer.trainable = False`."
    )
