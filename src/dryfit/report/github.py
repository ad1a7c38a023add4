"""Workflow commands, which GitHub Actions shows as annotations."""

from __future__ import annotations

import os

from dryfit.findings.records import Finding, Report
from dryfit.report.text import Painter, closing_lines, explanation, safe


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _command(level: str, message: str, **properties: object) -> str:
    escaped = {
        key: safe(_data(str(value)).replace(":", "%3A").replace(",", "%2C"))
        for key, value in properties.items()
    }
    return f"::{level} {','.join(f'{k}={v}' for k, v in escaped.items())}::{_data(message)}"


def _annotation(finding: Finding) -> str:
    span = {"line": finding.line, "endLine": finding.end_line}
    if finding.line == finding.end_line:
        span |= {"col": finding.column, "endColumn": finding.end_column}
    message = "\n".join(explanation(finding))
    if finding.cell is not None:
        # GitHub counts the lines of a notebook's JSON.
        span, message = {}, f"cell {finding.cell}, line {finding.line}: {message}"
    path = finding.path.replace(os.sep, "/")
    return _command(finding.severity, message, title=f"dryfit ({finding.rule})", file=path, **span)


def render(report: Report, colour: bool, verbose: bool) -> str:
    lines = [_annotation(finding) for finding in report.findings]
    for file in report.files:
        if file.status not in ("checked", "skipped"):
            level = "warning" if file.status == "partial" else "error"
            title, path = f"dryfit ({file.status})", file.path.replace(os.sep, "/")
            lines.append(_command(level, safe(file.reason), title=title, file=path))
    # The runner takes its older `##[command]` form from anywhere in a line.
    closing = [
        line.replace("##[", "## [") for line in closing_lines(report, Painter(False), verbose)
    ]
    return "\n".join(lines + closing)
