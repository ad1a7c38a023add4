"""Turning values into arrays, arrays into other dtypes, and arrays back into Python's values."""

from __future__ import annotations

import ast

from dryfit.interpreter import Machine
from dryfit.libraries.numpy.arguments import CompoundType, element_type, is_compound
from dryfit.libraries.numpy.pairs import held_by, table_of_examples
from dryfit.libraries.python.numbers import rounded, to_float
from dryfit.libraries.registry import constant, function, op
from dryfit.shapes.checks import Mismatch, Shape, Undecided, show
from dryfit.shapes.reshaping import inserted_axis
from dryfit.sizes import DATA, Sym, differ, symbol
from dryfit.values import (
    External,
    Instance,
    ListValue,
    Run,
    Runs,
    Tensor,
    Unknown,
    Value,
    unknown_number,
)
from dryfit.values.containers import read
from dryfit.values.conversions import Ragged, as_dtype, as_runs, as_tensor
from dryfit.values.dtypes import is_float, is_integer
from dryfit.values.scalars import SINGLE, Ratio, unknown_cell, unknown_text
from dryfit.values.tensors import OpenAxes

_SCALAR_TYPES = (
    "float16", "float32", "float64", "float", "float_", "double", "single", "half", "complex64",
    "complex128", "int8", "int16", "int32", "int64", "int", "int_", "intp", "intc", "uint8",
    "uint16", "uint32", "uint64", "bool", "bool_",
)  # fmt: skip

constant("np.newaxis", None)
constant("np.pi", 3.141592653589793)
constant("np.e", 2.718281828459045)
constant("np.{inf,Inf,infty}", float("inf"))
constant("np.{nan,NaN}", float("nan"))


def converted(array: Tensor, dtype: str | None) -> Tensor:
    """The same elements in another dtype."""
    result = array.like()
    result.dtype = dtype
    if is_integer(dtype) or is_float(dtype):
        result.top = array.top
    if dtype in ("int32", "int64"):
        result.values = array.values
    return result


def _of_objects(cx: Machine, rows: Value, dtype: Value, ragged: Ragged) -> Tensor:
    first, second = ragged.first, ragged.second
    element_type(dtype, None)  # the fields of a record may differ in shape
    allowed = as_dtype(dtype) == "object" or (isinstance(dtype, Unknown) and not as_dtype(dtype))
    if not allowed and (dtype is not None or not cx.profile.has("numpy-ragged-objects")):
        sizes = [
            s for pair in zip(first.dims, second.dims, strict=False) if differ(*pair) for s in pair
        ]
        message = (
            f"rows of shape {show(first.shape)} and {show(second.shape)} do not make one array"
        )
        advice = "pad or crop the rows to one shape"
        raise Mismatch("ragged-batch", message, *sizes[:2], first, second, advice=advice)
    length = cx.length(rows)
    if (table := table_of_examples(rows, length)) is not None:
        return table
    starts = [as_tensor(run.sample()).dims[:1] for run in as_runs(rows)]
    if any(not start or not starts[0] or differ(start[0], starts[0][0]) for start in starts):
        return Tensor((length,), "object")
    return Tensor(None, "object", axes=OpenAxes({0: length}))


def _is_unfilled(cx: Machine, rows: Value) -> bool:
    """Whether a list is empty, though not written so: code that was left out must fill it."""
    if not isinstance(rows, ListValue) or rows.kind != "list" or rows.length != 0:
        return False
    call = cx.here.node
    return not (isinstance(call, ast.Call) and call.args and isinstance(call.args[0], ast.List))


def _may_be_records(rows: Value, dtype: Value) -> bool:
    """Under a dtype that is not known, a tuple may be one element."""
    if type(dtype) is not Unknown:
        return False
    while isinstance(rows, ListValue) and rows.kind != "tuple" and rows.runs:
        rows = rows.runs[0].sample()
    return isinstance(rows, tuple)


