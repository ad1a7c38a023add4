"""Parsing text that Python itself may refuse: pastes, IPython's magics, older and newer Python."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Callable, Iterator

from dryfit.source.patches import Patched

_MOST_OMISSIONS = 8


class Unreadable(Exception):
    """A file cannot be read or parsed. The message says why, for the user."""


class Omissions:
    """Why statements were left out, and the code that was parsed in the end."""

    def __init__(self) -> None:
        self.reasons: list[str] = []
        self.code = b""


def parse(text: str, omitted: Omissions | None = None) -> tuple[ast.Module, bool]:
    """The tree, with the text's own positions, and whether it is Python 2.

    Given `omitted` to fill in, statements that do not parse are left out.
    """
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree, patched, python2 = _first_to_parse(text.encode(errors="replace"), omitted)
    except SyntaxError as error:
        raise Unreadable(_complaint(error)) from None
    except (ValueError, RecursionError, MemoryError):
        raise Unreadable("it is nested too deeply, or is not Python") from None
    patched.restore(tree)
    if "get_ipython()." in text:
        from dryfit.source.exported import inline_magics

        inline_magics(tree, text, _tree_if_readable)
    return tree, python2


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def divides_truly(text: str) -> bool:
    """Whether Python 2 code asks for Python 3's `/`."""
    return re.search(r"__future__\s+import[\s\w,(\\]*?\bdivision\b", text) is not None


def _complaint(error: SyntaxError) -> str:
    return f"syntax error on line {error.lineno}: {error.msg}"


def _tree_if_readable(text: str) -> ast.Module | None:
    try:
        return parse(text)[0]
    except Unreadable:
        return None


def _first_to_parse(code: bytes, omitted: Omissions | None) -> tuple[ast.Module, Patched, bool]:
    failures: list[tuple[SyntaxError, Patched, bool]] = []

    def suspect() -> int | None:
        """While code is typed, only what is near the error is worth a search for other versions' forms."""
        return None if omitted is None or b"\t" in code else failures[-1][0].lineno

    for candidate, python2 in _candidates(code, suspect):
        if all(candidate.code != tried.code for _, tried, _ in failures):
            if isinstance(result := _parse(candidate.code), ast.Module):
                return result, candidate, python2
            failures.append((result, candidate, python2))
    error, furthest, python2 = max(failures, key=lambda failure: failure[0].lineno or 0)
    if omitted is None:
        raise error
    return *_with_omissions(furthest, error, omitted), python2


def _candidates(code: bytes, suspect: Callable[[], int | None]) -> Iterator[tuple[Patched, bool]]:
    """Ever more patched forms of the code, and whether each was taken for Python 2."""
    plain = Patched(code)
    yield plain, False
    from dryfit.source.magics import magic_edits
    from dryfit.source.pastes import prompt_edits, space_edits, tab_edits

    for edits in (space_edits, prompt_edits, magic_edits):
        plain = plain.edited(edits(plain.code))
    yield plain, False
    from dryfit.source.grammar import nodes_of, root_of
    from dryfit.source.newer import newer_edits
    from dryfit.source.python2 import python2_edits

    root = root_of(plain.code)
    if line := suspect():
        near = nodes_of(root, line)
        if not newer_edits(near) and not python2_edits(near):
            return
    nodes = nodes_of(root)
    newer, older = newer_edits(nodes), python2_edits(nodes)
    for edits_made, python2 in ((newer, False), (newer + older, True)):
        patched = plain.edited(edits_made)
        yield patched, python2
        # Python 2 took a tab for up to eight spaces. Where Python 3 refuses one, it looked like four.
        for width in (8, 4) if python2 else (4, 8):
            yield patched.edited(tab_edits(patched.code, width)), python2


def _with_omissions(
    patched: Patched, error: SyntaxError, omitted: Omissions
) -> tuple[ast.Module, Patched]:
    from dryfit.source.unfinished import omissions

    for _ in range(_MOST_OMISSIONS):
        omitted.reasons.append(_complaint(error))
        for edit, last in omissions(patched.code, error.lineno or 1):
            candidate = patched.edited([edit])
            if isinstance(result := _parse(candidate.code), ast.Module):
                omitted.code = candidate.code
                return result, candidate
            if (result.lineno or 0) > max(last, error.lineno or 0):
                patched, error = candidate, result
                break
        else:
            break
    raise error


def _parse(code: bytes) -> ast.Module | SyntaxError:
    """Code that is indented as a whole is parsed as the body of an `if`."""
    text = code.decode(errors="replace")
    first = re.search(r"(?m)^[ \t]*[^\s#]", text)
    indented = first is not None and first[0][0] in " \t"
    try:
        tree = ast.parse("if 1:\n" * indented + text)
    except SyntaxError as error:
        error.lineno = (error.lineno or 1 + indented) - indented
        return error.with_traceback(None)
    if indented:
        wrapper = ast.increment_lineno(tree, -1).body[0]
        assert isinstance(wrapper, ast.If)
        tree.body[:1] = wrapper.body
    return tree
