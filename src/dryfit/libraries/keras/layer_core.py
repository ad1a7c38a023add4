"""The arithmetic of dense, embedding, reshaping and normalising layers."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.keras.layer_settings import Settings, size_at
from dryfit.libraries.registry import function, op
from dryfit.libraries.signatures import Axes
from dryfit.shapes import reshaping
from dryfit.shapes.broadcasting import broadcast
from dryfit.shapes.checks import (
    Mismatch,
    Pattern,
    Shape,
    Undecided,
    normal_axis,
    require_equal,
    show,
    unknown_size,
    warn,
)
from dryfit.sizes import DYNAMIC, Size, below, differ, kinds, product, same
from dryfit.values import Instance, OpenShape, Tensor, Value
from dryfit.values import conversions as read_as
from dryfit.values.tensors import OpenAxes

_FLATTEN = "keras._layers.flatten"


def batch_of(x: Tensor) -> Size:
    shape = x.shape
    if shape == ():
        raise Undecided
    return x.axes.axis(0) if shape is None else shape[0]


def with_last(x: Tensor, size: Size) -> Tensor:
    """Floats of the same shape, but for the last axis."""
    if x.shape is None:
        return Tensor(None, "float32", axes=OpenAxes({0: x.axes.axis(0), -1: size}))
    return Tensor((*x.shape[:-1], size), "float32")


@op("keras._layers.unchanged")
def unchanged(x: Tensor, dtype: str | None = None) -> Tensor:
    return x.like(dtype)


@op("keras._layers.dense")
def dense(cx: Machine, layer: Instance, x: Tensor, units: Size) -> Tensor:
    settings = Settings(cx, layer)
    shape = x.shape
    if shape is not None:
        settings.shape_of(x, ("batch", "features"), longer=True)
    given, built = x.axes.axis(-1) if shape is None else shape[-1], settings.size("_width")
    if not isinstance(built, int) and DYNAMIC in kinds(given):
        _refuse_open_width(settings, x, given)
    settings.require_built_for(shape, given, built, "features")
    return with_last(x, units)


def _refuse_open_width(settings: Settings, x: Tensor, width: Size) -> None:
    """Only a flattened size is certainly open: elsewhere the framework may infer more."""
    for step in x.origin.lineage() if x.origin else ():
        if step.text == _FLATTEN and isinstance(step.value, tuple) and step.value[-1] == width:
            if settings["_open_width"] is True:
                message = (
                    f"{settings.title} needs a known width, but a size that was flattened is None"
                )
                advice = (
                    "declare every size of the input, or use global pooling in place of Flatten"
                )
                raise Mismatch("layer-input", message, width, x, advice=advice)


@op("keras._layers.embed")
def embed(x: Tensor, rows: Size, width: Size) -> Tensor:
    if x.top is not None and below(rows, x.top + 1):
        message = f"an Embedding of {rows} rows is asked for row {x.top}"
        advice = f"make its input_dim at least {x.top + 1}"
        note = "a CPU refuses this; a GPU silently gives zeros"
        raise Mismatch(
            "index",
            message,
            rows,
            x.top,
            advice=advice,
            notes=[note],
            raises="InvalidArgumentError",
        )
    return with_last(x, width) if x.shape is None else Tensor((*x.shape, width), "float32")


@op(_FLATTEN)
def flatten(cx: Machine, layer: Instance, x: Tensor) -> Tensor:
    shape = x.shape
    if shape is None:
        return Tensor((batch_of(x), unknown_size(1)), x.dtype)
    if len(shape) < 3 and cx.profile.has("keras-flatten-needs-three-axes"):
        Settings(cx, layer).shape_of(x, ("batch", "steps", "features"), longer=True)
    return x.rearranged((batch_of(x), product(shape[1:])))


@op("keras._layers.reshape")
def reshape(cx: Machine, x: Tensor, target: Value) -> Tensor:
    pattern = read_as.as_pattern(target)
    if any(size is None for size in pattern):
        lenient = cx.profile.has("keras-3-layers") or cx.profile.has("keras-1-layers")
        # A None that was read from an open size may stand for one that the framework does know.
        fixed = all(read_as.static_size(size) is not None for size in x.dims[1:])
        if lenient or not fixed or pattern[0] is not None:
            raise Undecided
        message = f"Reshape needs numbers, but its target is {show(pattern)}"
        advice = "leave out the batch, and write -1 for one size that may vary"
        raise Mismatch("reshape-size", message, advice=advice, raises="TypeError")
    wanted = tuple([-1 if below(size, 0) else size for size in read_as.as_shape(pattern)])
    batch = batch_of(x)
    try:
        sample = reshaping.reshape(None if x.shape is None else x.shape[1:], wanted)
    except Mismatch as mismatch:
        mismatch.notes = ["Reshape works on one sample: its target leaves out the batch"]
        raise
    return x.rearranged((batch, *sample))


@op("keras._layers.permute")
def permute(cx: Machine, layer: Instance, x: Tensor, order: Axes) -> Tensor:
    layout = ("batch", *[f"axis {index + 1}" for index in range(len(order))])
    shape = Settings(cx, layer).shape_of(x, layout)
    if 0 in order:
        message = f"Permute counts axes from 1, after the batch, but is given {show(order)}"
        raise Mismatch("axis", message, order[order.index(0)], layer)
    return x.rearranged(reshaping.transpose(shape, (0, *order)))


@op("keras._layers.repeat")
def repeat(cx: Machine, layer: Instance, x: Tensor, times: Size) -> Tensor:
    batch, features = Settings(cx, layer).shape_of(x, ("batch", "features"))
    return x.rearranged((batch, times, features))


@function("keras._layers.sizes_at")
def sizes_at(shape: Value, axis: Value) -> Value:
    """The sizes of one axis or several, in the shape that `build` receives."""
    try:
        return tuple([size_at(shape, index) for index in read_as.as_axes(axis)])
    except Undecided:
        return None


@op("keras._layers.normalize")
def normalize(
    cx: Machine, layer: Instance, x: Tensor, axis: Value, built: Value, strict: bool = True
) -> Tensor:
    """A layer with one weight for each position of some axes. If not `strict`, they broadcast."""
    shape, settings = x.shape, Settings(cx, layer)
    if built is None:
        return x.like("float32")
    sizes = None if shape is None else list(shape)
    for index, size in zip(read_as.as_axes(axis), read_as.as_shape(built), strict=True):
        given = x.axes.axis(index) if shape is None else shape[normal_axis(index, shape)]
        if strict or (differ(given, 1) and differ(size, 1)):
            unit = "features" if index == -1 else f"positions on axis {index}"
            settings.require_built_for(shape, given, size, unit)
        elif sizes is not None:
            sizes[index] = broadcast((given,), (size,))[0]
    return x.like("float32") if sizes is None else Tensor(sizes, "float32")


@function("keras._layers.require_groups")
def require_groups(channels: Size, groups: Size, what: str) -> None:
    def fault(*_: Size) -> Mismatch:
        message = f"{channels} {what} cannot be divided into {groups} groups"
        return Mismatch("layer-input", message, groups, channels)

    if below(0, groups):
        require_equal(channels % groups, 0, fault)


@function("keras._layers.slopes_shape")
def slopes_shape(shape: Value, shared: Axes | None) -> Value:
    """The shape of a parametric activation's weights: a sample's, with 1 on the shared axes."""
    if isinstance(shape, OpenShape):
        raise Undecided
    rank = len(read_as.as_items(shape))
    ones = {axis if axis > 0 else rank + axis - 1 for axis in shared or ()}
    return tuple([1 if axis in ones else size_at(shape, axis) for axis in range(1, rank)])


@op("keras._layers.apply_slopes")
def apply_slopes(cx: Machine, layer: Instance, x: Tensor, slopes: Tensor) -> Tensor:
    if x.shape is None or slopes.shape is None:
        return x.like()
    for given, built in zip(reversed(x.shape), reversed(slopes.shape), strict=False):
        if differ(given, 1) and differ(built, 1):
            Settings(cx, layer).require_built_for(x.shape, given, built, "positions on an axis")
    return Tensor(broadcast(x.shape, slopes.shape), x.dtype)


def _equation(equation: str) -> tuple[str, str, str]:
    operands, _, result = equation.replace(" ", "").partition("->")
    given, _, kernel = operands.partition(",")
    if any("..." in part.removeprefix("...") for part in (given, result)) or not result:
        raise Undecided
    return given.removeprefix("..."), kernel, result.removeprefix("...")


@function("keras._layers.einsum_weights")
def einsum_weights(equation: str, shape: Value, output: Pattern, bias_axes: str | None) -> Value:
    """The shapes of an EinsumDense's kernel and bias."""
    given, kernel, result = _equation(equation)
    sizes = {
        a: size for a, size in zip(result[::-1], output[::-1], strict=False) if size is not None
    }
    sizes |= {letter: size_at(shape, index - len(given)) for index, letter in enumerate(given)}
    if not set(kernel + (bias_axes or "")) <= sizes.keys():
        raise Undecided
    first = min([result.find(letter) for letter in bias_axes or ""], default=len(result))
    bias = tuple([sizes[a] if a in (bias_axes or "") else 1 for a in result[first:]])
    return tuple([sizes[letter] for letter in kernel]), bias


