"""Linear algebra and Fourier transforms."""

from __future__ import annotations

from dryfit.libraries.numpy.arguments import floating
from dryfit.libraries.numpy.reductions import reduced
from dryfit.libraries.numpy.reshaping import reordered
from dryfit.libraries.registry import op
from dryfit.libraries.signatures import Axes
from dryfit.shapes.broadcasting import broadcast
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    normal_axis,
    require_equal,
    require_rank,
    show,
)
from dryfit.shapes.reshaping import replaced
from dryfit.sizes import DATA, Size, minimum, symbol
from dryfit.values import Tensor, Value


def _matrices(array: Tensor) -> Shape:
    shape = array.dims
    if len(shape) < 2:
        raise Mismatch("rank", f"{show(shape)} is not a matrix", raises="LinAlgError")
    return shape


def _squares(array: Tensor) -> Shape:
    shape = _matrices(array)

    def fault(*sizes: Size) -> Mismatch:
        message = f"the matrix must be square, but is {show(shape)}"
        return Mismatch("shape-mismatch", message, *sizes, raises="LinAlgError")

    return shape[:-2] + (require_equal(shape[-2], shape[-1], fault),) * 2


@op("np.linalg.norm")
def norm(x: Tensor, ord: Value = None, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    return reduced(x, axis, keepdims, "float32" if x.dtype == "float32" else "float64")


@op("np.linalg.{inv,cholesky}")
def inverse(a: Tensor) -> Tensor:
    return Tensor(_squares(a), floating(a.dtype))


@op("np.linalg.matrix_power")
def matrix_power(a: Tensor, n: Value) -> Tensor:
    return Tensor(_squares(a))


@op("np.linalg.pinv")
def pseudo_inverse(a: Tensor, rcond: Value = None) -> Tensor:
    *batch, rows, columns = _matrices(a)
    return Tensor((*batch, columns, rows), floating(a.dtype))


@op("np.linalg.det")
def determinant(a: Tensor) -> Tensor:
    return Tensor(_squares(a)[:-2], floating(a.dtype))


@op("np.linalg.slogdet")
def sign_and_logarithm(a: Tensor) -> Value:
    return determinant(a), determinant(a)


@op("np.linalg.matrix_rank")
def matrix_rank(A: Tensor, tol: Value = None) -> Tensor:
    return Tensor(A.dims[:-2], "int64")


@op("np.linalg.{eigvals,eigvalsh}")
def eigenvalues(a: Tensor) -> Tensor:
    return Tensor(_squares(a)[:-1], floating(a.dtype))


@op("np.linalg.{eig,eigh}")
def eigenpairs(a: Tensor) -> Value:
    return eigenvalues(a), inverse(a)


@op("np.linalg.svd")
def singular_values(a: Tensor, full_matrices: bool = True, compute_uv: bool = True) -> Value:
    *batch, rows, columns = _matrices(a)
    count, dtype = minimum(rows, columns), floating(a.dtype)
    values = Tensor((*batch, count), dtype)
    if not compute_uv:
        return values
    left = Tensor((*batch, rows, rows if full_matrices else count), dtype)
    return left, values, Tensor((*batch, columns if full_matrices else count, columns), dtype)


@op("np.linalg.qr")
def orthogonal_factors(a: Tensor, mode: str = "reduced") -> Value:
    if mode not in ("reduced", "complete"):
        raise Undecided
    *batch, rows, columns = _matrices(a)
    inner, dtype = rows if mode == "complete" else minimum(rows, columns), floating(a.dtype)
    return Tensor((*batch, rows, inner), dtype), Tensor((*batch, inner, columns), dtype)


def _require_rows(matrix: Shape, sides: Shape) -> None:
    def fault(*sizes: Size) -> Mismatch:
        message = f"the equations {show(matrix)} and their right sides {show(sides)} differ in rows"
        return Mismatch("matmul-size", message, *sizes)

    require_rank(sides, 1, None, "the right side")
    require_equal(sides[-2:][0], matrix[-2], fault)


@op("np.linalg.solve")
def solve(a: Tensor, b: Tensor) -> Tensor:
    matrix, sides = _squares(a), b.dims
    if len(matrix) > 2 and len(sides) < len(matrix):
        raise Undecided  # releases disagree about whether these are vectors
    _require_rows(matrix, sides)
    return Tensor(broadcast(matrix[:-2], sides[:-2]) + sides[-2:], floating(a.dtype))


@op("np.linalg.lstsq")
def least_squares(a: Tensor, b: Tensor, rcond: Value = None) -> Value:
    matrix = _matrices(a)
    _require_rows(matrix, b.dims)
    solution = Tensor((matrix[-1], *b.dims[1:]), floating(a.dtype))
    residuals = Tensor((symbol(kind=DATA),), solution.dtype)
    return solution, residuals, symbol("rank", DATA), singular_values(a, compute_uv=False)


@op("np.polyfit")
def polynomial_fit(x: Tensor, y: Tensor, deg: Size) -> Tensor:
    require_rank(x.with_rank(1), 1, what="x")
    _require_rows((*x.with_rank(1), deg + 1), y.dims)
    return Tensor((deg + 1, *y.dims[1:]), "float64")


@op("np.polyval")
def polynomial_values(p: Tensor, x: Tensor) -> Tensor:
    if len(p.dims) != 1:
        raise Undecided
    return Tensor(x.dims)


def _length(a: Tensor, n: Size | None, axis: int) -> Size:
    length = a.dims[normal_axis(axis, a.dims)]
    return length if n is None else n


@op("np.fft.{fft,ifft}")
def transform(a: Tensor, n: Size | None = None, axis: int = -1, norm: Value = None) -> Tensor:
    return Tensor(replaced(a.dims, axis, _length(a, n, axis)), "complex128")


@op("np.fft.rfft")
def real_transform(a: Tensor, n: Size | None = None, axis: int = -1, norm: Value = None) -> Tensor:
    return transform(a, _length(a, n, axis) // 2 + 1, axis)


@op("np.fft.irfft")
def real_inverse(a: Tensor, n: Size | None = None, axis: int = -1, norm: Value = None) -> Tensor:
    length = 2 * (_length(a, None, axis) - 1) if n is None else n
    return transform(a, length, axis).like("float64")


@op("np.fft.{fft2,ifft2}")
def plane_transform(a: Tensor, *, axes: Axes = (-2, -1), norm: Value = None) -> Tensor:
    return reordered(a, axes).like("complex128")


@op("np.fft.{fftn,ifftn}")
def space_transform(a: Tensor, *, axes: Axes | None = None, norm: Value = None) -> Tensor:
    return reordered(a, axes).like("complex128")


@op("np.fft.{fftshift,ifftshift}")
def shift(x: Tensor, axes: Axes | None = None) -> Tensor:
    return reordered(x, axes)


@op("np.fft.fftfreq")
def frequencies(n: Size, d: Value = None) -> Tensor:
    return Tensor((n,), "float64")


@op("np.fft.rfftfreq")
def real_frequencies(n: Size, d: Value = None) -> Tensor:
    return frequencies(n // 2 + 1)
