"""Giving a stored array a weight's type."""

from __future__ import annotations

import numpy as np

from dryfit.kit.checkpoints.layouts import Misfit
from dryfit.kit.checkpoints.stored import Array, dtype_named


def cast(value: Array, dtype: str) -> Array:
    """Rounding between floats is allowed. Any other loss raises `Misfit`."""
    have, want = value.dtype.name, dtype_named(dtype)
    if value.dtype == want:
        return value
    is_float = "float" in have
    if not (is_float or value.dtype.kind in "iub") or (is_float and "float" not in dtype):
        raise Misfit(f"holds {have}, but the weight holds {dtype}")
    with np.errstate(over="ignore", invalid="ignore"):
        result = value.astype(want)
        lost = np.isfinite(value) & ~np.isfinite(result) if "float" in dtype else result != value
    if lost.any():
        raise Misfit(f"holds values that are out of range for {dtype}")
    return result
