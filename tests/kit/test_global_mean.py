"""global_mean outside a strategy, on every backend."""

import keras
import numpy as np
import pytest
from keras import ops

from dryfit.kit import global_mean
from tests.kit.backends import BACKEND, gradient

tensorflow_only = pytest.mark.skipif(BACKEND != "tensorflow", reason="uses tf.function")


@pytest.mark.parametrize("shape", [(1,), (5,), (3, 1), (2, 3, 4, 5)])
def test_it_is_the_plain_mean(shape):
    x = np.random.default_rng(0).normal(size=shape).astype("float32")
    np.testing.assert_allclose(float(global_mean(x)), x.mean(), atol=1e-6)
    (found,) = gradient(lambda x: global_mean(x * x), x)
    np.testing.assert_allclose(found, 2 * x / x.size, rtol=1e-5)


def test_no_rows_give_zero_and_a_zero_gradient():
    rows = ops.zeros((0, 3))
    assert float(global_mean(rows)) == 0
    (found,) = gradient(lambda w: global_mean((rows - w) ** 2), np.ones(3, "float32"))
    np.testing.assert_array_equal(found, 0)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "int32"])
def test_narrow_types_are_summed_in_float32(dtype):
    mean = global_mean(ops.full((70_000,), 3, dtype))
    assert keras.backend.standardize_dtype(mean.dtype) == "float32"
    assert float(mean) == 3


@pytest.mark.skipif(BACKEND == "jax", reason="JAX has no float64 by default")
def test_float64_keeps_its_precision():
    x = ops.convert_to_tensor(np.array([1, 1 + 2e-12]), "float64")
    assert float(global_mean(x)) == pytest.approx(1 + 1e-12, abs=1e-15)


def test_booleans_and_lists_are_averaged():
    assert float(global_mean([True, False, False, False])) == 0.25


def test_it_trains_as_the_loss_of_fit():
    x = np.random.default_rng(0).normal(size=(5, 3)).astype("float32")
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1, use_bias=False)])
    model.compile(keras.optimizers.SGD(0.1), lambda y, p: global_mean((y - p) ** 2))
    (kernel,) = model.get_weights()
    model.fit(x, x[:, :1], batch_size=4, shuffle=False, verbose=0)
    for rows in (x[:4], x[4:]):
        kernel = kernel - 0.2 * rows.T @ (rows @ kernel - rows[:, :1]) / len(rows)
    np.testing.assert_allclose(model.get_weights()[0], kernel, atol=1e-5)


@pytest.mark.parametrize("scalar", [1.5, np.float32(2), ops.mean(ops.ones(3))])
def test_a_reduced_loss_is_refused(scalar):
    with pytest.raises(ValueError, match=r"already reduced.*reduction=None"):
        global_mean(scalar)


@pytest.mark.parametrize("wrong", [None, "mse", {"a": [1.0]}, keras.losses.MeanSquaredError()])
def test_what_is_no_tensor_is_refused(wrong):
    with pytest.raises(TypeError, match=type(wrong).__name__):
        global_mean(wrong)


def test_a_symbolic_tensor_is_refused():
    with pytest.raises(TypeError, match="symbolic"):
        global_mean(keras.Input((3,)))


@tensorflow_only
def test_a_rank_known_only_at_run_time():
    import tensorflow as tf

    traced = tf.function(global_mean, input_signature=[tf.TensorSpec(None)])
    assert float(traced([[1.0, 2.0], [3.0, 6.0]])) == 3
    with pytest.raises(tf.errors.InvalidArgumentError, match="already reduced"):
        traced(1.0)


@tensorflow_only
def test_ragged_losses_and_xla():
    import tensorflow as tf

    assert float(global_mean(tf.ragged.constant([[1.0, 2.0], [], [6.0]]))) == 3
    assert float(tf.function(global_mean, jit_compile=True)(tf.constant([1.0, 5.0]))) == 3
