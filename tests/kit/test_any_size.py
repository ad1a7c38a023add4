"""`any_size` against models that are declared with None."""

import keras
import numpy as np
import pytest
from keras import layers, ops

from dryfit.kit import any_size
from tests.kit.backends import BACKEND, gradient, once


def images(*shape):
    return np.random.default_rng(0).normal(size=shape).astype("float32")


def assert_same(found, expected):
    keras.tree.assert_same_structure(found, expected)
    for a, b in zip(keras.tree.flatten(found), keras.tree.flatten(expected), strict=True):
        assert tuple(a.shape) == tuple(b.shape)
        np.testing.assert_allclose(ops.convert_to_numpy(a), ops.convert_to_numpy(b), atol=1e-5)


def conv(name=None, **options):
    return layers.Conv2D(4, 3, padding="same", name=name, **options)


def after_conv(tail, size=(8, 8)):
    x = keras.Input((*size, 3))
    return keras.Model(x, tail(conv("stem")(x)))


def chain(*steps):
    def run(x):
        for step in steps:
            x = step(x)
        return x

    return run


def sequential(size):
    stack = [conv(), layers.BatchNormalization(), layers.MaxPooling2D(), layers.Dropout(0.5)]
    return keras.Sequential([keras.Input((*size, 3)), *stack, layers.GlobalMaxPooling2D()])


def excited(size):
    def tail(x):
        gate = layers.Reshape((1, 1, 4))(layers.Dense(4)(layers.GlobalAveragePooling2D()(x)))
        return {"map": ops.tanh(x * gate) + 1, "tokens": layers.Reshape((-1, 2))(x)}

    return after_conv(tail, size)


def nested(size):
    inner = keras.Sequential([keras.Input((*size, 4)), conv("deep")], name="inner")
    x = keras.Input((*size, 4))
    middle = keras.Model(x, [inner(x), conv("side")(x)], name="middle")
    return after_conv(lambda x: layers.Add()(middle(middle(x)[0])), size)


def resized(size):
    head = keras.Sequential([layers.Flatten(), layers.Dense(2)])
    return after_conv(chain(layers.Resizing(4, 4), head), size)


def transposed(size):
    x = keras.Input((3, *size))
    return keras.Model(x, conv()(layers.Permute((2, 3, 1))(x)))


def channels_first(size):
    first = {"data_format": "channels_first"}
    stack = [layers.ZeroPadding2D(**first), conv(**first), layers.GlobalMaxPooling2D(**first)]
    return keras.Sequential([keras.Input((3, *size)), *stack])


def grey(size):
    x = keras.Input(size)
    return keras.Model(x, conv()(ops.expand_dims(x, -1)))


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        *[(make, (2, 11, 5, 3)) for make in (sequential, excited, nested, resized)],
        *[(make, (2, 3, 11, 5)) for make in (transposed, channels_first)],
        (grey, (2, 11, 5)),
    ],
)
def test_equals_a_model_declared_with_none(make, shape, tmp_path):
    model, reference = make((8, 8)), make((None, None))
    reference.set_weights(model.get_weights())
    config, own = model.to_json(), images(2, *model.input_shape[1:])
    before = model(own)
    free, x = any_size(model), images(*shape)

    assert free.input_shape == reference.input_shape
    assert [id(w) for w in free.weights] == [id(w) for w in model.weights]
    assert_same(free(x), reference(x))
    assert_same(free(own), before)
    free.save(tmp_path / "free.keras")
    assert_same(keras.saving.load_model(tmp_path / "free.keras")(x), reference(x))
    assert model.to_json() == config
    assert_same(model(own), before)


def test_gradients_and_training_reach_the_shared_weights():
    model, reference = nested((8, 8)), nested((None, None))
    reference.set_weights(model.get_weights())
    free, x = any_size(model), images(2, 5, 7, 3)
    found, expected = [gradient(m, x, variables=m.trainable_weights) for m in (free, reference)]
    assert_same(found, expected)
    before = model.get_weights()[0]
    free.compile("sgd", "mse")
    free.fit(x, images(2, 5, 7, 4), verbose=0)
    assert not np.allclose(model.get_weights()[0], before)


