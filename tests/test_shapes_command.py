"""`dryfit shapes`: the annotated source, the models, and the page."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from dryfit.cli.main import main

UNET = """\
import torch
from torch import nn


class UNet(nn.Module):
    def __init__(self, classes):
        super().__init__()
        self.down = nn.Conv2d(3, 8, 4, stride=4)
        self.up = nn.ConvTranspose2d(8, classes, 4, stride=4)

    def forward(self, x):
        low = self.down(x)
        return torch.cat([self.up(low), x], dim=1)
"""
MISUSED = UNET + "\n\nUNet(2)(torch.rand(5, 3, 30, 16))\n"
KERAS = """\
import keras
import numpy as np

x = keras.Input((None, None, 1))
low = keras.layers.Conv2D(4, 3, strides=2, padding="same")(x)
up = keras.layers.UpSampling2D()(low)
model = keras.Model(x, keras.layers.Concatenate()([up, x]))
"""


@pytest.fixture
def shapes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)

    def run(code, *words, name="main.py", status=None):
        Path(name).write_text(code, encoding="utf-8")
        found = main(["shapes", name, "--color", "never", *words])
        assert found in ((0, 1) if status is None else (status,))
        return capsys.readouterr().out

    return run


def remarks(output):
    return {int(n): text for n, text in re.findall(r"^ *(\d+) \| .*  # (.*)$", output, re.M)}


def test_a_file_that_only_defines_a_model(shapes):
    output = shapes(UNET, status=0)
    assert remarks(output) == {
        8: "gives (batch, 8, H // 4, W // 4)",
        9: "gives (batch, classes, H, W)",
        11: "x: (batch, 3, H, W)",
        12: "(batch, 8, H // 4, W // 4)",
        13: "(batch, classes + 3, H, W)",
    }
    assert "UNet seems to take (batch, 3, H, W)" in output
    assert "\n  H and W: multiples of 4\n" in output


def test_the_nearest_sizes_that_work(shapes):
    output = shapes(MISUSED, status=1)
    assert "30 x 16 does not work; the nearest sizes that do are 28 x 16 and 32 x 16" in output
    assert "error[skip-connection-size]" in output
    assert 13 not in remarks(output)


def test_a_keras_graph_and_what_it_is_fed(shapes):
    output = shapes(KERAS + "model.predict(np.zeros((3, 9, 8, 1)))\n")
    assert remarks(output)[5] == "(batch, H // 2, W // 2, 4)"
    assert "model (Model) takes (batch, H, W, 1) and gives (batch, H, W, 5)" in output
    assert "9 x 8 does not work; the nearest sizes that do are 8 x 8 and 10 x 8" in output


def test_two_unseen_lengths_get_two_names(shapes):
    table = "pd.read_csv('{}.csv')[['x', 'y']].values"
    code = f"import pandas as pd\na = {table.format('a')}\nb = {table.format('b')}\n"
    assert remarks(shapes(code)) == {2: "(rows, 2)", 3: "(rows2, 2)"}


def test_a_call_from_the_command_line(shapes):
    assert remarks(shapes(UNET, "--call", 'UNet(1)(tensor("N 3 16 8"))'))[12] == "(N, 8, 4, 2)"


def test_the_last_batch(shapes):
    code = """\
import torch
from torch.utils.data import DataLoader, TensorDataset

for x, y in DataLoader(TensorDataset(torch.rand(1000, 2, 3), torch.rand(1000)), batch_size=6):
    pair = x.flatten(1), y
"""
    found = remarks(shapes(code))
    assert found[4] == "x: (6, 2, 3), last batch (4, 2, 3); y: (6,), last batch (4,)"
    assert found[5].startswith("pair[0]: (6, 6), last batch (4, 6); pair[1]: ")


def test_a_short_batch_is_not_blamed_on_the_size(shapes):
    code = """\
import torch
from torch import nn


class Net(nn.Module):
    def forward(self, x):
        return x.view(8, -1) @ torch.rand(32, 2)


net = Net()
for x in torch.rand(12, 2, 4, 4).split(8):
    net(x)
