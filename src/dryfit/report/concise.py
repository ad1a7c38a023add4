"""One line a finding."""

from __future__ import annotations

from dryfit.findings.records import Report
from dryfit.report.text import Painter, closing_lines, headline, where


def render(report: Report, colour: bool, verbose: bool) -> str:
    paint = Painter(colour)
    lines = [
        f"{where(finding.path, finding.cell, finding.line)}:{finding.column}: {headline(finding, paint)}"
        for finding in report.findings
    ]
    return "\n".join([*lines, *closing_lines(report, paint, verbose)])
