"""The reader of Flax's checkpoints, on files that Flax wrote and on damaged ones."""

from contextlib import suppress
from pathlib import Path

import pytest

from dryfit.datafiles.flax_files import read_flax_file, read_flax_tensors
from dryfit.datafiles.reading import UnreadableFile

DATA = Path(__file__).with_name("data") / "flax"


def test_names_shapes_and_dtypes():
    assert read_flax_tensors(str(DATA / "net.msgpack")) == {
        "params/Dense_0/kernel": ((3, 4), "float32"),
        "params/Dense_0/bias": ((4,), "float32"),
        "params/Dense_1/kernel": ((4, 2), "float32"),
        "params/Dense_1/bias": ((2,), "float32"),
    }


def test_scalars_lists_and_arrays_in_pieces():
    path = str(DATA / "mixed.msgpack")
    assert read_flax_tensors(path) == {
        "best": ((), "float32"),
        "pair/0": ((2, 0), "bfloat16"),
        "pair/1": ((3,), "bool"),
        "pieces": ((5, 4), "int32"),
    }
    found = read_flax_file(path)
    plain = [found[key] for key in ("step", "offset", "note", "empty")]
    assert plain == [70_000, -200, "x" * 40, None]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "cut short"),
        (b"plain text", "not a Flax checkpoint"),
        (b"\xdf\xff\xff\xff\xff", "cut short"),
        (b"\x81\xa1a" * 100, "too many objects"),
        (b"\x81\xa1a\xd4\x01\x00", "shape is damaged"),
    ],
)
def test_other_content_is_refused(content, reason, tmp_path):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(UnreadableFile, match=reason):
        read_flax_file(str(tmp_path / "file"))


def test_damage_anywhere_raises_nothing_else(tmp_path):
    whole, path = (DATA / "mixed.msgpack").read_bytes(), tmp_path / "file"
    for position in range(len(whole)):
        path.write_bytes(whole[:position])
        with pytest.raises(UnreadableFile):
            read_flax_tensors(str(path))
        path.write_bytes(whole[:position] + b"\xdd" + whole[position + 1 :])
        with suppress(UnreadableFile):
            read_flax_tensors(str(path))
