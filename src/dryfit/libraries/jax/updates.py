"""Adding one tree of arrays to another, as optimisers do."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.jax.tracing import as_array, derived_array
from dryfit.libraries.jax.trees import Path, Walk, place_in
from dryfit.libraries.registry import function
from dryfit.shapes.broadcasting import broadcast
from dryfit.shapes.checks import Mismatch
from dryfit.values import Tensor, Value


@function("jax.internal.combined")
def combined(cx: Machine, tree: Value, changes: Value, what: str) -> Value:
    """A tree after a step. A change that is not known is taken to have the shape that it is for."""

    def changed(path: Path, leaf: Value, change: Value) -> Value:
        if change is not None:
            walk.require_leaf(path, leaf, change)
        array = as_array(cx, leaf)
        if not isinstance(array, Tensor) or not isinstance(change, Tensor):
            return array
        if array.shape is None or change.shape is None or array.shape == change.shape:
            return array
        try:
            shape = broadcast(array.shape, change.shape)
        except Mismatch as mismatch:
            mismatch.message = f"at `{place_in(path) or 'the root'}` of {what}, {mismatch.message}"
            raise
        return derived_array(cx, Tensor(shape, array.dtype), leaf, change)

    walk = Walk(cx, changed, what=what)
    return walk.over(tree, changes)
