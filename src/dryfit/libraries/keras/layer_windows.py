"""The arithmetic of layers with spatial axes: convolution, pooling, padding, cropping, resizing."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from dryfit.interpreter import Machine
from dryfit.libraries.keras.layer_settings import Settings
from dryfit.libraries.registry import function, op
from dryfit.shapes import windows
from dryfit.shapes.checks import (
    Mismatch,
    Pattern,
    Shape,
    Undecided,
    require_equal,
    show,
    unknown_size,
    warn,
)
from dryfit.sizes import DYNAMIC, Size, below, kinds, maximum, same
from dryfit.values import Instance, Tensor, Value
from dryfit.values import conversions as read_as
from dryfit.values.tensors import OpenAxes


class Image(NamedTuple):
    """A tensor's axes by their role."""

    batch: Shape
    sizes: Shape
    channels: Size
    channels_first: bool

    @property
    def shape(self) -> Shape:
        return self.resized(self.sizes).dims

    def resized(
        self, sizes: Shape, channels: Size | None = None, dtype: str | None = "float32"
    ) -> Tensor:
        depth = self.channels if channels is None else channels
        rest = (depth, *sizes) if self.channels_first else (*sizes, depth)
        return Tensor((*self.batch, *rest), dtype)


def split_image(shape: Shape, count: int, first: bool) -> Image:
    batch, rest = shape[: -count - 1], shape[-count - 1 :]
    return (
        Image(batch, rest[1:], rest[0], True) if first else Image(batch, rest[:-1], rest[-1], False)
    )


def read_image(
    settings: Settings, x: Tensor, lead: tuple[str, ...] = ("batch",), longer: bool = False
) -> Image:
    count, first = settings.axes, settings.channels_first
    names = windows.axis_names(count)
    layout = (*lead, "channels", *names) if first else (*lead, *names, "channels")
    return split_image(settings.shape_of(x, layout, longer), count, first)


def _per_axis(count: int, length: Callable[[int], Size]) -> Shape:
    def known(axis: int) -> Size:
        try:
            return length(axis)
        except Undecided:
            return unknown_size(1)

    return tuple([known(axis) for axis in range(count)])


def _refuses_empty(settings: Settings, image: Image, window: str) -> bool:
    """Whether a result with no positions is an error. A kernel that runs lets it through."""
    profile = settings.cx.profile
    if any(DYNAMIC in kinds(size) for size in image.batch):
        return True
    if window == "kernel_size" and profile.has("keras-3-layers"):
        return True
    return not profile.has("keras-eager-windows-may-be-empty")


def slid(settings: Settings, image: Image, window: str) -> Shape:
    """The spatial sizes after sliding the kernel or pool whose size is the attribute `window`."""
    count = settings.axes

    def length(axis: int) -> Size:
        size, unit = image.sizes[axis], windows.axis_names(count)[axis]
        width, stride = settings.sizes(window)[axis], settings.sizes("strides")[axis]
        dilation = settings.sizes("dilation_rate")[axis] if window == "kernel_size" else 1
        arguments = (size, width, stride, settings.text("padding"), dilation)
        try:
            return windows.slide(*arguments, unit=unit)
        except Mismatch as mismatch:
            _describe_window_fault(mismatch, settings, image)
            if _refuses_empty(settings, image, window) or below(
                size - (width - 1) * dilation - 1 + stride, 0
            ):
                raise
            if not same(size, 0):
                warn(mismatch)
            return 0

    return _per_axis(count, length)


def _describe_window_fault(mismatch: Mismatch, settings: Settings, image: Image) -> None:
    mismatch.notes = [f"this {settings.title} is given {show(image.shape)}"]
    sizes = image.sizes
    if not image.channels_first and len(sizes) > 1 and below(sizes[0] * 4, sizes[1]):
        mismatch.advice += "; if the data has its channels first, move them last or say so"


