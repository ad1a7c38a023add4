"""`numpy.testing`: assertions that two arrays agree, which first compare their shapes."""

from __future__ import annotations

from dryfit.libraries.registry import function
from dryfit.shapes.checks import Mismatch, show
from dryfit.sizes import differ
from dryfit.values import Tensor, Value


@function("np.testing.assert_{allclose,array_equal,array_almost_equal,array_less}")
def require_alike(actual: Value, desired: Value, *settings: Value, **options: Value) -> None:
    """Only a scalar is broadcast."""
    if (
        isinstance(actual, Tensor)
        and isinstance(desired, Tensor)
        and actual.shape
        and desired.shape
    ):
        first, second = actual.shape, desired.shape
        if len(first) != len(second) or any(map(differ, first, second)):
            message = f"arrays of shapes {show(first)} and {show(second)} are asserted to agree"
            raise Mismatch("shape-assertion", message, actual, desired, raises="AssertionError")
