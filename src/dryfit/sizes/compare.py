"""Three-valued comparison of sizes (`None` is "maybe"), and assuming its outcome."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import chain, islice
from math import inf

from dryfit.sizes.bounds import lower, upper
from dryfit.sizes.facts import FACTS, primitive, simplify
from dryfit.sizes.origins import derived
from dryfit.sizes.polynomial import (
    MERGED,
    Minimum,
    Quotient,
    Size,
    Sym,
    Symbol,
    compound,
    from_atom,
    substitute,
    symbol,
    symbols,
    traced,
)

# Proofs about a minimum of more symbols than this cost much, and seldom succeed.
_MOST_TANGLED = 12


def equal(left: Size, right: Size) -> bool | None:
    if isinstance(left, int) and isinstance(right, int):
        return left == right
    gap = simplify(left - right)
    if isinstance(gap, int):
        return gap == 0
    _, scale, offset = primitive(gap)
    low, high = lower(gap), upper(gap)
    if offset % scale or (gap,) in FACTS.table:
        return False
    if low > 0 or high < 0:
        return _unless_vanishing(equal, left, right)
    return True if low == high else None


def at_most(left: Size, right: Size) -> bool | None:
    """Whether `left <= right`."""
    if isinstance(left, int) and isinstance(right, int):
        return left <= right
    gap = right - left
    if lower(gap) >= 0:
        return True
    return _unless_vanishing(at_most, left, right) if upper(gap) < 0 else None


def _unless_vanishing(
    compare: Callable[[Size, Size], bool | None], left: Size, right: Size
) -> bool | None:
    """No; or maybe, if the sizes could fit with some addends at 0, and would still be sizes."""
    addends = {found: symbol() for found in symbols(simplify(left - right)) if found.may_vanish}
    sides = [simplify(side) for side in (left, right)] if addends else []
    if all(substitute(side, dict.fromkeys(addends, 0).get) == 0 for side in sides):
        return False
    return False if compare(*[substitute(side, addends.get) for side in sides]) is False else None


def same(left: Size, right: Size) -> bool:
    """Whether two sizes are certainly equal."""
    return equal(left, right) is True


def differ(left: Size, right: Size) -> bool:
    """Whether two sizes are certainly not equal."""
    return equal(left, right) is False


def below(left: Size, right: Size) -> bool:
    """Whether `left < right` for certain."""
    return at_most(right, left) is False


def minimum(left: Size, right: Size) -> Size:
    if at_most(left, right):
        return left
    if at_most(right, left):
        return right
    if next(islice(chain(symbols(left), symbols(right)), _MOST_TANGLED, None), None):
        low = min(lower(left), lower(right))
        return symbol("?", MERGED, None if low == -inf else int(low), left, derived(left, right))
    return traced(compound(Minimum, left, right), derived(left, right))


def maximum(left: Size, right: Size) -> Size:
    if at_most(right, left):
        return left
    if at_most(left, right):
        return right
    return -minimum(-left, -right)


def ceil_divide(size: Size, divisor: Size) -> Size:
    return size if divisor == 1 else (size + (divisor - 1)) // divisor


def product(sizes: Iterable[Size]) -> Size:
    total: Size = 1
    for size in sizes:
        total = size if total == 1 else total * size
    return total


def settled(size: Size) -> Size:
    """The size as a constant, if facts and bounds leave it only one value."""
    size = simplify(size)
    if isinstance(size, Sym) and (low := lower(size)) == upper(size):
        return traced(int(low), size.origin)
    return size


def assume_at_most(left: Size, right: Size) -> None:
    gap = simplify(right - left)
    if isinstance(gap, Sym):
        core, scale, offset = primitive(gap)
        if scale > 0:
            _narrow(core, -(offset // scale), inf)
        else:
            _narrow(core, -inf, offset // -scale)


def assume_equal(left: Size, right: Size) -> None:
    gap = simplify(left - right)
    if isinstance(gap, int):
        return
    solved = solve(gap)
    if solved is None:
        assume_at_most(gap, 0)
        assume_at_most(0, gap)
    else:
        FACTS.put(*solved)


def assume_unequal(left: Size, right: Size) -> None:
    gap = simplify(left - right)
    if isinstance(gap, int):
        return
    if lower(gap) == 0:
        assume_at_most(1, gap)
    elif upper(gap) == 0:
        assume_at_most(gap, -1)
    else:
        FACTS.put((gap,), True)
        FACTS.put((-gap,), True)


def solve(gap: Sym) -> tuple[Symbol, Size] | None:
    """The newest symbol of `gap == 0` and its value, where that is a whole polynomial."""
    found = list(symbols(gap))
    newest = max(found, key=lambda each: each.serial)
    factor = gap.terms.get((newest,))
    if factor is None or found.count(newest) > 1:
        return None
    rest = from_atom(newest) * factor - gap
    value = rest // factor
    return (newest, value) if value * factor == rest else None


def _narrow(core: Sym, low: float, high: float) -> None:
    known = FACTS.table.get(core, (-inf, inf))
    FACTS.put(core, (max(low, known[0]), min(high, known[1])))
    (monomial, *others) = core.terms
    atom = monomial[0]
    if others or len(monomial) > 1:
        return
    if isinstance(atom, Quotient) and isinstance(atom.right, int):
        if low > -inf:
            assume_at_most(int(low) * atom.right, atom.left)
        if high < inf:
            assume_at_most(atom.left, (int(high) + 1) * atom.right - 1)
    elif isinstance(atom, Minimum):
        for side, other in ((atom.left, atom.right), (atom.right, atom.left)):
            if low > -inf:
                assume_at_most(int(low), side)
            if high < lower(other):
                assume_at_most(side, int(high))
