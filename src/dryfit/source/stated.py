"""Shapes that the code states: `# dryfit: shape(...)` comments and jaxtyping annotations.

They are attached to the syntax tree, as `stated` on an assignment, a parameter, a `return` and the
function that has any of the last two.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from dryfit.source.comments import directives

ANY_AXES = "..."
_DTYPES = {
    "Float": "float32",
    "BFloat": "bfloat16",
    "Int": "int32",
    "UInt": "uint8",
    "Bool": "bool",
}
_ANNOTATION = re.compile(r"(B?Float|U?Int|Bool|Integer|Complex|Inexact|Num|Real|Shaped)\d*")


class Stated(NamedTuple):
    """Each axis is an expression over names and numbers, `_` for any size, or `ANY_AXES`.

    `array` names the tensor's class where an annotation gives it. A comment has none, and its names
    may be the program's own variables. `enforced` says that a run-time checker refuses other shapes.
    """

    axes: tuple[str, ...]
    node: ast.expr | ast.stmt
    dtype: str | None = None
    array: ast.expr | None = None
    enforced: bool = False


def mark_comments(tree: ast.Module, text: str) -> Iterator[tuple[int, str]]:
    """Attach the shape comments. Yields the line and the fault of each that cannot be used."""
    comments = {n: words for n, _, words in directives(text) if words.startswith("shape")}
    for node in ast.walk(tree) if comments else ():
        if isinstance(node, (ast.Assign, ast.AnnAssign)):
            for line in range(node.lineno, (node.end_lineno or node.lineno) + 1):
                if line in comments and (axes := _comment_axes(comments[line])) is not None:
                    node.__dict__["stated"] = Stated(axes, node)
                    del comments[line]
    for line, words in comments.items():
        usable = _comment_axes(words) is not None
        yield line, "it is not on an assignment" if usable else "write it as `shape(N, 28, 28)`"


def _comment_axes(words: str) -> tuple[str, ...] | None:
    try:
        call = ast.parse(words, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    if not isinstance(call, ast.Call) or call.keywords or ast.unparse(call.func) != "shape":
        return None
    axes = tuple(
        ["_" if (text := ast.unparse(arg)) in ("None", "-1") else text for arg in call.args]
    )
    return axes if axes.count(ANY_AXES) <= 1 else None


def axes_of(specification: str) -> tuple[str, ...] | None:
    """The axes of a string in jaxtyping's notation, such as "*batch 3 H W"."""
    axes = []
    for word in specification.split():
        word = word.rpartition("=")[2]
        marks = word[: len(word) - len(word.lstrip("*#_?"))]
        loose = bool(marks) or "{" in word
        axes.append(ANY_AXES if "*" in marks or word == ANY_AXES else "_" if loose else word)
    return tuple(axes) if axes.count(ANY_AXES) <= 1 else None


def mark_annotations(tree: ast.Module) -> None:
    aliases = {
        node.targets[0].id: node.value
        for node in tree.body
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
    }

    def mark(node: ast.AST, annotation: ast.expr | None, enforced: bool = False) -> bool:
        written = aliases.get(annotation.id) if isinstance(annotation, ast.Name) else annotation
        if annotation is not None and (stated := _annotated(written)) is not None:
            node.__dict__.setdefault("stated", stated._replace(node=annotation, enforced=enforced))
        return "stated" in node.__dict__

    for node in ast.walk(tree):
        if isinstance(node, ast.AnnAssign):
            mark(node, node.annotation)
        elif isinstance(node, ast.FunctionDef):
            enforced = any(map(_enforces, node.decorator_list))
            spec = node.args
            parameters = (*spec.posonlyargs, *spec.args, *spec.kwonlyargs)
            marked = [mark(parameter, parameter.annotation, enforced) for parameter in parameters]
            marked += [mark(exit, node.returns, enforced) for exit in _returns(node)]
            if any(marked):
                node.__dict__["stated"] = True


def _enforces(decorator: ast.expr) -> bool:
    text = ast.unparse(decorator)
    return "jaxtyped(" in text and "typechecker=None" not in text


def _returns(parent: ast.AST) -> Iterator[ast.Return]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.Return):
            yield node
        elif not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.expr)):
            yield from _returns(node)


def _annotated(annotation: ast.expr | None) -> Stated | None:
    match annotation:
        case ast.Subscript(
            value=ast.Name(id=name) | ast.Attribute(attr=name),
            slice=ast.Tuple(elts=[array, ast.Constant(value=str(text))]),
        ) if (family := _ANNOTATION.fullmatch(name)) and (axes := axes_of(text)) is not None:
            if not isinstance(array, ast.Subscript):
                return Stated(axes, array, _DTYPES.get(family[1]), array)
    return None
