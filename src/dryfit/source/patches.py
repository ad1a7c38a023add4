"""Rewriting code so that Python accepts it, and giving its tree the positions of what was written."""

from __future__ import annotations

import ast
from bisect import bisect_left, bisect_right
from collections.abc import Iterable

# The bytes from one offset to another, and what takes their place.
Edit = tuple[int, int, bytes]
# On one line: where a replacement starts and ends, and where the replaced text did.
_Move = tuple[int, int, int, int]

# A name that no program defines, so that its value is not known.
UNKNOWN = b"_not_read_"


class Patched:
    """UTF-8 code whose lines are those of the original. Only columns move."""

    def __init__(self, code: bytes, stages: tuple[dict[int, list[_Move]], ...] = ()) -> None:
        self.code = code
        self._stages = stages

    def edited(self, edits: Iterable[Edit]) -> Patched:
        """Where a replacement has fewer lines than it replaces, backslashes make up for them."""
        code, pieces, moves = self.code, [], dict[int, list[_Move]]()
        done, line = 0, 1
        for start, end, replacement in sorted(edits):
            if start < done:
                continue
            line += code.count(b"\n", done, start)
            pieces.append(code[done:start])
            column = start - code.rfind(b"\n", 0, start) - 1
            olds = code[start:end].split(b"\n")
            missing = len(olds) - 1 - replacement.count(b"\n")
            news = (replacement + b"\\\n" * missing).split(b"\n")
            for number, (old, new) in enumerate(zip(olds, news, strict=True), line):
                before = moves.setdefault(number, [])
                at = column + (before[-1][1] - before[-1][3] if before else 0)
                before.append((at, at + len(new), column, column + len(old)))
                column = 0
            pieces.append(b"\n".join(news))
            done, line = end, line + len(olds) - 1
        if not pieces:
            return self
        return Patched(b"".join([*pieces, code[done:]]), (moves, *self._stages))

    def restore(self, tree: ast.AST) -> None:
        moved = sorted({line for moves in self._stages for line in moves})
        pending = [tree] if moved else []
        while pending:
            at = vars(node := pending.pop())
            # A definition's own lines leave out its decorators.
            if isinstance(node, ast.stmt) and not at.get("decorator_list"):
                if bisect_left(moved, at["lineno"]) == bisect_right(moved, at["end_lineno"]):
                    continue
            pending += ast.iter_child_nodes(node)
            for moves in self._stages if "col_offset" in at else ():
                if at["lineno"] in moves:
                    at["col_offset"] = _back(moves[at["lineno"]], at["col_offset"], False)
                if at["end_lineno"] in moves:
                    at["end_col_offset"] = _back(
                        moves[at["end_lineno"]], at["end_col_offset"], True
                    )


def _back(moves: list[_Move], offset: int, is_end: bool) -> int:
    for start, end, old_start, old_end in reversed(moves):
        if offset > start or (offset == start and not is_end):
            return (
                old_end + offset - end
                if offset >= end
                else min(old_start + offset - start, old_end)
            )
    return offset
