"""Linear algebra and Fourier transforms."""

from __future__ import annotations

from dryfit.libraries.signatures import Axes
from dryfit.libraries.torch.axes import length_of, with_axis
from dryfit.libraries.torch.dtypes import FLOAT, complex_of, floating, real
from dryfit.libraries.torch.naming import both, free
from dryfit.libraries.torch.reductions import named, reduced
from dryfit.shapes.broadcasting import broadcast
from dryfit.shapes.checks import Mismatch, Shape, Undecided, require_equal, require_rank, show
from dryfit.sizes import Size, equal, minimum
from dryfit.values import Tensor, Value


def _matrices(input: Tensor) -> tuple[Shape, Size, Size]:
    shape = input.dims
    require_rank(shape, 2, None, "a matrix operation")
    return shape[:-2], shape[-2], shape[-1]


def _squares(input: Tensor) -> tuple[Shape, Size]:
    batch, rows, columns = _matrices(input)

    def fault(*sizes: Size) -> Mismatch:
        message = f"a square matrix is needed, but the input is {show(input.shape)}"
        return Mismatch("shape-mismatch", message, *sizes)

    return batch, require_equal(rows, columns, fault)


@both("inverse matrix_exp matrix_power cholesky_inverse")
@free("linalg.{inv,cholesky,matrix_exp,matrix_power}", A="input")
def of_square(input: Tensor, n: Value = None, *, upper: Value = False) -> Tensor:
    if input.shape is not None:
        _squares(input)
    return input.like()


@both("det logdet")
@free("linalg.det", A="input")
def determinant(input: Tensor) -> Tensor:
    return Tensor(_squares(input)[0], input.dtype)


@both("slogdet")
@free("linalg.slogdet", A="input")
def signed_determinant(input: Tensor) -> Value:
    return named("sign logabsdet", determinant(input), determinant(input))


@both("trace")
def trace(input: Tensor) -> Tensor:
    require_rank(input.with_rank(2), 2, what="`trace`")
    return Tensor((), input.dtype)


@both("pinverse")
@free("linalg.pinv", A="input")
def pseudo_inverse(input: Tensor, *bounds: Value, **options: Value) -> Tensor:
    batch, rows, columns = _matrices(input)
    return Tensor((*batch, columns, rows), input.dtype)


@free("linalg.matrix_rank", A="input")
def matrix_rank(input: Tensor, **options: Value) -> Tensor:
    return Tensor(_matrices(input)[0], "int64")


@free("linalg.matrix_norm", A="input")
def matrix_norm(
    input: Tensor, ord: Value = None, dim: Axes = (-2, -1), keepdim: bool = False
) -> Tensor:
    return reduced(input, dim, keepdim, real(input.dtype))


@free("linalg.svdvals")
def singular_values(A: Tensor) -> Tensor:
    batch, rows, columns = _matrices(A)
    return Tensor((*batch, minimum(rows, columns)), real(A.dtype))


def _factors(input: Tensor, full: bool) -> tuple[Tensor, Tensor, Shape]:
    batch, rows, columns = _matrices(input)
    least = minimum(rows, columns)
    left = Tensor((*batch, rows, rows if full else least), input.dtype)
    return left, singular_values(input), (*batch, columns if full else least, columns)


@free("linalg.svd")
def svd(A: Tensor, full_matrices: bool = True) -> Value:
    left, values, right = _factors(A, full_matrices)
    return named("U S Vh", left, values, Tensor(right, A.dtype))


@both("svd")
def old_svd(input: Tensor, some: bool = True) -> Value:
    left, values, right = _factors(input, not some)
    return named("U S V", left, values, Tensor((*right[:-2], right[-1], right[-2]), input.dtype))


@free("linalg.qr")
def qr(A: Tensor, mode: str = "reduced") -> Value:
    if mode == "r":
        raise Undecided
    left = _factors(A, mode == "complete")[0]
    return named("Q R", left, with_axis(A, -2, left.dims[-1]))


def _register_eigen(suffix: str, is_real: bool) -> None:
    @free(f"linalg.eigvals{suffix}")
    def values(A: Tensor, UPLO: Value = None) -> Tensor:
        batch, side = _squares(A)
        return Tensor((*batch, side), real(A.dtype) if is_real else complex_of(A.dtype))

    @free(f"linalg.eig{suffix}")
    def with_vectors(A: Tensor, UPLO: Value = None) -> Value:
        vectors = A.like(None if is_real else complex_of(A.dtype))
        return named("eigenvalues eigenvectors", values(A), vectors)


_register_eigen("", is_real=False)
_register_eigen("h", is_real=True)


