"""The tensors that lead to a model's output or to a fault, as a graph that can be drawn."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from dryfit.analysis.size_names import ShownShape
from dryfit.findings.faults import Fault
from dryfit.shapes.checks import Shape, show
from dryfit.sizes import Origin, Place, Sym, origin_of
from dryfit.sizes.origins import OPERATION
from dryfit.source.files import Source

_MOST_STEPS = 400
_MOST_ORIGINS = 20_000


class Step(NamedTuple):
    """One of the user's operations, with the shape that it gives. `inputs` are earlier steps.

    `lit` has an entry for each conflicting size that passes through: its number, and the axes that
    carry it. `line` counts in the whole text of a notebook.
    """

    label: str
    path: str
    line: int
    shape: ShownShape | None
    inputs: tuple[int, ...]
    lit: tuple[tuple[int, tuple[int, ...]], ...] = ()
    fails: bool = False


class Conflict(NamedTuple):
    """One of the sizes or shapes that clash, and the lines that it came through."""

    text: str
    lines: tuple[tuple[str, int], ...]


class Flow(NamedTuple):
    """`omitted` counts the earliest steps, which are left out of a very long flow."""

    steps: tuple[Step, ...]
    conflicts: tuple[Conflict, ...] = ()
    omitted: int = 0


class Tracer:
    """`layers` are the places where layers were made: the tensors that begin there are weights.

    A tensor that is `listed` is a step of its own, though one call of a container made it and others.
    """

    def __init__(
        self,
        sources: Mapping[str, Source],
        layers: Collection[Place],
        listed: Mapping[Origin, Place],
        shown: Callable[[Shape], ShownShape],
    ) -> None:
        self.sources, self.layers, self.listed, self.shown = sources, layers, listed, shown

    def _is_drawn(self, origin: Origin) -> bool:
        place = origin.place
        return origin.kind == OPERATION and place is not None and place.path in self.sources

    def _inputs(self, step: Origin) -> list[Origin]:
        """What a step takes from other places. The many ops of one layer are one step."""
        found: list[Origin] = []
        pending, seen = [step], {step}
        while pending:
            for parent in pending.pop(0).parents:
                if parent not in seen and self._is_drawn(parent):
                    seen.add(parent)
                    is_inner = parent.place is step.place and parent not in self.listed
                    (pending if is_inner else found).append(parent)
        return [origin for origin in found if not self._is_weight(origin)]

    def _is_weight(self, origin: Origin) -> bool:
        return origin.place in self.layers and all(
            step.place is origin.place for step in origin.ancestry(_MOST_STEPS)
        )

    def _ordered(self, ends: Sequence[Origin]) -> dict[Origin, list[Origin]]:
        """Each step after its inputs."""
        inputs: dict[Origin, list[Origin]] = {}
        done: dict[Origin, list[Origin]] = {}
        pending = [end for end in reversed(ends) if self._is_drawn(end)]
        while pending and len(inputs) < _MOST_ORIGINS:
            step = pending[-1]
            if step in inputs:
                done.setdefault(pending.pop(), inputs[step])
            else:
                inputs[step] = self._inputs(step)
                pending += [origin for origin in reversed(inputs[step]) if origin not in inputs]
        return done

    def _label(self, place: Place) -> str:
        node, source = place.node, self.sources[place.path]
        if isinstance(node, (ast.ClassDef, ast.FunctionDef)):
            return node.name
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Call):
            node = node.func
        text = source.snippet(node)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            # Of `keras.layers.Dense(8)` or `a.b(c).d(e)`, the last name says what happens.
            text = node.func.attr + text[len(source.snippet(node.func)) :]
        return text

    def _step(self, place: Place, shape: object, inputs: Sequence[int]) -> Step:
        shown = self.shown(shape) if isinstance(shape, tuple) else None
        return Step(self._label(place), place.path, place.node.lineno, shown, tuple(inputs))

    def _steps(self, ends: Sequence[Origin]) -> tuple[dict[Origin, Step], int]:
        ordered = self._ordered(ends)
        numbers = {origin: n for n, origin in enumerate(list(ordered)[-_MOST_STEPS:])}
        steps = {
            origin: self._step(
                self.listed.get(origin, origin.place),
                origin.value,
                [numbers[o] for o in ordered[origin] if o in numbers],
            )
            for origin in numbers
            if origin.place is not None
        }
        return steps, len(ordered) - len(steps)

    def of_tensors(self, ends: Sequence[Origin], start: Origin | None = None) -> Flow:
        """`start` is the origin of an input that dryfit made itself."""
        steps, omitted = self._steps(ends)
        if start in steps:
            steps[start] = steps[start]._replace(label="input")
        return Flow(tuple(steps.values()), (), omitted)

    def of_fault(self, fault: Fault) -> Flow:
        # The failing layer may have done some of its own work already.
        ends = self._inputs(Origin(OPERATION, fault.place, tuple(fault.operands)))
        found, omitted = self._steps(ends)
        steps, origins = list(found.values()), list(found)
        inputs = [origins.index(end) for end in ends if end in found]
        conflicts: list[Conflict] = []
        sizes = [size for size in fault.mismatch.culprits if isinstance(size, (int, Sym))][:2]
        for number, size in enumerate(sizes):
            start = origin_of(size)
            behind = list(start.ancestry()) if start else []
            passes = [_axes_from(origin, set(behind)) for origin in origins]
            for index, axes in enumerate(passes):
                if axes:
                    steps[index] = steps[index]._replace(lit=(*steps[index].lit, (number, axes)))
            places = [o.place for o in behind if o.place and o.place.path in self.sources]
            if places and not any(passes):
                # It is in no tensor of the flow: a layer or the call itself was told this number.
                told = next((p for p in places if isinstance(p.node, ast.Call)), places[-1])
                inputs.append(len(steps))
                steps.append(self._step(told, (size,), ())._replace(lit=((number, (0,)),)))
            conflicts.append(Conflict(str(self.shown((size,))[0]), _lines(places)))
        for number, end in enumerate([] if sizes else [e for e in ends if e in found][:2]):
            line = [origin for origin in end.lineage() if origin in found]
            for index in map(origins.index, line):
                whole = (number, tuple(range(len(steps[index].shape or ()))))
                steps[index] = steps[index]._replace(lit=(*steps[index].lit, whole))
            places = [origin.place for origin in line if origin.place]
            conflicts.append(Conflict(show(found[end].shape), _lines(places)))
        steps.append(self._step(fault.place, None, inputs)._replace(fails=True))
        return Flow(tuple(steps), tuple(conflicts), omitted)


def _axes_from(tensor: Origin, behind: Collection[Origin]) -> tuple[int, ...]:
    shape = tensor.value if isinstance(tensor.value, tuple) else ()
    return tuple([axis for axis, size in enumerate(shape) if origin_of(size) in behind])


def _lines(places: Sequence[Place]) -> tuple[tuple[str, int], ...]:
    return tuple(dict.fromkeys((place.path, place.node.lineno) for place in places))
