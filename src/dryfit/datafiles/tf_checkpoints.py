"""TensorFlow's checkpoints: the `.index` table, the object graph and the state file."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from dryfit.datafiles.protobuf import Message, varint
from dryfit.datafiles.reading import Malformed, UnreadableFile, opened, read_span, read_whole

OBJECT_GRAPH = "_CHECKPOINTABLE_OBJECT_GRAPH"

MAGIC = (0xDB4775248B80FB57).to_bytes(8, "little")
_FOOTER, _TRAILER = 48, 5
_MOST_BYTES = 32 << 20
_MOST_STATE_BYTES = 1 << 20
_LONGEST_KEY = 4096
DTYPES = {
    1: "float32", 2: "float64", 3: "int32", 4: "uint8", 5: "int16", 6: "int8", 7: "string",
    8: "complex64", 9: "int64", 10: "bool", 14: "bfloat16", 17: "uint16", 18: "complex128",
    19: "float16", 22: "uint32", 23: "uint64",
}  # fmt: skip
_STATE_LINE = re.compile(
    rb'^\s*(model_checkpoint_path|all_model_checkpoint_paths)\s*:\s*"(.*)"', re.M
)

# Where a slice lies in its variable: for each axis a start and a length, or `None` for all of it.
Extents = tuple[tuple[int, int | None], ...]
Checksum = Callable[[bytes], int]


class Entry(NamedTuple):
    """One stored tensor: `size` bytes from `offset` in the data file numbered `shard`.

    A partitioned variable has no bytes of its own. Each of its `slices` has.
    """

    dtype: str | None
    shape: tuple[int, ...]
    shard: int
    offset: int
    size: int
    checksum: int
    slices: tuple[tuple[Extents, Entry], ...] = ()


class Index(NamedTuple):
    prefix: str
    shards: int
    little_endian: bool
    entries: dict[str, Entry]

    def data_path(self, shard: int) -> str:
        return f"{self.prefix}.data-{shard:05d}-of-{self.shards:05d}"


class ObjectNode(NamedTuple):
    """An object of a version-2 checkpoint. A variable has its entry's `key` and its `name`."""

    children: dict[str, int]
    key: str | None
    name: str = ""


class State(NamedTuple):
    """The prefixes that a folder's state file lists, as it spells them."""

    latest: str
    kept: tuple[str, ...]


def read_index(prefix: str) -> Index:
    """The table of the checkpoint that is saved under a prefix, such as "run/model.ckpt-200"."""
    with opened(prefix + ".index") as file:
        records = dict(table_records(read_whole(file, _MOST_BYTES), masked_checksum))
        if b"" not in records:
            raise Malformed("it has no header")
        header = Message(records[b""])
        entries = {
            key.decode("utf-8", "replace"): _entry(key, records)
            for key in records
            if key and key[0] != 0
        }
    return Index(prefix, header.number(1), header.number(2) == 0, entries)


def read_objects(index: Index) -> list[ObjectNode] | None:
    """The objects, the root first; `None` for a checkpoint that knows variables only by name."""
    entry = index.entries.get(OBJECT_GRAPH)
    if entry is None:
        return None
    with opened(index.data_path(entry.shard)) as file:
        data = read_span(file, entry.offset, entry.size, _MOST_BYTES)
        length, start = varint(data, 0)
        start += 4  # the checksum of the length
        if start + length != len(data):
            raise Malformed("its object graph is damaged")
        nodes = [_object(node) for node in Message(data[start:]).messages(1)]
        links = [child for node in nodes for child in node.children.values()]
        keys = {node.key for node in nodes if node.key is not None}
        if not nodes or any(not 0 <= n < len(nodes) for n in links) or keys - index.entries.keys():
            raise Malformed("its object graph is damaged")
    return nodes


def read_state(folder: str, name: str = "checkpoint") -> State:
    path = os.path.join(folder, name)
    with opened(path) as file:
        lines = _STATE_LINE.findall(read_whole(file, _MOST_STATE_BYTES))
        found = [(key, codecs.escape_decode(text)[0].decode()) for key, text in lines]
    latest = [prefix for key, prefix in found if key == b"model_checkpoint_path"]
    if not latest:
        raise UnreadableFile(path, "it names no checkpoint")
    return State(latest[-1], tuple([p for key, p in found if key != b"model_checkpoint_path"]))


