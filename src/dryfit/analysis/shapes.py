"""Each tensor's shape, by its place in the source."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from dryfit.analysis.check import Checked, check_source
from dryfit.analysis.settings import Settings
from dryfit.analysis.size_names import UNKNOWN, ShownShape, SizeNames, is_anonymous, is_invented
from dryfit.interpreter import Machine
from dryfit.shapes.checks import Shape, show
from dryfit.sizes import Place, Size, origins_of, simplify
from dryfit.sizes.origins import LAST_BATCH
from dryfit.source.files import Position, Source
from dryfit.values import Cells, DictValue, Instance, ListValue, Tensor, Unknown, Value
from dryfit.values.containers import read
from dryfit.values.tensors import PLAIN

# The roles of a place. A layer is shown where it is made, with what it gives when it is called.
ASSIGNED, PARAMETER, RETURNED = "assignment", "parameter", "return"
LAYER, EXPRESSION = "layer", "expression"
ANY_AXES = "..."
_MOST_PARTS = 6
_MOST_SIGHTINGS = 24
_MOST_SHOWN = 3

_Node = ast.expr | ast.stmt | ast.arg


class Annotation(NamedTuple):
    """One tensor at one place. Those in a tuple, list or dictionary have a `part`, such as "[0]".

    `shapes` holds each shape that it takes, in order, and `last_batch` those of a short last batch.
    """

    path: str
    position: Position
    role: str
    name: str
    part: str
    shapes: tuple[ShownShape, ...]
    last_batch: tuple[ShownShape, ...]
    dtype: str | None

    @property
    def brief(self) -> str:
        """Such as "(32, 10)", or "(32, 10) | (32, 20)"."""
        return _listed(self.shapes)

    @property
    def text(self) -> str:
        """Such as "(32, 10), last batch (4, 10)"."""
        return self.brief + (f", last batch {_listed(self.last_batch)}" if self.last_batch else "")


def _listed(shapes: Sequence[ShownShape]) -> str:
    more = [f"{len(shapes) - _MOST_SHOWN} more"] * (len(shapes) > _MOST_SHOWN)
    return " | ".join([*map(show, shapes[:_MOST_SHOWN]), *more])


class _Sighting(NamedTuple):
    """If it is `open`, the shape holds only the last axis of a tensor of unknown rank."""

    shape: Shape
    open: bool
    dtype: str | None
    channels_first: bool
    scope: object


class _Spot(NamedTuple):
    path: str
    node: _Node
    role: str
    part: str


class Recorder:
    """The watcher that notes shapes. Give `attach` to an analysis as its `prepare`."""

    cx: Machine

    def __init__(self, expressions: bool = True) -> None:
        self.expressions = expressions
        self.names = SizeNames()
        self.seen: dict[_Spot, dict[Shape, _Sighting]] = {}
        # Arguments of which nothing was known on entry. The function's own code may tell their axes.
        self.vague: dict[ast.AST, list[tuple[ast.arg, Value]]] = {}

    def attach(self, cx: Machine) -> None:
        """Watch the first analysis only, which is that of the likeliest versions."""
        if not hasattr(self, "cx"):
            self.cx, cx.watcher = cx, self

    def bound(self, node: ast.expr | ast.stmt, value: Value) -> None:
        frame = self.cx.frame
        if not isinstance(node, (ast.Tuple, ast.List)):
            role = ASSIGNED if isinstance(node, ast.expr) else RETURNED
            self.note(frame.module.path, node, role, value)
        if isinstance(node, ast.Return) and frame.function is not None:
            for parameter, given in self.vague.pop(frame.function.node, ()):
                self.note(frame.module.path, parameter, PARAMETER, given)

    def evaluated(self, node: ast.expr, value: Value) -> None:
        if self.expressions and isinstance(value, Tensor):
            self.note(self.cx.frame.module.path, node, EXPRESSION, value)

    def entered(self, node: ast.FunctionDef | ast.AsyncFunctionDef, cells: Cells) -> None:
        spec = node.args
        vague = self.vague[node] = []
        for parameter in (*spec.posonlyargs, *spec.args, *spec.kwonlyargs):
            value = read(cells.get(parameter.arg))
            if isinstance(value, Unknown) or (isinstance(value, Tensor) and value.shape is None):
                vague.append((parameter, value))
            else:
                self.note(self.cx.frame.module.path, parameter, PARAMETER, value)

    def called(
        self, instance: Instance, method: Value, args: Sequence[Value], kwargs: dict[str, Value]
    ) -> Value:
        result = self.cx.call(method, args, kwargs)
        place = made_at(instance)
        is_loss = isinstance(result, Tensor) and result.shape == ()
        if place is not None and not is_loss:
            self.note(place.path, place.node, LAYER, result)
        return result

    def note(self, path: str, node: _Node, role: str, value: Value) -> None:
        for part, tensor in _parts(value):
            sighting = self._sighting(tensor)
            if sighting is not None:
                seen = self.seen.setdefault(_Spot(path, node, role, part), {})
                if len(seen) < _MOST_SIGHTINGS:
                    seen.setdefault(sighting.shape, sighting)

    def _sighting(self, tensor: Tensor) -> _Sighting | None:
        shape, is_open = tensor.shape, False
        if shape is None and tensor.axes.rank is not None:
            shape = tensor.axes.with_rank(tensor.axes.rank)
        elif shape is None:
            last = simplify(tensor.axes.sizes[-1]) if -1 in tensor.axes.sizes else None
            if not isinstance(last, int):
                return None
            shape, is_open = (last,), True
        if self.cx.faults and not self.cx.in_fragment and any(map(is_invented, shape)):
            return None  # what follows a fault is followed on an unknown value
        function = self.cx.frame.function
        scope = function and (function.owner or function.node)
        first = (tensor.kind or self.cx.world.tensor_kind("")).startswith("torch")
        return _Sighting(tuple(map(simplify, shape)), is_open, tensor.dtype, first, scope)

    def annotations(self) -> list[Annotation]:
        """In the order of files and places."""
        names, found = self.names, []
        for spot, seen in self.seen.items():
            source = self.cx.importer.sources.get(spot.path)
            if source is None:
                continue
            usual: dict[ShownShape, None] = {}
            last: dict[ShownShape, None] = {}
            sightings = _telling(list(seen.values()))
            for sighting in sightings:
                is_last = len(sightings) > 1 and _is_last_batch(sighting.shape)
                (last if is_last else usual)[_shown(sighting, names)] = None
            shapes = _without_instances(list(usual or last))
            short = tuple([shape for shape in last if shape not in shapes])
            at, name = source.position(spot.node), _name(source, spot)
            dtype = sightings[0].dtype
            found.append(
                Annotation(spot.path, at, spot.role, name, spot.part, shapes, short, dtype)
            )
        return sorted(found, key=lambda a: (a.path, a.position.cell or 0, a.position[1:3]))


def made_at(instance: Instance) -> Place | None:
    """The call of an object's own class. One that a library made along with others has none."""
    place = instance.origin.place if instance.origin else None
    if place is None or not isinstance(place.node, ast.Call):
        return None
    callee = place.node.func
    word = callee.attr if isinstance(callee, ast.Attribute) else getattr(callee, "id", None)
    return place if word == instance.cls.name or not instance.cls.module.library else None


