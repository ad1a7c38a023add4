"""HDF5 files and groups."""

from dryfit.intrinsics import export, is_unknown, remember_written, unknown
from h5py._files import member


@export("h5py.Group")
class Group:
    def __init__(self, path, prefix):
        self._path = path
        self._prefix = prefix

    def __getitem__(self, name):
        if is_unknown(name) or not isinstance(name, str):
            return unknown()
        name = name if name.startswith("/") else self._prefix + "/" + name
        found = member(self._path, name)
        if is_unknown(found):
            return found
        return Group(self._path, name) if found is None else found

    def get(self, name, default=None):
        return self[name]

    def __iter__(self):
        return iter(unknown())

    def __contains__(self, name):
        return unknown("bool")


@export("h5py.File")
class File(Group):
    def __init__(self, name, mode="r", *args, **kwargs):
        super().__init__(name, "")
        if is_unknown(mode) or mode != "r":
            remember_written(name, unknown())

    def __enter__(self):
        return self

    def __exit__(self, *details):
        return False
