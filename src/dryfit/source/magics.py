"""IPython's own syntax: magics, shell lines and requests for help."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dryfit.source.patches import UNKNOWN, Edit

# Cell magics whose body is Python that runs in the notebook's own namespace.
PYTHON_MAGICS = ("time", "capture", "prun", "dryfit")

_REST = rb"(?:[^\n]*\\\n)*[^\n]*"
_ASSIGNMENT = rb"(?:[\w\x80-\xff.,()\[\] ]+=[ \t]*)"
_TIMED = re.compile(rb"[ \t]*%s?(%%time[ \t]+)(?=[^\s!%%])" % _ASSIGNMENT)
_RUN = re.compile(
    rb"""[ \t]*(%run[ \t]+(?:-i[ \t]+)?["']?([\w./-]+\.(?:py|ipynb))["']?)[ \t]*$""", re.M
)
_CAPTURE = re.compile(rb"[ \t]*%s([%%!]%s)" % (_ASSIGNMENT, _REST))
# IPython also runs the commonest commands without their sign.
_COMMAND = rb"(?:pip3?|conda|cd|ls|cat|cp|mv|rm|mkdir)[ \t]+(?:[\w~]|-+\w|\.*/|\.\.)"
_MAGIC = re.compile(rb"[ \t]*((?:[%%!?]|%s|[\w.*]+\?\??[ \t]*$)%s)" % (_COMMAND, _REST), re.M)
_TOKEN = re.compile(
    rb"""\#[^\n]*|"{3}(?:\\.|[^\\])*?"{3}|'{3}(?:\\.|[^\\])*?'{3}"""
    rb"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\\\n|[(\[{}\])\n]""",
    re.DOTALL,
)


def magic_edits(code: bytes) -> Iterator[Edit]:
    """Only the start of a statement is looked at: elsewhere, a leading `%` is Python's own."""
    start = 0
    while start < len(code):
        if match := _TIMED.match(code, start):
            yield *match.span(1), b""
        elif match := _RUN.match(code, start):
            yield *match.span(1), b"exec(open('%s').read())" % match[2]
        elif match := _CAPTURE.match(code, start) or _MAGIC.match(code, start):
            # The body of a cell magic may be indented.
            value = b"" if match[0].startswith(b"%%") else UNKNOWN
            yield *match.span(1), value + b"\n" * match[1].count(b"\n")
        start = _next_statement(code, match.end() if match else start)


def _next_statement(code: bytes, start: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(code, start):
        if token[0] == b"\n" and depth <= 0:
            return token.end()
        depth += (token[0] in b"([{") - (token[0] in b")]}")
    return len(code)
