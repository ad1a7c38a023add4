"""Products of vectors, matrices and tensors."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import TypeAlias

from dryfit.libraries.torch.axes import length_of, with_axis
from dryfit.libraries.torch.dtypes import result_dtype
from dryfit.libraries.torch.naming import both, free, in_place, method
from dryfit.shapes import products
from dryfit.shapes.broadcasting import broadcast, broadcast_to
from dryfit.shapes.checks import Mismatch, Shape, Undecided, require_equal, require_rank, show
from dryfit.shapes.einsum import einsum
from dryfit.shapes.reshaping import reduce as reduce_axes
from dryfit.sizes import Size, differ
from dryfit.values import Tensor, Value
from dryfit.values.conversions import as_axes, as_items, as_tensors
from dryfit.values.tensors import ending_in

Product: TypeAlias = Callable[[Tensor, Tensor], Tensor]


def _require_inner(left: Tensor, right: Tensor, inner: Size, outer: Size) -> None:
    def fault(a: Size, b: Size) -> Mismatch:
        message = f"{show(left.shape)} cannot be multiplied by {show(right.shape)}: {a} is not {b}"
        return Mismatch("matmul-size", message, b, a)

    require_equal(inner, outer, fault)


@both("matmul")
@free("linalg.matmul")
@method("__matmul__")
def matmul(input: Tensor, other: Tensor) -> Tensor:
    left, right, dtype = input.shape, other.shape, input.dtype or other.dtype
    if left is not None and right is not None:
        return Tensor(products.matmul(left, right), dtype)
    if not right:
        return Tensor(None, dtype)
    _require_inner(input, other, input.axes.axis(-1), right[-2:][0])
    if len(right) == 2:
        return with_axis(input, -1, right[1])
    return ending_in(right[-1], dtype) if len(right) > 2 else with_axis(input, -1)


def _of_ranks(
    name: str, left: Tensor, right: Tensor, ranks: tuple[int, int]
) -> tuple[Shape, Shape]:
    shapes = left.with_rank(ranks[0]), right.with_rank(ranks[1])
    for which, shape, rank, tensor in zip(
        ("first", "second"), shapes, ranks, (left, right), strict=True
    ):
        try:
            require_rank(shape, rank, what=f"the {which} operand of `{name}`")
        except Mismatch as mismatch:
            mismatch.culprits = (tensor,)
            raise
    return shapes


@both("mm")
@free("spmm sparse.mm")
def matrix_product(input: Tensor, mat2: Tensor) -> Tensor:
    return Tensor(products.matmul(*_of_ranks("mm", input, mat2, (2, 2))), mat2.dtype)


@both("mv")
def matrix_by_vector(input: Tensor, vec: Tensor) -> Tensor:
    return Tensor(products.matmul(*_of_ranks("mv", input, vec, (2, 1))), vec.dtype)


@both("dot vdot", tensor="other")
def dot(input: Tensor, other: Tensor) -> Tensor:
    return Tensor(products.matmul(*_of_ranks("dot", input, other, (1, 1))), input.dtype)


@both("bmm")
def batched_product(input: Tensor, mat2: Tensor) -> Tensor:
    left, right = _of_ranks("bmm", input, mat2, (3, 3))

    def fault(a: Size, b: Size) -> Mismatch:
        message = f"`bmm` needs equal batches, but {show(left)} has {a} and {show(right)} has {b}"
        return Mismatch("matmul-size", message, a, b)

    batch = require_equal(left[0], right[0], fault)
    _require_inner(input, mat2, left[2], right[1])
    return Tensor((batch, left[1], right[2]), input.dtype)


@both("outer ger")
def outer(input: Tensor, vec2: Tensor) -> Tensor:
    left, right = _of_ranks("outer", input, vec2, (1, 1))
    return Tensor(left + right, result_dtype((input, vec2)))


def _summed_over_batch(left: Tensor, right: Tensor) -> Tensor:
    return with_axis(batched_product(left, right), 0)


def _register_sum(name: str, multiply: Product) -> None:
    @both(name, mat1="a", mat2="b", batch1="a", batch2="b")
    @in_place(name)
    def add_product(
        input: Tensor, a: Tensor, b: Tensor, *, beta: Value = 1, alpha: Value = 1
    ) -> Tensor:
        result = multiply(a, b)
        broadcast_to(input.shape or (), result.dims)
        return result


_register_sum("addmm", matrix_product)
_register_sum("addmv", matrix_by_vector)
_register_sum("addr", outer)
_register_sum("baddbmm", batched_product)
_register_sum("addbmm", _summed_over_batch)


@both("inner")
def inner(input: Tensor, other: Tensor) -> Tensor:
    left, right = input.dims, other.dims
    shape = products.tensordot(left, right, [-1], [-1]) if left and right else left + right
    return Tensor(shape, input.dtype)


@free("tensordot")
def tensordot(a: Tensor, b: Tensor, dims: Value = 2) -> Tensor:
    if isinstance(dims, int):
        mine, theirs = tuple(range(-dims, 0)), tuple(range(dims))
    else:
        pair = [as_axes(axes) for axes in as_items(dims)]
        mine, theirs = pair[0], pair[-1]
    sizes = [length_of(a, axis) for axis in mine] + [length_of(b, axis) for axis in theirs]
    if 1 in sizes:  # an axis of length 1 is stretched
        return Tensor(reduce_axes(a.dims, mine) + reduce_axes(b.dims, theirs), a.dtype)
    return Tensor(products.tensordot(a.dims, b.dims, mine, theirs), a.dtype)


@free("einsum")
def summation(equation: str, *operands: Value) -> Tensor:
    is_list = len(operands) == 1 and not isinstance(operands[0], Tensor)
    tensors = as_tensors(operands[0] if is_list else operands)
    shape = einsum(equation, [tensor.shape for tensor in tensors], stretches=True)
    return Tensor(shape, result_dtype(tensors))


@free("linalg.multi_dot")
def chained_product(tensors: list[Tensor]) -> Tensor:
    if not tensors:
        raise Undecided
    return reduce(matmul, tensors)


@both("kron")
def kronecker(input: Tensor, other: Tensor) -> Tensor:
    rank = max(len(input.dims), len(other.dims))
    left, right = [(1,) * (rank - len(shape)) + shape for shape in (input.dims, other.dims)]
    return Tensor([a * b for a, b in zip(left, right, strict=True)], result_dtype((input, other)))


@both("cross")
@free("linalg.cross")
def cross(input: Tensor, other: Tensor, dim: int | None = None) -> Tensor:
    require_rank(other.dims, len(input.dims), what="the second operand")
    shape = broadcast(input.dims, other.dims)
    sizes = shape if dim is None else [length_of(input, dim)]
    if all(differ(size, 3) for size in sizes):
        message = f"a cross product needs an axis of length 3, but gets {show(input.shape)}"
        raise Mismatch("shape-mismatch", message, *sizes[-1:])
    return Tensor(shape, input.dtype)


@free("cdist")
def distances(input: Tensor, other: Tensor, p: Value = 2, compute_mode: Value = None) -> Tensor:
    left, right = input.dims, other.dims
    for shape in (left, right):
        require_rank(shape, 2, None, "`cdist`")

    def fault(a: Size, b: Size) -> Mismatch:
        message = f"the points of {show(left)} have {a} coordinates, and those of {show(right)} {b}"
        return Mismatch("shape-mismatch", message, a, b)

    require_equal(left[-1], right[-1], fault)
    return Tensor((*broadcast(left[:-2], right[:-2]), left[-2], right[-2]), input.dtype)
