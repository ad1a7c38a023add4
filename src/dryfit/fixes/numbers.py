"""Templates that give a written size another value: a layer's width, a placeholder's, a reshape's."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import prod

from dryfit.findings.records import Edit
from dryfit.fixes.scene import (
    EVIDENT,
    LIKELY,
    POSSIBLE,
    Argument,
    Candidate,
    Scene,
    arguments,
    candidate,
    items_of,
)
from dryfit.fixes.spelling import last_name, operand, replace
from dryfit.sizes import Origin, Place, origin_of
from dryfit.sizes.origins import ARITHMETIC, DEFAULT, LITERAL, PASSED
from dryfit.source.files import Source
from dryfit.values import Value

_RESHAPES = ("view", "reshape", "Reshape", "Unflatten")
_OTHER_CURES = (
    "last-batch",
    "pinned-input-size",
    "sample-count",
    "silent-broadcast",
    "skip-connection-size",
    "transposed-conv-size",
    "window-size",
)
# Smaller numbers are too common for equal ones to mean the same size.
_DISTINCTIVE = 17
_MOST_PARTS = 1024
_IN_ARRAYS = (" in `zeros`", " in `ones`", " in `empty`")


def propose(scene: Scene) -> Iterator[Candidate]:
    clash = list(dict.fromkeys(scene.sizes))[:2]
    if len(clash) == 2 and scene.rule != "last-batch":
        yield from _slices(scene, *clash)
    for size, wanted in scene.fault.mismatch.cures:
        yield from rewrite(scene, size, wanted)
    if scene.rule in _OTHER_CURES:
        return
    yield from _reshapes(scene)
    if len(clash) < 2:
        yield from _lone_sizes(scene)
        return
    if scene.rule in ("reshape-size", "split-size") or "multiple" in scene.fault.mismatch.message:
        yield from _divisors(scene, min(clash), max(clash))
    if scene.rule != "reshape-size":
        yield from _exchanged(scene)
        for size, other in (clash, clash[::-1]):
            if scene.rule == "checkpoint-shape" and scene.program.is_fact(size):
                continue
            more = other + 1 if scene.rule == "label-range" and other >= size else other
            yield from rewrite(scene, size, more, _factors(scene, other))
            yield from _scaled(scene, size, other)


def _lone_sizes(scene: Scene) -> Iterator[Candidate]:
    """Faults in which no second size says what the first should be."""
    if scene.rule == "loss-target" and any(len(tensor.dims) == 1 for tensor in scene.tensors):
        for tensor in scene.tensors:
            if len(tensor.dims) == 2 and isinstance(tensor.dims[1], int):
                is_output = scene.ends_in_sigmoid and tensor.dims[1] in scene.sizes
                for option in rewrite(scene, tensor.dims[1], 1, rank=POSSIBLE):
                    yield option._replace(rank=EVIDENT) if is_output else option
    for place in scene.entries[:1] if scene.rule == "invalid-size" else ():
        for found in arguments(place):
            if (
                isinstance(found.node, ast.UnaryOp)
                and isinstance(found.value, int)
                and found.value < -1
            ):
                edit = replace(scene.source(place), found.node, "-1")
                yield candidate(LIKELY, "use `-1` for the size that is to be inferred", edit)


def _slices(scene: Scene, first: int, second: int) -> Iterator[Candidate]:
    """One of two slices that are meant to match ends elsewhere."""
    for size, wanted in ((first, second), (second, first)):
        for place in scene.editable(step.place for step in _same_size(origin_of(size), size)):
            parts = ast.walk(place.node.slice) if isinstance(place.node, ast.Subscript) else ()
            for part in [part for part in parts if isinstance(part, ast.Slice) and not part.step]:
                for end, sign in ((part.upper, 1), (part.lower, -1)):
                    source = scene.source(place)
                    if end is not None and re.fullmatch(r"-?\d+", old := source.text_of(end)):
                        new = int(old) + sign * (int(wanted) - int(size))
                        if new * int(old) > 0:
                            title = f"change `{old}` to `{new}` in `{source.snippet(place.node)}`"
                            yield candidate(LIKELY + 1, title, replace(source, end, str(new)))


def _divisors(scene: Scene, part: int, whole: int) -> Iterator[Candidate]:
    if 1 < part <= _MOST_PARTS and whole % part:
        divisors = [number for number in range(2, 2 * part) if whole % number == 0]
        for wanted in sorted(divisors, key=lambda number: abs(number - part))[:3]:
            yield from rewrite(scene, part, wanted, rank=POSSIBLE)


def _scaled(scene: Scene, size: int, wanted: int) -> Iterator[Candidate]:
    """A size may be a multiple of what is written, or of its square, as a flattened image's is."""
    origin = origin_of(size)
    for step in origin.ancestry(60) if origin and size > 0 and wanted > 0 else ():
        place, written = step.place, step.value
        if place and isinstance(place.node, ast.Constant) and scene.editable([place]):
            if isinstance(written, int) and 1 < written < size and size % written == 0:
                for power in (1, 2):
                    new = round(written * (wanted / size) ** (1 / power))
                    if new**power * size == wanted * written**power:
                        # An array's sizes more often stand for the data's than a layer's do.
                        rank = POSSIBLE + 1 + (_context(scene, place.node) in _IN_ARRAYS)
                        yield from _edits(scene, place, place.node, written, new, (), rank)


