"""Readable names for the sizes that are not numbers: `batch`, `H // 2`."""

from __future__ import annotations

import re
from math import gcd

from dryfit.shapes.checks import Shape
from dryfit.sizes import DYNAMIC, LENGTH, MERGED, REMAINDER, TRIP, Size, Sym, symbol
from dryfit.sizes.polynomial import NamedSymbol, Symbol, from_atom, substitute, symbols, terms_of

ShownShape = tuple[int | str, ...]

UNKNOWN = "?"
BATCH = "batch"
_SPATIAL = {3: ("L",), 4: ("H", "W"), 5: ("D", "H", "W")}
# What the interpreter calls an axis of a tensor that it knows nothing about.
_POSITIONAL = re.compile(r"d\d+|d_last|d_\d+_from_end")
_LONGEST = 40


def axis_names(rank: int, channels_first: bool) -> tuple[str, ...]:
    """What the axes of a batch are customarily called."""
    spatial = _SPATIAL.get(rank)
    if spatial is None:
        return (BATCH, "features")[:rank] if rank < 3 else (BATCH, *[UNKNOWN] * (rank - 1))
    return (BATCH, "C", *spatial) if channels_first else (BATCH, *spatial, "C")


def is_anonymous(size: Size) -> bool:
    """Whether nothing can be said about a size but that it exists."""
    return any(
        found.kind in (MERGED, TRIP) or found.name == UNKNOWN
        for found in symbols(size)
        if not isinstance(found, NamedSymbol)
    )


def is_invented(size: Size) -> bool:
    """Whether a size comes from an axis of a value of which nothing was known."""
    return any(_POSITIONAL.fullmatch(found.name) for found in symbols(size))


class SizeNames:
    """Each symbol is named after the axis on which it is first seen.

    Within one scope, such as a class, a name stands for one size: the next is `H2`. Batches are the
    exception, since a model's inputs nearly always share theirs.
    """

    def __init__(self) -> None:
        self.named: dict[Symbol, Size] = {}
        self.taken: dict[tuple[object, str], int] = {}
        # Symbols that are known to be a multiple of some number.
        self.multiples: dict[Symbol, int] = {}

    def _size(self, size: Size, customary: str, scope: object) -> int | str:
        if isinstance(size, int):
            return int(size)
        if is_anonymous(size):
            return UNKNOWN
        for found in symbols(size):
            if found not in self.named:
                self.named[found] = symbol(self._new_name(found, customary, scope))
        text = str(substitute(self._without_rounding(size), self.named.get))
        # A maximum is kept as a negated minimum, which nobody could read.
        return UNKNOWN if UNKNOWN in text or "-min(" in text or len(text) > _LONGEST else text

    def _without_rounding(self, size: Sym) -> Size:
        """For a multiple of 16, `2 * ((H + 15) // 16)` is `H // 8`."""
        found, *others = set(symbols(size))
        if others or found not in self.multiples:
            return size
        unit, count = self.multiples[found], symbol()
        terms = dict(terms_of(substitute(size, {found: unit * count}.get)))
        offset, factor = terms.pop((), 0), terms.pop(next(iter(terms_of(count))), 0)
        if terms or factor <= 0:
            return size
        common = gcd(factor, unit)
        return from_atom(found) // (unit // common) * (factor // common) + offset

    def shape(self, shape: Shape, channels_first: bool, scope: object = None) -> ShownShape:
        pairs = zip(shape, axis_names(len(shape), channels_first), strict=True)
        return tuple([self._size(size, name, scope) for size, name in pairs])

    def _new_name(self, found: Symbol, customary: str, scope: object) -> str:
        name = found.name
        if isinstance(found, NamedSymbol) or found.kind == REMAINDER:
            return name
        if found.kind == DYNAMIC or _POSITIONAL.fullmatch(name):
            name = customary
        elif found.kind == LENGTH:
            name = BATCH if scope is not None and name == "n" else "rows"
        if name in (BATCH, UNKNOWN):
            return name
        count = self.taken[scope, name] = self.taken.get((scope, name), 0) + 1
        return name if count == 1 else f"{name}{count}"
