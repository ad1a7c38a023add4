"""Reading a Jupyter notebook as one program: its code cells in order."""

from __future__ import annotations

import ast
import json
import re
from typing import Any

from dryfit.source.parsing import Unreadable, parse

# Cell magics whose body is Python that runs in the notebook's own namespace.
_PYTHON_MAGICS = ("time", "capture", "prun", "dryfit")
_CELL_MAGIC = re.compile(r"\s*%%(\w+)")


def parse_notebook(content: bytes) -> tuple[str, ast.Module, bool, list[int], list[str]]:
    """The text, its tree, whether it is Python 2, the lines before each cell, and notes."""
    lines: list[str] = []
    body: list[ast.stmt] = []
    starts, notes, python2 = [], [], False
    for number, text in enumerate(_cell_texts(content), 1):
        starts.append(len(lines))
        magic = _CELL_MAGIC.match(text)
        if text and (magic is None or magic[1] in _PYTHON_MAGICS):
            try:
                tree, old = parse(text)
            except Unreadable as reason:
                notes.append(f"cell {number} was left out: {reason}")
            else:
                body += ast.increment_lineno(tree, len(lines)).body
                python2 = python2 or old
        lines += text.split("\n")
    whole = "\n".join(lines)
    python2 = python2 and not re.search(r"__future__\s+import[^#]*?\bdivision\b", whole)
    return whole, ast.Module(body, []), python2, starts, notes


def _cell_texts(content: bytes) -> list[str]:
    """The code of every cell. Other cells count, but are empty."""
    try:
        notebook: Any = json.loads(content)
        cells = notebook["cells"] if "cells" in notebook else notebook["worksheets"][0]["cells"]
        code = [
            c.get("source", c.get("input", "")) if c["cell_type"] == "code" else "" for c in cells
        ]
        return ["".join(source).replace("\r\n", "\n").replace("\r", "\n") for source in code]
    except json.JSONDecodeError as error:
        raise Unreadable(f"it is not a notebook: invalid JSON on line {error.lineno}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Unreadable("it is not a notebook: it has no list of cells") from None
