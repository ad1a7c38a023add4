"""Pytrees: nests of containers and registered objects, taken apart and put together again.

A class is a node if it lists its children's attributes in `_tree_fields`, or sets `_pytree` and has
`tree_flatten` and `tree_unflatten`. A value that may or may not be a node is *opaque*.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from dryfit.interpreter import Machine
from dryfit.shapes.checks import Mismatch, Undecided, counted, show
from dryfit.sizes import Size
from dryfit.values import (
    MISSING,
    DictValue,
    External,
    Instance,
    ListValue,
    Record,
    Run,
    Runs,
    Tensor,
    Unknown,
    Value,
)
from dryfit.values.containers import expand
from dryfit.values.conversions import as_items
from dryfit.values.objects import record

# A list may hold itself.
_DEEPEST = 40
_MOST_CHILDREN = 256

# The steps from a tree's root to a leaf: the class of JAX's key, and what it holds.
Path: TypeAlias = tuple[tuple[str, Value], ...]


class Branch(NamedTuple):
    """A node. If it is not `exact`, it may have more children, or several like each of them."""

    step: str
    keys: Sequence[Value]
    children: Sequence[Value]
    rebuild: Callable[[Sequence[Value]], Value]
    exact: bool = True


def _of_dictionary(entries: DictValue) -> Branch:
    keys = [key for key, _ in entries.entries()]
    if all(isinstance(key, str) for key in keys) or all(isinstance(key, int) for key in keys):
        keys.sort(key=lambda key: key if isinstance(key, int) else str(key))
    is_open = entries.open

    def rebuild(items: Sequence[Value]) -> Value:
        result = DictValue(zip(keys, items, strict=True), open=is_open)
        result.factory = entries.factory
        return result

    return Branch("DictKey", keys, [entries.get(key) for key in keys], rebuild, not is_open)


def _of_list(items: ListValue) -> Branch:
    def made(contents: Sequence[Value]) -> Value:
        result = ListValue(contents, items.kind)
        result.origin = items.origin
        return result

    contents = items.contents
    every = expand(contents, _MOST_CHILDREN) if isinstance(contents, Runs) else contents
    if every is not None:
        return Branch("SequenceKey", range(len(every)), every, made)
    lengths: list[Size] = [run.length for run in items.runs]
    samples = [run.sample() for run in items.runs]
    return Branch("", lengths, samples, lambda new: made(Runs(map(Run, lengths, new))), False)


def _of_fields(cx: Machine, instance: Instance, fields: Sequence[Value]) -> Branch:
    def rebuild(items: Sequence[Value]) -> Value:
        twin = Instance(instance.cls, instance.origin)
        twin.cells.update(instance.cells)
        twin.cells.update(zip(fields, items, strict=True))
        return twin

    children = [cx.get_attribute(instance, str(name)) for name in fields]
    return Branch("GetAttrKey", fields, children, rebuild)


def _of_registered(cx: Machine, instance: Instance | Record) -> Branch | None:
    cls = instance.cls
    hooks = cls.lookup("_tree_hooks")
    if not isinstance(hooks, tuple):
        hooks = (cx.get_attribute(cls, "tree_flatten"), cx.get_attribute(cls, "tree_unflatten"))
    flat = cx.call(hooks[0], (instance,))
    if not isinstance(flat, tuple) or len(flat) != 2:
        return None
    parts, static = flat
    children = None if isinstance(parts, Unknown) else cx.collect(parts).items
    if children is None:
        return None
    return Branch(
        "", range(len(children)), children, lambda new: cx.call(hooks[1], (static, tuple(new)))
    )


def branch_of(cx: Machine, value: Value) -> Branch | None:
    """`None` for a leaf, and for what is opaque."""
    if isinstance(value, Tensor):
        return None
    if value is None:
        return Branch("", (), (), lambda _: None)
    if isinstance(value, (Instance, Record)):
        if value.cls.lookup("_pytree") is True and value.cls.lookup("_tree_fields") is MISSING:
            return _of_registered(cx, value)
        if isinstance(value, Record):
            cls, fields = value.cls, value.cls.lookup("_fields")
            keys = fields if isinstance(fields, tuple) else range(len(value))
            return Branch("GetAttrKey", keys, value, lambda new: record(cls, new))
        try:
            return _of_fields(cx, value, as_items(cx.find_attribute(value, "_tree_fields")))
        except Undecided:
            return None
    if isinstance(value, tuple):
        return Branch("SequenceKey", range(len(value)), value, tuple)
    if isinstance(value, ListValue) and value.kind in ("list", "tuple"):
        return _of_list(value)
    if isinstance(value, DictValue) and value.kind == "dict":
        return _of_dictionary(value)
    return None


def is_opaque(leaf: Value) -> bool:
    """Whether what was taken for a leaf may be a whole tree."""
    if isinstance(leaf, Instance):
        return not leaf.cls.complete or leaf.cls.lookup("_pytree") is True
    return isinstance(leaf, Unknown) and not leaf.kind and not isinstance(leaf, External)


def _describe(value: Value, branch: Branch | None) -> str:
    if branch is None or value is None:
        return f"an array {show(value.shape)}" if isinstance(value, Tensor) else repr(value)
    if branch.step == "DictKey":
        return f"the keys {', '.join(map(repr, branch.keys))}" if branch.keys else "no keys"
    return counted(len(branch.children), "item")


def place_in(path: Path) -> str:
    """A path as the subscripts that would follow it."""
    return "".join(f".{key}" if step == "GetAttrKey" else f"[{key!r}]" for step, key in path)


class Walk:
    """Going through a tree, and through others that have at least its structure.

    `change` gets the path, the first tree's leaf, and what the others hold there. `what` names the
    trees, and `rule` the fault, for where they differ. `exact` ends false if leaves may have been missed.
    """

    def __init__(
        self,
        cx: Machine,
        change: Callable[..., Value],
        is_leaf: Callable[[Value], bool] | None = None,
        what: str = "the trees",
        rule: str = "shape-mismatch",
    ) -> None:
        self.cx, self.change, self.is_leaf = cx, change, is_leaf
        self.what, self.rule = what, rule
        self.exact = True

    def over(self, tree: Value, *others: Value, path: Path = ()) -> Value:
        if len(path) > _DEEPEST:
            raise Undecided
        branch = None if self.is_leaf and self.is_leaf(tree) else branch_of(self.cx, tree)
        if branch is None:
            self.exact = self.exact and not is_opaque(tree)
            return self.change(path, tree, *others)
        self.exact = self.exact and branch.exact
        beside = [self.matched(tree, branch, other, path) for other in others]
        rows = zip(branch.keys, branch.children, *beside, strict=False)
        return branch.rebuild(
            [self.over(*row, path=(*path, (branch.step, key))) for key, *row in rows]
        )

    def matched(self, tree: Value, branch: Branch, other: Value, path: Path) -> Sequence[Value]:
        theirs = branch_of(self.cx, other)
        unknown = [Unknown() for _ in branch.children]
        if theirs is None:
            # Old releases let `None` stand beside anything.
            if not isinstance(other, (Tensor, int, float)) or tree is None:
                return unknown
        elif list(theirs.keys) == list(branch.keys) and theirs.exact == branch.exact:
            return theirs.children
        elif branch.step == theirs.step == "DictKey" and not (branch.exact and theirs.exact):
            found = dict(zip(theirs.keys, theirs.children, strict=True))
            return [found.get(key, Unknown()) for key in branch.keys]
        elif branch.step == theirs.step == "DictKey" and set(branch.keys) == set(theirs.keys):
            found = dict(zip(theirs.keys, theirs.children, strict=True))
            return [found[key] for key in branch.keys]
        elif not (branch.exact and theirs.exact) or tree is None:
            return unknown
        elif isinstance(tree, Instance) or isinstance(other, Instance):
            return unknown  # how a library's class is flattened is modelled only roughly
        elif "DictKey" not in (branch.step, theirs.step) and len(unknown) == len(theirs.children):
            return theirs.children
        raise self.clash(path, _describe(tree, branch), _describe(other, theirs), tree, other)

    def clash(self, path: Path, first: str, second: str, *culprits: Value) -> Mismatch:
        where = f" at `{place_in(path)}`" if path else ""
        message = f"{self.what} differ in structure{where}: {first} against {second}"
        return Mismatch(self.rule, message, *culprits)

    def require_leaf(self, path: Path, leaf: Value, other: Value) -> None:
        """Demand that an array does not stand beside a container."""
        if isinstance(leaf, Tensor) and not isinstance(other, Instance):
            if (theirs := branch_of(self.cx, other)) is not None:
                raise self.clash(path, _describe(leaf, None), _describe(other, theirs), leaf, other)


def map_tree(cx: Machine, change: Callable[..., Value], tree: Value, *others: Value) -> Value:
    """A new tree of `change(leaf, *leaves of the others)`. What is opaque counts as a leaf."""
    return Walk(cx, lambda _, *leaves: change(*leaves)).over(tree, *others)


def tree_leaves(cx: Machine, tree: Value, depth: int = _DEEPEST) -> list[Value]:
    """The leaves that are known, in order. A run of alike items gives one."""
    branch = branch_of(cx, tree) if depth else None
    if branch is None:
        return [tree]
    return [leaf for child in branch.children for leaf in tree_leaves(cx, child, depth - 1)]


def map_prefix(
    cx: Machine, change: Callable[..., Value], prefix: Value, tree: Value, what: str
) -> Value:
    """A new tree of `change(path, setting, leaf)`, where each leaf of `prefix` is a subtree's setting."""

    def under(start: Path, setting: Value, subtree: Value) -> Value:
        def one(path: Path, leaf: Value) -> Value:
            return change(path, setting, leaf)

        return Walk(cx, one).over(subtree, path=start)

    def descend(path: Path, setting: Value, subtree: Value) -> Value:
        mine = None if setting is None else branch_of(cx, setting)
        if mine is None:
            return under(path, setting, subtree)
        theirs = branch_of(cx, subtree)
        if theirs is None and not isinstance(subtree, (Tensor, int, float)):
            return Unknown()
        if theirs is None or subtree is None:
            raise walk.clash(path, _describe(setting, mine), _describe(subtree, theirs), subtree)
        rows = zip(
            theirs.keys, walk.matched(subtree, theirs, setting, path), theirs.children, strict=False
        )
        return theirs.rebuild([descend((*path, (theirs.step, key)), *row) for key, *row in rows])

    walk = Walk(cx, change, what=what)
    return descend((), prefix, tree)
