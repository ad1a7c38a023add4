"""`restore` and `from_checkpoint`, against files and outputs of the frameworks that wrote them."""

import json
import pickle
import runpy
import shutil
import zipfile
from pathlib import Path

import h5py
import keras
import ml_dtypes
import numpy as np
import pytest
from keras import layers
from safetensors.numpy import save_file

from dryfit.datafiles import tf_checkpoints
from dryfit.kit import UpsampleTo, from_checkpoint, restore
from dryfit.kit.checkpoints.checksums import masked_checksum
from tests.kit.backends import once

STORED = Path(__file__).parent / "stored"
EXAMPLES = Path(__file__).parents[2] / "examples"
DENOISER = EXAMPLES / "tf1_denoiser"
rng = np.random.default_rng(0)


def random(*shape):
    return rng.normal(size=shape).astype("float32")


def chain(shape, *parts, name=None):
    return keras.Sequential([keras.Input(shape), *parts], name=name)


def dense(*names, size=2):
    return chain((size,), *[layers.Dense(size, use_bias=False, name=name) for name in names])


def scrambled(model):
    model.set_weights([np.abs(random(*weight.shape)) for weight in model.weights])
    return model


def assert_weights(model, expected):
    for have, want in zip(model.get_weights(), expected, strict=True):
        np.testing.assert_array_equal(have, want)


def assert_outputs(model, file, key="outputs"):
    reference = np.load(file)
    outputs = keras.ops.convert_to_numpy(model(reference["inputs"]))
    np.testing.assert_allclose(outputs, reference[key], atol=1e-5, rtol=0)


def refused(model, path, match, error=ValueError, **options):
    before = model.get_weights()
    with pytest.raises(error, match=match) as caught:
        restore(model, path, **options)
    assert_weights(model, before)
    return caught.value


@pytest.fixture
def npz(tmp_path):
    def write(tensors):
        np.savez(tmp_path / "file.npz", **tensors)
        return tmp_path / "file.npz"

    return write


def denoiser(kit=False):
    image = keras.Input((None, None, 3))
    x = layers.Conv2D(24, 5, 2, "same", use_bias=False, name="down")(image)
    x = layers.ReLU()(layers.BatchNormalization(scale=False, name="norm")(x))
    x = layers.Conv2D(24, 3, 1, "same", activation="relu", name="middle")(x)
    if kit:
        x = UpsampleTo(12, 4, name="deconv1")([x, image])
    else:
        x = layers.Conv2DTranspose(12, 4, 2, "same", name="deconv1")(x)
    return keras.Model(image, layers.Conv2D(3, 3, 1, "same", name="colours")(layers.ReLU()(x)))


@pytest.mark.parametrize("kit", [False, True])
def test_a_contrib_transposed_convolution_reproduces_its_outputs(kit):
    model = denoiser(kit)
    report = restore(model, DENOISER)
    assert_outputs(model, DENOISER / "reference.npz")
    assert report.loaded == [weight.path for weight in model.weights]
    assert report.missing == report.unused == report.mismatched == []
    assert {"global_step", "beta1_power", "denoiser/down/weights/Adam_1"} <= set(report.ignored)
    assert "deconv1/kernel <- denoiser/deconv1/weights" in str(report)


@once
@pytest.mark.parametrize("ending", ["", ".index", ".meta", ".data-00000-of-00001"])
def test_any_file_of_a_checkpoint_names_it(ending):
    assert restore(denoiser(), f"{DENOISER}/model.ckpt-300{ending}").loaded


@once
def test_a_copied_folder_and_its_state_file(tmp_path):
    folder = shutil.copytree(DENOISER, tmp_path / "copy")
    (folder / "checkpoint").write_text('model_checkpoint_path: "/gone/model.ckpt-300"\n')
    assert restore(denoiser(), folder).loaded == restore(denoiser(), folder / "checkpoint").loaded
    refused(denoiser(), folder / "model.ckpt", "holds model.ckpt-300", FileNotFoundError)
    refused(denoiser(), STORED, "several checkpoints")


