"""Convolutions and pools. A window that is larger than its input leaves an empty array, and no error."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from dryfit.libraries.jax.models import array_op
from dryfit.libraries.registry import function
from dryfit.shapes.broadcasting import broadcast
from dryfit.shapes.checks import (
    Mismatch,
    Shape,
    Undecided,
    counted,
    require_equal,
    require_rank,
    show,
    warn,
)
from dryfit.shapes.windows import axis_names, slide, spread
from dryfit.sizes import Origin, Size, differ, maximum, minimum, origins_of, product, same, traced
from dryfit.sizes.origins import NOTE
from dryfit.values import Tensor, Value
from dryfit.values.conversions import as_items, as_shape, as_str, as_tensor
from dryfit.values.dtypes import is_float

# "same", "valid", or what is added to each axis in all.
Padding: TypeAlias = str | Shape

_SPATIAL_LETTERS = {0: "", 1: "H", 2: "HW", 3: "HWD"}


class Layout(NamedTuple):
    """The letters of the axes of the input, the kernel and the output."""

    inputs: str
    kernel: str
    outputs: str

    @property
    def spatial(self) -> list[str]:
        """Strides and padding follow the kernel's order."""
        return [letter for letter in self.kernel if letter not in "OI"]


def _layout(numbers: Value, rank: int, channels_last: bool = False) -> Layout:
    if numbers is not None:
        letters = [as_str(part) for part in as_items(numbers)]
        if len(letters) != 3:
            raise Undecided
        return Layout(*letters)
    if rank - 2 not in _SPATIAL_LETTERS:
        raise Undecided
    axes = _SPATIAL_LETTERS[rank - 2]
    if channels_last:
        return Layout(f"N{axes}C", f"{axes}IO", f"N{axes}C")
    return Layout(f"NC{axes}", f"OI{axes}", f"NC{axes}")


@function("jax.lax.conv_dimension_numbers")
def dimension_numbers_for(lhs_shape: Value, rhs_shape: Value, dimension_numbers: Value) -> Value:
    """JAX numbers the axes; the letters say the same."""
    return dimension_numbers


def read_padding(padding: Value, count: int) -> Padding:
    if isinstance(padding, str):
        return padding.lower().removesuffix("_lower")
    pairs = [as_shape(pair) for pair in as_items(padding)]
    if len(pairs) != count or any(len(pair) != 2 for pair in pairs):
        message = (
            f"padding is given as one (before, after) for each of {counted(count, 'axis', 'axes')}"
        )
        raise Mismatch("rank", message, padding)
    return tuple([before + after for before, after in pairs])


def _per_axis(sizes: Shape | None, count: int, what: str) -> Shape:
    if sizes is not None and len(sizes) != count:
        message = f"the {what} {show(sizes)} must have {counted(count, 'entry', 'entries')}"
        raise Mismatch("rank", message, *sizes[:1])
    return (1,) * count if sizes is None else sizes


def slid(
    sizes: Shape,
    window: Shape,
    strides: Shape | None,
    padding: Padding,
    spacing: Shape | None = None,
    dilations: Shape | None = None,
) -> Shape:
    """The positions of a window along each axis. `spacing` dilates the input."""
    count = len(sizes)
    strides, dilations = (
        _per_axis(strides, count, "strides"),
        _per_axis(dilations, count, "dilations"),
    )
    spacing, names = _per_axis(spacing, count, "dilations"), axis_names(count)
    result = []
    for axis, size in enumerate(sizes):
        length = size if spacing[axis] == 1 else (size - 1) * spacing[axis] + 1
        if not isinstance(padding, str) and padding[axis] != 0:
            length = length + padding[axis]
        mode = padding if isinstance(padding, str) else "valid"
        try:
            result.append(
                slide(length, window[axis], strides[axis], mode, dilations[axis], 1, names[axis])
            )
        except Mismatch as too_large:
            too_large.notes = ["JAX raises nothing, and gives an empty array"]
            if not same(size, 0) and 0 not in result:
                warn(too_large)
            result.append(0)
    return tuple(result)