def table_records(table: bytes, checksum: Checksum) -> Iterator[tuple[bytes, bytes]]:
    """The keys and values of a LevelDB table."""
    if len(table) < _FOOTER or not table.endswith(MAGIC):
        raise Malformed("it is not a checkpoint index, or is cut short")
    footer = table[-_FOOTER:]
    _, position = _handle(footer, 0)
    directory, _ = _handle(footer, position)
    end = 0
    for _, handle in _block(table, directory, checksum):
        span, _ = _handle(handle, 0)
        # Blocks that overlapped would let a small file stand for any number of records.
        if span.start < end:
            raise Malformed("its blocks overlap")
        end = span.stop
        yield from _block(table, span, checksum)


def _handle(data: bytes, position: int) -> tuple[range, int]:
    offset, position = varint(data, position)
    size, position = varint(data, position)
    return range(offset, offset + size), position


def _block(table: bytes, span: range, checksum: Checksum) -> Iterator[tuple[bytes, bytes]]:
    if span.stop + _TRAILER > len(table) or span.stop - span.start < 4:
        raise Malformed("it is cut short")
    if table[span.stop] != 0:
        raise Malformed("it is compressed with Snappy, which dryfit does not read")
    stated = int.from_bytes(table[span.stop + 1 : span.stop + _TRAILER], "little")
    if checksum(table[span.start : span.stop + 1]) != stated:
        raise Malformed("a checksum in it is wrong")
    restarts = int.from_bytes(table[span.stop - 4 : span.stop], "little")
    block = table[span.start : max(span.stop - 4 * (restarts + 1), span.start)]
    key, position = b"", 0
    while position < len(block):
        shared, position = varint(block, position)
        own, position = varint(block, position)
        size, position = varint(block, position)
        start = position + own
        if shared > len(key) or shared + own > _LONGEST_KEY or start + size > len(block):
            raise Malformed("a record in it is damaged")
        key, position = key[:shared] + block[position:start], start + size
        yield key, block[start:position]


def masked_checksum(data: bytes) -> int:
    """CRC-32C, rotated and offset as checkpoints store it. The standard library has only CRC-32."""
    table = list(range(256))
    for _ in range(8):
        table = [value >> 1 ^ 0x82F63B78 * (value & 1) for value in table]
    value = 0xFFFFFFFF
    for byte in data:
        value = table[(value ^ byte) & 0xFF] ^ value >> 8
    return masked(value ^ 0xFFFFFFFF)


def masked(value: int) -> int:
    return ((value >> 15 | value << 17) + 0xA282EAD8) & 0xFFFFFFFF


def _entry(key: bytes, records: dict[bytes, bytes]) -> Entry:
    message = Message(records[key])
    slices = []
    for piece in message.messages(7):
        bounds = [(extent.number(1), extent.number(2, -1)) for extent in piece.messages(1)]
        record = records.get(_slice_key(key, bounds))
        if record is None:
            raise Malformed("a slice of a partitioned variable is missing")
        extents = tuple([(start, None if length < 0 else length) for start, length in bounds])
        slices.append((extents, _whole_entry(Message(record))))
    return _whole_entry(message)._replace(slices=tuple(slices))


def _whole_entry(message: Message) -> Entry:
    shape = tuple([axis.number(1) for axis in message.message(2).messages(2)])
    place = [message.number(field) for field in (3, 4, 5)]
    if min([*shape, *place]) < 0:
        raise Malformed("a size in it is negative")
    return Entry(
        DTYPES.get(message.number(1)), shape, place[0], place[1], place[2], message.number(6)
    )


def _slice_key(name: bytes, bounds: list[tuple[int, int]]) -> bytes:
    """A slice's key: its variable's name and its bounds, in an encoding that keeps their order."""
    rank = len(bounds).to_bytes((len(bounds).bit_length() + 7) // 8)
    numbers = b"".join([_ordered(number) for pair in bounds for number in pair])
    return b"\0" + name + b"\0\1" + bytes([len(rank)]) + rank + numbers


def _ordered(number: int) -> bytes:
    """As many leading ones as there are bytes, then the number; a negative one is inverted."""
    if number < 0:
        return bytes([byte ^ 0xFF for byte in _ordered(~number)])
    width = number.bit_length() // 7 + 1
    return (((1 << width) - 1) << (7 * width) | number).to_bytes(width)


def _object(node: Message) -> ObjectNode:
    children = {child.text(2): child.number(1) for child in node.messages(1)}
    for part in node.messages(2):
        if part.text(1) == "VARIABLE_VALUE":
            return ObjectNode(children, part.text(3), part.text(2))
    return ObjectNode(children, None)