@once
@pytest.mark.parametrize("name", ["slim", "slim_single.ckpt"])
def test_the_default_scopes_of_slim(name):
    parts = []
    for _ in range(2):
        parts += [layers.Conv2D(3, 3, padding="same", use_bias=False)]
        parts += [layers.BatchNormalization(scale=False), layers.ReLU()]
    model = chain(
        (6, 4, 3),
        *parts,
        layers.DepthwiseConv2D(3, padding="same", depth_multiplier=2, activation="relu"),
        layers.Conv2DTranspose(6, 3, 2, "same"),
        layers.GlobalAveragePooling2D(),
        layers.Dense(6),
    )
    assert restore(model, STORED / name).unused == []
    assert_outputs(model, STORED / "tf1.npz")


@once
@pytest.mark.parametrize(
    ("file", "name"),
    [("parts", name) for name in ("rows", "columns", "half")]
    + [("parts_single.ckpt", name) for name in ("rows", "columns")],
)
def test_slices_shards_and_bfloat16(file, name):
    model = chain((1,), layers.Embedding(7, 5, name=name))
    restore(model, STORED / file)
    assert_weights(model, [np.arange(35).reshape(7, 5)])


@once
@pytest.mark.parametrize("name", ["tf_keras", "tf_keras_weights", "tf_keras.h5", "keras3"])
def test_models_of_tensorflow_2(name):
    inner = [layers.Conv2D(3, 3, name="conv"), layers.BatchNormalization()]
    model = chain(
        (6, 4, 3),
        keras.Sequential(inner, name="base"),
        layers.Reshape((8, 3)),
        layers.Bidirectional(layers.GRU(2)),
        layers.Dense(4),
        layers.Dense(4),
    )
    assert restore(model, STORED / name).unused == []
    assert_outputs(model, STORED / "tf2.npz", "keras3" if name == "keras3" else "tf_keras")


class Blocks(keras.Model):
    def __init__(self):
        super().__init__()
        self.blocks = [layers.Dense(2), layers.Dense(2)]

    def call(self, x):
        return self.blocks[1](self.blocks[0](x))


def called(model):
    model(random(1, 2))
    return model


def test_object_paths_meet_attributes():
    model = called(Blocks())
    restore(model, STORED / "module")
    assert_weights(model, [np.full((2, 2), 1), [0, 0], np.full((2, 2), 2), [0, 1]])


@once
@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda data: data[:-1], "cut short"),
        (lambda data: bytes(len(data)), "checksum of denoiser/.* is wrong"),
    ],
)
def test_a_damaged_data_file_is_refused(tmp_path, damage, reason):
    folder = shutil.copytree(DENOISER, tmp_path / "copy")
    data = next(folder.glob("*.data-*"))
    data.write_bytes(damage(data.read_bytes()))
    refused(denoiser(), folder, reason, strict=False)
    data.unlink()
    refused(denoiser(), folder, "data-00000-of-00001: it does not exist", FileNotFoundError)


@once
@pytest.mark.parametrize("size", [0, 1, 4, 5, 8, 63, 4096, 65536, 140_001])
def test_the_fast_checksum_equals_the_plain_one(size):
    data = rng.bytes(size)
    assert masked_checksum(data) == tf_checkpoints.masked_checksum(data)


def nested():
    def tower(name):
        return chain((3,), layers.Dense(3, name="fc"), layers.BatchNormalization(), name=name)

    x = keras.Input((3,))
    y = layers.Reshape((1, 3))(layers.Dense(3)(tower("right")(tower("left")(x))))
    y = layers.MultiHeadAttention(1, 2)(y, y)
    return keras.Model(x, layers.Dense(3)(layers.LSTM(3)(y)))


