"""NumPy's indexing, of which the other frameworks accept a part."""

from __future__ import annotations

from collections.abc import Sequence
from types import EllipsisType
from typing import NamedTuple, TypeAlias

from dryfit.shapes.batches import last_batch
from dryfit.shapes.broadcasting import broadcast
from dryfit.shapes.checks import Mismatch, Shape, Undecided, counted, require_equal, show
from dryfit.shapes.reshaping import inserted_axis
from dryfit.sizes import (
    DATA,
    OPAQUE,
    REMAINDER,
    Size,
    Sym,
    assume_at_most,
    at_most,
    below,
    ceil_divide,
    kinds,
    maximum,
    minimum,
    same,
    settled,
    symbol,
)
from dryfit.sizes.facts import FACTS
from dryfit.sizes.origins import CLIPPED, origin_of
from dryfit.sizes.polynomial import symbols


class Span(NamedTuple):
    """A slice. An end that is not known is a symbol with no bounds."""

    start: Size | None = None
    stop: Size | None = None
    step: Size | None = None

    def as_slice(self) -> slice:
        return slice(self.start, self.stop, self.step)


class Picks(NamedTuple):
    """An array of positions, or a boolean mask."""

    shape: Shape
    mask: bool = False


Index: TypeAlias = Size | Span | Picks | EllipsisType | None


def _position(end: Size, length: Size) -> Size:
    if at_most(0, end):
        return minimum(end, length)
    if below(end, 0):
        return maximum(length + end, 0)
    raise Undecided


def _is_product(end: Size | None) -> bool:
    """Bounds say next to nothing about a product of symbols, and take long to say it."""
    return isinstance(end, Sym) and any(len(monomial) > 1 for monomial in end.terms)


def slice_length(length: Size, span: Span) -> Size:
    """How many of `length` positions a slice takes."""
    start, stop, step = span
    if start is None and stop is None and (step is None or step in (1, -1)):
        return length
    step = 1 if step is None else step
    if step == 0:
        raise Undecided
    concrete = not any(isinstance(end, Sym) for end in span)
    if concrete and isinstance(length, int) and below(step, 0):
        return len(range(length)[span.as_slice()])
    try:
        if not below(0, step) or any(map(_is_product, (start, stop))):
            raise Undecided
        first = 0 if start is None else _position(start, length)
        last = length if stop is None else _position(stop, length)
    except Undecided:
        return symbol(high=length)
    taken = settled(ceil_divide(maximum(last - first, 0), step))
    if start is None or stop is None or step != 1:
        return taken
    return _as_batch(length, start, settled(stop - start) + _clipped_by(stop, length), taken)


def _clipped_by(stop: Size, length: Size) -> int:
    """How much further a slice would have gone, had the code not taken `min` with the length."""
    origin = origin_of(stop)
    for step in origin.ancestry(8) if origin is not None and stop == length else ():
        if step.kind == CLIPPED and isinstance(step.value, int):
            return step.value
    return 0


def _as_batch(length: Size, start: Size, width: Size, taken: Size) -> Size:
    """Mark a slice that asks for `width` rows from `start` and runs off the end."""
    if same(taken, width):
        return width
    if not isinstance(width, int) or width < 2 or not same(start % width, 0):
        return taken
    if isinstance(taken, int):
        return last_batch(length, width, taken) if taken else taken
    rest = length - start
    if set(symbols(start)) & set(symbols(length)) and at_most(1, rest) and at_most(rest, width):
        # Arrays of one length that are cut alike get one symbol.
        key = frozenset((rest, width))
        if key not in FACTS.table:
            FACTS.put(key, symbol("last", REMAINDER, 1, width))
        return last_batch(length, width, FACTS.table[key])
    return taken


def index(shape: Shape, keys: Sequence[Index]) -> Shape:
    """The shape of `array[keys]`."""
    used = sum(_axes_taken(key) for key in keys)
    if used > len(shape):
        has = counted(len(shape), "axis", "axes")
        raise Mismatch(
            "index", f"{counted(used, 'index', 'indices')} for {show(shape)}, which has {has}"
        )
    if sum(key is ... for key in keys) > 1:
        raise Undecided
    advanced = any(isinstance(key, Picks) for key in keys)
    result: list[Size] = []
    picked: list[Shape] = []
    places: list[int] = []
    axis = insert_at = 0
    for place, key in enumerate(keys):
        if key is None:
            result.append(inserted_axis())
        elif isinstance(key, EllipsisType):
            result += shape[axis : axis + len(shape) - used]
            axis += len(shape) - used
        elif isinstance(key, Span):
            result.append(slice_length(shape[axis], key))
        else:
            if advanced:
                insert_at = insert_at if places else len(result)
                places.append(place)
            if isinstance(key, Picks):
                picked.append(_picked(shape, axis, key))
            else:
                require_position(shape, axis, key)
        axis += _axes_taken(key)
    result += shape[axis:]
    if advanced:
        adjacent = places[-1] - places[0] == len(places) - 1
        insert_at = insert_at if adjacent else 0
        result[insert_at:insert_at] = broadcast(*picked)
    return tuple(result)


def require_position(shape: Shape, axis: int, position: Size) -> None:
    length = shape[axis]
    # A position that counts trips over data of unknown length may never get that far.
    fixed = isinstance(position, int) or isinstance(position - length, int)
    if fixed and (at_most(length, position) or below(position, -length)):
        message = f"position {position} is outside axis {axis} of {show(shape)}"
        raise Mismatch("index", message, length, position, raises="IndexError")
    if axis and isinstance(position, int) and FACTS.learning and kinds(length) == {OPAQUE}:
        # After `table[:, 8]`, it is known that `table[:, :8]` has 8 columns.
        assume_at_most(position + 1, length)


def _axes_taken(key: Index) -> int:
    if key is None or key is ...:
        return 0
    return len(key.shape) if isinstance(key, Picks) and key.mask else 1


def _picked(shape: Shape, axis: int, key: Picks) -> Shape:
    if not key.mask:
        return key.shape

    def fault(*sizes: Size) -> Mismatch:
        message = f"a mask of shape {show(key.shape)} does not cover {show(shape)} from axis {axis}"
        return Mismatch("index", message, *sizes, raises="IndexError")

    for size, length in zip(key.shape, shape[axis:], strict=False):
        require_equal(size, length, fault)
    return (symbol("kept", DATA),)
