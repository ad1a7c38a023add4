"""An array's bytes, whose number is kept so that decoding them again gives a known length."""

from __future__ import annotations

import re

from dryfit.libraries.registry import function
from dryfit.sizes import product
from dryfit.values import Tensor, Unknown, Value

BYTE_COUNT = "number of bytes"


def item_size(dtype: str | None) -> int | None:
    bits = re.fullmatch(r"(?:u?int|float)(\d+)", dtype or "")
    return None if bits is None else int(bits[1]) // 8


@function("np.ndarray.{tobytes,tostring}")
def to_bytes(array: Tensor, order: Value = "C") -> Value:
    result, width = Unknown(kind="bytes", data=True), item_size(array.dtype)
    if array.shape is not None and width is not None:
        result.memo[BYTE_COUNT] = product(array.shape) * width
    return result
