"""Which releases a program is checked against."""

import ast

import pytest

from dryfit.profiles.detect import plausible_profiles
from dryfit.profiles.releases import TITLES, behaviours

TF = "import tensorflow as tf\n"
KERAS = "import keras\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    (tmp_path / ".git").mkdir()


def stacks(folder, code, *targets):
    profiles = plausible_profiles(str(folder / "main.py"), ast.parse(code), targets)
    return [" ".join(release.key for release in profile.releases[:2]) for profile in profiles]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (TF + "tf.placeholder(tf.float32)", ["tf1.15 tfkeras1.15"]),
        ("x = tf.contrib.layers.flatten(x)", ["tf1.15 tfkeras1.15"]),
        (TF + "tf.keras.Model()", ["tf2.21 keras3", "tf2.21 tfkeras2.21", "tf2.3 tfkeras2.3"]),
        (TF + "tf.keras.Model().fit_generator(g)", ["tf2.21 tfkeras2.21", "tf2.3 tfkeras2.3"]),
        ("import tf_keras", ["tf2.21 tfkeras2.21"]),
        ("from keras import ops", ["tf2.21 keras3"]),
        ("from keras.layers.core import Dense", ["tf1.15 keras2.3"]),
        (KERAS + "model.fit(x, nb_epoch=1)", ["tf1.0 keras1"]),
        (KERAS + "f(nb_epoch=1, units=2)", ["tf1.15 keras2.3", "tf1.0 keras1"]),
        (KERAS + "import theano", ["tf1.0 keras1-theano"]),
        ("import numpy", ["tf2.21 keras3"]),
    ],
)
def test_the_code_is_evidence(tmp_path, code, expected):
    assert stacks(tmp_path, code) == expected


@pytest.mark.parametrize(
    ("name", "text", "code", "expected"),
    [
        ("requirements.txt", "tensorflow==1.15.5\nkeras==2.3.1", KERAS, "tf1.15 keras2.3"),
        (
            "requirements.txt",
            "tensorflow==1.15.5\nkeras==2.3.1",
            TF + "tf.keras",
            "tf1.15 tfkeras1.15",
        ),
        ("requirements.txt", "Keras==1.2.2\ntensorflow==1.0.1", KERAS, "tf1.0 keras1"),
        ("requirements.txt", "Keras==1.2.2\nTheano==0.9", KERAS, "tf1.0 keras1-theano"),
        ("requirements.txt", "# tensorflow==1.4\ntensorflow-gpu>=2.1,<2.3", TF, "tf2.3 tfkeras2.3"),
        (
            "requirements.txt",
            "tensorflow-datasets==1.3\ntensorflow~=2.12.0",
            TF,
            "tf2.21 tfkeras2.21",
        ),
        ("pyproject.toml", 'dependencies = ["tensorflow[and-cuda]>=2.16"]', TF, "tf2.21 keras3"),
        ("pyproject.toml", 'tensorflow = "^1.14"', TF, "tf1.15 tfkeras1.15"),
        ("environment.yml", "dependencies:\n  - tensorflow=2.3.0", TF, "tf2.3 tfkeras2.3"),
    ],
)
def test_pins_decide(tmp_path, name, text, code, expected):
    (tmp_path / name).write_text(text)
    assert stacks(tmp_path / "scripts", code) == [expected]


def test_a_target_beats_a_pin(tmp_path):
    (tmp_path / "requirements.txt").write_text("tensorflow==2.21.0")
    assert stacks(tmp_path, TF, "tensorflow==1.15") == ["tf1.15 tfkeras1.15"]


def test_the_environment_decides_unless_the_code_rules_it_out(tmp_path):
    (tmp_path / ".venv/lib/python3.8/site-packages/tensorflow_cpu-2.3.4.dist-info").mkdir(
        parents=True
    )
    assert stacks(tmp_path, TF + "tf.keras") == ["tf2.3 tfkeras2.3"]
    assert stacks(tmp_path, TF + "tf.Session()") == ["tf1.15 tfkeras1.15"]


def test_behaviours_name_real_releases():
    assert {key for keys in behaviours().values() for key in keys} <= TITLES.keys()
