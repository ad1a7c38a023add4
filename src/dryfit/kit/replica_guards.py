"""Wrappers for where Keras goes wrong on several replicas. They change no correct result.

These faults lie outside the loss, so `global_mean` cannot see them in its argument: an eager
tensor does not tell which layers made it, and `fit` fails before it calls the loss.
"""

from __future__ import annotations

import functools
import warnings
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import keras
import tensorflow as tf


@dataclass
class Step:
    """What one replica has done in one `strategy.run`."""

    took_global_mean: bool = False
    # Layers that normalised by this replica's rows alone, each with its (variable, value) before.
    local_norms: dict[Any, list[tuple[Any, Any]]] = field(default_factory=dict)


_steps: weakref.WeakKeyDictionary[Any, Step] = weakref.WeakKeyDictionary()


def current_step() -> Step | None:
    """The running replica's record, or None unless it is one of several."""
    replica = tf.distribute.get_replica_context()
    if replica is None or replica.num_replicas_in_sync == 1:
        return None
    return _steps.setdefault(replica, Step())


def install() -> None:
    for kind in ("Conv", "DepthwiseConv", "SeparableConv", "MaxPooling", "AveragePooling"):
        for rank in (1, 2, 3):
            if layer := getattr(keras.layers, f"{kind}{rank}D", None):
                _wrap(layer, "call", _never_empty)
    _wrap(keras.layers.BatchNormalization, "call", _note_local_statistics)
    _wrap(keras.Model, "train_step", _warn_of_drift)
    if hasattr(keras.Model, "_maybe_symbolic_build"):  # Private, so a later Keras may lack it.
        _wrap(keras.Model, "_maybe_symbolic_build", _explain_failed_start)


def _wrap(owner: type, name: str, wrapper: Callable[..., Any]) -> None:
    original = getattr(owner, name)

    @tf.autograph.experimental.do_not_convert
    @functools.wraps(original)
    def method(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    setattr(owner, name, method)


def _never_empty(call: Any, layer: Any, inputs: Any) -> Any:
    """Lends an empty replica one row of zeros, and takes it back, so its gradients are zero.

    TensorFlow's CPU kernels mishandle an empty batch: oneDNN's convolutions return the input's
    shape and its pooling gradient aborts the process, and the plain depthwise kernel returns
    uninitialised memory as its gradient.
    """
    if current_step() is None or inputs.shape.rank is None or inputs.shape[0]:
        return call(layer, inputs)
    rows = tf.shape(inputs)[0]
    paddings = [[0, tf.maximum(1 - rows, 0)]] + [[0, 0]] * (inputs.shape.rank - 1)
    padded = tf.ensure_shape(tf.pad(inputs, paddings), [None, *inputs.shape[1:]])
    return call(layer, padded)[:rows]


def _note_local_statistics(
    call: Any, layer: Any, inputs: Any, training: Any = None, mask: Any = None
) -> Any:
    step = current_step()
    # Keras ignores `synchronized` when the input has a mask.
    if step and training and layer.trainable and (mask is not None or not layer.synchronized):
        written = layer.non_trainable_weights if tf.executing_eagerly() else []
        step.local_norms.setdefault(layer, [(v, tf.identity(v.value)) for v in written])
    return call(layer, inputs, training=training, mask=mask)


def _warn_of_drift(train_step: Any, model: Any, data: Any) -> Any:
    logs = train_step(model, data)
    step = current_step()
    if step and not step.took_global_mean:
        warnings.warn(
            "Keras's `fit` gives each replica's mean loss the same weight, so the weights drift "
            "from one device's whenever a batch splits unevenly, as a last batch may. Compile "
            "with a loss that returns `dryfit.kit.global_mean(per_example_loss)`.",
            stacklevel=1,
        )
    return logs


def _explain_failed_start(build: Any, model: Any, *args: Any, **kwargs: Any) -> Any:
    """Before `fit` and `evaluate` start, Keras averages the replicas' parts of the first batch."""
    try:
        return build(model, *args, **kwargs)
    except tf.errors.InvalidArgumentError as error:
        replicas = model.distribute_strategy.num_replicas_in_sync
        if replicas == 1 or "AddN" not in error.message:
            raise
        raise ValueError(
            f"Keras's `fit` and `evaluate` need a first batch that splits evenly over the "
            f"{replicas} replicas. Use a batch size that divides by {replicas} and at least that "
            "many rows, or write the step with `strategy.run` and `global_mean`."
        ) from error
    except ValueError as error:
        workers = isinstance(model.distribute_strategy, tf.distribute.MultiWorkerMirroredStrategy)
        if not workers or "PerReplica" not in str(error):
            raise
        raise ValueError(
            f"`fit` and `evaluate` of Keras {keras.__version__} do not work on "
            "MultiWorkerMirroredStrategy: they cannot reduce the first batch over workers. "
            "Write the step with `strategy.run` and `global_mean`."
        ) from error
