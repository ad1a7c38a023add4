"""The `dryfit` command: its outputs and exit statuses."""

import json
import os
import pty
import subprocess
import sys

import pytest

from dryfit.libraries.catalog import Catalog
from tests.frontends.programs import CALLER, CORRECT, DOUBTFUL, FAULTY, LIBRARY

COMMAND = [sys.executable, "-m", "dryfit", "check"]


@pytest.fixture(autouse=True)
def three_programs(project):
    project({"faulty.py": FAULTY, "correct.py": CORRECT, "doubtful.py": DOUBTFUL})


def test_full_output(check):
    assert check("faulty.py") == (
        1,
        """\
error[matmul-size]: (2, 8) cannot be multiplied by (4, 3): 8 is not 4
 --> faulty.py:4:5
  |
4 | y = np.zeros((2, 8)) @ w
  |     ^^^^^^^^^^^^^^^^^^^^ given (2, 8) and (4, 3)
  |
  = 4 comes from `np.zeros((WIDTH, 3))`   faulty.py:3
  = 4 is written in `WIDTH = 4`           faulty.py:2
  = fix: change `8` to `WIDTH` in `zeros`   faulty.py:4

1 error in 1 file. Checked 3 of 3 tensor operations (NumPy 2).
Fixable: 1 with --fix --unsafe-fixes; --diff shows the edits.
""",
    )


def test_concise_output_of_a_folder(check):
    status, output = check("--output-format", "concise")
    assert status == 1
    assert [line.partition("]")[0] for line in output.splitlines()] == [
        "doubtful.py:3:5: warning[broadcast",
        "faulty.py:4:5: error[matmul-size",
        "1 error and 1 warning in 3 files. Checked 9 of 9 tensor operations (NumPy 2).",
    ]


def test_json_output(check):
    report = json.loads(check("faulty.py", "absent.py", "--output-format", "json")[1])
    (finding,) = report["findings"]
    assert report["version"] == 1
    assert (
        finding.items() >= {"rule": "matmul-size", "severity": "error", "path": "faulty.py"}.items()
    )
    keys = ("cell", "line", "column", "end_line", "end_column", "assumptions")
    assert [finding[key] for key in keys] == [None, 4, 5, 4, 25, []]
    assert finding["fixes"][0].keys() == {"title", "safe", "edits"}
    assert [(place["role"], place["line"]) for place in finding["related"]] == [
        ("origin", 3),
        ("origin", 2),
    ]
    assert [
        (f["status"], f.get("reason"), f["operations"], f["checked"]) for f in report["files"]
    ] == [
        ("checked", None, 3, 3),
        ("unreadable", "there is no such file", 0, 0),
    ]


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("correct.py", 0),
        ("doubtful.py", 0),
        ("doubtful.py --error-on-warning", 1),
        ("faulty.py --exit-zero", 0),
        ("faulty.py --ignore matmul-size", 0),
        ("faulty.py --select broadcast,rank", 0),
        (". --exclude faulty.py", 0),
        ("faulty.py absent.py", 2),
    ],
)
def test_exit_status(check, words, status):
    assert check(*words.split())[0] == status


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--target keras", "such as keras==3.16"),
        ("--target caffe==1", "is not one of tensorflow"),
        ("--select broadcsat", "did you mean broadcast?"),
        ("--devices 0", "whole number"),
    ],
)
def test_bad_usage(check, capsys, words, message):
    with pytest.raises(SystemExit, match="2"):
        check(*words.split())
    assert message in capsys.readouterr().err


def test_other_files_are_checked_after_a_syntax_error(check, tmp_path):
    (tmp_path / "cut.py").write_text("x = 1\ny = (\n")
    status, output = check("cut.py", "faulty.py")
    assert status == 2
    assert "cannot read cut.py: syntax error on line 2" in output
    assert "error[matmul-size]" in output


def test_silence_is_explained(check, tmp_path):
    (tmp_path / "plain.py").write_text("print(1)\n")
    (tmp_path / "vague.py").write_text("import numpy as np\nx = np.zeros(3)\nnp.exp(warp(x))\n")
    assert check("plain.py")[1].startswith("Nothing was checked")
    assert check("vague.py")[1].splitlines() == [
        "No faults found in 1 file. Checked 1 of 3 tensor operations (NumPy 2).",
        "Not followed: warp.",
    ]


def test_script_arguments_and_assumed_defaults(check, tmp_path):
    (tmp_path / "options.py").write_text(
        "import argparse, numpy as np\n"
        "parser = argparse.ArgumentParser()\n"
        "parser.add_argument('--width', type=int, default=4)\n"
        "np.zeros(parser.parse_args().width) + np.zeros(8)\n"
    )
    (finding,) = json.loads(check("options.py", "--output-format", "json")[1])["findings"]
    assert finding["assumptions"] == ["--width keeps its default, 4"]
    assert check("options.py", "--", "--width", "8")[0] == 0


