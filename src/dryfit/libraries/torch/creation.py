"""Functions that make new tensors, from sizes, from other tensors or from Python's and NumPy's data."""

from __future__ import annotations

import ast
import math

from dryfit.interpreter import Machine
from dryfit.libraries.numpy.arguments import counting, new_array
from dryfit.libraries.torch.dtypes import FLOAT, LEGACY, chosen, own_dtype
from dryfit.libraries.torch.naming import free, method
from dryfit.shapes.checks import Mismatch, Undecided, require_sizes, show, unknown_size
from dryfit.sizes import (
    Size,
    Sym,
    below,
    ceil_divide,
    differ,
    maximum,
    origin_of,
    traced,
)
from dryfit.values import ListValue, OpenShape, ShapeTuple, Tensor, Unknown, Value
from dryfit.values.conversions import Ragged, as_size, as_tensor
from dryfit.values.dtypes import is_float, is_integer
from dryfit.values.scalars import Ratio


def sized(sizes: tuple[Value, ...], size: Value, dtype: str | None) -> Tensor:
    """A tensor of the sizes that are given one by one, as one sequence, or by keyword."""
    if size is None and not sizes:
        raise Undecided
    return new_array(size if size is not None else sizes[0] if len(sizes) == 1 else sizes, dtype)


def converted(source: Tensor, dtype: str | None) -> Tensor:
    """The same elements in another dtype."""
    result = source.like()
    result.dtype = dtype
    if dtype != "bool":
        result.top = source.top
    if dtype in ("int32", "int64"):
        result.values = source.values
    return result


def from_data(cx: Machine, data: Value) -> Tensor:
    """The tensor that nested lists, an array or a number stand for."""
    if isinstance(data, ListValue) and data.length == 0:
        call = cx.here.node
        if not (isinstance(call, ast.Call) and call.args and isinstance(call.args[0], ast.List)):
            raise Undecided  # code that was left out must fill it
    if isinstance(data, (ListValue, tuple)):
        rows = [run.sample() for run in cx.runs(data)]
        tensors = [row for row in rows if isinstance(row, Tensor) and row.kind.startswith("torch")]
        if tensors:
            return _of_single_values(cx.length(data), tensors)
    try:
        return as_tensor(data)
    except Ragged as ragged:
        first, second = ragged.first, ragged.second
        pairs = zip(first.dims, second.dims, strict=False)
        sizes = [size for pair in pairs if differ(*pair) for size in pair]
        if not sizes or 0 in first.dims:
            raise
        message = f"rows of shape {show(first.dims)} and {show(second.dims)} do not make one tensor"
        advice = "pad or crop the rows to one shape"
        raise Mismatch("ragged-batch", message, *sizes[:2], first, second, advice=advice) from None


def _of_single_values(length: Size, rows: list[Tensor]) -> Tensor:
    """In a list, each tensor is read as one number."""
    for row in rows:
        for size in row.dims:
            if differ(size, 1):
                message = f"a list of tensors of shape {show(row.shape)} is not a list of numbers"
                advice = "join the tensors with `torch.stack`"
                raise Mismatch("shape-mismatch", message, size, advice=advice, raises="TypeError")
    return Tensor((length,), rows[0].dtype if len(rows) == 1 else None)


@free("tensor as_tensor asarray from_numpy", obj="data")
def tensor(cx: Machine, data: Value, dtype: Value = None, *, copy: Value = None) -> Tensor:
    try:
        source = from_data(cx, data)
    except Undecided:
        return Tensor(None, chosen(dtype, None))
    return converted(source, chosen(dtype, own_dtype(source)))


def _legacy(cx: Machine, dtype: str | None, arguments: tuple[Value, ...]) -> Tensor:
    """The constructors of old take sizes, a `torch.Size`, or data."""
    if not arguments:
        return Tensor((0,), dtype)
    first = arguments[0]
    is_size = isinstance(first, ShapeTuple) and first.kind == "torch.Size"
    if len(arguments) > 1 or is_size or isinstance(first, (int, Sym)):
        return sized(arguments, None, dtype)
    try:
        if isinstance(first, OpenShape) or (isinstance(first, Tensor) and first.shape == ()):
            raise Undecided
        if isinstance(first, Unknown):
            return sized(arguments, None, dtype) if Sym in first.memo else Tensor(None, dtype)
        return converted(from_data(cx, first), dtype)
    except Undecided:
        return Tensor(None, dtype)


def _register_legacy(name: str, dtype: str) -> None:
    @free(name)
    def construct(cx: Machine, *arguments: Value) -> Tensor:
        result = _legacy(cx, dtype, arguments)
        if name == "Tensor" and arguments and isinstance(arguments[0], Tensor):
            result.dtype = arguments[0].dtype if arguments[0].kind.startswith("torch") else dtype
        return result


