"""Reading the arguments that many of NumPy's functions share, and handing back their scalars."""

from __future__ import annotations

from dryfit.libraries.common.labels import CLASSES, COLUMN_CLASSES
from dryfit.shapes.checks import Mismatch, Shape, Undecided, require_sizes, show
from dryfit.sizes import DATA, Size, Sym, at_most, below, product, symbol
from dryfit.values import DictValue, ListValue, OpenShape, Tensor, Unknown, Value, unknown_text
from dryfit.values.conversions import PLAIN, as_dtype, as_shape, as_size
from dryfit.values.dtypes import is_integer
from dryfit.values.scalars import SINGLE
from dryfit.values.tensors import MOST_VALUES


class CompoundType(Unknown):
    """What `np.dtype` makes of a record's fields, or of a type with axes of its own."""

    __slots__ = ()


def is_compound(dtype: Value) -> bool:
    """Records hide axes, and "2i" or "c" add one."""
    if isinstance(dtype, str):
        return "," in dtype or dtype.lstrip("<>=|(")[:1].isdigit() or dtype == "c"
    return isinstance(dtype, (ListValue, DictValue, tuple, CompoundType))


def element_type(dtype: Value, default: str | None) -> str | None:
    """The dtype that an argument asks for."""
    if is_compound(dtype):
        raise Undecided
    if isinstance(dtype, int) and not isinstance(dtype, bool):
        message = f"{dtype} is given where the dtype belongs"
        advice = "put several sizes or axes into one tuple, as in `zeros((3, 4))`"
        raise Mismatch("invalid-size", message, dtype, advice=advice, raises="TypeError")
    return default if dtype is None else as_dtype(dtype)


def floating(dtype: str | None) -> str | None:
    """The dtype of a result that has fractions."""
    return "float64" if dtype == "bool" or is_integer(dtype) else dtype


def new_array(shape: Value, dtype: str | None) -> Tensor:
    """An array of the shape that an argument asks for, as far as that is known."""
    if isinstance(shape, OpenShape):
        return Tensor(None, dtype, axes=shape.axes)
    if isinstance(shape, Unknown) and Sym in shape.memo:
        shape = as_size(shape)
    try:
        return Tensor(require_sizes(as_shape(shape)), dtype)
    except Undecided:
        return Tensor(None, dtype)


def spread(arguments: tuple[Value, ...]) -> Value:
    """The sequence that a method takes either whole or item by item."""
    return arguments[0] if len(arguments) == 1 else arguments


def flat_shape(array: Tensor) -> Shape:
    shape = array.shape
    return (symbol() if shape is None else product(shape),)


def count_up_to(most: Size | None, name: str = "kept") -> Size:
    """A number of elements that their values decide."""
    return symbol(name, DATA, 0, most)


def position_in(length: Size) -> Size:
    """A position that values decide."""
    return symbol("i", DATA, 0, length - 1 if at_most(1, length) else None)


def counting(start: Size, length: Size, step: Size = 1, dtype: str | None = "int64") -> Tensor:
    """A vector of evenly spaced integers."""
    result = Tensor((length,), dtype)
    if below(0, step) and at_most(1, length):
        result.top = start + (length - 1) * step
    if isinstance(length, int) and length <= MOST_VALUES and is_integer(dtype):
        result.values = tuple([start + index * step for index in range(length)])
    return result


def is_host_array(array: Tensor) -> bool:
    """Whether it is NumPy's or Python's, so that no graph will replay what is done with it."""
    return array.node is None and array.kind in (PLAIN, "np.ndarray")


def element(array: Tensor) -> Value:
    """A result with no axes is unwrapped, and an array of objects may hold anything."""
    if array.shape == () and array.dtype == "string":
        return unknown_text()
    return Unknown(data=True) if array.shape == () and array.dtype in ("object", None) else array


def forget_values(array: Tensor) -> None:
    """Note that elements were overwritten. To know less is safe, so this needs no undo."""
    array.values = array.top = None
    if array.extras:
        array.extras.pop(CLASSES, None)
        array.extras.pop(COLUMN_CLASSES, None)
        if isinstance(shared := array.extras.get(SINGLE), list):
            shared.clear()  # all views hold this one mark


def require_single(array: Tensor, what: str, advice: str, raises: str = "TypeError") -> None:
    if any(isinstance(size, int) and size > 1 for size in array.shape or ()):
        message = f"{what} needs one value, but the shape is {show(array.shape)}"
        raise Mismatch("rank", message, array, advice=advice, raises=raises)
