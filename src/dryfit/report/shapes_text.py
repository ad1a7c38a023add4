"""The source with each tensor's shape beside it, then the models, then the findings."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from dryfit.analysis.survey import Survey
from dryfit.findings.records import WARNING
from dryfit.report import full
from dryfit.report.listing import Line, accepted_lines, listings, signature
from dryfit.report.text import Painter, safe, where

_WIDEST_CODE = 72


def _listed(lines: Sequence[Line], paint: Painter) -> Iterator[str]:
    margin = len(str(max([line.number for line in lines], default=0)))
    codes = {line: safe(line.code.expandtabs(4).rstrip()) for line in lines}
    widths = [len(codes[line]) for line in lines if line.shapes]
    column = max([width for width in widths if width <= _WIDEST_CODE], default=0)
    previous = lines[0].overall - 1 if lines else 0
    for cell, found in groupby(lines, lambda line: line.cell):
        if cell is not None:
            yield paint("faint", f"cell {cell}")
        for line in found:
            if line.overall > previous + 1:
                yield paint("frame", f"{'':>{margin}} :")
            previous, text = line.overall, codes[line]
            if line.shapes:
                text = text.ljust(column) + "  " + paint("advice", f"# {line.shapes}")
            yield f"{paint('frame', f'{line.number:>{margin}} |')} {text}".rstrip()


def render(survey: Survey, colour: bool) -> str:
    paint = Painter(colour)
    blocks = [
        "\n".join([paint("bold", source.path), *_listed(lines, paint)])
        for source, lines in listings(survey)
    ]
    for model in survey.models:
        place = paint("faint", where(model.path, model.cell, model.line))
        lines = [f"{paint('bold', model.name)} {safe(signature(model))}   {place}"]
        sure = len(model.accepted.constraints) if model.accepted else 0
        for index, text in enumerate(accepted_lines(model)):
            style = "advice" if index < sure else WARNING if sure else "faint"
            lines.append(f"  {paint(style, text)}")
        blocks.append("\n".join(lines))
    return "\n\n".join([*blocks, full.render(survey.report, colour, False)])
