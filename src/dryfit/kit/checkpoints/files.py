"""From the path that a user gives to the tensors behind it. Content decides the format."""

from __future__ import annotations

import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from dryfit.datafiles.reading import Malformed, UnreadableFile, opened
from dryfit.datafiles.tf_checkpoints import MAGIC, read_state
from dryfit.kit.checkpoints.from_arrays import read_npz, read_safetensors
from dryfit.kit.checkpoints.from_keras import read_keras
from dryfit.kit.checkpoints.from_tensorflow import read_bundle, read_single_file
from dryfit.kit.checkpoints.stored import Stored, nearest

_BUNDLE_PART = re.compile(r"\.(index|meta|data-\d+-of-\d+)$")
_ENDINGS = (".index", ".ckpt", ".h5", ".hdf5", ".keras", ".npz", ".safetensors")
_PICKLE = (
    "it is a pickle, which could run any code. If you trust it, load it with its own framework"
    " and save the tensors with safetensors.torch.save_file or numpy.savez"
)


@contextmanager
def public_errors() -> Iterator[None]:
    """Users catch a built-in exception, not one of the readers' own."""
    try:
        yield
    except UnreadableFile as error:
        kind = ValueError if os.path.exists(error.path) else FileNotFoundError
        raise kind(str(error)) from None


def read_tensors(path: str) -> list[Stored]:
    prefix = _BUNDLE_PART.sub("", path)
    if os.path.exists(prefix + ".index"):
        return read_bundle(prefix)
    if os.path.isdir(path):
        return read_tensors(_in_folder(path))
    if prefix != path:
        return read_tensors(prefix) if os.path.isfile(prefix) else read_bundle(prefix)
    if not os.path.exists(path):
        folder, name = os.path.split(path)
        near = nearest(name, _candidates(folder or "."))
        raise UnreadableFile(path, "it does not exist" + _listed(". Its folder holds ", near))
    return _read_file(path)


def _read_file(path: str) -> list[Stored]:
    with opened(path) as file:
        start = file.read(16)
        file.seek(max(file.seek(0, os.SEEK_END) - len(MAGIC), 0))
        if file.read() == MAGIC:
            return read_single_file(path)
        if start.startswith(b"\x89HDF"):
            return read_keras(path, zipped=False)
        if start.startswith((b"PK\3\4", b"PK\5\6")):
            try:
                with zipfile.ZipFile(file) as archive:
                    members = archive.namelist()
            except zipfile.BadZipFile:
                raise Malformed("it is a zip archive that is cut short or corrupted") from None
            if "config.json" in members:
                return read_keras(path, zipped=True)
            if all(member.endswith(".npy") for member in members):
                return read_npz(path)
            if any(member.endswith(".pkl") for member in members):
                raise Malformed(_PICKLE)
        elif start[8:9] == b"{":
            return read_safetensors(path)
        elif start.startswith(b"\x80"):
            raise Malformed(_PICKLE)
        elif start.startswith(b"model_checkpoint"):
            return read_tensors(_latest(*os.path.split(path)))
        raise Malformed(
            "it is not a TensorFlow checkpoint, nor an .h5, .keras, .npz or safetensors file"
        )


def _in_folder(folder: str) -> str:
    if os.path.isfile(os.path.join(folder, "checkpoint")):
        return _latest(folder, "checkpoint")
    saved_model = os.path.join(folder, "variables", "variables.index")
    if os.path.isfile(saved_model):
        return saved_model
    found = _candidates(folder)
    if len(found) == 1:
        return os.path.join(folder, found[0])
    reason = _listed("it holds several checkpoints, so name one: ", found)
    raise UnreadableFile(folder, reason or "it holds no checkpoint")


def _latest(folder: str, state_file: str) -> str:
    stated = read_state(folder, state_file).latest
    # The state file often has absolute paths, which are wrong once the folder is copied.
    beside = os.path.join(folder, re.split(r"[/\\]", stated)[-1])
    for prefix in (beside, os.path.join(folder, stated)):
        if os.path.isfile(prefix + ".index"):
            return prefix
    if os.path.isfile(beside) and os.path.basename(beside) != state_file:
        return beside
    raise UnreadableFile(beside + ".index", f"the file '{state_file}' names it, but it is gone")


def _candidates(folder: str) -> list[str]:
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return sorted(name.removesuffix(".index") for name in names if name.endswith(_ENDINGS))


def _listed(opening: str, names: list[str]) -> str:
    return opening + ", ".join(names) if names else ""