def test_several_inputs():
    def make(size):
        shapes = {"left": (*size, 3), "right": (*size, 3), "mask": size, "style": (1, 1, 4)}
        x = {name: keras.Input(shape, name=name) for name, shape in shapes.items()}
        tower = keras.Sequential([conv()])
        joined = (tower(x["left"]) - tower(x["right"])) * x["style"]
        return keras.Model(x, ops.sum(joined, -1) * x["mask"])

    model, reference = make((8, 8)), make((None, None))
    reference.set_weights(model.get_weights())
    x = {"left": images(1, 5, 6, 3), "right": -images(1, 5, 6, 3), "mask": images(1, 5, 6)}
    x["style"] = images(1, 1, 1, 4)
    assert any_size(model).input_shape == reference.input_shape
    assert_same(any_size(model)(x), reference(x))


def test_frozen_layers_stay_frozen():
    model = nested((8, 8))
    model.get_layer("middle").trainable = False
    free = any_size(model)
    assert len(free.trainable_weights) == len(model.trainable_weights) == 2
    assert not free.get_layer("middle").trainable


def test_mixed_precision():
    half = {"dtype": "mixed_float16"}
    model = after_conv(chain(conv(**half), layers.PReLU(shared_axes=[1, 2], **half)))
    assert_same(any_size(model)(images(1, 8, 8, 3)), model(images(1, 8, 8, 3)))


def test_taps_leave_out_what_follows(tmp_path):
    deep = conv("deep")
    stack = [keras.Input((8, 8, 4)), deep, layers.Flatten(), layers.Dense(2)]
    model = after_conv(keras.Sequential(stack, name="inner"))
    x = images(1, 5, 9, 3)
    stem = model.get_layer("stem")(x)
    assert_same(any_size(model, "deep")(x), deep(stem))
    assert_same(any_size(model, ["inner/deep", "stem"])(x), [deep(stem), stem])
    any_size(model, {"a": "stem", "b": "deep"}).save(tmp_path / "taps.keras")
    assert_same(keras.saving.load_model(tmp_path / "taps.keras")(x), {"a": stem, "b": deep(stem)})


def test_a_layer_called_twice_gives_both_results():
    model, x = nested((8, 8)), images(1, 5, 9, 3)
    deep = model.get_layer("middle").get_layer("inner").get_layer("deep")
    first = deep(model.get_layer("stem")(x))
    assert_same(any_size(model, "deep")(x), [first, deep(first)])


@once
def test_bad_names():
    towers = [keras.Sequential([conv("same")], name=name) for name in "ab"]
    model = after_conv(chain(*towers))
    with pytest.raises(ValueError, match="'a/same', 'b/same'"):
        any_size(model, "same")
    with pytest.raises(ValueError, match="nearest are 'stem'"):
        any_size(model, ["stme"])
    with pytest.raises(ValueError, match="names no layer"):
        any_size(model, [])
    with pytest.raises(TypeError, match="a layer's name"):
        any_size(model, [0])


class BakedMean(layers.Layer):
    def build(self, shape):
        self.pixels = shape[1] * shape[2]

    def call(self, x):
        return ops.sum(x, (1, 2)) / self.pixels


class BakedTokens(layers.Layer):
    def build(self, shape):
        self.tokens = (-1, shape[1] * shape[2], shape[3])

    def call(self, x):
        return ops.reshape(x, self.tokens)


class Gram(layers.Layer):
    def build(self, shape):
        self.unused = shape

    def call(self, x):
        return ops.einsum("bhwc,bhwd->bcd", x, x)


BAD = {"name": "culprit"}
FIXING = {
    "flatten": lambda: chain(layers.Flatten(**BAD), layers.Dropout(0.1), layers.Dense(2)),
    "nested": lambda: keras.Sequential([layers.Flatten(**BAD), layers.Dense(2)]),
    "reshape": lambda: layers.Reshape((64, 4), **BAD),
    "reshape width": lambda: layers.Reshape((-1, 8, 4), **BAD),
    "prelu": lambda: layers.PReLU(**BAD),
    "layer norm": lambda: layers.LayerNormalization(axis=(1, 2, 3), **BAD),
    "batch norm": lambda: layers.BatchNormalization(axis=1, **BAD),
    "noise": lambda: layers.Dropout(0.5, noise_shape=(1, 8, 8, 1), **BAD),
    "pool": lambda: layers.AveragePooling2D(8, **BAD),
    "lambda resize": lambda: layers.Lambda(lambda x: ops.image.resize(x, (16, 16)), **BAD),
    "lambda crop": lambda: layers.Lambda(lambda x: x[:, :8, :8], (8, 8, 4), **BAD),
    "built mean": lambda: BakedMean(**BAD),
    "built tokens": lambda: BakedTokens(**BAD),
    "resized skip": lambda: lambda x: layers.Add()([x, layers.Resizing(8, 8, **BAD)(x)]),
}


