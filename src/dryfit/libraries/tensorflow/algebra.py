"""Matrix products, decompositions and Fourier transforms."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.registry import op
from dryfit.libraries.tensorflow.arguments import own_dtype
from dryfit.shapes import products
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    normal_axis,
    require_equal,
    require_rank,
    require_same_shape,
    show,
)
from dryfit.shapes.einsum import einsum as contraction
from dryfit.shapes.reshaping import reduce, replaced
from dryfit.sizes import Size, ceil_divide, differ, maximum, minimum, product
from dryfit.values import Tensor, Value
from dryfit.values.conversions import as_axes, as_int, as_items
from dryfit.values.tensors import ending_in


def _flipped(shape: Shape, flip: bool = True) -> Shape:
    if not flip:
        return shape
    require_rank(shape, 2, None, "a matrix")
    return (*shape[:-2], shape[-1], shape[-2])


@op("tf.{matmul,batch_matmul}", "tf.Tensor.__matmul__")
def matmul(
    cx: Machine,
    a: Tensor,
    b: Tensor,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: Value = False,
    b_is_sparse: Value = False,
) -> Tensor:
    def matrices(tensor: Tensor, flip: bool) -> Shape:
        shape = tensor.shape
        return _flipped(
            (tensor.axes.axis(-2), tensor.axes.axis(-1)) if shape is None else shape, flip
        )

    left, right = matrices(a, transpose_a or adjoint_a), matrices(b, transpose_b or adjoint_b)
    shape, dtype = products.matmul(left, right, vectors=False), own_dtype(a) or own_dtype(b)
    if a.shape is None or b.shape is None:
        return ending_in(shape[-1], dtype)
    if len(left) != len(right) or any(map(differ, left[:-2], right[:-2])):
        if not cx.profile.has("tf-matmul-broadcasts"):
            message = f"{show(left)} and {show(right)} differ before their last two axes"
            advice = "reshape the left operand to a matrix, or use tf.einsum"
            raise Mismatch("matmul-size", message, a, b, advice=advice)
    return Tensor(shape, dtype)


@op("tf.linalg.matvec")
def matvec(a: Tensor, b: Tensor, transpose_a: bool = False, adjoint_a: bool = False) -> Tensor:
    require_rank(b.dims, 1, None, "the vector of this product")
    matrix = _flipped(a.dims, transpose_a or adjoint_a)
    return Tensor(products.matmul(matrix, (*b.dims, 1), vectors=False)[:-1], own_dtype(a))


@op("tf.tensordot")
def tensordot(a: Tensor, b: Tensor, axes: Value) -> Tensor:
    if isinstance(axes, int):
        mine, theirs = tuple(range(-axes, 0)), tuple(range(axes))
    elif len(pair := as_items(axes)) == 2:
        mine, theirs = as_axes(pair[0]), as_axes(pair[1])
    else:
        raise Undecided
    # The contracted axes are flattened, so only their products must agree.
    sides = ((a.dims, mine), (b.dims, theirs))
    totals = [product(shape[normal_axis(axis, shape)] for axis in gone) for shape, gone in sides]
    if len(mine) > 1 and not differ(*totals):
        return Tensor((*reduce(a.dims, mine), *reduce(b.dims, theirs)), own_dtype(a))
    return Tensor(products.tensordot(a.dims, b.dims, mine, theirs), own_dtype(a))


@op("tf.einsum")
def einsum(equation: str, *inputs: Tensor, optimize: Value = None) -> Tensor:
    shape = contraction(equation, [tensor.shape for tensor in inputs])
    return Tensor(shape, own_dtype(inputs[0]))


@op("tf.linalg.{matrix_transpose,adjoint}", "tf1.{matrix_transpose,linalg.transpose}")
def matrix_transpose(a: Tensor, name: Value = None, conjugate: Value = False) -> Tensor:
    return Tensor(_flipped(a.dims), own_dtype(a))


def _matrices(tensor: Tensor) -> tuple[Shape, Size, Size]:
    require_rank(tensor.dims, 2, None, "a matrix")
    return tensor.dims[:-2], tensor.dims[-2], tensor.dims[-1]


def _square(tensor: Tensor) -> Shape:
    batch, rows, columns = _matrices(tensor)

    def fault(*sizes: Size) -> Mismatch:
        return Mismatch("shape-mismatch", f"the matrix {show(tensor.shape)} is not square", *sizes)

    size = require_equal(rows, columns, fault)
    return (*batch, size, size)


@op("tf.linalg.{inv,expm,sqrtm}", "tf.{cholesky,matrix_inverse}")
def square_to_square(input: Tensor, adjoint: Value = False) -> Tensor:
    return Tensor(_square(input), own_dtype(input))


@op("tf.linalg.{det,logdet}", "tf1.matrix_determinant", renamed={"matrix": "input"})
def determinant(input: Tensor) -> Tensor:
    return Tensor(_square(input)[:-2], own_dtype(input))


@op("tf.linalg.eigh", "tf1.self_adjoint_eig")
def eigh(tensor: Tensor) -> Value:
    shape = _square(tensor)
    return Tensor(shape[:-1], tensor.dtype), Tensor(shape, tensor.dtype)


@op("tf.linalg.{solve,triangular_solve}", "tf1.matrix_{solve,triangular_solve}")
def solve(matrix: Tensor, rhs: Tensor, *flags: Value, **named: Value) -> Tensor:
    return Tensor(products.matmul(_square(matrix), rhs.dims, vectors=False), own_dtype(matrix))


@op("tf.linalg.lstsq", "tf1.matrix_solve_ls")
def least_squares(matrix: Tensor, rhs: Tensor, *settings: Value, **named: Value) -> Tensor:
    _matrices(rhs)
    return Tensor(
        products.matmul(_flipped(matrix.dims), rhs.dims, vectors=False), own_dtype(matrix)
    )


@op("tf.linalg.pinv")
def pseudo_inverse(a: Tensor, *settings: Value, **named: Value) -> Tensor:
    return matrix_transpose(a)


@op("tf.cross")
def cross(a: Tensor, b: Tensor) -> Tensor:
    shape = require_same_shape(a.dims, b.dims)
    require_same_shape(shape[-1:], (3,), what="the last axis and a vector of three")
    return Tensor(shape, own_dtype(a))


@op("tf.svd")
def svd(tensor: Tensor, full_matrices: bool = False, compute_uv: bool = True) -> Value:
    batch, rows, columns = _matrices(tensor)
    least = minimum(rows, columns)
    values = Tensor((*batch, least), tensor.dtype)
    bases = [
        Tensor((*batch, n, n if full_matrices else least), tensor.dtype) for n in (rows, columns)
    ]
    return (values, *bases) if compute_uv else values


@op("tf.qr")
def qr(input: Tensor, full_matrices: bool = False) -> Value:
    batch, rows, columns = _matrices(input)
    inner = rows if full_matrices else minimum(rows, columns)
    return Tensor((*batch, rows, inner), input.dtype), Tensor((*batch, inner, columns), input.dtype)


@op("tf.trace")
def trace(x: Tensor) -> Tensor:
    return Tensor(_matrices(x)[0], own_dtype(x))


@op("tf.linalg.{band_part,set_diag}", "tf1.matrix_{band_part,set_diag}")
def band_part(input: Tensor, *settings: Value, **named: Value) -> Tensor:
    if input.shape is not None:
        _matrices(input)
    return input.like(own_dtype(input))


# Version 1's `tf.diag` is another op, so its `tf.linalg.diag` needs a name of its own.
@op("{tf,tf1}.linalg.diag", "tf1.matrix_diag")
def matrix_diag(diagonal: Tensor) -> Tensor:
    require_rank(diagonal.dims, 1, None)
    return Tensor((*diagonal.dims, diagonal.dims[-1]), own_dtype(diagonal))


@op("{tf,tf1}.linalg.diag_part", "tf1.matrix_diag_part")
def matrix_diag_part(input: Tensor) -> Tensor:
    batch, rows, columns = _matrices(input)
    return Tensor((*batch, minimum(rows, columns)), own_dtype(input))


@op("tf.linalg.tensor_diag", "tf1.diag")
def tensor_diag(diagonal: Tensor) -> Tensor:
    return Tensor(diagonal.dims * 2, own_dtype(diagonal))


@op("tf.linalg.tensor_diag_part", "tf1.diag_part")
def tensor_diag_part(input: Tensor) -> Tensor:
    half = len(input.dims) // 2
    what = "the two halves of the shape"
    return Tensor(require_same_shape(input.dims[:half], input.dims[half:], what=what), input.dtype)


@op("tf.{,signal.,spectral.}{fft,ifft}{,2d,3d}")
def fourier(input: Tensor) -> Tensor:
    return input.like()


@op("tf.signal.{fftshift,ifftshift}")
def shifted(x: Tensor, axes: Value = None) -> Tensor:
    return x.like()


@op("tf.{signal,spectral}.rfft")
def real_fourier(input_tensor: Tensor, fft_length: Shape | None = None) -> Tensor:
    require_rank(input_tensor.dims, 1, None)
    length = (fft_length or input_tensor.dims)[-1]
    return Tensor((*input_tensor.dims[:-1], length // 2 + 1), "complex64")


@op("tf.{signal,spectral}.irfft")
def inverse_real_fourier(input_tensor: Tensor, fft_length: Shape | None = None) -> Tensor:
    require_rank(input_tensor.dims, 1, None)
    length = fft_length[-1] if fft_length else 2 * (input_tensor.dims[-1] - 1)
    return Tensor((*input_tensor.dims[:-1], length), "float32")


@op("tf.{signal,spectral}.rfft2d")
def real_fourier_2d(input_tensor: Tensor, fft_length: Shape | None = None) -> Tensor:
    batch = _matrices(input_tensor)[0]
    rows, columns = (fft_length or input_tensor.dims)[-2:]
    return Tensor((*batch, rows, columns // 2 + 1), "complex64")


@op("tf.{signal,spectral}.irfft2d")
def inverse_real_fourier_2d(input_tensor: Tensor, fft_length: Shape | None = None) -> Tensor:
    batch, rows, columns = _matrices(input_tensor)
    return Tensor((*batch, *(fft_length or (rows, 2 * (columns - 1)))), "float32")


@op("tf.signal.frame", "tf1.contrib.signal.frame")
def frame(
    signal: Tensor,
    frame_length: Size,
    frame_step: Size,
    pad_end: bool = False,
    pad_value: Value = 0,
    axis: int = -1,
) -> Tensor:
    if frame_step == 0:
        raise Undecided
    length = signal.dims[normal_axis(axis, signal.dims)]
    whole = maximum((length - frame_length) // frame_step + 1, 0)
    count = ceil_divide(length, frame_step) if pad_end else whole
    return Tensor(replaced(signal.dims, axis, count, frame_length), signal.dtype)


@op("tf.signal.stft", "tf1.contrib.signal.stft")
def stft(
    signals: Tensor,
    frame_length: Size,
    frame_step: Size,
    fft_length: Size | None = None,
    window_fn: Value = None,
    pad_end: bool = False,
) -> Tensor:
    if fft_length is None:
        fft_length = 1 << (as_int(frame_length) - 1).bit_length()
    frames = frame(signals, frame_length, frame_step, pad_end)
    return real_fourier(frames, (fft_length,))


@op("tf.signal.linear_to_mel_weight_matrix")
def mel_weights(
    num_mel_bins: Size = 20, num_spectrogram_bins: Size = 129, *settings: Value, **named: Value
) -> Tensor:
    return Tensor((num_spectrogram_bins, num_mel_bins), "float32")


@op("tf.signal.mfccs_from_log_mel_spectrograms")
def cepstrum(log_mel_spectrograms: Tensor) -> Tensor:
    return log_mel_spectrograms.like()
