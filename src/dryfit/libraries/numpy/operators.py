"""The operators and subscripts of arrays."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.interpreter.operators import METHODS
from dryfit.libraries.common.elementwise import COMPARISONS, combine, is_reshaped
from dryfit.libraries.common.labels import CLASSES, COLUMN_CLASSES, note_label
from dryfit.libraries.common.subscripts import as_keys, subscript
from dryfit.libraries.numpy.arguments import element, forget_values, require_single
from dryfit.libraries.numpy.pairs import forget_contents, with_contents
from dryfit.libraries.registry import constant, function, kind, op
from dryfit.shapes.broadcasting import broadcast_to
from dryfit.shapes.checks import Mismatch, Shape, Undecided, show, warn
from dryfit.shapes.indexing import Picks
from dryfit.sizes import at_most, differ, origin_of
from dryfit.values import ListValue, Tensor, Unknown, Value
from dryfit.values.conversions import as_tensor
from dryfit.values.dtypes import is_integer
from dryfit.values.scalars import SINGLE, unknown_cell
from dryfit.values.tensors import ending_in

kind("np.ndarray")
# Beside a framework's tensor, an array leaves the operator to that.
constant("np.ndarray.__yields__", True)


def _is_reshaped_here(cx: Machine, array: Tensor) -> bool:
    """Whether the expression in hand itself reshaped this operand."""
    place = array.origin.place if array.origin and is_reshaped(array) else None
    if place is None or place.path != cx.here.path:
        return False
    outer = cx.here.node
    return outer.lineno <= place.node.lineno <= (outer.end_lineno or outer.lineno)


def operate(cx: Machine, sign: str, left: Tensor, right: Tensor) -> Tensor:
    """A binary ufunc. A column that is made on the spot is taken as a wish for a table."""
    columns = [array for array in (left, right) if len(array.shape or ()) == 2]
    meant = any(_is_reshaped_here(cx, column) for column in columns)
    return combine(sign, left, right, warn=not meant)


def _register_operator(sign: str) -> None:
    @op(f"np.ndarray.__{METHODS[sign]}__")
    def apply(cx: Machine, left: Tensor, right: Tensor) -> Tensor:
        if sign in ("==", "!=") and (left.dtype == "string") != (right.dtype == "string"):
            if None not in (left.dtype, right.dtype) and "object" not in (left.dtype, right.dtype):
                raise Undecided  # old releases compare numbers with text as a whole
        try:
            return operate(cx, sign, left, right)
        except Mismatch as mismatch:
            if sign not in ("==", "!=") or not cx.profile.has("numpy-compares-any-shapes"):
                raise
            warn(mismatch)
            return Tensor((), "bool")


def _register_update(sign: str) -> None:
    @op(f"np.ndarray.__i{METHODS[sign]}__")
    def update(left: Tensor, right: Value) -> Tensor:
        if left.shape == ():  # a scalar is replaced, so it may grow
            return combine(sign, left, as_tensor(right))
        other = as_tensor(right)
        if left.shape is not None and other.shape is not None:
            broadcast_to(other.shape, left.shape)
        computed = combine(sign, left, other, warn=False)
        result = left.like()
        if computed.shape == left.shape:
            result.values, result.top = computed.values, computed.top
        forget_values(left)
        return result


for _sign in METHODS.keys() - {"@"}:
    _register_operator(_sign)
    if _sign not in COMPARISONS:
        _register_update(_sign)


@op("np.negative", "np.ndarray.__neg__")
def negative(x: Tensor) -> Tensor:
    result = x.like()
    if x.values is not None:
        result.values = tuple([-value for value in x.values])
    return result


def require_within(shape: Shape, axis: int, positions: Tensor) -> None:
    """Demand that the largest of some positions exists on an axis."""
    top = positions.top
    if top is not None and is_integer(positions.dtype) and at_most(shape[axis], top):
        reach = f"reach {top}" if isinstance(top, int) else "go further"
        message = (
            f"axis {axis} of {show(shape)} ends at {shape[axis] - 1}, but the positions {reach}"
        )
        culprits = (shape[axis], top if origin_of(top) else positions)
        raise Mismatch("index", message, *culprits, raises="IndexError")


def _selected(array: Tensor, key: Value) -> Tensor:
    result = subscript(array, key)
    if array.shape is not None and 0 not in result.dims:
        parts = key if isinstance(key, tuple) else (key,)
        for axis, (part, index) in enumerate(zip(parts, as_keys(key), strict=True)):
            if part is None or part is ... or (isinstance(index, Picks) and index.mask):
                break
            if isinstance(index, Picks):
                require_within(array.shape, axis, as_tensor(part))
    return result


@op("np.ndarray.__getitem__")
def get_item(array: Tensor, key: Value) -> Value:
    if array.shape == () and array.dtype in (None, "object", "string"):
        raise Undecided
    try:
        result = _selected(array, key)
    except Undecided:
        if _is_identity(array) and isinstance(key, (Unknown, Tensor, ListValue)):
            return _one_hot_rows(array, key)
        return Tensor(None, None if isinstance(key, str) else array.dtype)
    if array.extras and (held := with_contents(array, key, result)) is not None:
        return held
    if _is_permutation(array, key):
        result.top = array.top
    note_label(array, key, result)
    match key, (array.extras or {}).get(COLUMN_CLASSES):
        case (slice(start=None, stop=None, step=None), int(column)), tuple(counts):
            result.extras = {CLASSES: counts[column]}
    if array.extras and (shared := array.extras.get(SINGLE)):
        if result.shape == ():
            return unknown_cell()
        result.extras = {SINGLE: shared}
    return element(result)


def _is_identity(array: Tensor) -> bool:
    made_by = array.origin.text if array.origin else ""
    return bool(array.shape) and made_by in ("np.eye", "np.identity")


def _one_hot_rows(identity: Tensor, labels: Value) -> Tensor:
    """An identity matrix is subscripted by labels, never by a pair of positions."""
    result = ending_in(identity.dims[-1], identity.dtype)
    if isinstance(labels, ListValue) or getattr(labels, "kind", "") == "np.ndarray":
        result.axes.least = 2
    return result


@function("np.ndarray.__bool__")
def check_truth(array: Tensor) -> None:
    require_single(array, "a test of truth", "say which is meant, with `any()` or `all()`", "")


@function("np.ndarray.__float__")
def check_number(array: Tensor) -> None:
    require_single(array, "a Python number", "take one element, or reduce the array first")


def _is_permutation(array: Tensor, key: Value) -> bool:
    """Whether a key takes as many rows as there are, up to the last, as a shuffle does."""
    if not isinstance(key, Tensor) or not array.shape or key.shape != array.shape[:1]:
        return False
    return key.top == array.shape[0] - 1


def require_fits(value: Shape, target: Shape) -> None:
    """Demand that a value can be written to a part of an array. Spare leading ones are dropped."""
    while len(value) > len(target) and not differ(value[0], 1):
        value = value[1:]
    broadcast_to(value, target)


@op("np.ndarray.__setitem__")
def set_item(array: Tensor, key: Value, value: Value) -> None:
    forget_values(array)
    forget_contents(array)
    target, source = _selected(array, key).shape, as_tensor(value).shape
    holds_anything = array.dtype == "object" or (array.dtype is None and target == ())
    if target is not None and source is not None and not holds_anything:
        require_fits(source, target)


@op("np.copyto")
def copy_to(dst: Tensor, src: Tensor, casting: Value = None) -> None:
    forget_values(dst)
    require_fits(src.dims, dst.dims)


@op("np.{put,place,putmask,fill_diagonal,put_along_axis,add.at}", "np.ndarray.{fill,put,itemset}")
def overwrite(array: Tensor, *arguments: Value, **options: Value) -> None:
    forget_values(array)
