"""Patching Python 2's forms into Python 3, keeping lines and nearly all columns.

tree-sitter only finds the places. Its own tree is never interpreted: it accepts wrong indentation.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

import tree_sitter_python
from tree_sitter import Language, Node, Parser

Edit = tuple[int, int, bytes]

_PARSER = Parser(Language(tree_sitter_python.language()))


def as_python3(text: str) -> str:
    code = text.encode(errors="replace")
    edits: list[Edit] = []
    pending = [_PARSER.parse(code).root_node]
    while pending:
        node = pending.pop()
        edits += _edits(
            node, code[node.start_byte : node.end_byte] if not node.child_count else b""
        )
        pending += node.children
    for start, end, replacement in sorted(edits, reverse=True):
        code = code[:start] + replacement.ljust(end - start) + code[end:]
    return code.decode(errors="replace")


def _over(node: Node, replacement: bytes) -> Edit:
    return node.start_byte, node.end_byte, replacement


def _edits(node: Node, text: bytes) -> Iterator[Edit]:
    kind, children = node.type, node.children
    if kind in ("print_statement", "exec_statement"):
        # What is printed is still evaluated, as a tuple.
        yield _over(children[0], b"(")
        yield node.end_byte, node.end_byte, b")"
    elif kind == ">>" and node.parent is not None and node.parent.type == "chevron":
        yield _over(node, b"")
    elif kind == "except_clause":
        yield from [_over(child, b" as ") for child in children if child.type == ","]
    elif kind == "raise_statement" and len(children) > 1 and children[1].type == "expression_list":
        yield _over(children[1].children[1], b";")
    elif kind == "<>":
        yield _over(node, b"!=")
    elif kind == "integer" and re.fullmatch(rb"0[0-7]+[lL]?", text):
        yield _over(node, b"%d" % int(text.rstrip(b"lL"), 8))
    elif kind == "integer" and text.endswith((b"l", b"L")):
        yield _over(node, text[:-1])
    elif kind in ("string_start", "string_end") and text == b"`":
        yield _over(node, b"(" if kind == "string_start" else b")")
    elif kind == "string_start" and text.lower().startswith(b"ur"):
        yield _over(node, b" " + text[1:])
    elif kind == "identifier" and text in (b"async", b"await"):
        yield _over(node, text[:-1] + b"_")
    elif kind == "tuple_pattern" and node.parent is not None and "parameters" in node.parent.type:
        # The names become parameters of their own, so that a call with one tuple is not followed.
        yield from (_over(children[0], b""), _over(children[-1], b""))
