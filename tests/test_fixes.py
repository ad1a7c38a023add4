"""`--fix`, `--unsafe-fixes` and `--diff`: what is edited, and that nothing else is."""

import codecs
import json
import os
import signal
import subprocess
import sys

import pytest

from dryfit.cli.main import main
from dryfit.fixes import layout
from dryfit.project import fixing

TORCH = "import torch\nfrom torch import nn\n"
KERAS = "import keras\nimport numpy as np\nfrom keras import layers\n"
TF1 = "import numpy as np\nimport tensorflow as tf\n"
LAST_BATCH = TORCH + (
    "loader = torch.utils.data.DataLoader(torch.randn(10, 3), batch_size=4)\n"
    "for x in loader:\n"
    "    y = x + torch.zeros(4, 3)  # naïve\n"
)
MENDED = LAST_BATCH.replace("zeros(4,", "zeros(x.size(0),")
WIDTH = TORCH + (
    "net = nn.Sequential(nn.Conv2d(1, 4, 3), nn.Flatten(), nn.Linear(4 * 8 * 8, 2))\n"
    "net(torch.randn(5, 1, 8, 8))\n"
)


def keras_program(*layers, x="(8, 6)", y="np.zeros((8, 3))", loss="mse"):
    return KERAS + (
        f"model = keras.Sequential([{', '.join(layers)}])\n"
        f'model.compile("adam", "{loss}")\n'
        f"model.fit(np.random.random({x}), {y})\n"
    )


