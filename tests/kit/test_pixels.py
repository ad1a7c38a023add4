import keras
import numpy as np
import pytest
from keras import layers, ops
from numpy.testing import assert_allclose

from dryfit.kit import PixelMap, map_pixels
from tests.kit.backends import BACKEND, gradient

on_tensorflow = pytest.mark.skipif(BACKEND != "tensorflow", reason="needs TensorFlow's graphs")
if BACKEND == "tensorflow":
    import tensorflow as tf
elif BACKEND == "torch":
    import torch

X = np.random.default_rng(0).uniform(0.1, 1, (2, 3, 4, 3)).astype("float32")
SHARES = X / X.sum(-1, keepdims=True)


def close(found, expected):
    found, expected = (np.asarray(ops.convert_to_numpy(value)) for value in (found, expected))
    assert found.shape == expected.shape
    assert_allclose(found, expected, atol=1e-5)


@keras.saving.register_keras_serializable(package="tests")
def shares(v):
    return v / ops.sum(v)


@pytest.mark.parametrize(
    "shape", [(3,), (4, 3), (2, 3, 4, 3), (1, 2, 1, 2, 3), (0, 2, 3), (2, 0, 3)]
)
def test_values_and_gradients_at_any_rank(shape):
    x = np.resize(X, shape)
    w = keras.Variable(X[0, 0, :3])

    def fn(v):
        return ops.tanh(ops.matmul(v, w)) * v[0] / ops.sum(v)

    def by_hand(x):
        return ops.tanh(ops.einsum("...i,ij->...j", x, w)) * x[..., :1] / ops.sum(x, -1, True)

    close(map_pixels(fn, x), by_hand(ops.convert_to_tensor(x)))
    found = gradient(lambda x: map_pixels(fn, x), x, variables=[w])
    for ours, theirs in zip(found, gradient(by_hand, x, variables=[w]), strict=True):
        close(ours, theirs)


def test_scalars_matrices_constants_and_structures():
    found = map_pixels(lambda v: {"top": ops.max(v), "rest": (ops.outer(v, v), 1.0)}, X)
    close(found["top"], X.max(-1))
    close(found["rest"][0], X[..., None] * X[..., None, :])
    close(found["rest"][1], np.ones(X.shape[:-1]))


def test_gradient_reaches_a_tensor_that_is_closed_over():
    for value in (2.0, 3.0):
        (found,) = gradient(lambda scale: map_pixels(lambda v: v * scale**2, X) / X.size, value)
        close(found, 2 * value * X.mean())


def test_changes_to_what_is_closed_over_are_seen():
    number, options, variable = 1.0, {"scale": 1.0}, keras.Variable(1.0)
    functions = [lambda v: v * number, lambda v: v * options["scale"], lambda v: v * variable]
    for value in (2.0, 3.0, 2.0):
        number = options["scale"] = value
        variable.assign(value)
        for fn in functions:
            close(map_pixels(fn, X), X * value)


def test_layer_values_and_gradients():
    dense = layers.Dense(2, activation="tanh")
    close(map_pixels(dense, X), dense(X))
    found = gradient(lambda x: map_pixels(dense, x), X, variables=dense.weights)
    for ours, theirs in zip(found, gradient(dense, X, variables=dense.weights), strict=True):
        close(ours, theirs)


def test_a_layer_of_the_user_never_sees_other_pixels():
    close(map_pixels(layers.Lambda(shares), X), SHARES)
    both = keras.Sequential([layers.Lambda(shares), layers.Dropout(1e-7, seed=0)])
    close(PixelMap(both)(X, training=True), SHARES)


def test_a_layer_may_build_itself_inside_the_function():
    dense = layers.Dense(2)
    close(map_pixels(lambda v: dense(v[None])[0], X), dense(X))


class Noisy(layers.Layer):
    def __init__(self):
        super().__init__()
        self.seeds = keras.random.SeedGenerator(0)

    def call(self, x):
        return x + keras.random.normal(ops.shape(x), seed=self.seeds)


