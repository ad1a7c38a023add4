"""The shapes of stored arrays, from the headers of `.npy` and `.npz` files."""

from __future__ import annotations

import ast
import re
from typing import IO, NamedTuple

from dryfit.datafiles.reading import Malformed, opened

_MAGIC = b"\x93NUMPY"
_MOST_HEADER_BYTES = 10_000
_MOST_MEMBERS = 1000
_TYPE_CODE = re.compile(r"[<>|=]?([A-Za-z])(\d*).*")
_NUMBERS = {"f": "float", "i": "int", "u": "uint", "c": "complex"}
_OTHERS = {"b": "bool", "O": "object", "U": "string", "S": "string"}


class StoredArray(NamedTuple):
    shape: tuple[int, ...]
    dtype: str


def read_numpy_file(path: str) -> StoredArray | dict[str, StoredArray]:
    """One array, or those of an archive by name."""
    with opened(path) as file:
        is_archive = file.read(2) == b"PK"
        file.seek(0)
        try:
            return _read_archive(file) if is_archive else _read_header(file)
        except Malformed:
            raise
        except Exception as error:
            # The parser, zipfile and zlib have no common exception for damage.
            raise Malformed("it is damaged") from error


def _read_archive(file: IO[bytes]) -> dict[str, StoredArray]:
    import zipfile

    found = {}
    with zipfile.ZipFile(file) as archive:
        if len(archive.infolist()) > _MOST_MEMBERS:
            raise Malformed("it holds too many arrays")
        for member in archive.infolist():
            # zipfile does not bound the output of the other decompressors.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise Malformed("it is compressed in an unusual way")
            with archive.open(member) as content:
                found[member.filename.removesuffix(".npy")] = _read_header(content)
    return found


def _read_header(file: IO[bytes]) -> StoredArray:
    start = file.read(len(_MAGIC) + 2)
    if not start.startswith(_MAGIC):
        raise Malformed("it is not a NumPy array")
    length = int.from_bytes(file.read(2 if start[-2] == 1 else 4), "little")
    if length > _MOST_HEADER_BYTES:
        raise Malformed("its header is too long")
    # Python 2 wrote sizes as long integers.
    header = ast.literal_eval(re.sub(r"(?<=\d)L\b", "", file.read(length).decode("latin-1")))
    shape, code = header["shape"], header["descr"]
    if not isinstance(shape, tuple) or any(type(size) is not int or size < 0 for size in shape):
        raise Malformed("its header is damaged")
    match = _TYPE_CODE.fullmatch(code) if isinstance(code, str) else None
    if match is None or match[1] == "V":
        raise Malformed("it holds records, which dryfit does not follow")
    if match[1] in _NUMBERS:
        return StoredArray(shape, f"{_NUMBERS[match[1]]}{8 * int(match[2])}")
    return StoredArray(shape, _OTHERS.get(match[1], ""))
