"""A parsed source file, and positions in it."""

from __future__ import annotations

import ast
import os
from bisect import bisect_right
from collections.abc import Sequence
from importlib.util import decode_source
from typing import NamedTuple

from dryfit.source.parsing import Omissions, Unreadable, divides_truly, parse, unix_lines

__all__ = ["Position", "Source", "Unreadable", "parse_buffer", "parse_source", "read_source"]

LARGEST_FILE = 64 << 20


class Position(NamedTuple):
    """Lines and columns start at 1, and count characters. In a notebook, lines count within `cell`."""

    cell: int | None
    line: int
    column: int
    end_line: int
    end_column: int


class Source:
    """A notebook is its cells one after another; `cells` holds how many lines precede each."""

    def __init__(
        self,
        path: str,
        text: str,
        tree: ast.Module,
        python2: bool = False,
        cells: Sequence[int] = (),
        notes: Sequence[str] = (),
    ) -> None:
        self.path = path
        self.lines = text.split("\n")
        self.tree = tree
        # Whether `/` divides integers as Python 2 does.
        self.python2 = python2 and not divides_truly(text)
        self.cells = cells
        self.notes = list(notes)
        self.content = b""
        # Where half-typed statements were left out, the code that is followed.
        self.repaired = b""
        self.has_directives = "dryfit:" in text
        if self.has_directives or "jaxtyping" in text:
            self._mark_stated_shapes(text)

    def _mark_stated_shapes(self, text: str) -> None:
        from dryfit.source.stated import mark_annotations, mark_comments

        for line, fault in mark_comments(self.tree, text):
            cell, number = self.cell_and_line(line)
            where = f"line {number}" if cell is None else f"line {number} of cell {cell}"
            self.notes.append(f"the shape comment on {where} is not used: {fault}")
        if "jaxtyping" in text:
            mark_annotations(self.tree)

    def cell_and_line(self, line: int) -> tuple[int | None, int]:
        """Where a line of the whole text is, as `position` counts."""
        cell = bisect_right(self.cells, line - 1) if self.cells else None
        return cell, line - (self.cells[cell - 1] if cell else 0)

    def position(self, node: ast.expr | ast.stmt | ast.arg) -> Position:
        first, last = node.lineno, node.end_lineno or node.lineno
        cell, line = self.cell_and_line(first)
        start = self._column(first, node.col_offset)
        end = self._column(last, node.end_col_offset or 0)
        return Position(cell, line, start, line + last - first, end)

    def line(self, cell: int | None, number: int) -> str:
        """The text of a line, as `position` counts them."""
        number += self.cells[cell - 1] if cell else 0
        return self.lines[number - 1] if 0 < number <= len(self.lines) else ""

    def text_of(self, node: ast.expr | ast.stmt) -> str:
        """The node's text as it is written."""
        at = self.position(node)
        lines = [self.line(at.cell, number) for number in range(at.line, at.end_line + 1)]
        lines[-1] = lines[-1][: at.end_column - 1]
        lines[0] = lines[0][at.column - 1 :]
        return "\n".join(lines)

    def snippet(self, node: ast.expr | ast.stmt) -> str:
        """The node's text on one line."""
        return " ".join(self.text_of(node).split())

    def _column(self, line: int, offset: int) -> int:
        text = self.line(None, line)
        if text.isascii():
            return min(offset, len(text)) + 1
        return len(text.encode(errors="replace")[:offset].decode(errors="ignore")) + 1


def read_source(path: str) -> Source:
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            raise Unreadable("it is not a regular file")
        with open(path, "rb") as file:
            return parse_source(path, file.read(LARGEST_FILE + 1))
    except FileNotFoundError:
        raise Unreadable("there is no such file") from None
    except OSError as error:
        raise Unreadable((error.strerror or str(error)).lower()) from None


def parse_source(path: str, content: bytes) -> Source:
    if len(content) > LARGEST_FILE:
        raise Unreadable(f"it is larger than {LARGEST_FILE >> 20} MiB")
    text = _decoded(content)
    # Standard input has no name to go by, and Kaggle's downloads have another suffix.
    if path.lower().endswith(".ipynb") or (text.lstrip()[:1] == "{" and '"cell_type"' in text):
        from dryfit.source.notebooks import parse_notebook

        source = Source(path, *parse_notebook(text))
    else:
        source = Source(path, text, *parse(text))
    source.content = content
    return source


def parse_buffer(path: str, text: str) -> Source:
    """A script as an editor holds it. Statements that are half typed are left out, with a note."""
    text, omitted = unix_lines(text), Omissions()
    source = Source(path, text, *parse(text, omitted))
    source.notes += omitted.reasons
    source.repaired = omitted.code
    if not omitted.reasons:
        # The mark keeps a coding line from being applied to text that is already decoded.
        source.content = text.encode("utf-8-sig", errors="replace")
    return source


def _decoded(content: bytes) -> str:
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        return unix_lines(content.decode("utf-16", errors="replace"))
    if b"\0" in content:
        raise Unreadable("it is not text")
    try:
        return decode_source(content)
    except (SyntaxError, UnicodeError, LookupError):
        # Stray bytes are nearly always in comments and strings, where they change no shape.
        return unix_lines(content.decode("utf-8-sig", errors="replace"))