@pytest.mark.parametrize("name", ["m.keras", "m.weights.h5", "m.h5"])
def test_the_files_of_keras_with_nested_models_and_default_names(tmp_path, name):
    source, model = scrambled(nested()), nested()
    source.compile("adam", "mse")
    source.optimizer.build(source.trainable_variables)
    (source.save_weights if "weights" in name else source.save)(tmp_path / name)
    model.get_layer("left").trainable = False
    report = restore(model, tmp_path / name)
    assert_weights(model, source.get_weights())
    assert report.unused == []
    assert len(set(report.loaded)) == len(model.weights)


def test_a_subclassed_model_and_a_weights_file_without_names(tmp_path):
    path = tmp_path / "m.weights.h5"
    for build in (lambda: called(Blocks()), lambda: dense("a", "b")):
        source, model = scrambled(build()), build()
        source.save_weights(path)
        restore(model, path)
        assert_weights(model, source.get_weights())
    with h5py.File(path, "r+") as file:
        file.visititems(lambda _, item: item.attrs.clear())
    restore(scrambled(model), path)
    assert_weights(model, source.get_weights())


@once
def test_numbered_weights_do_not_shift(tmp_path):
    chain((2,), layers.BatchNormalization(name="norm")).save_weights(tmp_path / "m.weights.h5")
    model = chain((2,), layers.BatchNormalization(scale=False, name="norm"))
    refused(model, tmp_path / "m.weights.h5", "has norm/gamma, but 'norm' has no such weight")


@once
def test_the_names_of_keras_1(tmp_path):
    values = {"fc_W_1:0": random(2, 2), "fc_b_1:0": random(2)}
    with h5py.File(tmp_path / "old.h5", "w") as file:
        file.attrs["layer_names"] = [b"fc"]
        file.create_group("fc").update(values)
        file["fc"].attrs["weight_names"] = list(values)
    model = chain((2,), layers.Dense(2, name="fc"))
    restore(model, tmp_path / "old.h5")
    assert_weights(model, values.values())


@once
def test_default_names_are_matched_by_order_and_never_by_chance(npz):
    values = [random(2, 2) for _ in range(3)]
    path = npz({f"dense_{9 + n}/kernel": value for n, value in enumerate(values)})
    model = dense("dense_10", "dense_11", "dense_12")
    restore(model, path)
    assert_weights(model, values)
    shorter = dense("dense_11", "dense_12")
    assert restore(shorter, path, strict=False).loaded == []
    restore(shorter, path, {"dense_9": "dense_12", "dense_10": "dense_11", "dense_11": None})
    assert_weights(shorter, values[1::-1])


@once
@pytest.mark.parametrize(
    "rename",
    [
        {"old/fc1": "a", "old/fc10": "b"},
        {"old/fc1/weights:0": "a/kernel", "old/fc10/weights": "b/kernel"},
        {"old/": "", "fc1": "a", "fc10": "b"},
        {"a": "old/fc1", "b": "old/fc10"},
        {"a/kernel": "old/fc1/weights", "b/kernel": "old/fc10/weights"},
        lambda name: name.replace("old/fc10", "b").replace("old/fc1", "a"),
        {"a/kernel": "old/fc1/weights", "b/kernel": "old/fc10/weights"}.__getitem__,
    ],
)
def test_renaming(npz, rename):
    values = {"old/fc1/weights": random(2, 2), "old/fc10/weights": random(2, 2)}
    model = dense("a", "b")
    restore(model, npz(values), rename)
    assert_weights(model, values.values())


@once
def test_renaming_swaps_and_prefers_moving_averages(npz):
    a, b, average = random(3, 2, 2)
    path = npz({"a/kernel": a, "b/kernel": b, "b/kernel/ExponentialMovingAverage": average})
    model = dense("a", "b")
    restore(model, path, {"a": "b", "b": "a"})
    assert_weights(model, [b, a])
    restore(model, path, lambda name: name.removesuffix("/ExponentialMovingAverage"))
    assert_weights(model, [a, average])


@once
def test_an_ambiguous_name_is_refused(npz):
    values = {"generator/fc/kernel": random(2, 2), "critic/fc/kernel": random(2, 2)}
    path, model = npz(values), dense("fc")
    refused(model, path, "ambiguous.*generator/fc/kernel, critic/fc/kernel")
    assert restore(model, path, {"critic/": ""}).unused == ["generator/fc/kernel"]
    model.name = "generator"
    assert restore(model, path).unused == ["critic/fc/kernel"]


