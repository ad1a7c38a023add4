"""Runs under one strategy and pickles what happened: `replica_scenarios.py RESULT`.

A process can hold only one strategy, so test_replicas.py starts this as a program. With TF_CONFIG
it is one of two workers, and without it mirrors on two logical CPUs.
"""

import os
import pickle
import sys
import warnings
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from dryfit.kit import PixelMap, global_mean

RNG = np.random.default_rng(0)
X = RNG.normal(size=(11, 4, 4, 2)).astype("float32")
Y = RNG.normal(size=(11, 2)).astype("float32")
ONE_DEVICE = tf.distribute.get_strategy()


def on_each(strategy, array, split):
    parts = [tf.constant(array[: split[0]]), tf.constant(array[split[0] : sum(split)])]
    return strategy.experimental_distribute_values_from_function(
        lambda context: parts[int(context.replica_id_in_sync_group)]
    )


def shares(strategy):
    """The summed loss and gradient of mean((w * x) ** 2) at w = 1, beside the rows used."""

    def step(x):
        w = tf.ones((), "float32")
        with tf.GradientTape() as tape:
            tape.watch(w)
            loss = global_mean(tf.square(tf.cast(w, x.dtype) * x))
        return tf.stack([loss, tape.gradient(loss, w)])

    def run(x):
        return strategy.reduce("SUM", strategy.run(step, (x,)), axis=None)

    found = {}
    arrays = {"rank 1": X[:, 0, 0, 0], "rank 4": X, "float16": X.astype("float16")}
    for mode, function in {"eager": run, "traced": tf.function(run, reduce_retracing=True)}.items():
        for name, array in arrays.items():
            for split in [(3, 2), (1, 0), (0, 4), (10, 1), (0, 0)]:
                total = function(on_each(strategy, array, split)).numpy()
                found[mode, name, split] = array[: sum(split)], total
    return found


def network(norm, policy="float32"):
    keras.utils.set_random_seed(0)
    gains = keras.Variable(np.ones(3, "float32"))
    return keras.Sequential(
        [
            keras.Input(X.shape[1:]),
            layers.Conv2D(3, 2, dtype=policy),
            norm,
            PixelMap(lambda pixel: tf.tanh(pixel * gains), dtype=policy),
            layers.Flatten(dtype=policy),
            layers.Dense(2, dtype=policy),
        ]
    )


def epoch(strategy, traced, policy="float32"):
    """Weights before and after batches of 5, 5 and 1 rows. One device uses TensorFlow's mean."""
    mean = tf.reduce_mean if strategy is ONE_DEVICE else global_mean
    with strategy.scope():
        norm = layers.BatchNormalization(synchronized=strategy is not ONE_DEVICE, dtype=policy)
        model = network(norm, policy)
        optimizer = keras.optimizers.SGD(0.05, momentum=0.9)
        if policy == "mixed_float16":
            optimizer = keras.optimizers.LossScaleOptimizer(optimizer, initial_scale=128.0)
        optimizer.build(model.trainable_variables)
    before = model.get_weights()

    def step(x, y):
        with tf.GradientTape() as tape:
            outputs = model(x, training=True)
            loss = mean(tf.square(outputs - tf.cast(y, outputs.dtype)))
            loss = optimizer.scale_loss(tf.cast(loss, "float32"))
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)

    def run(batch):
        strategy.run(step, batch)

    options = tf.data.Options()
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.DATA
    batches = tf.data.Dataset.from_tensor_slices((X, Y)).batch(5).with_options(options)
    batches = strategy.experimental_distribute_dataset(batches)
    if traced:
        run = tf.function(run, input_signature=[batches.element_spec])
    for batch in batches:
        run(batch)
    return before, model.get_weights()


