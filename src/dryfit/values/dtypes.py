"""Element types, by name. `None` is one that is not known."""

from __future__ import annotations

_ORDER = (
    "bool", "uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64",
    "bfloat16", "float16", "float32", "float64", "complex64", "complex128", "string", "object",
)  # fmt: skip
_ALIASES = {
    "int": "int64", "int_": "int64", "long": "int64", "intp": "int64", "intc": "int32",
    "float": "float64", "float_": "float64", "double": "float64", "single": "float32", "half": "float16",
    "f": "float32", "f4": "float32", "f8": "float64", "i": "int32", "i4": "int32", "i8": "int64",
    "bool_": "bool", "complex": "complex128", "str": "string", "str_": "string",
}  # fmt: skip


def dtype_named(name: str) -> str | None:
    return str(name) if name in _ORDER else _ALIASES.get(name)


def is_integer(dtype: str | None) -> bool:
    return dtype is not None and "int" in dtype


def is_float(dtype: str | None) -> bool:
    return dtype is not None and "float" in dtype


def promote(left: str | None, right: str | None) -> str | None:
    """The wider of two types. It is exact about bool, integer and float, not about bits."""
    if left not in _ORDER or right not in _ORDER:
        return None
    return max(str(left), str(right), key=_ORDER.index)
