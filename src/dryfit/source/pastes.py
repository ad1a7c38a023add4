"""What pasting leaves in code: a session's prompts, a web page's spaces, tabs among spaces."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dryfit.source.patches import Edit

# A space that does not break, or has no width.
_ODD_SPACE = re.compile(rb"(\xc2\xa0)|\xe2\x80\x8b|\xef\xbb\xbf")
_SESSION = re.compile(rb"\s*(?:>>>|In \[\d*\]:) ")
_SESSION_LINE = re.compile(rb"^(?:[ \t]*(?:>>>|In \[\d*\]:|\.\.\.+:?)(?: |$)|.+)", re.M)
_INDENT = re.compile(rb"^ *\t[ \t]*", re.M)


def space_edits(code: bytes) -> Iterator[Edit]:
    for match in _ODD_SPACE.finditer(code):
        yield *match.span(), b" " if match[1] else b""


def prompt_edits(code: bytes) -> Iterator[Edit]:
    """In a copied session, a line without a prompt is output."""
    for match in _SESSION_LINE.finditer(code) if _SESSION.match(code) else ():
        yield *match.span(), b""


def tab_edits(code: bytes, width: int) -> Iterator[Edit]:
    for match in _INDENT.finditer(code):
        yield *match.span(), match[0].expandtabs(width)
