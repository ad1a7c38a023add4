"""Leaving out code that does not parse, without trusting what it may have changed."""

from __future__ import annotations

import ast
import keyword
import re
from collections.abc import Iterator

from dryfit.source.patches import UNKNOWN, Edit

CHANGING_METHODS = (
    "add", "add_module", "append", "build", "compile", "extend", "insert", "pop", "remove", "update",
)  # fmt: skip

_NAME = rb"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*"
_CHANGES = re.compile(
    rb"^[ \t]*(?:"
    rb"(?:def|class|for|del)[ \t]+([\w, ]+?)(?:[ \t]+in\b|[ \t]*(?:[(\[:]|$))"
    rb"|((?:\(*[\w.]+\)*[ \t]*,[ \t]*)*\(*[\w.]+\)*)[ \t]*(?:[-+*/@]{0,2}=(?!=)|:[^=\n]*=|\[[^=\n]*=(?!=))"
    rb"|([\w.]+)\.(?:%s|\w+_)\b)" % "|".join(CHANGING_METHODS).encode(),
    re.M,
)
_GOES_ON = re.compile(rb"[)\]}]|(?:else|elif|except|finally)\b")
_LONGEST_STATEMENT = 60


def stand_in(text: str) -> ast.Module:
    """What is followed in place of a whole cell."""
    return ast.parse(_forgetting(text.encode(errors="replace")))


def _forgetting(code: bytes) -> bytes:
    """One line of statements, after which nothing is known of the names that the code seems to change."""
    targets = [b"".join(groups) for groups in _CHANGES.findall(code)]
    names = [name for target in targets for name in re.findall(_NAME, target)]
    usable = [name for name in names if not any(map(keyword.iskeyword, name.decode().split(".")))]
    statements = [b"%s = %s.%s" % (name, UNKNOWN, name) for name in dict.fromkeys(usable)]
    returns = re.match(rb"\s*(?:return|yield)\b", code)
    return b"; ".join([*statements, returns[0].strip() + b" " + UNKNOWN if returns else b"pass"])


def omissions(code: bytes, line: int) -> Iterator[tuple[Edit, int]]:
    """Edits that each leave out one statement that may hold a line, the smallest first.

    Each comes with the last line that it leaves out. Only indentation tells where a statement ends.
    """
    lines = code.split(b"\n")
    depths = [len(text) - len(text.lstrip()) for text in lines]
    filled = [n for n, text in enumerate(lines) if text.strip() and text.lstrip()[:1] != b"#"]
    earlier = [index for index, number in enumerate(filled) if number < line]
    for index in earlier[:-_LONGEST_STATEMENT:-1]:
        first = last = filled[index]
        for number in filled[index + 1 :]:
            goes_on = depths[number] == depths[first] and _GOES_ON.match(lines[number].lstrip())
            if depths[number] <= depths[first] and not goes_on:
                break
            last = number
        # Python often notices what is missing only at the start of the next statement.
        if last >= filled[max(earlier[-1] - 1, 0)]:
            start = sum(map(len, lines[:first])) + first + depths[first]
            text = b"\n".join(lines[first : last + 1])[depths[first] :]
            yield (start, start + len(text), _forgetting(text) + b"\n" * (last - first)), last + 1
