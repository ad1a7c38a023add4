import itertools

import keras
import numpy as np
import pytest
from keras import ops
from numpy.testing import assert_allclose

from dryfit.kit import UpsampleTo
from tests.kit.backends import BACKEND, gradient

tf = pytest.importorskip("tensorflow")
on_tensorflow = pytest.mark.skipif(BACKEND != "tensorflow", reason="needs TensorFlow's graphs")
RANDOM = np.random.default_rng(0)


def noise(*shape):
    return RANDOM.normal(size=shape).astype("float32")


def built(*args, channels=2, **kwargs):
    layer = UpsampleTo(*args, bias_initializer="random_normal", **kwargs)
    layer.build([(None, None, None, channels), (None, None, None, 1)])
    return layer


def reference(layer, x, size, weights):
    """TensorFlow's own result, and the gradients of its weighted sum."""
    sources = [tf.constant(value) for value in (x, *layer.get_weights())]
    x, kernel, bias = sources
    with tf.GradientTape() as tape:
        tape.watch(sources)
        if layer.method == "transpose":
            shape = (len(x), *size, layer.filters)
            y = tf.nn.conv2d_transpose(x, kernel, shape, layer.strides, "SAME") + bias
        else:
            y = tf.nn.conv2d(tf.image.resize(x, size), kernel, 1, "SAME") + bias
        total = tf.reduce_sum(y * weights)
    return [y, *tape.gradient(total, sources)]


def assert_matches(layer, x, size, call=None):
    call = call or (lambda x, like: layer([x, like]))
    like, weights = (noise(len(x), *size, depth) for depth in (1, layer.filters))
    found = gradient(lambda x: ops.multiply(call(x, like), weights), x, variables=layer.weights)
    values = ops.convert_to_numpy(call(x, like))
    for ours, theirs in zip([values, *found], reference(layer, x, size, weights), strict=True):
        assert ours.shape == theirs.shape
        assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize(
    ("kernel", "strides", "source"),
    [((3, 4), (2, 2), (3, 2)), ((1, 2), (3, 3), (2, 1)), ((5, 2), (4, 1), (1, 3))],
)
def test_every_reachable_size_equals_conv2d_transpose(kernel, strides, source):
    layer, x = built(3, kernel, strides), noise(2, *source, 2)
    for short in range(max(strides)):
        size = [n * stride - short % stride for n, stride in zip(source, strides, strict=True)]
        assert_matches(layer, x, size)


@pytest.mark.parametrize(("source", "size"), [((3, 4), (7, 13)), ((5, 1), (2, 3))])
def test_resize_equals_bilinear_resize_then_convolution(source, size):
    assert_matches(built(3, (3, 2), method="resize"), noise(2, *source, 2), size)


@pytest.mark.parametrize("method", ["transpose", "resize"])
class TestBothMethods:
    def test_channels_first(self, method):
        last = built(3, method=method)
        first = UpsampleTo(3, method=method, data_format="channels_first")
        x, like = noise(1, 3, 4, 2), noise(1, 5, 8, 1)
        moved = [np.moveaxis(value, 3, 1) for value in (x, like)]
        first(moved)
        first.set_weights(last.get_weights())
        expected = np.moveaxis(ops.convert_to_numpy(last([x, like])), 3, 1)
        assert_allclose(ops.convert_to_numpy(first(moved)), expected, atol=1e-5)

    def test_empty_batch(self, method):
        layer, x, like = built(3, method=method), noise(0, 3, 4, 2), noise(0, 5, 8, 1)
        assert tuple(layer([x, like]).shape) == (0, 5, 8, 3)
        found = gradient(lambda x: layer([x, like]), x, variables=layer.weights)
        assert not any(value.any() for value in found)

    def test_mixed_precision(self, method):
        layer = UpsampleTo(3, method=method, dtype="mixed_float16")
        y = layer([noise(1, 3, 4, 2), noise(1, 5, 8, 1)])
        assert keras.backend.standardize_dtype(y.dtype) == "float16"

    def test_trains_saves_and_loads_with_free_size(self, method, tmp_path):
        image = keras.Input((None, None, 1))
        small = keras.layers.Conv2D(2, 3, 2, "same")(image)
        model = keras.Model(image, UpsampleTo(1, method=method, activation="tanh")([small, image]))
        model.compile(keras.optimizers.SGD(0.1), "mse")
        x = noise(4, 5, 6, 1)
        losses = model.fit(x, x, epochs=3, verbose=0).history["loss"]
        assert losses[-1] < losses[0]
        model.save(tmp_path / "model.keras")
        loaded, x = keras.saving.load_model(tmp_path / "model.keras"), noise(1, 4, 7, 1)
        assert_allclose(ops.convert_to_numpy(loaded(x)), ops.convert_to_numpy(model(x)))

    @on_tensorflow
    @pytest.mark.parametrize("jit", [False, True])
    def test_sizes_known_only_at_run_time(self, method, jit):
        layer = built(3, method=method)
        run = free_function(layer, jit)
        assert_matches(layer, noise(2, 3, 4, 2), (5, 8), run)
        assert run(noise(0, 3, 4, 2), noise(0, 5, 8, 1)).shape == (0, 5, 8, 3)


