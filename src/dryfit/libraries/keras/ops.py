"""Keras 3's array functions and random numbers. Most follow NumPy."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.interpreter.items import as_index
from dryfit.libraries.common.elementwise import broadcast_all, common_dtype
from dryfit.libraries.numpy import reshaping
from dryfit.libraries.numpy.arguments import count_up_to, element_type, flat_shape, new_array
from dryfit.libraries.numpy.reductions import reduced
from dryfit.libraries.registry import alias, function, op
from dryfit.libraries.signatures import Axes
from dryfit.libraries.tensorflow.arguments import as_pairs
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    counted,
    normal_axis,
    require_rank,
    require_same_shape,
    show,
)
from dryfit.shapes.einsum import einsum
from dryfit.shapes.reshaping import replaced
from dryfit.sizes import Size, below, product
from dryfit.values import OpenShape, Tensor, Unknown, Value
from dryfit.values.conversions import PLAIN, as_items, static_size
from dryfit.values.dtypes import is_float
from dryfit.values.tensors import ending_in, shape_tuple

for _names in (
    "reshape,transpose,swapaxes,moveaxis,expand_dims,squeeze,ravel,broadcast_to,flip,roll,rot90",
    "tile,repeat,concatenate,append,stack,hstack,split,where,meshgrid,copy",
    "arange,linspace,logspace,full,full_like,zeros_like,ones_like,diag,diagonal,trace,tril,triu",
    "matmul,dot,tensordot,outer,inner,vdot,cross,cumsum,cumprod,diff,sort,argsort,take_along_axis",
    "add,subtract,multiply,divide,true_divide,floor_divide,mod,power,maximum,minimum,arctan2",
    "equal,not_equal,less,less_equal,greater,greater_equal,isclose,logaddexp",
    "logical_and,logical_or,logical_xor,logical_not,isnan,isinf,isfinite,nan_to_num",
    "sin,cos,tan,sinh,cosh,tanh,arcsin,arccos,arctan,arcsinh,arccosh,arctanh,expm1,log1p",
    "square,sign,negative,abs,absolute,real,imag,conj,ndim",
):
    alias(f"keras.ops.{{{_names}}}", "np.*")
alias("keras.ops.{norm,inv,det,cholesky,solve,svd,qr}", "np.linalg.*")
alias("keras.ops.{cast,convert_to_tensor,stop_gradient,unstack}", "tf.*")
alias("keras.ops.array", "tf.convert_to_tensor")
alias("keras.ops.divide_no_nan", "np.divide")


@op("keras.ops.shape")
def shape(x: Tensor) -> Value:
    """Sizes that a graph leaves open are tensors, so that a replay fills them in."""
    if x.shape is None:
        return OpenShape(x.axes)
    if x.node is None:
        return shape_tuple(x.shape, x)
    return tuple(
        [Tensor((), "int32", values=(s,)) if static_size(s) is None else s for s in x.shape]
    )


@function("keras.ops.convert_to_numpy")
def to_numpy(cx: Machine, x: Value) -> Value:
    return cx.call(cx.world.resolve("numpy.array"), (x,))


@function("keras.ops.is_tensor")
def is_tensor(x: Value) -> Value:
    if isinstance(x, Unknown) or (isinstance(x, Tensor) and x.node is not None):
        return Unknown(kind="bool")
    return isinstance(x, Tensor) and x.kind not in (PLAIN, "np.ndarray")


@op("keras.ops.{zeros,ones,empty}")
def zeros(shape: Value, dtype: Value = None) -> Tensor:
    return new_array(shape, element_type(dtype, "float32"))


@op("keras.ops.{eye,tri}")
def eye(N: Size, M: Size | None = None, k: Value = 0, dtype: Value = None) -> Tensor:
    return zeros((N, N if M is None else M), dtype)


@op("keras.ops.{sqrt,rsqrt,exp,log,log2,log10,erf,reciprocal,ceil,floor}")
def smooth(x: Tensor) -> Tensor:
    return x.like(x.dtype if x.dtype is None or is_float(x.dtype) else "float32")


@op("keras.ops.pad")
def pad(x: Tensor, pad_width: Value, mode: Value = None, constant_values: Value = None) -> Tensor:
    is_table = isinstance(pad_width, Tensor) and len(pad_width.shape or ()) == 2
    return reshaping.pad(x, tuple(as_pairs(pad_width)) if is_table else pad_width)


@op("keras.ops.{fft,fft2,ifft2}")
def fourier(x: list[Tensor]) -> Value:
    """A complex tensor is a pair: its real and its imaginary part."""
    if len(x) != 2:
        raise Undecided
    shape = require_same_shape(x[0].dims, x[1].dims, what="the real and the imaginary part")
    return Tensor(shape, x[0].dtype), Tensor(shape, x[0].dtype)


@op("keras.ops.round")
def round_to(x: Tensor, decimals: Value = 0) -> Tensor:
    return x.like()


@op("keras.ops.clip")
def clip(x: Tensor, x_min: Tensor, x_max: Tensor) -> Tensor:
    return broadcast_all((x, x_min, x_max), x.dtype)


@op("keras.ops.{sum,max,amax,min,amin}")
def total(x: Tensor, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    return reduced(x, axis, keepdims, None if x.dtype == "bool" else x.dtype)


@op("keras.ops.prod")
def multiplied(x: Tensor, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    result = total(x, axis, keepdims)
    if x.values is not None and result.shape == ():
        result.values = (product(x.values),)
    return result


@op("keras.ops.{mean,std,var,median,logsumexp}")
def mean(x: Tensor, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    return reduced(x, axis, keepdims, smooth(x).dtype)


@op("keras.ops.{all,any}")
def truth(x: Tensor, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    return reduced(x, axis, keepdims, "bool")


@op("keras.ops.{argmax,argmin,count_nonzero}")
def position(x: Tensor, axis: Axes | None = None, keepdims: bool = False) -> Tensor:
    return reduced(x, axis, keepdims, "int32")


@op("keras.ops.moments")
def moments(x: Tensor, axes: Axes, keepdims: bool = False, synchronized: Value = False) -> Value:
    return mean(x, axes, keepdims), mean(x, axes, keepdims)


@op("keras.ops.size")
def size(x: Tensor) -> Tensor:
    return Tensor((), "int32", values=flat_shape(x))


@op("keras.ops.einsum")
def summation(subscripts: str, *operands: Tensor) -> Tensor:
    # Some equations become a matrix product, which broadcasts its batch axes.
    shape = einsum(subscripts, [operand.shape for operand in operands], stretches=True)
    return Tensor(shape, common_dtype(operands))


@op("keras.ops.take")
def take(x: Tensor, indices: Tensor, axis: int | None = None) -> Tensor:
    shape = flat_shape(x) if axis is None else x.dims
    return Tensor(replaced(shape, axis or 0, *indices.dims), x.dtype)


@op("keras.ops.top_k")
def top_k(x: Tensor, k: Size, sorted: Value = True) -> Value:
    if x.shape is None:
        return ending_in(k, x.dtype), ending_in(k, "int32")
    length = x.shape[normal_axis(-1, x.shape)]
    if below(length, k):
        raise Mismatch("index", f"the top {k} cannot be taken from {show(x.shape)}", k, length)
    shape = replaced(x.shape, -1, k)
    return Tensor(shape, x.dtype), Tensor(shape, "int32")


@op("keras.ops.slice")
def block(inputs: Tensor, start_indices: Value, shape: Shape) -> Tensor:
    whole, starts = inputs.with_rank(len(shape)), list(map(as_index, as_items(start_indices)))
    if not len(whole) == len(starts) == len(shape):
        named = counted(len(shape), "size")
        message = f"{counted(len(starts), 'start')} and {named} do not suit {show(whole)}"
        raise Mismatch("rank", message)
    result = []
    for length, start, width in zip(whole, starts, shape, strict=True):
        if below(length, start + width):
            message = f"{width} positions from {start} run past the {length} of {show(whole)}"
            raise Mismatch("index", message, width, length)
        result.append(length - start if width == -1 else width)
    return Tensor(result, inputs.dtype)


@op("keras.ops.{slice_update,scatter_update}")
def updated(inputs: Tensor, start_indices: Value, updates: Value) -> Tensor:
    return inputs.like()


@op("keras.ops.scatter")
def scatter(indices: Value, values: Tensor, shape: Value) -> Tensor:
    return new_array(shape, values.dtype)


@op("keras.ops.{segment_sum,segment_max}")
def by_segment(
    data: Tensor, segment_ids: Value, num_segments: Size | None = None, sorted: Value = False
) -> Tensor:
    count = count_up_to(None) if num_segments is None else num_segments
    return Tensor(replaced(data.dims, 0, count), data.dtype)


@op("keras.random.normal", "keras.random.truncated_normal")
def normal(shape: Value, mean: Value = 0, stddev: Value = 1, dtype: Value = None) -> Tensor:
    return zeros(shape, dtype)


@op("keras.random.uniform")
def uniform(shape: Value, minval: Value = 0, maxval: Value = 1, dtype: Value = None) -> Tensor:
    return zeros(shape, dtype)


@op("keras.random.randint")
def integers(shape: Value, minval: Value, maxval: Value, dtype: Value = "int32") -> Tensor:
    return zeros(shape, dtype)


@op("keras.random.{gamma,beta,binomial}")
def drawn(shape: Value, *parameters: Value, dtype: Value = None, **named: Value) -> Tensor:
    return zeros(shape, dtype)


@op("keras.random.categorical")
def categorical(logits: Tensor, num_samples: Size, dtype: Value = "int32") -> Tensor:
    shape = logits.with_rank(2)
    require_rank(shape, 2, what="the logits")
    return zeros((shape[0], num_samples), dtype)


@op("keras.random.dropout")
def dropout(inputs: Tensor, rate: Value, noise_shape: Value = None, seed: Value = None) -> Tensor:
    return inputs.like()


@op("keras.random.shuffle")
def shuffle(x: Tensor, axis: Value = 0, seed: Value = None) -> Tensor:
    return x.like()
