"""The variables of one call of Linen's `init` or `apply`, and each module's place among them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from dryfit.interpreter import Machine
from dryfit.libraries.jax.placement import with_axis
from dryfit.libraries.jax.tracing import derived_array
from dryfit.libraries.jax.trees import map_tree
from dryfit.shapes.reshaping import replaced
from dryfit.sizes import Size
from dryfit.values import MISSING, Cells, DictValue, ListValue, Tensor, Unknown, Value
from dryfit.values.containers import mark_open
from dryfit.values.heap import FACTS

_DEEPEST = 40


def map_dictionaries(tree: Value, opened: bool = False, depth: int = _DEEPEST) -> Value:
    """A copy of nested dictionaries. Those that are `opened` may hold more than is known."""
    if not isinstance(tree, DictValue) or not depth:
        return tree
    entries = [(key, map_dictionaries(item, opened, depth - 1)) for key, item in tree.entries()]
    return DictValue(entries, open=opened or tree.open)


def selects(chosen: Value, collection: Value) -> bool | None:
    """Whether a flag, a name or a list of names includes a collection. `None` if that is not known."""
    if isinstance(chosen, bool):
        return chosen
    names: Sequence[Value] | None = None
    if isinstance(chosen, (str, tuple)):
        names = (chosen,) if isinstance(chosen, str) else chosen
    elif isinstance(chosen, ListValue):
        names = chosen.items
    elif isinstance(chosen, DictValue) and not chosen.open:
        names = [name for name, _ in chosen.entries()]
    if names is None or not all(isinstance(name, str) for name in (*names, collection)):
        return None
    return collection in names


class Run:
    """One call of `init` or `apply`. With unknown `variables`, any variable may exist.

    It stays `complete` while every variable is made under a name that is known, and `trusted` until
    its variables have failed a check: one wrong tree is one fault.
    """

    def __init__(self, variables: Value, mutable: Value, initializing: Value, made: Value) -> None:
        self.variables = map_dictionaries(variables)
        self.mutable, self.initializing, self.made = mutable, initializing, made
        self.complete = self.trusted = True
        # How many undecided tests led to this call.
        self.doubts = 0
        # The scans and maps in progress: the axis that each gives a collection, and its length.
        self.lifts: list[tuple[Value, Size]] = []
        # The copy that stands for each module that was made elsewhere, so that sharing is kept.
        self.adopted = Cells(FACTS)
        # The attributes of the modules that are bound to it.
        self.bound: list[Cells] = []
        # The parameters that were asked of variables that are not known.
        self.assumed = Cells(FACTS)

    def is_judged(self, cx: Machine) -> bool:
        """Whether the variables must fit here.

        Past an undecided test inside the model, variables that do not fit say only that `init` went
        the other way, as this call then will.
        """
        return self.trusted and (self.initializing is True or cx.doubts() <= self.doubts)

    def changed(self) -> Value:
        """The collections that may be written, as they are now."""
        if not isinstance(self.variables, DictValue):
            return Unknown()
        answers = [(*entry, selects(self.mutable, entry[0])) for entry in self.variables.entries()]
        kept = [(name, tree) for name, tree, answer in answers if answer]
        unsure = self.variables.open or any(answer is None for *_, answer in answers)
        return map_dictionaries(DictValue(kept, open=unsure), not self.complete)

    def axes(self, collection: Value) -> list[tuple[Value, Size]]:
        """The axes that scans and maps add to a collection's variables, outermost first."""
        found: list[tuple[Value, Size]] = []
        for table, length in self.lifts:
            for names, axis in table.entries() if isinstance(table, DictValue) else [(True, table)]:
                if (answer := selects(names, collection)) is not False:
                    found += [] if axis is None else [(axis if answer else Unknown(), length)]
                    break
        return found


class Scope(NamedTuple):
    """A module's place. The `path` is `None` if a name on the way is not known."""

    run: Run
    path: tuple[str, ...] | None

    def child(self, name: Value) -> Scope:
        if self.path is None or not isinstance(name, str):
            return Scope(self.run, None)
        return Scope(self.run, (*self.path, str(name)))

    def stored(self, collection: Value) -> Value:
        """What is kept at this place, with the axes of all scans and maps; or `MISSING`."""
        found = self.run.variables
        if self.path is None or not isinstance(collection, str):
            return Unknown()
        for key in (collection, *self.path):
            if not isinstance(found, DictValue):
                return Unknown()
            holder, found = found, found.get(key)
            if found is MISSING:
                return Unknown() if holder.open and self.run.initializing is not True else MISSING
        return found

    def get(self, cx: Machine, collection: Value) -> Value:
        found = self.stored(collection)
        if found is not MISSING:
            for axis, _ in self.run.axes(collection):
                found = _sliced(cx, found, axis)
        return found

    def stacked(self, cx: Machine, collection: Value, value: Value) -> Value:
        """A variable as it is kept."""
        for axis, length in reversed(self.run.axes(collection)):
            value = _stacked(cx, value, axis, length)
        return value

    def put(self, cx: Machine, collection: Value, value: Value) -> None:
        holder = self.run.variables
        if self.path is None or not isinstance(collection, str):
            self.run.complete = False
            return
        *steps, last = (collection, *self.path)
        for key in steps:
            if not isinstance(holder, DictValue):
                return
            if holder.get(key) is MISSING:
                made = DictValue()
                if holder.open and self.run.initializing is not True:
                    mark_open(made.cells)
                holder.cells.put(key, made)
            holder = holder.get(key)
        if isinstance(holder, DictValue):
            holder.cells.put(last, self.stacked(cx, collection, value))


def _sliced(cx: Machine, tree: Value, axis: Value) -> Value:
    def one(leaf: Value) -> Value:
        if not isinstance(leaf, Tensor) or not isinstance(axis, int):
            return Unknown()
        if leaf.shape is None or not -len(leaf.shape) <= axis < len(leaf.shape):
            return Unknown()
        return derived_array(cx, Tensor(replaced(leaf.shape, axis), leaf.dtype), leaf)

    return map_tree(cx, one, tree)


def _stacked(cx: Machine, tree: Value, axis: Value, length: Size) -> Value:
    def one(leaf: Value) -> Value:
        shape = leaf.shape if isinstance(leaf, Tensor) else None
        if shape is None or not isinstance(axis, int) or not -len(shape) - 1 <= axis <= len(shape):
            return Unknown()
        return with_axis(cx, leaf, length, axis)

    return map_tree(cx, one, tree)
