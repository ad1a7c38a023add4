"""Each finding with its line of code, where its sizes came from, and what to do."""

from __future__ import annotations

import textwrap
import unicodedata

from dryfit.findings.records import CURED_HERE, Finding, Report
from dryfit.report.text import Painter, closing_lines, headline, safe, where

_WIDEST_CODE = 120
_WIDEST_REASON = 72
_WIDEST_PROSE = 92


def render(report: Report, colour: bool, verbose: bool) -> str:
    paint = Painter(colour)
    blocks = ["\n".join(_finding(finding, paint)) for finding in report.findings]
    return "\n\n".join([*blocks, "\n".join(closing_lines(report, paint, verbose))])


def _width(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide - sum(map(bool, map(unicodedata.combining, text)))


def _excerpt(finding: Finding) -> tuple[str, int, int]:
    """The line to show, and the start and width of its underline. A long line is cut around the span."""
    line, start = finding.source_line.rstrip(), finding.column - 1
    end = finding.end_column - 1 if finding.end_line == finding.line else len(line)
    parts = [
        safe(part.replace("\t", "    ")) for part in (line[:start], line[start:end], line[end:])
    ]
    before, span, after = parts
    if len(before) + len(span) > _WIDEST_CODE and len(before) > 40:
        before = "..." + before[-30:]
    text = before + span + after
    if len(text) > _WIDEST_CODE:
        text, span = text[:_WIDEST_CODE] + "...", span[: _WIDEST_CODE - len(before)]
    return text, _width(before), max(_width(span), 1)


def _finding(finding: Finding, paint: Painter) -> list[str]:
    number = str(finding.line)
    margin = " " * len(number)
    bar, bullet = paint("frame", f"{margin} |"), paint("frame", f"{margin} =")
    code, start, width = _excerpt(finding)
    underline = paint(finding.severity, f"{'^' * width} {finding.label}".rstrip())
    lines = [
        headline(finding, paint),
        f"{margin}{paint('frame', '-->')} {where(finding.path, finding.cell, finding.line)}:{finding.column}",
        bar,
        f"{paint('frame', f'{number} |')} {code}",
        f"{bar} {' ' * start}{underline}",
        bar,
    ]
    column = min(
        max([len(related.message) for related in finding.related], default=0), _WIDEST_REASON
    )
    for related in (place for place in finding.related if place.message != CURED_HERE):
        place = paint("faint", where(related.path, related.cell, related.line))
        lines.append(f"{bullet} {safe(related.message).ljust(column)}   {place}")
    prose = [("bold", "note", text) for text in finding.notes]
    prose += [("bold", "assuming", text) for text in finding.assumptions]
    if finding.advice:
        prose.append(("advice", "help" if finding.fixes else "fix", finding.advice))
    for style, title, text in prose:
        wrapped = textwrap.wrap(f"{title}: {safe(text)}", _WIDEST_PROSE, break_on_hyphens=False)
        lines.append(f"{bullet} {paint(style, title)}{wrapped[0][len(title) :]}")
        lines += [f"{margin}   {rest}" for rest in wrapped[1:]]
    for index, fix in enumerate(finding.fixes):
        title, edit = "or" if index else "fix", fix.edits[0]
        text = safe(f": {fix.title}").ljust(column - len(title))
        place = paint("faint", where(edit.path, edit.cell, edit.line))
        lines.append(f"{bullet} {paint('advice', title)}{text}   {place}")
    return lines
