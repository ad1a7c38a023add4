"""Looking up a member of an HDF5 file on the disk."""

from __future__ import annotations

from dryfit.datafiles.hdf5_datasets import read_hdf5_members
from dryfit.interpreter import Machine
from dryfit.libraries.common.data_files import file_name, read_data, stored_tensor
from dryfit.libraries.registry import attribute, function, kind
from dryfit.values import Tensor, Unknown, Value

kind("h5py.Dataset", "np.ndarray")


@function("h5py._files.member")
def member(cx: Machine, path: Value, name: str) -> Value:
    """A dataset, `None` for a group, or an unknown value."""
    members, name = read_data(cx, path, read_hdf5_members) or {}, name.strip("/")
    if name not in members:
        return Unknown()
    if (found := members[name]) is None:
        return None
    dataset = stored_tensor(cx, found, f"{name} in {file_name(path)}")
    dataset.kind = "h5py.Dataset"
    return dataset


@attribute("h5py.Dataset.value")
def whole_value(dataset: Tensor) -> Tensor:
    return dataset.like()
