"""Templates for how data is read, split and batched."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from dryfit.fixes.options import with_option
from dryfit.fixes.scene import EVIDENT, LIKELY, Candidate, Scene, arguments, candidate
from dryfit.fixes.spelling import last_name, operand, replace
from dryfit.values import MISSING, Instance

_RANK_RULES = ("layer-input", "rank", "index", "axis", "loss-target")


def propose(scene: Scene) -> Iterator[Candidate]:
    if scene.rule in ("sample-count", "loss-target"):
        yield from _split_order(scene)
    if scene.rule == "sample-count":
        yield from _batching(scene)
    if scene.rule in _RANK_RULES and len(scene.sizes) < 2:
        yield from _batching(scene)
        for place, call in scene.calls:
            if last_name(call) in ("loadtxt", "genfromtxt"):
                yield with_option(scene, LIKELY, place, call, "ndmin", "2")


def _batching(scene: Scene) -> Iterator[Candidate]:
    """A dataset that is never batched, or batched twice."""
    sizes = [a for a in scene.program.batch_sizes if isinstance(a.value, int)]
    for place in scene.entries:
        source = scene.source(place)
        for found in arguments(place):
            if (
                isinstance(found.value, Instance)
                and found.value.cls.lookup("unbatch") is not MISSING
            ):
                size = int(sizes[0].value) if sizes and isinstance(sizes[0].value, int) else 32
                edit = replace(source, found.node, f"{operand(source, found.node)}.batch({size})")
                yield candidate(LIKELY + 1, f"batch the dataset: `{edit.text}`", edit)
    for place, call in scene.all_calls("batch")[:3]:
        # Of two calls in a row, removing either gives the same.
        if isinstance(call.func, ast.Attribute) and not _is_batched_again(scene, call):
            source = scene.source(place)
            edit = replace(source, call, source.text_of(call.func.value))
            yield candidate(LIKELY, "do not batch what is batched already", edit)


def _is_batched_again(scene: Scene, call: ast.Call) -> bool:
    return getattr(scene.program.parents[call], "attr", "") == "batch"


def _split_order(scene: Scene) -> Iterator[Candidate]:
    """`train_test_split` gives both parts of each array in turn, not all training parts first."""
    for place, call in scene.all_calls("train_test_split")[:2]:
        source, count = scene.source(place), 2 * len(call.args)
        scope = scene.program.function_of(call) or source.tree
        holders = {ast.dump(call)}
        for node in ast.walk(scope):
            if isinstance(node, ast.Assign) and _written(node.value) in holders:
                target = node.targets[0]
                holders.add(_written(target))
                if isinstance(target, (ast.Tuple, ast.List)) and len(target.elts) == count > 2:
                    names = [source.text_of(name) for name in target.elts]
                    order = [names[i // 2 + i % 2 * count // 2] for i in range(count)]
                    pairs = zip(target.elts, order, strict=True)
                    edits = [replace(source, old, new) for old, new in pairs]
                    yield candidate(EVIDENT, f"unpack as `{', '.join(order)}`", *edits)


def _written(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else ast.dump(node)
