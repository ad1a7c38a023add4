"""Changing one axis of a tensor, keeping what is known even where its rank is not."""

from __future__ import annotations

from dryfit.shapes.checks import Shape, normal_axis
from dryfit.shapes.reshaping import replaced
from dryfit.sizes import Size
from dryfit.values import Tensor
from dryfit.values.tensors import OpenAxes


def axis_in(dim: int, shape: Shape) -> int:
    """An axis counted from the front. A tensor with no axes accepts 0 and -1."""
    return 0 if not shape and dim in (0, -1) else normal_axis(dim, shape)


def length_of(tensor: Tensor, dim: int) -> Size:
    shape = tensor.shape
    return tensor.axes.axis(dim) if shape is None else (shape or (1,))[axis_in(dim, shape)]


def beside(tensor: Tensor, other: Tensor) -> Tensor:
    """A tensor that a layer took to have the other's rank, as in a skip connection, with that rank."""
    rank = len(other.shape or ())
    if tensor.shape is not None or rank < 3 or tensor.axes.rank != rank:
        return tensor
    ranked = Tensor(tensor.with_rank(rank), tensor.dtype, kind=tensor.kind)
    ranked.origin = tensor.origin
    return ranked


def with_axis(tensor: Tensor, dim: int, *sizes: Size) -> Tensor:
    """A tensor in which one axis is replaced by any number of others."""
    shape = tensor.shape
    if shape is not None:
        axis = axis_in(dim, shape)
        return Tensor(replaced(shape, axis, *sizes) if shape else (), tensor.dtype)
    return _open(tensor, dim, 1, sizes)


def with_new_axis(tensor: Tensor, dim: int, size: Size) -> Tensor:
    shape = tensor.shape
    if shape is not None:
        axis = normal_axis(dim, shape, extra=1)
        return Tensor((*shape[:axis], size, *shape[axis:]), tensor.dtype)
    return _open(tensor, dim, 0, (size,))


def _open(tensor: Tensor, dim: int, dropped: int, sizes: Shape) -> Tensor:
    """Only axes that count from the same end as `dim` are certainly other axes."""
    outward = 1 if dim >= 0 else -1
    known = {axis: tensor.axes.axis(axis) for axis in range(min(outward, 0), dim, outward)}
    for axis, size in tensor.axes.sizes.items():
        if (axis - dim) * outward >= dropped:
            known[axis + outward * (len(sizes) - dropped)] = size
    known |= {dim + outward * step: size for step, size in enumerate(sizes[::outward])}
    return Tensor(None, tensor.dtype, axes=OpenAxes(known))
