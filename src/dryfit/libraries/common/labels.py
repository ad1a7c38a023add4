"""How many classes an array of labels holds."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.sizes import DATA, Origin, Size, lower, origin_of, origins_of, same, symbol, traced
from dryfit.sizes.origins import NOTE
from dryfit.sizes.polynomial import lone_symbol
from dryfit.values import Tensor, Value
from dryfit.values.dtypes import is_integer
from dryfit.values.joins import is_size

# The key of `Tensor.extras` that counts labels which are not numbered from 0.
CLASSES = "<classes>"
# The key that holds that count, or `None`, for each column of a table that was read whole.
COLUMN_CLASSES = "<classes of columns>"
# The name of the index with which a loader fetches the items between the first and the last.
LOADED_ROW = "row"
_LABEL = "label"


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


def any_label(top: Size, low: int | None = 0) -> Size:
    """One label or drawn class, as a number that a program which takes many sees reach `top`."""
    return symbol(_LABEL, DATA, low, top, origin_of(top))


def label_top(value: Value) -> Size | None:
    """The `top` of a number or a scalar that is still as `any_label` made it."""
    if isinstance(value, Tensor) and value.shape == () and value.values:
        value = value.values[0]
    found = lone_symbol(value)
    return found.high if found is not None and found.name == _LABEL else None


def visits_every_row(key: Value, rows: Size) -> bool:
    """Whether this is a loader's index. The first and the last row are fetched by themselves."""
    row = lone_symbol(key)
    if row is None or row.name != LOADED_ROW:
        return False
    return row.low == 1 and same(row.high or 0, rows - 2)


def note_label(labels: Tensor, key: Value, element: Tensor) -> None:
    """Where a loader goes through all of an array of labels, an element stands for each of them."""
    if labels.top is None or element.shape != () or not labels.shape:
        return
    if is_integer(labels.dtype) and visits_every_row(key, labels.dims[0]):
        element.values, element.top = (any_label(labels.top, None),), labels.top


def reach(top: Size) -> str:
    """How far labels go, for a message. The largest of random ones is known only by its bounds."""
    return str(top) if isinstance(top, int) else f"{lower(top):.0f} or more"
