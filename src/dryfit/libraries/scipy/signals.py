"""Convolutions, filters and statistics of signals, and tables of distances."""

from __future__ import annotations

from dryfit.libraries.registry import function, op
from dryfit.shapes.checks import Mismatch, Undecided, normal_axis, require_rank, require_same_shape
from dryfit.sizes import Size, at_most, differ
from dryfit.values import Tensor, Unknown, Value
from dryfit.values.dtypes import is_integer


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


@op("scipy.signal.{filtfilt,lfilter}")
def filtered(b: Value, a: Value, x: Tensor, axis: Value = -1) -> Tensor:
    return x.like("float64" if is_integer(x.dtype) else None)


@op("scipy.signal.{savgol_filter,medfilt,detrend}", "scipy.stats.zscore")
def smoothed(x: Tensor, *settings: Value, **options: Value) -> Tensor:
    result = x.like()
    result.dtype = None
    return result


@op("scipy.signal.resample")
def resample(x: Tensor, num: Size, *, axis: int = 0) -> Tensor:
    at = normal_axis(axis, x.dims)
    return Tensor((*x.dims[:at], num, *x.dims[at + 1 :]))


def _require_paired(points: Size, values: Size) -> None:
    if differ(points, values):
        message = f"one y is needed for each x, but there are {values} for {points}"
        raise Mismatch("sample-count", message, points, values)


@function("scipy.stats.{pearsonr,spearmanr,kendalltau,linregress}")
def correlation(x: Tensor, y: Tensor) -> Value:
    if len(x.dims) == len(y.dims) == 1 and differ(x.dims[0], 1) and differ(y.dims[0], 1):
        _require_paired(x.dims[0], y.dims[0])
    return Unknown(data=True)


@function("scipy.interpolate.interp1d")
def interpolation(
    x: Tensor, y: Tensor, kind: Value = None, axis: int = -1, **options: Value
) -> Value:
    require_rank(x.dims, 1, what="x")
    _require_paired(x.dims[0], y.dims[normal_axis(axis, y.dims)])
    return Unknown()