def _convolution_input(settings: Settings, x: Tensor) -> Image:
    has, plain = settings.cx.profile.has, settings["_plain"] is True
    extra = x.shape is not None and len(x.shape) > settings.axes + 2
    image = read_image(settings, x, longer=extra and plain and has("keras-conv-batch-axes"))
    built = settings.size("_channels")
    try:
        settings.require_built_for(x.shape, image.channels, built, "channels")
    except Mismatch as mismatch:
        groups = image.channels // built if plain and below(0, built) else 0
        divides = below(0, groups) and same(groups * built, image.channels)
        if not (
            divides
            and same(settings.size("filters") % groups, 0)
            and has("keras-conv-infers-groups")
        ):
            raise
        mismatch.notes = [f"it runs, as a convolution in {groups} groups"]
        warn(mismatch)
    return image


@op("keras._layers.convolve")
def convolve(cx: Machine, layer: Instance, x: Tensor, filters: Size) -> Tensor:
    settings = Settings(cx, layer)
    image = _convolution_input(settings, x)
    return image.resized(slid(settings, image, "kernel_size"), filters)


def _deconvolved(settings: Settings, image: Image, wanted: Pattern) -> Tensor:
    """Keras 1's deconvolution, which is told its whole output shape."""
    if len(wanted) != len(image.shape):
        raise Undecided
    sizes = split_image(read_as.as_shape(wanted[1:]), settings.axes, image.channels_first).sizes
    kernel, strides = settings.sizes("kernel_size"), settings.sizes("strides")
    padding, dilations = settings.text("padding"), settings.sizes("dilation_rate")
    windows.require_reachable(image.sizes, sizes, kernel, strides, padding, dilations)

    def other_batch(mine: Size, theirs: Size) -> Mismatch:
        message = (
            f"this deconvolution's output_shape fixes a batch of {theirs}, but it is given {mine}"
        )
        advice = "write None for the batch in output_shape"
        return Mismatch("transposed-conv-size", message, mine, theirs, advice=advice)

    if wanted[0] is not None and not settings.cx.profile.has("keras-on-theano"):
        require_equal(image.batch[0], wanted[0], other_batch)
    return image.resized(sizes, settings.size("filters"))


@op("keras._layers.convolve_transposed")
def convolve_transposed(cx: Machine, layer: Instance, x: Tensor) -> Tensor:
    settings = Settings(cx, layer)
    image = _convolution_input(settings, x)
    kernel, strides = settings.sizes("kernel_size"), settings.sizes("strides")
    dilations = settings.sizes("dilation_rate")
    if settings["_output_shape"] is not None and cx.profile.has("keras-1-layers"):
        return _deconvolved(settings, image, read_as.as_pattern(settings["_output_shape"]))

    def length(axis: int) -> Size:
        extra = (
            None if settings["output_padding"] is None else settings.sizes("output_padding")[axis]
        )
        padding = settings.text("padding")
        return windows.spread(
            image.sizes[axis], kernel[axis], strides[axis], padding, dilations[axis], extra
        )

    return image.resized(_per_axis(settings.axes, length), settings.size("filters"))


@op("keras._layers.convolve_steps")
def convolve_steps(cx: Machine, layer: Instance, x: Tensor) -> Value:
    """The sequence that a convolutional LSTM gives, and one step of it."""
    settings = Settings(cx, layer)
    image = read_image(settings, x, ("batch", "steps"))
    settings.require_built_for(x.shape, image.channels, settings.size("_channels"), "channels")
    return image.resized(slid(settings, image, "kernel_size"), settings.size("filters"))


@function("keras._layers.window_positions")
def window_positions(cx: Machine, layer: Instance, x: Tensor) -> Value:
    settings = Settings(cx, layer)
    return slid(settings, read_image(settings, x), "kernel_size")


@op("keras._layers.pool")
def pool(cx: Machine, layer: Instance, x: Tensor) -> Tensor:
    settings = Settings(cx, layer)
    image = read_image(settings, x)
    return image.resized(slid(settings, image, "pool_size"), dtype=x.dtype)


