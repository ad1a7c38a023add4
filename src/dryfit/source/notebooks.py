"""Reading a Jupyter notebook as one program: its code cells in order."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from dryfit.source.magics import PYTHON_MAGICS
from dryfit.source.parsing import Unreadable, parse, unix_lines

# Colab allows comments, such as a form's title, above it.
_CELL_MAGIC = re.compile(r"(?:[ \t]*(?:#.*)?\n)*[ \t]*%%(\w+)")


class Joined(NamedTuple):
    """Cells as one text and one tree. `starts` holds how many lines precede each cell."""

    text: str
    tree: ast.Module
    python2: bool
    starts: list[int]
    notes: list[str]


def parse_notebook(text: str) -> Joined:
    try:
        notebook: Any = json.loads(text, strict=False) if text.strip() else {"cells": []}
        cells = notebook["cells"] if "cells" in notebook else notebook["worksheets"][0]["cells"]
        texts = [_code_of(cell) for cell in cells]
    except json.JSONDecodeError as error:
        raise Unreadable(f"it is not a notebook: invalid JSON on line {error.lineno}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Unreadable("it is not a notebook: it has no list of cells") from None
    language = _stated(notebook, "language_info", "name") or _stated(
        notebook, "kernelspec", "language"
    )
    if language and "python" not in language.lower():
        return join_cells([])._replace(notes=["its language is not Python"])
    joined = join_cells(texts)
    ran_on_python2 = _stated(notebook, "language_info", "version").startswith("2.")
    return joined._replace(python2=joined.python2 or ran_on_python2)


def join_cells(texts: Iterable[str]) -> Joined:
    lines: list[str] = []
    body: list[ast.stmt] = []
    starts, notes, python2 = [], [], False
    for number, text in enumerate(map(unix_lines, texts), 1):
        starts.append(len(lines))
        magic = _CELL_MAGIC.match(text)
        if text and (magic is None or magic[1] in PYTHON_MAGICS):
            try:
                tree, old = parse(text)
            except Unreadable as reason:
                from dryfit.source.unfinished import stand_in

                notes.append(f"cell {number} was left out: {reason}")
                tree, old = stand_in(text), False
            body += ast.increment_lineno(tree, len(lines)).body
            python2 = python2 or old
        lines += text.split("\n")
    return Joined("\n".join(lines), ast.Module(body, []), python2, starts, notes)


def _code_of(cell: Any) -> str:
    """Other cells count, but are empty."""
    is_code = cell.get("cell_type") == "code"
    return "".join(cell.get("source") or cell.get("input") or "") if is_code else ""


def _stated(notebook: Any, section: str, key: str) -> str:
    try:
        return str(notebook["metadata"][section][key] or "")
    except (LookupError, TypeError):
        return ""
