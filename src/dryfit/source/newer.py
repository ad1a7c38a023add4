"""Patching the forms of Python 3.12 to 3.14 into those that every supported Python reads."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from tree_sitter import Node

from dryfit.source.grammar import names_exception, over, text_of
from dryfit.source.patches import UNKNOWN, Edit

_FIELDS = ("interpolation", "format_expression")
# The grammar does not know the defaults of type parameters, so these are found among the tokens.
_GENERICS = (b"def", b"class", b"type")


def newer_edits(nodes: Sequence[Node]) -> list[Edit]:
    edits = list(_type_edits([node for node in nodes if not node.child_count]))
    for node in nodes:
        if node.type == "except_clause":
            edits += _except_edits(node)
        elif node.type == "concatenated_string":
            edits += _string_edits(node, [part for part in node.children if part.type == "string"])
        elif node.type == "string" and node.parent and node.parent.type != "concatenated_string":
            edits += _string_edits(node, [node])
    return edits


def _type_edits(tokens: Sequence[Node]) -> Iterator[Edit]:
    """Type parameters go, and `type A = B` no longer evaluates `B`."""
    words = [text_of(token) for token in tokens]
    for index, word in enumerate(words[:-2]):
        if word not in _GENERICS or tokens[index + 1].type != "identifier":
            continue
        keyword, name = tokens[index : index + 2]
        if keyword.start_point.row != name.start_point.row:
            continue
        end, depth = index + 2, int(words[index + 2] == b"[")
        while depth and end + 2 < len(words):
            end += 1
            depth += (words[end] == b"[") - (words[end] == b"]")
        if end > index + 2 and not depth:
            yield tokens[index + 2].start_byte, tokens[end].end_byte, b""
            end += 1
        if word == b"type" and words[end] == b"=":
            yield keyword.start_byte, name.start_byte, b""
            yield over(tokens[end], b"= %s; lambda: " % UNKNOWN)


def _except_edits(clause: Node) -> Iterator[Edit]:
    kinds = [child.type for child in clause.children]
    if "," in kinds and ":" in kinds and not names_exception(clause):
        first, colon = clause.named_children[0], clause.children[kinds.index(":")]
        yield first.start_byte, first.start_byte, b"("
        yield over(colon, b"):")


def _string_edits(whole: Node, parts: Sequence[Node]) -> Iterator[Edit]:
    """An f-string that is refused becomes a call of `format`. A t-string's value is not known."""
    prefixes = b"".join([_prefix(part) for part in parts])
    if not (b"t" in prefixes or b"f" in prefixes) or whole.has_error or _value(whole) is not None:
        return
    template = None if b"t" in prefixes else _template(parts)
    if template is None:
        opening, closing = b"%s[(" % UNKNOWN, b")]"
    else:
        opening, closing = b"%s.format((" % ascii(template).encode(), b"))"
    spans = [(value.start_byte, value.end_byte) for part in parts for value in _values(part)]
    last = whole.end_byte - 1
    gaps = pairwise([(0, whole.start_byte), *spans, (last, 0)])
    for index, ((_, start), (end, _)) in enumerate(gaps):
        yield start, end, opening if index == 0 else b"), (" if index < len(spans) else b""
    yield last, whole.end_byte, closing


def _prefix(string: Node) -> bytes:
    return text_of(string.children[0]).rstrip(b"\"'").lower()


def _value(code: Node | bytes) -> ast.expr | None:
    try:
        return ast.parse(
            b"(%s)" % (code if isinstance(code, bytes) else text_of(code)), mode="eval"
        ).body
    except (SyntaxError, ValueError):
        return None


def _values(node: Node) -> Iterator[Node]:
    """The expressions of a string's fields, and of those in their format specifications."""
    for field in [child for child in node.children if child.type in _FIELDS]:
        if value := field.child_by_field_name("expression"):
            yield value
        if specification := field.child_by_field_name("format_specifier"):
            yield from _values(specification)


def _template(parts: Sequence[Node]) -> str | None:
    template = ""
    for part in parts:
        literal = _value(re.sub(rb"^(\w?)[fF]", rb"\1", _without_values(part)))
        if not isinstance(literal, ast.Constant) or not isinstance(literal.value, str):
            return None
        formats = b"f" in _prefix(part)
        template += literal.value if formats else re.sub("[{}]", r"\g<0>\g<0>", literal.value)
        if any(sign.type == "=" for field in part.children for sign in field.children):
            return None
    return template


def _without_values(node: Node) -> bytes:
    text, kept, done = text_of(node), b"", 0
    for field in [child for child in node.children if child.type in _FIELDS]:
        rest = [c for c in field.children if c.type in ("type_conversion", "format_specifier")]
        kept += text[done : field.start_byte - node.start_byte]
        kept += b"{%s}" % b"".join(map(_without_values, rest))
        done = field.end_byte - node.start_byte
    return kept + text[done:]
