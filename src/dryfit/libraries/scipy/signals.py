"""The convolutions of `scipy.signal`, and tables of distances."""

from __future__ import annotations

from dryfit.libraries.registry import op
from dryfit.shapes.checks import Undecided, require_rank, require_same_shape
from dryfit.sizes import at_most
from dryfit.values import Tensor, Value


@op("scipy.signal.{convolve,correlate,fftconvolve}")
def convolve(in1: Tensor, in2: Tensor, mode: str = "full") -> Tensor:
    require_rank(in2.dims, len(in1.dims), what="the second array")
    pairs = list(zip(in1.dims, in2.dims, strict=True))
    if mode == "valid" and all(at_most(b, a) for a, b in pairs):
        return Tensor([a - b + 1 for a, b in pairs])
    if mode not in ("full", "same"):
        raise Undecided
    return Tensor(in1.dims if mode == "same" else [a + b - 1 for a, b in pairs])


@op("scipy.signal.{convolve2d,correlate2d}")
def convolve_image(
    in1: Tensor, in2: Tensor, mode: str = "full", boundary: Value = None, fillvalue: Value = 0
) -> Tensor:
    require_rank(in1.dims, 2)
    return convolve(in1, in2, mode)


@op("scipy.spatial.distance.cdist")
def distances(XA: Tensor, XB: Tensor, metric: str = "euclidean", **options: Value) -> Tensor:
    left, right = XA.with_rank(2), XB.with_rank(2)
    for shape in (left, right):
        require_rank(shape, 2, what="a table of points")
    require_same_shape(left[1:], right[1:], what="the shapes of the points")
    return Tensor((left[0], right[0]), "float64")