def free_function(layer, jit):
    signature = [tf.TensorSpec([None, None, None, depth]) for depth in (2, 1)]
    return tf.function(lambda x, like: layer([x, like]), signature, jit_compile=jit)


def test_builds_inside_another_layer_with_unknown_sizes():
    class Block(keras.layers.Layer):
        def __init__(self):
            super().__init__()
            self.up = UpsampleTo(3)

        def call(self, x, like):
            return self.up([x, like])

    y = Block()(keras.Input((None, None, 2)), keras.Input((None, None, 1)))
    assert y.shape == (None, None, None, 3)


@pytest.mark.parametrize(
    ("size", "advice"),
    [((16, 13), "strides=4 "), ((8, 12), r"strides=\(2, 3\)"), ((9, 8), "No stride.*resize")],
)
def test_an_unreachable_size_says_which_stride_reaches_it(size, advice):
    with pytest.raises(ValueError, match=advice):
        UpsampleTo(3)([keras.Input((4, 4, 2)), keras.Input((*size, 1))])
    with pytest.raises(ValueError, match=advice):
        built(3)([noise(1, 4, 4, 2), noise(1, *size, 1)])


def test_no_stride_is_claimed_only_when_there_is_none():
    for size, wanted in itertools.product(range(1, 7), range(1, 20)):
        strides = [s for s in range(1, 20) if -(-wanted // s) == size]
        if 2 not in strides:
            with pytest.raises(ValueError, match=f"strides={strides[0]} " if strides else "No str"):
                UpsampleTo(1).compute_output_shape([(1, size, size, 1), (1, wanted, wanted, 1)])


@on_tensorflow
@pytest.mark.parametrize(
    ("jit", "size", "advice"),
    [
        (False, (16, 12), r"strides=\] \[4 3\]"),
        (False, (9, 8), "No stride"),
        (True, (16, 12), r"(?s)\[4,3\].*needs_the_strides"),
    ],
)
def test_an_unreachable_run_time_size(jit, size, advice):
    with pytest.raises(tf.errors.InvalidArgumentError, match=advice):
        free_function(built(3), jit)(noise(1, 4, 4, 2), noise(1, *size, 1))


@pytest.mark.parametrize(
    "bad",
    [{"filters": 0}, {"kernel_size": (1, 2, 3)}, {"strides": 1.5}, {"method": "nearest"}],
)
def test_bad_arguments(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        UpsampleTo(**{"filters": 1, **bad})


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (noise(1, 2, 2, 2), r"\[x, like\]"),
        ([noise(1, 2, 2, 2), noise(4, 4, 1)], "like must be .* rank 4"),
        ([noise(1, 0, 2, 2), noise(1, 4, 4, 1)], "x has no pixels"),
        ([noise(1, 2, 2, 5), noise(1, 4, 4, 1)], "built for 2 channels"),
    ],
)
def test_bad_inputs(inputs, message):
    with pytest.raises(ValueError, match=message):
        built(3)(inputs)