def _factors(scene: Scene, total: int) -> Sequence[int]:
    """The axes that were flattened into a size."""
    for origin in scene.history[:40]:
        shape = origin.value
        if isinstance(shape, tuple) and len(shape) > 2 and _product(shape[1:]) == total:
            return shape[1:]
    return ()


def _product(sizes: Sequence[Value]) -> int | None:
    known = [int(size) for size in sizes if isinstance(size, int)]
    return prod(known) if len(known) == len(sizes) else None


def rewrite(
    scene: Scene, size: int, wanted: int, factors: Sequence[int] = (), rank: int = LIKELY
) -> Iterator[Candidate]:
    """Ways to make a size take another value, by editing one place where it is written."""
    origin = origin_of(size)
    if origin is None or wanted <= 0 or wanted == size:
        return
    for place, node, lower in _written(scene, size, origin):
        yield from _edits(scene, place, node, size, wanted, factors, rank + lower)


def _edits(
    scene: Scene,
    place: Place,
    node: ast.expr,
    size: int,
    wanted: int,
    factors: Sequence[int],
    rank: int,
) -> Iterator[Candidate]:
    if node not in scene.program.facts:
        source, text = scene.source(place), _respelled(scene, place, node, size, wanted, factors)
        title = f"change `{source.snippet(node)}` to `{text}`{_context(scene, node)}"
        edit = replace(source, node, text)
        yield candidate(rank, title, edit)
        if more := _repeats(scene, node, size, text):
            yield candidate(rank + 1, f"{title}, wherever it is", edit, *more)


def _context(scene: Scene, node: ast.expr) -> str:
    for parent in scene.program.enclosing(node):
        call = scene.program.parents.get(parent)
        if isinstance(call, ast.Call) and last_name(call) == "add_argument" and call.args:
            return f", the default of `{ast.unparse(call.args[0])[1:-1]}`"
        if isinstance(parent, ast.keyword):
            return f" in `{parent.arg}`"
        if isinstance(parent, ast.Call):
            return f" in `{last_name(parent)}`"
        if isinstance(parent, ast.Assign):
            return f" in `{ast.unparse(parent.targets[0])}`"
        if isinstance(parent, ast.arguments) and node in parent.defaults:
            parameters = (*parent.posonlyargs, *parent.args)[-len(parent.defaults) :]
            return f", the default of `{parameters[parent.defaults.index(node)].arg}`"
    return ""


def _same_size(origin: Origin | None, size: int) -> Iterator[Origin]:
    """The steps through which a size came unchanged."""
    for step in origin.lineage() if origin else ():
        if isinstance(step.value, int) and step.value != size:
            return
        yield step