# A faulty program, a part of it, what the fix puts in that part's place, and whether it is safe.
EDITS = {
    "the real batch size": (LAST_BATCH, "zeros(4,", "zeros(x.size(0),", True),
    "no variable of another function": (
        TORCH + "def tag(notes):\n    return notes[..., None] * torch.ones(7)\n"
        "songs = torch.randint(7, (22, 12))\n"
        "for start in range(0, 22, 5):\n    notes = songs[start : start + 5]\n"
        "    scores = tag(notes)\n"
        "right = scores == notes\n",
        "scores ==",
        "scores.argmax(-1) ==",
        False,
    ),
    "a resize between symbolic tensors of free size": (
        KERAS + "import tensorflow as tf\nimage = keras.Input((None, None, 3))\n"
        "up = layers.UpSampling2D()(layers.MaxPooling2D()(image))\n"
        "model = keras.Model(image, layers.Concatenate()([up, image]))\n"
        "model.predict(np.zeros((1, 9, 9, 3)))\n",
        "[up, image]",
        "[layers.Lambda(lambda pair: tf.image.resize(pair[0], tf.shape(pair[1])[1:3]))([up, image]), image]",
        False,
    ),
    "a multiple of a name": (
        TORCH + "hidden = 6\nrnn = nn.GRU(3, hidden, bidirectional=True)\n"
        "nn.Linear(hidden, 1)(rnn(torch.randn(5, 2, 3))[0])\n",
        "Linear(hidden",
        "Linear(2 * hidden",
        False,
    ),
    "one unit for a sigmoid": (
        keras_program(
            "layers.Dense(2, activation='sigmoid')", y="np.zeros(8)", loss="binary_crossentropy"
        ),
        "Dense(2",
        "Dense(1",
        False,
    ),
    "a cell for each layer": (
        TF1 + "stack = tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.GRUCell(5)] * 2)\n"
        "tf.nn.dynamic_rnn(stack, tf.zeros([2, 4, 3]), dtype=tf.float32)\n",
        "(5)] * 2",
        "(5) for _ in range(2)]",
        False,
    ),
    "one-hot labels for a feed": (
        TF1 + "y = tf.placeholder(tf.float32, [None, 3])\nlabels = np.arange(8) % 3\n"
        "tf.Session().run(y * 2, {y: labels})\n",
        "y: labels",
        "y: np.eye(3)[labels]",
        False,
    ),
    "the channels of an image to show": (
        TORCH + "import matplotlib.pyplot as plt\nimage = torch.rand(3, 8, 8)\nplt.imshow(image)\n",
        "imshow(image)",
        "imshow(image.permute(1, 2, 0))",
        False,
    ),
    "the best class for a metric": (
        "import numpy as np\nfrom sklearn.metrics import accuracy_score\n"
        "scores = np.random.rand(8, 3)\naccuracy_score(np.zeros(8), scores)\n",
        ", scores)",
        ", scores.argmax(1))",
        False,
    ),
    "batches that are collected": (
        LAST_BATCH.replace(
            "for x in loader:\n    y = x + torch.zeros(4, 3)", "torch.stack(list(loader))"
        ),
        "stack",
        "cat",
        False,
    ),
    "a value that is written to an array": (
        "import numpy as np\nbatch, grey = np.empty((4, 8, 8, 1)), np.ones((8, 8))\nbatch[0] = grey\n",
        "= grey",
        "= grey[..., None]",
        False,
    ),
    "a width after flattening": (WIDTH, "4 * 8 * 8", "4 * 6 * 6", False),
    "a stride": (
        TF1 + "x, k = tf.zeros([2, 4, 4, 3]), tf.zeros([3, 3, 5, 3])\n"
        "y = tf.nn.conv2d_transpose(x, k, [2, 8, 8, 5], [1, 1, 1, 1], padding='SAME')\n"
        "tf.Session().run(y)\n",
        "[1, 1, 1, 1]",
        "[1, 2, 2, 1]",
        False,
    ),
    "a pinned size": (
        KERAS + "image = keras.Input((8, 8, 3))\n"
        "model = keras.Model(image, layers.Conv2D(2, 3)(image))\n"
        "model.predict(np.zeros((1, 12, 12, 3)))\n",
        "(8, 8, 3)",
        "(None, None, 3)",
        True,
    ),
    "a batch axis": (
        KERAS + "model = keras.Sequential([keras.Input((8, 8, 3)), layers.Conv2D(2, 3)])\n"
        "photo = np.zeros((8, 8, 3))\nmodel.predict(photo)\n",
        "predict(photo)",
        "predict(photo[None])",
        False,
    ),
    "channel order": (
        TORCH + "photos = torch.randn(2, 8, 8, 3)\nnn.Conv2d(3, 4, 3)(photos)\n",
        "(photos)",
        "(photos.permute(0, 3, 1, 2))",
        False,
    ),
    "a missing flatten": (
        keras_program(
            "keras.Input((6, 6, 1))", "layers.Conv2D(2, 3)", "layers.Dense(3)", x="(8, 6, 6, 1)"
        ),
        "layers.Dense(3)",
        "layers.Flatten(), layers.Dense(3)",
        False,
    ),
    "the loss": (
        keras_program(
            "layers.Dense(3)", y="np.random.randint(0, 3, 8)", loss="categorical_crossentropy"
        ),
        '"categorical',
        '"sparse_categorical',
        False,
    ),
    "the output width": (
        keras_program(
            "layers.Dense(4)",
            y="keras.utils.to_categorical(np.zeros(8), 3)",
            loss="categorical_crossentropy",
        ),
        "Dense(4)",
        "Dense(3)",
        False,
    ),
    "return_sequences": (
        keras_program("keras.Input((5, 2))", "layers.LSTM(4)", "layers.LSTM(3)", x="(8, 5, 2)"),
        "LSTM(4)",
        "LSTM(4, return_sequences=True)",
        False,
    ),
    "a placeholder's shape": (
        TF1 + "x = tf.placeholder(tf.float32, [None, 5])\n"
        "tf.Session().run(x * 2, {x: np.random.rand(9, 7)})\n",
        "[None, 5]",
        "[None, 7]",
        False,
    ),
    "a column against a row": (
        TORCH + "target = torch.randn(6)\nguess = nn.Linear(3, 1)(torch.randn(6, 3))\n"
        "nn.functional.mse_loss(guess, target)\n",
        "(guess,",
        "(guess.squeeze(-1),",
        False,
    ),
    "the order of a split": (
        keras_program("layers.Dense(3)").replace(
            "model.fit(np.random.random((8, 6)), np.zeros((8, 3)))",
            "from sklearn.model_selection import train_test_split\n"
            "x, y, x2, y2 = train_test_split(np.zeros((8, 6)), np.zeros((8, 3)))\nmodel.fit(x, y)",
        ),
        "x, y, x2, y2",
        "x, x2, y, y2",
        False,
    ),
}


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "main.py"


@pytest.mark.parametrize(("code", "old", "new", "safe"), EDITS.values(), ids=EDITS)
def test_edit(path, code, old, new, safe):
    path.write_text(code)
    targets = ["--target", "keras==3.16"] * ("import keras" in code)
    main(["check", "--fix", *targets])
    assert path.read_text() == (code.replace(old, new) if safe else code)
    assert main(["check", "--fix", "--unsafe-fixes", "--error-on-warning", *targets]) == 0
    assert path.read_text() == code.replace(old, new)


