"""Padding, interpolation, shuffling pixels, and sampling on a grid."""

from __future__ import annotations

from math import floor

from dryfit.libraries.registry import alias, op
from dryfit.libraries.torch.nn_arguments import amount, last_axes, per_axis, with_last_axes
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    counted,
    require_equal,
    require_rank,
    show,
    unknown_size,
)
from dryfit.sizes import Origin, Size, Sym, below, differ, origins_of, settled, traced
from dryfit.sizes.origins import DERIVED, ROUNDED
from dryfit.values import Tensor, Unknown, Value
from dryfit.values.conversions import as_items, as_shape, is_sequence
from dryfit.values.tensors import OpenAxes

_RANK_OF_MODE = {"linear": 3, "bilinear": 4, "bicubic": 4, "trilinear": 5}
_FINEST_FRACTION = 1024


@op("torch.nn.functional.pad")
def pad(input: Tensor, pad: Value, mode: Value = "constant", value: Value = None) -> Tensor:
    amounts, shape = tuple(map(amount, as_items(pad))), input.shape
    count = len(amounts) // 2
    if len(amounts) % 2:
        message = f"the padding {show(amounts)} needs two numbers for each axis"
        raise Mismatch("rank", message, *amounts[:1])
    if shape is not None and mode in ("reflect", "replicate", "circular"):
        require_rank(
            shape, count + 1, count + 2, f"{mode} padding of {counted(count, 'axis', 'axes')}"
        )
    sizes = list(last_axes(input, count, f"the padding {show(amounts)}"))
    for index in range(count):
        size, (before, after) = sizes[-1 - index], amounts[2 * index : 2 * index + 2]
        for side in (before, after):
            if mode in ("reflect", "circular") and below(size - (mode == "reflect"), side):
                message = f"an axis of {size} is too short for {mode} padding of {side}"
                raise Mismatch("window-size", message, side, size)
        grown = size + before + after
        if below(grown, 0):
            raise Mismatch("invalid-size", f"this padding turns {size} into {grown}", before, size)
        if before != 0 or after != 0:
            sizes[-1 - index] = traced(
                grown, Origin(DERIVED, None, origins_of((size, before, after)))
            )
    return with_last_axes(input, count, sizes)


def _scaled(size: Size, factor: Value) -> Size:
    size = settled(size)
    if isinstance(factor, (int, Sym)):
        result = size * factor
    elif not isinstance(factor, float):
        return unknown_size(1)
    elif isinstance(size, int):
        result = floor(size * factor)
        if factor < 1 and result != size * factor:
            text = f"scaling {size} by {factor} leaves {result}"
            return traced(result, Origin(ROUNDED, None, origins_of((size, factor)), text))
    else:
        numerator, denominator = factor.as_integer_ratio()
        if denominator > _FINEST_FRACTION:
            return unknown_size(1)
        result = size * numerator // denominator
    return traced(result, Origin(DERIVED, None, origins_of((size, factor))))


def _resized(shape: Shape, size: Value, scale_factor: Value) -> Shape:
    count, given = len(shape) - 2, scale_factor if size is None else size
    if is_sequence(given) and len(items := as_items(given)) != count:
        message = (
            f"{show(shape)} has {counted(count, 'axis', 'axes')} to resize after its batch and "
            f"channels, but {counted(len(items), 'size')} {'is' if len(items) == 1 else 'are'} given"
        )
        advice = "add the missing axes with unsqueeze(0)" if len(items) > count else ""
        raise Mismatch("rank", message, advice=advice)
    if size is not None and scale_factor is not None:
        return tuple([unknown_size(1) for _ in range(count)])  # one of them is really `None`
    if size is not None:
        return per_axis(size, count)
    factors = as_items(given) if is_sequence(given) else (given,) * count
    return tuple(map(_scaled, shape[2:], factors))


@op("torch.nn.functional.{interpolate,upsample}")
def interpolate(
    input: Tensor,
    size: Value = None,
    scale_factor: Value = None,
    mode: Value = "nearest",
    *rest: Value,
    **options: Value,
) -> Tensor:
    rank = _RANK_OF_MODE.get(mode) if isinstance(mode, str) else None
    given = scale_factor if size is None else size
    if input.shape is None and rank is None and not is_sequence(given) and not input.axes.rank:
        return Tensor(None, input.dtype, axes=OpenAxes({i: input.axes.axis(i) for i in (0, 1)}))
    shape = input.shape
    if shape is None:
        shape = input.with_rank(rank or input.axes.rank or len(as_items(given)) + 2)
    require_rank(shape, 3, 5, "interpolation")
    if rank is not None:
        require_rank(shape, rank, what=f"{mode} interpolation")
    sizes = _resized(shape, size, scale_factor)
    for made, old in zip(sizes, shape[2:], strict=True):
        if below(made, 1):
            raise Mismatch(
                "invalid-size", f"resizing {show(shape)} to {show(sizes)} leaves nothing", old
            )
    return Tensor((*shape[:2], *sizes), input.dtype)


