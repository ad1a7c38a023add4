"""Changing spans of a file's bytes, keeping its encoding, line ends and all else."""

from __future__ import annotations

import codecs
import io
import json
import re
import tokenize
from collections.abc import Iterator, Sequence

from dryfit.source.files import Position

Change = tuple[Position, str]

_LINE_END = re.compile(r"\r\n|\r|\n")
_SEPARATORS = re.compile(r"[\s,:]*")
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def split_encoding(content: bytes) -> tuple[bytes, str, str]:
    """The byte-order mark, the text after it, and its encoding. Stray bytes survive a round trip."""
    mark = next((mark for mark in _MARKS if content.startswith(mark)), b"")
    try:
        encoding = _MARKS.get(mark) or tokenize.detect_encoding(io.BytesIO(content).readline)[0]
        return mark, content[len(mark) :].decode(encoding, "surrogateescape"), encoding
    except (SyntaxError, LookupError, UnicodeError):
        return b"", content.decode("utf-8", "surrogateescape"), "utf-8"


def edited(content: bytes, changes: Sequence[Change]) -> bytes:
    """The content with changes that do not overlap. Those with a cell are in a notebook."""
    mark, text, encoding = split_encoding(content)
    if all(position.cell is None for position, _ in changes):
        text = _edited_text(text, changes)
    else:
        for cell, start, end in reversed(list(_cell_sources(text))):
            if own := [change for change in changes if change[0].cell == cell]:
                text = text[:start] + _edited_cell(text[start:end], own) + text[end:]
    return mark + text.encode(encoding, "surrogateescape")


def _edited_text(text: str, changes: Sequence[Change]) -> str:
    starts = [0, *[end.end() for end in _LINE_END.finditer(text)]]
    line_end = match[0] if (match := _LINE_END.search(text)) else "\n"
    for at, new in sorted(changes, key=lambda change: change[0][1:], reverse=True):
        start = starts[at.line - 1] + at.column - 1
        end = starts[at.end_line - 1] + at.end_column - 1
        text = text[:start] + new.replace("\n", line_end) + text[end:]
    return text


def _edited_cell(written: str, changes: Sequence[Change]) -> str:
    """A cell's source, written as its JSON was: one string, or a list of lines with the same spacing."""
    source = json.loads(written)
    text = _edited_text("".join(source), changes)
    escaped = written.isascii()
    if isinstance(source, str):
        return json.dumps(text, ensure_ascii=escaped)
    opening, closing = written[: written.index('"')], written[written.rindex('"') + 1 :]
    lines = [json.dumps(line, ensure_ascii=escaped) for line in re.findall(r".*\n|.+", text)]
    return opening + ("," + (opening[1:] or " ")).join(lines) + closing


def _members(text: str, start: int) -> Iterator[tuple[int, int]]:
    """The span of each item of a JSON array, or of each key and value of an object."""
    decode = json.JSONDecoder().raw_decode
    end = start + 1
    while (gap := _SEPARATORS.match(text, end)) and text[gap.end()] not in "]}":
        end = decode(text, gap.end())[1]
        yield gap.end(), end


def _fields(text: str, start: int) -> dict[str, tuple[int, int]]:
    spans = list(_members(text, start))
    return {
        json.loads(text[a:b]): value for (a, b), value in zip(spans[::2], spans[1::2], strict=True)
    }


def _cell_sources(text: str) -> Iterator[tuple[int, int, int]]:
    notebook = _fields(text, text.index("{"))
    if "cells" not in notebook:
        notebook = _fields(text, next(_members(text, notebook["worksheets"][0]))[0])
    for number, (start, _) in enumerate(_members(text, notebook["cells"][0]), 1):
        cell = _fields(text, start)
        if span := cell.get("source") or cell.get("input"):
            yield number, *span