def _parts(value: Value, part: str = "") -> Iterator[tuple[str, Tensor]]:
    if isinstance(value, Unknown):
        value = value.memo.get(Tensor)
    if isinstance(value, Tensor):
        if value.kind != PLAIN:
            yield part, value
        return
    entries: Sequence[tuple[Value, Value]] = ()
    if isinstance(value, DictValue):
        entries = value.entries()
    elif isinstance(value, tuple):
        entries = list(enumerate(value))
    elif isinstance(value, ListValue) and isinstance(value.length, int):
        entries = list(enumerate(value.items or ())) if value.length <= _MOST_PARTS else ()
    if len(entries) <= _MOST_PARTS and part.count("[") < 2:
        for key, item in entries:
            if isinstance(key, (int, str)):
                yield from _parts(item, f"{part}[{key!r}]")


def _telling(sightings: list[_Sighting]) -> list[_Sighting]:
    """A loop's guesses and the joins of branches say nothing that exact sightings do not."""
    exact = [s for s in sightings if not s.open and not any(map(is_anonymous, s.shape))]
    return exact or sightings


def _is_last_batch(shape: Sequence[Size]) -> bool:
    return any(origin.find(LAST_BATCH) for origin in origins_of(shape))


def _shown(sighting: _Sighting, names: SizeNames) -> ShownShape:
    sizes = names.shape(sighting.shape, sighting.channels_first, sighting.scope)
    return (ANY_AXES, *sizes) if sighting.open else sizes


def _without_instances(shapes: list[ShownShape]) -> tuple[ShownShape, ...]:
    """`(batch, 10)` says all that `(32, 10)` does."""

    def covers(general: ShownShape, shape: ShownShape) -> bool:
        return len(general) == len(shape) and all(
            a == b or (isinstance(a, str) and a != UNKNOWN and isinstance(b, int))
            for a, b in zip(general, shape, strict=True)
        )

    return tuple([s for s in shapes if not any(g != s and covers(g, s) for g in shapes)])


def _name(source: Source, spot: _Spot) -> str:
    node = spot.node
    if isinstance(node, ast.arg):
        return node.arg
    if isinstance(node, ast.Return):
        return "return"
    if spot.role == LAYER and isinstance(node, ast.Call):
        return source.snippet(node.func).rpartition(".")[2]
    return source.snippet(node)


def check_with_shapes(
    source: Source, settings: Settings, overlay: Mapping[str, Source] | None = None
) -> tuple[Checked, list[Annotation]]:
    """The findings, and the shapes in the file and in the modules that it imports."""
    recorder = Recorder()
    checked = check_source(source, settings, overlay, recorder.attach)
    return checked, recorder.annotations()
