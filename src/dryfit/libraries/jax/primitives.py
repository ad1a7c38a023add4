"""The array operations of `jax.lax`. Unlike NumPy's, they add no axes in order to broadcast."""

from __future__ import annotations

from collections.abc import Sequence

from dryfit.libraries.common.elementwise import combine, common_dtype
from dryfit.libraries.jax.models import array_op, borrow
from dryfit.libraries.numpy.arguments import element_type, new_array
from dryfit.libraries.numpy.reductions import reduced
from dryfit.libraries.numpy.reshaping import reordered
from dryfit.libraries.signatures import Axes, DType
from dryfit.shapes import joining, products, reshaping
from dryfit.shapes.broadcasting import broadcast_to
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    normal_axis,
    require_rank,
    require_same_shape,
    require_sizes,
    show,
)
from dryfit.sizes import Size, below, maximum, product
from dryfit.values import ListValue, Tensor, Value
from dryfit.values.conversions import as_axes, as_items, as_shape, as_tensor
from dryfit.values.tensors import ending_in

_SIGNS = {
    "add": "+", "sub": "-", "mul": "*", "max": "max", "min": "min", "eq": "==", "ne": "!=", "lt": "<",
    "le": "<=", "gt": ">", "ge": ">=",
    "{div,rem,pow,atan2,nextafter,igamma,igammac,bitwise_and,bitwise_or,bitwise_xor,shift_left}": "&",
    "{shift_right_logical,shift_right_arithmetic}": "&",
}  # fmt: skip

borrow("jax.lax.{full,real,imag}", "np.*")


@array_op(
    "jax.lax.{abs,neg,sign,floor,ceil,round,exp,exp2,expm1,log,log1p,sqrt,rsqrt,cbrt,square,reciprocal}",
    "jax.lax.{sin,cos,tan,asin,acos,atan,sinh,cosh,tanh,asinh,acosh,atanh,logistic,erf,erfc,erf_inv}",
    "jax.lax.{lgamma,digamma,clz,bessel_i0e,bessel_i1e,bitwise_not,integer_pow,population_count,reduce_precision}",
)
def same_shape(x: Tensor, *settings: Value, **options: Value) -> Tensor:
    return x.like()


@array_op("jax.lax.is_finite")
def is_finite(x: Tensor) -> Tensor:
    return x.like("bool")


def _register_binary(names: str, sign: str) -> None:
    @array_op(f"jax.lax.{names}")
    def apply(x: Tensor, y: Tensor) -> Tensor:
        if x.shape and y.shape and len(x.shape) != len(y.shape):
            message = (
                f"`lax` does not broadcast {show(x.shape)} and {show(y.shape)}: their ranks differ"
            )
            raise Mismatch("broadcast", message, advice="use the operator or `jax.numpy`")
        return combine(sign, x, y)


for _names, _sign in _SIGNS.items():
    _register_binary(_names, _sign)


@array_op("jax.lax.complex")
def from_parts(x: Tensor, y: Tensor) -> Tensor:
    result = combine("+", x, y).like()
    result.dtype = "complex64" if x.dtype == "float32" else None
    return result


@array_op("jax.lax.convert_element_type")
def converted(operand: Tensor, new_dtype: DType) -> Tensor:
    result = operand.like()
    result.dtype = new_dtype
    return result


@array_op("jax.lax.full_like")
def full_like(x: Tensor, fill_value: Value, dtype: Value = None, shape: Value = None) -> Tensor:
    kind = element_type(dtype, x.dtype)
    return converted(x, kind) if shape is None else new_array(shape, kind)


def _one_shape(arrays: Sequence[Tensor], what: str) -> Tensor:
    known = [array for array in arrays if array.shape is not None]
    for array in known[1:]:
        require_same_shape(known[0].dims, array.dims, what=what)
    return (known or arrays)[0].like(common_dtype(arrays))


@array_op("jax.lax.select_n")
def select_n(which: Tensor, *cases: Tensor) -> Tensor:
    result = _one_shape(cases, "the shapes to select from")
    if which.shape:
        _one_shape((which, result), "the shapes of the condition and the values")
    return result