@op("torch.nn.functional.upsample_nearest")
def upsample_nearest(input: Tensor, size: Value = None, scale_factor: Value = None) -> Tensor:
    return interpolate(input, size, scale_factor)


@op("torch.nn.functional.upsample_bilinear")
def upsample_bilinear(input: Tensor, size: Value = None, scale_factor: Value = None) -> Tensor:
    return interpolate(input, size, scale_factor, "bilinear")


@op("torch.nn.functional.pixel_shuffle")
def pixel_shuffle(input: Tensor, upscale_factor: Size) -> Tensor:
    channels, height, width = last_axes(input, 3, "pixel_shuffle")
    area = upscale_factor * upscale_factor
    if area == 0:
        raise Undecided
    if differ(channels % area, 0):
        message = (
            f"upscaling by {upscale_factor} needs a multiple of {area} channels, not {channels}"
        )
        advice = f"give the layer before it {area} times the channels that are to be left"
        raise Mismatch("reshape-size", message, channels, upscale_factor, advice=advice)
    return with_last_axes(
        input, 3, (channels // area, height * upscale_factor, width * upscale_factor)
    )


@op("torch.nn.functional.pixel_unshuffle")
def pixel_unshuffle(input: Tensor, downscale_factor: Size) -> Tensor:
    channels, *sizes = last_axes(input, 3, "pixel_unshuffle")
    factor = downscale_factor
    if factor == 0:
        raise Undecided
    for size in sizes:
        if differ(size % factor, 0):
            raise Mismatch("reshape-size", f"{size} cannot be downscaled by {factor}", factor, size)
    return with_last_axes(
        input, 3, (channels * factor * factor, *[size // factor for size in sizes])
    )


@op("torch.nn.functional.channel_shuffle")
def channel_shuffle(input: Tensor, groups: Size) -> Tensor:
    if input.shape is not None and groups != 0:
        require_rank(input.shape, 3, None, "channel_shuffle")
        if differ((channels := input.shape[1]) % groups, 0):
            message = f"{channels} channels cannot be split into {groups} groups"
            raise Mismatch("split-size", message, groups, channels)
    return input.like()


alias("torch.{pixel_shuffle,pixel_unshuffle,channel_shuffle}", "torch.nn.functional.*")


@op("torch.nn.functional.affine_grid")
def affine_grid(theta: Tensor, size: Value, align_corners: Value = None) -> Tensor:
    matrices = theta.with_rank(3)
    require_rank(matrices, 3, what="theta")
    if isinstance(size, Unknown):
        if not isinstance(matrices[1], int):
            raise Undecided
        size = per_axis(size, matrices[1] + 2)
    target = as_shape(size)
    require_rank(target, 4, 5, "the size of a grid")
    count = len(target) - 2

    def fault(*sizes: Size) -> Mismatch:
        needed = show((target[0], count, count + 1))
        message = f"a grid for {show(target)} needs theta to be {needed}, not {show(matrices)}"
        return Mismatch("shape-mismatch", message, *sizes)

    for given, needed in zip(matrices, (target[0], count, count + 1), strict=True):
        require_equal(given, needed, fault)
    return Tensor((target[0], *target[2:], count), theta.dtype)


@op("torch.nn.functional.grid_sample")
def grid_sample(input: Tensor, grid: Tensor, *rest: Value, **options: Value) -> Tensor:
    rank = len(grid.dims if input.shape is None else input.shape)
    shape, points = input.with_rank(rank), grid.with_rank(rank)
    require_rank(shape, 4, 5, "grid_sample")
    require_rank(points, rank, what=f"a grid for {show(shape)}")

    def fault(*sizes: Size) -> Mismatch:
        needed = show((shape[0], *points[1:-1], rank - 2))
        message = f"a grid for {show(shape)} must be like {needed}, but is {show(points)}"
        return Mismatch("shape-mismatch", message, *sizes)

    require_equal(points[-1], rank - 2, fault)
    return Tensor((require_equal(points[0], shape[0], fault), shape[1], *points[1:-1]), input.dtype)
