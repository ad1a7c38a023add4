"""Blanking IPython's magics and shell lines, keeping every other position."""

from __future__ import annotations

import re

_MAGIC = re.compile(r"(\s*)(?:[%!]{1,2}[\w./~]|!\s|\?\w|[\w.]+\?+\s*$)")
_CAPTURE = re.compile(r"(\s*[\w, ]+=\s*)[%!]")
_TIMED = re.compile(r"(\s*)%time +(?=\S)")
_STRINGS_AND_COMMENTS = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|#.*""")


def without_magics(text: str) -> str:
    lines: list[str] = []
    depth, continued, in_string = 0, False, False
    for line in text.split("\n"):
        # Inside brackets or a string, a leading `%` is Python's own.
        starts = depth <= 0 and not in_string and not (lines and lines[-1].endswith("\\"))
        if continued:
            continued, line = line.endswith("\\"), ""
        elif starts and (match := _TIMED.match(line)):
            line = match[1] + "0;".ljust(len(match[0]) - len(match[1])) + line[match.end() :]
        elif starts and (match := _MAGIC.match(line) or _CAPTURE.match(line)):
            continued = line.endswith("\\")
            line = match[1] + ("pass" if match.re is _MAGIC else "get_ipython()")
        if (line.count('"""') + line.count("'''")) % 2:
            in_string = not in_string
        elif not in_string:
            code = _STRINGS_AND_COMMENTS.sub("", line)
            depth += sum(map(code.count, "([{")) - sum(map(code.count, ")]}"))
        lines.append(line)
    return "\n".join(lines)