@array_op("jax.lax.select")
def select(pred: Tensor, on_true: Tensor, on_false: Tensor) -> Tensor:
    return select_n(pred, on_true, on_false)


@array_op("jax.lax.clamp")
def clamp(min: Tensor, x: Tensor, max: Tensor) -> Tensor:
    _one_shape(
        [x, *[end for end in (min, max) if end.shape]], "the shapes of the array and its bounds"
    )
    return x.like()


@array_op("jax.lax.iota")
def iota(dtype: DType, size: Size) -> Tensor:
    return Tensor((size,), dtype)


@array_op("jax.lax.broadcasted_iota")
def broadcast_iota(dtype: DType, shape: Shape, dimension: int) -> Tensor:
    normal_axis(dimension, shape)
    return Tensor(shape, dtype)


@array_op("jax.lax.broadcast")
def with_leading(operand: Tensor, sizes: Shape) -> Tensor:
    return Tensor((*sizes, *operand.dims), operand.dtype)


@array_op("jax.lax.broadcast_in_dim")
def broadcast_in_dim(operand: Tensor, shape: Shape, broadcast_dimensions: Axes) -> Tensor:
    given = operand.with_rank(len(broadcast_dimensions))
    require_rank(given, len(broadcast_dimensions))
    broadcast_to(given, tuple([shape[normal_axis(axis, shape)] for axis in broadcast_dimensions]))
    return Tensor(shape, operand.dtype)


@array_op("jax.lax.reshape")
def reshape(operand: Tensor, new_sizes: Shape, dimensions: Value = None) -> Tensor:
    return operand.rearranged(reshaping.reshape(operand.shape, require_sizes(new_sizes)))


@array_op("jax.lax.collapse")
def collapse(operand: Tensor, start_dimension: int, stop_dimension: int | None = None) -> Tensor:
    shape = operand.dims
    start, stop, _ = slice(start_dimension, stop_dimension).indices(len(shape))
    return operand.rearranged((*shape[:start], product(shape[start:stop]), *shape[stop:]))


@array_op("jax.lax.transpose")
def transpose(operand: Tensor, permutation: Axes) -> Tensor:
    return operand.rearranged(reshaping.transpose(operand.with_rank(len(permutation)), permutation))


@array_op("jax.lax.squeeze")
def squeeze(array: Tensor, dimensions: Axes) -> Tensor:
    return array.rearranged(reshaping.squeeze(array.dims, dimensions))


@array_op("jax.lax.expand_dims")
def expand_dims(array: Tensor, dimensions: Axes) -> Tensor:
    return array.rearranged(reshaping.expand(array.dims, dimensions))


@array_op("jax.lax.rev")
def reverse(operand: Tensor, dimensions: Axes) -> Tensor:
    return reordered(operand, dimensions)


@array_op("jax.lax.concatenate")
def concatenate(operands: list[Tensor], dimension: int) -> Tensor:
    shape = joining.concatenate([operand.shape for operand in operands], dimension)
    return Tensor(shape, common_dtype(operands))


@array_op("jax.lax.split")
def split(operand: Tensor, sizes: Shape, axis: int = 0) -> Value:
    return ListValue(
        [Tensor(s, operand.dtype) for s in joining.split_into(operand.dims, sizes, axis)]
    )


@array_op("jax.lax.pad")
def pad(operand: Tensor, padding_value: Value, padding_config: Value) -> Tensor:
    widths = [as_shape(entry) for entry in as_items(padding_config)]
    shape = operand.with_rank(len(widths))
    require_rank(shape, len(widths), what="an array with this padding")
    if any(len(entry) != 3 for entry in widths):
        raise Mismatch(
            "rank", "padding is given as (before, after, between) for each axis", padding_config
        )
    sizes = [
        n + a + b + maximum(n - 1, 0) * gap for n, (a, b, gap) in zip(shape, widths, strict=True)
    ]
    return Tensor(require_sizes(tuple(sizes)), operand.dtype)


