"""`torch.testing`, which does not broadcast."""

from __future__ import annotations

from dryfit.libraries.registry import op
from dryfit.shapes.checks import Mismatch, Undecided, require_same_shape
from dryfit.values import DictValue, ListValue, Tensor, Value
from dryfit.values.conversions import as_items


def _compare(actual: Value, expected: Value, depth: int = 6) -> None:
    pairs: list[tuple[Value, Value]] = []
    if isinstance(actual, Tensor) and isinstance(expected, Tensor):
        what = "the actual and the expected shape"
        require_same_shape(actual.dims, expected.dims, "shape-assertion", what)
    elif isinstance(actual, DictValue) and isinstance(expected, DictValue):
        pairs = [
            (item, expected.get(key)) for key, item in actual.entries() if key in expected.cells
        ]
    elif isinstance(actual, (tuple, ListValue)) and isinstance(expected, (tuple, ListValue)):
        pairs = list(zip(as_items(actual), as_items(expected), strict=False))
    elif not all(isinstance(side, (int, float)) for side in (actual, expected)):
        raise Undecided
    for pair in pairs if depth else ():
        _compare(*pair, depth - 1)


@op("torch.testing.{assert_close,assert_allclose}")
def assert_close(actual: Value, expected: Value, *tolerances: Value, **options: Value) -> None:
    try:
        _compare(actual, expected)
    except Mismatch as mismatch:
        mismatch.raises = "AssertionError"
        raise
