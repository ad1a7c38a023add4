"""Templates for a short batch: use its real size in place of the constant, or else drop it."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from dryfit.findings.records import Edit
from dryfit.fixes.scene import (
    INTENDED,
    LAST_RESORT,
    Argument,
    Candidate,
    Scene,
    arguments,
    candidate,
)
from dryfit.fixes.spelling import last_name, replace, set_keyword, tensor_module
from dryfit.sizes import Origin, Sym, origin_of, origins_of
from dryfit.sizes.origins import LAST_BATCH
from dryfit.values import Tensor, Value

_DROPPING = {"batch": "drop_remainder", "padded_batch": "drop_remainder", "DataLoader": "drop_last"}
_DECLARING = ("placeholder", "TensorSpec", "Input", "InputLayer")
_RESHAPES = ("view", "reshape")


def propose(scene: Scene) -> Iterator[Candidate]:
    if scene.rule != "last-batch" and not scene.program.depends_on_batch(scene.sizes):
        return
    yield from _squeezes(scene)
    constants = [size for size in scene.sizes if not _is_short(origin_of(size))]
    uses = _uses(scene, constants)
    together: dict[ast.AST, Candidate] = {}
    for use in uses:
        for option in _real_size(scene, use):
            together.setdefault(use.node, option)
            yield option
    if together:
        for use in _alike(scene, uses):
            for option in _real_size(scene, use):
                together.setdefault(use.node, option)
    if len(together) > 1:
        edits = dict.fromkeys(edit for option in together.values() for edit in option.fix.edits)
        yield candidate(INTENDED, "use the real batch size in place of the constant", *edits)
    for place, call in scene.all_calls(*_DROPPING)[:4] if scene.rule == "last-batch" else ():
        name = _DROPPING[last_name(call)]
        edit = set_keyword(scene.source(place), call, name, "True")
        yield candidate(LAST_RESORT, f"drop the last rows with `{name}=True`", edit)


def _is_short(origin: Origin | None) -> bool:
    return origin is not None and origin.find(LAST_BATCH) is not None


def _root(value: Value) -> ast.AST | None:
    """Where a number was first written."""
    origin = origin_of(value)
    place = origin and list(origin.lineage())[-1].place
    return place.node if place else None


def _uses(scene: Scene, constants: list[int]) -> list[Argument]:
    """The arguments through which the constant reaches the fault, other than those that cut batches."""
    steps = [step for origin in origins_of(constants) for step in origin.lineage()]
    places = scene.editable([scene.fault.place, *[step.place for step in steps]])
    cutting = {found.node for found in scene.program.batch_sizes}
    configured = {_root(found.value) for found in scene.program.batch_sizes} - {None}
    sizes = [found.value for found in scene.program.batch_sizes if isinstance(found.value, int)]
    nominal = [
        argument
        for place, _ in scene.calls
        for argument in arguments(place)
        if isinstance(argument.value, int) and argument.node not in cutting
        if argument.value > 0 and any(size % argument.value == 0 for size in sizes)
        if _root(argument.value) in configured and not _is_short(origin_of(argument.value))
    ]
    return nominal or [
        argument
        for place in places
        if isinstance(place.node, ast.Call)
        for argument in arguments(place)
        if isinstance(argument.value, int) and argument.node not in cutting
        if origin_of(argument.value) in steps and argument.value in constants
    ]


def _alike(scene: Scene, uses: list[Argument]) -> Iterator[Argument]:
    """The other calls that are given the same constant."""
    roots = {_root(use.value) for use in uses} - {None}
    cutting = {found.node for found in scene.program.batch_sizes}
    for place in scene.program.calls:
        for found in arguments(place) if last_name(place.node) not in ("range", "print") else ():
            if isinstance(found.value, int) and found.node not in cutting:
                if found.value == uses[0].value and _root(found.value) in roots:
                    yield found


def _real_size(scene: Scene, use: Argument) -> Iterator[Candidate]:
    source, name = scene.source(use.place), last_name(use.place.node)
    texts: list[tuple[str, tuple[Edit, ...]]] = []
    for variable, kind in _batches_in_reach(scene, use)[:3]:
        if kind.startswith("tf"):
            module, imports = tensor_module(source)
            texts.append((f"{module}.shape({variable})[0]", imports))
        else:
            texts.append((f"{variable}.size(0)" if "torch" in kind else f"len({variable})", ()))
    if name in _RESHAPES and all(found.value != -1 for found in arguments(use.place)):
        texts.append(("-1", ()))
    for text, imports in [("None", ())] if name in _DECLARING else texts:
        title = f"use `{text}` in place of `{source.snippet(use.node)}`"
        yield candidate(INTENDED, title, replace(source, use.node, text), *imports)


def _batches_in_reach(scene: Scene, use: Argument) -> list[tuple[str, str]]:
    """The variables that hold the real batch by the time of an argument, with their kinds of tensor."""
    function, path = scene.program.function_of(use.node), use.place.path
    frames = [
        held for node, file, held in scene.fault.variables if (node, file) == (function, path)
    ]
    given = [(a.node.id, a.value) for a in arguments(use.place) if isinstance(a.node, ast.Name)]
    earlier = _bound_before(function or scene.source(use.place).tree, use.node.lineno)
    found = {}
    for name, tensor in (*given, *[pair for held in frames[:1] for pair in held.items()]):
        if isinstance(tensor, Tensor) and tensor.shape and name in earlier:
            rows = tensor.shape[0]
            if isinstance(rows, Sym) or _is_short(origin_of(rows)):
                found[name] = tensor.kind
    if not frames and isinstance(function, ast.FunctionDef) and scene.tensors:
        # It has returned, or was only traced, so re-analysis must tell which parameter is the batch.
        names = [parameter.arg for parameter in function.args.args if parameter.arg != "self"]
        found |= dict.fromkeys(names, scene.tensors[0].kind)
    return list(found.items())


def _squeezes(scene: Scene) -> Iterator[Candidate]:
    """A squeeze of every axis also takes the batch's, when that has one row."""
    for origin in scene.history:
        place, given = origin.place, origin.parents[0].value if origin.parents else None
        if place is None or last_name(place.node) != "squeeze" or not isinstance(given, tuple):
            continue
        axes = [axis for axis, size in enumerate(given) if axis and size == 1]
        if isinstance(place.node, ast.Call) and scene.editable([place]) and axes:
            name = "dim" if origin.text.startswith("torch") else "axis"
            text = str(axes[0] if len(axes) == 1 else axes if "tf" in origin.text else tuple(axes))
            edit = set_keyword(scene.source(place), place.node, name, text)
            yield candidate(INTENDED, f"squeeze only `{name}={text}`", edit)


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    for node in ast.iter_child_nodes(scope):
        yield node
        if not isinstance(node, (ast.FunctionDef, ast.Lambda, ast.ClassDef, ast.comprehension)):
            yield from _own_nodes(node)


def _bound_before(scope: ast.AST, line: int) -> set[str]:
    return {
        node.arg if isinstance(node, ast.arg) else node.id
        for node in _own_nodes(scope)
        if isinstance(node, ast.arg)
        or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
        if node.lineno < line or isinstance(node, ast.arg)
    }
