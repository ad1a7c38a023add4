"""What the current path through the program has assumed about symbols."""

from __future__ import annotations

from collections.abc import Callable
from math import gcd, inf
from typing import Any

from dryfit.sizes.polynomial import Size, Sym, Symbol, Terms, substitute


class Facts:
    """A symbol maps to its value, a polynomial to its interval, `(size,)` to "is not zero".

    The interpreter attaches a table on its heap, so that facts are undone with a branch.
    """

    def __init__(self) -> None:
        self.table: dict[Any, Any] = {}
        self._put: Callable[[Any, Any], None] = self.table.__setitem__
        # Whether a requirement that is undecided may be taken as met from then on.
        self.learning = True
        # Bounds that were worked out from the table. Whoever changes it must clear this.
        self.derived: dict[Any, Any] = {}

    def put(self, key: Any, fact: Any) -> None:
        self._put(key, fact)
        self.derived.clear()

    def attach(self, table: dict[Any, Any], put: Callable[[Any, Any], None]) -> None:
        self.table, self._put, self.learning = table, put, True
        self.derived.clear()

    def clear(self) -> None:
        table: dict[Any, Any] = {}
        self.attach(table, table.__setitem__)


FACTS = Facts()


def _value_of(symbol: Symbol) -> Size | None:
    value: Size | None = FACTS.table.get(symbol)
    return None if value is None else simplify(value)


def simplify(size: Size) -> Size:
    """The size with every symbol whose value is known replaced."""
    if isinstance(size, int) or not FACTS.table:
        return size
    return substitute(size, _value_of)


def primitive(size: Sym) -> tuple[Sym, int, int]:
    """Write a size as `scale * core + offset`, with the same core for all its multiples."""
    terms: Terms = {monomial: factor for monomial, factor in size.terms.items() if monomial}
    scale = gcd(*terms.values())
    if terms[max(terms, key=lambda monomial: [atom.serial for atom in monomial])] < 0:
        scale = -scale
    core = Sym({monomial: factor // scale for monomial, factor in terms.items()})
    return core, scale, size.terms.get((), 0)


def remembered_interval(size: Sym) -> tuple[float, float]:
    if not FACTS.table:
        return -inf, inf
    core, scale, offset = primitive(size)
    low, high = FACTS.table.get(core, (-inf, inf))
    ends = (low * scale + offset, high * scale + offset)
    return ends if scale > 0 else (ends[1], ends[0])
