"""JAX traces a function once for each signature of its arguments, and so does its model."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dryfit.findings.faults import MUTED
from dryfit.interpreter import Machine
from dryfit.libraries.jax.models import Runner
from dryfit.libraries.jax.tracing import TRACES, as_array, derived_array
from dryfit.libraries.jax.trees import map_tree
from dryfit.shapes.checks import Undecided
from dryfit.sizes import DATA, LENGTH, MERGED, OPAQUE, Size, Sym, lower, simplify, symbol, upper
from dryfit.sizes.polynomial import Atom, Compound, Symbol, from_atom, substitute
from dryfit.values import Bound, DictValue, Instance, ListValue, Tensor, Unknown, Value
from dryfit.values.containers import read
from dryfit.values.tensors import OpenAxes

_DEEPEST = 30
_INTERCHANGEABLE = (DATA, LENGTH, MERGED)


class Signature:
    """Makes a key that is equal for values that no check can tell apart."""

    def __init__(self) -> None:
        # The objects whose ids are in the key, and the order in which they were met.
        self.seen: dict[int, tuple[int, Value]] = {}
        # Each symbol's key. One without a name is keyed by its place and its bounds.
        self.symbols: dict[Symbol, object] = {}
        # Whether it holds a value of which nothing is known, and which so stands for any other such.
        self.has_blanks = False
        # How many frozen copies of objects are being gone through: within those, identity is no matter.
        self.frozen = 0

    def _size(self, size: Size | None) -> object:
        size = None if size is None else simplify(size)
        if not isinstance(size, Sym):
            return size
        return tuple([(factor, *map(self._atom, atoms)) for atoms, factor in size.terms.items()])

    def _atom(self, atom: Atom) -> object:
        if isinstance(atom, Compound):
            return type(atom), self._size(atom.left), self._size(atom.right)
        assert isinstance(atom, Symbol)
        if atom not in self.symbols:
            size = from_atom(atom)
            anonymous = atom.kind in _INTERCHANGEABLE or (atom.kind, atom.name) == (OPAQUE, "?")
            self.symbols[atom] = (
                (len(self.symbols), atom.kind, lower(size), upper(size)) if anonymous else atom
            )
        return self.symbols[atom]

    def of(self, value: Value, depth: int = _DEEPEST) -> object:
        if isinstance(value, Tensor) and value.shape is not None:
            sizes = (*value.shape, value.top, *(value.values or ()))
            return value.dtype, len(value.shape), *map(self._size, sizes)
        if isinstance(value, Sym):
            return Sym, self._size(value)
        if value is None or isinstance(value, (int, float, str)):
            return type(value) is bool, value
        if not depth:
            raise Undecided
        if isinstance(value, (tuple, Bound)):
            both = value if isinstance(value, tuple) else (value.function, value.receiver)
            return type(value), *[self.of(part, depth - 1) for part in both]
        if id(value) in self.seen:
            return "again", self.seen[id(value)][0]
        self.seen[id(value)] = len(self.seen), value
        if isinstance(value, Tensor):
            self.has_blanks, axes = True, value.axes
            known = [(axis, self._size(size)) for axis, size in sorted(axes.sizes.items())]
            return Tensor, value.dtype, axes.rank, axes.least, axes.most, *known
        if type(value) is Unknown and not (value.memo or value.cells or value.formula):
            self.has_blanks = True
            return Unknown, value.kind, value.data
        parts: Sequence[Value] | None = value.items if isinstance(value, ListValue) else None
        frozen = isinstance(value, Instance) and value.cls.lookup("_frozen_copy") is True
        self.frozen += frozen
        if isinstance(value, (DictValue, Instance)):
            parts = [(key, read(content)) for key, content in value.cells.items()]
            if isinstance(value, Instance):
                by_field = self.frozen or value.cls.lookup("_joins_by_field") is True
                parts = [*parts, id(value.cls if by_field else value)]
        keys = None if parts is None else [self.of(part, depth - 1) for part in parts]
        self.frozen -= frozen
        return id(value) if keys is None else (type(value), *keys)


def copied(cx: Machine, tree: Value) -> Value:
    return map_tree(cx, lambda leaf: as_array(cx, leaf) if isinstance(leaf, Tensor) else leaf, tree)


def carried_over(cx: Machine, result: Value, traced: Signature, given: Signature) -> Value:
    """One call's result as that of another. Sizes that the first call brought in do not hold for it."""
    pairs = zip(traced.symbols, given.symbols, strict=True)
    renamed: dict[Symbol, Size] = {old: from_atom(new) for old, new in pairs}
    if not given.has_blanks and list(traced.symbols) == list(given.symbols):
        return copied(cx, result)

    def size_for(found: Symbol) -> Size:
        return renamed.setdefault(found, symbol(found.name, DATA if found.kind == DATA else OPAQUE))

    def moved(size: Size) -> Size:
        return substitute(simplify(size), size_for)

    def carried(leaf: Value) -> Value:
        if type(leaf) is Unknown:
            return Unknown(leaf.name, leaf.kind, leaf.data)
        if not isinstance(leaf, Tensor):
            return leaf
        if leaf.shape is None:
            sizes = {axis: moved(size) for axis, size in leaf.axes.sizes.items()}
            axes = OpenAxes(sizes, leaf.axes.most, leaf.axes.least)
            return derived_array(cx, Tensor(None, leaf.dtype, axes=axes), leaf)
        shape = tuple(map(moved, leaf.shape))
        if shape == leaf.shape:
            return as_array(cx, leaf)
        return derived_array(cx, Tensor(shape, leaf.dtype), leaf)

    return map_tree(cx, carried, result)


def traced_once(run: Runner, is_static: Callable[[int | str, int], bool]) -> Runner:
    """A call that met a fault is traced again, since a loop's summary may take the fault back."""
    results: dict[object, tuple[Value, Signature]] = {}

    def cached(cx: Machine, args: Sequence[Value], kwargs: dict[str, Value]) -> Value:
        if TRACES:
            return run(cx, args, kwargs)

        def outline(key: int | str, value: Value) -> Value:
            is_traced = isinstance(value, (int, float, Sym)) and not isinstance(value, bool)
            is_traced = is_traced and not is_static(key, len(args))
            return (key, "number", isinstance(value, float)) if is_traced else (key, value)

        signature = Signature()
        try:
            pairs: list[tuple[int | str, Value]] = [*enumerate(args), *kwargs.items()]
            given = tuple([outline(*pair) for pair in pairs])
            key = cx.doubt() == MUTED, bool(cx.handlers), signature.of(given)
        except Undecided:
            return run(cx, args, kwargs)
        if key in results:
            return carried_over(cx, *results[key], signature)
        faults = len(cx.faults)
        result = run(cx, args, kwargs)
        if len(cx.faults) == faults:
            results[key] = copied(cx, result), signature
        return result

    return cached
