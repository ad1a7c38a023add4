"""Keras's files: `.h5` of versions 1 and 2, `.weights.h5`, and the `.keras` archive."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from dryfit.datafiles.reading import Malformed, UnreadableFile, opened

# Reading the headers of a sound file takes a fraction of a second.
_MOST_SECONDS = 60
_READING = threading.Lock()


class Weight(NamedTuple):
    """`path` is the dataset's, inside the HDF5 file."""

    path: str
    shape: tuple[int, ...]
    dtype: str


class StoredLayer(NamedTuple):
    name: str
    weights: tuple[Weight, ...]


class KerasFile(NamedTuple):
    """What a file says of a model, without the values.

    A `legacy` file keys its layers by name, in the model's order. The others key them by their
    paths, such as "layers/dense_1". The key "" holds the model's own weights.
    `config` is the architecture, with "compile_config", if the file holds a whole model.
    """

    legacy: bool
    layers: dict[str, StoredLayer]
    config: dict[str, Any] | None
    keras_version: str


def read_keras_file(path: str) -> KerasFile:
    """Raises `UnreadableFile` for a file that is absent, damaged or of another kind."""
    with opened(path) as file:
        status = os.fstat(file.fileno())
        with _READING:
            found = json.loads(_parsed(os.path.abspath(path), status.st_size, status.st_mtime_ns))
        if isinstance(found, str):
            raise Malformed(found)
    legacy, stored, config, version = found
    layers = {
        key: StoredLayer(
            name, tuple([Weight(at, tuple(shape), dtype) for at, shape, dtype in weights])
        )
        for key, (name, weights) in stored.items()
    }
    return KerasFile(legacy, layers, config, version)


def read_ahead(path: str) -> None:
    """Begin to read a file that will probably be needed: starting HDF5 takes as long as a check."""

    def read() -> None:
        with suppress(UnreadableFile):
            read_keras_file(path)

    threading.Thread(target=read, daemon=True).start()


@lru_cache(maxsize=16)
def _parsed(path: str, *version: int) -> bytes:
    """The HDF5 library can crash or hang on a damaged file, so it runs in a process of its own."""
    # -P keeps the checked project's modules from being imported in place of h5py's.
    command = [sys.executable, "-P", "-m", "dryfit.datafiles.keras_hdf5", path]
    variables = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    try:
        return subprocess.run(
            command, env=variables, capture_output=True, check=True, timeout=_MOST_SECONDS
        ).stdout
    except subprocess.SubprocessError:
        raise Malformed("the HDF5 library failed on it, so it is probably damaged") from None
