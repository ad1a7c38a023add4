"""What `jax.numpy` and arrays share with NumPy."""

from __future__ import annotations

from dryfit.libraries.jax.models import borrow
from dryfit.libraries.jax.tracing import ARRAY
from dryfit.libraries.registry import kind

_FUNCTIONS = """
    abs absolute add all allclose amax amin angle any append arccos arccosh arcsin arcsinh arctan
    arctan2 arctanh argmax argmin argpartition around array_equal array_split astype atleast_1d
    atleast_2d atleast_3d average bartlett bitwise_and bitwise_not bitwise_or bitwise_xor blackman
    broadcast_arrays broadcast_to cbrt ceil clip column_stack concat concatenate conj conjugate
    convolve copy copysign corrcoef correlate cos cosh count_nonzero cov cross cumprod cumsum deg2rad
    degrees delete diag diagflat diagonal diff digitize divide dot dsplit dstack empty empty_like
    equal exp exp2 expand_dims expm1 eye fabs flip fliplr flipud float_power floor floor_divide fmax
    fmin fmod frombuffer full full_like gcd geomspace greater greater_equal hamming hanning heaviside
    hsplit hstack hypot i0 identity imag indices inner insert interp invert isclose
    iscomplex isfinite isin isinf isnan isneginf isposinf isreal ix_ kron lcm left_shift less
    less_equal linspace log log10 log1p log2 logaddexp logaddexp2 logical_and logical_not logical_or
    logical_xor logspace matmul maximum mean median meshgrid minimum mod moveaxis multiply nan_to_num
    nanargmax nanargmin nancumprod nancumsum nanmax nanmean nanmedian nanmin nanpercentile nanprod
    nanquantile nanstd nansum nanvar negative nextafter not_equal ones ones_like outer pad partition
    percentile permute_dims polyfit polyval positive pow power ptp quantile rad2deg radians ravel real
    reciprocal remainder resize right_shift rint roll rollaxis rot90 round select sign signbit
    sin sinc sinh split sqrt square squeeze stack subtract swapaxes tan tanh tensordot tile trace
    transpose trapezoid tri tril_indices triu_indices true_divide trunc vdot vstack zeros
    zeros_like arange array asarray einsum
    shape ndim size dtype finfo iinfo newaxis pi e inf nan
    float16 float32 float64 float_ double single complex64 complex128 int8 int16 int32 int64 int_
    uint8 uint16 uint32 uint64 bool bool_
"""
_METHODS = """
    ndim size dtype T real imag all any argmax argmin argpartition astype clip conj conjugate
    copy cumprod cumsum diagonal dot flatten item mean ptp ravel round squeeze swapaxes tolist
    trace transpose __abs__ __neg__ __pos__ __invert__ __matmul__ __add__ __sub__ __mul__ __truediv__
    __floordiv__ __mod__ __pow__ __and__ __or__ __xor__ __lshift__ __rshift__ __eq__ __ne__ __lt__
    __le__ __gt__ __ge__ __bool__
"""
_LINEAR_ALGEBRA = """
    cholesky det eig eigh eigvals eigvalsh inv matrix_power matrix_rank norm pinv qr slogdet svd
"""

kind(ARRAY)
for _name in _FUNCTIONS.split():
    borrow(f"jax.numpy.{_name}", "np.*")
for _name in _METHODS.split():
    borrow(f"jax.Array.{_name}", "np.ndarray.*")
for _name in _LINEAR_ALGEBRA.split():
    borrow(f"jax.numpy.linalg.{_name}", "np.linalg.*", ("upper", "symmetrize_input", "hermitian"))

borrow("jax.{numpy,Array}.{sum,prod}", "np.*", ("initial",))
borrow("jax.{numpy,Array}.{std,var}", "np.*", ("where", "correction"))
borrow("jax.{numpy,Array}.{sort,argsort}", "np.*", ("stable", "descending"))
borrow("jax.{numpy,Array}.searchsorted", "np.*", ("method",))
borrow("jax.numpy.{acos,asin,atan,acosh,asinh,atanh}", "np.sin")
borrow("jax.numpy.vsplit", "np.split")
borrow("jax.numpy.{add,subtract,multiply}.outer", "np.add.outer")
borrow("jax.numpy.{load,unwrap}", "np.*")
borrow("jax.numpy.atan2", "np.arctan2")
borrow("jax.numpy.fft.{fft,ifft,rfft,irfft,fft2,ifft2,fftn,ifftn}", "np.fft.*")
borrow("jax.numpy.fft.{fftshift,ifftshift,fftfreq,rfftfreq}", "np.fft.*")
borrow("jax.numpy.linalg.{matmul,outer,cross,tensordot}", "np.*")
