"""One page that needs no other file: the code, and a diagram for each finding and each model."""

from __future__ import annotations

import keyword
import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from hashlib import sha256
from importlib.resources import files
from itertools import groupby
from typing import NamedTuple

from dryfit.analysis.flow import Flow
from dryfit.analysis.survey import Model, Survey
from dryfit.findings.records import Finding
from dryfit.report.diagram import diagram, text
from dryfit.report.listing import Line, accepted_lines, listings, signature
from dryfit.report.text import Painter, closing_lines, where

_TOKEN = re.compile(
    r"""(?P<comment>\#.*)|(?P<string>"[^"]*"|'[^']*')|(?P<number>\b\d[\w.]*)|(?P<word>\w+)|."""
)


class _View(NamedTuple):
    """One tab. `marks` gives a class to some lines of code while it is shown."""

    kind: str
    title: str
    body: str
    marks: Sequence[tuple[str, str]] = ()


def _highlighted(code: str) -> str:
    parts = []
    for match in _TOKEN.finditer(code.expandtabs(4).rstrip()):
        kind = match.lastgroup
        if kind == "word":
            kind = "keyword" if keyword.iskeyword(match[0]) else None
        parts.append(f'<span class="{kind}">{text(match[0])}</span>' if kind else text(match[0]))
    return "".join(parts)


def _prose(words: str) -> str:
    return re.sub("`([^`]*)`", r"<code>\1</code>", text(words))


class _Page:
    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.numbers = {path: number for number, path in enumerate(survey.sources)}

    def anchor(self, path: str, line: int) -> str:
        return f"f{self.numbers.get(path, '')}l{line}"

    def link(self, path: str, cell: int | None, line: int) -> str:
        source = self.survey.sources.get(path)
        index = line + (source.cells[cell - 1] if source and cell else 0)
        words = where(path, cell, line) if self.numbers.get(path) != 0 else f"line {line}"
        words += f" of cell {cell}" if cell and self.numbers.get(path) == 0 else ""
        return f'<a href="#{self.anchor(path, index)}">{text(words)}</a>'

    def rows(self, path: str, lines: Sequence[Line]) -> Iterator[str]:
        for cell, found in groupby(lines, lambda line: line.cell):
            if cell is not None:
                yield f"<h3>cell {cell}</h3>"
            for line in found:
                shapes = f"<em>{text(line.shapes)}</em>" * bool(line.shapes)
                yield (
                    f'<div class="line" id="{self.anchor(path, line.overall)}"><u>{line.number}</u>'
                    f"<span><code>{_highlighted(line.code)}</code>{shapes}</span></div>"
                )

    def code(self) -> Iterator[str]:
        for order, (source, lines) in enumerate(listings(self.survey)):
            yield f"<h2>{text(source.path)}</h2>" * bool(order)
            yield from self.rows(source.path, lines)

    def finding(self, finding: Finding) -> _View:
        flow = self.survey.fault_flows.get(finding)
        place = self.link(finding.path, finding.cell, finding.line)
        parts = [
            f'<h2>{text(finding.message)}</h2><p class="faint">{finding.severity} at {place}</p>'
        ]
        reasons = [
            f"{_prose(r.message)} {self.link(r.path, r.cell, r.line)}" for r in finding.related
        ]
        reasons += [_prose(note) for note in finding.notes]
        reasons += [f"assuming: {_prose(each)}" for each in finding.assumptions]
        marks = []
        if flow is not None:
            keys = [f'<b class="lit{n}">{text(c.text)}</b>' for n, c in enumerate(flow.conflicts)]
            if keys:
                keys += ['<b class="both">both</b>'] * any(len(s.lit) > 1 for s in flow.steps)
                parts.append(f'<p class="legend">Paths: {" ".join(keys)}</p>')
            parts.append(diagram(flow, self.anchor))
            for number, conflict in enumerate(flow.conflicts):
                marks += [(self.anchor(*line), f"lit{number}") for line in conflict.lines]
            marks.append((self.anchor(flow.steps[-1].path, flow.steps[-1].line), "fails"))
        parts.append(f"<ul>{''.join(f'<li>{reason}</li>' for reason in reasons)}</ul>")
        parts += [f'<p class="advice">{_prose(finding.advice)}</p>'] * bool(finding.advice)
        return _View(finding.severity, finding.rule, "".join(parts), marks)

    def model(self, model: Model) -> _View:
        place = self.link(model.path, model.cell, model.line)
        parts = [
            f'<h2>{text(model.name)} {text(signature(model))}</h2><p class="faint">{place}</p>'
        ]
        kind = "advice" if model.accepted else "faint"
        parts += [f'<p class="{kind}">{text(line)}</p>' for line in accepted_lines(model)]
        return _View("model", model.name, "".join(parts) + diagram(model.flow, self.anchor))

    def tensors(self, flow: Flow) -> _View:
        return _View("model", "tensors", "<h2>The longest flow</h2>" + diagram(flow, self.anchor))

    def views(self) -> str:
        survey = self.survey
        views = [*map(self.finding, survey.report.findings), *map(self.model, survey.models)]
        views += [self.tensors(survey.flow)] if survey.flow else []
        tabs = [f'<button class="{view.kind}">{text(view.title)}</button>' for view in views]
        sections = [
            f'<section data-marks="{" ".join(map(":".join, view.marks))}">{view.body}</section>'
            for view in views
        ]
        empty = '<p class="faint">No tensor could be followed.</p>'
        return f"<nav>{''.join(tabs)}</nav><div>{''.join(sections) or empty}</div>"


def _asset(name: str) -> tuple[str, str]:
    """Its text, and the word that lets the page use that text and no other."""
    content = (files("dryfit.report") / name).read_text(encoding="utf-8")
    return content, f"'sha256-{b64encode(sha256(content.encode()).digest()).decode()}'"


def render(survey: Survey, colour: bool) -> str:
    page, title = _Page(survey), text(next(iter(survey.sources)))
    (style, style_hash), (script, script_hash) = _asset("page.css"), _asset("page.js")
    policy = f"default-src 'none'; style-src {style_hash}; script-src {script_hash}"
    summary = " ".join(closing_lines(survey.report, Painter(False), False))
    whole = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}: shapes</title>
<style>{style}</style>
<header><strong>dryfit</strong><h1>{title}</h1><p>{text(summary)}</p></header>
<main><article>{"".join(page.code())}</article><aside>{page.views()}</aside></main>
<script>{script}</script>
</html>"""
    # The page is then the same whatever the encoding of standard output is.
    return whole.encode("ascii", "xmlcharrefreplace").decode()
