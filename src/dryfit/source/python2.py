"""Patching Python 2's forms into Python 3."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from dryfit.source.grammar import names_exception, over, text_of
from dryfit.source.patches import UNKNOWN, Edit


def python2_edits(nodes: Sequence[Node]) -> list[Edit]:
    return [edit for node in nodes if node.type in _KINDS for edit in _edits(node)]


_KINDS = frozenset({
    "print_statement", "exec", "chevron", "except_clause", "raise_statement", "<>", "integer",
    "string_start", "string_end", "identifier", "tuple_pattern",
})  # fmt: skip


def _edits(node: Node) -> Iterator[Edit]:
    kind, children = node.type, node.children
    text = b"" if children else text_of(node)
    if kind == "print_statement":
        # What is printed is still evaluated, as a tuple.
        yield over(children[0], b"(")
        yield node.end_byte, node.end_byte, b")"
    elif text == b"exec" and node.parent and (node.parent.type != "call" or node.parent.has_error):
        yield over(node, b"exec(%s)," % UNKNOWN)
    elif kind == "chevron":
        yield over(children[0], b"")
    elif kind == "except_clause" and names_exception(node):
        yield over(children[2], b" as ")
    elif kind == "raise_statement" and len(children) > 1 and children[1].type == "expression_list":
        yield over(children[1].children[1], b";")
    elif kind == "<>":
        yield over(node, b"!=")
    elif kind == "integer" and re.fullmatch(rb"0+[1-7][0-7]*[lL]?", text):
        yield over(node, b"0o" + text.rstrip(b"lL"))
    elif kind == "integer" and text.endswith((b"l", b"L")):
        yield over(node, text[:-1])
    elif kind in ("string_start", "string_end") and text == b"`":
        yield over(node, b"repr(" if kind == "string_start" else b")")
    elif kind == "string_start" and text.lower().startswith(b"ur"):
        yield over(node, text[1:])
    elif kind == "identifier" and text in (b"async", b"await"):
        yield over(node, text + b"_")
    elif kind == "tuple_pattern" and node.parent is not None and "parameters" in node.parent.type:
        # The names become parameters of their own, so that a call with one tuple is not followed.
        yield from (over(children[0], b""), over(children[-1], b""))