@op("keras._layers.einsum_dense")
def einsum_dense(cx: Machine, layer: Instance, x: Tensor, equation: str, kernel: Tensor) -> Tensor:
    given, weights, result = _equation(equation)
    settings, elided = Settings(cx, layer), "..." in equation
    shape: Shape = x.dims if elided else x.with_rank(len(given))
    settings.shape_of(x, tuple(given), longer=elided)
    lead = len(shape) - len(given)
    sizes = dict(zip(given, shape[lead:], strict=True))
    for letter, built in zip(weights, kernel.dims, strict=True):
        if not same(size := sizes.setdefault(letter, built), 1):
            settings.require_built_for(shape, size, built, f"positions on axis '{letter}'")
    if not set(result) <= sizes.keys():
        raise Undecided
    return Tensor((*shape[:lead], *[sizes[letter] for letter in result]), "float32")


@function("keras._layers.require_constant_fits")
def require_constant_fits(cx: Machine, values: Tensor, weight: Tensor) -> None:
    given, wanted = values.dims, weight.dims
    pairs = list(zip(given[::-1], wanted[::-1], strict=False))
    clashes = [size for a, b in pairs if differ(a, b) and differ(a, 1) for size in (a, b)]
    count, room = product(given), product(wanted)
    if not clashes:
        return
    if cx.profile.has("keras-constants-broadcast"):
        fails = differ(clashes[1], 1)
    else:
        fills = cx.profile.has("keras-constants-are-filled-up")
        fails = below(room, count) if fills else differ(count, room)
    message = f"a weight of shape {show(wanted)} is initialised with values of shape {show(given)}"
    advice = "take the layer's sizes from the array's shape"
    mismatch = Mismatch("checkpoint-shape", message, *clashes[:2], advice=advice)
    if fails:
        raise mismatch
    warn(mismatch)