def test_a_configuration_file_is_read_unless_data_is_off(check, tmp_path):
    (tmp_path / "config.json").write_text('{"model": {"width": 4}}')
    (tmp_path / "configured.py").write_text(
        "import json, numpy as np\n"
        "config = json.load(open('config.json'))\n"
        "width = config['model']['width']\n"
        "np.zeros(width) + np.zeros(8)\n"
    )
    assert "model.width is 4 in config.json" in check("configured.py")[1]
    assert check("configured.py", "--no-data")[0] == 0


def test_versions_that_disagree_give_a_warning(check, tmp_path):
    (tmp_path / "sizes.py").write_text(
        "import tensorflow as tf\n"
        "picture = tf.keras.Input((8, 8, 3))\n"
        "model = tf.keras.Model(picture, tf.keras.layers.GlobalAveragePooling2D()(picture))\n"
        "model.predict(tf.zeros((1, 12, 12, 3)))\n"
    )
    status, output = check("sizes.py")
    assert (status, output.partition(":")[0]) == (0, "warning[pinned-input-size]")
    assert "only with Keras 3" in output
    assert check("sizes.py", "--target", "keras==3.16")[0] == 1
    assert check("sizes.py", "--target", "tensorflow==2.3")[1].startswith("No faults found")


def test_a_fault_in_an_imported_module_is_reported_once(check, tmp_path):
    (tmp_path / "user.py").write_text("import faulty\n")
    assert check("user.py", "faulty.py")[1].count("error[") == 1


def test_a_bug_has_its_own_status(check, monkeypatch):
    monkeypatch.setattr(Catalog, "member", lambda *_: 1 // 0)
    status, output = check("faulty.py")
    assert status == 101
    assert "dryfit failed on part of faulty.py: ZeroDivisionError" in output


def test_control_characters_do_not_reach_the_terminal(check, tmp_path):
    (tmp_path / "faulty.py").write_text(FAULTY.replace("@ w", "@ w  # \x1b[2J"))
    assert "\x1b" not in check("faulty.py")[1]


def test_standard_input(check):
    done = subprocess.run([*COMMAND, "-"], input=FAULTY, capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[1]) == (1, " --> -:4:5")


def test_standard_input_under_a_name(project):
    project({"src/library.py": LIBRARY})
    command = [*COMMAND, "--stdin-filename", "src/new.py", "-"]
    done = subprocess.run(command, input=CALLER, capture_output=True, text=True)
    assert done.stdout.splitlines()[1] == " --> src/library.py:5:12"
    assert "src/new.py:3" in done.stdout


def test_an_indented_paste_on_standard_input():
    paste = "".join(f"\t{line}\r\n" for line in FAULTY.splitlines())
    done = subprocess.run([*COMMAND, "-"], input=paste.encode(), capture_output=True)
    assert done.stdout.splitlines()[1] == b" --> -:4:6"


@pytest.mark.parametrize(
    "name", ["a b.py", "-a.py", "模型 (1).py", "a.b.PY", "train", "a\udcff.py"]
)
@pytest.mark.parametrize("form", ["full", "json", "github", "sarif"])
def test_odd_file_names(project, check, name, form):
    project({name: FAULTY})
    status, output = check(f"./{name}", "--output-format", form)
    assert (status, "cannot be multiplied" in output) == (1, True)


def test_findings_in_a_notebook_are_by_cell(project, report):
    cells = ["%pip install numpy\n%run sizes.py", "def (", "%%time\nw = np.zeros((WIDTH, 3))"]
    cells += ["!ls\ny = np.zeros((2, 8)) @ w", "y = np.zeros((2, 8)) @ w  # dryfit: ignore"]
    stored = [{"cell_type": "code", "source": text} for text in cells]
    project(
        {"a.ipynb": json.dumps({"cells": stored}), "sizes.py": "import numpy as np\nWIDTH = 4\n"}
    )
    (finding,) = report("a.ipynb")["findings"]
    places = [(at["path"], at["cell"], at["line"]) for at in (finding, *finding["related"])]
    assert places == [("a.ipynb", 4, 2), ("a.ipynb", 3, 2), ("sizes.py", None, 2)]


def test_a_script_that_was_exported_from_a_notebook(project, found):
    magic = f"get_ipython().run_cell_magic('time', '', {FAULTY!r})"
    project({"a.py": f"get_ipython().system('pip install numpy')\n# In[2]:\n{magic}\n"})
    assert found("a.py") == [("a.py", 3, "matmul-size")]


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "faulty.py"], stdout=writer, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (1, b"")


def test_colour_on_a_terminal_only(check):
    reader, writer = pty.openpty()
    subprocess.run([*COMMAND, "faulty.py"], stdout=writer, env={**os.environ, "TERM": "xterm"})
    assert os.read(reader, 100).startswith(b"\x1b[1;31merror[matmul-size]")
    assert "\x1b" not in check("faulty.py")[1]
    assert "\x1b" in check("faulty.py", "--color", "always")[1]


def test_no_framework_is_imported(check, tmp_path):
    (tmp_path / "model.py").write_text(
        "import keras, numpy as np\nkeras.layers.Dense(2)(np.ones((1, 3)))\n"
    )
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "model.py"]
    lines = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert "dryfit" in imported
    assert not imported & {"numpy", "tensorflow", "keras", "h5py", "tree_sitter"}
