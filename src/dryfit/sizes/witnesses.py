"""Concrete values of symbols that make a claim true, found by bounded enumeration."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product
from math import inf

from dryfit.sizes.bounds import lower, upper
from dryfit.sizes.facts import FACTS, simplify
from dryfit.sizes.polynomial import Size, Sym, Symbol, from_atom, substitute, symbols

_MOST_TRIALS = 512


def witness(sizes: Sequence[Size], claim: Callable[..., bool]) -> tuple[int, ...] | None:
    """Values that the sizes can take together and that satisfy `claim(*values)`.

    `None` means that none was found among small values, not that none exists.
    """
    sizes = [simplify(size) for size in sizes]
    unknowns = list(dict.fromkeys(found for size in sizes for found in symbols(size)))
    each = max(2, int(_MOST_TRIALS ** (1 / max(len(unknowns), 1))))
    if each ** len(unknowns) > _MOST_TRIALS:
        return None
    for choice in product(*[_candidates(found, each) for found in unknowns]):
        chosen: dict[Symbol, Size] = dict(zip(unknowns, choice, strict=True))
        values = [substitute(size, chosen.get) for size in sizes]
        concrete = tuple(int(value) for value in values if isinstance(value, int))
        if len(concrete) == len(values) and claim(*concrete) and _allowed(chosen):
            return concrete
    return None


def _candidates(symbol: Symbol, most: int) -> range:
    low, high = lower(from_atom(symbol)), upper(from_atom(symbol))
    start = int(min(0, high) if low == -inf else low)
    return range(start, int(min(high + 1, start + most)))


def _allowed(chosen: dict[Symbol, Size]) -> bool:
    """Whether a choice agrees with the facts that concern only its symbols."""
    for key, known in FACTS.table.items():
        if isinstance(key, Sym):
            value = substitute(key, chosen.get)
            if isinstance(value, int) and not known[0] <= value <= known[1]:
                return False
        elif isinstance(key, tuple) and substitute(key[0], chosen.get) == 0:
            return False
    return True
