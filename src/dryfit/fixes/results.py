"""Templates for what is done with a model's results: showing, scoring and collecting them."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from math import isqrt

from dryfit.fixes.layout import CURVES, takes_no_batch, wrapped
from dryfit.fixes.scene import EVIDENT, LIKELY, Argument, Candidate, Scene, arguments, candidate
from dryfit.fixes.spelling import last_name, replace, sibling
from dryfit.values import Tensor

# These join along the first axis, where `stack` adds one.
_ROW_JOINS = ("vstack", "concatenate", "cat")


def propose(scene: Scene) -> Iterator[Candidate]:
    yield from _other_join(scene)
    if not takes_no_batch(scene):
        return
    place = scene.entries[0]
    name = last_name(place.node)
    for found in arguments(place):
        if isinstance(tensor := found.value, Tensor) and tensor.shape:
            changes = _to_show(tensor) if name == "imshow" else _to_score(scene, found, tensor)
            for rank, title, form in changes:
                yield wrapped(scene.source(place), [found.node], rank, title, form)


def _to_show(image: Tensor) -> Iterator[tuple[int, str, str]]:
    shape = image.dims
    if len(shape) == 1 and isinstance(shape[0], int) and not image.kind.startswith("tf"):
        for channels, last in ((1, ""), (3, ", 3")):
            if (side := isqrt(shape[0] // channels)) ** 2 * channels == shape[0]:
                yield LIKELY, "make it square", f"{{x}}.reshape({side}, {side}{last})"
    if len(shape) == 4 or (len(shape) == 3 and shape[0] not in (3, 4)):
        yield EVIDENT, "show the first image", "{x}[0]"
    if len(shape) == 3 and shape[0] in (3, 4) and not image.kind.startswith("tf"):
        method = "permute" if image.kind.startswith("torch") else "transpose"
        yield EVIDENT, "put the channels last", f"{{x}}.{method}(1, 2, 0)"


def _to_score(scene: Scene, found: Argument, scores: Tensor) -> Iterator[tuple[int, str, str]]:
    if len(scores.dims) != 2 or scores.dims[1] == 1:
        return
    name = last_name(found.place.node)
    if name in CURVES:
        if scores.dims[1] == 2:
            yield EVIDENT, "take the second class's column", "{x}[:, 1]"
    elif name != "r2_score" and scene.rule != "sample-count":
        form = "{tf}.argmax({x}, 1)" if scores.kind.startswith("tf") else "{x}.argmax(1)"
        yield EVIDENT, "score the best class", form


def _other_join(scene: Scene) -> Iterator[Candidate]:
    """Batches are joined along their rows, and single examples along a new axis."""
    for place, call in scene.calls[:4]:
        source, old = scene.source(place), last_name(call)
        if len(call.args) != 1 or call.keywords or isinstance(call.args[0], (ast.List, ast.Tuple)):
            continue
        new = "stack"
        if old in ("stack", "array") and place is scene.fault.place and scene.rule == "last-batch":
            new = "cat" if source.text_of(call.func).startswith("torch") else "concatenate"
        elif old not in _ROW_JOINS or place is scene.fault.place or len(scene.sizes) > 1:
            continue
        if spelled := sibling(source, call.func, new):
            edit = replace(source, call.func, spelled[0])
            yield candidate(EVIDENT, f"use `{new}` in place of `{old}`", edit, *spelled[1])
