"""Findings, shapes and fixes as the protocol's messages, with columns in the client's units."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from lsprotocol import types
from pygls.uris import from_fs_path
from pygls.workspace import PositionCodec

from dryfit.analysis.shapes import ASSIGNED, EXPRESSION, PARAMETER, Annotation
from dryfit.findings.records import ERROR, ORIGIN, Edit, Finding, Fix, Related
from dryfit.report.text import explanation, safe, where
from dryfit.source.files import Position

_LONGEST_NAME = 40


class Translator:
    """`lines` holds the text that the positions refer to, and `uris` the names of the open files."""

    def __init__(
        self,
        codec: PositionCodec,
        lines: Mapping[str, Sequence[str]],
        uris: Mapping[str, str],
        shows_related: bool,
    ) -> None:
        self.codec, self.lines, self.uris, self.shows_related = codec, lines, uris, shows_related

    def uri(self, path: str) -> str:
        return self.uris.get(path) or from_fs_path(os.path.abspath(path)) or path

    def _line(self, path: str, number: int) -> str:
        lines = self.lines.get(path, ())
        return lines[number - 1] if 0 < number <= len(lines) else ""

    def position(self, path: str, line: int, column: int) -> types.Position:
        before = self._line(path, line)[: column - 1]
        return types.Position(line - 1, self.codec.client_num_units(before))

    def range(self, path: str, at: Finding | Edit | Position) -> types.Range:
        start = self.position(path, at.line, at.column)
        return types.Range(start, self.position(path, at.end_line, at.end_column))

    def _whole_line(self, at: Related) -> types.Range:
        text = self._line(at.path, at.line)
        columns = (len(text) - len(text.lstrip()) + 1, len(text.rstrip()) + 1)
        return types.Range(*[self.position(at.path, at.line, column) for column in columns])

    def _has_lines(self, at: Finding | Related) -> bool:
        return at.cell is None and at.path in self.lines

    def diagnostics(self, finding: Finding) -> Iterator[tuple[str, types.Diagnostic]]:
        """With their paths. A fault in a file that is not open also shows where an open one leads to it."""
        if self._has_lines(finding):
            yield finding.path, self._diagnostic(finding, self.range(finding.path, finding))
        ways = [at for at in finding.related if at.path in self.uris]
        if finding.path not in self.uris and ways:
            way = min(ways, key=lambda at: at.role == ORIGIN)
            echo = self._diagnostic(finding, self._whole_line(way))
            place = where(os.path.basename(finding.path), finding.cell, finding.line)
            echo.message = f"in {place}: {echo.message}"
            if self._has_lines(finding):
                at = types.Location(self.uri(finding.path), self.range(finding.path, finding))
                fault = types.DiagnosticRelatedInformation(at, "the fault is here")
                echo.related_information = [fault, *(echo.related_information or ())]
            yield way.path, echo

    def _diagnostic(self, finding: Finding, span: types.Range) -> types.Diagnostic:
        related = [
            types.DiagnosticRelatedInformation(
                types.Location(self.uri(at.path), self._whole_line(at)), safe(at.message)
            )
            for at in finding.related
            if self._has_lines(at)
        ]
        severities = types.DiagnosticSeverity
        return types.Diagnostic(
            range=span,
            message="\n".join(explanation(finding, places=not self.shows_related)),
            severity=severities.Error if finding.severity == ERROR else severities.Warning,
            code=finding.rule,
            source="dryfit",
            tags=[types.DiagnosticTag.Unnecessary] if finding.rule == "unused-ignore" else None,
            related_information=related,
        )

    def actions(self, finding: Finding, shown: types.Diagnostic) -> Iterator[types.CodeAction]:
        fixes = [fix for fix in finding.fixes if all(edit.cell is None for edit in fix.edits)]
        silencing = self._silencing(finding)
        for index, fix in enumerate([*fixes, silencing] if silencing else fixes):
            changes: dict[str, list[types.TextEdit]] = {}
            for edit in fix.edits:
                change = types.TextEdit(self.range(edit.path, edit), edit.text)
                changes.setdefault(self.uri(edit.path), []).append(change)
            yield types.CodeAction(
                title=safe(fix.title[:1].upper() + fix.title[1:]),
                kind=types.CodeActionKind.QuickFix,
                diagnostics=[shown],
                is_preferred=fix.safe and index == 0,
                edit=types.WorkspaceEdit(changes=changes),
            )

    def _silencing(self, finding: Finding) -> Fix | None:
        """A comment at the end of the finding's last line, unless that may be inside a string."""
        path, number = finding.path, finding.end_line
        text = self._line(path, number)
        rest = text[finding.end_column - 1 :]
        if finding.rule == "unused-ignore" or not self._has_lines(finding):
            return None
        if text.endswith("\\") or '"""' in rest or "'''" in rest:
            return None
        span = (number, len(text.rstrip()) + 1, number, len(text) + 1)
        edit = Edit(path, None, *span, f"  # dryfit: ignore[{finding.rule}]")
        return Fix(f"ignore {finding.rule} on this line", False, (edit,))

    def hover(self, annotations: Sequence[Annotation], at: types.Position) -> types.Hover | None:
        """The innermost place that holds a position."""
        near = [a for a in annotations if a.position.line <= at.line + 1 <= a.position.end_line]
        spans = [(self.range(a.path, a.position), a) for a in near]
        holding = [(span, a) for span, a in spans if span.start <= at < span.end]
        if not holding:
            return None
        span, chosen = max(holding, key=lambda pair: _narrowness(pair[1]))
        parts = [a for _, a in holding if (a.position, a.role) == (chosen.position, chosen.role)]
        name = chosen.name if len(chosen.name) <= _LONGEST_NAME else "shape"
        lines = [safe(f"{name}{a.part}: {a.text} {a.dtype or ''}").rstrip() for a in parts]
        text = "\n".join(["```", *lines, "```"])
        return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text), span)

    def hints(
        self, annotations: Sequence[Annotation], span: types.Range
    ) -> Iterator[types.InlayHint]:
        shown = [a for a in annotations if a.role != EXPRESSION]
        for (path, at, role), group in groupby(shown, lambda a: (a.path, a.position, a.role)):
            if span.start.line <= at.end_line - 1 <= span.end.line:
                parts, is_name = list(group), role in (ASSIGNED, PARAMETER)
                shapes = ", ".join([f"{a.part} {a.brief}".lstrip() for a in parts])
                yield types.InlayHint(
                    position=self.position(path, at.end_line, at.end_column),
                    label=safe(f": {shapes}" if is_name else f"-> {shapes}"),
                    kind=types.InlayHintKind.Type,
                    padding_left=not is_name,
                )


def _narrowness(annotation: Annotation) -> tuple[int, int, int, int]:
    at = annotation.position
    return at.line, at.column, -at.end_line, -at.end_column
