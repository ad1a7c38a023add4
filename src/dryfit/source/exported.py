"""Scripts exported from notebooks, which keep the code of `%time` and `%%time` inside strings."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from itertools import accumulate

from dryfit.source.magics import PYTHON_MAGICS

_CHARACTER = re.compile(r"\\(?:x..|u....|U........|.)|.")


def inline_magics(tree: ast.Module, text: str, parse: Callable[[str], ast.Module | None]) -> None:
    """Put that code in place of the call. Its positions are those within the string."""
    lines = text.split("\n")

    def inlined(statement: ast.stmt) -> list[ast.stmt]:
        if not isinstance(statement, ast.Expr) or (found := _wrapped(statement.value)) is None:
            return [statement]
        literal, skipped = found
        code = str(literal.value)
        inner = parse(" " * skipped + code[skipped:])
        line = lines[literal.lineno - 1].encode(errors="replace")
        written = line[literal.col_offset : literal.end_col_offset].decode(errors="replace")
        opening = len(written) - len(written.lstrip("u")) + 1
        characters = _CHARACTER.findall(written[opening:-1])
        if inner is None or not inner.body or len(characters) != len(code):
            return [statement]
        _place(inner, code, characters, literal.lineno, literal.col_offset + opening)
        return inner.body

    for node in list(ast.walk(tree)):
        for field in ("body", "orelse", "finalbody"):
            if isinstance(block := getattr(node, field, None), list):
                block[:] = [new for statement in block for new in inlined(statement)]


def _wrapped(call: ast.expr) -> tuple[ast.Constant, int] | None:
    """The string that holds a magic's Python, and how many of its characters precede that."""
    match call:
        case ast.Call(
            func=ast.Attribute(value=ast.Call(func=ast.Name(id="get_ipython")), attr=method),
            args=[ast.Constant(value=str(name)), *_],
        ) if isinstance(last := call.args[-1], ast.Constant) and isinstance(last.value, str):
            if method == "magic" and name.startswith("time "):
                return last, len("time ")
            if (method, name) == ("run_line_magic", "time") or (
                method == "run_cell_magic" and name in PYTHON_MAGICS
            ):
                return last, 0
    return None


def _place(tree: ast.Module, code: str, characters: list[str], line: int, start: int) -> None:
    ends = accumulate([len(written.encode()) for written in characters], initial=start)
    # For each line of the code, the column in the script of each of its bytes.
    columns: list[list[int]] = [[]]
    for character, column in zip(code + "\n", ends, strict=True):
        columns[-1] += [column] * len(character.encode(errors="replace"))
        if character == "\n":
            columns.append([])
    for at in map(vars, ast.walk(tree)):
        if "col_offset" in at:
            for row, offset in (("lineno", "col_offset"), ("end_lineno", "end_col_offset")):
                known = columns[at[row] - 1]
                at[row], at[offset] = line, known[min(at[offset], len(known) - 1)]