def _solution(A: Tensor, B: Tensor) -> Tensor:
    batch, rows, columns = _matrices(A)

    def fault(a: Size, b: Size) -> Mismatch:
        message = f"{show(A.shape)} has {a} equations, but the right side {show(B.shape)} has {b}"
        return Mismatch("matmul-size", message, b, a)

    shape = B.dims
    require_rank(shape, 1, None, "the right side")
    fits = [equal(a, b) for a, b in zip(shape, A.dims, strict=False)]
    is_vector = len(shape) == 1 or (len(shape) == len(batch) + 1 and False not in fits)
    if is_vector and len(shape) > 1 and None in fits:
        raise Undecided
    require_equal(rows, shape[-1 if is_vector else -2], fault)
    if is_vector:
        return Tensor((*batch, columns), A.dtype)
    return Tensor((*broadcast(batch, shape[:-2]), columns, shape[-1]), A.dtype)


@free("linalg.solve linalg.solve_triangular")
def solve(A: Tensor, B: Tensor, *, upper: Value = None, unitriangular: Value = None) -> Tensor:
    _squares(A)
    return _solution(A, B)


@free("cholesky_solve")
def cholesky_solve(input: Tensor, input2: Tensor, upper: Value = False) -> Tensor:
    return solve(input2, input)


@free("linalg.lstsq")
def least_squares(A: Tensor, B: Tensor, rcond: Value = None, *, driver: Value = None) -> Value:
    rest = [Tensor(None) for _ in range(3)]
    return named("solution residuals rank singular_values", _solution(A, B), *rest)


@both("cov corrcoef")
def covariance(input: Tensor, **options: Value) -> Tensor:
    shape = input.dims
    require_rank(shape, 0, 2)
    is_single = len(shape) < 2 or equal(shape[0], 1)
    if is_single is None:
        raise Undecided
    return Tensor(() if is_single else (shape[0], shape[0]), floating(input.dtype))


def _transformed(name: str, input: Tensor, lengths: Shape | None, axes: Axes) -> Tensor:
    """Of a real signal only half the spectrum is kept, on the last of the axes."""
    result = input.like()
    for place, axis in enumerate(axes):
        given = None if lengths is None or lengths[place] == -1 else lengths[place]
        length = length_of(input, axis) if given is None else given
        if place == len(axes) - 1 and name == "rfft":
            length = length // 2 + 1
        elif place == len(axes) - 1 and name == "irfft" and given is None:
            length = 2 * (length - 1)
        result = with_axis(result, axis, length)
    result.dtype = floating(real(input.dtype)) if name == "irfft" else complex_of(input.dtype)
    return result


def _register_transform(name: str) -> None:
    @free(f"fft.{name}")
    def along_one(
        input: Tensor, n: Size | None = None, dim: int = -1, norm: Value = None
    ) -> Tensor:
        return _transformed(name, input, None if n is None else (n,), (dim,))

    @free(f"fft.{name}n")
    def along_many(
        input: Tensor, s: Shape | None = None, dim: Axes | None = None, norm: Value = None
    ) -> Tensor:
        axes = dim or tuple(range(-len(s or input.dims), 0))
        if s is not None and len(s) != len(axes):
            raise Undecided
        return _transformed(name, input, s, axes)

    @free(f"fft.{name}2")
    def along_two(
        input: Tensor, s: Shape | None = None, dim: Axes = (-2, -1), norm: Value = None
    ) -> Tensor:
        return along_many(input, s, dim)


for _name in ("fft", "ifft", "rfft", "irfft"):
    _register_transform(_name)


@free("fft.fftshift fft.ifftshift")
def shift(input: Tensor, dim: Value = None) -> Tensor:
    return input.like()


@free("fft.fftfreq")
def frequencies(n: Size, d: Value = 1) -> Tensor:
    return Tensor((n,), FLOAT)


@free("fft.rfftfreq")
def real_frequencies(n: Size, d: Value = 1) -> Tensor:
    return Tensor((n // 2 + 1,), FLOAT)


@both("stft")
def short_time_transform(
    input: Tensor,
    n_fft: Size,
    hop_length: Size | None = None,
    win_length: Value = None,
    window: Value = None,
    center: bool = True,
    pad_mode: Value = None,
    normalized: Value = False,
    onesided: bool | None = None,
    return_complex: bool = False,
) -> Tensor:
    shape, hop = input.dims, n_fft // 4 if hop_length is None else hop_length
    require_rank(shape, 1, 2, "`stft`")
    if hop == 0 or input.dtype != real(input.dtype):
        raise Undecided
    frames = (shape[-1] + (n_fft // 2 * 2 if center else 0) - n_fft) // hop + 1
    result = (*shape[:-1], n_fft if onesided is False else n_fft // 2 + 1, frames)
    if return_complex:
        return Tensor(result, complex_of(input.dtype))
    return Tensor((*result, 2), input.dtype)
