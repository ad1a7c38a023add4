"""Workflow commands, which GitHub Actions shows as annotations."""

from __future__ import annotations

import os

from dryfit.findings.records import Finding, Report
from dryfit.report.text import Painter, closing_lines, explanation, safe, where


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _command(level: str, message: str, **properties: object) -> str:
    escaped = {
        key: safe(_data(str(value)).replace(":", "%3A").replace(",", "%2C"))
        for key, value in properties.items()
    }
    return f"::{level} {','.join(f'{k}={v}' for k, v in escaped.items())}::{_data(message)}"


def _file(path: str) -> str:
    """GitHub wants the path within the repository, whatever the step's working folder."""
    return os.path.relpath(path, os.environ.get("GITHUB_WORKSPACE") or ".").replace(os.sep, "/")


def _annotation(finding: Finding) -> str:
    span = {"line": finding.line, "endLine": finding.end_line}
    if finding.line == finding.end_line:
        span |= {"col": finding.column, "endColumn": finding.end_column}
    if finding.cell is not None:
        span = {}  # GitHub counts the lines of a notebook's JSON
    # The job's log shows the message alone.
    place = f"{where(finding.path, finding.cell, finding.line)}:{finding.column}: "
    message, path = place + "\n".join(explanation(finding)), _file(finding.path)
    return _command(finding.severity, message, title=f"dryfit ({finding.rule})", file=path, **span)


def render(report: Report, colour: bool, verbose: bool) -> str:
    lines = [_annotation(finding) for finding in report.findings]
    for file in report.files:
        if file.status not in ("checked", "skipped"):
            level = "warning" if file.status == "partial" else "error"
            title, path = f"dryfit ({file.status})", _file(file.path)
            lines.append(_command(level, safe(file.reason), title=title, file=path))
    # The runner takes its older `##[command]` form from anywhere in a line.
    closing = [
        line.replace("##[", "## [") for line in closing_lines(report, Painter(False), verbose)
    ]
    return "\n".join(lines + closing)