"""
    assert "does not work" not in shapes(code, status=1)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("self.down(x)", "self.down(mystery(x))", "could not be followed"),
        ("3, 8, 4,", "3, 8, classes,", "a number that is not known"),
    ],
)
def test_nothing_is_claimed_of_a_model_that_is_not_understood(shapes, old, new, reason):
    (model,) = json.loads(
        shapes(
            UNET.replace(old, new) + "UNet(unseen)(torch.rand(2, 3, 8, 8))\n",
            "--output-format",
            "json",
        )
    )["models"]
    assert model["accepts"] is None
    assert reason in model["reason"]


def test_imported_definitions_are_shown(shapes):
    Path("parts.py").write_text("def idle():\n    pass\n\n\ndef halve(x):\n    return x[::2]\n")
    output = shapes("import numpy as np\nfrom parts import halve\nhalve(np.zeros(9))\n")
    assert "parts.py\n5 | def halve(x):      # x: (9,)\n6 |     return x[::2]  # (5,)\n" in output


def test_json_of_a_notebook(shapes):
    cells = [{"cell_type": "code", "source": code} for code in ("%time 1", KERAS)]
    notebook = json.dumps({"cells": cells, "nbformat": 4})
    whole = json.loads(shapes(notebook, "--output-format", "json", name="a.ipynb"))
    assert whole["tensors"][0] == {
        "name": "x", "role": "assignment", "path": "a.ipynb", "cell": 2, "line": 4, "column": 1,
        "end_line": 4, "end_column": 2, "shapes": [["batch", "H", "W", 1]], "last_batch": [],
        "dtype": "float32",
    }  # fmt: skip
    (constraint,) = whole["models"][0]["accepts"]["constraints"]
    assert (constraint["axes"], constraint["least"], constraint["period"]) == (["H", "W"], 2, 2)
    assert "cell 2\n1 | import keras" in shapes(notebook, name="a.ipynb")


def test_odd_files(shapes, capsys):
    assert "no tensor operations" in shapes("", status=0)
    assert "No tensor could be followed" in shapes("", "--output-format", "html")
    assert "\x1b" not in shapes("# \x1b[2J\n")
    assert main(["shapes", "gone.py"]) == 2
    assert capsys.readouterr().err == "error: cannot read gone.py: there is no such file\n"


MARKUP = '</code><script>document.title = "ran"</script><img src=x> & é'
WITH_MARKUP = MISUSED.replace("dim=1)", f"dim={{'{MARKUP}': 1}}['{MARKUP}'])")


def test_the_page_stands_alone_and_keeps_text_as_text(shapes):
    page = shapes(WITH_MARKUP, "--output-format", "html", name="a&b.py")
    assert page.isascii()
    assert page.count("<script") == 1 and "<img" not in page
    assert MARKUP in html.unescape(page) and "<h1>a&amp;b.py</h1>" in page
    links = re.findall(r'<\w[^<>]* (?:href|src)="([^"]*)"', page)
    assert links and all(link[0] == "#" and f'id="{link[1:]}"' in page for link in links)


def test_a_finding_lights_up_the_axes_that_carry_each_size(shapes):
    finding = shapes(MISUSED, "--output-format", "html").split("<section")[1]
    steps = re.findall(r'<a class="step.*?</a>', finding)
    lit = [re.findall(r'<b class="(lit\d|both)">(\d+)', step) for step in steps]
    assert lit == [[("both", "30")], [("lit0", "7")], [("lit0", "28")], []]


def test_each_layer_of_a_container_is_a_step(shapes):
    code = """\
import torch
from torch import nn

model = nn.Sequential(nn.Conv2d(1, 2, 3), nn.Flatten(), nn.Linear(8, 5))
model(torch.rand(6, 1, 5, 5))
"""
    sections = shapes(code, "--output-format", "html").split("<section")[1:]
    finding, model = (re.findall(r'<code title="([^"]*)"', section) for section in sections)
    assert finding[:4] == ["rand(6, 1, 5, 5)", "Conv2d(1, 2, 3)", "Flatten()", "Linear(8, 5)"]
    assert model == ["input", "Conv2d(1, 2, 3)", "Flatten()", "Linear(8, 5)"]


@pytest.mark.skipif(shutil.which("chromium") is None, reason="needs Chromium")
def test_the_page_in_a_browser(shapes, tmp_path):
    (tmp_path / "page.html").write_text(shapes(WITH_MARKUP, "--output-format", "html"))
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom"
    flags += " --disable-background-networking --disable-component-update"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    page = (tmp_path / "page.html").as_uri()
    dom = subprocess.run([*command, page], capture_output=True, text=True, timeout=120).stdout
    assert "<title>main.py: shapes</title>" in dom and "<img src=x>" not in re.sub(
        '"[^"]*"', "", dom
    )
    assert re.findall(r'aria-pressed="(\w+)">', dom) == ["true", "false"]
    assert re.findall(r'<section [^>]*?( hidden="")?>', dom) == ["", ' hidden=""']
    assert '<div class="line lit0" id="f0l12">' in dom
    assert re.search(r'<div class="line [^"]*fails" id="f0l13">', dom)
