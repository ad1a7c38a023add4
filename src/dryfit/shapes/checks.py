"""How a shape rule refuses, warns or admits that it cannot tell."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from dryfit.sizes import (
    DYNAMIC,
    LENGTH,
    OPAQUE,
    REMAINDER,
    Origin,
    Size,
    Sym,
    below,
    equal,
    kinds,
    origins_of,
    simplify,
    symbol,
    traced,
    witness,
)
from dryfit.sizes.compare import solve
from dryfit.sizes.facts import FACTS
from dryfit.sizes.origins import NOTE
from dryfit.sizes.polynomial import symbols

Shape: TypeAlias = tuple[Size, ...]
# A declared shape, in which `None` accepts any size.
Pattern: TypeAlias = tuple[Size | None, ...]
_LONGEST_FORMULA = 24


class Undecided(Exception):
    """A model cannot tell the result. The call's value becomes unknown, and nothing is reported."""


class Mismatch(Exception):
    """Something does not fit.

    `culprits` are the sizes, names, tensors or objects whose origins explain it, the likeliest cause
    first. `raises` names the framework's exception where it is not the library's usual one. A `late`
    fault gets past the building of a graph, and shows only when that is run or differentiated.
    `cures` pairs a setting with a value that would work, where no culprit has that value.
    """

    def __init__(
        self,
        rule: str,
        message: str,
        *culprits: object,
        advice: str = "",
        notes: Sequence[str] = (),
        raises: str = "",
        late: bool = False,
        cures: Sequence[tuple[int, int]] = (),
    ) -> None:
        super().__init__(message)
        self.rule = rule
        self.message = message
        self.culprits = culprits
        self.advice = advice
        self.notes = notes
        self.raises = raises
        self.late = late
        self.cures = cures


# Warnings of the rule that is running. Its caller reports and removes them.
WARNINGS: list[Mismatch] = []


def warn(mismatch: Mismatch) -> None:
    """Note what runs but is probably wrong, or may fail. The rule goes on."""
    WARNINGS.append(mismatch)


def _spelled(size: Sym) -> str:
    """A long formula in the sizes of unseen data tells nobody anything."""
    text = str(simplify(size))
    return "?" if len(text) > _LONGEST_FORMULA and LENGTH in kinds(size) else text


def show(shape: Iterable[object] | None) -> str:
    """A shape as the frameworks print it."""
    if shape is None:
        return "(...)"
    parts = [_spelled(size) if isinstance(size, Sym) else str(size) for size in shape]
    return f"({parts[0]},)" if len(parts) == 1 else f"({', '.join(parts)})"


def counted(number: Size, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def unknown_size(low: int = 0, name: str = "?") -> Size:
    return symbol(name, OPAQUE, low)


def better_known(left: Size, right: Size) -> Size:
    """Of two sizes that must be equal, the one that says more."""
    if isinstance(left, int):
        return left
    if isinstance(right, int):
        return right
    # What dryfit does not know, the framework may; a size that only a run decides says least.
    return right if DYNAMIC in kinds(left) and DYNAMIC not in kinds(right) else left


def require_equal(left: Size, right: Size, fault: Callable[[Size, Size], Mismatch]) -> Size:
    """Demand that two sizes are equal, and return that size.

    If that is undecided it is remembered, so that a later demand can contradict it. `fault` builds
    the mismatch from the two sizes, only when it is needed.
    """
    answer = equal(left, right)
    if answer is False:
        raise fault(_explained(left), _explained(right))
    if answer is None and not warn_if_short(left, right, fault, lambda a, b: a != b):
        gap = simplify(left - right)
        solved = solve(gap) if isinstance(gap, Sym) and kinds(gap) == {OPAQUE} else None
        if solved is not None and FACTS.learning:
            found, value = solved
            text = f"an earlier operation needs this size to be {value}"
            FACTS.put(
                found, traced(value, Origin(NOTE, None, origins_of((value, right, left)), text))
            )
    return better_known(left, right)


def _explained(size: Size) -> Size:
    """A size whose value an earlier requirement fixed takes its origin from that requirement."""
    for found in symbols(size):
        if (value := FACTS.table.get(found)) is not None and (origins := origins_of([value])):
            return traced(simplify(size), origins[0])
    return size


def warn_if_short(
    left: Size,
    right: Size,
    fault: Callable[[Size, Size], Mismatch],
    fails: Callable[[int, int], bool],
) -> bool:
    """Warn if the last batch of a dataset of unknown length can make two sizes clash."""
    involved = {found for size in (left, right) for found in symbols(simplify(size))}
    if len(involved) != 1 or involved.pop().kind != REMAINDER:
        return False
    example = witness((left, right), lambda a, b: min(a, b) > 1 and fails(a, b))
    example = example or witness((left, right), fails)
    if example is not None:
        pairs = zip(example, (left, right), strict=True)
        warn(fault(*[traced(value, getattr(size, "origin", None)) for value, size in pairs]))
    return True


def require_rank(shape: Shape, low: int, high: int | None = -1, what: str = "the input") -> None:
    """Demand exactly `low` axes, or from `low` to `high` (`None` for no limit)."""
    high = low if high == -1 else high
    if len(shape) < low or (high is not None and len(shape) > high):
        wanted = counted(low, "axis", "axes")
        if high != low:
            wanted = f"at least {wanted}" if high is None else f"{low} to {high} axes"
        raise Mismatch("rank", f"{what} needs {wanted}, but {show(shape)} has {len(shape)}")


def require_same_shape(
    left: Shape, right: Shape, rule: str = "shape-mismatch", what: str = "the shapes"
) -> Shape:
    """Demand equal shapes, with no broadcasting."""

    def fault(*sizes: Size) -> Mismatch:
        message = f"{what} must be equal, but are {show(left)} and {show(right)}"
        return Mismatch(rule, message, *sizes)

    if len(left) != len(right):
        raise fault()
    return tuple([require_equal(a, b, fault) for a, b in zip(left, right, strict=True)])


def require_match(shape: Shape, pattern: Pattern, fault: Callable[..., Mismatch]) -> Shape:
    """Demand that a shape fits a declared one. `fault` gets the two sizes, or none for the rank."""
    if len(shape) != len(pattern):
        raise fault()
    return tuple(
        size if wanted is None else require_equal(size, wanted, fault)
        for size, wanted in zip(shape, pattern, strict=True)
    )


def require_sizes(shape: Shape) -> Shape:
    """Demand that no size of a new tensor is negative."""
    for size in shape:
        if below(size, 0):
            raise Mismatch("invalid-size", f"a tensor cannot have the shape {show(shape)}", size)
    return shape


def normal_axis(axis: int, shape: Shape, extra: int = 0) -> int:
    """An axis counted from the front. `extra` is the number of axes that the op adds."""
    rank = len(shape) + extra
    if not -rank <= axis < rank:
        has = counted(len(shape), "axis", "axes")
        message = f"there is no axis {axis} in {show(shape)}, which has {has}"
        raise Mismatch("axis", message, axis, raises="IndexError")
    return int(axis) % rank
