"""Products of vectors, matrices and tensors."""

from __future__ import annotations

from functools import reduce

from dryfit.libraries.common.elementwise import common_dtype
from dryfit.libraries.numpy.arguments import flat_shape
from dryfit.libraries.numpy.reshaping import at_least
from dryfit.libraries.registry import op
from dryfit.shapes import products
from dryfit.shapes.broadcasting import broadcast
from dryfit.shapes.checks import Mismatch, Undecided, require_rank, show
from dryfit.shapes.einsum import einsum
from dryfit.sizes import differ, maximum, minimum
from dryfit.values import Tensor, Value
from dryfit.values.conversions import as_axes, as_int, as_items, is_sequence
from dryfit.values.tensors import ending_in


def _of_unknown_rank(right: Tensor) -> Tensor:
    """A product with a matrix ends in that matrix's columns."""
    if right.shape is not None and len(right.shape) == 2:
        return ending_in(right.shape[1])
    return Tensor(None)


@op("np.ndarray.__matmul__", "np.matmul")
def matrix_product(x1: Tensor, x2: Tensor) -> Tensor:
    if x1.shape is None or x2.shape is None:
        return _of_unknown_rank(x2)
    return Tensor(products.matmul(x1.shape, x2.shape), common_dtype((x1, x2)))


def _contracted(a: Tensor, b: Tensor, axis: int) -> Tensor:
    mine, theirs = ([-1], [axis]) if a.dims and b.dims else ([], [])
    return Tensor(products.tensordot(a.dims, b.dims, mine, theirs), common_dtype((a, b)))


@op("np.dot", "np.ndarray.dot")
def dot(a: Tensor, b: Tensor) -> Tensor:
    if a.shape is None or b.shape is None:
        return _of_unknown_rank(b)
    return _contracted(a, b, -2 if len(b.shape) > 1 else -1)


@op("np.inner")
def inner(a: Tensor, b: Tensor) -> Tensor:
    return _contracted(a, b, -1)


@op("np.vdot")
def flat_dot(a: Tensor, b: Tensor) -> Tensor:
    return Tensor(products.matmul(flat_shape(a), flat_shape(b)), common_dtype((a, b)))


@op("np.outer")
def outer(a: Tensor, b: Tensor) -> Tensor:
    return Tensor(flat_shape(a) + flat_shape(b), common_dtype((a, b)))


@op("np.tensordot")
def tensordot(a: Tensor, b: Tensor, axes: Value = 2) -> Tensor:
    if is_sequence(axes):
        if len(pair := as_items(axes)) != 2:
            raise Undecided
        mine, theirs = map(as_axes, pair)
    else:
        mine, theirs = tuple(range(-as_int(axes), 0)), tuple(range(as_int(axes)))
    return Tensor(products.tensordot(a.dims, b.dims, mine, theirs), common_dtype((a, b)))


@op("np.einsum")
def summation(subscripts: str, *operands: Tensor, optimize: Value = False) -> Tensor:
    shape = einsum(subscripts, [operand.shape for operand in operands], stretches=True)
    return Tensor(shape, common_dtype(operands))


@op("np.kron")
def kronecker(a: Tensor, b: Tensor) -> Tensor:
    rank = max(len(a.dims), len(b.dims))
    left, right = ((1,) * (rank - len(array.dims)) + array.dims for array in (a, b))
    return Tensor([x * y for x, y in zip(left, right, strict=True)], common_dtype((a, b)))


@op("np.cross")
def cross(a: Tensor, b: Tensor) -> Tensor:
    for array in (a, b):
        require_rank(array.dims, 1, None)
        if differ(array.dims[-1], 2) and differ(array.dims[-1], 3):
            message = f"a cross product needs vectors of 3 values, but this is {show(array.dims)}"
            raise Mismatch("shape-mismatch", message, array.dims[-1])
    if 3 not in (a.dims[-1], b.dims[-1]):
        raise Undecided
    return Tensor((*broadcast(a.dims[:-1], b.dims[:-1]), 3), common_dtype((a, b)))


def _sliding_product(a: Tensor, v: Tensor, mode: str) -> Tensor:
    first, second = (at_least(array.with_rank(1), 1) for array in (a, v))
    require_rank(first, 1)
    require_rank(second, 1)
    long, short = maximum(first[0], second[0]), minimum(first[0], second[0])
    lengths = {"full": first[0] + second[0] - 1, "same": long, "valid": long - short + 1}
    if mode not in lengths:
        raise Undecided
    return Tensor((lengths[mode],), common_dtype((a, v)))


@op("np.convolve")
def convolve(a: Tensor, v: Tensor, mode: str = "full") -> Tensor:
    return _sliding_product(a, v, mode)


@op("np.correlate")
def correlate(a: Tensor, v: Tensor, mode: str = "valid") -> Tensor:
    return _sliding_product(a, v, mode)


@op("np.linalg.multi_dot")
def chained_product(arrays: list[Tensor]) -> Tensor:
    if not arrays:
        raise Undecided
    return reduce(dot, arrays)
