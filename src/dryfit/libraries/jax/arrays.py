"""The functions of `jax.numpy`, and the methods of arrays, that are not NumPy's."""

from __future__ import annotations

from collections.abc import Callable

from dryfit.interpreter import Machine
from dryfit.libraries.common.elementwise import broadcast_all, common_dtype
from dryfit.libraries.jax.models import array_op
from dryfit.libraries.jax.tracing import require_concrete
from dryfit.libraries.numpy import (
    conversion,
    joining,
    linalg,
    products,
    reductions,
    reshaping,
    searching,
)
from dryfit.libraries.numpy.arguments import count_up_to, flat_shape, floating, spread
from dryfit.libraries.numpy.operators import check_number as check_single
from dryfit.libraries.registry import attribute, function
from dryfit.libraries.signatures import Axes
from dryfit.shapes.broadcasting import broadcast
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    normal_axis,
    require_rank,
    require_sizes,
    show,
    unknown_size,
    warn,
)
from dryfit.shapes.products import matmul
from dryfit.shapes.reshaping import replaced
from dryfit.sizes import DATA, Size, Sym, maximum, product, same, symbol
from dryfit.values import ListValue, Run, Runs, Tensor, Unknown, Value
from dryfit.values.conversions import as_dtype, as_items, as_size, as_tensor
from dryfit.values.dtypes import is_float, is_integer
from dryfit.values.structures import leaves
from dryfit.values.tensors import FrozenShape, shape_tuple

_GIVE_SIZE = "give the result a fixed `size`"
_FAMILIES: dict[str, Callable[[str], bool]] = {
    "floating": is_float,
    "integer": is_integer,
    "complexfloating": lambda dtype: "complex" in dtype,
    "inexact": lambda dtype: is_float(dtype) or "complex" in dtype,
    "prng_key": lambda dtype: dtype == "key",
}


@array_op("jax.numpy.bfloat16")
def to_bfloat16(value: Tensor) -> Tensor:
    return conversion.converted(value, "bfloat16")


@array_op("jax.numpy.reshape")
def reshape(a: Tensor, shape: Value, order: Value = None, *, copy: Value = None) -> Tensor:
    """Unlike in NumPy, only -1 stands for the size to work out."""
    require_sizes(tuple([size for size in leaves(shape) if isinstance(size, int) and size != -1]))
    return reshaping.reshape(a, shape)


@array_op("jax.Array.reshape")
def reshape_method(a: Tensor, *shape: Value, order: Value = None, copy: Value = None) -> Tensor:
    if not shape:
        raise Undecided
    return reshape(a, spread(shape))


@function("jax.{numpy,dtypes}.issubdtype")
def is_subtype(arg1: Value, arg2: Value) -> Value:
    dtype, family = as_dtype(arg1), getattr(arg2, "name", "").rpartition(".")[2]
    if dtype is None or family not in _FAMILIES:
        return Unknown(kind="bool")
    return _FAMILIES[family](dtype)


@function("jax.numpy.{result_type,promote_types}", "jax.dtypes.canonicalize_dtype")
def combined_type(*arguments: Value, **options: Value) -> Value:
    return Unknown("dtype", data=True)


@function("jax.numpy.isscalar")
def is_scalar(element: Value) -> Value:
    if isinstance(element, (Tensor, int, float, Sym)):
        return as_tensor(element).dims == ()
    return Unknown(kind="bool")


@function("jax.Array.block_until_ready", "jax.block_until_ready")
def unchanged(x: Value) -> Value:
    return x


@function("jax.Array.__float__")
def check_number(array: Tensor) -> None:
    check_single(array)
    if array.shape and same(product(array.shape), 1):
        message = (
            f"a Python number needs an array with no axes, but the shape is {show(array.shape)}"
        )
        notes = ["only old releases of JAX accept this"]
        warn(Mismatch("rank", message, array, notes=notes, advice="use `.item()`"))


@attribute("jax.Array.shape")
def shape_of(array: Tensor) -> Value:
    return FrozenShape(array.axes) if array.shape is None else shape_tuple(array.shape, array)


@attribute("jax.Array.nbytes")
def bytes_taken(array: Tensor) -> Value:
    return symbol(kind=DATA)


@function("jax.Array.devices")
def devices_of(array: Tensor) -> Value:
    return Unknown(data=True)


@array_op("jax.Array.mT", attribute=True)
@array_op("jax.numpy.{,linalg.}matrix_transpose")
def matrix_transpose(x: Tensor) -> Tensor:
    require_rank(x.dims, 2, None)
    return reshaping.swap_axes(x, -1, -2)


