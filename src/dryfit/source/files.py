"""A parsed source file, and positions in it."""

from __future__ import annotations

import ast
import warnings
from importlib.util import decode_source
from typing import NamedTuple


class Unreadable(Exception):
    """A file cannot be read or parsed. The message says why, for the user."""


class Position(NamedTuple):
    """Lines and columns start at 1, and count characters. In a notebook, lines count within `cell`."""

    cell: int | None
    line: int
    column: int
    end_line: int
    end_column: int


class Source:
    def __init__(self, path: str, text: str, tree: ast.Module, python2: bool = False) -> None:
        self.path = path
        self.lines = text.split("\n")
        self.tree = tree
        self.python2 = python2

    def position(self, node: ast.expr | ast.stmt) -> Position:
        end_line = node.end_lineno or node.lineno
        start = self._column(node.lineno, node.col_offset)
        return Position(
            None, node.lineno, start, end_line, self._column(end_line, node.end_col_offset or 0)
        )

    def line(self, cell: int | None, number: int) -> str:
        """The text of a line, as `position` counts them."""
        return self.lines[number - 1] if 0 < number <= len(self.lines) else ""

    def snippet(self, node: ast.expr | ast.stmt) -> str:
        """The node's text on one line."""
        at = self.position(node)
        lines = [self.line(at.cell, number) for number in range(at.line, at.end_line + 1)]
        lines[-1] = lines[-1][: at.end_column - 1]
        lines[0] = lines[0][at.column - 1 :]
        return " ".join(" ".join(lines).split())

    def _column(self, line: int, offset: int) -> int:
        return len(self.line(None, line).encode()[:offset].decode(errors="ignore")) + 1


def read_source(path: str) -> Source:
    try:
        with open(path, "rb") as file:
            return parse_source(path, file.read())
    except OSError as error:
        raise Unreadable(error.strerror or str(error)) from None


def parse_source(path: str, content: bytes) -> Source:
    try:
        text = decode_source(content)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return Source(path, text, ast.parse(text))
    except SyntaxError as error:
        raise Unreadable(f"syntax error on line {error.lineno}: {error.msg}") from None
    except (ValueError, RecursionError) as error:
        raise Unreadable(str(error)) from None
