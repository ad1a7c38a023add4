"""Importing the kit, and opening the models that its earlier releases saved."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest

import dryfit.kit  # noqa: F401
from tests.kit.backends import once

MODELS = sorted((Path(__file__).parent / "stored").glob("kit-*.keras"))
SOURCE = Path(importlib.util.find_spec("dryfit").origin).parents[1]


@once
@pytest.mark.parametrize(
    ("keras_module", "advice"),
    [
        (None, 'needs Keras 3: run `pip install ".[kit]"`'),
        ("__version__ = '2.15.0'", 'Keras 2.15.0 is installed: run `pip install ".[kit]"`'),
        ("import jax.numpy", "run `pip install jax`, or set KERAS_BACKEND"),
    ],
)
def test_importing_without_keras_says_what_to_install(tmp_path, keras_module, advice):
    if keras_module:
        (tmp_path / "keras.py").write_text(keras_module)
    # With -I and -S, no installed package can be imported.
    code = f"import sys; sys.path += {[str(SOURCE), str(tmp_path)]!r}; import dryfit.kit"
    done = subprocess.run([sys.executable, "-I", "-S", "-c", code], capture_output=True, text=True)
    last = done.stderr.splitlines()[-1]
    assert last.startswith("ImportError: dryfit.kit needs")
    assert advice in last


def test_the_models_of_every_release_still_open():
    assert MODELS
    for path in MODELS:
        model, reference = keras.saving.load_model(path), np.load(path.with_suffix(".npz"))
        kinds = {type(layer).__name__ for layer in model.layers}
        assert {"UpsampleTo", "PixelMap", "LeastSize"} <= kinds
        outputs = model.predict_on_batch(reference["inputs"])
        np.testing.assert_allclose(outputs, reference["outputs"], atol=1e-5, err_msg=path.name)
