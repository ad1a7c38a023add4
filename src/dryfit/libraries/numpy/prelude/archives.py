"""What `np.load` returns for an `.npz` file."""

from dryfit.intrinsics import export, unknown


@export("np.lib.npyio.NpzFile")
class NpzFile:
    def __init__(self, arrays):
        self._arrays = arrays
        self.files = list(arrays)

    def __getitem__(self, name):
        return self._arrays.get(name, unknown()).copy()

    def __iter__(self):
        return iter(self.files)

    def keys(self):
        return list(self.files)

    def __enter__(self):
        return self

    def __exit__(self, *details):
        return False
