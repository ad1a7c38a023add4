"""A mean loss that is the same on many replicas as on one device."""

from __future__ import annotations

from typing import Any

import keras
from keras import ops

_REDUCED = (
    "global_mean needs one loss for each example, but got a scalar: the loss is already reduced, "
    "so the number of rows behind it is lost. Give a Keras loss `reduction=None`, and take no "
    "mean or sum over the batch axis."
)

if keras.backend.backend() == "tensorflow":
    from dryfit.kit import strategies


def global_mean(per_example_loss: Any) -> Any:
    """Returns this replica's share of the mean over the rows of all replicas.

    Inside `strategy.run`, the shares and their gradients sum to those of one device, however
    unevenly the batch is split. Every replica must make the call, even an empty one. Outside a
    strategy, and on JAX and PyTorch, this is the plain mean.

    Args:
        per_example_loss: A tensor of rank 1 or more, with the batch first. All axes are averaged.

    Returns:
        A float32 scalar (float64 for float64 losses). It is 0 if there are no rows at all.
    """
    on_tensorflow = keras.backend.backend() == "tensorflow"
    if on_tensorflow:
        strategies.require_replica_context()
    losses = _as_tensor(per_example_loss)
    # In float16, both the sum and the count overflow at 65,504.
    if keras.backend.standardize_dtype(losses.dtype) != "float64":
        losses = ops.cast(losses, "float32")
    if on_tensorflow:
        return strategies.share_of_mean(strategies.per_example(losses, _REDUCED))
    if losses.ndim == 0:
        raise ValueError(_REDUCED)
    return losses.sum() if 0 in losses.shape else losses.mean()


def _as_tensor(losses: Any) -> Any:
    if keras.backend.is_keras_tensor(losses):
        raise TypeError(
            "global_mean got a symbolic KerasTensor, which has no rows to count. Call it in the "
            "training step, in a loss function or in a layer's `call`."
        )
    if losses is None or isinstance(losses, str | dict) or callable(losses):
        raise TypeError(
            f"global_mean needs one tensor of per-example losses, but got {type(losses).__name__}."
        )
    # Without a type, Keras may narrow a float64 tensor.
    return ops.convert_to_tensor(losses, losses.dtype if ops.is_tensor(losses) else None)
