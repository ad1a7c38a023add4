"""The wire format of protocol buffers, as far as checkpoints need it."""

from __future__ import annotations

from dryfit.datafiles.reading import Malformed

_VARINT, _DELIMITED = 0, 2
_FIXED_WIDTHS = {1: 8, 5: 4}


def varint(data: bytes, position: int) -> tuple[int, int]:
    """The unsigned integer at a position, and the position after it."""
    value = 0
    for index, byte in enumerate(data[position : position + 10]):
        value |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return value, position + index + 1
    raise Malformed("a number in it is damaged")


class Message:
    """A message's fields by number. An absent field has the format's default: zero, or empty."""

    def __init__(self, data: bytes) -> None:
        self._numbers: dict[int, int] = {}
        self._strings: dict[int, list[bytes]] = {}
        position = 0
        while position < len(data):
            tag, position = varint(data, position)
            field, form = tag >> 3, tag & 7
            if form == _VARINT:
                self._numbers[field], position = varint(data, position)
            elif form == _DELIMITED:
                size, start = varint(data, position)
                position = start + size
                self._strings.setdefault(field, []).append(data[start:position])
            elif form in _FIXED_WIDTHS:
                start, position = position, position + _FIXED_WIDTHS[form]
                self._numbers[field] = int.from_bytes(data[start:position], "little")
            else:
                raise Malformed("a record in it is damaged")
        if position > len(data):
            raise Malformed("a record in it is cut short")

    def number(self, field: int, default: int = 0) -> int:
        value = self._numbers.get(field, default)
        return value - (1 << 64) if value >= 1 << 63 else value

    def text(self, field: int) -> str:
        return self._strings.get(field, [b""])[-1].decode("utf-8", "replace")

    def message(self, field: int) -> Message:
        return Message(self._strings.get(field, [b""])[-1])

    def strings(self, field: int) -> list[bytes]:
        return self._strings.get(field, [])

    def messages(self, field: int) -> list[Message]:
        return [Message(data) for data in self.strings(field)]
