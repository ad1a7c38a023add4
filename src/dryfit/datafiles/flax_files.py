"""The names, shapes and dtypes in Flax's msgpack checkpoints.

The msgpack library loads each array's bytes in order to pass them, so this reader seeks past them.
"""

from __future__ import annotations

import os
from typing import BinaryIO

from dryfit.datafiles.arrays import StoredArray
from dryfit.datafiles.reading import Malformed, opened

_MOST_NODES = 200_000
_MOST_AXES = 64
_DEEPEST = 40
_LONGEST_NAME = 4096
_ARRAY_CODES = (1, 3)
_CONSTANTS = {0xC0: None, 0xC2: False, 0xC3: True}
# What each of the other leading bytes begins, and the width of the number that follows it.
_FORMS = {
    0xC4: ("bytes", 1), 0xC5: ("bytes", 2), 0xC6: ("bytes", 4),
    0xC7: ("extension", 1), 0xC8: ("extension", 2), 0xC9: ("extension", 4),
    0xCA: ("float", 4), 0xCB: ("float", 8),
    0xCC: ("unsigned", 1), 0xCD: ("unsigned", 2), 0xCE: ("unsigned", 4), 0xCF: ("unsigned", 8),
    0xD0: ("signed", 1), 0xD1: ("signed", 2), 0xD2: ("signed", 4), 0xD3: ("signed", 8),
    0xD9: ("text", 1), 0xDA: ("text", 2), 0xDB: ("text", 4),
    0xDC: ("list", 2), 0xDD: ("list", 4), 0xDE: ("map", 2), 0xDF: ("map", 4),
}  # fmt: skip
_NOT_FLAX = "it is not a Flax checkpoint"


class _Reader:
    def __init__(self, file: BinaryIO) -> None:
        self.file, self.left = file, _MOST_NODES
        self.size = file.seek(0, os.SEEK_END)
        file.seek(0)

    def take(self, count: int, most: int = 8) -> bytes:
        """At most `most` of the next bytes. The rest are passed over."""
        end = self.file.tell() + count
        if end > self.size:
            raise Malformed("it is cut short")
        data = self.file.read(min(count, most))
        self.file.seek(end)
        return data

    def header(self, lead: int) -> tuple[str, int]:
        if lead < 0x80 or lead >= 0xE0:
            return "signed", lead if lead < 0x80 else lead - 0x100
        if lead < 0xC0:
            return (
                ("text", lead & 31) if lead >= 0xA0 else (("map", "list")[lead >= 0x90], lead & 15)
            )
        if 0xD4 <= lead <= 0xD8:
            return "extension", 1 << (lead - 0xD4)
        if lead not in _FORMS:
            raise Malformed(_NOT_FLAX)
        form, width = _FORMS[lead]
        return form, int.from_bytes(self.take(width), signed=form == "signed")

    def value(self, depth: int = _DEEPEST) -> object:
        """Floats and bytes, which no shape depends on, come as `...`."""
        self.left -= 1
        if self.left < 0 or not depth:
            raise Malformed("it holds too many objects")
        if (lead := self.take(1)[0]) in _CONSTANTS:
            return _CONSTANTS[lead]
        form, number = self.header(lead)
        if form == "map":
            return _unchunked({self.key(): self.value(depth - 1) for _ in range(number)})
        if form == "list":
            return [self.value(depth - 1) for _ in range(number)]
        if form == "text":
            return self.take(number, _LONGEST_NAME).decode(errors="replace")
        if form == "extension" and self.take(1)[0] in _ARRAY_CODES:
            return _array(self.value(depth - 1))
        if form in ("bytes", "extension"):
            self.take(number, 0)
        return number if form.endswith("signed") else ...

    def key(self) -> str:
        return str(self.value(1))


def _array(parts: object) -> StoredArray:
    if isinstance(parts, list) and len(parts) == 3:
        shape, dtype, _ = parts
        if isinstance(shape, list) and len(shape) <= _MOST_AXES and isinstance(dtype, str):
            if all(type(size) is int and size >= 0 for size in shape):
                return StoredArray(tuple(shape), dtype)
    raise Malformed("an array's shape is damaged")


def _unchunked(entries: dict[str, object]) -> object:
    """An array of more than a gigabyte is stored as its shape and flat pieces."""
    if "__msgpack_chunked_array__" not in entries:
        return entries
    shape, chunks = entries.get("shape"), entries.get("chunks")
    first = chunks.get("0") if isinstance(chunks, dict) else None
    sizes = list(shape.values()) if isinstance(shape, dict) else None
    return _array([sizes, first.dtype if isinstance(first, StoredArray) else None, None])


def read_flax_file(path: str) -> dict[str, object] | StoredArray:
    """What was saved: nested dictionaries, with a `StoredArray` for each array."""
    with opened(path) as file:
        reader = _Reader(file)
        found = reader.value()
        if not isinstance(found, (dict, StoredArray)) or file.tell() != reader.size:
            raise Malformed(_NOT_FLAX)
        return found


def read_flax_tensors(path: str) -> dict[str, StoredArray]:
    """Every array of a checkpoint, by the keys that lead to it, joined with slashes."""
    found: dict[str, StoredArray] = {}
    pending: list[tuple[str, object]] = [("", read_flax_file(path))]
    while pending:
        name, thing = pending.pop()
        if isinstance(thing, StoredArray):
            found[name] = thing
        elif isinstance(thing, (dict, list)):
            parts = list(thing.items() if isinstance(thing, dict) else enumerate(thing))
            pending += [(f"{name}/{k}".strip("/")[:_LONGEST_NAME], v) for k, v in reversed(parts)]
    return found