_register_legacy("Tensor", FLOAT)
for _word, _dtype in LEGACY.items():
    _register_legacy(f"{_word}Tensor", _dtype)


@method("new")
def new(cx: Machine, source: Tensor, *arguments: Value) -> Tensor:
    return _legacy(cx, source.dtype, arguments)


@free("zeros ones empty rand randn")
def filled(*sizes: Value, size: Value = None, dtype: Value = None) -> Tensor:
    return sized(sizes, size, chosen(dtype, FLOAT))


@free("full")
def full(size: Value, fill_value: Tensor, *, dtype: Value = None) -> Tensor:
    return new_array(size, chosen(dtype, own_dtype(fill_value)))


@free("{zeros,ones,empty,rand,randn}_like")
def filled_like(input: Tensor, *, dtype: Value = None) -> Tensor:
    result = input.like()
    result.dtype = chosen(dtype, input.dtype)
    return result


@free("full_like randint_like")
def full_like(input: Tensor, *values: Value, dtype: Value = None, **named: Value) -> Tensor:
    return filled_like(input, dtype=dtype)


@method("new_{zeros,ones,empty}")
def new_filled(source: Tensor, *sizes: Value, size: Value = None, dtype: Value = None) -> Tensor:
    return sized(sizes, size, chosen(dtype, source.dtype))


@method("new_full")
def new_full(source: Tensor, size: Value, fill_value: Value, *, dtype: Value = None) -> Tensor:
    return new_array(size, chosen(dtype, source.dtype))


@method("new_tensor")
def new_tensor(cx: Machine, source: Tensor, data: Value, *, dtype: Value = None) -> Tensor:
    return converted(from_data(cx, data), chosen(dtype, source.dtype))


@free("eye")
def eye(n: Size, m: Size | None = None, *, dtype: Value = None) -> Tensor:
    return Tensor(require_sizes((n, n if m is None else m)), chosen(dtype, FLOAT))


def _whole(number: Value) -> Value:
    """A float with no fraction, as the integer that it equals."""
    if isinstance(number, float) and number.is_integer():
        return traced(int(number), origin_of(number))
    return number.numerator if isinstance(number, Ratio) and number.denominator == 1 else number


@free("arange")
def arange(start: Value = 0, end: Value = None, step: Value = 1, *, dtype: Value = None) -> Tensor:
    given = (0, start, step) if end is None else (start, end, step)
    dtypes = [as_tensor(number).dtype for number in given]
    wanted = FLOAT if any(map(is_float, dtypes)) else "int64" if all(dtypes) else None
    wanted = chosen(dtype, wanted)
    numbers = [_whole(number) for number in given]
    if any(is_float(as_tensor(number).dtype) for number in numbers):
        known = [number for number in numbers if isinstance(number, (int, float))]
        if len(known) < len(numbers) or not known[2] or not all(map(math.isfinite, known)):
            return Tensor((unknown_size(),), wanted)
        return Tensor((max(math.ceil((known[1] - known[0]) / known[2]), 0),), wanted)
    first, last, stride = map(as_size, numbers)
    if below(stride, 0):
        length = ceil_divide(first - last, -stride)
    elif below(0, stride):
        length = ceil_divide(last if first == 0 else last - first, stride)
    else:
        length = unknown_size()
    result = counting(first, maximum(length, 0), stride, wanted)
    return result if is_integer(wanted) else Tensor(result.shape, wanted)


@free("range")
def closed_range(start: Size, end: Size, step: int = 1, *, dtype: Value = None) -> Tensor:
    if step <= 0:
        raise Undecided
    return Tensor(((end - start) // step + 1,), chosen(dtype, FLOAT))


@free("linspace logspace")
def linspace(
    start: Value, end: Value, steps: Size, base: Value = None, *, dtype: Value = None
) -> Tensor:
    return Tensor(require_sizes((steps,)), chosen(dtype, FLOAT))


@free("{hann,hamming,blackman,bartlett,kaiser}_window")
def window(window_length: Size, periodic: Value = True, *, dtype: Value = None) -> Tensor:
    return Tensor((window_length,), chosen(dtype, FLOAT))


@free("tril_indices triu_indices")
def triangle_indices(row: Size, col: Size, offset: Value = 0, *, dtype: Value = None) -> Tensor:
    square = row == col and offset == 0
    return Tensor((2, row * (row + 1) // 2 if square else unknown_size()), chosen(dtype, "int64"))


@free("sparse_coo_tensor sparse.FloatTensor")
def sparse(indices: Value, values: Tensor, size: Value = None, *, dtype: Value = None) -> Tensor:
    if size is None:
        raise Undecided
    return new_array(size, chosen(dtype, own_dtype(values)))
