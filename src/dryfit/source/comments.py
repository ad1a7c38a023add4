"""The `# dryfit: ...` comments of a file."""

from __future__ import annotations

import re
from collections.abc import Iterator

# Strings are matched too, so that a comment's look-alike inside one is passed over.
_TOKEN = re.compile(
    r"""(?P<comment>#[^\n]*)|"{3}(?:\\.|[^\\])*?"{3}|'{3}(?:\\.|[^\\])*?'{3}"""
    r"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""",
    re.DOTALL,
)
_DIRECTIVE = re.compile(r"#\s*dryfit:\s*([^#]*)")


def directives(text: str) -> Iterator[tuple[int, int, str]]:
    """The line, the offset in that line, and the words after `dryfit:`, of each such comment."""
    line, counted = 1, 0
    for token in _TOKEN.finditer(text):
        for match in _DIRECTIVE.finditer(token["comment"] or ""):
            start = token.start() + match.start()
            line, counted = line + text.count("\n", counted, start), start
            yield line, start - text.rfind("\n", 0, start) - 1, match[1].rstrip()
