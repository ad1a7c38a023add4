"""Which generation of Gym a program is written for. Release 0.26 changed what a step gives."""

from __future__ import annotations

import ast

from dryfit.interpreter import Machine
from dryfit.libraries.registry import function


def _unpacked_from_step(node: ast.AST) -> int | None:
    match node:
        case ast.Assign([ast.Tuple(names)], ast.Call(ast.Attribute(attr="step"))):
            return None if any(isinstance(name, ast.Starred) for name in names) else len(names)
    return None


@function("gym.internal.step_length")
def step_length(cx: Machine) -> int | None:
    """Four or five, if the program always unpacks a step into that many names."""
    trees = [source.tree for source in cx.importer.sources.values()]
    counts = {_unpacked_from_step(node) for tree in trees for node in ast.walk(tree)} & {4, 5}
    return counts.pop() if len(counts) == 1 else None