def _register_extreme(name: str, model: Callable[..., Value]) -> None:
    @array_op(f"jax.{{numpy,Array}}.{name}")
    def extreme(
        a: Tensor,
        axis: Axes | None = None,
        out: Value = None,
        keepdims: bool = False,
        initial: Value = None,
        where: Value = None,
    ) -> Value:
        if initial is None:
            return model(a, axis, keepdims=keepdims)
        return reductions.reduced(a, axis, keepdims, a.dtype)


_register_extreme("max", reductions.largest)
_register_extreme("min", reductions.smallest)


@array_op("jax.numpy.{tril,triu}")
def triangle(m: Tensor, k: Value = 0) -> Tensor:
    if m.shape is not None:
        require_rank(m.shape, 2, None)
    return m.like()


def _count(array: Tensor, size: Value, what: str) -> Size:
    """How many elements a search gives: as many as it finds, or a fixed number."""
    if size is not None:
        return as_size(size)
    require_concrete(array, what, _GIVE_SIZE)
    return count_up_to(flat_shape(array)[0])


@array_op("jax.{numpy,Array}.nonzero")
def nonzero(a: Tensor, *, size: Value = None, fill_value: Value = None) -> Value:
    count = _count(a, size, "the number of elements found")
    return tuple([Tensor((count,), "int64") for _ in a.dims or (1,)])


@array_op("jax.numpy.flatnonzero")
def flat_nonzero(a: Tensor, *, size: Value = None, fill_value: Value = None) -> Tensor:
    return Tensor((_count(a, size, "the number of elements found"),), "int64")


@array_op("jax.numpy.argwhere")
def positions_where(a: Tensor, *, size: Value = None, fill_value: Value = None) -> Tensor:
    return Tensor((*flat_nonzero(a, size=size).dims, len(a.dims)), "int64")


@array_op("jax.numpy.where")
def where(
    condition: Tensor,
    x: Tensor | None = None,
    y: Tensor | None = None,
    size: Value = None,
    fill_value: Value = None,
) -> Value:
    return nonzero(condition, size=size) if x is None else searching.where(condition, x, y)


@array_op("jax.numpy.unique")
def unique(
    cx: Machine,
    ar: Tensor,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    size: Value = None,
    fill_value: Value = None,
) -> Value:
    count = _count(ar, size, "the number of distinct values")
    if size is None:
        return searching.unique(cx, ar, return_index, return_inverse, return_counts, axis)
    found = Tensor((count,) if axis is None else replaced(ar.dims, axis, count), ar.dtype)
    inverse = Tensor(ar.shape if len(ar.shape or ()) == 1 else None, "int64")
    offered = ((return_index, (count,)), (return_inverse, inverse.shape), (return_counts, (count,)))
    more = [Tensor(shape, "int64") for wanted, shape in offered if wanted]
    return (found, *more) if more else found


@array_op("jax.numpy.bincount")
def bincount(x: Tensor, weights: Value = None, minlength: Size = 0, length: Value = None) -> Tensor:
    result = searching.bincount(x, weights, minlength)
    if length is None:
        require_concrete(x, "the number of bins", "give the result a fixed `length`")
        return result
    return Tensor((as_size(length),), result.dtype)


@array_op("jax.{numpy,Array}.repeat")
def repeat(
    a: Tensor, repeats: Tensor, axis: int | None = None, total_repeat_length: Size | None = None
) -> Tensor:
    if total_repeat_length is None:
        require_concrete(repeats, "the repeated length", "give `total_repeat_length`")
        return reshaping.repeat(a, repeats, axis)
    shape = flat_shape(a) if axis is None else a.dims
    return Tensor(replaced(shape, axis or 0, total_repeat_length), a.dtype)


@array_op("jax.numpy.unravel_index")
def unravel(indices: Tensor, shape: Shape) -> Value:
    return tuple([indices.like("int64") for _ in shape])


@array_op("jax.numpy.diag_indices")
def diagonal_positions(n: Size, ndim: int = 2) -> Value:
    return tuple([Tensor((n,), "int64") for _ in range(ndim)])


@array_op("jax.numpy.diag_indices_from")
def diagonal_positions_of(arr: Tensor) -> Value:
    require_rank(arr.dims, 2, None)
    return diagonal_positions(arr.dims[0], len(arr.dims))


@array_op("jax.{numpy,lax}.unstack")
def unstack(x: Tensor, axis: int = 0) -> Value:
    count, shape = x.dims[normal_axis(axis, x.dims)], replaced(x.dims, axis)
    return ListValue(Runs([Run(count, Tensor(shape, x.dtype))]), "tuple")


@function("jax.{numpy,lax}.broadcast_shapes")
def broadcast_shapes(*shapes: Shape) -> Value:
    return broadcast(*shapes)


