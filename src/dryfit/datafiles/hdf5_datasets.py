"""The datasets of an HDF5 file, listed by a child process since a damaged file can crash h5py."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from functools import lru_cache

from dryfit.datafiles.arrays import StoredArray
from dryfit.datafiles.reading import Malformed, opened

_MOST_SECONDS = 20
_MOST_MEMBERS = 10_000


def read_hdf5_members(path: str) -> dict[str, StoredArray | None]:
    """Each dataset by its path, and `None` for each group. Links and records are left out."""
    with opened(path) as file:
        status = os.fstat(file.fileno())
        return _listed(os.path.abspath(path), status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=16)
def _listed(path: str, *version: int) -> dict[str, StoredArray | None]:
    # -P keeps the working folder, and so the user's modules, out of the import path.
    command = [sys.executable, "-P", "-m", __name__, path]
    try:
        done = subprocess.run(command, capture_output=True, timeout=_MOST_SECONDS, check=True)
    except subprocess.SubprocessError:
        raise Malformed("it is damaged, or is not HDF5") from None
    members = json.loads(done.stdout)
    return {name: found and StoredArray(tuple(found[0]), found[1]) for name, found in members}


def _print_members(path: str) -> None:
    import h5py

    members: list[tuple[str, StoredArray | None]] = []

    def visit(name: str, member: h5py.HLObject) -> bool | None:
        if isinstance(member, h5py.Group):
            members.append((name, None))
        # Even asking for the shape of a virtual dataset may open its sources.
        elif isinstance(member, h5py.Dataset) and not member.is_virtual and not member.external:
            if member.dtype.kind in "biufc" and member.shape is not None:
                members.append((name, StoredArray(member.shape, member.dtype.name)))
        return len(members) >= _MOST_MEMBERS or None

    with open(path, "rb") as file, h5py.File(file, "r") as root:
        root.visititems(visit)  # by hard links alone, so it stays in this file
    json.dump(members, sys.stdout)


if __name__ == "__main__":
    _print_members(sys.argv[1])