def _written(scene: Scene, size: int, origin: Origin) -> Iterator[tuple[Place, ast.expr, int]]:
    """Each expression that has the size's value on its way, and how far to lower its rank."""
    steps = list(_same_size(origin, size))
    places = scene.editable([*[step.place for step in steps], *scene.layers, scene.fault.place])
    uses = [
        found
        for place in places
        for found in arguments(place)
        if isinstance(found.value, int) and found.value == size and origin_of(found.value) in steps
    ]
    for step in steps:
        place = step.place
        if place is not None and place.path in scene.program.sources and step.value == size:
            node = place.node
            if step.kind == PASSED and isinstance(node, ast.Assign):
                yield place, node.value, 2
            elif step.kind in (LITERAL, DEFAULT, ARITHMETIC) and isinstance(
                node, (ast.Constant, ast.BinOp)
            ):
                yield place, node, int(all(use.node is not node for use in uses))
    for use in uses:
        if not isinstance(use.node, (ast.Constant, ast.BinOp)):
            yield use.place, use.node, 2


def _respelled(
    scene: Scene, place: Place, node: ast.expr, size: int, wanted: int, factors: Sequence[int]
) -> str:
    if (text := _adjusted(scene.source(place), place, node, wanted)) is not None:
        return text
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        return _as_product(scene, place, node, size, wanted, factors)
    named = _name_for(scene, place, node, wanted)
    return named or _in_own_terms(scene.source(place), node, size, wanted) or str(int(wanted))


def _in_own_terms(source: Source, node: ast.expr, size: int, wanted: int) -> str | None:
    """A multiple or a part of a name, if the other size was computed from the same number."""
    mine, theirs = origin_of(size), origin_of(wanted)
    if not isinstance(node, (ast.Name, ast.Attribute, ast.Subscript)) or not (mine and theirs):
        return None
    root = list(_same_size(mine, size))[-1:]
    if size < 2 or not any(step in root for step in theirs.ancestry(200)):
        return None
    if wanted % size == 0:
        return f"{int(wanted) // int(size)} * {source.text_of(node)}"
    return f"{source.text_of(node)} // {int(size) // int(wanted)}" if size % wanted == 0 else None


