"""Parsing text that Python itself may refuse: an indented paste, IPython's magics, Python 2."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator


class Unreadable(Exception):
    """A file cannot be read or parsed. The message says why, for the user."""


def parse(text: str) -> tuple[ast.Module, bool]:
    """The tree, with the text's own positions, and whether `/` divides integers as in Python 2."""
    furthest: SyntaxError | None = None
    for candidate, python2 in _candidates(text):
        try:
            tree = _parse(candidate)
        except SyntaxError as error:
            if furthest is None or (error.lineno or 0) > (furthest.lineno or 0):
                furthest = error
        except (ValueError, RecursionError, MemoryError):
            raise Unreadable("it is nested too deeply, or is not Python") from None
        else:
            return tree, python2 and not re.search(r"__future__\s+import[^#]*?\bdivision\b", text)
    assert furthest is not None
    raise Unreadable(f"syntax error on line {furthest.lineno}: {furthest.msg}")


def _candidates(text: str) -> Iterator[tuple[str, bool]]:
    yield text, False
    from dryfit.source.magics import without_magics

    plain = without_magics(text)
    if plain != text:
        yield plain, False
    from dryfit.source.python2 import as_python3

    patched = as_python3(plain)
    if patched != plain:
        yield patched, True
    if "\t" in patched:
        # Python 2 let a tab stand for the spaces up to the next multiple of eight.
        yield re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(8), patched), True


def _parse(text: str) -> ast.Module:
    first = re.search(r"(?m)^[ \t]*[^\s#]", text)
    indented = first is not None and first[0][0] in " \t"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if not indented:
            return ast.parse(text)
        try:
            tree = ast.increment_lineno(ast.parse("if 1:\n" + text), -1)
        except SyntaxError as error:
            error.lineno = (error.lineno or 2) - 1
            raise
    wrapper = tree.body[0]
    assert isinstance(wrapper, ast.If)
    tree.body[:1] = wrapper.body
    return tree
