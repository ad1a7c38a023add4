"""A flow of tensors as HTML: a row for each step, and curves from the steps that it takes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from html import escape
from math import log2

from dryfit.analysis.flow import Flow, Step
from dryfit.report.text import safe

# In pixels. The style sheet gives a row the same height.
_ROW, _GUTTER, _AXIS = 34, 84, 70
_WIDEST_CURVE = 84
_LONGEST_LABEL = 200


def text(words: object) -> str:
    """Anything of the user's, made harmless in an element or in a quoted attribute."""
    return escape(safe(str(words)))


def _lights(step: Step) -> set[int]:
    return {number for number, _ in step.lit}


def _classes(lights: set[int]) -> str:
    return "both" if len(lights) > 1 else "".join(f"lit{number}" for number in lights)


def _edges(flow: Flow) -> Iterator[tuple[str, str]]:
    """The class and the path of each edge. One that passes other steps bends further out."""
    for end, step in enumerate(flow.steps):
        for start in step.inputs:
            lights = _lights(flow.steps[start])
            if step.fails:
                # A size arrives with the latest of the inputs that it has passed through.
                lights.difference_update(
                    *[_lights(flow.steps[i]) for i in step.inputs if i > start]
                )
            else:
                lights &= _lights(step)
            top, bottom = (_ROW * row + _ROW // 2 for row in (start, end))
            bend = _AXIS - min(round(17 * log2(end - start)), _WIDEST_CURVE)
            yield _classes(lights), f"M{_AXIS} {top}C{bend} {top} {bend} {bottom} {_AXIS} {bottom}"


def _drawing(flow: Flow) -> str:
    parts = [f'<path class="{kind}" d="{path}"/>' for kind, path in sorted(_edges(flow))]
    for row, step in enumerate(flow.steps):
        kind, radius = ("fails", 7) if step.fails else (_classes(_lights(step)), 4.5)
        middle = _ROW * row + _ROW // 2
        parts.append(f'<circle class="{kind}" cx="{_AXIS}" cy="{middle}" r="{radius}"/>')
    height = _ROW * len(flow.steps)
    return f'<svg width="{_GUTTER}" height="{height}" aria-hidden="true">{"".join(parts)}</svg>'


def _shape(step: Step, before: Step | None) -> str:
    """A cell for each axis. Those that the step left as they were are faint."""
    if step.shape is None:
        return f"<i>{'does not fit' if step.fails else 'not known'}</i>"
    earlier = before.shape if before and len(before.shape or ()) == len(step.shape) else None
    cells = []
    for axis, size in enumerate(step.shape):
        kind = _classes({number for number, axes in step.lit if axis in axes})
        kind = kind or ("kept" if earlier and earlier[axis] == size else "")
        cells.append(f'<b class="{kind}">{text(size)}</b>')
    return "".join(cells) or "<i>one number</i>"


def diagram(flow: Flow, anchor: Callable[[str, int], str]) -> str:
    """`anchor` gives the id of a line of code."""
    rows = []
    for step in flow.steps:
        label = text(step.label[:_LONGEST_LABEL])
        shape = _shape(step, flow.steps[step.inputs[0]] if step.inputs else None)
        rows.append(
            f'<a class="step{" fails" * step.fails}" href="#{anchor(step.path, step.line)}">'
            f'<code title="{label}">{label}</code><span class="shape">{shape}</span></a>'
        )
    note = f'<p class="faint">{flow.omitted} earlier steps are left out.</p>' * bool(flow.omitted)
    return f'{note}<div class="flow">{_drawing(flow)}<div>{"".join(rows)}</div></div>'
