"""`dryfit inspect`, on files that the real frameworks wrote."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from dryfit.cli.main import main

DATA = Path(__file__).with_name("data")
KERNEL = [3, 3, 1, 2]


@pytest.fixture
def inspect(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main(["inspect", "--color", "never", *map(str, words)])
        captured = capsys.readouterr()
        return status, captured.out + captured.err

    return run


def listed(inspect, *paths):
    status, output = inspect(*paths, "--output-format", "json")
    assert status == 0, output
    return json.loads(output)


@pytest.mark.parametrize(
    ("path", "name", "shape"),
    [
        ("graph_checkpoints/weights", "encoder/conv/kernel", KERNEL),
        ("graph_checkpoints/weights/model.ckpt-40", "encoder/conv/kernel", KERNEL),
        ("graph_checkpoints/weights/model.ckpt-40.meta", "encoder/conv/kernel", KERNEL),
        ("graph_checkpoints/sliced/model.data-00000-of-00001", "table", [200, 3]),
        ("object_checkpoints/run/ckpt-1.index", "net/blocks/0", [3, 4]),
        ("keras2_files/model.h5", "conv/conv/kernel:0", KERNEL),
        ("keras3_files/model.weights.h5", "layers/conv2d/vars/0", KERNEL),
        ("keras3_files/model.keras", "layers/conv2d/vars/0", KERNEL),
        ("state_dicts/archive.pt", "model.0.weight", [2, 1, 3, 3]),
        ("state_dicts/legacy.pth", "0.weight", [2, 1, 3, 3]),
        ("state_dicts/flax.msgpack", "params/Conv_0/kernel", KERNEL),
    ],
)
def test_every_format(inspect, path, name, shape):
    assert {"name": name, "shape": shape, "dtype": "float32"} in listed(inspect, DATA / path)[
        "tensors"
    ]


def test_a_saved_model_is_named_by_its_folder(inspect, tmp_path):
    (tmp_path / "variables").mkdir()
    shutil.copy(DATA / "object_checkpoints/run/ckpt-1.index", "variables/variables.index")
    assert listed(inspect, ".")["values"] == 25


def test_plain_arrays(inspect):
    import h5py

    np.save("one.npy", np.zeros((2, 5), "int16"))
    with h5py.File("plain.h5", "w") as file:
        file["group/table"] = np.zeros((2, 5), "int16")
    for path, name in (("one.npy", "array"), ("plain.h5", "group/table")):
        assert listed(inspect, path)["tensors"] == [
            {"name": name, "shape": [2, 5], "dtype": "int16"}
        ]


def test_the_table_and_the_totals(inspect):
    np.savez("a.npz", kernel=np.zeros((30, 40), "float32"), mask=np.zeros(3, bool))
    assert inspect("a.npz") == (
        0,
        """\
name    shape     dtype    values
kernel  (30, 40)  float32   1,200
mask    (3,)      bool          3

a.npz (NumPy archive): 2 tensors, 1,203 values, 4.6 KiB
""",
    )


def test_the_difference_of_two_formats(inspect):
    np.savez("a.npz", same=np.zeros(2), head=np.zeros((4, 10)), old=np.zeros(1), low=np.zeros(1))
    changed = {"same": np.zeros(2), "head": np.zeros((4, 5)), "low": np.zeros(1, "float16")}
    save_file({**changed, "new": np.zeros(3)}, "b")
    assert inspect("a.npz", "b")[1].splitlines()[3:] == [
        "~  head  (4, 10) float64 -> (4, 5) float64",
        "~  low   (1,) float64 -> (1,) float16",
        "-  old   (1,) float64",
        "+  new   (3,) float64",
        "",
        "2 changed, 1 only in the first, 1 only in the second, 1 alike. Values are not compared.",
    ]


def test_a_wrappers_prefix_is_seen_through(inspect):
    paths = (DATA / "state_dicts/archive.pt", DATA / "state_dicts/legacy.pth")
    found = listed(inspect, *paths)
    assert (found["first"]["prefix"], found["same"], found["only_second"]) == ("model.", 2, [])
    assert "`model.` was taken off" in inspect(*paths)[1]


def test_control_characters_do_not_reach_the_terminal(inspect):
    save_file({"a\x1b[2Jb\nc\u202e": np.zeros(1)}, "odd\x07")
    np.savez("plain.npz", a=np.zeros(1))
    for words in (
        ["odd\x07"],
        ["odd\x07", "plain.npz"],
        ["gone\x1b"],
        ["odd\x07", "--output-format", "json"],
    ):
        assert inspect(*words)[1].replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "it is empty"),
        (b"x,y\n1,2\n", "none of the formats"),
        (b"PK\3\4" + bytes(40), "damaged archive"),
        (b"\x40" + bytes(7) + b'{"a":', "cut short"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_bad_files(inspect, content, reason):
    Path("model.pt").write_bytes(content)
    status, output = inspect("model.pt")
    assert status == 2
    assert output.startswith("error: cannot read model.pt: ") and reason in output


def test_bad_paths(inspect):
    assert inspect("gone.h5") == (2, "error: cannot read gone.h5: it does not exist\n")
    assert "a folder without" in inspect(".")[1]


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="needs Linux's count of bytes read")
def test_the_values_of_a_large_file_are_not_read(tmp_path):
    size = 4 << 30
    header = json.dumps({"w": {"dtype": "F32", "shape": [1 << 15] * 2, "data_offsets": [0, size]}})
    with open(tmp_path / "large", "wb") as file:
        file.write(len(header).to_bytes(8, "little") + header.encode())
        file.truncate(file.tell() + size)
    code = "from dryfit.cli.main import main; main(); print(open('/proc/self/io').readline())"
    done = subprocess.run(
        [sys.executable, "-c", code, "inspect", tmp_path / "large"], capture_output=True, text=True
    )
    (tmp_path / "large").unlink()
    assert "1,073,741,824 values, 4.0 GiB" in done.stdout
    assert int(done.stdout.split()[-1]) < 32 << 20