def empty_windows(strategy, traced):
    """Gradients through every kind of sliding window when one replica has no rows."""
    with strategy.scope():
        keras.utils.set_random_seed(0)
        stack = [
            layers.Conv2DTranspose(2, 2, strides=2),
            layers.DepthwiseConv2D(2),
            layers.SeparableConv2D(3, 2),
            layers.MaxPooling2D(2, strides=1),
            layers.AveragePooling2D(2, strides=1),
            layers.Reshape((16, 3)),
            layers.Conv1D(2, 3),
        ]
        model = keras.Sequential([keras.Input(X.shape[1:]), *stack])

    def step(x):
        with tf.GradientTape() as tape:
            loss = global_mean(tf.square(model(x) - 1))
        return tf.concat([tf.reshape(g, [-1]) for g in tape.gradient(loss, model.weights)], 0)

    def run(x):
        return strategy.reduce("SUM", strategy.run(step, (x,)), axis=None)

    if strategy is ONE_DEVICE:
        return step(X[:1]).numpy()
    return (tf.function(run) if traced else run)(on_each(strategy, X, (1, 0))).numpy()


def refusal(function, *args):
    try:
        function(*args)
    except (ValueError, RuntimeError) as error:
        return str(error)
    return None


def normalised(strategy, traced=False, training=True, masked=False, **options):
    """The refusal of a step with an empty replica, if any, and whether all copies are untouched."""
    with strategy.scope():
        norm = layers.BatchNormalization(name="culprit", **options)
        norm.build(X.shape)
    before = norm.get_weights()

    def step(x):
        return global_mean(norm(x, training=training, mask=x[..., 0] > 0 if masked else None))

    def run(x):
        return strategy.run(step, (x,))

    message = refusal(tf.function(run) if traced else run, on_each(strategy, X, (1, 0)))
    return message, all(
        np.array_equal(copy.numpy(), value)
        for variable, value in zip(norm.weights, before, strict=True)
        for copy in strategy.experimental_local_results(variable.value)
    )


def fit(strategy, loss, batch_size=4):
    """Weights and warnings after `fit` on 9 rows."""
    with strategy.scope():
        model = network(layers.LayerNormalization())
        model.compile(keras.optimizers.SGD(0.05), loss)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(X[:9], Y[:9], batch_size=batch_size, shuffle=False, verbose=0)
    return model.get_weights(), " ".join(str(warning.message) for warning in caught)


def squared_error(y, outputs):
    return global_mean(tf.square(y - outputs))


def main():
    workers = "TF_CONFIG" in os.environ
    tf.config.set_visible_devices([], "GPU")
    if workers:
        strategy = tf.distribute.MultiWorkerMirroredStrategy()
    else:
        cpu = tf.config.list_physical_devices("CPU")[0]
        tf.config.set_logical_device_configuration(
            cpu, [tf.config.LogicalDeviceConfiguration()] * 2
        )
        strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])

    found = {"shares": shares(strategy)}
    for policy in ("float32", "mixed_float16"):
        found["one device", policy] = epoch(ONE_DEVICE, False, policy)
        for mode in ("eager", "traced"):
            found[mode, policy] = epoch(strategy, mode == "traced", policy)
    found["one device windows"] = empty_windows(ONE_DEVICE, traced=False)
    found["windows"] = [empty_windows(strategy, traced) for traced in (False, True)]
    found["eager norm"] = normalised(strategy)
    found["traced norm"] = normalised(strategy, traced=True)
    found["masked norm"] = normalised(strategy, masked=True, synchronized=True)
    found["frozen norm"] = normalised(strategy, trainable=False)
    found["inference norm"] = normalised(strategy, training=False)
    found["scalar"] = refusal(strategy.run, lambda: global_mean(tf.constant(1.0)))
    with strategy.scope():
        found["cross-replica"] = refusal(global_mean, tf.ones(3))
    found["uneven fit"] = refusal(fit, strategy, squared_error, 5)
    if not workers:
        found["one device fit"] = fit(ONE_DEVICE, "mse")
        found["stock fit"] = fit(strategy, "mse")
        found["fit"] = fit(strategy, squared_error)
    Path(sys.argv[1]).write_bytes(pickle.dumps(found))


if __name__ == "__main__":
    main()
