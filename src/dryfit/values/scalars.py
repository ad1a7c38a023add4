"""Strings and floats that remember their origin, and values that are not known."""

from __future__ import annotations

from typing import TypeAlias

from dryfit.sizes import Origin, Size
from dryfit.values.heap import SCOPE, Cells, ageless_cells

# Anything that an interpreted expression can evaluate to. `None`, booleans, numbers, strings, bytes,
# tuples, slices and `...` stand for themselves; the classes of this package stand for the rest.
Value: TypeAlias = object


class Str(str):
    origin: Origin | None = None


class FileText(Str):
    """The whole content of a file."""

    path = ""


class Float(float):
    origin: Origin | None = None


def text_from(text: str, origin: Origin | None) -> str:
    if origin is None:
        return text
    result = Str(text)
    result.origin = origin
    return result


class Unknown:
    """A value that dryfit cannot work out. It never causes a finding, but it has an identity.

    `kind` is its Python type where that is known ("float", "str", "bool", "bytes"). `data` says that
    it is computed from tensors' values or by chance, so that a test of it can go either way in a run.
    """

    __slots__ = ("_cells", "data", "formula", "kind", "memo", "name")

    def __init__(self, name: str = "", kind: str = "", data: bool = False) -> None:
        self.name = name
        self.kind = kind
        self.data = data
        self.formula: tuple[str, Value, Value] | None = None
        self.memo: dict[object, Value] = {}
        self._cells: Cells | None = None

    def part(self, key: object, name: str = "", kind: str = "") -> Value:
        """An attribute, an item or another function of this value: the same one each time."""
        if key not in self.memo:
            self.memo[key] = Unknown(name, kind, self.data)
        return self.memo[key]

    @property
    def cells(self) -> Cells:
        """What the program has assigned to its attributes and items."""
        if self._cells is None:
            self._cells = ageless_cells(SCOPE)
        return self._cells

    def __repr__(self) -> str:
        return f"<unknown {self.name or self.kind}>".replace(" >", ">")


def unknown_number() -> Unknown:
    """A float that depends on data: a loss, a mean, a random draw."""
    return Unknown(kind="float", data=True)


# The key of `Unknown.memo` that marks a number or a text, where it is not known which.
SINGLE = "<single>"


def unknown_cell() -> Unknown:
    """A field of a table. As a tensor it has no axes, though it may have a length and slices."""
    cell = Unknown(data=True)
    cell.memo[SINGLE] = True
    return cell


def unknown_text() -> Unknown:
    return Unknown(kind="str")


class External(Unknown):
    """A library's module, or a name in it that is not modelled. `name` is the import path."""

    __slots__ = ()


class Spread(Unknown):
    """The last positional argument of a call: any number of unknown values, from `*unknown`."""

    __slots__ = ()


class Ratio(Unknown):
    """The true quotient of two sizes, so that rounding it gives a size again."""

    __slots__ = ("denominator", "numerator")

    def __init__(self, numerator: Size, denominator: Size) -> None:
        super().__init__(kind="float")
        self.numerator = numerator
        self.denominator = denominator
