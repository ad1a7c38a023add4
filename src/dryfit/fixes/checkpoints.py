"""Templates for a checkpoint that does not fit: the stored name, or leaving a layer out."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from dryfit.fixes.options import with_option
from dryfit.fixes.scene import LAST_RESORT, LIKELY, Candidate, Scene, candidate
from dryfit.fixes.spelling import keyword, last_name, operand, quoted, replace, set_keyword
from dryfit.sizes import Place


def propose(scene: Scene) -> Iterator[Candidate]:
    names = re.findall(r"'([\w./-]+)'", scene.fault.mismatch.message)
    place = scene.entries[0]
    if scene.rule == "checkpoint-name" and len(names) == 2:
        yield from _stored_name(scene, *names)
    elif scene.rule == "checkpoint-shape" and isinstance(place.node, ast.Call):
        if last_name(place.node) == "load_weights":
            yield with_option(scene, LAST_RESORT, place, place.node, "skip_mismatch", "True")
        elif last_name(place.node) == "load_state_dict" and place.node.args and names:
            yield _without_layer(scene, place, place.node, names[0])


def _stored_name(scene: Scene, missing: str, stored: str) -> Iterator[Candidate]:
    """The missing name and the nearest stored one differ in a part that the program writes."""
    parts = [(a, b) for a, b in zip(missing.split("/"), stored.split("/"), strict=False) if a != b]
    for place in scene.editable(origin.place for origin in scene.history if len(parts) == 1):
        if isinstance(place.node, ast.Constant) and place.node.value == parts[0][0]:
            text = quoted(scene.source(place), parts[0][1], place.node)
            title = f"use the stored name, {text}"
            yield candidate(LIKELY, title, replace(scene.source(place), place.node, text))


def _without_layer(scene: Scene, place: Place, call: ast.Call, weight: str) -> Candidate:
    source = scene.source(place)
    prefix = quoted(source, "".join(weight.rpartition(".")[:2]) or weight)
    stored = operand(source, call.args[0])
    kept = f"{{k: v for k, v in {stored}.items() if not k.startswith({prefix})}}"
    if len(call.args) == 1 and not call.keywords:
        edits = [replace(source, call.args[0], f"{kept}, strict=False")]
    else:
        edits = [replace(source, call.args[0], kept)]
        edits += [set_keyword(source, call, "strict", "False")] * bool(keyword(call, "strict"))
    return candidate(LAST_RESORT, f"load all weights but those under {prefix}", *edits)
