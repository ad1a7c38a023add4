"""tree-sitter, which finds the forms of other Python versions in code that `ast` refuses.

It only finds the places. Its own tree is never interpreted: it accepts wrong indentation.
"""

from __future__ import annotations

import tree_sitter_python
from tree_sitter import Language, Node, Parser

from dryfit.source.patches import Edit

_PARSER = Parser(Language(tree_sitter_python.language()))
_AROUND = 12


def root_of(code: bytes) -> Node:
    return _PARSER.parse(code).root_node


def nodes_of(root: Node, line: int | None = None) -> list[Node]:
    """Every node in the order of the text, or only those around a line."""
    found, pending = [], [root]
    while pending:
        node = pending.pop()
        if line is None or node.start_point.row - _AROUND < line < node.end_point.row + _AROUND:
            found.append(node)
            pending += node.children[::-1]
    return found


def over(node: Node, replacement: bytes) -> Edit:
    return node.start_byte, node.end_byte, replacement


def text_of(node: Node) -> bytes:
    return node.text or b""


def names_exception(clause: Node) -> bool:
    """Whether `except A, b:` names what it catches, as in Python 2, or lists classes, as in 3.14."""
    parts = [child for child in clause.children if child.type not in ("block", "comment")]
    return len(parts) == 5 and parts[3].type == "identifier" and not text_of(parts[3])[:1].isupper()
