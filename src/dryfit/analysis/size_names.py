"""Readable names for the sizes that are not numbers: `batch`, `H // 2`."""

from __future__ import annotations

import re

from dryfit.sizes import DYNAMIC, LENGTH, MERGED, REMAINDER, TRIP, Size, symbol
from dryfit.sizes.polynomial import NamedSymbol, Symbol, substitute, symbols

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


class SizeNames:
    """Each symbol is named after the axis on which it is first seen.

    Within one scope, such as a class, a name stands for one size: the next is `H2`. Batches are the
    exception, since a model's inputs nearly always share theirs.
    """

    def __init__(self) -> None:
        self.named: dict[Symbol, Size] = {}
        self.taken: dict[tuple[object, str], int] = {}

    def size(self, size: Size, customary: str, scope: object) -> int | str:
        if isinstance(size, int):
            return int(size)
        if is_anonymous(size):
            return UNKNOWN
        for found in symbols(size):
            if found not in self.named:
                self.named[found] = symbol(self._new_name(found, customary, scope))
        text = str(substitute(size, self.named.get))
        return UNKNOWN if UNKNOWN in text or len(text) > _LONGEST else text

    def _new_name(self, found: Symbol, customary: str, scope: object) -> str:
        name = found.name
        if isinstance(found, NamedSymbol) or found.kind == REMAINDER:
            return name
        if found.kind == DYNAMIC or _POSITIONAL.fullmatch(name):
            name = customary
        elif found.kind == LENGTH:
            return BATCH if scope is not None and name == "n" else "rows"
        if name in (BATCH, UNKNOWN):
            return name
        count = self.taken[scope, name] = self.taken.get((scope, name), 0) + 1
        return name if count == 1 else f"{name}{count}"
