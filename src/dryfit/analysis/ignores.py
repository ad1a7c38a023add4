"""`# dryfit: ignore[rule]` comments: the findings that they silence, and those that silence nothing."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from dryfit.findings.records import WARNING, Finding
from dryfit.findings.rules import RULES, unknown_rule
from dryfit.interpreter.tally import Tally
from dryfit.source.files import Source

_IGNORE = re.compile(r"ignore(?![\w-])\s*(?:[\[(:=]([^\])]*))?")


class Ignore(NamedTuple):
    """`rule` is empty for every rule. One that is `judged` is reported if it silences nothing."""

    path: str
    cell: int | None
    line: int
    column: int
    rule: str
    source_line: str
    judged: bool

    def silences(self, finding: Finding) -> bool:
        here = (finding.path, finding.cell) == (self.path, self.cell)
        return (
            here
            and finding.line <= self.line <= finding.end_line
            and self.rule in ("", finding.rule)
        )


def ignores_in(source: Source, judged: bool, tally: Tally) -> Iterator[Ignore]:
    """`judged` says that the file is the entry, and was followed to its end."""
    if not source.has_directives:
        return
    from dryfit.source.comments import directives

    doubtful = _doubtful_lines(source, tally)
    for number, offset, words in directives("\n".join(source.lines)):
        if match := _IGNORE.match(words):
            cell, line = source.cell_and_line(number)
            for rule in (match[1] or "").replace(",", " ").split() or [""]:
                settled = judged and (number not in doubtful or rule not in ("", *RULES))
                text = source.line(cell, line)
                yield Ignore(source.path, cell, line, offset + 1, rule, text, settled)


def _doubtful_lines(source: Source, tally: Tally) -> set[int]:
    """Where shapes were not known, so that a check from another entry file may need a comment."""
    operations = tally.operations.get(source.path, {})
    functions = [node for node in ast.walk(source.tree) if isinstance(node, ast.FunctionDef)]
    unchecked = _lines([node for node, checked in operations.items() if not checked])
    return unchecked | (_lines(functions) - _lines(operations))


def _lines(nodes: Iterable[ast.AST]) -> set[int]:
    spans = [(at["lineno"], at["end_lineno"]) for at in map(vars, nodes) if at.get("end_lineno")]
    return {line for first, last in spans for line in range(first, last + 1)}


def without_ignored(findings: Iterable[Finding], ignores: Sequence[Ignore]) -> list[Finding]:
    """The findings that no comment silences, and one for each comment that is of no use."""
    findings = list(findings)
    kept = [f for f in findings if not any(ignore.silences(f) for ignore in ignores)]
    idle = [i for i in dict.fromkeys(ignores) if i.judged and not any(map(i.silences, findings))]
    # A comment that only some versions need can excuse itself.
    excused = {(i.path, i.cell, i.line) for i in idle if i.rule == "unused-ignore"}
    return kept + [_unused(i) for i in idle if (i.path, i.cell, i.line) not in excused]


def _unused(ignore: Ignore) -> Finding:
    message = f"there is no {ignore.rule or 'finding'} to ignore on this line"
    if ignore.rule and ignore.rule not in RULES:
        message = unknown_rule(ignore.rule)
    span = (ignore.line, ignore.column, ignore.line, len(ignore.source_line.rstrip()) + 1)
    return Finding(
        "unused-ignore", WARNING, message, ignore.path, ignore.cell, *span,
        advice="remove or correct the comment", source_line=ignore.source_line,
    )  # fmt: skip