def spread_all(
    sizes: Shape, window: Shape, strides: Shape | None, padding: Padding, dilations: Shape | None
) -> Shape:
    """The sizes that a transposed convolution gives."""
    if not isinstance(padding, str):
        return slid(sizes, window, None, padding, strides, dilations)
    steps = _per_axis(strides, len(sizes), "strides")
    axes = zip(sizes, window, steps, _per_axis(dilations, len(sizes), "dilations"), strict=True)
    result = []
    for (size, width, step, gap), unit in zip(axes, axis_names(len(sizes)), strict=True):
        length = spread(size, width, step, padding, gap)
        text = f"with a stride of {step}, this turns {size} {unit} into {length}"
        result.append(traced(length, Origin(NOTE, None, origins_of((size, step, width)), text)))
    return tuple(result)


def _named(lhs: Tensor, rhs: Tensor, layout: Layout) -> tuple[dict[str, Size], dict[str, Size]]:
    shape, kernel = lhs.with_rank(len(layout.inputs)), rhs.with_rank(len(layout.kernel))
    require_rank(shape, len(layout.inputs), what=f"an input laid out as {layout.inputs}")
    require_rank(kernel, len(layout.kernel), what=f"a kernel laid out as {layout.kernel}")
    return dict(zip(layout.inputs, shape, strict=True)), dict(
        zip(layout.kernel, kernel, strict=True)
    )


