"""The tensors in a checkpoint of any format, and how two checkpoints differ."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from math import prod
from typing import NamedTuple

from dryfit.datafiles.arrays import StoredArray, read_numpy_file
from dryfit.datafiles.flax_files import read_flax_tensors
from dryfit.datafiles.hdf5_datasets import read_hdf5_members
from dryfit.datafiles.keras_files import read_keras_file
from dryfit.datafiles.reading import Malformed, UnreadableFile, opened
from dryfit.datafiles.tf_checkpoints import OBJECT_GRAPH, read_index, read_state
from dryfit.datafiles.torch_files import read_safetensors, read_torch_tensors

Tensors = Mapping[str, StoredArray]

_TENSORFLOW_PART = re.compile(r"\.(index|meta|data-\d{5}-of-\d{5})$")
_VARIABLE_SUFFIX = "/.ATTRIBUTES/VARIABLE_VALUE"
_MSGPACK_MAPS = (*range(0x81, 0x90), 0xDE, 0xDF)
# torch.save's first format begins with a pickled number of ten bytes, after a frame or not.
_PICKLED_NUMBER = re.compile(rb"\x80[\x02-\x05](\x95.{8})?\x8a\x0a", re.S)
_FORMATS = "TensorFlow, Keras, PyTorch, safetensors, Flax and NumPy"


class Checkpoint(NamedTuple):
    path: str
    format: str
    tensors: Tensors

    @property
    def values(self) -> int:
        return sum(prod(array.shape) for array in self.tensors.values())

    @property
    def size(self) -> int:
        """The bytes that the numbers take in memory."""
        return sum(prod(a.shape) * _bits(a.dtype) for a in self.tensors.values()) // 8


def _bits(dtype: str) -> int:
    digits = re.search(r"\d+", dtype)
    return int(digits[0]) if digits else 8 * (dtype == "bool")


def read_checkpoint(path: str) -> Checkpoint:
    """The format is told from the content. Raises `UnreadableFile`."""
    prefix = _tensorflow_prefix(path)
    if prefix is not None:
        return Checkpoint(prefix, "TensorFlow checkpoint", _tensorflow(prefix))
    title, read = _format_of(path)
    return Checkpoint(path, title, read(path))


def _tensorflow_prefix(path: str) -> str | None:
    """A checkpoint may be named by its prefix, by one of its files, or by its folder."""
    if os.path.isdir(path):
        saved_model = os.path.join(path, "variables", "variables")
        if os.path.isfile(saved_model + ".index"):
            return saved_model
        if not os.path.isfile(os.path.join(path, "checkpoint")):
            raise UnreadableFile(
                path, "it is a folder without a TensorFlow checkpoint; name a file"
            )
        latest = read_state(path).latest
        # The state file may hold a path of the machine that wrote it.
        beside = os.path.join(path, os.path.basename(latest))
        return beside if os.path.isfile(beside + ".index") else os.path.join(path, latest)
    prefix = _TENSORFLOW_PART.sub("", path)
    is_part = prefix != path or not os.path.exists(path)
    return prefix if is_part and os.path.exists(prefix + ".index") else None


def _format_of(path: str) -> tuple[str, Callable[[str], Tensors]]:
    with opened(path) as file:
        start = file.read(64)
        # It begins with a length, whose bytes could pass for another format's mark.
        if start[4:9] == b"\0\0\0\0{":
            return "safetensors file", read_safetensors
        if start.startswith(b"PK"):
            import zipfile

            try:
                names = zipfile.ZipFile(file).namelist()
            except (zipfile.BadZipFile, NotImplementedError):
                raise Malformed("it is a damaged archive, or is cut short") from None
            if any(name.endswith("/data.pkl") for name in names):
                return "PyTorch file", read_torch_tensors
            if "config.json" in names:
                return "Keras archive", _keras
            if all(name.endswith(".npy") for name in names):
                return "NumPy archive", _numpy
        elif start.startswith(b"\x89HDF"):
            return "HDF5 file", _hdf5
        elif start.startswith(b"\x93NUMPY"):
            return "NumPy array", _numpy
        elif _PICKLED_NUMBER.match(start):
            return "PyTorch file", read_torch_tensors
        elif start.startswith(b"version https://git-lfs"):
            raise Malformed("it is a Git LFS pointer; `git lfs pull` fetches the file itself")
        elif not start:
            raise Malformed("it is empty")
        elif start[0] in _MSGPACK_MAPS:
            return "Flax file", read_flax_tensors
        raise Malformed(f"it is in none of the formats of {_FORMATS}")


def _tensorflow(prefix: str) -> Tensors:
    return {
        name.removesuffix(_VARIABLE_SUFFIX): StoredArray(entry.shape, entry.dtype or "")
        for name, entry in read_index(prefix).entries.items()
        if name != OBJECT_GRAPH
    }


def _keras(path: str) -> Tensors:
    return {
        # A whole model's file holds what a file of weights does, one group further down.
        weight.path.removeprefix("/model_weights/").lstrip("/"): StoredArray(*weight[1:])
        for layer in read_keras_file(path).layers.values()
        for weight in layer.weights
    }


def _hdf5(path: str) -> Tensors:
    try:
        return _keras(path)
    except UnreadableFile as error:
        if "no Keras weights" not in error.reason:
            raise
    return {name: array for name, array in read_hdf5_members(path).items() if array is not None}


def _numpy(path: str) -> Tensors:
    found = read_numpy_file(path)
    return found if isinstance(found, dict) else {"array": found}


class Difference(NamedTuple):
    """Names are compared without `prefixes`, where those keep two checkpoints from matching."""

    prefixes: tuple[str, str]
    only_first: Tensors
    only_second: Tensors
    changed: Mapping[str, tuple[StoredArray, StoredArray]]
    same: int


def _prefixes(tensors: Tensors) -> list[str]:
    """The shortest beginnings of the names, such as `module.`."""
    starts = (match for name in tensors for match in re.finditer(r"[./]", name))
    found = dict.fromkeys(start.string[: start.end()] for start in starts)
    return ["", *sorted(found, key=lambda prefix: len(re.findall(r"[./]", prefix)))[:16]]


def _without(prefix: str, tensors: Tensors) -> Tensors:
    stripped = {name.removeprefix(prefix): array for name, array in tensors.items()}
    return stripped if len(stripped) == len(tensors) else tensors


def difference(first: Tensors, second: Tensors) -> Difference:
    def shared(prefixes: tuple[str, str]) -> int:
        return len(_without(prefixes[0], first).keys() & _without(prefixes[1], second).keys())

    prefixes = ("", "")
    if not shared(prefixes):
        choices = [(prefix, "") for prefix in _prefixes(first)]
        prefixes = max([*choices, *[("", prefix) for prefix in _prefixes(second)]], key=shared)
    left, right = _without(prefixes[0], first), _without(prefixes[1], second)
    both = {name: (array, right[name]) for name, array in left.items() if name in right}
    changed = {name: pair for name, pair in both.items() if pair[0] != pair[1]}
    return Difference(
        prefixes,
        {name: array for name, array in left.items() if name not in right},
        {name: array for name, array in right.items() if name not in left},
        changed,
        len(both) - len(changed),
    )