@pytest.mark.parametrize("make", [lambda: layers.Dropout(0.5, seed=0), Noisy])
def test_layers_draw_for_each_pixel(make):
    y = PixelMap(make())(np.ones((1, 8, 8, 3), "float32"), training=True)
    assert len(np.unique(ops.convert_to_numpy(y).reshape(-1, 3), axis=0)) > 4


def test_batch_normalization_pools_all_pixels_and_survives_none():
    inner, plain = layers.BatchNormalization(), layers.BatchNormalization()
    layer = PixelMap(inner)
    close(layer(X, training=True), plain(X, training=True))
    assert tuple(layer(X[:0], training=True).shape) == (0, 3, 4, 3)
    close(inner.moving_mean, plain.moving_mean)
    close(layer(X), plain(X))


def refused_functions():
    seeds, counter = keras.random.SeedGenerator(0), keras.Variable(0.0)
    dropout = layers.Dropout(0.5, seed=0)
    return [
        (lambda v: v + keras.random.normal((3,)), "random numbers"),
        (lambda v: v + keras.random.normal((3,), seed=seeds), "random numbers"),
        (lambda v: dropout(v, training=True), "random numbers"),
        (lambda v: v if v[0] > 0.5 else -v, "`if`.*ops.where"),
        (lambda v: v * float(v[0]), "value in Python"),
        (lambda v: np.sort(v), "value in Python"),
        (lambda v: ops.sum(v[v > 0.5]), "data-dependent shape"),
        (lambda v: layers.Dense(2)(v[None]), "new variable"),
        (lambda v: v * keras.Variable(1.0), "new variable"),
        (lambda v: (counter.assign(counter + 1), v)[1], "assigns to the variable"),
        (layers.Lambda(ops.sum), "keep the batch axis"),
    ]


@pytest.mark.parametrize(("fn", "message"), refused_functions())
def test_refusals_name_the_cause_every_time(fn, message):
    for _ in range(2):
        with pytest.raises(ValueError, match=message):
            map_pixels(fn, X)


def test_bad_arguments():
    with pytest.raises(TypeError, match="function or a layer"):
        map_pixels(X, shares)
    with pytest.raises(TypeError, match="the class Dense"):
        PixelMap(layers.Dense)
    with pytest.raises(TypeError, match="returned None"):
        map_pixels(lambda v: None, X)
    with pytest.raises(ValueError, match="last axis"):
        map_pixels(shares, 1.0)
    with pytest.raises(ValueError, match="known number of channels"):
        map_pixels(shares, keras.Input((2, None)))


def test_fit_trains_the_variables_that_a_function_reads():
    w, dense = keras.Variable(np.ones(3, "float32")), layers.Dense(1)
    image = keras.Input((None, None, 3))
    model = keras.Model(image, map_pixels(lambda v: dense((v * w)[None])[0, 0], image))
    assert model.output_shape == (None, None, None)
    before = model.get_weights()
    assert len(model.trainable_weights) == 3
    model.compile("sgd", "mse")
    model.fit(np.concatenate([X, X[:1]]), np.ones((3, 3, 4)), batch_size=2, verbose=0)
    assert all((old != new).any() for old, new in zip(before, model.get_weights(), strict=True))


@pytest.mark.skipif(BACKEND == "jax", reason="JAX has no variables of its own")
def test_fit_trains_a_variable_of_the_backend():
    w = torch.nn.Parameter(torch.ones(3)) if BACKEND == "torch" else tf.Variable(tf.ones(3))
    model = keras.Sequential([keras.Input((3,)), PixelMap(lambda v: v * w)])
    model.compile(keras.optimizers.SGD(1.5), "mse")
    model.train_on_batch(np.ones((1, 3)), np.zeros((1, 3)))
    close(w, np.zeros(3))


def test_mixed_precision_and_integers():
    w = keras.Variable(np.ones(3, "float32"))
    y = PixelMap(lambda v: v * w, dtype="mixed_float16")(X)
    assert keras.backend.standardize_dtype(y.dtype) == "float16"
    close(PixelMap(lambda v: ops.bitwise_and(v[0], v[1]))(np.array([[6, 3]], "int32")), [2])


