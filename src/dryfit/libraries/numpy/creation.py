"""Functions that make new arrays."""

from __future__ import annotations

from dryfit.libraries.registry import op
from dryfit.libraries.signatures import DType
from dryfit.shapes.checks import Shape, require_sizes
from dryfit.values import Tensor, Value


@op("np.{zeros,ones,empty}")
def zeros(shape: Shape, dtype: DType = "float64", order: Value = None) -> Tensor:
    return Tensor(require_sizes(shape), dtype)