@pytest.mark.parametrize("case", FIXING)
def test_a_layer_that_fixes_the_size_is_named(case):
    with pytest.raises(ValueError, match="culprit' fixes the image size"):
        any_size(after_conv(FIXING[case]()))


@pytest.mark.parametrize(
    ("tail", "kind"),
    [
        (lambda x: ops.reshape(x, (-1, 256)), "Reshape"),
        (lambda x: ops.reshape(ops.reshape(x, (-1, 4)), (-1, 8, 8, 4)), "Reshape"),
        (lambda x: ops.image.resize(x, (16, 16)), "Resize"),
        (lambda x: x + np.ones((8, 8, 4), "float32"), "Add"),
    ],
)
def test_an_operation_that_fixes_the_size_is_named(tail, kind):
    with pytest.raises(ValueError, match=f"the {kind} operation .* fixes the image size"):
        any_size(after_conv(tail))


FREE = {
    "flatten last": layers.Flatten,
    "flatten and back": lambda: chain(layers.Flatten(), layers.Reshape((-1, 4))),
    "shared prelu": lambda: layers.PReLU(shared_axes=(1, 2)),
    "layer norm": layers.LayerNormalization,
    "halving to 1x1": lambda: chain(*[layers.MaxPooling2D() for _ in range(3)]),
    "mean": lambda: lambda x: x - ops.mean(x, (1, 2), keepdims=True),
    "gram": Gram,
}


@pytest.mark.parametrize("case", FREE)
def test_layers_that_only_look_fixed(case):
    model, reference = after_conv(FREE[case]()), after_conv(FREE[case](), (None, None))
    reference.set_weights(model.get_weights())
    assert_same(any_size(model)(images(1, 17, 9, 3)), reference(images(1, 17, 9, 3)))


def test_skip_connections_that_fit_some_sizes_only():
    def tail(x):
        small = layers.MaxPooling2D(4)(x)
        return layers.Add()([layers.Cropping2D(((0, 1), (0, 1)))(x), layers.UpSampling2D(4)(small)])

    assert any_size(after_conv(tail, (9, 9)))(images(1, 13, 5, 3)).shape == (1, 12, 4, 4)


def test_too_small_an_image_is_refused(tmp_path):
    pools = [layers.MaxPooling2D((2, 1)), layers.Conv2D(2, 3), layers.GlobalAveragePooling2D()]
    free = any_size(after_conv(chain(*pools)))
    free.save(tmp_path / "free.keras")
    for model in (free, any_size(free), keras.saving.load_model(tmp_path / "free.keras")):
        assert model(images(1, 6, 3, 3)).shape == (1, 2)
        with pytest.raises(ValueError, match="at least 6x3, but is given 5x9"):
            model.predict_on_batch(images(1, 5, 9, 3))


@pytest.mark.skipif(BACKEND != "tensorflow", reason="only TensorFlow traces without sizes")
def test_too_small_an_image_is_refused_at_run_time():
    import tensorflow as tf

    free = any_size(after_conv(layers.MaxPooling2D()))
    run = tf.function(free, input_signature=[tf.TensorSpec((None, None, None, 3))])
    assert run(images(1, 2, 2, 3)).shape == (1, 1, 1, 4)
    with pytest.raises(tf.errors.InvalidArgumentError, match="at least 2x2"):
        run(images(1, 1, 2, 3))


def test_vgg19(monkeypatch):
    # Only shapes matter here, and drawing 20 million random numbers is slow.
    monkeypatch.setattr(
        keras.initializers.GlorotUniform, "__call__", keras.initializers.Zeros.__call__
    )
    model = keras.applications.VGG19(include_top=False, weights=None, input_shape=(32, 32, 3))
    with pytest.raises(ValueError, match="at least 32x32, but is given 8x8"):
        any_size(model)(images(1, 8, 8, 3))
    assert any_size(model, "block2_pool")(images(1, 8, 13, 3)).shape == (1, 2, 3, 128)


def test_models_without_a_declared_image():
    class Subclassed(keras.Model):
        def call(self, x):
            return x * 2

    with pytest.raises(ValueError, match="subclassed"):
        any_size(Subclassed())
    assert any_size(after_conv(Subclassed()))(images(1, 3, 5, 3)).shape == (1, 3, 5, 4)
    with pytest.raises(ValueError, match="no input shape yet"):
        any_size(keras.Sequential([conv()]))
    with pytest.raises(ValueError, match="takes no images"):
        any_size(keras.Sequential([keras.Input((5,)), layers.Dense(2)]))
    with pytest.raises(TypeError, match="takes a Keras 3 model"):
        any_size(conv())
