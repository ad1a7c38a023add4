"""The readers of PyTorch and safetensors files, on real ones and on damaged ones."""

import io
import json
import os
import pickle
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest

import dryfit
from dryfit.datafiles.pickles import Opaque
from dryfit.datafiles.reading import UnreadableFile
from dryfit.datafiles.torch_files import read_safetensors, read_torch_file, read_torch_tensors

DATA = Path(__file__).with_name("data") / "torch_files"
WEIGHTS = {
    "0.weight": ((2, 3), "float32"),
    "0.bias": ((2,), "float32"),
    **{
        f"1.{name}": ((2,), "float32") for name in ("weight", "bias", "running_mean", "running_var")
    },
    "1.num_batches_tracked": ((), "int64"),
}


def described(path):
    reader = read_safetensors if path.suffix == ".safetensors" else read_torch_tensors
    return {name: (found.shape, found.dtype) for name, found in reader(str(path)).items()}


def archive_of(content, folder, compression=zipfile.ZIP_STORED):
    path = folder / "made.pt"
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("made/data.pkl", content)
    return path


@pytest.mark.parametrize("name", ["weights.pt", "legacy.pt", "whole.pt", "weights.safetensors"])
def test_every_format_gives_the_same_tensors(name):
    assert described(DATA / name) == WEIGHTS


def test_a_checkpoint_keeps_its_structure():
    content = read_torch_file(str(DATA / "run.pt"))
    assert (content["width"], content["extras"][2]) == (2, (4, 5))
    found = described(DATA / "run.pt")
    assert found["model.0.weight"] == ((2, 3), "float32")
    assert (found["extras.0"], found["extras.1"]) == (((3, 2), "bfloat16"), ((1,), "float32"))


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_nothing_that_a_pickle_names_is_called(protocol, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    path = archive_of(pickle.dumps({"call": MakesFolder(), "n": [1, 2.5]}, protocol), tmp_path)
    content = read_torch_file(str(path))
    assert isinstance(content["call"], Opaque)
    assert content["n"] == [1, 2.5]
    assert not (tmp_path / "made").exists()


def test_a_list_that_holds_itself_ends(tmp_path):
    loop = []
    loop.append(loop)
    assert described(archive_of(pickle.dumps(loop), tmp_path)) == {}


def test_lists_that_share_their_parts_are_bounded(tmp_path):
    tree = [0]
    for _ in range(60):
        tree = [tree, tree]
    with pytest.raises(UnreadableFile, match="too many objects"):
        described(archive_of(pickle.dumps(tree), tmp_path))


def test_a_length_beyond_the_file_is_refused(tmp_path):
    with pytest.raises(UnreadableFile, match="damaged"):
        described(archive_of(b"\x80\x04\x8e" + (1 << 60).to_bytes(8, "little"), tmp_path))
    path = tmp_path / "long.safetensors"
    path.write_bytes((1 << 60).to_bytes(8, "little") + b"{}")
    with pytest.raises(UnreadableFile, match="cut short"):
        described(path)


def test_an_unbounded_decompressor_is_refused(tmp_path):
    with pytest.raises(UnreadableFile, match="unusual way"):
        described(archive_of(pickle.dumps({}), tmp_path, zipfile.ZIP_BZIP2))


@pytest.mark.parametrize(
    "entry", [[], {"shape": [2]}, {"shape": [-1], "dtype": "F32"}, {"shape": "2"}]
)
def test_a_wrong_safetensors_header_is_refused(entry, tmp_path):
    header, path = json.dumps({"w": entry}).encode(), tmp_path / "wrong.safetensors"
    path.write_bytes(len(header).to_bytes(8, "little") + header)
    with pytest.raises(UnreadableFile, match="damaged"):
        described(path)


@pytest.mark.parametrize("name", ["run.pt", "legacy.pt", "whole.pt", "weights.safetensors"])
def test_damage_is_read_past_or_refused(name, tmp_path):
    original, chance, refused = (DATA / name).read_bytes(), random.Random(0), 0
    is_archive = zipfile.is_zipfile(io.BytesIO(original))
    if is_archive:  # its checksum would stop all damage before the pickle is read
        original = zipfile.Path(DATA / name, f"{Path(name).stem}/data.pkl").read_bytes()
    for attempt in range(150):
        content = bytearray(
            original[: chance.randrange(1, len(original)) if attempt < 30 else None]
        )
        content[chance.randrange(len(content))] = chance.randrange(256)
        path = archive_of(content, tmp_path) if is_archive else tmp_path / name
        if not is_archive:
            path.write_bytes(content)
        try:
            described(path)
        except UnreadableFile:
            refused += 1
    assert refused >= 20


def test_a_saved_numpy_array_has_its_shape(tmp_path):
    archive_of(pickle.dumps({"waves": np.zeros((5, 8))}, 2), tmp_path)
    script = tmp_path / "main.py"
    script.write_text("import torch\ntorch.from_numpy(torch.load('made.pt')['waves']).view(7, 6)\n")
    (finding,) = dryfit.check([str(script)]).findings
    assert "(5, 8) holds 40 values" in finding.message