@op("keras._layers.pool_globally")
def pool_globally(cx: Machine, layer: Instance, x: Tensor, keep: bool) -> Tensor:
    image = read_image(Settings(cx, layer), x)
    return image.resized((1,) * len(image.sizes) if keep else (), dtype=x.dtype)


@op("keras._layers.pool_to")
def pool_to(cx: Machine, layer: Instance, x: Tensor) -> Tensor:
    settings = Settings(cx, layer)
    return read_image(settings, x).resized(settings.sizes("output_size"), dtype=x.dtype)


@op("keras._layers.drop_channels")
def drop_channels(cx: Machine, layer: Instance, x: Tensor) -> Tensor:
    settings = Settings(cx, layer)
    return Tensor(read_image(settings, x).shape, x.dtype)


def _margins(given: Value, count: int) -> list[Shape]:
    """(before, after) for each axis."""
    if not read_as.is_sequence(given):
        if not isinstance(given, int):
            raise Undecided
        return [(given, given)] * count
    items = read_as.as_items(given)
    if len(items) == 2 * count:
        sizes = read_as.as_shape(given)
        return [sizes[start : start + 2] for start in range(0, len(sizes), 2)]
    if len(items) != count:
        raise Undecided
    return [read_as.as_sizes(item, 2) for item in items]


@op("keras._layers.pad")
def pad(cx: Machine, layer: Instance, x: Tensor, padding: Value) -> Tensor:
    image = read_image(Settings(cx, layer), x)
    count = len(image.sizes)

    def length(axis: int) -> Size:
        before, after = _margins(padding, count)[axis]
        return image.sizes[axis] + before + after

    return image.resized(_per_axis(count, length), dtype=x.dtype)


@op("keras._layers.crop")
def crop(cx: Machine, layer: Instance, x: Tensor, cropping: Value) -> Tensor:
    settings = Settings(cx, layer)
    image = read_image(settings, x)
    count = settings.axes

    def length(axis: int) -> Size:
        size, (before, after) = image.sizes[axis], _margins(cropping, count)[axis]
        if below(before, 0) or below(after, 0):
            raise Undecided
        left = size - before - after
        if not below(left, 1) or same(before + after, 0):
            return left
        message = (
            f"cropping {before} and {after} leaves none of {size} {windows.axis_names(count)[axis]}"
        )
        mismatch = Mismatch("window-size", message, size, before, after, advice="crop less")
        if cx.profile.has("keras-refuses-empty-crop") and (
            count < 3 or cx.profile.has("keras-3-layers")
        ):
            raise mismatch
        warn(mismatch)
        return maximum(left, 0)

    return image.resized(_per_axis(count, length), dtype=x.dtype)


@op("keras._layers.upsample")
def upsample(cx: Machine, layer: Instance, x: Tensor) -> Tensor:
    settings = Settings(cx, layer)
    image = read_image(settings, x)
    sizes = _per_axis(settings.axes, lambda axis: image.sizes[axis] * settings.sizes("size")[axis])
    return image.resized(sizes, dtype=x.dtype)


@op("keras._layers.resize")
def resize(
    cx: Machine, layer: Instance, x: Tensor, rows: Size | None, columns: Size | None
) -> Tensor:
    """An image, or a batch of them, at another size. `None` keeps a size."""
    settings = Settings(cx, layer)
    shape = x.shape
    if shape is None:
        ends = (-2, -1) if settings.channels_first else (-3, -2)
        known = zip(ends, (rows, columns), strict=True)
        return Tensor(None, "float32", axes=OpenAxes({i: s for i, s in known if s is not None}))
    if len(shape) > 4:
        raise Undecided
    image = read_image(settings, x, (), longer=True)
    wanted = zip((rows, columns), image.sizes, strict=True)
    return image.resized(tuple([old if new is None else new for new, old in wanted]))
