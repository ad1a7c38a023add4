"""The transforms that change an image's rows and columns, and those that change no size."""

from __future__ import annotations

from dryfit.libraries.common.pictures import unknown_sides
from dryfit.libraries.registry import function, op
from dryfit.libraries.torchvision.pictures import Picture, as_picture
from dryfit.shapes.checks import Mismatch, Undecided, show, unknown_size
from dryfit.sizes import DATA, Size, Sym, below, differ, lower, maximum, same, settled, symbol
from dryfit.values import ListValue, Unknown, Value
from dryfit.values.conversions import as_shape, as_sizes

_F = "torchvision.transforms.functional."
_FIRST = {"inpt": "img"}


def _sized(picture: Picture, height: Size, width: Size) -> Value:
    return picture._replace(height=height, width=width).value()


@function("torchvision.internal.checked_size")
def checked_size(size: Value) -> Value:
    """A size of one or two numbers, as it is."""
    try:
        given = () if isinstance(size, (Unknown, float)) or size is None else as_shape(size)
    except Undecided:
        return size
    if len(given) > 2:
        message = f"an image's size is (height, width), but {show(given)} is given"
        raise Mismatch("rank", message, size, advice="leave the channels out of the size")
    return size


def _both(size: Value) -> tuple[Size, ...]:
    return as_sizes(int(size) if isinstance(size, float) else checked_size(size), 2)


def _in_proportion(picture: Picture, short: Size, most: Value) -> tuple[Size, Size]:
    """The sides of an image whose shorter side becomes `short`."""
    height, width = settled(picture.height), settled(picture.width)
    if same(height, width):
        return short, short
    if isinstance(height, Sym) or isinstance(width, Sym) or not (height and width):
        least = 1 if most is not None else max(int(lower(short)), 1)
        return unknown_size(least, "height"), unknown_size(least, "width")
    long = short * max(height, width) // min(height, width)
    if most is not None and not (isinstance(most, int) and isinstance(long, int)):
        return unknown_sides()
    if isinstance(most, int) and below(most, long):
        short, long = most * short // long, most
    return (long, short) if width < height else (short, long)


@op(_F + "resize", renamed=_FIRST)
def resize(
    img: Value,
    size: Value,
    interpolation: Value = None,
    max_size: Value = None,
    antialias: Value = True,
) -> Value:
    picture = as_picture(img)
    if size is None or isinstance(size, Unknown):
        return _sized(picture, *unknown_sides())
    given = as_shape(checked_size(size))
    if not given:
        raise Undecided
    height, width = given if len(given) == 2 else _in_proportion(picture, given[0], max_size)
    if differ(height, picture.height) or differ(width, picture.width):
        picture.require_planes("resizing")
    return _sized(picture, height, width)


@op(_F + "center_crop", renamed=_FIRST)
def center_crop(img: Value, output_size: Value) -> Value:
    """An image that is too small is padded."""
    return _sized(as_picture(img), *_both(output_size))


@op(_F + "crop", renamed=_FIRST)
def crop(img: Value, top: Value, left: Value, height: Size, width: Size) -> Value:
    return _sized(as_picture(img), height, width)


@op(_F + "resized_crop", renamed=_FIRST)
def resized_crop(
    img: Value,
    top: Value,
    left: Value,
    height: Size,
    width: Size,
    size: Value,
    *settings: Value,
    **named: Value,
) -> Value:
    return resize(crop(img, top, left, height, width), size)


@op("torchvision.internal.stretched")
def stretched(img: Value, size: Value) -> Value:
    """Some part of an image, brought to a size."""
    picture = as_picture(img)
    picture.require_planes("resizing")
    return _sized(picture, *_both(size))


def _padded(picture: Picture, padding: Value) -> Picture:
    if isinstance(padding, Unknown):
        return Picture(*unknown_sides(), *picture[2:])
    widths = as_shape(padding)
    if len(widths) not in (1, 2, 4):
        raise Undecided
    left, top, right, bottom = (widths * 4)[:4]
    return Picture(picture.height + top + bottom, picture.width + left + right, *picture[2:])


@op(_F + "pad", renamed=_FIRST)
def pad(img: Value, padding: Value, fill: Value = 0, padding_mode: Value = "constant") -> Value:
    return _padded(as_picture(img), padding).value()


def _require_room(picture: Picture, height: Size, width: Size) -> None:
    for side, wanted in ((picture.height, height), (picture.width, width)):
        if below(side, wanted):
            raise Mismatch(
                "window-size",
                f"a crop of {height} by {width} does not fit into an image of "
                f"{picture.height} by {picture.width}",
                wanted,
                side,
                advice="resize or pad the image first, or crop less",
            )


@op("torchvision.internal.random_crop")
def random_crop(img: Value, size: Value, padding: Value, pad_if_needed: Value) -> Value:
    picture, (height, width) = as_picture(img), _both(size)
    picture = picture if padding is None else _padded(picture, padding)
    if pad_if_needed is False:
        _require_room(picture, height, width)
    return _sized(picture, height, width)


@op(_F + "five_crop", renamed=_FIRST)
def five_crop(img: Value, size: Value) -> Value:
    return (random_crop(img, size, None, False),) * 5


@op(_F + "ten_crop", renamed=_FIRST)
def ten_crop(img: Value, size: Value, vertical_flip: Value = False) -> Value:
    return (random_crop(img, size, None, False),) * 10


@op(_F + "rotate", renamed=_FIRST)
def rotate(
    img: Value,
    angle: Value,
    interpolation: Value = None,
    expand: Value = False,
    center: Value = None,
    fill: Value = None,
    resample: Value = None,
) -> Value:
    picture = as_picture(img)
    return picture.value() if expand is False else _sized(picture, *unknown_sides())


@op(
    _F + "{hflip,vflip,affine,perspective,elastic_transform,gaussian_blur,erase,invert,posterize}",
    _F + "{solarize,autocontrast,equalize}",
    _F + "adjust_{brightness,contrast,saturation,hue,gamma,sharpness}",
    "torchvision.transforms.v2.functional.{horizontal_flip,vertical_flip}",
    renamed=_FIRST,
)
def same_size(img: Value, *settings: Value, **named: Value) -> Value:
    return as_picture(img).value()


@function(_F + "get_dimensions", renamed=_FIRST)
def get_dimensions(img: Value) -> Value:
    picture = as_picture(img)
    return ListValue([picture.channel_count(), picture.height, picture.width])


@function(_F + "get_image_size", renamed=_FIRST)
def get_image_size(img: Value) -> Value:
    picture = as_picture(img)
    return ListValue([picture.width, picture.height])


@function("torchvision.internal.crop_box")
def crop_box(img: Value, output_size: Value) -> Value:
    """Where a random crop begins, and its size."""
    picture, (height, width) = as_picture(img), _both(output_size)
    _require_room(picture, height, width)
    top = symbol("top", DATA, 0, maximum(picture.height - height, 0))
    return top, symbol("left", DATA, 0, maximum(picture.width - width, 0)), height, width
