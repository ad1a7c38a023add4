"""Sound lower and upper bounds of a size."""

from __future__ import annotations

from math import inf

from dryfit.sizes.facts import FACTS, remembered_interval, simplify
from dryfit.sizes.polynomial import Atom, Minimum, Quotient, Size, Sym, Symbol, from_atom

# How many atoms may be replaced by their definitions in one proof.
_DEPTH = 5


def lower(size: Size) -> float:
    """No value of the size is below this. It is an integer or minus infinity."""
    return _lower(simplify(size), _DEPTH)


def upper(size: Size) -> float:
    """No value of the size is above this. It is an integer or infinity."""
    return -_lower(-simplify(size), _DEPTH)


def _lower(size: Size, depth: int) -> float:
    if isinstance(size, int):
        return int(size)
    best: float | None = FACTS.derived.get((size, depth))
    if best is None:
        best = _interval(size)[0]
        if depth and len(size.terms) - (() in size.terms) > 1:
            best = max(best, _relaxed(size, depth - 1))
        FACTS.derived[size, depth] = best
    return best


def _relaxed(size: Sym, depth: int) -> float:
    """Replace the newest related atom by what bounds it, so that shared symbols cancel."""
    related = [m[0] for m in size.terms if len(m) == 1 and _is_related(m[0])]
    if not related:
        return -inf
    atom = max(related, key=lambda found: found.serial)
    factor = size.terms[(atom,)]
    rest = size - from_atom(atom) * factor
    if isinstance(atom, Minimum):
        ends = [_lower(rest + side * factor, depth) for side in (atom.left, atom.right)]
        return min(ends) if factor > 0 else max(ends)
    if isinstance(atom, Quotient):
        divisor = atom.right
        assert isinstance(divisor, int)
        numerator = atom.left - (divisor - 1) if factor > 0 else atom.left
        scaled = _lower(rest * divisor + numerator * factor, depth)
        return scaled if scaled == -inf else -(-scaled // divisor)
    assert isinstance(atom, Symbol)
    end = atom.low if factor > 0 else atom.high
    return -inf if end is None else _lower(rest + simplify(end) * factor, depth)


def _is_related(atom: Atom) -> bool:
    if isinstance(atom, Symbol):
        return isinstance(atom.low, Sym) or isinstance(atom.high, Sym)
    return isinstance(atom, Minimum) or (isinstance(atom, Quotient) and isinstance(atom.right, int))


def _times(left: float, right: float) -> float:
    return 0 if left == 0 or right == 0 else left * right


def _interval(size: Size) -> tuple[float, float]:
    if isinstance(size, int):
        return int(size), int(size)
    low: float = 0
    high: float = 0
    for monomial, factor in size.terms.items():
        ends: tuple[float, float] = (factor, factor)
        for atom in monomial:
            corners = [_times(a, b) for b in _atom_interval(atom) for a in ends]
            ends = (min(corners), max(corners))
        low, high = low + ends[0], high + ends[1]
    if len(size.terms) - (() in size.terms) == 1 and max(map(len, size.terms)) == 1:
        return low, high  # the one atom's own interval has taken the facts in
    known = remembered_interval(size)
    return max(low, known[0]), min(high, known[1])


def _atom_interval(atom: Atom) -> tuple[float, float]:
    found: tuple[float, float] | None = FACTS.derived.get(atom)
    if found is None:
        found = FACTS.derived[atom] = _defined_interval(atom)
    return found


def _defined_interval(atom: Atom) -> tuple[float, float]:
    low, high = -inf, inf
    if isinstance(atom, Symbol):
        atom.consulted = True
        if atom.low is not None:
            low = _interval(simplify(atom.low))[0]
        if atom.high is not None:
            high = _interval(simplify(atom.high))[1]
    elif isinstance(atom, Minimum):
        left, right = _interval(atom.left), _interval(atom.right)
        low, high = min(left[0], right[0]), min(left[1], right[1])
    elif isinstance(atom, Quotient):
        top, bottom = _interval(atom.left), _interval(atom.right)
        if isinstance(atom.right, int):
            low, high = (end if abs(end) == inf else end // atom.right for end in top)
        elif top[0] >= 0 and bottom[0] >= 0:
            low, high = 0, top[1] if top[1] == inf else top[1] // max(bottom[0], 1)
    known = FACTS.table.get(from_atom(atom), (-inf, inf))
    return max(low, known[0]), min(high, known[1])
