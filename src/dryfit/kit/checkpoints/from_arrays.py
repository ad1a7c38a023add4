"""The tensors of an `.npz` or safetensors file."""

from __future__ import annotations

import json
import os
import zipfile
import zlib
from functools import partial

import numpy as np

from dryfit.datafiles.reading import Malformed, opened, read_span
from dryfit.kit.checkpoints.stored import Array, Stored, dtype_named, plain

_MOST_HEADER_BYTES = 100_000_000
_SAFETENSORS_DTYPES = {
    "F64": "float64", "F32": "float32", "F16": "float16", "BF16": "bfloat16", "BOOL": "bool",
    "I64": "int64", "I32": "int32", "I16": "int16", "I8": "int8", "C64": "complex64",
    "U64": "uint64", "U32": "uint32", "U16": "uint16", "U8": "uint8",
    "F8_E4M3": "float8_e4m3fn", "F8_E5M2": "float8_e5m2",
}  # fmt: skip


def read_npz(path: str) -> list[Stored]:
    tensors = []
    with opened(path) as file, np.load(file, allow_pickle=False) as archive:
        for name in archive.files:
            try:
                value = np.asarray(archive[name])
            except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
                if "allow_pickle" in str(error):
                    raise Malformed(f"its {name} is a pickle, which could run any code") from None
                raise Malformed(f"its {name} is corrupted ({error})") from error
            tensors.append(Stored((plain(name),), value.shape, value.view, portable=True))
    return tensors


def read_safetensors(path: str) -> list[Stored]:
    """The safetensors package cannot give bfloat16 or 8-bit floats to NumPy, so it is not used."""
    tensors = []
    with opened(path) as file:
        length = int.from_bytes(file.read(8), "little")
        header = json.loads(read_span(file, 8, length, _MOST_HEADER_BYTES))
        header.pop("__metadata__", None)
        available = file.seek(0, os.SEEK_END) - 8 - length
        for name, entry in header.items():
            try:
                shape, dtype = tuple(map(int, entry["shape"])), str(entry["dtype"])
                start, end = map(int, entry["data_offsets"])
            except (KeyError, TypeError):
                raise Malformed("it is not a safetensors file, or its header is damaged") from None
            if not 0 <= start <= end <= available:
                raise Malformed("it is cut short")
            read = partial(_read, path, 8 + length + start, end - start, dtype, shape)
            tensors.append(Stored((plain(name),), shape, read, portable=True))
    return tensors


def _read(path: str, offset: int, size: int, dtype: str, shape: tuple[int, ...]) -> Array:
    with opened(path) as file:
        if dtype not in _SAFETENSORS_DTYPES:
            raise Malformed(f"it holds the type {dtype}, which dryfit does not read")
        data = read_span(file, offset, size, size)
        return np.frombuffer(data, dtype_named(_SAFETENSORS_DTYPES[dtype])).reshape(shape)
