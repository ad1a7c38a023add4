"""The checkpoint readers, on files that the real frameworks wrote and on damaged ones."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest

from dryfit.datafiles.keras_files import read_keras_file
from dryfit.datafiles.meta_graphs import read_meta_graph
from dryfit.datafiles.reading import UnreadableFile
from dryfit.datafiles.tf_checkpoints import read_index, read_objects, read_state

DATA = Path(__file__).with_name("data")
WEIGHTS = DATA / "graph_checkpoints/weights/model.ckpt-40"
OBJECTS = DATA / "object_checkpoints/run/ckpt-1"
KERAS_FILES = [
    "keras1_files/weights.h5",
    "keras1_files/model.h5",
    "keras2_files/weights.h5",
    "keras2_files/model.h5",
    "keras3_files/model.weights.h5",
    "keras3_files/model.keras",
]


def values(index, entry):
    data = Path(index.data_path(entry.shard)).read_bytes()[entry.offset :][: entry.size]
    return np.frombuffer(data, entry.dtype).reshape(entry.shape)


def shapes(file):
    return {
        key: [w.shape for w in layer.weights] for key, layer in file.layers.items() if layer.weights
    }


def test_an_index_gives_names_shapes_and_dtypes():
    index = read_index(str(WEIGHTS))
    assert {name: (entry.dtype, entry.shape) for name, entry in index.entries.items()} == {
        "encoder/conv/bias": ("float32", (2,)),
        "encoder/conv/kernel": ("float32", (3, 3, 1, 2)),
        "global_step": ("int64", ()),
        "logits/bias": ("float32", (3,)),
        "logits/kernel": ("float32", (32, 3)),
    }
    assert read_objects(index) is None


def test_the_slices_of_a_partitioned_variable_lead_to_its_values():
    index = read_index(str(DATA / "graph_checkpoints/sliced/model"))
    assert list(index.entries) == ["table"]
    table = index.entries["table"]
    assert table.shape == (200, 3)
    assert [extents[0] for extents, _ in table.slices] == [(0, 100), (100, 100)]
    whole = np.concatenate([values(index, entry) for _, entry in table.slices])
    assert whole.ravel().tolist() == list(range(600))


def test_objects_lead_to_their_variables():
    index = read_index(str(OBJECTS))
    nodes = read_objects(index)
    net = nodes[nodes[0].children["net"]]
    assert values(index, index.entries[nodes[net.children["scale"]].key]).tolist() == [1, 2, 3]
    assert list(nodes[net.children["blocks"]].children) == ["0", "1"]


def test_objects_need_their_data_file(tmp_path):
    shutil.copy(f"{OBJECTS}.index", tmp_path / "ckpt.index")
    index = read_index(str(tmp_path / "ckpt"))
    with pytest.raises(UnreadableFile, match="does not exist"):
        read_objects(index)
    Path(index.data_path(0)).write_bytes(b"\xff" * 5000)
    with pytest.raises(UnreadableFile, match="damaged"):
        read_objects(index)


def test_a_meta_graph_declares_placeholders_and_variables(tmp_path):
    declared = read_meta_graph(f"{WEIGHTS}.meta")
    assert declared["image:0"] == (False, "float32", (None, 6, 6, 1))
    assert declared["logits/kernel:0"] == (True, "float32", (32, 3))
    for length in (0, 10, 20_000):
        (tmp_path / "cut.meta").write_bytes(Path(f"{WEIGHTS}.meta").read_bytes()[:length])
        with pytest.raises(UnreadableFile):
            read_meta_graph(str(tmp_path / "cut.meta"))


def test_the_state_file(tmp_path):
    assert read_state(str(WEIGHTS.parent)) == ("model.ckpt-40", ("model.ckpt-40",))
    (tmp_path / "checkpoint").write_text(r'model_checkpoint_path: "C:\\caf\303\251\\m-1"')
    assert read_state(str(tmp_path)).latest == "C:\\café\\m-1"


@pytest.mark.parametrize("text", [b"", b"\xff\x00", b'model_checkpoint_path: "\\377"'])
def test_a_damaged_state_file(tmp_path, text):
    (tmp_path / "checkpoint").write_bytes(text)
    with pytest.raises(UnreadableFile):
        read_state(str(tmp_path))


def test_every_cut_of_an_index_is_refused(tmp_path):
    whole = Path(f"{WEIGHTS}.index").read_bytes()
    for length in range(len(whole)):
        (tmp_path / "cut.index").write_bytes(whole[:length])
        with pytest.raises(UnreadableFile):
            read_index(str(tmp_path / "cut"))


def test_a_changed_byte_never_gives_other_entries(tmp_path):
    whole, entries = Path(f"{WEIGHTS}.index").read_bytes(), read_index(str(WEIGHTS)).entries
    for position, byte in enumerate(whole):
        changed = whole[:position] + bytes([byte ^ 0x85]) + whole[position + 1 :]
        (tmp_path / "changed.index").write_bytes(changed)
        try:
            assert read_index(str(tmp_path / "changed")).entries == entries
        except UnreadableFile:
            pass


def test_a_compressed_block_is_refused_by_name(tmp_path):
    table = bytearray(Path(f"{WEIGHTS}.index").read_bytes())
    table[-48 - 5] = 1  # the last block's compression, before its checksum and the footer
    (tmp_path / "packed.index").write_bytes(table)
    with pytest.raises(UnreadableFile, match="Snappy"):
        read_index(str(tmp_path / "packed"))


def test_only_regular_files_are_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe.index")
    with pytest.raises(UnreadableFile, match="not a regular file"):
        read_index(str(tmp_path / "pipe"))
    with pytest.raises(UnreadableFile, match="not a regular file"):
        read_keras_file(str(tmp_path))
    with pytest.raises(UnreadableFile, match="does not exist"):
        read_keras_file(str(tmp_path / "absent.h5"))


@pytest.mark.parametrize("name", KERAS_FILES)
def test_keras_files_give_layers_and_configurations(name):
    file = read_keras_file(str(DATA / name))
    conv, norm, dense = [(3, 3, 1, 2), (2,)], [(2,)] * 4, [(32, 3), (3,)]
    if name.startswith("keras3"):
        expected = {
            "layers/batch_normalization": norm,
            "layers/conv2d": conv,
            "layers/dense": dense,
        }
    elif name.startswith("keras2"):
        expected = {"conv": conv, "norm": norm, "scores": dense}
    else:
        expected = {"conv": conv, "scores": dense}
    assert list(shapes(file).items()) == list(expected.items())
    assert file.legacy != name.startswith("keras3")
    assert (file.config is None) == ("weights" in name)


@pytest.mark.parametrize("name", ["keras2_files/model.h5", "keras3_files/model.keras"])
@pytest.mark.parametrize("share", [0, 0.3, 0.9])
def test_a_cut_keras_file_is_refused(tmp_path, name, share):
    whole = (DATA / name).read_bytes()
    (tmp_path / "cut").write_bytes(whole[: int(len(whole) * share)])
    with pytest.raises(UnreadableFile):
        read_keras_file(str(tmp_path / "cut"))


def test_a_crash_of_the_hdf5_library_is_survived(tmp_path):
    """The kind of a variable-length type is set to one that does not exist."""
    whole = (DATA / "keras3_files/model.weights.h5").read_bytes()
    text_type = b"\x19\x01\x01\x00\x10\x00\x00\x00"
    assert text_type in whole
    (tmp_path / "bad.h5").write_bytes(whole.replace(text_type, b"\x19\x0f" + text_type[2:]))
    with pytest.raises(UnreadableFile, match="damaged"):
        read_keras_file(str(tmp_path / "bad.h5"))


def test_names_split_over_attributes(tmp_path):
    with h5py.File(tmp_path / "long.h5", "w") as file:
        for number, name in enumerate("ba"):
            file.attrs[f"layer_names{number}"] = [name]
            file.create_group(name).attrs["weight_names"] = ["w"]
            file[name]["w"] = np.zeros(number + 1)
    assert shapes(read_keras_file(str(tmp_path / "long.h5"))) == {"b": [(1,)], "a": [(2,)]}


def test_other_hdf5_files_are_refused(tmp_path):
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file["images"] = np.zeros((2, 3))
    with pytest.raises(UnreadableFile, match="no Keras weights"):
        read_keras_file(str(tmp_path / "data.h5"))


def test_links_to_other_files_are_not_followed(tmp_path):
    shutil.copy(DATA / "keras3_files/model.weights.h5", tmp_path / "other.h5")
    with h5py.File(tmp_path / "linked.h5", "w") as file:
        file["layers"] = h5py.ExternalLink(str(tmp_path / "other.h5"), "layers")
    with pytest.raises(UnreadableFile, match="is a link"):
        read_keras_file(str(tmp_path / "linked.h5"))
    with h5py.File(tmp_path / "outside.h5", "w") as file:
        file.create_dataset("vars/0", (2,), "f4", external=[(str(tmp_path / "other.h5"), 0, 8)])
    with pytest.raises(UnreadableFile, match="another file"):
        read_keras_file(str(tmp_path / "outside.h5"))


def test_a_cycle_of_groups_ends(tmp_path):
    with h5py.File(tmp_path / "cycle.h5", "w") as file:
        file["layers/again"] = file.create_group("layers")
    with pytest.raises(UnreadableFile, match="too many groups"):
        read_keras_file(str(tmp_path / "cycle.h5"))


def repacked(path, **replaced):
    with zipfile.ZipFile(DATA / "keras3_files/model.keras") as source:
        members = {name: source.read(name) for name in source.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, replaced.get(name.partition(".")[0], content))
    return str(path)


def test_a_compressed_archive_is_read(tmp_path):
    assert "layers/dense" in read_keras_file(repacked(tmp_path / "small.keras")).layers


@pytest.mark.parametrize(
    ("member", "content", "reason"),
    [
        ("config", lambda: b" " * (17 << 20), "unpacks to more than"),
        ("model", lambda: bytes(65 << 20), "unpacks to more than"),
        ("config", lambda: b"[" * 100_000, "damaged"),
        ("config", lambda: b"[]", "damaged"),
    ],
)
def test_a_bad_archive_is_refused(tmp_path, member, content, reason):
    with pytest.raises(UnreadableFile, match=reason):
        read_keras_file(repacked(tmp_path / "bad.keras", **{member: content()}))


def test_importing_the_readers_loads_no_library():
    code = (
        "import sys, dryfit.datafiles.keras_files, dryfit.datafiles.tf_checkpoints;"
        "assert not {'h5py', 'numpy', 'tensorflow', 'keras'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
