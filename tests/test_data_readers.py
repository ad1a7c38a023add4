"""Damaged data files are refused with a reason."""

import os
from pathlib import Path

import pytest

from dryfit.datafiles.arrays import read_numpy_file
from dryfit.datafiles.hdf5_datasets import read_hdf5_members
from dryfit.datafiles.reading import UnreadableFile
from dryfit.datafiles.tables import read_lines

ARRAYS = Path(__file__).parent / "data" / "arrays"


@pytest.mark.parametrize(
    ("name", "reader"),
    [
        ("single.npy", read_numpy_file),
        ("several.npz", read_numpy_file),
        ("nested.h5", read_hdf5_members),
        ("nested.h5", read_lines),
    ],
)
def test_a_cut_file_is_refused(tmp_path, name, reader):
    (tmp_path / name).write_bytes((ARRAYS / name).read_bytes()[:40])
    with pytest.raises(UnreadableFile):
        reader(str(tmp_path / name))


@pytest.mark.parametrize("reader", [read_numpy_file, read_hdf5_members, read_lines])
def test_a_pipe_is_not_opened(tmp_path, reader):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(UnreadableFile, match="not a regular file"):
        reader(str(tmp_path / "pipe"))


def test_only_the_start_of_a_long_table_is_read(tmp_path):
    (tmp_path / "long.csv").write_text("1,2,3\n" * 1_000_000)
    lines, whole = read_lines(str(tmp_path / "long.csv"))
    assert not whole
    assert set(lines) == {"1,2,3\n"}
