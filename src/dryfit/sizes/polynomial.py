"""Symbolic sizes: normalised integer polynomials over symbols, quotients and minima."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import count
from math import gcd
from typing import TypeAlias

from dryfit.sizes.integers import Int
from dryfit.sizes.origins import Origin, derived

# What a symbol stands for. The kind decides what may be concluded from it.
OPAQUE = "opaque"  # one fixed size that dryfit does not know; requirements on it are remembered
LENGTH = "length"  # the rows of data that dryfit cannot see
DYNAMIC = "dynamic"  # `None` to the framework too: it differs from run to run of a graph
REMAINDER = "remainder"  # the last batch of a dataset of unknown length
TRIP = "trip"  # any trip in the middle of a loop
DATA = "data"  # decided by values: a random integer, an argmax, the rows that pass a mask
MERGED = "merged"  # one of several sizes, after branches or trips were joined

_serials = count()


class Atom:
    """A factor of a monomial. Atoms are interned, so they compare by identity."""

    __slots__ = ("serial",)

    def __init__(self) -> None:
        self.serial = next(_serials)


class Symbol(Atom):
    """`consulted` says whether anything has been concluded from its bounds.

    One that `may_vanish` counts as at least 1, but could be an addend or an offset that is 0.
    """

    __slots__ = ("consulted", "high", "kind", "low", "may_vanish", "name")

    def __init__(self, name: str, kind: str, low: Size | None, high: Size | None) -> None:
        super().__init__()
        self.name, self.kind, self.low, self.high = name, kind, low, high
        self.consulted = self.may_vanish = False

    def __str__(self) -> str:
        return self.name


class NamedSymbol(Symbol):
    """A size that the user has named. Shapes that are written in such names count as known."""

    __slots__ = ()


class Compound(Atom):
    """`weight` is how many atoms it has when written out."""

    __slots__ = ("left", "right", "weight")

    def __init__(self, left: Size, right: Size) -> None:
        super().__init__()
        self.left, self.right = left, right
        monomials = (*terms_of(left), *terms_of(right))
        self.weight: int = sum(getattr(atom, "weight", 1) for m in monomials for atom in m)


class Quotient(Compound):
    __slots__ = ()

    def __str__(self) -> str:
        return f"{_operand(self.left)} // {_operand(self.right)}"


class Minimum(Compound):
    __slots__ = ()

    def __str__(self) -> str:
        return f"min({self.left}, {self.right})"


Monomial: TypeAlias = tuple[Atom, ...]
Terms: TypeAlias = dict[Monomial, int]


class Sym:
    """A polynomial that is not a constant.

    `==` compares structure, for use in dictionaries. To ask whether two sizes have the same value,
    use `equal`, `same` or `differ`.
    """

    __slots__ = ("origin", "terms")

    def __init__(self, terms: Terms, origin: Origin | None = None) -> None:
        self.terms = terms
        self.origin = origin

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sym) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    def __add__(self, other: Size) -> Size:
        if other == 0:
            return self
        return _build(_add(self.terms, terms_of(other), 1), derived(self, other))

    __radd__ = __add__

    def __sub__(self, other: Size) -> Size:
        return _build(_add(self.terms, terms_of(other), -1), derived(self, other))

    def __rsub__(self, other: Size) -> Size:
        return _build(_add(terms_of(other), self.terms, -1), derived(other, self))

    def __neg__(self) -> Size:
        return Sym({monomial: -factor for monomial, factor in self.terms.items()}, self.origin)

    def __mul__(self, other: Size) -> Size:
        if other == 1:
            return self
        terms = _multiply(self.terms, terms_of(other))
        if isinstance(other, Sym) and max(map(len, terms)) > _MOST_FACTORS:
            return symbol(kind=MERGED, low=None, origin=derived(self, other))
        return _build(terms, derived(self, other))

    __rmul__ = __mul__

    def __floordiv__(self, other: Size) -> Size:
        return self if other == 1 else traced(_floor_divide(self, other), derived(self, other))

    def __rfloordiv__(self, other: Size) -> Size:
        return traced(_floor_divide(other, self), derived(other, self))

    def __mod__(self, other: Size) -> Size:
        return self - (self // other) * other

    def __rmod__(self, other: Size) -> Size:
        return other - (other // self) * self

    def __repr__(self) -> str:
        ordered = sorted(self.terms.items(), key=lambda term: (not term[0], term[1] < 0))
        text = ""
        for monomial, factor in ordered:
            alone = len(monomial) == 1 and factor == 1
            parts = [
                f"({a})" if isinstance(a, Quotient) and not alone else str(a) for a in monomial
            ]
            if factor < 0 and len(monomial) == 1 and (maximum := _negated(monomial[0])):
                parts, factor = [maximum], -factor
            if abs(factor) != 1 or not parts:
                parts.insert(0, str(abs(factor)))
            sign = (" - " if text else "-") if factor < 0 else (" + " if text else "")
            text += sign + " * ".join(parts)
        return text


Size: TypeAlias = int | Sym

_interned: dict[tuple[type[Compound], Size, Size], Compound] = {}
# A size beyond these is replaced by a symbol.
_MOST_TERMS, _MOST_FACTORS, _MOST_WEIGHT = 200, 12, 200


def forget_atoms() -> None:
    """Release the atoms of a finished analysis."""
    _interned.clear()


def quotients() -> list[Quotient]:
    """Every division that this analysis could not carry out."""
    return [atom for atom in _interned.values() if isinstance(atom, Quotient)]


def symbol(
    name: str = "?",
    kind: str = OPAQUE,
    low: Size | None = 0,
    high: Size | None = None,
    origin: Origin | None = None,
) -> Size:
    """A new size that equals no other, between inclusive bounds. `None` is no bound."""
    if low is not None and low == high:
        return traced(low, origin)
    return Sym({(Symbol(name, kind, low, high),): 1}, origin)


def named_symbol(name: str, kind: str = OPAQUE) -> Size:
    return Sym({(NamedSymbol(name, kind, 1, None),): 1})


def unknown_setting(name: str) -> Size:
    """A number of the program's that is not known, and is not yet known to be an axis's length."""
    found = Symbol(name, OPAQUE, 1, None)
    found.may_vanish = True
    return Sym({(found,): 1})


def traced(size: Size, origin: Origin | None) -> Size:
    """The same size with another origin."""
    if isinstance(size, Sym):
        return Sym(size.terms, origin)
    if origin is None:
        return size
    result = Int(size)
    result.origin = origin
    return result


def terms_of(size: Size) -> Terms:
    if isinstance(size, Sym):
        return size.terms
    return {(): int(size)} if size else {}


def from_terms(terms: Terms) -> Size:
    return _build(terms, None)


def from_atom(atom: Atom) -> Sym:
    return Sym({(atom,): 1})


def compound(kind: type[Compound], left: Size, right: Size) -> Sym:
    key = (kind, left, right)
    if key not in _interned:
        atom = kind(from_terms(terms_of(left)), from_terms(terms_of(right)))
        if atom.weight > _MOST_WEIGHT:
            return from_atom(Symbol("?", MERGED, None, None))
        _interned[key] = atom
    return from_atom(_interned[key])


def lone_symbol(size: object) -> Symbol | None:
    """The symbol, if the size is nothing but one."""
    if isinstance(size, Sym) and len(size.terms) == 1:
        ((monomial, factor),) = size.terms.items()
        if factor == 1 and len(monomial) == 1 and isinstance(monomial[0], Symbol):
            return monomial[0]
    return None


def symbols(size: Size) -> Iterator[Symbol]:
    """Every symbol in a size, perhaps more than once."""
    if isinstance(size, Sym):
        for monomial in size.terms:
            for atom in monomial:
                if isinstance(atom, Symbol):
                    yield atom
                elif isinstance(atom, Compound):
                    yield from symbols(atom.left)
                    yield from symbols(atom.right)


def kinds(size: Size) -> set[str]:
    """The kinds of the symbols in a size."""
    return {found.kind for found in symbols(size)}


def substitute(size: Size, lookup: Callable[[Symbol], Size | None]) -> Size:
    """Replace the symbols for which `lookup` has a value. The origin stays."""
    if not isinstance(size, Sym) or all(lookup(found) is None for found in symbols(size)):
        return size
    total: Size = 0
    for monomial, factor in size.terms.items():
        term: Size = factor
        for atom in monomial:
            term = term * _substitute_atom(atom, lookup)
        total = total + term
    return traced(total, size.origin)


def _substitute_atom(atom: Atom, lookup: Callable[[Symbol], Size | None]) -> Size:
    if isinstance(atom, Symbol):
        value = lookup(atom)
        return from_atom(atom) if value is None else value
    assert isinstance(atom, Compound)
    left, right = substitute(atom.left, lookup), substitute(atom.right, lookup)
    if isinstance(atom, Quotient):
        return left // right if right != 0 else symbol(low=None)
    gap = left - right
    if isinstance(gap, int):
        return left if gap <= 0 else right
    return compound(Minimum, left, right)


def _negated(atom: Atom) -> str:
    """A minimum of negatives is how a maximum is kept, and reads better as one."""
    if not isinstance(atom, Minimum):
        return ""
    terms = (*terms_of(atom.left).items(), *terms_of(atom.right).items())
    negative = all(factor < 0 for monomial, factor in terms if monomial)
    return f"max({-atom.left}, {-atom.right})" if negative else ""


def _operand(size: Size) -> str:
    return str(size) if isinstance(size, int) or lone_symbol(size) else f"({size})"


def _build(terms: Terms, origin: Origin | None) -> Size:
    if not terms or (len(terms) == 1 and () in terms):
        return traced(terms.get((), 0), origin)
    if len(terms) > _MOST_TERMS:
        return symbol(kind=MERGED, low=None, origin=origin)
    return Sym(terms, origin)


def _add(left: Terms, right: Terms, scale: int) -> Terms:
    total = dict(left)
    for monomial, factor in right.items():
        if value := total.get(monomial, 0) + scale * factor:
            total[monomial] = value
        else:
            del total[monomial]
    return total


def _serial(atom: Atom) -> int:
    return atom.serial


def _multiply(left: Terms, right: Terms) -> Terms:
    total: Terms = {}
    for first, first_factor in left.items():
        for second, second_factor in right.items():
            monomial = (
                tuple(sorted(first + second, key=_serial)) if first and second else first + second
            )
            total[monomial] = total.get(monomial, 0) + first_factor * second_factor
    return {monomial: factor for monomial, factor in total.items() if factor}


def _floor_divide(numerator: Size, denominator: Size) -> Size:
    if isinstance(denominator, Sym):
        exact = _divide_exactly(terms_of(numerator), denominator.terms)
        return compound(Quotient, numerator, denominator) if exact is None else from_terms(exact)
    divisor = int(denominator)
    if isinstance(numerator, int):
        return int(numerator) // divisor
    if divisor < 0:
        return _floor_divide(-numerator, -divisor)
    whole = from_terms({m: f // divisor for m, f in numerator.terms.items() if f // divisor})
    rest = {m: f % divisor for m, f in numerator.terms.items() if f % divisor}
    if not any(rest):
        return whole
    common = gcd(divisor, *[factor for monomial, factor in rest.items() if monomial])
    rest = {m: f // common for m, f in rest.items() if f // common}
    divisor //= common
    for monomial, factor in rest.items():
        inner = monomial[0] if len(monomial) == 1 and factor == 1 else None
        if isinstance(inner, Quotient) and isinstance(inner.right, int):
            # (a // b + c) // d is (a + b * c) // (b * d), so stacked strides stay one level deep.
            others = from_terms(_add(rest, {monomial: 1}, -1))
            return whole + _floor_divide(inner.left + others * inner.right, inner.right * divisor)
    return whole + compound(Quotient, from_terms(rest), divisor)


def _degree_order(monomial: Monomial) -> tuple[int, list[int]]:
    return len(monomial), [atom.serial for atom in reversed(monomial)]


def _divide_exactly(numerator: Terms, denominator: Terms) -> Terms | None:
    """Polynomial long division; `None` if anything is left over."""
    leading = max(denominator, key=_degree_order)
    quotient: Terms = {}
    while numerator:
        top = max(numerator, key=_degree_order)
        atoms = list(top)
        for atom in leading:
            if atom not in atoms:
                return None
            atoms.remove(atom)
        factor, left_over = divmod(numerator[top], denominator[leading])
        if left_over or len(quotient) > _MOST_TERMS:
            return None
        quotient[tuple(atoms)] = factor
        numerator = _add(numerator, _multiply({tuple(atoms): factor}, denominator), -1)
    return quotient
