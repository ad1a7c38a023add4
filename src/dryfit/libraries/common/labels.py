"""How many classes an array of labels holds."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.sizes import DATA, Origin, Size, lower, origin_of, origins_of, symbol, traced
from dryfit.sizes.origins import NOTE
from dryfit.sizes.polynomial import lone_symbol
from dryfit.values import Tensor, Value
from dryfit.values.joins import is_size

# The key of `Tensor.extras` that counts labels which are not numbered from 0.
CLASSES = "<classes>"
# The key that holds that count, or `None`, for each column of a table that was read whole.
COLUMN_CLASSES = "<classes of columns>"
_DRAWN = "drawn"


class _EveryLabel(Origin):
    """The origin of a largest label below which every label occurs too."""

    __slots__ = ()


def top_label(cx: Machine, classes: Size, text: str) -> Size:
    """The `top` of labels that number these classes from 0."""
    return traced(classes - 1, _EveryLabel(NOTE, cx.here, origins_of([classes]), text))


def classes_in(labels: Tensor) -> Size | None:
    if labels.top is not None and isinstance(origin_of(labels.top), _EveryLabel):
        return labels.top + 1
    counted = (labels.extras or {}).get(CLASSES)
    return counted if is_size(counted) else None


def drawn_class(classes: Size) -> Size:
    """A class that is drawn at random, so that a program which draws often meets them all."""
    return symbol(_DRAWN, DATA, 0, classes - 1, origin_of(classes))


def last_drawn(value: Value) -> Size | None:
    """The largest that a number can be, if it is a `drawn_class` as it was drawn."""
    found = lone_symbol(value)
    return found.high if found is not None and found.name == _DRAWN else None


def reach(top: Size) -> str:
    """How far labels go, for a message. The largest of random ones is known only by its bounds."""
    return str(top) if isinstance(top, int) else f"{lower(top):.0f} or more"
