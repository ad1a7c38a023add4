"""scikit-image, and imageio, through which it reads files. Their sizes are (rows, columns)."""

from __future__ import annotations

from dryfit.interpreter import Machine
from dryfit.libraries.common.pictures import (
    read_array,
    require_channels,
    scaled,
    store_image,
    unknown_sides,
)
from dryfit.libraries.registry import function, op
from dryfit.shapes.checks import Mismatch, Shape, Undecided, normal_axis, show, unknown_size
from dryfit.sizes import below, maximum
from dryfit.values import Tensor, Unknown, Value
from dryfit.values.conversions import as_items, as_shape, is_sequence
from dryfit.values.tensors import OpenAxes

_SAMPLES = {
    "astronaut": (512, 512, 3), "brick": (512, 512), "camera": (512, 512), "cat": (300, 451, 3),
    "checkerboard": (200, 200), "chelsea": (300, 451, 3), "clock": (300, 400),
    "coffee": (400, 600, 3), "coins": (303, 384), "colorwheel": (370, 371, 3), "grass": (512, 512),
    "gravel": (512, 512), "hubble_deep_field": (872, 1000, 3),
    "immunohistochemistry": (512, 512, 3), "logo": (500, 500, 4), "moon": (512, 512),
    "page": (191, 384), "retina": (1411, 1411, 3), "rocket": (427, 640, 3), "text": (172, 448),
}  # fmt: skip
_DEPTHS = {
    "float": None, "float32": "float32", "float64": "float64", "ubyte": "uint8", "uint": "uint16",
    "int": "int16", "bool": "bool",
}  # fmt: skip


@op("imageio.{,v3.}imread", renamed={"pilmode": "mode"})
def imageio_read(cx: Machine, uri: Value, *, mode: str | None = None) -> Tensor:
    return read_array(cx, uri, mode)


@op("skimage.io.imread", renamed={"as_grey": "as_gray"})
def read(cx: Machine, fname: Value, as_gray: bool = False) -> Tensor:
    return read_array(cx, fname, "F" if as_gray else None)


@function("skimage.io.imsave", "imageio.{imwrite,imsave,v3.imwrite}")
def write(cx: Machine, path: Value, image: Tensor, *settings: Value, **named: Value) -> None:
    store_image(cx, path, image, image.dtype == "uint8" and not settings and not named)


def _register_sample(name: str, shape: Shape) -> None:
    @op(f"skimage.data.{name}")
    def sample() -> Tensor:
        return Tensor(shape, "uint8")


def _register_depth(name: str, dtype: str | None) -> None:
    @op(f"skimage.{{,util.}}img_as_{name}")
    def convert(image: Tensor, force_copy: Value = False) -> Tensor:
        result = image.like()
        result.dtype = dtype
        return result


for _name, _shape in _SAMPLES.items():
    _register_sample(_name, _shape)
for _name, _dtype in _DEPTHS.items():
    _register_depth(_name, _dtype)


@op(
    "skimage.exposure.{equalize_hist,rescale_intensity,adjust_gamma,adjust_log,adjust_sigmoid}",
    "skimage.filters.{gaussian,median,sobel}",
    "skimage.util.{random_noise,invert}",
)
def same_shape(image: Tensor, *settings: Value, **named: Value) -> Tensor:
    result = image.like()
    result.dtype = None
    return result


@op("skimage.transform.resize")
def resize(image: Tensor, output_shape: Value, *settings: Value, **named: Value) -> Tensor:
    wanted, shape = as_shape(output_shape), image.shape
    if shape is None:
        return Tensor(None, axes=OpenAxes(dict(enumerate(wanted))))
    if len(wanted) < len(shape) - 1:
        message = f"{show(shape)} has too many axes to be resized to {show(wanted)}"
        raise Mismatch("rank", message, output_shape, advice="resize one image at a time")
    return Tensor((*wanted, *shape[len(wanted) :]))


@op("skimage.transform.rescale")
def rescale(
    image: Tensor,
    scale: Value,
    *,
    channel_axis: int | None = None,
    multichannel: bool | None = None,
    **named: Value,
) -> Tensor:
    shape = image.dims
    kept = -1 if multichannel else channel_axis
    axes = [a for a in range(len(shape)) if kept is None or a != normal_axis(kept, shape)]
    factors = as_items(scale) if is_sequence(scale) else [scale] * len(axes)
    if len(factors) != len(axes) or isinstance(scale, Unknown):
        factors = [Unknown()] * len(axes)
    result = list(shape)
    for axis, factor in zip(axes, factors, strict=True):
        result[axis] = maximum(scaled(shape[axis], factor), 1)
    if len(shape) == 3 and kept is None and multichannel is None and not is_sequence(scale):
        result[2] = unknown_size(1)  # old releases take it for channels, and new ones scale it
    return Tensor(result)


@op("skimage.transform.rotate")
def rotate(
    image: Tensor, angle: Value, resize: bool = False, *settings: Value, **named: Value
) -> Tensor:
    return Tensor((*unknown_sides(), *image.dims[2:])) if resize else same_shape(image)


@op("skimage.color.rgb2{gray,grey}")
def to_gray(rgb: Tensor) -> Tensor:
    shape = rgb.shape
    if shape is None or len(shape) < 3:
        raise Undecided  # old releases pass a grey image through
    if below(shape[-1], 3):  # they also drop any further channels
        require_channels(rgb, (3,), "a colour image")
    return Tensor(shape[:-1])


@op("skimage.color.{gray,grey}2rgb")
def from_gray(image: Tensor) -> Tensor:
    if len(image.dims) != 2:
        raise Undecided  # old releases pass a colour image through
    return Tensor((*image.dims, 3), image.dtype)


@op("skimage.color.rgba2rgb")
def drop_alpha(rgba: Tensor, background: Value = None) -> Tensor:
    if len(rgba.dims) > 2:
        require_channels(rgba, (4,), "an image with transparency")
    return Tensor((*rgba.dims[:-1], 3))


@op(
    "skimage.color.rgb2{hsv,lab,xyz,yuv,ycbcr,luv,hed}",
    "skimage.color.{hsv,lab,xyz,yuv,ycbcr,luv,hed}2rgb",
)
def other_space(image: Tensor) -> Tensor:
    if image.shape is not None and len(image.shape) > 2:
        require_channels(image, (3,), "a colour image")
    return same_shape(image)