def _adjusted(source: Source, place: Place, node: ast.expr, wanted: int) -> str | None:
    """A quotient or a sum with another constant, or rounded up, so that it follows its operand still."""
    if place.node is not node or not isinstance(node, ast.BinOp) or place.given is None:
        return None
    left, right = place.given[0]
    if not (
        isinstance(left, int) and isinstance(right, int) and isinstance(node.right, ast.Constant)
    ):
        return None
    first = operand(source, node.left)
    if isinstance(node.op, (ast.Add, ast.Sub)):
        return first if left == wanted else f"{first} {'+-'[wanted < left]} {abs(wanted - left)}"
    if isinstance(node.op, ast.FloorDiv) and right > 0:
        if -(-left // right) == wanted:
            return f"({first} + {right - 1}) // {right}"
        if left % wanted == 0:
            return first if left == wanted else f"{first} // {left // wanted}"
    return None


def _exchanged(scene: Scene) -> Iterator[Candidate]:
    """The two sizes that clash are written side by side, in the wrong order."""
    clash = sorted(scene.sizes[:2])
    for place, call in scene.calls[:8]:
        source, given = scene.source(place), list(arguments(place))
        sizes = [a for a in given if isinstance(a.value, int) and a.node not in scene.program.facts]
        for a, b in pairwise(sizes):
            together = scene.program.parents[a.node] is scene.program.parents[b.node]
            if together and a.value in clash and b.value in clash and a.value != b.value:
                texts = [source.text_of(found.node) for found in (a, b)]
                edits = (replace(source, a.node, texts[1]), replace(source, b.node, texts[0]))
                yield candidate(EVIDENT, f"swap `{texts[0]}` and `{texts[1]}`", *edits)
        for found in given if "resize" in last_name(call) else ():
            pair = items_of(found.value) or ()
            if len(pair) == 2 and set(pair) == set(clash) and not isinstance(found.node, ast.Tuple):
                edit = replace(source, found.node, f"{operand(source, found.node)}[::-1]")
                yield candidate(EVIDENT, f"swap height and width: `{edit.text}`", edit)


def _terms(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        return [*_terms(node.left), *_terms(node.right)]
    return [node]


def _as_product(
    scene: Scene, place: Place, node: ast.BinOp, size: int, wanted: int, factors: Sequence[int]
) -> str:
    """A product like the one that is written, with its names kept where that is possible."""
    source, terms = scene.source(place), _terms(node)
    times = " * " if " * " in source.text_of(node) else "*"
    numbers = [t.value for t in terms if isinstance(t, ast.Constant) and isinstance(t.value, int)]
    if factors and len(numbers) == len(terms):
        backwards = len(numbers) == 3 and (numbers[0] == numbers[1]) != (factors[0] == factors[1])
        return times.join(str(int(factor)) for factor in (factors[::-1] if backwards else factors))
    texts = [
        source.text_of(t) if not isinstance(t, ast.BinOp) else f"({source.text_of(t)})"
        for t in terms
    ]
    for number in sorted(set(numbers), key=lambda n: -numbers.count(n)):
        count = numbers.count(number)
        new = round(number * (wanted / size) ** (1 / count))
        if new and new**count * size == wanted * number**count:
            return times.join(str(new) if text == str(number) else text for text in texts)
    return str(int(wanted))


def _name_for(scene: Scene, place: Place, node: ast.expr, wanted: int) -> str | None:
    """The name by which the other size is known in the same function, or in the module."""
    origin, program = origin_of(wanted), scene.program
    steps = list(_same_size(origin, wanted))
    for other in scene.editable(step.place for step in steps):
        for found in arguments(other) if other.path == place.path else ():
            if (
                isinstance(found.node, (ast.Name, ast.Attribute))
                and origin_of(found.value) in steps
            ):
                visible = program.function_of(found.node) is program.function_of(node)
                written_first = all(
                    step.place.node.lineno < node.lineno for step in steps[-1:] if step.place
                )
                if visible and written_first and not isinstance(program.parents[node], ast.Assign):
                    return scene.source(other).text_of(found.node)
    return None


def _repeats(scene: Scene, node: ast.expr, size: int, text: str) -> list[Edit]:
    """The same edit wherever else a call is given the same distinctive number, written out."""
    if size < _DISTINCTIVE:
        return []
    return [
        replace(scene.source(place), found.node, text)
        for place in scene.program.calls
        for found in arguments(place)
        if isinstance(found.node, (ast.Constant, ast.BinOp)) and found.node is not node
        if isinstance(found.value, int) and found.value == size
        if found.node not in scene.program.facts
    ]


def _reshapes(scene: Scene) -> Iterator[Candidate]:
    """Make a reshape keep each row's values in that row."""
    for place, call in scene.calls[:12]:
        if last_name(call) in _RESHAPES:
            made = [o for o in scene.history if o.place and o.place.node is call and o.parents]
            inputs = [o.parents[0] for o in made if isinstance(o.value, tuple)]
            refused = place in (scene.fault.place, *scene.layers)
            for origin in (scene.fault.operands if refused else inputs)[:1]:
                if isinstance(origin.value, tuple) and origin.value:
                    yield from _refit(scene, place, origin.value, refused)


def _target(given: Sequence[Argument]) -> Sequence[Value]:
    whole = next((items for a in given if (items := items_of(a.value)) is not None), None)
    return whole or [a.value for a in given if not hasattr(a.value, "shape") and not a.keyword]


def _refit(
    scene: Scene, place: Place, shape: Sequence[Value], refused: bool
) -> Iterator[Candidate]:
    target = _target(list(arguments(place)))
    sizes = target if last_name(place.node)[0].isupper() else target[1:]
    have, want = _product(shape[1:]), _product(sizes)
    if want is not None and want < 0 and refused:
        want = None
    attempts = [(have, want, sizes, shape[1:])]
    if refused and -1 not in target:
        attempts.append((_product(shape), _product(target), target, shape))
    for lower, (have, want, sizes, axes) in enumerate(attempts):
        if not have or not want or have == want or want < 0:
            continue
        known = [int(axis) for axis in axes if isinstance(axis, int)]
        for size in sizes:
            if isinstance(size, int) and size * have % want == 0:
                new = size * have // want
                fits = new == have or (new in known and size not in known) or new in sizes
                factors = known if new == have and len(known) > 1 else ()
                yield from rewrite(
                    scene, size, new, factors, lower + (LIKELY if fits else POSSIBLE)
                )
        for axis in axes[::-1] if refused else ():
            if isinstance(axis, int) and axis * want % have == 0:
                yield from rewrite(scene, axis, axis * want // have, (), lower + LIKELY + 1)