@op(
    "np.{array,asarray,asanyarray,ascontiguousarray,asfortranarray,asarray_chkfinite}",
    renamed={"a": "object"},
)
def array(
    cx: Machine,
    object: Value,
    dtype: Value = None,
    copy: Value = None,
    order: Value = None,
    subok: Value = None,
    ndmin: int = 0,
) -> Tensor:
    if isinstance(object, Instance) and object.cls.name == "Matrix" and object.cls.module.library:
        object = read(object.cells["_array"])
    if isinstance(object, Instance) and object.cls.name == "Deque" and object.cls.module.library:
        object = cx.collect(object)
    if _is_unfilled(cx, object) or _may_be_records(object, dtype):
        raise Undecided
    wanted = element_type(dtype, None)
    try:
        source = as_tensor(object)
    except Ragged as ragged:
        return _of_objects(cx, object, dtype, ragged)
    result = converted(source, source.dtype if dtype is None else wanted)
    if dtype is None:
        result.values, result.top = source.values, source.top
    if ndmin and len(result.dims) < ndmin:
        return result.rearranged((inserted_axis(),) * (ndmin - len(result.dims)) + result.dims)
    return result


@op("np.copy", "np.ndarray.{copy,__copy__}")
def copy(a: Tensor, order: Value = None) -> Tensor:
    result = a.like()
    result.values, result.top = a.values, a.top
    return result


def _number_as(cx: Machine, number: Value, dtype: str | None) -> Value | None:
    """A plain number in another dtype, so that it can still serve as a size."""
    if isinstance(number, (int, float, Sym, Ratio)):
        if dtype in ("int32", "int64"):
            return rounded(number, int)
        if is_float(dtype):
            return to_float(cx, number)
    return None


@op("np.astype", "np.ndarray.astype")
def astype(
    cx: Machine,
    x: Value,
    dtype: Value,
    order: Value = None,
    casting: Value = None,
    subok: Value = None,
    copy: Value = None,
) -> Value:
    wanted = element_type(dtype, "float64")
    number = _number_as(cx, x, wanted)
    return converted(as_tensor(x), wanted) if number is None else number


def _register_scalar_type(name: str) -> None:
    @op(f"np.{name}")
    def convert(cx: Machine, value: Value = 0) -> Value:
        return astype(cx, value, name)


for _name in _SCALAR_TYPES:
    _register_scalar_type(_name)


def dtype_value(name: str | None) -> Value:
    return Unknown("dtype") if name is None else External(f"numpy.{name}")


@function("np.dtype")
def to_dtype(dtype: Value, align: Value = None) -> Value:
    return CompoundType("dtype") if is_compound(dtype) else dtype_value(as_dtype(dtype))


@function("np.{finfo,iinfo}")
def limits(dtype: Value) -> Value:
    """Its attributes are numbers, so arithmetic with them keeps a shape."""
    result = Unknown("limits")
    for name in ("eps", "epsneg", "max", "min", "tiny", "resolution"):
        result.part(name, name, kind="float")
    return result


def _python_element(dtype: str | None) -> Value:
    if is_integer(dtype):
        return symbol(kind=DATA, low=None)
    if dtype == "string":
        return unknown_text()
    return unknown_number() if is_float(dtype) else Unknown(data=True)


def _nested(shape: Shape, dtype: str | None, fields: bool) -> Value:
    if not shape:
        return unknown_cell() if fields else _python_element(dtype)
    return ListValue(Runs([Run(shape[0], at=lambda _: _nested(shape[1:], dtype, fields))]))


@function("np.ndarray.tolist")
def to_list(array: Tensor) -> Value:
    if array.values is not None and is_integer(array.dtype):
        return ListValue(array.values) if array.dims else array.values[0]
    if (held := held_by(array)) is not None and len(array.dims) == 1:
        return ListValue(Runs([Run(array.dims[0], held)]))
    return _nested(array.dims, array.dtype, bool((array.extras or {}).get(SINGLE)))


@op("np.asscalar", "np.ndarray.item")
def item(array: Tensor, *position: Value) -> Value:
    if array.shape is not None and not position:
        for size in array.shape:
            if differ(size, 1):
                message = f"{show(array.shape)} is not a single value"
                raise Mismatch("shape-mismatch", message, size)
        if array.values is not None and is_integer(array.dtype):
            return array.values[0]
    return _python_element(array.dtype)


@op("np.{frombuffer,fromstring}")
def from_buffer(buffer: Value, dtype: Value = None, count: int = -1, **rest: Value) -> Tensor:
    return Tensor((count if count >= 0 else symbol(),), element_type(dtype, "float64"))


@op("np.fromiter")
def from_iterable(cx: Machine, iter: Value, dtype: Value, count: int = -1) -> Tensor:
    if as_dtype(dtype) is None:
        raise Undecided
    return Tensor((count if count >= 0 else cx.collect(iter).length,), as_dtype(dtype))