@array_op("jax.numpy.divmod")
def quotient_and_rest(x1: Tensor, x2: Tensor) -> Value:
    return tuple([broadcast_all((x1, x2), common_dtype((x1, x2))) for _ in range(2)])


@array_op("jax.numpy.gradient")
def gradient(f: Tensor, *spacings: Value, axis: Axes | None = None) -> Value:
    axes = [normal_axis(each, f.dims) for each in (range(len(f.dims)) if axis is None else axis)]
    slopes = [f.like(floating(f.dtype)) for _ in axes]
    return slopes[0] if len(slopes) == 1 else ListValue(slopes)


@array_op("jax.numpy.vander")
def powers(x: Tensor, N: Size | None = None, increasing: Value = False) -> Tensor:
    require_rank(x.with_rank(1), 1)
    return Tensor((x.with_rank(1)[0], x.with_rank(1)[0] if N is None else N), x.dtype)


@array_op("jax.numpy.ediff1d")
def flat_difference(ary: Tensor) -> Tensor:
    return Tensor((maximum(flat_shape(ary)[0] - 1, 0),), ary.dtype)


@array_op("jax.numpy.{,linalg.}vecdot")
def vector_products(x1: Tensor, x2: Tensor, axis: int = -1) -> Tensor:
    matmul((x1.dims[normal_axis(axis, x1.dims)],), (x2.dims[normal_axis(axis, x2.dims)],))
    shape = broadcast(replaced(x1.dims, axis), replaced(x2.dims, axis))
    return Tensor(shape, common_dtype((x1, x2)))


@array_op("jax.numpy.linalg.multi_dot")
def chained_product(arrays: list[Tensor]) -> Tensor:
    if not arrays:
        raise Undecided
    result = arrays[0]
    for array in arrays[1:]:
        result = products.matrix_product(result, array)
    return result


@array_op("jax.numpy.fft.{rfft2,rfftn}")
def half_spectrum(a: Tensor, *, axes: Axes = (-1,), norm: Value = None) -> Tensor:
    length = a.dims[normal_axis(axes[-1], a.dims)]
    return Tensor(replaced(a.dims, axes[-1], length // 2 + 1), "complex128")


@array_op("jax.numpy.fft.{irfft2,irfftn}")
def from_half_spectrum(
    a: Tensor, s: Shape | None = None, axes: Axes | None = None, norm: Value = None
) -> Tensor:
    shape = a.dims
    if s is None:
        last = axes[-1] if axes else -1
        return Tensor(replaced(shape, last, 2 * (shape[normal_axis(last, shape)] - 1)), "float64")
    for axis, size in zip(axes or range(-len(s), 0), s, strict=False):
        shape = replaced(shape, axis, size)
    return Tensor(shape, "float64")


@array_op("jax.numpy.linalg.vector_norm")
def vector_norm(
    x: Tensor, *, axis: Axes | None = None, keepdims: bool = False, ord: Value = 2
) -> Tensor:
    return reductions.reduced(x, axis, keepdims, floating(x.dtype))


@array_op("jax.numpy.histogram")
def histogram(a: Tensor, bins: Value = 10, *settings: Value, **options: Value) -> Value:
    count = bins.dims[0] - 1 if isinstance(bins, Tensor) and bins.dims else as_size(bins)
    return Tensor((count,), "float64"), Tensor((count + 1,), "float64")


@array_op("jax.numpy.linalg.solve")
def solve(a: Tensor, b: Tensor) -> Tensor:
    linalg.inverse(a)
    return products.matrix_product(a.like(floating(a.dtype)), b)


@array_op("jax.numpy.linalg.lstsq")
def least_squares(a: Tensor, b: Tensor, rcond: Value = None) -> Value:
    require_rank(a.dims, 2)
    solution = Tensor(matmul(a.dims[::-1], b.dims), floating(a.dtype))
    return solution, Tensor(None), Tensor((), "int64"), Tensor((unknown_size(),), solution.dtype)


def _joined_blocks(blocks: Value, depth: int, rank: int) -> Value:
    if not depth:
        array = as_tensor(blocks)
        return Tensor((1,) * (rank - len(array.dims)) + array.dims, array.dtype)
    parts = tuple([_joined_blocks(item, depth - 1, rank) for item in as_items(blocks)])
    return joining.concatenate(parts, -depth)


@array_op("jax.numpy.block")
def block(arrays: Value) -> Value:
    depth, first = 0, arrays
    while isinstance(first, ListValue) and as_items(first):
        depth, first = depth + 1, as_items(first)[0]
    rank = max([depth, *[len(as_tensor(leaf).dims) for leaf in leaves(arrays)]])
    return _joined_blocks(arrays, depth, rank)