def test_an_import_is_added_in_the_style_of_the_file(path):
    path.write_text(
        "import numpy as np\nfrom keras import Input, Sequential\n"
        "from keras.layers import Conv2D, Dense\n"
        "model = Sequential()\nmodel.add(Input((6, 6, 1)))\nmodel.add(Conv2D(2, 3))\n"
        "model.add(Dense(3))\nmodel.compile('adam', 'mse')\n"
        "model.fit(np.zeros((8, 6, 6, 1)), np.zeros((8, 3)))\n"
    )
    assert main(["check", "--fix", "--unsafe-fixes", "--target", "keras==3.16"]) == 0
    assert "import Conv2D, Dense, Flatten\n" in path.read_text()
    assert "\nmodel.add(Flatten())\nmodel.add(Dense(3))\n" in path.read_text()


def test_neither_the_data_nor_the_batch_size_is_changed(path, capsys):
    path.write_text(TORCH + "torch.randn(5, 3) + torch.randn(4, 3)\n")
    assert main(["check", "--output-format", "json"]) == 1
    assert json.loads(capsys.readouterr().out)["findings"][0]["fixes"] == []


def test_fixing_repeats_until_nothing_applies(path):
    path.write_text(WIDTH + LAST_BATCH)
    assert main(["check", "--fix", "--unsafe-fixes"]) == 0
    assert path.read_text() == WIDTH.replace("4 * 8 * 8", "4 * 6 * 6") + MENDED


def test_a_diff_writes_nothing(path, capsys):
    path.write_text(LAST_BATCH)
    assert main(["check", "--diff"]) == 1
    assert "\n+    y = x + torch.zeros(x.size(0), 3)  # naïve" in capsys.readouterr().out
    assert path.read_text() == LAST_BATCH


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
        lambda text: text.replace("    ", "\t").replace("y =", "é = 1; y =").rstrip().encode(),
    ],
)
def test_the_form_of_a_file_is_kept(path, saved):
    path.write_bytes(saved(LAST_BATCH))
    path.chmod(0o751)
    path.with_name("link.py").symlink_to(path)
    assert main(["check", "--fix", "link.py"]) == 0
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (saved(MENDED), 0o751)
    assert path.with_name("link.py").is_symlink()


def test_a_notebook_keeps_its_outputs_and_layout(path):
    def notebook(code):
        outputs = [{"output_type": "stream", "text": ["é\n"]}]
        cell = {"cell_type": "code", "outputs": outputs, "source": code.splitlines(keepends=True)}
        cells = [{"cell_type": "markdown", "source": ["zeros(4,"]}, cell]
        return json.dumps({"cells": cells, "nbformat": 4}, indent=1, ensure_ascii=False)

    path = path.with_suffix(".ipynb")
    path.write_text(notebook("%matplotlib inline\n" + LAST_BATCH))
    assert main(["check", "--fix"]) == 0
    assert path.read_text() == notebook("%matplotlib inline\n" + MENDED)


def test_a_paste_is_fixed_on_standard_output(path):
    command = [sys.executable, "-m", "dryfit", "check", "--fix", "-"]
    assert (
        subprocess.run(command, input=LAST_BATCH.encode(), capture_output=True).stdout
        == MENDED.encode()
    )


def test_a_file_that_changed_meanwhile_is_left_alone(path, monkeypatch, capsys):
    path.write_text(LAST_BATCH)
    write = fixing.Mender.write

    def late(mender):
        path.write_text(LAST_BATCH + "# more\n")
        return write(mender)

    monkeypatch.setattr(fixing.Mender, "write", late)
    assert main(["check", "--fix"]) == 2
    assert path.read_text() == LAST_BATCH + "# more\n"
    assert "it changed while it was being checked" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("trouble", "status"),
    [
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (40, 40))", 2),
        ("os.fsync = lambda _: os.kill(os.getpid(), 9)", -signal.SIGKILL),
    ],
    ids=["no room", "killed"],
)
def test_a_failed_write_leaves_the_file_whole(path, trouble, status):
    path.write_text(LAST_BATCH)
    code = (
        f"import os, resource, sys\nfrom dryfit.cli.main import main\n{trouble}\nsys.exit(main())"
    )
    done = subprocess.run([sys.executable, "-B", "-c", code, "check", "--fix"], capture_output=True)
    assert (done.returncode, path.read_text()) == (status, LAST_BATCH)
    assert status < 0 or os.listdir() == ["main.py"]


def test_a_bug_in_a_template_loses_no_finding(path, monkeypatch, capsys):
    path.write_text(WIDTH)
    monkeypatch.setattr(layout, "propose", lambda scene: 1 / 0)
    assert main(["check", "--output-format", "json"]) == 101
    report = json.loads(capsys.readouterr().out)
    assert [finding["rule"] for finding in report["findings"]] == ["layer-input"]
    assert "while looking for fixes" in report["files"][0]["reason"]