def test_a_refusal_lists_everything_and_leniency_loads_the_rest(npz):
    values = {"a/kernel": random(2, 2), "b/kernel": random(2, 3), "haed/kernel": random(2, 2)}
    path, model = npz(values), dense("a", "b", "head")
    error = refused(model, path, "nearest: haed/kernel", rename={"typo": "head"})
    assert "b/kernel has shape (2, 3), but the weight has (2, 2)" in str(error)
    assert "rename has 'typo'" in str(error)
    assert error.report.loaded == []
    before = model.get_weights()
    report = restore(model, path, strict=False)
    assert [report.loaded, report.mismatched, report.missing] == [[w.path] for w in model.weights]
    assert report.unused == ["haed/kernel"]
    assert_weights(model, [values["a/kernel"], *before[1:]])


def test_an_interrupted_restore_is_undone(npz, monkeypatch):
    model, assign, calls = dense("a", "b"), keras.Variable.assign, []
    path = npz({"a/kernel": random(2, 2), "b/kernel": random(2, 2)})

    def fail_once(variable, value):
        calls.append(variable)
        if len(calls) == 2:
            raise MemoryError("full")
        return assign(variable, value)

    monkeypatch.setattr(type(model.weights[0]), "assign", fail_once)
    refused(model, path, "full", MemoryError)


def test_a_pytorch_model_reproduces_its_outputs():
    model = chain(
        (6, 4, 3),
        layers.Conv2D(3, 3, padding="same", name="conv"),
        layers.BatchNormalization(name="norm"),
        layers.PReLU(shared_axes=[1, 2], name="slopes"),
        layers.DepthwiseConv2D(3, depth_multiplier=2, name="depthwise"),
        layers.Conv2D(4, 1, groups=2, name="grouped"),
        layers.Conv2DTranspose(2, (3, 2), 2, name="up"),
        layers.Flatten(),
        layers.Dense(5, name="fc"),
        layers.LayerNormalization(name="layer_norm"),
        layers.Dense(5, name="square"),
    )
    report = restore(model, STORED / "torch.safetensors")
    assert_outputs(model, STORED / "torch.npz")
    assert (report.unused, report.ignored) == ([], ["norm.num_batches_tracked"])


@once
@pytest.mark.parametrize("name", ["fc.weight", "fc/w"])
def test_an_open_layout_is_never_guessed(npz, name):
    value, model = random(2, 2), dense("fc")
    path = npz({name: value})
    refused(model, path, 'leaves its layout open: pass layout="torch"')
    refused(model, path, "layout open", rename={name: "fc/kernel"})
    for layout, expected in (("torch", value.T), ("keras", value)):
        restore(model, path, layout=layout)
        assert_weights(model, [expected])


@once
def test_a_layer_of_the_reverse_size_is_not_taken_for_a_layout(npz):
    model = chain((3,), layers.Dense(2, use_bias=False, name="fc"))
    refused(model, npz({"fc.weight": random(3, 2)}), "does not fit in PyTorch's layout")
    refused(model, npz({"fc/kernel": random(2, 3)}), 'would fit with layout="torch"')


def test_safetensors_with_bfloat16_and_an_embedding(tmp_path):
    value, path = random(3, 3).astype(ml_dtypes.bfloat16), tmp_path / "m.safetensors"
    save_file({"encoder.words.0.weight": value}, path)
    model = chain((1,), layers.Embedding(3, 3, name="words_0"))
    restore(model, path)
    assert_weights(model, [value.astype("float32")])
    path.write_bytes(path.read_bytes()[:-1])
    refused(model, path, "cut short")


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "mixed_float16"])
def test_other_precisions(tmp_path, dtype):
    source, model = (chain((2,), layers.Dense(2, name="fc", dtype=dtype)) for _ in range(2))
    source.save(tmp_path / "m.keras")
    restore(model, tmp_path / "m.keras")
    assert_weights(model, source.get_weights())


