"""`scipy.ndimage`, and the image functions that `scipy.misc` had until release 1.2."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common.pictures import (
    CHANNELS,
    channels_of,
    picture,
    scaled,
    store_image,
    stored_image,
    unknown_sides,
)
from dryfit.libraries.registry import function, op
from dryfit.libraries.signatures import Axes
from dryfit.shapes.checks import Mismatch, counted, normal_axis, show, unknown_size
from dryfit.values import Tensor, Value
from dryfit.values.conversions import as_items, as_shape, is_sequence


@op("scipy.{misc,ndimage}.imread", renamed={"fname": "name"})
def read(cx: Machine, name: Value, flatten: bool = False, mode: str | None = None) -> Tensor:
    stored = stored_image(cx, name)
    # An image with a palette is read as a colour image.
    channels = stored.channels() if mode is None else None if mode == "P" else CHANNELS.get(mode)
    return picture(stored.height, stored.width, () if flatten else channels, None)


@function("scipy.misc.imsave")
def write(cx: Machine, name: Value, arr: Value, format: Value = None) -> None:
    """It guesses which axis holds the channels, so the file's size is left unknown."""
    store_image(cx, name, None, False)


@op("scipy.misc.imresize")
def resize(arr: Tensor, size: Value, interp: Value = None, mode: Value = None) -> Tensor:
    wanted = as_shape(size) if is_sequence(size) else ()
    height, width = wanted[:2] if len(wanted) > 1 else unknown_sides()
    channels = channels_of(arr)
    kept = mode is None and channels in ((), (3,), (4,))
    return picture(height, width, channels if kept else None, "uint8" if mode is None else None)


@op("scipy.ndimage.zoom")
def zoom(input: Tensor, zoom: Value, output: Value = None, *rest: Value, **named: Value) -> Tensor:
    shape = input.dims
    factors = as_items(zoom) if is_sequence(zoom) else [zoom] * len(shape)
    if len(factors) != len(shape):
        given = counted(len(factors), "factor")
        message = f"each axis of {show(shape)} needs a zoom factor, but the call gives {given}"
        advice = "give 1 for an axis that is to stay as it is"
        raise Mismatch("rank", message, zoom, advice=advice, raises="RuntimeError")
    return Tensor(list(map(scaled, shape, factors)), input.dtype if output is None else None)


@op(
    "scipy.ndimage.{gaussian,median,uniform,maximum,minimum,percentile}_filter",
    "scipy.ndimage.{gaussian_filter1d,uniform_filter1d,convolve,correlate,convolve1d}",
    "scipy.ndimage.{sobel,prewitt,laplace,gaussian_laplace,shift,binary_fill_holes}",
    "scipy.ndimage.{binary,grey}_{erosion,dilation,opening,closing}",
)
def same_shape(input: Tensor, *settings: Value, **named: Value) -> Tensor:
    result = input.like()
    result.dtype = None
    return result


@op("scipy.ndimage.rotate")
def rotate(
    input: Tensor,
    angle: Value,
    axes: Axes = (1, 0),
    reshape: bool = True,
    *settings: Value,
    **named: Value,
) -> Tensor:
    if not reshape:
        return same_shape(input)
    plane = {normal_axis(axis, input.dims) for axis in axes}
    return Tensor([unknown_size(1) if a in plane else size for a, size in enumerate(input.dims)])
