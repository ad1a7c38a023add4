"""PyTorch's element types, and which one a result gets."""

from __future__ import annotations

from collections.abc import Sequence

from dryfit.libraries.registry import attribute, constant, function, kind
from dryfit.values import External, Tensor, Unknown, Value
from dryfit.values.conversions import PLAIN, as_dtype
from dryfit.values.dtypes import is_float, is_integer, promote

FLOAT = "float32"
# The classes of old, such as `torch.FloatTensor`, by the first word of their names.
LEGACY = {
    "Float": "float32", "Double": "float64", "Half": "float16", "BFloat16": "bfloat16",
    "Long": "int64", "Int": "int32", "Short": "int16", "Char": "int8", "Byte": "uint8", "Bool": "bool",
}  # fmt: skip
_OTHER_NAMES = {
    "float": "float32", "int": "int32", "short": "int16", "cfloat": "complex64", "cdouble": "complex128",
}  # fmt: skip

kind("torch.dtype")
for _name, _dtype in _OTHER_NAMES.items():
    constant(f"torch.{_name}", External(f"torch.{_dtype}"))


def dtype_value(name: str | None) -> Value:
    return Unknown("dtype", kind="torch.dtype") if name is None else External(f"torch.{name}")


def chosen(dtype: Value, default: str | None) -> str | None:
    """The dtype that an optional argument asks for."""
    return default if dtype is None else as_dtype(dtype)


def floating(dtype: str | None) -> str | None:
    return FLOAT if dtype == "bool" or is_integer(dtype) else dtype


def real(dtype: str | None) -> str | None:
    return {"complex64": "float32", "complex128": "float64"}.get(dtype or "", dtype)


def complex_of(dtype: str | None) -> str | None:
    return dtype and ("complex128" if real(dtype) == "float64" else "complex64")


def summed(dtype: str | None) -> str | None:
    return "int64" if dtype == "bool" or is_integer(dtype) else dtype


def own_dtype(tensor: Tensor) -> str | None:
    """Python's floats are read in single precision."""
    narrow = {"float64": FLOAT, "complex128": "complex64"} if tensor.kind == PLAIN else {}
    return narrow.get(tensor.dtype or "", tensor.dtype)


def _family(dtype: str | None) -> int:
    return 0 if dtype == "bool" else 1 if is_integer(dtype) else 2 if is_float(dtype) else 3


def result_dtype(tensors: Sequence[Tensor]) -> str | None:
    """Within a family of types, tensors with axes outrank those without, and those outrank numbers."""
    if any(tensor.dtype is None for tensor in tensors):
        return None
    ranks = [(_family(t.dtype), t.kind != PLAIN, t.shape != ()) for t in tensors]
    found = [own_dtype(t) for t, rank in zip(tensors, ranks, strict=True) if rank == max(ranks)]
    dtype = found[0]
    for other in found[1:]:
        dtype = promote(dtype, other)
    return dtype


@attribute("torch.Tensor.dtype")
def dtype_of(tensor: Tensor) -> Value:
    return dtype_value(tensor.dtype)


@function("torch.is_floating_point", "torch.Tensor.is_floating_point")
def is_floating_point(input: Tensor) -> Value:
    return Unknown(kind="bool") if input.dtype is None else is_float(input.dtype)


@function("torch.get_default_dtype")
def default_dtype() -> Value:
    return dtype_value(None)


@function("torch.{finfo,iinfo}")
def limits(type: Value = None) -> Value:
    """Its attributes are numbers, so arithmetic with them keeps a shape."""
    result = Unknown("limits")
    for name in ("eps", "max", "min", "tiny", "smallest_normal", "resolution"):
        result.part(name, name, kind="float")
    return result
