"""The functions of `jax.tree` and `jax.tree_util`."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dryfit.interpreter import Machine
from dryfit.libraries.jax.tracing import derived_array
from dryfit.libraries.jax.trees import Path, Walk, branch_of, is_opaque, map_tree, tree_leaves
from dryfit.libraries.registry import function
from dryfit.shapes.checks import Mismatch, Undecided, counted, unknown_size
from dryfit.sizes import Size, product
from dryfit.values import Instance, ListValue, Tensor, Unknown, Value
from dryfit.values.conditions import decided
from dryfit.values.containers import unknown_runs
from dryfit.values.conversions import as_tensor


def _leaf_test(cx: Machine, is_leaf: Value) -> Callable[[Value], bool] | None:
    def test(value: Value) -> bool:
        answer = decided(cx.truth(cx.call(is_leaf, (value,))))
        if isinstance(answer, bool):
            return answer
        if branch_of(cx, value) is None:
            return True
        raise Undecided

    return None if is_leaf is None else test


def _keys(cx: Machine, path: Path) -> Value:
    if not all(step for step, _ in path):
        return Unknown(data=True)
    return tuple([cx.call(cx.world.resolve(f"jax.tree_util.{step}"), (key,)) for step, key in path])


def _mapped(cx: Machine, f: Value, trees: Sequence[Value], is_leaf: Value, paths: bool) -> Value:
    test = _leaf_test(cx, is_leaf)

    def change(path: Path, *leaves: Value) -> Value:
        start = (_keys(cx, path),) if paths else ()
        if not is_opaque(leaves[0]) or (
            isinstance(leaves[0], Instance) and test and test(leaves[0])
        ):
            return cx.call(f, (*start, *leaves))
        # The function is still checked, on a leaf of which nothing is known.
        cx.call(f, [Unknown() for _ in (*start, *leaves)])
        return Unknown()

    return Walk(cx, change, test).over(*trees)


@function("jax.tree.map")
def map_leaves(cx: Machine, f: Value, tree: Value, *rest: Value, is_leaf: Value = None) -> Value:
    return _mapped(cx, f, (tree, *rest), is_leaf, paths=False)


@function("jax.tree.map_with_path")
def map_with_path(cx: Machine, f: Value, tree: Value, *rest: Value, is_leaf: Value = None) -> Value:
    return _mapped(cx, f, (tree, *rest), is_leaf, paths=True)


def _flatten(cx: Machine, tree: Value, is_leaf: Value, paths: bool) -> tuple[ListValue, Value]:
    """The leaves, and the tree with a 0 for each, or an unknown value if some may be missing."""
    found: list[Value] = []

    def collect(path: Path, leaf: Value) -> Value:
        found.append((_keys(cx, path), leaf) if paths else leaf)
        return 0

    try:
        walk = Walk(cx, collect, _leaf_test(cx, is_leaf))
        outline = walk.over(tree)
        if walk.exact:
            return ListValue(found), outline
    except Undecided:
        pass
    return ListValue(unknown_runs((Unknown(), Unknown()) if paths else Unknown())), Unknown()


def _definition(cx: Machine, outline: Value, leaves: ListValue, tree: Value) -> Value:
    return cx.call(cx.world.resolve("jax.tree_util.PyTreeDef"), (outline, leaves.length, tree))


@function("jax.internal.may_match")
def may_match(cx: Machine, tree: Value, other: Value) -> bool:
    """Whether two trees may have the same structure."""
    try:
        map_tree(cx, lambda leaf, _: leaf, tree, other)
    except Mismatch:
        return False
    return True


@function("jax.tree.leaves")
def leaves(cx: Machine, tree: Value, is_leaf: Value = None) -> Value:
    return _flatten(cx, tree, is_leaf, paths=False)[0]


@function("jax.tree.leaves_with_path")
def leaves_with_path(cx: Machine, tree: Value, is_leaf: Value = None) -> Value:
    return _flatten(cx, tree, is_leaf, paths=True)[0]


@function("jax.tree.flatten")
def flatten(cx: Machine, tree: Value, is_leaf: Value = None) -> tuple[Value, Value]:
    found, outline = _flatten(cx, tree, is_leaf, paths=False)
    return found, _definition(cx, outline, found, tree)


@function("jax.tree.flatten_with_path")
def flatten_with_path(cx: Machine, tree: Value, is_leaf: Value = None) -> Value:
    found, outline = _flatten(cx, tree, is_leaf, paths=True)
    return found, _definition(cx, outline, found, tree)


@function("jax.tree.structure")
def structure(cx: Machine, tree: Value, is_leaf: Value = None) -> Value:
    return flatten(cx, tree, is_leaf)[1]


@function("jax.tree.unflatten")
def unflatten(cx: Machine, treedef: Value, leaves: Value) -> Value:
    outline, items = cx.get_attribute(treedef, "_outline"), cx.collect(leaves).items
    if isinstance(outline, Unknown) or items is None:
        raise Undecided
    if (wanted := len(tree_leaves(cx, outline))) != len(items):
        message = f"the tree has {counted(wanted, 'leaf', 'leaves')}, but is given {len(items)}"
        raise Mismatch("shape-mismatch", message, leaves, treedef)
    remaining = iter(items)
    return map_tree(cx, lambda _: next(remaining), outline)


@function("jax.tree.all")
def all_true(tree: Value, is_leaf: Value = None) -> Value:
    return Unknown(kind="bool", data=True)


@function("jax.internal.subtrees_at")
def subtrees_at(cx: Machine, outline: Value, tree: Value) -> Value:
    """What a tree holds where an outline has its leaves."""
    found: list[Value] = []
    walk = Walk(cx, lambda path, leaf, subtree: found.append(subtree))
    walk.over(outline, tree)
    return ListValue(found if walk.exact else unknown_runs())


@function("jax.internal.joined_leaves")
def joined_leaves(cx: Machine, tree: Value) -> Tensor:
    """A vector of all the values in a tree."""
    items = _flatten(cx, tree, None, paths=False)[0].items
    shapes = [None] if items is None else [as_tensor(item).shape for item in items]
    total: Size = sum(unknown_size() if shape is None else product(shape) for shape in shapes)
    return derived_array(cx, Tensor((total,)), *(items or ())[:1])