def _require_channels(
    given: dict[str, Size], kernel: dict[str, Size], taken: str, groups: Size, rule: str
) -> None:
    def fault(*_: Size) -> Mismatch:
        message = (
            f"the kernel {show(kernel.values())}, read as {''.join(kernel)}, takes {kernel[taken] * groups} "
            f"channels, but {show(given.values())}, read as {''.join(given)}, has {given['C']}"
        )
        fitting = kernel | {taken: given["C"] // groups}
        advice = (
            f"make the kernel {show(fitting.values())}, or give the layout in `dimension_numbers`"
        )
        return Mismatch(rule, message, kernel[taken], given["C"], advice=advice)

    require_equal(given["C"], kernel[taken] * groups if groups != 1 else kernel[taken], fault)


def _output(
    layout: Layout, batch: Size, channels: Size, sizes: Sequence[Size], lhs: Tensor
) -> Tensor:
    named = {"N": batch, "C": channels, **dict(zip(layout.spatial, sizes, strict=True))}
    return Tensor([named[letter] for letter in layout.outputs], lhs.dtype)


def _rank(lhs: Tensor, rhs: Tensor, strides: Shape) -> int:
    return len(rhs.shape or lhs.shape or (0, 0, *strides))


@array_op("jax.lax.{conv_general_dilated,conv,conv_with_general_padding}")
def convolution(
    lhs: Tensor,
    rhs: Tensor,
    window_strides: Shape,
    padding: Value,
    lhs_dilation: Shape | None = None,
    rhs_dilation: Shape | None = None,
    dimension_numbers: Value = None,
    feature_group_count: Size = 1,
) -> Tensor:
    layout = _layout(dimension_numbers, _rank(lhs, rhs, window_strides))
    given, kernel = _named(lhs, rhs, layout)
    _require_channels(given, kernel, "I", feature_group_count, "conv-channels")
    if differ(kernel["O"] % feature_group_count, 0):
        message = f"{kernel['O']} filters cannot be divided into {feature_group_count} groups"
        raise Mismatch("conv-channels", message, kernel["O"], feature_group_count)
    sizes, window = [
        tuple([named[letter] for letter in layout.spatial]) for named in (given, kernel)
    ]
    result = slid(
        sizes, window, window_strides, read_padding(padding, len(sizes)), lhs_dilation, rhs_dilation
    )
    return _output(layout, given["N"], kernel["O"], result, lhs)


@array_op("jax.lax.conv_transpose")
def transposed_convolution(
    lhs: Tensor,
    rhs: Tensor,
    strides: Shape,
    padding: Value,
    rhs_dilation: Shape | None = None,
    dimension_numbers: Value = None,
    transpose_kernel: bool = False,
) -> Tensor:
    layout = _layout(dimension_numbers, _rank(lhs, rhs, strides), channels_last=True)
    given, kernel = _named(lhs, rhs, layout)
    taken, made = "OI" if transpose_kernel else "IO"
    _require_channels(given, kernel, taken, 1, "transposed-conv-channels")
    sizes, window = [
        tuple([named[letter] for letter in layout.spatial]) for named in (given, kernel)
    ]
    result = spread_all(sizes, window, strides, read_padding(padding, len(sizes)), rhs_dilation)
    return _output(layout, given["N"], kernel[made], result, lhs)


@array_op("jax.lax.conv_general_dilated_patches")
def patches(
    lhs: Tensor,
    filter_shape: Shape,
    window_strides: Shape,
    padding: Value,
    lhs_dilation: Shape | None = None,
    rhs_dilation: Shape | None = None,
    dimension_numbers: Value = None,
) -> Tensor:
    layout = _layout(dimension_numbers, len(filter_shape) + 2)
    shape = lhs.with_rank(len(layout.inputs))
    require_rank(shape, len(layout.inputs))
    channels = shape[layout.inputs.index("C")]
    named = dict(zip(layout.spatial, filter_shape, strict=True))
    named |= {"I": channels, "O": channels * product(filter_shape)}
    kernel = Tensor([named[letter] for letter in layout.kernel])
    return convolution(lhs, kernel, window_strides, padding, lhs_dilation, rhs_dilation, layout)


@array_op("jax.lax.reduce_window")
def pool(
    operand: Value,
    init_value: Value,
    computation: Value,
    window_dimensions: Shape,
    window_strides: Shape | None = None,
    padding: Value = "VALID",
    base_dilation: Shape | None = None,
    window_dilation: Shape | None = None,
) -> Tensor:
    if isinstance(operand, tuple):
        raise Undecided
    array = as_tensor(operand)
    shape = array.with_rank(len(window_dimensions))
    require_rank(
        shape, len(window_dimensions), what=f"an input to a window of {show(window_dimensions)}"
    )
    added = read_padding(padding, len(shape))
    result = slid(shape, window_dimensions, window_strides, added, base_dilation, window_dilation)
    # An axis that the window leaves alone keeps its history.
    return Tensor([a if a == b else b for a, b in zip(shape, result, strict=True)], array.dtype)


@array_op("jax.scipy.signal.{convolve,correlate,fftconvolve,convolve2d,correlate2d}")
def signal_product(
    in1: Tensor, in2: Tensor, mode: str = "full", *, boundary: Value = None, method: Value = None
) -> Tensor:
    require_rank(in2.dims, len(in1.dims), what=f"a filter for {show(in1.dims)}")
    pairs = list(zip(in1.dims, in2.dims, strict=True))
    if mode == "full":
        return Tensor([a + b - 1 for a, b in pairs])
    if mode == "valid":
        return Tensor([maximum(a, b) - minimum(a, b) + 1 for a, b in pairs])
    return Tensor(in1.dims)


@array_op("jax.image.resize")
def resize(image: Tensor, shape: Shape, method: Value, antialias: Value = True) -> Tensor:
    if image.shape is not None and len(image.shape) != len(shape):
        message = f"the new shape {show(shape)} needs a size for every axis of {show(image.shape)}"
        raise Mismatch("rank", message, advice="include the batch and the channels")
    return Tensor(shape, image.dtype if is_float(image.dtype) else None)


@array_op("jax.scipy.ndimage.map_coordinates")
def sample(input: Tensor, coordinates: Value, *settings: Value, **options: Value) -> Tensor:
    if isinstance(coordinates, Tensor):
        count, shape = coordinates.dims[0], coordinates.dims[1:]
    else:
        arrays = [as_tensor(item).dims for item in as_items(coordinates)]
        count, shape = len(arrays), broadcast(*arrays)
    if input.shape is not None and differ(count, len(input.shape)):
        raise Mismatch("rank", f"{count} coordinates are given for {show(input.shape)}", count)
    return Tensor(shape, input.dtype)
