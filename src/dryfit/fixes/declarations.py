"""Templates for what is declared: `None` for a pinned size, a placeholder's shape, an initializer."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from dryfit.fixes.scene import (
    INTENDED,
    LIKELY,
    Argument,
    Candidate,
    Scene,
    arguments,
    candidate,
    items_of,
)
from dryfit.fixes.spelling import keyword, last_name, module_alias, replace
from dryfit.shapes.checks import show
from dryfit.sizes import origins_of
from dryfit.values import Tensor

_WITH_BATCH = ("placeholder", "TensorSpec")
_DECLARING = (*_WITH_BATCH, "Input", "InputLayer")
_FEW_CHANNELS = 4


def propose(scene: Scene) -> Iterator[Candidate]:
    if scene.rule == "tensor-initializer":
        yield from _initializer(scene)
    elif scene.rule in ("pinned-input-size", "feed-shape", "layer-input"):
        for declared in _declarations(scene):
            yield from _freed(scene, declared)
            yield from _as_given(scene, declared)


def _declarations(scene: Scene) -> list[Argument]:
    """The shapes that inputs are declared with; only those behind the fault, if some are."""
    found = [
        argument
        for place in scene.program.calls
        for argument in arguments(place)
        if items_of(argument.value)
        if argument.keyword in ("input_shape", "batch_input_shape")
        or (
            last_name(place.node) in _DECLARING
            and argument.keyword in (None, "shape", "batch_shape")
        )
    ]
    steps = {step for origin in origins_of(scene.culprits) for step in origin.lineage()}
    nodes = {step.place.node for step in steps if step.place}
    blamed = [
        argument
        for argument in found
        if argument.place.node in nodes or steps & set(origins_of(items_of(argument.value) or ()))
    ]
    return (blamed or found)[:3]


def _has_batch(declared: Argument) -> bool:
    return last_name(declared.place.node) in _WITH_BATCH or "batch" in (declared.keyword or "")


def _freed(scene: Scene, declared: Argument) -> Iterator[Candidate]:
    sizes = list(items_of(declared.value) or ())
    first = int(_has_batch(declared))
    axes = [axis for axis, size in enumerate(sizes[:-1]) if size in scene.sizes][:1]
    title = "declare the size that varies as None"
    if scene.rule == "pinned-input-size":
        last = sizes[-1]
        channels_last = isinstance(last, int) and last <= _FEW_CHANNELS
        axes = list(range(first, len(sizes) - 1) if channels_last else range(first + 1, len(sizes)))
        title = "declare height and width as None"
    if not axes:
        return
    source, node = scene.source(declared.place), declared.node
    # Freeing another axis lets in data that the model may not be meant for.
    rank = INTENDED if scene.rule == "pinned-input-size" or axes == [first - 1] else LIKELY + 2
    if isinstance(node, (ast.Tuple, ast.List)) and len(node.elts) == len(sizes):
        yield candidate(rank, title, *[replace(source, node.elts[axis], "None") for axis in axes])
    else:
        free = [None if axis in axes else size for axis, size in enumerate(sizes)]
        if all(size is None or isinstance(size, int) for size in free):
            yield candidate(rank, title, replace(source, node, show(free)))


def _as_given(scene: Scene, declared: Argument) -> Iterator[Candidate]:
    """Declare the shape that is really fed, where its rank or several of its sizes differ."""
    fed = [culprit.shape for culprit in scene.culprits if isinstance(culprit, Tensor)]
    fed += [o.value for o in scene.fault.operands[:1] if isinstance(o.value, tuple)]
    sizes = list(items_of(declared.value) or ())
    for shape in fed:
        if shape and len(shape) > 1 and all(isinstance(size, int) for size in shape[1:]):
            wanted = [*sizes[: _has_batch(declared)], *shape[1:]]
            if wanted != sizes and all(size is None or isinstance(size, int) for size in wanted):
                text = show(wanted)
                if isinstance(declared.node, ast.List):
                    text = f"[{text[1:-1].rstrip(',')}]"
                edit = replace(scene.source(declared.place), declared.node, text)
                yield candidate(LIKELY + 2, f"declare the shape {text}", edit)


def _initializer(scene: Scene) -> Iterator[Candidate]:
    for place in scene.editable([*scene.entries, *scene.layers]):
        source = scene.source(place)
        given = [a for a in arguments(place) if (a.keyword or "").endswith("initializer")]
        given = [a for a in given if isinstance(a.value, Tensor)]
        if not given:
            continue
        if last_name(place.node) == "get_variable" and (shape := keyword(place.node, "shape")):
            edit = replace(source, shape, "None")
            yield candidate(INTENDED, "take the variable's shape from the tensor", edit)
        alias, imports = module_alias(source, "tensorflow", "tf")
        forms = [(f"{alias}.constant_initializer({{}})", imports)]
        # A graph's tensor has no value yet, but a function may return it.
        forms.append(("lambda shape, dtype=None, partition_info=None: {}", ()))
        for form, needed in forms:
            edits = [replace(source, a.node, form.format(source.text_of(a.node))) for a in given]
            yield candidate(INTENDED, f"pass `{' '.join(edits[0].text.split())}`", *edits, *needed)
