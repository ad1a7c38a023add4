"""What the formats of `dryfit shapes` share: the lines to show, and the words beside them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from dryfit.analysis.shapes import ASSIGNED, LAYER, RETURNED, Annotation
from dryfit.analysis.survey import Model, Survey
from dryfit.shapes.checks import show
from dryfit.source.files import Source


class Line(NamedTuple):
    """`overall` counts in the whole text of a notebook, and `number` within the `cell`."""

    overall: int
    cell: int | None
    number: int
    code: str
    shapes: str


def _remark(annotations: Sequence[Annotation]) -> str:
    """The shapes of one line. Names are given where it is not plain which tensor is meant."""
    tensors = [a for a in annotations if a.role != LAYER]
    layers = [a for a in annotations if a.role == LAYER and not tensors]
    if len(tensors) == 1 and tensors[0].role in (ASSIGNED, RETURNED) and not tensors[0].part:
        return tensors[0].text
    if len(layers) == 1 and not layers[0].part:
        return f"gives {layers[0].text}"
    return "; ".join(f"{a.name}{a.part}: {a.text}" for a in tensors or layers)


def listings(survey: Survey) -> Iterator[tuple[Source, list[Line]]]:
    """All of the file itself; of those that it imports, the definitions that have shapes or findings."""
    for order, (path, source) in enumerate(survey.sources.items()):
        own = [a for a in survey.annotations if a.path == path]
        remarks = {at: _remark(list(found)) for at, found in groupby(own, lambda a: a.position[:2])}
        count = len(source.lines) - (source.lines[-1] == "")
        lines = [
            Line(index, *at, source.lines[index - 1], remarks.get(at, ""))
            for index in range(1, count + 1)
            for at in [source.cell_and_line(index)]
        ]
        if order:
            faulty = {f.line for f in survey.report.findings if f.path == path}
            parts = [lines[node.lineno - 1 : node.end_lineno] for node in source.tree.body]
            wanted = [p for p in parts if any(line.shapes or line.overall in faulty for line in p)]
            lines = list(dict.fromkeys(line for part in wanted for line in part))
        if lines or not order:
            yield source, lines


def signature(model: Model) -> str:
    """What a model takes and gives."""
    takes = f"{'seems to take' if model.guessed else 'takes'} {show(model.input)}"
    return takes + (f" and gives {', '.join(map(show, model.outputs))}" if model.outputs else "")


def accepted_lines(model: Model) -> list[str]:
    """Which sizes a model accepts."""
    accepted = model.accepted
    if accepted is None:
        return [f"The sizes that it accepts are not known: {model.reason}."] * bool(model.reason)
    lines = [constraint.text for constraint in accepted.constraints]
    if accepted.refused is not None:
        nearest = " and ".join(map(_by, accepted.nearest))
        ending = "sizes that do are" if len(accepted.nearest) > 1 else "size that does is"
        ways = f"; the nearest {ending} {nearest}" if nearest else ""
        lines.append(f"{_by(accepted.refused)} does not work{ways}")
    return lines


def _by(sizes: Sequence[int]) -> str:
    return " x ".join(map(str, sizes))
