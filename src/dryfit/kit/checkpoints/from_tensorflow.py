"""The tensors of a TensorFlow checkpoint, read without TensorFlow."""

from __future__ import annotations

import math
import os
import re
from functools import partial

import numpy as np

from dryfit.datafiles.protobuf import Message
from dryfit.datafiles.reading import Malformed, opened, read_span
from dryfit.datafiles.tf_checkpoints import (
    DTYPES,
    OBJECT_GRAPH,
    Entry,
    Extents,
    Index,
    read_index,
    read_objects,
    table_records,
)
from dryfit.kit.checkpoints.checksums import masked_checksum
from dryfit.kit.checkpoints.stored import Array, Stored, dtype_named, plain

# From here on, an object path tells where Keras keeps a layer and not what the user called it.
_INTERNAL = re.compile(
    r"(^|/)(layer(_with_weights)?-\d+|_functional|_operations\w*|_layers"
    r"|(\w+/)?_trainable_variables|(trainable_)?variables)/"
)
_PACKED_FIELDS = {"float32": 5, "float64": 6}


def read_bundle(prefix: str) -> list[Stored]:
    """A checkpoint made of an `.index` and `.data` files."""
    index = read_index(prefix)
    _require_whole(index)
    variables = {node.key: node.name for node in read_objects(index) or ()}
    return [
        Stored(_names(key, variables.get(key, "")), entry.shape, partial(_read, index, key, entry))
        for key, entry in index.entries.items()
        if key != OBJECT_GRAPH and entry.dtype != "string"
    ]


def _names(key: str, variable: str) -> tuple[str, ...]:
    path = plain(key)
    if "/" not in variable or ".OPTIMIZER_SLOT" in path:
        return (path,)
    if internal := _INTERNAL.search(path):
        return f"{path[: internal.start()]}/{variable}".lstrip("/"), path, variable
    return path, variable


def _require_whole(index: Index) -> None:
    ends: dict[int, int] = {}
    for entry in index.entries.values():
        for part in [part for _, part in entry.slices] or [entry]:
            ends[part.shard] = max(ends.get(part.shard, 0), part.offset + part.size)
    for shard, end in ends.items():
        with opened(index.data_path(shard)) as file:
            if (size := file.seek(0, os.SEEK_END)) < end:
                raise Malformed(f"it is cut short: it has {size:,} of {end:,} bytes")


def _read(index: Index, key: str, entry: Entry) -> Array:
    if entry.slices:
        parts = [(extents, _read(index, key, part)) for extents, part in entry.slices]
        with opened(index.prefix + ".index"):
            return _assemble(key, entry.shape, parts)
    with opened(index.data_path(entry.shard)) as file:
        if entry.dtype is None:
            raise Malformed(f"{key} is not an array of plain numbers")
        data = read_span(file, entry.offset, entry.size, entry.size)
        if masked_checksum(data) != entry.checksum:
            raise Malformed(f"it is corrupted: the checksum of {key} is wrong")
        value = np.frombuffer(data, dtype_named(entry.dtype)).reshape(entry.shape)
    return value if index.little_endian == np.little_endian else value.byteswap()


def _assemble(key: str, shape: tuple[int, ...], parts: list[tuple[Extents, Array]]) -> Array:
    if not parts or sum(part.size for _, part in parts) != math.prod(shape):
        raise Malformed(f"it holds only a part of {key}")
    whole = np.zeros(shape, parts[0][1].dtype)
    for extents, part in parts:
        place = tuple(slice(start, None if n is None else start + n) for start, n in extents)
        whole[place] = part.reshape(whole[place].shape)
    return whole


def read_single_file(path: str) -> list[Stored]:
    """The older format, in which slim's pretrained models come: one table that holds the values."""
    with opened(path) as file:
        records = dict(table_records(file.read(), masked_checksum))
        listed = Message(records.pop(b"", b"")).message(1).messages(1)
        pieces: dict[str, list[Message]] = {}
        while records:
            piece = Message(records.popitem()[1]).message(2)
            pieces.setdefault(piece.text(1), []).append(piece)

    def read(name: str, shape: tuple[int, ...], dtype: str | None) -> Array:
        with opened(path):
            if dtype is None or dtype not in _PACKED_FIELDS:
                raise Malformed(f"{name} is {dtype}, and only floats are read from this format")
            parts = []
            for piece in pieces.get(name, ()):
                bounds = piece.message(2).messages(1)
                extents = tuple((axis.number(1), axis.number(2) or None) for axis in bounds)
                data = b"".join(piece.message(3).strings(_PACKED_FIELDS[dtype]))
                parts.append((extents, np.frombuffer(data, dtype)))
            return _assemble(name, shape, parts)

    tensors = []
    for tensor in listed:
        name, dtype = tensor.text(1), DTYPES.get(tensor.number(3))
        shape = tuple(axis.number(1) for axis in tensor.message(2).messages(2))
        tensors.append(Stored((name,), shape, partial(read, name, shape, dtype)))
    return tensors