@once
def test_values_that_a_weight_cannot_hold(npz):
    model = chain((1,), layers.Dense(1, use_bias=False, name="fc", dtype="float16"))
    refused(model, npz({"fc/kernel": [[1e9]]}), "out of range for float16")
    refused(model, npz({"fc/kernel": [["one"]]}), "holds str")


@once
def test_nothing_is_unpickled(tmp_path, npz):
    model = dense("fc")
    refused(model, npz({"fc/kernel": np.array([{}])}), "pickle")
    (tmp_path / "old.pth").write_bytes(pickle.dumps({}))
    with zipfile.ZipFile(tmp_path / "new.pt", "w") as archive:
        archive.writestr("new/data.pkl", pickle.dumps({}))
    for name in ("old.pth", "new.pt"):
        refused(model, tmp_path / name, "pickle.*safetensors")


def test_bad_arguments(tmp_path, npz):
    path, model = npz({"fc/kernel": random(2, 2)}), dense("fc")
    for unbuilt in (Blocks(), keras.Sequential([layers.Dense(2)]), layers.Dense(2)):
        with pytest.raises(ValueError, match="is not built"):
            restore(unbuilt, path)
    with pytest.raises(TypeError, match="Keras 3 model"):
        restore(path, model)
    refused(model, path, "dict or a function", TypeError, rename=["fc"])
    refused(model, path, "must return a name", TypeError, rename=len)
    refused(model, path, "layout must be", layout="nchw")
    for content in (b"", b"some text", path.read_bytes()[:-9]):
        (tmp_path / "bad").write_bytes(content)
        refused(model, tmp_path / "bad", "cannot read .*bad")


def test_the_initializer_yields_the_stored_tensor(npz):
    table = from_checkpoint(STORED / "parts", "rows/embeddings:0")
    model = chain((7,), layers.Dense(5, use_bias=False, kernel_initializer=table))
    assert_weights(model, [np.arange(35).reshape(7, 5)])
    with pytest.raises(ValueError, match=r"has shape \(7, 5\), but the weight has \(5, 7\)"):
        table((5, 7))
    with pytest.raises(ValueError, match="nearest: rows/embeddings"):
        from_checkpoint(STORED / "parts", "rows/embedding")

    square, wide = random(2, 2), random(2, 3)
    path = npz({"square.weight": square, "wide.weight": wide})
    with pytest.raises(ValueError, match="layout open"):
        from_checkpoint(path, "square.weight")((2, 2))
    for name, layout, expected in (("square", "torch", square.T), ("wide", None, wide.T)):
        value = from_checkpoint(path, f"{name}.weight", layout=layout)(expected.shape)
        np.testing.assert_array_equal(keras.ops.convert_to_numpy(value), expected)


@pytest.mark.parametrize("name", ["m.keras", "m.h5"])
def test_a_model_loads_again_when_its_checkpoint_is_gone(tmp_path, npz, name):
    path = npz({"kernel": random(2, 2)})
    model = chain((2,), layers.Dense(2, kernel_initializer=from_checkpoint(path, "kernel")))
    assert_weights(keras.models.clone_model(model), model.get_weights())
    scrambled(model).save(tmp_path / name)
    path.unlink()
    loaded = keras.saving.load_model(tmp_path / name)
    assert_weights(loaded, model.get_weights())
    assert "dryfit>FromCheckpoint" in json.dumps(loaded.get_config())
    with pytest.raises(FileNotFoundError, match=r"file\.npz"):
        keras.models.clone_model(loaded)


@once
def test_the_example_runs(tmp_path, monkeypatch):
    picture, script = tmp_path / "result.png", str(EXAMPLES / "fine_tune_checkpoint.py")
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr("sys.argv", [script, "--steps", "2", "--output", str(picture)])
    runpy.run_path(script, run_name="__main__")
    assert picture.exists()