@pytest.mark.parametrize("make", [lambda: layers.Dense(2), lambda: shares, lambda: ops.softmax])
def test_saves_and_loads(make, tmp_path):
    model = keras.Sequential([keras.Input((None, None, 3)), PixelMap(make())])
    model.save(tmp_path / "model.keras")
    close(keras.saving.load_model(tmp_path / "model.keras")(X), model(X))


def test_saving_a_lambda_says_what_to_do(tmp_path):
    model = keras.Sequential([keras.Input((3,)), PixelMap(lambda v: v)])
    with pytest.raises(ValueError, match="register_keras_serializable"):
        model.save(tmp_path / "model.keras")


def test_loading_an_unregistered_function_says_what_to_do(tmp_path):
    def double(v):
        return v * 2

    keras.Sequential([keras.Input((3,)), PixelMap(double)]).save(tmp_path / "model.keras")
    with pytest.raises((TypeError, ValueError), match="cannot find the function 'double'"):
        keras.saving.load_model(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras", custom_objects={"double": double})
    close(loaded(X[0, 0]), X[0, 0] * 2)


@on_tensorflow
@pytest.mark.parametrize("jit", [False, True])
@pytest.mark.parametrize("channels", [3, None])
def test_sizes_known_only_at_run_time(jit, channels):
    @tf.function(input_signature=[tf.TensorSpec([None, None, 4, channels])], jit_compile=jit)
    def run(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = map_pixels(lambda v: tf.reduce_sum(v * v), x)
        assert y.shape.as_list() == [None, None, 4]
        return y, tape.gradient(y, x)

    for x in (X, X[:0]):
        y, slope = run(x)
        close(y, (x * x).sum(-1))
        close(slope, 2 * x)


@on_tensorflow
@pytest.mark.parametrize("jit", [False, True])
def test_a_traced_step_gets_the_gradients_of_all_that_is_closed_over(jit):
    w = keras.Variable(np.ones(3, "float32"))
    scaled = tf.function(lambda v: v * w)

    @tf.function(jit_compile=jit)
    def slopes(x, shift):
        with tf.GradientTape() as tape:
            tape.watch(shift)
            twice = 2 * shift
            y = map_pixels(lambda v: scaled(v) + w + twice, x)
        return tape.gradient(y, [w.value, shift])

    of_w, of_shift = slopes(X, tf.constant(1.0))
    close(of_w / X.size, (X + 1).sum((0, 1, 2)) / X.size)
    close(of_shift, 2.0 * X.size)


@on_tensorflow
def test_batch_normalization_survives_a_batch_found_empty_at_run_time():
    layer = PixelMap(layers.BatchNormalization())
    layer.build(X.shape)
    run = tf.function(lambda x: layer(x, training=True), [tf.TensorSpec([None, 3, 4, 3])])
    run(X[:0])
    close(layer.fn.moving_variance, np.ones(3))
    run(X)
    close(layer.fn.moving_mean, 0.01 * X.mean((0, 1, 2)))


@on_tensorflow
def test_eager_calls_vectorise_once(monkeypatch):
    calls, original, options = [], tf.vectorized_map, {"shift": 7.5}
    monkeypatch.setattr(tf, "vectorized_map", lambda *a: calls.append(a) or original(*a))
    for size in (1, 2, 2):
        map_pixels(lambda v: v - 7.25, X[:size])
        map_pixels(lambda v: v - options["shift"], X[:size])
    assert len(calls) == 2


@pytest.mark.skipif(BACKEND == "jax", reason="JAX has no implicit random state")
def test_the_random_functions_of_the_backend_draw_for_each_pixel():
    draw = torch.rand if BACKEND == "torch" else tf.random.uniform
    assert len(np.unique(ops.convert_to_numpy(map_pixels(lambda v: draw(()), X)))) > 20
