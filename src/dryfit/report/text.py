"""What the formats for people share: colour, safe text, and the closing summary."""

from __future__ import annotations

import re
from collections import Counter

from dryfit.findings.records import ERROR, WARNING, Finding, Report
from dryfit.shapes.checks import counted

_CODES = {
    ERROR: "1;31",
    WARNING: "1;33",
    "frame": "1;34",
    "bold": "1",
    "advice": "1;32",
    "faint": "2",
}
# Control characters, and those that turn the direction of text, could make a terminal lie.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MOST_NAMES = 5


def safe(text: str) -> str:
    return _UNSAFE.sub("?", text.replace("\t", " "))


class Painter:
    def __init__(self, colour: bool, tabs: bool = False) -> None:
        self.colour, self.tabs = colour, tabs

    def __call__(self, style: str, text: str) -> str:
        text = "\t".join(map(safe, text.split("\t"))) if self.tabs else safe(text)
        return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if self.colour and style else text


def where(path: str, cell: int | None, line: int) -> str:
    return safe(f"{path}:{line}" if cell is None else f"{path}:cell {cell}:{line}")


def headline(finding: Finding, paint: Painter) -> str:
    return paint(finding.severity, f"{finding.severity}[{finding.rule}]") + paint(
        "bold", f": {finding.message}"
    )


def explanation(finding: Finding, places: bool = True) -> list[str]:
    """All that a finding says, as plain lines; without `places`, all but its related places."""
    lines = [finding.message]
    lines += [f"{r.message} ({where(r.path, r.cell, r.line)})" for r in finding.related if places]
    lines += [f"note: {note}" for note in finding.notes]
    lines += [f"assuming: {text}" for text in finding.assumptions]
    ways = [fix.title for fix in finding.fixes] or [finding.advice]
    return [safe(line) for line in lines + [f"fix: {way}" for way in ways if way]]


def closing_lines(report: Report, paint: Painter, verbose: bool) -> list[str]:
    """What could not be followed, then how much was checked."""
    lines = []
    for file in report.files:
        if file.status == "unreadable":
            lines.append(paint(ERROR, "error") + safe(f": cannot read {file.path}: {file.reason}"))
        elif file.status == "internal-error":
            lines.append(
                paint(ERROR, "bug") + safe(f": dryfit failed on part of {file.path}: {file.reason}")
            )
        elif file.status == "partial":
            lines.append(
                paint(WARNING, "note") + safe(f": {file.path} is checked in part: {file.reason}")
            )
        if verbose or len(report.files) == 1:
            lines += [paint("faint", f"note: {file.path}: {note}") for note in file.notes]
        if verbose:
            lines += [
                paint("faint", f"not followed: {file.path}:{line}: {name}")
                for name, line in file.unknown
            ]
    lines.append(_summary(report))
    if report.baselined:
        lines.append(paint("faint", f"The baseline hides {counted(report.baselined, 'finding')}."))
    offered = Counter(finding.fixes[0].safe for finding in report.findings if finding.fixes)
    flags = ((offered[True], "--fix"), (offered[False], "--fix --unsafe-fixes"))
    if ways := " and ".join(f"{number} with {flag}" for number, flag in flags if number):
        lines.append(f"Fixable: {ways}; --diff shows the edits.")
    names = Counter(name for file in report.files for name, _ in file.unknown)
    if names and not verbose:
        shown = ", ".join(name for name, _ in names.most_common(_MOST_NAMES))
        more = (
            f" and {len(names) - _MOST_NAMES} more (see --verbose)"
            if len(names) > _MOST_NAMES
            else ""
        )
        lines.append(paint("faint", f"Not followed: {shown}{more}."))
    return lines


def _summary(report: Report) -> str:
    read = [file for file in report.files if file.status != "unreadable"]
    if not read:
        return (
            "Nothing was checked."
            if report.files
            else "Nothing was checked: no Python file was found."
        )
    severities = Counter(finding.severity for finding in report.findings)
    found = " and ".join(
        counted(severities[kind], kind) for kind in (ERROR, WARNING) if severities[kind]
    )
    operations, checked = sum(file.operations for file in read), sum(file.checked for file in read)
    files = counted(len(read), "file")
    if not operations and not found:
        return f"Nothing was checked: no tensor operations were found in {files}."
    verdict = (
        f"{found or 'No faults found'} in {files}."
        if found or checked
        else f"Nothing in {files} could be checked."
    )
    frameworks = ", ".join(dict.fromkeys(title for file in read for title in file.frameworks))
    amount = f"Checked {checked} of {counted(operations, 'tensor operation')}"
    return f"{verdict} {amount} ({frameworks})." if frameworks else f"{verdict} {amount}."