@array_op("jax.lax.{cumsum,cumprod,cummax,cummin,cumlogsumexp}")
def running(operand: Tensor, axis: int = 0, reverse: Value = False) -> Tensor:
    if axis < 0:
        raise Mismatch("axis", f"`lax` does not count axes from the end, as {axis} does", axis)
    return reordered(operand, (axis,)).like()


@array_op("jax.lax.reduce_{sum,prod,max,min,and,or}")
def reduce_axes(operand: Tensor, axes: Axes) -> Tensor:
    return reduced(operand, axes, False, operand.dtype)


@array_op("jax.lax.reduce")
def reduce_with(operands: Value, init_values: Value, computation: Value, dimensions: Axes) -> Value:
    if not isinstance(operands, Tensor):
        raise Undecided
    return reduce_axes(operands, dimensions)


@array_op("jax.lax.{argmax,argmin}")
def best_position(operand: Tensor, axis: int, index_dtype: DType) -> Tensor:
    return reduced(operand, (axis,), False, index_dtype)


@array_op("jax.lax.sort")
def sort(
    operand: Value, dimension: int = -1, is_stable: Value = True, num_keys: Value = 1
) -> Value:
    if isinstance(operand, Tensor):
        return reordered(operand, (dimension,))
    arrays = [as_tensor(item) for item in as_items(operand)]
    _one_shape(arrays, "the shapes to sort together")
    return tuple([reordered(array, (dimension,)) for array in arrays])


@array_op("jax.lax.sort_key_val")
def sort_by_keys(
    keys: Tensor, values: Tensor, dimension: int = -1, is_stable: Value = True
) -> Value:
    return sort((keys, values), dimension)


@array_op("jax.lax.{top_k,approx_max_k,approx_min_k}")
def top_k(operand: Tensor, k: Size, *, axis: int = -1) -> Value:
    if operand.shape is None and axis == -1:
        return ending_in(k, operand.dtype), ending_in(k, "int32")
    length = operand.dims[normal_axis(axis, operand.dims)]
    if below(length, k):
        message = f"the {k} largest cannot be taken from the {length} of {show(operand.dims)}"
        raise Mismatch("invalid-size", message, k, length)
    shape = reshaping.replaced(operand.dims, axis, k)
    return Tensor(shape, operand.dtype), Tensor(shape, "int32")


@array_op("jax.lax.dot")
def dot(lhs: Tensor, rhs: Tensor, *, dimension_numbers: Value = None) -> Tensor:
    if dimension_numbers is not None:
        return dot_general(lhs, rhs, dimension_numbers)
    for array in (lhs, rhs):
        require_rank(array.dims, 1, 2, "an operand of `lax.dot`")
    return Tensor(products.matmul(lhs.dims, rhs.dims), common_dtype((lhs, rhs)))


@array_op("jax.lax.batch_matmul")
def batch_matmul(lhs: Tensor, rhs: Tensor) -> Tensor:
    require_same_shape(lhs.dims[:-2], rhs.dims[:-2], "matmul-size", "the batch axes")
    return Tensor(products.matmul(lhs.dims, rhs.dims, vectors=False), common_dtype((lhs, rhs)))


@array_op("jax.lax.dot_general")
def dot_general(
    lhs: Tensor, rhs: Tensor, dimension_numbers: Value, precision: Value = None
) -> Tensor:
    pairs = [as_items(pair) for pair in as_items(dimension_numbers)]
    if [len(pair) for pair in pairs] != [2, 2]:
        raise Undecided
    mine, theirs, my_batch, their_batch = [as_axes(axes) for pair in pairs for axes in pair]
    left, right = lhs.dims, rhs.dims
    batches = [
        tuple([shape[normal_axis(axis, shape)] for axis in axes])
        for shape, axes in ((left, my_batch), (right, their_batch))
    ]
    batch = require_same_shape(batches[0], batches[1], "matmul-size", "the batch axes")
    rest = products.tensordot(left, right, mine + my_batch, theirs + their_batch)
    return Tensor(batch + rest, common_dtype((lhs, rhs)))
